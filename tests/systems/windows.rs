//! COFF, Windows' exceptions and debug info, and coldcast itself under wine.

use std::fmt::Write;
use std::process::{Command, Output};

use hunt::Target::{Mingw, Msvc};

use crate::native::{COLDCAST, Workspace};
use crate::{LEVELS, agrees_with_llvm, ask, printed, source, write_halves};

const IMPORTS: &str = "LIBRARY msvcrt.dll\nEXPORTS\nprintf\nputchar\nexit\nabort\nmemcpy\n_CxxThrowException\n\
                       __CxxFrameHandler3\n??2@YAPEAX_K@Z\n??3@YAXPEAX@Z\n";

fn run(workspace: &Workspace) -> Output {
    workspace.output(&mut Mingw.runner("program".as_ref()))
}

/// Links as Microsoft's linker would, with no library but the system's C library.
fn link_freestanding(workspace: &Workspace, objects: &[&str]) {
    workspace.write("msvcrt.def", IMPORTS);
    workspace.write("ntdll.def", "LIBRARY ntdll.dll\nEXPORTS\n__chkstk\n");
    for library in ["msvcrt", "ntdll"] {
        workspace.build(&[
            "llvm-dlltool-22",
            "-m",
            "i386:x86-64",
            "-d",
            &format!("{library}.def"),
            "-l",
            &format!("{library}.lib"),
        ]);
    }
    workspace.build(&[COLDCAST, "c++", "-target", Msvc.triple(), "-c", &source("freestanding.cpp"), "-o", "start.o"]);
    let link = ["lld-link-22", "/nodefaultlib", "/entry:start", "/subsystem:console", "/debug", "/out:program.exe"];
    workspace.build(&[&link, objects, &["start.o", "msvcrt.lib", "ntdll.lib"]].concat());
}

fn by_gnu_linker(workspace: &Workspace, objects: &[&str]) -> Output {
    workspace.build(&[&["x86_64-w64-mingw32-g++-posix", "-static", "-o", "program.exe"], objects].concat());
    run(workspace)
}

#[test]
#[ignore = "needs LLVM's tools and wine"]
fn funclets_agree_with_llvm() {
    for name in ["exceptions.cpp", "coroutine.cpp"] {
        agrees_with_llvm(Msvc, name, |workspace, objects| {
            link_freestanding(workspace, objects);
            run(workspace)
        });
    }
}

#[test]
#[ignore = "needs LLVM's tools, MinGW and wine"]
fn landing_pads_agree_with_llvm() {
    agrees_with_llvm(Mingw, "exceptions.cpp", by_gnu_linker);
}

#[test]
#[ignore = "needs LLVM's tools, MinGW and wine"]
fn symbols_and_constructors_agree_with_llvm() {
    for target in [Mingw, Msvc] {
        agrees_with_llvm(target, "linking.c", |workspace, objects| workspace.link_and_run(target, objects));
    }
}

/// `automatic` is not marked, so the linker imports it of its own accord.
#[test]
#[ignore = "needs clang-22, MinGW and wine"]
fn a_library_exports_and_a_program_imports() {
    let workspace = Workspace::new();
    workspace.write(
        "library.c",
        "__declspec(dllexport) int stated = 3, automatic = 4; int unlisted;\n\
         __declspec(dllexport) int sum(void) { return stated + automatic; }",
    );
    workspace.write(
        "main.c",
        "__declspec(dllimport) int stated, sum(void); extern int automatic; int printf(const char *, ...);\n\
         int main(void) { stated *= 10; automatic *= 100; int (*volatile pointer)(void) = sum; printf(\"%d\", pointer() + sum()); }",
    );
    for (level, linker) in [("-O0", "-fuse-ld=lld"), ("-O2", "-fuse-ld=bfd")] {
        let cc = [COLDCAST, "cc", "-target", Mingw.triple(), level, linker];
        workspace.build(&[&cc[..], &["-shared", "library.c", "-o", "library.dll"]].concat());
        workspace.build(&[&cc[..], &["main.c", "library.dll", "-o", "program.exe"]].concat());
        assert_eq!(printed(run(&workspace)), "860");
        assert!(!ask(&workspace, &["llvm-readobj-22", "--coff-exports", "library.dll"]).contains("unlisted"));
    }
}

#[test]
#[ignore = "needs clang-22, MinGW and wine"]
fn an_object_has_more_sections_than_16_bits_can_count() {
    const FUNCTIONS: usize = 33_000;
    let (workspace, mut text) = (Workspace::new(), format!("target triple = \"{}\"\n", Mingw.triple()));
    for number in 0..FUNCTIONS {
        let next = if number % 1000 == 999 { "last".to_owned() } else { format!("f{}", number + 1) };
        let body = format!("%x = call i32 @{next}()\n%y = add i32 %x, 1\nret i32 %y");
        writeln!(text, "$f{number} = comdat any\ndefine weak_odr i32 @f{number}() comdat {{\n{body}\n}}").unwrap();
    }
    text += "define i32 @last() { ret i32 0 }\ndefine i32 @main() {\n%x = call i32 @f32958()\nret i32 %x\n}";
    workspace.write("big.ll", &text);
    workspace.build(&[COLDCAST, "compile", "-O0", "big.ll", "-o", "big.o"]);
    let header = ask(&workspace, &["llvm-readobj-22", "--file-headers", "big.o"]);
    let count = header.lines().find_map(|line| line.trim().strip_prefix("SectionCount: ")).unwrap();
    assert!(count.parse::<usize>().unwrap() >= 2 * FUNCTIONS);
    assert_eq!(workspace.link_and_run(Mingw, &["big.o"]).status.code(), Some(42));
}

#[test]
#[ignore = "needs LLVM's tools"]
fn code_view_has_functions_and_lines() {
    let workspace = Workspace::new();
    write_halves(&workspace, Msvc, "exceptions.cpp", &["-g"]);
    let line = line_of("calls++;");
    for level in LEVELS {
        workspace.build(&[COLDCAST, "compile", level, "0.ll", "-o", "0.o"]);
        link_freestanding(&workspace, &["0.o", "1.llc.o"]);
        let dump = ask(&workspace, &["llvm-pdbutil-22", "dump", "-symbols", "-l", "-modi=0", "program.pdb"]);
        assert!(dump.lines().any(|row| row.contains("S_GPROC32") && row.contains("`relay`")), "{dump}");
        assert!(dump.contains("exceptions.cpp") && dump.contains(&format!(" {line} ")), "{dump}");
    }
}

#[test]
#[ignore = "needs LLVM's tools and MinGW"]
fn dwarf_survives_the_linker() {
    let workspace = Workspace::new();
    write_halves(&workspace, Mingw, "exceptions.cpp", &["-g"]);
    for level in LEVELS {
        workspace.build(&[COLDCAST, "compile", level, "0.ll", "-o", "0.o"]);
        workspace.succeed(Mingw.linker().args(["0.o", "1.llc.o", "-lstdc++", "-pthread", "-o", "program"]));
        workspace.build(&["llvm-dwarfdump-22", "--verify", "0.o"]);
        let place = ask(&workspace, &["llvm-symbolizer-22", "--obj=program.exe", "_Z5raisei"]);
        assert!(place.contains(&format!("exceptions.cpp:{}", line_of("void raise(int kind) {"))), "{place}");
    }
}

fn line_of(text: &str) -> usize {
    include_str!("programs/exceptions.cpp").lines().position(|line| line.contains(text)).unwrap() + 1
}

fn hosted(arguments: &[&str]) -> Command {
    let mut command = Mingw.runner(&Mingw.hosted_coldcast());
    command.args(arguments);
    command
}

#[test]
#[ignore = "needs LLVM's tools, wine, and coldcast built for Windows"]
fn under_wine_it_writes_the_same_bytes() {
    let workspace = Workspace::new();
    write_halves(&workspace, Msvc, "exceptions.cpp", &["-g"]);
    for level in LEVELS {
        workspace.build(&[COLDCAST, "compile", level, "0.ll", "-o", "here.o"]);
        workspace.succeed(&mut hosted(&["compile", level, "0.ll", "-o", "there.o"]));
        workspace.build(&["cmp", "here.o", "there.o"]);
    }
}

/// Exceptions pass through both halves, and so through two sets of unwind tables.
#[test]
#[ignore = "needs LLVM's tools, MinGW, wine, and coldcast built for Windows"]
fn under_wine_exceptions_are_thrown_in_memory() {
    let workspace = Workspace::new();
    for library in ["libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll"] {
        let path = ask(&workspace, &["x86_64-w64-mingw32-g++-posix", &format!("-print-file-name={library}")]);
        workspace.build(&["cp", path.trim(), "."]);
    }
    workspace.write(
        "start.ll",
        "@\"??_7type_info@@6B@\" = global ptr null\ndefine void @__std_terminate() { unreachable }\n\
                                 define void @\"??3@YAXPEAX_K@Z\"() { ret void }",
    );
    for (target, more) in [(Mingw, &["-llibstdc++-6.dll", "-lgcc_s_seh-1"][..]), (Msvc, &["start.ll"])] {
        write_halves(&workspace, target, "exceptions.cpp", &[]);
        let objects = ["0.llc.o", "1.llc.o"];
        let expected = if target == Mingw {
            by_gnu_linker(&workspace, &objects)
        } else {
            link_freestanding(&workspace, &objects);
            run(&workspace)
        };
        let expected = printed(expected);
        for level in LEVELS {
            let found = workspace.output(hosted(&["run", level, "0.ll", "1.ll"]).args(more));
            assert_eq!(printed(found), expected, "{} at {level}", target.triple());
        }
    }
}

#[test]
#[ignore = "needs wine, and coldcast built for Windows"]
fn under_wine_the_jit_refuses_what_it_would_not_run() {
    let workspace = Workspace::new();
    for (text, words) in [
        ("@entry = constant ptr @main, section \".CRT$XCU\"", "`.CRT$XCU`"),
        ("@entry = global ptr @main, section \".ctors\"", "`.ctors`"),
        ("module asm \".cfi_startproc; ret; .cfi_endproc\"", "`.cfi_`"),
    ] {
        workspace.write("m.ll", &format!("{text}\ndefine i32 @main() {{ ret i32 0 }}"));
        let Output { status, stderr, .. } = workspace.output(&mut hosted(&["run", "m.ll"]));
        assert!(!status.success() && String::from_utf8_lossy(&stderr).contains(words), "{text}");
    }
}

#[test]
#[ignore = "needs wine, and coldcast built for Windows"]
fn under_wine_the_largest_comdat_wins_in_memory() {
    let workspace = Workspace::new();
    let table = |contents| format!("$table = comdat largest\n@table = global {contents}, comdat\n");
    workspace
        .write("a.ll", &(table("i32 1") + "define i32 @main() {\n%x = load volatile i32, ptr @table\nret i32 %x\n}"));
    workspace.write("b.ll", &table("[2 x i32] [i32 2, i32 0]"));
    for [first, second] in [["a.ll", "b.ll"], ["b.ll", "a.ll"]] {
        assert_eq!(workspace.output(&mut hosted(&["run", first, second])).status.code(), Some(2));
    }
}
