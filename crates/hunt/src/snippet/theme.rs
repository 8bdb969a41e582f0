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
//! `$W` is a wider integer type, `$V` one of the same size with other lanes,
//! `$e` the type of a lane, `$L` a lane, `$X` a mask for a shuffle and `$K` float classes.
//! `$p` is an earlier pointer, `$T` any type that memory is accessed as, and `$G` one of many `!tbaa` tags for the same field.
//! `(a|b)` is either word. A store or a call of a
//! `void` function gives no value, and is passed over by `$t` and `$u`.

use super::Kind::{self, Bool, Float, Int, Nothing, Pointer};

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
    (Int, "call $I @llvm.(fshl|fshr)($I $i, $I ($i|$0), $I ($i|$S))"),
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
    (Bool, "(sub|xor|mul|and) $I $x, $x\nicmp $P $I $t, $C\nicmp $E $I $x, ($x|$0)\n(and|or) $B $t, $u"),
    (Bool, "icmp (samesign|) (ult|slt|ule) $I $x, $x"),
    (Int, "call $I @llvm.(ucmp|scmp)($I $x, $I $x)"),
    (Int, "icmp $P $I $x, $x\nselect $B $t, $I ($x|$i|$A), $I ($x|$i)"),
    (Int, "(add|sub|mul) $w $I $x, $x\nicmp eq $I $x, ($x|$0)\nselect $B $t, $I ($x|$0), $I $u"),
    (Int, "(add|and|xor) $I $x, $A\nicmp $P $I $t, $C\nselect $B $t, $I $A, $I ($M|$i)\n(lshr|and) $I $t, $S"),
];

/// Poison spreads through a cast to wider lanes, and must spread no further for a fold.
const RECAST: &[Step] = &[
    (Int, "bitcast $I $i to $V\n(add|and|or|xor) $V $t, ($t|zeroinitializer)\nbitcast $V $t to $I"),
    (Int, "bitcast $I $i to $V\nbitcast $I $i to $V\n(and|or|xor|sub) $V $t, $u\nbitcast $V $t to $I"),
    (Int, "select $B $b, $I $i, $I ($i|$C)\nbitcast $I $t to $V\nadd $V $t, $t\nbitcast $V $t to $I"),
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

/// What a loop's phis start with, or are stepped by. Most may be poison, and some say how their operands are ordered if not.
pub const STARTS: &[&str] = &[
    "(add|sub) (nuw|nsw|nuw nsw) $I $x, ($x|$x|1|-1)",
    "add (nsw|nuw|) $I $i, (1|-1|-1|2)",
    "sub (nuw|nsw) $I $x, $x\n(lshr|ashr|udiv) $I $t, (1|2)",
    "(and|urem) $I $i, (3|7|15)",
    "call $I @llvm.(umin|umax|smin|smax)($I $i, $I ($i|$C))",
    "(mul|shl) $w $I $i, (1|2|3)",
];

/// Accesses that go on from one iteration to the next, in either direction.
const STREAMS: &[Step] = &[
    (Int, "getelementptr $I, ptr $p, i32 %k\nload $I, ptr $t, align 1"),
    (Int, "load $I, ptr $p, align 1"),
    (Nothing, "getelementptr $I, ptr $p, i32 %k\nstore $I ($i|$i|$0), ptr $t, align 1"),
    (Nothing, "store $I $i, ptr $p, align 1"),
];

const COPIED_STREAMS: &[Step] = &[
    (
        Nothing,
        "sub i32 (15|40), %k\ngetelementptr i16, ptr %b, i32 ($t|%k)\ngetelementptr i16, ptr %a, i32 %k
call void @llvm.memcpy.p0.p0.i32(ptr $u, ptr $t, i32 2, i1 false)",
    ),
    (
        Nothing,
        "getelementptr $T, ptr $p, i32 %k\nload $T, ptr $t, align 1\ngetelementptr $T, ptr $p, i32 %k
store $T $u, ptr $t, align 1",
    ),
];

pub const ACCESSED: &[&str] =
    &["i8", "i16", "i32", "i64", "i64", "<4 x i8>", "<8 x i8>", "<2 x i16>", "<4 x i16>", "<2 x i32>", "{ i16, i16 }"];

pub const FILL_FROM_BUFFER: &str = "call void @llvm.memcpy.p0.p0.i32(ptr SLOT, ptr (%a|%b), i32 32, i1 false)";

const ACCESSES: &[Step] = &[
    (Int, "load i8, ptr $p"),
    (Int, "load i16, ptr $p, align 1\nlshr i16 $t, (0|8)\ntrunc i16 $t to i8"),
    (Int, "load i32, ptr $p, align 1\nlshr i32 $t, (0|8|24)\ntrunc i32 $t to i8"),
    (Int, "load <8 x i8>, ptr $p, align 1\nextractelement <8 x i8> $t, i32 $L"),
    (Int, "load <2 x i32>, ptr $p, align 1\nextractelement <2 x i32> $t, i32 (0|1)\ntrunc i32 $t to i8"),
    (Nothing, "load $T, ptr $p, align 1\nstore $T $t, ptr $p, align 1"),
    (Nothing, "load $T, ptr $p, align 1\ngetelementptr i64, ptr %trace, i32 $L\nstore $T $u, ptr $t"),
    (Nothing, "load $T, ptr $p, align 1\ngetelementptr i64, ptr %trace, i32 $L\nstore $T $u, ptr $t"),
    (Nothing, "store i8 ($i|$i|$C|poison), ptr $p"),
    (Nothing, "store $T (zeroinitializer|poison), ptr $p, align 1"),
    (Nothing, "zext i8 $i to i32\n(shl|mul nuw) i32 16843009, $t\nstore i32 $t, ptr $p, align 1"),
    (
        Nothing,
        "insertelement <4 x i8> <i8 1, i8 (2|poison), i8 3, i8 (4|poison)>, i8 $i, i32 $L\nstore <4 x i8> $t, ptr $p, align 1",
    ),
    (Pointer, "select i1 $b, ptr $p, ptr $p"),
];

const TAGGED: &[Step] = &[
    (Int, "load i32, ptr $p, align 1, !tbaa $G\ntrunc i32 $t to i8"),
    (Nothing, "zext i8 $i to i32\nstore i32 $t, ptr $p, align 1, !tbaa $G"),
    (Pointer, "select i1 $b, ptr $p, ptr $p"),
];

const TRANSFERS: &[Step] = &[
    (Nothing, "call void @llvm.(memcpy|memmove).p0.p0.i32(ptr $p, ptr $p, i32 (2|4|4|8|8|12|16), i1 false)"),
    (Nothing, "call void @llvm.memcpy.p0.p0.i32(ptr %trace, ptr $p, i32 (2|4|8|8|16), i1 false)"),
    (Nothing, "call void @llvm.memset.p0.i32(ptr $p, i8 ($i|$C), i32 (2|4|8|16), i1 false)"),
];

const fn theme(steps: &'static [&'static [Step]]) -> Theme {
    Theme { steps, needs_vectors: false }
}

pub const STRAIGHT_THEMES: &[Theme] = &[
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
    theme(&[RECAST, BITWISE, CHOICES]),
    Theme { steps: &[LANES], needs_vectors: true },
    Theme { steps: &[LANES, RECAST], needs_vectors: true },
    Theme { steps: &[LANES, TESTS, CHOICES], needs_vectors: true },
];

pub const MEMORY_THEMES: &[Theme] = &[
    theme(&[ACCESSES]),
    theme(&[ACCESSES, TAGGED, TAGGED]),
    theme(&[ACCESSES, ACCESSES, TRANSFERS]),
    theme(&[ACCESSES, ACCESSES, TRANSFERS, SUMS]),
];

pub const ARITHMETIC: Theme = theme(&[SUMS]);

pub const LOOP_THEMES: &[Theme] = &[
    ARITHMETIC,
    theme(&[SUMS, TESTS, CHOICES]),
    theme(&[STREAMS, SUMS]),
    theme(&[STREAMS, TESTS, CHOICES]),
    theme(&[COPIED_STREAMS]),
];
