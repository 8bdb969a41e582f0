//! How numbers, text, arrays and boxed objects cross the boundary.

use std::ffi::{CStr, c_char};
use std::ops::Deref;

use context::{Misuse, Result, require};

use super::{ContextRef, Session};

pub trait FromC: Sized {
    type C: Copy;
    /// What the test of the ABI calls the C type.
    #[cfg_attr(not(test), expect(dead_code))]
    const CLASS: char = 'p';

    /// The context that an argument belongs to, if it tells.
    unsafe fn context(_: Self::C) -> Option<ContextRef> {
        None
    }

    unsafe fn from_c(c: Self::C, session: Option<&Session>) -> Result<Self>;
}

pub trait IntoC {
    type C;
    #[cfg_attr(not(test), expect(dead_code))]
    const CLASS: char = 'p';

    /// A handle is made for `context`.
    fn into_c(self, context: ContextRef) -> Self::C;
}

macro_rules! as_it_is {
    ($([$($generics:tt)*] $ty:ty = $class:literal),* $(,)?) => {$(
        impl<$($generics)*> FromC for $ty {
            type C = Self;
            const CLASS: char = $class;

            unsafe fn from_c(c: Self, _: Option<&Session>) -> Result<Self> {
                Ok(c)
            }
        }

        impl<$($generics)*> IntoC for $ty {
            type C = Self;
            const CLASS: char = $class;

            fn into_c(self, _: ContextRef) -> Self {
                self
            }
        }
    )*};
}

as_it_is!(
    [] () = '0', [] u8 = 'b', [] u16 = 'h', [] i32 = 'i', [] u32 = 'i', [] i64 = 'l', [] u64 = 'l', [] usize = 'l', [] f64 = 'd',
    [T] *const T = 'p', [T] *mut T = 'p',
    [A, R] Option<unsafe extern "C" fn(A) -> R> = 'p',
    [A, B, R] Option<unsafe extern "C" fn(A, B) -> R> = 'p',
    [A, B, C, R] Option<unsafe extern "C" fn(A, B, C) -> R> = 'p',
    [A, B, C, D, E, R] Option<unsafe extern "C" fn(A, B, C, D, E) -> R> = 'p',
    [A, B, C, D, E, F, R] Option<unsafe extern "C" fn(A, B, C, D, E, F) -> R> = 'p',
    [A, B, C, D, E, F, G, H, R] Option<unsafe extern "C" fn(A, B, C, D, E, F, G, H) -> R> = 'p',
);

impl FromC for bool {
    type C = i32;
    const CLASS: char = 'i';

    unsafe fn from_c(c: i32, _: Option<&Session>) -> Result<Self> {
        Ok(c != 0)
    }
}

impl IntoC for bool {
    type C = i32;
    const CLASS: char = 'i';

    fn into_c(self, _: ContextRef) -> i32 {
        self.into()
    }
}

/// An enum that LLVM has numbers for. See `numbered!`.
pub trait Numbered: Copy + PartialEq + 'static {
    const WHAT: &str;
    const TABLE: &[(u32, Self)];
}

/// Such an enum, as an argument or a result.
#[derive(Clone, Copy)]
pub struct Coded<T>(pub T);

impl<T: Numbered> FromC for Coded<T> {
    type C = u32;
    const CLASS: char = 'i';

    unsafe fn from_c(number: u32, _: Option<&Session>) -> Result<Self> {
        read::codes::meaning(T::TABLE, number)
            .map(Self)
            .ok_or_else(|| Misuse::new(format_args!("{number} is no {}", T::WHAT)))
    }
}

impl<T: Numbered> IntoC for Coded<T> {
    type C = u32;
    const CLASS: char = 'i';

    fn into_c(self, _: ContextRef) -> u32 {
        read::codes::code(T::TABLE, self.0)
    }
}

/// Text that ends in a zero, and lives until the function returns. Null is empty.
#[derive(Clone, Copy)]
pub struct Text(&'static [u8]);

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0
    }
}

impl FromC for Text {
    type C = *const c_char;

    unsafe fn from_c(start: *const c_char, _: Option<&Session>) -> Result<Self> {
        Ok(Self(if start.is_null() { &[] } else { CStr::from_ptr(start).to_bytes() }))
    }
}

/// Text whose length is another argument.
#[derive(Clone, Copy)]
pub struct Chars(*const c_char);

impl Chars {
    /// It lives until the function returns.
    pub unsafe fn of(self, length: usize) -> &'static [u8] {
        if length == 0 { &[] } else { std::slice::from_raw_parts(self.0.cast(), length) }
    }
}

impl FromC for Chars {
    type C = *const c_char;

    unsafe fn from_c(start: *const c_char, _: Option<&Session>) -> Result<Self> {
        Ok(Self(start))
    }
}

/// Text that stays the library's.
pub type Lent = *const c_char;

/// Text that becomes the caller's, to be freed with `LLVMDisposeMessage`.
pub struct Message(pub Vec<u8>);

impl Message {
    pub fn of(text: impl ToString) -> Self {
        Self(text.to_string().into())
    }
}

impl IntoC for Message {
    type C = *mut c_char;

    fn into_c(self, _: ContextRef) -> *mut c_char {
        // SAFETY: the new memory is longer than the text.
        unsafe {
            let memory = libc::calloc(self.0.len() + 1, 1).cast::<u8>();
            if memory.is_null() {
                std::alloc::handle_alloc_error(std::alloc::Layout::for_value(&self.0[..]));
            }
            memory.copy_from_nonoverlapping(self.0.as_ptr(), self.0.len());
            memory.cast()
        }
    }
}

/// An array whose length is another argument.
pub struct Array<T: FromC>(*const T::C);

impl<T: FromC> Array<T> {
    pub unsafe fn read(&self, session: &Session, count: impl TryInto<usize>) -> Result<Vec<T>> {
        self.convert(Some(session), count)
    }

    /// For elements that belong to no context.
    pub unsafe fn to_vec(&self, count: impl TryInto<usize>) -> Result<Vec<T>> {
        self.convert(None, count)
    }

    unsafe fn convert(&self, session: Option<&Session>, count: impl TryInto<usize>) -> Result<Vec<T>> {
        let count = count.try_into().unwrap_or(usize::MAX);
        require!(count == 0 || !self.0.is_null(), "an array of {count} elements is null");
        (0..count).map(|index| T::from_c(self.0.add(index).read(), session)).collect()
    }
}

impl<T: FromC> FromC for Array<T> {
    type C = *const T::C;

    unsafe fn from_c(first: *const T::C, _: Option<&Session>) -> Result<Self> {
        Ok(Self(first))
    }
}

/// A place for a result, or for several. Nothing is written if it is null.
pub struct Out<T: IntoC>(*mut T::C, ContextRef);

impl<T: IntoC> Out<T> {
    pub unsafe fn set(&self, value: T) {
        self.fill([value]);
    }

    pub unsafe fn fill(&self, values: impl IntoIterator<Item = T>) {
        if self.0.is_null() {
            return;
        }
        for (index, value) in values.into_iter().enumerate() {
            self.0.add(index).write(value.into_c(self.1));
        }
    }
}

impl Out<Message> {
    /// Gives the message of a failure, and says whether there was one.
    pub unsafe fn failure(&self, outcome: std::result::Result<(), String>) -> bool {
        outcome.map_err(|message| self.set(Message(message.into()))).is_err()
    }
}

impl<T: IntoC> FromC for Out<T> {
    type C = *mut T::C;

    unsafe fn from_c(first: *mut T::C, session: Option<&Session>) -> Result<Self> {
        Ok(Self(first, session.map_or(ContextRef::NONE, |session| session.number)))
    }
}

/// An object that C holds by a pointer to its box. A function borrows it as `&T` or `&mut T`, or takes it as a `Box<T>`.
pub trait Boxed: 'static {
    const WHAT: &str;

    fn context(&self) -> Option<ContextRef> {
        None
    }
}

macro_rules! by_pointer {
    ($($ty:ty = $convert:expr),*) => {$(
        impl<T: Boxed> FromC for $ty {
            type C = *mut T;

            unsafe fn context(pointer: *mut T) -> Option<ContextRef> {
                pointer.as_ref()?.context()
            }

            unsafe fn from_c(pointer: *mut T, session: Option<&Session>) -> Result<Self> {
                <Option<$ty>>::from_c(pointer, session)?.ok_or_else(|| Misuse::new(format_args!("the {} is null", T::WHAT)))
            }
        }

        impl<T: Boxed> FromC for Option<$ty> {
            type C = *mut T;

            unsafe fn from_c(pointer: *mut T, _: Option<&Session>) -> Result<Self> {
                Ok((!pointer.is_null()).then(|| $convert(pointer)))
            }
        }
    )*};
}

by_pointer!(&'static T = |pointer: *mut T| &*pointer, &'static mut T = |pointer: *mut T| &mut *pointer, Box<T> = Box::from_raw);

impl<T: Boxed> IntoC for Box<T> {
    type C = *mut T;

    fn into_c(self, _: ContextRef) -> *mut T {
        Self::into_raw(self)
    }
}

impl<T: Boxed> IntoC for Option<Box<T>> {
    type C = *mut T;

    fn into_c(self, _: ContextRef) -> *mut T {
        self.map_or(std::ptr::null_mut(), Box::into_raw)
    }
}
