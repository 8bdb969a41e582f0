//! Typed indices, and vectors that only accept the right kind of index.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Deref, DerefMut, Index, IndexMut};

/// A dense index into an arena.
pub trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// The bit that every id has set, which leaves zero to stand for none. No arena holds as many items as this.
#[doc(hidden)]
pub const ID_MARK: NonZeroU32 = NonZeroU32::new(1 << 31).unwrap();

/// Declares a `u32` index type. Its `Option` takes no more room than it does.
#[macro_export]
macro_rules! id {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident;) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        $visibility struct $name(std::num::NonZeroU32);

        impl $crate::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self($crate::ID_MARK | index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get().wrapping_sub($crate::ID_MARK.get()) as usize
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({})", stringify!($name), $crate::Id::index(*self))
            }
        }
    };
}

/// A vector indexed by `I`.
#[derive(Clone, Debug)]
pub struct IdVec<I, T> {
    items: Vec<T>,
    index: PhantomData<fn(I)>,
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        Self { items: Vec::new(), index: PhantomData }
    }
}

impl<I: Id, T> IdVec<I, T> {
    /// Appends an item and gives its id.
    #[inline]
    pub fn add(&mut self, item: T) -> I {
        self.items.push(item);
        I::new(self.items.len() - 1)
    }

    /// Refills the vector with `len` copies of `item`, keeping its allocation.
    #[inline]
    pub fn reset(&mut self, len: usize, item: T)
    where
        T: Clone,
    {
        renew(&mut self.items, len);
        self.items.resize(len, item);
    }

    /// Becomes a copy of another vector, keeping its allocation.
    pub fn copy_from(&mut self, other: &Self)
    where
        T: Clone,
    {
        self.items.clone_from(&other.items);
    }

    /// The item at `id`, if the vector reaches that far.
    #[inline]
    pub fn at(&self, id: I) -> Option<&T> {
        self.items.get(id.index())
    }

    /// The item at `id`, after growing the vector to reach it.
    #[inline]
    pub fn grow_to(&mut self, id: I) -> &mut T
    where
        T: Default,
    {
        if id.index() >= self.items.len() {
            self.items.resize_with(id.index() + 1, T::default);
        }
        &mut self.items[id.index()]
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + use<I, T> {
        (0..self.items.len()).map(I::new)
    }
}

/// Empties a buffer and gives it room, without the copying that growing it would take.
#[inline]
pub fn renew<T>(buffer: &mut Vec<T>, room: usize) {
    #[cold]
    fn replace<T>(buffer: &mut Vec<T>, room: usize) {
        let room = room.max(buffer.capacity() * 2);
        *buffer = Vec::new();
        buffer.reserve(room);
    }
    if buffer.capacity() < room {
        replace(buffer, room);
    }
    buffer.clear();
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.items[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.items[id.index()]
    }
}

impl<I, T> Deref for IdVec<I, T> {
    type Target = Vec<T>;

    #[inline]
    fn deref(&self) -> &Vec<T> {
        &self.items
    }
}

impl<I, T> DerefMut for IdVec<I, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.items
    }
}
