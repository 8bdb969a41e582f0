//! Writes a result whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::report::{self, Outcome, Reported};

/// Replaces the file at `path` with what `contents` writes. `-` is standard output, and a device or a pipe is written
/// to as it is. A symbolic link stays one.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    let buffered = |sink: &mut dyn Write| {
        let mut sink = BufWriter::with_capacity(256 << 10, sink);
        contents(&mut sink).and_then(|()| sink.flush())
    };
    let written = destination(path).and_then(|destination| match destination {
        Destination::StandardOutput => buffered(&mut io::stdout().lock()),
        Destination::StandardError => buffered(&mut io::stderr().lock()),
        Destination::Stream { appends } => buffered(&mut File::options().write(true).append(appends).open(path)?),
        Destination::File(path) => replace(&path, buffered),
    });
    written.map_err(|error| match error.kind() {
        // The reader has seen enough, as `head` does.
        ErrorKind::BrokenPipe => Reported,
        _ => report::error(format_args!("cannot write {}: {error}", path.display())),
    })
}

enum Destination {
    StandardOutput,
    StandardError,
    /// A device, a pipe, or a file that some process has open and may have written to.
    Stream {
        appends: bool,
    },
    /// It is no link, and need not be there yet.
    File(PathBuf),
}

/// Follows symbolic links one at a time, since the last may lead to nothing yet, or to a descriptor.
fn destination(path: &Path) -> io::Result<Destination> {
    /// As in Linux.
    const MOST_LINKS: usize = 40;
    if path == "-" {
        return Ok(Destination::StandardOutput);
    }
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            let is_stream = fs::metadata(&path).is_ok_and(|metadata| !metadata.is_file());
            return Ok(if is_stream { Destination::Stream { appends: false } } else { Destination::File(path) });
        };
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        if folder.starts_with("/proc") && folder.ends_with("fd") {
            let is_own = Path::new("/proc/self/fd").canonicalize().is_ok_and(|own| own == folder);
            return Ok(match path.file_name().and_then(|name| name.to_str()) {
                Some("1") if is_own => Destination::StandardOutput,
                Some("2") if is_own => Destination::StandardError,
                _ => Destination::Stream { appends: true },
            });
        }
        path = folder.join(target);
    }
    Err(rustix::io::Errno::LOOP.into())
}

fn replace(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    let file = builder.permissions(Permissions::from_mode(0o666)).tempfile_in(path.parent().unwrap_or(path));
    // The error's text names the temporary file, which means nothing to the user.
    let mut file = file.map_err(|error| io::Error::from(error.kind()))?;
    contents(file.as_file_mut())?;
    // Renaming over a file makes ext4 start to write to the disk, which costs a fiftieth of a compilation.
    if renameat_with(CWD, file.path(), CWD, path, RenameFlags::EXCHANGE).is_ok() {
        return file.close();
    }
    file.persist(path).map(drop).map_err(|error| error.error)
}
