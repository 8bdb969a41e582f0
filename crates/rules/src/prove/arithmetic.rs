//! What instructions and functions of constants compute, as SMT-LIB terms over bit-vectors.

use super::Scalar;
use crate::{Func, Op, flag, predicate};

pub fn int(value: i128, bits: u32) -> String {
    format!("(_ bv{} {bits})", value as u128 & u128::MAX >> (128 - bits))
}

fn int_min(bits: u32) -> String {
    int(1 << (bits - 1), bits)
}

fn int_max(bits: u32) -> String {
    int(!(1 << (bits - 1)), bits)
}

/// A Boolean as an `i1`.
pub fn bit(condition: &str) -> String {
    format!("(ite {condition} #b1 #b0)")
}

fn has_bit(value: &str, index: u32) -> String {
    format!("(= ((_ extract {index} {index}) {value}) #b1)")
}

pub fn resize(value: &str, from: u32, to: u32, signed: bool) -> String {
    match to.checked_sub(from) {
        Some(more) => format!("((_ {}_extend {more}) {value})", if signed { "sign" } else { "zero" }),
        None => format!("((_ extract {} 0) {value})", to - 1),
    }
}

/// The bits of a float as a term of the theory of floats.
pub fn float(value: &str, ty: Scalar) -> String {
    format!("({} {value})", to_float(ty))
}

fn to_float(ty: Scalar) -> String {
    format!("(_ to_fp {} {})", ty.bits() - ty.precision(), ty.precision())
}

fn bias(ty: Scalar) -> i128 {
    (1 << (ty.bits() - ty.precision() - 1)) - 1
}

/// `zero` or `oo`, which is infinity.
fn with_sign(is_negative: &str, magnitude: &str, ty: Scalar) -> String {
    let format = format!("{} {}", ty.bits() - ty.precision(), ty.precision());
    format!("(ite {is_negative} (_ -{magnitude} {format}) (_ +{magnitude} {format}))")
}

/// The bits of a float literal, which is zero, infinite or normal in every format.
pub fn float_literal(single: u32, ty: Scalar) -> String {
    let (fraction_bits, exponent_bits) = (ty.precision() - 1, ty.bits() - ty.precision());
    let exponent = match single >> 23 & 0xff {
        0 => 0,
        0xff => (1 << exponent_bits) - 1,
        biased => i128::from(biased) - 127 + bias(ty),
    };
    let fraction = i128::from(single & 0x7f_ffff) << fraction_bits >> 23;
    int(i128::from(single >> 31) << (ty.bits() - 1) | exponent << fraction_bits | fraction, ty.bits())
}

/// Whether a float belongs to one of the classes in a mask of `llvm.is.fpclass`. Both bits for NaN count as either.
pub fn is_in_classes(value: &str, ty: Scalar, mask: &str) -> String {
    let x = float(value, ty);
    let mut classes = format!("(and (fp.isNaN {x}) (distinct ((_ extract 1 0) {mask}) #b00))");
    for (test, distance) in ["isZero", "isSubnormal", "isNormal", "isInfinite"].into_iter().zip(0..) {
        let (negative, positive) = (has_bit(mask, 5 - distance), has_bit(mask, 6 + distance));
        classes += &format!("(and (fp.{test} {x}) (ite {} {negative} {positive}))", has_bit(value, ty.bits() - 1));
    }
    format!("(or {classes})")
}

/// The number of zeros before the first one, looking at the bits in the given order.
fn count_zeros(value: &str, order: impl DoubleEndedIterator<Item = u32>, from: u32, to: u32) -> String {
    let test = |rest, (count, index)| format!("(ite {} {} {rest})", has_bit(value, index), int(i128::from(count), to));
    (0..from).rev().zip(order.rev()).fold(int(from.into(), to), test)
}

fn count_ones(value: &str, from: u32, to: u32) -> String {
    let enough = from.ilog2() + 1;
    let ones: String =
        (0..from).map(|at| resize(&format!("((_ extract {at} {at}) {value})"), 1, enough, false)).collect();
    resize(&format!("(bvadd {} {ones})", int(0, enough)), enough, to, false)
}

fn reverse(value: &str, bits: u32, unit: u32) -> String {
    let part = |at| format!("((_ extract {} {}) {value})", at * unit + unit - 1, at * unit);
    (1..bits / unit).fold(part(0), |high, at| format!("(concat {high} {})", part(at)))
}

/// Whether the operation's exact answer does not fit.
fn overflows(operation: &str, a: &str, b: &str, bits: u32, signed: bool) -> String {
    let wide = if operation == "bvmul" { 2 * bits } else { bits + 1 };
    let extend = |value: &str| resize(value, bits, wide, signed);
    format!("(distinct ({operation} {} {}) {})", extend(a), extend(b), extend(&format!("({operation} {a} {b})")))
}

/// A function of constants. `from` is the type of its first argument.
pub fn function(func: Func, args: &[String], from: Scalar, to: Scalar) -> String {
    let [a, b, c] = [0, 1, 2].map(|index| args.get(index).map_or("", String::as_str));
    let apply = |name: &str| format!("({name} {a} {b})");
    let bits = from.bits();
    match func {
        Func::Add => apply("bvadd"),
        Func::Sub => apply("bvsub"),
        Func::Mul => apply("bvmul"),
        Func::UDiv => apply("bvudiv"),
        Func::URem => apply("bvurem"),
        Func::SDiv => apply("bvsdiv"),
        Func::SRem => apply("bvsrem"),
        Func::And | Func::Both => apply("bvand"),
        Func::Or | Func::Either => apply("bvor"),
        Func::Xor => apply("bvxor"),
        Func::Shl => apply("bvshl"),
        Func::LShr => apply("bvlshr"),
        Func::AShr => apply("bvashr"),
        Func::IntMin => int_min(to.bits()),
        Func::IntMax => int_max(to.bits()),
        Func::Eq => bit(&apply("=")),
        Func::Ne => bit(&apply("distinct")),
        Func::Ult => bit(&apply("bvult")),
        Func::Ule => bit(&apply("bvule")),
        Func::Slt => bit(&apply("bvslt")),
        Func::Sle => bit(&apply("bvsle")),
        Func::UMulOverflows => bit(&overflows("bvmul", a, b, bits, false)),
        Func::SMulOverflows => bit(&overflows("bvmul", a, b, bits, true)),
        Func::Choose => format!("(ite (= {a} #b1) {b} {c})"),
        Func::Ctlz => count_zeros(a, (0..bits).rev(), bits, to.bits()),
        Func::Cttz => count_zeros(a, 0..bits, bits, to.bits()),
        Func::Ctpop => count_ones(a, bits, to.bits()),
        Func::ZExt => resize(a, bits, to.bits(), false),
        Func::SExt => resize(a, bits, to.bits(), true),
        Func::FpConvert => {
            let x = float(a, from);
            format!("(ite (fp.isNaN {x}) {} (fp.to_ieee_bv ({} RNE {x})))", int(0, to.bits()), to_float(to))
        }
    }
}

/// An instruction and its operands' bits. A comparison's third operand is its predicate.
pub struct Operation<'a> {
    pub op: Op,
    pub args: [&'a str; 3],
    /// The type of the first operand.
    pub from: Scalar,
    pub to: Scalar,
}

impl Operation<'_> {
    /// The result as a term of the theory of floats, if the instruction rounds, and so may choose its NaN.
    pub fn rounded(&self) -> Option<String> {
        let [x, y, z] = self.args.map(|arg| float(arg, self.from));
        // -0.0 counts as less than 0.0.
        let pick = |wants_less: bool| {
            let is_less = format!("(or (fp.lt {x} {y}) (and (fp.eq {x} {y}) (fp.isNegative {x})))");
            format!("(ite (= {is_less} {wants_less}) {x} {y})")
        };
        Some(match self.op {
            Op::FAdd => format!("(fp.add RNE {x} {y})"),
            Op::FSub => format!("(fp.sub RNE {x} {y})"),
            Op::FMul => format!("(fp.mul RNE {x} {y})"),
            Op::FDiv => format!("(fp.div RNE {x} {y})"),
            Op::Fma => format!("(fp.fma RNE {x} {y} {z})"),
            Op::Sqrt => format!("(fp.sqrt RNE {x})"),
            Op::Floor | Op::Ceil | Op::FTrunc | Op::Round | Op::RoundEven | Op::Rint | Op::NearbyInt => {
                float(&self.integral(), self.from)
            }
            Op::MinNum | Op::MaxNum => {
                format!("(ite (fp.isNaN {x}) {y} (ite (fp.isNaN {y}) {x} {}))", pick(self.op == Op::MinNum))
            }
            Op::Minimum | Op::Maximum => {
                format!("(ite (fp.isNaN {x}) {x} (ite (fp.isNaN {y}) {y} {}))", pick(self.op == Op::Minimum))
            }
            Op::FpExt => format!("({} RNE {x})", to_float(self.to)),
            Op::FpTrunc => self.narrowed(&x),
            Op::SiToFp | Op::UiToFp => self.integer_as_float(),
            _ => return None,
        })
    }

    /// Z3 4.8 lets an exponent wrap that is far out of range, so it is only asked to convert what is near the range.
    fn narrowed(&self, x: &str) -> String {
        let (from, to) = (self.from, self.to);
        let power = |exponent: i128| {
            let biased = (exponent + bias(from)).clamp(0, 2 * bias(from) + 1);
            float(&int(biased << (from.precision() - 1), from.bits()), from)
        };
        let (tiny, huge) = (power(1 - bias(to) - i128::from(to.precision())), power(bias(to) + 1));
        let signed = |magnitude| with_sign(&format!("(fp.isNegative {x})"), magnitude, to);
        let (zero, infinity, rounded) = (signed("zero"), signed("oo"), format!("({} RNE {x})", to_float(to)));
        format!("(ite (fp.lt (fp.abs {x}) {tiny}) {zero} (ite (fp.geq (fp.abs {x}) {huge}) {infinity} {rounded}))")
    }

    /// As for [`Self::narrowed`]. Z3 4.8 also gets narrow integers wrong.
    fn integer_as_float(&self) -> String {
        let (bits, to) = (self.from.bits().max(16) + 1, self.to);
        let wide = resize(self.args[0], self.from.bits(), bits, self.op == Op::SiToFp);
        let rounded = format!("({} RNE {wide})", to_float(to));
        if bias(to) + 2 >= i128::from(bits) {
            return rounded;
        }
        let huge = format!("(_ bv{} {bits})", 2u128 << bias(to));
        let infinity = with_sign(&has_bit(&wide, bits - 1), "oo", to);
        format!("(ite (or (bvsge {wide} {huge}) (bvsle {wide} (bvneg {huge}))) {infinity} {rounded})")
    }

    /// The bits of a float rounded to an integer. Z3's own `fp.roundToIntegral` is too hard for it, in any format.
    fn integral(&self) -> String {
        let (a, bits, fraction) = (self.args[0], self.from.bits(), self.from.precision() - 1);
        let bias = (1 << (bits - fraction - 2)) - 1;
        let [zero, one, half, unit] = [0, 1, (bias - 1) << fraction, bias << fraction].map(|value| int(value, bits));
        let (negative, positive) = (has_bit(a, bits - 1), format!("(not {})", has_bit(a, bits - 1)));
        let away_if =
            |side: String| (format!("(and {side} (distinct size {zero}))"), format!("(ite {side} below {zero})"));
        // Whether a magnitude under 1 becomes 1, and what a larger one gains before its fraction is cut off.
        let (rises, gain) = match self.op {
            Op::Floor => away_if(negative),
            Op::Ceil => away_if(positive),
            Op::FTrunc => away_if("false".to_owned()),
            Op::Round => (format!("(bvuge size {half})"), format!("(bvsub below (bvlshr below {one}))")),
            _ => {
                let is_odd = format!("(distinct (bvand size (bvadd below {one})) {zero})");
                let gain = format!("(ite {is_odd} (bvsub below (bvlshr below {one})) (bvlshr below {one}))");
                (format!("(bvugt size {half})"), gain)
            }
        };
        let exponent = format!("(bvlshr (bvsub size {unit}) {})", int(fraction.into(), bits));
        let below = format!("(bvlshr {} {exponent})", int((1 << fraction) - 1, bits));
        let large = format!("(let ((below {below})) (bvand (bvadd size {gain}) (bvnot below)))");
        let size = format!("(ite (bvult size {unit}) (ite {rises} {unit} {zero}) {large})");
        format!("(let ((size (bvand {a} {}))) (bvor (bvand {a} {}) {size}))", int_max(bits), int_min(bits))
    }

    /// The bits of the result, for an instruction that is not `rounded`.
    pub fn bits(&self) -> String {
        let ([a, b, c], bits) = (self.args, self.from.bits());
        let like = |func| function(func, &[a.to_owned(), b.to_owned()], self.from, self.to);
        let (zero, min, max, width) = (int(0, bits), int_min(bits), int_max(bits), int(bits.into(), bits));
        let saturate = |operation: &str, signed: bool, bound: &str| {
            format!("(ite {} {bound} ({operation} {a} {b}))", overflows(operation, a, b, bits, signed))
        };
        let funnel = |shift: &str, high: u32| {
            let amount = resize(&format!("(bvurem {c} {width})"), bits, 2 * bits, false);
            format!("((_ extract {} {}) ({shift} (concat {a} {b}) {amount}))", high - 1, high - bits)
        };
        let three_way = |less: &str| {
            let [below, same, above] = [-1, 0, 1].map(|value| int(value, self.to.bits()));
            format!("(ite ({less} {a} {b}) {below} (ite (= {a} {b}) {same} {above}))")
        };
        match self.op {
            Op::Add | Op::CheckedAdd => like(Func::Add),
            Op::Sub | Op::CheckedSub => like(Func::Sub),
            Op::Mul | Op::CheckedMul => like(Func::Mul),
            Op::UAddOverflows | Op::SAddOverflows => bit(&overflows("bvadd", a, b, bits, self.op == Op::SAddOverflows)),
            Op::USubOverflows | Op::SSubOverflows => bit(&overflows("bvsub", a, b, bits, self.op == Op::SSubOverflows)),
            Op::UMulOverflows | Op::SMulOverflows => bit(&overflows("bvmul", a, b, bits, self.op == Op::SMulOverflows)),
            Op::UShlSat => format!("(ite (= {a} (bvlshr (bvshl {a} {b}) {b})) (bvshl {a} {b}) {})", int(-1, bits)),
            Op::SShlSat => {
                format!(
                    "(ite (= {a} (bvashr (bvshl {a} {b}) {b})) (bvshl {a} {b}) (ite (bvslt {a} {zero}) {min} {max}))"
                )
            }
            Op::UDiv => like(Func::UDiv),
            Op::SDiv => like(Func::SDiv),
            Op::URem => like(Func::URem),
            Op::SRem => like(Func::SRem),
            Op::Shl => like(Func::Shl),
            Op::LShr => like(Func::LShr),
            Op::AShr => like(Func::AShr),
            Op::And => like(Func::And),
            Op::Or => like(Func::Or),
            Op::Xor => like(Func::Xor),
            Op::Ctpop => like(Func::Ctpop),
            Op::Ctlz => like(Func::Ctlz),
            Op::Cttz => like(Func::Cttz),
            Op::Trunc | Op::ZExt | Op::ZResize | Op::Bitcast => like(Func::ZExt),
            Op::SExt | Op::SResize => like(Func::SExt),
            Op::ICmp | Op::FCmp => self.comparison(),
            Op::Select => format!("(ite (= {a} #b1) {b} {c})"),
            Op::UMin => format!("(ite (bvult {a} {b}) {a} {b})"),
            Op::UMax => format!("(ite (bvult {a} {b}) {b} {a})"),
            Op::SMin => format!("(ite (bvslt {a} {b}) {a} {b})"),
            Op::SMax => format!("(ite (bvslt {a} {b}) {b} {a})"),
            Op::Abs => format!("(ite (bvslt {a} {zero}) (bvneg {a}) {a})"),
            Op::Bswap => reverse(a, bits, 8),
            Op::Bitreverse => reverse(a, bits, 1),
            Op::Fshl => funnel("bvshl", 2 * bits),
            Op::Fshr => funnel("bvlshr", bits),
            Op::UAddSat => saturate("bvadd", false, &int(-1, bits)),
            Op::USubSat => saturate("bvsub", false, &zero),
            Op::SAddSat => saturate("bvadd", true, &format!("(ite (bvslt {a} {zero}) {min} {max})")),
            Op::SSubSat => saturate("bvsub", true, &format!("(ite (bvslt {a} {zero}) {min} {max})")),
            Op::UCmp => three_way("bvult"),
            Op::SCmp => three_way("bvslt"),
            Op::FNeg => format!("(bvxor {a} {min})"),
            Op::FAbs => format!("(bvand {a} {max})"),
            Op::CopySign => format!("(bvor (bvand {a} {max}) (bvand {b} {min}))"),
            Op::FpToUi | Op::FpToSi => resize(&self.integer_part(), self.integer_part_bits(), self.to.bits(), true),
            _ => a.to_owned(),
        }
    }

    fn comparison(&self) -> String {
        let [a, b, code] = self.args;
        let [equal, greater, less, u] =
            [predicate::EQUAL, predicate::GREATER, predicate::LESS, predicate::U].map(|bit| has_bit(code, bit.ilog2()));
        bit(&if self.op == Op::ICmp {
            format!("(ite (= {a} {b}) {equal} (ite (ite {u} (bvult {a} {b}) (bvslt {a} {b})) {less} {greater}))")
        } else {
            let (x, y) = (float(a, self.from), float(b, self.from));
            format!("(ite (fp.eq {x} {y}) {equal} (ite (fp.lt {x} {y}) {less} (ite (fp.gt {x} {y}) {greater} {u})))")
        })
    }

    /// Room for a significand that is shifted up by as much as the result is wide, and for a sign.
    fn integer_part_bits(&self) -> u32 {
        self.from.bits() + self.to.bits() + 2
    }

    /// The float's exponent, unbiased, in `integer_part_bits`.
    fn exponent(&self) -> String {
        let (bits, precision, wide) = (self.from.bits(), self.from.precision(), self.integer_part_bits());
        let field = format!("((_ extract {} {}) {})", bits - 2, precision - 1, self.args[0]);
        let bias = (1 << (bits - precision - 1)) - 1;
        format!("(bvsub {} (_ bv{bias} {wide}))", resize(&field, bits - precision, wide, false))
    }

    /// The float rounded toward zero, if its exponent is at most the result's width. This is written out because
    /// SMT-LIB leaves the conversion undefined out of range, which makes Z3 fall back on uninterpreted functions.
    fn integer_part(&self) -> String {
        let (a, fraction, wide) = (self.args[0], self.from.precision() - 1, self.integer_part_bits());
        let significand =
            resize(&format!("(concat #b1 ((_ extract {} 0) {a}))", fraction - 1), fraction + 1, wide, false);
        // A negative exponent is a huge shift, which gives 0.
        let magnitude = format!("(bvlshr (bvshl {significand} {}) (_ bv{fraction} {wide}))", self.exponent());
        format!("(ite {} (bvneg {magnitude}) {magnitude})", has_bit(a, self.from.bits() - 1))
    }

    /// When the result is poison although no operand is, whatever the flags.
    pub fn always_poison(&self) -> String {
        let bits = self.from.bits();
        match self.op {
            Op::Shl | Op::LShr | Op::AShr | Op::UShlSat | Op::SShlSat => {
                format!("(bvuge {} {})", self.args[1], int(bits.into(), bits))
            }
            Op::FpToUi | Op::FpToSi => {
                let (wide, to) = (self.integer_part_bits(), self.to.bits());
                let largest = to.min((1 << (bits - self.from.precision() - 1)) - 1);
                let back = resize(&self.bits(), to, wide, self.op == Op::FpToSi);
                format!(
                    "(or (bvsgt {} (_ bv{largest} {wide})) (distinct {back} {}))",
                    self.exponent(),
                    self.integer_part()
                )
            }
            _ => "false".to_owned(),
        }
    }

    /// When a flag's promise is broken.
    pub fn breaks(&self, promise: u16, result: &str) -> String {
        let ([a, b, _], bits) = (self.args, self.from.bits());
        let (signed, zero) = (promise == flag::NSW, int(0, bits));
        match (promise, self.op) {
            (flag::NNAN, _) => self.any_float("fp.isNaN", result),
            (flag::NINF, _) => self.any_float("fp.isInfinite", result),
            (flag::NSZ, _) => "false".to_owned(),
            (_, Op::Add) => overflows("bvadd", a, b, bits, signed),
            (_, Op::Sub) => overflows("bvsub", a, b, bits, signed),
            (_, Op::Mul) => overflows("bvmul", a, b, bits, signed),
            (_, Op::Shl) => format!("(distinct {a} ({} {result} {b}))", if signed { "bvashr" } else { "bvlshr" }),
            (_, Op::LShr | Op::AShr) => format!("(distinct {a} (bvshl {result} {b}))"),
            (_, Op::UDiv) => format!("(distinct (bvurem {a} {b}) {zero})"),
            (_, Op::SDiv) => format!("(distinct (bvsrem {a} {b}) {zero})"),
            (_, Op::Or) => format!("(distinct (bvand {a} {b}) {zero})"),
            (_, Op::Trunc) => format!("(distinct {a} {})", resize(result, self.to.bits(), bits, signed)),
            (_, Op::ICmp) => format!("(bvslt (bvxor {a} {b}) {zero})"),
            (_, Op::Abs) => format!("(= {a} {})", int_min(bits)),
            (_, Op::Ctlz | Op::Cttz) => format!("(= {a} {zero})"),
            _ => format!("(bvslt {a} {zero})"),
        }
    }

    /// Whether the result or an operand is a float that passes the test. A `select` looks only at its result.
    fn any_float(&self, test: &str, result: &str) -> String {
        let operands = self.args[..self.op.shape().arity()].iter().map(|&arg| (arg, self.from));
        let floats = operands.chain([(result, self.to)]).filter(|(_, ty)| matches!(ty, Scalar::Float(..)));
        format!("(or false {})", floats.map(|(value, ty)| format!("({test} {})", float(value, ty))).collect::<String>())
    }

    /// When the instruction is undefined behaviour, given when its two operands are poison.
    pub fn undefined(&self, poison: [&str; 2]) -> String {
        let ([a, b, _], bits) = (self.args, self.from.bits());
        let overflow = match self.op {
            Op::SDiv | Op::SRem => {
                format!("(and (= {b} {}) (or {} (= {a} {})))", int(-1, bits), poison[0], int_min(bits))
            }
            _ => String::new(),
        };
        format!("(or {} (= {b} {}) {overflow})", poison[1], int(0, bits))
    }
}
