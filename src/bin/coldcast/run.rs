//! `coldcast run`

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;

use coldcast::{Module, Options};

use crate::Jobs;
use crate::compile::Code;
use crate::input::Input;
use crate::report::{self, Outcome};
use crate::watch::Watch;

#[derive(clap::Args)]
#[command(after_help = "A file whose first line is `#!/usr/bin/env -S coldcast run` can be run by itself. \
                        Whatever follows such a file's name goes to its `main`.")]
pub struct Arguments {
    /// Text or bitcode; `-` is standard input
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// Take symbols from this shared library: a path, or a name such as `stdc++`
    #[arg(short, long = "library", value_name = "LIB")]
    libraries: Vec<OsString>,
    #[command(flatten)]
    code: Code,
    #[command(flatten)]
    jobs: Jobs,
    /// Write the functions' names to /tmp/perf-PID.map, for `perf`
    #[arg(long)]
    perf_map: bool,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
    #[command(flatten)]
    watch: Watch,
}

/// Puts `--` after the name of a script, because the system passes the script's arguments with none.
pub fn set_script_arguments_apart(command_line: &mut Vec<OsString>) {
    let [_, subcommand, rest @ ..] = &command_line[..] else { return };
    if subcommand != "run" {
        return;
    }
    let Some(script) = rest.iter().take_while(|&word| word != "--").position(is_script) else { return };
    let following = &rest[script + 1..];
    if following.first().is_some_and(|next| next != "--") {
        command_line.insert(command_line.len() - following.len(), "--".into());
    }
}

fn is_script(path: &OsString) -> bool {
    let mut start = [0; 2];
    // To look into a pipe would use it up.
    fs::metadata(path).is_ok_and(|metadata| metadata.is_file())
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok_and(|()| start == *b"#!")
}

/// Returns only if the program cannot be started.
pub fn run(arguments: &Arguments) -> Outcome {
    let inputs = arguments.inputs.iter().map(|path| Input::load(path)).collect::<Outcome<Vec<_>>>()?;
    let modules: Vec<_> = inputs.iter().map(Input::module).collect();
    let options = arguments.code.apply(arguments.watch.apply(arguments.jobs.options()))?.perf_map(arguments.perf_map);
    start(&modules, &arguments.libraries, &options, arguments.inputs[0].clone().into(), &arguments.arguments)
}

#[cfg(has_jit)]
#[expect(unsafe_code, reason = "the user asked for this program to be run")]
fn start(modules: &[Module], libraries: &[OsString], options: &Options, name: OsString, words: &[OsString]) -> Outcome {
    // SAFETY: no other thread runs yet. From then on the process is the program's.
    unsafe {
        let program = crate::os::program::Program::prepare(name, words);
        let jit = coldcast::Jit::with_arguments(program.words());
        for library in libraries {
            jit.load_library(library).map_err(report::failure)?;
        }
        let loaded = jit.add(modules, options).map_err(report::failure)?;
        let main = loaded.function("main").ok_or_else(|| report::error("the program defines no `main`"))?;
        program.run(main)
    }
}

#[cfg(not(has_jit))]
fn start(_: &[Module], _: &[OsString], _: &Options, _: OsString, _: &[OsString]) -> Outcome {
    Err(report::error(concat!("`run` needs a JIT, and there is none for this host, ", env!("COLDCAST_HOST"))))
}
