//! Masked loads and stores, gathers and scatters, whose mask is constant.

use ir::{Access, Flags, InstId, Intrinsic, Op, Type, Value};

use crate::combine::{Combiner, Fold, fold};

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
        let access = Access::plain(self.declared_alignment(id, address));
        let is_row = matches!(intrinsic, Intrinsic::MaskedLoad | Intrinsic::MaskedStore);
        let target = if is_row { Some(pointer) } else { self.splat_scalar(pointer) };
        if let Some(target) = target.filter(|_| is_all(true)) {
            if !writes {
                let loaded = self.build(
                    Op::Load(access),
                    Flags::empty(),
                    if is_row { ty } else { module.types.scalar(ty) },
                    &[target],
                );
                return fold("full-mask", if is_row { loaded } else { self.splat(loaded, ty) });
            }
            let stored = match self.splat_scalar(value) {
                _ if is_row => value,
                Some(scalar) => scalar,
                None => self.extract(value, self.lanes_of(value)? - 1),
            };
            self.build(Op::Store(access), Flags::empty(), Type::VOID, &[stored, target]);
            return self.erase("full-mask", id);
        }
        let (active, idle) = (!having(false), !having(true));
        let changed = !lanes.is_empty()
            && (self.demand_lanes_of_operand(id, 1 + data, if writes { active } else { idle }, 4)
                || self.demand_lanes_of_operand(id, 1 + address, active, 4));
        fold("demanded-lanes", id).filter(|_| changed)
    }
}
