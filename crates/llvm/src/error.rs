//! Messages, errors and what happens on a fatal one.

use crate::boundary::{Boxed, FATAL_HANDLER, FatalHandler};
use crate::prelude::*;

pub struct Error(pub String);

/// What an `LLVMErrorRef` stands for.
pub type Failure = Option<Box<Error>>;

impl Boxed for Error {
    const WHAT: &str = "error";
}

pub fn failure(outcome: std::result::Result<(), String>) -> Failure {
    outcome.err().map(|message| Box::new(Error(message)))
}

/// Diagnostics, one after another.
pub fn in_words(faults: Vec<read::Diagnostic>) -> String {
    Vec::from_iter(faults.iter().map(ToString::to_string)).join("\n")
}

/// Every error is text, and this one's address is the id of that type.
static STRING_ERROR: u8 = 0;

standalone!(
    fn LLVMCreateMessage(text: Text) -> Message {
        Message(text.to_vec())
    }

    fn LLVMDisposeMessage(message: *mut c_char) {
        libc::free(message.cast());
    }

    fn LLVMDisposeErrorMessage(message: *mut c_char) {
        libc::free(message.cast());
    }

    fn LLVMCreateStringError(text: Text) -> Box<Error> {
        Box::new(Error(String::from_utf8_lossy(&text).into()))
    }

    fn LLVMGetErrorMessage(error: Failure) -> Message {
        Message::of(error.map(|error| error.0).unwrap_or_default())
    }

    fn LLVMConsumeError(error: Failure) {
        drop(error);
    }

    fn LLVMCantFail(error: Failure) {
        if let Some(error) = error {
            return Err(Misuse(error.0));
        }
    }

    fn LLVMGetErrorTypeId(_error: &'static Error) -> *const u8 {
        &STRING_ERROR
    }

    fn LLVMGetStringErrorTypeId() -> *const u8 {
        &STRING_ERROR
    }

    fn LLVMInstallFatalErrorHandler(handler: FatalHandler) {
        *threads::lock(&FATAL_HANDLER) = handler;
    }

    fn LLVMResetFatalErrorHandler() {
        *threads::lock(&FATAL_HANDLER) = None;
    }

    /// That of the interface.
    fn LLVMGetVersion(major: Out<u32>, minor: Out<u32>, patch: Out<u32>) {
        major.set(22);
        minor.set(1);
        patch.set(0);
    }
);
