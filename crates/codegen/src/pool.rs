//! A function's read-only data.

use emit::RelocationKind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Fragment, Referent};

#[derive(Default)]
pub struct Pool {
    data: Fragment,
    offsets: FxHashMap<SmallVec<[u8; 32]>, u32>,
    references: FxHashMap<(RelocationKind, Referent), u32>,
}

impl Pool {
    /// The offset of a constant, which is aligned to its size. That is a power of two.
    pub fn constant(&mut self, bytes: &[u8]) -> u32 {
        self.offsets.get(bytes).copied().unwrap_or_else(|| {
            let offset = self.reserve(bytes.len(), bytes.len());
            self.data.bytes[offset as usize..].copy_from_slice(bytes);
            self.offsets.insert(bytes.into(), offset);
            offset
        })
    }

    /// The offset of a field that the linker fills in.
    pub fn reference(&mut self, kind: RelocationKind, referent: Referent) -> u32 {
        self.references.get(&(kind, referent)).copied().unwrap_or_else(|| {
            let offset = self.reserve(0, kind.size() as usize);
            self.data.push_reference(kind, referent, 0);
            self.references.insert((kind, referent), offset);
            offset
        })
    }

    /// Adds zeros, and gives their offset.
    pub fn reserve(&mut self, size: usize, align: usize) -> u32 {
        let offset = self.data.bytes.len().next_multiple_of(align);
        self.data.align = self.data.align.max(align.trailing_zeros() as u8);
        self.data.bytes.resize(offset + size, 0);
        offset as u32
    }

    #[inline(always)]
    pub fn take(&mut self) -> Fragment {
        // Most functions have nothing here.
        if self.data.bytes.is_empty() && self.offsets.is_empty() {
            Fragment::default()
        } else {
            std::mem::take(self).data
        }
    }
}
