//! CodeView's functions and line tables. It has no types and no variables here.
//!
//! A section is a list of subsections. The first section has the files, and a function in a comdat has a section of its own
//! there. Inlined code counts as the line of its outermost call.

use emit::{Base, DebugTable, Object, RelocationKind, Section, SectionKind};
use gimli::constants as dw;
use ir::metadata::Key;
use ir::{MdId, Module};
use rustc_hash::FxHashMap;

use crate::function::Line;
use crate::lines::path;
use crate::node::Info;
use crate::sections::push_string;
use crate::{Address, Description, MAX_DEPTH};

const VERSION: u32 = 4;

/// The kinds of subsection.
const SYMBOLS: u32 = 0xf1;
const LINES: u32 = 0xf2;
const STRINGS: u32 = 0xf3;
const FILES: u32 = 0xf4;

/// The kinds of symbol.
const END: u16 = 0x0006;
const OBJECT_NAME: u16 = 0x1101;
const LOCAL_PROCEDURE: u16 = 0x110f;
const GLOBAL_PROCEDURE: u16 = 0x1110;
const COMPILER: u16 = 0x113c;

const X86_64: u16 = 0xd0;
const LONGEST_NAME: usize = 0xf000;
const IS_STATEMENT: u32 = 1 << 31;
const LAST_LINE: u32 = 0xf0_0000;

pub fn write_code_view(module: &Module, functions: &[(Address, Description)], object: &mut Object) {
    let Some(unit) = module.metadata.named("llvm.dbg.cu").first().and_then(|&id| Info::new(module, id)) else { return };
    let (mut first, mut files) = (new_section(), Files { strings: vec![0], ..Files::default() });
    subsection(&mut first, SYMBOLS, |out| write_unit(unit, out));
    let mut apart = Vec::new();
    for (address, function) in functions {
        let Some(subprogram) = Info::new(module, function.subprogram) else { continue };
        let out = match address.target {
            Base::Section(text) if let comdat @ Some(_) = object[text].comdat => {
                apart.push_mut(Section { comdat, ..new_section() })
            }
            _ => &mut first,
        };
        subsection(out, SYMBOLS, |out| write_procedure(subprogram, *address, function.size, out));
        subsection(out, LINES, |out| write_lines(module, *address, function, &mut files, out));
    }
    subsection(&mut first, FILES, |out| out.bytes.extend(&files.entries));
    subsection(&mut first, STRINGS, |out| out.bytes.extend(&files.strings));
    object.add_section(first);
    object.sections.extend(apart);
}

fn new_section() -> Section {
    Section {
        align: 4,
        bytes: VERSION.to_le_bytes().into(),
        ..Section::usual(SectionKind::Debug(DebugTable::CodeView))
    }
}

fn push_words<const N: usize>(out: &mut Section, words: [u32; N]) {
    out.bytes.extend(words.map(u32::to_le_bytes).as_flattened());
}

fn push_address(out: &mut Section, Address { target, addend, .. }: Address) {
    out.append_reference(RelocationKind::SectionOffset32, (target, addend));
    out.append_reference(RelocationKind::SectionNumber, (target, 0));
}

fn subsection(out: &mut Section, kind: u32, body: impl FnOnce(&mut Section)) {
    push_words(out, [kind, 0]);
    let start = out.bytes.len();
    body(out);
    crate::sections::set_length(&mut out.bytes, start - 4);
    out.reserve(0, 4);
}

fn symbol(out: &mut Section, kind: u16, body: impl FnOnce(&mut Section)) {
    let start = out.reserve(2, 1) as usize;
    out.bytes.extend(kind.to_le_bytes());
    body(out);
    let length = out.reserve(0, 4) as usize - start - 2;
    out.bytes[start..start + 2].copy_from_slice(&(length as u16).to_le_bytes());
}

fn push_name(out: &mut Section, name: &[u8]) {
    push_string(&mut out.bytes, &name[..name.len().min(LONGEST_NAME)]);
}

fn write_unit(unit: Info, out: &mut Section) {
    let language = match dw::DwLang(unit.number(Key::language) as u16) {
        dw::DW_LANG_C_plus_plus
        | dw::DW_LANG_C_plus_plus_03
        | dw::DW_LANG_C_plus_plus_11
        | dw::DW_LANG_C_plus_plus_14 => 1,
        dw::DW_LANG_Rust => 0x15,
        _ => 0,
    };
    symbol(out, OBJECT_NAME, |out| push_words(out, [0, 0]));
    symbol(out, COMPILER, |out| {
        push_words(out, [language]);
        out.bytes.extend(X86_64.to_le_bytes());
        // The versions of the front end and of the back end.
        out.reserve(16, 1);
        push_name(out, unit.text(Key::producer));
    });
}

fn write_procedure(subprogram: Info, address: Address, size: u32, out: &mut Section) {
    const IS_LOCAL: u64 = 4;
    let kind = if subprogram.number(Key::spFlags) & IS_LOCAL != 0 { LOCAL_PROCEDURE } else { GLOBAL_PROCEDURE };
    symbol(out, kind, |out| {
        // Three links that the linker fills in, the size, the ends of the prologue and of the body, and no type.
        push_words(out, [0, 0, 0, size, 0, 0, 0]);
        push_address(out, address);
        out.bytes.push(0);
        push_name(out, &qualified_name(subprogram));
    });
    symbol(out, END, |_| {});
}

/// With the names of the namespaces and the classes that it is in.
fn qualified_name(subprogram: Info) -> Vec<u8> {
    let scopes = std::iter::successors(Some(subprogram), |inner| inner.get(Key::scope)).take(MAX_DEPTH as usize);
    let mut names = Vec::from_iter(scopes.map(|scope| scope.text(Key::name)).filter(|name| !name.is_empty()));
    names.reverse();
    if names.is_empty() { subprogram.text(Key::linkageName).into() } else { names.join(&b"::"[..]) }
}

fn write_lines(module: &Module, address: Address, function: &Description, files: &mut Files, out: &mut Section) {
    push_address(out, address);
    // It has no columns.
    out.bytes.extend([0, 0]);
    push_words(out, [function.size]);
    let mut rows = outer_lines(module, function);
    rows.retain(|row| (1..LAST_LINE).contains(&row.line));
    rows.dedup_by_key(|row| (row.file, row.line));
    for run in rows.chunk_by(|first, second| first.file == second.file) {
        push_words(out, [files.offset(module, run[0].file), run.len() as u32, 12 + 8 * run.len() as u32]);
        for row in run {
            push_words(out, [row.offset, row.line | IS_STATEMENT]);
        }
    }
}

/// The rows, of which those in inlined code have the place of the outermost call.
fn outer_lines(module: &Module, function: &Description) -> Vec<Line> {
    let (mut rows, mut is_inlined) = (function.lines.clone(), vec![false; function.scopes.len()]);
    for (index, scope) in function.scopes.iter().enumerate().skip(1) {
        is_inlined[index] = is_inlined[scope.parent] || scope.call.is_some();
        let Some(call) = scope.call.and_then(|call| Info::new(module, call)) else { continue };
        if is_inlined[scope.parent] {
            continue;
        }
        let (file, line) =
            (call.get(Key::scope).and_then(|it| it.node.field(Key::file).id()), call.number(Key::line) as u32);
        for code in &scope.code {
            let [start, end] = [code.start, code.end].map(|offset| rows.partition_point(|row| row.offset < offset));
            for row in &mut rows[start..end] {
                (row.file, row.line) = (file, line);
            }
        }
    }
    rows
}

/// The subsection of files, and that of their names.
#[derive(Default)]
struct Files {
    entries: Vec<u8>,
    strings: Vec<u8>,
    offsets: FxHashMap<Option<MdId>, u32>,
}

impl Files {
    /// That of a `DIFile`'s entry, which has no checksum.
    fn offset(&mut self, module: &Module, file: Option<MdId>) -> u32 {
        *self.offsets.entry(file).or_insert_with(|| {
            let (offset, (directory, name)) = (self.entries.len(), path(file.and_then(|id| Info::new(module, id))));
            self.entries.extend([self.strings.len() as u32, 0].map(u32::to_le_bytes).as_flattened());
            if !matches!(name, [b'/' | b'\\', ..] | [_, b':', ..]) {
                self.strings.extend(directory);
                self.strings.push(if directory.starts_with(b"/") { b'/' } else { b'\\' });
            }
            push_string(&mut self.strings, name);
            offset as u32
        })
    }
}
