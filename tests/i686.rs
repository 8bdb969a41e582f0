//! A C and C++ program for i686, built in many ways, must print what clang's build of it prints.

#![cfg(target_arch = "x86_64")]

use std::process::Command;

use tempfile::TempDir;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/i686");

/// What the program prints with its library linked in, and then with a shared one.
fn build_and_run(compiler: &[&str], flags: &str) -> [String; 2] {
    let folder = TempDir::new().unwrap();
    let run = |command: &mut Command| {
        let output = command.current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{command:?}: {}: {}", output.status, String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let cc = |sources: &[&str], rest: &str| {
        let mut command = Command::new(compiler[0]);
        command.args(&compiler[1..]).args(["-m32", "-msse2"]).args(flags.split(' '));
        run(command.args(sources.iter().map(|name| format!("{SOURCES}/{name}"))).args(rest.split(' ')));
    };
    cc(&["program.c", "exceptions.cpp", "library.c"], "-c");
    cc(&["library.c"], "-fPIC -shared -o shared.so");
    ["library.o", "./shared.so"].map(|library| {
        cc(&[], &format!("program.o exceptions.o {library} -lstdc++ -lm -Wl,--fatal-warnings -o program"));
        run(&mut Command::new(folder.path().join("program")))
    })
}

#[test]
#[ignore = "needs clang-22 and g++-multilib"]
fn the_program_prints_what_clangs_build_does() {
    let expected = build_and_run(&["clang-22"], "-O1");
    assert_eq!(expected[0].lines().count(), 7);
    let hardened = "-g -fstack-protector-all -fstack-clash-protection -fcf-protection -fomit-frame-pointer";
    for level in ["-O0", "-O2"] {
        for flags in ["-fPIE", "-fPIC", "-fno-pic -no-pie", hardened, "-save-temps"] {
            let flags = format!("{level} {flags}");
            assert_eq!(build_and_run(&[env!("CARGO_BIN_EXE_coldcast"), "cc"], &flags), expected, "{flags}");
        }
    }
}
