//! Attributes of functions, calls, parameters and results.
//!
//! Sets and lists are interned in the module's [`Attributes`], so equal ids mean equal contents, and a call holds one
//! `u32`. Asking a set whether it has a kind is one bit test.

mod kind;
mod memory;

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use bstr::{BStr, BString};

pub use self::kind::{AttrKind, AttrPayload, AttrPlaces};
pub use self::memory::{Access, MemoryEffects, MemoryLocation};
use crate::intern::Interner;
use crate::{ApInt, Type};

/// One attribute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Enum(AttrKind),
    /// The number is encoded as in bitcode:
    ///
    /// | Kind | Number |
    /// |---|---|
    /// | `align`, `alignstack`, `dereferenceable`, `dereferenceable_or_null` | bytes |
    /// | `allocsize` | the size's parameter `<< 32`, then the count's parameter or `u32::MAX` |
    /// | `vscale_range` | the minimum `<< 32`, then the maximum or 0 |
    /// | `uwtable` | 1 for `sync`, 2 for `async`, which is the default |
    /// | `allockind` | from bit 0: alloc, realloc, free, uninitialized, zeroed, aligned |
    /// | `nofpclass` | from bit 0: snan, qnan, ninf, nnorm, nsub, nzero, pzero, psub, pnorm, pinf |
    /// | `memory` | [`MemoryEffects::bits`] |
    /// | `captures` | other ways `<< 4`, then by `ret`: 1 address_is_null, 3 address, 4 read_provenance, 12 provenance |
    Int(AttrKind, u64),
    Type(AttrKind, Type),
    /// `range`: from the first bound up to but not including the second, wrapping.
    Range(ApInt, ApInt),
    /// `initializes`: half-open ranges of byte offsets.
    RangeList(Box<[(i64, i64)]>),
    /// `"key"="value"`. A missing value is an empty one.
    String(BString, BString),
}

impl Attribute {
    /// What `nocapture` has become.
    pub const CAPTURES_NONE: Self = Self::Int(AttrKind::Captures, 0);

    /// The kind, unless this is a string attribute.
    pub fn kind(&self) -> Option<AttrKind> {
        self.key().ok()
    }

    /// What a set has at most one of, in the order that it keeps them.
    fn key(&self) -> Result<AttrKind, &BStr> {
        match self {
            Self::Enum(kind) | Self::Int(kind, _) | Self::Type(kind, _) => Ok(*kind),
            Self::Range(..) => Ok(AttrKind::Range),
            Self::RangeList(_) => Ok(AttrKind::Initializes),
            Self::String(key, _) => Err(key.as_ref()),
        }
    }
}

/// The attributes of one place: known kinds by their code, then strings by their key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrSet {
    mask: u128,
    attributes: Vec<Attribute>,
}

impl AttrSet {
    pub fn is_empty(&self) -> bool {
        self.attributes.is_empty()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Attribute> {
        self.attributes.iter()
    }

    #[inline]
    pub fn has(&self, kind: AttrKind) -> bool {
        self.mask >> kind as u8 & 1 != 0
    }

    /// Whether the set has an attribute with this very value.
    pub fn contains(&self, attribute: &Attribute) -> bool {
        self.position(attribute.key()).is_ok_and(|index| self.attributes[index] == *attribute)
    }

    /// The known kinds in the set, as [`AttrKind::mask`] gives them.
    #[inline]
    pub fn kinds(&self) -> u128 {
        self.mask
    }

    #[inline]
    pub fn get(&self, kind: AttrKind) -> Option<&Attribute> {
        let earlier = self.mask & ((1 << kind as u8) - 1);
        self.has(kind).then(|| &self.attributes[earlier.count_ones() as usize])
    }

    pub fn int(&self, kind: AttrKind) -> Option<u64> {
        match self.get(kind)? {
            Attribute::Int(_, value) => Some(*value),
            _ => None,
        }
    }

    pub fn ty(&self, kind: AttrKind) -> Option<Type> {
        match self.get(kind)? {
            Attribute::Type(_, ty) => Some(*ty),
            _ => None,
        }
    }

    /// The bounds of `range`.
    pub fn range(&self) -> Option<(&ApInt, &ApInt)> {
        match self.get(AttrKind::Range)? {
            Attribute::Range(lower, upper) => Some((lower, upper)),
            _ => None,
        }
    }

    /// The value of a string attribute.
    pub fn string(&self, key: &str) -> Option<&BStr> {
        match &self.attributes[self.position(Err(key.into())).ok()?] {
            Attribute::String(_, value) => Some(value.as_ref()),
            _ => None,
        }
    }

    /// What `memory` allows, which is everything when it is missing.
    pub fn memory(&self) -> MemoryEffects {
        self.int(AttrKind::Memory).map_or(MemoryEffects::ANY, MemoryEffects::from_bits)
    }

    /// Adds an attribute, in place of any with the same kind or key.
    pub fn insert(&mut self, attribute: Attribute) {
        if let Some(kind) = attribute.kind() {
            self.mask |= 1 << kind as u8;
        }
        match self.position(attribute.key()) {
            Ok(index) => self.attributes[index] = attribute,
            Err(index) => self.attributes.insert(index, attribute),
        }
    }

    pub fn remove(&mut self, kind: AttrKind) {
        if let Ok(index) = self.position(Ok(kind)) {
            self.attributes.remove(index);
            self.mask &= !(1 << kind as u8);
        }
    }

    pub fn remove_string(&mut self, key: &[u8]) {
        if let Ok(index) = self.position(Err(key.into())) {
            self.attributes.remove(index);
        }
    }

    fn position(&self, key: Result<AttrKind, &BStr>) -> Result<usize, usize> {
        self.attributes.binary_search_by(|attribute| attribute.key().cmp(&key))
    }
}

impl FromIterator<Attribute> for AttrSet {
    /// Of two attributes with the same kind or key, the later one stays.
    fn from_iter<I: IntoIterator<Item = Attribute>>(attributes: I) -> Self {
        let mut attributes: Vec<_> = attributes.into_iter().collect();
        attributes.reverse();
        attributes.sort_by(|a, b| a.key().cmp(&b.key()));
        attributes.dedup_by(|a, b| a.key() == b.key());
        let mask = attributes.iter().filter_map(Attribute::kind).fold(0, |mask, kind| mask | 1 << kind as u8);
        Self { mask, attributes }
    }
}

/// An interned [`AttrSet`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrSetId(u32);

impl AttrSetId {
    pub const EMPTY: Self = Self(0);

    /// The id as a number, for whoever has to keep it outside of Rust.
    pub fn to_bits(self) -> u32 {
        self.0
    }

    pub fn from_bits(bits: u32) -> Self {
        Self(bits)
    }
}

/// The attributes of a function or a call: its own, its result's and each parameter's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrList {
    pub function: AttrSetId,
    pub result: AttrSetId,
    /// Parameters past the end have no attributes.
    pub params: Vec<AttrSetId>,
}

impl AttrList {
    pub fn get(&self, slot: AttrSlot) -> AttrSetId {
        match slot {
            AttrSlot::Function => self.function,
            AttrSlot::Result => self.result,
            AttrSlot::Param(index) => self.params.get(index).copied().unwrap_or_default(),
        }
    }

    pub fn set(&mut self, slot: AttrSlot, set: AttrSetId) {
        match slot {
            AttrSlot::Function => self.function = set,
            AttrSlot::Result => self.result = set,
            AttrSlot::Param(index) => {
                self.params.resize(self.params.len().max(index + 1), AttrSetId::EMPTY);
                self.params[index] = set;
            }
        }
    }
}

/// One of the sets of an [`AttrList`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttrSlot {
    Function,
    Result,
    Param(usize),
}

/// An interned [`AttrList`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrListId(u32);

impl AttrListId {
    pub const EMPTY: Self = Self(0);

    /// A small number, for side tables. It depends on timing, so it must not decide an order.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The id whose [`index`](Self::index) this is.
    pub fn from_index(index: usize) -> Self {
        Self(index as u32)
    }
}

/// What is asked of a list so often that it is kept beside it.
#[derive(PartialEq, Eq)]
struct Digest {
    param_kinds: u128,
    function_kinds: u128,
    memory: MemoryEffects,
}

impl std::hash::Hash for Digest {
    /// It follows from the list.
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

/// A module's sets and lists of attributes. Any thread may add to it.
pub struct Attributes {
    sets: Interner<AttrSet>,
    /// Each with the kinds that any of its parameters has.
    lists: Interner<(AttrList, Digest), [AtomicU32; 2]>,
    /// The kinds that any set has, as the low and the high half of a mask.
    used: [AtomicU64; 2],
}

impl Default for Attributes {
    fn default() -> Self {
        let nothing = Digest { param_kinds: 0, function_kinds: 0, memory: MemoryEffects::ANY };
        let (sets, lists) =
            (Interner::starting_with(AttrSet::default()), Interner::starting_with((AttrList::default(), nothing)));
        Self { sets, lists, used: Default::default() }
    }
}

impl Attributes {
    pub(crate) fn settle(&mut self) {
        self.sets.settle();
        self.lists.settle();
    }

    pub fn add_set(&self, set: AttrSet) -> AttrSetId {
        for (used, half) in self.used.iter().zip([set.mask as u64, (set.mask >> 64) as u64]) {
            if half & !used.load(Ordering::Relaxed) != 0 {
                used.fetch_or(half, Ordering::Relaxed);
            }
        }
        AttrSetId(self.sets.intern(set))
    }

    /// Whether anything that has been read so far has an attribute of this kind.
    #[inline]
    pub fn is_used(&self, kind: AttrKind) -> bool {
        self.used[kind as usize / 64].load(Ordering::Relaxed) >> (kind as u8 % 64) & 1 != 0
    }

    pub fn add_list(&self, mut list: AttrList) -> AttrListId {
        while list.params.last() == Some(&AttrSetId::EMPTY) {
            list.params.pop();
        }
        let param_kinds = list.params.iter().fold(0, |kinds, &set| kinds | self.set(set).mask);
        let function = self.set(list.function);
        let digest = Digest { param_kinds, function_kinds: function.mask, memory: function.memory() };
        AttrListId(self.lists.intern((list, digest)))
    }

    #[inline]
    pub fn set(&self, set: AttrSetId) -> &AttrSet {
        self.sets.get(set.0)
    }

    /// Every set so far, in no meaningful order.
    pub fn sets(&self) -> impl Iterator<Item = (AttrSetId, &AttrSet)> {
        self.sets.iter().map(|(id, set)| (AttrSetId(id), set))
    }

    #[inline]
    pub fn list(&self, list: AttrListId) -> &AttrList {
        &self.lists.get(list.0).0
    }

    /// The verifier's note of the first function type that it has accepted a list with, by its index plus one. There is one
    /// for calls and intrinsics, and one for other functions.
    #[inline]
    pub(crate) fn accepted_with(&self, list: AttrListId, is_call: bool) -> &AtomicU32 {
        &self.lists.cache(list.0)[usize::from(is_call)]
    }

    /// The known kinds that any parameter has, as [`AttrKind::mask`] gives them.
    #[inline]
    pub fn param_kinds(&self, list: AttrListId) -> u128 {
        self.lists.get(list.0).1.param_kinds
    }

    /// The same for the function.
    #[inline]
    pub fn function_kinds(&self, list: AttrListId) -> u128 {
        self.lists.get(list.0).1.function_kinds
    }

    /// What the function's attributes let it do to memory.
    #[inline]
    pub fn memory(&self, list: AttrListId) -> MemoryEffects {
        self.lists.get(list.0).1.memory
    }

    #[inline]
    pub fn function(&self, list: AttrListId) -> &AttrSet {
        self.set(self.list(list).function)
    }

    #[inline]
    pub fn result(&self, list: AttrListId) -> &AttrSet {
        self.set(self.list(list).result)
    }

    #[inline]
    pub fn param(&self, list: AttrListId, index: usize) -> &AttrSet {
        self.set(self.list(list).get(AttrSlot::Param(index)))
    }

    /// The list that `list` becomes when `change` has been applied to one of its sets.
    pub fn edit(&self, list: AttrListId, slot: AttrSlot, change: impl FnOnce(&mut AttrSet)) -> AttrListId {
        let mut list = self.list(list).clone();
        let mut set = self.set(list.get(slot)).clone();
        change(&mut set);
        list.set(slot, self.add_set(set));
        self.add_list(list)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_is_the_same_in_whatever_order_it_was_built() {
        let attributes = [
            Attribute::String("b".into(), "1".into()),
            Attribute::Int(AttrKind::Dereferenceable, 24),
            Attribute::String("a".into(), "".into()),
            Attribute::Enum(AttrKind::NoUndef),
            Attribute::Int(AttrKind::Align, 8),
        ];
        let collected: AttrSet = attributes.iter().cloned().collect();
        let mut inserted = AttrSet::default();
        attributes.into_iter().rev().for_each(|attribute| inserted.insert(attribute));
        assert_eq!(collected, inserted);
        assert_eq!(collected.int(AttrKind::Dereferenceable), Some(24));
        assert_eq!(collected.string("b"), Some("1".into()));
        assert_eq!(collected.string("c"), None);
        assert!(!collected.has(AttrKind::NonNull));
    }

    #[test]
    fn the_later_of_two_attributes_stays() {
        let set: AttrSet = [4, 16].into_iter().map(|bytes| Attribute::Int(AttrKind::Align, bytes)).collect();
        assert_eq!(set.iter().collect::<Vec<_>>(), [&Attribute::Int(AttrKind::Align, 16)]);
    }

    #[test]
    fn undoing_an_edit_gives_the_same_list() {
        let table = Attributes::default();
        let slot = AttrSlot::Param(2);
        let list = table.edit(AttrListId::EMPTY, slot, |set| set.insert(Attribute::Enum(AttrKind::ZExt)));
        assert!(table.param(list, 2).has(AttrKind::ZExt));
        assert!(table.param(list, 1).is_empty() && table.param(list, 3).is_empty());
        assert_eq!(table.edit(list, slot, |set| set.remove(AttrKind::ZExt)), AttrListId::EMPTY);
    }
}
