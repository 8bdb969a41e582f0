//! A back end, as the optimiser sees it.

use codegen::Settings;
use ir::{AttrKind, AttrListId, Function, GlobalId, Module};
use threads::Pool;

use crate::adopt;
use crate::worker::CompilerFor;

/// Answers the optimiser's questions about one module.
pub struct Adviser {
    settings: Settings,
    compilers: Pool<CompilerFor>,
}

impl Adviser {
    /// Gives `None` for a module that no back end can compile.
    pub fn for_module(module: &Module, settings: &Settings) -> Option<Self> {
        let mut settings = Settings { optimize: true, ..settings.clone() };
        adopt::target(module, &mut settings).ok()?;
        Some(Self { settings, compilers: Pool::default() })
    }
}

impl opt::Machine for Adviser {
    fn vector_bits(&self, module: &Module, function: GlobalId) -> u32 {
        let list = module.global(function).as_function().map_or(AttrListId::EMPTY, |header| header.attrs);
        let attrs = module.attrs.function(list);
        // Under `strictfp`, a lane that the program would not have computed must raise nothing.
        if attrs.has(AttrKind::NoImplicitFloat) || attrs.has(AttrKind::StrictFp) {
            return 0;
        }
        let widest = self.compilers.lease().get(self.settings.target).vector_bits(attrs, &self.settings);
        match attrs.string("prefer-vector-width") {
            Some(preferred) if preferred == "128" => widest.min(128),
            _ => widest,
        }
    }

    fn time(&self, module: &Module, sample: &mut Function) -> Option<u32> {
        self.compilers.lease().get(self.settings.target).time(module, sample, &self.settings).ok()
    }
}
