//! The records that make up nearly all of any function, in the form that they nearly always have.
//!
//! Nothing here reports an error. A record with anything unusual about it, such as an operand that is defined later, is left
//! unread for the general reader.

use ir::verify::Census;
use ir::{Access, Align, AllocaKind, BlockId, CallConv, CallSite, DebugLoc, Flags, Function, Id, InstId};
use ir::{Module, Op, TailKind, Type, Value};

use super::call::Head;
use crate::bitcode::codes::CONVENTION_MASK;
use crate::bitcode::codes::function::call::{EXPLICIT_TYPE, HAS_FLAGS};
use crate::bitcode::codes::function::*;
use crate::bitcode::metadata::Resolver;
use crate::bitcode::short::Record;
use crate::bitcode::stream::Block;
use crate::bitcode::typed_pointers::Origin;
use crate::bitcode::values::Operand;
use crate::bitcode::{Bodies, operators};

/// The most arguments of a call that is read here.
const MOST_ARGUMENTS: usize = 15;

/// What reading an instruction's place in the source needs.
pub struct Locations<'r, 'a> {
    /// `None` if debug info is not kept.
    resolver: Option<Resolver<'r, 'a>>,
    /// The last one that was read, and its two scopes as the file has them, if it was read here.
    last: &'r mut Option<DebugLoc>,
    last_numbers: Option<[u64; 2]>,
}

struct Reader<'r> {
    bodies: &'r Bodies<'r>,
    module: &'r Module,
    function: &'r mut Function,
    /// The function's own values.
    values: &'r mut Vec<Operand>,
    census: &'r mut Census,
    block: BlockId,
}

/// Reads instructions into the block with index `current` and those after it. Gives the index that it has got to.
///
/// The module has relative operands and no typed pointers, and no operand bundle is waiting for its call. The census
/// has caught up.
#[inline(never)]
pub fn read(
    stream: &mut Block,
    (bodies, module): (&Bodies, &Module),
    function: &mut Function,
    values: &mut Vec<Operand>,
    census: &mut Census,
    mut locations: Locations,
    mut current: usize,
) -> usize {
    let Some(&block) = function.block_order.get(current) else { return current };
    let mut reader = Reader { bodies, module, function, values, census, block };
    loop {
        let mut record = Record::next_in(stream);
        let code = record.code;
        let outcome = match code {
            LOAD => reader.load(&mut record),
            STORE => reader.store(&mut record),
            GEP => reader.gep(&mut record),
            ALLOCA => reader.alloca(&mut record),
            CALL | INVOKE => reader.call(&mut record),
            CAST => reader.cast(&mut record),
            BINARY => reader.binary(&mut record),
            COMPARE => reader.compare(&mut record),
            BRANCH => reader.branch(&mut record),
            RET => reader.ret(&mut record),
            UNREACHABLE if record.len == 0 && !record.has_array() => {
                reader.emit(Op::Unreachable, Flags::empty(), Type::VOID, &[])
            }
            EXTRACT_VALUE => reader.extract_value(&mut record),
            INSERT_VALUE => reader.insert_value(&mut record),
            DEBUG_LOC | SAME_DEBUG_LOC => locations.read(&mut record, reader.function),
            _ => None,
        };
        if outcome.is_none() {
            return current;
        }
        let end = record.end();
        stream.advance(end);
        if matches!(code, BRANCH | RET | INVOKE | UNREACHABLE) {
            current += 1;
            let Some(&next) = reader.function.block_order.get(current) else { return current };
            reader.block = next;
        }
    }
}

impl Reader<'_> {
    /// The value that is this far before the next.
    #[inline(always)]
    fn before(&self, distance: u64) -> Option<Operand> {
        let own = self.values.len().wrapping_sub(distance as usize);
        if let Some(&operand) = self.values.get(own) {
            return Some(operand);
        }
        let outer = &self.bodies.values.operands;
        outer.get(outer.len().wrapping_add(own)).copied()
    }

    #[inline(always)]
    fn operand(&self, record: &mut Record) -> Option<Operand> {
        self.before(record.operand())
    }

    #[inline(always)]
    fn ty(&self, id: u64) -> Option<Type> {
        self.bodies.types.find(id)
    }

    #[inline(always)]
    fn label(&self, record: &mut Record) -> Option<Value> {
        self.function.block_order.get(record.operand() as usize).map(|&block| block.into())
    }

    #[inline(always)]
    fn emit(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<()> {
        let value = self.function.append(self.block, op, flags, ty, operands).into();
        self.census.add(self.module, self.function, op, flags, ty, operands);
        if ty != Type::VOID {
            self.values.push(Operand { value, ty, origin: Origin::UNKNOWN });
        }
        Some(())
    }

    /// The same for an instruction that is never plain.
    #[inline(always)]
    fn emit_any(&mut self, op: Op, ty: Type, operands: &[Value]) -> Option<()> {
        let value = self.function.append(self.block, op, Flags::empty(), ty, operands).into();
        self.census.add_unusual(op);
        if ty != Type::VOID {
            self.values.push(Operand { value, ty, origin: Origin::UNKNOWN });
        }
        Some(())
    }

    #[inline(always)]
    fn load(&mut self, record: &mut Record) -> Option<()> {
        if record.len != 4 || !record.starts_with_operands(1) {
            return None;
        }
        let (pointer, ty) = (self.operand(record)?, self.ty(record.field(1))?);
        let access = plain_access(record)?;
        self.emit(Op::Load(access), Flags::empty(), ty, &[pointer.value])
    }

    #[inline(always)]
    fn store(&mut self, record: &mut Record) -> Option<()> {
        if record.len != 4 || !record.starts_with_operands(2) {
            return None;
        }
        let (pointer, stored) = (self.operand(record)?, self.operand(record)?);
        let access = plain_access(record)?;
        self.emit(Op::Store(access), Flags::empty(), Type::VOID, &[stored.value, pointer.value])
    }

    #[inline(always)]
    fn gep(&mut self, record: &mut Record) -> Option<()> {
        if record.len != 2 || !record.has_array() {
            return None;
        }
        let (bits, op) = (record.field(0), Op::Gep(self.ty(record.field(1))?));
        let (count, flags) = (record.operand(), operators::flags(op, bits));
        let (base, first) = (self.operand(record)?, self.operand(record)?);
        match count {
            _ if !first.ty.is_int() => None,
            2 => self.emit(op, flags, base.ty, &[base.value, first.value]),
            3 => {
                let second = self.operand(record).filter(|index| index.ty.is_int())?;
                self.emit(op, flags, base.ty, &[base.value, first.value, second.value])
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn alloca(&mut self, record: &mut Record) -> Option<()> {
        if record.len != 4 || !record.starts_with_operands(4) {
            return None;
        }
        let (ty, _count_type) = (self.ty(record.operand())?, record.operand());
        // The count goes by its number, and not by its distance.
        let next = self.bodies.values.operands.len() + self.values.len();
        let count = self.before((next as u64).checked_sub(record.operand())?)?;
        let align = alignment(record.operand() ^ alloca::EXPLICIT_TYPE, (1 << alloca::LOW_ALIGN_BITS) - 1)?;
        let pointer = Type::ptr(self.module.types.data_layout().alloca_space);
        self.emit(Op::Alloca(ty, align, AllocaKind::default()), Flags::empty(), pointer, &[count.value])
    }

    /// A `call`, or an `invoke`, which has its two labels before the signature.
    #[inline(always)]
    fn call(&mut self, record: &mut Record) -> Option<()> {
        let is_invoke = record.code == INVOKE;
        let count = (record.len as usize).wrapping_sub(if is_invoke { 6 } else { 4 });
        if count > MOST_ARGUMENTS || !record.starts_with_operands(record.len) {
            return None;
        }
        let (attrs, bits) = (record.operand(), record.operand());
        let mut operands = [Value::NULL; MOST_ARGUMENTS + 3];
        let (conv, tail) = if is_invoke && bits & invoke::EXPLICIT_TYPE != 0 {
            (operands[count + 1], operands[count + 2]) = (self.label(record)?, self.label(record)?);
            (bits, TailKind::None)
        } else if !is_invoke && bits & (HAS_FLAGS | EXPLICIT_TYPE) == EXPLICIT_TYPE {
            let head = Head::new(attrs, bits);
            (head.conv, head.tail)
        } else {
            return None;
        };
        let signature = self.ty(record.operand())?;
        let function = self.module.types.as_function(signature).filter(|function| function.params.len() == count)?;
        operands[0] = self.operand(record)?.value;
        for (operand, &ty) in operands[1..].iter_mut().zip(&function.params) {
            // A label or metadata is numbered in another way, and no value has its type.
            *operand = self.operand(record).filter(|argument| argument.ty == ty)?.value;
        }
        let (attrs, conv) = (self.bodies.find_attribute_list(attrs)?, CallConv((conv & CONVENTION_MASK) as u16));
        let site = self.function.add_call_site(CallSite { attrs, conv, tail, ..CallSite::plain(signature, count) });
        if is_invoke {
            self.emit_any(Op::Invoke(site), function.result, &operands[..count + 3])
        } else {
            self.emit(Op::Call(site), Flags::empty(), function.result, &operands[..=count])
        }
    }

    #[inline(always)]
    fn extract_value(&mut self, record: &mut Record) -> Option<()> {
        if record.len != 2 || !record.starts_with_operands(2) {
            return None;
        }
        let (aggregate, index) = (self.operand(record)?, record.operand());
        let ty = *self.module.types.as_struct(aggregate.ty)?.fields.get(index as usize)?;
        self.emit_any(Op::ExtractValue, ty, &[aggregate.value, self.module.int(Type::I32, index as i64)])
    }

    #[inline(always)]
    fn insert_value(&mut self, record: &mut Record) -> Option<()> {
        if record.len != 3 || !record.starts_with_operands(3) {
            return None;
        }
        let (aggregate, element) = (self.operand(record)?, self.operand(record)?);
        let index = self.module.int(Type::I32, u16::try_from(record.operand()).ok()?.into());
        self.emit_any(Op::InsertValue, aggregate.ty, &[aggregate.value, element.value, index])
    }

    #[inline(always)]
    fn cast(&mut self, record: &mut Record) -> Option<()> {
        if !matches!(record.len, 3 | 4) || !record.starts_with_operands(1) {
            return None;
        }
        let (source, ty) = (self.operand(record)?, self.ty(record.field(1))?);
        let op = operators::find_cast(record.field(2))?;
        self.emit(op, trailing_flags(op, record), ty, &[source.value])
    }

    #[inline(always)]
    fn binary(&mut self, record: &mut Record) -> Option<()> {
        if !matches!(record.len, 3 | 4) || !record.starts_with_operands(2) {
            return None;
        }
        let (left, right) = (self.operand(record)?, self.operand(record)?);
        let op = operators::find_binary(record.field(2), self.module.types.scalar(left.ty).is_float())?;
        self.emit(op, trailing_flags(op, record), left.ty, &[left.value, right.value])
    }

    #[inline(always)]
    fn compare(&mut self, record: &mut Record) -> Option<()> {
        if record.len != 3 || !record.starts_with_operands(2) {
            return None;
        }
        let (left, right) = (self.operand(record).filter(|left| !left.ty.is_vector())?, self.operand(record)?);
        let op = operators::find_compare(record.field(2))?;
        self.emit(op, Flags::empty(), Type::I1, &[left.value, right.value])
    }

    #[inline(always)]
    fn branch(&mut self, record: &mut Record) -> Option<()> {
        if !matches!(record.len, 1 | 3) || !record.starts_with_operands(record.len) {
            return None;
        }
        let first = self.label(record)?;
        if record.len == 1 {
            return self.emit(Op::Br, Flags::empty(), Type::VOID, &[first]);
        }
        let (second, condition) = (self.label(record)?, self.operand(record)?);
        self.emit(Op::CondBr, Flags::empty(), Type::VOID, &[condition.value, first, second])
    }

    #[inline(always)]
    fn ret(&mut self, record: &mut Record) -> Option<()> {
        match record.len {
            _ if !record.starts_with_operands(record.len) => None,
            0 => self.emit(Op::Ret, Flags::empty(), Type::VOID, &[]),
            1 => {
                let result = self.operand(record)?;
                self.emit(Op::Ret, Flags::empty(), Type::VOID, &[result.value])
            }
            _ => None,
        }
    }
}

impl<'r, 'a> Locations<'r, 'a> {
    pub fn new(resolver: Option<Resolver<'r, 'a>>, last: &'r mut Option<DebugLoc>) -> Self {
        Self { resolver, last, last_numbers: None }
    }

    /// Reads where the last instruction is, if its scopes have been met before.
    #[inline(always)]
    fn read(&mut self, record: &mut Record, function: &mut Function) -> Option<()> {
        if record.has_array() || function.inst_capacity() == function.params().len() {
            return None;
        }
        match (record.code, record.len) {
            (SAME_DEBUG_LOC, 0) => {}
            (DEBUG_LOC, 5 | 7) => self.read_new(record)?,
            _ => return None,
        }
        function.notes.set_debug_loc(InstId::new(function.inst_capacity() - 1), *self.last);
        Some(())
    }

    #[inline(always)]
    fn read_new(&mut self, record: &mut Record) -> Option<()> {
        let (line, column) = (record.large_field(0), record.field(1));
        let (scope, inlined_at, is_implicit) = (record.large_field(2), record.large_field(3), record.field(4));
        let (atom_group, atom_rank) = if record.len == 7 { (record.field(5), record.field(6)) } else { (0, 0) };
        let Some(resolver) = &self.resolver else { return Some(()) };
        let (scope, inlined_at) = match *self.last {
            Some(last) if self.last_numbers == Some([scope, inlined_at]) => (last.scope, last.inlined_at),
            _ => {
                self.last_numbers = Some([scope, inlined_at]);
                let inlined_at = if inlined_at == 0 { None } else { Some(resolver.known_node(inlined_at - 1)?) };
                (resolver.known_node(scope.checked_sub(1)?)?, inlined_at)
            }
        };
        *self.last = Some(DebugLoc {
            line: line as u32,
            column: column.try_into().unwrap_or(0),
            scope,
            inlined_at,
            is_implicit: is_implicit != 0,
            atom_group: atom_group.try_into().ok()?,
            atom_rank: atom_rank as u8,
        });
        Some(())
    }
}

/// The last two of a load's or a store's four fields, if they state an alignment and it is not volatile.
#[inline(always)]
fn plain_access(record: &mut Record) -> Option<Access> {
    let (align, is_volatile) = (alignment(record.field(2), u32::MAX)?, record.field(3) != 0);
    if is_volatile { None } else { Some(Access::plain(align)) }
}

/// A logarithm plus one, in a field that is at most `most`.
#[inline(always)]
fn alignment(field: u64, most: u32) -> Option<Align> {
    if field <= most.into() { Align::from_log2((field as u32).wrapping_sub(1)) } else { None }
}

/// The fourth field, if there is one.
#[inline(always)]
fn trailing_flags(op: Op, record: &mut Record) -> Flags {
    if record.len == 4 { operators::flags(op, record.field(3)) } else { Flags::empty() }
}
