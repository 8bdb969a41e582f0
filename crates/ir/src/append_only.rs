//! A list that threads add to at once, and read without a lock.

use std::ops::Index;
use std::sync::OnceLock;

/// `boxcar`'s list is large even when it is empty. A module has a dozen, and a JIT makes a module for each function.
pub struct AppendOnly<T>(OnceLock<Box<boxcar::Vec<T>>>);

impl<T> Default for AppendOnly<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> AppendOnly<T> {
    /// Gives the item's index.
    #[inline]
    pub fn push(&self, item: T) -> usize {
        self.0.get_or_init(Box::default).push(item)
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.0.get().map_or(0, |items| items.count())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count() == 0
    }

    /// Each item with its index.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        self.0.get().into_iter().flat_map(|items| items.iter())
    }

    pub fn drain(&mut self) -> impl Iterator<Item = T> + use<T> {
        self.0.take().into_iter().flat_map(|items| *items)
    }
}

impl<T> Index<usize> for AppendOnly<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        &self.0.get().expect("an index comes from a push")[index]
    }
}
