//! The contexts of this process, each with what only the C API needs of one.

use std::ffi::c_void;
use std::ops::{Deref, DerefMut};
use std::sync::{LazyLock, Mutex, MutexGuard};

use context::{Context, Misuse, Result};
use rustc_hash::FxHashMap;
use threads::lock;

use super::{Boxed, ContextRef, Handle, Lent, say};

/// The context of a function's arguments, locked.
pub type Cx<'c> = &'c mut Session;

pub struct Session {
    pub number: ContextRef,
    context: Context,
    pub handler: Handler,
    /// The function that is running.
    caller: &'static str,
    /// What each function has last said of each handle. It is kept, with a zero after it, until it says something else.
    lent: FxHashMap<(&'static str, u32), Vec<u8>>,
    lent_numbers: FxHashMap<u32, Vec<u32>>,
}

/// Where a context's errors and warnings go.
#[derive(Clone, Copy, Default)]
pub struct Handler {
    pub function: Option<unsafe extern "C" fn(*const Diagnostic, *mut c_void)>,
    /// The address that it is called with.
    pub argument: usize,
}

pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

impl Boxed for Diagnostic {
    const WHAT: &str = "diagnostic";
}

impl Handler {
    /// The context must not be locked.
    pub unsafe fn report(self, severity: Severity, message: String) {
        match self.function {
            Some(function) => {
                function(&Diagnostic { severity, message }, std::ptr::with_exposed_provenance_mut(self.argument))
            }
            None => say(format_args!("{}: {message}", if severity == Severity::Error { "error" } else { "warning" })),
        }
    }
}

impl Deref for Session {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut Context {
        &mut self.context
    }
}

impl Session {
    /// Text about `owner` that C can go on reading.
    pub fn lend<T: Handle>(
        &mut self,
        owner: T,
        text: impl for<'c> FnOnce(&'c Context) -> Result<&'c [u8]>,
    ) -> Result<(Lent, usize)> {
        let text = text(&self.context)?;
        Ok((keep(self.lent.entry((self.caller, owner.to_bits())).or_default(), text), text.len()))
    }

    pub fn lend_numbers<T: Handle>(&mut self, owner: T, numbers: Vec<u32>) -> *const u32 {
        let kept = self.lent_numbers.entry(owner.to_bits()).or_default();
        if *kept != numbers {
            *kept = numbers;
        }
        kept.as_ptr()
    }

    /// The same for bytes that have had to be made.
    pub fn lend_made<T: Handle>(&mut self, owner: T, bytes: &[u8]) -> Lent {
        keep(self.lent.entry((self.caller, owner.to_bits())).or_default(), bytes)
    }
}

fn keep(kept: &mut Vec<u8>, text: &[u8]) -> Lent {
    if kept.split_last().is_none_or(|(_, known)| known != text) {
        *kept = [text, b"\0"].concat();
    }
    kept.as_ptr().cast()
}

type Slot = Mutex<Option<Box<Session>>>;

static SLOTS: boxcar::Vec<Slot> = boxcar::Vec::new();
static FREE: Mutex<Vec<ContextRef>> = Mutex::new(Vec::new());
static GLOBAL: LazyLock<ContextRef> = LazyLock::new(create_context);

pub fn create_context() -> ContextRef {
    let number = lock(&FREE).pop().unwrap_or_else(|| ContextRef(SLOTS.push(Slot::default()) as u32 + 1));
    let session = Session {
        number,
        context: Context::default(),
        handler: Handler::default(),
        caller: "",
        lent: FxHashMap::default(),
        lent_numbers: FxHashMap::default(),
    };
    *lock(&SLOTS[number.0 as usize - 1]) = Some(Box::new(session));
    number
}

pub fn dispose_context(context: ContextRef) -> Result<()> {
    enter(Some(context), "")?.0.take();
    lock(&FREE).push(context);
    Ok(())
}

pub struct Locked(MutexGuard<'static, Option<Box<Session>>>);

/// Locks a context, or else the global one.
#[inline]
pub fn enter(context: Option<ContextRef>, caller: &'static str) -> Result<Locked> {
    let number = context.unwrap_or_else(|| *GLOBAL).0 as usize;
    let gone = || Misuse::new("it was given something that is no handle, or whose context has been disposed of");
    let mut slot = lock(SLOTS.get(number.wrapping_sub(1)).ok_or_else(gone)?);
    slot.as_mut().ok_or_else(gone)?.caller = caller;
    Ok(Locked(slot))
}

impl Deref for Locked {
    type Target = Session;

    fn deref(&self) -> &Session {
        self.0.as_ref().expect("it was there when it was locked")
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut Session {
        self.0.as_mut().expect("it was there when it was locked")
    }
}
