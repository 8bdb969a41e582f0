//! Intrinsics: which of them have code of their own, and those that concern the frame.

use codegen::mir::{Implicit, Reg, RegSet};
use codegen::select::prelude::*;
use ir::{Effects, InstId, Intrinsic, Type, Value};

use super::Selector;
use super::global::thread_pointer;
use crate::abi::CHAIN;
use crate::inst::{Address, Anchor, Operands, inst};
use crate::registers::{FP, LR, SP, SPARE, X, code};
use crate::table::{self as a64, VIRTUAL_COUNT};

/// The numbers in the `brk` for a debugger, and for the first kind of undefined behaviour.
const DEBUG_TRAP: u32 = 0xf000;
const UBSAN_TRAP: u32 = 0x5500;

impl Selector<'_> {
    pub(super) fn any_intrinsic(&mut self, id: InstId, intrinsic: Intrinsic) {
        use Intrinsic::*;
        let (args, ty) = (self.f.args(id), self.f[id].ty);
        if self.b.asked(id).is_none() && matches!(intrinsic.effects(), Effects::None | Effects::Frame) {
            return;
        }
        let def = self.b.asked(id).unwrap_or(Reg::NONE);
        let stop = |number: u32| inst(&a64::BRK, 8).with(number << 5);
        match (intrinsic, args) {
            (Memcpy | MemcpyInline | Memmove | Memset | MemsetInline, &[target, source, length, _]) => {
                self.block_operation(intrinsic, target, source, length);
            }
            (LifetimeStart | LifetimeEnd | Assume, _) => {}
            (Prefetch, &[pointer, writes, locality, is_data]) => self.prefetch(pointer, [writes, locality, is_data]),
            (VaStart, &[list]) => self.start_variadic(list),
            (VaCopy, &[target, source]) => self.copy_variadic(target, source),
            _ if self.common_intrinsic(id, intrinsic) => {}
            (Trap, _) => self.push(stop(crate::encode::TRAP)),
            (Debugtrap, _) => self.push(stop(DEBUG_TRAP)),
            (Ubsantrap, &[kind]) => self.push(stop(UBSAN_TRAP | self.number_of(kind).unwrap_or(0) as u32 & 0xff)),
            (Stackrestore, &[saved]) => {
                let saved = self.reg(saved);
                self.copy_named(SP, saved);
            }
            (InitTrampoline, &[memory, function, chain]) => self.write_trampoline(memory, function, chain),
            (ClearCache, &[start, end]) => {
                let range = [start, end].map(|pointer| self.reg(pointer));
                self.call_routine("__clear_cache", &range);
            }
            (SetRounding, &[mode]) => self.set_rounding(mode),
            (EhUnwindInit, _) => self.out.scratch |= self.out.preserved,
            _ if self.vector_intrinsic(def, id, intrinsic) => {}
            (Other, _) => self.target_intrinsic(id).unwrap_or_else(|| self.refuse_intrinsic(id)),
            _ if intrinsic.effects() == Effects::WritesArguments => self.refuse_intrinsic(id),
            // What is left has no effect but its result.
            _ if !def.is_some() => {}
            (AddWide | SubWide, &[low, high, other_low, other_high]) => {
                self.double_word_sum(id, intrinsic == SubWide, [low, high], [other_low, other_high]);
            }
            (UMulWide | SMulWide, &[left, right]) => self.wide_product(id, intrinsic == SMulWide, left, right),
            (SaddWithOverflow | UaddWithOverflow, &[left, right]) => self.checked_sum(id, false, left, right),
            (SsubWithOverflow | UsubWithOverflow, &[left, right]) => self.checked_sum(id, true, left, right),
            (SmulWithOverflow | UmulWithOverflow, &[left, right]) => {
                self.checked_product(id, intrinsic == SmulWithOverflow, left, right)
            }
            (AdjustTrampoline, &[memory]) => self.define(def, memory),
            (Stacksave, _) => self.copy_named(def, SP),
            (ThreadPointer, _) if !self.settings.target.is_macos() => self.push(thread_pointer().def(def)),
            (Readcyclecounter, _) => self.push(inst(&a64::MRS, 8).def(def).with(VIRTUAL_COUNT)),
            (GetRounding, _) => self.get_rounding(def),
            (EhDwarfCfa, &[offset]) => {
                let frame = self.compute(X, inst(&a64::ADDRESS, 8).memory(Address::at(Anchor::Incoming, 0)));
                let sum = inst(&a64::ADD, 8).def(def).first(frame).second(self.extended(offset, 8, true));
                self.push(sum);
            }
            (Frameaddress, &[depth]) => {
                let frame = self.frame_address(FP, depth);
                self.copy(def, frame);
            }
            (Addressofreturnaddress, _) => {
                let frame = self.frame_address(FP, self.module.int(Type::I32, 0));
                self.point_to(def, Address::based(frame, 8));
            }
            (Returnaddress, &[depth]) => self.return_address(def, depth),
            (_, &[first, ..]) => {
                let last = match self.type_of(first) {
                    own if own.is_float() => self.float_intrinsic(intrinsic, ty, args),
                    own if own.is_int() && own == ty => self.integer_intrinsic(intrinsic, args),
                    _ => None,
                };
                match last {
                    Some(last) => self.push(last.def(def)),
                    None => self.refuse_intrinsic(id),
                }
            }
            _ => self.refuse_intrinsic(id),
        }
    }

    fn prefetch(&mut self, pointer: Value, numbers: [Value; 3]) {
        let [writes, locality, is_data] = numbers.map(|number| self.number_of(number).unwrap_or(0) as u32);
        let kind = if is_data == 0 { 1 } else { 2 * (writes & 1) };
        // No locality at all streams through the first level.
        let policy = if locality == 0 { 1 } else { 2 * (3 - locality.min(3)) };
        let prefetch = inst(&a64::PRFM, 8).with(kind << 3 | policy).memory(self.access(pointer, 8));
        self.push(prefetch);
    }

    /// The saved address may be signed, whatever this function does itself.
    fn return_address(&mut self, def: Reg, depth: Value) {
        let frame = self.frame_address(FP, depth);
        let saved = self.compute(X, inst(&a64::LDR, 8).memory(Address::based(frame, 8)));
        self.copy(LR, saved);
        self.push_with(inst(&a64::XPACLRI, 8), Implicit::new(RegSet::only(LR), RegSet::only(LR)));
        self.copy(def, LR);
    }

    /// Writes two loads and a jump, and after them the chain and the function for those to load.
    fn write_trampoline(&mut self, memory: Value, function: Value, chain: Value) {
        const LOAD_LITERAL: u32 = 0x5800_0000;
        let load = |reg, distance: u32| LOAD_LITERAL | (distance / 4) << 5 | code(reg);
        let words = [load(CHAIN, 16), load(SPARE, 20), inst(&a64::BR, 8).op.bits | code(SPARE) << 5];
        let start = self.reg(memory);
        for (word, offset) in words.into_iter().zip((0..).step_by(4)) {
            self.store_value(
                Address::based(start, offset),
                Type::I32,
                self.module.int(Type::I32, (word as i32).into()),
            );
        }
        self.store_value(Address::based(start, 16), Type::PTR, chain);
        self.store_value(Address::based(start, 24), Type::PTR, function);
        let end = self.compute(X, inst(&a64::ADDRESS, 8).memory(Address::based(start, 12)));
        self.call_routine("__clear_cache", &[start, end]);
    }
}
