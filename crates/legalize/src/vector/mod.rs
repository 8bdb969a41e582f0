//! Vectors. Each operation tries three ways in turn: the machine's own instruction on each register, an expansion into
//! other vector operations, and one scalar operation for each lane, which always works.

mod arithmetic;
mod cast;
mod constant;
mod idiom;
mod interleave;
mod intrinsic;
mod lanes;
mod mask;
mod memory;
mod multiply;
mod pack;
mod passing;
mod shuffle;
pub mod structures;

use ir::fold::{GepStep, gep_steps};
use ir::{Builder, Flags, Intrinsic, Op, Type, TypeData, Value, VectorType};

pub use self::idiom::Facts;
use crate::VectorOp;
use crate::rewriter::{Rewriter, Values};
use crate::shape::Shape;

/// The width of the narrowest vector register.
const NARROW: u32 = 128;

impl Rewriter<'_> {
    pub fn vector_type(&self, vector: VectorType) -> Type {
        self.module.types.intern(TypeData::Vector(vector))
    }

    pub fn lane_count(&self, vector: Value) -> usize {
        self.element_count(self.ty(vector)) as usize
    }

    /// The type of each register that holds a vector, unless it is a mask or is held lane by lane.
    fn register_type(&self, ty: Type) -> Option<VectorType> {
        match self.vector_shape(self.module.types.as_vector(ty)?) {
            Shape::Registers { part, .. } => Some(part),
            _ => None,
        }
    }

    fn lane_bits(&self, vector: VectorType) -> u32 {
        self.module.types.scalar_bits(vector.element).unwrap_or(0)
    }

    /// `register` itself, and then half of it if that is a register too.
    fn register_and_half(&self, register: VectorType) -> impl Iterator<Item = VectorType> {
        let is_wide = register.lanes * self.lane_bits(register) > NARROW;
        [register, VectorType { lanes: register.lanes / 2, ..register }].into_iter().take(1 + usize::from(is_wide))
    }

    /// The registers of `lanes` lanes each that hold a vector.
    fn registers(&self, vector: Value, lanes: u32) -> Values {
        let parts = self.parts(vector);
        (0..self.lane_count(vector).div_ceil(lanes as usize)).map(|index| self.register(&parts, lanes, index)).collect()
    }

    /// One of those, given the vector's parts.
    fn register(&self, parts: &[Value], lanes: u32, index: usize) -> Value {
        if self.lane_count(parts[0]) == lanes as usize { parts[index] } else { self.half(parts[index / 2], index % 2) }
    }

    /// The vector whose bits are in these registers, which are of its parts' size or half that.
    fn vector_in(&self, ty: Type, registers: &[Value]) -> Value {
        let (types, part_types) = (&self.module.types, self.part_types(ty));
        let per_part = if types.bits(self.ty(registers[0])) == types.bits(part_types[0]) { 1 } else { 2 };
        let part = |(registers, ty): (&[Value], Type)| match *registers {
            [whole] if per_part == 1 => self.bitcast(whole, ty),
            [low, high] => self.bitcast(self.join_halves(low, high), ty),
            _ => self.bitcast(self.join_halves(registers[0], self.module.poison(self.ty(registers[0]))), ty),
        };
        self.join(ty, &registers.chunks(per_part).zip(part_types).map(part).collect::<Values>())
    }

    /// The widest register type in which the machine does `op` to the lanes of `vector`.
    fn native_register(&self, op: VectorOp, vector: Value) -> Option<VectorType> {
        let register = self.register_type(self.ty(vector)).filter(|part| part.element == self.lane_type(vector))?;
        self.register_and_half(register).find(|&register| self.subset.machine.has_vector_op(op, register, register))
    }

    /// Does `op` register by register, if the machine can. All lanes are as wide as those of the last vector operand.
    fn native(&self, op: VectorOp, ty: Type, operands: &[Value]) -> Option<Value> {
        self.native_with(op, Flags::empty(), ty, operands)
    }

    /// The same, with those of `flags` that give the selector a choice.
    fn native_with(&self, op: VectorOp, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
        let flags = flags & (Flags::CONTRACT | Flags::NSZ | Flags::NNAN);
        let is_vector = |operand: &&Value| self.ty(**operand).is_vector();
        let register = self.native_register(op, *operands.iter().rfind(is_vector)?)?;
        let result = self.vector_type(VectorType { element: self.module.types.scalar(ty), ..register });
        let count = self.element_count(ty).div_ceil(register.lanes.into()) as usize;
        let split = |operand| {
            if is_vector(&operand) {
                self.registers(*operand, register.lanes)
            } else {
                Values::from_elem(*operand, count)
            }
        };
        let results = transpose(count, operands.iter().map(split), |operands| match op {
            VectorOp::Inst(op) if let Some(folded) = self.fold(op, result, operands) => folded,
            VectorOp::Inst(op) | VectorOp::UniformShift(op) => self.insert(op, flags, result, operands),
            VectorOp::Intrinsic(intrinsic) => self.insert_intrinsic(intrinsic, &[result], result, operands),
        });
        Some(self.vector_in(ty, &results))
    }

    /// An intrinsic that the machine has, and that turns two vectors of whole registers into one with lanes of `lane`.
    fn widening(&self, intrinsic: Intrinsic, a: Value, b: Value, lane: Type) -> Value {
        let register = self.native_register(VectorOp::Intrinsic(intrinsic), a).expect("the machine has been asked");
        let ratio = lane.int_width().expect("an integer") / self.width(a);
        let ty = self.module.types.vector(register.lanes / ratio, lane);
        let pairs = self.registers(a, register.lanes).into_iter().zip(self.registers(b, register.lanes));
        let results: Values = pairs.map(|(a, b)| self.insert_intrinsic(intrinsic, &[ty], ty, &[a, b])).collect();
        self.vector_in(self.module.types.vector(self.lane_count(a) as u32 / ratio, lane), &results)
    }

    /// Applies `each` to the operands' first lanes, then to their second, and so on. A scalar stands in every lane.
    pub fn map_lanes(&self, count: usize, operands: &[Value], each: impl Fn(&[Value]) -> Value) -> Values {
        let spread = |&operand| {
            if self.ty(operand).is_vector() { self.lanes(operand) } else { Values::from_elem(operand, count) }
        };
        transpose(count, operands.iter().map(spread), each)
    }

    pub fn vector_op(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let is_by_lane = |ty| matches!(self.shape(ty), Shape::Lanes(_));
        let whole = match op {
            Op::ExtractElement => return self.extract_element(operands[0], operands[1]),
            Op::InsertElement => return self.insert_element(operands[0], operands[1], operands[2]),
            Op::ShuffleVector => {
                let index = |&index| self.module.as_u64(index).map(|index| index as usize);
                return self.permute(
                    operands[0],
                    operands[1],
                    &Vec::from_iter(self.lanes(operands[2]).iter().map(index)),
                );
            }
            _ if is_by_lane(ty) || operands.iter().any(|&operand| is_by_lane(self.ty(operand))) => None,
            _ if let Some(folded) = self.fold_lanes(op, ty, operands) => Some(folded),
            Op::Gep(source) => self.vector_address(source, ty, operands),
            Op::Select => Some(self.blend(flags, operands[0], operands[1], operands[2])),
            _ if op.is_cast() => self.vector_cast(op, flags, operands[0], self.module.types.scalar(ty)),
            _ if self.is_mask(self.ty(operands[0])) => Some(self.mask_op(op, operands[0], operands[1])),
            _ => self.vector_arithmetic(op, flags, operands),
        };
        whole.unwrap_or_else(|| {
            let (lane, count) = (self.module.types.scalar(ty), self.element_count(ty) as usize);
            self.vector_of(ty, &self.map_lanes(count, operands, |lanes| self.emit(op, flags, lane, lanes)))
        })
    }

    /// A `getelementptr`, as a sum of integers.
    fn vector_address(&self, source: Type, ty: Type, operands: &[Value]) -> Option<Value> {
        let (word, types) = (self.subset.word, &self.module.types);
        let words = types.with_scalar(ty, word);
        let spread = |value| if self.ty(value).is_vector() { value } else { self.splat(words, value) };
        let (mut sum, mut constant) = (spread(self.bits(operands[0])), 0i64);
        for step in gep_steps(self.module, source, &operands[1..]) {
            match step {
                GepStep::Offset(offset) => constant = constant.wrapping_add(offset),
                GepStep::Scaled(index, size) => {
                    let index = self.sext(index, word);
                    sum = self.add(sum, spread(self.mul(index, self.like(index, size as i64))));
                }
                GepStep::Unknown => return None,
            }
        }
        Some(self.bits_as(self.add(sum, self.like(sum, constant)), types.scalar(ty)))
    }
}

/// Applies `each` to the first values of all the lists, then to the second, and so on.
fn transpose(count: usize, lists: impl Iterator<Item = Values>, each: impl Fn(&[Value]) -> Value) -> Values {
    let lists: smallvec::SmallVec<[Values; 3]> = lists.collect();
    (0..count).map(|index| each(&lists.iter().map(|list| list[index]).collect::<Values>())).collect()
}
