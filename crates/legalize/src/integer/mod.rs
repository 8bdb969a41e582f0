//! Integers of illegal widths. An odd width is computed in its *container*: the next legal width, or the next whole
//! number of words.

mod divide;
mod intrinsic;
mod wide;

use ir::{ApInt, Builder, Flags, Op, Type, Value};

use crate::rewriter::{Rewriter, Values};

/// How many instructions back the spare bits of a part are traced.
const LOOK_BACK: u32 = 4;

/// What fills the new bits of an integer that is made wider.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    Anything,
    Zero,
    Sign,
}

impl Fill {
    fn keeping_value(signed: bool) -> Self {
        if signed { Self::Sign } else { Self::Zero }
    }
}

impl Rewriter<'_> {
    pub fn container(&self, ty: Type) -> Type {
        let (width, word) = (ty.int_width().expect("an integer"), self.subset.word_bits);
        Type::int(if width > word { width.next_multiple_of(word) } else { width.next_power_of_two().max(8) })
    }

    pub fn int_op(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let a = operands[0];
        let fill = match op {
            Op::Trunc => return self.resize(a, ty, Fill::Anything),
            Op::ZExt | Op::SExt => return self.resize(a, ty, Fill::keeping_value(op == Op::SExt)),
            Op::UDiv | Op::URem | Op::LShr => Fill::Zero,
            Op::SDiv | Op::SRem | Op::AShr => Fill::Sign,
            Op::ICmp(predicate) => Fill::keeping_value(predicate.is_signed()),
            _ => Fill::Anything,
        };
        let (b, container) = (operands[1], self.container(self.ty(a)));
        if container != self.ty(a) {
            let is_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr);
            let wider =
                [self.resize(a, container, fill), self.resize(b, container, if is_shift { Fill::Zero } else { fill })];
            return match op {
                Op::ICmp(_) => self.op(op, ty, &wider),
                _ => self.trunc(self.emit(op, flags & Flags::EXACT, container, &wider), ty),
            };
        }
        match op {
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem => self.divide(op, flags, a, b),
            Op::ICmp(predicate) => self.wide_compare(predicate, a, b),
            _ => self.join(ty, &self.wide_binary(op, a, b)),
        }
    }

    /// Extends or truncates an integer of any width.
    pub fn resize(&self, value: Value, ty: Type, fill: Fill) -> Value {
        let (width, types) = (self.width(value), self.part_types(ty));
        let mut parts = self.parts(value);
        let top = parts.last_mut().expect("an integer has parts");
        let part_bits = self.width(*top);
        let spare = width.next_multiple_of(part_bits) - width;
        if ty.int_width() > Some(width) {
            *top = match fill {
                Fill::Anything => *top,
                Fill::Zero
                    if self.subset.optimize && spare > 0 && self.used_bits(*top, LOOK_BACK) <= part_bits - spare =>
                {
                    *top
                }
                Fill::Zero => self.and(*top, self.pattern(*top, |bits| ApInt::low_bits(bits, bits - spare))),
                Fill::Sign => self.ashr_by(self.shl_by(*top, spare), spare),
            };
        }
        parts.truncate(types.len());
        let mut parts: Values = parts.into_iter().map(|part| self.extend(part, types[0], fill == Fill::Sign)).collect();
        if parts.len() < types.len()
            && let Some(&top) = parts.last()
        {
            parts.resize(types.len(), if fill == Fill::Sign { self.sign_fill(top) } else { self.like(top, 0) });
        }
        self.join(ty, &parts)
    }

    /// How many low bits of an integer may be set.
    fn used_bits(&self, value: Value, depth: u32) -> u32 {
        let width = self.width(value);
        if let Some(number) = self.module.as_int(value) {
            return number.unsigned_bits();
        }
        let Some((op, operands)) = self.definition(value).filter(|_| depth > 0) else { return width };
        let used = |index: usize| self.used_bits(operands[index], depth - 1);
        let amount = || self.module.as_int(operands[1]).map(|amount| amount.at_most(width));
        width.min(match op {
            Op::ZExt | Op::Trunc => used(0),
            Op::And => used(0).min(used(1)),
            Op::Or | Op::Xor => used(0).max(used(1)),
            Op::Add => used(0).max(used(1)) + 1,
            Op::Mul => used(0) + used(1),
            Op::Shl if let Some(amount) = amount() => used(0) + amount,
            Op::LShr => used(0).saturating_sub(amount().unwrap_or(0)),
            Op::Select => used(1).max(used(2)),
            _ => width,
        })
    }

    /// The words of an integer. Bits past its width may hold anything.
    pub fn words(&self, value: Value) -> Values {
        let whole = Type::int(self.width(value).next_multiple_of(self.subset.word_bits));
        self.parts(self.resize(value, whole, Fill::Anything))
    }

    /// The integer of `width` bits that starts at bit `offset` of `words`.
    pub fn extract_bits(&self, words: &[Value], offset: u32, width: u32) -> Value {
        let word_bits = self.subset.word_bits;
        let (first, shift) = ((offset / word_bits) as usize, offset % word_bits);
        let word = |index: u32| {
            let low = words[first + index as usize];
            if shift + (width - index * word_bits).min(word_bits) <= word_bits {
                self.lshr_by(low, shift)
            } else {
                self.funnel_right(words[first + index as usize + 1], low, self.word(shift.into()))
            }
        };
        let parts: Values = (0..width.div_ceil(word_bits)).map(word).collect();
        self.trunc(self.join(Type::int(word_bits * parts.len() as u32), &parts), Type::int(width))
    }

    /// The integer whose bits are those of `pieces`, the first lowest.
    pub fn concatenate_bits(&self, pieces: &[Value]) -> Value {
        let word_bits = self.subset.word_bits;
        let total: u32 = pieces.iter().map(|&piece| self.width(piece)).sum();
        let mut words = Values::from_elem(self.word(0), total.div_ceil(word_bits) as usize);
        let mut offset = 0;
        for &piece in pieces {
            let (width, shift) = (self.width(piece), offset % word_bits);
            let placed = self.shl_by(self.zext(piece, Type::int((shift + width).next_multiple_of(word_bits))), shift);
            for (word, part) in words[(offset / word_bits) as usize..].iter_mut().zip(self.parts(placed)) {
                *word = self.or(*word, part);
            }
            offset += width;
        }
        self.extract_bits(&words, 0, total)
    }
}
