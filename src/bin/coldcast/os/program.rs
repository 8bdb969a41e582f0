//! Giving this process over to a program that was compiled into it.

#![expect(unsafe_code, reason = "the program expects the C library as a new process has it")]

use std::ffi::{CString, OsString, c_char, c_int};

pub type Main = unsafe extern "C" fn(c_int, *const *const c_char, *mut *mut c_char) -> c_int;

pub struct Program {
    /// With its final null pointer. The strings are never freed.
    argv: Vec<*const c_char>,
}

impl Program {
    /// Gives the process the program's name, and undoes what Rust's runtime has done to it.
    ///
    /// # Safety
    ///
    /// No other thread may be running.
    pub unsafe fn prepare(name: OsString, arguments: &[OsString]) -> Self {
        let leak = |word: OsString| CString::new(host::bytes(word)).expect("an argument holds no zero byte").into_raw();
        let name = leak(name).cast_const();
        let arguments = arguments.iter().map(|word| leak(word.clone()).cast_const());
        // SAFETY: the name stays, and no other thread is running.
        unsafe { host::become_program(name) };
        Self { argv: [name].into_iter().chain(arguments).chain([std::ptr::null()]).collect() }
    }

    /// Its name and then its arguments.
    pub fn words(&self) -> &[*const c_char] {
        &self.argv[..self.argv.len() - 1]
    }

    /// Calls `main`, and exits with its result.
    ///
    /// # Safety
    ///
    /// The program must be sound.
    pub unsafe fn run(mut self, main: Main) -> ! {
        let count = self.words().len() as c_int;
        // SAFETY: the caller vouches for `main`, which may write to `argv` and to its strings.
        unsafe { libc::exit(main(count, self.argv.as_mut_ptr(), host::start_main())) }
    }
}

#[cfg(unix)]
mod host {
    use std::ffi::{OsString, c_char};
    use std::os::unix::ffi::OsStringExt;

    unsafe extern "C" {
        /// The C library's messages start with one of these.
        static mut program_invocation_name: *const c_char;
        static mut program_invocation_short_name: *const c_char;
    }

    pub fn bytes(word: OsString) -> Vec<u8> {
        word.into_vec()
    }

    pub unsafe fn become_program(name: *const c_char) {
        // SAFETY: the name stays, and no other thread reads these variables or handles a signal.
        unsafe {
            let slash = libc::strrchr(name, b'/'.into());
            program_invocation_name = name;
            program_invocation_short_name = if slash.is_null() { name } else { slash.add(1) };
            for signal in [libc::SIGPIPE, libc::SIGSEGV, libc::SIGBUS] {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
    }

    /// Clears `errno`, and gives the environment.
    pub fn start_main() -> *mut *mut c_char {
        // SAFETY: the C library has both variables.
        unsafe {
            *libc::__errno_location() = 0;
            libc::environ
        }
    }
}

#[cfg(windows)]
mod host {
    use std::ffi::{OsString, c_char, c_int};

    unsafe extern "C" {
        fn _errno() -> *mut c_int;
        #[cfg(target_env = "msvc")]
        fn __p__environ() -> *mut *mut *mut c_char;
        #[cfg(target_env = "gnu")]
        static __imp__environ: *mut *mut *mut c_char;
    }

    /// It is UTF-8, whatever the code page is.
    pub fn bytes(word: OsString) -> Vec<u8> {
        word.into_encoded_bytes()
    }

    pub unsafe fn become_program(_name: *const c_char) {}

    pub fn start_main() -> *mut *mut c_char {
        // SAFETY: the C library has both variables.
        unsafe {
            *_errno() = 0;
            #[cfg(target_env = "msvc")]
            return *__p__environ();
            #[cfg(target_env = "gnu")]
            return *__imp__environ;
        }
    }
}
