//! Every call of the operating system and of the C library: Linux and glibc.

mod library;
mod memory;

use std::ffi::{c_char, c_int, c_void};
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;

pub use self::library::{Library, find};
pub use self::memory::{Mapping, PagePool, page_size, publish_code};

/// The argument of `__tls_get_addr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TlsIndex {
    pub module: usize,
    pub offset: usize,
}

unsafe extern "C" {
    pub fn __cxa_atexit(destructor: usize, object: usize, handle: usize) -> c_int;
    pub fn __cxa_at_quick_exit(destructor: usize, handle: usize) -> c_int;
    pub fn __cxa_thread_atexit_impl(
        run: unsafe extern "C" fn(*mut c_void),
        object: *mut c_void,
        from: *const (),
    ) -> c_int;
    pub fn __cxa_finalize(handle: usize);
    pub fn __register_atfork(prepare: usize, parent: usize, child: usize, handle: usize) -> c_int;
    pub fn __stack_chk_fail() -> !;
    pub fn __tls_get_addr(index: &TlsIndex) -> usize;
    pub fn __register_frame(table: usize);
    pub fn __deregister_frame(table: usize);
}

/// A number that no other running thread has. It is never zero.
pub fn thread_id() -> u64 {
    // SAFETY: it has no precondition.
    unsafe { libc::pthread_self() }
}

/// The processor's features, as resolvers get them on AArch64.
pub fn hardware_capabilities() -> u64 {
    // SAFETY: it has no precondition.
    unsafe { libc::getauxval(libc::AT_HWCAP) }
}

/// The environment, as constructors get it.
pub fn environment() -> *mut *mut c_char {
    // SAFETY: the C library sets it before any of Rust's code runs.
    unsafe { libc::environ }
}

/// Does work that the interrupted code must not notice.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: each thread has an `errno`.
    let before = unsafe { *libc::__errno_location() };
    let result = work();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = before };
    result
}

/// Has a function called when a thread ends.
pub struct ThreadKey(libc::pthread_key_t);

impl ThreadKey {
    /// How many times over the C library goes through the keys of a thread that ends.
    pub const ROUNDS: usize = 4;

    /// `None` if the process has run out of keys.
    pub fn new(at_exit: extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: the function is safe to call with any value.
        (unsafe { libc::pthread_key_create(&mut key, Some(at_exit)) } == 0).then_some(Self(key))
    }

    /// Asks for one call with this number, which is not zero, when the present thread ends.
    pub fn arm(&self, number: usize) {
        // SAFETY: the key exists, and its value is only ever a number.
        unsafe { libc::pthread_setspecific(self.0, number as *const c_void) };
    }
}

/// The file in which `perf` looks for the names of this process's code, for appending.
pub fn perf_map() -> io::Result<File> {
    // Anyone can put a link in that directory.
    let path = format!("/tmp/perf-{}.map", std::process::id());
    File::options().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(path)
}
