//! Turns the bitcode that rustc wrote into machine code, in files and in archives.

use std::fs::{self, File};
use std::io::Read;
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::read::archive::ArchiveFile;
use threads::Threads;

use super::{Finished, jobserver};
use crate::report;

const MAGIC: [u8; 4] = *b"BC\xc0\xde";

fn starts_with(path: &Path, magic: [u8; 4]) -> bool {
    let mut start = [0; 4];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok_and(|()| start == magic)
}

pub fn is_bitcode_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "o") && starts_with(path, MAGIC)
}

/// Compiles what is bitcode in an object or an archive. Any other file, or none, is left as it is.
pub fn compile_in_place(path: &Path, optimizes: bool) -> Finished {
    if starts_with(path, MAGIC) {
        return compile_all(&[(path.into(), path.into())], optimizes);
    }
    if starts_with(path, *b"!<ar") { compile_archive(path, optimizes) } else { Ok(()) }
}

/// Compiles each input to its output. Several are compiled side by side, and a single one function by function.
pub fn compile_all(files: &[(PathBuf, PathBuf)], optimizes: bool) -> Finished {
    let slots = jobserver::take();
    let side_by_side = if optimizes { 1 } else { slots.count.min(files.len()).max(1) };
    let (level, jobs) = (format!("-O{}", 2 * u8::from(optimizes)), format!("-j{}", slots.count / side_by_side));
    let flags = [level, jobs, "--function-sections".into(), "--data-sections".into()];
    let threads = NonZeroUsize::new(side_by_side).map_or_else(Threads::one, Threads::exactly);
    threads
        .map(files, || (), |(), (input, output)| super::coldcast("compile", &flags, input, output))
        .into_iter()
        .collect()
}

/// Replaces an archive, at one stroke, by one with machine code in place of each member of bitcode.
fn compile_archive(path: &Path, optimizes: bool) -> Finished {
    let failed =
        |error: &dyn std::fmt::Display| report::error(format_args!("cannot rewrite {}: {error}", path.display()));
    let bytes = fs::read(path).map_err(|error| failed(&error))?;
    let folder = tempfile::tempdir_in(path.parent().unwrap_or(path).join(".")).map_err(|error| failed(&error))?;
    let (mut members, mut bitcode) = (Vec::new(), Vec::new());
    for (number, member) in ArchiveFile::parse(&*bytes).map_err(|error| failed(&error))?.members().enumerate() {
        let (name, data) =
            member.and_then(|member| Ok((member.name(), member.data(&*bytes)?))).map_err(|error| failed(&error))?;
        // Members may share a name, so each gets a folder.
        let name = Path::new(std::ffi::OsStr::from_bytes(name)).file_name().unwrap_or("member".as_ref());
        let own = folder.path().join(number.to_string());
        let file = own.join(name);
        fs::create_dir(&own).and_then(|()| fs::write(&file, data)).map_err(|error| failed(&error))?;
        bitcode.extend(data.starts_with(&MAGIC).then(|| (file.clone(), file.clone())));
        members.push(file);
    }
    if bitcode.is_empty() {
        return Ok(());
    }
    compile_all(&bitcode, optimizes)?;
    let rebuilt = folder.path().join("archive");
    // Left to guess the format, `ar` has a plug-in index the bitcode that the standard library's objects carry.
    super::run(Command::new("ar").args(["--target=elf64-x86-64", "qcsD"]).arg(&rebuilt).args(members))?;
    Ok(fs::rename(rebuilt, path).map_err(|error| failed(&error))?)
}
