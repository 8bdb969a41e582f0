//! Structs and arrays. A small one is only a list of parts, so taking it apart and building it cost nothing.

use std::ops::Range;

use ir::{Builder, Flags, Op, Type, Value};

use crate::rewriter::{Rewriter, Values};
use crate::shape::Shape;

impl Rewriter<'_> {
    /// Each aggregate on the path that indices describe, with the index into it; and the type at the path's end.
    fn follow(&self, mut ty: Type, indices: &[Value], mut visit: impl FnMut(Type, u64)) -> Type {
        for &index in indices {
            let index = self.module.as_u64(index).expect("a constant index");
            visit(ty, index);
            ty = self.module.types.element(ty, index).expect("an index in range");
        }
        ty
    }

    /// The type of a member, and where its parts are among those of the whole.
    fn member_parts(&self, ty: Type, indices: &[Value]) -> (Type, Range<usize>) {
        let mut start = 0;
        let member = self.follow(ty, indices, |ty, index| {
            start += self.elements(ty).take(index as usize).map(|element| self.part_count(element)).sum::<usize>();
        });
        (member, start..start + self.part_count(member))
    }

    fn member_address(&self, ty: Type, slot: Value, indices: &[Value]) -> (Type, Value) {
        let mut offset = 0;
        let member = self.follow(ty, indices, |ty, index| offset += self.module.types.element_offset(ty, index));
        (member, self.at_offset(slot, offset))
    }

    /// The field that indices name, if the aggregate is a flat struct, as nearly all are.
    fn flat_index(&self, ty: Type, indices: &[Value]) -> Option<usize> {
        if self.subset.is_flat(ty) { Some(indices[0].as_small_int()? as usize) } else { None }
    }

    pub fn extract_value(&self, aggregate: Value, indices: &[Value]) -> Value {
        let ty = self.ty(aggregate);
        if let ([first, rest @ ..], true) = (indices, aggregate.is_constant()) {
            let element = self.constant_element(aggregate, self.module.as_u64(*first).expect("a constant index"));
            return if rest.is_empty() { element } else { self.extract_value(element, rest) };
        }
        if let Some(index) = self.flat_index(ty, indices) {
            return self.parts(aggregate)[index];
        }
        if self.shape(ty) == Shape::InMemory {
            let (member, address) = self.member_address(ty, self.parts(aggregate)[0], indices);
            return self.load_unaligned(member, address);
        }
        let (member, range) = self.member_parts(ty, indices);
        self.join(member, &self.parts(aggregate)[range])
    }

    pub fn insert_value(&self, aggregate: Value, member: Value, indices: &[Value]) -> Value {
        let ty = self.ty(aggregate);
        if let Some(index) = self.flat_index(ty, indices) {
            let mut parts = self.parts(aggregate);
            parts[index] = member;
            return self.join(ty, &parts);
        }
        if self.shape(ty) == Shape::InMemory {
            let slot = if self.consumes_first_operand() { self.parts(aggregate)[0] } else { self.spill(aggregate) };
            self.store_unaligned(member, self.member_address(ty, slot, indices).1);
            return self.join(ty, &[slot]);
        }
        let mut parts = self.parts(aggregate);
        parts[self.member_parts(ty, indices).1].copy_from_slice(&self.parts(member));
        self.join(ty, &parts)
    }

    /// Whether the current insertion is the only use of another in the same block.
    /// Then it may take over that one's slot, so that a chain of insertions copies nothing.
    fn consumes_first_operand(&self) -> bool {
        let Some(user) = self.current.get() else { return false };
        let (Some(operand), Some(block)) = (self.f().operand(user, 0).as_local(), self.f().block_of(user)) else {
            return false;
        };
        self.tables().insertion_blocks.insert(user, block);
        self.use_count(operand) == 1 && self.tables().insertion_blocks.get(&operand) == Some(&block)
    }

    /// A `select` on one condition, or a `freeze`, part by part.
    pub fn move_parts(&self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let parts: Values = match *operands {
            [condition, yes, no] => {
                self.parts(yes).into_iter().zip(self.parts(no)).map(|(a, b)| self.select(condition, a, b)).collect()
            }
            _ => {
                let freeze = |part| self.insert(op, Flags::empty(), self.ty(part), &[part]);
                self.parts(operands[0]).into_iter().map(freeze).collect()
            }
        };
        if self.shape(ty) == Shape::InMemory { self.load_unaligned(ty, parts[0]) } else { self.join(ty, &parts) }
    }
}
