//! Variadic arguments, from the callee's side. Apple has them all on the stack, so its `va_list` is a pointer.

use codegen::mir::{Implicit, Reg, RegSet};
use codegen::select::prelude::*;
use ir::{Align, Type, Value};

use super::Selector;
use crate::abi::{ARGUMENT_REGISTERS, RESULT_POINTER};
use crate::features::Features;
use crate::inst::{Address, Anchor, Inst, Operands, inst, moves};
use crate::registers::{QUAD, W, X, cc, v, x};
use crate::table::{self as a64, extension};

/// The fields of a `va_list`. For each bank it has the end of the area where those registers are saved, and how far before
/// that end the next one is.
const STACK: i32 = 0;
const AREA_ENDS: [i32; 2] = [8, 16];
const OFFSETS: [i32; 2] = [24, 28];
const LIST_BYTES: u64 = 32;

/// What is done on entry with the registers that may hold variadic arguments.
#[derive(Default)]
pub struct Variadic {
    /// The end of each bank's area, once `va_start` wants them saved.
    saved: Option<[Address; 2]>,
    /// Each with a copy, once a `musttail` call wants to pass them on.
    forwarded: Vec<(Reg, Reg)>,
}

impl Selector<'_> {
    /// The registers of each bank that may hold variadic arguments.
    fn variadic_registers(&self) -> [Vec<Reg>; 2] {
        let arguments = self.incoming.arguments;
        let vectors = if self.processor.has(Features::NEON) { arguments.vectors } else { ARGUMENT_REGISTERS };
        [(arguments.integers..ARGUMENT_REGISTERS).map(x).collect(), (vectors..ARGUMENT_REGISTERS).map(v).collect()]
    }

    pub(super) fn save_variadic_registers(&mut self) {
        for (reg, copy) in std::mem::take(&mut self.variadic.forwarded) {
            self.copy(copy, reg);
        }
        let Some(ends) = self.variadic.saved else { return };
        for ((regs, end), class) in self.variadic_registers().into_iter().zip(ends).zip([X, QUAD]) {
            for (&reg, before) in regs.iter().zip((1..=regs.len() as i32).rev()) {
                let store =
                    inst(moves(class).1, class.bytes).first(reg).memory(end.plus(-before * i32::from(class.bytes)));
                self.push_with(store, Implicit::reading(RegSet::only(reg)));
            }
        }
    }

    pub(super) fn forwarded_registers(&mut self) -> Vec<(Reg, Reg)> {
        if self.variadic.forwarded.is_empty() {
            let [mut general, vectors] = self.variadic_registers();
            general.extend(self.incoming.result_pointer.is_none().then_some(RESULT_POINTER));
            for (regs, class) in [(general, X), (vectors, QUAD)] {
                self.variadic.forwarded.extend(regs.into_iter().map(|reg| (reg, self.b.temp(class))));
            }
        }
        self.variadic.forwarded.clone()
    }

    pub(super) fn start_variadic(&mut self, list: Value) {
        let (list, [general, vectors]) = (self.address(list), self.variadic_registers());
        let on_stack = Address::at(Anchor::Incoming, self.incoming.arguments.stack_end() as i32);
        if self.settings.target.is_macos() {
            let pointer = self.compute(X, inst(&a64::ADDRESS, 8).memory(on_stack));
            return self.store_to(list, Type::PTR, pointer);
        }
        let sizes = [8 * general.len() as i32, 16 * vectors.len() as i32];
        let ends = self
            .variadic
            .saved
            .unwrap_or_else(|| sizes.map(|size| self.new_slot(size as u64, Align::covering(16)).plus(size)));
        self.variadic.saved = Some(ends);
        for (field, address) in [(STACK, on_stack), (AREA_ENDS[0], ends[0]), (AREA_ENDS[1], ends[1])] {
            let pointer = self.compute(X, inst(&a64::ADDRESS, 8).memory(address));
            self.store_to(list.plus(field), Type::PTR, pointer);
        }
        for (field, size) in OFFSETS.into_iter().zip(sizes) {
            self.store_value(list.plus(field), Type::I32, self.module.int(Type::I32, (-size).into()));
        }
    }

    pub(super) fn copy_variadic(&mut self, target: Value, source: Value) {
        let (target, source) = (self.address(target), self.address(source));
        self.copy_block(target, source, if self.settings.target.is_macos() { 8 } else { LIST_BYTES });
    }

    /// `va_arg`, without a branch: it works out both places, and picks one.
    pub(super) fn next_variadic(&mut self, def: Reg, ty: Type, list: Value) {
        let (def, list, bank) = (self.or_temp(def, ty), self.address(list), usize::from(self.class_of(ty).is_vector()));
        if self.settings.target.is_macos() {
            return self.next_variadic_for_apple(def, ty, list);
        }
        let mut load =
            |size, field| self.compute(if size == 8 { X } else { W }, inst(&a64::LDR, size).memory(list.plus(field)));
        let (stack, end, offset) = (load(8, STACK), load(8, AREA_ENDS[bank]), load(4, OFFSETS[bank]));
        let (place, rest) = self.next_on_stack(stack, ty);
        let saved = self.compute(X, inst(&a64::ADD_EXTENDED, 8).first(end).second(offset).with(extension(4, true)));
        let next = self.compute(W, plus(offset, 4, [8, 16][bank]));
        self.push(inst(&a64::CMP_IMM, 4).first(offset));
        let mut if_saved = |yes, no| self.compute(X, inst(&a64::CSEL, 8).first(yes).second(no).cond(cc::LT));
        let (offset, place, rest) = (if_saved(next, offset), if_saved(saved, place), if_saved(stack, rest));
        self.store_to(list.plus(OFFSETS[bank]), Type::I32, offset);
        self.store_to(list.plus(STACK), Type::PTR, rest);
        self.load_from(def, ty, Address::based(place, 0));
    }

    /// A narrow float has been promoted.
    fn next_variadic_for_apple(&mut self, def: Reg, ty: Type, list: Address) {
        let stack = self.compute(X, inst(&a64::LDR, 8).memory(list));
        let (place, rest) = self.next_on_stack(stack, ty);
        self.store_to(list, Type::PTR, rest);
        let row = match ty {
            Type::HALF => &a64::FCVT_TO_HALF,
            Type::FLOAT => &a64::FCVT_TO_SINGLE,
            Type::BFLOAT => return self.refuse("`va_arg` of a `bfloat` on macOS"),
            _ => return self.load_from(def, ty, Address::based(place, 0)),
        };
        let double = self.temp_for(Type::DOUBLE);
        self.load_from(double, Type::DOUBLE, Address::based(place, 0));
        self.push(inst(row, 8).def(def).first(double));
    }

    /// Where an argument is that comes next after `stack`, and where it ends.
    fn next_on_stack(&mut self, stack: Reg, ty: Type) -> (Reg, Reg) {
        let (size, mut place) = (self.bytes_of(ty).max(8), stack);
        if size == 16 {
            let (past, mask) =
                (self.compute(X, plus(stack, 8, 15)), crate::immediate::mask(!15, 8).unwrap_or_default());
            place = self.compute(X, inst(&a64::AND_IMM, 8).first(past).with(mask));
        }
        (place, self.compute(X, plus(place, 8, size)))
    }
}

fn plus(reg: Reg, size: u8, number: u8) -> Inst {
    inst(&a64::ADD_IMM, size).first(reg).with(u32::from(number) << 10)
}
