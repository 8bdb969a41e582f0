//! What the process and its libraries define.

use std::ffi::{CString, OsStr, OsString};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, with_exposed_provenance_mut};
use std::sync::{Arc, LazyLock, OnceLock};

use windows_sys::Win32::Foundation::FreeLibrary;
use windows_sys::Win32::System::LibraryLoader::{
    GetModuleHandleW, GetProcAddress, LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExW,
};

use super::linked;
use crate::{Error, Value};

type Opened = OnceLock<Option<Library>>;

/// What a linker searches without being told. Each is opened when a search first reaches it.
///
/// Only the host's own C library is among them, since another has other files, constants and types.
static SYSTEM: LazyLock<Vec<(&str, Opened)>> = LazyLock::new(|| {
    let is_universal = cfg!(any(target_env = "msvc", target_abi = "llvm"));
    let c_library: &[_] = if is_universal { &["vcruntime140", "ucrtbase"] } else { &["msvcrt"] };
    c_library.iter().chain(&["kernel32", "advapi32", "user32"]).map(|&name| (name, OnceLock::new())).collect()
});

/// POSIX's routines, which the C library has with a `_` before their names. A linker takes either.
const OLD_NAMES: [&str; 19] = [
    "access", "chdir", "close", "dup", "dup2", "fdopen", "fileno", "getcwd", "getpid", "isatty", "lseek", "mkdir",
    "open", "putenv", "read", "rmdir", "strdup", "unlink", "write",
];

/// A handle from `LoadLibrary`.
pub struct Library(usize);

impl Library {
    pub unsafe fn find(name: &OsStr) -> Result<Self, Error> {
        let has_suffix = Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("dll"));
        let open = |prefix: &str| {
            let suffix = if has_suffix { "" } else { ".dll" };
            // SAFETY: the caller vouches for the library.
            unsafe { Self::open(&OsString::from_iter([prefix.as_ref(), name, suffix.as_ref()]), 0) }
        };
        open("")
            .or_else(|error| if has_suffix { Err(error) } else { open("lib") })
            .map_err(|why| Error::new(None, format!("cannot load the library `{}`: {why}", name.display())))
    }

    unsafe fn open(file: &OsStr, flags: u32) -> io::Result<Self> {
        let mut file = Vec::from_iter(file.encode_wide());
        if file.contains(&0) {
            return Err(io::Error::other("its name holds a zero"));
        }
        file.push(0);
        // SAFETY: the caller vouches for the library.
        match unsafe { LoadLibraryExW(file.as_ptr(), std::ptr::null_mut(), flags) }.expose_provenance() {
            0 => Err(io::Error::last_os_error()),
            handle => Ok(Self(handle)),
        }
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: every unit that may refer to the library has gone.
        unsafe { FreeLibrary(with_exposed_provenance_mut(self.0)) };
    }
}

/// As for a linker, the libraries that were asked for come before the system's.
pub fn find(name: &[u8], is_thread_local: bool, libraries: &[Arc<Library>]) -> Option<Value> {
    if is_thread_local {
        return None;
    }
    let is_old = OLD_NAMES.iter().any(|old| old.as_bytes() == name);
    let symbol = CString::new(name).ok()?;
    let in_system = if is_old { CString::new([b"_", name].concat()).ok()? } else { symbol.clone() };
    let look_in = |handle: usize, symbol: &CString| {
        // SAFETY: the handle is open, and the string ends in a zero.
        unsafe { GetProcAddress(with_exposed_provenance_mut(handle), symbol.as_ptr().cast()) }.map(|it| it as usize)
    };
    // SAFETY: the program stays, and these libraries are part of the system.
    let (program, mut system) = unsafe {
        let open = |name: &str| Library::open(name.as_ref(), LOAD_LIBRARY_SEARCH_SYSTEM32).ok();
        (GetModuleHandleW(null()), SYSTEM.iter().filter_map(move |(name, it)| it.get_or_init(|| open(name)).as_ref()))
    };
    look_in(program.expose_provenance(), &symbol)
        .or_else(|| libraries.iter().find_map(|library| look_in(library.0, &symbol)))
        .or_else(|| linked::find(name))
        .or_else(|| system.find_map(|library| look_in(library.0, &in_system)))
        .map(Value::Address)
}
