//! Instruction selection, as far as it is the same for every target, and for both tiers.
//!
//! Selection runs backward, from the last block of a reverse post-order to the first. Every use of a value is therefore
//! met before its definition, and a definition that nobody asked a register for is skipped. That is all there is to
//! folding: a user that absorbs an address, a compare or a load simply does not ask.
//!
//! At `-O0` the same walk allocates registers: see `single_pass.rs`.
//!
//! A back end's selector implements one trait for each file here, in a file of the same name. The methods that a trait
//! requires are the machine's, and those that it provides are written once:
//!
//! | Trait | The back end says | And gets |
//! |---|---|---|
//! | [`Values`] | Classes; how to make a constant | Registers for values, and the tests for folding |
//! | [`Memory`] | Addresses, loads and stores | Small blocks, copied or set in line |
//! | [`Branches`] | How to test a condition | Phis, edges, and `and` and `or` as branches |
//! | [`Switches`] | A compare, a bit test and a jump through a table | The search among the cases |
//! | [`Calls`] | A [`Convention`], and the call itself | Arguments and results in their places |
//! | [`Parameters`] | The return itself; the stack protector's secret | Parameters, results, and when to protect |
//! | [`TailCalls`] | The jump itself | Which calls are tail calls |
//! | [`Select`] | Every other instruction | The walk, and terminators |
//!
//! Every selector also has [`Patterns`] and [`Intrinsics`], and may use [`address`] and [`assembly`].
//!
//! An integer narrower than its register leaves the other bits undefined, so `trunc` costs nothing. An `i1` is 0 or 1 in
//! its lowest byte.

mod abi;
pub mod address;
pub mod assembly;
mod builder;
mod call;
mod clusters;
mod control;
mod entry;
mod funclet;
mod intrinsic;
mod memory;
mod patterns;
mod single_pass;
mod switch;
mod tail_call;
mod value;

use ir::{AttrKind, BlockId, Flags, Function, InstId, Op, OpClass, Type, Value};

pub use self::abi::{ArgumentLocation, Arguments, Convention, Passing, ResultLocation, Results};
pub use self::builder::{Builder, Input, JumpTable, label, parts_of};
pub use self::call::{Calls, Pending, Prepared, unknown_convention};
pub(crate) use self::control::arriving;
pub use self::control::{Branches, Edges};
pub use self::entry::{Incoming, Parameters, Returned};
pub use self::intrinsic::Intrinsics;
pub use self::memory::{Area, Memory, chunks};
pub use self::patterns::Patterns;
pub use self::switch::{Key, Switches};
pub use self::tail_call::TailCalls;
pub use self::value::{FREE_CASTS, Values, integer_class};
use crate::mir::Reg;
use crate::policy::FramePointer;

/// The traits, for the files of a selector that only call their methods.
pub mod prelude {
    pub use super::{
        Arguments as _, Branches as _, Calls as _, Convention as _, Intrinsics as _, Memory as _, Parameters as _,
        Patterns as _, Results as _, Values as _,
    };
}

pub trait Select<'a>: Switches<'a> + TailCalls<'a> {
    /// Where the unwinder leaves the exception and its selector for a landing pad.
    const EXCEPTION_REGISTERS: [Reg; 2];

    /// Any instruction but a phi, a `freeze`, a call, a `landingpad` or a terminator. `def` is where its result is wanted.
    fn operation(&mut self, def: Reg, id: InstId);

    /// `callbr`.
    fn assembly_goto(&mut self, block: BlockId, id: InstId);

    fn trap(&mut self);

    /// These two add the prologue and an epilogue of a funclet, which a handler leaves with the address to go on at.
    fn enter_funclet(&mut self) {
        self.refuse("a funclet");
    }

    fn leave_funclet(&mut self, _onward: Option<BlockId>) {}

    /// In a single pass, [emits](Builder::emit) the code for `id` and for the instructions before it, for as long as they
    /// are common ones. It gives the first that is not, or nothing if the walk has ended.
    #[inline]
    fn directly(&mut self, id: InstId) -> Option<InstId> {
        Some(id)
    }

    /// In a single pass, emits the code that receives the arguments, if they are common ones. Gives whether it has.
    #[inline]
    fn receives_directly(&mut self, _first: InstId) -> bool {
        false
    }

    /// Selects the whole function. What could not be compiled is left in the builder.
    fn function(&mut self) {
        let (module, f) = (self.module, self.f);
        self.reserve_guard();
        // After `longjmp`, lifetimes are not what they seem.
        let returns_twice = || f.all_insts().any(|id| self.call_has(id, AttrKind::ReturnsTwice));
        if self.policy.optimize && self.builder().mir.slots.len() > 1 && !returns_twice() {
            self.builder_mut().share_slots(module, f);
        }
        let mut next = self.builder_mut().enter_block(f);
        while let Some(mut id) = next.and_then(|id| self.directly(id)) {
            let block = self.builder().block;
            if self.builder().has_tail_marks
                && f[id].op.is_terminator()
                && let Some((call, convention)) = self.tail_call_ending(block)
            {
                root(self, call, |selector| selector.tail_call(call, convention));
                id = call;
            } else if self.builder().asked(id).is_some() || has_effect(f, id) {
                root(self, id, |selector| instruction(selector, block, id));
            }
            next = f.prev(id).or_else(|| self.builder_mut().previous_block(f));
        }
        if let Some(first) = f.first(f.entry())
            && !self.receives_directly(first)
        {
            root(self, first, Self::receive_arguments);
        }
        let wanted = self.policy.frame_pointer;
        let b = self.builder_mut();
        b.finish();
        b.needs.pointer |= wanted == FramePointer::Always || (wanted == FramePointer::WhereCalling && b.needs.calls);
    }
}

#[inline]
fn root<'a, S: Select<'a>>(s: &mut S, id: InstId, select: impl FnOnce(&mut S)) {
    s.builder_mut().begin_root(id);
    select(s);
    s.builder_mut().end_root();
}

/// Whether an instruction is needed even if its result is not.
#[inline(always)]
pub fn has_effect(f: &Function, id: InstId) -> bool {
    match f[id].op {
        Op::Load(access) => access.is_atomic() || f[id].flags.contains(Flags::VOLATILE),
        Op::CatchPad | Op::CleanupPad => true,
        op => matches!(op.class(), OpClass::Memory | OpClass::Terminator),
    }
}

#[inline]
fn instruction<'a>(s: &mut impl Select<'a>, block: BlockId, id: InstId) {
    let def = s.builder().asked(id).unwrap_or(Reg::NONE);
    match s.f[id].op {
        Op::Call(_) => s.call(id, None),
        Op::Phi => s.copy(def, control::arriving(def)),
        Op::Freeze => s.define(def, s.f.operand(id, 0)),
        Op::LandingPad(_) => landing_pad(s, id),
        Op::CatchPad | Op::CleanupPad | Op::CatchSwitch(_) | Op::CatchRet | Op::CleanupRet => {
            funclet::instruction(s, block, id);
        }
        op if op.is_terminator() => terminator(s, block, id),
        _ => s.operation(def, id),
    }
}

fn terminator<'a>(s: &mut impl Select<'a>, block: BlockId, id: InstId) {
    let f = s.f;
    match (f[id].op, f.operands(id)) {
        (Op::Br, _) if let Some(target) = f.as_jump(id) => s.jump(block, target),
        (Op::CondBr, _) if let Some(branch) = f.as_branch(id) => s.conditional_branch(block, branch),
        (Op::Ret, values) => s.give_results(values),
        (Op::Switch, _) if let Some(switch) = f.as_switch(id) => s.switch(block, switch),
        (Op::IndirectBr, &[address, ..]) => s.computed_goto(block, address),
        (Op::Invoke(_), _) if let Some(edges) = f.as_invoke(id) => invoke(s, block, id, edges),
        (Op::CallBr(_), _) => s.assembly_goto(block, id),
        (Op::Resume, &[exception]) => resume(s, exception),
        (Op::Unreachable, _) => {
            // After a call that does not return, even a trap would be wasted.
            if !f.prev(id).is_some_and(|before| s.call_has(before, AttrKind::NoReturn)) {
                s.trap();
            }
        }
        (op, _) => s.refuse(format!("the instruction `{}`", op.keyword())),
    }
}

fn invoke<'a>(s: &mut impl Select<'a>, block: BlockId, id: InstId, edges: ir::view::Invoke) {
    let (module, f) = (s.module, s.f);
    s.ask_before_edges(id);
    s.set_phis(block, Some(edges.unwind));
    let action = match (s.entry.funclets, f.insts(edges.unwind).find(|&id| f[id].op != Op::Phi)) {
        (None, Some(pad)) => s.builder_mut().exceptions.action(module, f, pad),
        (funclets, _) => Ok(funclets.map_or(0, |funclets| funclets.state_of_invoke(block) as u32)),
    };
    let action = s.or_refuse(action, 0);
    s.call(id, Some((label(edges.unwind), action)));
    s.jump(block, edges.normal);
}

fn landing_pad<'a, S: Select<'a>>(s: &mut S, id: InstId) {
    let parts = s.parts_of(&s.f[id].ty);
    if !matches!(parts, [Type::PTR, Type::I32 | Type::I64] | [Type::PTR]) {
        return s.refuse("a `landingpad` that does not yield a pointer and a selector");
    }
    for (part, &reg) in S::EXCEPTION_REGISTERS[..parts.len()].iter().enumerate() {
        s.take(s.wanted(id, part), reg);
    }
}

fn resume<'a>(s: &mut impl Select<'a>, exception: Value) {
    let exception = s.reg(exception);
    s.call_routine("_Unwind_Resume", &[exception]);
}
