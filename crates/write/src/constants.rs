//! Blocks of constants, and the codes that expressions share with instructions.

use ir::{ApInt, Constant, ConstantExpr, Flags, InlineAsm, Op, Type, Value, ValueKind};
use read::codes::block;
use read::codes::constant::*;
use read::codes::operator::{self, CASTS, FLOAT_BINARY, INT_BINARY};

use crate::attributes::range;
use crate::stream::{Block, characters, signed, words};
use crate::{Table, Writer};

impl Writer<'_> {
    /// The number of a value that has been given one.
    pub(crate) fn value(&self, value: Value) -> u64 {
        let number = self.values.find(value).or_else(|| self.values.find(self.stand_in(value)));
        number.expect("constants are numbered before they are mentioned")
    }

    /// What is written for a value that bitcode has no record for, or else the value itself.
    fn stand_in(&self, value: Value) -> Value {
        let module = self.module;
        match module.constant(value) {
            // It has left the module, though metadata still mentions it.
            None if value.as_global().is_some() && self.values.find(value).is_none() => {
                module.poison(module.type_of(value))
            }
            Some(&Constant::Splat(ty, lane)) if module.types.element_count(ty).is_none() && !self.is_number(lane) => {
                let (poison, mask) = (module.poison(ty), module.zero(module.types.with_scalar(ty, Type::I32)));
                let first = module.expr(Op::InsertElement, Flags::empty(), ty, &[poison, lane, module.zero(Type::I64)]);
                module.expr(Op::ShuffleVector, Flags::empty(), ty, &[first, poison, mask])
            }
            _ => value,
        }
    }

    fn is_number(&self, value: Value) -> bool {
        value.as_small_int().is_some()
            || matches!(self.module.constant(value), Some(Constant::Int(_) | Constant::Float(..)))
    }

    /// Numbers the constants among `wanted` that have no number yet, with their parts, and writes them.
    pub(crate) fn constants(&mut self, mut wanted: Vec<Value>) -> Block {
        let module = self.module;
        let mut found = Table::default();
        while let Some(value) = wanted.pop() {
            let value = self.stand_in(value);
            let is_metadata = matches!(module.constant(value), Some(Constant::Metadata(_)));
            if value.is_constant() && !is_metadata && self.values.find(value).is_none() && found.find(value).is_none() {
                found.add(value);
                wanted.extend(module.constant_operands(value));
            }
        }
        // Each change of type takes a record, and a constant may refer to a later one.
        let mut typed = Vec::from_iter(found.items().iter().map(|&value| (self.ty(module.type_of(value)), value)));
        typed.sort_by_key(|&(ty, _)| ty);
        self.values.extend(typed.iter().map(|&(_, value)| value));

        let (mut out, mut fields) = (Block::new(block::CONSTANTS), Vec::new());
        for run in typed.chunk_by(|first, second| first.0 == second.0) {
            out.record(SET_TYPE, &[run[0].0]);
            for &(_, value) in run {
                fields.clear();
                let code = self.constant(value, &mut fields);
                out.record(code, &fields);
            }
        }
        out
    }

    /// Gives the record's code.
    fn constant(&mut self, value: Value, fields: &mut Vec<u64>) -> u32 {
        let module = self.module;
        if let ValueKind::SmallInt { width, value } = value.kind() {
            return integer(&ApInt::from_i64(width, value), fields);
        }
        match *module.constant(value).expect("a global is numbered already") {
            Constant::Int(ref int) => integer(int, fields),
            Constant::Float(ty, bits) => {
                match ty.float_width() {
                    Some(80) => fields.extend([(bits >> 16) as u64, bits as u64 & 0xffff]),
                    Some(128) => fields.extend([bits as u64, (bits >> 64) as u64]),
                    _ => fields.push(bits as u64),
                }
                FLOAT
            }
            Constant::Zero(_) => NULL,
            Constant::Undef(_) => UNDEF,
            Constant::Poison(_) => POISON,
            Constant::Splat(_, lane) if self.is_number(lane) => self.constant(lane, fields),
            Constant::Splat(ty, lane) => {
                fields.resize(module.types.element_count(ty).unwrap_or(0) as usize, self.value(lane));
                AGGREGATE
            }
            Constant::Aggregate(_, ref elements) => {
                fields.extend(elements.iter().map(|&element| self.value(element)));
                AGGREGATE
            }
            Constant::Data(ty, ref bytes) => self.data(ty, bytes, fields),
            Constant::Expr(ref expr) => self.expression(expr, fields),
            Constant::BlockAddress(function, block) => {
                self.typed_constant(function.into(), fields);
                fields.push(self.bodies[function].as_ref().map_or(0, |body| body.block_numbers[block]));
                BLOCK_ADDRESS
            }
            Constant::DsoLocalEquivalent(global) => {
                self.typed_constant(global.into(), fields);
                DSO_LOCAL_EQUIVALENT
            }
            Constant::NoCfi(global) => {
                self.typed_constant(global.into(), fields);
                NO_CFI
            }
            Constant::PtrAuth(ref operands) => {
                fields.extend(operands.iter().map(|&operand| self.value(operand)));
                if operands.len() > 4 { PTR_AUTH_WITH_SYMBOL } else { PTR_AUTH }
            }
            Constant::InlineAsm(ref asm) => self.assembly(asm, fields),
            Constant::Metadata(_) => unreachable!("metadata has numbers of its own"),
        }
    }

    fn typed_constant(&mut self, value: Value, fields: &mut Vec<u64>) {
        fields.extend([self.ty(self.module.type_of(value)), self.value(value)]);
    }

    fn data(&self, ty: Type, bytes: &[u8], fields: &mut Vec<u64>) -> u32 {
        let types = &self.module.types;
        let size = types.element(ty, 0).and_then(|element| types.scalar_bits(element)).unwrap_or(8) as usize / 8;
        let little_endian = |element: &[u8]| element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        fields.extend(bytes.chunks_exact(size).map(little_endian));
        if size > 1 {
            DATA
        } else if fields.pop_if(|last| *last == 0).is_some() {
            C_STRING
        } else {
            STRING
        }
    }

    fn expression(&mut self, expr: &ConstantExpr, fields: &mut Vec<u64>) -> u32 {
        let module = self.module;
        match (expr.op, &expr.operands[..]) {
            (Op::Gep(source), operands) => {
                fields.extend([self.ty(source), flag_bits(expr.op, expr.flags)]);
                if let Some((start, end)) = expr.in_range {
                    let space = module.types.scalar(expr.ty).address_space().unwrap_or(0);
                    let width = module.types.data_layout().pointer(space).index_bits;
                    fields.push(width.into());
                    range(&ApInt::from_i64(width, start), &ApInt::from_i64(width, end), fields);
                }
                for &operand in operands {
                    self.typed_constant(operand, fields);
                }
                if expr.in_range.is_some() { IN_RANGE_GEP } else { GEP }
            }
            (Op::ExtractElement, &[vector, index]) => {
                self.typed_constant(vector, fields);
                self.typed_constant(index, fields);
                EXTRACT_ELEMENT
            }
            (Op::InsertElement, &[vector, element, index]) => {
                fields.extend([self.value(vector), self.value(element)]);
                self.typed_constant(index, fields);
                INSERT_ELEMENT
            }
            (Op::ShuffleVector, &[first, second, mask]) => {
                self.typed_constant(first, fields);
                fields.extend([self.value(second), self.value(mask)]);
                RESIZING_SHUFFLE
            }
            (op, &[source]) => {
                fields.push(operator_code(op));
                self.typed_constant(source, fields);
                CAST
            }
            (op, operands) => {
                fields.push(operator_code(op));
                fields.extend(operands.iter().map(|&operand| self.value(operand)));
                fields.push(flag_bits(op, expr.flags));
                BINARY
            }
        }
    }

    fn assembly(&mut self, asm: &InlineAsm, fields: &mut Vec<u64>) -> u32 {
        let flags = [
            (asm.side_effects, asm::SIDE_EFFECTS),
            (asm.align_stack, asm::ALIGN_STACK),
            (asm.intel_dialect, asm::INTEL_DIALECT),
            (asm.unwind, asm::UNWIND),
        ];
        fields.extend([self.ty(asm.signature), bits_that_hold(flags)]);
        for text in [&asm.template, &asm.constraints] {
            fields.push(text.len() as u64);
            fields.extend(characters(text));
        }
        ASM
    }
}

fn integer(int: &ApInt, fields: &mut Vec<u64>) -> u32 {
    match int.to_i64() {
        Some(0) => NULL,
        Some(number) if int.width() <= 64 => {
            fields.push(signed(number));
            INTEGER
        }
        _ => {
            fields.extend(words(int));
            WIDE_INTEGER
        }
    }
}

pub(crate) fn bits_that_hold<const N: usize>(bits: [(bool, u64); N]) -> u64 {
    bits.into_iter().map(|(holds, bit)| if holds { bit } else { 0 }).sum()
}

/// The code of a binary operator or a cast.
pub(crate) fn operator_code(op: Op) -> u64 {
    let among = |table: &[Op]| table.iter().position(|&known| known == op);
    let code = among(&INT_BINARY).or(among(&CASTS)).or(FLOAT_BINARY.iter().position(|&known| known == Some(op)));
    code.expect("each such operator has a code") as u64
}

pub(crate) fn flag_bits(op: Op, flags: Flags) -> u64 {
    // The one bit for all fast-math flags is from before they had their own.
    let is_set = |&(_, &flag): &(usize, &Flags)| flags.contains(flag) && flag != Flags::FAST;
    operator::flag_bits(op).iter().enumerate().filter(is_set).map(|(bit, _)| 1 << bit).sum()
}
