//! Scratch values that outlive one parallel step, so that their buffers need not grow again.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, PoisonError};

use crate::lock;

/// The values that no thread is using.
pub struct Pool<T>(Mutex<Vec<T>>);

/// A value that goes back to its pool when it is dropped, unless a panic may have left it half changed.
pub struct Lease<'p, T> {
    value: Option<T>,
    pool: &'p Pool<T>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pool<T> {
    /// The value that came back last, or else a new one.
    pub fn lease(&self) -> Lease<'_, T>
    where
        T: Default,
    {
        let idle = lock(&self.0).pop();
        Lease { value: Some(idle.unwrap_or_default()), pool: self }
    }

    /// Drops the values that nobody has.
    pub fn clear(&self) {
        lock(&self.0).clear();
    }

    pub fn idle(&mut self) -> &mut Vec<T> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Deref for Lease<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("only dropping takes the value")
    }
}

impl<T> DerefMut for Lease<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("only dropping takes the value")
    }
}

impl<T> Drop for Lease<'_, T> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            lock(&self.pool.0).extend(self.value.take());
        }
    }
}
