//! Metadata: strings, values, tuples and the nodes of debug info, in one table for the module.
//!
//! Function bodies add to the table through `&Module`, from any thread. What [`Metadata::add`] is given is interned,
//! unless it is `distinct`. A node that is named before it is read is reserved first and defined later, and keeps an id
//! of its own: equal ids always mean equal metadata, but equal nodes may have different ids.

mod debug;
pub mod dwarf;
mod node;
mod schema;

use std::num::NonZeroU32;
use std::sync::OnceLock;

use bstr::{BStr, BString};

pub use self::debug::{DebugAssign, DebugLoc, DebugOperand, DebugRecord, DebugRecordKind};
pub use self::node::{Draft, Field, Fields, Node};
pub use self::schema::{FieldClass, FieldSpec, Key, NodeKind, Presence};
use crate::append_only::AppendOnly;
use crate::intern::{Interner, Names};
use crate::{ApInt, Value};

/// An entry of the module's [`Metadata`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MdId(NonZeroU32);

impl MdId {
    fn new(position: usize, reserved: bool) -> Self {
        Self::from_index(position << 1 | usize::from(reserved))
    }

    /// A small number, for side tables. It depends on timing, so it must not decide an order.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    /// The id whose [`index`](Self::index) this is.
    #[inline]
    pub fn from_index(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }
}

/// A piece of metadata.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Md {
    String(BString),
    /// A constant. As the direct operand of a call it may also be a value of the calling function.
    Value(Value),
    /// The number in a [`FieldClass::Integer`] field.
    Integer(ApInt),
    Node(Node),
}

/// The name under which a node is attached to an instruction or a global, such as `!tbaa`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MdKind(u32);

impl MdKind {
    /// The fixed kinds have the numbers that LLVM gives them.
    pub fn number(self) -> u32 {
        self.0
    }

    /// Its place in a set of kinds. Those that a module names itself may share one.
    pub(crate) fn bit(self) -> u64 {
        1 << self.0.min(63)
    }
}

macro_rules! fixed_kinds {
    ($($constant:ident = $name:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum FixedKind {
            $($constant,)*
        }

        impl MdKind {
            $(pub const $constant: Self = Self(FixedKind::$constant as u32);)*
        }

        const FIXED_KINDS: &[&str] = &[$($name),*];
    };
}

fixed_kinds! {
    DBG = "dbg", TBAA = "tbaa", PROF = "prof", FPMATH = "fpmath", RANGE = "range", TBAA_STRUCT = "tbaa.struct",
    INVARIANT_LOAD = "invariant.load", ALIAS_SCOPE = "alias.scope", NOALIAS = "noalias", NONTEMPORAL = "nontemporal",
    MEM_PARALLEL_LOOP_ACCESS = "llvm.mem.parallel_loop_access", NONNULL = "nonnull",
    DEREFERENCEABLE = "dereferenceable", DEREFERENCEABLE_OR_NULL = "dereferenceable_or_null",
    MAKE_IMPLICIT = "make.implicit", UNPREDICTABLE = "unpredictable", INVARIANT_GROUP = "invariant.group",
    ALIGN = "align", LOOP = "llvm.loop", TYPE = "type", SECTION_PREFIX = "section_prefix",
    ABSOLUTE_SYMBOL = "absolute_symbol", ASSOCIATED = "associated", CALLEES = "callees", IRR_LOOP = "irr_loop",
    ACCESS_GROUP = "llvm.access.group", CALLBACK = "callback", PRESERVE_ACCESS_INDEX = "llvm.preserve.access.index",
    VCALL_VISIBILITY = "vcall_visibility", NOUNDEF = "noundef", ANNOTATION = "annotation", NOSANITIZE = "nosanitize",
    FUNC_SANITIZE = "func_sanitize", EXCLUDE = "exclude", MEMPROF = "memprof", CALLSITE = "callsite",
    KCFI_TYPE = "kcfi_type", PCSECTIONS = "pcsections", ASSIGN_ID = "DIAssignID",
    CORO_OUTSIDE_FRAME = "coro.outside.frame", MMRA = "mmra", NOALIAS_ADDRSPACE = "noalias.addrspace",
    CALLEE_TYPE = "callee_type", NOFREE = "nofree", CAPTURES = "captures", ALLOC_TOKEN = "alloc_token",
    IMPLICIT_REF = "implicit.ref",
}

/// A module-level list such as `!llvm.module.flags`.
#[derive(Clone, Debug)]
pub struct NamedMetadata {
    pub name: BString,
    pub operands: Vec<MdId>,
}

/// What linking does with a module flag that several modules set. The discriminant is the flag's first operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagBehaviour {
    /// The values must be equal.
    Error = 1,
    /// The first value stays.
    Warning,
    /// The value names another flag, and the value that it must have in the end.
    Require,
    /// This value stays, whatever the other behaviours are.
    Override,
    Append,
    AppendUnique,
    Max,
    /// A module that lacks the flag counts as zero.
    Min,
}

impl FlagBehaviour {
    pub fn from_number(number: u64) -> Option<Self> {
        use FlagBehaviour::*;
        [Error, Warning, Require, Override, Append, AppendUnique, Max, Min].into_iter().find(|&it| it as u64 == number)
    }
}

/// Where the operands of a module flag stand in its tuple.
pub mod module_flag {
    pub const BEHAVIOUR: usize = 0;
    pub const KEY: usize = 1;
    pub const VALUE: usize = 2;
}

/// All the metadata of a module.
pub struct Metadata {
    interned: Interner<Md>,
    reserved: AppendOnly<OnceLock<Md>>,
    kinds: Names,
    /// What an id stands for between its reservation and its definition.
    placeholder: Md,
    pub named: Vec<NamedMetadata>,
}

impl Default for Metadata {
    fn default() -> Self {
        let kinds = Names::new(FIXED_KINDS);
        let placeholder = Md::Node(Node::tuple([]));
        Self { interned: Interner::default(), reserved: AppendOnly::default(), kinds, placeholder, named: Vec::new() }
    }
}

impl Metadata {
    pub fn add(&self, metadata: Md) -> MdId {
        match metadata {
            Md::Node(Node { distinct: true, .. }) => MdId::new(self.reserved.push(metadata.into()), true),
            _ => MdId::new(self.interned.intern(metadata) as usize, false),
        }
    }

    pub fn add_string(&self, string: &[u8]) -> MdId {
        self.add(Md::String(string.into()))
    }

    pub fn add_node(&self, node: Node) -> MdId {
        self.add(Md::Node(node))
    }

    /// An id for metadata that [`define`](Self::define) will give later. Until then it is an empty tuple.
    pub fn reserve(&self) -> MdId {
        MdId::new(self.reserved.push(OnceLock::new()), true)
    }

    /// Gives a reserved id its meaning. Returns false, and changes nothing, if it has one already.
    pub fn define(&self, id: MdId, metadata: Md) -> bool {
        self.slot(id).is_some_and(|slot| slot.set(metadata).is_ok())
    }

    pub fn is_defined(&self, id: MdId) -> bool {
        self.slot(id).is_none_or(|slot| slot.get().is_some())
    }

    #[inline]
    fn slot(&self, id: MdId) -> Option<&OnceLock<Md>> {
        (id.index() & 1 == 1).then(|| &self.reserved[id.index() >> 1])
    }

    #[inline]
    pub fn get(&self, id: MdId) -> &Md {
        match self.slot(id) {
            Some(slot) => slot.get().unwrap_or(&self.placeholder),
            None => self.interned.get(id.index() as u32 >> 1),
        }
    }

    #[inline]
    pub fn node(&self, id: MdId) -> Option<&Node> {
        match self.get(id) {
            Md::Node(node) => Some(node),
            _ => None,
        }
    }

    /// Every node, in no order that can be relied on.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        let reserved = self.reserved.iter().filter_map(|(_, slot)| slot.get());
        self.interned.iter().map(|(_, metadata)| metadata).chain(reserved).filter_map(|metadata| match metadata {
            Md::Node(node) => Some(node),
            _ => None,
        })
    }

    pub fn string(&self, id: MdId) -> Option<&BStr> {
        match self.get(id) {
            Md::String(string) => Some(string.as_ref()),
            _ => None,
        }
    }

    pub fn value(&self, id: MdId) -> Option<Value> {
        match self.get(id) {
            Md::Value(value) => Some(*value),
            _ => None,
        }
    }

    pub fn kind(&self, name: &[u8]) -> MdKind {
        MdKind(self.kinds.number(name))
    }

    pub fn kind_numbered(&self, number: u32) -> Option<MdKind> {
        (number < self.kinds.count()).then_some(MdKind(number))
    }

    pub fn kind_name(&self, kind: MdKind) -> &BStr {
        BStr::new(self.kinds.name(kind.0))
    }

    /// The operands of the named metadata, or none if the module lacks it.
    pub fn named(&self, name: &str) -> &[MdId] {
        self.named.iter().find(|named| named.name == name).map_or(&[], |named| &named.operands)
    }

    /// The value of an entry of `!llvm.module.flags`.
    pub fn module_flag(&self, key: &str) -> Option<MdId> {
        let mut flags = self.named("llvm.module.flags").iter().filter_map(|&flag| self.node(flag));
        let key_of = |flag: &Node| self.string(flag.operand(module_flag::KEY)?);
        flags.find(|flag| key_of(flag).is_some_and(|name| name == key))?.operand(module_flag::VALUE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_distinct_nodes_have_an_identity() {
        let table = Metadata::default();
        let tuple = Node::tuple([Some(table.add_string(b"x")), None]);
        assert_eq!(table.add_node(tuple.clone()), table.add_node(tuple.clone()));
        let distinct = Node { distinct: true, ..tuple };
        assert_ne!(table.add_node(distinct.clone()), table.add_node(distinct));
    }

    #[test]
    fn a_reserved_node_can_refer_to_itself_and_is_defined_once() {
        let table = Metadata::default();
        let id = table.reserve();
        assert!(!table.is_defined(id));
        assert!(table.define(id, Md::Node(Node::tuple([Some(id)]))));
        assert!(!table.define(id, Md::String("again".into())));
        assert_eq!(table.node(id).and_then(|node| node.operand(0)), Some(id));
    }

    #[test]
    fn fixed_kinds_have_their_names() {
        let table = Metadata::default();
        assert_eq!(table.kind(b"llvm.loop"), MdKind::LOOP);
        assert_eq!(table.kind_name(table.kind(b"mine")), "mine");
    }

    #[test]
    fn a_name_for_several_flags_wins_over_its_parts() {
        assert_eq!(dwarf::FLAGS.split(3 | 1 << 8 | 1 << 21), (vec!["DIFlagPublic", "DIFlagPrototyped"], 1 << 21));
    }
}
