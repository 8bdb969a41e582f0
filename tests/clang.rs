//! C programs whose meaning the optimiser must keep, through `coldcast cc`.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use assert_cmd::Command;
use tempfile::TempDir;

const SIGABRT: i32 = 6;

/// A folder with the result of `coldcast cc`, named `out`.
fn built(flags: &str, source: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a.c"), source).unwrap();
    let mut cc = Command::new(env!("CARGO_BIN_EXE_coldcast"));
    cc.current_dir(&folder).args(["cc", "a.c", "-w", "-o", "out"]).args(flags.split_whitespace()).assert().success();
    folder
}

fn program(folder: &TempDir) -> Command {
    Command::new(folder.path().join("out"))
}

#[test]
#[ignore = "needs clang"]
fn a_store_of_the_same_bytes_changes_their_type() {
    let source = "#include <stdlib.h>
        __attribute__((noinline)) int f(void *p, long long *q, long x) {
            *q = 1; *(long *)p = x; *(long long *)p = x; return *q;
        }
        int main(void) { void *p = malloc(8); return f(p, p, 5); }";
    program(&built("-O2", source)).assert().code(5);
}

#[test]
#[ignore = "needs clang"]
fn a_signed_overflow_of_constants_folds_as_it_would_run() {
    let source = "static int divide(int x, int y) { return (1 << 30) / (x * x + y * y); }
        int main(void) { return divide((1 << 21) + 1, (1 << 21) + 2); }";
    program(&built("-O2", source)).assert().code(85);
}

#[test]
#[ignore = "needs clang"]
fn a_constant_that_may_be_interposed_is_loaded() {
    let source = "const int table[2] = {1, 2};
        static int at(const int *p, int i) { return p[i]; }
        int f(void) { return at(table, 1); }";
    for (flag, is_loaded) in [("-fsemantic-interposition", true), ("-fno-semantic-interposition", false)] {
        let folder = built(&format!("-O2 -fPIC -c {flag}"), source);
        let relocations = Command::new("readelf").arg("-rW").arg(folder.path().join("out")).output().unwrap().stdout;
        assert_eq!(String::from_utf8_lossy(&relocations).contains("table"), is_loaded, "{flag}");
    }
}

#[test]
#[ignore = "needs clang"]
fn a_fortified_build_stops_an_overflow_and_nothing_else() {
    // Where eight or ten bytes are, and the first level that can tell.
    let places = [
        ("small", 2),
        ("global", 2),
        ("larger + 2", 2),
        ("malloc(8)", 2),
        ("calloc(2, 4)", 2),
        ("realloc(0, 8)", 2),
        ("aligned_alloc(8, 8)", 2),
        ("own(8)", 2),
        ("(count > 5 ? small : larger)", 2),
        ("(count > 5 ? malloc(8) : malloc(10))", 2),
        ("malloc(count + 5)", 3),
        ("calloc(count + 1, 2)", 3),
        ("flexible", 3),
        ("larger + count", 3),
    ];
    let mut source = String::from(
        "#include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        char global[8];
        __attribute__((alloc_size(1), noinline)) void *own(size_t size) { return malloc(size); }
        int main(int count, char **words) {
            char small[8], larger[10], flexible[count + 5];
            switch (atoi(words[1])) {",
    );
    for (index, (place, _)) in places.iter().enumerate() {
        source += &format!("case {index}: puts(strcpy({place}, words[2])); break;\n");
    }
    source += "} }";

    for level in [2, 3] {
        let folder = built(&format!("-O2 -D_FORTIFY_SOURCE={level}"), &source);
        for (index, &(place, first_level)) in places.iter().enumerate() {
            let copy = |text: &str| program(&folder).arg(index.to_string()).arg(text).output().unwrap().status;
            assert!(copy("012345").success(), "{place} at level {level}");
            if level >= first_level {
                assert_eq!(copy("0123456789ab").signal(), Some(SIGABRT), "{place} at level {level}");
            }
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn remarks_say_where_a_loop_is_and_what_became_of_it() {
    let folder = TempDir::new().unwrap();
    let source = "void count(int *a, int n) {\n  for (int i = 0; i < n; i++) a[i] += i;\n}\n\
                  float total(float *a, int n) {\n  float t = 0;\n  while (n--) t += *a++;\n  return t;\n}\n";
    fs::write(folder.path().join("a b.c"), source).unwrap();
    let remarks = |flags: &str| {
        let mut cc = Command::new(env!("CARGO_BIN_EXE_coldcast"));
        let assert =
            cc.current_dir(&folder).args(["cc", "-O2", "-c", "a b.c"]).args(flags.split(' ')).assert().success();
        String::from_utf8(assert.get_output().stderr.clone()).unwrap()
    };
    let done = remarks("-Rpass=loop-vec");
    assert!(done.starts_with("a b.c:2:3: remark: vectorised, "), "{done}");
    assert!(done.ends_with(" [-Rpass=loop-vectorize]\n") && done.lines().count() == 1, "{done}");
    assert_eq!(
        remarks("-Rpass-missed"),
        "a b.c:6:3: remark: not vectorised: it would reorder operations on floats, which only `reassoc` allows \
         [-Rpass-missed=loop-vectorize]\n"
    );
    assert_eq!(remarks("-Rpass=vectorize -fno-vectorize -fno-slp-vectorize"), "");
    assert_eq!(remarks("-Rpass=unroll -fno-unroll-loops"), "");
}
