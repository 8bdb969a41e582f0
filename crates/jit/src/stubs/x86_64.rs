//! Stubs for x86-64.

use emit::{Address, RelocationKind, Section};

use super::Argument;

/// Code that adds `handle` to its own arguments, and goes on to `routine`.
pub fn forwarder(argument: Argument, handle: usize, routine: usize) -> Vec<u8> {
    const LOAD_R11: &[u8] = &[0x49, 0xbb];
    const JUMP_TO_R11: &[u8] = &[0x41, 0xff, 0xe3];
    let load_handle: &[u8] = match argument {
        Argument::Second => &[0x48, 0xbe],
        Argument::Third => &[0x48, 0xba],
        Argument::ThirdAfterZero => &[0x31, 0xf6, 0x48, 0xba],
        Argument::Fourth => &[0x48, 0xb9],
    };
    [load_handle, &handle.to_le_bytes(), LOAD_R11, &routine.to_le_bytes(), JUMP_TO_R11].concat()
}

/// Adds code that jumps to the address in a GOT entry, and gives its offset.
pub fn append_jump(code: &mut Section, (target, offset): Address) -> u64 {
    const JUMP_BY_RIP: &[u8] = &[0xff, 0x25];
    let start = code.append(JUMP_BY_RIP, 8);
    // The distance is counted from the end of the instruction.
    code.append_reference(RelocationKind::Relative32, (target, offset - 4));
    start
}

/// Code for this target has no descriptors: it calls `__tls_get_addr`.
pub fn descriptor_routine() -> Option<usize> {
    None
}
