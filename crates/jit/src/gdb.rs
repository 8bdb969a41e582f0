//! Tells a debugger of loaded code, through the interface that gdb defines and lldb shares.
//!
//! The debugger stops in one function, and reads a list of ELF files from one variable. Each file has an object's
//! symbols, frames and DWARF, and says where its sections are. Their contents are in memory already.

use std::ptr::null_mut;
use std::sync::Mutex;

use emit::Object;
use threads::lock;

use crate::Value;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

const ADDED: u32 = 1;
const REMOVED: u32 = 2;

#[unsafe(no_mangle)]
static mut __jit_debug_descriptor: Descriptor =
    Descriptor { version: 1, action: 0, relevant: null_mut(), first: null_mut() };

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __jit_debug_register_code() {
    // Keeps the call, and the stores before it.
    std::hint::black_box(&raw mut __jit_debug_descriptor);
}

/// Guards the descriptor and its entries.
static LIST: Mutex<()> = Mutex::new(());

pub struct Registration {
    entry: usize,
    _file: Vec<u8>,
}

impl Registration {
    /// Takes a relocated object, and the places of its sections.
    pub fn new((object, places): (Object, &Vec<Option<Value>>)) -> Self {
        let file = describe(object, places);
        let _guard = lock(&LIST);
        // SAFETY: the lock is held, and each entry of the list is a live box.
        unsafe {
            let next = __jit_debug_descriptor.first;
            let entry = Entry { next, previous: null_mut(), file: file.as_ptr(), size: file.len() as u64 };
            let entry = Box::into_raw(Box::new(entry));
            if let Some(next) = next.as_mut() {
                next.previous = entry;
            }
            __jit_debug_descriptor = Descriptor { version: 1, action: ADDED, relevant: entry, first: entry };
            __jit_debug_register_code();
            Self { entry: entry as usize, _file: file }
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let (entry, _guard) = (self.entry as *mut Entry, lock(&LIST));
        // SAFETY: as above, and this entry is in the list.
        unsafe {
            let Entry { next, previous, .. } = *entry;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => __jit_debug_descriptor.first = next,
            }
            (__jit_debug_descriptor.action, __jit_debug_descriptor.relevant) = (REMOVED, entry);
            __jit_debug_register_code();
            drop(Box::from_raw(entry));
        }
    }
}

fn describe(mut object: Object, places: &[Option<Value>]) -> Vec<u8> {
    object.comdats.clear();
    for section in &mut object.sections {
        section.comdat = None;
    }
    let address =
        |place: &Option<Value>| if let Some(Value::Address(address)) = *place { Some(address as u64) } else { None };
    emit::elf::loaded_image(&object, &Vec::from_iter(places.iter().map(address)))
}
