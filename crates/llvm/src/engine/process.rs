//! The symbols of the whole process.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Mutex;

use threads::lock;

use crate::prelude::*;

static ADDED: Mutex<BTreeMap<Vec<u8>, usize>> = Mutex::new(BTreeMap::new());
/// They are never closed.
static LIBRARIES: Mutex<Vec<Library>> = Mutex::new(Vec::new());

/// A handle from `dlopen`.
#[derive(Clone, Copy, PartialEq)]
pub struct Library(usize);

impl Library {
    /// With no path, it is the process itself.
    pub unsafe fn open(path: Option<&[u8]>) -> std::result::Result<Self, String> {
        let path = path.map(CString::new).transpose().map_err(|error| error.to_string())?;
        let handle = libc::dlopen(
            path.as_ref().map_or(std::ptr::null(), |path| path.as_ptr()),
            libc::RTLD_LAZY | libc::RTLD_GLOBAL,
        );
        if handle.is_null() {
            return Err(std::ffi::CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
        }
        Ok(Self(handle.expose_provenance()))
    }

    pub fn find(self, name: &[u8]) -> Option<usize> {
        let name = CString::new(name).ok()?;
        // SAFETY: the handle stays open, and the name ends in a zero.
        let address = unsafe { libc::dlsym(std::ptr::with_exposed_provenance_mut(self.0), name.as_ptr()) };
        (!address.is_null()).then(|| address.expose_provenance())
    }
}

pub fn added_symbol(name: &[u8]) -> Option<usize> {
    lock(&ADDED).get(name).copied()
}

pub unsafe fn find(name: &[u8]) -> Option<usize> {
    added_symbol(name).or_else(|| Library::open(None).ok()?.find(name))
}

pub fn pointer(address: Option<usize>) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address.unwrap_or(0))
}

standalone!(
    fn LLVMLoadLibraryPermanently(path: Text) -> bool {
        let Ok(library) = Library::open((!path.is_empty()).then_some(&path)) else { return Ok(true) };
        let mut libraries = lock(&LIBRARIES);
        if !libraries.contains(&library) {
            libraries.push(library);
        }
        false
    }

    fn LLVMAddSymbol(name: Text, address: *mut c_void) {
        lock(&ADDED).insert(name.to_vec(), address.expose_provenance());
    }

    fn LLVMSearchForAddressOfSymbol(name: Text) -> *mut c_void {
        pointer(added_symbol(&name).or_else(|| lock(&LIBRARIES).iter().find_map(|library| library.find(&name))))
    }
);
