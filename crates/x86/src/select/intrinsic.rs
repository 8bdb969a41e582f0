//! Intrinsics: which of them have code of their own, and those that concern the frame.

use codegen::mir::Reg;
use codegen::select::prelude::*;
use ir::{Effects, InstId, Intrinsic, Type, Value};

use super::Selector;
use crate::abi::Convention;
use crate::inst::{Address, Anchor, Operands, inst};
use crate::registers::{RBP, RSP};
use crate::table as x86;

impl Selector<'_> {
    pub(super) fn any_intrinsic(&mut self, id: InstId, intrinsic: Intrinsic) {
        use Intrinsic::*;
        let (args, ty) = (self.f.args(id), self.f[id].ty);
        if self.b.asked(id).is_none() && matches!(intrinsic.effects(), Effects::None | Effects::Frame) {
            return;
        }
        let (def, word) = (self.b.asked(id).unwrap_or(Reg::NONE), self.word);
        let return_address = Address::at(Anchor::Incoming, -i32::from(word));
        match (intrinsic, args) {
            (Memcpy | MemcpyInline | Memmove | Memset | MemsetInline, &[target, source, length, _]) => {
                self.block_operation(intrinsic, target, source, length);
            }
            (Prefetch, &[pointer, _, locality, _]) => {
                let rows = [&x86::PREFETCHNTA, &x86::PREFETCHT2, &x86::PREFETCHT1, &x86::PREFETCHT0];
                let prefetch =
                    inst(rows[self.number_of(locality).unwrap_or(3) as usize % 4], 4).memory(self.address(pointer));
                self.push(prefetch);
            }
            (VaStart, &[list]) => self.start_variadic(list),
            (VaCopy, &[target, source]) => self.copy_variadic(target, source),
            _ if self.common_intrinsic(id, intrinsic) => {}
            (Trap | Ubsantrap, _) => self.push(inst(&x86::UD2, 4)),
            (Debugtrap, _) => self.push(inst(&x86::INT3, 4)),
            (Stackrestore, &[saved]) => {
                self.refuse_in_funclet("`llvm.stackrestore`");
                let saved = self.reg(saved);
                self.copy(RSP, saved);
            }
            (InitTrampoline, &[memory, function, chain]) => self.write_trampoline(memory, function, chain),
            (AdjustTrampoline, &[memory]) if def.is_some() => self.define(def, memory),
            (SetRounding, &[mode]) => self.set_rounding(mode),
            (EhUnwindInit, _) => self.out.scratch |= self.incoming.convention.preserved.without(RBP),
            (ClearCache, _) => {}
            _ if self.vector_intrinsic(def, id, intrinsic) => {}
            (Other, _) => self.target_intrinsic(id).unwrap_or_else(|| self.refuse_intrinsic(id)),
            _ if intrinsic.effects() == Effects::WritesArguments => self.refuse_intrinsic(id),
            // What is left has no effect but its result.
            _ if !def.is_some() => {}
            (AddWide | SubWide, &[low, high, other_low, other_high]) => {
                self.double_word_sum(id, intrinsic == SubWide, [low, high], [other_low, other_high]);
            }
            (UMulWide | SMulWide | SaddWithOverflow | UaddWithOverflow, &[left, right])
            | (SsubWithOverflow | UsubWithOverflow | SmulWithOverflow | UmulWithOverflow, &[left, right]) => {
                self.paired_arithmetic(id, intrinsic, left, right);
            }
            (Stacksave, _) => self.copy(def, RSP),
            (ThreadPointer, _) if !self.mode.is_windows => self.load_from(def, Type::PTR, self.mode.thread_pointer),
            (Addressofreturnaddress, _) => self.load_address(def, word, return_address),
            (EhDwarfCfa, &[offset]) => {
                let index = self.extended(offset, word, true);
                self.load_address(def, word, Address { index, ..Address::at(Anchor::Incoming, 0) });
            }
            (Returnaddress, &[depth]) => {
                let address = match self.number_of(depth) {
                    Some(0) => return_address,
                    _ => Address::based(self.frame_address(RBP, depth), word.into()),
                };
                self.load_from(def, Type::PTR, address);
            }
            (Frameaddress, &[depth]) if self.mode.is_windows && self.number_of(depth) == Some(0) => {
                self.b.needs.pointer = true;
                self.push(inst(&x86::FRAME_BASE, 8).def(def));
            }
            (Frameaddress, &[depth]) => {
                let frame = self.frame_address(RBP, depth);
                self.copy(def, frame);
            }
            (Readcyclecounter, _) => self.in_halves(id, "rdtsc", "").unwrap_or_else(|| self.refuse_intrinsic(id)),
            (Lrint | Llrint, &[value]) => {
                let row = if self.type_of(value) == Type::FLOAT { &x86::CVTSS2SI } else { &x86::CVTSD2SI };
                let conversion = inst(row, self.size_of(ty).max(4)).def(def).second(self.source(value));
                self.push(conversion);
            }
            (GetRounding, _) => self.get_rounding(def),
            (_, [_, ..]) if ty.is_int() && self.type_of(args[0]) == ty => self.integer_intrinsic(def, intrinsic, args),
            (_, [_, ..]) if ty.is_float() && self.type_of(args[0]) == ty => self.float_intrinsic(def, intrinsic, args),
            _ => self.refuse_intrinsic(id),
        }
    }

    /// Writes `mov ecx, chain; jmp function`, or the same with the register that the function's convention has.
    fn write_short_trampoline(&mut self, memory: Value, function: Value, chain: Value) {
        let header = function.as_global().and_then(|id| self.module.global(id).as_function());
        let Some(convention) = header.and_then(|header| Convention::of(self.mode, header.conv)) else {
            return self.refuse("a trampoline for a function whose calling convention is not known");
        };
        let memory = self.address(memory);
        for (offset, code) in [(0, 0xb8 | convention.chain.number()), (5, 0xe9)] {
            self.push(inst(&x86::MOV_IMM, 1).memory(memory.plus(offset)).imm(code.into()));
        }
        self.store_value(memory.plus(1), Type::PTR, chain);
        let (function, end) = (self.reg(function), self.compute_pointer(inst(&x86::LEA, 4).memory(memory.plus(10))));
        let distance = self.compute_pointer(inst(&x86::SUB, 4).first(function).second(end));
        self.store_to(memory.plus(6), Type::PTR, distance);
    }

    /// Writes `mov r11, function; mov r10, chain; jmp r11`.
    fn write_trampoline(&mut self, memory: Value, function: Value, chain: Value) {
        if self.word == 4 {
            return self.write_short_trampoline(memory, function, chain);
        }
        let memory = self.address(memory);
        for (offset, size, code) in [(0, 2, 0xbb49), (10, 2, 0xba49), (20, 2, 0xff49), (22, 1, 0xe3)] {
            self.push(inst(&x86::MOV_IMM, size).memory(memory.plus(offset)).imm(code));
        }
        self.store_value(memory.plus(2), Type::PTR, function);
        self.store_value(memory.plus(12), Type::PTR, chain);
    }
}
