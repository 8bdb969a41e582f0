//! Moving one lane in and out of a vector, and to and from memory.

use codegen::mir::{Bank, Reg};
use codegen::select::prelude::*;
use ir::{Op, Value};

use crate::inst::{Address, Inst, Operands, inst};
use crate::select::Selector;
use crate::table as a64;

/// The fields for a lane's number: in most instructions, in the source of `ins`, and in an access.
pub fn lane_field(index: u32, lane: u8) -> u32 {
    (index * u32::from(lane)) << 17
}

pub fn source_field(index: u32, lane: u8) -> u32 {
    (index * u32::from(lane)) << 11
}

pub fn place_field(index: u32, lane: u8) -> u32 {
    let byte = index * u32::from(lane);
    (byte / 8) << 30 | (byte % 8) << 10
}

impl Selector<'_> {
    fn lane_index(&self, index: Value) -> u32 {
        self.number_of(index).unwrap_or(0) as u32
    }

    /// The vector and the number of a lane that only the root takes out.
    pub(super) fn extracted(&self, value: Value) -> Option<(Value, u32)> {
        let (vector, index) = self.absorb(value, Op::ExtractElement)?;
        Some((vector, self.lane_index(index)))
    }

    /// A store straight from a vector register, if a value is the lowest lane of one.
    #[inline]
    pub(in crate::select) fn lowest_lane_store(&mut self, value: Value, bytes: u8) -> Option<Inst> {
        let (vector, 0) = self.extracted(value)? else { return None };
        Some(inst(&a64::STR_V, bytes).first(self.reg(vector)))
    }

    pub(super) fn extract_lane(&mut self, def: Reg, vector: Value, index: Value) {
        let (lane, index) = (self.shape_of(vector).lane, self.lane_index(index));
        let row = match (self.vector_type(vector).element.is_float(), lane) {
            (true, _) if index == 0 => return self.define(def, vector),
            (true, _) => &a64::MOV_SCALAR,
            (false, 8) => &a64::UMOV_X,
            (false, _) => &a64::UMOV_W,
        };
        let extraction = inst(row, lane).def(def).first(self.reg(vector)).with(lane_field(index, lane));
        self.push(extraction);
    }

    pub(super) fn insert_lane(&mut self, def: Reg, vector: Value, value: Value, index: Value) {
        let (lane, index, is_float) =
            (self.shape_of(vector).lane, self.lane_index(index), self.type_of(value).is_float());
        let is_undefined = self.module.is_undef_or_poison(vector);
        // An instruction that writes a scalar clears the rest of its register.
        let is_alone = index == 0 && (is_undefined || self.module.is_zero(vector));
        let insertion = match (self.movable_load(value), self.extracted(value)) {
            (Some(load), _) if is_alone => inst(&a64::LDR_V, lane).memory(self.access(load.pointer, lane)),
            _ if is_alone && is_float && is_undefined => return self.define(def, value),
            (_, None) if is_alone && is_float => inst(&a64::FMOV, lane).first(self.reg(value)),
            (_, None) if is_alone && (is_undefined || lane >= 4) => {
                self.transfer(Bank::Vector, lane).first(self.reg(value))
            }
            (Some(load), _) if self.policy.optimize => {
                let address = Address::based(self.reg(load.pointer), 0);
                inst(&a64::LD1_LANE, lane).first(self.reg(vector)).memory(address).with(place_field(index, lane))
            }
            (_, extracted) => {
                let source = match extracted.or(is_float.then_some((value, 0))) {
                    Some((source, from)) => {
                        inst(&a64::INS_LANE, lane).second(self.reg(source)).with(source_field(from, lane))
                    }
                    None => inst(&a64::INS, lane).second(self.reg_or_zero(value)),
                };
                source.first(self.reg(vector)).with(lane_field(index, lane))
            }
        };
        self.push(insertion.def(def));
    }
}
