//! Inline assembly, as far as its operands mean the same everywhere. A back end gives each a physical register as it selects,
//! so to an allocator the statement is like a call.

use std::ops::Range;

use bstr::ByteSlice;
use ir::verify::{Constraint, ConstraintKind, constraints};
use ir::{AttrKind, BlockId, InlineAsm, InstId, Type, Value};

use super::{Branches, Edges, Values};
use crate::mir::{Exit, RegSet};

/// Far more than there are registers. It bounds the search for their places.
const MAX_OPERANDS: usize = 128;
/// How often a statement is taken to jump to each of its labels.
const LABEL_SHARE: f32 = 1.0 / 8.0;

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    /// Its constraint, without prefixes.
    code: &'a [u8],
    pub kind: ConstraintKind,
    pub is_early: bool,
    /// The type of what is meant, the argument that is it or points to it, and which part of the result it is.
    pub ty: Type,
    pub value: Option<Value>,
    pub pointer: Option<Value>,
    pub part: Option<usize>,
}

impl<'a> Operand<'a> {
    pub fn is_output(&self) -> bool {
        self.kind == ConstraintKind::Output
    }

    /// Whether it is an address, which is written as the memory there.
    pub fn is_address(&self) -> bool {
        self.code == b"p"
    }

    /// One alternative of its constraint, or the last if it has fewer.
    pub fn alternative(&self, number: usize) -> &'a [u8] {
        let code = self.code.split_str("|").take(number + 1).last().unwrap_or_default();
        code.trim_start_with(|c| "&%".contains(c))
    }

    pub fn unfit(&self, index: usize) -> String {
        format!("operand {index} does not suit its constraint \"{}\"", self.code.as_bstr())
    }
}

/// The operands of a statement, and how many alternatives their constraints have.
pub fn operands<'a, 's>(
    s: &impl Values<'s>,
    id: InstId,
    asm: &'a InlineAsm,
) -> Result<(Vec<Operand<'a>>, usize), String> {
    let mut args = s.f.args(id).iter().copied().enumerate();
    let mut parts = s.parts_of(&s.f[id].ty).iter().copied().enumerate();
    let operand = |constraint: Constraint<'a>| {
        let code = constraint.text.trim_start_with(|c| "=*&%".contains(c));
        let argument = if constraint.takes_argument() { args.next() } else { None };
        let part = if argument.is_none() && constraint.kind == ConstraintKind::Output { parts.next() } else { None };
        let pointee = match (argument, s.f.as_call(id)) {
            (Some((index, _)), Some(call)) if constraint.indirect => {
                s.module.attrs.param(call.site.attrs, index).ty(AttrKind::ElementType)
            }
            _ => None,
        };
        let (value, is_address) = (argument.map(|(_, value)| value), constraint.indirect || code == b"p");
        let ty = pointee.or(part.map(|(_, ty)| ty)).or(value.map(|value| s.type_of(value)));
        let (value, pointer) = if is_address { (None, value) } else { (value, None) };
        Operand {
            code,
            kind: constraint.kind,
            is_early: constraint.text.contains(&b'&'),
            ty: ty.unwrap_or(Type::PTR),
            value,
            pointer,
            part: part.map(|(index, _)| index),
        }
    };
    let named = constraints(&asm.constraints).filter(|constraint| constraint.kind != ConstraintKind::Clobber);
    let operands: Vec<_> = named.map(operand).collect();
    let alternatives = operands.iter().map(|operand| operand.code.split_str("|").count()).max().unwrap_or(1);
    if operands.len().max(alternatives) > MAX_OPERANDS {
        return Err(format!("too many operands or alternatives: the limit is {MAX_OPERANDS}"));
    }
    Ok((operands, alternatives))
}

/// The constraint of each clobber, without its `~`.
pub fn clobbers(asm: &InlineAsm) -> impl Iterator<Item = &[u8]> {
    let all = constraints(&asm.constraints).filter(|constraint| constraint.kind == ConstraintKind::Clobber);
    all.map(|clobber| &clobber.text[1..])
}

/// What an operand asks of the registers.
#[derive(Clone, Copy)]
pub struct Claim {
    /// It takes one of these, or none if there is none. Afterwards this is the one that it has.
    pub choices: RegSet,
    /// Whether it takes them all instead.
    pub takes_all: bool,
    /// Whether the statement writes the register, whether an input shares it, and whether it is written before all inputs
    /// are read.
    pub is_written: bool,
    pub is_tied: bool,
    pub is_early: bool,
}

/// Narrows each choice of registers to one, if possible to one of `scratch`. An input only shares with an output where
/// nothing else is left.
pub fn hand_out_registers(claims: &mut [Claim], clobbered: RegSet, scratch: RegSet) -> Result<(), String> {
    let has_choice = |claim: &Claim| claim.choices.len() > 1 && !claim.takes_all;
    let mut order: Vec<_> = (0..claims.len()).filter(|&index| !claims[index].choices.is_empty()).collect();
    order.sort_by_key(|&index| if has_choice(&claims[index]) { claims[index].choices.len() } else { 1 });
    // The registers that are taken when the statement starts, and when it ends.
    let mut taken = [RegSet::EMPTY; 2];
    for index in order {
        let claim = claims[index];
        // A named input may be in the register of a named output, however early that is written.
        let needs = [!claim.is_written || claim.is_tied || (claim.is_early && has_choice(&claim)), claim.is_written];
        let ends = (0..2).filter(|&end| needs[end]);
        let mut possible = ends.clone().fold(claim.choices, |possible, end| possible - taken[end]);
        if has_choice(&claim) {
            let early = claims.iter().filter(|other| other.is_early && !has_choice(other));
            let allowed = early.fold(possible - clobbered, |allowed, other| allowed - other.choices);
            let unshared = allowed - taken[0] - taken[1];
            possible = (unshared & scratch).first().or(unshared.first()).or(allowed.first()).into_iter().collect();
        }
        if possible.is_empty() || (claim.takes_all && possible != claim.choices) {
            return Err(format!("no register is left for operand {index}"));
        }
        for end in ends {
            taken[end] |= possible;
        }
        claims[index].choices = possible;
    }
    Ok(())
}

/// Ends a block with a `callbr`. `run` adds the statement, given its part of the function's targets. Every edge gets a block,
/// in which `take_outputs` runs.
pub fn terminate<'a, S: Branches<'a>>(
    s: &mut S,
    block: BlockId,
    id: InstId,
    has_outputs: bool,
    run: impl FnOnce(&mut S, Range<u32>),
    take_outputs: impl Fn(&mut S),
) {
    let f = s.f;
    for part in 0..s.parts_of(&f[id].ty).len() {
        if let Some(def) = s.wanted(id, part) {
            s.builder_mut().mir.regs[def].merged = true;
        }
    }
    let b = s.builder_mut();
    // Only the single-pass allocator leaves registers and flags alone on an edge.
    b.allocates_globally &= !has_outputs;
    let share = |edge| if edge == 0 { 1.0 } else { LABEL_SHARE };
    let edges: Edges = f.successors(block).enumerate().map(|(edge, to)| (b.new_share(share(edge)), to)).collect();
    let successors = b.add_targets(edges.iter().map(|&(own, _)| own));
    run(s, successors.clone());
    s.builder_mut().exit(Exit::Assembly(successors));
    for (own, to) in edges {
        s.builder_mut().continue_at(own);
        take_outputs(s);
        s.jump(block, to);
    }
}
