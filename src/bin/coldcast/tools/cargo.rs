//! `coldcast cargo`: runs cargo with coldcast as the wrapper around rustc. [`super::rustc`] does the rest.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::rustc::{self, INNER_WRAPPER};
use super::{Finished, cannot_start, cargo_config};

/// The coldcast that runs this cargo. A test or a build script may start another, which takes its place.
const OUTER: &str = "COLDCAST_CARGO";

pub fn run(args: &[OsString]) -> Finished {
    let own_path = rustc::own_path()?;
    let mut cargo = Command::new("cargo");
    let is_users = |wrapper: &OsString| {
        !wrapper.is_empty() && *wrapper != own_path && Some(wrapper) != env::var_os(OUTER).as_ref()
    };
    // The variable that is set here hides whichever wrapper cargo would have used.
    if let Some(wrapper) = env::var_os("RUSTC_WRAPPER").or_else(|| cargo_config::wrapper(args)).filter(is_users) {
        cargo.env(INNER_WRAPPER, wrapper);
    }
    cargo.env("RUSTC_WRAPPER", &own_path).env(OUTER, &own_path);
    // rustup only takes its `+toolchain` in first place.
    let (toolchain, args) =
        args.split_at(args.iter().take(1).filter(|arg| arg.as_encoded_bytes().starts_with(b"+")).count());
    cargo.args(toolchain);

    // Doctests are built by rustdoc, which no wrapper sees. The libraries hold no bitcode for a profile's `lto`.
    let flags = [rustc::bitcode_flags(&own_path, "cc"), vec!["-Clto=off".into()]].concat();
    // Cargo takes rustdoc's flags from the first of these that is set.
    let inherited =
        env::var("CARGO_ENCODED_RUSTDOCFLAGS").map(|flags| flags.split_terminator('\x1f').map(String::from).collect());
    match inherited.or_else(|_| {
        env::var("RUSTDOCFLAGS").map(|flags| flags.split_whitespace().map(String::from).collect::<Vec<_>>())
    }) {
        Ok(theirs) => cargo.env("CARGO_ENCODED_RUSTDOCFLAGS", [theirs, flags].concat().join("\x1f")),
        Err(_) => cargo.arg("--config").arg(format!("build.rustdocflags={flags:?}")),
    };
    let error = cargo.args(args).exec();
    Err(cannot_start(&cargo, &error).into())
}
