//! Writes an object as a COFF file: the headers, each section with its relocations, the symbols and the strings.
//!
//! The records are those of the `object` crate. Its writer is not used, since it has no room for more than 65,279 sections.

use object::pe;
use object::write::WritableBuffer;

use super::symbols::{Name, Symbols};
use super::{characteristics, relocation_type};
use crate::output::{Output, half, narrow, padded};
use crate::{Object, Section, SectionKind};

/// With more sections, the file has the header and the symbols of `/bigobj`.
const MOST_SECTIONS: u32 = pe::IMAGE_SYM_SECTION_MAX as u32;
/// From this many relocations on, their number is in an extra one that comes first.
const MANY_RELOCATIONS: usize = u16::MAX as usize;

pub(super) fn write(object: &Object, file: &mut dyn WritableBuffer) {
    let (mut numbers, mut count, mut contents) = (vec![0; object.sections.len()], 0, 0);
    let sections = || object.sections.iter().enumerate().filter(|(_, section)| !section.kind.is_for_elf());
    for (id, section) in sections() {
        count += 1;
        numbers[id] = count;
        contents += bytes_in_file(section) + relocation_bytes(section);
    }
    let is_big = count > MOST_SECTIONS;
    let symbols = Symbols::new(object, &numbers, is_big);
    let header = if is_big { size_of::<pe::AnonObjectHeaderBigobj>() } else { size_of::<pe::ImageFileHeader>() };
    let start = (header + count as usize * size_of::<pe::ImageSectionHeader>()) as u64;
    let mut out = Output::new(file, start + contents + (symbols.records.len() + symbols.strings.len()) as u64);
    write_file_header(count, start + contents, symbols.count, &mut out);

    let mut offset = start;
    for ((_, section), &name) in sections().zip(&symbols.section_names) {
        out.put(&section_header(object, section, name, offset));
        offset += bytes_in_file(section) + relocation_bytes(section);
    }
    let (mut offset, mut patched) = (start, Vec::new());
    for (_, section) in sections() {
        write_bytes(section, &mut patched, &mut out);
        out.pad_to(offset + bytes_in_file(section));
        write_relocations(section, &symbols, &mut out);
        offset += bytes_in_file(section) + relocation_bytes(section);
    }
    out.bytes(&symbols.records);
    out.bytes(&symbols.strings);
    out.flush();
}

/// Thread-local zeros are in the file too.
fn bytes_in_file(section: &Section) -> u64 {
    if section.kind == SectionKind::Zeroed { 0 } else { section.size() }
}

fn relocation_bytes(section: &Section) -> u64 {
    let count = section.relocations.len();
    ((count + usize::from(count >= MANY_RELOCATIONS)) * size_of::<pe::ImageRelocation>()) as u64
}

fn write_file_header(sections: u32, symbols_offset: u64, symbols: u32, out: &mut Output) {
    let (machine, zero) = (half(pe::IMAGE_FILE_MACHINE_AMD64), narrow(0u32));
    let (pointer_to_symbol_table, number_of_symbols) = (narrow(symbols_offset), narrow(symbols));
    if sections <= MOST_SECTIONS {
        return out.put(&pe::ImageFileHeader {
            machine,
            number_of_sections: half(sections as u16),
            time_date_stamp: zero,
            pointer_to_symbol_table,
            number_of_symbols,
            size_of_optional_header: half(0),
            characteristics: half(0),
        });
    }
    out.put(&pe::AnonObjectHeaderBigobj {
        sig1: half(pe::IMAGE_FILE_MACHINE_UNKNOWN),
        sig2: half(u16::MAX),
        version: half(2),
        machine,
        time_date_stamp: zero,
        class_id: pe::ANON_OBJECT_HEADER_BIGOBJ_CLASS_ID,
        size_of_data: zero,
        flags: zero,
        meta_data_size: zero,
        meta_data_offset: zero,
        number_of_sections: narrow(sections),
        pointer_to_symbol_table,
        number_of_symbols,
    });
}

/// `offset` is where its bytes go in the file.
fn section_header(object: &Object, section: &Section, name: Name, offset: u64) -> pe::ImageSectionHeader {
    let (size, relocations, zero) = (bytes_in_file(section), section.relocations.len(), narrow(0u32));
    let mut flags =
        characteristics(object.target, section) | ((section.align.ilog2() + 1) * pe::IMAGE_SCN_ALIGN_1BYTES);
    if section.comdat.is_some() {
        flags |= pe::IMAGE_SCN_LNK_COMDAT;
    }
    if relocations >= MANY_RELOCATIONS {
        flags |= pe::IMAGE_SCN_LNK_NRELOC_OVFL;
    }
    pe::ImageSectionHeader {
        name: match name {
            Name::Short(name) => name,
            Name::Long(offset) => name_at(offset),
        },
        virtual_size: zero,
        virtual_address: zero,
        size_of_raw_data: narrow(section.size()),
        pointer_to_raw_data: narrow(if size == 0 { 0 } else { offset }),
        pointer_to_relocations: narrow(if relocations == 0 { 0 } else { offset + size }),
        pointer_to_linenumbers: zero,
        number_of_relocations: half(relocations.min(MANY_RELOCATIONS) as u16),
        number_of_linenumbers: half(0),
        characteristics: narrow(flags),
    }
}

/// A slash and up to seven decimal digits, or else two slashes and six digits of base 64.
fn name_at(offset: u32) -> [u8; 8] {
    const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut name = [b'/'; 8];
    if offset < 10_000_000 {
        name[1..].copy_from_slice(&padded::<7>(itoa::Buffer::new().format(offset).as_bytes()));
    } else {
        for (digit, shift) in name[2..].iter_mut().rev().zip((0..).step_by(6)) {
            *digit = DIGITS[(offset >> shift) as usize % 64];
        }
    }
    name
}

/// An addend is kept in its field.
fn write_bytes(section: &Section, patched: &mut Vec<u8>, out: &mut Output) {
    if section.relocations.is_empty() {
        return out.bytes(&section.bytes);
    }
    patched.clone_from(&section.bytes);
    for relocation in &section.relocations {
        let (_, bias) = relocation_type(relocation.kind).expect("the object has been finished");
        let (field, addend) = (&mut patched[relocation.offset as usize..], relocation.addend.wrapping_add(bias));
        match relocation.kind.size() {
            4 => field[..4].copy_from_slice(&(addend as u32).to_le_bytes()),
            _ => relocation.kind.field().patch_wrapping(field, addend),
        }
    }
    out.bytes(patched);
}

fn write_relocations(section: &Section, symbols: &Symbols, out: &mut Output) {
    let record = |address: u64, symbol: u32, kind| pe::ImageRelocation {
        virtual_address: narrow(address),
        symbol_table_index: narrow(symbol),
        typ: half(kind),
    };
    if section.relocations.len() >= MANY_RELOCATIONS {
        out.put(&record(section.relocations.len() as u64 + 1, 0, pe::IMAGE_REL_AMD64_ABSOLUTE));
    }
    for relocation in &section.relocations {
        let (kind, _) = relocation_type(relocation.kind).expect("the object has been finished");
        out.put(&record(relocation.offset, symbols.index(relocation.target), kind));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_far_name_is_in_base_64() {
        assert_eq!(&super::name_at(1234), b"/1234\0\0\0");
        assert_eq!(&super::name_at(10_000_000), b"//AAmJaA");
    }
}
