//! An append-only table that gives equal items one id, and that threads share.
//!
//! Reading an item takes no lock. Adding one locks a sixteenth of the index. Ids depend on which thread
//! came first, so they must never decide an order.

use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

const SHARDS: usize = 16;

/// Each entry keeps its hash, so that growing the index never revisits a large item.
type Index = HashTable<(u64, u32)>;

/// Keeps each lock on its own cache line.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<Index>);

/// Items of type `T`, each with a cache `C` that plays no part in its identity.
pub struct Interner<T, C = ()> {
    items: boxcar::Vec<(T, C)>,
    shards: Box<[Shard; SHARDS]>,
}

impl<T, C> Default for Interner<T, C> {
    fn default() -> Self {
        Self { items: boxcar::Vec::new(), shards: Box::default() }
    }
}

impl<T: Hash + Eq, C: Default> Interner<T, C> {
    /// The id of `item`. Ids count up from 0.
    pub fn intern(&self, item: T) -> u32 {
        let (hash, mut index) = self.shard(&item);
        self.search(&index, hash, &item).unwrap_or_else(|| {
            let id = self.items.push((item, C::default())) as u32;
            index.insert_unique(hash, (hash, id), |&(hash, _)| hash);
            id
        })
    }

    /// The id of `item`, if it has one already.
    pub fn find(&self, item: &T) -> Option<u32> {
        let (hash, index) = self.shard(item);
        self.search(&index, hash, item)
    }

    #[inline]
    pub fn get(&self, id: u32) -> &T {
        &self.items[id as usize].0
    }

    #[inline]
    pub fn cache(&self, id: u32) -> &C {
        &self.items[id as usize].1
    }

    pub fn clear_caches(&mut self) {
        for id in 0..self.items.count() {
            if let Some((_, cache)) = self.items.get_mut(id) {
                *cache = C::default();
            }
        }
    }

    /// Every item, in no meaningful order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.items.iter().map(|(id, (item, _))| (id as u32, item))
    }

    fn shard(&self, item: &T) -> (u64, MutexGuard<'_, Index>) {
        let hash = FxBuildHasher.hash_one(item);
        let shard = &self.shards[(hash >> 40) as usize % SHARDS];
        (hash, shard.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn search(&self, index: &Index, hash: u64, item: &T) -> Option<u32> {
        index.find(hash, |&(other, id)| other == hash && self.get(id) == item).map(|&(_, id)| id)
    }
}

#[cfg(test)]
mod tests {
    use super::Interner;

    #[test]
    fn threads_agree_on_ids() {
        let table = Interner::<u32>::default();
        let fill = || (0..1000).map(|n| table.intern(n)).collect::<Vec<_>>();
        let (first, second) = std::thread::scope(|scope| {
            let other = scope.spawn(fill);
            (fill(), other.join().unwrap())
        });
        assert_eq!(first, second);
        assert!(first.iter().zip(0..).all(|(&id, n)| *table.get(id) == n));
        assert_eq!(table.find(&1000), None);
    }
}
