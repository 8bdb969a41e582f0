//! Checks that a function is in the legal subset, as the crate's documentation has it.
//!
//! The scan that finds work for the rewriter judges input. This judges output, which has forms of its own: a `ret` of
//! several parts, a `cmpxchg` of two words, and arithmetic on vectors.

use ir::{Function, InstId, Intrinsic, Op, OpClass, RmwOp, Type, Value, VectorType};

use crate::subset::Subset;
use crate::{Entry, Handler, VectorOp, is_computation};

/// An instruction that a selector must never see.
#[derive(Debug)]
pub struct Illegal {
    pub inst: InstId,
    pub why: &'static str,
}

pub fn run(subset: Subset, f: &Function, entry: &Entry) -> Result<(), Illegal> {
    let mut is_parameter = ir::IdVec::<InstId, bool>::default();
    is_parameter.reset(f.inst_capacity(), false);
    for &param in entry.params {
        is_parameter[param] = true;
        if !subset.passes(f[param].ty) {
            return Err(Illegal { inst: param, why: "the machine cannot pass this parameter" });
        }
    }
    let check = Check { subset, f };
    for id in f.all_insts() {
        let mut used = f.operands(id).iter().filter_map(|operand| operand.as_local());
        let why = if !used.all(|used| f.block_of(used).is_some() || is_parameter[used]) {
            "it uses a value that is not in the function"
        } else if !check.has_types(id) {
            "its result or an operand has an illegal type or is an illegal constant"
        } else if !check.has_operation(id) {
            "the machine lacks this operation"
        } else {
            continue;
        };
        return Err(Illegal { inst: id, why });
    }
    Ok(())
}

struct Check<'a> {
    subset: Subset<'a>,
    f: &'a Function,
}

impl Check<'_> {
    fn ty(&self, value: Value) -> Type {
        self.f.type_of(self.subset.module, value)
    }

    fn has_types(&self, id: InstId) -> bool {
        let (subset, inst, operands) = (self.subset, self.f[id], self.f.operands(id));
        let yields_fields = inst.op.call().is_some() || matches!(inst.op, Op::LandingPad(_) | Op::CmpXchg(..));
        let values = match inst.op {
            // These are not computed with: clauses, indices, a mask, the size of a slot and cases.
            Op::LandingPad(_) => &[],
            Op::ExtractValue => return subset.has_type(inst.ty) && subset.is_flat(self.ty(operands[0])),
            Op::ShuffleVector => &operands[..2],
            Op::Alloca(..) if operands[0].as_small_int().is_some() => &[],
            _ => operands,
        };
        (subset.has_type(inst.ty) || (yields_fields && subset.is_flat(inst.ty)))
            && values.iter().all(|&value| subset.has_value(self.f, value))
    }

    fn has_operation(&self, id: InstId) -> bool {
        let (subset, f, inst, operands) = (self.subset, self.f, self.f[id], self.f.operands(id));
        let is_on_vectors = inst.ty.is_vector() || operands.iter().any(|&operand| self.ty(operand).is_vector());
        let is_double = |value_type| value_type == Type::DOUBLE && subset.can.moves_doubles_atomically;
        match inst.op {
            Op::Ret => operands.iter().all(|&part| subset.returns(self.ty(part))),
            Op::ExtractValue => true,
            op if crate::funclet::concerns(op) => subset.target.is_windows(),
            Op::CmpXchg(..) if operands.len() == 5 => subset.can.has_double_cmpxchg,
            Op::Load(access) if access.is_atomic() && is_double(inst.ty) => true,
            Op::Load(access) if access.is_atomic() && inst.ty.is_vector() => subset.can.loads_vectors_atomically,
            Op::Store(access) if access.is_atomic() && is_double(self.ty(operands[0])) => true,
            Op::AtomicRmw(_, RmwOp::Xchg) => !inst.ty.is_float(),
            // The input's are expanded if that is quicker, but the machine has them all.
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem if !is_on_vectors => subset.has_arithmetic(inst.ty),
            op if op.call().is_some() => self.has_call(id, is_on_vectors),
            op if is_on_vectors
                && matches!(op.class(), OpClass::Binary | OpClass::Division | OpClass::Cast | OpClass::Pure) =>
            {
                self.has_vector_operation(id)
            }
            op => subset.has_inst(f, op, inst.ty, operands),
        }
    }

    fn has_call(&self, id: InstId, is_on_vectors: bool) -> bool {
        let (subset, inst, operands) = (self.subset, self.f[id], self.f.operands(id));
        match self.f.intrinsic(subset.module, id) {
            Some(Intrinsic::Other) if subset.handler_of(operands[0]) == Some(Handler::Expansion) => false,
            // The selector refuses by name those that it does not know.
            Some(Intrinsic::Other) => true,
            Some(intrinsic) if is_on_vectors && is_computation(intrinsic) => {
                let [result, source] = self.vector_types(id, self.f.args(id));
                let vector = if intrinsic == Intrinsic::MaskedStore { self.first_vector(id) } else { result };
                let source =
                    if matches!(intrinsic, Intrinsic::MaskedLoad | Intrinsic::MaskedStore) { vector } else { source };
                subset.machine.has_vector_op(VectorOp::Intrinsic(intrinsic), vector, source)
            }
            _ => subset.has_inst(self.f, inst.op, inst.ty, operands),
        }
    }

    fn first_vector(&self, id: InstId) -> VectorType {
        let types = &self.subset.module.types;
        self.f.operands(id).iter().find_map(|&operand| types.as_vector(self.ty(operand))).expect("it is on vectors")
    }

    /// The vector that an operation yields, and the last that it takes. Either stands in for the other.
    fn vector_types(&self, id: InstId, operands: &[Value]) -> [VectorType; 2] {
        let types = &self.subset.module.types;
        let result = types.as_vector(self.f[id].ty);
        let source = operands.iter().rev().find_map(|&operand| types.as_vector(self.ty(operand)));
        [result.or(source), source.or(result)].map(|vector| vector.expect("it is on vectors"))
    }

    fn has_vector_operation(&self, id: InstId) -> bool {
        let (subset, inst) = (self.subset, self.f[id]);
        let (module, operands) = (subset.module, self.f.operands(id));
        let has = |op| {
            let [result, source] = self.vector_types(id, operands);
            // A comparison is asked about by the lanes that it compares.
            let result = if matches!(inst.op, Op::ICmp(_) | Op::FCmp(_)) { source } else { result };
            subset.machine.has_vector_op(op, result, source)
        };
        match (inst.op, operands) {
            (Op::Freeze, _) => true,
            (Op::Bitcast, &[value]) => inst.ty.is_vector() && self.ty(value).is_vector() || !inst.ty.is_int(),
            (Op::Select, &[condition, ..]) if self.ty(condition) == Type::I1 => true,
            (Op::ExtractElement | Op::InsertElement, &[vector, .., index]) => {
                module.types.bits(self.ty(vector)) == Some(128) && module.as_u64(index).is_some()
            }
            (Op::ShuffleVector, &[first, _, mask]) if self.ty(first) == inst.ty => {
                let [ty, _] = self.vector_types(id, &[first]);
                let index = |lane| Some(module.as_u64(module.element(mask, lane)?)? as u8);
                subset.machine.has_shuffle(ty, &Vec::from_iter((0..ty.lanes.into()).map(index)))
            }
            // It takes one half, or joins two.
            (Op::ShuffleVector, _) => true,
            (op @ (Op::Shl | Op::LShr | Op::AShr), &[_, amount]) if self.ty(amount).is_int() => {
                has(VectorOp::UniformShift(op))
            }
            (op, _) => has(VectorOp::Inst(op)),
        }
    }
}
