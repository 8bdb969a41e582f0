//! Looks at a function's vector arithmetic before any of it is rewritten.
//!
//! One pass in layout order finds the [`Range`] of each vector of integers, and how its low bits could be computed in
//! narrower lanes. A value that comes later in that order, as one that reaches a phi may, is simply unknown.

use ir::Intrinsic::{Abs, Ctlz, Ctpop, Cttz, VectorReduceAdd};
use ir::{BlockId, Function, InstId, Intrinsic, Module, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::range::Range;
use super::step::Step;

/// The widths that lanes are narrowed to.
pub const WIDTHS: [u32; 3] = [8, 16, 32];
/// The most instructions that are redone in narrow lanes for the sake of one. This keeps the time linear.
const MOST_STEPS: u32 = 128;
/// How far back the range of a scalar is traced.
const SCALAR_DEPTH: u32 = 3;

struct Fact {
    range: Range,
    block: Option<BlockId>,
    /// Its uses by other arithmetic on vectors.
    uses: u32,
    /// For each of [`WIDTHS`], the last step and the number of all, if no wide register of the block is needed.
    steps: [Option<(Step, u32)>; 3],
}

/// What is known of the input.
#[derive(Default)]
pub struct Facts {
    /// Whether the function is optimised and computes with vectors. If not, nothing else is filled in.
    pub has_vectors: bool,
    values: FxHashMap<InstId, Fact>,
    /// The vectors of which nothing matters but the sum of their lanes.
    summed: FxHashSet<InstId>,
    /// The insertions that another in the same block goes on from.
    inserted_into: FxHashSet<InstId>,
}

/// An instruction of the input, with a call of an intrinsic taken apart.
#[derive(Clone, Copy)]
pub enum Node {
    Unary(Op, Value),
    Binary(Op, Value, Value),
    Select(Value, Value, Value),
    /// With its first argument and its second, or its first again.
    Call(Intrinsic, Value, Value),
    /// A vector with this scalar in every lane.
    Splat(Value),
    Other,
}

impl Node {
    pub fn of(module: &Module, f: &Function, value: Value) -> Self {
        let Some(id) = value.as_local() else { return Self::Other };
        match (f[id].op, f.operands(id)) {
            (op, &[operand]) if op.is_cast() || op == Op::FNeg => Self::Unary(op, operand),
            (op, &[left, right]) if op.is_binary() || matches!(op, Op::ICmp(_)) => Self::Binary(op, left, right),
            (Op::Select, &[condition, yes, no]) => Self::Select(condition, yes, no),
            (Op::Call(_), _) => match (f.intrinsic(module, id), f.args(id)) {
                (Some(intrinsic @ (Abs | Ctpop | Ctlz | Cttz | VectorReduceAdd)), &[first, ..]) => {
                    Self::Call(intrinsic, first, first)
                }
                (Some(intrinsic), &[first, second]) => Self::Call(intrinsic, first, second),
                _ => Self::Other,
            },
            (Op::ShuffleVector, &[first, _, mask]) if module.is_zero(mask) => {
                let insertion = first.as_local().filter(|&id| f[id].op == Op::InsertElement);
                match insertion.map(|id| f.operands(id)) {
                    Some(&[_, lane, index]) if module.is_zero(index) => Self::Splat(lane),
                    _ => Self::Other,
                }
            }
            _ => Self::Other,
        }
    }
}

/// Whether a vector has lanes of this type in registers.
pub fn is_register_lane(lane: Type) -> bool {
    matches!(lane, Type::I8 | Type::I16 | Type::I32 | Type::I64)
}

impl Facts {
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.has_vectors) {
            self.values.clear();
            self.summed.clear();
            self.inserted_into.clear();
        }
    }

    /// `illegal` has all arithmetic on vectors.
    pub fn survey(&mut self, module: &Module, f: &Function, illegal: &[InstId]) {
        let mut has_sums = false;
        for &id in illegal {
            let is_vector = |&operand: &Value| f.type_of(module, operand).is_vector();
            self.has_vectors |= f[id].ty.is_vector() || f.operands(id).iter().any(is_vector);
            for used in f.operands(id).iter().filter_map(|operand| operand.as_local()) {
                if let Some(fact) = self.values.get_mut(&used) {
                    fact.uses += 1;
                }
            }
            if f[id].op == Op::InsertElement
                && let Some(earlier) =
                    f.operand(id, 0).as_local().filter(|&earlier| f.block_of(earlier) == f.block_of(id))
            {
                self.inserted_into.insert(earlier);
            }
            has_sums |= f.intrinsic(module, id) == Some(VectorReduceAdd);
            if f[id].ty.is_vector() && is_register_lane(module.types.scalar(f[id].ty)) {
                let fact = Survey { module, f, facts: self }.fact(id);
                self.values.insert(id, fact);
            }
        }
        if has_sums {
            self.find_sums(module, f);
        }
    }

    /// Starts from all vectors of integers, and strikes out those whose single lanes something can see.
    fn find_sums(&mut self, module: &Module, f: &Function) {
        let passes_sums = |id: InstId| f[id].ty.is_vector() && matches!(f[id].op, Op::Add | Op::Sub | Op::Phi);
        let locals = |id: InstId| f.operands(id).iter().filter_map(|operand| operand.as_local());
        let mut seen = Vec::new();
        for id in f.all_insts() {
            if f[id].ty.is_vector() {
                self.summed.insert(id);
            }
            if !passes_sums(id) && f.intrinsic(module, id) != Some(VectorReduceAdd) {
                seen.extend(locals(id).filter(|&used| f[used].ty.is_vector()));
            }
        }
        while let Some(id) = seen.pop() {
            if self.summed.remove(&id) && passes_sums(id) {
                seen.extend(locals(id));
            }
        }
    }

    pub fn is_inserted_into(&self, id: InstId) -> bool {
        self.inserted_into.contains(&id)
    }

    pub fn is_summed(&self, id: InstId) -> bool {
        self.summed.contains(&id)
    }

    /// Whether a value is likely to be needed even if one user does without it.
    pub fn is_shared(&self, value: Value) -> bool {
        self.fact(value).is_none_or(|fact| fact.uses > 1)
    }

    /// The block that held a vector of integers.
    pub fn block_of(&self, value: Value) -> Option<BlockId> {
        self.fact(value)?.block
    }

    fn fact(&self, value: Value) -> Option<&Fact> {
        self.values.get(&value.as_local()?)
    }

    /// The last step in computing a value in lanes of `width` bits for a user in `block`, with the number of all.
    pub fn step(&self, value: Value, width: u32, block: Option<BlockId>) -> Option<(Step, u32)> {
        let fact = self.fact(value)?;
        let (step, count) = fact.steps[WIDTHS.iter().position(|&known| known == width)?]?;
        (fact.block == block || step.is_leaf()).then_some((step, count))
    }
}

/// The input, and what is known of it so far.
#[derive(Clone, Copy)]
pub struct Survey<'a> {
    pub module: &'a Module,
    pub f: &'a Function,
    pub facts: &'a Facts,
}

impl Survey<'_> {
    pub fn node(self, value: Value) -> Node {
        Node::of(self.module, self.f, value)
    }

    pub fn width(self, value: Value) -> u32 {
        self.module.types.scalar_bits(self.f.type_of(self.module, value)).unwrap_or(0)
    }

    /// A constant that is the same in every lane, read as signed.
    pub fn number(self, value: Value) -> Option<i128> {
        self.module.as_i64(self.module.splat_lane(value).unwrap_or(value)).map(i128::from)
    }

    /// A constant amount that lanes like this one's can be shifted by.
    pub fn amount(self, value: Value) -> Option<u32> {
        u32::try_from(self.number(value)?).ok().filter(|&amount| amount < self.width(value))
    }

    /// The range of a vector whose lanes have at most 64 bits.
    pub fn range(self, value: Value) -> Range {
        self.range_within(value, 0)
    }

    /// The number of steps that bring a value into lanes of `width` bits for a user in `block`, if that is worth doing.
    /// What comes from another block is narrowed outside the user's loop.
    pub fn steps_to_narrow(self, value: Value, width: u32, block: Option<BlockId>) -> Option<u32> {
        if let Some((_, count)) = self.facts.step(value, width, block) {
            return Some(count);
        }
        let Some(id) = value.as_local() else { return Some(0) };
        let home = self.facts.block_of(value).or(self.f.block_of(id));
        let is_outside = home != block && home.is_some() && self.range(value) != Range::any(self.width(value));
        (is_outside || self.width(value) <= width).then_some(1)
    }

    fn fact(self, id: InstId) -> Fact {
        let block = self.f.block_of(id);
        let count = |step: Step, width: u32| {
            let mut count = 1;
            for operand in step.narrowed_operands() {
                count += self.steps_to_narrow(operand, width, block)?;
            }
            if let Step::Pack { source, .. } = step {
                count +=
                    WIDTHS.iter().filter_map(|&wider| self.steps_to_narrow(source, wider, block)).max().unwrap_or(0);
            }
            (count <= MOST_STEPS).then_some((step, count))
        };
        let steps = WIDTHS.map(|width| count(self.step(id.into(), width)?, width));
        Fact { range: self.derive_range(id, SCALAR_DEPTH), block, uses: 0, steps }
    }

    fn range_within(self, value: Value, depth: u32) -> Range {
        let any = Range::any(self.width(value));
        match value.as_local() {
            None => self.constant_range(value).unwrap_or(any),
            Some(id) if depth > 0 && self.f[id].ty.is_int() => self.derive_range(id, depth - 1),
            Some(_) => self.facts.fact(value).map_or(any, |fact| fact.range),
        }
    }

    fn constant_range(self, value: Value) -> Option<Range> {
        if let Some(number) = self.number(value) {
            return Some(Range::only(number));
        }
        let mut range: Option<Range> = None;
        for index in 0..self.module.types.element_count(self.module.type_of(value))? {
            let lane = self.module.element(value, index)?;
            if !self.module.is_poison(lane) {
                let lane = Range::only(self.number(lane)?);
                range = Some(range.map_or(lane, |range| range.union(lane)));
            }
        }
        range
    }

    /// The range of an instruction's result, from those of its operands. Scalars are traced `depth` further back.
    fn derive_range(self, id: InstId, depth: u32) -> Range {
        let width = self.width(id.into());
        let range = |value| self.range_within(value, depth);
        let read = |value, signed| range(value).read(self.width(value), signed);
        let result = match self.node(id.into()) {
            Node::Splat(lane) => range(lane),
            Node::Unary(op @ (Op::ZExt | Op::SExt), source) => read(source, op == Op::SExt),
            Node::Unary(Op::Trunc, source) if self.width(source) <= 64 => range(source),
            Node::Select(_, yes, no) => range(yes).union(range(no)),
            Node::Binary(Op::Add, left, right) => range(left).plus(range(right)),
            Node::Binary(Op::Sub, left, right) => range(left).plus(range(right).negated()),
            Node::Binary(Op::Mul, left, right) => range(left).times(range(right)),
            Node::Binary(Op::And, left, right) => Range::up_to(read(left, false).most.min(read(right, false).most)),
            Node::Binary(Op::Or | Op::Xor, left, right) => {
                let most = read(left, false).most.max(read(right, false).most);
                Range::up_to((1 << (128 - most.leading_zeros())) - 1)
            }
            Node::Binary(op @ (Op::Shl | Op::LShr | Op::AShr), source, amount) => match (op, self.amount(amount)) {
                (Op::Shl, Some(amount)) => range(source).times(Range::only(1 << amount)),
                (Op::Shl, None) => Range::any(width),
                (_, Some(amount)) => read(source, op == Op::AShr).map(|number| number >> amount),
                (_, None) => read(source, op == Op::AShr).union(Range::only(0)),
            },
            Node::Binary(op @ (Op::UDiv | Op::SDiv | Op::URem | Op::SRem), dividend, divisor)
                if let Some(divisor @ 1..) = self.number(divisor) =>
            {
                let dividend = read(dividend, matches!(op, Op::SDiv | Op::SRem));
                if matches!(op, Op::UDiv | Op::SDiv) {
                    dividend.map(|number| number / divisor)
                } else {
                    dividend.union(Range::only(0)).map(|number| number.clamp(1 - divisor, divisor - 1))
                }
            }
            Node::Call(intrinsic, left, right) => match intrinsic {
                Intrinsic::Smin => read(left, true).zip(read(right, true), i128::min),
                Intrinsic::Smax => read(left, true).zip(read(right, true), i128::max),
                Intrinsic::Umin => read(left, false).zip(read(right, false), i128::min),
                Intrinsic::Umax => read(left, false).zip(read(right, false), i128::max),
                Intrinsic::UsubSat => Range::up_to(read(left, false).most),
                Abs => Range::up_to(read(left, true).most.max(-read(left, true).least)),
                Ctpop | Ctlz | Cttz => Range::up_to(width.into()),
                _ => Range::any(width),
            },
            _ if matches!(self.f[id].op, Op::ShuffleVector | Op::InsertElement) => {
                let sources = self.f.operands(id)[..2].iter().filter(|&&source| !self.module.is_poison(source));
                sources.map(|&source| range(source)).reduce(Range::union).unwrap_or(Range::any(width))
            }
            _ => Range::any(width),
        };
        result.wrapped(width)
    }
}
