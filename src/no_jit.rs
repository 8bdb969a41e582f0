//! Takes the loader's place on a host that has none, so that [`crate::Jit`] refuses instead of being absent.

#![expect(unsafe_code, dead_code, reason = "the signatures are the real loader's")]

use std::any::Any;
use std::ffi::OsStr;
use std::ops::Range;
use std::sync::Arc;

use emit::{Binding, Object};

use crate::memory::NO_JIT;

pub struct Error {
    pub object: Option<usize>,
    pub message: String,
}

fn refusal<T>() -> Result<T, Error> {
    Err(Error { object: None, message: NO_JIT.into() })
}

#[derive(Default)]
pub struct Settings {
    pub perf_map: bool,
    pub keeps_all_names: bool,
    pub placement: Option<()>,
    pub keeps: Option<Arc<dyn Any + Send + Sync>>,
}

#[derive(Default)]
pub struct Loader {}

impl Loader {
    pub fn define(&self, _name: &[u8], _address: usize) {}

    pub fn resolve_with(&self, _resolver: impl Fn(&[u8]) -> Option<usize>) {}

    pub fn add_archive(&self, archive: Archive) {
        match archive {}
    }

    pub fn turn(&self) -> Option<()> {
        None
    }

    pub unsafe fn load_library(&self, _name: &OsStr) -> Result<(), Error> {
        refusal()
    }

    pub unsafe fn link(&self, _objects: Vec<Object>, _settings: Settings) -> Result<Loaded, Vec<Error>> {
        refusal().map_err(|error| vec![error])
    }
}

pub fn read_object(_file: &[u8]) -> Result<Object<'static>, Error> {
    refusal()
}

pub enum Archive {}

impl Archive {
    pub fn parse(_file: Vec<u8>) -> Result<Self, Error> {
        refusal()
    }
}

/// None is ever made.
pub struct Loaded(());

impl Loaded {
    pub fn address(&self, _name: &[u8]) -> Option<usize> {
        None
    }

    pub fn stack_maps(&self) -> &[Range<usize>] {
        &[]
    }

    pub fn inner_loader(&self) -> Loader {
        Loader {}
    }

    pub unsafe fn start(&self, _arguments: &[usize]) {}
}

pub struct Stubs(());

impl Stubs {
    pub fn new(_first_call: impl Fn(usize) -> usize) -> Arc<Self> {
        Arc::new(Self(()))
    }

    pub fn add_to<'n>(&self, _object: &mut Object, _names: impl IntoIterator<Item = (&'n [u8], Binding)>) {}

    pub unsafe fn redirect(_loaded: &Loaded, _index: usize, _target: usize) {}
}
