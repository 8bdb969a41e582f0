//! What stays of objects once they are loaded, and the order in which it goes.

use std::any::Any;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock, Weak};

use crate::os::{self, Frames, Library, Mapping};
use crate::tls;

/// It lives while its names are in scope, a later unit refers to it, or a thread has yet to run a destructor of its.
pub struct Unit {
    /// Keeps the handle valid while the unit's destructors run.
    this: Weak<Self>,
    parts: OnceLock<Parts>,
}

/// In the order in which they are dropped.
pub struct Parts {
    /// Whether the C library may hold destructors for the unit. To ask takes time in the number that it holds for all.
    pub finalizes: bool,
    /// Nothing looks into it.
    pub _kept: AssertUnwindSafe<Option<Arc<dyn Any + Send + Sync>>>,
    #[cfg(all(feature = "gdb", target_os = "linux"))]
    pub _debugger: Vec<crate::gdb::Registration>,
    pub _frames: Option<Frames>,
    pub _storage: Option<Arc<tls::Storage>>,
    pub _memory: Option<Mapping>,
    pub _libraries: Vec<Arc<Library>>,
    pub needs: Vec<Arc<Unit>>,
}

impl Unit {
    pub fn new() -> Arc<Self> {
        Arc::new_cyclic(|this| Self { this: this.clone(), parts: OnceLock::new() })
    }

    pub fn complete(&self, parts: Parts) {
        self.parts.get_or_init(|| parts);
    }

    /// The address that `__dso_handle` has.
    pub fn handle(&self) -> usize {
        self.this.as_ptr() as usize
    }

    /// Runs the destructors, frees the memory, and gives the units that were needed until now.
    fn unload(&mut self) -> Vec<Arc<Self>> {
        let Some(mut parts) = self.parts.take() else { return Vec::new() };
        if parts.finalizes {
            // SAFETY: whoever loaded the code vouched for its destructors, and all that they use is still here.
            unsafe { os::__cxa_finalize(self.handle()) };
        }
        std::mem::take(&mut parts.needs)
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // A chain of units may be too long for recursion.
        let mut needs = self.unload();
        while let Some(unit) = needs.pop() {
            needs.extend(Arc::into_inner(unit).into_iter().flat_map(|mut unit| unit.unload()));
        }
    }
}

type Destructor = unsafe extern "C" fn(*mut c_void);

struct AtThreadExit {
    destructor: Destructor,
    object: *mut c_void,
    _unit: Arc<Unit>,
}

/// Stands in for `__cxa_thread_atexit`, so that the unit stays until the destructor has run.
pub unsafe extern "C" fn at_thread_exit(destructor: Destructor, object: *mut c_void, handle: *const Unit) -> c_int {
    unsafe extern "C" fn run(pending: *mut c_void) {
        // SAFETY: this is the box from below, and the C library passes it once.
        let pending = unsafe { Box::from_raw(pending.cast::<AtThreadExit>()) };
        // SAFETY: the unit asked for this call, and is still loaded.
        unsafe { (pending.destructor)(pending.object) };
    }
    // SAFETY: the unit's code is running, so its own weak reference, which the handle borrows, is still there.
    let this = ManuallyDrop::new(unsafe { Weak::from_raw(handle) });
    // A unit that is running its last destructors cannot stay.
    let Some(unit) = this.upgrade() else { return -1 };
    let pending = Box::into_raw(Box::new(AtThreadExit { destructor, object, _unit: unit }));
    // SAFETY: `run` takes such a box, and its address tells the C library which library to keep for it.
    unsafe { os::__cxa_thread_atexit_impl(run, pending.cast(), run as *const ()) }
}
