//! Stubs for AArch64. They work in `x16`, which any call may lose.

use std::arch::naked_asm;

use emit::{Address, Relocation, RelocationKind, Section};

use super::Argument;
use crate::lazy::on_first_call;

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

/// Saves all that a function of Rust's may change, but for `x0`.
macro_rules! save_all {
    () => {
        r"stp x29, x30, [sp, #-16]!
        mov x29, sp
        .irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18
        str x\n, [sp, #-16]!
        .endr
        .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        str q\n, [sp, #-16]!
        .endr"
    };
}

macro_rules! restore_all {
    () => {
        r".irp n, 31,30,29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0
        ldr q\n, [sp], #16
        .endr
        .irp n, 18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1
        ldr x\n, [sp], #16
        .endr
        ldp x29, x30, [sp], #16"
    };
}

/// Takes a descriptor in `x0`, and leaves the offset there. It keeps every other register, which no function of Rust's does.
// SAFETY: the stack stays aligned, and all that is saved is restored.
#[unsafe(naked)]
unsafe extern "C" fn offset_from_thread_pointer() {
    naked_asm!(
        "hint #34", // bti c
        save_all!(),
        "add x0, x0, #8",
        "bl {address}",
        "mrs x1, tpidr_el0",
        "sub x0, x0, x1",
        restore_all!(),
        "ret",
        address = sym crate::tls::address,
    )
}

/// Adds a stub that jumps through a record's first word. Gives its offset, and that of the code for its first call.
pub fn append_lazy(code: &mut Section, record: Address) -> (u64, u64) {
    const LOAD_RECORD_TO_X16: u32 = 0x5800_00d0;
    const ACQUIRE_TARGET_TO_X17: u32 = 0xc8df_fe11;
    const JUMP_TO_X17: u32 = 0xd61f_0220;
    const LOAD_ROUTINE_TO_X17: u32 = 0x5800_00b1;
    let words = [LOAD_RECORD_TO_X16, ACQUIRE_TARGET_TO_X17, JUMP_TO_X17, LOAD_ROUTINE_TO_X17, JUMP_TO_X17, 0];
    let start = code.append(words.map(u32::to_le_bytes).as_flattened(), 8);
    code.append_reference(RelocationKind::Absolute64, record);
    code.append(&(first_call as *const () as usize).to_le_bytes(), 1);
    (start, start + 12)
}

/// Takes a record in `x16`, keeps every register while it calls [`on_first_call`], and jumps through the record again.
// SAFETY: the stack stays aligned, and all that is saved is restored.
#[unsafe(naked)]
unsafe extern "C" fn first_call() {
    naked_asm!(
        "hint #34", // bti c
        save_all!(),
        "str x0, [sp, #-16]!",
        "mov x0, x16",
        "bl {on_first_call}",
        "ldr x0, [sp], #16",
        restore_all!(),
        "ldar x17, [x16]",
        "br x17",
        on_first_call = sym on_first_call,
    )
}
