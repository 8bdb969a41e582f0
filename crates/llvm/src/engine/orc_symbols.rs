//! ORC's interned names, and the definitions that a client makes of them.

use std::ffi::{CStr, CString};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use threads::lock;

use super::dylib::Dylib;
use super::lljit::Jit;
use crate::boundary::Boxed;
use crate::error::Failure;
use crate::prelude::*;

/// An `LLVMOrcSymbolStringPoolEntryRef` is one count of an `Arc` of this.
pub struct Name(CString);

#[derive(Default)]
pub struct Pool(Mutex<FxHashMap<Vec<u8>, Arc<Name>>>);

impl Boxed for Pool {
    const WHAT: &str = "pool of names";
}

impl Pool {
    pub fn intern(&self, name: &[u8]) -> Arc<Name> {
        lock(&self.0)
            .entry(name.into())
            .or_insert_with(|| Arc::new(Name(CString::new(name).unwrap_or_default())))
            .clone()
    }
}

/// Takes over the client's count of a name.
unsafe fn take(name: *const Name) -> Vec<u8> {
    Arc::from_raw(name).0.to_bytes().into()
}

/// `LLVMJITSymbolFlags`
#[derive(Clone, Copy)]
#[repr(C)]
struct SymbolFlags {
    generic: u8,
    target: u8,
}

const WEAK: u8 = 1 << 1;

/// `LLVMOrcCSymbolMapPair`
#[repr(C)]
struct AbsolutePair {
    name: *const Name,
    address: u64,
    flags: SymbolFlags,
}

/// `LLVMOrcCSymbolAliasMapPair`
#[repr(C)]
struct AliasPair {
    name: *const Name,
    aliasee: *const Name,
    flags: SymbolFlags,
}

/// A name that something defines, with whether it does so weakly.
pub type Offer = (Vec<u8>, bool);

/// What ORC calls a materialization unit.
pub enum Definitions {
    Absolute(Vec<(Offer, usize)>),
    /// Each is a stub, which looks its aliasee up in `source` when it is first called.
    Lazy {
        aliases: Vec<(Offer, Vec<u8>)>,
        source: &'static Dylib,
        on_failure: usize,
    },
}

impl Boxed for Definitions {
    const WHAT: &str = "materialization unit";
}

/// Where a call goes whose function cannot be found.
struct CallThrough(usize);

impl Boxed for CallThrough {
    const WHAT: &str = "call-through manager";
}

/// Stubs live and die with the definitions that they are for. So their manager is only the proof that the target has some.
struct StubsFor(target::Target);

impl Boxed for StubsFor {
    const WHAT: &str = "manager of stubs";
}

fn here(triple: &[u8]) -> Option<target::Target> {
    target::Triple::parse(triple)
        .target()
        .ok()
        .filter(|target| target.architecture == target::Target::DEFAULT.architecture)
}

unsafe fn pairs<T>(first: *const T, count: usize) -> &'static [T] {
    if count == 0 { &[] } else { std::slice::from_raw_parts(first, count) }
}

standalone!(
    fn LLVMOrcExecutionSessionGetSymbolStringPool(jit: &'static Jit) -> *const Pool {
        &jit.names
    }

    fn LLVMOrcExecutionSessionIntern(jit: &'static Jit, name: Text) -> *const Name {
        Arc::into_raw(jit.names.intern(&name))
    }

    /// No name is mangled in ELF.
    fn LLVMOrcLLJITMangleAndIntern(jit: &'static Jit, name: Text) -> *const Name {
        Arc::into_raw(jit.names.intern(&name))
    }

    fn LLVMOrcSymbolStringPoolClearDeadEntries(pool: &'static Pool) {
        lock(&pool.0).retain(|_, name| Arc::strong_count(name) > 1);
    }

    fn LLVMOrcRetainSymbolStringPoolEntry(name: *const Name) {
        Arc::increment_strong_count(name);
    }

    fn LLVMOrcReleaseSymbolStringPoolEntry(name: *const Name) {
        Arc::decrement_strong_count(name);
    }

    fn LLVMOrcSymbolStringPoolEntryStr(name: *const Name) -> Lent {
        CStr::as_ptr(&(*name).0)
    }

    fn LLVMOrcAbsoluteSymbols(first: *const AbsolutePair, count: usize) -> Box<Definitions> {
        let define = |pair: &AbsolutePair| ((take(pair.name), pair.flags.generic & WEAK != 0), pair.address as usize);
        Box::new(Definitions::Absolute(pairs(first, count).iter().map(define).collect()))
    }

    fn LLVMOrcLazyReexports(
        through: &'static CallThrough,
        stubs: &'static StubsFor,
        source: &'static Dylib,
        first: *const AliasPair,
        count: usize,
    ) -> Box<Definitions> {
        require!(stubs.0.architecture == source.jit().machine.target.architecture, "the stubs are for another target");
        let define = |pair: &AliasPair| ((take(pair.name), pair.flags.generic & WEAK != 0), take(pair.aliasee));
        Box::new(Definitions::Lazy {
            aliases: pairs(first, count).iter().map(define).collect(),
            source,
            on_failure: through.0,
        })
    }

    fn LLVMOrcDisposeMaterializationUnit(definitions: Option<Box<Definitions>>) {
        drop(definitions);
    }

    fn LLVMOrcCreateLocalIndirectStubsManager(triple: Text) -> Option<Box<StubsFor>> {
        here(&triple).map(StubsFor).map(Box::new)
    }

    fn LLVMOrcDisposeIndirectStubsManager(stubs: Option<Box<StubsFor>>) {
        drop(stubs);
    }

    fn LLVMOrcCreateLocalLazyCallThroughManager(
        triple: Text,
        _jit: &'static Jit,
        on_failure: u64,
        manager: Out<Box<CallThrough>>,
    ) -> Failure {
        let target =
            here(&triple).ok_or_else(|| format!("code for `{}` cannot run in this process", triple.escape_ascii()));
        crate::error::failure(target.map(|_| manager.set(Box::new(CallThrough(on_failure as usize)))))
    }

    fn LLVMOrcDisposeLazyCallThroughManager(manager: Option<Box<CallThrough>>) {
        drop(manager);
    }
);
