//! The command's allocator on Linux.
//!
//! Touching fresh memory is a tenth of a compilation with the C library's allocator. mimalloc asks for huge pages instead.
//! But it sets half a megabyte aside for each middling size, and the system clears all of that, so those sizes are
//! rounded to a few.

#![expect(unsafe_code, reason = "it takes a fifth off the memory of a small compilation")]

use std::alloc::{GlobalAlloc, Layout};
use std::ops::RangeInclusive;

use mimalloc::MiMalloc;

const MIDDLING: RangeInclusive<usize> = 4 << 10..=128 << 10;

struct Rounding;

#[global_allocator]
static ALLOCATOR: Rounding = Rounding;

#[inline(always)]
fn rounded_size(size: usize) -> usize {
    if MIDDLING.contains(&size) { size.next_power_of_two() } else { size }
}

#[inline(always)]
fn rounded(layout: Layout) -> Layout {
    // SAFETY: the alignment is that of a layout, and the size has not changed unless it is small.
    unsafe { Layout::from_size_align_unchecked(rounded_size(layout.size()), layout.align()) }
}

// SAFETY: each call is passed on, and a size always stands for the same one that is no smaller.
unsafe impl GlobalAlloc for Rounding {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { MiMalloc.alloc(rounded(layout)) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { MiMalloc.alloc_zeroed(rounded(layout)) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { MiMalloc.dealloc(block, rounded(layout)) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { MiMalloc.realloc(block, rounded(layout), rounded_size(new_size)) }
    }
}
