//! The little machine code that the loader brings itself, for the host's instruction set.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod host;

pub use self::host::{append_jump, append_lazy, descriptor_routine, forwarder};

/// Where a forwarder puts the unit's handle.
#[derive(Clone, Copy)]
#[cfg_attr(windows, expect(dead_code, reason = "its C library has fewer such routines"))]
pub enum Argument {
    Second,
    Third,
    /// The third, after zero in the second.
    ThirdAfterZero,
    Fourth,
}
