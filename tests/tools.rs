//! Standing in for `cc`, `cargo`, `llc` and `opt`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use assert_cmd::Command;
use object::{Object, ObjectSection, ObjectSymbol};
use tempfile::TempDir;

const COLDCAST: &str = env!("CARGO_BIN_EXE_coldcast");
const PROGRAM: &str = "define i32 @main() {\n  %a = add i32 3, 4\n  ret i32 %a\n}\n";

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::Builder::new().prefix("a \"b\" ").tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn run(folder: &TempDir, program: impl AsRef<Path>, args: &str) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(folder).args(args.split_whitespace());
    command
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[test]
fn llc_names_its_output_as_llvm_does() {
    let folder = folder_with(&[("deep/prog.ll", PROGRAM)]);
    symlink(COLDCAST, folder.path().join("llc-22")).unwrap();
    for (flags, output) in
        [("-O0 --relocation-model pic", "deep/prog.s"), ("-filetype=obj -mattr=avx2,-fma -O=3", "deep/prog.o")]
    {
        run(&folder, folder.path().join("llc-22"), flags).arg("deep/prog.ll").assert().success();
        run(&folder, "cc", output).assert().success();
        run(&folder, folder.path().join("a.out"), "").assert().code(7);
    }
    let refused = run(&folder, COLDCAST, "llc -global-isel deep/prog.ll").assert().code(2);
    assert!(text(&refused.get_output().stderr).contains("-global-isel"));
}

#[test]
fn opt_reads_standard_input_and_runs_the_passes_named() {
    let folder = folder_with(&[]);
    let opt = folder.path().join("opt");
    symlink(COLDCAST, &opt).unwrap();
    let printed = |flags| text(&run(&folder, &opt, flags).write_stdin(PROGRAM).assert().success().get_output().stdout);
    assert!(printed("-S").contains("add i32 3, 4"));
    assert!(printed("-S -passes=function(instcombine),verify").contains("ret i32 7"));
    assert!(printed("-passes=default<O2>").contains("ret i32 7"));
    assert_eq!(printed("-O2 -disable-output"), "");
}

#[test]
fn a_graph_keeps_names_as_text() {
    let ir = "define void @\"a\\22]\\5C\"(i1 %c) {\n  br i1 %c, label %\"x\\22y\", label %\"x\\22y\"\n\"x\\22y\":\n  ret void\n}";
    let mut opt = run(&folder_with(&[]), COLDCAST, "opt --passes= --emit dot -");
    let graph = text(&opt.current_dir("/").write_stdin(ir).assert().success().get_output().stdout);
    assert!(graph.contains(r#"label="\"x\\22y\":"#), "{graph}");
    assert_eq!(graph.matches("0 -> 1").count(), 2, "{graph}");
}

/// Every program among the file tests, through `--emit asm` and the system's assembler, has the same sections.
#[test]
fn assembly_text_assembles_to_the_same_layout() {
    let folder = folder_with(&[]);
    let sizes = |name: &str| {
        let bytes = fs::read(folder.path().join(name)).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let loaded =
            file.sections().filter(|section| section.size() > 0 && section.kind() != object::SectionKind::Metadata);
        let mut sizes: Vec<_> = loaded.map(|section| (section.name().unwrap().to_owned(), section.size())).collect();
        sizes.sort();
        sizes
    };
    let topics = ["calls", "cases", "linking", "select", "unwind"]
        .map(|topic| Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(topic));
    for file in topics.iter().flat_map(|topic| fs::read_dir(topic).unwrap()).map(|entry| entry.unwrap().path()) {
        for flags in ["compile -o direct.o", "compile --emit asm -o text.s"] {
            run(&folder, COLDCAST, flags).arg("--target=x86_64-unknown-linux-gnu").arg(&file).assert().success();
        }
        run(&folder, "cc", "-c text.s").assert().success().stderr("");
        assert_eq!(sizes("direct.o"), sizes("text.o"), "{}", file.display());
    }
}

#[test]
#[ignore = "needs clang"]
fn cc_builds_with_clang_as_its_front_end() {
    let main = "#include \"seven.h\"\nint main(void) { return seven(); }";
    let seven = "extern \"C\" int seven() { try { throw 7; } catch (int thrown) { return thrown; } }";
    let folder = folder_with(&[("main.c", main), ("seven.h", "int seven(void);"), ("seven.cpp", seven)]);
    for level in ["-O0", "-O2 -g"] {
        run(&folder, COLDCAST, &format!("cc {level} -MD -ffunction-sections -c main.c")).assert().success().stderr("");
        assert!(fs::read_to_string(folder.path().join("main.d")).unwrap().starts_with("main.o: main.c seven.h"));
        let object = text(&fs::read(folder.path().join("main.o")).unwrap());
        assert!(object.contains(".text.main") && !object.contains(".llvm_addrsig"));
        run(&folder, COLDCAST, &format!("c++ {level} main.o seven.cpp -o prog")).assert().success();
        run(&folder, folder.path().join("prog"), "").assert().code(7);
    }
    run(&folder, COLDCAST, "cc -c -x c -").write_stdin("int broken").assert().code(1);
    for flag in ["-fsanitize=address", "--coverage", "-flto", "-fprofile-instr-generate"] {
        let refused = run(&folder, COLDCAST, "cc -c main.c").arg(flag).assert().code(1);
        assert!(text(&refused.get_output().stderr).contains(flag.split('=').next().unwrap()), "{flag}");
    }
}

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
}

#[test]
#[ignore = "needs clang"]
fn cc_honours_a_flag_that_leaves_no_trace_in_the_ir_or_refuses_it() {
    let source = r#"int zero = 0;
        void use(void *) __attribute__((warning("too long")));
        double f(double x) { char buffer[400]; use(buffer); return x + 1; }
        __asm__(".pushsection .rodata; .incbin \"blob\"; .popsection");"#;
    let intel = r#"__asm__(".text; f: push rbx; mov rax, [rbx + 8]; pop rbx; ret");"#;
    let folder = folder_with(&[("a.c", source), ("intel.c", intel), ("inc/blob", "the blob")]);
    let cc = |flags: &str| run(&folder, COLDCAST, &format!("cc -Iinc -O2 -c {flags}")).assert();
    let symbols = |object| text(&run(&folder, "nm", object).assert().success().get_output().stdout);

    let debian = "-g -ffile-prefix-map=/a=. -fstack-protector-strong -fstack-clash-protection -Wformat -fcf-protection \
                  -Werror=format-security -Wdate-time -D_FORTIFY_SOURCE=2 -fno-omit-frame-pointer";
    let generators =
        "-MD -MT a.o -MF a.d -fPIC -pthread -pipe -fvisibility=hidden -fdiagnostics-color=always -std=gnu11";
    for flags in [debian, generators, "-m32", "-g -fno-integrated-as", "-Werror -Wframe-larger-than=1000"] {
        cc(&format!("a.c -Wno-attribute-warning {flags}")).success().stderr("");
    }
    assert!(text(&cc("a.c -fno-zero-initialized-in-bss").success().get_output().stderr).contains("too long"));
    assert!(
        symbols("a.o").contains("D zero") && text(&fs::read(folder.path().join("a.o")).unwrap()).contains("the blob")
    );
    cc("intel.c -masm=intel").success();
    assert!(!symbols("intel.o").contains("rbx"));

    for (flags, name) in [
        ("-Werror", "too long"),
        ("-Werror=frame-larger-than -Wframe-larger-than=100", "frame-larger-than"),
        ("-MJ a.json", "-MJ"),
        ("-femulated-tls", "-femulated-tls"),
        ("-fstack-usage", "-fstack-usage"),
        ("-fno-use-init-array", "-fno-use-init-array"),
        ("-mllvm -x86-cmov-converter=false", "x86-cmov-converter"),
        ("-m16", "code16"),
        ("-m32 -mregparm=3", "-mregparm"),
        ("-m32 -march=pentium", "pentium"),
        ("-m32 -march=i686", "sse2"),
    ] {
        assert!(text(&cc(&format!("a.c {flags}")).code(1).get_output().stderr).contains(name), "{flags}");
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
        ("-C split-debuginfo=unpacked", "-Csplit-debuginfo"),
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
