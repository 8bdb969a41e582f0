//! Says what is wrong with a module's debug info, so that the writers leave nothing out in silence.
//!
//! Each field that they follow must lead to the right kind of node. Linear in the module's metadata.

use std::collections::BTreeSet;

use ir::metadata::{FieldSpec, Key, NodeKind};
use ir::{MdId, Module};
use rustc_hash::FxHashSet;

use crate::Description;

/// What a field must refer to.
#[derive(Clone, Copy)]
enum Expected {
    Kind(NodeKind),
    Type,
    Scope,
    LocalScope,
    /// A tuple of these, among which may be nulls.
    ListOf(&'static Expected),
    DebugNode,
}

/// A warning for each kind of fault in the module and in its functions.
pub fn faults<'d>(module: &Module, functions: impl Iterator<Item = &'d Description>) -> Vec<String> {
    let mut faults = BTreeSet::new();
    let units = FxHashSet::from_iter(module.metadata.named("llvm.dbg.cu").iter().copied());
    if units.iter().any(|&unit| !Expected::Kind(NodeKind::CompileUnit).fits(module, unit)) {
        faults.insert("`!llvm.dbg.cu` holds something that is not a DICompileUnit".to_owned());
    }
    for function in functions {
        let unit = module.metadata.node(function.subprogram).and_then(|node| node.field(Key::unit).id());
        if let Some(fault) = function.fault {
            faults.insert(fault.to_owned());
        } else if unit.is_none_or(|unit| !units.contains(&unit)) {
            faults.insert("a function's DISubprogram has no `unit` that is in `!llvm.dbg.cu`".to_owned());
        }
    }
    if !units.is_empty() {
        check_fields(module, &mut faults);
    }
    faults.into_iter().map(|fault| format!("some debug info is left out, because {fault}")).collect()
}

fn check_fields(module: &Module, faults: &mut BTreeSet<String>) {
    let mut checks = Vec::from_iter(NodeKind::ALL.iter().map(|&kind| FieldCheck::all_of(kind)));
    module.metadata.nodes().for_each(|node| {
        for check in &mut checks[node.kind as usize] {
            let id = node.fields.get(check.index).id();
            if id.is_none() || std::mem::replace(&mut check.last, id) == id {
                continue;
            }
            if id.is_some_and(|id| !check.expected.fits(module, id)) {
                let (key, owner) = (node.kind.fields()[check.index].key.name(), node.kind.name());
                faults.insert(format!("the `{key}` of a {owner} is not a {}", check.expected.name()));
            }
        }
    });
}

struct FieldCheck {
    index: usize,
    expected: Expected,
    /// What was checked last. Neighbours mostly have the same file, unit and scope.
    last: Option<MdId>,
}

impl FieldCheck {
    fn all_of(kind: NodeKind) -> Vec<Self> {
        let check = |(index, field): (usize, &FieldSpec)| {
            Some(Self { index, expected: Expected::of(kind, field.key)?, last: None })
        };
        kind.fields().iter().enumerate().filter_map(check).collect()
    }
}

impl Expected {
    fn of(owner: NodeKind, key: Key) -> Option<Self> {
        use NodeKind::*;
        Some(match (owner, key) {
            // Macros are not written, and the many locations are checked as they are followed.
            (Macro | MacroFile | Location, _) => return None,
            (LexicalBlock | LexicalBlockFile | LocalVariable, Key::scope) => Self::LocalScope,
            (_, Key::scope) => Self::Scope,
            (_, Key::file) => Self::Kind(File),
            (Subprogram, Key::r#type) => Self::Kind(SubroutineType),
            (_, Key::r#type | Key::baseType | Key::containingType | Key::vtableHolder) => Self::Type,
            (Subprogram, Key::declaration) => Self::Kind(Subprogram),
            (_, Key::unit) => Self::Kind(CompileUnit),
            (_, Key::var) => Self::Kind(GlobalVariable),
            (_, Key::expr) => Self::Kind(Expression),
            (_, Key::types) => Self::ListOf(&Self::Type),
            (_, Key::globals) => Self::ListOf(&Self::Kind(GlobalVariableExpression)),
            (_, Key::elements | Key::enums | Key::imports | Key::templateParams) => Self::ListOf(&Self::DebugNode),
            (_, Key::retainedNodes | Key::retainedTypes) => Self::ListOf(&Self::DebugNode),
            _ => return None,
        })
    }

    #[inline]
    fn fits(self, module: &Module, id: MdId) -> bool {
        let Some(node) = module.metadata.node(id) else { return false };
        let Self::ListOf(item) = self else { return self.admits(node.kind) };
        let is_item = |id| module.metadata.node(id).is_some_and(|node| item.admits(node.kind));
        self.admits(node.kind) && node.references().all(is_item)
    }

    #[inline]
    fn admits(self, kind: NodeKind) -> bool {
        use NodeKind::*;
        match self {
            Self::Kind(wanted) => kind == wanted,
            Self::Type => is_type(kind),
            Self::LocalScope => is_local_scope(kind),
            Self::Scope => {
                is_type(kind)
                    || is_local_scope(kind)
                    || matches!(kind, File | CompileUnit | Namespace | Module | CommonBlock)
            }
            Self::ListOf(_) => kind == Tuple,
            Self::DebugNode => !kind.is_list(),
        }
    }

    fn name(self) -> String {
        match self {
            Self::Kind(kind) => kind.name().into(),
            Self::Type => "type".into(),
            Self::Scope => "scope".into(),
            Self::LocalScope => "DISubprogram or a lexical block".into(),
            Self::ListOf(item) => format!("list in which each is a {}", item.name()),
            Self::DebugNode => "node of debug info".into(),
        }
    }
}

fn is_type(kind: NodeKind) -> bool {
    use NodeKind::*;
    matches!(
        kind,
        BasicType | FixedPointType | StringType | DerivedType | SubrangeType | CompositeType | SubroutineType
    )
}

pub fn is_local_scope(kind: NodeKind) -> bool {
    matches!(kind, NodeKind::Subprogram | NodeKind::LexicalBlock | NodeKind::LexicalBlockFile)
}
