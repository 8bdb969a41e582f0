//! The IR in the words of the rule language, and back.

use ir::{
    ApInt, Builder, Constant, Flags, FloatPredicate, InstId, IntPredicate, Intrinsic, Module, Op, Type, Value,
    ValueKind,
};
use rules::table::{CONSTANT, Head, Literal, OPAQUE, POISON};
use rules::{Op as Word, flag};

use crate::{Cursor, Editor};

/// A vector with more lanes than this must be a splat for a rule to read it.
pub const MAX_LANES: usize = 256;

macro_rules! words {
    (instructions { $($op:ident)* } intrinsics { $($word:ident = $intrinsic:ident)* }) => {
        #[inline]
        fn instruction_word(op: Op) -> Option<Word> {
            match op {
                $(Op::$op => Some(Word::$op),)*
                Op::ICmp(_) => Some(Word::ICmp),
                Op::FCmp(_) => Some(Word::FCmp),
                _ => None,
            }
        }

        fn intrinsic_word(intrinsic: Intrinsic) -> Option<Word> {
            match intrinsic { $(Intrinsic::$intrinsic => Some(Word::$word),)* _ => None }
        }

        /// The opcode of a word that is not a comparison, a resize or an intrinsic.
        pub fn opcode(word: Word) -> Option<Op> {
            match word { $(Word::$op => Some(Op::$op),)* _ => None }
        }

        pub fn intrinsic(word: Word) -> Option<Intrinsic> {
            match word { $(Word::$word => Some(Intrinsic::$intrinsic),)* _ => None }
        }
    };
}

words! {
    instructions {
        Add Sub Mul UDiv SDiv URem SRem Shl LShr AShr And Or Xor Select Freeze Trunc ZExt SExt
        FpTrunc FpExt FpToUi FpToSi UiToFp SiToFp Bitcast FNeg FAdd FSub FMul FDiv
    }
    intrinsics {
        UMin = Umin UMax = Umax SMin = Smin SMax = Smax Abs = Abs Ctpop = Ctpop Ctlz = Ctlz Cttz = Cttz
        Bswap = Bswap Bitreverse = Bitreverse Fshl = Fshl Fshr = Fshr
        UAddSat = UaddSat SAddSat = SaddSat USubSat = UsubSat SSubSat = SsubSat UShlSat = UshlSat SShlSat = SshlSat UCmp = Ucmp SCmp = Scmp
        FAbs = Fabs CopySign = Copysign MinNum = Minnum MaxNum = Maxnum Minimum = Minimum Maximum = Maximum
        Sqrt = Sqrt Fma = Fma Floor = Floor Ceil = Ceil FTrunc = Trunc Round = Round RoundEven = Roundeven
        Rint = Rint NearbyInt = Nearbyint
    }
}

#[inline(always)]
pub fn head(ed: &Editor, value: Value) -> Head {
    match value.as_local() {
        Some(id) => instruction_head(ed, id),
        None if value.as_small_int().is_some() => CONSTANT,
        None => constant_head(ed.module, value),
    }
}

#[inline(always)]
pub fn instruction_head(ed: &Editor, id: InstId) -> Head {
    let word = match ed[id].op {
        Op::Call(_) | Op::Bitcast | Op::ExtractValue => closer_look(ed, id),
        op => instruction_word(op),
    };
    word.map_or(OPAQUE, |word| word as Head)
}

/// Each `with.overflow` intrinsic, and the words for its two halves.
pub const HALVES: [(Intrinsic, [Word; 2]); 6] = [
    (Intrinsic::UaddWithOverflow, [Word::CheckedAdd, Word::UAddOverflows]),
    (Intrinsic::SaddWithOverflow, [Word::CheckedAdd, Word::SAddOverflows]),
    (Intrinsic::UsubWithOverflow, [Word::CheckedSub, Word::USubOverflows]),
    (Intrinsic::SsubWithOverflow, [Word::CheckedSub, Word::SSubOverflows]),
    (Intrinsic::UmulWithOverflow, [Word::CheckedMul, Word::UMulOverflows]),
    (Intrinsic::SmulWithOverflow, [Word::CheckedMul, Word::SMulOverflows]),
];

/// The values that a word reads, and perhaps more after them.
#[inline]
pub fn inputs<'e>(ed: &'e Editor, id: InstId, word: Word) -> &'e [Value] {
    let reader = if word.is_half() { ed.operand(id, 0).as_local().unwrap_or(id) } else { id };
    &ed.operands(reader)[usize::from(word.is_intrinsic())..]
}

/// The word for a call, a field of its result or a `bitcast`, if it works lane by lane.
fn closer_look(ed: &Editor, id: InstId) -> Option<Word> {
    if ed[id].op == Op::ExtractValue {
        let intrinsic = ed.intrinsic(ed.operand(id, 0).as_local()?)?;
        let (_, halves) = HALVES.iter().find(|(checked, _)| *checked == intrinsic)?;
        return halves.get(ed.module.as_u64(ed.operand(id, 1))? as usize).copied();
    }
    if let Op::Call(call) = ed[id].op {
        return if ed.call_site(call).bundles.is_empty() { intrinsic_word(ed.intrinsic(id)?) } else { None };
    }
    let (from, to, types) = (ed.ty(ed.only_operand(id)), ed[id].ty, &ed.module.types);
    (from.is_vector() == to.is_vector() && types.scalar_bits(from) == types.scalar_bits(to)).then_some(Word::Bitcast)
}

fn constant_head(module: &Module, value: Value) -> Head {
    let is_number = |&lane: &Value| bits(module, lane).is_some();
    let is_readable = match module.constant(value) {
        Some(Constant::Poison(_)) => return POISON,
        Some(Constant::Int(_) | Constant::Float(..)) => true,
        Some(&Constant::Zero(ty)) => ty.is_ptr() || ty.is_vector(),
        Some(Constant::Splat(_, lane)) => is_number(lane),
        Some(Constant::Aggregate(ty, lanes)) if ty.is_vector() && lanes.len() <= MAX_LANES => {
            lanes.iter().any(is_number) && lanes.iter().all(|lane| is_number(lane) || module.is_undef_or_poison(*lane))
        }
        _ => false,
    };
    if is_readable { CONSTANT } else { OPAQUE }
}

/// The bits of a scalar number, or of a null pointer.
#[inline]
pub fn bits(module: &Module, scalar: Value) -> Option<ApInt> {
    if let ValueKind::SmallInt { width, value } = scalar.kind() {
        return Some(ApInt::from_i64(width, value));
    }
    match module.constant(scalar)? {
        Constant::Int(value) => Some(value.clone()),
        &Constant::Float(ty, bits) => Some(ApInt::from_u128(ty.float_width()?, bits)),
        &Constant::Zero(ty) if ty.is_ptr() => Some(ApInt::zero(module.types.scalar_bits(ty)?)),
        _ => None,
    }
}

/// One lane of a constant. A lane that is undef or poison reads as the first that is neither.
#[inline]
pub fn lane(module: &Module, constant: Value, index: usize) -> ApInt {
    let read = |scalar| bits(module, scalar);
    let of_vector = || match module.constant(constant)? {
        Constant::Aggregate(_, lanes) => read(lanes[index]).or_else(|| lanes.iter().copied().find_map(read)),
        _ => read(module.splat_lane(constant)?),
    };
    read(constant).or_else(of_vector).expect("the tree has seen that this is a number")
}

/// The lanes of a constant, if they are not all alike.
#[inline]
pub fn distinct_lanes(module: &Module, constant: Value) -> &[Value] {
    match module.constant(constant) {
        Some(Constant::Aggregate(_, lanes)) => lanes,
        _ => &[],
    }
}

#[inline]
pub fn is_literal(module: &Module, constant: Value, literal: Literal) -> bool {
    let ValueKind::SmallInt { width, value } = constant.kind() else {
        return is_literal_in_each_lane(module, constant, literal);
    };
    match literal {
        Literal::Zero => value == 0,
        Literal::One => value == 1 || constant == Value::TRUE,
        Literal::AllOnes => value == -1,
        Literal::IntMin => width < 64 && value == -1 << (width - 1),
        Literal::IntMax => width < 64 && value == !(-1 << (width - 1)),
    }
}

fn is_literal_in_each_lane(module: &Module, constant: Value, literal: Literal) -> bool {
    let mut lanes = (0..distinct_lanes(module, constant).len().max(1)).map(|index| lane(module, constant, index));
    lanes.all(|value| match literal {
        Literal::Zero => value.is_zero(),
        Literal::One => value.is_one(),
        Literal::AllOnes => value.is_all_ones(),
        Literal::IntMin => value.is_signed_min(),
        Literal::IntMax => value.is_signed_max(),
    })
}

/// The flags that both sides number alike.
const INTEGER_FLAGS: u16 = flag::NUW | flag::NSW | flag::EXACT | flag::DISJOINT | flag::NNEG | flag::SAMESIGN;
const FLOAT_FLAGS: u16 = flag::NNAN | flag::NINF | flag::NSZ;
const FLOAT_FLAG_SHIFT: u32 = Flags::NNAN.bits().ilog2() - flag::NNAN.ilog2();

/// The flags of an instruction. The last argument of `abs`, `ctlz` and `cttz` counts as one.
#[inline]
pub fn flags(ed: &Editor, instruction: Value) -> u16 {
    let Some(id) = instruction.as_local() else { return 0 };
    let bits = ed[id].flags.bits();
    let argument = match ed.intrinsic(id) {
        Some(Intrinsic::Abs) if ed.arg(id, 1) == Value::TRUE => flag::NSW,
        Some(Intrinsic::Ctlz | Intrinsic::Cttz) if ed.arg(id, 1) == Value::TRUE => flag::NONZERO,
        _ => 0,
    };
    bits & INTEGER_FLAGS | bits >> FLOAT_FLAG_SHIFT & FLOAT_FLAGS | argument
}

pub fn ir_flags(flags: u16) -> Flags {
    Flags::from_bits_retain(flags & INTEGER_FLAGS | (flags & FLOAT_FLAGS) << FLOAT_FLAG_SHIFT)
}

/// The number of a comparison's predicate.
#[inline]
pub fn predicate(ed: &Editor, comparison: Value) -> u8 {
    match ed.def(comparison) {
        Some((_, Op::ICmp(predicate))) => [1, 6, 10, 11, 12, 13, 2, 3, 4, 5][predicate as usize],
        Some((_, Op::FCmp(predicate))) => predicate as u8,
        _ => 0,
    }
}

/// The comparison with this predicate, or its answer if that is always the same.
pub fn comparison(word: Word, code: u8) -> Result<Op, bool> {
    use IntPredicate::*;
    if word == Word::FCmp {
        return if matches!(code, 0 | 15) { Err(code != 0) } else { Ok(Op::FCmp(FloatPredicate::ALL[code as usize])) };
    }
    let signed = match code & !rules::predicate::U {
        0 => return Err(false),
        7 => return Err(true),
        outcomes => [Eq, Sgt, Sge, Slt, Sle, Ne][usize::from(outcomes) - 1],
    };
    Ok(Op::ICmp(if code & rules::predicate::U == 0 { signed } else { signed.unsigned() }))
}

/// A `with.overflow` intrinsic, and the field of it that a word names.
pub fn build_half(b: Cursor, word: Word, ty: Type, args: &[Value]) -> Value {
    let (intrinsic, halves) =
        HALVES.into_iter().find(|(_, halves)| halves.contains(&word)).expect("the word is a half");
    let number = b.ty(args[0]);
    let pair = b.module().types.structure(&[number, b.with_lanes(args[0], Type::I1)], false);
    b.op(Op::ExtractValue, ty, &[b.intrinsic(intrinsic, &[number], pair, args), b.i32((word == halves[1]).into())])
}
