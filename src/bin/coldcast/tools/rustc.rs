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

use super::{Finished, jobserver, rust_objects};
use crate::report::{self, Outcome};

/// Holds the user's own `RUSTC_WRAPPER`.
pub const INNER_WRAPPER: &str = "COLDCAST_RUSTC_WRAPPER";
/// The argument by which coldcast knows that it is the linker, and which the real one is.
const LINKER_MARK: &str = "--coldcast-linker=";

/// Options of rustc that only LLVM's passes would honour.
const REFUSED: [&str; 4] = ["instrument-coverage", "profile-generate", "sanitizer", "passes"];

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

/// One command line of rustc, with each option joined to its value.
struct Invocation(Vec<OsString>);

impl Invocation {
    fn new(args: &[OsString]) -> Self {
        const JOINED: [(&str, &str); 8] = [
            ("-C", "-C"),
            ("--codegen", "-C"),
            ("-Z", "-Z"),
            ("--crate-type", "--crate-type="),
            ("--crate-name", "--crate-name="),
            ("--emit", "--emit="),
            ("--out-dir", "--out-dir="),
            ("--print", "--print="),
        ];
        let (mut args, mut words) = (args.iter(), Vec::new());
        while let Some(arg) = args.next() {
            let prefix = JOINED.iter().find(|(flag, _)| arg == flag).map(|(_, prefix)| OsStr::new(prefix));
            words.push(
                prefix.and_then(|prefix| Some([prefix, args.next()?].into_iter().collect())).unwrap_or(arg.clone()),
            );
        }
        Self(words)
    }

    fn values<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a OsStr> {
        self.0.iter().filter_map(|word| word.as_bytes().strip_prefix(prefix.as_bytes())).map(OsStr::from_bytes)
    }

    fn value<'a>(&'a self, prefix: &'a str) -> Option<&'a str> {
        self.values(prefix).last()?.to_str()
    }

    fn lists(&self, prefix: &str, item: &str) -> bool {
        self.values(prefix)
            .any(|list| list.as_bytes().split(|&byte| byte == b',').any(|found| found == item.as_bytes()))
    }

    /// The archives that it writes.
    fn archives(&self) -> Vec<PathBuf> {
        let folder = Path::new(self.values("--out-dir=").last().unwrap_or_default());
        let [name, suffix] =
            ["--crate-name=", "-Cextra-filename="].map(|prefix| self.value(prefix).unwrap_or_default());
        let is_type = |kind| self.lists("--crate-type=", kind);
        let kinds = [(is_type("lib") || is_type("rlib"), "rlib"), (is_type("staticlib"), "a")];
        kinds
            .iter()
            .filter(|kind| kind.0)
            .map(|(_, extension)| folder.join(format!("lib{name}{suffix}.{extension}")))
            .collect()
    }
}

/// Runs rustc, if that is what the first argument is.
pub fn wrap(args: &[OsString]) -> Option<Finished> {
    let is_compiler =
        |arg: &OsString| Path::new(arg).file_name().is_some_and(|name| name == "rustc" || name == "clippy-driver");
    // A wrapper for the workspace's own crates may come first, and `RUSTC` may have any name.
    let is_wrapped = args.iter().take(2).any(is_compiler)
        || args.first().is_some_and(|arg| Some(arg) == env::var_os("RUSTC").as_ref());
    let is_subcommand = args.first()?.to_str().is_some_and(<crate::Command as clap::Subcommand>::has_subcommand);
    (is_wrapped && !is_subcommand).then(|| compile_crate(args))
}

fn compile_crate(args: &[OsString]) -> Finished {
    jobserver::connect();
    let mut words = env::var_os(INNER_WRAPPER).into_iter().chain(args[..1].iter().cloned());
    let mut rustc = Command::new(words.next().unwrap_or_default());
    // The user's wrapper may be coldcast by another name, which must not call itself for ever.
    rustc.args(words).env_remove(INNER_WRAPPER);
    let mut call = Invocation::new(&args[1..]);
    if !call.lists("--emit=", "link") || call.value("--print=").is_some() {
        super::run(rustc.args(&args[1..]))?;
        // Cargo rebuilds whatever another compiler built, and tells compilers apart by this answer.
        if args.last().is_some_and(|arg| arg == "-vV") {
            println!("coldcast: {}", env!("CARGO_PKG_VERSION"));
        }
        return Ok(());
    }
    if let Some(option) =
        REFUSED.iter().find(|option| ["-C", "-Z"].iter().any(|flag| call.value(&format!("{flag}{option}")).is_some()))
    {
        return Err(report::error(format_args!(
            "rustc's `{option}` is not supported: it needs LLVM to do the compiling"
        ))
        .into());
    }

    let optimizes =
        call.value("-Copt-level=").is_some_and(|level| level != "0") || call.0.iter().any(|word| word == "-O");
    let flags = bitcode_flags(&own_path()?, call.value("-Clinker=").unwrap_or("cc"));
    // Link-time optimisation would be LLVM's. With one unit, the inliner has all of a crate's bodies instead.
    call.0.retain(|word| {
        !matches!(word.as_bytes().split(|&byte| byte == b'=').next(), Some(b"-Clto" | b"-Clinker-plugin-lto"))
    });
    super::run(rustc.args(&call.0).args(flags).args(optimizes.then_some("-Ccodegen-units=1")))?;
    call.archives()
        .iter()
        .filter(|archive| archive.exists())
        .try_for_each(|archive| rust_objects::compile_archive(archive, optimizes))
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
