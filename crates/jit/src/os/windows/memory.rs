//! Memory that is writable first and executable afterwards, and never both.
//!
//! Each unit has an allocation of its own, whose start is to it what an image's base is to a program.

use std::io;
use std::ptr::{null, with_exposed_provenance, with_exposed_provenance_mut};

use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, MEMORY_BASIC_INFORMATION, PAGE_EXECUTE_READ, PAGE_READONLY, PAGE_READWRITE,
    VirtualAlloc, VirtualFree, VirtualProtect, VirtualQuery,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

pub fn page_size() -> usize {
    4096
}

pub struct Mapping {
    base: usize,
    address: usize,
    size: usize,
}

#[derive(Default)]
pub struct PagePool(());

impl PagePool {
    /// Low addresses cannot be asked for, so a short address is refused when it is relocated.
    pub fn take(&self, size: usize, align: usize, _written: usize, _low: bool) -> io::Result<Mapping> {
        let length = size.saturating_add(align - page_size());
        // SAFETY: a new allocation at an address of the system's choice disturbs nothing.
        match unsafe { VirtualAlloc(null(), length, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) }.expose_provenance() {
            0 => Err(io::Error::last_os_error()),
            base => Ok(Mapping { base, address: base.next_multiple_of(align), size }),
        }
    }
}

impl Mapping {
    pub fn address(&self) -> usize {
        self.address
    }

    pub fn base(&self) -> usize {
        self.base
    }

    pub fn seal(&mut self, code_end: usize, constant_end: usize) -> io::Result<()> {
        assert!(code_end <= constant_end && constant_end <= self.size);
        for (start, end, access) in [(0, code_end, PAGE_EXECUTE_READ), (code_end, constant_end, PAGE_READONLY)] {
            let address = with_exposed_provenance(self.address + start);
            // SAFETY: the range is part of this allocation.
            if start < end && unsafe { VirtualProtect(address, end - start, access, &mut 0) } == 0 {
                return Err(io::Error::last_os_error());
            }
        }
        publish_code(self.address, code_end);
        Ok(())
    }
}

pub fn publish_code(start: usize, size: usize) {
    // SAFETY: it changes no memory.
    unsafe { FlushInstructionCache(GetCurrentProcess(), with_exposed_provenance(start), size) };
}

/// The base of the unit or the image that an address is in, or else zero.
pub(super) fn base_of(address: usize) -> usize {
    let mut region = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: any address may be asked about.
    unsafe { VirtualQuery(with_exposed_provenance(address), &mut region, size_of_val(&region)) };
    region.AllocationBase.addr()
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the unit that owns the mapping, if any does, is going, so nothing that is loaded refers to it.
        unsafe { VirtualFree(with_exposed_provenance_mut(self.base), 0, MEM_RELEASE) };
    }
}
