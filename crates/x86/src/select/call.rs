//! Calls, from the caller's side.

use codegen::frame::STACK_ALIGN;
use codegen::mir::{Implicit, Reg, RegSet};
use codegen::select::prelude::*;
use codegen::select::{Calls, Pending};
use ir::{Align, AttrKind, AttrListId, CallConv, CallSite, GlobalId, InlineAsm, InstId, Intrinsic, Type, Value};

use super::Selector;
use super::global::callee_address;
use crate::abi::{Convention, Halves};
use crate::inst::{Address, Op, Operands, Source, call_row, inst, number};
use crate::registers::{QWORD, RAX, YMMWORD, xmm};
use crate::table as x86;

pub type Prepared = codegen::select::Prepared<Convention>;

/// A callee stays in memory only beside this many arguments in registers, so that some are left for its address.
const FEW_REGISTERS: usize = 8;

/// The size to give a call or a return. It tells the encoder whether the upper halves of the vector registers are in use.
pub fn transfer_size(widest_vector: u8) -> u8 {
    if widest_vector == YMMWORD.bytes { YMMWORD.bytes } else { 8 }
}

impl<'a> Calls<'a> for Selector<'a> {
    type Convention = Convention;

    #[inline]
    fn convention(&self, conv: CallConv) -> Option<Convention> {
        Convention::of(self.mode, conv)
    }

    fn intrinsic(&mut self, id: InstId, intrinsic: Intrinsic) {
        self.any_intrinsic(id, intrinsic);
    }

    fn assembly(&mut self, id: InstId, asm: &InlineAsm) {
        self.assembly_statement(id, asm);
    }

    #[inline]
    fn push_call(&mut self, callee: Value, prepared: &Prepared, clobbers: Implicit) {
        let call = match self.direct_callee(callee) {
            Some(address) => inst(call_row(address.anchor), self.word).memory(address),
            None => inst(&x86::CALL_INDIRECT, self.word).first(self.callee_source(callee, prepared)),
        };
        let reads = self.set_arguments(prepared);
        let call = crate::inst::Inst { op: Op { size: transfer_size(prepared.widest_vector), ..call.op }, ..call };
        self.push_with(call.popping(prepared.arguments.popped()), Implicit { reads, ..clobbers });
    }

    fn push_routine_call(&mut self, routine: GlobalId, implicit: Implicit) {
        let callee = callee_address(self, routine);
        self.push_with(inst(call_row(callee.anchor), self.word).memory(callee), implicit);
    }

    fn push_room(&mut self, bytes: u32, implicit: Implicit) {
        self.push_with(inst(&x86::ROOM, self.word).imm(bytes as i32), implicit);
    }

    fn push_landing_mark(&mut self) {
        self.push(inst(self.mode.landing, 4));
    }

    fn keep_lowest_bit(&mut self, def: Reg, from: Reg) {
        self.push(inst(&x86::AND_IMM, 4).def(def).first(from).imm(1));
    }

    #[inline]
    fn open_result(&mut self, site: &CallSite) {
        if Halves::are_asked_by(self.module.attrs.result(site.attrs)) {
            let (halves, whole) = (Halves::OF_RESULT, RegSet::of(&[xmm(Halves::OF_RESULT.low)]));
            self.check_halves(self.convention(site.conv));
            let implicit = Implicit { reads: whole, ..Implicit::writing(halves.registers()) };
            self.push_with(inst(&x86::SPLIT_HALVES, YMMWORD.bytes).imm(halves.immediate()), implicit);
        }
    }

    fn take_special_result(&mut self, def: Reg, ty: Type) {
        self.x87_pop(def, ty);
    }

    #[inline]
    fn check_result(&mut self, attrs: AttrListId, ty: Type) {
        if self.word == 4 && ty.is_float() && self.module.attrs.result(attrs).has(AttrKind::InReg) {
            self.refuse("`inreg` on a result that is a float");
        }
    }

    /// On x86-64, a variadic callee is also told in `rax` how many vector registers hold arguments.
    fn set_arguments(&mut self, prepared: &Prepared) -> RegSet {
        self.lends_frame_pointer |= prepared.convention.takes_frame_pointer();
        let set = self.set_registers(&prepared.registers);
        if prepared.arguments.has_halves {
            self.check_halves(Some(prepared.convention));
            for halves in prepared.arguments.halves() {
                self.join_halves(halves);
            }
        }
        if set.contains(RAX)
            || self.word == 4
            || !prepared.is_variadic
            || (self.mode.is_windows && prepared.convention.windows)
        {
            return set;
        }
        self.push(number(RAX, 4, prepared.arguments.vectors.into()));
        set.with(RAX)
    }

    fn new_aligned_slot(&mut self, size: u64, align: Align) -> Address {
        let room = self.new_room(size, align);
        self.aligned_in(room, align)
    }

    /// A variadic callee on Windows only looks in the integer registers.
    fn pass_variadic(&mut self, prepared: &mut Prepared, index: usize, value: Value) {
        if prepared.convention.windows && self.type_of(value).is_float() {
            let float = self.reg(value);
            let bits = self.compute(QWORD, inst(&x86::MOVQ_STORE, 8).second(float));
            prepared
                .registers
                .extend(prepared.convention.integer_args.get(index).map(|&reg| (reg, Pending::Ready(bits))));
        }
    }
}

impl Selector<'_> {
    /// Whether a slot would not get this alignment, since it is reached from the frame pointer.
    pub(super) fn frame_lacks(&self, align: Align) -> bool {
        self.b.needs.dynamic && (align > STACK_ALIGN || self.b.needs.realign)
    }

    /// A slot in which [`Self::aligned_in`] finds a place for `size` bytes.
    pub(super) fn new_room(&mut self, size: u64, align: Align) -> Address {
        if self.frame_lacks(align) {
            self.new_slot(size + align.bytes() - 1, STACK_ALIGN)
        } else {
            self.new_slot(size, align)
        }
    }

    pub(super) fn aligned_in(&mut self, room: Address, align: Align) -> Address {
        if !self.frame_lacks(align) {
            return room;
        }
        let slack = align.bytes() as i32 - 1;
        let past = self.compute_pointer(inst(&x86::LEA, self.word).memory(room.plus(slack)));
        Address::based(self.compute_pointer(inst(&x86::AND_IMM, self.word).first(past).imm(!slack)), 0)
    }

    /// A callee may stay in memory, unless the arguments' stores could change it or leave too few registers for it.
    fn callee_source(&mut self, callee: Value, prepared: &Prepared) -> Source {
        let is_simple = prepared.arguments.stack_end() == 0 && prepared.registers.len() <= FEW_REGISTERS;
        if is_simple { self.source(callee) } else { self.reg(callee).into() }
    }

    pub(super) fn check_halves(&mut self, convention: Option<Convention>) {
        if convention.is_some_and(|convention| !convention.takes_halves()) {
            self.refuse("a vector of 512 bits in a convention that preserves vector registers");
        }
    }

    pub(super) fn join_halves(&mut self, halves: Halves) {
        let both = halves.registers();
        let implicit = Implicit { reads: both, ..Implicit::writing(both) };
        self.push_with(inst(&x86::JOIN_HALVES, YMMWORD.bytes).imm(halves.immediate()), implicit);
    }

    /// How to call a global by name.
    pub(super) fn direct_callee(&self, callee: Value) -> Option<Address> {
        let id = callee.as_global()?;
        (self.module.is_called_by_name(id) && !self.settings.has_far_code).then(|| callee_address(self, id))
    }
}
