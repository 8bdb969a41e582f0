//! What old records leave to be inferred from the type of a pointer.
//!
//! Before LLVM 3.7, a load, a `getelementptr` or a call did not name its type. Before LLVM 14, neither did `byval`,
//! `sret` and the memory operands of inline assembly.

use ir::attribute::AttrSlot;
use ir::{AttrKind, AttrListId, Attribute, InlineAsm, Module, Type, Value};

use super::types::TypeTable;
use super::{Fault, Result};

/// A value's type as the file knows it, pointees included: an entry of the type table, or a pointer to one.
#[derive(Clone, Copy)]
pub struct Origin(u32);

impl Origin {
    pub const UNKNOWN: Self = Self(u32::MAX - 1);

    #[inline(always)]
    pub fn of(id: u64) -> Self {
        Self((id as u32) << 1)
    }

    #[inline(always)]
    pub fn pointer_to(id: u64) -> Self {
        Self(Self::of(id).0 | 1)
    }

    fn id(self) -> u64 {
        (self.0 >> 1).into()
    }
}

impl TypeTable {
    /// The id of the type that a pointer points to.
    #[cold]
    pub fn pointee(&self, pointer: Origin) -> Result<u64> {
        let id = if pointer.0 & 1 == 1 { Some(pointer.id()) } else { self.parts(pointer.id()).first().copied() };
        id.ok_or_else(|| Fault::damaged("a record needs the type behind a pointer, which is not known"))
    }

    /// The type that is reached by indexing into an aggregate or a vector.
    pub fn element(&self, module: &Module, aggregate: Origin, indices: &[Value]) -> Origin {
        if !self.has_typed_pointers || aggregate.0 & 1 == 1 {
            return Origin::UNKNOWN;
        }
        let reached = indices.iter().try_fold(aggregate.id(), |id, &index| match self.parts(id) {
            &[only] => Some(only),
            fields => fields.get(module.as_u64(index)? as usize).copied(),
        });
        reached.map_or(Origin::UNKNOWN, Origin::of)
    }

    /// The type of a `getelementptr`, given the indices after its first.
    #[inline]
    pub fn element_pointer(&self, module: &Module, source: u64, indices: &[Value]) -> Origin {
        match self.has_typed_pointers {
            true => Origin::pointer_to(self.element(module, Origin::of(source), indices).id()),
            false => Origin::UNKNOWN,
        }
    }

    /// Gives their types to the attributes that were read without one, for which `void` stands in.
    pub fn complete_attributes(
        &self,
        module: &Module,
        mut list: AttrListId,
        arguments: impl Iterator<Item = Origin>,
    ) -> Result<AttrListId> {
        for (index, argument) in arguments.enumerate().take(module.attrs.list(list).params.len()) {
            for kind in [AttrKind::ByVal, AttrKind::StructRet, AttrKind::InAlloca] {
                if module.attrs.param(list, index).ty(kind) == Some(Type::VOID) {
                    list = self.add_pointee(module, list, index, kind, argument)?;
                }
            }
        }
        Ok(list)
    }

    /// Gives `elementtype` to the memory operands of inline assembly that lack it.
    pub fn complete_asm_attributes(
        &self,
        module: &Module,
        mut list: AttrListId,
        asm: &InlineAsm,
        arguments: impl Iterator<Item = Origin>,
    ) -> Result<AttrListId> {
        let constraints = ir::verify::constraints(&asm.constraints).filter(|constraint| constraint.takes_argument());
        for (index, (constraint, argument)) in constraints.zip(arguments).enumerate() {
            if constraint.indirect && !module.attrs.param(list, index).has(AttrKind::ElementType) {
                list = self.add_pointee(module, list, index, AttrKind::ElementType, argument)?;
            }
        }
        Ok(list)
    }

    /// Gives `elementtype` to the argument of an intrinsic that used to go by its pointer's type.
    pub fn complete_intrinsic_attributes(
        &self,
        module: &Module,
        list: AttrListId,
        callee: ir::GlobalId,
        mut arguments: impl Iterator<Item = Origin>,
    ) -> Result<AttrListId> {
        let Some(name) = module.global(callee).name.strip_prefix(b"llvm.") else { return Ok(list) };
        let mut words = name.split(|&byte| byte == b'.');
        let index = match [(); 3].map(|()| words.next().unwrap_or_default()) {
            [b"aarch64", b"ldxr" | b"ldaxr", _] | [b"arm", b"ldrex" | b"ldaex", _] => 0,
            [b"aarch64", b"stxr" | b"stlxr", _] | [b"arm", b"strex" | b"stlex", _] => 1,
            [b"preserve", b"array" | b"struct", b"access"] => 0,
            [b"experimental", b"gc", b"statepoint"] => 2,
            _ => return Ok(list),
        };
        match arguments.nth(index) {
            Some(argument) if !module.attrs.param(list, index).has(AttrKind::ElementType) => {
                self.add_pointee(module, list, index, AttrKind::ElementType, argument)
            }
            _ => Ok(list),
        }
    }

    fn add_pointee(
        &self,
        module: &Module,
        list: AttrListId,
        index: usize,
        kind: AttrKind,
        argument: Origin,
    ) -> Result<AttrListId> {
        let attribute = Attribute::Type(kind, self.get(self.pointee(argument)?)?);
        Ok(module.attrs.edit(list, AttrSlot::Param(index), |set| set.insert(attribute)))
    }
}
