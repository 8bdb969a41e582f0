//! A short hunt through random programs. `cargo xtask hunt` is the long one.

use std::ops::Range;

use hunt::{Hunt, Stage, Target};

fn search(target: Target, stage: Stage, seeds: Range<u64>) {
    let hunt = Hunt { coldcast: env!("CARGO_BIN_EXE_coldcast").as_ref(), target, stage };
    if let Some(finding) = hunt.search(seeds) {
        panic!("seed {}: {}\n{}", finding.seed, finding.complaint, finding.text);
    }
}

#[test]
fn the_combiner_keeps_results() {
    search(Target::X86_64, Stage::Optimize(&["--passes=combine"]), 0..100);
}

#[test]
fn the_combiner_keeps_results_on_a_big_endian_target() {
    search(Target::BigEndian, Stage::Optimize(&["--passes=combine"]), 100..160);
}

#[test]
fn the_optimiser_keeps_results() {
    search(Target::X86_64, Stage::Optimize(&["-O2"]), 200..260);
}

/// These store vectors whose lanes share bytes, with poison in some lanes.
#[test]
fn the_interpreter_keeps_poison_to_its_own_bytes() {
    for seed in [104_081, 107_875, 114_882] {
        search(Target::X86_64, Stage::Optimize(&["--passes=combine"]), seed..seed + 1);
    }
}

#[test]
fn unoptimised_code_gives_the_same_results() {
    search(Target::X86_64, Stage::Run(&["-O0"]), 300..360);
}

#[test]
fn optimised_code_gives_the_same_results() {
    search(Target::X86_64, Stage::Run(&["-O2"]), 400..460);
}

#[test]
fn the_optimiser_keeps_results_on_i686() {
    search(Target::I686, Stage::Optimize(&["-O2"]), 500..540);
}

#[test]
#[ignore = "needs gcc-multilib"]
fn code_for_i686_gives_the_same_results() {
    search(Target::I686, Stage::Run(&["-O0"]), 600..660);
    search(Target::I686, Stage::Run(&["-O2"]), 700..760);
    search(Target::I686, Stage::Run(&["-O2", "--cpu=x86-64-v2", "--check-allocation"]), 800..840);
}
