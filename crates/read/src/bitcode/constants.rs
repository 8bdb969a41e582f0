//! Blocks of constants.
//!
//! A constant may refer to a later one. Those that have parts are therefore set aside, and built once the block is read.

use std::ops::Range;

use ir::{BlockId, Constant, ConstantExpr, Flags, GlobalId, Id, InlineAsm, MAX_NESTING, Module, Op, Type, Value};
use ir::{TypeData, ValueKind};
use smallvec::SmallVec;

use super::codes::constant::*;
use super::codes::operator::INBOUNDS;
use super::record::{self, Fields, too_short};
use super::short::Record;
use super::stream::Block;
use super::typed_pointers::Origin;
use super::types::TypeTable;
use super::values::{Extent, Operand, Scope, ValueTable};
use super::{Fault, Result, operators};

/// Buffers that are reused from block to block.
#[derive(Default)]
pub struct Scratch {
    /// Each `blockaddress` that has been read, for the caller to check and clear.
    pub block_addresses: Vec<(GlobalId, BlockId)>,
    /// The code and fields of each constant that has been set aside. Its value is a placeholder for its index here.
    waiting: Vec<(u32, Range<usize>)>,
    waiting_fields: Vec<u64>,
}

pub struct Reader<'r> {
    pub module: &'r Module,
    pub types: &'r TypeTable,
    pub outer: &'r ValueTable,
    pub inner: &'r mut ValueTable,
    pub scratch: &'r mut Scratch,
}

impl Reader<'_> {
    /// Appends the block's constants to `inner`.
    pub fn read(mut self, mut block: Block, fields: &mut Vec<u64>) -> Result<()> {
        self.scratch.waiting.clear();
        self.scratch.waiting_fields.clear();
        let first = self.scope().count();
        let (mut ty, mut origin) = (Type::I32, Origin::UNKNOWN);
        loop {
            // Nearly all of a function's constants are small integers.
            let mut record = Record::next_in(&block);
            if matches!(record.code, SET_TYPE | INTEGER) && record.len == 1 && !record.has_array() {
                let (code, field) = (record.code, record.field(0));
                let end = record.end();
                if code == SET_TYPE {
                    (ty, origin) = self.type_for_constants(field)?;
                    block.advance(end);
                    continue;
                }
                if let Some(value) = ty.int_width().and_then(|width| Value::small_int(width, record::signed(field))) {
                    self.inner.operands.push(Operand { value, ty, origin });
                    block.advance(end);
                    continue;
                }
            }
            let Some(code) = block.next_record(fields)? else { break };
            if code == SET_TYPE {
                (ty, origin) = self.type_for_constants(Fields(fields).next()?)?;
            } else {
                let value = self.simple(code, ty, origin, Fields(fields))?;
                self.inner.operands.push(Operand { value, ty, origin });
            }
        }
        if !self.scratch.waiting.is_empty() {
            self.inner.extents.resize(self.inner.operands.len(), Extent::LEAF);
            let fields = std::mem::take(&mut self.scratch.waiting_fields);
            (first..self.scope().count()).try_for_each(|number| self.resolve(number as u64, &fields, 0).map(drop))?;
            self.scratch.waiting_fields = fields;
        }
        Ok(())
    }

    #[inline(always)]
    fn type_for_constants(&self, id: u64) -> Result<(Type, Origin)> {
        let ty = self.types.get(id)?;
        if matches!(ty, Type::VOID | Type::LABEL | Type::METADATA) || self.module.types.as_function(ty).is_some() {
            return Err(Fault::damaged("a constant has a type that no constant can have"));
        }
        Ok((ty, Origin::of(id)))
    }

    fn scope(&self) -> Scope<'_> {
        Scope { outer: self.outer, inner: self.inner }
    }

    /// A constant that refers to no other, or else a placeholder.
    fn simple(&mut self, code: u32, ty: Type, origin: Origin, mut fields: Fields) -> Result<Value> {
        let module = self.module;
        let lane = module.types.scalar(ty);
        Ok(match code {
            NULL => module.zero(ty),
            UNDEF => module.undef(ty),
            POISON => module.poison(ty),
            INTEGER if lane.is_int() => module.int(ty, record::signed(fields.next()?)),
            WIDE_INTEGER if let Some(width) = lane.int_width() => {
                module.splat(ty, module.ap_int(record::wide_int(width.into(), fields.0)?))
            }
            FLOAT if let Some(width) = lane.float_width() => module.float(ty, float_bits(width, fields)?),
            INTEGER | WIDE_INTEGER | FLOAT => return Err(mismatch()),
            STRING | C_STRING | DATA => self.data(ty, fields.0, code == C_STRING)?,
            OLD_ASM | OLD_ASM_WITH_DIALECT | OLD_ASM_WITH_UNWIND => self.asm(self.types.pointee(origin)?, fields)?,
            ASM => self.asm(fields.next()?, fields)?,
            _ => {
                let Scratch { waiting, waiting_fields, .. } = self.scratch;
                waiting.push((code, waiting_fields.len()..waiting_fields.len() + fields.0.len()));
                waiting_fields.extend(fields.0);
                Value::placeholder(waiting.len() as u32 - 1)
            }
        })
    }

    fn data(&self, ty: Type, elements: &[u64], terminated: bool) -> Result<Value> {
        let types = &self.module.types;
        let count = elements.len() + usize::from(terminated);
        if ty.is_struct() || types.element_count(ty) != Some(count as u64) {
            return Err(mismatch());
        }
        let Some(bits @ (8 | 16 | 32 | 64)) =
            types.element(ty, 0).and_then(|element| element.int_width().or(element.float_width()))
        else {
            return Err(mismatch());
        };
        let size = bits as usize / 8;
        let mut bytes = Vec::with_capacity(count * size);
        if size == 1 {
            bytes.extend(elements.iter().map(|&element| element as u8));
        } else {
            for element in elements {
                bytes.extend_from_slice(&element.to_le_bytes()[..size]);
            }
        }
        bytes.resize(count * size, 0);
        Ok(self.module.data(ty, bytes.into()))
    }

    fn asm(&self, signature: u64, mut fields: Fields) -> Result<Value> {
        let flags = fields.next()?;
        Ok(self.module.intern(Constant::InlineAsm(Box::new(InlineAsm {
            signature: self.types.get(signature)?,
            template: fields.counted_text()?.into(),
            constraints: fields.counted_text()?.into(),
            side_effects: flags & asm::SIDE_EFFECTS != 0,
            align_stack: flags & asm::ALIGN_STACK != 0,
            intel_dialect: flags & asm::INTEL_DIALECT != 0,
            unwind: flags & asm::UNWIND != 0,
        }))))
    }

    /// The constant with this number, built first if it was set aside.
    fn resolve(&mut self, number: u64, all_fields: &[u64], depth: u32) -> Result<Operand> {
        let operand = self.scope().get(number)?;
        let ValueKind::Placeholder(waiting) = operand.value.kind() else { return Ok(operand) };
        if depth > MAX_NESTING {
            return Err(Fault::new(format!("a constant contains itself, or nests past the limit of {MAX_NESTING}")));
        }
        let (code, range) = self.scratch.waiting[waiting as usize].clone();
        let mut compound = Compound { reader: self, all_fields, depth, extent: Extent::LEAF, parts: SmallVec::new() };
        let value = compound.build(code, operand.ty, Fields(&all_fields[range]))?;
        let extent = compound.extent;
        if self.module.type_of(value) != operand.ty {
            return Err(mismatch());
        }
        let index = number as usize - self.outer.operands.len();
        (self.inner.operands[index].value, self.inner.extents[index]) = (value, extent);
        Ok(Operand { value, ..operand })
    }
}

/// A constant that is being built from others.
struct Compound<'c, 'r> {
    reader: &'c mut Reader<'r>,
    all_fields: &'c [u64],
    depth: u32,
    extent: Extent,
    parts: SmallVec<[Value; 8]>,
}

impl Compound<'_, '_> {
    fn add(&mut self, number: u64) -> Result<Operand> {
        let part = self.reader.resolve(number, self.all_fields, self.depth + 1)?;
        if !part.value.is_constant() {
            return Err(Fault::damaged("a constant refers to a value of a function"));
        }
        self.extent.include(self.reader.scope().extent(number), "a constant")?;
        self.parts.push(part.value);
        Ok(part)
    }

    fn add_all(&mut self, numbers: &[u64]) -> Result<()> {
        numbers.iter().try_for_each(|&number| self.add(number).map(drop))
    }

    fn global(&mut self, number: u64) -> Result<GlobalId> {
        self.add(number)?.value.as_global().ok_or_else(|| Fault::damaged("a constant needs a global, and has none"))
    }

    fn build(&mut self, code: u32, ty: Type, fields: Fields) -> Result<Value> {
        let module = self.reader.module;
        let constant = match (code, fields.0) {
            (AGGREGATE, elements) => return self.aggregate(ty, elements),
            (BLOCK_ADDRESS, &[_, function, block]) => {
                let (function, block) = (self.global(function)?, BlockId::new(block.min(u32::MAX.into()) as usize));
                self.reader.scratch.block_addresses.push((function, block));
                Constant::BlockAddress(function, block)
            }
            (DSO_LOCAL_EQUIVALENT, &[_, global]) => Constant::DsoLocalEquivalent(self.global(global)?),
            (NO_CFI, &[_, global]) => Constant::NoCfi(self.global(global)?),
            (PTR_AUTH | PTR_AUTH_WITH_SYMBOL, operands) => {
                self.add_all(operands)?;
                Constant::PtrAuth(self.parts[..].into())
            }
            (OLD_GEP | OLD_INBOUNDS_GEP | OLD_IN_RANGE_GEP | IN_RANGE_GEP | GEP, _) => self.gep(code, ty, fields)?,
            _ => return self.expression(code, ty, fields.0),
        };
        Ok(module.intern(constant))
    }

    fn aggregate(&mut self, ty: Type, elements: &[u64]) -> Result<Value> {
        let module = self.reader.module;
        if module.types.element_count(ty) != Some(elements.len() as u64) {
            return Err(mismatch());
        }
        let (fields, element) = match module.types.data(ty) {
            Some(TypeData::Struct(_) | TypeData::Named(_)) => (module.types.as_struct(ty), None),
            _ => (None, module.types.element(ty, 0)),
        };
        for (index, &number) in elements.iter().enumerate() {
            if Some(self.add(number)?.ty) != fields.map(|body| body.fields[index]).or(element) {
                return Err(mismatch());
            }
        }
        Ok(module.aggregate(ty, &self.parts))
    }

    fn gep(&mut self, code: u32, ty: Type, mut fields: Fields) -> Result<Constant> {
        let is_old = matches!(code, OLD_GEP | OLD_INBOUNDS_GEP);
        let source = if is_old && fields.0.len().is_multiple_of(2) { None } else { Some(fields.next()?) };
        let flags = match code {
            OLD_GEP => 0,
            OLD_INBOUNDS_GEP => INBOUNDS,
            // The rest says which index was `inrange`. That only made more accesses undefined, so it can go.
            OLD_IN_RANGE_GEP => fields.next()? & INBOUNDS,
            _ => fields.next()?,
        };
        let in_range = (code == IN_RANGE_GEP).then(|| fields.next().and_then(|width| fields.offset_range(width)));
        let (pairs @ &[[base_type, _], ..], []) = fields.0.as_chunks() else { return Err(too_short()) };
        pairs.iter().try_for_each(|&[_, number]| self.add(number).map(drop))?;
        let types = self.reader.types;
        let op = Op::Gep(types.get(source.map_or_else(|| types.pointee(Origin::of(base_type)), Ok)?)?);
        let (flags, operands, in_range) = (operators::flags(op, flags), self.parts[..].into(), in_range.transpose()?);
        Ok(Constant::Expr(Box::new(ConstantExpr { op, flags, ty, operands, in_range })))
    }

    /// Any other expression. Most have left the language, and are turned into instructions once a body is read.
    fn expression(&mut self, code: u32, ty: Type, fields: &[u64]) -> Result<Value> {
        let module = self.reader.module;
        let mut flags = Flags::empty();
        let (op, operands): (Op, &[u64]) = match (code, fields) {
            (BINARY, &[operator, left, right, ref rest @ ..]) => {
                let op = operators::binary(operator, module.types.scalar(ty).is_float())?;
                flags = operators::flags(op, Fields(rest).or_zero());
                (op, &[left, right])
            }
            (CAST, &[operator, _, source]) => (operators::cast(operator)?, &[source]),
            (UNARY, &[operator, source]) => (operators::unary(operator)?, &[source]),
            (COMPARE, &[_, left, right, predicate]) => (operators::compare(predicate)?, &[left, right]),
            (SELECT, operands) => (Op::Select, operands),
            (EXTRACT_ELEMENT, &[_, vector, .., index]) => (Op::ExtractElement, &[vector, index]),
            (INSERT_ELEMENT, &[vector, element, .., index]) => (Op::InsertElement, &[vector, element, index]),
            (SHUFFLE, operands) | (RESIZING_SHUFFLE, [_, operands @ ..]) => (Op::ShuffleVector, operands),
            _ => return Err(Fault::unknown("or malformed constant", code)),
        };
        self.add_all(operands)?;
        if let (Op::Bitcast, &[source]) = (op, &self.parts[..]) {
            let source_type = module.type_of(source);
            if source_type == ty {
                return Ok(source);
            } else if source_type.is_ptr() && ty.is_ptr() {
                // Before `addrspacecast`, a `bitcast` could change the address space.
                let address = module.expr(Op::PtrToInt, flags, Type::I64, &[source]);
                return Ok(module.expr(Op::IntToPtr, flags, ty, &[address]));
            }
        }
        Ok(module.expr(op, flags, ty, &self.parts))
    }
}

fn float_bits(width: u32, mut fields: Fields) -> Result<u128> {
    let first = u128::from(fields.next()?);
    Ok(match width {
        80 => first << 16 | u128::from(fields.next()? as u16),
        128 => first | u128::from(fields.next()?) << 64,
        _ => first & ir::apint::low_mask(width),
    })
}

fn mismatch() -> Fault {
    Fault::damaged("a constant does not fit its type")
}
