//! Calls, from the caller's side.

use ir::view::Call;
use ir::{
    Align, AttrKind, AttrListId, AttrSet, CallConv, CallSite, Constant, GlobalId, Id, InlineAsm, InstId, Intrinsic,
    TailKind, Type, Value,
};
use legalize::Point;
use smallvec::SmallVec;

use super::{Area, ArgumentLocation, Arguments, Convention, Memory, Passing, ResultLocation, Results};
use crate::frame::STACK_ALIGN;
use crate::mir::{Exit, Implicit, ImplicitId, Label, Reg, RegSet};
use crate::{Unsupported, unsupported};

/// Attributes that move an argument to a place of its own, in conventions that coldcast does not have.
const FOREIGN: [AttrKind; 3] = [AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::SwiftAsync];

/// A value for a physical register. One that is `Ready` could not be made once such registers are being set.
#[derive(Clone, Copy)]
pub enum Pending {
    Value(Value),
    Ready(Reg),
}

/// A call whose arguments on the stack have been stored.
pub struct Prepared<C: Convention> {
    pub convention: C,
    pub is_variadic: bool,
    pub registers: SmallVec<[(Reg, Pending); 8]>,
    pub arguments: C::Arguments,
    /// The bytes of the widest vector among its arguments.
    pub widest_vector: u8,
    /// The register and the pointer of an argument that is passed [in and out](Passing::InAndOut).
    error: Option<(Reg, Value)>,
}

pub trait Calls<'a>: Memory<'a> {
    type Convention: Convention;

    /// `None` if the back end lacks it. It has C's.
    fn convention(&self, conv: CallConv) -> Option<Self::Convention>;

    fn intrinsic(&mut self, id: InstId, intrinsic: Intrinsic);

    fn assembly(&mut self, id: InstId, asm: &InlineAsm);

    /// Sets the registers of a prepared call, and adds the call itself.
    fn push_call(&mut self, callee: Value, prepared: &Prepared<Self::Convention>, clobbers: Implicit);

    /// Adds a call of a routine whose arguments are in their places.
    fn push_routine_call(&mut self, routine: GlobalId, implicit: Implicit);

    /// Adds so many bytes of instructions that do nothing, for a runtime to write its own over.
    fn push_room(&mut self, bytes: u32, implicit: Implicit);
    /// Marks a place that an indirect branch may go to.
    fn push_landing_mark(&mut self);

    /// Clears all but the lowest bit.
    fn keep_lowest_bit(&mut self, def: Reg, from: Reg);

    /// Takes a result from where it is [special](ResultLocation::Special). `def` is none if nothing wants it.
    fn take_special_result(&mut self, def: Reg, ty: Type);

    /// Refuses a part of a result whose attributes ask for what the back end lacks.
    fn check_result(&mut self, _attrs: AttrListId, _ty: Type) {}

    /// Readies the result of a call that has just returned, before its parts are taken from their registers.
    fn open_result(&mut self, _site: &CallSite) {}

    /// Puts the arguments of a prepared call in their registers, and gives those.
    fn set_arguments(&mut self, prepared: &Prepared<Self::Convention>) -> RegSet {
        self.set_registers(&prepared.registers)
    }

    /// Does whatever else a convention needs for a variadic call's argument that is passed as it is, in a register.
    fn pass_variadic(&mut self, _prepared: &mut Prepared<Self::Convention>, _index: usize, _value: Value) {}

    /// A float that is [promoted](Passing::Promoted).
    fn promoted(&mut self, value: Value) -> Reg {
        self.reg(value)
    }

    /// A new slot. Unlike any other, it is as aligned as asked even in a frame whose stack pointer moves.
    fn new_aligned_slot(&mut self, size: u64, align: Align) -> Self::Address {
        self.new_slot(size, align)
    }

    fn c_convention(&self) -> Self::Convention {
        self.convention(CallConv::C).expect("every back end has C's convention")
    }

    /// Whether a call or its callee has an attribute.
    fn call_has(&self, id: InstId, kind: AttrKind) -> bool {
        let has = |list| self.module.attrs.function(list).has(kind);
        self.f[id].op.call().is_some() && self.f.call_attrs(self.module, id).into_iter().any(has)
    }

    fn is_variadic(&self, signature: Type) -> bool {
        self.module.types.as_function(signature).is_some_and(|signature| signature.variadic)
    }

    /// A `call`, or the first half of an `invoke` with its landing pad and action.
    fn call(&mut self, id: InstId, unwind: Option<(Label, u32)>) {
        let (module, f) = (self.module, self.f);
        let Some(Call { callee, site, .. }) = f.as_call(id) else { return };
        if let Some(intrinsic) = f.intrinsic(module, id) {
            return self.intrinsic(id, intrinsic);
        }
        if let Some(Constant::InlineAsm(asm)) = module.constant(callee) {
            if asm.unwind && unwind.is_some() {
                self.refuse("an `invoke` of inline assembly that may unwind");
            }
            return self.assembly(id, asm);
        }
        let point = self.entry.point_of(f, id);
        if let Some(point) = point.filter(|point| !point.is_call) {
            self.push_room(point.room, Implicit::NONE);
            return self.note_point(id);
        }
        if site.tail == TailKind::MustTail {
            return self.refuse("a `musttail` call in a convention that preserves its argument registers");
        }
        // `longjmp` comes back along an edge that only the single-pass allocator's stores are ready for.
        if self.policy.optimize && self.call_has(id, AttrKind::ReturnsTwice) {
            self.builder_mut().allocates_globally = false;
        }
        let convention = self.convention(site.conv).unwrap_or_else(|| {
            self.refuse(unknown_convention(site.conv).what);
            self.c_convention()
        });
        let prepared = self.prepare_call(id, site, convention, Area::Outgoing, 0);
        self.builder_mut().make_room_for(&prepared.arguments);

        let (parts, mut results, mut clobbers) =
            (self.parts_of(&f[id].ty), convention.results(), convention.clobbers());
        let mut locations = SmallVec::<[_; 4]>::new();
        for &ty in parts {
            self.check_result(site.attrs, ty);
            // The legaliser has sent any other result through memory.
            let location = results.next(ty).unwrap_or(ResultLocation::Special);
            if let ResultLocation::Reg(reg) = location {
                clobbers.writes = clobbers.writes.with(reg);
            }
            locations.push(location);
        }
        if let Some((reg, _)) = prepared.error {
            clobbers.writes = clobbers.writes.with(reg);
        }
        // An unwinder restores only what C preserves.
        if unwind.is_some() {
            let by_unwinder = self.c_convention().clobbers();
            clobbers.writes |= by_unwinder.writes;
            clobbers.truncates = (clobbers.truncates | by_unwinder.truncates) - clobbers.writes;
        }
        match point {
            Some(point) => self.push_statepoint(id, point, &prepared, clobbers),
            None => self.push_call(callee, &prepared, clobbers),
        }
        if let Some((pad, action)) = unwind {
            let b = self.builder_mut();
            let onward = b.new_label(b.frequency());
            b.exit(Exit::Invoke([onward, pad], action));
            b.continue_at(onward);
        }
        if self.policy.marks_landings && self.call_has(id, AttrKind::ReturnsTwice) {
            self.push_landing_mark();
        }
        let error = prepared.error.map(|(reg, pointer)| {
            let word = self.temp_for(Type::PTR);
            self.copy(word, reg);
            (word, pointer)
        });
        self.open_result(site);
        receive_results(self, id, site, parts, &locations);
        if let Some((word, pointer)) = error {
            let address = self.address(pointer);
            self.store_to(address, Type::PTR, word);
        }
    }

    #[cold]
    fn push_statepoint(
        &mut self,
        id: InstId,
        point: &Point,
        prepared: &Prepared<Self::Convention>,
        clobbers: Implicit,
    ) {
        if prepared.arguments.popped() > 0 {
            self.refuse("a statepoint whose callee takes its arguments off the stack");
        }
        if point.room == 0 {
            self.push_call(self.f.operand(id, Call::CALLEE), prepared, clobbers);
        } else {
            let reads = self.set_arguments(prepared);
            self.push_room(point.room, Implicit { reads, ..clobbers });
        }
        self.note_point(id);
    }

    /// Says that the instruction which was last given implicit registers is the one that a stack map describes.
    fn note_point(&mut self, call: InstId) {
        let b = self.builder_mut();
        // Whatever is patched in may make calls.
        b.needs.calls = true;
        b.points.insert(ImplicitId::new(b.mir.implicits.len() - 1), call);
    }

    /// Decides where each argument goes, and stores those for the stack in `area`, from `start` on.
    fn prepare_call(
        &mut self,
        id: InstId,
        site: &CallSite,
        convention: Self::Convention,
        area: Area,
        start: i32,
    ) -> Prepared<Self::Convention> {
        let (module, f) = (self.module, self.f);
        if let Some(bundle) = site.bundles.first()
            && self.entry.point_of(f, id).is_none()
        {
            self.refuse(format!("the operand bundle `{}`", bundle.tag));
        }
        if self.settings.marks_landings && f.callee(id).is_none() && self.call_has(id, AttrKind::NoCfCheck) {
            self.refuse("an indirect call with `nocf_check`");
        }
        let (lists, is_variadic) = (f.call_attrs(module, id), self.is_variadic(site.signature));
        let arguments = self.arguments_of(id, site, convention);
        let mut prepared =
            Prepared { convention, is_variadic, registers: SmallVec::new(), arguments, widest_vector: 0, error: None };
        let (mut stores, mut handed_on) = (SmallVec::<[_; 4]>::new(), Vec::new());
        for (index, &value) in f.args(id).iter().enumerate() {
            let (ty, both) =
                (self.type_of(value), [module.attrs.param(lists[0], index), module.attrs.param(lists[1], index)]);
            let attrs = deciding(both);
            self.refuse_foreign(attrs);
            let (location, passing) = prepared.arguments.next(module, ty, attrs);
            let pending = match passing {
                Passing::Value => self.passed(value, ty, both),
                Passing::Packed if ty == Type::I1 => self.passed(value, ty, both),
                Passing::Packed => self.passed(value, ty, [module.attrs.result(AttrListId::EMPTY); 2]),
                Passing::Promoted => Pending::Ready(self.promoted(value)),
                // The arguments of a tail call overwrite those of the function, which this one may point into.
                Passing::Pointee(size) if area == Area::Incoming => {
                    Pending::Ready(copy_of_pointee(self, value, size, attrs))
                }
                Passing::Pointee(_) => Pending::Value(value),
                // This frame will be gone, so the copy takes the place of the one that this function was given.
                Passing::CopyOfPointee(size)
                    if area == Area::Incoming
                        && let Some(own) = own_copy(self, index, size) =>
                {
                    handed_on.push((own, copy_of_pointee(self, value, size, attrs), size));
                    Pending::Value(own)
                }
                Passing::CopyOfPointee(_) | Passing::CopyOfValue if area == Area::Incoming => {
                    self.refuse("a `musttail` call with an argument that is passed as the address of a copy");
                    Pending::Ready(self.temp_for(Type::PTR))
                }
                Passing::CopyOfPointee(size) => Pending::Ready(copy_of_pointee(self, value, size, attrs)),
                Passing::CopyOfValue => Pending::Ready(copy_of_value(self, value)),
                Passing::InAndOut => {
                    if let ArgumentLocation::Reg(reg) = location {
                        prepared.error = Some((reg, value));
                    }
                    let (word, address) = (self.temp_for(Type::PTR), self.address(value));
                    self.load_from(word, Type::PTR, address);
                    Pending::Ready(word)
                }
            };
            match location {
                ArgumentLocation::Reg(reg) => {
                    prepared.registers.push((reg, pending));
                    if is_variadic && passing == Passing::Value {
                        self.pass_variadic(&mut prepared, index, value);
                    }
                }
                ArgumentLocation::Stack(offset) => stores.push((start + offset as i32, passing, ty, pending)),
            }
            if ty.is_vector() {
                prepared.widest_vector = prepared.widest_vector.max(self.class_of(ty).bytes);
            }
        }
        if let Some(what) = prepared.arguments.unplaced() {
            self.refuse(what);
        }
        for (own, copy, size) in handed_on {
            let target = self.address(own);
            store_argument(self, target, Passing::Pointee(size), Type::PTR, Pending::Ready(copy));
        }
        for (offset, passing, ty, pending) in stores {
            store_argument(self, Self::address_in(area, offset), passing, ty, pending);
        }
        prepared
    }

    /// What is about to hand out the locations of a call's arguments.
    #[inline(always)]
    fn arguments_of(
        &self,
        id: InstId,
        site: &CallSite,
        convention: Self::Convention,
    ) -> <Self::Convention as Convention>::Arguments {
        let (module, f, signature) = (self.module, self.f, self.module.types.as_function(site.signature));
        let mut arguments = convention.arguments(signature.is_some_and(|signature| signature.variadic));
        let attrs = |index| deciding(f.call_attrs(module, id).map(|list| module.attrs.param(list, index)));
        let all = f.args(id).iter().enumerate().map(|(index, &value)| (self.type_of(value), attrs(index)));
        arguments.foresee(all, signature.map_or(usize::MAX, |signature| signature.params.len()));
        arguments
    }

    /// Tells `visit` where each argument of a call would go.
    fn place_arguments(
        &self,
        id: InstId,
        site: &CallSite,
        convention: Self::Convention,
        mut visit: impl FnMut(Value, ArgumentLocation, Passing),
    ) -> <Self::Convention as Convention>::Arguments {
        let (module, lists) = (self.module, self.f.call_attrs(self.module, id));
        let mut arguments = self.arguments_of(id, site, convention);
        for (index, &value) in self.f.args(id).iter().enumerate() {
            let attrs = deciding(lists.map(|list| module.attrs.param(list, index)));
            let (location, passing) = arguments.next(module, self.type_of(value), attrs);
            visit(value, location, passing);
        }
        arguments
    }

    #[inline]
    fn refuse_foreign(&mut self, attrs: &AttrSet) {
        if let Some(kind) = FOREIGN.iter().find(|&&kind| attrs.has(kind)) {
            self.refuse(format!("the attribute `{}`", kind.name()));
        }
    }

    /// An argument or a result, extended if its attributes say so.
    #[inline]
    fn passed(&mut self, value: Value, ty: Type, attrs: [&AttrSet; 2]) -> Pending {
        let has = |kind| attrs.iter().any(|attrs| attrs.has(kind));
        if matches!(ty, Type::I1 | Type::I8 | Type::I16) && (has(AttrKind::ZExt) || has(AttrKind::SExt)) {
            Pending::Ready(self.extended(value, 4, has(AttrKind::SExt)))
        } else if self.is_thread_local(value) {
            Pending::Ready(self.reg(value))
        } else {
            Pending::Value(value)
        }
    }

    /// Gives the registers that it set.
    fn set_registers(&mut self, registers: &[(Reg, Pending)]) -> RegSet {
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
        registers.iter().map(|&(reg, _)| reg).collect()
    }

    /// Takes a value from other code. An `i1` that is not `is_clean` may have anything above its lowest bit.
    #[inline]
    fn receive(&mut self, def: Reg, from: Reg, is_clean: bool) {
        if is_clean {
            return self.copy(def, from);
        }
        let raw = self.temp_for(Type::I32);
        self.copy(raw, from);
        self.keep_lowest_bit(def, raw);
    }

    /// Calls a routine with arguments that are words, and ignores its result.
    fn call_routine(&mut self, name: &str, args: &[Reg]) {
        let (module, convention) = (self.module, self.c_convention());
        let (mut arguments, mut implicit) = (convention.arguments(false), convention.clobbers());
        for &arg in args {
            match arguments.next(module, Type::PTR, module.attrs.result(AttrListId::EMPTY)).0 {
                ArgumentLocation::Reg(reg) => {
                    self.copy(reg, arg);
                    implicit.reads = implicit.reads.with(reg);
                }
                ArgumentLocation::Stack(offset) => {
                    self.store_to(Self::address_in(Area::Outgoing, offset as i32), Type::PTR, arg);
                }
            }
        }
        self.builder_mut().make_room_for(&arguments);
        self.push_routine_call(self.routine(name), implicit);
    }
}

pub fn unknown_convention(conv: CallConv) -> Unsupported {
    unsupported(format!("calling convention {}", conv.0))
}

/// The attributes that say where an argument goes: the call's own, or else the callee's.
#[inline]
fn deciding([own, declared]: [&AttrSet; 2]) -> &AttrSet {
    if own.is_empty() { declared } else { own }
}

/// The function's own parameter at this position, if it is `byval` and has this size.
fn own_copy<'a>(s: &impl Calls<'a>, index: usize, size: u32) -> Option<Value> {
    let pointee = s.module.attrs.param(s.entry.attrs, index).ty(AttrKind::ByVal)?;
    (s.module.types.size_of(pointee) == size.into()).then(|| s.entry.params[index].into())
}

/// The address of a new copy of a value.
fn copy_of_value<'a>(s: &mut impl Calls<'a>, value: Value) -> Reg {
    let (types, ty) = (&s.module.types, s.type_of(value));
    let copy = s.new_aligned_slot(types.size_of(ty), types.align_of(ty).max(STACK_ALIGN));
    s.store_value(copy, ty, value);
    let pointer = s.temp_for(Type::PTR);
    s.point_to(pointer, copy);
    pointer
}

/// The same for the bytes that a `byval` argument points to.
fn copy_of_pointee<'a>(s: &mut impl Calls<'a>, value: Value, size: u32, attrs: &AttrSet) -> Reg {
    let stated = attrs.int(AttrKind::Align).and_then(Align::from_bytes);
    let align = stated.or(attrs.ty(AttrKind::ByVal).map(|ty| s.module.types.align_of(ty))).unwrap_or_default();
    let (copy, source) = (s.new_aligned_slot(size.into(), align.max(STACK_ALIGN)), s.address(value));
    s.copy_block(copy, source, size.into());
    let pointer = s.temp_for(Type::PTR);
    s.point_to(pointer, copy);
    pointer
}

fn store_argument<'a, S: Calls<'a>>(s: &mut S, target: S::Address, passing: Passing, ty: Type, pending: Pending) {
    match (passing, pending) {
        (Passing::Pointee(size), Pending::Value(pointer)) => {
            let source = s.address(pointer);
            s.copy_block(target, source, size.into());
        }
        (Passing::Pointee(size), Pending::Ready(pointer)) => {
            s.copy_block(target, S::address_in(Area::At(pointer), 0), size.into());
        }
        (_, Pending::Value(value)) => s.store_value(target, ty, value),
        (Passing::Packed, Pending::Ready(reg)) => s.store_to(target, ty, reg),
        (_, Pending::Ready(reg)) => s.spill_to(target, s.builder().mir.regs[reg].class, reg),
    }
}

/// Everything leaves its register first, since what is special may need registers of its own.
#[inline]
fn receive_results<'a>(
    s: &mut impl Calls<'a>,
    id: InstId,
    site: &CallSite,
    parts: &[Type],
    locations: &[ResultLocation],
) {
    for (part, (&ty, &location)) in parts.iter().zip(locations).enumerate() {
        if let (Some(def), ResultLocation::Reg(reg)) = (s.wanted(id, part), location) {
            let is_clean = ty != Type::I1 || s.module.attrs.result(site.attrs).has(AttrKind::ZExt);
            s.receive(def, reg, is_clean);
        }
    }
    for (part, (&ty, &location)) in parts.iter().zip(locations).enumerate() {
        if location == ResultLocation::Special {
            s.take_special_result(s.wanted(id, part).unwrap_or(Reg::NONE), ty);
        }
    }
}
