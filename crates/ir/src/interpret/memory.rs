//! The interpreter's memory: objects, their lifetimes, and the pointers that may reach them.
//!
//! A pointer is an address and an *origin*. Each object starts with one origin, and each pointer that is passed to a
//! function gets a new one, a child of the one that it had. So LangRef's "based on" is descent. A pointer that was made
//! from an integer has no origin: it reaches whatever lies at its address, and may be based on anything.

use std::ops::Range;

use super::bytes::Byte;
use super::contract::Contract;
use super::stop::{Exit, Fault};
use super::tbaa::TypeTree;
use crate::attribute::Access;
use crate::{Align, ApInt, Constant, Flags, Id, IdVec, MdId, Module, Op, Type, Value};

/// The limit on the size of one object.
const MAX_SIZE: u64 = 1 << 20;
/// No object starts below this, so that small integers point at nothing.
const FIRST_ADDRESS: u64 = 1 << 20;
/// The width of the integer that holds an address and, above its 64 bits, an origin.
const POINTER_WIDTH: u32 = 97;

crate::id! {
    pub(super) struct ObjectId;
}

crate::id! {
    pub(super) struct OriginId;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pointer {
    pub address: u64,
    pub origin: Option<OriginId>,
}

impl Pointer {
    /// `None` unless the value is null, or an `inttoptr` of a number.
    pub fn of(module: &Module, value: Value) -> Option<Self> {
        if value == Value::NULL {
            return Some(Self { address: 0, origin: None });
        }
        let Constant::Expr(expr) = module.constant(value)? else { return None };
        if expr.op != Op::IntToPtr || expr.ty != Type::PTR {
            return None;
        }
        let number = module.as_int(expr.operands[0])?;
        let origin = (number.width() == POINTER_WIDTH).then(|| OriginId::new((number.low_u128() >> 64) as usize));
        Some(Self { address: number.low_u64() & address_mask(module), origin })
    }

    /// An `inttoptr` drops the bits above the address, so the folder compares and converts the result as it should.
    pub fn value(self, module: &Module) -> Value {
        let number = match self.origin {
            Some(origin) => ApInt::from_u128(POINTER_WIDTH, (origin.index() as u128) << 64 | u128::from(self.address)),
            None if self.address == 0 => return Value::NULL,
            None => ApInt::from_u64(64, self.address),
        };
        module.expr(Op::IntToPtr, Flags::empty(), Type::PTR, &[module.ap_int(number)])
    }

    pub fn offset_by(self, module: &Module, offset: i64) -> Self {
        Self { address: self.address.wrapping_add_signed(offset) & address_mask(module), ..self }
    }
}

fn address_mask(module: &Module) -> u64 {
    u64::MAX >> (64 - module.types.data_layout().pointer(0).bits.min(64))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// It belongs to whoever started the run.
    Buffer,
    Variable,
    Constant,
    Heap,
    /// A stack slot or a `byval` copy, of the call at this depth.
    Slot {
        depth: usize,
        /// Part of the frame, which `llvm.stackrestore` leaves alone.
        is_static: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Life {
    Alive,
    /// A stack slot outside its lifetime markers. It may be read, which gives poison.
    Dormant,
    Released,
}

pub(super) struct Object {
    pub kind: Kind,
    pub life: Life,
    pub address: u64,
    pub bytes: Vec<Byte>,
}

#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub object: ObjectId,
    pub parent: Option<OriginId>,
    /// It was lent to a call that has ended, and that promised not to keep it.
    pub is_revoked: bool,
}

/// What an instruction says of its access, besides the address and the size.
#[derive(Clone, Copy, Default)]
pub(super) struct Manner {
    pub align: Align,
    pub tag: Option<MdId>,
    pub is_volatile: bool,
    /// A load that promises nothing may have been hoisted for a use that never comes, so it cannot break `noalias`.
    pub may_be_speculative: bool,
}

/// Some bytes of an object, and the origin of the pointer that reaches them.
pub(super) struct Span {
    pub object: ObjectId,
    pub range: Range<usize>,
    pub origin: Option<OriginId>,
}

pub(super) struct Memory<'m> {
    /// In the order of their addresses. None is ever removed, so no address is used twice.
    pub objects: IdVec<ObjectId, Object>,
    pub origins: IdVec<OriginId, Origin>,
    /// Those of the calls in progress, the innermost last.
    pub contracts: Vec<Contract>,
    /// The slots that have not been released, the latest last.
    pub stack: Vec<ObjectId>,
    /// Counts the writes.
    pub clock: u32,
    types: TypeTree<'m>,
}

impl<'m> Memory<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self {
            objects: IdVec::default(),
            origins: IdVec::default(),
            contracts: Vec::new(),
            stack: Vec::new(),
            clock: 0,
            types: TypeTree::new(module),
        }
    }

    /// A new object. It is aligned no better than it must be, so that a claim of more is found out.
    pub fn add(&mut self, kind: Kind, bytes: Vec<Byte>, align: Align) -> Pointer {
        let end = self.objects.last().map_or(FIRST_ADDRESS, |last| last.address + last.bytes.len() as u64);
        let address = end.next_multiple_of(2 * align.bytes()) + align.bytes();
        let object = self.objects.add(Object { kind, life: Life::Alive, address, bytes });
        if let Kind::Slot { .. } = kind {
            self.stack.push(object);
        }
        Pointer { address, origin: Some(self.origins.add(Origin { object, parent: None, is_revoked: false })) }
    }

    /// A new object whose bytes are all `fill`.
    pub fn allocate(&mut self, kind: Kind, size: u64, align: Align, fill: Byte) -> Result<Pointer, Exit> {
        if size > MAX_SIZE {
            return Err(Exit::Unsupported);
        }
        Ok(self.add(kind, vec![fill; size as usize], align))
    }

    pub fn free(&mut self, pointer: Pointer) -> Result<(), Fault> {
        let id = self.object_of(pointer).ok_or(Fault::InvalidFree)?;
        let object = &self.objects[id];
        if (object.kind, object.life, object.address) != (Kind::Heap, Life::Alive, pointer.address) {
            return Err(Fault::InvalidFree);
        }
        self.enforce_contracts(
            &Span { object: id, range: 0..object.bytes.len(), origin: pointer.origin },
            Access::WRITE,
            Manner::default(),
        )?;
        self.objects[id].life = Life::Released;
        Ok(())
    }

    /// Releases the slots that were made since the stack had this height.
    pub fn cut_stack(&mut self, height: usize) {
        for slot in self.stack.drain(height.min(self.stack.len())..) {
            self.objects[slot].life = Life::Released;
        }
    }

    /// The same for `llvm.stackrestore`.
    pub fn restore_stack(&mut self, height: usize) {
        for slot in self.stack.split_off(height.min(self.stack.len())) {
            match self.objects[slot].kind {
                Kind::Slot { is_static: true, .. } => self.stack.push(slot),
                _ => self.objects[slot].life = Life::Released,
            }
        }
    }

    /// What a lifetime marker does. Either kind makes the slot forget what it held.
    pub fn mark(&mut self, pointer: Pointer, life: Life) -> Result<(), Fault> {
        let id = self.object_of(pointer).ok_or(Fault::OutOfBounds)?;
        let object = &mut self.objects[id];
        if object.life != Life::Released {
            object.life = life;
            object.bytes.fill(if life == Life::Alive { Byte::UNDEF } else { Byte::POISON });
        }
        Ok(())
    }

    pub fn take_buffers(&mut self) -> Vec<Vec<Byte>> {
        let buffers = self.objects.iter_mut().filter(|object| object.kind == Kind::Buffer);
        buffers.map(|object| std::mem::take(&mut object.bytes)).collect()
    }

    /// The object that a pointer is for, which it need not point into.
    pub fn object_of(&self, pointer: Pointer) -> Option<ObjectId> {
        match pointer.origin {
            Some(origin) => Some(self.origins[origin].object),
            None => {
                self.objects.partition_point(|object| object.address <= pointer.address).checked_sub(1).map(Id::new)
            }
        }
    }

    /// An origin, then those that it is based on.
    pub fn ancestry(&self, origin: Option<OriginId>) -> impl Iterator<Item = OriginId> {
        std::iter::successors(origin, |&origin| self.origins[origin].parent)
    }

    /// The `size` bytes at a pointer, if they lie within its object, dead or alive.
    pub fn span(&self, pointer: Pointer, size: u64) -> Option<Span> {
        let object = self.object_of(pointer)?;
        let start = pointer.address.checked_sub(self.objects[object].address)?;
        let end = start.checked_add(size)?;
        if end > self.objects[object].bytes.len() as u64 {
            return None;
        }
        Some(Span { object, range: start as usize..end as usize, origin: pointer.origin })
    }

    pub fn is_dereferenceable(&self, pointer: Pointer, size: u64) -> bool {
        self.span(pointer, size).is_some_and(|span| self.objects[span.object].life != Life::Released)
    }

    /// The checks that reads and writes share.
    fn reach(&self, pointer: Pointer, size: u64, align: Align) -> Result<Span, Fault> {
        let span = self.span(pointer, size).ok_or(Fault::OutOfBounds)?;
        if self.objects[span.object].life == Life::Released {
            return Err(Fault::DeadObject);
        }
        if !pointer.address.is_multiple_of(align.bytes()) {
            return Err(Fault::Misaligned);
        }
        if self.ancestry(pointer.origin).any(|origin| self.origins[origin].is_revoked) {
            return Err(Fault::Captures);
        }
        Ok(span)
    }

    pub fn read(&mut self, pointer: Pointer, size: u64, manner: Manner) -> Result<Vec<Byte>, Fault> {
        let span = self.reach(pointer, size, manner.align)?;
        let visible_since = self.enforce_contracts(&span, Access::READ, manner)?;
        let mut bytes = self.objects[span.object].bytes[span.range].to_vec();
        for byte in &mut bytes {
            if let (Some(written_as), Some(read_as)) = (byte.tag, manner.tag)
                && !self.types.may_alias(written_as, read_as)
            {
                return Err(Fault::WrongType);
            }
            if byte.written < visible_since {
                *byte = Byte::POISON;
            }
        }
        Ok(bytes)
    }

    /// A write gives its bytes its own type, whatever they had.
    pub fn write(&mut self, pointer: Pointer, bytes: &[Byte], manner: Manner) -> Result<(), Fault> {
        let span = self.reach(pointer, bytes.len() as u64, manner.align)?;
        match self.objects[span.object] {
            Object { kind: Kind::Constant, .. } => return Err(Fault::WriteToConstant),
            Object { life: Life::Dormant, .. } => return Err(Fault::DeadObject),
            _ => {}
        }
        self.enforce_contracts(&span, Access::WRITE, manner)?;
        self.clock += 1;
        for (old, &new) in self.objects[span.object].bytes[span.range].iter_mut().zip(bytes) {
            *old = Byte { tag: manner.tag, is_volatile: manner.is_volatile, written: self.clock, ..new };
        }
        Ok(())
    }
}
