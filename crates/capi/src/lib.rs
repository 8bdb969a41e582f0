//! coldcast: a fast optimising compiler for LLVM IR, with no LLVM inside.
//!
//! A function that can fail returns null if it succeeds, and otherwise a message with the place of each fault. Free
//! that with `coldcast_free`. After a failure, the results that the function has pointers for are null or zero.
//!
//! `options` is null, or settings with spaces between them, such as "level=0 cpu=native":
//!
//! ```text
//! level=0|2|s|z                     2 is the default, and optimises; s and z do so for size
//! threads=N                         the most threads to use; the default, 0, is one for each core
//! target=TRIPLE                     whatever the module says
//! cpu=NAME                          for functions with no `target-cpu`; in a JIT, the default is `native`
//! features=+avx2,+fma               for functions with no `target-features`
//! relocation-model=pic|pie|static   what an object may be linked into
//! function-sections=0|1             a section for each function
//! data-sections=0|1                 a section for each variable
//! strip-debug=0|1                   no DWARF, even for a module that has debug info
//! perf-map=0|1                      whether a JIT writes /tmp/perf-PID.map
//! warnings=0|1                      whether warnings go to standard error
//! ```
//!
//! No other pointer may be null unless its function says so. No function keeps a pointer to IR or to a string. Any
//! number of threads may call these functions at once, even on one JIT.

#![expect(unsafe_code, reason = "C passes pointers")]
#![expect(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, reason = "all rely on the one contract above")]
#![expect(non_camel_case_types, reason = "these are the names that C sees")]

mod options;

use std::borrow::Cow;
use std::error::Error;
use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{NonNull, null_mut};

use bstr::ByteSlice;
use coldcast::{Jit, Loaded, Module, Options};

/// IR, as text or bitcode. It need not end in a zero byte. Messages call it `name`, which may be null.
#[repr(C)]
pub struct coldcast_module {
    name: *const c_char,
    bytes: *const c_void,
    length: usize,
}

/// Compiles modules into this process, where they can call each other and the host.
pub struct coldcast_jit(Jit);

/// Modules that have been added to a JIT.
pub struct coldcast_loaded(Loaded);

/// The version, such as "0.1.0". It is not to be freed.
#[unsafe(no_mangle)]
pub extern "C" fn coldcast_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Frees a message, a text or an object. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn coldcast_free(memory: *mut c_void) {
    libc::free(memory);
}

/// Parses and verifies a module, and finds everything in it that could not be compiled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn coldcast_check(module: *const coldcast_module, options: *const c_char) -> *mut c_char {
    attempt(module, 1, options, |modules, options| Ok(modules[0].check(options)?))
}

/// Optimises a module, and prints it as LLVM 22's text, which ends in a zero byte. At level 0 no pass runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn coldcast_optimize(
    module: *const coldcast_module,
    options: *const c_char,
    text: *mut *mut c_char,
) -> *mut c_char {
    *text = null_mut();
    attempt(module, 1, options, |modules, options| {
        let optimized = modules[0].optimize(options)?;
        let printed = catch_unwind(AssertUnwindSafe(|| optimized.to_string()));
        *text = copy(printed.or(Err("error: coldcast has a bug; please report it, with the input"))?.as_bytes());
        Ok(())
    })
}

/// Compiles a module to the bytes of an object file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn coldcast_compile(
    module: *const coldcast_module,
    options: *const c_char,
    object: *mut *mut c_void,
    length: *mut usize,
) -> *mut c_char {
    (*object, *length) = (null_mut(), 0);
    attempt(module, 1, options, |modules, options| {
        let bytes = modules[0].compile(options)?;
        (*object, *length) = (copy(&bytes).cast(), bytes.len());
        Ok(())
    })
}

/// A JIT with no modules.
#[unsafe(no_mangle)]
pub extern "C" fn coldcast_jit_new() -> *mut coldcast_jit {
    Box::into_raw(Box::new(coldcast_jit(Jit::new())))
}

/// Frees a JIT. What was added to it stays until it is freed too. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn coldcast_jit_free(jit: *mut coldcast_jit) {
    if !jit.is_null() {
        drop(Box::from_raw(jit));
    }
}

/// Gives the modules that are added from now on a function or a variable of the caller's. The address may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn coldcast_jit_define(jit: *const coldcast_jit, name: *const c_char, address: *const c_void) {
    (*jit).0.define(CStr::from_ptr(name).to_bytes(), address);
}

/// Gives the modules that are added from now on the symbols of a shared library: a path, or a name such as "stdc++".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn coldcast_jit_load_library(jit: *const coldcast_jit, name: *const c_char) -> *mut c_char {
    message((*jit).0.load_library(CStr::from_ptr(name).to_bytes().to_os_str_lossy()).map_err(Into::into))
}

/// Compiles and links `count` modules, which may refer to each other and to earlier ones, and runs their constructors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn coldcast_jit_add(
    jit: *const coldcast_jit,
    modules: *const coldcast_module,
    count: usize,
    options: *const c_char,
    loaded: *mut *mut coldcast_loaded,
) -> *mut c_char {
    *loaded = null_mut();
    attempt(modules, count, options, |modules, options| {
        *loaded = Box::into_raw(Box::new(coldcast_loaded((*jit).0.add(modules, options)?)));
        Ok(())
    })
}

/// The address of a function or a variable that these modules define, or null. It is valid until they are freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn coldcast_loaded_symbol(loaded: *const coldcast_loaded, name: *const c_char) -> *mut c_void {
    (*loaded).0.symbol(CStr::from_ptr(name).to_bytes()).map_or(null_mut(), NonNull::as_ptr)
}

/// Takes the modules' names out of their JIT. Once no other module needs them, their destructors run and their memory
/// is freed. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn coldcast_loaded_free(loaded: *mut coldcast_loaded) {
    if !loaded.is_null() {
        drop(Box::from_raw(loaded));
    }
}

type Outcome = Result<(), Box<dyn Error>>;

/// Converts the arguments that most functions take, and what comes of them.
unsafe fn attempt(
    modules: *const coldcast_module,
    count: usize,
    options: *const c_char,
    work: impl FnOnce(&[Module], &Options) -> Outcome,
) -> *mut c_char {
    let given = slice(modules, count);
    let names: Vec<_> = given.iter().map(|module| text_or(module.name, "<module>")).collect();
    let modules = given.iter().zip(&names);
    let modules: Vec<_> =
        modules.map(|(module, name)| Module::new(name, slice(module.bytes.cast::<u8>(), module.length))).collect();
    message(options::parse(&text_or(options, "")).map_err(Into::into).and_then(|options| work(&modules, &options)))
}

unsafe fn slice<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if count == 0 { &[] } else { std::slice::from_raw_parts(first, count) }
}

unsafe fn text_or(text: *const c_char, otherwise: &str) -> Cow<'_, str> {
    if text.is_null() { otherwise.into() } else { CStr::from_ptr(text).to_string_lossy() }
}

fn message(outcome: Outcome) -> *mut c_char {
    outcome.map_or_else(|error| copy(error.to_string().replace('\0', "\\0").as_bytes()), |()| null_mut())
}

/// A copy for `coldcast_free`, with a zero byte after it.
fn copy(bytes: &[u8]) -> *mut c_char {
    // SAFETY: the new memory is longer than the bytes.
    unsafe {
        let memory = libc::calloc(bytes.len() + 1, 1).cast::<u8>();
        if memory.is_null() {
            std::alloc::handle_alloc_error(std::alloc::Layout::for_value(bytes));
        }
        memory.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        memory.cast()
    }
}
