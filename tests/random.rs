//! A short hunt through random programs. `cargo xtask hunt` is the long one.

use std::ops::Range;

use hunt::Family::{self, Arithmetic, Funclets, Loops, Memory};
use hunt::snippet::Form;
use hunt::{Hunt, Shape, Stage, Target};

const COMBINER: Stage = Stage::Optimize(&["--passes=combine"]);
const OPTIMISER: Stage = Stage::Optimize(&["-O2"]);
const O0: Stage = Stage::Run(Shape::Whole, &["-O0"]);
const O2: Stage = Stage::Run(Shape::Whole, &["-O2"]);

fn search(family: Family, target: Target, stages: &[Stage], seeds: Range<u64>) {
    let hunt = Hunt::new(env!("CARGO_BIN_EXE_coldcast").as_ref(), target, family, stages);
    if let Some(mut finding) = hunt.search(seeds).into_iter().next() {
        hunt.shrink(&mut finding);
        panic!("seed {}, stage {:?}: {}\n{}", finding.seed, finding.stage, finding.complaint, hunt.text(&finding));
    }
}

#[test]
fn the_combiner_keeps_results() {
    search(Arithmetic, Target::HOST, &[COMBINER], 0..100);
}

#[test]
fn the_combiner_keeps_results_on_a_big_endian_target() {
    search(Arithmetic, Target::BigEndian, &[COMBINER], 100..160);
}

#[test]
fn the_optimiser_keeps_results() {
    search(Arithmetic, Target::HOST, &[OPTIMISER], 200..260);
}

/// These store vectors whose lanes share bytes, with poison in some lanes.
#[test]
fn the_interpreter_keeps_poison_to_its_own_bytes() {
    for seed in [104_081, 107_875, 114_882] {
        search(Arithmetic, Target::HOST, &[COMBINER], seed..seed + 1);
    }
}

#[test]
fn unoptimised_code_gives_the_same_results() {
    search(Arithmetic, Target::HOST, &[O0], 300..360);
}

#[test]
fn optimised_code_gives_the_same_results() {
    search(Arithmetic, Target::HOST, &[O2], 400..460);
}

#[test]
fn the_optimiser_keeps_results_on_i686() {
    search(Arithmetic, Target::I686, &[OPTIMISER], 500..540);
}

#[test]
fn the_optimiser_keeps_memory_right() {
    let copies = Stage::Optimize(&["--passes=memcpyopt"]);
    search(Memory, Target::HOST, &[OPTIMISER, copies], 0..100);
}

#[test]
fn the_optimiser_keeps_memory_right_on_other_targets() {
    search(Memory, Target::I686, &[OPTIMISER], 100..125);
    search(Memory, Target::BigEndian, &[OPTIMISER], 125..150);
}

#[test]
fn code_keeps_memory_right() {
    search(Memory, Target::HOST, &[O0, O2], 150..200);
}

#[test]
fn the_optimiser_keeps_loops_right() {
    search(Loops, Target::HOST, &[OPTIMISER], 0..100);
}

#[test]
fn the_optimiser_keeps_loops_right_on_other_targets() {
    search(Loops, Target::I686, &[OPTIMISER], 100..125);
    search(Loops, Target::BigEndian, &[OPTIMISER], 125..150);
}

#[test]
fn code_keeps_loops_right() {
    search(Loops, Target::HOST, &[O2], 150..200);
}

#[test]
fn a_coroutine_keeps_what_lives_across_its_suspensions() {
    let stages = [Stage::Run(Shape::Coroutine, &["-O0"]), Stage::Run(Shape::Coroutine, &["-O2"])];
    for &family in Family::of(Target::HOST) {
        search(family, Target::HOST, &stages, 1000..1020);
    }
}

#[test]
fn a_program_in_pieces_gives_the_same_results() {
    let stages = [Stage::Run(Shape::Pieces, &["-O0"]), Stage::Run(Shape::Pieces, &["-O2"])];
    search(Memory, Target::HOST, &stages, 1100..1130);
}

#[test]
fn small_code_gives_the_same_results() {
    search(Memory, Target::HOST, &[Stage::Run(Shape::Whole, &["-Os"])], 1200..1220);
    search(Loops, Target::HOST, &[Stage::Run(Shape::Whole, &["-Oz"])], 1200..1220);
}

#[test]
#[ignore = "needs gcc-multilib"]
#[cfg(target_arch = "x86_64")]
fn code_for_i686_gives_the_same_results() {
    search(Arithmetic, Target::I686, &[O0], 600..660);
    search(Arithmetic, Target::I686, &[O2], 700..760);
    search(Arithmetic, Target::I686, &[Stage::Run(Shape::Whole, &["-O2", "--cpu=x86-64-v2"])], 800..840);
    search(Memory, Target::I686, &[O0, O2], 200..250);
    search(Loops, Target::I686, &[O2], 200..250);
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn code_for_aarch64_gives_the_same_results() {
    for &family in Family::of(Target::Aarch64) {
        search(family, Target::Aarch64, &[O0, O2], 1300..1375);
    }
    search(Arithmetic, Target::Aarch64, &[Stage::Run(Shape::Whole, &["-O2", "--cpu=neoverse-n1"])], 1400..1450);
    search(Memory, Target::Aarch64, &[Stage::Run(Shape::Coroutine, &["-Os"])], 1400..1425);
}

#[test]
fn the_optimiser_keeps_funclets_right() {
    search(Funclets, Target::Msvc, &[OPTIMISER, Stage::Optimize(&["--passes=inline"])], 0..150);
    for family in [Arithmetic, Memory, Loops] {
        search(family, Target::Msvc, &[OPTIMISER], 1500..1525);
    }
}

#[test]
#[ignore = "needs clang-22, lld-22, MinGW and wine"]
fn code_for_windows_gives_the_same_results() {
    search(Funclets, Target::Msvc, &[O0, O2], 200..400);
    for (target, first) in [(Target::Mingw, 1600), (Target::Msvc, 1700)] {
        for family in [Arithmetic, Memory, Loops] {
            search(family, target, &[O0, O2], first..first + 25);
        }
    }
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn code_for_macos_gives_the_same_results() {
    for &family in Family::of(Target::Macos) {
        search(family, Target::Macos, &[O0, O2], 1800..1825);
    }
}

/// The hand-written folds that the snippets must reach.
const FOLDS: &str = "truth-table like-terms common-factor like-factors function-of-one-value joined-bit-tests joined-classes \
    settled-class class-as-comparison class-beneath-sign demanded-classes arm-under-condition arms-agree side-under-condition \
    regrouped-conditions regrouped-operands operation-of-selects operation-of-phis known-bits-here comparison-of-integer \
    arithmetic-of-integers shuffle-of-operations demanded-bits";

/// Fails unless each of a form's pipelines refines these snippets. Gives what the passes said of their work.
fn refine(form: Form, seeds: Range<u64>) -> String {
    let (snippets, mut explanation) = (hunt::snippet::module(form, seeds), String::new());
    for pipeline in form.pipelines() {
        let mut opt = assert_cmd::cargo::cargo_bin_cmd!("coldcast");
        let done = opt.args(["opt", "-", pipeline, "--verify-each", "--explain"]).write_stdin(&*snippets).assert();
        let output = done.success().get_output().clone();
        let refutations = hunt::snippet::refutations(form, &snippets, str::from_utf8(&output.stdout).unwrap()).unwrap();
        assert!(refutations.is_empty(), "{pipeline} is {}", refutations[0]);
        explanation += str::from_utf8(&output.stderr).unwrap();
    }
    explanation
}

#[test]
fn the_combiner_refines_snippets() {
    let explanation = refine(Form::Straight, 0..6000);
    let unreached = Vec::from_iter(FOLDS.split(' ').filter(|&fold| !explanation.lines().any(|line| line == fold)));
    assert!(unreached.is_empty(), "{unreached:?}");
}

#[test]
fn the_passes_keep_poison_to_its_bytes() {
    refine(Form::Memory, 0..150);
}

#[test]
fn the_passes_keep_poison_to_its_iterations() {
    refine(Form::Loop, 0..100);
}

#[test]
fn the_judge_of_snippets_sees_a_wrong_answer() {
    let function = |op: &str| format!("define i8 @s0(i8 %x) {{\n  %r = {op} i8 %x, 1\n  ret i8 %r\n}}\n");
    let refutations =
        |before, after| hunt::snippet::refutations(Form::Straight, &function(before), &function(after)).unwrap().len();
    assert_eq!([refutations("add nsw", "add"), refutations("add", "add nsw"), refutations("add", "xor")], [0, 1, 1]);
}
