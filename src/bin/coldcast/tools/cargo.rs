//! `coldcast cargo`: runs cargo with coldcast as the wrapper around rustc. [`super::rustc`] does the rest.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use super::rustc::{self, INNER_WRAPPER};
use super::{Finished, cargo_config};
use crate::report;
use crate::rules::{self, RuleFiles};

/// The coldcast that runs this cargo. A test or a build script may start another, which takes its place.
const OUTER: &str = "COLDCAST_CARGO";

/// Stands between the flags in cargo's `ENCODED` variables.
const FLAG_SEPARATOR: &str = "\x1f";

pub fn run(args: &[OsString]) -> Finished {
    let own_path = rustc::own_path()?;
    let mut cargo = Command::new("cargo");
    let is_own = |wrapper: &OsString| {
        which::which(wrapper).is_ok_and(|path| path.canonicalize().is_ok_and(|path| path == own_path))
    };
    let is_users =
        |wrapper: &OsString| !wrapper.is_empty() && !is_own(wrapper) && Some(wrapper) != env::var_os(OUTER).as_ref();
    // The variable that is set here hides whichever wrapper cargo would have used.
    if let Some(wrapper) = env::var_os("RUSTC_WRAPPER").or_else(|| cargo_config::wrapper(args)).filter(is_users) {
        cargo.env(INNER_WRAPPER, wrapper);
    }
    cargo.env("RUSTC_WRAPPER", &own_path).env(OUTER, &own_path);
    let rule_files = rules::named_by_variable();
    if !rule_files.is_empty() {
        // A wrong rule is reported once, and not for each crate.
        let _ = RuleFiles::load(&rule_files)?.apply(crate::options(0))?;
        // Cargo starts rustc in other folders.
        let list =
            env::join_paths(rule_files).map_err(|error| report::error(format_args!("{}: {error}", rules::VARIABLE)))?;
        // What rustc answers when it is asked its version now depends on the rules, which cargo cannot know.
        cargo.env(rules::VARIABLE, list).env("CARGO_CACHE_RUSTC_INFO", "0");
    }
    // rustup only takes its `+toolchain` in first place.
    let names_toolchain = args.first().is_some_and(|first| first.as_encoded_bytes().starts_with(b"+"));
    let (toolchain, args) = args.split_at(usize::from(names_toolchain));
    cargo.args(toolchain);

    // Doctests are built by rustdoc, which no wrapper sees. The libraries hold no bitcode for a profile's `lto`.
    let flags = [rustc::bitcode_flags(&own_path, "cc"), vec!["-Clto=off".into()]].concat();
    match rustdoc_flags_in_environment() {
        Some(theirs) => cargo.env("CARGO_ENCODED_RUSTDOCFLAGS", [theirs, flags].concat().join(FLAG_SEPARATOR)),
        None => cargo.arg("--config").arg(format!("build.rustdocflags={flags:?}")),
    };
    Err(super::hand_over_to(cargo.args(args)))
}

/// Cargo takes them from the first of these variables that is set, and only otherwise from its configuration.
fn rustdoc_flags_in_environment() -> Option<Vec<String>> {
    if let Ok(flags) = env::var("CARGO_ENCODED_RUSTDOCFLAGS") {
        return Some(flags.split_terminator(FLAG_SEPARATOR).map(String::from).collect());
    }
    Some(env::var("RUSTDOCFLAGS").ok()?.split_whitespace().map(String::from).collect())
}
