//! Writes every unit, and adds the result to an object as sections and relocations.

use emit::{Object, Relocation, RelocationKind, Section, SectionKind, Target};
use gimli::write::{self, Dwarf, EndianVec, RelocateWriter, RelocationTarget, Sections};
use gimli::{Encoding, Format, LittleEndian, SectionId};
use ir::metadata::NodeKind;
use ir::{GlobalId, MdId, MdKind, Module};
use rustc_hash::FxHashMap;

use crate::Description;
use crate::node::Info;
use crate::unit::{Storage, Unit};

/// Where a function's code or a variable is in the object.
#[derive(Clone, Copy)]
pub struct Address {
    pub target: Target,
    pub addend: i64,
    pub is_thread_local: bool,
}

/// Adds the sections of DWARF to `object`. `addresses` has each function and each variable that the object defines.
pub fn write(
    module: &Module,
    functions: &[(GlobalId, Description)],
    addresses: &[(GlobalId, Address)],
    object: &mut Object,
) -> Result<(), String> {
    let version =
        module.metadata.module_flag("Dwarf Version").and_then(|flag| module.as_u64(module.metadata.value(flag)?));
    let address_size = (module.types.data_layout().pointer(0).bits / 8) as u8;
    let encoding = Encoding { address_size, format: Format::Dwarf32, version: if version >= Some(5) { 5 } else { 4 } };

    // To gimli, a symbol is an index into `addresses`.
    let symbols: FxHashMap<_, _> = addresses.iter().enumerate().map(|(symbol, &(id, _))| (id, symbol)).collect();
    let mut storage: FxHashMap<MdId, Vec<Storage>> = FxHashMap::default();
    for (symbol, &(id, Address { is_thread_local, .. })) in addresses.iter().enumerate() {
        let attached = module.global(id).attachments.iter().filter(|attachment| attachment.0 == MdKind::DBG);
        for pair in attached.filter_map(|attachment| Info::new(module, attachment.1)) {
            if let Some(variable) = pair.get("var") {
                storage.entry(variable.id).or_default().push(Storage {
                    symbol,
                    is_thread_local,
                    expression: pair.get("expr"),
                });
            }
        }
    }
    let mut members: FxHashMap<MdId, Vec<_>> = FxHashMap::default();
    for (id, function) in functions {
        let unit = Info::new(module, function.subprogram).and_then(|subprogram| subprogram.get("unit"));
        if let Some((unit, &symbol)) = unit.zip(symbols.get(id)) {
            members.entry(unit.id).or_default().push((symbol, function));
        }
    }

    let mut dwarf = Dwarf::new();
    for info in module.metadata.named("llvm.dbg.cu").iter().filter_map(|&id| Info::new(module, id)) {
        if info.kind() == NodeKind::CompileUnit && info.number("emissionKind") != 0 {
            let functions = members.remove(&info.id).unwrap_or_default();
            let unit = Unit::build(info, encoding, &functions, &storage, &mut dwarf.strings, &mut dwarf.line_strings);
            unit.into_iter().for_each(|unit| _ = dwarf.units.add(unit));
        }
    }
    let mut sections = Sections::new(Writer { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
    dwarf.write(&mut sections).map_err(|error| format!("debug info that DWARF cannot express: {error}"))?;
    add_sections(sections, addresses, object);
    Ok(())
}

fn add_sections(mut sections: Sections<Writer>, addresses: &[(GlobalId, Address)], object: &mut Object) {
    let mut added = Vec::new();
    let Ok(()) = sections.for_each_mut(|id, writer| {
        if !writer.bytes.slice().is_empty() {
            let is_strings = matches!(id, SectionId::DebugStr | SectionId::DebugLineStr);
            let mut section =
                Section::new(id.name(), if is_strings { SectionKind::UnloadedStrings } else { SectionKind::Unloaded });
            section.bytes = writer.bytes.take();
            added.push((id, object.add_section(section), std::mem::take(&mut writer.relocations)));
        }
        Ok::<_, std::convert::Infallible>(())
    });
    for (_, section, relocations) in &added {
        let convert = |relocation: &write::Relocation| {
            let Address { target, addend, is_thread_local } = match relocation.target {
                RelocationTarget::Symbol(symbol) => addresses[symbol].1,
                RelocationTarget::Section(id) => {
                    let target = Target::Section(added.iter().find(|added| added.0 == id)?.1);
                    Address { target, addend: 0, is_thread_local: false }
                }
            };
            let kind = match (is_thread_local, relocation.size) {
                (true, 4) => RelocationKind::TlsOffset32,
                (true, _) => RelocationKind::TlsOffset64,
                (false, 4) => RelocationKind::Absolute32,
                (false, _) => RelocationKind::Absolute64,
            };
            Some(Relocation { offset: relocation.offset as u64, kind, target, addend: addend + relocation.addend })
        };
        object[*section].relocations.extend(relocations.iter().filter_map(convert));
    }
}

#[derive(Clone)]
struct Writer {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<write::Relocation>,
}

impl RelocateWriter for Writer {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}
