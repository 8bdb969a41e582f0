//! Windows on x86-64.

mod exit;
mod library;
mod linked;
mod memory;

use std::ffi::{c_char, c_int};
use std::fs::File;
use std::io;
use std::ops::Range;

use windows_sys::Win32::Foundation::{GetLastError, SetLastError};
use windows_sys::Win32::System::Diagnostics::Debug::{
    IMAGE_RUNTIME_FUNCTION_ENTRY, RaiseException, RtlAddFunctionTable, RtlDeleteFunctionTable,
};
use windows_sys::Win32::System::Threading::GetCurrentThreadId;

pub use self::exit::{__cxa_atexit, __cxa_finalize, __cxa_thread_atexit_impl, ThreadKey};
pub use self::library::{Library, find};
pub use self::memory::{Mapping, PagePool, page_size, publish_code};
use super::{Supply, TlsIndex};
use crate::stubs::Argument;
use crate::{tls, unit};

unsafe extern "C" {
    safe fn _errno() -> *mut c_int;
}

pub fn supply(name: &[u8]) -> Option<Supply> {
    let forward = |argument, routine: *const ()| Supply::Forwarder(argument, routine as usize);
    Some(match name {
        b"__dso_handle" => Supply::Handle,
        b"__tls_get_addr" => Supply::Address(find_thread_local as *const () as usize),
        b"_CxxThrowException" => Supply::Address(throw as *const () as usize),
        b"atexit" => forward(Argument::ThirdAfterZero, __cxa_atexit as _),
        b"__cxa_atexit" => forward(Argument::Third, __cxa_atexit as _),
        b"__cxa_thread_atexit" => forward(Argument::Third, unit::at_thread_exit as _),
        _ => return None,
    })
}

/// Only images have Windows' own thread-local storage, so code in memory finds its variables as on Linux.
unsafe extern "sysv64" fn find_thread_local(index: &TlsIndex) -> usize {
    // SAFETY: the code that asks keeps the variable's unit.
    keeping_errno(|| unsafe { tls::address(index) })
}

/// Stands in for `_CxxThrowException`, which only finds the base of the exception's description if that is in an image.
unsafe extern "C-unwind" fn throw(exception: usize, description: usize) {
    const CPP_EXCEPTION: u32 = 0xe06d_7363;
    const NONCONTINUABLE: u32 = 1;
    const VERSION: usize = 0x1993_0520;
    type Raise = unsafe extern "system" fn(u32, u32, u32, *const usize);
    type RaiseAndUnwind = unsafe extern "system-unwind" fn(u32, u32, u32, *const usize);
    let parameters = [VERSION, exception, description, memory::base_of(description)];
    // SAFETY: it does unwind, and has as many parameters as it is told.
    unsafe {
        let raise = std::mem::transmute::<Raise, RaiseAndUnwind>(RaiseException);
        raise(CPP_EXCEPTION, NONCONTINUABLE, parameters.len() as u32, parameters.as_ptr());
    }
}

pub unsafe fn thread_local_address(_: &TlsIndex) -> usize {
    unreachable!("a library exports no thread-local variable")
}

pub struct Frames(usize);

/// A function's start, its end and its `UNWIND_INFO`.
type Function = [u32; 3];

impl Frames {
    pub unsafe fn sort(table: &Range<usize>) {
        let first = std::ptr::with_exposed_provenance_mut::<Function>(table.start);
        // SAFETY: the caller has the only reference.
        unsafe { std::slice::from_raw_parts_mut(first, table.len() / size_of::<Function>()) }.sort_unstable();
    }

    pub unsafe fn register(table: Range<usize>, base: usize) -> io::Result<Self> {
        let first = std::ptr::with_exposed_provenance::<IMAGE_RUNTIME_FUNCTION_ENTRY>(table.start);
        // SAFETY: the caller keeps the table.
        let is_added = unsafe { RtlAddFunctionTable(first, (table.len() / size_of::<Function>()) as u32, base as u64) };
        if is_added { Ok(Self(table.start)) } else { Err(io::ErrorKind::OutOfMemory.into()) }
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        // SAFETY: it was registered once.
        unsafe { RtlDeleteFunctionTable(std::ptr::with_exposed_provenance(self.0)) };
    }
}

pub fn thread_id() -> u64 {
    // SAFETY: it has no precondition.
    unsafe { GetCurrentThreadId() }.into()
}

pub fn hardware_capabilities() -> u64 {
    0
}

/// Constructors take no arguments here.
pub fn environment() -> *mut *mut c_char {
    std::ptr::null_mut()
}

/// The system's own last error is kept too.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: each thread has both.
    let (last_error, errno) = unsafe { (GetLastError(), *_errno()) };
    let result = work();
    // SAFETY: as above.
    unsafe {
        *_errno() = errno;
        SetLastError(last_error);
    }
    result
}

pub fn perf_map() -> io::Result<File> {
    Err(io::Error::other("Windows has no `perf`"))
}
