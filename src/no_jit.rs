//! Takes the loader's place on a host that has none, so that [`crate::Jit`] refuses instead of being absent.

use std::ffi::OsStr;

use crate::memory::NO_JIT;

pub struct Error {
    pub object: Option<usize>,
    pub message: String,
}

#[expect(dead_code, reason = "nothing is loaded")]
pub struct Settings<'a> {
    pub perf_map: bool,
    pub arguments: &'a [usize],
}

#[derive(Default)]
pub struct Loader {}

#[expect(unsafe_code, reason = "the signatures are the real loader's")]
impl Loader {
    pub fn define(&self, _name: &[u8], _address: usize) {}

    pub unsafe fn load_library(&self, _name: &OsStr) -> Result<(), Error> {
        Err(Error { object: None, message: NO_JIT.into() })
    }

    pub unsafe fn load(&self, _objects: Vec<emit::Object>, _settings: Settings) -> Result<Loaded, Vec<Error>> {
        Err(vec![Error { object: None, message: NO_JIT.into() }])
    }
}

pub enum Loaded {}

impl Loaded {
    pub fn address(&self, _name: &[u8]) -> Option<usize> {
        match *self {}
    }
}
