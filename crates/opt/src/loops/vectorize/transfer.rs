//! The loads and stores of a vector loop.

use ir::attribute::AttrSlot;
use ir::{Align, AttrKind, Attribute, Builder, Flags, InstId, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::Obstacle;
use super::memory::Run;
use super::widen::Widener;
use crate::loops::model::Access;
use crate::vector::Lanes;

impl Run {
    /// Where in the run's vector a member's value for a lane is.
    fn element(&self, place: u32, lane: u32, lanes: u32) -> u32 {
        self.factor * if self.is_reversed { lanes - 1 - lane } else { lane } + place
    }
}

impl Widener<'_, '_, '_> {
    /// Makes the stores in their turns. A load waits until it is wanted, or until the next store.
    pub(super) fn make_accesses(&mut self) -> Result<(), Obstacle> {
        let memory = &self.plan.memory;
        let mut waiting = Vec::new();
        for (index, access) in memory.accesses.iter().enumerate() {
            self.turn = index;
            if !access.is_store {
                waiting.push(access.id);
            } else if memory.turn(index) == index {
                let stored: SmallVec<[_; 4]> = match memory.run_of[index] {
                    Some(run) => memory.runs[run].members.iter().map(|member| memory.accesses[member.0].id).collect(),
                    None => smallvec::smallvec![access.id],
                };
                let vectors = stored.iter().map(|&store| self.whole(self.ed.accessed_value(store)));
                let vectors = vectors.collect::<Result<SmallVec<[_; 4]>, _>>()?;
                for load in waiting.drain(..) {
                    self.whole(load.into())?;
                }
                match memory.run_of[index] {
                    Some(run) => self.store_run(&memory.runs[run], access, &vectors)?,
                    None => self.scatter(access, vectors[0])?,
                }
            }
        }
        self.turn = memory.accesses.len();
        Ok(())
    }

    pub(super) fn load(&mut self, id: InstId) -> Result<Value, Obstacle> {
        let (memory, lanes) = (&self.plan.memory, self.lanes);
        let index = memory.index_of(id);
        if memory.turn(index) > self.turn {
            return Err("a value from the iteration before is loaded only after a store that needs it");
        }
        let access = &memory.accesses[index];
        let Some(run) = memory.run_of[index].map(|run| &memory.runs[run]) else { return self.gather(access) };
        let (ty, address) = (self.ed[id].ty, self.run_address(run, access));
        let wide = self.ed.module.types.vector(lanes * run.factor, ty);
        let is_copy = run.members.iter().any(|&(member, _)| self.ed.is_bytewise(memory.accesses[member].id));
        let loaded = match self.run_mask(run, id)? {
            Some(_) if is_copy && ty != Type::I8 => return Err("it copies bytes under a condition"),
            Some(mask) => {
                let args = [address, mask, self.ed.module.poison(wide)];
                self.masked(Intrinsic::MaskedLoad, wide, &args, run.align)
            }
            None if is_copy => self.ed.before(self.end).load_bytewise(wide, address, run.align),
            None => self.ed.before(self.end).load(wide, address, run.align),
        };
        self.locate(loaded, id);
        for &(member, place) in &run.members {
            let vector =
                self.ed.before(self.end).permute(loaded, (0..lanes).map(|lane| run.element(place, lane, lanes)));
            self.vectors.insert((memory.accesses[member].id.into(), ty), Some(vector));
        }
        Ok(self.vectors[&(id.into(), ty)].expect("it is a member of its run"))
    }

    /// `vectors` are in the order of their places.
    fn store_run(&mut self, run: &Run, last: &Access, vectors: &[Value]) -> Result<(), Obstacle> {
        let (address, mask) = (self.run_address(run, last), self.run_mask(run, last.id)?);
        let value = self.interleave(vectors, run.is_reversed);
        let store = match mask {
            Some(mask) => self.masked(Intrinsic::MaskedStore, self.ed.ty(value), &[value, address, mask], run.align),
            None => self.ed.before(self.end).store(value, address, run.align),
        };
        self.locate(store, last.id);
        Ok(())
    }

    /// The lowest address of a run's vector.
    fn run_address(&mut self, run: &Run, member: &Access) -> Value {
        let stride = u64::from(run.factor) * member.size;
        let below = if run.is_reversed { u64::from(self.lanes - 1) * stride } else { 0 };
        let start = self.model.expand_address(self.ed, run.base, &run.offset.start().symbolic());
        let b = self.ed.before(self.end);
        let index = if run.is_reversed { b.neg(self.index) } else { self.index };
        let element = if stride == 1 { Type::I8 } else { b.module().types.array(stride, Type::I8) };
        b.offset(
            b.index(element, start, index),
            (run.offset.constant as i64).wrapping_sub(below as i64),
            Flags::empty(),
        )
    }

    fn run_mask(&mut self, run: &Run, access: InstId) -> Result<Option<Value>, Obstacle> {
        let mask = if run.is_masked { self.block_mask(self.ed.block(access))? } else { None };
        let lanes = self.lanes;
        Ok(mask.map(|mask| self.ed.before(self.end).permute(mask, (0..lanes).map(|lane| run.element(0, lane, lanes)))))
    }

    fn masked(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Value], align: Align) -> Value {
        let (result, pointer) = if intrinsic == Intrinsic::MaskedLoad { (ty, 0) } else { (Type::VOID, 1) };
        let call = self.ed.call_intrinsic(self.end, intrinsic, &[ty, Type::PTR], result, args);
        self.ed.add_call_attribute(call, AttrSlot::Param(pointer), Attribute::Int(AttrKind::Align, align.bytes()));
        call.into()
    }

    fn locate(&mut self, access: Value, original: InstId) {
        if let Some(access) = access.as_local() {
            self.ed.copy_location(original, access);
        }
    }

    fn gather(&mut self, load: &Access) -> Result<Value, Obstacle> {
        let (ty, lanes) = (self.ed[load.id].ty, self.lanes);
        let (op, flags) = (Op::Load(ir::Access::plain(Align::ONE)), self.ed[load.id].flags & Flags::BYTEWISE);
        // No store of the vector loop reaches what is loaded from one address.
        if load.stride() == Some(0) {
            let address = self.model.value_in(self.ed, load.pointer, self.from, self.ahead);
            let b = self.ed.before(self.ahead);
            return Ok(b.splat(b.emit(op, flags, ty, &[address]), lanes));
        }
        let addresses = self.lane_addresses(load)?;
        let b = self.ed.before(self.end);
        let loaded = |address: Value| b.emit(op, flags, ty, &[address]);
        Ok(addresses
            .into_iter()
            .zip(0..)
            .fold(b.poison_lanes(ty, lanes), |all, (address, lane)| b.insert(all, loaded(address), lane)))
    }

    fn scatter(&mut self, store: &Access, vector: Value) -> Result<(), Obstacle> {
        let addresses = self.lane_addresses(store)?;
        let b = self.ed.before(self.end);
        for (address, lane) in addresses.into_iter().zip(0..) {
            b.store(b.extract(vector, lane), address, Align::default());
        }
        Ok(())
    }

    /// The address of an access in each lane.
    fn lane_addresses(&mut self, access: &Access) -> Result<SmallVec<[Value; 16]>, Obstacle> {
        let lanes = self.lanes;
        let Some(address) = access.address else {
            return (0..lanes).map(|lane| self.in_lane(access.pointer, lane)).collect();
        };
        let first = self.model.value_in(self.ed, access.pointer, self.index, self.end);
        let step = self.model.expand(self.ed, &address.step(), self.model.word);
        let b = self.ed.before(self.end);
        let mut addresses: SmallVec<[_; 16]> = smallvec::smallvec![first];
        for _ in 1..lanes {
            addresses.push(b.index(Type::I8, addresses[addresses.len() - 1], step));
        }
        Ok(addresses)
    }

    /// A part of an address in one lane. What an addressing mode can do is done there, and not on vectors.
    fn in_lane(&mut self, value: Value, lane: u32) -> Result<Value, Obstacle> {
        match self.ed.def(value) {
            _ if self.model.this.is_invariant(self.ed, value) => Ok(value),
            Some((id, op @ (Op::Gep(_) | Op::ZExt | Op::SExt))) => {
                let mut operands: SmallVec<[Value; 2]> = self.ed.operands(id).into();
                for operand in &mut operands {
                    *operand = self.in_lane(*operand, lane)?;
                }
                let ir::Inst { flags, ty, .. } = self.ed[id];
                Ok(self.ed.before(self.end).emit(op, flags, ty, &operands))
            }
            _ => self.whole(value).map(|vector| self.ed.before(self.end).extract(vector, lane)),
        }
    }
}
