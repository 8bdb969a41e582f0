//! The three forms of a snippet, and the passes that each is made for.

use super::theme::{self, Theme};
use super::{Kind, Snippet, cycle};
use crate::Target;

/// A pointer that is this far from its object gets back there only by wrapping, or by as long a step.
pub const FAR: i32 = i32::MIN + 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Arithmetic, with a branch at most.
    Straight,
    /// Loads, stores and copies of many types that overlap, in memory of which some bytes are poison.
    Memory,
    /// One loop, whose starts and steps may be poison.
    Loop,
}

impl Form {
    pub const ALL: [Self; 3] = [Self::Straight, Self::Memory, Self::Loop];

    pub fn name(self) -> &'static str {
        match self {
            Self::Straight => "straight",
            Self::Memory => "memory",
            Self::Loop => "loop",
        }
    }

    /// Arguments for `coldcast opt`, of which each is tried alone.
    pub fn pipelines(self) -> &'static [&'static str] {
        match self {
            Self::Straight => &["--passes=combine"],
            Self::Memory => &[
                "--passes=combine",
                "--passes=gvn,dse",
                "--passes=memcpyopt,sroa,gvn",
                "--passes=merge-arms,merge-accesses,slp-vectorizer,sink",
                "-O2",
            ],
            Self::Loop => &[
                "--passes=indvars,loop-deletion",
                "--passes=always-inline,loop-rotate,licm,loop-unswitch,loop-idiom,loop-unroll",
                "--passes=combine,loop-vectorize,loop-unroll-partial,loop-reduce",
                "--passes=canonicalize,combine,loop-vectorize,simplifycfg,combine,gvn,jump-threading,combine",
                "-O2",
            ],
        }
    }

    pub(super) fn header(self) -> String {
        match self {
            Self::Straight => "target datalayout = \"e-n8:16:32:64\"\n".to_owned(),
            Self::Memory => Target::I686.header(),
            Self::Loop => Target::X86_64.header() + cycle::RUNTIME,
        }
    }

    pub(super) fn themes(self) -> &'static [Theme] {
        match self {
            Self::Straight => theme::STRAIGHT_THEMES,
            Self::Memory => theme::MEMORY_THEMES,
            Self::Loop => theme::LOOP_THEMES,
        }
    }

    /// The widths of its integers, each with its weight.
    pub(super) fn widths(self) -> &'static [(usize, u32)] {
        match self {
            Self::Straight => &[(8, 4), (16, 8), (1, 136)],
            Self::Memory => &[(1, 8)],
            Self::Loop => &[(3, 8), (2, 32), (1, 64)],
        }
    }
}

impl Snippet {
    pub(super) fn straight_body(&mut self) {
        if !self.is_vector && self.dice.percent(30) {
            self.steps(0..3);
            self.guard();
        }
        // These may contradict each other.
        while !self.is_vector && self.dice.percent(15) {
            self.step(Kind::Bool, "icmp (ult|slt) $I $x, $x");
            let condition = self.values.pop().expect("it has just been added").name;
            let form = self.dice.pick(&["i1 $)", "i1 $)", "i1 true) [ \"noundef\"(i1 $) ]"]);
            self.line(&format!("call void @llvm.assume({}", form.replace('$', &condition)));
        }
        self.steps(2..9);
        // Nothing may come between this call and the `ret`.
        if self.dice.percent(4) {
            self.step(Kind::Int, "musttail call $I @llvm.(umax|smin|uadd.sat)($I $i, $I ($i|$C))");
        }
    }

    pub(super) fn memory_body(&mut self) {
        let mut bases = vec!["%a", "%a", "%b"];
        for slot in ["%first", "%second"].into_iter().take(self.dice.below(3)) {
            self.line(&format!("{slot} = alloca [32 x i8]"));
            let fill = ["store <32 x i8> (poison|zeroinitializer), ptr SLOT, align 1", theme::FILL_FROM_BUFFER];
            self.step(Kind::Nothing, &self.dice.pick(&fill).replace("SLOT", slot));
            bases.extend([slot, slot]);
        }
        for _ in 0..2 + self.dice.below(3) {
            let base = self.dice.pick(&bases);
            self.step(Kind::Pointer, &format!("getelementptr (inbounds|) i8, ptr {base}, i32 (0|0|0|0|1|2|4|4|8)"));
        }
        if self.dice.percent(10) {
            self.line("%away = getelementptr i8, ptr %a, i32 %far");
            for offset in [0, 1, 2, 4] {
                self.step(
                    Kind::Pointer,
                    &format!("getelementptr i8, ptr %away, i32 {}", FAR.wrapping_neg().wrapping_add(offset)),
                );
            }
        }
        self.steps(1..5);
        if self.dice.percent(30) {
            self.guard();
        }
        self.steps(2..7);
    }
}
