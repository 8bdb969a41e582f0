//! Which scalar operations have a vector form, and how that is written.

use ir::{Builder, Flags, Id, InstId, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use crate::{Cursor, Editor};

/// Whether vectors are made of this type.
pub fn is_lane_type(ty: Type) -> bool {
    matches!(ty, Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE | Type::PTR)
}

/// Whether an instruction has a form that does the same to each lane of its [inputs](Editor::lane_inputs).
pub fn is_lanewise(ed: &Editor<'_>, id: InstId) -> bool {
    use Intrinsic::*;
    match ed[id].op {
        Op::FNeg | Op::Freeze | Op::ICmp(_) | Op::FCmp(_) | Op::Select => true,
        Op::Call(site) if ed.call_site(site).bundles.is_empty() => matches!(
            ed.intrinsic(id),
            Some(
                Abs | Smax
                    | Smin
                    | Umax
                    | Umin
                    | Bswap
                    | Bitreverse
                    | Ctpop
                    | Ctlz
                    | Cttz
                    | Fshl
                    | Fshr
                    | SaddSat
                    | UaddSat
                    | SsubSat
                    | UsubSat
                    | FptosiSat
                    | FptouiSat
                    | Sqrt
                    | Fabs
                    | Copysign
                    | Fma
                    | Fmuladd
                    | Minnum
                    | Maxnum
                    | Minimum
                    | Maximum
                    | Minimumnum
                    | Maximumnum
                    | Floor
                    | Ceil
                    | Trunc
                    | Rint
                    | Nearbyint
                    | Round
                    | Roundeven
            )
        ),
        op => op.is_binary() || op.is_cast(),
    }
}

impl Editor<'_> {
    /// The operands of a lanewise instruction that become vectors with it.
    pub fn lane_inputs(&self, id: InstId) -> &[Value] {
        match self.intrinsic(id) {
            Some(Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz) => &self.args(id)[..1],
            Some(_) => self.args(id),
            None => self.operands(id),
        }
    }

    /// Writes a lanewise instruction anew, for vectors of its inputs. It makes no promise that `flags` does not.
    pub fn widened(&mut self, next: InstId, id: InstId, flags: Flags, ty: Type, inputs: &[Value]) -> Value {
        let value = match self.intrinsic(id) {
            Some(intrinsic) => {
                let mut args: SmallVec<[Value; 3]> = inputs.into();
                args.resize(self.args(id).len(), Value::FALSE);
                let is_conversion = matches!(intrinsic, Intrinsic::FptosiSat | Intrinsic::FptouiSat);
                let overloads = [ty, self.ty(inputs[0])];
                let call =
                    self.call_intrinsic(next, intrinsic, &overloads[..1 + usize::from(is_conversion)], ty, &args);
                self.set_flags(call, flags);
                call
            }
            None => self.insert_before(next, self[id].op, flags, ty, inputs),
        };
        self.copy_location(id, value);
        value.into()
    }
}

/// Builds vectors out of scalars and of other vectors.
pub trait Lanes: Builder {
    fn lane_count(&self, vector: Value) -> u32 {
        self.module().types.as_vector(self.ty(vector)).expect("it is a vector").lanes
    }

    fn extract(&self, vector: Value, lane: u32) -> Value {
        self.op(Op::ExtractElement, self.lane_type(vector), &[vector, self.i32(lane.into())])
    }

    fn insert(&self, vector: Value, value: Value, lane: u32) -> Value {
        self.op(Op::InsertElement, self.ty(vector), &[vector, value, self.i32(lane.into())])
    }

    fn poison_lanes(&self, lane: Type, lanes: u32) -> Value {
        self.module().poison(self.module().types.vector(lanes, lane))
    }

    fn splat(&self, value: Value, lanes: u32) -> Value {
        let empty = self.poison_lanes(self.ty(value), lanes);
        if value.is_constant() {
            return self.module().splat(self.ty(empty), value);
        }
        self.permute(self.insert(empty, value, 0), (0..lanes).map(|_| 0))
    }

    /// Picks lanes of two vectors of one type, counting through both.
    fn shuffle(&self, first: Value, second: Value, picks: impl IntoIterator<Item = u32>) -> Value {
        let picks: SmallVec<[u32; 32]> = picks.into_iter().collect();
        if picks.iter().copied().eq(0..self.lane_count(first)) {
            return first;
        }
        let (module, lanes) = (self.module(), picks.len() as u32);
        let mask: SmallVec<[Value; 32]> = picks.iter().map(|&pick| self.i32(pick.into())).collect();
        let mask = module.aggregate(module.types.vector(lanes, Type::I32), &mask);
        self.op(Op::ShuffleVector, module.types.vector(lanes, self.lane_type(first)), &[first, second, mask])
    }

    fn permute(&self, vector: Value, picks: impl IntoIterator<Item = u32>) -> Value {
        self.shuffle(vector, self.module().poison(self.ty(vector)), picks)
    }
}

impl Lanes for Cursor<'_, '_> {}

/// Code that is written to be priced, and may be taken back. It is all the instructions that are newer than this.
#[derive(Clone, Copy)]
pub struct Sketch {
    pub first: usize,
    /// The length of the editor's log before it.
    touched: usize,
}

impl Sketch {
    pub fn begin(ed: &Editor<'_>) -> Self {
        Self { first: ed.inst_capacity(), touched: ed.touched().len() }
    }

    /// In the order in which they were made.
    pub fn insts(self, ed: &Editor<'_>) -> impl DoubleEndedIterator<Item = InstId> {
        (self.first..ed.inst_capacity()).map(InstId::new).filter(|&id| !ed.is_erased(id))
    }

    /// Nothing older may use it.
    pub fn erase(self, ed: &mut Editor<'_>) {
        let insts: Vec<_> = self.insts(ed).rev().collect();
        ed.erase_all(&insts);
        ed.forget_touched(self.touched);
    }
}
