//! Each transfer function against the constant folder: on every value of what is known at small widths, and on
//! seeded samples at large ones.

use ir::apint::low_mask;
use ir::fold::{int_binary, int_compare, int_intrinsic};
use ir::{ApInt, Flags, IntPredicate, Intrinsic, Op};

use super::{Interval, Known};

/// Some numbers, and what is known of all of them.
struct Sample {
    known: Known,
    values: Vec<ApInt>,
}

fn sample(width: u32, values: &[u128]) -> Sample {
    let known = values.iter().map(|&bits| Known::constant(width, bits)).reduce(|a, b| a.join(&b)).unwrap();
    Sample { known, values: values.iter().map(|&bits| ApInt::from_u128(width, bits)).collect() }
}

/// Whatever can be known of a set of numbers of a tiny width, each with every number that it admits.
fn every_sample(width: u32) -> Vec<Sample> {
    let numbers = || 0..1u128 << width;
    let mut all: Vec<Sample> = Vec::new();
    for set in 1..1u32 << (1 << width) {
        let known = sample(width, &numbers().filter(|&bits| set >> bits & 1 != 0).collect::<Vec<_>>()).known;
        if all.iter().all(|earlier| earlier.known != known) {
            all.push(sample(width, &numbers().filter(|&bits| known.admits(bits)).collect::<Vec<_>>()));
        }
    }
    all
}

fn seeded_samples(width: u32) -> Vec<Sample> {
    let mut rng = fastrand::Rng::with_seed(width.into());
    let mut next = || {
        let centre = [0, 1 << (width - 1), rng.u128(..), rng.u128(..) >> rng.u32(..128)][rng.usize(..4)];
        let (spread, step) = (1 << rng.u32(..width).min(rng.u32(..width)), rng.u32(..3));
        let values = [(); 4].map(|()| centre.wrapping_add(rng.u128(..=spread) << step).wrapping_sub(rng.u128(..2)));
        sample(width, &values.map(|bits| bits & low_mask(width))[..rng.usize(1..=4)])
    };
    (0..40).map(|_| next()).collect()
}

fn for_each_pair(mut check: impl FnMut(&Sample, &Sample)) {
    for samples in [1, 2, 3].map(every_sample).into_iter().chain([4, 5, 8, 16, 64, 127, 128].map(seeded_samples)) {
        for a in &samples {
            for b in &samples {
                check(a, b);
            }
        }
    }
}

fn pairs<'a>(a: &'a Sample, b: &'a Sample) -> impl Iterator<Item = (&'a ApInt, &'a ApInt)> {
    a.values.iter().flat_map(|x| b.values.iter().map(move |y| (x, y)))
}

#[track_caller]
fn assert_admits(known: &Known, result: Option<ApInt>, what: impl std::fmt::Debug) {
    if let Some(result) = result {
        assert!(known.admits(result.low_u128()), "{what:?} gives {result:?}, outside {known:?}");
        assert!(result.sign_bits() >= known.sign_bits() && result.leading_zeros() >= known.leading_zeros());
    }
}

#[test]
fn binary_operations_admit_every_result() {
    let wraps = [Flags::empty(), Flags::NUW, Flags::NSW, Flags::NUW | Flags::NSW];
    let groups: [(&[Op], &[Flags]); 3] = [
        (&[Op::Add, Op::Sub, Op::Mul, Op::Shl], &wraps),
        (&[Op::LShr, Op::AShr, Op::UDiv, Op::SDiv], &[Flags::empty(), Flags::EXACT]),
        (&[Op::And, Op::Or, Op::Xor, Op::URem, Op::SRem], &[Flags::empty()]),
    ];
    for_each_pair(|a, b| {
        for (&op, &flags) in
            groups.iter().flat_map(|(ops, sets)| ops.iter().flat_map(|op| sets.iter().map(move |f| (op, f))))
        {
            let known = a.known.binary(op, flags, &b.known);
            for (x, y) in pairs(a, b) {
                assert_admits(&known, int_binary(op, flags, x, y), (op, flags, x, y));
            }
        }
    });
}

#[test]
fn settled_comparisons_and_overflows_are_right() {
    for_each_pair(|a, b| {
        for &predicate in IntPredicate::ALL {
            let (answer, given) = (a.known.compare(predicate, &b.known), a.known.given(predicate, &b.known));
            for (x, y) in pairs(a, b) {
                let holds = int_compare(predicate, x, y);
                assert_ne!(answer, Some(!holds), "{x:?} {predicate:?} {y:?}");
                assert_admits(&given, holds.then(|| x.clone()), (predicate, x, y));
            }
        }
        for (op, flag) in [Op::Add, Op::Sub, Op::Mul].into_iter().flat_map(|op| [(op, Flags::NUW), (op, Flags::NSW)]) {
            let answer = a.known.overflows(op, flag, &b.known);
            for (x, y) in pairs(a, b) {
                assert_ne!(answer, Some(int_binary(op, flag, x, y).is_some()));
            }
        }
    });
}

#[test]
fn intrinsics_admit_every_result() {
    use Intrinsic::*;
    let check = |intrinsic, known: &Known, args: &[ApInt]| {
        assert_admits(known, int_intrinsic(intrinsic, known.width, args).unwrap(), (intrinsic, args));
    };
    for_each_pair(|a, b| {
        let width = a.known.width;
        for intrinsic in [Umin, Umax, Smin, Smax, UaddSat, UsubSat, SaddSat, SsubSat] {
            let known = a.known.intrinsic(intrinsic, &[b.known]);
            for (x, y) in pairs(a, b) {
                check(intrinsic, &known, &[x.clone(), y.clone()]);
            }
        }
        for (intrinsic, amount) in [(Fshl, 0), (Fshl, 1), (Fshl, 5), (Fshr, 0), (Fshr, 2)] {
            let known = a.known.intrinsic(intrinsic, &[b.known, Known::constant(width, amount)]);
            let amount = ApInt::from_u128(width, amount);
            for (x, y) in pairs(a, b) {
                check(intrinsic, &known, &[x.clone(), y.clone(), amount.clone()]);
            }
        }
        if !std::ptr::eq(a, b) {
            return;
        }
        for x in &a.values {
            for intrinsic in [Ctpop, Bitreverse].into_iter().chain((width % 16 == 0).then_some(Bswap)) {
                check(intrinsic, &a.known.intrinsic(intrinsic, &[]), std::slice::from_ref(x));
            }
            for (intrinsic, poison) in [Abs, Ctlz, Cttz].into_iter().flat_map(|found| [(found, false), (found, true)]) {
                let known = a.known.intrinsic(intrinsic, &[Known::constant(1, poison.into())]);
                check(intrinsic, &known, &[x.clone(), ApInt::from_bool(poison)]);
            }
        }
    });
}

#[test]
fn casts_admit_every_result() {
    for Sample { known, values } in every_sample(3).into_iter().chain([8, 64, 128].into_iter().flat_map(seeded_samples))
    {
        for (width, x) in [1, 2, 5, 63, 128].into_iter().flat_map(|width| values.iter().map(move |x| (width, x))) {
            let cases = if width < known.width {
                let fits = [true, x.unsigned_bits() <= width, x.signed_bits() <= width];
                [0, 1, 2].map(|case| (Op::Trunc, [Flags::empty(), Flags::NUW, Flags::NSW][case], fits[case]))
            } else {
                [
                    (Op::ZExt, Flags::empty(), true),
                    (Op::ZExt, Flags::NNEG, !x.is_negative()),
                    (Op::SExt, Flags::empty(), true),
                ]
            };
            for (op, flags, defined) in cases {
                let result = if op == Op::SExt { x.sext(width) } else { x.resize(width) };
                assert_admits(&known.cast(op, flags, width), defined.then_some(result), (op, flags, x));
            }
        }
    }
}

#[test]
fn an_interval_holds_exactly_the_numbers_that_satisfy_its_comparison() {
    let number = |bits| ApInt::from_u128(3, bits);
    for (&predicate, bound) in IntPredicate::ALL.iter().flat_map(|found| (0..8).map(move |bound| (found, bound))) {
        let interval = Interval::satisfying(predicate, 3, bound);
        for first in 0..8 {
            let has =
                |all: Option<Interval>| all.is_some_and(|all| all.includes(Interval { width: 3, first, span: 0 }));
            let holds = int_compare(predicate, &number(first), &number(bound));
            assert_eq!(has(interval), holds);
            assert_eq!(has(interval.and_then(Interval::complement)), !holds && interval.is_some());
            assert!(!holds || interval.is_some_and(|all| Known::from_interval(3, all.first, all.last()).admits(first)));
        }
    }
}

#[test]
fn bits_and_bounds_tighten_each_other() {
    let byte = Known::nothing(8).resize(32);
    let sum = byte.binary(Op::Add, Flags::empty(), &Known::constant(32, 1));
    assert_eq!((sum.umin, sum.umax, sum.leading_zeros()), (1, 256, 23));
    assert_eq!(Known::nothing(8).resize_signed(32).sign_bits(), 25);
    assert_eq!(byte.binary(Op::Shl, Flags::empty(), &Known::constant(32, 4)).possible(), 0xff0);
}
