//! Numbers things in the order in which they are first mentioned.

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub struct Table<T> {
    items: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { items: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Copy + Eq + Hash> Table<T> {
    /// The number of an item, which is the next one if the item is new.
    pub fn add(&mut self, item: T) -> u64 {
        let number = self.numbers.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() as u32 - 1
        });
        u64::from(*number)
    }

    pub fn find(&self, item: T) -> Option<u64> {
        self.numbers.get(&item).map(|&number| number.into())
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn count(&self) -> usize {
        self.items.len()
    }

    /// Forgets all but the first `count` items.
    pub fn truncate(&mut self, count: usize) {
        for item in self.items.drain(count..) {
            self.numbers.remove(&item);
        }
    }
}

impl<T: Copy + Eq + Hash> Extend<T> for Table<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        for item in items {
            self.add(item);
        }
    }
}

impl<T: Copy + Eq + Hash> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut table = Self::default();
        table.extend(items);
        table
    }
}
