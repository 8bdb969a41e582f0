//! Loads that take the fields of an array of structs apart, and stores that put them together, on a machine that has an
//! instruction for each. A vectoriser writes those as one wide access and shuffles.
//!
//! This comes before the rest of legalising, on the input. Each new access stands where the wide one does and touches the
//! same bytes, so no access moves. The wide load is left for [`tidy`](crate::tidy), which drops it if nothing else needs it.

use ir::{Builder, Cursor, Flags, Function, InstId, Module, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::NARROW;
use crate::Machine;
use crate::rewriter::Values;

/// The most registers that one field may fill.
const MOST_REGISTERS: u32 = 8;

/// A wide vector, seen as structs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Structures {
    fields: u32,
    /// What one instruction moves of one field, and its lanes.
    register: Type,
    lanes: u32,
    /// How many instructions it takes.
    count: u32,
}

struct Pass<'a, M> {
    module: &'a Module,
    machine: &'a M,
    /// The fields of each wide load that has been taken apart.
    loaded: FxHashMap<(InstId, Structures), Values>,
}

/// `illegal` has every instruction on a wide vector. Gives whether the function has changed.
pub fn run(module: &Module, f: &mut Function, illegal: &[InstId], machine: &impl Machine) -> bool {
    let (mut pass, mut has_changed) = (Pass { module, machine, loaded: FxHashMap::default() }, false);
    for &id in illegal {
        has_changed |= match f[id].op {
            Op::ShuffleVector => pass.take_field(f, id).is_some(),
            Op::Store(_) => pass.store_fields(f, id).is_some(),
            _ => false,
        };
    }
    has_changed
}

fn is_plain(f: &Function, id: InstId) -> bool {
    matches!(f[id].op, Op::Load(access) | Op::Store(access) if !access.is_atomic())
        && !f[id].flags.contains(Flags::VOLATILE)
}

fn shuffle(b: &Cursor, first: Value, second: Value, indices: std::ops::Range<u32>) -> Value {
    let (types, count) = (&b.module().types, indices.len() as u32);
    let indices: Values = indices.map(|index| b.i32(index.into())).collect();
    let mask = b.module().aggregate(types.vector(count, Type::I32), &indices);
    b.op(Op::ShuffleVector, types.vector(count, b.lane_type(first)), &[first, second, mask])
}

/// The lanes of a power of two of vectors, one vector after the other. Each has `lanes` of them.
fn joined(b: &Cursor, vectors: &[Value], lanes: u32) -> Value {
    if let &[only] = vectors {
        return only;
    }
    let (low, high) = vectors.split_at(vectors.len() / 2);
    shuffle(b, joined(b, low, lanes), joined(b, high, lanes), 0..lanes * vectors.len() as u32)
}

impl<M: Machine> Pass<'_, M> {
    fn structures(&self, whole: Type, fields: u32) -> Option<Structures> {
        let (types, vector) = (&self.module.types, self.module.types.as_vector(whole).filter(|it| !it.scalable)?);
        let is_lane =
            matches!(vector.element, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE);
        let (width, per_field) = (types.scalar_bits(whole)?, vector.lanes / fields);
        if !is_lane || per_field * fields != vector.lanes || per_field < 2 || !per_field.is_power_of_two() {
            return None;
        }
        let lanes = per_field.min(NARROW / width);
        let (register, count) = (types.vector(lanes, vector.element), per_field / lanes);
        (2 * lanes * width >= NARROW && count <= MOST_REGISTERS).then_some(Structures {
            fields,
            register,
            lanes,
            count,
        })
    }

    fn indices(&self, f: &Function, shuffle: InstId) -> Option<Vec<u32>> {
        let (mask, count) = (f.operand(shuffle, 2), self.module.types.as_vector(f[shuffle].ty)?.lanes);
        (0..count).map(|lane| Some(self.module.as_u64(self.module.element(mask, lane.into())?)? as u32)).collect()
    }

    fn address(&self, b: &Cursor, pointer: Value, structures: Structures, number: u32) -> Value {
        let bytes = self.module.types.store_size(structures.register) * u64::from(structures.fields * number);
        b.offset(pointer, bytes as i64, Flags::empty())
    }

    /// Makes a shuffle that picks one field of a load a mere copy of that field.
    fn take_field(&mut self, f: &mut Function, id: InstId) -> Option<()> {
        let load = f.operand(id, 0).as_local().filter(|&load| is_plain(f, load))?;
        let indices = self.indices(f, id)?;
        let (field, fields) = (indices[0], indices.get(1)?.checked_sub(indices[0])?);
        let is_even =
            (0..).zip(&indices).all(|(lane, &index)| u64::from(index) == u64::from(field) + lane * u64::from(fields));
        let structures = (is_even && field < fields).then(|| self.structures(f[load].ty, fields))??;
        let (pointer, name) = (f.operand(load, 0), self.machine.structure_access(true, fields)?);
        if structures.lanes * structures.count != indices.len() as u32 || f.type_of(self.module, pointer) != Type::PTR {
            return None;
        }
        if !self.loaded.contains_key(&(load, structures)) {
            let location = f.notes.debug_loc(load);
            let loaded = self.load_fields(
                &Cursor::before(self.module, f, load).with_location(location),
                name,
                pointer,
                structures,
            );
            self.loaded.insert((load, structures), loaded);
        }
        let (whole, ty) = (self.loaded[&(load, structures)][field as usize], f[id].ty);
        let in_order: Values = (0..indices.len()).map(|lane| self.module.int(Type::I32, lane as i64)).collect();
        let mask = self.module.aggregate(self.module.types.with_scalar(ty, Type::I32), &in_order);
        f.set_operands(id, &[whole, self.module.poison(ty), mask]);
        Some(())
    }

    fn load_fields(&self, b: &Cursor, name: &str, pointer: Value, structures: Structures) -> Values {
        let Structures { fields, register, lanes, count } = structures;
        let result = self.module.types.structure(&vec![register; fields as usize], false);
        let load = |number| {
            let args = [self.address(b, pointer, structures, number)];
            let callee = self.module.declare_overloaded(name, &[register, Type::PTR], b.signature(result, &args));
            let all = b.call(callee.into(), result, &args);
            Values::from_iter((0..fields).map(|field| b.op(Op::ExtractValue, register, &[all, b.i32(field.into())])))
        };
        let loads = Vec::from_iter((0..count).map(load));
        let field = |field| joined(b, &Values::from_iter(loads.iter().map(|load| load[field])), lanes);
        (0..fields as usize).map(field).collect()
    }

    /// Replaces the store of a shuffle that takes its lanes from several runs in turn.
    fn store_fields(&self, f: &mut Function, id: InstId) -> Option<()> {
        let (&[value, pointer], true) = (f.operands(id), is_plain(f, id)) else { return None };
        let source = value.as_local().filter(|&source| f[source].op == Op::ShuffleVector)?;
        let (indices, [first, second]) = (self.indices(f, source)?, [0, 1].map(|index| f.operand(source, index)));
        let takes_turns = |&fields: &usize| indices.iter().zip(indices.iter().skip(fields)).all(|(&a, &b)| b == a + 1);
        let fields = (1..indices.len()).take(4).find(takes_turns)? as u32;
        let (name, structures) =
            (self.machine.structure_access(false, fields)?, self.structures(f[source].ty, fields)?);
        if f.type_of(self.module, pointer) != Type::PTR {
            return None;
        }
        let location = f.notes.debug_loc(id);
        let b = Cursor::before(self.module, f, id).with_location(location);
        for number in 0..structures.count {
            let starts = indices[..fields as usize].iter().map(|start| start + number * structures.lanes);
            let mut args: Values =
                starts.map(|start| shuffle(&b, first, second, start..start + structures.lanes)).collect();
            args.push(self.address(&b, pointer, structures, number));
            let signature = b.signature(Type::VOID, &args);
            b.call(
                self.module.declare_overloaded(name, &[structures.register, Type::PTR], signature).into(),
                Type::VOID,
                &args,
            );
        }
        f.notes.hand_over_debug_records(id, f.next(id)?);
        f.remove(id);
        Some(())
    }
}
