//! Contexts, and their diagnostics.

use super::numbers::scope_number;
use crate::boundary::{Coded, Diagnostic, Handler, Severity, create_context, dispose_context};
use crate::prelude::*;

type HandlerFunction = Option<unsafe extern "C" fn(*const Diagnostic, *mut c_void)>;

numbered!(Severity, "severity", [0 => Self::Error, 1 => Self::Warning]);

standalone!(
    fn LLVMContextCreate() -> ContextRef {
        create_context()
    }

    fn LLVMContextDispose(context: ContextRef) {
        dispose_context(context)?;
    }

    fn LLVMGetDiagInfoDescription(diagnostic: &'static Diagnostic) -> Message {
        Message::of(&diagnostic.message)
    }

    fn LLVMGetDiagInfoSeverity(diagnostic: &'static Diagnostic) -> Coded<Severity> {
        Coded(diagnostic.severity)
    }

    fn LLVMIsMultithreaded() -> bool {
        true
    }
);

in_context!(
    /// Frees all that is in the global context.
    fn LLVMShutdown(cx: Cx) {
        **cx = context::Context::default();
    }

    fn LLVMGetGlobalContext(cx: Cx) -> ContextRef {
        cx.number
    }

    fn LLVMContextSetDiagnosticHandler(cx: Cx, _context: ContextRef, function: HandlerFunction, argument: *mut c_void) {
        cx.handler = Handler { function, argument: argument.expose_provenance() };
    }

    fn LLVMContextGetDiagnosticHandler(cx: Cx, _context: ContextRef) -> HandlerFunction {
        cx.handler.function
    }

    fn LLVMContextGetDiagnosticContext(cx: Cx, _context: ContextRef) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(cx.handler.argument)
    }

    fn LLVMContextShouldDiscardValueNames(cx: Cx, _context: ContextRef) -> bool {
        cx.discards_names
    }

    fn LLVMContextSetDiscardValueNames(cx: Cx, _context: ContextRef, discards: bool) {
        cx.discards_names = discards;
    }

    fn LLVMGetMDKindIDInContext(cx: Cx, _context: ContextRef, name: Chars, length: u32) -> u32 {
        cx.store.metadata.kind(name.of(length as usize)).number()
    }

    fn LLVMGetMDKindID(cx: Cx, name: Chars, length: u32) -> u32 {
        cx.store.metadata.kind(name.of(length as usize)).number()
    }

    fn LLVMGetSyncScopeID(cx: Cx, _context: ContextRef, name: Chars, length: usize) -> u32 {
        let scope = cx
            .store
            .sync_scope(name.of(length))
            .ok_or_else(|| Misuse::new("sync scopes are past the limit of 65536"))?;
        scope_number(cx, scope)
    }
);
