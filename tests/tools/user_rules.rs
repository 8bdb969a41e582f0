//! A user's own rules: `--rules`, `COLDCAST_RULES` and the library's option.

use std::fs;
use std::os::unix::fs::symlink;

use assert_cmd::Command;
use coldcast::{Module, Options, Prover, Rule};
use tempfile::TempDir;

use super::{COLDCAST, folder_with, run, text};

/// No built-in rule knows that one of two neighbours is even.
const RULE: &str = "even-product: and (mul x, (add x, 1)), 1 => 0\n";

fn product(ty: &str) -> String {
    format!(
        "define {ty} @f({ty} %x) {{\n  %next = add {ty} %x, 1\n  %product = mul {ty} %x, %next\n  \
         %bit = and {ty} %product, 1\n  ret {ty} %bit\n}}\n"
    )
}

/// The command, with a cache of proofs that is the folder's own.
fn coldcast(folder: &TempDir, args: &str) -> Command {
    let mut command = run(folder, COLDCAST, args);
    command.env("XDG_CACHE_HOME", folder.path().join("cache"));
    command
}

/// The exit status of `opt` with these rules, and all that it says.
fn combine(rules: &str, module: &str) -> (i32, String) {
    let folder = folder_with(&[("my.rules", rules), ("in.ll", module)]);
    let output = coldcast(&folder, "opt --passes=combine --explain --rules my.rules in.ll").output().unwrap();
    (output.status.code().unwrap(), text(&output.stdout) + &text(&output.stderr))
}

#[track_caller]
fn assert_says(rules: &str, module: &str, status: i32, words: &[&str]) {
    let (code, said) = combine(rules, module);
    assert!(code == status && words.iter().all(|words| said.contains(words)), "status {code}:\n{said}");
}

#[test]
#[ignore = "needs z3"]
fn a_rule_applies_and_is_named() {
    assert!(!combine("# None yet.", &product("i32")).1.contains("ret i32 0"));
    assert_says(RULE, &product("i32"), 0, &["even-product\n", "ret i32 0"]);
    assert_says(
        &format!("\u{feff}{}", RULE.replace('\n', "\r\n").replace(' ', "\t")),
        &product("i32"),
        0,
        &["ret i32 0"],
    );
    let vector = product("<4 x i16>").replace(", 1\n", ", splat (i16 1)\n");
    assert_says(RULE, &vector, 0, &["ret <4 x i16> zeroinitializer"]);
}

#[test]
#[ignore = "needs z3"]
fn a_wrong_rule_is_refused_though_nothing_matches_it() {
    assert_says("odd: and (mul x, x), 1 => 0", "", 1, &["my.rules:1:1", "`odd` is wrong", "x = i"]);
}

#[test]
fn a_result_cannot_use_what_it_replaces() {
    assert_says("circle: (t = add x, y) => or t, 0", "", 1, &["my.rules:1:27", "the instruction that it replaces"]);
}

#[test]
fn brackets_that_cross_are_refused() {
    assert_says("r: {(]|b} [ {} => x", "", 1, &["my.rules:1:11", "alternatives"]);
}

/// The quick proof never tries 19 bits.
#[test]
#[ignore = "needs z3"]
fn a_rule_is_proved_for_each_type_that_it_meets() {
    let rule = "rare: and (mul x:W, (add x, 1)), 1 => (W == 19 ? 1 : 0)";
    assert_says(rule, &product("i21"), 0, &["ret i21 0"]);
    assert_says(rule, &product("i19"), 1, &["`rare` is wrong", "x = i19"]);
    assert_says(RULE, &product("i200"), 0, &["warning", "`even-product` is not applied", "ret i200 %bit"]);
}

#[test]
#[ignore = "needs z3"]
fn rules_that_undo_each_other_are_named() {
    let module = "define i8 @f(i8 %x) {\n  %r = shl i8 %x, 1\n  ret i8 %r\n}\n";
    assert_says("back: shl x, 1 => mul x, 2", module, 0, &["warning: the rules `back` and `mul-", "undo each other"]);
    let pair = "there: shl x, 1 => mul x, 2\nback: mul x, 2 => shl x, 1";
    assert_says(pair, module, 0, &["`there`", "`back`", "undo each other"]);
}

#[test]
fn without_a_solver_the_file_is_refused() {
    let folder = folder_with(&[("my.rules", RULE), ("in.ll", &product("i32"))]);
    let refused = coldcast(&folder, "compile -O2 --rules my.rules in.ll -o out.o").env("PATH", "/").assert().code(1);
    assert!(text(&refused.get_output().stderr).contains("needs the solver Z3"));
    assert!(!folder.path().join("out.o").exists());
}

#[test]
#[ignore = "needs z3"]
fn a_proof_is_made_once_for_what_a_rule_means() {
    let folder = folder_with(&[("my.rules", RULE), ("in.ll", &product("i21"))]);
    let opt = || coldcast(&folder, "opt -O2 --rules my.rules in.ll");
    opt().assert().success();
    fs::write(folder.path().join("my.rules"), format!("# Reworded.\n{}", RULE.replace("even", "same"))).unwrap();
    assert!(text(&opt().env("PATH", "/").assert().success().get_output().stdout).contains("ret i21 0"));
    fs::write(folder.path().join("my.rules"), RULE.replace("=> 0", "=> 1")).unwrap();
    opt().env("PATH", "/").assert().code(1);
}

#[test]
#[ignore = "needs z3"]
fn a_program_runs_with_them() {
    let main = "define i32 @main(i32 %count) {\n  %r = call i32 @f(i32 %count)\n  ret i32 %r\n}\n";
    let folder = folder_with(&[("my.rules", RULE), ("in.ll", &(product("i32") + main))]);
    let ran = coldcast(&folder, "run -O2 --explain --rules my.rules in.ll").assert().code(0);
    assert!(text(&ran.get_output().stderr).contains("even-product"));
}

#[test]
#[ignore = "needs clang-22 and z3"]
fn the_variable_reaches_cc_with_and_without_lto() {
    let program = "__attribute__((noinline)) unsigned f(unsigned x) { return x * (x + 1) & 1; }
        int main(int count, char **words) { return f(count); }";
    let folder = folder_with(&[("my.rules", RULE), ("wrong.rules", "odd: and (mul x, x), 1 => 0"), ("f.c", program)]);
    symlink(COLDCAST, folder.path().join("coldcast-cc")).unwrap();
    let assembly = |rules: &str| {
        let compiled = coldcast(&folder, "cc -O2 -S f.c -o -").env("COLDCAST_RULES", rules).assert().success();
        text(&compiled.get_output().stdout)
    };
    assert!(assembly("").contains("mul") && !assembly("my.rules").contains("mul"));
    coldcast(&folder, "cc -O2 -flto f.c").env("COLDCAST_RULES", "my.rules").assert().success();
    run(&folder, folder.path().join("a.out"), "").assert().code(0);
    coldcast(&folder, "cc -O2 -flto f.c").env("COLDCAST_RULES", "my.rules:wrong.rules").assert().failure();
}

#[test]
#[ignore = "needs z3"]
fn cargo_builds_again_when_the_rules_change() {
    let folder = folder_with(&[
        ("Cargo.toml", "[package]\nname = 'top'\nedition = '2024'\n[workspace]\n[profile.release]\nincremental = true"),
        ("src/lib.rs", "#[inline(never)] pub fn f(x: u32) -> u32 { x.wrapping_mul(x.wrapping_add(1)) & 1 }"),
        ("my.rules", "# None yet."),
    ]);
    let build = |mut cargo: Command, rules: &str| {
        cargo.env_remove("CARGO_TARGET_DIR").env("COLDCAST_RULES", rules).assert().success();
        fs::read(folder.path().join("target/release/libtop.rlib")).unwrap()
    };
    let library = || build(coldcast(&folder, "cargo build --release --offline"), "my.rules");
    let by_plain_cargo = |rules| {
        let mut cargo = super::run(&folder, "cargo", "build --release --offline");
        cargo.env("RUSTC_WRAPPER", super::COLDCAST).env("XDG_CACHE_HOME", folder.path());
        build(cargo, rules)
    };
    // `xor eax, eax` and `ret`.
    let gives_zero = |library: Vec<u8>| library.windows(3).any(|code| code == [0x33, 0xc0, 0xc3]);
    assert!(!gives_zero(library()));
    fs::write(folder.path().join("my.rules"), RULE).unwrap();
    assert!(gives_zero(library()));
    assert!(!gives_zero(by_plain_cargo("")));
    assert!(gives_zero(by_plain_cargo("my.rules")));
    fs::write(folder.path().join("my.rules"), "# None again.").unwrap();
    assert!(!gives_zero(by_plain_cargo("my.rules")));
}

#[test]
#[ignore = "needs z3"]
fn the_library_takes_them_as_an_option() {
    let options = Options::new();
    let rules = Rule::parse("my.rules", RULE, &options).unwrap();
    let options = options.rules(&rules, &Prover::new()).unwrap();
    let source = product("i32");
    let module = Module::new("f.ll", source.as_bytes());
    assert!(module.optimize(&options).unwrap().to_string().contains("ret i32 0"));
}
