//! Calls, from the callee's side: parameters, variadic arguments, the stack protector and returning.

use codegen::mir::{Reg, RegSet, Slot, SlotId};
use emit::RelocationKind;
use ir::{Align, AttrKind, Function, InstId, Module, Op, Type, TypeData, Value};
use legalize::Entry;
use smallvec::SmallVec;

use super::Selector;
use super::call::Pending;
use crate::abi::{Arguments, Convention, Passing, Place, ResultPlace, Results};
use crate::features::Features;
use crate::inst::{Address, Anchor, Inst, Operands, inst};
use crate::registers::{DWORD, QWORD, RAX, XMMWORD, YMMWORD, cc, xmm};
use crate::table as x86;

/// The C library keeps the stack protector's secret here.
pub const SECRET: Address = Address::in_thread(0x28);
/// Plain `ssp` protects a function with a character array of at least this size.
const PROTECTED_BUFFER: u64 = 8;

/// The fields of a System V `va_list`, and the parts of the area in which registers are saved for it.
const GENERAL_OFFSET: i32 = 0;
const VECTOR_OFFSET: i32 = 4;
const OVERFLOW_AREA: i32 = 8;
const SAVE_AREA: i32 = 16;
const LIST_BYTES: u64 = 24;
const GENERAL_BYTES: i32 = 6 * 8;
const SAVED_BYTES: i32 = GENERAL_BYTES + 8 * 16;

/// What the function receives.
pub struct Incoming {
    places: SmallVec<[(Place, Passing); 8]>,
    /// As it stands after the last parameter.
    pub arguments: Arguments,
    /// The `sret` parameter, which the function also returns.
    pub result_pointer: Option<InstId>,
    /// Where the registers that may hold variadic arguments are saved, once `va_start` wants them.
    saved: Option<Address>,
    /// The same registers, each with a copy, once a `musttail` call wants to pass them on.
    forwarded: Vec<(Reg, Reg)>,
}

impl Incoming {
    pub fn new(module: &Module, f: &Function, entry: &Entry, convention: Convention) -> Self {
        let variadic =
            module.types.as_function(module.global(f.id).value_type).is_some_and(|signature| signature.variadic);
        let (mut arguments, mut result_pointer) = (Arguments::new(convention), None);
        let place = |(index, &param): (usize, &InstId)| {
            let attrs = module.attrs.param(entry.attrs, index);
            result_pointer = result_pointer.or(attrs.has(AttrKind::StructRet).then_some(param));
            arguments.next(module, f[param].ty, attrs, variadic)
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
                    let pointer = self.b.temp(QWORD);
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
        for (def, ty, passing, address) in arrivals {
            match passing {
                Passing::Pointee(_) => self.push(inst(&x86::LEA, 8).def(def).memory(address)),
                Passing::Value | Passing::CopyOfPointee(_) => self.load_from(def, ty, address),
                Passing::CopyOfValue => {
                    let pointer = self.compute(QWORD, inst(&x86::MOV, 8).memory(address));
                    self.load_from(def, ty, Address::based(pointer, 0));
                }
            }
        }
        if let Some(guard) = self.out.needs.guard {
            let secret = self.compute(QWORD, inst(&x86::MOV, 8).memory(SECRET));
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

    /// The registers that may hold variadic arguments, each with its offset in the area where it is saved.
    fn variadic_registers(&self) -> impl Iterator<Item = (Reg, i32)> + use<> {
        let (arguments, convention) = (self.incoming.arguments, self.convention);
        let has_vectors = !convention.windows && self.processor.has(Features::SSE2);
        let named = if convention.windows { arguments.stack_end() as usize / 8 } else { arguments.integers.into() };
        let general =
            convention.integer_args.iter().enumerate().skip(named).map(|(index, &reg)| (reg, 8 * index as i32));
        let vectors = (arguments.vectors..convention.vector_args).filter(move |_| has_vectors);
        general.chain(vectors.map(|index| (xmm(index), GENERAL_BYTES + 16 * i32::from(index))))
    }

    fn save_variadic_registers(&mut self) {
        let Some(area) = self.incoming.saved else { return };
        for (reg, offset) in self.variadic_registers() {
            let (row, size) = if offset < GENERAL_BYTES { (&x86::MOV_STORE, 8) } else { (&x86::MOVUPS_STORE, 16) };
            self.push(Inst { reads: RegSet::of(&[reg]), ..inst(row, size).memory(area.plus(offset)).second(reg) });
        }
    }

    pub(super) fn forwarded_registers(&mut self) -> Vec<(Reg, Reg)> {
        if self.incoming.forwarded.is_empty() {
            for (reg, offset) in self.variadic_registers().chain([(RAX, 0)]) {
                self.incoming.forwarded.push((reg, self.b.temp(if offset < GENERAL_BYTES { QWORD } else { XMMWORD })));
            }
        }
        self.incoming.forwarded.clone()
    }

    pub(super) fn start_variadic(&mut self, list: Value) {
        let (list, arguments) = (self.address(list), self.incoming.arguments);
        let store_address = |selector: &mut Self, field, address| {
            let pointer = selector.compute(QWORD, inst(&x86::LEA, 8).memory(address));
            selector.store_to(list.plus(field), Type::PTR, pointer);
        };
        let on_stack = Address::at(Anchor::Incoming, arguments.stack_end() as i32);
        if self.convention.windows {
            self.incoming.saved = Some(Address::at(Anchor::Incoming, 0));
            return store_address(self, 0, on_stack);
        }
        let area = self.incoming.saved.unwrap_or_else(|| self.new_slot(SAVED_BYTES as u64, Align::covering(16)));
        self.incoming.saved = Some(area);
        let offsets = [8 * i32::from(arguments.integers), GENERAL_BYTES + 16 * i32::from(arguments.vectors)];
        for (field, offset) in [GENERAL_OFFSET, VECTOR_OFFSET].into_iter().zip(offsets) {
            self.push(inst(&x86::MOV_IMM, 4).memory(list.plus(field)).imm(offset));
        }
        store_address(self, OVERFLOW_AREA, on_stack);
        store_address(self, SAVE_AREA, area);
    }

    pub(super) fn copy_variadic(&mut self, target: Value, source: Value) {
        let (target, source) = (self.address(target), self.address(source));
        self.copy_block(target, source, if self.convention.windows { 8 } else { LIST_BYTES });
    }

    /// `va_arg`, without a branch: it works out both places, and picks one.
    pub(super) fn next_variadic(&mut self, def: Reg, ty: Type, list: Value) {
        let (def, list, class) = (self.or_temp(def, ty), self.address(list), self.class_of(ty));
        let overflow_field = if self.convention.windows { list } else { list.plus(OVERFLOW_AREA) };
        let overflow = self.compute(QWORD, inst(&x86::MOV, 8).memory(overflow_field));
        let size = i32::from(class.bytes.max(8));
        let mut place = overflow;
        if size > 8 {
            let past = self.compute(QWORD, inst(&x86::ADD_IMM, 8).first(overflow).imm(size - 1));
            place = self.compute(QWORD, inst(&x86::AND_IMM, 8).first(past).imm(-size));
        }
        let mut rest = self.compute(QWORD, inst(&x86::ADD_IMM, 8).first(place).imm(size));
        if !self.convention.windows && ty != Type::X86_FP80 && size <= 16 {
            let (field, step, end) =
                if class.bank == 0 { (GENERAL_OFFSET, 8, GENERAL_BYTES) } else { (VECTOR_OFFSET, 16, SAVED_BYTES) };
            let offset = self.compute(DWORD, inst(&x86::MOV, 4).memory(list.plus(field)));
            let saved = self.compute(QWORD, inst(&x86::ADD, 8).first(offset).memory(list.plus(SAVE_AREA)));
            let next = self.compute(DWORD, inst(&x86::ADD_IMM, 4).first(offset).imm(step));
            self.push(inst(&x86::CMP_IMM, 4).first(offset).imm(end));
            let mut if_saved = |no, yes| self.compute(QWORD, inst(&x86::CMOV, 8).first(no).second(yes).cond(cc::B));
            let offset = if_saved(offset, next);
            (place, rest) = (if_saved(place, saved), if_saved(rest, overflow));
            self.store_to(list.plus(field), Type::I32, offset);
        } else if self.convention.windows && size > 8 {
            self.refuse("`va_arg` of more than eight bytes in the Win64 convention");
        }
        self.store_to(overflow_field, Type::PTR, rest);
        self.load_from(def, ty, Address::based(place, 0));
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
            let guard: SlotId = self.b.mir.slots.add(Slot { size: 8, align: Align::covering(8) });
            self.out.needs.guard = Some(guard);
        }
    }

    fn holds_buffer(&self, ty: Type, any_array: bool) -> bool {
        match self.module.types.data(ty) {
            Some(&TypeData::Array { len, element }) => any_array || (element == Type::I8 && len >= PROTECTED_BUFFER),
            _ => self
                .module
                .types
                .as_struct(ty)
                .is_some_and(|body| body.fields.iter().any(|&ty| self.holds_buffer(ty, any_array))),
        }
    }

    pub(super) fn check_guard(&mut self) {
        let Some(guard) = self.out.needs.guard else { return };
        let secret = self.compute(QWORD, inst(&x86::MOV, 8).memory(SECRET));
        self.push(inst(&x86::CMP, 8).first(secret).memory(Address::slot(guard)));
        let handler = Anchor::Global(self.routine("__stack_chk_fail"), RelocationKind::Call);
        self.out.needs.calls = true;
        self.push(inst(&x86::FAIL_IF, 8).memory(Address::at(handler, 0)).cond(cc::NE));
    }
}
