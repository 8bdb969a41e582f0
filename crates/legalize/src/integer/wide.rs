//! Arithmetic on integers of two or more whole words.

use ir::IntPredicate::{self, Eq, Ne, Sgt, Slt, Ult};
use ir::{Builder, Intrinsic, Op, Type, Value};

use crate::rewriter::{Rewriter, Values};

/// A product of more words than this is computed by a loop, since its code would be quadratic.
const MAX_UNROLLED_PRODUCT: usize = 8;

impl Rewriter<'_> {
    pub(super) fn wide_binary(&self, op: Op, a: Value, b: Value) -> Values {
        let (left, right) = (self.parts(a), self.parts(b));
        match op {
            Op::Add | Op::Sub => self.ripple(op, &left, &right),
            Op::Mul if left.len() > MAX_UNROLLED_PRODUCT => self.parts(self.looped_product(a, b)),
            Op::Mul => self.product(&left, &right),
            Op::Shl | Op::LShr | Op::AShr => self.wide_shift(op, &left, right[0]),
            _ => left.into_iter().zip(right).map(|(a, b)| self.binary(op, a, b)).collect(),
        }
    }

    /// Adds or subtracts two words, and gives the carry as a word.
    fn with_carry(&self, op: Op, a: Value, b: Value) -> (Value, Value) {
        let result = self.binary(op, a, b);
        if self.module.is_zero(b) || op == Op::Add && self.module.is_zero(a) {
            return (result, self.word(0));
        }
        let carry = if op == Op::Add { self.icmp(Ult, result, a) } else { self.icmp(Ult, a, b) };
        (result, self.zext(carry, self.subset.word))
    }

    fn ripple(&self, op: Op, a: &[Value], b: &[Value]) -> Values {
        let (intrinsic, word) = (if op == Op::Add { Intrinsic::AddWide } else { Intrinsic::SubWide }, self.subset.word);
        let knows_carry = self.module.is_zero(b[0]) || a[0].is_constant() && b[0].is_constant();
        if a.len() == 2 && !knows_carry && self.subset.machine.has_intrinsic(intrinsic, word) {
            return self.fields(self.intrinsic(
                intrinsic,
                self.module.types.structure(&[word; 2], false),
                &[a[0], a[1], b[0], b[1]],
            ));
        }
        let (last, mut carry) = (a.len() - 1, self.word(0));
        let mut result = Values::new();
        for (&a, &b) in a[..last].iter().zip(b) {
            let (partial, first_carry) = self.with_carry(op, a, b);
            let (word, second_carry) = self.with_carry(op, partial, carry);
            carry = self.or(first_carry, second_carry);
            result.push(word);
        }
        result.push(self.binary(op, self.binary(op, a[last], b[last]), carry));
        result
    }

    /// The low and the high word of the product of two words.
    pub(super) fn full_product(&self, a: Value, b: Value, signed: bool) -> Values {
        if self.module.is_zero(a) || self.module.is_zero(b) {
            return Values::from_elem(self.word(0), 2);
        }
        let intrinsic = if signed { Intrinsic::SMulWide } else { Intrinsic::UMulWide };
        self.fields(self.intrinsic(intrinsic, self.module.types.structure(&[self.subset.word; 2], false), &[a, b]))
    }

    /// Whether two words are the sign extension of the first.
    fn is_signed_word(&self, words: &[Value]) -> bool {
        let &[low, high] = words else { return false };
        match (self.module.as_i64(low), self.definition(high)) {
            (Some(low), _) => self.module.as_i64(high) == Some(low >> 63),
            (_, Some((Op::AShr, operands))) => operands[..] == [low, self.word(i64::from(self.subset.word_bits) - 1)],
            _ => false,
        }
    }

    /// Long multiplication, to as many words as `a` has.
    fn product(&self, a: &[Value], b: &[Value]) -> Values {
        if self.is_signed_word(a) && self.is_signed_word(b) {
            return self.full_product(a[0], b[0], true);
        }
        let (last, mut sum) = (a.len() - 1, Values::from_elem(self.word(0), a.len()));
        for (row, &factor) in b.iter().enumerate() {
            let mut carry = self.word(0);
            for column in row..last {
                let term = self.full_product(a[column - row], factor, false);
                let (low, first_carry) = self.with_carry(Op::Add, term[0], carry);
                let (low, second_carry) = self.with_carry(Op::Add, low, sum[column]);
                (sum[column], carry) = (low, self.add(self.add(term[1], first_carry), second_carry));
            }
            sum[last] = self.add(self.add(sum[last], carry), self.mul(a[last - row], factor));
        }
        sum
    }

    /// Horner's rule, with one word of `b` to a round.
    fn looped_product(&self, a: Value, b: Value) -> Value {
        let (ty, words, word_bits) = (self.ty(a), self.parts(a), self.subset.word_bits);
        let initial = [self.like(a, 0), b, self.word(words.len() as i64)];
        self.repeat_until(initial, |[sum, rest, rounds]| {
            let row = self.join(ty, &self.product(&words, &self.parts(rest)[words.len() - 1..]));
            let rounds = self.sub(rounds, self.word(1));
            let next = [self.add(self.shl_by(sum, word_bits), row), self.shl_by(rest, word_bits), rounds];
            (next, self.icmp_to(Eq, rounds, 0))
        })[0]
    }

    /// The low word of `high:low` shifted right by `amount` modulo the word's width.
    pub(super) fn funnel_right(&self, high: Value, low: Value, amount: Value) -> Value {
        match self.module.as_u64(amount) {
            Some(0) => low,
            Some(amount) if high.is_constant() || low.is_constant() => {
                self.or(self.lshr_by(low, amount as u32), self.shl_by(high, self.subset.word_bits - amount as u32))
            }
            _ => self.compute(Intrinsic::Fshr, &[high, low, amount]),
        }
    }

    /// The high word of `high:low` shifted left likewise.
    fn funnel_left(&self, high: Value, low: Value, amount: Value) -> Value {
        match self.module.as_u64(amount) {
            Some(0) => high,
            Some(amount) => self.funnel_right(high, low, self.word(i64::from(self.subset.word_bits) - amount as i64)),
            None => self.compute(Intrinsic::Fshl, &[high, low, amount]),
        }
    }

    /// Shifts by whole words first, and then by the bits that are left over.
    fn wide_shift(&self, op: Op, words: &[Value], amount: Value) -> Values {
        let (count, word_bits) = (words.len(), self.subset.word_bits);
        let bits = self.and(amount, self.word(i64::from(word_bits) - 1));
        let fill = if op == Op::AShr { self.sign_fill(words[count - 1]) } else { self.word(0) };
        let by_bits = |words: &[Value]| -> Values {
            let shifted = |index: usize| match op {
                Op::Shl if index > 0 => self.funnel_left(words[index], words[index - 1], bits),
                Op::LShr | Op::AShr if index + 1 < count => self.funnel_right(words[index + 1], words[index], bits),
                _ => self.binary(op, words[index], bits),
            };
            (0..count).map(shifted).collect()
        };
        if count == 2 && !amount.is_constant() {
            let near = by_bits(words);
            let far = if op == Op::Shl { [fill, near[0]] } else { [near[1], fill] };
            let is_far = self.icmp_to(Ne, self.and(amount, self.word(word_bits.into())), 0);
            return far.into_iter().zip(near).map(|(far, near)| self.select(is_far, far, near)).collect();
        }

        let mut padded = Values::from_elem(fill, count);
        padded.insert_from_slice(if op == Op::Shl { count } else { 0 }, words);
        let whole_words = self.lshr_by(amount, word_bits.ilog2());
        // Too large an amount gives poison, but must not read outside the slot.
        let limit = self.word(count as i64);
        let whole_words = self.select(self.icmp(Ult, whole_words, limit), whole_words, limit);
        let start = if op == Op::Shl { self.sub(limit, whole_words) } else { whole_words };
        if let Some(start) = self.module.as_u64(start) {
            return by_bits(&padded[start as usize..][..count]);
        }
        let width = word_bits * count as u32;
        let slot = self.spill(self.join(Type::int(2 * width), &padded));
        by_bits(&self.parts(self.load_unaligned(Type::int(width), self.index(self.subset.word, slot, start))))
    }

    pub(super) fn wide_compare(&self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        let mut pairs = self.parts(a).into_iter().zip(self.parts(b));
        if predicate.is_equality() {
            let difference = pairs.fold(self.word(0), |difference, (a, b)| self.or(difference, self.xor(a, b)));
            return self.icmp_to(predicate, difference, 0);
        }
        let (a_top, b_top) = pairs.next_back().expect("two words");
        if matches!((predicate, self.module.as_i64(b)), (Slt, Some(0)) | (Sgt, Some(-1))) {
            return self.icmp(predicate, a_top, b_top);
        }
        let (a_low, b_low) = pairs.next().expect("two words");
        let unless_equal = |predicate, lower, a, b| self.select(self.icmp(Eq, a, b), lower, self.icmp(predicate, a, b));
        let lowest = self.icmp(predicate.unsigned(), a_low, b_low);
        let lower = pairs.fold(lowest, |lower, (a, b)| unless_equal(predicate.unsigned(), lower, a, b));
        unless_equal(predicate, lower, a_top, b_top)
    }

    /// `ctpop`, `ctlz`, `cttz`, `bswap` or `bitreverse`, from the same on each word.
    pub(super) fn wide_bit_intrinsic(&self, intrinsic: Intrinsic, a: Value) -> Value {
        let (ty, mut words) = (self.ty(a), self.parts(a));
        let count = match intrinsic {
            Intrinsic::Ctpop => {
                words.iter().fold(self.word(0), |sum, &word| self.add(sum, self.compute(intrinsic, &[word])))
            }
            Intrinsic::Ctlz | Intrinsic::Cttz => {
                if intrinsic == Intrinsic::Ctlz {
                    words.reverse();
                }
                words.iter().enumerate().rfold(self.word(self.width(a).into()), |further, (index, &word)| {
                    let skipped = self.word(index as i64 * i64::from(self.subset.word_bits));
                    let here = self.add(self.compute(intrinsic, &[word, Value::TRUE]), skipped);
                    self.select(self.icmp_to(Eq, word, 0), further, here)
                })
            }
            _ => {
                return self
                    .join(ty, &words.iter().rev().map(|&word| self.compute(intrinsic, &[word])).collect::<Values>());
            }
        };
        self.zext(count, ty)
    }
}
