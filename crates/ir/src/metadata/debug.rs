//! The debug info that a function keeps beside its instructions: locations, and records such as `#dbg_value`.
//!
//! Neither is a use of a value, and neither may change the code.

use super::{Field, Md, MdId, Metadata, Node, NodeKind};
use crate::Value;

/// An instruction's `!dbg`: the fields of a `DILocation`, held in place so that reading one touches no shared table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DebugLoc {
    pub line: u32,
    pub column: u16,
    pub is_implicit: bool,
    pub atom_rank: u8,
    pub atom_group: u32,
    pub scope: MdId,
    pub inlined_at: Option<MdId>,
}

impl DebugLoc {
    /// A whole line of a scope. Line 0 is none in particular.
    pub fn at(scope: MdId, line: u32) -> Self {
        Self { line, column: 0, is_implicit: false, atom_rank: 0, atom_group: 0, scope, inlined_at: None }
    }

    /// The location that a node describes. `None` if it is no `DILocation`, or one that only a node can hold, such as a
    /// distinct one: that stays an ordinary attachment of kind `dbg`.
    pub fn from_node(node: &Node) -> Option<Self> {
        let (NodeKind::Location, false) = (node.kind, node.distinct) else { return None };
        let [line, column, scope, inlined_at, is_implicit, atom_group, atom_rank] =
            std::array::from_fn(|index| node.fields.get(index));
        let number = |field: Field| field.int().unwrap_or(0);
        Some(Self {
            line: number(line).try_into().ok()?,
            column: number(column).try_into().ok()?,
            is_implicit: number(is_implicit) != 0,
            atom_rank: number(atom_rank).try_into().ok()?,
            atom_group: number(atom_group).try_into().ok()?,
            scope: scope.id()?,
            inlined_at: inlined_at.id(),
        })
    }

    pub fn to_node(self) -> Node {
        let fields = [
            Field::Int(self.line.into()),
            Field::Int(self.column.into()),
            Field::Ref(self.scope),
            self.inlined_at.into(),
            Field::Int(self.is_implicit.into()),
            Field::Int(self.atom_group.into()),
            Field::Int(self.atom_rank.into()),
        ];
        Node::new(NodeKind::Location, false, &fields)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugRecordKind {
    Value,
    Declare,
    DeclareValue,
    Assign,
    Label,
}

impl DebugRecordKind {
    /// The kind that text calls `#dbg_name`, and that was once the intrinsic `llvm.dbg.name`.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        let kinds = [Self::Value, Self::Declare, Self::DeclareValue, Self::Assign, Self::Label];
        kinds.into_iter().find(|kind| kind.name().as_bytes() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Value => "value",
            Self::Declare => "declare",
            Self::DeclareValue => "declare_value",
            Self::Assign => "assign",
            Self::Label => "label",
        }
    }
}

/// Where a record says that a variable, or its address, is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DebugOperand {
    /// `!{}`: nowhere.
    Empty,
    Value(Value),
    /// `!DIArgList(...)`.
    List(Box<[Value]>),
}

impl DebugOperand {
    /// The operand that a piece of metadata stands for, if it is a value, an argument list or an empty tuple.
    pub fn from_metadata(table: &Metadata, id: MdId) -> Option<Self> {
        match table.get(id) {
            Md::Value(value) => Some(Self::Value(*value)),
            Md::Node(node) if node.kind == NodeKind::ArgList => {
                node.references().map(|id| table.value(id)).collect::<Option<_>>().map(Self::List)
            }
            Md::Node(node) if node.kind == NodeKind::Tuple && node.fields.is_empty() => Some(Self::Empty),
            _ => None,
        }
    }

    pub fn to_metadata(&self, table: &Metadata) -> MdId {
        let wrap = |&value: &Value| table.add(Md::Value(value));
        match self {
            Self::Empty => table.add_node(Node::tuple([])),
            Self::Value(value) => wrap(value),
            Self::List(values) => table.add_node(Node::new(
                NodeKind::ArgList,
                false,
                &Vec::from_iter(values.iter().map(wrap).map(Field::Ref)),
            )),
        }
    }

    pub fn values(&self) -> &[Value] {
        match self {
            Self::Empty => &[],
            Self::Value(value) => std::slice::from_ref(value),
            Self::List(values) => values,
        }
    }

    pub fn values_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Empty => &mut [],
            Self::Value(value) => std::slice::from_mut(value),
            Self::List(values) => values,
        }
    }
}

/// What `#dbg_assign` has beyond `#dbg_value`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugAssign {
    pub id: MdId,
    pub address: DebugOperand,
    pub address_expression: MdId,
}

/// A `#dbg_` record, which stands before an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugRecord {
    pub kind: DebugRecordKind,
    /// Empty for a label.
    pub operand: DebugOperand,
    /// The `DILocalVariable`, or the `DILabel`.
    pub variable: MdId,
    /// The `DIExpression`. A label has none.
    pub expression: Option<MdId>,
    pub assign: Option<Box<DebugAssign>>,
    /// The `DILocation`.
    pub location: MdId,
}

impl DebugRecord {
    /// The nodes that the record refers to.
    pub fn nodes(&self) -> impl Iterator<Item = MdId> {
        let assign = self.assign.iter().flat_map(|assign| [assign.id, assign.address_expression]);
        [self.variable].into_iter().chain(self.expression).chain(assign).chain([self.location])
    }

    /// Every value that the record mentions.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let address = self.assign.iter_mut().flat_map(|assign| assign.address.values_mut());
        self.operand.values_mut().iter_mut().chain(address)
    }
}
