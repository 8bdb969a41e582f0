//! A unit's line table: its files, and a program that gives each address a place in one of them.

use emit::Section;
use emit::leb128::{push_signed, push_unsigned};
use gimli::constants as dw;
use ir::MdId;
use ir::metadata::Key;
use rustc_hash::FxHashMap;

use crate::Description;
use crate::node::Info;
use crate::sections::{Address, Offset, Part, Sections, push_string, set_length};

/// The steps in lines that one byte can make, along with a step in the code.
const LINE_BASE: i64 = -5;
const LINE_RANGE: u64 = 14;
/// How many operands each standard operation has. Those of one byte are numbered after them.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const OPCODE_BASE: u8 = OPERAND_COUNTS.len() as u8 + 1;

pub struct LineTable<'m> {
    unit: Info<'m>,
    /// The number of the unit's own file, which is the first.
    first: u32,
    directories: Vec<&'m [u8]>,
    /// Each with the number of its directory.
    files: Vec<(&'m [u8], usize)>,
    by_directory: FxHashMap<&'m [u8], usize>,
    by_path: FxHashMap<Vec<u8>, u32>,
    by_node: FxHashMap<MdId, u32>,
    program: Vec<u8>,
    /// Where in the program an address is left out.
    holes: Vec<(usize, Address)>,
}

impl<'m> LineTable<'m> {
    pub fn new(unit: Info<'m>, version: u16) -> Self {
        let (directories, files, by_directory, by_path, by_node, program, holes) = Default::default();
        let first = (version < 5).into();
        let mut table = Self { unit, first, directories, files, by_directory, by_path, by_node, program, holes };
        table.add_file(unit.get(Key::file));
        table
    }

    /// The number of a `DIFile`. The unit's own stands in for one that is missing.
    pub fn file(&mut self, id: Option<MdId>) -> u32 {
        let Some(id) = id else { return self.first };
        if let Some(&known) = self.by_node.get(&id) {
            return known;
        }
        let number = Info::new(self.unit.module, id).map_or(self.first, |file| self.add_file(Some(file)));
        self.by_node.insert(id, number);
        number
    }

    fn add_file(&mut self, file: Option<Info<'m>>) -> u32 {
        let (directory, name) = path(file);
        // A front end may split one path in several ways, and a line table should have it once.
        let whole = if name.starts_with(b"/") { name.to_vec() } else { [directory, name].join(&b'/') };
        *self.by_path.entry(whole).or_insert_with(|| {
            let directory = *self.by_directory.entry(directory).or_insert_with(|| {
                self.directories.push(directory);
                self.directories.len() - 1
            });
            self.files.push((name, directory));
            self.first + self.files.len() as u32 - 1
        })
    }

    pub fn add_function(&mut self, address: Address, function: &Description, word: u8) {
        self.program.extend([0, 1 + word, dw::DW_LNE_set_address.0]);
        self.holes.push((self.program.len(), address));
        // The registers of the reader's state machine.
        let (mut offset, mut file, mut line, mut column, mut is_statement) = (0, 1, 1, 0, true);
        let (mut known_file, mut last_stop) = (None, None);
        for row in &function.lines {
            let number = match known_file {
                Some((id, number)) if id == row.file => number,
                _ => known_file.insert((row.file, self.file(row.file))).1,
            };
            if std::mem::replace(&mut file, number) != number {
                self.operation(dw::DW_LNS_set_file, number);
            }
            if std::mem::replace(&mut column, row.column) != row.column {
                self.operation(dw::DW_LNS_set_column, row.column.into());
            }
            // A debugger stops once on each line, and not at each part of it.
            let stops =
                row.line != 0 && (last_stop.replace((file, row.line)) != Some((file, row.line)) || row.ends_prologue);
            if std::mem::replace(&mut is_statement, stops) != stops {
                self.program.push(dw::DW_LNS_negate_stmt.0);
            }
            self.program.extend(row.ends_prologue.then_some(dw::DW_LNS_set_prologue_end.0));
            self.add_row(row.offset - offset, i64::from(row.line) - i64::from(line));
            (offset, line) = (row.offset, row.line);
        }
        self.operation(dw::DW_LNS_advance_pc, function.size - offset);
        self.program.extend([0, 1, dw::DW_LNE_end_sequence.0]);
    }

    fn operation(&mut self, operation: gimli::DwLns, operand: u32) {
        self.program.push(operation.0);
        push_unsigned(&mut self.program, operand.into());
    }

    fn add_row(&mut self, bytes: u32, mut lines: i64) {
        if !(LINE_BASE..LINE_BASE + LINE_RANGE as i64).contains(&lines) {
            self.program.push(dw::DW_LNS_advance_line.0);
            push_signed(&mut self.program, std::mem::take(&mut lines));
        }
        let in_place = OPCODE_BASE + (lines - LINE_BASE) as u8;
        let opcode = u8::try_from(u64::from(in_place) + u64::from(bytes) * LINE_RANGE).unwrap_or_else(|_| {
            self.operation(dw::DW_LNS_advance_pc, bytes);
            in_place
        });
        self.program.push(opcode);
    }

    pub fn write(&self, sections: &mut Sections) -> Offset {
        let (version, word) = (sections.version, sections.word);
        let (out, place) = sections.end_of(Part::Lines);
        let start = out.reserve(4, 1) as usize;
        out.bytes.extend(version.to_le_bytes());
        if version == 5 {
            out.bytes.extend([word, 0]);
        }
        let header = out.reserve(4, 1) as usize;
        // An instruction has one byte or more and is one operation, and a row is a statement at first.
        out.bytes.extend((version >= 4).then_some(1));
        out.bytes.extend([1, 1, LINE_BASE as u8, LINE_RANGE as u8, OPCODE_BASE]);
        out.bytes.extend(OPERAND_COUNTS);
        self.write_files(version, out);
        set_length(&mut out.bytes, header);
        let mut written = 0;
        for &(hole, address) in &self.holes {
            out.bytes.extend_from_slice(&self.program[std::mem::replace(&mut written, hole)..hole]);
            address.write(word, out);
        }
        out.bytes.extend_from_slice(&self.program[written..]);
        set_length(&mut out.bytes, start);
        place
    }

    fn write_files(&self, version: u16, Section { bytes: out, .. }: &mut Section) {
        const PATH: [u8; 2] = [dw::DW_LNCT_path.0 as u8, dw::DW_FORM_string.0 as u8];
        const DIRECTORY: [u8; 2] = [dw::DW_LNCT_directory_index.0 as u8, dw::DW_FORM_udata.0 as u8];
        // DWARF 5 starts a list with its columns and its length, and DWARF 4 ends it with a zero.
        let start_list = |out: &mut Vec<u8>, columns: &[[u8; 2]], length: usize| {
            if version == 5 {
                out.push(columns.len() as u8);
                out.extend(columns.as_flattened());
                push_unsigned(out, length as u64);
            }
        };
        let zero = (version < 5).then_some(0);
        start_list(out, &[PATH], self.directories.len());
        // DWARF 4 takes the first directory from the unit.
        for directory in self.directories[self.first as usize..].iter() {
            push_string(out, directory);
        }
        out.extend(zero);
        start_list(out, &[PATH, DIRECTORY], self.files.len());
        for &(name, directory) in &self.files {
            push_string(out, name);
            push_unsigned(out, directory as u64);
            // Its date and its size are not known.
            out.extend([zero; 2].into_iter().flatten());
        }
        out.extend(zero);
    }
}

/// The directory and the name of a `DIFile`. A line table has no way to say that either is empty.
pub fn path(file: Option<Info<'_>>) -> (&[u8], &[u8]) {
    let part = |key, default| file.map(|file| file.text(key)).filter(|text| !text.is_empty()).unwrap_or(default);
    (part(Key::directory, b"."), part(Key::filename, b"<unknown>"))
}
