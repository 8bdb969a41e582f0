//! Says what is wrong with a module's debug info, so that the writers leave nothing out in silence.
//!
//! Each field that they follow must lead to the right kind of node. Linear in the module's metadata.

use std::collections::BTreeSet;

use ir::metadata::{Key, Node, NodeKind};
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
        for node in module.metadata.nodes().filter(|node| !node.kind.is_list()) {
            check_fields(module, node, &mut faults);
        }
    }
    faults.into_iter().map(|fault| format!("some debug info is left out, because {fault}")).collect()
}

fn check_fields(module: &Module, node: &Node, faults: &mut BTreeSet<String>) {
    for (index, field) in node.fields.present() {
        if let Some(id) = field.id()
            && let key = node.kind.fields()[index].key
            && let Some(expected) = Expected::of(node.kind, key)
            && !expected.fits(module, id)
        {
            faults.insert(format!("the `{}` of a {} is not a {}", key.name(), node.kind.name(), expected.name()));
        }
    }
}

impl Expected {
    fn of(owner: NodeKind, key: Key) -> Option<Self> {
        use NodeKind::*;
        Some(match (owner, key) {
            (Macro | MacroFile, _) => return None,
            (Location | LexicalBlock | LexicalBlockFile | LocalVariable, Key::scope) => Self::LocalScope,
            (_, Key::scope) => Self::Scope,
            (_, Key::file) => Self::Kind(File),
            (Subprogram, Key::r#type) => Self::Kind(SubroutineType),
            (_, Key::r#type | Key::baseType | Key::containingType | Key::vtableHolder) => Self::Type,
            (Subprogram, Key::declaration) => Self::Kind(Subprogram),
            (_, Key::unit) => Self::Kind(CompileUnit),
            (_, Key::inlinedAt) => Self::Kind(Location),
            (_, Key::var) => Self::Kind(GlobalVariable),
            (_, Key::expr) => Self::Kind(Expression),
            (_, Key::types) => Self::ListOf(&Self::Type),
            (_, Key::globals) => Self::ListOf(&Self::Kind(GlobalVariableExpression)),
            (_, Key::elements | Key::enums | Key::imports | Key::templateParams) => Self::ListOf(&Self::DebugNode),
            (_, Key::retainedNodes | Key::retainedTypes) => Self::ListOf(&Self::DebugNode),
            _ => return None,
        })
    }

    fn fits(self, module: &Module, id: MdId) -> bool {
        use NodeKind::*;
        let Some(node) = module.metadata.node(id) else { return false };
        match self {
            Self::Kind(kind) => node.kind == kind,
            Self::Type => is_type(node.kind),
            Self::LocalScope => is_local_scope(node.kind),
            Self::Scope => {
                is_type(node.kind)
                    || is_local_scope(node.kind)
                    || matches!(node.kind, File | CompileUnit | Namespace | Module | CommonBlock)
            }
            Self::ListOf(item) => node.kind == Tuple && node.references().all(|id| item.fits(module, id)),
            Self::DebugNode => !node.kind.is_list(),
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
