//! Giving this process over to a program that was compiled into it.

#![expect(unsafe_code, reason = "the program expects the C library as a new process has it")]

use std::ffi::{CString, OsString, c_char, c_int};
use std::os::unix::ffi::OsStringExt;

pub type Main = unsafe extern "C" fn(c_int, *const *const c_char, *mut *mut c_char) -> c_int;

unsafe extern "C" {
    /// The C library's messages start with one of these.
    static mut program_invocation_name: *const c_char;
    static mut program_invocation_short_name: *const c_char;
}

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
        let leak = |word: OsString| CString::new(word.into_vec()).expect("an argument holds no zero byte").into_raw();
        let name = leak(name).cast_const();
        let arguments = arguments.iter().map(|word| leak(word.clone()).cast_const());
        // SAFETY: the name stays, and no other thread reads these variables or handles a signal.
        unsafe {
            let slash = libc::strrchr(name, b'/'.into());
            program_invocation_name = name;
            program_invocation_short_name = if slash.is_null() { name } else { slash.add(1) };
            for signal in [libc::SIGPIPE, libc::SIGSEGV, libc::SIGBUS] {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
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
        unsafe {
            *libc::__errno_location() = 0;
            std::process::exit(main(count, self.argv.as_mut_ptr(), libc::environ))
        }
    }
}
