//! The interpreter's memory: objects at fixed, far-apart addresses, whose bytes can each be undefined or poison.

use std::ops::Range;

use super::Stop;
use crate::fold::Folder;
use crate::{Align, Flags, Intrinsic, Module, Op, Type, Value};

/// The distance between objects, and so the limit on the size of one.
const SPACING: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Byte {
    Poison,
    Undef,
    Known(u8),
}

impl Byte {
    fn known(&self) -> Option<u8> {
        if let Self::Known(byte) = self { Some(*byte) } else { None }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Memory {
    objects: Vec<Vec<Byte>>,
    /// How many of the first objects belong to the caller.
    shared: usize,
}

fn number(module: &Module, folder: Folder, pointer: Value) -> Option<u64> {
    module.as_u64(folder.op(Op::PtrToInt, Flags::empty(), Type::I64, &[pointer])?)
}

/// The pieces of a value that can each be poison on their own, with their offsets.
fn parts(module: &Module, ty: Type) -> Option<impl Iterator<Item = (u64, Type, usize)>> {
    let types = &module.types;
    let whole_bytes = types.scalar_bits(ty).is_none_or(|bits| bits % 8 == 0);
    let count = types.element_count(ty).filter(|_| whole_bytes)?;
    Some((0..count).filter_map(move |index| {
        let element = types.element(ty, index)?;
        let offset = if ty.is_vector() { index * types.store_size(element) } else { types.element_offset(ty, index) };
        Some((index, element, offset as usize))
    }))
}

/// For a vector whose lanes share bytes and fill them all, the vector of those bytes.
fn packed(module: &Module, ty: Type) -> Option<Type> {
    let bits = module.types.bits(ty).filter(|bits| ty.is_vector() && bits % 8 == 0)?;
    Some(module.types.vector(u32::try_from(bits / 8).ok()?, Type::I8))
}

fn decode(module: &Module, folder: Folder, ty: Type, bytes: &[Byte]) -> Option<Value> {
    if let Some(parts) = parts(module, ty) {
        let elements = parts.map(|(_, element, offset)| decode(module, folder, element, &bytes[offset..]));
        return Some(module.aggregate(ty, &elements.collect::<Option<Vec<_>>>()?));
    }
    if let Some(packed) = packed(module, ty) {
        return folder.op(Op::Bitcast, Flags::empty(), ty, &[decode(module, folder, packed, bytes)?]);
    }
    let bytes = &bytes[..module.types.store_size(ty) as usize];
    let known = bytes.iter().map(Byte::known);
    match known.collect::<Option<Vec<u8>>>() {
        Some(mut known) => folder.with_bytes(ty, &mut known),
        None if bytes.contains(&Byte::Poison) => Some(module.poison(ty)),
        None => Some(module.undef(ty)),
    }
}

fn encode(module: &Module, folder: Folder, value: Value, bytes: &mut [Byte]) -> Option<()> {
    let ty = module.type_of(value);
    let bytes = &mut bytes[..module.types.store_size(ty) as usize];
    if module.is_undef_or_poison(value) {
        bytes.fill(if module.is_poison(value) { Byte::Poison } else { Byte::Undef });
    } else if let Some(mut parts) = parts(module, ty) {
        parts.try_for_each(|(index, _, offset)| {
            encode(module, folder, module.element(value, index)?, &mut bytes[offset..])
        })?;
    } else if let Some(packed) = packed(module, ty) {
        encode(module, folder, folder.op(Op::Bitcast, Flags::empty(), packed, &[value])?, bytes)?;
    } else {
        let mut known = vec![0; bytes.len()];
        folder.read_bytes(value, 0, &mut known)?;
        bytes.iter_mut().zip(known).for_each(|(byte, known)| *byte = Byte::Known(known));
    }
    Some(())
}

impl Memory {
    fn add(&mut self, module: &Module, bytes: Vec<Byte>) -> Value {
        self.objects.push(bytes);
        let address = module.int(Type::I64, self.objects.len() as i64 * SPACING as i64);
        module.expr(Op::IntToPtr, Flags::empty(), Type::PTR, &[address])
    }

    pub(super) fn share(&mut self, module: &Module, bytes: &[u8]) -> Value {
        self.shared += 1;
        self.add(module, bytes.iter().copied().map(Byte::Known).collect())
    }

    pub(super) fn allocate(&mut self, module: &Module, size: u64) -> Option<Value> {
        (size < SPACING).then(|| self.add(module, vec![Byte::Undef; size as usize]))
    }

    pub(super) fn contents(&self, object: usize) -> impl Iterator<Item = Option<u8>> {
        self.objects[object].iter().map(Byte::known)
    }

    pub(super) fn refines(&self, original: &Self) -> bool {
        let mut bytes =
            self.objects.iter().zip(&original.objects).take(self.shared).flat_map(|(new, old)| new.iter().zip(old));
        bytes.all(|(&new, &old)| new == old || old == Byte::Poison || old == Byte::Undef && new != Byte::Poison)
    }

    /// The object and the bytes of it that an access covers.
    fn locate(&self, address: Option<u64>, size: u64, align: Align) -> Result<(usize, Range<usize>), Stop> {
        let address = address.filter(|address| address % align.bytes() == 0).ok_or(Stop::Undefined)?;
        let (object, start) = ((address / SPACING).wrapping_sub(1) as usize, address % SPACING);
        let fits = self.objects.get(object).is_some_and(|bytes| start.saturating_add(size) <= bytes.len() as u64);
        if fits { Ok((object, start as usize..(start + size) as usize)) } else { Err(Stop::Undefined) }
    }

    pub(super) fn leaves_object(&self, module: &Module, folder: Folder, pointer: Value, offset: i64) -> bool {
        let Some(address) = number(module, folder, pointer) else { return false };
        let lowest = address.wrapping_add_signed(offset.min(0));
        self.locate(Some(lowest), offset.unsigned_abs(), Align::ONE).is_err()
    }

    /// `None` if the type is not supported.
    pub(super) fn load(
        &self,
        module: &Module,
        folder: Folder,
        pointer: Value,
        align: Align,
        ty: Type,
    ) -> Result<Option<Value>, Stop> {
        let (object, range) = self.locate(number(module, folder, pointer), module.types.store_size(ty), align)?;
        Ok(decode(module, folder, ty, &self.objects[object][range]))
    }

    /// `None` if the value is not supported.
    pub(super) fn store(
        &mut self,
        module: &Module,
        folder: Folder,
        pointer: Value,
        align: Align,
        value: Value,
    ) -> Result<Option<()>, Stop> {
        let size = module.types.store_size(module.type_of(value));
        let (object, range) = self.locate(number(module, folder, pointer), size, align)?;
        Ok(encode(module, folder, value, &mut self.objects[object][range]))
    }

    /// Does a `memcpy`, a `memmove` or a `memset`.
    pub(super) fn transfer(
        &mut self,
        module: &Module,
        folder: Folder,
        intrinsic: Intrinsic,
        to: Value,
        from: Value,
        size: u64,
    ) -> Result<(), Stop> {
        let (object, range) = self.locate(number(module, folder, to), size, Align::ONE)?;
        let bytes = if intrinsic == Intrinsic::Memset {
            vec![module.as_u64(from).map_or(Byte::Poison, |byte| Byte::Known(byte as u8)); range.len()]
        } else {
            let (source, read) = self.locate(number(module, folder, from), size, Align::ONE)?;
            let overlaps = source == object && read != range && read.start < range.end && range.start < read.end;
            if overlaps && intrinsic == Intrinsic::Memcpy {
                return Err(Stop::Undefined);
            }
            self.objects[source][read].to_vec()
        };
        self.objects[object][range].copy_from_slice(&bytes);
        Ok(())
    }
}
