//! Arithmetic on floats, and conversions, as long as they round in the processor's own mode.

use ir::IntPredicate::Slt;
use ir::{Builder, Intrinsic, Op, Type, Value};

use super::Expansion;

/// The last argument of most of these, unless they ask for another rounding.
const CURRENT_MODE: i64 = 4;
/// What may stand there instead if nothing is rounded. The exceptions that it would suppress are raised all the same.
const NO_EXCEPTIONS: i64 = 8;

impl Expansion<'_, '_> {
    /// Whether the real instruction would keep quiet about an exception that its expansion raises.
    pub(super) fn suppresses_exceptions(&self, operation: &str, args: &[Value]) -> bool {
        let words = Vec::from_iter(operation.split('.'));
        let (mask, mode) = match (&*words, args) {
            (["max" | "min", _], &[_, _, mode]) => (None, Some(mode)),
            (["mask", "cmp" | "rndscale", "ps" | "pd"], &[_, _, _, mask, ref mode @ ..]) => {
                (Some(mask), mode.first().copied())
            }
            (["mask", "vcvtps2ph"], &[_, how, _, mask]) => (Some(mask), Some(how)),
            (["mask", name], &[_, _, mask, mode]) if name.contains("cvt") => (Some(mask), Some(mode)),
            _ => return false,
        };
        let is_partial = |mask: Value| {
            let lane = if self.ty(mask).is_vector() { self.module().splat_lane(mask) } else { Some(mask) };
            !lane.and_then(|lane| self.module().as_int(lane)).is_some_and(|bits| bits.is_all_ones())
        };
        let is_quiet = |mode| self.module().as_u64(mode).is_none_or(|mode| mode & NO_EXCEPTIONS as u64 != 0);
        mask.is_some_and(is_partial) || mode.is_some_and(is_quiet)
    }

    pub(super) fn float_operation(&self, words: &[&str], ty: Type, args: &[Value]) -> Option<Value> {
        let (&first, &mode) = (args.first()?, args.last()?);
        let (source, lane) = (self.ty(first), self.lane_type(first));
        let rounds_as_usual = mode == self.i32(CURRENT_MODE);
        let is_plain = |mode: &[Value]| mode.iter().all(|&mode| mode == self.i32(CURRENT_MODE));
        let has_format =
            |format| self.are_vectors(source, if format == "ps" { Type::FLOAT } else { Type::DOUBLE }, &[]);
        let computes = |values: &[Value]| lane.is_float() && values.iter().all(|&value| self.ty(value) == source);
        let is_narrow = source.is_vector() && self.size(source) == 16;
        match (words, args) {
            ([name @ ("max" | "min"), format], &[a, b, _]) if rounds_as_usual || mode == self.i32(NO_EXCEPTIONS) => {
                self.older(&format!("avx.{name}.{format}.256"), ty, &[a, b])
            }
            ([name, "ps" | "pd"], &[a, b, _]) if rounds_as_usual && computes(&[b]) => {
                let ops = [("add", Op::FAdd), ("sub", Op::FSub), ("mul", Op::FMul), ("div", Op::FDiv)];
                ops.into_iter().find(|(known, _)| known == name).map(|(_, op)| self.binary(op, a, b))
            }
            (["sqrt", _], &[a, _]) if rounds_as_usual && computes(&[]) => Some(self.compute(Intrinsic::Sqrt, &[a])),
            (["vfmadd", _], &[a, b, c, _]) if rounds_as_usual && computes(&[b, c]) => {
                Some(self.compute(Intrinsic::Fma, &[a, b, c]))
            }
            (["vfmaddsub", format], &[a, b, c, _]) if rounds_as_usual => {
                self.older(&format!("fma.vfmaddsub.{format}.256"), ty, &[a, b, c])
            }
            (["mask", "cmp", format @ ("ps" | "pd")], &[a, b, predicate, mask, ref rest @ ..])
                if has_format(*format) && (is_plain(rest) || mode == self.i32(NO_EXCEPTIONS)) =>
            {
                let narrow = if *format == "ps" { "sse.cmp.ps" } else { "sse2.cmp.pd" };
                let name = if is_narrow { narrow.into() } else { format!("avx.cmp.{format}.256") };
                let predicate = self.module().int(Type::I8, self.module().as_u64(predicate)? as i64);
                let holds = self.icmp_to(Slt, self.bits(self.older(&name, source, &[a, b, predicate])?), 0);
                Some(self.and(holds, self.lanes_of_mask(mask, self.lane_count(a))?))
            }
            // The upper bits of the immediate would keep some of the fraction.
            (["mask", "rndscale", format @ ("ps" | "pd")], &[a, how, otherwise, mask, ref rest @ ..])
                if is_plain(rest) && self.module().as_u64(how)? < 16 =>
            {
                let name = if is_narrow { format!("sse41.round.{format}") } else { format!("avx.round.{format}.256") };
                self.merged(self.older(&name, source, &[a, how])?, otherwise, mask)
            }
            (["mask", "vcvtps2ph"], &[a, how, otherwise, mask]) if has_format("ps") => {
                let halves = self.module().types.vector(self.lane_count(a).max(8) as u32, Type::I16);
                let halves =
                    self.older(if is_narrow { "vcvtps2ph.128" } else { "vcvtps2ph.256" }, halves, &[a, how])?;
                self.merged(self.slice(halves, 0, self.lane_count(a)), otherwise, mask)
            }
            (["mask", name], &[a, otherwise, mask, _]) if rounds_as_usual && source.is_vector() => {
                self.merged(self.converted(name, a)?, otherwise, mask)
            }
            _ => None,
        }
    }

    fn converted(&self, name: &str, a: Value) -> Option<Value> {
        let (older, lane) = match (name, self.lane_type(a)) {
            ("cvtps2pd", Type::FLOAT) => return Some(self.cast_lanes(Op::FpExt, a, Type::DOUBLE)),
            ("vcvtph2ps", Type::I16) => {
                return Some(self.cast_lanes(Op::FpExt, self.cast_lanes(Op::Bitcast, a, Type::HALF), Type::FLOAT));
            }
            ("cvtpd2ps", Type::DOUBLE) => ("avx.cvt.pd2.ps.256", Type::FLOAT),
            ("cvtps2dq", Type::FLOAT) => ("avx.cvt.ps2dq.256", Type::I32),
            ("cvtpd2dq", Type::DOUBLE) => ("avx.cvt.pd2dq.256", Type::I32),
            ("cvttps2dq", Type::FLOAT) => ("avx.cvtt.ps2dq.256", Type::I32),
            ("cvttpd2dq", Type::DOUBLE) => ("avx.cvtt.pd2dq.256", Type::I32),
            _ => return None,
        };
        self.older(older, self.with_lanes(a, lane), &[a])
    }
}
