//! Calls, from the caller's side.

use codegen::mir::{Exit, Label, Reg, RegSet};
use codegen::{Unsupported, unsupported};
use ir::{Align, AttrKind, AttrListId, AttrSet, CallConv, CallSite, Constant, GlobalId, InstId, Type, Value};
use smallvec::SmallVec;

use super::{CallNote, Selector};
use crate::abi::{Arguments, Convention, Passing, Place, ResultPlace, Results};
use crate::inst::{Address, Anchor, Inst, Operands, Source, call_row, inst, number};
use crate::mode::Mode;
use crate::registers::{DWORD, QWORD, RAX, YMMWORD};
use crate::table as x86;

/// Attributes that move an argument to a place of its own, in conventions that coldcast does not have.
const FOREIGN: [AttrKind; 5] =
    [AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::SwiftSelf, AttrKind::SwiftError, AttrKind::SwiftAsync];

pub fn convention(mode: &Mode, conv: CallConv) -> Result<Convention, Unsupported> {
    Convention::of(mode, conv).ok_or_else(|| unsupported(format!("calling convention {}", conv.0)))
}

/// A value for a physical register. One that is `Ready` could not be made once such registers are being set.
#[derive(Clone, Copy)]
pub enum Pending {
    Value(Value),
    Ready(Reg),
}

/// A call whose arguments on the stack have been stored.
pub struct Prepared {
    pub registers: SmallVec<[(Reg, Pending); 8]>,
    pub arguments: Arguments,
    /// The size to give the instruction: 32 if it passes a vector of that size.
    pub size: u8,
}

impl<'a> Selector<'a> {
    /// The attributes of a call's function, result or argument: the call's own, then the callee's.
    pub(super) fn call_attrs(&self, id: InstId, site: &CallSite) -> [AttrListId; 2] {
        let callee = self.f.callee(id).map(|callee| self.module.global(callee));
        let header =
            callee.filter(|callee| callee.value_type == site.signature).and_then(|callee| callee.as_function());
        [site.attrs, header.map_or(AttrListId::EMPTY, |header| header.attrs)]
    }

    pub(super) fn site(&self, id: InstId) -> Option<&'a CallSite> {
        self.f[id].op.call().map(|call| self.f.call_site(call))
    }

    pub(super) fn call_has(&self, id: InstId, kind: AttrKind) -> bool {
        let has = |list| self.module.attrs.function(list).has(kind);
        self.site(id).is_some_and(|site| self.call_attrs(id, site).into_iter().any(has))
    }

    pub(super) fn never_returns(&self, id: InstId) -> bool {
        self.call_has(id, AttrKind::NoReturn)
    }

    pub(super) fn is_variadic(&self, signature: Type) -> bool {
        self.module.types.as_function(signature).is_some_and(|signature| signature.variadic)
    }

    /// A `call`, or the first half of an `invoke` with its landing pad and action.
    pub(super) fn call(&mut self, id: InstId, unwind: Option<(Label, u32)>) {
        let (Some(site), callee) = (self.site(id), self.f.operand(id, 0)) else { return };
        if let Some(intrinsic) = self.f.intrinsic(self.module, id) {
            return self.intrinsic(id, intrinsic);
        }
        if let Some(Constant::InlineAsm(asm)) = self.module.constant(callee) {
            if asm.unwind && unwind.is_some() {
                self.refuse("an `invoke` of inline assembly that may unwind");
            }
            return self.assembly(id, asm);
        }
        if site.tail == ir::TailKind::MustTail {
            return self.refuse("a `musttail` call in a convention that preserves its argument registers");
        }
        // `longjmp` comes back along an edge that only the single-pass allocator's stores are ready for.
        self.out.allocates_globally &= !(self.processor.optimize && self.call_has(id, AttrKind::ReturnsTwice));
        let convention = self.or_refuse(convention(self.mode, site.conv), Convention::c(self.mode));
        let prepared = self.prepare_call(id, site, convention, Address::at(Anchor::Outgoing, 0));
        let needs = &mut self.out.needs;
        (needs.calls, needs.align) = (true, needs.align.max(prepared.arguments.align));
        needs.outgoing = needs.outgoing.max(prepared.arguments.stack_size());

        let call = match self.direct_callee(callee) {
            Some(address) => inst(call_row(address.anchor), self.word).memory(address),
            None => inst(&x86::CALL_INDIRECT, self.word).first(self.callee_source(callee, &prepared)),
        };
        let reads = self.set_argument_registers(site, &prepared);
        let note = CallNote { action: unwind.map_or(0, |(_, action)| action), popped: prepared.arguments.popped() };
        let note = if note == CallNote::default() {
            0
        } else {
            self.out.calls.push(note);
            self.out.calls.len() - 1
        };
        let mut results = Results::new(convention);
        let parts = self.parts_of(&self.f[id].ty);
        parts.iter().for_each(|&ty| self.refuse_marked_result(site.attrs, ty));
        let places: SmallVec<[_; 4]> = parts.iter().map(|&ty| results.next(ty).unwrap_or(ResultPlace::X87)).collect();
        let writes = places.iter().fold(convention.clobbered(), |writes, place| match *place {
            ResultPlace::Reg(reg) => writes.with(reg),
            ResultPlace::X87 => writes,
        });
        let op = crate::inst::Op { size: prepared.size, immediate: note as i32, ..call.op };
        self.push(Inst { op, reads, writes, ..call });
        if let Some((pad, _)) = unwind {
            let onward = self.b.new_label(self.b.frequency());
            self.b.exit(Exit::Invoke([onward, pad]));
            self.b.continue_at(onward);
        }
        if self.settings.marks_landings && self.call_has(id, AttrKind::ReturnsTwice) {
            self.push(inst(self.mode.landing, 4));
        }
        self.receive_results(id, site, parts, &places);
    }

    /// A callee may stay in memory, unless the arguments' stores could change it or leave too few registers for it.
    fn callee_source(&mut self, callee: Value, prepared: &Prepared) -> Source {
        let is_simple = prepared.arguments.stack_end() == 0 && prepared.registers.len() <= 8;
        if is_simple { self.source(callee) } else { self.reg(callee).into() }
    }

    /// How to call a global by name.
    pub(super) fn direct_callee(&self, callee: Value) -> Option<Address> {
        callee.as_global().filter(|&id| self.module.global(id).tls.is_none()).map(|id| self.callee_address(id))
    }

    /// Decides where each argument goes, and stores those for the stack from `stack` on.
    pub(super) fn prepare_call(
        &mut self,
        id: InstId,
        site: &CallSite,
        convention: Convention,
        stack: Address,
    ) -> Prepared {
        if let Some(bundle) = site.bundles.first() {
            self.refuse(format!("the operand bundle `{}`", bundle.tag));
        }
        let (module, [own, declared]) = (self.module, self.call_attrs(id, site));
        if self.settings.marks_landings && self.f.callee(id).is_none() && self.call_has(id, AttrKind::NoCfCheck) {
            self.refuse("an indirect call with `nocf_check`");
        }
        let variadic = self.is_variadic(site.signature);
        let mut prepared =
            Prepared { registers: SmallVec::new(), arguments: Arguments::new(convention, variadic), size: 8 };
        let mut stores = SmallVec::<[_; 4]>::new();
        for (index, &value) in self.f.args(id).iter().enumerate() {
            let ty = self.type_of(value);
            let (own, declared) = (module.attrs.param(own, index), module.attrs.param(declared, index));
            let attrs = if own.is_empty() { declared } else { own };
            self.refuse_foreign(attrs);
            let (place, passing) = prepared.arguments.next(module, ty, attrs);
            let pending = match passing {
                Passing::Value => self.passed(value, ty, [own, declared]),
                // The arguments of a tail call overwrite those of the function, which this one may point into.
                Passing::Pointee(size) if stack.anchor == Anchor::Incoming => {
                    Pending::Ready(self.copy_for_call(value, Some(size)))
                }
                Passing::Pointee(_) => Pending::Value(value),
                Passing::CopyOfPointee(size) => Pending::Ready(self.copy_for_call(value, Some(size))),
                Passing::CopyOfValue => Pending::Ready(self.copy_for_call(value, None)),
            };
            match place {
                Place::Reg(reg) => prepared.registers.push((reg, pending)),
                Place::Stack(offset) => stores.push((stack.plus(offset as i32), passing, ty, pending)),
            }
            if ty.is_vector() && self.class_of(ty) == YMMWORD {
                prepared.size = 32;
            }
            // A variadic callee on Windows only looks in the integer registers.
            if let (true, Place::Reg(_), Passing::Value) =
                (variadic && convention.windows && ty.is_float(), place, passing)
            {
                let float = self.reg(value);
                let bits = self.compute(QWORD, inst(&x86::MOVQ_STORE, 8).second(float));
                prepared.registers.push((convention.integer_args[index], Pending::Ready(bits)));
            }
        }
        for (target, passing, ty, pending) in stores {
            match (passing, pending) {
                (Passing::Pointee(size), Pending::Value(pointer)) => {
                    let source = self.address(pointer);
                    self.copy_block(target, source, size.into());
                }
                (Passing::Pointee(size), Pending::Ready(pointer)) => {
                    self.copy_block(target, Address::based(pointer, 0), size.into())
                }
                (_, Pending::Value(value)) => self.store_value(target, ty, value),
                (_, Pending::Ready(reg)) => self.spill_to(target, self.b.mir.regs[reg].class, reg),
            }
        }
        prepared
    }

    pub(super) fn refuse_foreign(&mut self, attrs: &AttrSet) {
        if let Some(kind) = FOREIGN.iter().find(|&&kind| attrs.has(kind)) {
            self.refuse(format!("the attribute `{}`", kind.name()));
        }
    }

    #[inline]
    pub(super) fn refuse_marked_result(&mut self, attrs: AttrListId, ty: Type) {
        if self.word == 4 && ty.is_float() && self.module.attrs.result(attrs).has(AttrKind::InReg) {
            self.refuse("`inreg` on a result that is a float");
        }
    }

    /// An argument or a result, extended if its attributes say so.
    #[inline]
    pub(super) fn passed(&mut self, value: Value, ty: Type, attrs: [&AttrSet; 2]) -> Pending {
        let has = |kind| attrs.iter().any(|attrs| attrs.has(kind));
        if matches!(ty, Type::I1 | Type::I8 | Type::I16) && (has(AttrKind::ZExt) || has(AttrKind::SExt)) {
            Pending::Ready(self.extended(value, 4, has(AttrKind::SExt)))
        } else if self.is_thread_local(value) {
            Pending::Ready(self.reg(value))
        } else {
            Pending::Value(value)
        }
    }

    /// The address of a new copy of a value, or of `size` bytes that it points to.
    fn copy_for_call(&mut self, value: Value, size: Option<u32>) -> Reg {
        let ty = self.type_of(value);
        let align = self.module.types.align_of(ty).max(Align::covering(16));
        let copy = self.new_slot(size.map_or_else(|| self.module.types.size_of(ty), u64::from), align);
        match size {
            Some(size) => {
                let source = self.address(value);
                self.copy_block(copy, source, size.into());
            }
            None => self.store_value(copy, ty, value),
        }
        self.compute_pointer(inst(&x86::LEA, self.word).memory(copy))
    }

    /// Gives the registers that it set.
    pub(super) fn set_registers(&mut self, registers: &[(Reg, Pending)]) -> RegSet {
        // Constants come last, when the values that were in their registers have moved out.
        for constants in [false, true] {
            for &(reg, pending) in registers {
                match pending {
                    Pending::Value(value) if value.is_constant() == constants => self.define(reg, value),
                    Pending::Ready(ready) if !constants => self.copy(reg, ready),
                    _ => {}
                }
            }
        }
        registers.iter().fold(RegSet::EMPTY, |set, &(reg, _)| set.with(reg))
    }

    pub(super) fn set_argument_registers(&mut self, site: &CallSite, prepared: &Prepared) -> RegSet {
        let set = self.set_registers(&prepared.registers);
        if set.contains(RAX) || self.word == 4 || !self.is_variadic(site.signature) {
            return set;
        }
        self.push(number(RAX, 4, prepared.arguments.vectors.into()));
        set.with(RAX)
    }

    fn receive_results(&mut self, id: InstId, site: &CallSite, parts: &[Type], places: &[ResultPlace]) {
        for (part, (&ty, &place)) in parts.iter().zip(places).enumerate() {
            if let (Some(def), ResultPlace::Reg(reg)) = (self.wanted(id, part), place) {
                let is_clean = ty != Type::I1 || self.module.attrs.result(site.attrs).has(AttrKind::ZExt);
                self.receive(def, reg, is_clean);
            }
        }
        for (part, &ty) in parts.iter().enumerate().filter(|&(part, _)| places[part] == ResultPlace::X87) {
            self.x87_pop(self.wanted(id, part).unwrap_or(Reg::NONE), ty);
        }
    }

    /// Takes a value from other code. An `i1` that is not `is_clean` may have anything above its lowest bit.
    pub(super) fn receive(&mut self, def: Reg, from: Reg, is_clean: bool) {
        let raw = if is_clean { def } else { self.b.temp(DWORD) };
        self.copy(raw, from);
        if !is_clean {
            self.push(inst(&x86::AND_IMM, 4).def(def).first(raw).imm(1));
        }
    }

    /// A routine of the C library or of the unwinder.
    pub(super) fn routine(&self, name: &str) -> GlobalId {
        self.module.declare(name.as_bytes(), self.module.types.function(Type::VOID, &[], true), AttrListId::EMPTY)
    }

    /// Calls a routine with arguments that are words, and ignores its result.
    pub(super) fn call_routine(&mut self, name: &str, args: &[Reg]) {
        let convention = Convention::c(self.mode);
        let (mut arguments, mut reads) = (Arguments::new(convention, false), RegSet::EMPTY);
        for &arg in args {
            match arguments.next(self.module, Type::PTR, self.module.attrs.result(AttrListId::EMPTY)).0 {
                Place::Reg(reg) => {
                    self.copy(reg, arg);
                    reads = reads.with(reg);
                }
                Place::Stack(offset) => self.store_to(Address::at(Anchor::Outgoing, offset as i32), Type::PTR, arg),
            }
        }
        let (callee, needs) = (self.callee_address(self.routine(name)), &mut self.out.needs);
        (needs.calls, needs.outgoing) = (true, needs.outgoing.max(arguments.stack_size()));
        let call = inst(call_row(callee.anchor), self.word).memory(callee);
        self.push(Inst { reads, writes: convention.clobbered(), ..call });
    }
}
