//! One compiled function, before it has an address.

use emit::unwind::Steps;
use emit::{Object, RelocationKind};
use ir::{BlockId, GlobalId, Value};

use crate::Policy;
use crate::stack_map::StackMap;

pub struct Code {
    pub text: Fragment,
    /// Constants and jump tables.
    pub pool: Fragment,
    /// The table that the personality routine reads. Empty if the function handles no exception, except on Windows, where the
    /// unwinder's own is in it too.
    pub exceptions: Fragment,
    /// On Windows, its entries in the list of functions.
    pub ranges: Option<Box<Fragment>>,
    /// The personality routine, if inlining gave the function one that its header lacks.
    pub personality: Option<Value>,
    /// How its frame changes, if it is to have an entry in the unwind table.
    pub unwind: Option<Steps>,
    /// The bytes of stack that it takes, besides its return address and what it allocates as it runs.
    pub frame_size: u32,
    /// The offset of each block whose address is taken.
    pub block_offsets: Vec<(BlockId, u32)>,
    /// Inline assembly, each with the offset in the text at which its first section already is.
    pub assembly: Vec<(u32, Assembly)>,
    pub description: Option<Box<debug::Description>>,
    pub preamble: Option<Box<Preamble>>,
    pub stack_map: Option<Box<StackMap>>,
}

/// What stands just before a function's symbol.
#[derive(Default)]
pub struct Preamble {
    pub bytes: Vec<u8>,
    /// Where the room for a patch starts, counted from the symbol.
    pub patch_area: Option<i32>,
}

impl Preamble {
    /// The part of a patch area that comes before the function's symbol. It is made of `nop`s.
    #[inline]
    pub fn patch_area(policy: &Policy, nop: &[u8]) -> Option<Self> {
        /// A mark for indirect calls has this size on every machine.
        const ENTRY_MARK_BYTES: i32 = 4;
        if policy.patch_before == 0 && policy.patch_after == 0 {
            return None;
        }
        let bytes = nop.repeat(policy.patch_before.into());
        let start = if bytes.is_empty() && policy.marks_entry { ENTRY_MARK_BYTES } else { -(bytes.len() as i32) };
        Some(Self { bytes, patch_area: Some(start) })
    }
}

/// What an assembler made. A symbol that is undefined and local was only mentioned.
#[derive(Clone, Default)]
pub struct Assembly {
    pub object: Object<'static>,
    /// What each [`Self::operand_name`] stands for, and an offset from it.
    pub operands: Vec<(Referent, i64)>,
    /// Further names for what the module defines.
    pub aliases: Vec<(Vec<u8>, GlobalId)>,
    /// Symbols, each with a name that has a version.
    pub versions: Vec<(Vec<u8>, Vec<u8>)>,
    /// The names that `.set` gives values.
    pub assigned: Vec<Vec<u8>>,
    /// The names that it has taken to be undefined until now, as by `.ifdef`.
    pub asked: Vec<Vec<u8>>,
}

impl Assembly {
    const OPERAND: &str = "coldcast.operand.";

    /// The symbol that is written for an operand, whose own name may be anything or nothing.
    pub fn operand_name(index: usize) -> String {
        format!("{}{index}", Self::OPERAND)
    }

    pub fn operand_named(name: &[u8]) -> Option<usize> {
        str::from_utf8(name).ok()?.strip_prefix(Self::OPERAND)?.parse().ok()
    }

    /// Whether it defines a symbol, or refers to one that is no operand.
    pub fn names_symbols(&self) -> bool {
        let is_named = |symbol: &emit::Symbol| !symbol.name.is_empty() && Self::operand_named(&symbol.name).is_none();
        let is_defined = |symbol: &emit::Symbol| symbol.definition != emit::Definition::Undefined;
        let refers = |relocation: &emit::Relocation| matches!(relocation.target, emit::Base::Symbol(id) if is_named(&self.object.symbols[id.0 as usize]));
        self.object.symbols.iter().any(|symbol| is_named(symbol) && is_defined(symbol))
            || self.object.sections.iter().flat_map(|section| &section.relocations).any(refers)
            || !self.aliases.is_empty()
            || !self.versions.is_empty()
    }

    /// Whether there is nothing to it but the bytes of its first section.
    pub fn is_only_bytes(&self) -> bool {
        matches!(&self.object.sections[..], [only] if only.relocations.is_empty())
            && self.object.symbols.iter().all(|symbol| symbol.name.is_empty())
            && !self.object.used_system_assembler
            && self.aliases.is_empty()
            && self.versions.is_empty()
            && self.assigned.is_empty()
            && self.asked.is_empty()
    }

    pub fn defines(&self, name: &[u8]) -> bool {
        self.object
            .symbols
            .iter()
            .any(|symbol| *symbol.name == *name && symbol.definition != emit::Definition::Undefined)
    }
}

/// Bytes that stay together.
#[derive(Clone, Default)]
pub struct Fragment {
    pub bytes: Vec<u8>,
    pub references: Vec<Reference>,
    /// The logarithm of their alignment.
    pub align: u8,
}

impl Fragment {
    pub fn append(&mut self, other: Self) {
        let start = self.bytes.len() as u32;
        self.bytes.extend(other.bytes);
        self.references.extend(other.references.into_iter().map(|it| Reference { offset: start + it.offset, ..it }));
    }

    /// Adds a field that is filled in once `referent` has an address.
    pub fn push_reference(&mut self, kind: RelocationKind, referent: Referent, addend: i64) {
        self.references.push(Reference { offset: self.bytes.len() as u32, kind, referent, addend });
        self.bytes.resize(self.bytes.len() + kind.size() as usize, 0);
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub offset: u32,
    pub kind: RelocationKind,
    pub referent: Referent,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Referent {
    Global(GlobalId),
    Block(GlobalId, BlockId),
    /// The text of the function that holds the reference.
    Text,
    /// Its pool, and its table of exceptions.
    Pool,
    Exceptions,
    /// Its personality routine, which has to be one that knows funclets or one that does not.
    Personality {
        has_funclets: bool,
    },
}
