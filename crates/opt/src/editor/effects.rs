//! What an instruction may do besides computing its result, going by opcodes, attributes and the intrinsic table.

use ir::attribute::{AttrSlot, MemoryEffects, MemoryLocation};
use ir::{AttrKind, AttrListId, AttrSet, Constant, Effects, Flags, InstId, Intrinsic, MdKind, Op, OpClass, Ordering};

use super::Editor;

const ARGUMENTS: MemoryEffects = MemoryEffects::only(MemoryLocation::Argument);
const INACCESSIBLE: MemoryEffects = MemoryEffects::only(MemoryLocation::Inaccessible);

/// Attributes.
impl<'m> Editor<'m> {
    /// The attributes of the function that is being edited.
    pub fn own_attrs(&self) -> AttrListId {
        self.module.global(self.f.id).as_function().map_or(AttrListId::EMPTY, |header| header.attrs)
    }

    /// The attributes of a call, and those of its callee if the call is direct and has the callee's type.
    #[inline]
    pub fn call_attrs(&self, id: InstId, slot: AttrSlot) -> [&'m AttrSet; 2] {
        let site = self.f[id].op.call().map(|call| self.f.call_site(call));
        let callee = self.f.callee(id).map(|callee| self.module.global(callee));
        let callee = callee.filter(|callee| site.is_some_and(|site| site.signature == callee.value_type));
        let attrs = &self.module.attrs;
        let set = |list: Option<AttrListId>| attrs.set(attrs.list(list.unwrap_or_default()).get(slot));
        [set(site.map(|site| site.attrs)), set(callee.and_then(|callee| Some(callee.as_function()?.attrs)))]
    }

    /// Whether a call or its callee has an attribute.
    #[inline]
    pub fn call_has(&self, id: InstId, slot: AttrSlot, kind: AttrKind) -> bool {
        self.call_attrs(id, slot).iter().any(|set| set.has(kind))
    }
}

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
            Some((Memcpy | MemcpyInline | Memmove | Memset | MemsetInline, _)) => match self.f.args(id).last() {
                Some(&ir::Value::FALSE) => ARGUMENTS,
                _ => MemoryEffects::ANY,
            },
            // Their addresses are a vector, which is not a pointer argument.
            Some((MaskedGather, _)) => MemoryEffects::READ,
            Some((MaskedScatter, _)) => MemoryEffects::ANY,
            Some((_, Effects::ReadsArguments)) => ARGUMENTS & MemoryEffects::READ,
            Some((_, Effects::WritesArguments) | (LifetimeStart | LifetimeEnd, _)) => ARGUMENTS,
            Some((InvariantStart | InvariantEnd, _)) => ARGUMENTS | INACCESSIBLE,
            Some((_, Effects::Hint)) => INACCESSIBLE,
            _ if self.f[id].op.call().is_some_and(|call| !self.f.call_site(call).bundles.is_empty()) => {
                MemoryEffects::ANY
            }
            _ => {
                let [site, callee] = self.call_attrs(id, AttrSlot::Function);
                let declared = site.memory() & callee.memory();
                match self.module.constant(self.f.operand(id, 0)) {
                    Some(Constant::InlineAsm(asm)) if asm.side_effects => declared | INACCESSIBLE,
                    _ => declared,
                }
            }
        }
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

    /// Whether an exception may come out of an instruction, to a pad or to the caller.
    pub fn may_unwind(&self, id: InstId) -> bool {
        match self.f[id].op {
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => {
                let can = match self.module.constant(self.f.operand(id, 0)) {
                    Some(Constant::InlineAsm(asm)) => asm.unwind,
                    _ => self.intrinsic(id).is_none_or(|intrinsic| intrinsic == Intrinsic::Other),
                };
                can && !self.call_has(id, AttrSlot::Function, AttrKind::NoUnwind)
            }
            op => matches!(op, Op::Resume | Op::CleanupRet | Op::CatchSwitch(_)),
        }
    }

    /// Whether an instruction is sure to finish, by returning or by unwinding.
    pub fn will_return(&self, id: InstId) -> bool {
        match self.f[id].op {
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => {
                self.intrinsic(id).is_some_and(|intrinsic| intrinsic.effects() != Effects::Any)
                    || self.call_has(id, AttrSlot::Function, AttrKind::WillReturn)
            }
            Op::Store(_) => !self.f[id].flags.contains(Flags::VOLATILE),
            _ => true,
        }
    }

    /// Whether control is sure to go on from an instruction to the next.
    #[inline]
    pub fn always_continues(&self, id: InstId) -> bool {
        self.f[id].op.is_pure() || (self.will_return(id) && !self.may_unwind(id))
    }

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

    /// Whether an instruction may run where it did not before, whatever its local operands are. No load may.
    /// Whoever moves one must call [`Self::drop_assumptions`].
    pub fn is_speculatable(&self, id: InstId) -> bool {
        let divisor = || {
            let divisor = self.f.operand(id, 1);
            self.module.as_int(self.module.splat_lane(divisor).unwrap_or(divisor))
        };
        match self.f[id].op {
            Op::UDiv | Op::URem => divisor().is_some_and(|divisor| !divisor.is_zero()),
            Op::SDiv | Op::SRem => divisor().is_some_and(|divisor| !divisor.is_zero() && !divisor.is_all_ones()),
            Op::Call(_) => self.intrinsic(id).is_some_and(|intrinsic| intrinsic.effects() == Effects::None),
            op => op.is_pure(),
        }
    }

    /// Removes the attachments and call attributes that may hold only where an instruction stood until now.
    pub fn drop_assumptions(&mut self, id: InstId) {
        self.f.notes.retain_attachments(id, |kind, _| {
            matches!(kind, MdKind::RANGE | MdKind::NONNULL | MdKind::ALIGN | MdKind::PROF | MdKind::FPMATH)
        });
        if self.f[id].op.call().is_some_and(|call| self.f.call_site(call).attrs != AttrListId::EMPTY) {
            self.edit_call_site(id, |site| site.attrs = AttrListId::EMPTY);
        }
    }
}
