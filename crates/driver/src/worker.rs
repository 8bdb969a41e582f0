//! What a thread keeps from function to function, and a JIT from module to module.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ir::Function;

#[derive(Default)]
pub(crate) struct Worker {
    pub reader: read::Scratch,
    pub function: Function,
    /// Few modules need it, and it is large.
    pub inliner: Option<Box<opt::EssentialsWorker>>,
    pub compiler: x86::Compiler,
}

/// A worker whose buffers have grown already. To grow them takes longer than to compile a small function.
#[derive(Default)]
pub struct Spare(Mutex<Option<Box<Worker>>>);

impl Spare {
    /// The most input for which one is worth using. What a larger module leaves in the buffers is better freed.
    pub const MOST_BYTES: usize = 32 << 10;

    fn lock(&self) -> MutexGuard<'_, Option<Box<Worker>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A worker that becomes the spare when it is done, if there is a place for one.
pub(crate) struct Hired<'s> {
    worker: Option<Box<Worker>>,
    home: Option<&'s Spare>,
}

impl<'s> Hired<'s> {
    pub fn new(home: Option<&'s Spare>) -> Self {
        Self { worker: home.and_then(|home| home.lock().take()), home }
    }

    pub fn worker(&mut self) -> &mut Worker {
        self.worker.get_or_insert_default()
    }
}

impl Drop for Hired<'_> {
    fn drop(&mut self) {
        if let Some((home, mut worker)) = self.home.zip(self.worker.take()).filter(|_| !std::thread::panicking()) {
            // The reader notices a new module by itself.
            worker.inliner = None;
            worker.compiler.forget_module();
            *home.lock() = Some(worker);
        }
    }
}
