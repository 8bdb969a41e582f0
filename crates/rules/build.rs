//! Hashes the crate's source, so that a stored proof is never taken for one by another prover.

use std::path::Path;
use std::{fs, io};

fn read_all(path: &Path, source: &mut Vec<u8>) -> io::Result<()> {
    if path.is_file() {
        source.extend(fs::read(path)?);
        return Ok(());
    }
    let mut paths = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| read_all(path, source))
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut source = Vec::new();
    read_all(Path::new("src"), &mut source)?;
    println!("cargo::rustc-env=PROVER_BUILD={:032x}", twox_hash::XxHash3_128::oneshot(&source));
    Ok(())
}
