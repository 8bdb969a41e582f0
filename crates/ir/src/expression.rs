//! `DIExpression`s, as lists of numbers.

use crate::metadata::{Field, Node, NodeKind};
use crate::{MdId, Module};

/// DWARF's operations, and from `FRAGMENT` on LLVM's own.
pub mod op {
    pub const DEREF: u64 = 0x06;
    pub const CONSTU: u64 = 0x10;
    pub const CONSTS: u64 = 0x11;
    pub const AND: u64 = 0x1a;
    pub const DIV: u64 = 0x1b;
    pub const MINUS: u64 = 0x1c;
    pub const MOD: u64 = 0x1d;
    pub const MUL: u64 = 0x1e;
    pub const OR: u64 = 0x21;
    pub const PLUS: u64 = 0x22;
    pub const PLUS_UCONST: u64 = 0x23;
    pub const SHL: u64 = 0x24;
    pub const SHR: u64 = 0x25;
    pub const SHRA: u64 = 0x26;
    pub const XOR: u64 = 0x27;
    pub const EQ: u64 = 0x29;
    pub const GE: u64 = 0x2a;
    pub const GT: u64 = 0x2b;
    pub const LE: u64 = 0x2c;
    pub const LT: u64 = 0x2d;
    pub const NE: u64 = 0x2e;
    pub const DEREF_SIZE: u64 = 0x94;
    pub const STACK_VALUE: u64 = 0x9f;
    pub const FRAGMENT: u64 = 0x1000;
    pub const CONVERT: u64 = 0x1001;
    pub const TAG_OFFSET: u64 = 0x1002;
    pub const ARGUMENT: u64 = 0x1005;
}

/// How many numbers follow an operation, if it is one whose meaning does not depend on what comes before it.
pub fn operand_count(operation: u64) -> Option<usize> {
    use op::*;
    match operation {
        DEREF | AND..=PLUS | SHL..=XOR | EQ..=NE | STACK_VALUE => Some(0),
        CONSTU | CONSTS | PLUS_UCONST | DEREF_SIZE | ARGUMENT => Some(1),
        FRAGMENT | CONVERT => Some(2),
        _ => None,
    }
}

pub fn steps(module: &Module, expression: Option<MdId>) -> Vec<u64> {
    let node = expression.and_then(|id| module.metadata.node(id));
    node.into_iter().flat_map(|node| node.fields.iter()).filter_map(Field::int).collect()
}

pub fn new(module: &Module, steps: impl IntoIterator<Item = u64>) -> MdId {
    module.metadata.add_node(Node::new(NodeKind::Expression, false, &Vec::from_iter(steps.into_iter().map(Field::Int))))
}

pub fn prepend(module: &Module, first: &[u64], expression: Option<MdId>) -> MdId {
    new(module, first.iter().copied().chain(steps(module, expression)))
}

/// The expression for a `#dbg_value` of what a slot holds, given that of the slot's `#dbg_declare`.
pub fn of_contents(module: &Module, declared: Option<MdId>) -> Option<MdId> {
    let steps = steps(module, declared);
    // The slot holds a pointer, from which the other steps find the variable.
    let [op::DEREF, rest @ ..] = &steps[..] else { return declared };
    let (path, fragment) = rest.split_at(if let [.., op::FRAGMENT, _, _] = rest { rest.len() - 3 } else { rest.len() });
    Some(new(module, path.iter().chain(&[op::DEREF]).chain(fragment).copied()))
}
