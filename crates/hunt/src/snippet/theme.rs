//! The instructions that snippets are made of, in themes. Those of one theme meet in the same folds.
//!
//! A step is lines of IR, of which the last gives a value of the step's kind, and `$t` and `$u` are what the two
//! lines before have given.
//!
//! | Stands for | Integer | Boolean | Float |
//! |---|---|---|---|
//! | The type | `$I` | `$B` | `$F` |
//! | An earlier value | `$i` | `$b` | `$f` |
//! | A constant | `$C`; `$S` below the width; `$M` a few bits; `$0`, `$-` | `$Y` true, `$N` false | `$D` |
//! | Always the same constant, or one of three parameters | `$A`; `$x` | | |
//! | A predicate | `$P`; `$E` an equality | | `$Q` |
//! | Perhaps flags | `$w` | | `$m`; `$r` with `reassoc` |
//!
//! `$W` is a wider integer type, `$e` the type of a lane, `$L` a lane, `$X` a mask for a shuffle and `$K` float classes.
//! `(a|b)` is either word.

use super::Kind::{self, Bool, Float, Int};

pub type Step = (Kind, &'static str);

pub struct Theme {
    pub steps: &'static [&'static [Step]],
    pub needs_vectors: bool,
}

const BITWISE: &[Step] = &[
    (Int, "(and|or|xor) $I $i, $i"),
    (Int, "(and|or|xor) $I $i, $i"),
    (Int, "(and|or|xor) $I $i, $i"),
    (Int, "xor $I $i, $-"),
];

const MASKS: &[Step] = &[(Int, "(and|or|xor) $I $i, $M"), (Int, "(shl|lshr|ashr) $I $i, $S")];

const SUMS: &[Step] = &[
    (Int, "(add|sub) $w $I $i, $i"),
    (Int, "(add|sub) $w $I $i, $i"),
    (Int, "(add|mul) $w $I $i, $C"),
    (Int, "sub $w $I ($0|$C), $i"),
    (Int, "shl $w $I $i, $S"),
    (Int, "mul $w $I $i, $i"),
    (Int, "xor $I $i, $-"),
];

const RARER: &[Step] = &[
    (Int, "(shl|lshr|ashr) $I ($i|$C), $i"),
    (Int, "(udiv|sdiv|urem|srem) $I $i, ($i|$M)"),
    (Int, "call $I @llvm.(uadd|usub|sadd|ssub|ushl|sshl).sat($I $i, $I ($i|$S))"),
    (Int, "call $I @llvm.(abs|ctlz|cttz)($I $i, i1 (true|false))"),
    (Int, "call $I @llvm.ctpop($I $i)"),
    (Int, "call $I @llvm.(ucmp|scmp)($I $i, $I $i)"),
    (Int, "(zext|sext) $I $i to $W\n(add|mul|lshr) $W $t, $t\ntrunc $W $t to $I"),
    (Int, "freeze $I $i"),
];

const TESTS: &[Step] = &[
    (Bool, "icmp $P $I $i, $i"),
    (Bool, "icmp $P $I $i, $C"),
    (Bool, "icmp $E $I $i, ($i|$0|$C)"),
    (Bool, "icmp samesign $P $I $i, ($i|$C)"),
];

const BIT_TESTS: &[Step] = &[
    (Bool, "and $I $i, $M\nicmp $E $I $t, ($0|$M)"),
    (Bool, "and $I $i, $M\nicmp $E $I $t, $0"),
    (Bool, "icmp (slt|sgt|ult) $I $i, ($0|$-|$M)"),
    (Bool, "trunc $I $i to $B"),
];

const CONDITIONS: &[Step] = &[
    (Bool, "(and|or|xor) $B $b, $b"),
    (Bool, "(and|or) $B $b, $b"),
    (Bool, "select $B $b, $B $b, $B $N"),
    (Bool, "select $B $b, $B $Y, $B $b"),
    (Bool, "select $B $b, $B $b, $B $b"),
    (Bool, "xor $B $b, $Y"),
];

const CHOICES: &[Step] = &[
    (Int, "select $B $b, $I ($i|$C), $I ($i|$C)"),
    (Int, "select $B $b, $I $i, $I $i"),
    (Int, "call $I @llvm.(umin|umax|smin|smax)($I $i, $I ($i|$C))"),
    (Int, "(zext|sext) $B $b to $I"),
    (Bool, "icmp $E $I $i, $C\nselect $B $t, $I $i, $I $i\nicmp $P $I $t, $i\n(and|or) $B $t, $b"),
];

const PAIRED_CHOICES: &[Step] = &[
    (Int, "freeze $I $i\nicmp eq $I $t, $0\n(mul|and|shl|lshr) $I $u, ($i|$S)\nselect $B $u, $I $0, $I $t"),
    (
        Int,
        "icmp $P $I $i, $i\nselect $B $t, $I ($0|$C), $I $i\nselect $B $u, $I $i, $I ($0|$C)\n(add|sub|mul|or) $I $t, $u",
    ),
];

/// Few values, so that tests speak of each other, and of the arms that they choose.
const ORDERS: &[Step] = &[
    (Bool, "icmp $P $I $x, $x"),
    (Bool, "icmp $P $I $x, $C\nand $B $t, $b\nicmp $P $I $x, $C\nand $B $u, $t"),
    (Bool, "icmp (samesign|) (ult|slt|ule) $I $x, $x"),
    (Int, "icmp $P $I $x, $x\nselect $B $t, $I ($x|$i|$A), $I ($x|$i)"),
    (Int, "(add|sub|mul) $w $I $x, $x\nicmp eq $I $x, ($x|$0)\nselect $B $t, $I ($x|$0), $I $u"),
    (Int, "(add|and|xor) $I $x, $A\nicmp $P $I $t, $C\nselect $B $t, $I $A, $I ($M|$i)\n(lshr|and) $I $t, $S"),
];

const CHECKED: &[Step] = &[
    (Int, "call {$I, $B} @llvm.(u|s)(add|sub|mul).with.overflow($I $i, $I ($i|$C))\nextractvalue {$I, $B} $t, 0"),
    (Bool, "call {$I, $B} @llvm.(u|s)(add|sub|mul).with.overflow($I $i, $I ($i|$C))\nextractvalue {$I, $B} $t, 1"),
];

const CLASSES: &[Step] = &[
    (Bool, "fcmp $m $Q $F $f, $D"),
    (Bool, "fcmp $Q $F $f, ($f|$D)"),
    (Bool, "call $B @llvm.is.fpclass($F $f, i32 $K)"),
    (Float, "fneg $m $F $f"),
    (Float, "call $m $F @llvm.fabs($F $f)"),
    (Float, "call $F @llvm.copysign($F ($f|$D), $F $f)"),
    (Float, "select $m $B $b, $F $f, $F ($f|$D)"),
];

const FLOATS: &[Step] = &[
    (Float, "(fadd|fsub|fmul|fdiv) $m $F $f, ($f|$D)"),
    (Float, "call $m $F @llvm.(floor|trunc|sqrt)($F $f)"),
    (Float, "call $F @llvm.(minimum|maximum)($F $f, $F ($f|$D))"),
    (Float, "(sitofp|uitofp) $I $i to $F"),
    (Float, "(sitofp|uitofp) $I $i to $F"),
    (Float, "(sitofp|uitofp) $I $i to $F\n(sitofp|uitofp) $I $i to $F\n(fadd|fsub|fmul) $F $t, $u"),
    (Float, "lshr $I $i, $S\n(sitofp|uitofp) $I $t to $F\n(fadd|fmul) $F $t, $D"),
    (Bool, "(sitofp|uitofp) $I $i to $F\nfcmp $Q $F $t, $D"),
    (Int, "(fptosi|fptoui) $F $f to $I"),
];

const REGROUPED: &[Step] = &[
    (Float, "(fadd|fsub) $r $F $f, $f"),
    (Float, "(fadd|fmul|fdiv) $r $F $f, ($f|$D)"),
    (Float, "fmul $r $F $f, ($f|$D)"),
    (Float, "fneg $r $F $f"),
    (Float, "(fmul|fdiv) fast $F $f, $f\n(fmul|fdiv) fast $F $f, $f\n(fadd|fsub) fast $F $t, $u"),
];

const LANES: &[Step] = &[
    (Int, "shufflevector $I $i, $I ($i|$C|poison), <4 x i32> $X"),
    (Int, "shufflevector $I $i, $I ($i|$C|poison), <4 x i32> $X"),
    (Bool, "shufflevector $B $b, $B poison, <4 x i32> $X"),
    (Int, "extractelement $I $i, i32 $L\ninsertelement $I ($i|$C), $e $t, i32 $L"),
    (Int, "call $I @llvm.vector.reverse($I $i)"),
    (
        Int,
        "shufflevector $I $i, $I $i, <4 x i32> $X\nshufflevector $I $i, $I $i, <4 x i32> $X\n(add|sub|xor) $I $t, $u",
    ),
    (Float, "fneg $m $F $f\nfneg $m $F $f\nshufflevector $F $t, $F $u, <4 x i32> $X"),
    (Int, "(add|sub|mul|shl) $w $I $i, ($i|$C)"),
    (Int, "(and|or|udiv|srem) $I $i, ($i|$C)"),
];

const fn theme(steps: &'static [&'static [Step]]) -> Theme {
    Theme { steps, needs_vectors: false }
}

pub const THEMES: &[Theme] = &[
    theme(&[BITWISE]),
    theme(&[BITWISE, MASKS, SUMS]),
    theme(&[SUMS]),
    theme(&[SUMS, TESTS, CHOICES]),
    theme(&[CONDITIONS]),
    theme(&[TESTS, CONDITIONS]),
    theme(&[BIT_TESTS, CONDITIONS]),
    theme(&[TESTS, CHOICES]),
    theme(&[ORDERS]),
    theme(&[ORDERS, CONDITIONS]),
    theme(&[PAIRED_CHOICES, CHOICES, SUMS]),
    theme(&[BIT_TESTS, CHOICES, BITWISE, MASKS]),
    theme(&[CHECKED, TESTS, CHOICES, CONDITIONS]),
    theme(&[RARER, MASKS, SUMS, TESTS, CHOICES]),
    theme(&[CLASSES, CONDITIONS]),
    theme(&[CLASSES, FLOATS]),
    theme(&[REGROUPED]),
    Theme { steps: &[LANES], needs_vectors: true },
    Theme { steps: &[LANES, TESTS, CHOICES], needs_vectors: true },
];
