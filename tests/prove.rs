//! `coldcast prove`, as a user runs it.

use assert_cmd::cargo::cargo_bin_cmd;

/// The exit status, and all that the command says of these rules.
fn prove(rules: impl Into<Vec<u8>>) -> (i32, String) {
    let output = cargo_bin_cmd!("coldcast").args(["prove", "-"]).write_stdin(rules).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn assert_says(rules: &str, status: i32, words: &[&str]) {
    let (code, said) = prove(rules);
    assert!(code == status && words.iter().all(|words| said.contains(words)), "status {code}:\n{said}");
}

#[test]
#[ignore = "needs z3"]
fn a_proof_lists_its_widths() {
    let widths = "twice: i1 i2 i3 i4 i5 i6 i7 i8 i16 i32 i33 i64 i128\n";
    assert_says("twice: not (not x) => x", 0, &[widths, "proved 1 of 1"]);
    assert_says("\u{feff}# As saved on Windows.\r\ntwice:\tnot (not x)\r\n\t=> x\r\n", 0, &[widths]);
    assert_says("# A carriage return alone ends a comment.\rtwice: not (not x)\r  => x\r", 0, &[widths]);
}

/// LLVM 3.9 asked only that the shift be less than the narrow width, so zeros could be shifted in.
#[test]
#[ignore = "needs z3"]
fn a_shift_that_brings_in_zeros_is_not_arithmetic() {
    let rule = "old: trunc (lshr (sext x:N to W), C) to N => ashr x, trunc(C) if C < N";
    assert_says(rule, 1, &["`old` is wrong", "x = i", "C = i", "the pattern gives", "the result gives"]);
    assert_says(&format!("{rule} && C <= W - N"), 0, &["proved 1 of 1"]);
}

/// LLVM 3.9 took a bit off the width of a signed result, so the integer could be rounded on the way.
#[test]
#[ignore = "needs z3"]
fn a_round_trip_through_a_float_may_round() {
    let rule = "old: fptosi (f = sitofp x) to N => sresize x if N";
    assert_says(&format!("{rule} - 1 <= precision(f)"), 1, &["`old` is wrong", "x = i13 -2049"]);
    assert_says(&format!("{rule} <= precision(f)"), 0, &["proved 1 of 1"]);
}

#[test]
#[ignore = "needs z3"]
fn a_flag_that_is_wrongly_kept_is_refuted() {
    assert_says("kept: add nsw (add nsw x, A), B => add nsw x, A + B", 1, &["`kept` is wrong", "poison"]);
    assert_says("handed-on: sub nuw? x, C => add nuw? x, -C", 1, &["`handed-on` is wrong"]);
}

#[test]
#[ignore = "needs z3"]
fn poison_and_undefined_behaviour_must_not_spread() {
    assert_says("eager: select c, x, false => and c, x", 1, &["x = i1 poison"]);
    assert_says("early: select c, (udiv 1, x), 0 => udiv 1, (select c, x, 0)", 1, &["undefined behaviour"]);
}

#[test]
#[ignore = "needs z3"]
fn each_use_of_undef_may_see_another_value() {
    assert_says("square: mul (abs x), (abs x) => mul x, x", 1, &["x = undef, used as"]);
    assert_says("frozen: mul x, 2 => add (y = freeze x), y", 0, &["proved 1 of 1"]);
}

#[test]
#[ignore = "needs z3"]
fn a_guard_that_never_holds_is_an_error() {
    assert_says("idle: add x, C => x if C < 0", 1, &["`idle` never applies"]);
}

#[test]
fn the_syntax_shows_an_undef_that_is_used_twice() {
    assert_says("double: mul x, 2 => add x, x", 1, &["`x` may be undef", "noundef(x)"]);
}

#[test]
fn mistakes_are_named_and_pointed_at() {
    let deep = format!("deep: add x, {}1{} => x", "(".repeat(200), ")".repeat(200));
    for (rules, words) in [
        ("add x, 0 => x", "expected `name: pattern => result`"),
        ("a: add x, 0 => y", "the pattern does not bind `y`"),
        ("a: add x, 0 => x\na: sub x, 0 => x", "<stdin>:2:1"),
        ("a: add exact x, 0 => x", "`add` has no flag `exact`"),
        ("a: add x, 0 => fneg x", "both an integer and a float"),
        ("a: {add|sub} x, {0|0|0} => x", "expected 2 alternatives"),
        ("a: add x, C => x if prime(C)", "there is no function `prime`"),
        ("a: add x, y => x if y == 0", "`y` is not a constant"),
        ("# Nothing.", "there is no rule"),
        (&deep, "limit"),
    ] {
        assert_says(rules, 1, &[words]);
    }
}

#[test]
fn a_missing_solver_comes_with_advice() {
    let output = cargo_bin_cmd!("coldcast").args(["prove", "--only", "add-zero"]).env("PATH", "/").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("apt-get install z3"));
}

/// What `prove --thorough` prints, with this folder for its cache.
fn prove_thoroughly(rules: &str, cache: &std::path::Path) -> (i32, String) {
    let mut command = cargo_bin_cmd!("coldcast");
    let output =
        command.args(["prove", "--thorough", "-"]).env("XDG_CACHE_HOME", cache).write_stdin(rules).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
#[ignore = "needs z3"]
fn a_thorough_proof_reaches_the_widths_that_a_quick_one_does_not() {
    let (rule, cache) = ("back: udiv (mul nuw x, y), y => x", tempfile::tempdir().unwrap());
    assert_says(rule, 0, &["out of effort"]);
    let (status, said) = prove_thoroughly(rule, cache.path());
    assert!(status == 0 && said.ends_with(" i32 i64\nproved 1 of 1 rules, 1 at 32 bits, 1 at 64 bits\n"), "{said}");
    assert_eq!(prove_thoroughly(rule, cache.path()), (status, said));
}

#[test]
#[ignore = "needs z3"]
fn a_thorough_proof_refutes_what_is_wrong_only_when_wide() {
    let rule = "back: udiv (mul nuw x:W, y), y => xor x, (W == 64 ? 1 : 0)";
    assert_says(rule, 0, &["out of effort"]);
    let (status, said) = prove_thoroughly(rule, tempfile::tempdir().unwrap().path());
    assert!(status == 1 && said.contains("x = i64"), "{said}");
}
