//! What runs when a unit goes, a thread ends or the process exits. Windows' C library keeps such lists only for images.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::sync::{LazyLock, Mutex, Once};

use threads::lock;
use windows_sys::Win32::System::Threading::{FlsAlloc, FlsSetValue};

type Destructor = unsafe extern "C" fn(*mut c_void);
type KeyFunction = extern "C" fn(*mut c_void);

struct AtExit {
    destructor: usize,
    object: usize,
    handle: usize,
}

/// Both lists run last to first.
static AT_EXIT: Mutex<Vec<AtExit>> = Mutex::new(Vec::new());

thread_local! {
    static AT_THREAD_EXIT: ManuallyDrop<RefCell<Vec<(Destructor, *mut c_void)>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
    static ARMED: Cell<Option<(KeyFunction, usize)>> = const { Cell::new(None) };
}

fn watch_process() {
    extern "C" fn end_process() {
        // SAFETY: whoever loaded the code vouched for its destructors, and those of a unit that has gone have run.
        unsafe {
            run_thread_destructors();
            run_destructors(|_| true);
        }
    }
    static ONCE: Once = Once::new();
    // SAFETY: it has no precondition.
    ONCE.call_once(|| _ = unsafe { libc::atexit(end_process) });
}

/// A destructor may add others.
unsafe fn run_destructors(is_due: impl Fn(&AtExit) -> bool) {
    let next = || {
        let mut list = lock(&AT_EXIT);
        list.iter().rposition(&is_due).map(|last| list.remove(last))
    };
    while let Some(AtExit { destructor, object, .. }) = next() {
        // SAFETY: the address is that of a function, which may ignore an argument.
        unsafe { std::mem::transmute::<usize, Destructor>(destructor)(std::ptr::with_exposed_provenance_mut(object)) };
    }
}

pub unsafe extern "C" fn __cxa_atexit(destructor: usize, object: usize, handle: usize) -> c_int {
    watch_process();
    lock(&AT_EXIT).push(AtExit { destructor, object, handle });
    0
}

pub unsafe fn __cxa_finalize(handle: usize) {
    // SAFETY: the caller vouches for the unit's destructors.
    unsafe { run_destructors(|it| it.handle == handle) }
}

unsafe fn run_thread_destructors() {
    while let Some((destructor, object)) = AT_THREAD_EXIT.with(|list| list.borrow_mut().pop()) {
        // SAFETY: whoever asked for this call vouched for it.
        unsafe { destructor(object) };
    }
}

unsafe extern "system" fn end_thread(_: *const c_void) {
    // SAFETY: the thread is ending.
    unsafe { run_thread_destructors() };
    if let Some((at_exit, number)) = ARMED.take() {
        at_exit(std::ptr::without_provenance_mut(number));
    }
}

/// Whether [`end_thread`] will be called for this thread.
fn watch_thread() -> bool {
    // SAFETY: the function is safe to call with any value.
    static INDEX: LazyLock<u32> = LazyLock::new(|| unsafe { FlsAlloc(Some(end_thread)) });
    // SAFETY: the value is never read, and an index that could not be had is refused.
    unsafe { FlsSetValue(*INDEX, std::ptr::dangling()) != 0 }
}

pub unsafe fn __cxa_thread_atexit_impl(run: Destructor, object: *mut c_void, _from: *const ()) -> c_int {
    watch_process();
    AT_THREAD_EXIT.with(|list| list.borrow_mut().push((run, object)));
    if watch_thread() { 0 } else { -1 }
}

/// Its function is called after the thread's destructors. There is only one key.
pub struct ThreadKey(KeyFunction);

impl ThreadKey {
    pub const ROUNDS: usize = 1;

    pub fn new(at_exit: KeyFunction) -> Option<Self> {
        watch_thread().then_some(Self(at_exit))
    }

    pub fn arm(&self, number: usize) {
        ARMED.set(Some((self.0, number)));
        watch_thread();
    }
}
