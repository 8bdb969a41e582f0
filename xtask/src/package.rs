//! The release package: the command, the C libraries and the manual, in one archive.

use std::env::consts::ARCH;
use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::process::{self, command};

pub fn run() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize()?;
    let (target, name) = (root.join("target"), &format!("coldcast-{}-{ARCH}-linux", env!("CARGO_PKG_VERSION")));
    for package in ["coldcast", "coldcast-capi", "coldcast-llvm"] {
        let mut build =
            command!(env!("CARGO"), "build", "--release", "--locked", "--package", package, "--target-dir", &target);
        process::run(build.current_dir(&root))?;
    }
    let contents: [(&str, &[&str]); 5] = [
        ("bin", &["target/release/coldcast"]),
        ("lib", &["target/release/libcoldcast.so", "target/release/libcoldcast.a"]),
        ("lib", &["target/release/libcoldcast_llvm.so", "target/release/libcoldcast_llvm.a"]),
        ("include", &["crates/capi/include/coldcast.h"]),
        ("share/doc/coldcast", &["README.md", "CHANGELOG.md", "LICENSE", "docs"]),
    ];
    let staging = tempfile::tempdir()?;
    for (folder, files) in contents {
        let folder = staging.path().join(name).join(folder);
        fs::create_dir_all(&folder)?;
        process::run(command!("cp", "-R").args(files).arg(folder).current_dir(&root))?;
    }
    let archive = target.join(format!("{name}.tar.gz"));
    process::run(&mut command!("tar", "--owner=0", "--group=0", "-czf", &archive, "-C", staging.path(), name))?;
    println!("{}", archive.display());
    Ok(())
}
