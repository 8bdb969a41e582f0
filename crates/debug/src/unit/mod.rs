//! One compilation unit: its tree of entries and its line table.
//!
//! A unit describes all that it refers to, as it would if it had been compiled alone. An entry is made empty when its
//! node is first named and filled in later, so no chain of types can deepen the stack.

mod code;
mod declaration;

use gimli::write::{
    self, Address, AttributeValue, Expression, FileId, LineProgram, LineString, LineStringTable, RangeList,
    StringTable, UnitEntryId,
};
use gimli::{DwAt, DwLang, DwTag, Encoding, LineEncoding, constants as dw};
use ir::MdId;
use ir::metadata::NodeKind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::expression::{Formula, piece};
use crate::node::Info;
use crate::{Description, MAX_DEPTH};

/// A global that holds a variable, or a fragment of one.
pub struct Storage<'m> {
    pub symbol: usize,
    pub is_thread_local: bool,
    pub expression: Option<Info<'m>>,
}

pub struct Unit<'u, 'm> {
    info: Info<'m>,
    tree: write::Unit,
    strings: &'u mut StringTable,
    line_strings: &'u mut LineStringTable,
    /// The entry of each node that has only one, and how deep in the tree it is.
    entries: FxHashMap<MdId, (UnitEntryId, u32)>,
    unfilled: Vec<(Info<'m>, UnitEntryId)>,
    files: FxHashMap<Option<MdId>, FileId>,
    paths: FxHashMap<Vec<u8>, FileId>,
    /// The subprograms that are inlined somewhere. Each has an abstract entry, which its copies refer to.
    inlined: FxHashSet<MdId>,
}

impl<'u, 'm> Unit<'u, 'm> {
    /// `functions` come with their symbols. Gives nothing if there is nothing to describe.
    pub fn build(
        info: Info<'m>,
        encoding: Encoding,
        functions: &[(usize, &Description)],
        storage: &FxHashMap<MdId, Vec<Storage>>,
        strings: &'u mut StringTable,
        line_strings: &'u mut LineStringTable,
    ) -> Option<write::Unit> {
        let (directory, name) = path(info.get("file"));
        let [directory_line, name_line] = [directory, name].map(|text| LineString::new(text, encoding, line_strings));
        let lines = LineProgram::new(encoding, LineEncoding::default(), directory_line, None, name_line, None);
        let scopes = functions.iter().flat_map(|(_, function)| &function.scopes);
        let inlined =
            scopes.filter(|scope| scope.call.is_some() && !scope.code.is_empty()).map(|scope| scope.node).collect();
        let (tree, entries, unfilled, files) =
            (write::Unit::new(encoding, lines), FxHashMap::default(), Vec::new(), FxHashMap::default());
        let mut unit =
            Self { info, tree, strings, line_strings, entries, unfilled, files, paths: FxHashMap::default(), inlined };

        let root = unit.tree.root();
        unit.set_text(root, dw::DW_AT_producer, info.text("producer"));
        unit.set(root, dw::DW_AT_language, AttributeValue::Language(DwLang(info.number("language") as u16)));
        unit.set_text(root, dw::DW_AT_name, name);
        unit.set_text(root, dw::DW_AT_comp_dir, directory);
        for pair in info.list("globals") {
            unit.global(pair, storage);
        }
        functions.iter().for_each(|&(symbol, function)| unit.function(symbol, function));
        if functions.is_empty()
            && !info
                .list("globals")
                .filter_map(|pair| pair.get("var"))
                .any(|variable| storage.contains_key(&variable.id))
            && info.number("isOptimized") != 0
        {
            return None;
        }
        for node in ["enums", "retainedTypes", "imports"].into_iter().flat_map(|list| info.list(list)) {
            unit.entry(node);
        }
        while let Some((node, entry)) = unit.unfilled.pop() {
            unit.fill(node, entry);
        }
        if !functions.is_empty() {
            let range = |&(symbol, function): &(usize, &Description)| write::Range::StartLength {
                begin: Address::Symbol { symbol, addend: 0 },
                length: function.size.into(),
            };
            let ranges = unit.tree.ranges.add(RangeList(functions.iter().map(range).collect()));
            unit.set(root, dw::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
            unit.set(root, dw::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
        }
        Some(unit.tree)
    }

    /// `pair` is a `DIGlobalVariableExpression`.
    fn global(&mut self, pair: Info<'m>, storage: &FxHashMap<MdId, Vec<Storage>>) -> Option<()> {
        let variable = pair.get("var")?.of_kind(NodeKind::GlobalVariable)?;
        let (entry, mut location) = (self.entry(variable)?, Expression::new());
        let Some(parts) = storage.get(&variable.id) else {
            Some(Formula::new(pair.get("expr"))).filter(Formula::is_constant)?.append(&mut location)?;
            self.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(location));
            return Some(());
        };
        let mut parts: Vec<_> = parts.iter().map(|part| (part, Formula::new(part.expression))).collect();
        parts.sort_by_key(|(_, formula)| formula.fragment.as_ref().map(|bits| bits.start));
        let mut reached = 0;
        for (part, formula) in parts {
            if let Some(gap @ 1..) = formula.fragment.as_ref().and_then(|bits| bits.start.checked_sub(reached)) {
                piece(gap, &mut location);
            }
            location.op_addr(Address::Symbol { symbol: part.symbol, addend: 0 });
            if part.is_thread_local {
                // Before this form of the operation, gdb takes an address to be an offset and does not relocate it.
                location.op(dw::DW_OP_GNU_push_tls_address);
            }
            formula.append(&mut location)?;
            let Some(bits) = formula.fragment else { break };
            piece(bits.end - bits.start, &mut location);
            reached = bits.end;
        }
        self.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(location));
        Some(())
    }

    /// The entry of a type, a namespace, a subprogram, a global variable or an import.
    fn entry(&mut self, node: Info<'m>) -> Option<UnitEntryId> {
        Some(self.entry_within(node, 0)?.0)
    }

    fn entry_within(&mut self, node: Info<'m>, nesting: u32) -> Option<(UnitEntryId, u32)> {
        if let Some(&known) = self.entries.get(&node.id) {
            return Some(known);
        }
        let mut outer = || self.entry_within(node.get("scope").filter(|_| nesting < MAX_DEPTH)?, nesting + 1);
        let parent = match node.kind() {
            // What is declared in a block has no code of its own, and serves as well in the function.
            NodeKind::LexicalBlock | NodeKind::LexicalBlockFile => return outer(),
            NodeKind::Subprogram if node.get("declaration").is_some() => None,
            _ => outer(),
        };
        self.add_entry(node, parent.unwrap_or((self.tree.root(), 0)))
    }

    fn add_entry(&mut self, node: Info<'m>, (parent, depth): (UnitEntryId, u32)) -> Option<(UnitEntryId, u32)> {
        // A node that is its own scope has been given an entry on the way here.
        if let Some(&known) = self.entries.get(&node.id) {
            return Some(known);
        }
        let (parent, depth) = if depth < MAX_DEPTH { (parent, depth) } else { (self.tree.root(), 0) };
        let entry = self.add(parent, declaration::tag(node)?);
        self.entries.insert(node.id, (entry, depth + 1));
        self.unfilled.push((node, entry));
        Some((entry, depth + 1))
    }

    fn add(&mut self, parent: UnitEntryId, tag: DwTag) -> UnitEntryId {
        self.tree.add(parent, tag)
    }

    fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.tree.get_mut(entry).set(name, value);
    }

    fn set_flag(&mut self, entry: UnitEntryId, name: DwAt) {
        self.set(entry, name, AttributeValue::FlagPresent);
    }

    fn set_number(&mut self, entry: UnitEntryId, name: DwAt, number: u64) {
        self.set(entry, name, AttributeValue::Udata(number));
    }

    fn set_text(&mut self, entry: UnitEntryId, name: DwAt, text: &[u8]) {
        // A reference to the string table takes four bytes, and a relocation of twenty-four.
        let value = match text.len() {
            0 => return,
            1..8 => AttributeValue::String(text.into()),
            _ => AttributeValue::StringRef(self.strings.add(text)),
        };
        self.set(entry, name, value);
    }

    fn set_reference(&mut self, entry: UnitEntryId, name: DwAt, node: Option<Info<'m>>) {
        if let Some(target) = node.and_then(|node| self.entry(node)) {
            self.set(entry, name, AttributeValue::UnitRef(target));
        }
    }

    /// The number of a `DIFile` in the line table. The unit's own stands in for one that is missing.
    fn file(&mut self, id: Option<MdId>) -> FileId {
        if let Some(&known) = self.files.get(&id) {
            return known;
        }
        let (own, file) = (self.info.get("file"), id.and_then(|id| Info::new(self.info.module, id)));
        // A front end may split one path in several ways, and a line table should have it once.
        let is_own = file.is_none_or(|file| whole_path(path(Some(file))) == whole_path(path(own)));
        let (parts, lines) = (path(if is_own { own } else { file }), &mut self.tree.line_program);
        let number = *self.paths.entry(whole_path(parts)).or_insert_with(|| {
            let [directory, name] =
                [parts.0, parts.1].map(|text| LineString::new(text, lines.encoding(), self.line_strings));
            let directory = lines.add_directory(directory);
            lines.add_file(name, directory, None)
        });
        self.files.insert(id, number);
        number
    }
}

fn whole_path((directory, name): (&[u8], &[u8])) -> Vec<u8> {
    if name.starts_with(b"/") { name.to_vec() } else { [directory, name].join(&b'/') }
}

/// The directory and the name of a `DIFile`. A line table has no way to say that either is empty.
fn path(file: Option<Info<'_>>) -> (&[u8], &[u8]) {
    let part = |name, default| file.map(|file| file.text(name)).filter(|text| !text.is_empty()).unwrap_or(default);
    (part("directory", b"."), part("filename", b"<unknown>"))
}
