//! Calls, from the callee's side: parameters, the stack protector and returning.

use codegen::mir::{Reg, Slot, SlotId};
use ir::{Align, AttrKind, Function, InstId, Module, Op, Type, TypeData, Value};
use legalize::Entry;
use smallvec::SmallVec;

use super::Selector;
use super::call::Pending;
use crate::abi::{Arguments, Convention, Passing, Place, ResultPlace, Results};
use crate::inst::{Address, Anchor, FS, GS, Inst, Operands, inst};
use crate::registers::{RAX, YMMWORD, cc};
use crate::table as x86;

/// What the function receives.
pub struct Incoming {
    places: SmallVec<[(Place, Passing); 8]>,
    /// As it stands after the last parameter.
    pub arguments: Arguments,
    /// The `sret` parameter, which the function also returns.
    pub result_pointer: Option<InstId>,
    /// Where the registers that may hold variadic arguments are saved, once `va_start` wants them.
    pub saved: Option<Address>,
    /// The same registers, each with a copy, once a `musttail` call wants to pass them on.
    pub forwarded: Vec<(Reg, Reg)>,
}

impl Incoming {
    pub fn new(module: &Module, f: &Function, entry: &Entry, convention: Convention) -> Self {
        let variadic =
            module.types.as_function(module.global(f.id).value_type).is_some_and(|signature| signature.variadic);
        let (mut arguments, mut result_pointer) = (Arguments::new(convention, variadic), None);
        let place = |(index, &param): (usize, &InstId)| {
            let attrs = module.attrs.param(entry.attrs, index);
            result_pointer = result_pointer.or(attrs.has(AttrKind::StructRet).then_some(param));
            arguments.next(module, f[param].ty, attrs)
        };
        let places = entry.params.iter().enumerate().map(place).collect();
        Self { places, arguments, result_pointer, saved: None, forwarded: Vec::new() }
    }
}

impl Selector<'_> {
    pub(super) fn receive_arguments(&mut self, entry: &Entry) {
        // First everything leaves its register, since the rest may need registers of its own.
        let mut arrivals = SmallVec::<[_; 8]>::new();
        for (index, &param) in entry.params.iter().enumerate() {
            let attrs = self.module.attrs.param(entry.attrs, index);
            self.refuse_foreign(attrs);
            if let (true, (Place::Stack(offset), Passing::Pointee(_))) =
                (self.out.is_described, self.incoming.places[index])
            {
                self.out.stack_arguments.push((param, offset));
            }
            let Some(def) = self.b.asked(param) else { continue };
            let ((place, passing), ty) = (self.incoming.places[index], self.f[param].ty);
            match place {
                Place::Reg(reg) if passing == Passing::CopyOfValue => {
                    let pointer = self.b.temp(self.mode.pointer);
                    self.copy(pointer, reg);
                    arrivals.push((def, ty, Passing::Value, Address::based(pointer, 0)));
                }
                Place::Reg(reg) => self.receive(def, reg, ty != Type::I1 || attrs.has(AttrKind::ZExt)),
                Place::Stack(offset) => arrivals.push((def, ty, passing, Address::at(Anchor::Incoming, offset as i32))),
            }
        }
        for (reg, copy) in std::mem::take(&mut self.incoming.forwarded) {
            self.copy(copy, reg);
        }
        self.save_variadic_registers();
        // Finding a global secret may be what needs the GOT.
        if self.word == 4
            && self.out.needs.guard.is_some()
            && self.settings.stack_guard.is_global
            && !self.settings.fixed_address
        {
            self.got();
        }
        self.find_got();
        for (def, ty, passing, address) in arrivals {
            match passing {
                Passing::Pointee(_) => self.push(inst(&x86::LEA, self.word).def(def).memory(address)),
                Passing::Value | Passing::CopyOfPointee(_) => self.load_from(def, ty, address),
                Passing::CopyOfValue => {
                    let pointer = self.compute_pointer(inst(&x86::MOV, self.word).memory(address));
                    self.load_from(def, ty, Address::based(pointer, 0));
                }
            }
        }
        if let Some(guard) = self.out.needs.guard {
            let secret = self.secret();
            self.store_to(Address::slot(guard), Type::PTR, secret);
        }
    }

    pub(super) fn give_results(&mut self, values: &[Value]) {
        self.check_guard();
        let (attrs, mut results) = (self.module.attrs.result(self.attrs), Results::new(self.convention));
        let (mut registers, mut on_x87) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 2]>::new());
        let mut size = 8;
        for &value in values {
            let ty = self.type_of(value);
            self.refuse_marked_result(self.attrs, ty);
            match results.next(ty) {
                Some(ResultPlace::Reg(reg)) => registers.push((reg, self.passed(value, ty, [attrs; 2]))),
                _ => on_x87.push(value),
            }
            size = if self.class_of(ty) == YMMWORD { 32 } else { size };
        }
        if let (Some(pointer), []) = (self.incoming.result_pointer, values) {
            registers.push((RAX, Pending::Value(pointer.into())));
        }
        on_x87.into_iter().rev().for_each(|value| self.x87_push(value));
        let reads = self.set_registers(&registers);
        self.out.preserved = self.out.preserved - reads;
        let popped = self.incoming.arguments.popped();
        if popped > u16::MAX.into() {
            self.refuse(format!("{popped} bytes of arguments to pop: the limit is {}", u16::MAX));
        }
        self.push(Inst { reads, ..inst(&x86::RETURN, size).imm(popped as i32) });
    }

    /// Gives the function a stack protector, if its attributes ask for one and it has something to protect.
    pub(super) fn reserve_guard(&mut self) {
        let (f, attrs) = (self.f, self.module.attrs.function(self.attrs));
        let is_strong = attrs.has(AttrKind::StackProtectStrong);
        let is_exposed = |id: InstId| match (f[id].op, f.operands(id)) {
            (Op::Alloca(ty, ..), &[count]) => self.number_of(count) != Some(1) || self.holds_buffer(ty, is_strong),
            (Op::Load(_), _) => false,
            (Op::Store(_), &[value, _]) => is_strong && self.in_frame(value).is_some(),
            (_, operands) => is_strong && operands.iter().any(|&operand| self.in_frame(operand).is_some()),
        };
        let is_asked = is_strong || attrs.has(AttrKind::StackProtect);
        if attrs.has(AttrKind::StackProtectReq) || (is_asked && f.all_insts().any(is_exposed)) {
            let guard: SlotId =
                self.b.mir.slots.add(Slot { size: self.word.into(), align: Align::covering(self.word.into()) });
            self.out.needs.guard = Some(guard);
        }
    }

    fn holds_buffer(&self, ty: Type, any_array: bool) -> bool {
        match self.module.types.data(ty) {
            Some(&TypeData::Array { len, element }) => {
                any_array || (element == Type::I8 && len >= self.processor.protected_buffer.into())
            }
            _ => self
                .module
                .types
                .as_struct(ty)
                .is_some_and(|body| body.fields.iter().any(|&ty| self.holds_buffer(ty, any_array))),
        }
    }

    /// Loads the stack protector's secret.
    pub(super) fn secret(&mut self) -> Reg {
        let (guard, usual) = (self.settings.stack_guard, self.mode.secret);
        let address = if guard.is_global {
            let pointer = self.b.temp(self.mode.pointer);
            self.symbol_address(pointer, self.routine("__stack_chk_guard").into());
            Address::based(pointer, 0)
        } else {
            let segment = guard.register.map_or(usual.segment, |name| if name == "fs" { FS } else { GS });
            Address { segment, ..guard.offset.map_or(usual, |offset| Address::at(Anchor::Zero, offset)) }
        };
        self.compute_pointer(inst(&x86::MOV, self.word).memory(address))
    }

    pub(super) fn check_guard(&mut self) {
        let Some(guard) = self.out.needs.guard else { return };
        let secret = self.secret();
        self.push(inst(&x86::CMP, self.word).first(secret).memory(Address::slot(guard)));
        let handler = self.callee_address(self.routine("__stack_chk_fail"));
        self.out.needs.calls = true;
        self.push(inst(&x86::FAIL_IF, self.word).memory(handler).cond(cc::NE));
    }
}
