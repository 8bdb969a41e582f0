//! The half of the back end that knows no target. This crate is a private part of coldcast and has no stable interface.
//!
//! A target turns a legal function into [`mir`] with a [`select::Builder`], has [`allocate`] give it registers and
//! [`layout`] order its blocks, and encodes it as [`Code`]. [`object`] joins that with the module's data.

pub mod allocate;
mod code;
pub mod exceptions;
pub mod frequency;
pub mod layout;
pub mod mir;
pub mod object;
mod segments;
pub mod select;
mod slots;
pub mod switch;
pub mod symbolic;
pub mod trace;

use emit::Architecture;
use ir::{Global, Module, TlsModel};

pub use code::{Assembly, Code, Fragment, Reference, Referent};
pub use legalize::Unsupported;

/// What a module does not say about how it is to be compiled.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub architecture: Architecture,
    pub optimize: bool,
    /// Whether the code is only for an executable, and never for a shared library.
    pub executable: bool,
    /// Whether that executable is at an address which the linker knows.
    pub fixed_address: bool,
    /// Whether the code is for the JIT, whatever the module says that it is for.
    pub in_memory: bool,
    pub function_sections: bool,
    pub data_sections: bool,
    /// Whether to leave the module's debug info unread.
    pub strip_debug: bool,
    /// These three stand in for the attributes `target-cpu`, `target-features` and `frame-pointer`, where a function
    /// lacks them.
    pub cpu: String,
    pub features: String,
    pub frame_pointer: String,
    /// Whether to check each register allocation.
    pub check: bool,
}

impl Settings {
    /// Adds what the module says.
    pub fn for_module(mut self, module: &Module, architecture: Architecture) -> Self {
        self.architecture = architecture;
        self.executable |= module_flag(module, "PIE Level").is_some_and(|level| level > 0);
        self.executable &= !self.in_memory;
        self
    }

    /// The cheapest way to reach a thread-local variable.
    pub fn tls_model(&self, global: &Global) -> Option<TlsModel> {
        let possible = match (self.executable, global.is_dso_local()) {
            (false, false) => TlsModel::GeneralDynamic,
            (false, true) => TlsModel::LocalDynamic,
            (true, false) => TlsModel::InitialExec,
            (true, true) => TlsModel::LocalExec,
        };
        global.tls.map(|asked| asked.max(possible))
    }
}

/// The value of an integer module flag.
pub fn module_flag(module: &Module, key: &str) -> Option<u64> {
    module.as_u64(module.metadata.value(module.metadata.module_flag(key)?)?)
}

/// A refusal that no one instruction is the cause of.
pub fn unsupported(what: impl Into<String>) -> Unsupported {
    Unsupported { what: what.into(), inst: None }
}
