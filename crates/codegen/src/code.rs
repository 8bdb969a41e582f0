//! One compiled function, before it has an address.

use emit::RelocationKind;
use ir::{BlockId, GlobalId, Value};

pub struct Code {
    pub text: Fragment,
    /// Constants and jump tables.
    pub pool: Fragment,
    /// The table that the personality routine reads. Empty if the function handles no exception.
    pub exceptions: Fragment,
    /// The personality routine, if inlining gave the function one that its header lacks.
    pub personality: Option<Value>,
    /// The encoded steps for `.eh_frame`, if the function is to have an entry there.
    pub unwind: Option<Vec<u8>>,
    /// The offset of each block whose address is taken.
    pub block_offsets: Vec<(BlockId, u32)>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    Global(GlobalId),
    Block(GlobalId, BlockId),
    /// The text of the function that holds the reference.
    Text,
    /// Its pool.
    Pool,
}
