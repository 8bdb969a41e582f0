//! `coldcast cargo`, and coldcast as the wrapper around rustc.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol};

use super::{COLDCAST, folder_with, output, run, text};

#[test]
fn cargo_builds_every_kind_of_crate_and_no_bitcode_reaches_the_linker() {
    let package = |name: &str, rest: &str| format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}");
    let library = "/// ```\n/// assert_eq!(top::seven(), 7);\n/// ```
        #[unsafe(no_mangle)] pub extern \"C\" fn seven() -> i32 {
            std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(0))).map_or(three::three!() + FOUR, |()| 0)
        }
        const FOUR: i32 = if cfg!(scripted) { 4 } else { 0 };";
    let three = "use proc_macro::TokenStream;\n#[proc_macro] pub fn three(_: TokenStream) -> TokenStream { \"3\".parse().unwrap() }";
    let linker = "#!/bin/sh\nfor file; do case $file in *.o) [ \"$(head -c2 \"$file\")\" = BC ] && exit 9;; esac; done\n\
                  touch \"$0.ran\"; exec cc \"$@\"";
    let rest = "[workspace]\n[lib]\ncrate-type = ['rlib', 'cdylib', 'staticlib']\n[dependencies]\nthree.path = 'three'\n\
                [profile.release]\nlto = true";
    let folder = folder_with(&[
        ("Cargo.toml", &package("top", rest)),
        ("build.rs", "fn main() { println!(\"cargo::rustc-cfg=scripted\\ncargo::rustc-check-cfg=cfg(scripted)\") }"),
        ("src/lib.rs", library),
        ("src/bin/exit.rs", "fn main() { std::process::exit(top::seven()) }"),
        ("three/Cargo.toml", &package("three", "[lib]\nproc-macro = true")),
        ("three/src/lib.rs", three),
        ("main.c", "int seven(void); int main(void) { return seven(); }"),
        ("linker", linker),
    ]);
    let linker = folder.path().join("linker");
    fs::set_permissions(&linker, fs::Permissions::from_mode(0o755)).unwrap();
    let cargo = |args: &str| {
        let mut cargo = run(&folder, COLDCAST, &format!("cargo {args} --offline"));
        cargo.env_remove("CARGO_TARGET_DIR").env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", &linker).assert()
    };
    assert!(text(&cargo("test").success().get_output().stdout).contains("1 passed"));
    cargo("run --release").code(7);
    cargo("build --release").success();
    assert!(linker.with_extension("ran").exists());
    for library in ["target/release/libtop.a", "target/release/libtop.so"] {
        run(&folder, "cc", "main.c").arg(library).assert().success();
        run(&folder, folder.path().join("a.out"), "").assert().code(7);
    }
}

#[test]
fn cargo_turns_the_vectorisers_off_in_a_library_and_in_a_program() {
    let source = "#[unsafe(no_mangle)] #[inline(never)] pub fn NAME(words: &mut [u32]) { for w in words { *w *= *w } }";
    let main = "fn main() { std::hint::black_box([top::in_library, in_program]); }";
    let folder = folder_with(&[
        ("Cargo.toml", "package.name = 'top'\npackage.edition = '2024'\n[workspace]"),
        ("src/lib.rs", &source.replace("NAME", "in_library")),
        ("src/main.rs", &(source.replace("NAME", "in_program") + main)),
    ]);
    for (flags, has_vectors) in [("", true), ("-C no-vectorize-loops -Cno-vectorize-slp", false)] {
        let mut cargo = run(&folder, COLDCAST, "cargo build --release --offline");
        cargo.env_remove("CARGO_TARGET_DIR").env("RUSTFLAGS", flags).assert().success();
        let bytes = fs::read(folder.path().join("target/release/top")).unwrap();
        let program = object::File::parse(&*bytes).unwrap();
        for name in ["in_library", "in_program"] {
            let symbol = program.symbol_by_name(name).unwrap();
            let section = program.section_by_index(symbol.section_index().unwrap()).unwrap();
            let code = section.data_range(symbol.address(), symbol.size()).unwrap().unwrap();
            let has_pmuludq = code.windows(3).any(|bytes| bytes == [0x66, 0x0f, 0xf4]);
            assert_eq!(has_pmuludq, has_vectors, "{name} with `{flags}`");
        }
    }
}

#[test]
fn cargo_takes_a_profile_with_lto_and_a_wrapper_that_is_coldcast_again() {
    let folder = folder_with(&[
        (
            "Cargo.toml",
            "package.name = 'top'\ndependencies.seven.path = 'seven'\nprofile.release.lto = 'fat'\n[workspace]",
        ),
        ("src/main.rs", "extern crate seven; fn main() { std::process::exit(seven::seven()) }"),
        ("src/lib.rs", "//! ```\n//! assert_eq!(top::seven(), 7);\n//! ```\nextern crate seven; pub use seven::seven;"),
        ("seven/Cargo.toml", "package.name = 'seven'"),
        ("seven/src/lib.rs", "#[inline(never)] pub fn seven() -> i32 { 7 }"),
    ]);
    let link = folder.path().join("again");
    std::os::unix::fs::symlink(COLDCAST, &link).unwrap();
    for (job, status) in [("run", 7), ("test --doc", 0)] {
        let mut cargo = run(&folder, COLDCAST, &format!("cargo {job} --release --offline"));
        cargo.env_remove("CARGO_TARGET_DIR").env("RUSTC_WRAPPER", &link).assert().code(status);
    }
    let symbols = output(&folder, "nm", "target/release/top");
    assert!(symbols.contains("main") && !symbols.contains("5seven5seven"), "{symbols}");
}

#[test]
fn a_backtrace_finds_split_debug_info() {
    let main = "#[inline(always)] fn inlined() { panic!() }\nfn main() { inlined() }";
    let folder = folder_with(&[("Cargo.toml", "package.name = 'top'\n[workspace]"), ("src/main.rs", main)]);
    for kind in ["unpacked", "packed"] {
        let mut cargo = run(&folder, COLDCAST, "cargo run --offline");
        cargo.env_remove("CARGO_TARGET_DIR").env("CARGO_PROFILE_DEV_SPLIT_DEBUGINFO", kind).env("RUST_BACKTRACE", "1");
        let said = text(&cargo.assert().code(101).get_output().stderr);
        assert!(said.contains("inlined") && said.contains("main.rs:2"), "{kind}: {said}");
        assert_eq!(folder.path().join("target/debug/top.dwp").exists(), kind == "packed");
    }
}

#[test]
#[ignore = "needs llvm-22"]
fn coverage_has_the_counts_of_rustc_s_own_build() {
    let source = "fn odd(x: u32) -> bool {\n x % 2 == 1\n}\n#[allow(dead_code)] fn never() {\n println!()\n}\n\
                  fn main() {\n for x in 0..7 {\n if odd(x) && x > 1 {\n println!()\n }\n }\n}";
    let folder = folder_with(&[("a.rs", source)]);
    for level in ["0", "2"] {
        let [ours, theirs] = [(COLDCAST, "rustc"), ("rustc", "")].map(|(compiler, tool)| {
            output(&folder, compiler, &format!("{tool} a.rs -Cinstrument-coverage -Copt-level={level}"));
            run(&folder, folder.path().join("a"), "").env("LLVM_PROFILE_FILE", "raw").assert().success();
            output(&folder, "llvm-profdata-22", "merge raw -o counts");
            output(&folder, "llvm-cov-22", "show a -instr-profile=counts")
        });
        assert!(ours.contains("2|      7|") && ours.contains("5|      0|"), "{ours}");
        assert_eq!(ours, theirs);
    }
}

#[test]
fn cargo_honours_a_setting_or_refuses_it() {
    let folder = folder_with(&[
        ("Cargo.toml", "package.name = 'top'\npackage.edition = '2021'\n[workspace]"),
        ("src/lib.rs", "#[no_mangle] pub fn seven() -> i32 { 7 }"),
        (".cargo/config.toml", "[build]\nrustc-wrapper = './wrap'"),
        ("wrap", "#!/bin/sh\ntouch \"$0.ran\"; exec \"$@\""),
    ]);
    fs::set_permissions(folder.path().join("wrap"), fs::Permissions::from_mode(0o755)).unwrap();
    let rustc = |flags: &str| {
        let mut cargo = run(&folder, COLDCAST, &format!("cargo rustc --offline -- {flags}"));
        cargo.env_remove("CARGO_TARGET_DIR").env_remove("RUSTC_WRAPPER").assert()
    };
    rustc("--emit=obj").success();
    assert!(folder.path().join("wrap.ran").exists());
    let built = fs::read_dir(folder.path().join("target/debug/deps")).unwrap().map(|entry| entry.unwrap().path());
    let objects: Vec<_> = built.filter(|path| path.extension().is_some_and(|extension| extension == "o")).collect();
    assert!(!objects.is_empty() && objects.iter().all(|path| fs::read(path).unwrap().starts_with(b"\x7fELF")));

    for (flags, name) in [
        ("--codegen=profile_generate", "-Cprofile-generate"),
        ("-C remark=all", "-Cremark"),
        ("--emit asm", "--emit=asm"),
    ] {
        assert!(text(&rustc(flags).failure().get_output().stderr).contains(name), "{flags}");
    }
}

/// rustc puts the members of a native library in the archive of the crate that bundles it, under their own names.
#[test]
fn an_archive_keeps_members_whose_names_are_long_or_the_same() {
    const SHARED: &str = "a_name_too_long_for_the_header_of_a_member.o";
    let library = "#[link(name = \"parts\", kind = \"static\")] extern \"C\" { fn three() -> i32; fn four() -> i32; }
        #[no_mangle] pub extern \"C\" fn seven() -> i32 { unsafe { three() | four() } }
        pub mod other { pub fn zero() -> i32 { 0 } }";
    let folder = folder_with(&[
        ("three/part.c", "int three(void) { return 3; }"),
        ("four/part.c", "int four(void) { return 4; }"),
        ("top.rs", library),
        ("main.c", "int seven(void); int main(void) { return seven(); }"),
    ]);
    for part in ["three", "four"] {
        run(&folder, "cc", &format!("-c {part}/part.c -o {part}/{SHARED}")).assert().success();
    }
    run(&folder, "ar", &format!("qc libparts.a three/{SHARED} four/{SHARED}")).assert().success();
    for level in ["0", "2"] {
        run(&folder, COLDCAST, &format!("rustc top.rs --crate-type=rlib -L. -Copt-level={level}")).assert().success();
        let bytes = fs::read(folder.path().join("libtop.rlib")).unwrap();
        let archive = object::read::archive::ArchiveFile::parse(&*bytes).unwrap();
        let members: Vec<_> = archive.members().map(Result::unwrap).collect();
        assert_eq!(members.iter().filter(|member| member.name() == SHARED.as_bytes()).count(), 2);
        assert!(members.iter().all(|member| member.data(&*bytes).unwrap().starts_with(b"\x7fELF")));
        // The linker finds each of the three functions through the archive's index.
        run(&folder, "cc", "main.c libtop.rlib").assert().success();
        run(&folder, folder.path().join("a.out"), "").assert().code(7);
    }
}

#[test]
fn the_lines_in_the_manual_turn_coldcast_on_for_plain_cargo() {
    let manual = include_str!("../../docs/builds.md");
    let (_, rest) = manual.split_once("```toml\n").unwrap();
    let (configuration, _) = rest.split_once("```").unwrap();
    // LLVM cannot assemble this, and coldcast leaves it to `as`.
    let library = "/// ```\n/// unsafe { std::arch::asm!(\".mri 0\") };\n/// assert_eq!(top::seven(), 7);\n/// ```
        pub fn seven() -> i32 { unsafe { std::arch::asm!(\".mri 0\") }; 7 }";
    let folder = folder_with(&[
        ("Cargo.toml", "package.name = 'top'\npackage.edition = '2024'\n[workspace]"),
        ("src/lib.rs", library),
        (".cargo/config.toml", configuration),
    ]);
    let mut path: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
    path.insert(0, Path::new(COLDCAST).parent().unwrap().into());
    let said = |program, args| {
        let mut cargo = run(&folder, program, args);
        cargo.env_remove("CARGO_TARGET_DIR").env_remove("RUSTC_WRAPPER");
        let output = cargo.env("PATH", std::env::join_paths(&path).unwrap()).assert().success().get_output().clone();
        text(&[output.stdout, output.stderr].concat())
    };
    assert!(said("cargo", "test --doc --offline").contains("1 passed"));
    let again = said(COLDCAST, "cargo test --doc --offline");
    assert!(again.contains("1 passed") && !again.contains("Compiling"), "{again}");
}
