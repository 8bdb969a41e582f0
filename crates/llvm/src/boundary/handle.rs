//! Handles. One looks like a pointer to C, but is the number of a context and an id within it.
//!
//! So a handle costs nothing to make, two are equal exactly when they stand for the same thing, and one of the wrong kind or
//! context is caught. Its low bits are zero, as bindings expect of a pointer.

use std::ffi::c_void;

use context::{Misuse, ModuleId, NamedListId, RecordId, Result, UseId, require};
use ir::{AttrSetId, BlockId, ComdatId, GlobalId, Id, InstId, MdId, Op, Type, Value};

use super::{FromC, IntoC, Session};

const ID_SHIFT: u32 = 3;
const CONTEXT_SHIFT: u32 = ID_SHIFT + 32;

/// A context, by a number that counts from 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ContextRef(pub(super) u32);

impl ContextRef {
    pub const NONE: Self = Self(0);

    fn pack(self, id: u32) -> *mut c_void {
        std::ptr::without_provenance_mut((u64::from(self.0) << CONTEXT_SHIFT | u64::from(id) << ID_SHIFT) as usize)
    }

    fn unpack(handle: *mut c_void) -> Option<(Self, u32)> {
        let bits = handle.addr() as u64;
        (bits != 0).then_some((Self((bits >> CONTEXT_SHIFT) as u32), (bits >> ID_SHIFT) as u32))
    }
}

const _: () = assert!(usize::BITS == 64, "a handle needs 64 bits");

/// Something in a context that C has handles for.
pub trait Handle: Copy {
    const WHAT: &str;
    const CLASS: char = 'p';

    fn to_bits(self) -> u32;

    /// `None` if the id is of another kind, or what it stood for has been erased.
    fn from_bits(bits: u32, session: &Session) -> Option<Self>;

    /// Whether the id means the same in every context. Many programs take `i32` from one, and use it in another.
    fn is_universal(_bits: u32) -> bool {
        false
    }
}

fn resolve<T: Handle>(handle: *mut c_void, session: Option<&Session>) -> Result<Option<T>> {
    let Some((context, bits)) = ContextRef::unpack(handle) else { return Ok(None) };
    let session = session.expect("a function that takes a bare handle works in its context");
    require!(context == session.number || T::is_universal(bits), "{} belongs to another context", T::WHAT);
    let found = T::from_bits(bits, session);
    require!(found.is_some(), "it needs {}, and was given something else or something erased", T::WHAT);
    Ok(found)
}

fn null<T: Handle>() -> Misuse {
    Misuse::new(format_args!("it needs {}, and was given null", T::WHAT))
}

/// A handle whose context is not locked, and need not be that of the function's other arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Elsewhere<T> {
    pub context: ContextRef,
    bits: u32,
    kind: std::marker::PhantomData<T>,
}

impl<T: Handle> Elsewhere<T> {
    pub fn new(session: &Session, id: T) -> Self {
        Self { context: session.number, bits: id.to_bits(), kind: std::marker::PhantomData }
    }

    /// Locks its context for as long as `work` takes.
    pub fn with<R>(self, work: impl FnOnce(&mut Session, T) -> Result<R>) -> Result<R> {
        let mut session = super::enter(Some(self.context), "")?;
        let id = self.within(&session)?;
        work(&mut session, id)
    }

    /// The same for work that cannot fail.
    pub fn edit(self, work: impl FnOnce(&mut Session, T)) -> Result<()> {
        self.with(|session, id| {
            work(session, id);
            Ok(())
        })
    }

    pub fn within(self, session: &Session) -> Result<T> {
        resolve(self.context.pack(self.bits), Some(session))?.ok_or_else(null::<T>)
    }
}

impl<T: Handle> FromC for Elsewhere<T> {
    type C = *mut c_void;
    const CLASS: char = T::CLASS;

    unsafe fn from_c(handle: *mut c_void, _: Option<&Session>) -> Result<Self> {
        let (context, bits) = ContextRef::unpack(handle).ok_or_else(null::<T>)?;
        Ok(Self { context, bits, kind: std::marker::PhantomData })
    }
}

impl<T: Handle> FromC for Option<Elsewhere<T>> {
    type C = *mut c_void;
    const CLASS: char = T::CLASS;

    unsafe fn from_c(handle: *mut c_void, _: Option<&Session>) -> Result<Self> {
        (!handle.is_null()).then(|| Elsewhere::from_c(handle, None)).transpose()
    }
}

impl<T: Handle> IntoC for Elsewhere<T> {
    type C = *mut c_void;
    const CLASS: char = T::CLASS;

    fn into_c(self, _: ContextRef) -> *mut c_void {
        self.context.pack(self.bits)
    }
}

impl<T: Handle> IntoC for Option<Elsewhere<T>> {
    type C = *mut c_void;
    const CLASS: char = T::CLASS;

    fn into_c(self, none: ContextRef) -> *mut c_void {
        self.map_or(std::ptr::null_mut(), |handle| handle.into_c(none))
    }
}

impl FromC for ContextRef {
    type C = *mut c_void;
    const CLASS: char = 'C';

    unsafe fn context(handle: *mut c_void) -> Option<Self> {
        Some(Self::unpack(handle)?.0)
    }

    unsafe fn from_c(handle: *mut c_void, _: Option<&Session>) -> Result<Self> {
        Self::context(handle).ok_or_else(|| Misuse::new("the context is null"))
    }
}

impl FromC for Option<ContextRef> {
    type C = *mut c_void;
    const CLASS: char = 'C';

    unsafe fn from_c(handle: *mut c_void, _: Option<&Session>) -> Result<Self> {
        Ok(ContextRef::context(handle))
    }
}

impl IntoC for ContextRef {
    type C = *mut c_void;
    const CLASS: char = 'C';

    fn into_c(self, _: Self) -> *mut c_void {
        self.pack(0)
    }
}

macro_rules! convertible {
    ($($ty:ty),*) => {$(
        impl FromC for Option<$ty> {
            type C = *mut c_void;
            const CLASS: char = <$ty as Handle>::CLASS;

            unsafe fn context(handle: *mut c_void) -> Option<ContextRef> {
                ContextRef::context(handle)
            }

            unsafe fn from_c(handle: *mut c_void, session: Option<&Session>) -> Result<Self> {
                resolve(handle, session)
            }
        }

        impl IntoC for Option<$ty> {
            type C = *mut c_void;
            const CLASS: char = <$ty as Handle>::CLASS;

            fn into_c(self, context: ContextRef) -> *mut c_void {
                self.map_or(std::ptr::null_mut(), |id| context.pack(Handle::to_bits(id)))
            }
        }

        impl FromC for $ty {
            type C = *mut c_void;
            const CLASS: char = <Self as Handle>::CLASS;

            unsafe fn context(handle: *mut c_void) -> Option<ContextRef> {
                ContextRef::context(handle)
            }

            unsafe fn from_c(handle: *mut c_void, session: Option<&Session>) -> Result<Self> {
                resolve(handle, session)?.ok_or_else(null::<Self>)
            }
        }

        impl IntoC for $ty {
            type C = *mut c_void;
            const CLASS: char = <Self as Handle>::CLASS;

            fn into_c(self, context: ContextRef) -> *mut c_void {
                context.pack(Handle::to_bits(self))
            }
        }
    )*};
}

convertible!(Value, InstId, BlockId, GlobalId, Type, MdId, AttrSetId, ModuleId, UseId, RecordId, NamedListId, ComdatId);

macro_rules! in_arena {
    ($($ty:ty = $what:literal, $class:literal, $arena:ident;)*) => {$(
        impl Handle for $ty {
            const WHAT: &str = $what;
            const CLASS: char = $class;

            fn to_bits(self) -> u32 {
                self.index() as u32
            }

            fn from_bits(bits: u32, session: &Session) -> Option<Self> {
                Some(Self::new(bits as usize)).filter(|&id| session.$arena.holds(id))
            }
        }
    )*};
}

in_arena! {
    ModuleId = "a module", 'M', modules;
    UseId = "a use", 'U', uses;
    RecordId = "a debug record", 'p', records;
    NamedListId = "named metadata", 'p', named_lists;
    ComdatId = "a comdat", 'p', comdats;
}

impl Handle for Value {
    const WHAT: &str = "a value";
    const CLASS: char = 'V';

    fn to_bits(self) -> u32 {
        self.bits()
    }

    fn from_bits(bits: u32, session: &Session) -> Option<Self> {
        Some(Self::from_bits(bits)).filter(|&value| session.holds(value)).map(|value| session.current(value))
    }

    fn is_universal(bits: u32) -> bool {
        let value = Self::from_bits(bits);
        value == Self::NULL || value.as_small_int().is_some()
    }
}

macro_rules! kind_of_value {
    ($($ty:ty = $what:literal, $class:literal, $narrow:expr;)*) => {$(
        impl Handle for $ty {
            const WHAT: &str = $what;
            const CLASS: char = $class;

            fn to_bits(self) -> u32 {
                Value::from(self).bits()
            }

            fn from_bits(bits: u32, session: &Session) -> Option<Self> {
                $narrow(<Value as Handle>::from_bits(bits, session)?, session)
            }
        }
    )*};
}

kind_of_value! {
    InstId = "an instruction", 'V', |value: Value, session: &Session| value.as_local().filter(|&id| session.insts[id].op != Op::Param);
    BlockId = "a block", 'B', |value: Value, _| value.as_block();
    GlobalId = "a global", 'V', |value: Value, _| value.as_global();
}

impl Handle for Type {
    const WHAT: &str = "a type";
    const CLASS: char = 'T';

    fn to_bits(self) -> u32 {
        self.to_bits()
    }

    fn from_bits(bits: u32, _: &Session) -> Option<Self> {
        Some(Self::from_bits(bits))
    }

    fn is_universal(bits: u32) -> bool {
        let ty = Self::from_bits(bits);
        ty.is_scalar() || ty.keyword().is_some()
    }
}

impl Handle for MdId {
    const WHAT: &str = "metadata";
    const CLASS: char = 'D';

    fn to_bits(self) -> u32 {
        self.index() as u32
    }

    fn from_bits(bits: u32, session: &Session) -> Option<Self> {
        let id = Self::from_index(bits as usize);
        session.nodes.holds(id).then(|| session.nodes.current(id))
    }
}

/// An attribute is known by the set that holds it alone.
impl Handle for AttrSetId {
    const WHAT: &str = "an attribute";
    const CLASS: char = 'A';

    fn to_bits(self) -> u32 {
        self.to_bits()
    }

    fn from_bits(bits: u32, _: &Session) -> Option<Self> {
        Some(Self::from_bits(bits))
    }
}
