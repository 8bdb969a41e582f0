//! The code that runs when a unit is loaded: resolvers, and then constructors.

use std::ffi::{c_char, c_int};

use emit::{Object, Section, SectionKind};

use crate::image::Image;
use crate::lower::IFunc;
use crate::os;
use crate::resolve::Resolution;
use crate::unit::Unit;

/// Addresses, in the order of a linked program's tables.
pub struct Startup {
    /// Each with the GOT entry for its result.
    resolvers: Vec<(usize, usize)>,
    constructors: Vec<usize>,
    destructors: Vec<usize>,
}

/// What orders the lists: the early one comes first, and one with no priority last.
fn rank(list: &Section) -> (bool, u32) {
    match list.kind {
        SectionKind::Constructors(priority) | SectionKind::Destructors(priority) => {
            (true, priority.unwrap_or(u32::MAX))
        }
        _ => (false, 0),
    }
}

impl Startup {
    /// The objects have been relocated.
    pub fn gather(objects: &[Object], resolution: &Resolution, image: &Image, ifuncs: &[IFunc]) -> Self {
        let mut lists = Vec::new();
        for (index, object) in objects.iter().enumerate() {
            let is_kept = |list: &&Section| {
                list.kind.lists_functions() && list.comdat.is_none_or(|comdat| resolution.keeps(index, comdat))
            };
            lists.extend(object.sections.iter().filter(is_kept));
        }
        lists.sort_by_key(|list| rank(list));
        let functions = |are_destructors| {
            let lists = lists.iter().filter(|list| matches!(list.kind, SectionKind::Destructors(_)) == are_destructors);
            let words = lists.flat_map(|list| list.bytes.as_chunks().0);
            words.map(|&word| usize::from_le_bytes(word)).filter(|&address| address != 0).collect()
        };
        let locate =
            |ifunc: &IFunc| image.address(ifunc.object, ifunc.resolver).zip(image.address(ifunc.object, ifunc.entry));
        let resolvers = ifuncs.iter().filter_map(locate).collect();
        Self { resolvers, constructors: functions(false), destructors: functions(true) }
    }

    pub fn has_destructors(&self) -> bool {
        !self.destructors.is_empty()
    }

    // For each of these, the unit must be complete and its code sound. What has run once does not run again.

    pub unsafe fn run_resolvers(&mut self) {
        type Resolver = unsafe extern "C" fn(u64) -> usize;
        for (resolver, entry) in self.resolvers.drain(..) {
            // SAFETY: the addresses are those of such a function, and of a writable entry.
            unsafe {
                *(entry as *mut usize) = std::mem::transmute::<usize, Resolver>(resolver)(os::hardware_capabilities())
            };
        }
    }

    /// The C library calls them last to first, when the unit goes or the process exits.
    pub unsafe fn register_destructors(&mut self, unit: &Unit) {
        for destructor in self.destructors.drain(..) {
            // SAFETY: the address is that of a function, which may ignore an argument.
            unsafe { os::__cxa_atexit(destructor, 0, unit.handle()) };
        }
    }

    /// `arguments` end in a null pointer.
    pub unsafe fn run_constructors(&mut self, arguments: &[usize]) {
        type Constructor = unsafe extern "C" fn(c_int, *const usize, *mut *mut c_char);
        let count = arguments.len() as c_int - 1;
        for constructor in self.constructors.drain(..) {
            // SAFETY: the address is that of such a function.
            unsafe {
                std::mem::transmute::<usize, Constructor>(constructor)(count, arguments.as_ptr(), os::environment())
            };
        }
    }

    pub unsafe fn run_destructors(&mut self) {
        while let Some(destructor) = self.destructors.pop() {
            // SAFETY: the address is that of such a function.
            unsafe { std::mem::transmute::<usize, unsafe extern "C" fn()>(destructor)() };
        }
    }
}
