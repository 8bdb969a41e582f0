//! One function's lines and scopes. Linear in its code, times the depth of its scopes.

use std::cell::Cell;
use std::ops::Range;

use ir::metadata::{Key, NodeKind};
use ir::{Function, MdId, MdKind, Module};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::faults::is_local_scope;
use crate::node::Info;
use crate::variable::{self, Variable};
use crate::{CodeMap, MAX_DEPTH};

/// About how many stretches of code there are for each scope.
const ORIGINS_PER_SCOPE: usize = 4;

/// All that DWARF says about one function's code.
pub struct Description {
    pub(crate) subprogram: MdId,
    pub(crate) size: u32,
    pub(crate) lines: Vec<Line>,
    /// Each comes after its parent. The first is the function itself.
    pub(crate) scopes: Vec<Scope>,
    /// By scope, with parameters first and in order.
    pub(crate) variables: Vec<Variable>,
    /// What is wrong with the function's own debug info, if anything.
    pub(crate) fault: Option<&'static str>,
}

/// A row of the line table.
#[derive(Clone, Copy)]
pub struct Line {
    pub offset: u32,
    pub file: Option<MdId>,
    /// Zero for code that belongs to no line.
    pub line: u32,
    pub column: u16,
    pub ends_prologue: bool,
}

pub struct Scope {
    pub parent: usize,
    /// A lexical block or a subprogram.
    pub node: MdId,
    /// For an inlined subprogram, the `DILocation` of the call.
    pub call: Option<MdId>,
    pub code: SmallVec<[Range<u32>; 2]>,
    depth: u32,
}

/// What should be the function's `DISubprogram`, unless its unit wants no debug info.
fn subprogram<'m>(module: &'m Module, function: &Function) -> Option<Info<'m>> {
    let subprogram = Info::new(module, function.own_attachment(module, MdKind::DBG)?)?;
    let unit = subprogram.get(Key::unit).and_then(|unit| unit.of_kind(NodeKind::CompileUnit));
    unit.is_none_or(|unit| unit.number(Key::emissionKind) != 0).then_some(subprogram)
}

/// Whether a function has debug info, so that its target has to make a [`CodeMap`].
pub fn is_described(module: &Module, function: &Function) -> bool {
    subprogram(module, function).is_some()
}

impl Description {
    pub fn new(module: &Module, function: &Function, mut map: CodeMap) -> Option<Self> {
        if map.size == 0 {
            return None;
        }
        let subprogram = subprogram(module, function)?;
        let whole = Scope { parent: 0, node: subprogram.id, call: None, code: SmallVec::new(), depth: 0 };
        let mut scopes = Scopes { module, list: vec![whole], known: FxHashMap::default(), fault: Cell::new(None) };
        scopes.known.reserve(map.origins.len() / ORIGINS_PER_SCOPE);
        let lines = lines(function, subprogram, &map, &mut scopes);
        scopes.list[0].code = std::iter::once(0..map.size).collect();
        let variables = variable::locate_all(module, function, &mut map, &scopes);
        if subprogram.kind() != NodeKind::Subprogram {
            scopes.complain("a function's `!dbg` is not a DISubprogram");
        }
        let Scopes { list: scopes, fault, .. } = scopes;
        Some(Self { subprogram: subprogram.id, size: map.size, lines, scopes, variables, fault: fault.get() })
    }
}

/// Makes the rows of the line table, and gives each scope its code.
fn lines(function: &Function, subprogram: Info, map: &CodeMap, scopes: &mut Scopes) -> Vec<Line> {
    let (file, line) = (subprogram.node.field(Key::file).id(), subprogram.number(Key::scopeLine) as u32);
    let line = if line == 0 { subprogram.number(Key::line) as u32 } else { line };
    let mut lines = Vec::with_capacity(1 + map.origins.len());
    lines.push(Line { offset: 0, file, line, column: 0, ends_prologue: false });
    let (mut scope, mut scope_start, mut scope_key) = (0, 0, None);
    let (mut block, mut in_prologue) = (Some(function.entry()), true);
    for (index, &(offset, origin)) in map.origins.iter().enumerate() {
        if offset == map.origins.get(index + 1).map_or(map.size, |next| next.0) {
            continue;
        }
        let last = lines[lines.len() - 1];
        let own_block = origin.and_then(|id| function.block_of(id));
        let starts_block = std::mem::replace(&mut block, own_block) != own_block && !in_prologue;
        let mut row = Line { offset, ends_prologue: false, ..last };
        match origin.and_then(|id| function.notes.debug_loc(id)) {
            Some(location) => {
                let key = (location.scope, location.inlined_at);
                if scope_key.replace(key) != Some(key) {
                    let inner = scopes.find_or_add(key, 0);
                    row.file =
                        Info::new(scopes.module, location.scope).and_then(|scope| scope.node.field(Key::file).id());
                    if inner != scope {
                        scopes.cover(std::mem::replace(&mut scope, inner), scope_start..offset);
                        scope_start = offset;
                    }
                }
                (row.line, row.column) = (location.line, location.column);
                row.ends_prologue = location.line != 0 && std::mem::take(&mut in_prologue);
            }
            // Code with no location goes with what is before it, unless control does not come from there.
            None if starts_block => (row.line, row.column) = (0, 0),
            None => {}
        }
        if row.ends_prologue || (row.file, row.line, row.column) != (last.file, last.line, last.column) {
            lines.push(row);
        }
    }
    scopes.cover(scope, scope_start..map.size);
    lines
}

/// A lexical scope, and the `DILocation` that it was inlined at.
pub type ScopeKey = (MdId, Option<MdId>);

pub struct Scopes<'m> {
    module: &'m Module,
    pub list: Vec<Scope>,
    known: FxHashMap<ScopeKey, usize>,
    fault: Cell<Option<&'static str>>,
}

impl Scopes<'_> {
    /// Notes a fault in the function's debug info.
    pub fn complain(&self, fault: &'static str) {
        self.fault.set(Some(fault));
    }

    /// The scope, if any code is in it.
    pub fn find(&self, (mut scope, call): ScopeKey) -> Option<usize> {
        for _ in 0..MAX_DEPTH {
            let info = Info::new(self.module, scope)?;
            match info.kind() {
                NodeKind::LexicalBlockFile => scope = info.get(Key::scope)?.id,
                NodeKind::Subprogram if call.is_none() => return Some(0),
                _ => break,
            }
        }
        self.known.get(&(scope, call)).copied().filter(|&index| !self.list[index].code.is_empty())
    }

    fn find_or_add(&mut self, key @ (node, call): ScopeKey, depth: u32) -> usize {
        if let Some(&index) = self.known.get(&key) {
            return index;
        }
        if depth >= MAX_DEPTH {
            return 0;
        }
        let Some(info) = Info::new(self.module, node).filter(|info| is_local_scope(info.kind())) else {
            self.complain("the `scope` of a DILocation is not a DISubprogram or a lexical block");
            return 0;
        };
        if info.kind() == NodeKind::Subprogram && call.is_none() && node != self.list[0].node {
            self.complain("an instruction's DILocation is in another function's DISubprogram, and has no `inlinedAt`");
        }
        let outer = match info.kind() {
            NodeKind::Subprogram => call.and_then(|call| Info::new(self.module, call)).and_then(location_key),
            _ => info.get(Key::scope).map(|scope| (scope.id, call)),
        };
        if call.is_some() && outer.is_none() {
            self.complain("the `inlinedAt` of a DILocation is not a DILocation");
        }
        let mut index = outer.map_or(0, |outer| self.find_or_add(outer, depth + 1));
        let is_scope = outer.is_some() && matches!(info.kind(), NodeKind::Subprogram | NodeKind::LexicalBlock);
        if is_scope && self.list[index].depth < MAX_DEPTH {
            let call = if info.kind() == NodeKind::Subprogram { call } else { None };
            let depth = self.list[index].depth + 1;
            self.list.push(Scope { parent: index, node, call, code: SmallVec::new(), depth });
            index = self.list.len() - 1;
        }
        self.known.insert(key, index);
        index
    }

    /// Adds code to a scope and to those around it.
    fn cover(&mut self, mut index: usize, code: Range<u32>) {
        while index != 0 && !code.is_empty() {
            let scope = &mut self.list[index];
            match scope.code.last_mut() {
                Some(last) if last.end == code.start => last.end = code.end,
                _ => scope.code.push(code.clone()),
            }
            index = scope.parent;
        }
    }
}

/// The scope of a `DILocation`, which may be distinct.
pub fn location_key(location: Info) -> Option<ScopeKey> {
    let node = location.of_kind(NodeKind::Location)?.node;
    Some((node.field(Key::scope).id()?, node.field(Key::inlinedAt).id()))
}
