//! The benchmark's figures for the JIT: beside llvmlite and libLLVM on one small function, and beside `lli` on whole programs.

use std::path::Path;

use anyhow::Result;

use crate::process::{self, command, race};
use crate::program::{Flavour, Program};
use crate::table::Table;

/// `coldcast` is the command, and the C libraries are beside it.
pub fn measure(coldcast: &Path, programs: &[Program], runs: u32) -> Result<()> {
    let library = coldcast.with_file_name("libcoldcast.so");
    small_function(&library, runs)?.print("A warm JIT, from text to a function pointer");
    through_the_c_api(coldcast, runs)?.print("A small function, built and run through LLVM's C API");
    time_to_main(coldcast, programs, runs)?.print("Starting a program at `-O0`");
    Ok(())
}

fn small_function(library: &Path, runs: u32) -> Result<Table> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("jit");
    let mut table = Table::default();
    for level in ["0", "2"] {
        let mut python = command!("python3", folder.join("latency.py"), library, folder.join("function.ll"), level);
        let (mut ours, mut llvmlite) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..runs {
            let medians: [f64; 2] = serde_json::from_slice(&process::run(&mut python)?.output)?;
            (ours, llvmlite) = (ours.min(medians[0]), llvmlite.min(medians[1]));
        }
        table.column(&format!("`-O{level}`"));
        table.figure("coldcast, µs", ours * 1e6);
        table.figure("llvmlite, µs", llvmlite * 1e6);
        table.ratio("Times faster than llvmlite", llvmlite / ours);
    }
    Ok(table)
}

/// One client is linked with each library.
fn through_the_c_api(coldcast: &Path, runs: u32) -> Result<Table> {
    let llvm = |flag| {
        anyhow::Ok(String::from_utf8(process::run(&mut command!("llvm-config-22", flag))?.output)?.trim().to_owned())
    };
    let (source, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("jit/client.c"), tempfile::tempdir()?);
    let mut clients = Vec::new();
    for (directory, library) in
        [(coldcast.with_file_name("").display().to_string(), "coldcast_llvm"), (llvm("--libdir")?, "LLVM")]
    {
        let client = folder.path().join(library);
        let mut cc = command!("cc", "-O2", "-I", llvm("--includedir")?, &source, "-o", &client);
        process::run(cc.args([format!("-L{directory}"), format!("-Wl,-rpath,{directory}"), format!("-l{library}")]))?;
        clients.push(client);
    }
    let mut table = Table::default();
    for (engine, name, level) in
        [("mcjit", "MCJIT", "0"), ("mcjit", "MCJIT", "2"), ("orc", "LLJIT", "0"), ("orc", "LLJIT", "2")]
    {
        table.column(&format!("{name}, `-O{level}`"));
        for shape in ["line", "loop"] {
            let mut best = [f64::INFINITY; 2];
            for (client, index) in clients.iter().zip(0..).cycle().take(2 * runs as usize) {
                let printed =
                    process::run(command!(client, engine, level, shape).env_remove("LD_LIBRARY_PATH"))?.output;
                best[index] = best[index].min(serde_json::from_slice(&printed)?);
            }
            table.figure(&format!("A {shape}: coldcast, µs"), best[0] * 1e6);
            table.figure(&format!("A {shape}: libLLVM, µs"), best[1] * 1e6);
            table.ratio(&format!("A {shape}: times faster"), best[1] / best[0]);
        }
    }
    Ok(table)
}

/// Each program is asked for no rounds of its work.
fn time_to_main(coldcast: &Path, programs: &[Program], runs: u32) -> Result<Table> {
    let mut table = Table::default();
    for program in programs.iter().filter(|program| program.is_c()) {
        let bitcode = program.bitcode(Flavour::Debug)?;
        let ours = command!(coldcast, "run", "-O0", "-j1", &bitcode, "--", "0");
        let runs = race(&mut [ours, command!("lli-22", "-O0", &bitcode, "0")], runs)?;
        anyhow::ensure!(runs[0].output == runs[1].output, "{} prints something else under lli", program.name);
        table.column(&program.name);
        table.figure("`coldcast run`, ms", runs[0].wall.as_secs_f64() * 1e3);
        table.figure("`lli`, ms", runs[1].wall.as_secs_f64() * 1e3);
        table.ratio("Times sooner than `lli`", runs[1].wall.div_duration_f64(runs[0].wall));
    }
    Ok(table)
}
