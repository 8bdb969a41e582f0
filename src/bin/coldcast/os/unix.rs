//! Linux, macOS and their kin.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};

use tempfile::NamedTempFile;

use super::{Destination, MOST_LINKS};

/// The file that discards what is written to it.
pub const NULL_DEVICE: &str = "/dev/null";

/// The variable that tells a program where its temporary files go.
pub const TEMPORARY_FOLDER_VARIABLE: &str = "TMPDIR";

/// A path or an argument, as another program has printed it.
pub fn string_from_bytes(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// The name by which a shell would find the program at `path`.
pub fn program_name(path: &Path) -> Option<&OsStr> {
    path.file_name()
}

/// Ends the process with success. Every output has to be flushed by now.
///
/// This skips the allocator's own clean-up, in which it hands its memory back piece by piece.
#[expect(unsafe_code, reason = "that takes a twentieth as long as compiling a small module")]
pub fn exit_at_once() -> ! {
    // SAFETY: no handler has to run. A program that `run` starts leaves by `exit`, and never gets here.
    unsafe { libc::_exit(0) }
}

/// Has `command` take this process's place. It returns only if that cannot be started.
pub fn hand_over_to(command: &mut Command) -> io::Error {
    command.exec()
}

/// The status to pass on when a program has ended so, as a shell would. It is 0 only for success.
pub fn exit_code(status: ExitStatus) -> u8 {
    const KILLED_BY_SIGNAL: i32 = 128;
    status.code().or(status.signal().map(|signal| KILLED_BY_SIGNAL + signal)).unwrap_or(1) as u8
}

/// Follows symbolic links one at a time, since the last may lead to nothing yet, or to a descriptor.
pub fn destination(path: &Path) -> io::Result<Destination> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            return Ok(match fs::metadata(&path) {
                // On macOS a descriptor is no link, and passes for the file that it has open.
                Ok(_) if path.parent() == Some("/dev/fd".as_ref()) => descriptor(&path),
                Ok(metadata) if !metadata.is_file() => Destination::Stream { appends: false },
                _ => Destination::File(path),
            });
        };
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        if folder.starts_with("/proc") && folder.ends_with("fd") {
            let is_own = Path::new("/proc/self/fd").canonicalize().is_ok_and(|own| own == folder);
            return Ok(if is_own { descriptor(&path) } else { Destination::Stream { appends: true } });
        }
        path = folder.join(target);
    }
    Err(io::Error::from_raw_os_error(libc::ELOOP))
}

/// `path` ends in the number of one of this process's descriptors.
fn descriptor(path: &Path) -> Destination {
    match path.file_name().and_then(OsStr::to_str) {
        Some("1") => Destination::StandardOutput,
        Some("2") => Destination::StandardError,
        _ => Destination::Stream { appends: true },
    }
}

/// A temporary file with the permissions that any new file would have.
pub fn new_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

/// Puts `file` in the place of whatever is at `path`, in one step.
pub fn replace(path: &Path, file: NamedTempFile) -> io::Result<()> {
    // Renaming over a file makes ext4 start to write to the disk, which costs a fiftieth of a compilation.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, file.path(), CWD, path, RenameFlags::EXCHANGE).is_ok() {
            return file.close();
        }
    }
    file.persist(path)?;
    Ok(())
}
