//! Memory that the client finds for each section. It is how a user of MCJIT learns where `.llvm_stackmaps` is.

use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicU32, Ordering};

use jit::{Placement, Purpose};

use crate::boundary::Boxed;
use crate::prelude::*;

type AllocateCode = unsafe extern "C" fn(*mut c_void, usize, u32, u32, *const c_char) -> *mut u8;
type AllocateData = unsafe extern "C" fn(*mut c_void, usize, u32, u32, *const c_char, i32) -> *mut u8;
type Finalize = unsafe extern "C" fn(*mut c_void, *mut *mut c_char) -> i32;
type Destroy = unsafe extern "C" fn(*mut c_void);

pub struct MemoryManager {
    argument: *mut c_void,
    allocate_code: AllocateCode,
    allocate_data: AllocateData,
    finalize: Finalize,
    destroy: Destroy,
    sections: AtomicU32,
}

impl Boxed for MemoryManager {
    const WHAT: &str = "memory manager";
}

// SAFETY: the client vouches that its functions give writable memory of the size that is asked for, until it is destroyed.
unsafe impl Placement for MemoryManager {
    fn allocate(&self, name: &[u8], purpose: Purpose, size: usize, align: usize) -> Option<usize> {
        let (name, number) = (CString::new(name).ok()?, self.sections.fetch_add(1, Ordering::Relaxed));
        let (argument, align) = (self.argument, align.try_into().ok()?);
        // SAFETY: the client has given these functions for this.
        let memory = unsafe {
            match purpose {
                Purpose::Code => (self.allocate_code)(argument, size, align, number, name.as_ptr()),
                _ => (self.allocate_data)(
                    argument,
                    size,
                    align,
                    number,
                    name.as_ptr(),
                    (purpose == Purpose::Constant).into(),
                ),
            }
        };
        (!memory.is_null()).then(|| memory.expose_provenance())
    }

    fn seal(&self) -> std::result::Result<(), String> {
        let mut message = std::ptr::null_mut();
        // SAFETY: as above. A message is from `malloc`, and becomes the caller's.
        unsafe {
            let has_failed = (self.finalize)(self.argument, &mut message) != 0;
            let cause = (!message.is_null()).then(|| CStr::from_ptr(message).to_string_lossy().into_owned());
            libc::free(message.cast());
            if has_failed { Err(cause.unwrap_or_else(|| "the memory manager has failed".into())) } else { Ok(()) }
        }
    }
}

impl Drop for MemoryManager {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { (self.destroy)(self.argument) };
    }
}

standalone!(
    fn LLVMCreateSimpleMCJITMemoryManager(
        argument: *mut c_void,
        code: Option<AllocateCode>,
        data: Option<AllocateData>,
        finalize: Option<Finalize>,
        destroy: Option<Destroy>,
    ) -> Option<Box<MemoryManager>> {
        let (Some(allocate_code), Some(allocate_data), Some(finalize), Some(destroy)) = (code, data, finalize, destroy)
        else {
            return Ok(None);
        };
        Some(Box::new(MemoryManager {
            argument,
            allocate_code,
            allocate_data,
            finalize,
            destroy,
            sections: AtomicU32::new(0),
        }))
    }

    fn LLVMDisposeMCJITMemoryManager(manager: Option<Box<MemoryManager>>) {
        drop(manager);
    }
);
