//! All that the command asks of the operating system beyond the portable part of the standard library.
//!
//! `unix.rs` and `windows.rs` define the same items, which are documented in the first.

#[cfg(target_os = "linux")]
mod allocator;
#[cfg(has_jit)]
pub mod program;

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod host;

use std::fs::File;
use std::io;
use std::path::PathBuf;

use memmap2::{Mmap, MmapOptions};

pub use self::host::*;

/// The longest chain of symbolic links that is followed, as in Linux.
const MOST_LINKS: usize = 40;

/// What a path for output leads to.
pub enum Destination {
    StandardOutput,
    #[cfg(unix)]
    StandardError,
    /// A device, a pipe, or a file that some process has open and may have written to.
    Stream {
        appends: bool,
    },
    /// It is no link, and need not be there yet.
    File(PathBuf),
}

#[expect(unsafe_code, reason = "copying a large input takes a tenth as long as compiling it")]
pub fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: sound unless another process writes to the input meanwhile, as for every compiler and linker that maps its
    // input. The command itself replaces files and never writes into one.
    unsafe { MmapOptions::new().populate().map(file) }
}
