//! The code that runs when a unit is loaded: resolvers, and then constructors.

use std::ffi::{c_char, c_int};

use emit::{Object, Section, SectionKind};

use crate::host;
use crate::image::Image;
use crate::lower::IFunc;
use crate::resolve::Resolution;
use crate::unit::Unit;

/// Addresses, in the order of a linked program's tables.
pub struct Startup {
    /// Each with the cell for its result.
    resolvers: Vec<(usize, usize)>,
    constructors: Vec<usize>,
    destructors: Vec<usize>,
}

/// Whether a section is a list of constructors or destructors.
pub fn is_list(section: &Section) -> bool {
    matches!(section.kind, SectionKind::PreinitArray | SectionKind::InitArray | SectionKind::FiniArray)
}

/// The number at the end of a list's name. One that has none comes last.
fn priority(list: &Section) -> u32 {
    let last = list.name.rsplit(|&byte| byte == b'.').next().and_then(|last| str::from_utf8(last).ok());
    last.and_then(|last| last.parse().ok()).unwrap_or(u32::MAX)
}

impl Startup {
    /// The objects have been relocated.
    pub fn gather(objects: &[Object], resolution: &Resolution, image: &Image, ifuncs: &[IFunc]) -> Self {
        let mut lists = Vec::new();
        for (index, object) in objects.iter().enumerate() {
            let is_kept =
                |list: &&Section| is_list(list) && list.group.is_none_or(|group| resolution.keeps(index, group));
            lists.extend(object.sections.iter().filter(is_kept));
        }
        lists.sort_by_key(|list| (list.kind != SectionKind::PreinitArray, priority(list)));
        let functions = |are_destructors| {
            let lists = lists.iter().filter(|list| (list.kind == SectionKind::FiniArray) == are_destructors);
            let words = lists.flat_map(|list| list.bytes.as_chunks().0);
            words.map(|&word| usize::from_le_bytes(word)).filter(|&address| address != 0).collect()
        };
        let locate =
            |ifunc: &IFunc| image.address(ifunc.object, ifunc.resolver).zip(image.address(ifunc.object, ifunc.cell));
        let resolvers = ifuncs.iter().filter_map(locate).collect();
        Self { resolvers, constructors: functions(false), destructors: functions(true) }
    }

    pub fn has_destructors(&self) -> bool {
        !self.destructors.is_empty()
    }

    /// # Safety
    ///
    /// The unit must be complete, and its code sound.
    pub unsafe fn run(self, unit: &Unit, arguments: &[usize]) {
        type Resolver = unsafe extern "C" fn() -> usize;
        type Constructor = unsafe extern "C" fn(c_int, *const usize, *mut *mut c_char);
        // SAFETY: the addresses are those of functions of these types, and of writable cells.
        unsafe {
            for (resolver, cell) in self.resolvers {
                *(cell as *mut usize) = std::mem::transmute::<usize, Resolver>(resolver)();
            }
            // The C library calls them last to first, when the unit goes or the process exits.
            for destructor in self.destructors {
                host::__cxa_atexit(destructor, 0, unit.handle());
            }
            for constructor in self.constructors {
                let count = arguments.len() as c_int - 1;
                std::mem::transmute::<usize, Constructor>(constructor)(count, arguments.as_ptr(), libc::environ);
            }
        }
    }
}
