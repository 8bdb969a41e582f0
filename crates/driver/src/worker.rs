//! What a thread keeps from function to function, and a JIT from module to module.

use codegen::Compiler;
use ir::Function;
use target::Target;
use threads::Pool;

use crate::backend_for;

#[derive(Default)]
pub(crate) struct Worker {
    pub reader: read::Scratch,
    pub function: Function,
    /// Few modules need it, and it is large.
    pub lowering: Option<Box<opt::LoweringWorker>>,
    pub compiler: CompilerFor,
}

/// A back end's compiler, and the target that it was made for.
#[derive(Default)]
pub(crate) struct CompilerFor(Option<(Target, Box<dyn Compiler>)>);

impl CompilerFor {
    pub fn get(&mut self, target: Target) -> &mut dyn Compiler {
        self.0.take_if(|(known, _)| *known != target);
        &mut *self.0.get_or_insert_with(|| (target, backend_for(target).compiler())).1
    }
}

impl Worker {
    /// The reader notices a new module by itself.
    pub fn forget_module(&mut self) {
        self.lowering = None;
        if let Some((_, compiler)) = &mut self.compiler.0 {
            compiler.forget_module();
        }
    }
}

/// Workers whose buffers have grown already. To grow them takes longer than to compile a small function.
#[derive(Default)]
pub struct Spare(pub(crate) Pool<Box<Worker>>);

impl Spare {
    /// The most input for which one is worth using. What a larger module leaves in the buffers is better freed.
    pub const MOST_BYTES: usize = 32 << 10;

    pub fn clear(&self) {
        self.0.clear();
    }
}
