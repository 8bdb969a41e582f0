//! The command's allocator on Linux.
//!
//! Touching fresh memory is a tenth of a compilation with the C library's allocator. mimalloc asks for huge pages instead.
//! But it sets half a megabyte aside for each middling size, and the system clears all of that, so those sizes are
//! rounded to a few.

#![expect(unsafe_code, reason = "it takes a fifth off the memory of a small compilation")]

use std::alloc::{GlobalAlloc, Layout};
use std::ops::RangeInclusive;

use libmimalloc_sys::{mi_free, mi_malloc, mi_malloc_aligned, mi_realloc_aligned, mi_zalloc_aligned};

const MIDDLING: RangeInclusive<usize> = 4 << 10..=128 << 10;
/// Every block has this alignment, and not to ask for it is quicker.
const LEAST_ALIGN: usize = 8;

struct Rounding;

#[global_allocator]
static ALLOCATOR: Rounding = Rounding;

#[inline(always)]
fn rounded_size(size: usize) -> usize {
    if MIDDLING.contains(&size) { size.next_power_of_two() } else { size }
}

// SAFETY: each call is passed on, and a size always stands for the same one that is no smaller.
unsafe impl GlobalAlloc for Rounding {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (size, align) = (rounded_size(layout.size()), layout.align());
        // SAFETY: as above.
        unsafe { if align <= LEAST_ALIGN { mi_malloc(size) } else { mi_malloc_aligned(size, align) }.cast() }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { mi_zalloc_aligned(rounded_size(layout.size()), layout.align()).cast() }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: as above.
        unsafe { mi_free(block.cast()) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { mi_realloc_aligned(block.cast(), rounded_size(new_size), layout.align()).cast() }
    }
}
