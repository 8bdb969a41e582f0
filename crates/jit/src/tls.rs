//! Thread-local variables.
//!
//! Compiled code asks `__tls_get_addr` or a descriptor for each, and [`address`] stands behind both. A thread gets its block of a unit's
//! variables when it first asks, and the block is freed when the thread or the unit goes.

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, Weak};

use emit::{Object, SectionKind};
use rustc_hash::FxHashSet;
use threads::lock;

use crate::Error;
use crate::os::{self, ThreadKey, TlsIndex};

/// The most bytes of thread-local variables that a unit may have. Code reaches them with 32-bit offsets.
const MAX_BYTES: usize = 1 << 31;

/// Marks a module that is the address of a [`Storage`], and not one of the system's numbers.
const OURS: usize = 1 << 63;

/// One unit's variables, for all threads.
pub struct Storage {
    this: Weak<Self>,
    /// Its place in each thread's table.
    slot: usize,
    /// The bytes that a block starts with, and its whole extent.
    shape: OnceLock<(Vec<u8>, Layout)>,
    blocks: Mutex<FxHashSet<usize>>,
}

/// How many slots there are, and those that are free.
static SLOTS: Mutex<(usize, Vec<usize>)> = Mutex::new((0, Vec::new()));

type Table = Vec<(Weak<Storage>, usize)>;

thread_local! {
    /// This thread's blocks by slot. A weak reference keeps its address from being reused, so a stale entry never
    /// matches. Destructors use the table after Rust would have dropped it, so [`leave`] does that.
    static TABLE: ManuallyDrop<RefCell<Table>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// Has [`leave`] called when a thread ends. Without a key, blocks stay until their unit goes.
static KEY: LazyLock<Option<ThreadKey>> = LazyLock::new(|| ThreadKey::new(leave));

impl Storage {
    pub fn for_objects(objects: &[Object]) -> Option<Arc<Self>> {
        let mut sections = objects.iter().flat_map(|object| &object.sections);
        sections.find(|section| matches!(section.kind, SectionKind::ThreadData | SectionKind::ThreadZeroed))?;
        let (count, free) = &mut *lock(&SLOTS);
        let slot = free.pop().unwrap_or_else(|| std::mem::replace(count, *count + 1));
        Some(Arc::new_cyclic(|this| Self {
            this: this.clone(),
            slot,
            shape: OnceLock::new(),
            blocks: Mutex::default(),
        }))
    }

    pub fn module(self: &Arc<Self>) -> usize {
        Arc::as_ptr(self) as usize | OURS
    }

    pub fn set_shape(&self, start: Vec<u8>, size: usize, align: usize) -> Result<(), Error> {
        let refused = || Error::new(None, format!("{size} bytes of thread-local variables: the limit is {MAX_BYTES}"));
        let layout =
            Layout::from_size_align(size.max(1), align).ok().filter(|_| size <= MAX_BYTES).ok_or_else(refused)?;
        self.shape.get_or_init(|| (start, layout));
        Ok(())
    }

    #[cold]
    fn new_block(&self) -> usize {
        let (start, layout) = self.shape.wait();
        // SAFETY: the size is not zero.
        let block = unsafe { alloc::alloc_zeroed(*layout) };
        if block.is_null() {
            alloc::handle_alloc_error(*layout);
        }
        // SAFETY: the block is new, and at least as long as what it starts with.
        unsafe { block.copy_from_nonoverlapping(start.as_ptr(), start.len()) };
        lock(&self.blocks).insert(block as usize);
        TABLE.with(|table| {
            let mut table = table.borrow_mut();
            let length = table.len().max(self.slot + 1);
            table.resize_with(length, Default::default);
            table[self.slot] = (self.this.clone(), block as usize);
        });
        call_leave(1);
        block as usize
    }

    fn free(&self, block: usize) {
        // SAFETY: the block was allocated with this layout, and either its thread or its unit has ended.
        unsafe { alloc::dealloc(block as *mut u8, self.shape.wait().1) };
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        for &block in lock(&self.blocks).iter() {
            self.free(block);
        }
        lock(&SLOTS).1.push(self.slot);
    }
}

/// The calling thread's copy of a variable.
///
/// # Safety
///
/// The index must be of a unit or a library that is still loaded.
pub unsafe extern "C" fn address(index: &TlsIndex) -> usize {
    if index.module & OURS == 0 {
        // SAFETY: the number is the system's own.
        return unsafe { os::thread_local_address(index) };
    }
    // SAFETY: the unit keeps its storage.
    let storage = unsafe { &*((index.module & !OURS) as *const Storage) };
    let known = TABLE.with(|table| {
        // SAFETY: the reference ends here. Unlike `borrow`, this writes nothing, so a signal handler may interrupt it.
        let table = unsafe { table.try_borrow_unguarded() }.ok()?;
        table.get(storage.slot).filter(|entry| std::ptr::eq(entry.0.as_ptr(), storage)).map(|entry| entry.1)
    });
    known.unwrap_or_else(|| storage.new_block()).wrapping_add(index.offset)
}

fn call_leave(round: usize) {
    if let Some(key) = &*KEY {
        key.arm(round);
    }
}

/// Frees a thread's blocks. The destructors of other keys may still use them, so it waits for the last round.
extern "C" fn leave(round: *mut c_void) {
    if (round as usize) < ThreadKey::ROUNDS {
        return call_leave(round as usize + 1);
    }
    for (storage, block) in TABLE.with(|table| table.take()) {
        if let Some(storage) = storage.upgrade() {
            lock(&storage.blocks).remove(&block);
            storage.free(block);
        }
    }
}
