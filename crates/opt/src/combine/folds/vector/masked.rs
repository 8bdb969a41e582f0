//! Masked loads and stores, gathers and scatters, whose mask is constant.

use ir::view::Call;
use ir::{Builder, InstId, Intrinsic, Value};

use crate::combine::{Combiner, Fold, fold};
use crate::memory::argument_align;

/// How far up the operands the demand of a mask flows.
const DEPTH: u32 = 4;

impl Combiner<'_, '_> {
    pub(in super::super) fn simplify_masked(&mut self, id: InstId, intrinsic: Intrinsic) -> Option<Fold> {
        let (module, ty, args) = (self.module, self.ed[id].ty, self.args::<3>(id)?);
        let writes = matches!(intrinsic, Intrinsic::MaskedStore | Intrinsic::MaskedScatter);
        let [address, mask, data] = if writes { [1, 2, 0] } else { [0, 1, 2] };
        let (pointer, value) = (args[address], args[data]);
        // A lane of the mask that is undef may be either.
        let lanes = self.lane_bits(args[mask]).unwrap_or_default();
        let having = |bit: bool| {
            lanes
                .iter()
                .rfold(0u128, |all, lane| all << 1 | u128::from(lane.as_ref().is_some_and(|x| x.is_one() == bit)))
        };
        let uniform = module.splat_lane(args[mask]);
        let is_all = |bit: bool| uniform == Some(Value::bool(bit)) || !lanes.is_empty() && having(!bit) == 0;
        if is_all(false) {
            return if writes { self.erase("empty-mask", id) } else { fold("empty-mask", value) };
        }
        let align = argument_align(self.ed, id, address);
        let is_row = matches!(intrinsic, Intrinsic::MaskedLoad | Intrinsic::MaskedStore);
        let target = if is_row { Some(pointer) } else { self.splat_scalar(pointer) };
        if let Some(target) = target
            && is_all(true)
        {
            if !writes {
                let loaded = self.builder().load(if is_row { ty } else { module.types.scalar(ty) }, target, align);
                return fold("full-mask", if is_row { loaded } else { self.splat(loaded, ty) });
            }
            let stored = match self.splat_scalar(value) {
                _ if is_row => value,
                Some(scalar) => scalar,
                None => self.extract(value, self.lanes_of(value)? - 1),
            };
            self.builder().store(stored, target, align);
            return self.erase("full-mask", id);
        }
        if let (Intrinsic::MaskedScatter, Some(target), Some(scalar)) = (intrinsic, target, self.splat_scalar(value))
            && having(true) != 0
        {
            self.builder().store(scalar, target, align);
            return self.erase("scatter-to-one-place", id);
        }
        let (active, idle) = (!having(false), !having(true));
        let changed = !lanes.is_empty()
            && (self.demand_lanes_of_operand(id, Call::arg_position(data), if writes { active } else { idle }, DEPTH)
                || self.demand_lanes_of_operand(id, Call::arg_position(address), active, DEPTH));
        if changed { fold("demanded-lanes", id) } else { None }
    }

    /// A select on the mask of a load only chooses what the idle lanes hold.
    pub(in super::super) fn select_of_masked(&mut self, id: InstId) -> Option<Fold> {
        let [condition, if_true, if_false] = self.operands(id)?;
        let suits = |&(loaded, other, truth): &(Value, Value, bool)| {
            let Some(load) = loaded.as_local().filter(|&load| self.ed.use_count(load) == 1) else { return false };
            if !matches!(self.ed.intrinsic(load), Some(Intrinsic::MaskedLoad | Intrinsic::MaskedGather))
                || !other.is_constant()
            {
                return false;
            }
            let [_, mask, idle] = self.args(load).unwrap_or([other; 3]);
            let is_refined = idle == other || self.module.is_undef_or_poison(idle) && self.ed.is_never_poison(other);
            self.ed.implied(mask, true, condition) == Some(truth)
                && (is_refined || self.ed.implied(condition, truth, mask) == Some(true))
        };
        let (loaded, other, _) = [(if_true, if_false, true), (if_false, if_true, false)].into_iter().find(suits)?;
        self.ed.set_operand(loaded.as_local()?, Call::arg_position(2), other);
        self.ed.weaken(loaded.as_local()?, crate::Change::Revalued);
        fold("select-of-masked-load", loaded)
    }
}
