//! The symbols that stand for globals, and the relocations that refer to them.

use std::borrow::Cow;

use emit::{
    Address, Base, Binding, Definition, Position, Relocation, RelocationKind, SectionId, Symbol, SymbolId, SymbolKind,
};
use ir::{ComdatId, GlobalId, Linkage, Visibility};
use target::Format;

use crate::{Packer, Placed};
use codegen::constant::Field;
use codegen::{Referent, Unsupported, unsupported};

fn are_in_one_function(first: Referent, second: Referent) -> bool {
    matches!((first, second), (Referent::Block(own, _), Referent::Block(other, _)) if own == other)
}

fn has_zero(name: &[u8]) -> bool {
    memchr::memchr(0, name).is_some()
}

impl<'a> Packer<'a> {
    pub(crate) fn symbol_name(&self, id: GlobalId) -> Result<Cow<'a, [u8]>, Unsupported> {
        match &self.module.global(id).name[..] {
            [] => {
                let name = format!("__unnamed_{}", self.globals[id].position);
                Ok(self.format.mangle(name.as_bytes()).into_owned().into())
            }
            name if has_zero(name) => Err(unsupported("a symbol name with a zero byte")),
            // This prefix asks for the name exactly as it stands.
            [1, name @ ..] => Ok(name.into()),
            name if self.settings.target.format == Format::Elf => Ok(name.into()),
            name => Ok(self.decorated(id, self.format.mangle(name))),
        }
    }

    /// What COFF and Mach-O add to a mangled name.
    fn decorated(&self, id: GlobalId, name: Cow<'a, [u8]>) -> Cow<'a, [u8]> {
        if self.has_atoms() && self.module.global(id).linkage == Linkage::Private {
            // The linker leaves such a symbol out of its output.
            return [b"l", &*name].concat().into();
        }
        match self.vectorcall_bytes(id) {
            Some(bytes) if !name.starts_with(b"?") => [&*name, format!("@@{bytes}").as_bytes()].concat().into(),
            _ => name,
        }
    }

    /// A global's symbol, made when it is first needed. Every global has been placed by then.
    pub(crate) fn symbol(&mut self, id: GlobalId) -> Result<SymbolId, Unsupported> {
        if let Some(symbol) = self.globals[id].symbol {
            return Ok(symbol);
        }
        let (global, placed) = (self.module.global(id), &self.globals[id]);
        let kind = match placed {
            _ if global.tls.is_some() => SymbolKind::ThreadLocal,
            // The JIT reaches a function, and nothing else, through a stub.
            _ if self.settings.in_memory && self.settings.target.is_windows() && global.as_function().is_some() => {
                SymbolKind::Function
            }
            Placed { definition: Definition::Undefined, .. } => SymbolKind::Unknown,
            Placed { is_resolver: true, .. } => SymbolKind::Resolver,
            Placed { is_code: true, .. } => SymbolKind::Function,
            _ => SymbolKind::Data,
        };
        let binding = match global.linkage {
            Linkage::Internal | Linkage::Private => Binding::Local,
            Linkage::External | Linkage::AvailableExternally | Linkage::Common | Linkage::Appending => Binding::Global,
            _ => Binding::Weak,
        };
        let visibility = match global.visibility {
            Visibility::Default => emit::Visibility::Default,
            Visibility::Hidden => emit::Visibility::Hidden,
            Visibility::Protected => emit::Visibility::Protected,
        };
        let (name, definition, size) = (self.symbol_name(id)?, placed.definition, placed.size);
        let symbol = self.object.add_symbol(Symbol { name, definition, size, kind, binding, visibility });
        Ok(*self.globals[id].symbol.insert(symbol))
    }

    /// The symbol whose name a comdat goes by. It is nearly always that of the first global in the comdat.
    pub(crate) fn signature(&mut self, comdat: ComdatId, member: SectionId) -> Result<SymbolId, Unsupported> {
        let name = &self.module.comdats[comdat].name;
        let owner = self.comdats[comdat].owner.filter(|&id| !name.is_empty() && self.module.global(id).name == *name);
        // In COFF, a comdat with a local name has no copies.
        let binding = if self.settings.target.format == Format::Coff { Binding::Global } else { Binding::Local };
        match owner.or_else(|| self.module.find_global(name)) {
            Some(id) => self.symbol(id),
            None if has_zero(name) => Err(unsupported("a comdat name with a zero byte")),
            None => {
                Ok(self.object.add_symbol(Symbol::plain(self.format.mangle(name), Definition::At(member, 0), binding)))
            }
        }
    }

    /// Where in this object something is. `from` is the function that refers to it, if one does.
    #[inline(always)]
    pub(crate) fn place(&self, referent: Referent, from: Option<GlobalId>) -> Option<Position> {
        match referent {
            Referent::Global(id) => match self.globals[id].definition {
                Definition::At(section, offset) => Some((section, offset)),
                _ => None,
            },
            Referent::Block(function, block) => {
                let (section, start) = self.globals[function].text?;
                // A block that the optimiser has removed can never be jumped to.
                Some((section, start + u64::from(self.block_offsets.get(&(function, block)).copied().unwrap_or(0))))
            }
            Referent::Text => self.globals[from?].text,
            Referent::Pool => self.globals[from?].pool,
            Referent::Exceptions => self.globals[from?].exceptions,
            Referent::Personality { .. } => None,
        }
    }

    /// What a relocation of this kind names in order to reach `referent`.
    #[inline(always)]
    pub(crate) fn target(
        &mut self,
        referent: Referent,
        kind: RelocationKind,
        from: Option<GlobalId>,
    ) -> Result<Address, Unsupported> {
        if self.has_atoms()
            && let Some(address) = self.in_atom(referent, from)?
        {
            return Ok(address);
        }
        let place = self.place(referent, from);
        if let Referent::Global(id) = referent {
            let global = self.module.global(id);
            // A library's linker would take the symbol to be one that another library may replace.
            let must_stay_local = global.dso_local
                && global.linkage == Linkage::External
                && global.comdat.is_none()
                && kind.is_relative()
                && !self.settings.executable;
            let by_place = (global.linkage.is_local() || must_stay_local) && !self.globals[id].is_resolver;
            if !(by_place && place.is_some() && kind.is_by_address()) {
                return Ok((Base::Symbol(self.symbol(id)?), 0));
            }
        }
        let (section, offset) = place.ok_or_else(|| unsupported("the address of a block that is not compiled"))?;
        Ok((Base::Section(section), offset as i64))
    }

    /// Whether the distance to a function is taken by way of a stub, if the linker finds that it needs one.
    fn may_need_stub(&self, function: Referent) -> bool {
        let target = self.settings.target;
        // Not every linker for AArch64 has that relocation, so it is only used where no other will do.
        let is_near = matches!(function, Referent::Global(id) if self.module.global(id).is_dso_local());
        target.data_reaches_stubs() && (target.data_reaches_got() || !is_near)
    }

    /// Fills in a field of initialised data, or leaves a relocation to do it.
    pub(crate) fn resolve(&mut self, section: SectionId, field: &Field) -> Result<(), Unsupported> {
        let refused = || unsupported("a difference of addresses that no relocation can express");
        let Field { offset, size, value } = *field;
        let referent = value.plus.ok_or_else(refused)?;
        let (mut addend, word) = (value.offset, self.object.target.word());
        let kind = match (value.minus, size) {
            (None, 1) => RelocationKind::Absolute8,
            (None, 2) => RelocationKind::Absolute16,
            (None, 4) => RelocationKind::Absolute32,
            (None, 8) if word == 8 => RelocationKind::Absolute64,
            (None, _) => return Err(unsupported(format!("an address in a field of {size} bytes"))),
            (Some(minus), 4) if self.is_image_base(minus) => RelocationKind::ImageOffset32,
            (Some(minus), _) => {
                let (base_section, base) = self.place(minus, None).ok_or_else(refused)?;
                if self.has_atoms() && !are_in_one_function(referent, minus) {
                    return self.subtract_symbols(section, field, referent, minus);
                }
                let may_move =
                    matches!(referent, Referent::Global(id) if self.module.global(id).linkage.is_interposable());
                if let Some((home, place)) = self.place(referent, None)
                    && home == base_section
                    && !(may_move && base_section == section && matches!(size, 4 | 8))
                {
                    let bytes = addend.wrapping_add(place as i64 - base as i64).to_le_bytes();
                    self.object[section].bytes[offset as usize..][..size as usize]
                        .copy_from_slice(&bytes[..size as usize]);
                    return Ok(());
                }
                addend = addend.wrapping_add(offset as i64 - base as i64);
                let is_function =
                    matches!(referent, Referent::Global(id) if self.module.global(id).as_function().is_some());
                match size {
                    _ if base_section != section => return Err(refused()),
                    4 if is_function && self.may_need_stub(referent) => RelocationKind::Call,
                    4 => RelocationKind::Relative32,
                    8 if word == 8 => RelocationKind::Relative64,
                    _ => return Err(refused()),
                }
            }
        };
        let (target, place) = self.target(referent, kind, None)?;
        self.object[section].relocations.push(Relocation { offset, kind, target, addend: addend.wrapping_add(place) });
        Ok(())
    }
}
