//! Calls, from the callee's side: parameters, the stack protector and returning.

use ir::{Align, AttrKind, InstId, Op, Type, TypeData, Types, Value};
use smallvec::SmallVec;

use super::{Area, ArgumentLocation, Arguments, Calls, Convention, Input, Passing, Pending, ResultLocation, Results};
use crate::mir::{Reg, Slot};
use crate::policy::number;

/// What the function receives.
pub struct Incoming<C: Convention> {
    pub convention: C,
    locations: SmallVec<[(ArgumentLocation, Passing); 8]>,
    /// As it stands after the last parameter.
    pub arguments: C::Arguments,
    /// The `sret` parameter.
    pub result_pointer: Option<InstId>,
    /// The register of the `swifterror` parameter.
    pub error: Option<Reg>,
}

impl<C: Convention> Incoming<C> {
    pub fn new(Input { module, f, entry, .. }: Input, convention: C) -> Self {
        let signature = module.types.as_function(module.global(f.id).value_type);
        let arguments = convention.arguments(signature.is_some_and(|signature| signature.variadic));
        let mut incoming =
            Self { convention, locations: SmallVec::new(), arguments, result_pointer: None, error: None };
        let params = entry.params.iter().enumerate();
        incoming
            .arguments
            .foresee(params.map(|(index, &param)| (f[param].ty, module.attrs.param(entry.attrs, index))), usize::MAX);
        for (index, &param) in entry.params.iter().enumerate() {
            let attrs = module.attrs.param(entry.attrs, index);
            if attrs.has(AttrKind::StructRet) {
                incoming.result_pointer.get_or_insert(param);
            }
            let place = incoming.arguments.next(module, f[param].ty, attrs);
            if let (ArgumentLocation::Reg(reg), Passing::InAndOut) = place {
                incoming.error = Some(reg);
            }
            incoming.locations.push(place);
        }
        incoming
    }

    /// The position of the parameter that arrives in a register, if one does.
    pub fn position_in(&self, reg: Reg) -> Option<usize> {
        self.locations.iter().position(|&place| place == (ArgumentLocation::Reg(reg), Passing::Value))
    }
}

/// The parts of a function's result, on their way to the caller.
#[derive(Default)]
pub struct Returned {
    pub registers: SmallVec<[(Reg, Pending); 4]>,
    /// Those whose location is [special](ResultLocation::Special).
    pub special: SmallVec<[Value; 2]>,
    /// The bytes of the widest vector among them.
    pub widest_vector: u8,
}

pub trait Parameters<'a>: Calls<'a> {
    fn incoming(&self) -> &Incoming<Self::Convention>;

    /// What the back end does on entry, once the parameters have left their registers and before any other code runs.
    fn enter(&mut self);

    /// Puts the results in their places, and adds the return itself.
    fn push_return(&mut self, returned: &Returned);

    /// Loads the stack protector's secret.
    fn secret(&mut self) -> Reg;

    /// Calls `__stack_chk_fail` unless `secret` is still at `copy`. It may not start a block.
    fn check_secret(&mut self, secret: Reg, copy: Self::Address);

    fn receive_arguments(&mut self) {
        let Input { module, f, entry, is_described, .. } = **self;
        // First everything leaves its register, since the rest may need registers of its own.
        let mut in_memory = SmallVec::<[_; 8]>::new();
        if let Some(what) = self.incoming().arguments.unplaced() {
            self.refuse(what);
        }
        if let Some((_, pointer)) = self.builder().result_slot.zip(self.incoming().result_pointer) {
            // It goes to that slot below, even if nothing else has asked for it.
            self.reg(pointer.into());
        }
        let error = self.incoming().error.map(|reg| {
            let word = self.temp_for(Type::PTR);
            self.copy(word, reg);
            word
        });
        for (index, &param) in entry.params.iter().enumerate() {
            let (attrs, (location, passing)) =
                (module.attrs.param(entry.attrs, index), self.incoming().locations[index]);
            self.refuse_foreign(attrs);
            if is_described && let (ArgumentLocation::Stack(offset), Passing::Pointee(_)) = (location, passing) {
                self.builder_mut().stack_arguments.push((param, offset));
            }
            let Some(def) = self.builder().asked(param) else { continue };
            let ty = f[param].ty;
            match location {
                _ if passing == Passing::InAndOut => in_memory.push((def, ty, passing, error_slot(self))),
                ArgumentLocation::Reg(reg) if passing == Passing::CopyOfValue => {
                    let pointer = self.temp_for(Type::PTR);
                    self.copy(pointer, reg);
                    in_memory.push((def, ty, Passing::Value, Self::address_in(Area::At(pointer), 0)));
                }
                ArgumentLocation::Reg(reg) => self.receive(def, reg, ty != Type::I1 || attrs.has(AttrKind::ZExt)),
                ArgumentLocation::Stack(offset) => {
                    in_memory.push((def, ty, passing, Self::address_in(Area::Incoming, offset as i32)));
                }
            }
        }
        self.enter();
        if entry.funclets.is_some() {
            super::funclet::enter_parent(self);
        }
        if let Some(word) = error {
            let slot = error_slot(self);
            self.store_to(slot, Type::PTR, word);
        }
        for (def, ty, passing, address) in in_memory {
            match passing {
                Passing::Pointee(_) | Passing::InAndOut => self.point_to(def, address),
                Passing::Value | Passing::Packed | Passing::Promoted | Passing::CopyOfPointee(_) => {
                    self.load_from(def, ty, address);
                }
                Passing::CopyOfValue => {
                    let pointer = self.temp_for(Type::PTR);
                    self.load_from(pointer, Type::PTR, address);
                    self.load_from(def, ty, Self::address_in(Area::At(pointer), 0));
                }
            }
        }
        if let Some(guard) = self.builder().needs.guard {
            let secret = self.secret();
            self.store_to(Self::address_in(Area::Slot(guard), 0), Type::PTR, secret);
        }
    }

    fn give_results(&mut self, values: &[Value]) {
        self.check_guard();
        let (list, &Incoming { convention, result_pointer, error, .. }) = (self.entry.attrs, self.incoming());
        let (attrs, mut results, mut returned) =
            (self.module.attrs.result(list), convention.results(), Returned::default());
        for &value in values {
            let ty = self.type_of(value);
            self.check_result(list, ty);
            match results.next(ty) {
                Some(ResultLocation::Reg(reg)) => returned.registers.push((reg, self.passed(value, ty, [attrs; 2]))),
                _ => returned.special.push(value),
            }
            if ty.is_vector() {
                returned.widest_vector = returned.widest_vector.max(self.class_of(ty).bytes);
            }
        }
        if let ([], Some(pointer), Some(reg)) = (values, result_pointer, convention.returned_pointer()) {
            let pointer = match self.entry.funclets.and(self.builder().result_slot) {
                Some(slot) => {
                    let word = self.temp_for(Type::PTR);
                    self.load_from(word, Type::PTR, Self::address_in(Area::Slot(slot), 0));
                    Pending::Ready(word)
                }
                None => Pending::Value(pointer.into()),
            };
            returned.registers.push((reg, pointer));
        }
        if let Some(reg) = error {
            let (word, slot) = (self.temp_for(Type::PTR), error_slot(self));
            self.load_from(word, Type::PTR, slot);
            returned.registers.push((reg, Pending::Ready(word)));
        }
        self.push_return(&returned);
    }

    /// Gives the function a stack protector, if its attributes ask for one and it has something to protect.
    fn reserve_guard(&mut self) {
        let (f, attrs) = (self.f, self.attrs());
        let is_strong = attrs.has(AttrKind::StackProtectStrong);
        let is_exposed = |id: InstId| match (f[id].op, f.operands(id)) {
            (Op::Alloca(ty, ..), &[count]) => self.number_of(count) != Some(1) || is_buffer(**self, ty, is_strong),
            (Op::Load(_), _) => false,
            (Op::Store(_), &[value, _]) => is_strong && self.is_in_frame(value),
            (_, operands) => is_strong && operands.iter().any(|&operand| self.is_in_frame(operand)),
        };
        let is_asked = is_strong || attrs.has(AttrKind::StackProtect);
        let is_wanted = attrs.has(AttrKind::StackProtectReq) || (is_asked && f.all_insts().any(is_exposed));
        if is_wanted && !attrs.has(AttrKind::Naked) {
            let size = self.word.into();
            let b = self.builder_mut();
            b.needs.guard = Some(b.mir.slots.add(Slot { size, align: Align::covering(size) }));
        }
    }

    /// Comes before anything that leaves the frame for good.
    fn check_guard(&mut self) {
        let Some(guard) = self.builder().needs.guard else { return };
        let secret = self.secret();
        self.check_secret(secret, Self::address_in(Area::Slot(guard), 0));
        self.builder_mut().needs.calls = true;
    }
}

/// What the `swifterror` parameter points to.
#[cold]
fn error_slot<'a, S: Parameters<'a>>(s: &mut S) -> S::Address {
    let (size, b) = (s.word.into(), s.builder_mut());
    let slot = b.error_slot.get_or_insert_with(|| b.mir.slots.add(Slot { size, align: Align::covering(size) }));
    S::address_in(Area::Slot(*slot), 0)
}

/// On macOS, an array that is no part of a struct counts whatever its elements are.
fn is_buffer(input: Input, ty: Type, any_array: bool) -> bool {
    let types = &input.module.types;
    let least_bytes: u64 = number(input.attrs(), "stack-protector-buffer-size", "8");
    let is_array = matches!(types.data(ty), Some(TypeData::Array { .. }));
    (is_array && input.settings.target.is_macos() && types.size_of(ty) >= least_bytes)
        || holds_characters(types, ty, if any_array { None } else { Some(least_bytes) })
}

/// Whether a type is or holds an array of at least so many bytes. With no least size, any array will do.
fn holds_characters(types: &Types, ty: Type, least: Option<u64>) -> bool {
    if let Some(&TypeData::Array { len, element }) = types.data(ty) {
        return least.is_none_or(|least| element == Type::I8 && len >= least);
    }
    types.as_struct(ty).is_some_and(|body| body.fields.iter().any(|&field| holds_characters(types, field, least)))
}
