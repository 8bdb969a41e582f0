//! Writes a result whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::report::{self, Outcome, Reported};

/// Replaces the file at `path` with what `contents` writes. `-` is standard output, and a device or a pipe is written
/// to as it is.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    let buffered = |sink: &mut dyn Write| {
        let mut sink = BufWriter::with_capacity(256 << 10, sink);
        contents(&mut sink).and_then(|()| sink.flush())
    };
    let written = if path == "-" {
        buffered(&mut io::stdout().lock())
    } else if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        File::options().write(true).open(path).and_then(|mut file| buffered(&mut file))
    } else {
        replace(path, buffered)
    };
    written.map_err(|error| match error.kind() {
        // The reader has seen enough, as `head` does.
        ErrorKind::BrokenPipe => Reported,
        _ => report::error(format_args!("cannot write {}: {error}", path.display())),
    })
}

fn replace(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // A symbolic link stays one.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut builder = tempfile::Builder::new();
    let file = builder.permissions(Permissions::from_mode(0o666)).tempfile_in(path.parent().unwrap_or(&path));
    // The error's text names the temporary file, which means nothing to the user.
    let mut file = file.map_err(|error| io::Error::from(error.kind()))?;
    contents(file.as_file_mut())?;
    // Renaming over a file makes ext4 start to write to the disk, which costs a fiftieth of a compilation.
    if renameat_with(CWD, file.path(), CWD, &path, RenameFlags::EXCHANGE).is_ok() {
        return file.close();
    }
    file.persist(&path).map(drop).map_err(|error| error.error)
}
