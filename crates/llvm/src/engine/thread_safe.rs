//! ORC's owners of contexts and modules. Every context here has a lock of its own already.

use std::sync::Arc;

use crate::boundary::{Boxed, create_context, dispose_context};
use crate::error::{Error, Failure};
use crate::prelude::*;

/// It goes with the last of its modules.
struct Owned(ContextRef);

pub struct SharedContext(Arc<Owned>);

pub struct OwnedModule {
    pub module: Elsewhere<ModuleId>,
    _context: Arc<Owned>,
}

impl Boxed for SharedContext {
    const WHAT: &str = "thread-safe context";
}

impl Boxed for OwnedModule {
    const WHAT: &str = "thread-safe module";
}

impl Drop for Owned {
    fn drop(&mut self) {
        // The client may have disposed of it, though it should not.
        _ = dispose_context(self.0);
    }
}

impl Drop for OwnedModule {
    fn drop(&mut self) {
        _ = self.module.edit(|cx, id| cx.erase_module(id));
    }
}

/// What a callback has returned.
pub unsafe fn returned(error: *mut Error) -> Failure {
    (!error.is_null()).then(|| Box::from_raw(error))
}

standalone!(
    fn LLVMOrcCreateNewThreadSafeContext() -> Box<SharedContext> {
        Box::new(SharedContext(Arc::new(Owned(create_context()))))
    }

    fn LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context: ContextRef) -> Box<SharedContext> {
        Box::new(SharedContext(Arc::new(Owned(context))))
    }

    fn LLVMOrcDisposeThreadSafeContext(context: Option<Box<SharedContext>>) {
        drop(context);
    }

    fn LLVMOrcCreateNewThreadSafeModule(
        module: Elsewhere<ModuleId>,
        context: &'static SharedContext,
    ) -> Box<OwnedModule> {
        Box::new(OwnedModule { module, _context: context.0.clone() })
    }

    fn LLVMOrcDisposeThreadSafeModule(module: Option<Box<OwnedModule>>) {
        drop(module);
    }

    fn LLVMOrcThreadSafeModuleWithModuleDo(
        owned: &'static OwnedModule,
        work: Option<unsafe extern "C" fn(*mut c_void, *mut c_void) -> *mut Error>,
        argument: *mut c_void,
    ) -> Failure {
        let work = work.ok_or_else(|| Misuse::new("the function is null"))?;
        returned(work(argument, crate::boundary::IntoC::into_c(owned.module, ContextRef::NONE)))
    }
);
