//! Coldcast around rustc, and as its linker.
//!
//! rustc is asked for unoptimised bitcode in place of objects. A library's bitcode is compiled as soon as rustc has written
//! the archive, so cargo's own records say when that has to be done again and there is no further cache. The bitcode of
//! anything that is linked is compiled on its way to the real linker.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::rustc_call::Invocation;
use super::{Finished, jobserver, rust_objects};
use crate::report::{self, Outcome};

/// Holds the user's own `RUSTC_WRAPPER`.
pub const INNER_WRAPPER: &str = "COLDCAST_RUSTC_WRAPPER";
/// The argument by which coldcast knows that it is the linker, and which the real one is.
const LINKER_MARK: &str = "--coldcast-linker=";

pub fn own_path() -> Outcome<PathBuf> {
    env::current_exe().map_err(|error| report::error(format_args!("cannot find coldcast's own path: {error}")))
}

pub fn bitcode_flags(own_path: &Path, linker: &str) -> Vec<String> {
    let flags = ["-Clinker-plugin-lto", "-Cno-prepopulate-passes"].map(String::from);
    flags
        .into_iter()
        .chain([format!("-Clinker={}", own_path.display()), format!("-Clink-arg={LINKER_MARK}{linker}")])
        .collect()
}

/// Runs rustc, if that is what the first argument is.
pub fn wrap(args: &[OsString]) -> Option<Finished> {
    // A wrapper for the workspace's own crates may come first.
    let is_wrapped = args.iter().take(2).any(is_compiler);
    let is_subcommand = args.first()?.to_str().is_some_and(<crate::Command as clap::Subcommand>::has_subcommand);
    (is_wrapped && !is_subcommand).then(|| compile_crate(args))
}

/// `RUSTC` may have any name.
fn is_compiler(arg: &OsString) -> bool {
    Path::new(arg).file_name().is_some_and(|name| name == "rustc" || name == "clippy-driver")
        || Some(arg) == env::var_os("RUSTC").as_ref()
}

fn compile_crate(args: &[OsString]) -> Finished {
    jobserver::connect();
    // A wrapper for the workspace's own crates is followed by the compiler.
    let (programs, args) = args.split_at(if args.get(1).is_some_and(is_compiler) { 2 } else { 1 });
    let mut words = env::var_os(INNER_WRAPPER).into_iter().chain(programs.iter().cloned());
    let mut rustc = Command::new(words.next().unwrap_or_default());
    // The user's wrapper may be coldcast by another name, which must not call itself for ever.
    rustc.args(words).env_remove(INNER_WRAPPER);
    let mut call = Invocation::new(args);
    if !call.generates_code() {
        super::run(rustc.args(args))?;
        // Cargo rebuilds whatever another compiler built, and tells compilers apart by this answer.
        if args.last().is_some_and(|arg| arg == "-vV") {
            println!("coldcast: {}", env!("CARGO_PKG_VERSION"));
        }
        return Ok(());
    }
    if let Some(option) = call.refused_option() {
        return Err(super::refuse(format_args!("rustc's `{option}`")));
    }

    let (optimizes, is_one_unit) = (call.optimizes(), call.optimizes() || call.emits("obj"));
    let flags = bitcode_flags(&own_path()?, call.value("-Clinker=").unwrap_or("cc"));
    // Link-time optimisation would be LLVM's. With one unit, the inliner has all of a crate's bodies instead.
    call.0.retain(|word| {
        !matches!(word.as_bytes().split(|&byte| byte == b'=').next(), Some(b"-Clto" | b"-Clinker-plugin-lto"))
    });
    let products = call.products();
    call.0.extend(flags.into_iter().chain(is_one_unit.then(|| "-Ccodegen-units=1".into())).map(OsString::from));
    // A command line that came in a file may be too long for any other way.
    let mut folder = None;
    if args.iter().any(|arg| arg.as_bytes().starts_with(b"@")) {
        let file = folder.insert(super::scratch_folder()?).path().join("arguments");
        let written = fs::write(&file, call.0.join("\n".as_ref()).as_bytes());
        written.map_err(|error| report::error(format_args!("cannot write {}: {error}", file.display())))?;
        call.0 = vec![["@".as_ref(), file.as_os_str()].into_iter().collect()];
    }
    super::run(rustc.args(&call.0))?;
    products.iter().try_for_each(|product| rust_objects::compile_in_place(product, optimizes))
}

/// Runs the real linker, if the arguments say that rustc has called coldcast as one.
pub fn link(args: &[OsString]) -> Option<Finished> {
    // rustc passes a long command line as a file, with one argument on each line.
    let file = match args {
        [only] => only.as_bytes().strip_prefix(b"@").and_then(|path| fs::read_to_string(OsStr::from_bytes(path)).ok()),
        _ => None,
    };
    let unescape =
        |line: &str| line.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\").into();
    let args = file.map_or_else(|| args.to_vec(), |text| text.lines().map(unescape).collect());
    let linker = args.iter().find_map(|arg| arg.to_str()?.strip_prefix(LINKER_MARK))?.to_owned();
    Some(link_with(&linker, args))
}

fn link_with(linker: &str, mut args: Vec<OsString>) -> Finished {
    jobserver::connect();
    let is_for_plugin = |arg: &OsString| arg.as_bytes().starts_with(b"-Wl,-plugin-opt");
    let optimizes = args.iter().any(|arg| is_for_plugin(arg) && !arg.to_string_lossy().contains("-plugin-opt=O0"));
    args.retain(|arg| !is_for_plugin(arg) && !arg.as_bytes().starts_with(LINKER_MARK.as_bytes()));

    let folder = super::scratch_folder()?;
    let mut objects = Vec::new();
    for (number, arg) in args.iter_mut().enumerate().filter(|(_, arg)| rust_objects::is_bitcode_file(Path::new(arg))) {
        let object = folder.path().join(format!("{number}.o"));
        objects.push((PathBuf::from(std::mem::replace(arg, object.clone().into())), object));
    }
    rust_objects::compile_all(&objects, optimizes)?;
    super::run(Command::new(linker).args(args))
}
