//! A fast optimising compiler for LLVM IR, with no LLVM inside.
//!
//! A [`Module`] is IR, as text or bitcode. It can be checked, optimised and printed, compiled to an object file, or
//! added to a [`Jit`]. Each of those takes [`Options`], and fails with an [`Error`] that says where the fault is.
//!
//! ```
//! use coldcast::{Jit, Module, Options};
//!
//! let ir = "define i64 @square(i64 %x) {
//!             %y = mul i64 %x, %x
//!             ret i64 %y
//!           }";
//! // SAFETY: the module has no constructors, and `square` has this type.
//! unsafe {
//!     let loaded = Jit::new().add(&[Module::new("square.ll", ir)], &Options::new())?;
//!     let square: extern "C" fn(i64) -> i64 = loaded.function("square").unwrap();
//!     assert_eq!(square(12), 144);
//! }
//! # Ok::<(), coldcast::Error>(())
//! ```
//!
//! An [`Optimized`] module can be compiled as it is, and [`Compiled`] code written as an object or as assembly.
//! A [`Program`] is several modules that are compiled as one.
//! A [`Builder`](build::Builder) makes a module with no text in between.
//! A [`Prover`] proves rewrite [`Rule`]s.
//!
//! Every type is [`Send`] and [`Sync`], and any number of threads can compile at once.
//!
//! # Features
//!
//! Both are on by default.
//!
//! | Feature | What it adds |
//! |---|---|
//! | `command` | The `coldcast` command, and the dependencies that only it needs |
//! | `gdb` | Debuggers see JIT code. Leave it out if LLVM's own JIT is linked statically into the same program |

#![warn(missing_docs)]

pub mod build;
mod compiled;
mod error;
mod graph;
mod lazy;
mod memory;
mod module;
#[cfg(not(has_jit))]
mod no_jit;
mod optimized;
mod options;
mod passes;
mod program;
mod prove;
mod user_rules;
mod watch;

pub use self::compiled::Compiled;
pub use self::error::{Diagnostic, Error};
pub use self::lazy::Lazy;
pub use self::memory::{Jit, Loaded};
pub use self::module::Module;
pub use self::optimized::Optimized;
pub use self::options::{FramePointer, Level, Options, Reaction, RelocationModel, SplitDebug};
pub use self::passes::{passes, stages};
pub use self::program::Program;
pub use self::prove::{Proof, Prover, Rule};
