//! Writes a result whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use crate::os::{self, Destination};
use crate::report::{self, Outcome, Reported};

const BUFFER_BYTES: usize = 32 << 10;

/// Replaces the file at `path` with what `contents` writes. `-` is standard output, and a device or a pipe is written
/// to as it is. A symbolic link stays one.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    let buffered = |sink: &mut dyn Write| {
        let mut sink = BufWriter::with_capacity(BUFFER_BYTES, sink);
        contents(&mut sink).and_then(|()| sink.flush())
    };
    let destination = if path == "-" { Ok(Destination::StandardOutput) } else { os::destination(path) };
    let written = destination.and_then(|destination| match destination {
        Destination::StandardOutput => buffered(&mut io::stdout().lock()),
        #[cfg(unix)]
        Destination::StandardError => buffered(&mut io::stderr().lock()),
        Destination::Stream { appends } => buffered(&mut File::options().write(true).append(appends).open(path)?),
        Destination::File(path) => replace(&path, |file| buffered(file)),
    });
    written.map_err(|error| cannot_write(path, &error))
}

/// The same for a `path` that is known to be a file, and for `contents` that have to seek.
pub fn write_file(path: &Path, contents: impl FnOnce(&mut BufWriter<&mut File>) -> io::Result<()>) -> Outcome {
    let buffered = |file: &mut File| {
        let mut sink = BufWriter::with_capacity(BUFFER_BYTES, file);
        contents(&mut sink).and_then(|()| sink.flush())
    };
    path.canonicalize().and_then(|path| replace(&path, buffered)).map_err(|error| cannot_write(path, &error))
}

fn cannot_write(path: &Path, error: &io::Error) -> Reported {
    match error.kind() {
        // The reader has seen enough, as `head` does.
        ErrorKind::BrokenPipe => Reported,
        _ => report::error(format_args!("cannot write {}: {error}", path.display())),
    }
}

fn replace(path: &Path, contents: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    // The error's text names the temporary file, which means nothing to the user.
    let mut file = os::new_file_in(path.parent().unwrap_or(path)).map_err(|error| io::Error::from(error.kind()))?;
    contents(file.as_file_mut())?;
    os::replace(path, file)
}
