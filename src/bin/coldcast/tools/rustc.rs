//! Coldcast around rustc, and as its linker.
//!
//! rustc is asked for unoptimised bitcode in place of objects. A library's bitcode is compiled as soon as rustc has written
//! the archive, so cargo's own records say when that has to be done again. The bitcode of anything that is linked is
//! compiled on its way to the real linker. A crate that rustc builds incrementally has a cache of objects as well.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::rust_objects::{self, CrateCompiler, Effort, SWITCHES};
use super::rustc_call::Invocation;
use super::{Finished, jobserver, lto, object_cache};
use crate::os;
use crate::report::{self, Outcome};
use crate::rules::{self, RuleFiles};

/// Holds the user's own `RUSTC_WRAPPER`.
pub const INNER_WRAPPER: &str = "COLDCAST_RUSTC_WRAPPER";
/// The argument by which coldcast knows that it is the linker, and which the real one is.
const LINKER_MARK: &str = "--coldcast-linker=";
/// The argument that names the crate's cache of objects.
const CACHE_MARK: &str = "--coldcast-cache=";
/// What starts such an argument, which is for coldcast and not for the real linker.
const OWN_PREFIX: &str = "--coldcast-";

/// What follows that where the link is to optimise across crates.
const LTO_SWITCH: &str = "lto";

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
    if is_wrapped && !is_subcommand { Some(compile_crate(args)) } else { None }
}

/// `RUSTC` may have any name.
fn is_compiler(arg: &OsString) -> bool {
    os::program_name(arg.as_ref()).is_some_and(|name| name == "rustc" || name == "clippy-driver")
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
    let mut call = Invocation::new(&in_unicode(args)?);
    if !call.generates_code() {
        super::run(rustc.args(args))?;
        // Cargo rebuilds whatever another compiler built, and tells compilers apart by this answer.
        if args.last().is_some_and(|arg| arg == "-vV") {
            let build = object_cache::own_build();
            let build = build.map_err(|error| report::error(format_args!("cannot read coldcast itself: {error}")))?;
            println!("coldcast: {} ({build:032x})", env!("CARGO_PKG_VERSION"));
            for file in RuleFiles::load(&rules::named_by_variable())?.contents() {
                println!("coldcast rules: {:032x}", object_cache::hash(file));
            }
        }
        return Ok(());
    }
    if let Some(option) = call.refused_option() {
        return Err(super::refuse(format_args!("rustc's `{option}`")));
    }

    let has_switch = |switch: &str| match switch {
        "embed-bitcode" => call.keeps_ir(),
        "split-debuginfo" => call.splits_debug_info(),
        _ => call.0.contains(&format!("-C{switch}")),
    };
    let effort = Effort::new(call.optimizes(), has_switch);
    let products = call.products();
    let mut flags = bitcode_flags(&own_path()?, call.linker());
    let switches = SWITCHES.into_iter().filter(|switch| has_switch(switch)).chain(call.has_lto().then_some(LTO_SWITCH));
    flags.extend(switches.map(|switch| format!("-Clink-arg={OWN_PREFIX}{switch}")));
    let cache_folder = call.cache_folder();
    flags.extend(cache_folder.iter().map(|folder| format!("-Clink-arg={CACHE_MARK}{}", folder.display())));
    // rustc would have LLVM do the link-time optimisation.
    call.0.retain(|word| !matches!(word.split('=').next(), Some("-Clto" | "-Clinker-plugin-lto")));
    call.0.extend(flags);
    // With one unit, the inliner has all of a crate's bodies.
    if call.optimizes() || call.emits("obj") {
        call.0.push("-Ccodegen-units=1".into());
    }
    // A command line that came in a file may be too long for any other way.
    if args.iter().any(|arg| arg.as_encoded_bytes().starts_with(b"@")) {
        run_with_argument_file(&mut rustc, &call.0)?;
    } else {
        super::run(rustc.args(&call.0))?;
    }
    if let Some(path) = call.dependency_file() {
        depend_on_rules(&path)
            .map_err(|error| report::error(format_args!("cannot write {}: {error}", path.display())))?;
    }
    for product in products.iter().filter(|product| rust_objects::may_hold_bitcode(product)) {
        CrateCompiler::new(effort, cache_folder.as_deref())?.compile_in_place(product)?;
    }
    Ok(())
}

/// Adds the files of rules, and the variable that names them, to what rustc has told cargo that a crate depends on.
fn depend_on_rules(path: &Path) -> std::io::Result<()> {
    let text = fs::read_to_string(path)?;
    let (first_rule, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let files = rules::named_by_variable().into_iter().map(|file| file.display().to_string().replace(' ', "\\ "));
    let first_rule = Vec::from_iter([first_rule.to_owned()].into_iter().chain(files)).join(" ");
    let value = env::var(rules::VARIABLE).map(|list| format!("={}", list.replace('\\', r"\\"))).unwrap_or_default();
    fs::write(path, format!("{first_rule}\n{rest}# env-dep:{}{value}\n", rules::VARIABLE))
}

/// rustc takes no other arguments either.
fn in_unicode(args: &[OsString]) -> Outcome<Vec<&str>> {
    let refuse = |arg| report::error(format_args!("rustc's argument {arg:?} is not valid Unicode"));
    args.iter().map(|arg| arg.to_str().ok_or_else(|| refuse(arg))).collect()
}

fn run_with_argument_file(rustc: &mut Command, args: &[String]) -> Finished {
    let folder = super::scratch_folder()?;
    let file = folder.path().join("arguments");
    let written = fs::write(&file, args.join("\n"));
    written.map_err(|error| report::error(format_args!("cannot write {}: {error}", file.display())))?;
    let mut argument = OsString::from("@");
    argument.push(file);
    super::run(rustc.arg(argument))
}

/// Runs the real linker, if the arguments say that rustc has called coldcast as one.
pub fn link(args: &[OsString]) -> Option<Finished> {
    let args = linker_arguments_in_file(args).unwrap_or_else(|| args.to_vec());
    let linker = args.iter().find_map(|arg| arg.to_str()?.strip_prefix(LINKER_MARK))?.to_owned();
    Some(link_with(&linker, args))
}

/// rustc passes a long command line as `@FILE`, with one argument on each line.
fn linker_arguments_in_file(args: &[OsString]) -> Option<Vec<OsString>> {
    let [only] = args else { return None };
    let path = os::string_from_bytes(only.as_encoded_bytes().strip_prefix(b"@")?.to_vec());
    let unescape = |line: &str| line.split(r"\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join(r"\");
    Some(fs::read_to_string(path).ok()?.lines().map(|line| unescape(line).into()).collect())
}

fn link_with(linker: &str, mut args: Vec<OsString>) -> Finished {
    jobserver::connect();
    let is_for_plugin = |arg: &OsString| arg.as_encoded_bytes().starts_with(b"-Wl,-plugin-opt");
    let optimizes = args.iter().any(|arg| is_for_plugin(arg) && !arg.to_string_lossy().contains("-plugin-opt=O0"));
    let has_switch = |switch: &str| args.contains(&format!("{OWN_PREFIX}{switch}").into());
    let has_lto = has_switch(LTO_SWITCH);
    let effort = Effort::new(optimizes, |switch| if switch == "embed-bitcode" { has_lto } else { has_switch(switch) });
    let cache_folder = args.iter().find_map(|arg| arg.to_str()?.strip_prefix(CACHE_MARK));
    // It holds the cache until the linker has read the objects there.
    let mut compiler = CrateCompiler::new(effort, cache_folder.map(Path::new))?;
    args.retain(|arg| !is_for_plugin(arg) && !arg.as_encoded_bytes().starts_with(OWN_PREFIX.as_bytes()));

    let folder = super::scratch_folder()?;
    let bitcode: Vec<_> = args.iter_mut().filter(|arg| rust_objects::is_bitcode_file(Path::new(arg))).collect();
    let files: Vec<_> = bitcode.iter().map(PathBuf::from).collect();
    for (arg, object) in bitcode.into_iter().zip(compiler.compile_files(&files, folder.path())?) {
        *arg = object.into();
    }
    let link = lto::Link::new(linker.into(), args);
    if has_lto { lto::link(&link) } else { super::run(&mut link.command(&link.args)) }
}
