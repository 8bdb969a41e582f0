//! An append-only table that gives equal items one id, and that threads share.
//!
//! Reading an item takes no lock. Adding one locks a sixteenth of the index. Ids depend on which thread
//! came first, so they must never decide an order.

use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::append_only::AppendOnly;

const SHARDS: usize = 16;
/// A table of no more items than this has no index, which would cost a small module more than it saves.
const FEW: usize = 12;

/// Each entry keeps its hash, so that growing the index never revisits a large item.
type Index = HashTable<(u64, u32)>;

/// Keeps each lock on its own cache line.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<Index>);

/// Items of type `T`, each with a cache `C` that plays no part in its identity.
pub struct Interner<T, C = ()> {
    /// The first items, which are quicker to reach than those that have been added since.
    settled: Vec<(T, C)>,
    recent: AppendOnly<(T, C)>,
    shards: OnceLock<Box<[Shard; SHARDS]>>,
    /// Held to add an item while there is no index, and to make the index.
    few: Mutex<()>,
}

impl<T, C> Default for Interner<T, C> {
    fn default() -> Self {
        Self { settled: Vec::new(), recent: AppendOnly::default(), shards: OnceLock::new(), few: Mutex::new(()) }
    }
}

impl<T: Hash + Eq, C: Default> Interner<T, C> {
    /// A table in which `first` has the id 0.
    pub fn starting_with(first: T) -> Self {
        Self { settled: vec![(first, C::default())], ..Self::default() }
    }

    /// The id of `item`. Ids count up from 0.
    pub fn intern(&self, item: T) -> u32 {
        let Some(shards) = self.shards.get() else { return self.intern_among_few(item) };
        let (hash, mut index) = shard(shards, &item);
        self.search(&index, hash, &item).unwrap_or_else(|| {
            let id = self.push(item);
            index.insert_unique(hash, (hash, id), |&(hash, _)| hash);
            id
        })
    }

    fn push(&self, item: T) -> u32 {
        (self.settled.len() + self.recent.push((item, C::default()))) as u32
    }

    #[cold]
    fn intern_among_few(&self, item: T) -> u32 {
        let _guard = lock(&self.few);
        if self.shards.get().is_none() && self.settled.len() + self.recent.count() < FEW {
            return self.find(&item).unwrap_or_else(|| self.push(item));
        }
        self.shards.get_or_init(|| {
            let shards = Box::<[Shard; SHARDS]>::default();
            for (id, item) in self.iter() {
                let (hash, mut index) = shard(&shards, item);
                index.insert_unique(hash, (hash, id), |&(hash, _)| hash);
            }
            shards
        });
        self.intern(item)
    }

    /// The id of `item`, if it has one already.
    pub fn find(&self, item: &T) -> Option<u32> {
        let Some(shards) = self.shards.get() else {
            return self.iter().find(|known| known.1 == item).map(|known| known.0);
        };
        let (hash, index) = shard(shards, item);
        self.search(&index, hash, item)
    }

    #[inline]
    pub fn get(&self, id: u32) -> &T {
        &self.entry(id as usize).0
    }

    #[inline]
    pub fn cache(&self, id: u32) -> &C {
        &self.entry(id as usize).1
    }

    #[inline]
    fn entry(&self, id: usize) -> &(T, C) {
        self.settled.get(id).unwrap_or_else(|| self.recent_entry(id))
    }

    #[inline(never)]
    fn recent_entry(&self, id: usize) -> &(T, C) {
        &self.recent[id - self.settled.len()]
    }

    /// Makes the items so far quicker to reach.
    pub fn settle(&mut self) {
        if !self.recent.is_empty() {
            self.settled.extend(self.recent.drain());
        }
    }

    pub fn clear_caches(&mut self) {
        self.settle();
        for (_, cache) in &mut self.settled {
            *cache = C::default();
        }
    }

    /// Every item, in no meaningful order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        let recent = self.recent.iter().map(|(index, entry)| (self.settled.len() + index, entry));
        self.settled.iter().enumerate().chain(recent).map(|(id, (item, _))| (id as u32, item))
    }

    fn search(&self, index: &Index, hash: u64, item: &T) -> Option<u32> {
        index.find(hash, |&(other, id)| other == hash && self.get(id) == item).map(|&(_, id)| id)
    }
}

fn shard<'s>(shards: &'s [Shard; SHARDS], item: &impl Hash) -> (u64, MutexGuard<'s, Index>) {
    let hash = FxBuildHasher.hash_one(item);
    (hash, lock(&shards[(hash >> 40) as usize % SHARDS].0))
}

/// Numbers for names, of which the first are the same in every module and nearly always the only ones.
pub struct Names {
    fixed: &'static [&'static str],
    others: OnceLock<Box<Interner<Box<[u8]>>>>,
}

impl Names {
    pub fn new(fixed: &'static [&'static str]) -> Self {
        Self { fixed, others: OnceLock::new() }
    }

    pub fn number(&self, name: &[u8]) -> u32 {
        match self.fixed.iter().position(|fixed| fixed.as_bytes() == name) {
            Some(position) => position as u32,
            None => self.fixed.len() as u32 + self.others.get_or_init(Box::default).intern(name.into()),
        }
    }

    pub fn count(&self) -> u32 {
        (self.fixed.len() + self.others.get().map_or(0, |others| others.settled.len() + others.recent.count())) as u32
    }

    pub fn name(&self, number: u32) -> &[u8] {
        match self.fixed.get(number as usize) {
            Some(name) => name.as_bytes(),
            None => self.others.get_or_init(Box::default).get(number - self.fixed.len() as u32),
        }
    }
}

/// Locks one of a module's tables, even after a panic: that ends the whole operation, so poison tells nothing more.
#[inline]
pub fn lock<T>(table: &Mutex<T>) -> MutexGuard<'_, T> {
    table.lock().unwrap_or_else(PoisonError::into_inner)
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
