//! What the process and its libraries define.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, OnceLock};

use crate::os::TlsIndex;
use crate::{Error, Value, shown};

/// The libraries with routines that the code generator itself calls. Each is opened when a search first reaches it.
static RUNTIME: [(&CStr, OnceLock<Option<Library>>); 3] =
    [(c"libm.so.6", OnceLock::new()), (c"libgcc_s.so.1", OnceLock::new()), (c"libatomic.so.1", OnceLock::new())];

/// A handle from `dlopen`.
pub struct Library(usize);

impl Library {
    /// Opens a file, or what a linker would take for `-l name`.
    ///
    /// # Safety
    ///
    /// The library's constructors run.
    pub unsafe fn find(name: &OsStr) -> Result<Self, Error> {
        let name = name.as_bytes();
        let refused = |why: &str| Error::new(None, format!("cannot load the library `{}`: {why}", shown(name)));
        let open = |file: &[u8]| {
            let file = CString::new(file).map_err(|_| refused("its name holds a zero byte"))?;
            // SAFETY: the caller vouches for the library.
            unsafe { Self::open(&file) }.map_err(|why| refused(&why))
        };
        if name.contains(&b'/') || name.split(|&byte| byte == b'.').skip(1).any(|part| part == b"so") {
            return open(name);
        }
        // The name with no version is often a linker script, or is installed only for the linker.
        let file = [b"lib", name, b".so"].concat();
        open(&file).or_else(|error| newest_version(&file).map_or(Err(error), |file| open(&file)))
    }

    unsafe fn open(file: &CStr) -> Result<Self, String> {
        // SAFETY: the caller vouches for the library, and after a failure this thread has a message.
        unsafe {
            match libc::dlopen(file.as_ptr(), libc::RTLD_NOW) as usize {
                0 => Err(shown(CStr::from_ptr(libc::dlerror()).to_bytes())),
                handle => Ok(Self(handle)),
            }
        }
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: every unit that may refer to the library has gone.
        unsafe { libc::dlclose(self.0 as _) };
    }
}

/// `file` with the highest version for which the system's loader knows a library.
fn newest_version(file: &[u8]) -> Option<Vec<u8>> {
    let cache = std::fs::read("/etc/ld.so.cache").ok()?;
    let version = |name: &[u8]| str::from_utf8(name.strip_prefix(file)?.strip_prefix(b".")?).ok()?.parse::<u32>().ok();
    let names = cache.split(|&byte| matches!(byte, 0 | b'/'));
    names.filter_map(|name| Some((version(name)?, name))).max().map(|(_, name)| name.to_vec())
}

/// The process comes first, as it does for the libraries' own references: it may hold the copy of a variable that counts.
pub fn find(name: &[u8], is_thread_local: bool, libraries: &[Arc<Library>]) -> Option<Value> {
    let (name, version) = match name.iter().position(|&byte| byte == b'@') {
        Some(at) => (&name[..at], name.rsplit(|&byte| byte == b'@').next()),
        // libgcc has these for `__builtin_cpu_supports`, but with no default version.
        None => (name, matches!(name, b"__cpu_model" | b"__cpu_indicator_init").then_some(&b"GCC_4.8.0"[..])),
    };
    let (name, version) = (CString::new(name).ok()?, version.map(CString::new).transpose().ok()?);
    // SAFETY: these libraries are part of the system.
    let runtime =
        RUNTIME.iter().filter_map(|(file, open)| open.get_or_init(|| unsafe { Library::open(file) }.ok()).as_ref());
    let handles = libraries.iter().map(|library| library.0).chain(runtime.map(|library| library.0));
    let look_in = |handle: usize| {
        // SAFETY: the handle is open, and the strings end in a zero.
        let address = unsafe {
            match &version {
                Some(version) => libc::dlvsym(handle as _, name.as_ptr(), version.as_ptr()),
                None => libc::dlsym(handle as _, name.as_ptr()),
            }
        };
        (!address.is_null()).then_some(address as usize)
    };
    let address = [libc::RTLD_DEFAULT as usize].into_iter().chain(handles).find_map(look_in)?;
    let index = if is_thread_local { thread_local_index(address) } else { None };
    Some(index.map_or(Value::Address(address), Value::ThreadLocal))
}

/// Which variable this thread has a copy of at `address`.
fn thread_local_index(address: usize) -> Option<TlsIndex> {
    unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the system describes a library, and passes on the pointer from below.
        let (library, index) = unsafe { (&*library, &mut *search.cast::<TlsIndex>()) };
        // SAFETY: the library has this many headers.
        let headers = unsafe { std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()) };
        let offset = index.offset.wrapping_sub(library.dlpi_tls_data as usize);
        let holds = headers.iter().any(|header| header.p_type == libc::PT_TLS && (offset as u64) < header.p_memsz);
        if holds {
            *index = TlsIndex { module: library.dlpi_tls_modid, offset };
        }
        holds.into()
    }
    let mut index = TlsIndex { module: 0, offset: address };
    // SAFETY: `visit` takes such a pointer.
    (unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut index).cast()) } != 0).then_some(index)
}
