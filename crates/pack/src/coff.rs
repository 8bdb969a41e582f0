//! What COFF has in place of a GOT and of sections that are dropped on their own, and Windows' conventions for names.

use codegen::{Referent, Unsupported, unsupported};
use emit::{
    Address, Base, Binding, Comdat, Definition, RelocationKind, Section, SectionId, SectionKind, Selection, Symbol,
    SymbolId,
};
use ir::{AttrKind, CallConv, DllStorage, GlobalId, Linkage, Value};

use crate::{Key, Packer};

/// The one personality routine whose funclets are compiled, and others that expect funclets.
const FUNCLET_PERSONALITY: &str = "__CxxFrameHandler3";
const OTHER_FUNCLET_PERSONALITIES: [&str; 3] = ["__C_specific_handler", "__CxxFrameHandler4", "ProcessCLRException"];

impl Packer<'_> {
    /// A word that holds a global's address. The loader fills in that of an import. Any other is in a comdat, and MinGW's
    /// linker turns it into an import if it has to.
    pub(crate) fn pointer_symbol(&mut self, id: GlobalId) -> Result<SymbolId, Unsupported> {
        if let Some(&known) = self.pointer_symbols.get(&id) {
            return Ok(known);
        }
        let (global, name) = (self.module.global(id), self.symbol_name(id)?);
        let pointer = if global.dll_storage == Some(DllStorage::Import) {
            let name = [b"__imp_", &*name].concat();
            self.object.add_symbol(Symbol::plain(name, Definition::Undefined, Binding::Global))
        } else {
            let mut word = Section { align: 8, ..Section::usual(SectionKind::Relocated) };
            word.append_reference(RelocationKind::Absolute64, (Base::Symbol(self.symbol(id)?), 0));
            let (section, name) = (self.object.add_section(word), [b".refptr.", &*name].concat());
            let binding = if global.linkage.is_local() { Binding::Local } else { Binding::Global };
            let signature = self.object.add_symbol(Symbol::plain(name, Definition::At(section, 0), binding));
            self.object[section].comdat = Some(self.object.add_comdat(Comdat { signature, selection: Selection::Any }));
            signature
        };
        self.pointer_symbols.insert(id, pointer);
        Ok(pointer)
    }

    /// A linker only drops sections that are in comdats. A weak symbol cannot name one.
    pub(crate) fn droppable_section(&mut self, owner: GlobalId, kind: SectionKind) -> SectionId {
        let linkage = self.module.global(owner).linkage;
        if self.globals[owner].retained || !(linkage == Linkage::External || linkage.is_local()) {
            return self.usual_section(kind);
        }
        // Its signature is filled in when every symbol is defined.
        let comdat = self.object.add_comdat(Comdat { signature: SymbolId(0), selection: Selection::All });
        let section = self.object.add_section(Section { comdat: Some(comdat), ..Section::usual(kind) });
        self.comdat_members.push((Key::Global(owner), section));
        section
    }

    /// A section that is kept or dropped with another.
    pub(crate) fn section_with(&mut self, other: SectionId, kind: SectionKind) -> SectionId {
        match self.object[other].comdat {
            None => self.usual_section(kind),
            comdat => self.object.add_section(Section { comdat, ..Section::usual(kind) }),
        }
    }

    /// Whether it stands for the start of the image.
    pub(crate) fn is_image_base(&self, referent: Referent) -> bool {
        let Referent::Global(id) = referent else { return false };
        self.settings.target.is_windows() && self.module.global(id).name == "__ImageBase"
    }

    /// The name of a `vectorcall` function ends in the size of its parameters, if that is known.
    pub(crate) fn vectorcall_bytes(&self, id: GlobalId) -> Option<u64> {
        let module = self.module;
        let function = module.global(module.base_of(id.into())?);
        let header = function.as_function().filter(|header| header.conv == CallConv::VECTORCALL)?;
        let (signature, mut bytes) = (module.types.as_function(function.value_type)?, 0u64);
        for (index, &ty) in signature.params.iter().enumerate() {
            let attrs = module.attrs.param(header.attrs, index);
            if !attrs.has(AttrKind::StructRet) {
                let size = module.types.size_of(attrs.ty(AttrKind::ByVal).unwrap_or(ty));
                bytes = bytes.saturating_add(size.next_multiple_of(8));
            }
        }
        (!signature.variadic || bytes == 0).then_some(bytes)
    }

    /// The routine that the tables of a function are for.
    pub(crate) fn windows_personality(
        &mut self,
        routine: Option<Value>,
        has_funclets: bool,
    ) -> Result<Address, Unsupported> {
        let routine = routine.unwrap_or(Value::NULL);
        let name = routine.as_global().map(|id| self.module.global(id).name.to_string()).unwrap_or_default();
        if has_funclets != (name == FUNCLET_PERSONALITY) || OTHER_FUNCLET_PERSONALITIES.contains(&&*name) {
            let pads = if has_funclets { "funclets" } else { "landing pads" };
            return Err(unsupported(format!("{pads} for the personality routine `{name}`")));
        }
        self.routine_named(routine)
    }
}
