//! Pieces of an argument that a calling convention keeps together, as AArch64's and `vectorcall` do.

use ir::{AttrKind, AttrSet, AttrSetId, Attribute, Type};

use crate::rewriter::Rewriter;

const KEY: &str = "coldcast.group";

/// What the attributes of a piece say about those from it on. Its `alignstack` is how they are aligned on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// They are the words of one wide integer.
    Integer,
    /// So many are the members of an array, or of a struct that is marked `inreg`, and are all of one type.
    Array(u32),
}

impl Group {
    #[inline]
    pub fn of(attrs: &AttrSet) -> Option<Self> {
        if !attrs.has(AttrKind::AlignStack) {
            return None;
        }
        Some(str::from_utf8(attrs.string(KEY)?).ok()?.parse().map_or(Self::Integer, Self::Array))
    }
}

impl Rewriter<'_> {
    /// Marks the groups among the pieces of an argument, whose own attributes are `attrs`.
    pub fn mark_groups(&self, ty: Type, attrs: AttrSetId, pieces: &mut [AttrSetId]) {
        let mut leaves = Vec::new();
        self.list_leaves(ty, &mut leaves);
        let Some(&first) = leaves.first() else { return };
        let fills_registers =
            self.piece_types(first).iter().all(|piece| piece.int_width().is_none_or(|width| width == 64));
        if ty.is_aggregate() && !ty.is_struct() && fills_registers && leaves.iter().all(|&leaf| leaf == first) {
            let asked = self.module.attrs.set(attrs).int(AttrKind::AlignStack);
            let align = asked.unwrap_or(self.module.types.align_of(first).bytes());
            let align = align.clamp(if self.subset.target.is_macos() { 1 } else { 8 }, 16);
            pieces[0] = self.marked(pieces[0], align, pieces.len().to_string());
            return;
        }
        let mut start = 0;
        for leaf in leaves {
            let types = self.piece_types(leaf);
            if types.len() > 1 && types[0] == self.subset.word {
                pieces[start] = self.marked(pieces[start], 16, String::new());
            }
            // Apple and `preserve_none` each place a narrow piece in one way if it is a whole argument, and else in another.
            for (&ty, piece) in types.iter().zip(&mut pieces[start..]) {
                if ty.int_width().is_some_and(|width| width < 32) {
                    let mut set = self.module.attrs.set(*piece).clone();
                    set.insert(Attribute::Int(AttrKind::AlignStack, 4));
                    *piece = self.module.attrs.add_set(set);
                }
            }
            start += types.len();
        }
    }

    /// Marks the pieces of a struct as one group.
    pub fn mark_members(&self, pieces: &mut [AttrSetId]) {
        let count = pieces.len().to_string();
        if let Some(first) = pieces.first_mut() {
            *first = self.marked(*first, 8, count);
        }
    }

    fn list_leaves(&self, ty: Type, leaves: &mut Vec<Type>) {
        if !ty.is_aggregate() {
            return leaves.push(ty);
        }
        for element in self.elements(ty) {
            self.list_leaves(element, leaves);
        }
    }

    fn marked(&self, attrs: AttrSetId, align: u64, value: String) -> AttrSetId {
        let mut set = self.module.attrs.set(attrs).clone();
        set.insert(Attribute::Int(AttrKind::AlignStack, align));
        set.insert(Attribute::String(KEY.into(), value.into()));
        self.module.attrs.add_set(set)
    }
}
