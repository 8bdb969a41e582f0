//! What an instruction may do to memory and to control, going by opcodes, attributes and the intrinsic table.
//!
//! This is the one place that knows. A pass asks here, or asks alias analysis, which adds where each effect falls.

use ir::attribute::{AttrSlot, MemoryEffects, MemoryLocation};
use ir::view::Call;
use ir::{
    AttrKind, AttrListId, AttrSet, Constant, Effects, Flags, Function, InstId, Intrinsic, MdKind, Op, OpClass,
    Ordering, TailKind, Type, Value,
};

use super::Editor;

const ARGUMENTS: MemoryEffects = MemoryEffects::only(MemoryLocation::Argument);
const INACCESSIBLE: MemoryEffects = MemoryEffects::only(MemoryLocation::Inaccessible);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FrameUse {
    #[default]
    None,
    /// It tells of the frame, so it would say something else in a caller's.
    Inspects,
    /// It would be wrong in any other.
    Owns,
}

/// Whether a body may tell the type of any memory.
#[inline]
pub fn has_types(f: &Function) -> bool {
    f.notes.may_have(MdKind::TBAA) || f.notes.may_have(MdKind::TBAA_STRUCT)
}

/// Attributes.
impl<'m> Editor<'m> {
    /// The attributes of the function that is being edited.
    #[inline]
    pub fn own_attrs(&self) -> AttrListId {
        self.attrs
    }

    pub fn personality(&self) -> Option<Value> {
        self.module.global(self.f.id).as_function().and_then(|header| header.personality).or(self.adopted_personality)
    }

    /// Whether the function asks for small code rather than fast code.
    pub fn is_optimized_for_size(&self) -> bool {
        const SMALL: u128 = AttrKind::mask(&[AttrKind::OptSize, AttrKind::MinSize, AttrKind::Cold]);
        self.module.attrs.function(self.attrs).kinds() & SMALL != 0
    }

    pub fn set_own_attrs(&mut self, attrs: AttrListId) {
        self.attrs = attrs;
    }

    /// The attributes of a call, and those of its callee if the call is direct and has the callee's type.
    #[inline]
    pub fn call_attrs(&self, id: InstId, slot: AttrSlot) -> [&'m AttrSet; 2] {
        let attrs = &self.module.attrs;
        let [site, callee] = self.f.call_attrs(self.module, id);
        [attrs.set(attrs.list(site).get(slot)), attrs.set(attrs.list(callee).get(slot))]
    }

    /// Whether a call or its callee has an attribute.
    #[inline]
    pub fn call_has(&self, id: InstId, slot: AttrSlot, kind: AttrKind) -> bool {
        match slot {
            AttrSlot::Function => self.call_has_any(id, AttrKind::mask(&[kind])),
            _ => self.call_attrs(id, slot).iter().any(|set| set.has(kind)),
        }
    }

    /// Whether a call or its callee has any of these attributes of a function.
    #[inline]
    fn call_has_any(&self, id: InstId, kinds: u128) -> bool {
        let [site, callee] = self.f.call_attrs(self.module, id);
        (self.module.attrs.function_kinds(site) | self.module.attrs.function_kinds(callee)) & kinds != 0
    }
}

/// Memory.
impl Editor<'_> {
    /// The memory that an instruction may read or write. A plain load or store reaches only its argument.
    /// Whatever is volatile or orders other accesses counts as reading and writing everything.
    #[inline]
    pub fn memory_effects(&self, id: InstId) -> MemoryEffects {
        match self.f[id].op {
            Op::Load(_) if self.is_unordered(id) => ARGUMENTS & MemoryEffects::READ,
            Op::Store(_) if self.is_unordered(id) => ARGUMENTS & MemoryEffects::WRITE,
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => self.call_effects(id),
            Op::CatchPad | Op::CatchRet => MemoryEffects::ANY,
            op if op.class() == OpClass::Memory => MemoryEffects::ANY,
            _ => MemoryEffects::NONE,
        }
    }

    fn call_effects(&self, id: InstId) -> MemoryEffects {
        use Intrinsic::*;
        match self.intrinsic(id).map(|intrinsic| (intrinsic, intrinsic.effects())) {
            Some((_, Effects::None | Effects::Frame)) => MemoryEffects::NONE,
            Some((Memcpy | MemcpyInline | Memmove | Memset | MemsetInline, _)) if self.is_volatile(id) => {
                MemoryEffects::ANY
            }
            // Their addresses are a vector, which is not a pointer argument.
            Some((MaskedGather, _)) => MemoryEffects::READ,
            Some((MaskedScatter, _)) => MemoryEffects::ANY,
            Some((_, Effects::ReadsArguments)) => ARGUMENTS & MemoryEffects::READ,
            Some((_, Effects::WritesArguments) | (LifetimeStart | LifetimeEnd, _)) => ARGUMENTS,
            Some((InvariantStart | InvariantEnd, _)) => ARGUMENTS | INACCESSIBLE,
            Some((_, Effects::Hint)) => INACCESSIBLE,
            _ if self.f[id].op.call().is_some_and(|call| self.f.call_site(call).has_unknown_bundles()) => {
                MemoryEffects::ANY
            }
            _ => {
                let [site, callee] = self.f.call_attrs(self.module, id);
                let declared = self.module.attrs.memory(site) & self.module.attrs.memory(callee);
                match self.module.constant(self.f.operand(id, Call::CALLEE)) {
                    _ if self.returns_twice(id) => MemoryEffects::ANY,
                    Some(Constant::InlineAsm(asm)) if asm.side_effects => declared | INACCESSIBLE,
                    _ => declared,
                }
            }
        }
    }

    pub fn is_volatile(&self, id: InstId) -> bool {
        use Intrinsic::*;
        match self.f[id].op {
            Op::Call(_) | Op::Invoke(_) => {
                matches!(self.intrinsic(id), Some(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline))
                    && self.f.args(id).last() != Some(&Value::FALSE)
            }
            op => op.class() == OpClass::Memory && self.f[id].flags.contains(Flags::VOLATILE),
        }
    }

    /// Whether a read keeps each byte's poison to that byte, as a copy does and a plain load does not.
    #[inline]
    pub fn is_bytewise(&self, id: InstId) -> bool {
        !matches!(self.f[id].op, Op::Load(_)) || self.f[id].flags.contains(Flags::BYTEWISE)
    }

    /// Whether a load or a store is neither volatile nor ordered.
    #[inline]
    pub fn is_unordered(&self, id: InstId) -> bool {
        matches!(self.f[id].op, Op::Load(access) | Op::Store(access)
            if matches!(access.ordering, Ordering::NotAtomic | Ordering::Unordered))
            && !self.f[id].flags.contains(Flags::VOLATILE)
    }

    /// Whether a load or a store is neither volatile nor atomic.
    #[inline]
    pub fn is_simple(&self, id: InstId) -> bool {
        matches!(self.f[id].op, Op::Load(access) | Op::Store(access) if !access.is_atomic())
            && !self.f[id].flags.contains(Flags::VOLATILE)
    }

    #[inline]
    pub fn may_read(&self, id: InstId) -> bool {
        self.memory_effects(id).may_read()
    }

    #[inline]
    pub fn may_write(&self, id: InstId) -> bool {
        self.memory_effects(id).may_write()
    }

    /// Whether a write may matter even if it changes no byte, by changing the type that `!tbaa` says they have.
    /// The loads that count on that may be in a caller, or in a callee that is inlined later.
    #[inline]
    pub fn writes_may_retype(&self) -> bool {
        let may_retype = self.state.program_has_types || has_types(&self.f);
        self.state.has_assumed_no_types.update(|has_assumed| has_assumed || !may_retype);
        may_retype
    }

    /// Whether an instruction ends the life of stack objects that it does not name: those that are not static.
    #[inline]
    pub fn releases_stack(&self, id: InstId) -> bool {
        self.intrinsic(id) == Some(Intrinsic::Stackrestore)
    }

    /// Whether an instruction only tells the optimiser something, and so may go with the code that it speaks of.
    pub fn only_informs(&self, id: InstId) -> bool {
        matches!(self.intrinsic(id), Some(Intrinsic::Assume | Intrinsic::NoaliasScopeDecl))
    }

    /// Whether an access or a call through a pointer is undefined behaviour.
    pub fn is_invalid_address(&self, pointer: Value) -> bool {
        self.module.is_undef_or_poison(pointer) || (pointer == Value::NULL && !self.folder().null_is_valid(0))
    }

    /// The argument that a call is sure to return, as a pointer to the same bytes.
    pub fn passed_pointer(&self, call: InstId) -> Option<Value> {
        use Intrinsic::*;
        let args = self.f.args(call);
        if matches!(self.intrinsic(call), Some(ThreadlocalAddress | LaunderInvariantGroup | StripInvariantGroup))
            || self.library_function(call).is_some_and(|function| function.returns_first_argument())
        {
            return args.first().copied();
        }
        let index = (0..args.len()).find(|&index| self.call_has(call, AttrSlot::Param(index), AttrKind::Returned))?;
        (self.ty(args[index]) == self.f[call].ty).then_some(args[index])
    }
}

/// Control.
impl Editor<'_> {
    /// Whether an exception may come out of an instruction, to a pad or to the caller.
    pub fn may_unwind(&self, id: InstId) -> bool {
        match self.f[id].op {
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => {
                let can = match self.module.constant(self.f.operand(id, Call::CALLEE)) {
                    Some(Constant::InlineAsm(asm)) => asm.unwind,
                    _ => self.intrinsic(id).is_none_or(|intrinsic| intrinsic == Intrinsic::Other),
                };
                can && !self.call_has(id, AttrSlot::Function, AttrKind::NoUnwind)
            }
            op => matches!(op, Op::Resume | Op::CleanupRet | Op::CatchSwitch(_)),
        }
    }

    /// Whether an instruction is sure to finish, by returning or by unwinding. What is volatile may trap.
    pub fn will_return(&self, id: InstId) -> bool {
        match self.f[id].op {
            _ if self.is_volatile(id) => false,
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => {
                self.intrinsic(id).is_some_and(|intrinsic| intrinsic.effects() != Effects::Any)
                    || self.call_has(id, AttrSlot::Function, AttrKind::WillReturn)
            }
            _ => true,
        }
    }

    /// Whether a call is sure not to come back, other than by unwinding.
    #[inline]
    pub fn never_returns(&self, id: InstId) -> bool {
        self.call_has(id, AttrSlot::Function, AttrKind::NoReturn)
    }

    /// Whether control may come out of an instruction again, from any later call, as it does out of `setjmp`.
    #[inline]
    pub fn returns_twice(&self, id: InstId) -> bool {
        self.module.attrs.is_used(AttrKind::ReturnsTwice)
            && self.f[id].op.call().is_some()
            && self.call_has(id, AttrSlot::Function, AttrKind::ReturnsTwice)
    }

    /// Whether any instruction returns twice. Then the function has paths that its edges do not show.
    pub fn has_second_returns(&self) -> bool {
        self.module.attrs.is_used(AttrKind::ReturnsTwice)
            && self.find_all(|op| op.call().is_some()).into_iter().any(|id| self.returns_twice(id))
    }

    /// Whether control is sure to go on from an instruction to the next.
    #[inline]
    pub fn always_continues(&self, id: InstId) -> bool {
        self.f[id].op.is_pure() || (self.will_return(id) && !self.may_unwind(id))
    }
}

/// What may be done to an instruction.
impl Editor<'_> {
    /// Whether an instruction may be dropped when its result is unused.
    #[inline]
    pub fn is_removable(&self, id: InstId) -> bool {
        match self.f[id].op {
            Op::Load(_) => self.is_unordered(id),
            Op::Call(_) => {
                (!self.may_write(id) && self.always_continues(id))
                    || matches!(self.intrinsic(id), Some(Intrinsic::Stacksave | Intrinsic::LaunderInvariantGroup))
            }
            op => op.is_pure() || matches!(op, Op::Phi | Op::Alloca(..)),
        }
    }

    /// Whether an instruction may be dropped when undefined behaviour follows it.
    pub fn is_doomed_by_next(&self, id: InstId) -> bool {
        self.always_continues(id) && self.f[id].op.class() != OpClass::Pad && self.f[id].ty != Type::TOKEN
    }

    /// Whether a call gives the same result whenever it has the same arguments, and does nothing that needs a second.
    #[inline]
    pub fn is_mergeable_call(&self, id: InstId) -> bool {
        matches!(self.f[id].op, Op::Call(_))
            && self.memory_effects(id) == MemoryEffects::NONE
            && self.is_repeatable_call(id)
    }

    /// Whether the result of a call may stand for that of another like it, as far as all but memory is concerned.
    #[inline]
    pub fn is_repeatable_call(&self, id: InstId) -> bool {
        const UNIQUE: u128 = AttrKind::mask(&[AttrKind::Convergent, AttrKind::NoMerge]);
        matches!(self.f[id].op, Op::Call(site) if self.f.call_site(site).tail != TailKind::MustTail)
            && ![Type::VOID, Type::TOKEN].contains(&self.f[id].ty)
            && !self.call_has_any(id, UNIQUE)
    }

    /// Whether some of the paths through an instruction may be given a copy of it.
    pub fn is_duplicable(&self, id: InstId) -> bool {
        const UNIQUE: u128 = AttrKind::mask(&[AttrKind::NoDuplicate, AttrKind::Convergent, AttrKind::ReturnsTwice]);
        match self.f[id].op {
            _ if self.f[id].ty == Type::TOKEN => false,
            Op::Call(_) | Op::Invoke(_) => !self.call_has_any(id, UNIQUE),
            Op::Alloca(..) => false,
            op => op.class() != OpClass::Pad,
        }
    }

    /// How far a call depends on the frame that it is made from.
    pub fn frame_use(&self, call: InstId) -> FrameUse {
        use Intrinsic::*;
        match self.intrinsic(call) {
            Some(VaStart | Stackprotector | EhDwarfCfa | EhUnwindInit) => FrameUse::Owns,
            Some(Other) if !self.is_known_computation(call) => FrameUse::Owns,
            Some(intrinsic) if intrinsic.effects() == Effects::Frame => FrameUse::Inspects,
            None if self.returns_twice(call) => FrameUse::Owns,
            _ => FrameUse::None,
        }
    }

    /// Whether an intrinsic that the table lacks is of a family that only computes, or accesses memory.
    fn is_known_computation(&self, call: InstId) -> bool {
        let name = self.f.callee(call).map_or(&[][..], |callee| &self.module.global(callee).name);
        let mut words = name.split(|&byte| byte == b'.').skip(1).skip_while(|&word| word == b"experimental");
        match words.next().unwrap_or_default() {
            b"x86" => words.next().is_some_and(|word| word != b"seh"),
            b"aarch64" | b"arm" | b"ppc" | b"constrained" | b"vector" | b"vp" | b"masked" | b"matrix" => true,
            b"memcpy" | b"memmove" | b"memset" | b"clmul" | b"cttz" | b"fptrunc" | b"sincospi" => true,
            b"sdiv" | b"udiv" | b"pseudoprobe" | b"pcmarker" | b"instrprof" | b"type" | b"public" => true,
            b"read_register" | b"read_volatile_register" | b"write_register" => true,
            b"coro" => crate::coroutine::is_on_handle(name),
            _ => false,
        }
    }

    /// Whether an instruction may run where it did not before, whatever its local operands are. No load may.
    /// Whoever moves one must [`weaken`](Self::weaken) it.
    pub fn is_speculatable(&self, id: InstId) -> bool {
        let divisor = || {
            let divisor = self.rhs(id);
            self.module.as_int(self.module.splat_lane(divisor).unwrap_or(divisor))
        };
        match self.f[id].op {
            Op::UDiv | Op::URem => divisor().is_some_and(|divisor| !divisor.is_zero()),
            Op::SDiv | Op::SRem => divisor().is_some_and(|divisor| !divisor.is_zero() && !divisor.is_all_ones()),
            Op::Call(_) => self.intrinsic(id).is_some_and(|intrinsic| intrinsic.effects() == Effects::None),
            op => op.is_pure(),
        }
    }
}
