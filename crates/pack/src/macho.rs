//! What Mach-O's linker needs: a symbol for each thing that it may move on its own, and literals in sections by their kind.

use codegen::constant::Field;
use codegen::{Referent, Unsupported, unsupported};
use emit::{
    Address, Base, Binding, Definition, Position, Relocation, RelocationKind, SectionId, SectionKind, SectionName,
    Symbol,
};
use ir::{Constant, Global, GlobalId, Linkage, Type, UnnamedAddr, Value};
use target::Format;

use crate::Packer;

/// The linker merges no string that is more aligned.
const MOST_STRING_ALIGN: u64 = 16;

impl Packer<'_> {
    /// Whether the linker cuts sections at their symbols.
    #[inline]
    pub(crate) fn has_atoms(&self) -> bool {
        self.settings.target.format == Format::MachO
    }

    /// Keeps some bytes together, and apart from those before them.
    #[inline]
    pub(crate) fn mark_atom(&mut self, stem: &str, (section, offset): Position, size: u64) {
        if self.has_atoms() {
            let name = format!("{stem}{}", self.object.symbols.len()).into_bytes();
            self.object
                .add_symbol(Symbol { size, ..Symbol::plain(name, Definition::At(section, offset), Binding::Local) });
        }
    }

    /// A global or a place in a function, by its symbol. An offset from that may then lead outside it.
    #[inline(never)]
    pub(crate) fn in_atom(
        &mut self,
        referent: Referent,
        from: Option<GlobalId>,
    ) -> Result<Option<Address>, Unsupported> {
        let id = match (referent, from) {
            (Referent::Global(id), _) => return Ok(Some((Base::Symbol(self.symbol(id)?), 0))),
            (Referent::Block(id, _), _) | (Referent::Text, Some(id)) => id,
            _ => return Ok(None),
        };
        let (Some((_, place)), Definition::At(_, start)) = (self.place(referent, from), self.globals[id].definition)
        else {
            return Ok(None);
        };
        Ok(Some((Base::Symbol(self.symbol(id)?), (place - start) as i64)))
    }

    /// Has the linker fill in a difference, since it may move either end.
    pub(crate) fn subtract_symbols(
        &mut self,
        section: SectionId,
        &Field { offset, size, value }: &Field,
        plus: Referent,
        minus: Referent,
    ) -> Result<(), Unsupported> {
        let (subtract, add) = match size {
            4 => (RelocationKind::Subtract32, RelocationKind::Absolute32),
            8 => (RelocationKind::Subtract64, RelocationKind::Absolute64),
            _ => return Err(unsupported(format!("a difference of addresses in a field of {size} bytes"))),
        };
        let ((plus, more), (minus, less)) = (self.target(plus, add, None)?, self.target(minus, add, None)?);
        self.object[section].relocations.extend([
            Relocation { offset, kind: subtract, target: minus, addend: 0 },
            Relocation { offset, kind: add, target: plus, addend: value.offset.wrapping_add(more - less) },
        ]);
        Ok(())
    }

    /// The section for a variable, where that is not the `usual` one for its kind.
    #[inline]
    pub(crate) fn literal_section(
        &mut self,
        global: &Global,
        initializer: Value,
        usual: SectionKind,
        align: u64,
    ) -> Option<SectionId> {
        if !self.has_atoms()
            || global.section.is_some()
            || global.comdat.is_some()
            || self.has_section_attribute(global, usual)
        {
            return None;
        }
        let is_weak = global.linkage != Linkage::External && !global.linkage.is_local();
        let may_merge = usual == SectionKind::ReadOnly && global.unnamed_addr == Some(UnnamedAddr::Global) && !is_weak;
        let size = self.module.types.size_of(global.value_type);
        let name = match usual {
            // What takes no room cannot give way to another definition.
            SectionKind::Zeroed if is_weak => return Some(self.usual_section(SectionKind::Data)),
            SectionKind::Zeroed if global.linkage == Linkage::External => "__DATA,__common".into(),
            _ if may_merge && self.is_string(initializer) && align <= MOST_STRING_ALIGN => "__TEXT,__cstring".into(),
            _ if may_merge && global.linkage == Linkage::Private && matches!(size, 4 | 8 | 16) && align <= size => {
                format!("__TEXT,__literal{size}")
            }
            _ => return None,
        };
        let is_of_one_size = name.contains("literal");
        let section = self.shared_section(SectionName::Given(name.into()), usual);
        self.object[section].reserve(0, if is_of_one_size { size } else { 1 });
        Some(section)
    }

    /// Whether a constant is bytes of which only the last is zero.
    fn is_string(&self, value: Value) -> bool {
        let (types, ty) = (&self.module.types, self.module.type_of(value));
        let is_bytes = !ty.is_struct() && !ty.is_vector() && types.element(ty, 0) == Some(Type::I8);
        match self.module.constant(value) {
            Some(Constant::Data(_, bytes)) => {
                is_bytes && memchr::memchr(0, bytes).is_some_and(|end| end + 1 == bytes.len())
            }
            _ => is_bytes && types.size_of(ty) == 1 && self.module.is_zero(value),
        }
    }
}
