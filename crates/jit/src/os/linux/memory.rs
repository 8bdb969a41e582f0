//! Memory that is writable first and executable afterwards, and never both.

use std::io;
use std::sync::{LazyLock, Mutex};

use threads::lock;

/// How many pages the pool takes from the system at a time, and the most that it hands out at once.
const POOL_PAGES: usize = 16;
const FEW_PAGES: usize = 4;

/// Where the system cannot be asked for them, a short address is refused when it is relocated.
#[cfg(target_arch = "x86_64")]
const LOW_ADDRESSES: libc::c_int = libc::MAP_32BIT;
#[cfg(target_arch = "aarch64")]
const LOW_ADDRESSES: libc::c_int = 0;

pub fn page_size() -> usize {
    // SAFETY: it has no precondition.
    static SIZE: LazyLock<usize> = LazyLock::new(|| unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize);
    *SIZE
}

/// The address of a page that has been freed, and is writable again. A JIT often frees one function as it makes the next.
static FREED_PAGE: Mutex<Option<usize>> = Mutex::new(None);

pub struct Mapping {
    /// What the system gave, which is more than was asked for if the alignment is more than a page.
    mapped: (usize, usize),
    address: usize,
    writable: usize,
}

/// Pages that have never been used. Small modules are cut from them, which spares most a system call.
#[derive(Default)]
pub struct PagePool(Mutex<Option<Mapping>>);

impl PagePool {
    /// Zeroed memory, of which the first `written` bytes will be written at once. `low` asks for addresses of 31 bits.
    pub fn take(&self, size: usize, align: usize, written: usize, low: bool) -> io::Result<Mapping> {
        let page = page_size();
        if size > FEW_PAGES * page || align > page || low {
            return Mapping::new(size, align, written, low);
        }
        if size <= page
            && let Some(address) = lock(&FREED_PAGE).take()
        {
            // SAFETY: the page is mapped and writable, and nothing else has its address.
            unsafe { std::ptr::write_bytes(address as *mut u8, 0, page) };
            return Ok(Mapping { mapped: (address, page), address, writable: page });
        }
        let (size, mut pages) = (size.next_multiple_of(page), lock(&self.0));
        let rest = match &mut *pages {
            Some(rest) if rest.writable >= size => rest,
            pages => pages.insert(Mapping::new(POOL_PAGES * page, page, POOL_PAGES * page, false)?),
        };
        rest.writable -= size;
        rest.mapped.1 -= size;
        let address = rest.address + rest.writable;
        Ok(Mapping { mapped: (address, size), address, writable: size })
    }
}

impl Mapping {
    fn new(size: usize, align: usize, written: usize, low: bool) -> io::Result<Self> {
        let length = size.saturating_add(align - page_size());
        // One call fills in the pages much more quickly than a fault for each.
        let filled = if length - written <= FEW_PAGES * page_size() { libc::MAP_POPULATE } else { 0 };
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | filled | if low { LOW_ADDRESSES } else { 0 };
        // SAFETY: a new mapping at an address of the system's choice disturbs nothing.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { mapped: (start as usize, length), address: (start as usize).next_multiple_of(align), writable: size })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// What offsets in the image count from.
    pub fn base(&self) -> usize {
        self.mapped.0
    }

    /// Makes the pages up to `code_end` executable, and those from there to `constant_end` read-only.
    pub fn seal(&mut self, code_end: usize, constant_end: usize) -> io::Result<()> {
        assert!(code_end <= constant_end && constant_end <= self.writable);
        self.writable = 0;
        for (start, end, access) in [(0, code_end, libc::PROT_EXEC), (code_end, constant_end, 0)] {
            let (address, access) = ((self.address + start) as _, libc::PROT_READ | access);
            // SAFETY: the range is part of this mapping.
            if start < end && unsafe { libc::mprotect(address, end - start, access) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        publish_code(self.address, code_end);
        Ok(())
    }
}

/// Has every processor see code that has just been written.
#[cfg(target_arch = "x86_64")]
pub fn publish_code(_start: usize, _size: usize) {}

/// Has every processor see code that has just been written. Instructions are fetched through a cache of their own, which
/// may hold some that were here before.
#[cfg(target_arch = "aarch64")]
pub fn publish_code(start: usize, size: usize) {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: the range is mapped and readable, and the barriers change no memory. A kernel before 4.16 has none, and
    // then a processor catches up at its next interrupt.
    unsafe {
        __clear_cache(start, start + size);
        libc::syscall(libc::SYS_membarrier, libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
        libc::syscall(libc::SYS_membarrier, libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let ((start, length), mut freed) = (self.mapped, lock(&FREED_PAGE));
        let is_wanted = length == page_size() && freed.is_none();
        // SAFETY: the unit that owns the mapping, if any does, is going, so nothing that is loaded refers to it.
        unsafe {
            if is_wanted && libc::mprotect(start as _, length, libc::PROT_READ | libc::PROT_WRITE) == 0 {
                *freed = Some(start);
            } else if length > 0 {
                libc::munmap(start as _, length);
            }
        }
    }
}
