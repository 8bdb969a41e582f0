//! Decides whether the host that coldcast is built for has a JIT, and says so as `cfg(has_jit)`. Chooses how the command is
//! linked.

use std::env::{self, VarError};

/// Each is an architecture, a system and a C library.
const HOSTS_WITH_JIT: [[&str; 3]; 4] = [
    ["x86_64", "linux", "gnu"],
    ["aarch64", "linux", "gnu"],
    ["x86_64", "windows", "gnu"],
    ["x86_64", "windows", "msvc"],
];

fn main() -> Result<(), VarError> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(has_jit)");
    println!("cargo::rustc-env=COLDCAST_HOST={}", env::var("TARGET")?);
    let architecture = env::var("CARGO_CFG_TARGET_ARCH")?;
    let system = env::var("CARGO_CFG_TARGET_OS")?;
    let library = env::var("CARGO_CFG_TARGET_ENV")?;
    if HOSTS_WITH_JIT.contains(&[&architecture, &system, &library]) {
        println!("cargo::rustc-cfg=has_jit");
    }
    // To relocate the command's tables at each start takes a twentieth as long as compiling a small module.
    if system == "linux" && library == "gnu" {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    Ok(())
}
