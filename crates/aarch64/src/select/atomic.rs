//! Atomics: by LSE where the processor is known to have it, else by the routines that find out if the function asks for
//! those, and else by loops of exclusive accesses. The sequences are LLVM's, so code from both can share an object.

use codegen::mir::{Implicit, Overlap, Reg, RegSet};
use codegen::select::integer_class;
use codegen::select::prelude::*;
use ir::{InstId, Ordering, RmwOp, SyncScope, Type, Value};

use super::Selector;
use crate::encode::Exclusive;
use crate::features::Features;
use crate::inst::{Address, Inst, Operands, inst};
use crate::registers::{X, cc, code, span, x};
use crate::table::{self as a64, ALL_ACCESSES, LOADS_ONLY, Order, Row, extension};

/// LSE's instruction for an update, and the one that turns the operand into what that takes.
fn single_instruction(update: RmwOp) -> Option<(&'static Row, Option<&'static Row>)> {
    Some(match update {
        RmwOp::Xchg => (&a64::SWP, None),
        RmwOp::Add => (&a64::LDADD, None),
        RmwOp::Sub => (&a64::LDADD, Some(&a64::NEG)),
        RmwOp::And => (&a64::LDCLR, Some(&a64::MVN)),
        RmwOp::Or => (&a64::LDSET, None),
        RmwOp::Xor => (&a64::LDEOR, None),
        RmwOp::Max => (&a64::LDSMAX, None),
        RmwOp::Min => (&a64::LDSMIN, None),
        RmwOp::UMax => (&a64::LDUMAX, None),
        RmwOp::UMin => (&a64::LDUMIN, None),
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn load_acquiring(&mut self, def: Reg, ty: Type, pointer: Value, ordering: Ordering) {
        let is_weaker = ordering == Ordering::Acquire && self.processor.has(Features::RCPC);
        let load = inst(if is_weaker { &a64::LDAPR } else { &a64::LDAR }, self.size_of(ty));
        let address = Address::based(self.reg(pointer), 0);
        self.push_load(def, ty, load.memory(address));
    }

    pub(super) fn store_releasing(&mut self, value: Value, pointer: Value) {
        let store = inst(&a64::STLR, self.size_of(self.type_of(value))).first(self.reg_or_zero(value));
        let address = Address::based(self.reg(pointer), 0);
        self.push(store.memory(address));
    }

    pub(super) fn fence(&mut self, ordering: Ordering, scope: SyncScope) {
        if scope == SyncScope::SINGLE_THREAD {
            return self.push(inst(&a64::BARRIER, 8));
        }
        self.push(inst(&a64::DMB, 8).with(if ordering == Ordering::Acquire { LOADS_ONLY } else { ALL_ACCESSES }));
    }

    pub(super) fn atomic_update(&mut self, def: Reg, ordering: Ordering, update: RmwOp, pointer: Value, value: Value) {
        let (ty, order) = (self.type_of(value), Order::of(&[ordering]));
        // With the zero register for a result, an instruction would not acquire.
        let (def, size, address) = (self.or_temp(def, ty), self.size_of(ty), self.reg(pointer));
        let is_extreme = matches!(update, RmwOp::Max | RmwOp::Min | RmwOp::UMax | RmwOp::UMin);
        let has_routine = self.processor.has(Features::OUTLINE_ATOMICS) && !is_extreme;
        match single_instruction(update) {
            Some((row, preparation)) if self.processor.has(Features::LSE) || has_routine => {
                let mut operand = self.reg(value);
                if let Some(row) = preparation {
                    operand = self.compute(integer_class(size), inst(row, size.max(4)).second(operand));
                }
                if self.processor.has(Features::LSE) {
                    return self.push(inst(row, size).def(def).first(address).second(operand).with(order.bits_in(row)));
                }
                self.call_outlined(row, size, order, &[operand, address]);
                self.copy(def, x(0));
            }
            _ => {
                let signed = matches!(update, RmwOp::Max | RmwOp::Min);
                let operand = if is_extreme { self.extended(value, 4, signed) } else { self.reg(value) };
                let looped = inst(&a64::UPDATE, size).def(def).first(address).second(operand);
                self.push(Inst { overlap: Overlap::None, ..looped.with(Exclusive { update, order }.bits()) });
            }
        }
    }

    /// Calls the routine that does what a row would. It leaves the old value in `x0`.
    fn call_outlined(&mut self, row: &Row, size: u8, order: Order, args: &[Reg]) {
        let ordering =
            ["relax", "rel", "acq", "acq_rel"][2 * usize::from(order.acquires) + usize::from(order.releases)];
        self.call_routine(&format!("__aarch64_{}{size}_{ordering}", row.mnemonic().trim_end_matches(['~', '?'])), args);
    }

    /// It leaves the flags saying whether the old value was the one expected.
    pub(super) fn compare_exchange(&mut self, id: InstId, orderings: [Ordering; 2], pointer: Value, values: &[Value]) {
        let (order, address) = (Order::of(&orderings), self.reg(pointer));
        if let &[expected, new] = values {
            self.exchange_word(id, order, address, expected, new);
        } else {
            let regs = [0, 1, 2, 3].map(|index| self.reg(values[index]));
            self.exchange_pair(id, order, address, regs);
        }
        if let Some(success) = self.wanted(id, values.len() / 2) {
            self.push(inst(&a64::CSET, 4).def(success).cond(cc::NE));
        }
    }

    fn exchange_word(&mut self, id: InstId, order: Order, address: Reg, expected: Value, new: Value) {
        let (ty, new) = (self.type_of(expected), self.reg(new));
        let (size, old) = (self.size_of(ty), self.or_temp(self.wanted(id, 0).unwrap_or(Reg::NONE), ty));
        if !self.processor.features.intersects(Features::LSE | Features::OUTLINE_ATOMICS) {
            let looped =
                inst(&a64::EXCHANGE, size).def(old).first(address).second(self.extended(expected, 4, false)).third(new);
            return self
                .push(Inst { overlap: Overlap::None, ..looped.with(Exclusive { update: RmwOp::Xchg, order }.bits()) });
        }
        let expected = self.reg(expected);
        if self.processor.has(Features::LSE) {
            self.push(
                inst(&a64::CAS, size)
                    .def(old)
                    .first(expected)
                    .second(address)
                    .third(new)
                    .with(order.bits_in(&a64::CAS)),
            );
        } else {
            self.call_outlined(&a64::CAS, size, order, &[expected, new, address]);
            self.copy(old, x(0));
        }
        let compare =
            if size < 4 { inst(&a64::CMP_EXTENDED, 4).with(extension(size, false)) } else { inst(&a64::CMP, size) };
        self.push(compare.first(old).second(expected));
    }

    /// `values` are the words that are expected, and then the new ones.
    fn exchange_pair(&mut self, id: InstId, order: Order, address: Reg, values: [Reg; 4]) {
        let args = [values[0], values[1], values[2], values[3], address];
        if self.processor.has(Features::OUTLINE_ATOMICS) && !self.processor.has(Features::LSE) {
            self.call_outlined(&a64::CAS, 16, order, &args);
        } else {
            for (number, &arg) in (0..).zip(&args) {
                self.copy(x(number), arg);
            }
            let exchange = if self.processor.has(Features::LSE) {
                inst(&a64::CASP, 8).with(order.bits_in(&a64::CASP) | code(x(2)) | code(x(4)) << 5)
            } else {
                inst(&a64::EXCHANGE_PAIR, 8).with(Exclusive { update: RmwOp::Xchg, order }.bits())
            };
            self.push_with(
                exchange,
                Implicit::new(span(x(0), x(4)), RegSet::of(&[x(0), x(1), Exclusive::PAIR_STATUS])),
            );
        }
        let old = [0, 1].map(|part| self.wanted(id, part).unwrap_or_else(|| self.b.temp(X)));
        self.copy(old[0], x(0));
        self.copy(old[1], x(1));
        self.push(inst(&a64::CMP, 8).first(old[0]).second(values[0]));
        self.push(inst(&a64::CCMP, 8).first(old[1]).second(values[1]).cond(cc::EQ));
    }
}
