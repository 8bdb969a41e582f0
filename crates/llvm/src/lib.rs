//! LLVM 22's C API, served by coldcast.
//!
//! A C program links with `libcoldcast_llvm` in place of `libLLVM`. A Rust program that uses inkwell or `llvm-sys` depends
//! on this crate, and names it once so that it is linked:
//!
//! ```
//! use coldcast_llvm as _;
//! ```
//!
//! The crate has no Rust interface. LLVM's headers say what each function does, and coldcast's manual what is missing.

// Each function is a few lines over a `context::Context`, or over the driver and the JIT. `boundary` converts its arguments,
// and turns a `Misuse` into a message that names it.
#![expect(unsafe_code, reason = "C passes pointers")]
#![expect(unsafe_op_in_unsafe_fn, reason = "all rely on the one contract of LLVM's headers")]
#![expect(clippy::too_many_arguments, reason = "the parameters are LLVM's")]

#[macro_use]
mod boundary;

mod buffer;
mod builder;
mod core;
mod debug;
#[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_os = "linux", target_env = "gnu"))]
mod engine;
mod error;
mod files;
mod machine;
mod object_file;
mod passes;
mod target;
mod target_data;

// If it finds an LLVM, it compiles initialisers of targets that this crate has too. As a dependency it is linked later, and loses.
#[cfg(feature = "llvm-sys")]
use llvm_sys as _;

/// What nearly every file here needs.
mod prelude {
    pub use std::ffi::{c_char, c_void};

    pub use context::{Misuse, ModuleId, Result, require};
    pub use ir::{BlockId, GlobalId, InstId, MdId, Type, Value};

    pub use crate::boundary::{Array, Chars, ContextRef, Cx, Elsewhere, Lent, Message, Out, Session, Text};
}
