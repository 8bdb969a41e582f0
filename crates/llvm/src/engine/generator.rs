//! What a dylib asks for a name that it does not define.

use std::sync::Arc;

use bstr::ByteSlice;
use jit::Archive;

use super::dylib::{DEFAULT_TRACKER, Dylib, Source};
use super::orc_symbols::{Definitions, Name};
use super::process::Library;
use super::thread_safe::returned;
use crate::boundary::Boxed;
use crate::error::{Error, Failure, failure};
use crate::machine::Outcome;
use crate::prelude::*;

type Filter = unsafe extern "C" fn(*mut c_void, *const Name) -> i32;
type Generate = unsafe extern "C" fn(
    *const Generator,
    *mut c_void,
    *mut *mut c_void,
    u32,
    *const Dylib,
    u32,
    *const Wanted,
    usize,
) -> *mut Error;

/// `LLVMOrcCLookupSetElement`
#[repr(C)]
pub struct Wanted {
    name: *const Name,
    is_weak: u32,
}

pub enum Generator {
    Library { library: Library, filter: Option<Filter>, argument: usize },
    Archive(Archive),
    Custom { generate: Generate, dispose: Option<unsafe extern "C" fn(*mut c_void)>, argument: usize },
}

impl Boxed for Generator {
    const WHAT: &str = "generator";
}

impl Generator {
    /// Defines the name in the dylib, if it can.
    pub unsafe fn generate(&self, dylib: &Dylib, name: &[u8], is_required: bool) -> Outcome<()> {
        const STATIC_LOOKUP: u32 = 0;
        const ALL_SYMBOLS: u32 = 1;
        let (interned, pointer) = (dylib.jit().names.intern(name), std::ptr::with_exposed_provenance_mut);
        match *self {
            Self::Library { library, filter, argument } => {
                let is_allowed = filter.is_none_or(|filter| filter(pointer(argument), Arc::as_ptr(&interned)) != 0);
                let Some(address) = library.find(name).filter(|_| is_allowed) else { return Ok(()) };
                dylib.define(Definitions::Absolute(vec![((name.into(), false), address)]))
            }
            Self::Archive(ref archive) => match archive.member_defining(name).map_err(|error| error.message)? {
                Some(object) if is_required => dylib.add(Source::Object(object), DEFAULT_TRACKER),
                _ => Ok(()),
            },
            Self::Custom { generate, argument, .. } => {
                let (wanted, mut state) =
                    (Wanted { name: Arc::as_ptr(&interned), is_weak: (!is_required).into() }, std::ptr::null_mut());
                let error =
                    generate(self, pointer(argument), &mut state, STATIC_LOOKUP, dylib, ALL_SYMBOLS, &wanted, 1);
                returned(error).map_or(Ok(()), |error| Err(error.0))
            }
        }
    }
}

impl Drop for Generator {
    fn drop(&mut self) {
        if let Self::Custom { dispose: Some(dispose), argument, .. } = *self {
            // SAFETY: the client has given the function for this.
            unsafe { dispose(std::ptr::with_exposed_provenance_mut(argument)) };
        }
    }
}

unsafe fn for_library(
    path: Option<&[u8]>,
    filter: Option<Filter>,
    argument: *mut c_void,
    out: &Out<Box<Generator>>,
) -> Failure {
    let argument = argument.expose_provenance();
    failure(Library::open(path).map(|library| out.set(Box::new(Generator::Library { library, filter, argument }))))
}

standalone!(
    fn LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(
        generator: Out<Box<Generator>>,
        _prefix: u8,
        filter: Option<Filter>,
        argument: *mut c_void,
    ) -> Failure {
        for_library(None, filter, argument, &generator)
    }

    fn LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(
        generator: Out<Box<Generator>>,
        path: Text,
        _prefix: u8,
        filter: Option<Filter>,
        argument: *mut c_void,
    ) -> Failure {
        for_library(Some(&path), filter, argument, &generator)
    }

    fn LLVMOrcCreateStaticLibrarySearchGeneratorForPath(
        generator: Out<Box<Generator>>,
        _layer: *mut c_void,
        path: Text,
    ) -> Failure {
        let bytes =
            std::fs::read(path.to_path_lossy()).map_err(|error| format!("cannot read {}: {error}", path.as_bstr()));
        let archive = bytes.and_then(|bytes| Archive::parse(bytes).map_err(|error| error.message));
        failure(archive.map(|archive| generator.set(Box::new(Generator::Archive(archive)))))
    }

    fn LLVMOrcCreateCustomCAPIDefinitionGenerator(
        generate: Option<Generate>,
        argument: *mut c_void,
        dispose: Option<unsafe extern "C" fn(*mut c_void)>,
    ) -> Box<Generator> {
        let generate = generate.ok_or_else(|| Misuse::new("the function is null"))?;
        Box::new(Generator::Custom { generate, dispose, argument: argument.expose_provenance() })
    }

    fn LLVMOrcDisposeDefinitionGenerator(generator: Option<Box<Generator>>) {
        drop(generator);
    }
);
