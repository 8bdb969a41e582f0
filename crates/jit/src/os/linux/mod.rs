//! Linux and glibc.

mod library;
mod memory;

use std::ffi::{c_char, c_int, c_void};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;

pub use self::library::{Library, find};
pub use self::memory::{Mapping, PagePool, page_size, publish_code};
use super::{Supply, TlsIndex};
use crate::stubs::Argument;
use crate::{tls, unit};

unsafe extern "C" {
    pub fn __cxa_atexit(destructor: usize, object: usize, handle: usize) -> c_int;
    fn __cxa_at_quick_exit(destructor: usize, handle: usize) -> c_int;
    pub fn __cxa_thread_atexit_impl(
        run: unsafe extern "C" fn(*mut c_void),
        object: *mut c_void,
        from: *const (),
    ) -> c_int;
    pub fn __cxa_finalize(handle: usize);
    fn __register_atfork(prepare: usize, parent: usize, child: usize, handle: usize) -> c_int;
    fn __stack_chk_fail() -> !;
    fn __tls_get_addr(index: &TlsIndex) -> usize;
    fn __register_frame(table: usize);
    fn __deregister_frame(table: usize);
}

pub fn supply(name: &[u8]) -> Option<Supply> {
    let forward = |argument, routine: *const ()| Supply::Forwarder(argument, routine as usize);
    Some(match name {
        b"__dso_handle" => Supply::Handle,
        b"__tls_get_addr" => Supply::Address(tls::address as *const () as usize),
        b"__stack_chk_fail_local" => Supply::Address(__stack_chk_fail as *const () as usize),
        b"atexit" => forward(Argument::ThirdAfterZero, __cxa_atexit as _),
        b"at_quick_exit" => forward(Argument::Second, __cxa_at_quick_exit as _),
        b"pthread_atfork" => forward(Argument::Fourth, __register_atfork as _),
        b"__cxa_thread_atexit" | b"__cxa_thread_atexit_impl" => forward(Argument::Third, unit::at_thread_exit as _),
        _ => return None,
    })
}

/// The calling thread's copy of a variable of the process or of a library, which has to be loaded.
pub unsafe fn thread_local_address(index: &TlsIndex) -> usize {
    // SAFETY: the caller says so.
    unsafe { __tls_get_addr(index) }
}

/// A table of frames that the unwinder knows of.
pub struct Frames(usize);

impl Frames {
    /// Puts a table that has been relocated in the order that the unwinder needs, while it is writable.
    pub unsafe fn sort(_table: &Range<usize>) {}

    /// The table is relocated, a zero follows it, and it has to outlive the result. Offsets in it count from `_base`.
    pub unsafe fn register(table: Range<usize>, _base: usize) -> io::Result<Self> {
        // SAFETY: the caller says so.
        unsafe { __register_frame(table.start) };
        Ok(Self(table.start))
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        // SAFETY: it was registered once.
        unsafe { __deregister_frame(self.0) };
    }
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
