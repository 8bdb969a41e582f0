//! COFF's table of symbols, with its strings.
//!
//! Each section has a symbol, whose auxiliary record says how its comdat is chosen. The section that defines a comdat's name
//! *leads* the comdat, and that name has to be its next symbol. The comdat's other sections are associated with the leader.

use std::hash::{DefaultHasher, Hash, Hasher};

use object::pod::bytes_of;
use object::{I32, LittleEndian, pe};

use super::section::section_name;
use crate::output::{half, narrow, padded};
use crate::{Base, Binding, Definition, Object, Section, SectionId, SectionName, Selection, Symbol, SymbolKind};

/// A name of up to eight bytes, or the offset of a longer one among the strings.
#[derive(Clone, Copy)]
pub enum Name {
    Short([u8; 8]),
    Long(u32),
}

pub struct Symbols<'a> {
    object: &'a Object<'a>,
    /// The number of each section, from 1. It is 0 for one that is left out.
    numbers: &'a [u32],
    /// Whether those take four bytes.
    is_big: bool,
    pub records: Vec<u8>,
    pub count: u32,
    /// With room for their size at the start.
    pub strings: Vec<u8>,
    pub section_names: Vec<Name>,
    of_section: Vec<u32>,
    of_symbol: Vec<u32>,
    /// What makes the name of a weak symbol's default differ from that in any other object.
    mark: Option<Vec<u8>>,
}

const UNLISTED: u32 = u32::MAX;

impl<'a> Symbols<'a> {
    pub fn new(object: &'a Object, numbers: &'a [u32], is_big: bool) -> Self {
        let records = 2 * object.sections.len() + object.symbols.len() + 8;
        let mut table = Self {
            object,
            numbers,
            is_big,
            records: Vec::with_capacity(records * pe::IMAGE_SIZEOF_SYMBOL_EX),
            count: 0,
            strings: Vec::with_capacity(object.symbols.iter().map(|symbol| symbol.name.len() + 8).sum()),
            section_names: Vec::with_capacity(object.sections.len()),
            of_section: vec![UNLISTED; object.sections.len()],
            of_symbol: vec![UNLISTED; object.symbols.len()],
            mark: None,
        };
        table.strings.extend([0; 4]);
        table.add_file();
        for (section, id) in object.sections.iter().zip(0..).filter(|&(_, id)| numbers[id as usize] != 0) {
            table.add_section(SectionId(id), section);
        }
        for (id, symbol) in object.symbols.iter().enumerate() {
            if table.of_symbol[id] == UNLISTED {
                let name = table.name(&[&symbol.name]);
                table.of_symbol[id] = table.add_symbol(symbol, name);
            }
        }
        let size = table.strings.len() as u32;
        table.strings[..4].copy_from_slice(&size.to_le_bytes());
        table
    }

    #[inline]
    pub fn index(&self, target: Base) -> u32 {
        match target {
            Base::Symbol(id) => self.of_symbol[id.0 as usize],
            Base::Section(id) => self.of_section[id.0 as usize],
        }
    }

    fn record_size(&self) -> usize {
        if self.is_big { pe::IMAGE_SIZEOF_SYMBOL_EX } else { pe::IMAGE_SIZEOF_SYMBOL }
    }

    fn add_file(&mut self) {
        let room = self.record_size() * usize::from(u8::MAX);
        let source = &self.object.source[..self.object.source.len().min(room)];
        if !source.is_empty() {
            self.add(Name::Short(padded(b".file")), (pe::IMAGE_SYM_DEBUG, 0), 0, pe::IMAGE_SYM_CLASS_FILE, source);
        }
    }

    fn add_section(&mut self, id: SectionId, section: &Section) {
        let object = self.object;
        let comdat = section.comdat.map(|comdat| object.comdats[comdat.0 as usize]);
        let key = comdat.map(|comdat| &object[comdat.signature]);
        let leader = match key.map(|key| key.definition) {
            Some(Definition::At(leader, _)) => leader,
            _ => id,
        };
        let selection = match comdat.map(|comdat| comdat.selection) {
            None => 0,
            Some(_) if leader != id => pe::IMAGE_COMDAT_SELECT_ASSOCIATIVE,
            Some(Selection::Any) => pe::IMAGE_COMDAT_SELECT_ANY,
            Some(Selection::All) => pe::IMAGE_COMDAT_SELECT_NODUPLICATES,
            Some(Selection::Largest) => pe::IMAGE_COMDAT_SELECT_LARGEST,
            Some(Selection::ExactMatch) => pe::IMAGE_COMDAT_SELECT_EXACT_MATCH,
            Some(Selection::SameSize) => pe::IMAGE_COMDAT_SELECT_SAME_SIZE,
        };
        // GNU's linker knows a comdat by the name of its section.
        let stem = section_name(object.target, section);
        let own_key = if leader == id { key } else { None };
        let is_named_after = object.target.is_mingw() && !matches!(section.name, SectionName::Given(_));
        let name = match own_key {
            Some(key) if is_named_after => self.name(&[&stem, b"$", &key.name]),
            _ => self.name(&[&stem]),
        };
        self.section_names.push(name);

        let associate = if leader == id { 0 } else { self.numbers[leader.0 as usize] };
        let details = pe::ImageAuxSymbolSection {
            length: narrow(section.size()),
            number_of_relocations: half(u16::try_from(section.relocations.len()).unwrap_or(u16::MAX)),
            number_of_linenumbers: half(0),
            check_sum: narrow(0u32),
            number: half(associate as u16),
            selection,
            reserved: 0,
            high_number: half((associate >> 16) as u16),
        };
        let place = (self.numbers[id.0 as usize] as i32, 0);
        self.of_section[id.0 as usize] = self.add(name, place, 0, pe::IMAGE_SYM_CLASS_STATIC, bytes_of(&details));
        if let Some((comdat, key)) = comdat.zip(own_key) {
            let name = match name {
                Name::Long(offset) if is_named_after => Name::Long(offset + stem.len() as u32 + 1),
                _ => self.name(&[&key.name]),
            };
            self.of_symbol[comdat.signature.0 as usize] = self.add_symbol(key, name);
        }
    }

    fn add_symbol(&mut self, symbol: &Symbol, name: Name) -> u32 {
        let place = match symbol.definition {
            Definition::Undefined => (pe::IMAGE_SYM_UNDEFINED, 0),
            Definition::At(section, offset) => (self.numbers[section.0 as usize] as i32, offset),
            Definition::Absolute(value) => (pe::IMAGE_SYM_ABSOLUTE, value),
            // Microsoft's linker aligns it by its size.
            Definition::Common { align } => (pe::IMAGE_SYM_UNDEFINED, symbol.size.max(align)),
        };
        let ty = if symbol.kind == SymbolKind::Function { pe::IMAGE_SYM_DTYPE_FUNCTION << 4 } else { 0 };
        let is_in_comdat = matches!(symbol.definition, Definition::At(home, _) if self.object[home].comdat.is_some());
        match symbol.binding {
            Binding::Local => self.add(name, place, ty, pe::IMAGE_SYM_CLASS_STATIC, &[]),
            Binding::Weak if !is_in_comdat && !matches!(symbol.definition, Definition::Common { .. }) => {
                self.add_weak(symbol, name, place, ty)
            }
            Binding::Global | Binding::Weak => self.add(name, place, ty, pe::IMAGE_SYM_CLASS_EXTERNAL, &[]),
        }
    }

    /// A weak external is undefined, and names another symbol as its default.
    fn add_weak(&mut self, symbol: &Symbol, name: Name, place: (i32, u64), ty: u16) -> u32 {
        let mark = self.mark.take().unwrap_or_else(|| distinctive_name(self.object));
        let default_name = self.name(&[b".weak.", &symbol.name, b".default.", &mark]);
        self.mark = Some(mark);
        let place = if symbol.definition == Definition::Undefined { (pe::IMAGE_SYM_ABSOLUTE, 0) } else { place };
        let default = self.add(default_name, place, ty, pe::IMAGE_SYM_CLASS_EXTERNAL, &[]);
        let details = pe::ImageAuxSymbolWeak {
            weak_default_sym_index: narrow(default),
            weak_search_type: narrow(pe::IMAGE_WEAK_EXTERN_SEARCH_ALIAS),
        };
        self.add(name, (pe::IMAGE_SYM_UNDEFINED, 0), ty, pe::IMAGE_SYM_CLASS_WEAK_EXTERNAL, bytes_of(&details))
    }

    #[inline]
    fn name(&mut self, pieces: &[&[u8]]) -> Name {
        let start = self.strings.len();
        for piece in pieces {
            self.strings.extend_from_slice(piece);
        }
        // A section's name that starts with a slash would be taken for an offset.
        if (1..=8).contains(&(self.strings.len() - start)) && self.strings[start] != b'/' {
            let name = padded(&self.strings[start..]);
            self.strings.truncate(start);
            return Name::Short(name);
        }
        self.strings.push(0);
        Name::Long(start as u32)
    }

    /// Gives the index of the record. `details` fill the auxiliary ones.
    #[inline]
    fn add(&mut self, name: Name, (section, value): (i32, u64), ty: u16, storage_class: u8, details: &[u8]) -> u32 {
        let name = match name {
            Name::Short(name) => name,
            Name::Long(offset) => (u64::from(offset) << 32).to_le_bytes(),
        };
        let (value, typ, size) = (narrow(value), half(ty), self.record_size());
        let number_of_aux_symbols = details.len().div_ceil(size) as u8;
        if self.is_big {
            let section_number = I32::new(LittleEndian, section);
            let record = pe::ImageSymbolEx { name, value, section_number, typ, storage_class, number_of_aux_symbols };
            self.records.extend_from_slice(bytes_of(&record));
        } else {
            let section_number = half(section as u16);
            let record = pe::ImageSymbol { name, value, section_number, typ, storage_class, number_of_aux_symbols };
            self.records.extend_from_slice(bytes_of(&record));
        }
        let index = self.count;
        self.count += 1 + u32::from(number_of_aux_symbols);
        if !details.is_empty() {
            self.records.extend_from_slice(details);
            self.records.resize(self.count as usize * size, 0);
        }
        index
    }
}

/// A name that no other object defines or, failing that, a hash of this one.
fn distinctive_name(object: &Object) -> Vec<u8> {
    let is_unique = |symbol: &&Symbol| {
        symbol.binding == Binding::Global
            && matches!(symbol.definition, Definition::At(home, _) if !object.may_be_dropped(home))
    };
    if let Some(symbol) = object.symbols.iter().find(is_unique) {
        return symbol.name.to_vec();
    }
    let mut hasher = DefaultHasher::new();
    object.source.hash(&mut hasher);
    for symbol in &object.symbols {
        symbol.name.hash(&mut hasher);
    }
    for section in &object.sections {
        section.bytes.hash(&mut hasher);
    }
    format!("{:016x}", hasher.finish()).into_bytes()
}
