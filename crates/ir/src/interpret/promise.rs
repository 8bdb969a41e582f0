//! What metadata on a load, or attributes on a parameter or a result, say of a value.
//!
//! A broken `range`, `nonnull` or `align` makes the value poison. A broken `noundef` or `dereferenceable` is undefined.

use super::memory::Pointer;
use super::stop::Fault;
use super::{Interpreter, is_defined};
use crate::{ApInt, AttrKind, AttrSet, Function, InstId, MdKind, Module, Value};

#[derive(Default)]
pub(super) struct Promises {
    /// Half-open and wrapping. If there are any, the value lies in one of them.
    ranges: Vec<(ApInt, ApInt)>,
    nonnull: bool,
    /// The classes that a float is not of, as bits.
    excluded_classes: u64,
    align: Option<u64>,
    pub noundef: bool,
    dereferenceable: Option<u64>,
    dereferenceable_or_null: Option<u64>,
}

impl Promises {
    pub fn of_attributes(attrs: &AttrSet) -> Self {
        Self {
            ranges: attrs.range().map(|(lower, upper)| (lower.clone(), upper.clone())).into_iter().collect(),
            nonnull: attrs.has(AttrKind::NonNull),
            excluded_classes: attrs.int(AttrKind::NoFpClass).unwrap_or(0),
            align: attrs.int(AttrKind::Align),
            noundef: attrs.has(AttrKind::NoUndef),
            dereferenceable: attrs.int(AttrKind::Dereferenceable),
            dereferenceable_or_null: attrs.int(AttrKind::DereferenceableOrNull),
        }
    }

    pub fn of_metadata(module: &Module, f: &Function, id: InstId) -> Self {
        let mut promises = Self::default();
        for (kind, node) in f.notes.attachments(id) {
            let operands = module.metadata.node(node).into_iter().flat_map(|node| node.references());
            let mut numbers = operands.filter_map(|operand| module.as_int(module.metadata.value(operand)?));
            match kind {
                MdKind::RANGE => promises.ranges.extend(std::iter::from_fn(|| numbers.next().zip(numbers.next()))),
                MdKind::NONNULL => promises.nonnull = true,
                MdKind::NOUNDEF => promises.noundef = true,
                MdKind::ALIGN => promises.align = numbers.next().map(|bytes| bytes.low_u64()),
                MdKind::DEREFERENCEABLE => promises.dereferenceable = numbers.next().map(|bytes| bytes.low_u64()),
                MdKind::DEREFERENCEABLE_OR_NULL => {
                    promises.dereferenceable_or_null = numbers.next().map(|bytes| bytes.low_u64());
                }
                _ => {}
            }
        }
        promises
    }

    /// The value, with poison in each lane that is not as promised.
    fn filter(&self, module: &Module, value: Value) -> Value {
        if self.ranges.is_empty() && !self.nonnull && self.align.is_none() && self.excluded_classes == 0 {
            return value;
        }
        let ty = module.type_of(value);
        if let Some(vector) = module.types.as_vector(ty) {
            let lane = |index| Some(self.filter(module, module.element(value, index)?));
            let lanes: Option<Vec<_>> = (0..vector.lanes.into()).map(lane).collect();
            return lanes.map_or(value, |lanes| module.aggregate(ty, &lanes));
        }
        let holds = if let Some(number) = module.as_int(value) {
            self.ranges.iter().any(|(lower, upper)| number.sub(lower).unsigned_cmp(&upper.sub(lower)).is_lt())
        } else if let Some(Pointer { address, .. }) = Pointer::of(module, value) {
            !(self.nonnull && address == 0) && address.is_multiple_of(self.align.unwrap_or(1))
        } else {
            module.as_float(value).is_none_or(|float| u64::from(float.class()) & self.excluded_classes == 0)
        };
        if holds { value } else { module.poison(ty) }
    }
}

impl Interpreter<'_> {
    /// What a value is, given the promises that are made of it.
    pub(super) fn hold_to(&self, promises: &Promises, value: Value) -> Result<Value, Fault> {
        let value = promises.filter(self.module, value);
        if promises.noundef && !is_defined(self.module, value) {
            return Err(Fault::NoUndef);
        }
        let or_null = if value == Value::NULL { None } else { promises.dereferenceable_or_null };
        let Some(size) = promises.dereferenceable.max(or_null) else { return Ok(value) };
        let is_short = |pointer| !self.memory.is_dereferenceable(pointer, size);
        if !is_defined(self.module, value) || Pointer::of(self.module, value).is_some_and(is_short) {
            return Err(Fault::Dereferenceable);
        }
        Ok(value)
    }
}
