//! The closed vocabulary: instructions, flags, predicates, functions of constants and facts about values.
//!
//! Each word has one meaning in the prover and one in the combiner. Whatever can be said in terms of these is defined
//! in `prelude.rules` instead.

/// The flags of an instruction, as bits.
pub mod flag {
    pub const NUW: u16 = 1;
    /// On `abs`, the operand that makes the least integer poison.
    pub const NSW: u16 = 1 << 1;
    pub const EXACT: u16 = 1 << 2;
    pub const DISJOINT: u16 = 1 << 3;
    pub const NNEG: u16 = 1 << 4;
    pub const SAMESIGN: u16 = 1 << 5;
    pub const NNAN: u16 = 1 << 6;
    pub const NINF: u16 = 1 << 7;
    pub const NSZ: u16 = 1 << 8;
    /// On `ctlz` and `cttz`, the operand that makes zero poison.
    pub const NONZERO: u16 = 1 << 9;

    /// The flags' names, from the lowest bit up.
    pub const NAMES: [&str; 10] =
        ["nuw", "nsw", "exact", "disjoint", "nneg", "samesign", "nnan", "ninf", "nsz", "nonzero"];

    pub(super) const WRAP: u16 = NUW | NSW;
    pub(crate) const MATH: u16 = NNAN | NINF | NSZ;
}

/// A predicate is an `i4` that lists the outcomes for which it holds, so rules can compute with it.
pub mod predicate {
    pub const EQUAL: u8 = 1;
    pub const GREATER: u8 = 2;
    pub const LESS: u8 = 4;
    /// Unsigned for `icmp`, unordered for `fcmp`.
    pub const U: u8 = 8;

    /// The names of `icmp`'s predicates by number. The gaps are valid in a result but never matched.
    pub const INTEGER: [&str; 16] =
        ["", "eq", "sgt", "sge", "slt", "sle", "ne", "", "", "", "ugt", "uge", "ult", "ule", "", ""];
    /// The names of `fcmp`'s predicates by number.
    pub const FLOAT: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];

    pub(crate) const ALL_INTEGER: u16 = 0b0011_1100_0111_1110;

    /// The predicate that holds of the same operands in the other order.
    pub const fn swapped(code: u8) -> u8 {
        code & (EQUAL | U) | (code & GREATER) << 1 | (code & LESS) >> 1
    }

    /// The predicate of an `icmp` or an `fcmp` that holds when this one does not.
    pub const fn inverse(comparison: super::Op, code: u8) -> u8 {
        code ^ (EQUAL | GREATER | LESS) ^ if matches!(comparison, super::Op::FCmp) { U } else { 0 }
    }

    /// The set, one bit to a predicate, that a word stands for.
    pub(crate) fn set(word: &str) -> Option<u16> {
        match word {
            "equality" => Some(0b0100_0010),
            "signed" => Some(0b0011_1100),
            "unsigned" => Some(0b0011_1100 << U),
            "" | "true" | "false" => None,
            _ => INTEGER.iter().chain(&FLOAT).position(|name| *name == word).map(|index| 1 << (index % 16)),
        }
    }
}

/// How the types of an instruction's operands and result are related.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// So many integers of the result's type.
    Integer(usize),
    /// So many floats of the result's type.
    Float(usize),
    /// Two operands of one type give an `i1`, under a predicate.
    Compare,
    /// Two integers of one type give an `i1`.
    Test,
    /// Two integers of one type give -1, 0 or 1 in another.
    ThreeWay,
    Cast,
    Select,
    Freeze,
}

impl Shape {
    pub const fn arity(self) -> usize {
        match self {
            Self::Integer(count) | Self::Float(count) => count,
            Self::Cast | Self::Freeze => 1,
            Self::Compare | Self::Test | Self::ThreeWay => 2,
            Self::Select => 3,
        }
    }
}

/// Declares an enum of words, each with its spelling and a row of properties.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident: $row:ty { $($(#[$note:meta])* $variant:ident $word:literal $value:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$note])* $variant),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub const fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }

            pub(crate) fn named(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)* _ => None }
            }

            const fn row(self) -> $row {
                match self { $(Self::$variant => $value),* }
            }
        }
    };
}

use Shape::{Cast, Compare, Float, Integer, ThreeWay};
use flag::{DISJOINT, EXACT, MATH, NNEG, NONZERO, NSW, SAMESIGN, WRAP};

words! {
    /// An instruction or intrinsic that works lane by lane.
    Op: (Shape, u16) {
        Add "add" (Integer(2), WRAP),
        Sub "sub" (Integer(2), WRAP),
        Mul "mul" (Integer(2), WRAP),
        UDiv "udiv" (Integer(2), EXACT),
        SDiv "sdiv" (Integer(2), EXACT),
        URem "urem" (Integer(2), 0),
        SRem "srem" (Integer(2), 0),
        Shl "shl" (Integer(2), WRAP),
        LShr "lshr" (Integer(2), EXACT),
        AShr "ashr" (Integer(2), EXACT),
        And "and" (Integer(2), 0),
        Or "or" (Integer(2), DISJOINT),
        Xor "xor" (Integer(2), 0),
        ICmp "icmp" (Compare, SAMESIGN),
        FCmp "fcmp" (Compare, MATH),
        Select "select" (Shape::Select, MATH),
        Freeze "freeze" (Shape::Freeze, 0),
        Trunc "trunc" (Cast, WRAP),
        ZExt "zext" (Cast, NNEG),
        SExt "sext" (Cast, 0),
        /// In a result: `zext`, `trunc` or nothing, as the widths require.
        ZResize "zresize" (Cast, 0),
        /// In a result: `sext`, `trunc` or nothing.
        SResize "sresize" (Cast, 0),
        FpTrunc "fptrunc" (Cast, MATH),
        FpExt "fpext" (Cast, MATH),
        FpToUi "fptoui" (Cast, 0),
        FpToSi "fptosi" (Cast, 0),
        UiToFp "uitofp" (Cast, NNEG),
        SiToFp "sitofp" (Cast, 0),
        /// Between an integer and a float of the same width.
        Bitcast "bitcast" (Cast, 0),
        FNeg "fneg" (Float(1), MATH),
        FAdd "fadd" (Float(2), MATH),
        FSub "fsub" (Float(2), MATH),
        FMul "fmul" (Float(2), MATH),
        FDiv "fdiv" (Float(2), MATH),
        UMin "umin" (Integer(2), 0),
        UMax "umax" (Integer(2), 0),
        SMin "smin" (Integer(2), 0),
        SMax "smax" (Integer(2), 0),
        Abs "abs" (Integer(1), NSW),
        Ctpop "ctpop" (Integer(1), 0),
        Ctlz "ctlz" (Integer(1), NONZERO),
        Cttz "cttz" (Integer(1), NONZERO),
        Bswap "bswap" (Integer(1), 0),
        Bitreverse "bitreverse" (Integer(1), 0),
        Fshl "fshl" (Integer(3), 0),
        Fshr "fshr" (Integer(3), 0),
        UAddSat "uadd.sat" (Integer(2), 0),
        SAddSat "sadd.sat" (Integer(2), 0),
        USubSat "usub.sat" (Integer(2), 0),
        SSubSat "ssub.sat" (Integer(2), 0),
        UShlSat "ushl.sat" (Integer(2), 0),
        SShlSat "sshl.sat" (Integer(2), 0),
        UCmp "ucmp" (ThreeWay, 0),
        SCmp "scmp" (ThreeWay, 0),
        FAbs "fabs" (Float(1), MATH),
        CopySign "copysign" (Float(2), MATH),
        MinNum "minnum" (Float(2), MATH),
        MaxNum "maxnum" (Float(2), MATH),
        Minimum "minimum" (Float(2), MATH),
        Maximum "maximum" (Float(2), MATH),
        Sqrt "sqrt" (Float(1), MATH),
        Fma "fma" (Float(3), MATH),
        Floor "floor" (Float(1), MATH),
        Ceil "ceil" (Float(1), MATH),
        /// `llvm.trunc`, whose own name is taken.
        FTrunc "ftrunc" (Float(1), MATH),
        Round "round" (Float(1), MATH),
        RoundEven "roundeven" (Float(1), MATH),
        Rint "rint" (Float(1), MATH),
        NearbyInt "nearbyint" (Float(1), MATH),
        /// The first half of `uadd.with.overflow` or `sadd.with.overflow`. Only a pattern has these.
        CheckedAdd "checked.add" (Integer(2), 0),
        CheckedSub "checked.sub" (Integer(2), 0),
        CheckedMul "checked.mul" (Integer(2), 0),
        /// The second half of `uadd.with.overflow`.
        UAddOverflows "uadd.overflows" (Shape::Test, 0),
        SAddOverflows "sadd.overflows" (Shape::Test, 0),
        USubOverflows "usub.overflows" (Shape::Test, 0),
        SSubOverflows "ssub.overflows" (Shape::Test, 0),
        UMulOverflows "umul.overflows" (Shape::Test, 0),
        SMulOverflows "smul.overflows" (Shape::Test, 0),
    }
}

impl Op {
    pub const fn shape(self) -> Shape {
        self.row().0
    }

    /// The flags that it can carry.
    pub const fn flags(self) -> u16 {
        self.row().1
    }

    /// Whether the first two operands can change places. A comparison then swaps its predicate.
    pub const fn commutes(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | And | Or | Xor | ICmp | FCmp | FAdd | FMul | Fma | UAddSat | SAddSat)
            || matches!(self, UMin | UMax | SMin | SMax | MinNum | MaxNum | Minimum | Maximum)
            || matches!(self, CheckedAdd | CheckedMul | UAddOverflows | SAddOverflows | UMulOverflows | SMulOverflows)
    }

    /// Whether the IR spells it as a call.
    #[inline]
    pub const fn is_intrinsic(self) -> bool {
        self as u8 >= Op::UMin as u8
    }

    /// Whether the IR spells it as one field of what a call returns.
    #[inline]
    pub const fn is_half(self) -> bool {
        self as u8 >= Op::CheckedAdd as u8
    }

    /// Whether some operands make it undefined behaviour.
    pub const fn divides(self) -> bool {
        matches!(self, Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
    }
}

/// How the types of a function's or a fact's arguments and answer are related.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signature {
    /// So many arguments of the answer's type.
    Uniform(usize),
    /// So many arguments of one type give an `i1`.
    Test(usize),
    /// Two arguments of any types give an `i1`.
    Relation,
    /// Two `i1`s give a third.
    Logic,
    /// A number no greater than the argument's width, in any type that can hold it.
    Count,
    /// The argument, in any other type.
    Convert,
    Choose,
}

impl Signature {
    pub(crate) fn arity(self) -> usize {
        match self {
            Uniform(count) | Test(count) => count,
            Count | Convert => 1,
            Relation | Logic => 2,
            Self::Choose => 3,
        }
    }
}

use Signature::{Convert, Count, Logic, Relation, Test, Uniform};

words! {
    /// A total function of constants. Division by zero and long shifts are as in SMT-LIB.
    Func: Signature {
        Add "+" Uniform(2),
        Sub "-" Uniform(2),
        Mul "*" Uniform(2),
        UDiv "/" Uniform(2),
        URem "%" Uniform(2),
        SDiv "sdiv" Uniform(2),
        SRem "srem" Uniform(2),
        And "&" Uniform(2),
        Or "|" Uniform(2),
        Xor "^" Uniform(2),
        Shl "<<" Uniform(2),
        LShr ">>" Uniform(2),
        AShr "ashr" Uniform(2),
        IntMin "int_min" Uniform(0),
        IntMax "int_max" Uniform(0),
        Eq "==" Test(2),
        Ne "!=" Test(2),
        Ult "<" Test(2),
        Ule "<=" Test(2),
        Slt "<s" Test(2),
        Sle "<=s" Test(2),
        UMulOverflows "umul_overflows" Test(2),
        SMulOverflows "smul_overflows" Test(2),
        Both "&&" Logic,
        Either "||" Logic,
        Choose "?" Signature::Choose,
        Ctlz "ctlz" Count,
        Cttz "cttz" Count,
        Ctpop "ctpop" Count,
        /// Also truncates.
        ZExt "zext" Convert,
        /// Also truncates.
        SExt "sext" Convert,
        /// The nearest float of another format. A NaN gives zero.
        FpConvert "fpconvert" Convert,
    }
}

words! {
    /// What the combiner knows of a value. An answer may fall short of the truth, and says nothing of a poison value.
    Fact: Signature {
        KnownZeros "known_zeros" Uniform(1),
        KnownOnes "known_ones" Uniform(1),
        UnsignedMin "unsigned_min" Uniform(1),
        UnsignedMax "unsigned_max" Uniform(1),
        SignedMin "signed_min" Uniform(1),
        SignedMax "signed_max" Uniform(1),
        SignBits "sign_bits" Count,
        NonZero "nonzero" Test(1),
        /// A power of two, or zero.
        AtMostOneBit "at_most_one_bit" Test(1),
        NeverNan "never_nan" Test(1),
        /// The classes that a float may belong to, as the ten bits of `llvm.is.fpclass`.
        FloatClasses "float_classes" Convert,
        /// Neither undef nor poison.
        NoUndef "noundef" Test(1),
        NeverPoison "never_poison" Test(1),
        /// If the first is poison, so is the second.
        PoisonImplies "poison_implies" Relation,
        /// If the first is true, so is the second.
        Implies "implies" Logic,
        /// If the first is true, the second is false.
        Excludes "excludes" Logic,
        Width "width" Count,
        /// The bits in a float's significand, the hidden one included.
        Precision "precision" Count,
        OneUse "one_use" Test(1),
        IsConstant "is_constant" Test(1),
        IsVector "is_vector" Test(1),
        /// The data layout lists its width as one that the processor computes in.
        IsNative "is_native" Test(1),
        /// Other rules will absorb a `not` of it.
        InvertsFreely "inverts_freely" Test(1),
        /// Other rules will absorb a `neg` of it.
        NegatesFreely "negates_freely" Test(1),
        /// The target would as soon compute in the second's type as in the first's.
        WidthOk "width_ok" Relation,
    }
}

impl Func {
    pub(crate) const fn signature(self) -> Signature {
        self.row()
    }

    /// Whether the answer is yes or no.
    #[inline]
    pub const fn is_test(self) -> bool {
        matches!(self.row(), Test(_) | Relation | Logic)
    }
}

impl Fact {
    pub(crate) const fn signature(self) -> Signature {
        self.row()
    }

    /// Whether the answer is yes or no.
    #[inline]
    pub const fn is_test(self) -> bool {
        matches!(self.row(), Test(_) | Relation | Logic)
    }

    /// Whether it is about the value's meaning, and not only its type or its place in the program.
    pub(crate) const fn is_semantic(self) -> bool {
        (self as u8) < Self::Width as u8
    }
}
