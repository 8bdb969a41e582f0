//! Every operation against exact arithmetic, on values made of the words where carries go wrong.

use num_bigint::{BigInt, Sign};

use super::ApInt;

const WIDTHS: [u32; 15] = [1, 2, 7, 8, 31, 32, 63, 64, 65, 127, 128, 129, 192, 256, 521];

fn samples(width: u32) -> Vec<ApInt> {
    let mut rng = fastrand::Rng::with_seed(width.into());
    let mut word = || [0, 1, u64::MAX, 1 << 63, u64::MAX >> 1, rng.u64(..), rng.u64(..)][rng.usize(..7)];
    let edges = [ApInt::zero, ApInt::one, ApInt::all_ones, ApInt::signed_min, ApInt::signed_max];
    let random = (0..30).map(|sample| {
        let words: Vec<u64> = (0..=sample % width.div_ceil(64)).map(|_| word()).collect();
        ApInt::from_words(width, &words)
    });
    edges.map(|edge| edge(width)).into_iter().chain(random).collect()
}

fn unsigned(value: &ApInt) -> BigInt {
    BigInt::from_bytes_le(Sign::Plus, &value.le_bytes().collect::<Vec<_>>())
}

fn signed(value: &ApInt) -> BigInt {
    let bits = unsigned(value);
    if bits.bit((value.width() - 1).into()) { bits - (BigInt::from(1) << value.width()) } else { bits }
}

#[track_caller]
fn assert_wraps(actual: &ApInt, exact: &BigInt) {
    assert_eq!(unsigned(actual), exact & ((BigInt::from(1) << actual.width()) - 1));
}

#[test]
fn arithmetic_is_exact_modulo_the_width() {
    type Case = (fn(&ApInt, &ApInt) -> ApInt, [fn(&ApInt, &ApInt) -> bool; 2], fn(BigInt, BigInt) -> BigInt);
    let cases: [Case; 6] = [
        (ApInt::add, [ApInt::uadd_overflows, ApInt::sadd_overflows], |a, b| a + b),
        (ApInt::sub, [ApInt::usub_overflows, ApInt::ssub_overflows], |a, b| a - b),
        (ApInt::mul, [ApInt::umul_overflows, ApInt::smul_overflows], |a, b| a * b),
        (ApInt::and, [|_, _| false; 2], |a, b| a & b),
        (ApInt::or, [|_, _| false; 2], |a, b| a | b),
        (ApInt::xor, [|_, _| false; 2], |a, b| a ^ b),
    ];
    for_each_pair(|a, b| {
        for (op, overflows, exact) in cases {
            for (read, overflows) in [unsigned, signed].into_iter().zip(overflows) {
                let exact = exact(read(a), read(b));
                assert_wraps(&op(a, b), &exact);
                assert_eq!(overflows(a, b), read(&op(a, b)) != exact, "{a:?}, {b:?}");
            }
        }
        assert_eq!(a.unsigned_cmp(b), unsigned(a).cmp(&unsigned(b)));
        assert_eq!(a.signed_cmp(b), signed(a).cmp(&signed(b)));
    });
}

#[test]
fn division_rounds_towards_zero() {
    for_each_pair(|a, b| {
        if b.is_zero() {
            return assert_eq!((a.udiv(b), a.srem(b)), (None, None));
        }
        assert_wraps(&a.udiv(b).unwrap(), &(unsigned(a) / unsigned(b)));
        assert_wraps(&a.urem(b).unwrap(), &(unsigned(a) % unsigned(b)));
        assert_wraps(&a.sdiv(b).unwrap(), &(signed(a) / signed(b)));
        assert_wraps(&a.srem(b).unwrap(), &(signed(a) % signed(b)));
        assert_eq!(a.sdiv_overflows(b), signed(&a.sdiv(b).unwrap()) != signed(a) / signed(b));
    });
}

fn for_each_pair(check: impl Fn(&ApInt, &ApInt)) {
    for samples in WIDTHS.map(samples) {
        samples.iter().for_each(|a| samples.iter().for_each(|b| check(a, b)));
    }
}

#[test]
fn shifts_and_resizes_are_exact() {
    for value in WIDTHS.into_iter().flat_map(samples) {
        for amount in WIDTHS.into_iter().chain([0]) {
            let shifted = value.shl(amount);
            assert_wraps(&shifted, &(unsigned(&value) << amount));
            assert_wraps(&value.lshr(amount), &(unsigned(&value) >> amount));
            assert_wraps(&value.ashr(amount), &(signed(&value) >> amount));
            assert_eq!(value.ushl_overflows(amount), unsigned(&shifted) != unsigned(&value) << amount);
            assert_eq!(value.sshl_overflows(amount), signed(&shifted) != signed(&value) << amount);
        }
        for width in WIDTHS {
            assert_wraps(&value.resize(width), &unsigned(&value));
            assert_wraps(&value.resize_signed(width), &signed(&value));
            assert_wraps(&value.extract(67, width), &(unsigned(&value) >> 67));
        }
    }
}

#[test]
fn bits_are_counted_and_reversed() {
    for value in WIDTHS.into_iter().flat_map(samples) {
        let (width, exact) = (value.width(), unsigned(&value));
        assert_eq!(u64::from(value.unsigned_bits()), exact.bits());
        assert_eq!(u64::from(value.trailing_zeros()), exact.trailing_zeros().unwrap_or(width.into()));
        assert_eq!(u64::from(value.count_ones()), exact.magnitude().count_ones());
        assert_eq!(value.to_u64(), u64::try_from(&exact).ok());
        assert_eq!(value.to_i64(), i64::try_from(signed(&value)).ok());
        assert_eq!(value.is_signed_min(), value == ApInt::signed_min(width));
        assert_eq!(value.is_signed_max(), value == ApInt::signed_max(width));
        let reversed = value.reverse_bits();
        assert!((0..width).all(|index| reversed.bit(index) == value.bit(width - 1 - index)));
        if width % 8 == 0 {
            let bytes: Vec<u8> = value.le_bytes().rev().collect();
            assert_eq!(value.swap_bytes(), ApInt::from_le_bytes(width, &bytes));
        }
    }
}

#[test]
fn text_round_trips() {
    for value in WIDTHS.into_iter().flat_map(samples) {
        let (decimal, hex) = (signed(&value).to_string(), unsigned(&value).to_str_radix(16));
        assert_eq!(value.to_string(), decimal);
        assert_eq!(value.unsigned().to_string(), unsigned(&value).to_string());
        for width in WIDTHS {
            assert_eq!(ApInt::parse_decimal(width, decimal.as_bytes()), Some(value.resize_signed(width)));
            assert_eq!(ApInt::parse_hex(width, hex.as_bytes()), Some(value.resize(width)));
        }
    }
    for text in ["", "-", "+1", "1g", "--1"] {
        assert_eq!((ApInt::parse_decimal(8, text.as_bytes()), ApInt::parse_hex(8, text.as_bytes())), (None, None));
    }
}
