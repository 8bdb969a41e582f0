//! Symbol tables, in which a name is a number or a string.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// What follows a sigil, with its escapes undone.
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl Name<'_> {
    /// Empty for a number.
    pub fn text(&self) -> &[u8] {
        match self {
            Self::Number(_) => &[],
            Self::Text(text) => text,
        }
    }
}

struct Entry<T> {
    start: u32,
    end: u32,
    value: T,
}

pub struct NameTable<T> {
    dense: Vec<Option<T>>,
    /// Numbers from this one up go to `sparse`, so that a large one takes no more room than a small one.
    dense_limit: usize,
    sparse: FxHashMap<u32, T>,
    texts: HashTable<Entry<T>>,
    bytes: Vec<u8>,
}

impl<T> Default for NameTable<T> {
    fn default() -> Self {
        let (dense, bytes) = (Vec::new(), Vec::new());
        Self { dense, dense_limit: 1 << 12, sparse: FxHashMap::default(), texts: HashTable::new(), bytes }
    }
}

impl<T: Copy> NameTable<T> {
    /// Empties the table, for the names in this many bytes of input.
    pub fn reset(&mut self, input_bytes: usize) {
        self.dense.clear();
        self.dense_limit = input_bytes / 8 + 64;
        self.sparse = FxHashMap::default();
        self.bytes.clear();
        self.texts.clear();
        // Clearing takes as long as the table is large, which one huge function must not make every other pay for.
        if self.texts.capacity() > input_bytes.max(1 << 12) {
            self.texts = HashTable::new();
        }
    }

    #[inline(always)]
    pub fn get(&self, name: &Name) -> Option<T> {
        match name {
            Name::Number(number) => self.number(*number),
            Name::Text(text) => self.text(text),
        }
    }

    #[inline(always)]
    pub fn number(&self, number: u32) -> Option<T> {
        match self.dense.get(number as usize) {
            Some(&found) => found,
            None => self.sparse.get(&number).copied(),
        }
    }

    #[inline]
    pub fn text(&self, text: &[u8]) -> Option<T> {
        let is_same = |entry: &Entry<T>| self.bytes[entry.start as usize..entry.end as usize] == *text;
        self.texts.find(FxBuildHasher.hash_one(text), is_same).map(|entry| entry.value)
    }

    /// Returns what the name stood for before.
    #[inline(always)]
    pub fn insert(&mut self, name: &Name, value: T) -> Option<T> {
        match *name {
            Name::Number(number) if (number as usize) < self.dense_limit => {
                let number = number as usize;
                if number >= self.dense.len() {
                    self.dense.resize((number + 32).min(self.dense_limit), None);
                }
                self.dense[number].replace(value)
            }
            Name::Number(number) => self.sparse.insert(number, value),
            Name::Text(ref text) => self.insert_text(text, value),
        }
    }

    pub fn insert_text(&mut self, text: &[u8], value: T) -> Option<T> {
        let key = |entry: &Entry<T>| &self.bytes[entry.start as usize..entry.end as usize];
        let hash = |text: &[u8]| FxBuildHasher.hash_one(text);
        match self.texts.entry(hash(text), |entry| key(entry) == text, |entry| hash(key(entry))) {
            hashbrown::hash_table::Entry::Occupied(entry) => {
                Some(std::mem::replace(&mut entry.into_mut().value, value))
            }
            hashbrown::hash_table::Entry::Vacant(entry) => {
                let start = self.bytes.len() as u32;
                self.bytes.extend_from_slice(text);
                entry.insert(Entry { start, end: self.bytes.len() as u32, value });
                None
            }
        }
    }
}
