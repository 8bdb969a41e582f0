//! `coldcast run`

#![expect(unsafe_code, reason = "the user asked for this program to be run")]

use std::ffi::{CString, OsString, c_char, c_int};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use coldcast::Jit;

use crate::Jobs;
use crate::compile::Code;
use crate::input::Input;
use crate::opt::Watch;
use crate::report::{self, Outcome};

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

unsafe extern "C" {
    /// The C library's messages start with one of these.
    static mut program_invocation_name: *mut c_char;
    static mut program_invocation_short_name: *mut c_char;
}

/// Puts `--` after the name of a script, because the system passes the script's arguments with none.
pub fn set_script_arguments_apart(command_line: &mut Vec<OsString>) {
    // To look into a pipe would use it up.
    let is_script = |path: &OsString| {
        let mut start = [0; 2];
        fs::metadata(path).is_ok_and(|metadata| metadata.is_file())
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok_and(|()| start == *b"#!")
    };
    if command_line.get(1).is_some_and(|subcommand| subcommand == "run")
        && let Some(script) = command_line.iter().skip(2).take_while(|&word| word != "--").position(is_script)
        && command_line.get(script + 3).is_some_and(|next| next != "--")
    {
        command_line.insert(script + 3, "--".into());
    }
}

/// Returns only if the program cannot be started.
pub fn run(arguments: &Arguments) -> Outcome {
    let inputs = arguments.inputs.iter().map(|path| Input::load(path)).collect::<Outcome<Vec<_>>>()?;
    let modules: Vec<_> = inputs.iter().map(Input::module).collect();
    let mut options =
        arguments.code.apply(arguments.watch.apply(arguments.jobs.options())).perf_map(arguments.perf_map);

    let words = [arguments.inputs[0].clone().into_os_string()].into_iter().chain(arguments.arguments.iter().cloned());
    let leak = |word: OsString| CString::new(word.into_vec()).expect("an argument holds no zero byte").into_raw();
    let mut argv: Vec<_> = words.map(leak).chain([std::ptr::null_mut()]).collect();
    coldcast::private::internals(&mut options).arguments = argv.iter().map(|word| word.expose_provenance()).collect();

    type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;
    let jit = Jit::new();
    // SAFETY: no other thread runs yet, and the name stays. From then on the process is the program's.
    unsafe {
        let slash = libc::strrchr(argv[0], b'/'.into());
        program_invocation_name = argv[0];
        program_invocation_short_name = if slash.is_null() { argv[0] } else { slash.add(1) };
        // Rust's runtime has changed these, and the program expects to find them as the system leaves them.
        for signal in [libc::SIGPIPE, libc::SIGSEGV, libc::SIGBUS] {
            libc::signal(signal, libc::SIG_DFL);
        }
        arguments.libraries.iter().try_for_each(|name| jit.load_library(name)).map_err(report::failure)?;
        let loaded = jit.add(&modules, &options).map_err(report::failure)?;
        let main: Main = loaded.function("main").ok_or_else(|| report::error("the program defines no `main`"))?;
        *libc::__errno_location() = 0;
        std::process::exit(main(argv.len() as c_int - 1, argv.as_mut_ptr(), libc::environ))
    }
}
