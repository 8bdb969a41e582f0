//! Stubs for AArch64. They work in `x16`, which any call may lose.

use std::arch::naked_asm;

use emit::{Address, Relocation, RelocationKind, Section};

use super::Argument;

const JUMP_TO_X16: u32 = 0xd61f_0200;

/// Code that adds `handle` to its own arguments, and goes on to `routine`.
pub fn forwarder(argument: Argument, handle: usize, routine: usize) -> Vec<u8> {
    const NOP: u32 = 0xd503_201f;
    const CLEAR_X1: u32 = 0xd280_0001;
    let load = |register: u32, words_ahead: u32| 0x5800_0000 | words_ahead << 5 | register;
    let (first, register) = match argument {
        Argument::Second => (NOP, 1),
        Argument::Third => (NOP, 2),
        Argument::ThirdAfterZero => (CLEAR_X1, 2),
        Argument::Fourth => (NOP, 3),
    };
    let code = [first, load(register, 3), load(16, 4), JUMP_TO_X16].map(u32::to_le_bytes);
    [code.as_flattened(), &handle.to_le_bytes(), &routine.to_le_bytes()].concat()
}

/// Adds code that jumps to the address in a GOT entry, and gives its offset.
pub fn append_jump(code: &mut Section, (target, addend): Address) -> u64 {
    const PAGE_TO_X16: u32 = 0x9000_0010;
    const LOAD_X16: u32 = 0xf940_0210;
    let start = code.append([PAGE_TO_X16, LOAD_X16, JUMP_TO_X16].map(u32::to_le_bytes).as_flattened(), 4);
    for (offset, kind) in [(start, RelocationKind::Page), (start + 4, RelocationKind::InPage64)] {
        code.relocations.push(Relocation { offset, kind, target, addend });
    }
    start
}

/// What a thread-local variable's descriptor calls. The variable's index follows it in the descriptor.
pub fn descriptor_routine() -> Option<usize> {
    Some(offset_from_thread_pointer as *const () as usize)
}

/// Takes a descriptor in `x0`, and leaves the offset there. It keeps every other register, which no function of Rust's does.
// SAFETY: the stack stays aligned, and all that is saved is restored.
#[unsafe(naked)]
unsafe extern "C" fn offset_from_thread_pointer() {
    naked_asm!(
        "hint #34", // bti c
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18",
        "str x\\n, [sp, #-16]!",
        ".endr",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        "str q\\n, [sp, #-16]!",
        ".endr",
        "add x0, x0, #8",
        "bl {address}",
        "mrs x1, tpidr_el0",
        "sub x0, x0, x1",
        ".irp n, 31,30,29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0",
        "ldr q\\n, [sp], #16",
        ".endr",
        ".irp n, 18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1",
        "ldr x\\n, [sp], #16",
        ".endr",
        "ldp x29, x30, [sp], #16",
        "ret",
        address = sym crate::tls::address,
    )
}
