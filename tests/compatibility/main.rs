//! What the manual of release 16900e7 showed still works: its commands, its library, its header and its rules.

#![cfg(all(feature = "command", has_jit, target_os = "linux"))]

use std::ffi::c_void;
use std::path::Path;
use std::ptr::NonNull;
use std::{env, fs};

use assert_cmd::Command;
use coldcast::{Diagnostic, Error, Jit, Level, Loaded, Module, Optimized, Options, RelocationModel, Rule};

const PROGRAM: &str = "define i32 @main() {\n  %zero = sub i32 7, 7\n  ret i32 %zero\n}\n";

#[cfg(target_arch = "x86_64")]
const COMMANDS: &str = r#"coldcast compile -O0 prog.ll -o prog.o && cc prog.o -lm && ./a.out
coldcast opt -O2 --explain prog.ll
coldcast check prog.ll
ln -s "$(command -v coldcast)" llc && ./llc prog.ll
coldcast llc --help
coldcast llc -O2 -filetype=obj -mcpu=haswell prog.ll
coldcast llc --O2 --filetype=obj -relocation-model=static -march=x86 prog.ll
ln -s "$(command -v coldcast)" opt && ./opt -S -passes=sroa,instcombine prog.ll && ./opt --help
coldcast compile --emit asm prog.ll -o prog.s
coldcast opt --emit dot prog.ll
coldcast completions bash
coldcast compile -O2 --strip-debug --target i686-unknown-linux-gnu prog.ll
coldcast compile --cpu=x86-64-v3 --check-allocation --fuel 3 --explain --time-report prog.ll
coldcast compile --print-after sroa,combine prog.ll && coldcast compile --print-after all prog.ll
coldcast run -O0 prog.ll empty.ll -l m -- first second
coldcast run - < prog.ll
(echo '#!/usr/bin/env -S coldcast run' && cat prog.ll) > script && chmod +x script && ./script first second
coldcast opt --passes= prog.ll
coldcast opt --passes=combine,instcombine,sroa,mem2reg,canonicalize,lower-expect,simplifycfg,gvn,early-cse prog.ll
coldcast opt --passes=correlated-propagation,jump-threading,memcpyopt,dse,dce,adce,loop-rotate,licm,loop-unroll prog.ll
coldcast opt --passes=loop-deletion,indvars,sink,lower-constant-intrinsics,codegenprepare,tailcallelim,inline prog.ll
coldcast opt --passes=always-inline,function-attrs,globalopt,globaldce prog.ll"#;

const COMMANDS_WITH_TOOLS: &str = r#"CC="coldcast cc" make prog && ./prog
COLDCAST_CLANG=clang-22 coldcast cc -Og prog.c && coldcast cc -O0 -m32 -c prog.c && coldcast cc -emit-llvm -c prog.c
ln -s "$(command -v coldcast)" coldcast-cc && ./coldcast-cc prog.c
ln -s "$(command -v coldcast)" coldcast-c++ && ./coldcast-c++ -x c++ prog.c
! echo 'kept: add nsw (add nsw x, A), B => add nsw x, A + B' | coldcast prove -
echo 'kept: add nsw (add nsw x, A), B => add nsw x, A + B if !sadd_overflows(A, B)' | coldcast prove -
coldcast prove --only udiv-pow2 --max-bits 8"#;

fn run_each(lines: &str) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("prog.ll", PROGRAM), ("empty.ll", ""), ("prog.c", "int main(void) { return 0; }")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut path = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap()));
    path.insert(0, Path::new(env!("CARGO_BIN_EXE_coldcast")).parent().unwrap().into());
    for line in lines.lines() {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(&folder).env("PATH", env::join_paths(&path).unwrap()).assert().success();
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn its_commands_run() {
    run_each(COMMANDS);
}

#[test]
#[ignore = "needs clang-22, make and z3"]
fn its_commands_that_call_other_tools_run() {
    run_each(COMMANDS_WITH_TOOLS);
}

#[test]
fn its_rules_are_read() {
    // Each list of alternatives makes several of one.
    assert_eq!(Rule::parse("first.rules", include_str!("first.rules"), &Options::new()).unwrap().len(), 395);
}

#[test]
fn its_header_s_declarations_stand() {
    let code = |header: &str| -> String {
        header.lines().flat_map(|line| line.split("//").next()).flat_map(str::split_whitespace).collect()
    };
    let present = code(include_str!("../../crates/capi/include/coldcast.h"));
    for declaration in code(include_str!("first.h")).split_inclusive(';') {
        assert!(present.contains(declaration), "{declaration}");
    }
}

#[test]
#[expect(unsafe_code, reason = "it runs compiled code")]
fn every_name_of_its_library_serves() -> Result<(), Error> {
    let options = Options::default()
        .level(Level::O0)
        .level(Level::O2)
        .threads(1)
        .cpu("")
        .features("")
        .function_sections(true)
        .data_sections(true)
        .strip_debug(true)
        .perf_map(false)
        .on_warning(|_: &Diagnostic| ());
    let module = Module::new("prog.ll", PROGRAM);
    module.check(&options)?;
    let optimized: Optimized = module.optimize(&options)?;
    let mut text = Vec::new();
    optimized.write_to(&mut text).unwrap();
    assert_eq!(text, optimized.to_string().as_bytes());
    for model in [RelocationModel::Pic, RelocationModel::Pie, RelocationModel::Static] {
        let object: Vec<u8> =
            module.compile(&Options::new().target("i686-unknown-linux-gnu").relocation_model(model))?;
        assert!(object.starts_with(b"\x7fELF"));
    }

    let jit = Jit::new();
    jit.define("nothing", std::ptr::null::<c_void>());
    // SAFETY: the library is the system's, the module has no constructors, and `main` has this type.
    let (loaded, main) = unsafe {
        jit.load_library("m")?;
        let loaded: Loaded = jit.add(&[module], &options)?;
        let main: extern "C" fn() -> i32 = loaded.function("main").unwrap();
        (loaded, main)
    };
    assert_eq!((main(), loaded.symbol("main").map(NonNull::as_ptr)), (0, Some(main as *mut c_void)));

    let error = Module::new("bad.ll", "define i8 @f() {\n  ret i9 1\n}").check(&options).unwrap_err();
    let [first] = error.diagnostics() else { panic!("{error}") };
    assert_eq!((first.module(), first.function(), first.line()), (Some("bad.ll"), Some("f"), Some(2)));
    assert!(first.column().is_some() && first.to_string().contains(first.message()));
    Ok(())
}
