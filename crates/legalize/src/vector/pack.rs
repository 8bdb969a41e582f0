//! Narrowing lanes. A machine's packs saturate, so a plain truncation first makes each lane fit.

use ir::Intrinsic::{self, PackSigned, PackUnsigned, Smax, Smin};
use ir::{ApInt, Builder, Flags, Op, Type, Value, VectorType};

use super::NARROW;
use crate::VectorOp;
use crate::rewriter::{Rewriter, Values};

impl Rewriter<'_> {
    pub(super) fn truncate_lanes(&self, a: Value, lane: Type, flags: Flags) -> Value {
        let (from, width) = (self.width(a), lane.int_width().expect("an integer"));
        let is_one_register = self.lane_count(a) as u32 * from <= NARROW;
        let fits = flags.intersects(Flags::NSW | Flags::NUW) && from == 2 * width;
        let unzips = self.subset.can.unzips;
        if is_one_register && self.looks_up_bytes() && !fits && !unzips {
            return self.low_parts(a, lane);
        }
        if unzips || !self.has_pack(PackSigned, from) {
            let halved = self.low_parts(a, Type::int(from / 2));
            return if from == 2 * width {
                halved
            } else {
                self.emit(Op::Trunc, flags, self.with_lanes(a, lane), &[halved])
            };
        }
        if flags.contains(Flags::NSW) {
            self.pack(a, width, PackSigned)
        } else if !self.has_pack(PackUnsigned, 2 * width) {
            self.pack(self.ashr_by(self.shl_by(a, from - width), from - width), width, PackSigned)
        } else if flags.contains(Flags::NUW) {
            self.pack(a, width, PackUnsigned)
        } else {
            self.pack(self.and(a, self.like(a, (1 << width) - 1)), width, PackUnsigned)
        }
    }

    /// The nearest number to each signed lane of at most 32 bits that fits `lane`, read as `signed` or not.
    pub(super) fn saturate_lanes(&self, a: Value, lane: Type, signed: bool) -> Value {
        let (width, last) = (lane.int_width().expect("an integer"), if signed { PackSigned } else { PackUnsigned });
        if self.has_pack(PackSigned, self.width(a)) && self.has_pack(last, 2 * width) {
            return self.pack(a, width, last);
        }
        if signed {
            return self.saturate(a, lane, true);
        }
        let most = self.pattern(a, |wide| ApInt::low_bits(wide, width));
        self.trunc(self.compute(Smin, &[self.compute(Smax, &[a, self.like(a, 0)]), most]), lane)
    }

    /// Truncates by a shuffle.
    fn low_parts(&self, a: Value, lane: Type) -> Value {
        let (count, ratio) = (self.lane_count(a), self.width(a) / lane.int_width().expect("an integer"));
        let all = self.bitcast(a, self.module.types.vector(count as u32 * ratio, lane));
        self.shuffle(all, all, (0..count).map(|index| index * ratio as usize))
    }

    fn has_pack(&self, pack: Intrinsic, from: u32) -> bool {
        self.packs_registers(pack, from, NARROW)
    }

    fn packs_registers(&self, pack: Intrinsic, from: u32, bits: u32) -> bool {
        let [source, result] = [from, from / 2].map(|width| VectorType {
            lanes: bits / width,
            element: Type::int(width),
            scalable: false,
        });
        self.subset.machine.has_vector_op(VectorOp::Intrinsic(pack), result, source)
    }

    /// Halves the lanes until they have `width` bits. The last step is `last`, and any before it are signed.
    fn pack(&self, mut a: Value, width: u32, last: Intrinsic) -> Value {
        while self.width(a) > width {
            let (mut from, mut registers) = (self.width(a), self.parts(a));
            let mut bits = self.lane_count(registers[0]) as u32 * from;
            if bits > NARROW && (registers.len() == 1 || !self.packs_registers(PackSigned, from, bits)) {
                (registers, bits) = (self.registers(a, NARROW / from), NARROW);
            }
            let mut merged = 1;
            while from > width && (merged == 1 || registers.len() > 1) {
                let pack = if from == 2 * width { last } else { PackSigned };
                let ty = self.module.types.vector(2 * bits / from, Type::int(from / 2));
                let pack = |pair: &[Value]| self.insert_intrinsic(pack, &[ty], ty, &[pair[0], pair[pair.len() - 1]]);
                (registers, from, merged) = (registers.chunks(2).map(pack).collect(), from / 2, 2 * merged);
            }
            if bits > NARROW {
                registers = registers.iter().map(|&register| self.in_order(register, merged)).collect::<Values>();
            }
            a = self.vector_in(self.with_lanes(a, Type::int(from)), &registers);
        }
        a
    }

    /// Mends a wide register into which `merged` others were packed. It has what was in all their low halves, and then
    /// what was in their high ones.
    fn in_order(&self, register: Value, merged: usize) -> Value {
        let run = self.lane_count(register) / (2 * merged);
        let source = |index: usize| (index / run % 2 * merged + index / run / 2) * run + index % run;
        self.shuffle(register, register, (0..self.lane_count(register)).map(source))
    }
}
