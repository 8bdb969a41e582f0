//! Typed views: an instruction's operands by name.
//!
//! Each `as_` method gives `None` for an instruction of another kind, so it serves as the test too. A view is for verified
//! IR. Its constants say where an operand stands, for whoever changes one.

use crate::{Access, BlockId, CallSite, Function, InstId, Op, Value};

#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub pointer: Value,
    pub access: Access,
}

impl Load {
    pub const POINTER: usize = 0;
}

#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub value: Value,
    pub pointer: Value,
    pub access: Access,
}

impl Store {
    pub const VALUE: usize = 0;
    pub const POINTER: usize = 1;
}

#[derive(Clone, Copy, Debug)]
pub struct Select {
    pub condition: Value,
    pub if_true: Value,
    pub if_false: Value,
}

impl Select {
    pub const CONDITION: usize = 0;
    pub const IF_TRUE: usize = 1;
    pub const IF_FALSE: usize = 2;
}

/// A conditional branch.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub condition: Value,
    pub if_true: BlockId,
    pub if_false: BlockId,
}

impl Branch {
    pub const CONDITION: usize = 0;
    pub const IF_TRUE: usize = 1;
    pub const IF_FALSE: usize = 2;

    /// Where it goes when the condition has this value.
    pub fn target(self, condition: bool) -> BlockId {
        if condition { self.if_true } else { self.if_false }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Switch<'f> {
    pub value: Value,
    pub default: BlockId,
    cases: &'f [[Value; 2]],
}

impl<'f> Switch<'f> {
    pub const VALUE: usize = 0;
    pub const DEFAULT: usize = 1;

    /// Each constant, with the block that it leads to.
    pub fn cases(self) -> impl ExactSizeIterator<Item = (Value, BlockId)> + Clone + use<'f> {
        self.cases.iter().map(|&[constant, target]| (constant, block(target)))
    }
}

/// A phi has one entry for each incoming edge, so a block may have several.
#[derive(Clone, Copy, Debug)]
pub struct Phi<'f> {
    entries: &'f [[Value; 2]],
}

impl<'f> Phi<'f> {
    /// Where the value of an entry stands among the operands.
    pub const fn value_position(entry: usize) -> usize {
        2 * entry
    }

    /// Where the block of an entry stands among the operands.
    pub const fn block_position(entry: usize) -> usize {
        2 * entry + 1
    }

    /// The entry that the operand at `position` belongs to.
    pub const fn entry_at(position: usize) -> usize {
        position / 2
    }

    pub fn entry_count(self) -> usize {
        self.entries.len()
    }

    pub fn value(self, entry: usize) -> Value {
        self.entries[entry][0]
    }

    pub fn block(self, entry: usize) -> BlockId {
        block(self.entries[entry][1])
    }

    /// The first entry for an edge from `from`.
    pub fn entry_from(self, from: BlockId) -> Option<usize> {
        self.entries.iter().position(|&[_, block]| block == from.into())
    }

    pub fn value_from(self, from: BlockId) -> Option<Value> {
        self.entry_from(from).map(|entry| self.value(entry))
    }

    pub fn values(self) -> impl ExactSizeIterator<Item = Value> + Clone + use<'f> {
        self.entries.iter().map(|&[value, _]| value)
    }
}

/// A `call`, an `invoke` or a `callbr`.
#[derive(Clone, Copy, Debug)]
pub struct Call<'f> {
    pub callee: Value,
    pub args: &'f [Value],
    pub site: &'f CallSite,
}

impl Call<'_> {
    pub const CALLEE: usize = 0;

    /// Where an argument stands among the operands.
    pub const fn arg_position(arg: usize) -> usize {
        1 + arg
    }

    /// The argument that the operand at `position` is, if it is one.
    pub fn arg_at(self, position: usize) -> Option<usize> {
        position.checked_sub(1).filter(|&arg| arg < self.args.len())
    }
}

/// The edges of an `invoke`.
#[derive(Clone, Copy, Debug)]
pub struct Invoke {
    pub normal: BlockId,
    pub unwind: BlockId,
}

#[inline]
fn block(operand: Value) -> BlockId {
    operand.as_block().expect("the verifier has seen a block here")
}

impl Function {
    #[inline]
    pub fn as_load(&self, id: InstId) -> Option<Load> {
        let Op::Load(access) = self[id].op else { return None };
        Some(Load { pointer: self.operand(id, Load::POINTER), access })
    }

    #[inline]
    pub fn as_store(&self, id: InstId) -> Option<Store> {
        let (Op::Store(access), &[value, pointer]) = (self[id].op, self.operands(id)) else { return None };
        Some(Store { value, pointer, access })
    }

    #[inline]
    pub fn as_select(&self, id: InstId) -> Option<Select> {
        let (Op::Select, &[condition, if_true, if_false]) = (self[id].op, self.operands(id)) else { return None };
        Some(Select { condition, if_true, if_false })
    }

    /// Where an unconditional branch goes.
    #[inline]
    pub fn as_jump(&self, id: InstId) -> Option<BlockId> {
        let Op::Br = self[id].op else { return None };
        Some(block(self.operand(id, 0)))
    }

    #[inline]
    pub fn as_branch(&self, id: InstId) -> Option<Branch> {
        let Op::CondBr = self[id].op else { return None };
        let &[condition, if_true, if_false] = self.operands(id) else { return None };
        Some(Branch { condition, if_true: block(if_true), if_false: block(if_false) })
    }

    #[inline]
    pub fn as_switch(&self, id: InstId) -> Option<Switch<'_>> {
        let (Op::Switch, [value, default, cases @ ..]) = (self[id].op, self.operands(id)) else { return None };
        Some(Switch { value: *value, default: block(*default), cases: cases.as_chunks().0 })
    }

    #[inline]
    pub fn as_phi(&self, id: InstId) -> Option<Phi<'_>> {
        let Op::Phi = self[id].op else { return None };
        Some(Phi { entries: self.operands(id).as_chunks().0 })
    }

    #[inline]
    pub fn as_call(&self, id: InstId) -> Option<Call<'_>> {
        let site = self.call_site(self[id].op.call()?);
        let (&callee, rest) = self.operands(id).split_first()?;
        Some(Call { callee, args: &rest[..site.arg_count as usize], site })
    }

    #[inline]
    pub fn as_invoke(&self, id: InstId) -> Option<Invoke> {
        let (Op::Invoke(_), &[.., normal, unwind]) = (self[id].op, self.operands(id)) else { return None };
        Some(Invoke { normal: block(normal), unwind: block(unwind) })
    }
}

impl Function {
    /// The `catchpad`, `cleanuppad` or `catchswitch` that a block starts with.
    pub fn funclet_pad(&self, block: BlockId) -> Option<InstId> {
        self.insts(block).find(|&id| self[id].op != Op::Phi).filter(|&id| self[id].op.is_funclet_pad())
    }

    /// The position among a call's operands of the pad that its `funclet` bundle names.
    #[inline]
    pub fn funclet_position(&self, call: InstId) -> Option<usize> {
        let site = self.call_site(self[call].op.call()?);
        let index = site.bundles.iter().position(|bundle| bundle.tag == "funclet")?;
        let before: u32 = site.bundles[..index].iter().map(|bundle| bundle.len).sum();
        Some(Call::arg_position((site.arg_count + before) as usize))
    }

    /// The pad that a call, a pad or a return from one is directly within. That of a `catchpad` is its `catchswitch`.
    #[inline]
    pub fn enclosing_pad(&self, id: InstId) -> Option<InstId> {
        let position = if self[id].op.call().is_some() { self.funclet_position(id)? } else { 0 };
        self.operand(id, position).as_local()
    }

    /// Where an `invoke`, a `catchswitch` or a `cleanupret` sends an exception, unless that is to the caller.
    pub fn unwind_target(&self, id: InstId) -> Option<BlockId> {
        match self[id].op {
            Op::Invoke(_) | Op::CatchSwitch(true) | Op::CleanupRet => self.operands(id).last()?.as_block(),
            _ => None,
        }
    }
}
