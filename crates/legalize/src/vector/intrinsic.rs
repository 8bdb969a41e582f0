//! Intrinsics on vectors.

use ir::Intrinsic::{self, *};
use ir::fold::reduction_step;
use ir::{Flags, IntPredicate, Op, Type, Value};

use crate::rewriter::{NOTHING, Rewriter, Values};

impl Rewriter<'_> {
    /// The lanes of `a` and then `b` that `indices` name.
    pub fn shuffle(&self, a: Value, b: Value, indices: impl IntoIterator<Item = usize>) -> Value {
        let mask: Values = indices.into_iter().map(|index| self.i32(index as i64)).collect();
        let vector = |lane| self.module.types.vector(mask.len() as u32, lane);
        self.op(Op::ShuffleVector, vector(self.lane_type(a)), &[a, b, self.module.aggregate(vector(Type::I32), &mask)])
    }

    pub fn vector_intrinsic(&self, intrinsic: Intrinsic, _flags: Flags, ty: Type, args: &[Value]) -> Value {
        let (types, count) = (&self.module.types, self.element_count(ty) as usize);
        if let Some(step) = reduction_step(intrinsic) {
            let (start, vector) = args.split_at(args.len() - 1);
            let combine =
                |a, b| step.map_or_else(|intrinsic| self.compute(intrinsic, &[a, b]), |op| self.binary(op, a, b));
            return start.iter().copied().chain(self.lanes(vector[0])).reduce(combine).expect("a vector has lanes");
        }
        let position = |value| self.module.as_u64(value).unwrap_or(0) as usize;
        match intrinsic {
            MaskedLoad | MaskedGather | MaskedExpandload | MaskedStore | MaskedScatter | MaskedCompressstore => {
                self.masked_access(intrinsic, ty, args)
            }
            VectorReverse => self.shuffle(args[0], args[0], (0..count).rev()),
            VectorExtract => self.shuffle(args[0], args[0], position(args[1])..position(args[1]) + count),
            VectorInsert => {
                let (mut lanes, inserted) = (self.lanes(args[0]), self.lanes(args[1]));
                lanes.iter_mut().skip(position(args[2])).zip(inserted).for_each(|(lane, new)| *lane = new);
                self.vector_of(ty, &lanes)
            }
            Stepvector => self.vector_of(
                ty,
                &(0..count).map(|index| self.module.int(types.scalar(ty), index as i64)).collect::<Values>(),
            ),
            GetActiveLaneMask => {
                let room = self.compute(UsubSat, &[args[1], args[0]]);
                let room = self.zext(room, Type::int(self.width(room).max(32)));
                let is_active = |index| self.icmp_to(IntPredicate::Ugt, room, index as i64);
                self.vector_of(ty, &(0..count).map(is_active).collect::<Values>())
            }
            _ if ty.is_struct() => {
                let pair = types.structure(&Vec::from_iter(self.elements(ty).map(|field| types.scalar(field))), false);
                let pairs =
                    self.map_lanes(self.lane_count(args[0]), args, |lanes| self.intrinsic(intrinsic, pair, lanes));
                let gather = |(field, index)| {
                    self.vector_of(field, &pairs.iter().map(|&pair| self.field(pair, index)).collect::<Values>())
                };
                self.compose(ty, &self.elements(ty).zip(0..).map(gather).collect::<Values>())
            }
            _ => self.vector_of(
                ty,
                &self.map_lanes(count, args, |lanes| self.intrinsic(intrinsic, types.scalar(ty), lanes)),
            ),
        }
    }

    /// A branch around the load or store of each lane.
    fn masked_access(&self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Value {
        let is_store = ty == Type::VOID;
        let (data, address, mask) = match *args {
            [data, address, .., mask] if is_store => (data, address, mask),
            [address, .., mask, passed] => (passed, address, mask),
            _ => return self.refuse(ty, format!("llvm.{} with too few arguments", intrinsic.stem())),
        };
        let (lane, width) = (self.lane_type(data), self.width(data));
        let scattered = self.ty(address).is_vector().then(|| self.lanes(address));
        if width % 8 != 0 && scattered.is_none() {
            return self.refuse(ty, format!("llvm.{} of lanes that are not whole bytes", intrinsic.stem()));
        }
        let is_dense = matches!(intrinsic, MaskedExpandload | MaskedCompressstore);
        let (mut lanes, mut offset) = (self.lanes(data), self.word(0));
        for (index, (value, active)) in lanes.iter_mut().zip(self.lanes(mask)).enumerate() {
            let pointer = || scattered.as_ref().map_or_else(|| self.index(Type::I8, address, offset), |all| all[index]);
            *value = self.when(active, *value, || {
                if is_store {
                    self.store(*value, pointer());
                    *value
                } else {
                    self.load(lane, pointer())
                }
            });
            let step = self.word((width / 8).into());
            offset = self.add(offset, if is_dense { self.select(active, step, self.word(0)) } else { step });
        }
        if is_store { NOTHING } else { self.vector_of(ty, &lanes) }
    }

    /// The shuffles that have names of their own. `is` tests the intrinsic's stem.
    pub fn vector_intrinsic_by_name(&self, is: impl Fn(&str) -> bool, ty: Type, args: &[Value]) -> Option<Value> {
        let a = *args.first().filter(|&&first| self.ty(first).is_vector())?;
        let count = self.lane_count(a);
        if is("vector.interleave2") {
            Some(self.shuffle(a, *args.get(1)?, (0..count).flat_map(|index| [index, count + index])))
        } else if is("vector.deinterleave2") {
            Some(self.compose(ty, &[0, 1].map(|first| self.shuffle(a, a, (first..count).step_by(2)))))
        } else if is("experimental.vector.compress") {
            let slot = self.spill(*args.get(2)?);
            self.masked_access(MaskedCompressstore, Type::VOID, &[a, slot, args[1]]);
            Some(self.load(ty, slot))
        } else {
            None
        }
    }
}
