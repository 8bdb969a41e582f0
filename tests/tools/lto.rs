//! `coldcast cc -flto`: symbols resolve as they do in the linker.

use std::fs;

use tempfile::TempDir;

use super::{COLDCAST, folder_with, output, run};

const LINKERS: [&str; 2] = ["-fuse-ld=bfd", "-fuse-ld=gold"];

fn cc(folder: &TempDir, args: &str) {
    run(folder, COLDCAST, &format!("cc -O2 -fPIC {args}")).assert().success().stderr("");
}

fn printed(folder: &TempDir) -> String {
    output(folder, folder.path().join("a.out"), "")
}

fn has_symbol(folder: &TempDir, nm_args: &str, name: &str) -> bool {
    output(folder, "nm", nm_args).lines().any(|line| line.split([' ', '@']).any(|word| word == name))
}

#[test]
#[ignore = "needs clang"]
fn archives_give_only_the_members_that_are_needed() {
    let main = "int printf(const char *, ...), triple(int), plain(void); __attribute__((weak)) int optional(void);
        __attribute__((weak)) int beaten(void) { return 0; }
        static int own(void) { return 5; }
        int main(void) { printf(\"%d %d %d %d %d\", triple(2), plain(), beaten(), own(), !!optional); }";
    let folder = folder_with(&[
        ("main.c", main),
        ("triple.c", "static int own(int x) { return 3 * x; } int triple(int x) { return own(x); }"),
        ("called.c", "int called_by_plain(void) { return 7; }"),
        (
            "optional.c",
            "int puts(const char *); int optional(void) { return 1; }
            __attribute__((constructor)) static void start(void) { puts(\"loaded\"); }",
        ),
        (
            "plain.c",
            "int called_by_plain(void); int plain(void) { return called_by_plain(); }
            int beaten(void) { return 9; }",
        ),
    ]);
    cc(&folder, "-flto -c main.c triple.c called.c optional.c");
    cc(&folder, "-c plain.c");
    output(&folder, "ar", "rcs libfull.a triple.o called.o optional.o plain.o");
    output(&folder, "ar", "rcsT libthin.a triple.o called.o optional.o plain.o");
    for linker in LINKERS {
        for (library, expected) in [
            ("libfull.a", "6 7 9 5 0"),
            ("-L. -lthin -Wl,--gc-sections", "6 7 9 5 0"),
            ("-Wl,--whole-archive -L. -lfull -Wl,--no-whole-archive", "loaded\n6 7 9 5 1"),
            ("-Wl,-u,optional libfull.a", "loaded\n6 7 9 5 1"),
        ] {
            cc(&folder, &format!("-flto {linker} main.o {library}"));
            assert_eq!(printed(&folder), expected, "{linker} {library}");
            assert!(!has_symbol(&folder, "a.out", "triple"), "{linker} {library}");
        }
    }
    // Any linker takes the same objects, and leaves their IR out.
    output(&folder, "cc", "main.o libfull.a");
    assert_eq!(printed(&folder), "6 7 9 5 0");
    assert!(!output(&folder, "readelf", "-S a.out").contains("coldcast"));
}

#[test]
#[ignore = "needs clang"]
fn a_shared_library_keeps_what_it_exports_and_what_it_calls_back() {
    let folder = folder_with(&[
        (
            "api.c",
            "int inner(void), callback(void), replaced(void);
            int api(void) { return inner() + callback() + replaced(); }",
        ),
        ("inner.c", "int inner(void) { return 100; } __attribute__((noinline)) int replaced(void) { return 1; }"),
        ("map", "V1 { global: api; replaced; local: *; };"),
        (
            "main.c",
            "int printf(const char *, ...), api(void); int callback(void) { return 20; }
            int replaced(void) { return 3; } int unused(void) { return 0; } int main(void) { printf(\"%d\", api()); }",
        ),
    ]);
    for linker in LINKERS {
        let flags = "-fsemantic-interposition -shared -Wl,--version-script=map";
        cc(&folder, &format!("-flto=thin {linker} {flags} api.c inner.c -o libapi.so"));
        assert!(has_symbol(&folder, "-D libapi.so", "api") && !has_symbol(&folder, "libapi.so", "inner"), "{linker}");
        for (flags, has_unused) in [("", false), ("-rdynamic", true)] {
            cc(&folder, &format!("-flto {linker} {flags} main.c ./libapi.so"));
            assert_eq!(printed(&folder), "123", "{linker}");
            assert_eq!(has_symbol(&folder, "a.out", "unused"), has_unused, "{linker}");
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn what_assembly_or_the_linker_s_options_name_is_kept() {
    let folder = folder_with(&[
        (
            "main.c",
            "int printf(const char *, ...), from_text(void), from_file(void), wrapped(void), renamed(void);
            extern int __start_list[], __stop_list[];
            int main(void) { printf(\"%d %d %d %d %d\", from_text(), from_file(), wrapped(), renamed(),
                (int)(__stop_list - __start_list)); }",
        ),
        ("text.c", "__asm__(\".globl from_text; from_text: jmp one\");"),
        ("file.s", ".globl from_file\nfrom_file: jmp two\n.section .note.GNU-stack\n"),
        (
            "targets.c",
            "int one(void) { return 1; } int two(void) { return 2; } int four(void) { return 4; }
            int __real_wrapped(void); int __wrap_wrapped(void) { return __real_wrapped() + 30; }
            __attribute__((section(\"list\"))) int first = 1, second = 2;",
        ),
        ("wrapped.c", "int wrapped(void) { return 3; }"),
    ]);
    for linker in LINKERS {
        let options = "-Wl,--wrap=wrapped,--defsym=renamed=four";
        cc(&folder, &format!("-flto {linker} {options} main.c text.c file.s targets.c wrapped.c"));
        assert_eq!(printed(&folder), "1 2 33 4 2", "{linker}");
    }
}

#[test]
#[ignore = "needs clang"]
fn an_inline_function_s_variable_is_one_and_exceptions_cross_files() {
    let header = "inline int &count() { static int count; return count; }
        struct Error { virtual int code() { return ++count(); } };
        void from_ir(), from_plain();";
    let main = "#include <cstdio>\n#include \"a.h\"
        int main() { for (auto f : (void (*[])()){from_ir, from_plain})
            try { f(); } catch (Error &error) { std::printf(\"%d \", error.code()); } }";
    let thrower = |name| format!("#include \"a.h\"\nvoid {name}() {{ count()++; throw Error(); }}");
    let files =
        [("a.h", header), ("main.cpp", main), ("ir.cpp", &thrower("from_ir")), ("plain.cpp", &thrower("from_plain"))];
    let folder = folder_with(&files);
    cc(&folder, "-c plain.cpp");
    cc(&folder, "-flto -g -c main.cpp ir.cpp");
    for objects in ["main.o ir.o plain.o", "plain.o ir.o main.o"] {
        output(&folder, COLDCAST, &format!("c++ -flto {objects}"));
        assert_eq!(printed(&folder), "2 4 ", "{objects}");
    }
}

#[test]
#[ignore = "needs clang"]
fn an_object_that_another_tool_has_changed_is_taken_as_it_is() {
    let folder = folder_with(&[
        (
            "main.c",
            "int printf(const char *, ...), new_name(void), two(void);
            int main(void) { printf(\"%d %d\", new_name(), two()); }",
        ),
        ("one.c", "int old_name(void) { return 1; }"),
        ("two.c", "int half(void); int two(void) { return 2 * half(); }"),
        ("half.c", "int half(void) { return 1; }"),
    ]);
    cc(&folder, "-flto -c main.c one.c two.c half.c");
    output(&folder, "objcopy", "--redefine-sym old_name=new_name one.o");
    output(&folder, "ld", "-r two.o half.o -o joined.o");
    cc(&folder, "-flto main.o one.o joined.o");
    assert_eq!(printed(&folder), "1 2");

    fs::remove_file(folder.path().join("a.out")).unwrap();
    let failed = run(&folder, COLDCAST, "cc -flto main.o one.o").assert().code(1);
    assert!(super::text(&failed.get_output().stderr).contains("undefined reference to `two'"));
    assert!(!folder.path().join("a.out").exists());
}

/// Each source and each command, and what the program prints. `CC` is coldcast with `-flto`, and `PLAIN` without.
struct Scenario {
    what: &'static str,
    files: &'static [(&'static str, &'static str)],
    commands: &'static [&'static str],
    printed: &'static str,
}

/// Prints what `f` gives.
const MAIN: (&str, &str) =
    ("main.c", "int printf(const char *, ...), f(void); int main(void) { printf(\"%d\", f()); }");
const ONE: (&str, &str) = ("one.c", "int f(void) { return 1; }");

const SCENARIOS: &[Scenario] = &[
    Scenario {
        what: "common symbols are merged, and beat a weak one",
        files: &[
            ("small.c", "int buffer[1], after[1000]; __attribute__((weak)) int v = 5;"),
            (
                "f.c",
                "volatile int buffer[1000], v; extern volatile int after[];
                int f(void) { int sum = v; for (int i = 0; i < 1000; i++) buffer[i] = 7, sum += after[i]; return sum + after[9]; }",
            ),
        ],
        commands: &["PLAIN -fcommon -c small.c", "CC -fcommon small.o f.c main.c"],
        printed: "0",
    },
    Scenario {
        what: "a script that another includes assigns a symbol",
        files: &[ONE, ("g.c", "int g(void) { return 2; }"), ("top.ld", "INCLUDE inner.ld"), ("inner.ld", "f = g;")],
        commands: &["CC main.c one.c g.c top.ld"],
        printed: "2",
    },
    Scenario {
        what: "a file of arguments wraps a symbol",
        files: &[ONE, ("w.c", "int __real_f(void); int __wrap_f(void) { return 10 + __real_f(); }"), ("args", "--wrap=f\r\n")],
        commands: &["CC main.c one.c w.c -Wl,@args"],
        printed: "11",
    },
    Scenario {
        what: "the first of two definitions wins",
        files: &[ONE, ("two.c", "int f(void) { return 2; }")],
        commands: &["PLAIN -c one.c", "CC one.o main.c two.c -Wl,-z,muldefs"],
        printed: "1",
    },
    Scenario {
        what: "the linker's own option names the output, of which a part is in a lazy group",
        files: &[ONE, ("g.c", "int f(void); int g(void) { return f(); }")],
        commands: &[
            "PLAIN main.c one.c",
            "CC -c one.c g.c",
            "CC -fuse-ld=lld -shared -Wl,--start-lib one.o -Wl,--end-lib g.o -Wl,--output=libg.so",
            "PLAIN main.c ./libg.so",
        ],
        printed: "1",
    },
    Scenario {
        what: "a member that only shares its name with a loaded one overrides nothing",
        files: &[
            ("x/u.c", "int used(void) { return 1; }"),
            ("y/u.c", "int hook(void) { return 99; }"),
            ("f.c", "__attribute__((weak)) int hook(void) { return 0; } int used(void); int f(void) { return used() + hook(); }"),
        ],
        commands: &["CC -c x/u.c -o x/u.o", "CC -c y/u.c -o y/u.o", "ar qc libu.a x/u.o y/u.o", "CC main.c f.c libu.a"],
        printed: "1",
    },
    Scenario {
        what: "two archives have one name",
        files: &[("x/f.c", "int g(void); int f(void) { return g(); }"), ("y/g.c", "int g(void) { return 2; }")],
        commands: &["CC -c x/f.c", "PLAIN -c y/g.c", "ar rc x/libu.a f.o", "ar rc y/libu.a g.o", "CC main.c x/libu.a -Ly -lu"],
        printed: "2",
    },
    Scenario {
        what: "a static function does not catch another file's call of the library",
        files: &[
            ("own.c", "static __attribute__((noinline)) double floor(double x) { return x + 100; } double own(double x) { return floor(x); }"),
            ("f.c", "double own(double); volatile double x = 1.5; int f(void) { return own(x) + __builtin_floor(x); }"),
        ],
        commands: &["CC -w main.c f.c own.c -lm"],
        printed: "102",
    },
    Scenario {
        what: "a strong reference in dead code leaves a weak one weak",
        files: &[
            ("f.c", "__attribute__((weak)) void optional(void); int g(void); int f(void) { return !!optional + g(); }"),
            ("g.c", "void optional(void); static int on; int g(void) { if (on) optional(); return 0; }"),
        ],
        commands: &["CC main.c f.c g.c"],
        printed: "0",
    },
    Scenario {
        what: "a section that is walked is in the order of the definitions",
        files: &[
            ("a.c", "__attribute__((section(\"table\"))) int a = 1;"),
            ("b.c", "__attribute__((section(\"table\"))) int b = 2;"),
            ("f.c", "extern volatile int b, __start_table[]; int f(void) { return 10 * __start_table[0] + b; }"),
        ],
        commands: &["CC main.c f.c a.c b.c"],
        printed: "12",
    },
    Scenario {
        what: "a script names the section of a variable",
        files: &[
            ("f.c", "volatile int big[4] = {1}; extern char start[], end[]; int f(void) { return (end - start) * big[0]; }"),
            ("s.ld", "SECTIONS { .own : { start = .; KEEP(*(.data.big)) end = .; } } INSERT BEFORE .data;"),
        ],
        commands: &["CC -fdata-sections main.c f.c -Wl,-T,s.ld"],
        printed: "16",
    },
    Scenario {
        what: "another tool has changed bytes and no sizes",
        files: &[("f.c", "__attribute__((section(\".version\"))) volatile char v = 1; int f(void) { return v; }"), ("new", "A")],
        commands: &["CC -c f.c", "objcopy --update-section .version=new f.o", "CC main.c f.o"],
        printed: "65",
    },
    Scenario {
        what: "a directive makes a definition weak",
        files: &[("weak.c", "asm(\".weak f\"); int f(void) { return 2; }"), ONE],
        commands: &["PLAIN -c one.c", "CC main.c weak.c one.o"],
        printed: "1",
    },
    Scenario {
        what: "an inline variable is made before what follows it in its file",
        files: &[
            ("first.cpp", "volatile int five = 5; int early = five;"),
            ("f.cpp", "extern volatile int five; inline int v = five; int w = v + 1; extern \"C\" int f() { return w; }"),
        ],
        commands: &["CC -rdynamic first.cpp f.cpp main.c -lstdc++"],
        printed: "6",
    },
];

#[test]
#[ignore = "needs clang"]
fn a_program_means_what_it_does_without_it() {
    for Scenario { what, files, commands, printed: expected } in SCENARIOS {
        let folder = folder_with(&[files, &[MAIN][..]].concat());
        for command in *commands {
            match command.split_once(' ').unwrap() {
                ("CC", args) => cc(&folder, &format!("-flto {args}")),
                ("PLAIN", args) => cc(&folder, args),
                (program, args) => _ = output(&folder, program, args),
            }
        }
        assert_eq!(printed(&folder), *expected, "{what}");
    }
}

#[test]
#[ignore = "needs clang"]
fn a_link_that_the_ir_cannot_follow_is_made_without_it() {
    let folder = folder_with(&[ONE, ("g.c", "int f(void); int g(void) { return f(); }")]);
    cc(&folder, "-flto -c one.c");
    cc(&folder, "-c g.c");
    output(&folder, "ar", "rc libone.a one.o");
    let linked = run(&folder, COLDCAST, "cc -flto -shared g.o libone.a -Wl,--exclude-libs,ALL").assert().success();
    let said = super::text(&linked.get_output().stderr);
    assert!(said.contains("without link-time optimisation: it would change whether `f` is exported"), "{said}");
    assert!(has_symbol(&folder, "-D a.out", "g") && !has_symbol(&folder, "-D a.out", "f"));
}
