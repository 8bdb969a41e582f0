//! Variadic arguments, from the callee's side. Only System V on x86-64 has a `va_list` that is more than a pointer.

use codegen::frame::STACK_ALIGN;
use codegen::mir::{Class, Implicit, Reg, RegSet};
use codegen::select::prelude::*;
use ir::{CallConv, Type, Value};

use super::Selector;
use crate::features::Features;
use crate::inst::{Address, Anchor, Operands, inst};
use crate::registers::{DWORD, RAX, XMMWORD, YMMWORD, cc, xmm};
use crate::table as x86;

/// The fields of a System V `va_list`, and the parts of the area in which registers are saved for it.
const GENERAL_OFFSET: i32 = 0;
const VECTOR_OFFSET: i32 = 4;
const OVERFLOW_AREA: i32 = 8;
const SAVE_AREA: i32 = 16;
const LIST_BYTES: u64 = 24;
const GENERAL_BYTES: i32 = 6 * 8;
const SAVED_BYTES: i32 = GENERAL_BYTES + 8 * 16;

/// What is done on entry with the registers that may hold variadic arguments.
#[derive(Default)]
pub struct Variadic {
    /// Where they are saved, once `va_start` wants them.
    saved: Option<Address>,
    /// Each with a copy, once a `musttail` call wants to pass them on.
    forwarded: Vec<(Reg, Reg)>,
    pub forwards: bool,
}

impl Selector<'_> {
    fn has_plain_list(&self) -> bool {
        self.incoming.convention.windows || self.word == 4
    }

    /// The registers that may hold variadic arguments, each with its offset in the area where it is saved.
    fn variadic_registers(&self) -> impl Iterator<Item = (Reg, i32)> + use<> {
        let (arguments, convention) = (self.incoming.arguments, self.incoming.convention);
        let has_vectors = !convention.windows && self.processor.has(Features::SSE2);
        let named = if convention.windows { arguments.stack_end() as usize / 8 } else { arguments.integers.into() };
        let general =
            convention.integer_args.iter().enumerate().skip(named).map(|(index, &reg)| (reg, 8 * index as i32));
        let vectors = (arguments.vectors..convention.vector_args).filter(move |_| has_vectors);
        general.chain(vectors.map(|index| (xmm(index), GENERAL_BYTES + 16 * i32::from(index))))
    }

    pub(super) fn save_variadic_registers(&mut self) {
        for (reg, copy) in std::mem::take(&mut self.variadic.forwarded) {
            self.copy(copy, reg);
        }
        let Some(room) = self.variadic.saved else { return };
        let area = if self.has_plain_list() { room } else { self.aligned_in(room, STACK_ALIGN) };
        for (reg, offset) in self.variadic_registers() {
            let (row, size) = if offset < GENERAL_BYTES { (&x86::MOV_STORE, 8) } else { (&x86::MOVUPS_STORE, 16) };
            self.push_with(
                inst(row, size).memory(area.plus(offset)).second(reg),
                Implicit::reading(RegSet::of(&[reg])),
            );
        }
    }

    pub(super) fn forwarded_vectors(&self) -> Class {
        if self.processor.has(Features::AVX) { YMMWORD } else { XMMWORD }
    }

    pub(super) fn forwarded_registers(&mut self) -> Vec<(Reg, Reg)> {
        self.variadic.forwards = true;
        if self.word == 4 && self.module.global(self.f.id).as_function().is_some_and(|own| own.conv != CallConv::C) {
            self.refuse("a variadic `musttail` call in a convention that passes arguments in registers");
        }
        if self.variadic.forwarded.is_empty() && self.word == 8 {
            let vector = self.forwarded_vectors();
            for (reg, offset) in self.variadic_registers().chain([(RAX, 0)]) {
                let copy = self.b.temp(if offset < GENERAL_BYTES { self.mode.pointer } else { vector });
                self.variadic.forwarded.push((reg, copy));
            }
        }
        self.variadic.forwarded.clone()
    }

    pub(super) fn start_variadic(&mut self, list: Value) {
        let (list, arguments) = (self.address(list), self.incoming.arguments);
        let store_address = |selector: &mut Self, field, address| {
            let pointer = selector.compute_pointer(inst(&x86::LEA, selector.word).memory(address));
            selector.store_to(list.plus(field), Type::PTR, pointer);
        };
        let on_stack = Address::at(Anchor::Incoming, arguments.stack_end() as i32);
        if self.has_plain_list() {
            self.variadic.saved = self.incoming.convention.windows.then_some(Address::at(Anchor::Incoming, 0));
            return store_address(self, 0, on_stack);
        }
        let room = self.variadic.saved.unwrap_or_else(|| self.new_room(SAVED_BYTES as u64, STACK_ALIGN));
        self.variadic.saved = Some(room);
        let area = self.aligned_in(room, STACK_ALIGN);
        let offsets = [8 * i32::from(arguments.integers), GENERAL_BYTES + 16 * i32::from(arguments.vectors)];
        for (field, offset) in [GENERAL_OFFSET, VECTOR_OFFSET].into_iter().zip(offsets) {
            self.push(inst(&x86::MOV_IMM, 4).memory(list.plus(field)).imm(offset));
        }
        store_address(self, OVERFLOW_AREA, on_stack);
        store_address(self, SAVE_AREA, area);
    }

    pub(super) fn copy_variadic(&mut self, target: Value, source: Value) {
        let (target, source) = (self.address(target), self.address(source));
        self.copy_block(target, source, if self.has_plain_list() { self.word.into() } else { LIST_BYTES });
    }

    /// `va_arg`, without a branch: it works out both places, and picks one.
    pub(super) fn next_variadic(&mut self, def: Reg, ty: Type, list: Value) {
        let (def, list, class) = (self.or_temp(def, ty), self.address(list), self.class_of(ty));
        let overflow_field = if self.has_plain_list() { list } else { list.plus(OVERFLOW_AREA) };
        let overflow = self.compute_pointer(inst(&x86::MOV, self.word).memory(overflow_field));
        let size = self.module.types.size_of(ty).next_multiple_of(self.word.into()) as i32;
        let mut place = overflow;
        if size >= 16 {
            let past = self.compute_pointer(inst(&x86::ADD_IMM, self.word).first(overflow).imm(size - 1));
            place = self.compute_pointer(inst(&x86::AND_IMM, self.word).first(past).imm(-size));
        }
        let mut rest = self.compute_pointer(inst(&x86::ADD_IMM, self.word).first(place).imm(size));
        if !self.has_plain_list() && ty != Type::X86_FP80 && size <= 16 {
            let (field, step, end) =
                if class.is_general() { (GENERAL_OFFSET, 8, GENERAL_BYTES) } else { (VECTOR_OFFSET, 16, SAVED_BYTES) };
            let offset = self.compute(DWORD, inst(&x86::MOV, 4).memory(list.plus(field)));
            let saved = self.compute_pointer(inst(&x86::ADD, self.word).first(offset).memory(list.plus(SAVE_AREA)));
            let next = self.compute(DWORD, inst(&x86::ADD_IMM, 4).first(offset).imm(step));
            self.push(inst(&x86::CMP_IMM, 4).first(offset).imm(end));
            let mut if_saved = |no, yes| self.compute_pointer(inst(&x86::CMOV, 8).first(no).second(yes).cond(cc::B));
            let offset = if_saved(offset, next);
            (place, rest) = (if_saved(place, saved), if_saved(rest, overflow));
            self.store_to(list.plus(field), Type::I32, offset);
        } else if self.incoming.convention.windows && size > 8 {
            self.refuse("`va_arg` of more than eight bytes in the Win64 convention");
        }
        self.store_to(overflow_field, Type::PTR, rest);
        self.load_from(def, ty, Address::based(place, 0));
    }
}
