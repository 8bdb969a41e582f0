//! Values as they lie in memory. Each byte can be undef or poison on its own, and remembers how it was written.

use super::memory::{OriginId, Pointer};
use crate::fold::Folder;
use crate::{Flags, MdId, Module, Op, Type, Value};

/// What an undef byte reads as beside known ones. It is not zero, so that a program that counts on it goes wrong.
const JUNK: u8 = 0xa5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    Poison,
    Undef,
    Known(u8),
}

impl Content {
    pub fn known(self) -> Option<u8> {
        if let Self::Known(byte) = self { Some(byte) } else { None }
    }

    pub fn refines(self, old: Self) -> bool {
        self == old || old == Self::Poison || old == Self::Undef && self != Self::Poison
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Byte {
    pub content: Content,
    /// That of the pointer that this is a part of.
    pub origin: Option<OriginId>,
    /// Whether it is a part of a value such as an `i5`, which leaves some bits of its bytes unspecified.
    pub is_padded: bool,
    /// The `!tbaa` tag of the last write, whether that was volatile, and its time.
    pub tag: Option<MdId>,
    pub is_volatile: bool,
    pub written: u32,
}

impl Byte {
    pub const UNDEF: Self = Self::new(Content::Undef);
    pub const POISON: Self = Self::new(Content::Poison);

    const fn new(content: Content) -> Self {
        Self { content, origin: None, is_padded: false, tag: None, is_volatile: false, written: 0 }
    }

    pub const fn known(byte: u8) -> Self {
        Self::new(Content::Known(byte))
    }
}

/// Makes junk of the poison bytes that stand among others.
pub(super) fn confine_poison(bytes: &mut [Byte]) {
    if bytes.iter().all(|byte| byte.content == Content::Poison) {
        return;
    }
    for byte in bytes.iter_mut().filter(|byte| byte.content == Content::Poison) {
        byte.content = Content::Known(JUNK);
    }
}

/// Turns values into bytes and back. Its methods give `None` for a value that has no bytes, such as a function's address.
pub(super) struct Codec<'m> {
    module: &'m Module,
    folder: Folder<'m>,
    /// Whether a decoded scalar had undef bytes among known ones, so that a value was picked for them.
    pub met_undef: bool,
    /// Whether a decoded scalar counted on bits that its store left unspecified, or the reverse.
    pub met_padding: bool,
    /// Whether a decoded scalar had bytes of an address, and is not that pointer.
    pub met_address: bool,
}

impl<'m> Codec<'m> {
    pub fn new(module: &'m Module, folder: Folder<'m>) -> Self {
        Self { module, folder, met_undef: false, met_padding: false, met_address: false }
    }

    pub fn decode(&mut self, ty: Type, bytes: &[Byte]) -> Option<Value> {
        let module = self.module;
        if let Some(parts) = parts(module, ty) {
            let elements = parts.map(|(_, element, offset)| self.decode(element, &bytes[offset..]));
            return Some(module.aggregate(ty, &elements.collect::<Option<Vec<_>>>()?));
        }
        if let Some(packed) = packed(module, ty) {
            let whole = self.decode(packed, bytes)?;
            return self.folder.op(Op::Bitcast, Flags::empty(), ty, &[whole]);
        }
        let bytes = &bytes[..module.types.store_size(ty) as usize];
        if bytes.iter().any(|byte| byte.content == Content::Poison) {
            return Some(module.poison(ty));
        }
        if bytes.iter().all(|byte| byte.content == Content::Undef) {
            return Some(module.undef(ty));
        }
        self.met_undef |= bytes.iter().any(|byte| byte.content == Content::Undef);
        self.met_padding |= bytes.iter().any(|byte| byte.is_padded != is_padded(module, ty));
        let mut known: Vec<u8> = bytes.iter().map(|byte| byte.content.known().unwrap_or(JUNK)).collect();
        let value = self.folder.with_bytes(ty, &mut known)?;
        let origin = bytes[0].origin;
        if ty == Type::PTR && bytes.iter().all(|byte| byte.origin == origin) {
            return Some(Pointer { origin, ..Pointer::of(module, value)? }.value(module));
        }
        self.met_address |= bytes.iter().any(|byte| byte.origin.is_some());
        Some(value)
    }

    /// The padding of a struct comes out as undef.
    pub fn encode(&self, value: Value) -> Option<Vec<Byte>> {
        let mut bytes = vec![Byte::UNDEF; self.module.types.store_size(self.module.type_of(value)) as usize];
        self.encode_into(value, &mut bytes)?;
        Some(bytes)
    }

    fn encode_into(&self, value: Value, bytes: &mut [Byte]) -> Option<()> {
        let (module, ty) = (self.module, self.module.type_of(value));
        let bytes = &mut bytes[..module.types.store_size(ty) as usize];
        if module.is_undef_or_poison(value) {
            bytes.fill(if module.is_poison(value) { Byte::POISON } else { Byte::UNDEF });
        } else if let Some(parts) = parts(module, ty) {
            for (index, _, offset) in parts {
                self.encode_into(module.element(value, index)?, &mut bytes[offset..])?;
            }
        } else if let Some(packed) = packed(module, ty) {
            self.encode_into(self.folder.op(Op::Bitcast, Flags::empty(), packed, &[value])?, bytes)?;
        } else {
            let mut known = vec![0; bytes.len()];
            self.folder.read_bytes(value, 0, &mut known)?;
            let origin = Pointer::of(module, value).and_then(|pointer| pointer.origin);
            for (byte, known) in bytes.iter_mut().zip(known) {
                *byte = Byte { origin, is_padded: is_padded(module, ty), ..Byte::known(known) };
            }
        }
        Some(())
    }
}

fn is_padded(module: &Module, ty: Type) -> bool {
    module.types.bits(ty).is_some_and(|bits| bits % 8 != 0)
}

/// The pieces of a value that can each be poison on their own: their indices, types and offsets.
fn parts(module: &Module, ty: Type) -> Option<impl Iterator<Item = (u64, Type, usize)>> {
    let types = &module.types;
    if types.scalar_bits(ty).is_some_and(|bits| bits % 8 != 0) {
        return None;
    }
    Some((0..types.element_count(ty)?).filter_map(move |index| {
        let element = types.element(ty, index)?;
        let offset = if ty.is_vector() { index * types.store_size(element) } else { types.element_offset(ty, index) };
        Some((index, element, offset as usize))
    }))
}

/// For a vector whose lanes share bytes and fill them all, the vector of those bytes.
fn packed(module: &Module, ty: Type) -> Option<Type> {
    if !ty.is_vector() || is_padded(module, ty) {
        return None;
    }
    Some(module.types.vector(u32::try_from(module.types.store_size(ty)).ok()?, Type::I8))
}
