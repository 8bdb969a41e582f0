//! Items with ids that are given out again, each of which can stand in one doubly linked list.

use std::ops::{Index, IndexMut};

use ir::Id;

pub struct Arena<I, T> {
    slots: Vec<Option<Slot<I, T>>>,
    free: Vec<I>,
}

struct Slot<I, T> {
    item: T,
    previous: Option<I>,
    next: Option<I>,
}

/// The ends of a list whose links are in an [`Arena`].
#[derive(Clone, Copy)]
pub struct List<I> {
    pub first: Option<I>,
    pub last: Option<I>,
}

impl<I> Default for List<I> {
    fn default() -> Self {
        Self { first: None, last: None }
    }
}

impl<I, T> Default for Arena<I, T> {
    fn default() -> Self {
        Self { slots: Vec::new(), free: Vec::new() }
    }
}

/// A JIT may make a context for each small function, and to grow step by step would be much of its time.
const FIRST_BYTES: usize = 1000;
const ERASED: &str = "nothing refers to what has been erased";

impl<I: Id, T> Arena<I, T> {
    pub fn holds(&self, id: I) -> bool {
        matches!(self.slots.get(id.index()), Some(Some(_)))
    }

    pub fn next(&self, id: I) -> Option<I> {
        self.slot(id).next
    }

    pub fn previous(&self, id: I) -> Option<I> {
        self.slot(id).previous
    }

    pub fn iter(&self, list: List<I>) -> impl Iterator<Item = I> + Clone {
        std::iter::successors(list.first, |&id| self.next(id))
    }

    pub(crate) fn add(&mut self, item: T) -> I {
        let id = self.free.pop().unwrap_or_else(|| {
            if self.slots.is_empty() {
                self.slots.reserve(FIRST_BYTES / size_of::<Slot<I, T>>());
            }
            self.slots.push(None);
            I::new(self.slots.len() - 1)
        });
        self.slots[id.index()] = Some(Slot { item, previous: None, next: None });
        id
    }

    /// The item must be in no list that is still in use.
    pub(crate) fn take(&mut self, id: I) -> T {
        if self.free.capacity() == 0 {
            self.free.reserve(self.slots.len());
        }
        self.free.push(id);
        self.retire(id)
    }

    /// The same, but the id is not given out again.
    pub(crate) fn retire(&mut self, id: I) -> T {
        self.slots[id.index()].take().expect(ERASED).item
    }

    /// Puts an item into a list, before `next` or else at the end.
    pub(crate) fn link(&mut self, list: &mut List<I>, id: I, next: Option<I>) {
        let previous = self.link_before(list, next).replace(id);
        *self.link_after(list, previous) = Some(id);
        let slot = self.slot_mut(id);
        (slot.previous, slot.next) = (previous, next);
    }

    pub(crate) fn unlink(&mut self, list: &mut List<I>, id: I) {
        let slot = self.slot_mut(id);
        let (previous, next) = (slot.previous.take(), slot.next.take());
        *self.link_after(list, previous) = next;
        *self.link_before(list, next) = previous;
    }

    fn link_after<'l>(&'l mut self, list: &'l mut List<I>, previous: Option<I>) -> &'l mut Option<I> {
        previous.map_or(&mut list.first, |previous| &mut self.slot_mut(previous).next)
    }

    fn link_before<'l>(&'l mut self, list: &'l mut List<I>, next: Option<I>) -> &'l mut Option<I> {
        next.map_or(&mut list.last, |next| &mut self.slot_mut(next).previous)
    }

    fn slot(&self, id: I) -> &Slot<I, T> {
        self.slots[id.index()].as_ref().expect(ERASED)
    }

    fn slot_mut(&mut self, id: I) -> &mut Slot<I, T> {
        self.slots[id.index()].as_mut().expect(ERASED)
    }
}

impl<I: Id, T> Index<I> for Arena<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.slot(id).item
    }
}

impl<I: Id, T> IndexMut<I> for Arena<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.slot_mut(id).item
    }
}
