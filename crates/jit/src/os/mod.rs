//! Every call of the operating system and of the C library.
//!
//! `linux` and `windows` define the same items, which are documented in the first.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod host;

pub use self::host::*;
use crate::stubs::Argument;

/// The argument of `__tls_get_addr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TlsIndex {
    pub module: usize,
    pub offset: usize,
}

/// What the C library leaves to every executable and library to have a copy of.
pub enum Supply {
    /// What stands for the unit in the C library.
    Handle,
    Address(usize),
    /// A routine that passes the handle on to another.
    Forwarder(Argument, usize),
}
