//! Looks up operators and their flags by their codes.

use ir::{Flags, Op};

use super::codes::operator::{
    self, CASTS, FIRST_INT_PREDICATE, FLOAT_BINARY, FLOAT_PREDICATES, INT_BINARY, INT_PREDICATES, UNARY,
};
use super::{Fault, Result};

pub fn binary(code: u64, is_float: bool) -> Result<Op> {
    find_binary(code, is_float).ok_or_else(|| Fault::unknown("binary operator", code))
}

#[inline(always)]
pub fn find_binary(code: u64, is_float: bool) -> Option<Op> {
    let index = code as usize;
    if is_float { FLOAT_BINARY.get(index).copied().flatten() } else { INT_BINARY.get(index).copied() }
}

pub fn unary(code: u64) -> Result<Op> {
    UNARY.get(code as usize).copied().ok_or_else(|| Fault::unknown("unary operator", code))
}

pub fn cast(code: u64) -> Result<Op> {
    find_cast(code).ok_or_else(|| Fault::unknown("cast", code))
}

#[inline(always)]
pub fn find_cast(code: u64) -> Option<Op> {
    CASTS.get(code as usize).copied()
}

pub fn compare(code: u64) -> Result<Op> {
    find_compare(code).ok_or_else(|| Fault::unknown("predicate", code))
}

#[inline(always)]
pub fn find_compare(code: u64) -> Option<Op> {
    match code.checked_sub(FIRST_INT_PREDICATE) {
        Some(index) => INT_PREDICATES.get(index as usize).map(|&predicate| Op::ICmp(predicate)),
        None => FLOAT_PREDICATES.get(code as usize).map(|&predicate| Op::FCmp(predicate)),
    }
}

/// The flags that `bits` stand for on this operator.
#[inline(always)]
pub fn flags(op: Op, bits: u64) -> Flags {
    if bits == 0 {
        return Flags::empty();
    }
    let set = operator::flag_bits(op).iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
    set.fold(Flags::empty(), |flags, (_, &flag)| flags | flag)
}
