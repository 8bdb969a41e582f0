//! Windows.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, Prefix};
use std::process::{self, Command, ExitStatus};
use std::{fs, io};

use tempfile::NamedTempFile;

use super::{Destination, MOST_LINKS};

pub const NULL_DEVICE: &str = "NUL";

pub const TEMPORARY_FOLDER_VARIABLE: &str = "TMP";

/// clang and rustc write UTF-8, whatever the code page is.
pub fn string_from_bytes(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

pub fn program_name(path: &Path) -> Option<&OsStr> {
    let has_suffix = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("exe"));
    if has_suffix { path.file_stem() } else { path.file_name() }
}

pub fn exit_at_once() -> ! {
    process::exit(0)
}

/// A process cannot become another program, so this one waits for it and leaves with its status.
pub fn hand_over_to(command: &mut Command) -> io::Error {
    match command.status() {
        Ok(status) => process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// A status has 32 bits, and the low eight of a failure may be zero.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

pub fn destination(path: &Path) -> io::Result<Destination> {
    // This also turns a name such as `NUL` or `CON` into its device's path.
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        // Before anything is asked of the path, for to look at a named pipe is to connect to it.
        if is_device(&path) {
            return Ok(Destination::Stream { appends: false });
        }
        let Ok(target) = fs::read_link(&path) else { return Ok(Destination::File(path)) };
        path = path.parent().unwrap_or(&path).join(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Devices and named pipes are under `\\.\`.
fn is_device(path: &Path) -> bool {
    matches!(path.components().next(), Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::DeviceNS(_)))
}

pub fn new_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(folder)
}

pub fn replace(path: &Path, file: NamedTempFile) -> io::Result<()> {
    file.persist(path)?;
    Ok(())
}
