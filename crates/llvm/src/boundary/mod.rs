//! The boundary with C.
//!
//! A function is written with Rust's types, inside [`in_context!`] or [`standalone!`]. The macro exports it with the types
//! that [`FromC`] and [`IntoC`] give for those, and stops the process if it fails with a [`Misuse`].

/// Declares functions that work in one context. It is the context of the first argument that has one, or else the global
/// context, and it stays locked while the function runs. So none of these may call back into C.
macro_rules! in_context {
    ($($(#[$meta:meta])* fn $name:ident($cx:ident: Cx $(, $arg:ident: $ty:ty)* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$meta])*
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($arg: <$ty as $crate::boundary::FromC>::C),*) $(-> <$result as $crate::boundary::IntoC>::C)? {
            #[allow(unused_parens, clippy::unit_arg, clippy::needless_question_mark)]
            unsafe fn body($cx: Cx, $($arg: $ty),*) -> Result<($($result)?)> {
                Ok($body)
            }
            let context = None$(.or(<$ty as $crate::boundary::FromC>::context($arg)))*;
            $crate::boundary::finish(stringify!($name), || {
                let mut session = $crate::boundary::enter(context, stringify!($name))?;
                $(let $arg = <$ty as $crate::boundary::FromC>::from_c($arg, Some(&session))?;)*
                let result = body(&mut session, $($arg),*)?;
                Ok($crate::boundary::IntoC::into_c(result, session.number))
            })
        }
        signature!(stringify!($name), [$($ty),*] $($result)?);
    )*};
}

/// Declares functions that lock no context, or that do so themselves.
macro_rules! standalone {
    ($($(#[$meta:meta])* fn $name:ident($($arg:ident: $ty:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$meta])*
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($arg: <$ty as $crate::boundary::FromC>::C),*) $(-> <$result as $crate::boundary::IntoC>::C)? {
            #[allow(unused_parens, clippy::unit_arg, clippy::needless_question_mark, clippy::boxed_local)]
            unsafe fn body($($arg: $ty),*) -> Result<($($result)?)> {
                Ok($body)
            }
            $crate::boundary::finish(stringify!($name), || {
                let result = body($(<$ty as $crate::boundary::FromC>::from_c($arg, None)?),*)?;
                Ok($crate::boundary::IntoC::into_c(result, ContextRef::NONE))
            })
        }
        signature!(stringify!($name), [$($ty),*] $($result)?);
    )*};
}

/// Lists a function for the test that compares it with LLVM's headers.
macro_rules! signature {
    ($name:expr, [$($ty:ty),*] $($result:ty)?) => {
        #[cfg(test)]
        #[allow(unused_parens)]
        const _: () = {
            inventory::submit!($crate::boundary::abi::Signature {
                name: $name,
                classes: &[<($($result)?) as $crate::boundary::IntoC>::CLASS $(, <$ty as $crate::boundary::FromC>::CLASS)*],
            });
        };
    };
}

/// Lets an enum cross the boundary as LLVM's numbers for it. Of two numbers for one variant, the first is given out.
macro_rules! numbered {
    ($ty:ty, $what:literal, [$($number:literal => $value:expr),* $(,)?]) => {
        impl $crate::boundary::Numbered for $ty {
            const WHAT: &str = $what;
            const TABLE: &[(u32, Self)] = &[$(($number, $value)),*];
        }
    };
}

#[cfg(test)]
pub mod abi;
mod convert;
mod handle;
mod session;

use std::ffi::c_char;
use std::io::Write;
use std::sync::Mutex;

use context::{Misuse, Result};

pub use self::convert::{Array, Boxed, Chars, Coded, FromC, IntoC, Lent, Message, Numbered, Out, Text};
pub use self::handle::{ContextRef, Elsewhere, Handle};
pub use self::session::{Cx, Diagnostic, Handler, Session, Severity, create_context, dispose_context, enter};

pub type FatalHandler = Option<unsafe extern "C" fn(*const c_char)>;

pub static FATAL_HANDLER: Mutex<FatalHandler> = Mutex::new(None);

/// Runs a function, and stops if it has been misused. By then it holds no lock.
#[inline]
pub fn finish<T>(name: &str, run: impl FnOnce() -> Result<T>) -> T {
    run().unwrap_or_else(|misuse| stop(name, &misuse))
}

#[cold]
pub fn stop(name: &str, Misuse(cause): &Misuse) -> ! {
    let (message, handler) = (format!("{name}: {cause}\0"), *threads::lock(&FATAL_HANDLER));
    match handler {
        // SAFETY: whoever installed it vouches for it, and the message ends in a zero.
        Some(handler) => unsafe { handler(message.as_ptr().cast()) },
        None => say(format_args!("error: {name}: {cause}")),
    }
    std::process::abort()
}

/// Writes a line to standard error, if that is open.
pub fn say(line: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "{line}");
}
