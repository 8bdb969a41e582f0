//! Features of C and C++ builds, each beside clang's own build of the same program.

use std::fs;

use tempfile::TempDir;

use super::{COLDCAST, folder_with, output, run, text};

const COROUTINES: (&str, &str) = ("coroutines.cpp", include_str!("programs/coroutines.cpp"));
const BRANCHES: (&str, &str) = ("branches.c", include_str!("programs/branches.c"));
const MACHINE: (&str, &str) = ("machine.c", include_str!("programs/machine.c"));

/// Builds `ours` and `theirs`, and gives what both print.
fn agree(folder: &TempDir, flags: &str) -> String {
    let is_cxx = flags.contains(".cpp");
    output(folder, COLDCAST, &format!("{} {flags} -o ours", if is_cxx { "c++" } else { "cc" }));
    output(folder, if is_cxx { "clang++-22" } else { "clang-22" }, &format!("{flags} -o theirs"));
    let [ours, theirs] = ["ours", "theirs"].map(|name| {
        let mut program = run(folder, folder.path().join(name), "");
        program.envs((name == "theirs").then_some(("BUILT_BY_LLVM", "1")));
        let said = program.env("LLVM_PROFILE_FILE", format!("{name}.profraw")).assert().success().get_output().clone();
        let said = text(&[said.stdout, said.stderr].concat());
        // A sanitizer's note has an address.
        said.split_inclusive('\n').filter(|line| !line.contains(": note: ")).collect::<String>()
    });
    assert_eq!(ours, theirs, "{flags}");
    ours
}

#[test]
#[ignore = "needs clang"]
fn a_coroutine_that_always_throws_destroys_its_locals_once() {
    let source = "#include <coroutine>
        struct Task {
            struct promise_type {
                Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
                std::suspend_always initial_suspend() { return {}; }
                std::suspend_always final_suspend() noexcept { return {}; }
                void return_void() {}
                [[gnu::always_inline]] void unhandled_exception() { throw; }
            };
            std::coroutine_handle<> handle;
        };
        int destroyed;
        struct Local { ~Local() { destroyed++; } };
        Task throwing() { Local local; co_await std::suspend_always{}; throw 1; }
        int main() {
            Task task = throwing();
            try { while (!task.handle.done()) task.handle.resume(); } catch (int) {}
            task.handle.destroy();
            return destroyed;
        }";
    let folder = folder_with(&[("throwing.cpp", source)]);
    for level in ["-O0", "-O2"] {
        output(&folder, COLDCAST, &format!("c++ -std=c++20 {level} throwing.cpp"));
        run(&folder, folder.path().join("a.out"), "").assert().code(1);
    }
}

#[test]
#[ignore = "needs clang-22 and g++-multilib"]
fn coroutines_run_as_clang_s_do() {
    let folder = folder_with(&[COROUTINES]);
    for flags in ["-O0", "-O2 -g", "-O2 -m32"] {
        let printed = agree(&folder, &format!("-std=c++20 -w -pthread coroutines.cpp {flags}"));
        assert!(printed.contains("8, aligned") && printed.ends_with("12\n"), "{printed}");
    }
}

#[test]
#[ignore = "needs clang-22, llvm-22 and gdb"]
fn gdb_sees_the_locals_of_a_coroutine() {
    let folder = folder_with(&[COROUTINES]);
    let line = 1 + COROUTINES.1.lines().position(|line| line.ends_with("// yield")).unwrap();
    let script = format!("break coroutines.cpp:{line} if number == 1\nrun\nprint number\nprint last\nprint inner.name");
    fs::write(folder.path().join("script"), script).unwrap();
    output(&folder, COLDCAST, "c++ -std=c++20 -w -g coroutines.cpp");
    output(&folder, "llvm-dwarfdump-22", "--verify a.out");
    let said = output(&folder, "gdb", "-nx -batch -x script a.out");
    assert!(said.contains("$1 = 1") && said.contains("$2 = 5") && said.contains("\"inner\""), "{said}");
}

#[test]
#[ignore = "needs clang-22 with its runtimes, and llvm-22"]
fn coverage_has_the_counts_of_clang_s_build() {
    let folder = folder_with(&[BRANCHES, COROUTINES]);
    let builds =
        ["branches.c -fcoverage-mcdc", "branches.c -O2 -fprofile-update=atomic", "-std=c++20 -w coroutines.cpp"];
    for flags in builds {
        agree(&folder, &format!("{flags} -fprofile-instr-generate -fcoverage-mapping"));
        let [ours, theirs] = ["ours", "theirs"].map(|name| {
            output(&folder, "llvm-profdata-22", &format!("merge {name}.profraw -o counts"));
            let shown = "--show-branches=count --show-mcdc --show-instantiations=false";
            output(&folder, "llvm-cov-22", &format!("show {name} -instr-profile=counts {shown}"))
        });
        assert!(ours.contains("|      1|"), "{ours}");
        assert_eq!(ours, theirs, "{flags}");
    }
}

#[test]
#[ignore = "needs clang-22 with its runtimes, and llvm-22"]
fn a_profile_guides_inlining_and_layout() {
    let folder = folder_with(&[BRANCHES]);
    agree(&folder, "branches.c -fwrapv -fprofile-instr-generate");
    output(&folder, "llvm-profdata-22", "merge ours.profraw -o counts");
    agree(&folder, "branches.c -fwrapv -O2 -fprofile-instr-use=counts");
    let calls = |flags| {
        let assembly = output(&folder, COLDCAST, &format!("cc branches.c -fwrapv -O2 -S -o - {flags}"));
        let callees = assembly.lines().filter_map(|line| line.trim().strip_prefix("call"));
        Vec::from_iter(callees.map(|callee| callee.trim().trim_end_matches("@PLT").to_owned())).join(" ")
    };
    assert!(calls("").contains("step"));
    assert_eq!(calls("-fprofile-instr-use=counts"), "printf exit puts");
}

#[test]
#[ignore = "needs clang-22 with its runtimes"]
fn the_sanitizer_of_undefined_behaviour_reports_what_clang_s_build_does() {
    let source = "int twice(long x) { return 2 * x; }\nint main(int count, char **words) {\n\
                  int array[2] = {0x7fffffff}, (*wrong)(int) = (int (*)(int))twice;\n\
                  array[1] = array[0] + count;\n array[1] = 1 << (count + 40);\n return wrong(0) & 0;\n}";
    let folder = folder_with(&[("a.c", source)]);
    for level in ["-O0", "-O2"] {
        let reports = agree(&folder, &format!("a.c -g -w -fsanitize=undefined {level}"));
        assert_eq!(reports.matches("runtime error").count(), 3, "{reports}");
    }
}

#[test]
#[ignore = "needs clang-22 and g++-multilib"]
fn code_models_hardening_and_hooks_leave_a_program_working() {
    let folder = folder_with(&[MACHINE]);
    for flags in [
        "-mcmodel=medium -fPIC",
        "-mcmodel=medium -fno-pic -no-pie",
        "-mcmodel=large -fPIC",
        "-mcmodel=large -fno-pic -no-pie",
        "-finstrument-functions -fcf-protection",
        "-finstrument-functions -m32",
        "-fpatchable-function-entry=7,2 -fzero-call-used-regs=all",
        "-fpatchable-function-entry=5 -fzero-call-used-regs=used-gpr -m32",
    ] {
        for level in ["-O0", "-O2"] {
            let printed = agree(&folder, &format!("machine.c {flags} {level}"));
            output(&folder, COLDCAST, &format!("cc machine.c -S {flags} {level}"));
            output(&folder, "cc", &format!("machine.s {}", flags.split(' ').filter(is_for_linker).collect::<String>()));
            assert_eq!(output(&folder, folder.path().join("a.out"), ""), printed, "{flags} {level}");
        }
    }
}

fn is_for_linker(flag: &&str) -> bool {
    ["-m32", "-no-pie"].contains(flag)
}

#[test]
#[ignore = "needs clang-22"]
fn data_beyond_two_gibibytes_is_reached() {
    let source = "static char first[3L << 30], second[3L << 30]; int small = 2;\n\
                  int main(int n) { ((volatile char *)first)[n] = 1, second[sizeof second - n] = small;\n\
                  return ((volatile char *)second)[sizeof second - 1] - 2; }";
    let folder = folder_with(&[("a.c", source)]);
    for flags in ["-mcmodel=medium -O2", "-mcmodel=large -fno-pic -no-pie"] {
        output(&folder, COLDCAST, &format!("cc -w a.c {flags}"));
        output(&folder, folder.path().join("a.out"), "");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn gprof_counts_calls() {
    let folder = folder_with(&[BRANCHES]);
    for flags in ["-O0", "-O2", "-O2 -mfentry -fno-pic -no-pie"] {
        output(&folder, COLDCAST, &format!("cc -pg branches.c -fwrapv {flags}"));
        output(&folder, folder.path().join("a.out"), "");
        let profile = output(&folder, "gprof", "-b -p");
        assert!(profile.lines().any(|line| line.ends_with("step") && line.contains(" 4000 ")), "{flags}: {profile}");
    }
}

#[test]
#[ignore = "needs clang-22, llvm-22 and gdb"]
fn gdb_finds_split_debug_info() {
    let script = "break step\nrun\ncontinue\nprint y\nup\nprint i\nwhatis words";
    for flags in ["-gsplit-dwarf", "-gsplit-dwarf -O2", "-gsplit-dwarf -gdwarf-4 -O2", "-gsplit-dwarf=single"] {
        let folder = folder_with(&[BRANCHES, ("script", script)]);
        output(&folder, COLDCAST, &format!("cc -g {flags} -fwrapv -c branches.c"));
        output(&folder, COLDCAST, "cc branches.o");
        assert_eq!(folder.path().join("branches.dwo").exists(), !flags.ends_with("single"));
        assert!(!text(&fs::read(folder.path().join("a.out")).unwrap()).contains("words"), "{flags}");
        output(&folder, "llvm-dwarfdump-22", "--verify a.out");
        let said = output(&folder, "gdb", "-nx -batch -x script a.out");
        assert!(said.contains("$1 = 1") && said.contains("$2 = 1") && said.contains("char **"), "{flags}: {said}");
        output(&folder, "llvm-dwp-22", "-e a.out -o a.out.dwp");
        assert!(output(&folder, "llvm-dwarfdump-22", "a.out.dwp").contains("\"words\""), "{flags}");
    }
}
