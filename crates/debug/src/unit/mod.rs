//! One compilation unit: its tree of entries and its line table.
//!
//! A unit describes all that it refers to, as it would if it had been compiled alone. An entry is made empty when its
//! node is first named and filled in later, so no chain of types can deepen the stack.

mod code;
mod declaration;

use emit::Section;
use gimli::{DwAt, constants as dw};
use ir::MdId;
use ir::metadata::{Field, Key, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::expression::{Expression, Formula};
use crate::lines::{LineTable, path};
use crate::node::Info;
use crate::sections::{Address, Sections};
use crate::split::Split;
use crate::tree::{EntryId, Tree, Value};
use crate::{Description, MAX_DEPTH};

/// A global that holds a variable, or a fragment of one.
pub struct Storage<'m> {
    pub address: Address,
    pub expression: Option<Info<'m>>,
}

/// How each string of the module has been written, unless it is empty.
type Strings = FxHashMap<MdId, Option<Value>>;

pub struct Unit<'u, 'm, 'o, 'n> {
    info: Info<'m>,
    tree: Tree,
    lines: LineTable<'m>,
    sections: &'u mut Sections<'o, 'n>,
    split: Option<Split<'m>>,
    strings: &'u mut Strings,
    /// The entry of each node that has only one, and how deep in the tree it is.
    entries: FxHashMap<MdId, (EntryId, u32)>,
    unfilled: Vec<(Info<'m>, EntryId)>,
    /// The subprograms that are inlined somewhere. Each has an abstract entry, which its copies refer to.
    inlined: FxHashSet<MdId>,
}

impl<'u, 'm, 'o, 'n> Unit<'u, 'm, 'o, 'n> {
    /// With the name of a file, gives the sections that are to go there.
    pub fn write(
        info: Info<'m>,
        functions: &[(Address, &Description)],
        storage: &FxHashMap<MdId, Vec<Storage>>,
        sections: &'u mut Sections<'o, 'n>,
        strings: &'u mut Strings,
        split_name: Option<&'m [u8]>,
    ) -> Vec<Section> {
        let scopes = functions.iter().flat_map(|(_, function)| &function.scopes);
        let inlined =
            scopes.filter(|scope| scope.call.is_some() && !scope.code.is_empty()).map(|scope| scope.node).collect();
        // Types and declarations take about as many entries again as code does.
        let room = 2 * functions.iter().map(|(_, it)| it.scopes.len() + it.variables.len()).sum::<usize>();
        let (mut tree, lines) = (Tree::with_room(room), LineTable::new(info, sections.version));
        let (entries, unfilled) = (FxHashMap::with_capacity_and_hasher(room / 2, Default::default()), Vec::new());
        strings.reserve(room / 4);
        let mut split = split_name.map(|name| Split::new(name, sections));
        if let Some(split) = &mut split {
            split.open(&mut tree);
        }
        let mut unit = Self { info, tree, lines, sections, split, strings, entries, unfilled, inlined };

        let (root, (directory, name)) = (unit.tree.root, path(info.get(Key::file)));
        unit.set_text(root, dw::DW_AT_producer, info.node.field(Key::producer));
        unit.set_number(root, dw::DW_AT_language, info.number(Key::language) & 0xffff);
        let name = unit.string(name);
        unit.tree.set(root, dw::DW_AT_name, name);
        let mut skeleton = split_name.map(|_| Tree::with_room(1));
        let directory = Value::String(unit.sections.string(directory));
        skeleton.as_mut().unwrap_or(&mut unit.tree).set(root, dw::DW_AT_comp_dir, directory);
        for pair in info.list(Key::globals) {
            unit.global(pair, storage);
        }
        for &(address, function) in functions.iter() {
            unit.function(address, function);
        }
        for node in [Key::enums, Key::retainedTypes, Key::imports].into_iter().flat_map(|list| info.list(list)) {
            unit.entry(node);
        }
        while let Some((node, entry)) = unit.unfilled.pop() {
            unit.fill(node, entry);
        }
        let Self { mut tree, lines, sections, split, .. } = unit;
        let linked = skeleton.as_mut().unwrap_or(&mut tree);
        if !functions.is_empty() {
            let ranges = sections.functions(functions.iter().map(|&(address, function)| (address, function.size)));
            linked.set(root, dw::DW_AT_low_pc, Value::Address(None));
            linked.set(root, dw::DW_AT_ranges, Value::Table(ranges));
        }
        linked.set(root, dw::DW_AT_stmt_list, Value::Table(lines.write(sections)));
        let Some((split, skeleton)) = split.zip(skeleton) else {
            tree.write(sections, dw::DW_UT_compile, None);
            return Vec::new();
        };
        split.finish(&tree, skeleton, sections)
    }

    #[inline]
    fn string(&mut self, text: &[u8]) -> Value {
        match &mut self.split {
            Some(split) => split.string(text),
            None => Value::String(self.sections.string(text)),
        }
    }

    /// `pair` is a `DIGlobalVariableExpression`.
    fn global(&mut self, pair: Info<'m>, storage: &FxHashMap<MdId, Vec<Storage>>) -> Option<()> {
        let variable = pair.get(Key::var)?.of_kind(NodeKind::GlobalVariable)?;
        let (entry, mut location, mut holes) = (self.entry(variable)?, Expression::default(), Vec::new());
        let Some(parts) = storage.get(&variable.id) else {
            Some(Formula::new(pair.get(Key::expr))).filter(Formula::is_constant)?.append(&mut location)?;
            self.tree.set_expression(entry, dw::DW_AT_location, &location, &holes);
            return Some(());
        };
        let mut parts: Vec<_> = parts.iter().map(|part| (part, Formula::new(part.expression))).collect();
        parts.sort_by_key(|(_, formula)| formula.fragment.as_ref().map(|bits| bits.start));
        let mut reached = 0;
        for (part, formula) in parts {
            if let Some(gap @ 1..) = formula.fragment.as_ref().and_then(|bits| bits.start.checked_sub(reached)) {
                location.piece(gap);
            }
            if let Some(split) = &mut self.split {
                split.push_address(part.address, &mut location);
            } else {
                location.op(dw::DW_OP_addr);
                holes.push((location.bytes().len(), part.address));
            }
            if part.address.is_thread_local {
                // Before this form of the operation, gdb takes an address to be an offset and does not relocate it.
                location.op(dw::DW_OP_GNU_push_tls_address);
            }
            formula.append(&mut location)?;
            let Some(bits) = formula.fragment else { break };
            location.piece(bits.end - bits.start);
            reached = bits.end;
        }
        self.tree.set_expression(entry, dw::DW_AT_location, &location, &holes);
        Some(())
    }

    /// The entry of a type, a namespace, a subprogram, a global variable or an import.
    fn entry(&mut self, node: Info<'m>) -> Option<EntryId> {
        Some(self.entry_within(node, 0)?.0)
    }

    fn entry_within(&mut self, node: Info<'m>, nesting: u32) -> Option<(EntryId, u32)> {
        if let Some(&known) = self.entries.get(&node.id) {
            return Some(known);
        }
        let mut outer =
            || if nesting < MAX_DEPTH { self.entry_within(node.get(Key::scope)?, nesting + 1) } else { None };
        let parent = match node.kind() {
            // What is declared in a block has no code of its own, and serves as well in the function.
            NodeKind::LexicalBlock | NodeKind::LexicalBlockFile => return outer(),
            NodeKind::Subprogram if node.get(Key::declaration).is_some() => None,
            _ => outer(),
        };
        self.add_entry(node, parent.unwrap_or((self.tree.root, 0)))
    }

    fn add_entry(&mut self, node: Info<'m>, (parent, depth): (EntryId, u32)) -> Option<(EntryId, u32)> {
        // A node that is its own scope has been given an entry on the way here.
        if let Some(&known) = self.entries.get(&node.id) {
            return Some(known);
        }
        let (parent, depth) = if depth < MAX_DEPTH { (parent, depth) } else { (self.tree.root, 0) };
        let entry = self.tree.add(parent, declaration::tag(node)?);
        self.entries.insert(node.id, (entry, depth + 1));
        self.unfilled.push((node, entry));
        Some((entry, depth + 1))
    }

    fn set_flag(&mut self, entry: EntryId, name: DwAt) {
        self.tree.set(entry, name, Value::Flag);
    }

    fn set_number(&mut self, entry: EntryId, name: DwAt, number: u64) {
        self.tree.set(entry, name, Value::Unsigned(number));
    }

    fn set_text(&mut self, entry: EntryId, name: DwAt, field: Field) {
        let Some(id) = field.id() else { return };
        // A reference to the string table takes four bytes, and a relocation of twenty-four.
        let value = *self.strings.entry(id).or_insert_with(|| match self.info.text_of(field) {
            [] => None,
            text if text.len() < 8 => Some(Value::ShortString(std::array::from_fn(|at| *text.get(at).unwrap_or(&0)))),
            text if let Some(split) = &mut self.split => Some(split.string(text)),
            text => Some(Value::String(self.sections.string(text))),
        });
        if let Some(value) = value {
            self.tree.set(entry, name, value);
        }
    }

    fn set_reference(&mut self, entry: EntryId, name: DwAt, field: Field) {
        let Some(id) = field.id() else { return };
        // Most are known, and then the node itself need not be fetched.
        let known = self.entries.get(&id).map(|known| known.0);
        if let Some(target) = known.or_else(|| self.entry(Info::new(self.info.module, id)?)) {
            self.tree.set(entry, name, Value::Entry(target));
        }
    }

    fn set_file(&mut self, entry: EntryId, name: DwAt, file: Option<MdId>) {
        let number = self.lines.file(file);
        self.set_number(entry, name, number.into());
    }
}
