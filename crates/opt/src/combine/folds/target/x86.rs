//! What the x86 intrinsics are, by name, and which lanes each reads.

use ir::apint::low_mask;
use ir::view::Call;
use ir::{Builder, InstId, IntPredicate, Op, Value};

use crate::combine::{Combiner, Fold, fold};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Count {
    /// A scalar.
    Immediate,
    /// The low 64 bits of a vector.
    Low,
    PerLane,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind<'m> {
    Shift(Op, Count),
    /// `pshufb`
    ShuffleBytes,
    /// `vpermilps` and `vpermilpd`
    PermuteInHalves,
    /// `vpermd` and its kin.
    Permute,
    /// `vpermi2d` and its kin.
    PermuteTwo,
    /// `vperm2f128`
    PermuteHalves,
    InsertPs,
    Blend,
    MoveMask,
    MaskLoad,
    MaskStore,
    /// `maskmovdqu`
    MaskMove,
    ExtractField,
    InsertField,
    FromHalves,
    /// XOP's `vpcom`, with the rest of its name.
    Compare(&'m str),
    /// An IR operation on the lowest lanes. The others come from the first argument.
    LowArithmetic(Op),
    LowRoot,
    /// Reads the lowest lane of each argument, the first included if so marked. The others come from the first.
    Low(bool),
    /// Gives a scalar from the lowest lane of each argument.
    FromLow,
    /// With whether the result is unsigned.
    Pack(bool),
    /// `pmuldq` and `pmuludq`, with how they extend.
    MultiplyEven(Op),
    /// BMI's operations on a scalar, by name.
    Bits(&'m str),
    TernaryLogic,
}

fn classify(name: &str) -> Option<Kind<'_>> {
    use Kind::*;
    let (family, rest) = name.split_once('.').filter(|(family, _)| *family != "mmx")?;
    let (mnemonic, suffix) = rest.split_once('.').unwrap_or((rest, ""));
    let is_low = matches!(suffix, "ss" | "sd") && family != "avx512";
    let shift = |(stem, op): (&str, Op)| match mnemonic.strip_prefix(stem)? {
        // These move whole bytes.
        _ if suffix.starts_with("dq") => None,
        "" => Some(Shift(op, Count::Low)),
        "i" => Some(Shift(op, Count::Immediate)),
        "v" => Some(Shift(op, Count::PerLane)),
        _ => None,
    };
    Some(match mnemonic {
        _ if family == "vcvtph2ps" => FromHalves,
        "pshuf" if suffix.starts_with('b') && family != "ssse3" || suffix == "b.128" => ShuffleBytes,
        "vpermilvar" => PermuteInHalves,
        "permd" | "permps" | "permvar" => Permute,
        "vpermi2var" => PermuteTwo,
        "vperm2f128" | "vperm2i128" => PermuteHalves,
        "insertps" => InsertPs,
        "pblendvb" | "blendvps" | "blendvpd" | "blendv" => Blend,
        "movmsk" | "pmovmskb" => MoveMask,
        "maskload" => MaskLoad,
        "maskstore" => MaskStore,
        "maskmov" => MaskMove,
        "extrq" | "extrqi" => ExtractField,
        "insertq" | "insertqi" => InsertField,
        "add" if is_low => LowArithmetic(Op::FAdd),
        "sub" if is_low => LowArithmetic(Op::FSub),
        "mul" if is_low => LowArithmetic(Op::FMul),
        "div" if is_low => LowArithmetic(Op::FDiv),
        "sqrt" if is_low => LowRoot,
        "min" | "max" | "cmp" | "rcp" | "rsqrt" if is_low => Low(true),
        "round" if is_low => Low(false),
        "cvtsd2ss" => Low(false),
        "packssdw" | "packsswb" => Pack(false),
        "packusdw" | "packuswb" => Pack(true),
        "pmuldq" => MultiplyEven(Op::SExt),
        "pmul" | "pmulu" if suffix.starts_with("dq") => {
            MultiplyEven(if mnemonic == "pmul" { Op::SExt } else { Op::ZExt })
        }
        "bextr" | "bextri" | "bzhi" | "pext" | "pdep" => Bits(mnemonic),
        "pternlog" => TernaryLogic,
        "vfrcz" if is_low => FromLow,
        _ if family == "xop" => Compare(mnemonic.strip_prefix("vpcom")?),
        _ if is_low && mnemonic.trim_start_matches('u').starts_with("comi") => FromLow,
        _ if ["ss2si", "sd2si", "ss2usi", "sd2usi"]
            .iter()
            .any(|stem| mnemonic.trim_end_matches("64").ends_with(stem)) =>
        {
            FromLow
        }
        _ => [("psll", Op::Shl), ("psrl", Op::LShr), ("psra", Op::AShr)].into_iter().find_map(shift)?,
    })
}

impl<'m> Combiner<'_, 'm> {
    fn x86_kind(&self, id: InstId) -> Option<Kind<'m>> {
        classify(self.callee_after(id, "llvm.x86.")?)
    }

    pub(super) fn simplify_x86(&mut self, id: InstId) -> Option<Fold> {
        use Kind::*;
        let kind = self.x86_kind(id)?;
        if matches!(kind, MaskStore | MaskMove) {
            return self.x86_masked_store(id, kind == MaskMove);
        }
        if self.ed.use_count(id) == 0 {
            return self.erase("unused-x86-intrinsic", id);
        }
        let plain = match kind {
            Shift(op, count) => self.x86_shift(id, op, count),
            ShuffleBytes => {
                self.x86_permute(
                    id,
                    |count, lane, index| if index & 0x80 == 0 { lane & !15 | index & 15 } else { count + lane },
                )
            }
            PermuteInHalves => match self.shape(self.ed[id].ty)? {
                (_, 64) => self.x86_permute(id, |_, lane, index| lane & !1 | index >> 1 & 1),
                _ => self.x86_permute(id, |_, lane, index| lane & !3 | index & 3),
            },
            Permute => self.x86_permute(id, |count, _, index| index % count),
            PermuteTwo => self.x86_permute(id, |count, _, index| index % (2 * count)),
            PermuteHalves => self.x86_permute_halves(id),
            InsertPs => self.x86_insert_lane(id),
            Blend => self.x86_blend(id),
            MoveMask => self.x86_move_mask(id),
            MaskLoad => self.x86_masked_load(id),
            ExtractField | InsertField => self.x86_bit_field(id, kind == InsertField),
            FromHalves => self.x86_from_halves(id),
            Compare(name) => self.x86_compare(id, name),
            LowArithmetic(op) => self.x86_low_arithmetic(id, Some(op)),
            LowRoot => self.x86_low_arithmetic(id, None),
            Pack(unsigned) => self.x86_pack(id, unsigned),
            MultiplyEven(extension) => self.x86_multiply_even(id, extension),
            Bits(name) => self.x86_bits(id, name),
            TernaryLogic => self.x86_ternary_logic(id),
            Low(_) | FromLow | MaskStore | MaskMove => None,
        };
        let Some(value) = plain else { return self.demand_lanes(id).or_else(|| self.demand_control_bits(id, kind)) };
        self.ed.replace(id, value);
        fold("x86-intrinsic", id)
    }

    /// A control that is not constant is still read only in some bits.
    fn demand_control_bits(&mut self, id: InstId, kind: Kind) -> Option<Fold> {
        let (count, width) =
            self.shape(self.ed[id].ty).filter(|&(count, width)| count.is_power_of_two() && width <= 64)?;
        let bits = match kind {
            Kind::ShuffleBytes => 0x8f,
            Kind::PermuteInHalves if width == 64 => 2,
            Kind::PermuteInHalves => 3,
            Kind::Permute => count - 1,
            Kind::PermuteTwo => 2 * count - 1,
            _ => return None,
        };
        let control = Call::arg_position(1);
        let changed = control < self.ed.operands(id).len() && self.demand_bits_of(id, control, bits.into());
        if changed { fold("demanded-bits", id) } else { None }
    }

    /// The argument whose lanes, all but the lowest, a call hands on.
    pub(in super::super) fn passed_through(&self, id: InstId) -> Option<Value> {
        let &first = self.ed.args(id).first().filter(|&&first| self.ed.ty(first) == self.ed[id].ty)?;
        matches!(self.x86_kind(id)?, Kind::Low(_)).then_some(first)
    }

    /// The lanes of one argument that the demanded lanes of a call depend on.
    pub(in super::super) fn lanes_read_by_target(&self, id: InstId, index: usize, demanded: u128) -> Option<u128> {
        use Kind::*;
        let args = self.ed.args(id);
        let (count, width) = self.shape(self.ed.ty(*args.get(index)?))?;
        let is_lanewise = self.lanes(self.ed[id].ty) == Some(count);
        Some(match (self.x86_kind(id)?, index) {
            (Shift(_, Count::Low), 1) | (ExtractField | InsertField, 0) => low_mask(64u32.div_ceil(width)),
            (Shift(..) | Blend | TernaryLogic, _) | (ShuffleBytes | PermuteInHalves | Permute | PermuteTwo, 1)
                if is_lanewise =>
            {
                demanded
            }
            (ExtractField, 1) => low_mask(16u32.div_ceil(width)),
            (InsertField, 1) if args.len() == 4 => low_mask(64u32.div_ceil(width)),
            (Low(true), 0) => demanded,
            (Low(false), 0) => demanded & !1,
            (Low(_) | FromLow, _) => 1,
            (Pack(_), 0 | 1) if matches!(width, 16 | 32) && self.lanes(self.ed[id].ty) == Some(2 * count) => {
                let group = 128 / width;
                let target = |lane: u32| lane / group * 2 * group + index as u32 * group + lane % group;
                (0..count).fold(0, |all, lane| all | (demanded.unbounded_shr(target(lane)) & 1) << lane)
            }
            _ => return None,
        })
    }

    /// XOP's comparisons, whose predicate is in the name or else in a third argument.
    fn x86_compare(&mut self, id: InstId, name: &str) -> Option<Value> {
        use IntPredicate::*;
        const NAMES: [&str; 8] = ["lt", "le", "gt", "ge", "eq", "ne", "false", "true"];
        let (&[a, b], control) = self.ed.args(id).split_first_chunk()?;
        let ty = self.ed[id].ty;
        if self.int_width(ty).is_none() || !self.are_all(ty, &[a, b]) {
            return None;
        }
        let named = NAMES.iter().position(|stem| name.starts_with(stem));
        let code = named.or_else(|| Some(self.module.as_u64(*control.first()?)? as usize % 8))?;
        let Some(&predicate) = [Slt, Sle, Sgt, Sge, Eq, Ne].get(code) else {
            return Some(self.module.int(ty, 6 - code as i64));
        };
        let is_unsigned = name[named.map_or(0, |code| NAMES[code].len())..].starts_with('u');
        let truth = self.builder().icmp(if is_unsigned { predicate.unsigned() } else { predicate }, a, b);
        Some(self.builder().cast(Op::SExt, truth, ty))
    }
}
