//! Writes a finished object as a Mach-O file: the load commands, the sections, their relocations, the symbols and the strings.
//!
//! The records are those of the `object` crate. Its writer is not used, since it has no options for the linker.

use object::macho::{self, RelocationInfo};
use object::pod::{Pod, bytes_of};
use object::write::WritableBuffer;
use object::{BigEndian, LittleEndian as LE, U32};
use target::Version;

use super::{Addend, Specifier, relocation_type};
use crate::output::{Output, half, narrow, padded, wide};
use crate::{Base, Binding, Definition, Object, Relocation, Request, Section, SectionKind, Symbol, Visibility};

const WORD: u64 = 8;
const RELOCATION_BYTES: u64 = size_of::<macho::Relocation<LE>>() as u64;

struct Plan<'a> {
    object: &'a Object<'a>,
    /// The address of each section. It is also its offset from the first in the file, which does not hold zeroed ones.
    addresses: Vec<u64>,
    file_size: u64,
    memory_size: u64,
    /// The symbols in Mach-O's order, how many there are of each [class](class_of), and the index of each.
    order: Vec<usize>,
    counts: [u32; 3],
    indices: Vec<u32>,
}

pub(super) fn write(object: &Object, file: &mut dyn WritableBuffer) {
    let plan = Plan::new(object);
    let relocations = Vec::from_iter(object.sections.iter().map(|section| plan.relocations(section)));
    let (symbols, strings) = plan.symbols();
    // The commands have the same size wherever they point.
    let header_size = size_of::<macho::MachHeader64<LE>>() as u64;
    let start = header_size + plan.commands(0, &relocations, strings.len()).len() as u64;
    let commands = plan.commands(start, &relocations, strings.len());
    let tables = (start + plan.file_size).next_multiple_of(WORD);

    let mut out =
        Output::new(file, tables + relocations.iter().map(|all| all.len() as u64 * RELOCATION_BYTES).sum::<u64>());
    out.put(&macho::MachHeader64 {
        magic: U32::new(BigEndian, macho::MH_CIGAM_64),
        cputype: narrow(macho::CPU_TYPE_ARM64),
        cpusubtype: narrow(macho::CPU_SUBTYPE_ARM64_ALL),
        filetype: narrow(macho::MH_OBJECT),
        ncmds: narrow(4 + object.linking.options.len() as u64),
        sizeofcmds: narrow(commands.len() as u64),
        flags: narrow(macho::MH_SUBSECTIONS_VIA_SYMBOLS),
        reserved: narrow(0u32),
    });
    out.bytes(&commands);
    for (section, address) in object.sections.iter().zip(&plan.addresses).filter(|(it, _)| !it.kind.is_zeroed()) {
        out.pad_to(start + address);
        out.bytes(&plan.with_addends(section));
    }
    out.pad_to(tables);
    for relocation in relocations.iter().flatten() {
        out.put(relocation);
    }
    for symbol in &symbols {
        out.put(symbol);
    }
    out.bytes(&strings);
    out.flush();
}

/// Locals come first, then what is exported, then what is undefined.
fn class_of(symbol: &Symbol) -> usize {
    match symbol.definition {
        Definition::Undefined | Definition::Common { .. } => 2,
        _ => usize::from(symbol.binding != Binding::Local),
    }
}

impl<'a> Plan<'a> {
    fn new(object: &'a Object) -> Self {
        let (mut addresses, mut memory_size, mut file_size) = (vec![0; object.sections.len()], 0u64, 0);
        for are_zeroed in [false, true] {
            file_size = memory_size;
            for (section, address) in object.sections.iter().zip(&mut addresses) {
                if section.kind.is_zeroed() == are_zeroed {
                    *address = memory_size.next_multiple_of(section.align);
                    memory_size = *address + section.size();
                }
            }
        }
        let mut order = Vec::from_iter(0..object.symbols.len());
        order.sort_by_key(|&id| class_of(&object.symbols[id]));
        let (mut counts, mut indices) = ([0; 3], vec![0; order.len()]);
        for (&id, index) in order.iter().zip(0..) {
            counts[class_of(&object.symbols[id])] += 1;
            indices[id] = index;
        }
        Self { object, addresses, file_size, memory_size, order, counts, indices }
    }

    /// `start` is the offset of the first section.
    fn commands(&self, start: u64, relocations: &[Vec<macho::Relocation<LE>>], string_bytes: usize) -> Vec<u8> {
        fn size<Command: Pod>() -> U32<LE> {
            narrow(size_of::<Command>() as u64)
        }
        let (object, mut out, zero) = (self.object, Vec::new(), narrow(0u32));
        let access = narrow(macho::VM_PROT_READ | macho::VM_PROT_WRITE | macho::VM_PROT_EXECUTE);
        let headers = object.sections.len() * size_of::<macho::Section64<LE>>();
        out.extend(bytes_of(&macho::SegmentCommand64 {
            cmd: narrow(macho::LC_SEGMENT_64),
            cmdsize: narrow((size_of::<macho::SegmentCommand64<LE>>() + headers) as u64),
            segname: [0; 16],
            vmaddr: wide(0u64),
            vmsize: wide(self.memory_size),
            fileoff: wide(start),
            filesize: wide(self.file_size),
            maxprot: access,
            initprot: access,
            nsects: narrow(object.sections.len() as u64),
            flags: zero,
        }));
        let mut offset = (start + self.file_size).next_multiple_of(WORD);
        for ((section, &address), relocations) in object.sections.iter().zip(&self.addresses).zip(relocations) {
            let (specifier, count) = (Specifier::of(section), relocations.len() as u64);
            let holds_code = section.kind == SectionKind::Text && !section.bytes.is_empty();
            out.extend(bytes_of(&macho::Section64 {
                sectname: padded(specifier.section.as_bytes()),
                segname: padded(specifier.segment.as_bytes()),
                addr: wide(address),
                size: wide(section.size()),
                offset: narrow(if section.kind.is_zeroed() { 0 } else { start + address }),
                align: narrow(section.align.ilog2()),
                reloff: narrow(if count == 0 { 0 } else { offset }),
                nreloc: narrow(count),
                flags: narrow(specifier.flags | if holds_code { macho::S_ATTR_SOME_INSTRUCTIONS } else { 0 }),
                reserved1: zero,
                reserved2: zero,
                reserved3: zero,
            }));
            offset += count * RELOCATION_BYTES;
        }
        out.extend(bytes_of(&macho::BuildVersionCommand {
            cmd: narrow(macho::LC_BUILD_VERSION),
            cmdsize: size::<macho::BuildVersionCommand<LE>>(),
            platform: narrow(macho::PLATFORM_MACOS),
            minos: packed(object.linking.oldest_system),
            sdk: packed(object.linking.sdk),
            ntools: zero,
        }));
        for words in &object.linking.options {
            let mut text = Vec::from_iter(words.iter().flat_map(|word| word.iter().chain(&[0]).copied()));
            let header = size_of::<macho::LinkerOptionCommand<LE>>();
            text.resize((header + text.len()).next_multiple_of(WORD as usize) - header, 0);
            let (cmdsize, count) = (narrow((header + text.len()) as u64), narrow(words.len() as u64));
            out.extend(bytes_of(&macho::LinkerOptionCommand { cmd: narrow(macho::LC_LINKER_OPTION), cmdsize, count }));
            out.extend(text);
        }
        out.extend(bytes_of(&macho::SymtabCommand {
            cmd: narrow(macho::LC_SYMTAB),
            cmdsize: size::<macho::SymtabCommand<LE>>(),
            symoff: narrow(offset),
            nsyms: narrow(self.order.len() as u64),
            stroff: narrow(offset + (self.order.len() * size_of::<macho::Nlist64<LE>>()) as u64),
            strsize: narrow(string_bytes as u64),
        }));
        // Of this command's many fields, only the start and the count of each class of symbols are used.
        let ([locals, exported, undefined], bytes) = (self.counts, size_of::<macho::DysymtabCommand<LE>>());
        let fields = [macho::LC_DYSYMTAB, bytes as u32, 0, locals, locals, exported, locals + exported, undefined];
        let end = out.len() + bytes;
        out.extend(fields.map(u32::to_le_bytes).as_flattened());
        out.resize(end, 0);
        out
    }

    /// A field that refers to a section holds the address that its target has in this object.
    fn with_addends(&self, section: &Section) -> Vec<u8> {
        let mut bytes = section.bytes.clone();
        for &Relocation { offset, kind, target, addend } in &section.relocations {
            if let Some((_, _, Addend::InField)) = relocation_type(kind) {
                let start = if let Base::Section(id) = target { self.addresses[id.0 as usize] } else { 0 };
                kind.field().patch_wrapping(&mut bytes[offset as usize..], addend.wrapping_add(start as i64));
            }
        }
        bytes
    }

    /// From the highest offset down, as linkers expect. Those of one field keep their order.
    fn relocations(&self, section: &Section) -> Vec<macho::Relocation<LE>> {
        let mut all = Vec::with_capacity(section.relocations.len());
        for &Relocation { offset, kind, target, addend } in &section.relocations {
            let (r_type, r_pcrel, place) = relocation_type(kind).expect("the object has been finished");
            let (r_symbolnum, r_extern) = match target {
                Base::Symbol(id) => (self.indices[id.0 as usize], true),
                Base::Section(id) => (id.0 + 1, false),
            };
            let (r_address, r_length) = (offset as u32, kind.size().ilog2() as u8);
            let info = RelocationInfo { r_address, r_symbolnum, r_pcrel, r_length, r_extern, r_type };
            if place == Addend::InRelocation && addend != 0 {
                let (r_symbolnum, r_type) = (addend as u32 & 0xff_ffff, macho::ARM64_RELOC_ADDEND);
                all.push(
                    RelocationInfo { r_symbolnum, r_pcrel: false, r_extern: false, r_type, ..info }.relocation(LE),
                );
            }
            all.push(info.relocation(LE));
        }
        all.sort_by_key(|relocation| std::cmp::Reverse(relocation.r_word0.get(LE)));
        all
    }

    /// With their strings.
    fn symbols(&self) -> (Vec<macho::Nlist64<LE>>, Vec<u8>) {
        let mut strings = vec![0];
        let mut entries = Vec::from_iter(self.order.iter().map(|&id| {
            let (symbol, name) = (&self.object.symbols[id], strings.len() as u64);
            strings.extend_from_slice(&symbol.name);
            strings.push(0);
            self.entry(symbol, name)
        }));
        for &(id, request) in &self.object.linking.requests {
            let description = &mut entries[self.indices[id.0 as usize] as usize].n_desc;
            let flag = match request {
                Request::Keep => macho::N_NO_DEAD_STRIP,
                Request::MayHide => macho::N_WEAK_REF,
                Request::Continue => macho::N_ALT_ENTRY,
                Request::Export => 0,
            };
            *description = half(description.get(LE) | flag);
        }
        strings.resize(strings.len().next_multiple_of(WORD as usize), 0);
        (entries, strings)
    }

    fn entry(&self, symbol: &Symbol, name: u64) -> macho::Nlist64<LE> {
        let (mut n_type, n_sect, value) = match symbol.definition {
            Definition::Undefined => (macho::N_UNDF, 0, 0),
            Definition::At(id, offset) => (macho::N_SECT, id.0 + 1, self.addresses[id.0 as usize].wrapping_add(offset)),
            Definition::Absolute(value) => (macho::N_ABS, 0, value),
            Definition::Common { .. } => (macho::N_UNDF, 0, symbol.size.max(1)),
        };
        if class_of(symbol) > 0 {
            let is_hidden = symbol.visibility == Visibility::Hidden && symbol.definition != Definition::Undefined;
            n_type |= if is_hidden { macho::N_EXT | macho::N_PEXT } else { macho::N_EXT };
        }
        let description = match (symbol.definition, symbol.binding) {
            (Definition::Common { align }, _) => (align.ilog2() as u16) << 8,
            (Definition::Undefined, Binding::Weak) => macho::N_WEAK_REF,
            (_, Binding::Weak) => macho::N_WEAK_DEF,
            _ => 0,
        };
        let (n_strx, n_sect) = (narrow(name), n_sect as u8);
        macho::Nlist64 { n_strx, n_type, n_sect, n_desc: half(description), n_value: wide(value) }
    }
}

fn packed([major, minor, patch]: Version) -> U32<LE> {
    narrow(major.min(0xffff) << 16 | minor.min(0xff) << 8 | patch.min(0xff))
}
