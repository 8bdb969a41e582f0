//! Stubs for x86-64.

use std::arch::naked_asm;

use emit::{Address, RelocationKind, Section};

use super::Argument;
use crate::lazy::{self, Record};

/// Code that adds `handle` to its own arguments, and goes on to `routine`.
pub fn forwarder(argument: Argument, handle: usize, routine: usize) -> Vec<u8> {
    const LOAD_R11: &[u8] = &[0x49, 0xbb];
    const JUMP_TO_R11: &[u8] = &[0x41, 0xff, 0xe3];
    const TO_RSI: &[u8] = &[0x48, 0xbe];
    const TO_RDX: &[u8] = &[0x48, 0xba];
    const TO_RCX: &[u8] = &[0x48, 0xb9];
    const TO_R8: &[u8] = &[0x49, 0xb8];
    const TO_R9: &[u8] = &[0x49, 0xb9];
    const CLEAR_RSI: &[u8] = &[0x31, 0xf6];
    const CLEAR_RDX: &[u8] = &[0x31, 0xd2];
    let [clear_second, second, third, fourth] =
        if cfg!(windows) { [CLEAR_RDX, TO_RDX, TO_R8, TO_R9] } else { [CLEAR_RSI, TO_RSI, TO_RDX, TO_RCX] };
    let load_handle = match argument {
        Argument::Second => second,
        Argument::Third => third,
        Argument::ThirdAfterZero => &[clear_second, third].concat(),
        Argument::Fourth => fourth,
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

/// Adds a stub that jumps through a record's first word. Gives its offset, and that of the code for its first call.
///
/// It uses no register, since some convention passes an argument in each.
pub fn append_lazy(code: &mut Section, record: Address) -> (u64, u64) {
    const CALL_THROUGH_NEXT_BUT_ONE: &[u8] = &[0xff, 0x15, 12, 0, 0, 0];
    const JUMP_TO_START: &[u8] = &[0xeb, 0xf2, 0xcc, 0xcc];
    let start = append_jump(code, record);
    let first_call = code.append(CALL_THROUGH_NEXT_BUT_ONE, 1);
    code.append(JUMP_TO_START, 1);
    code.append_reference(RelocationKind::Absolute64, record);
    let routine =
        if is_x86_feature_detected!("xsave") { with_all_saved } else { with_sse_saved as unsafe extern "C" fn() };
    code.append(&(routine as usize).to_le_bytes(), 1);
    (start, first_call)
}

/// It has this convention on every system.
unsafe extern "sysv64" fn on_first_call(record: &Record) {
    // SAFETY: a stub has called with its own record.
    unsafe { lazy::on_first_call(record) }
}

/// Routines that keep every register while they call [`on_first_call`]. The record's address stands 4 bytes after the call.
macro_rules! first_call_routine {
    ($name:ident, $save:literal, $restore:literal) => {
        // SAFETY: the stack is aligned, and all that is saved is restored.
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                "endbr64",
                "push rbp",
                "mov rbp, rsp",
                ".irp name, rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11",
                "push \\name",
                ".endr",
                // There is room for the state of x87, SSE, AVX and AVX-512. Its header has to start as zeros.
                "sub rsp, 2816",
                "and rsp, -64",
                ".irp offset, 512,520,528,536,544,552,560,568",
                "mov qword ptr [rsp + \\offset], 0",
                ".endr",
                "mov eax, 0xe7",
                "xor edx, edx",
                $save,
                "mov rdi, [rbp + 8]",
                "mov rdi, [rdi + 4]",
                "call {on_first_call}",
                "mov eax, 0xe7",
                "xor edx, edx",
                $restore,
                "lea rsp, [rbp - 72]",
                ".irp name, r11,r10,r9,r8,rdi,rsi,rdx,rcx,rax",
                "pop \\name",
                ".endr",
                "pop rbp",
                "ret",
                on_first_call = sym on_first_call,
            )
        }
    };
}

first_call_routine!(with_all_saved, "xsave64 [rsp]", "xrstor64 [rsp]");
first_call_routine!(with_sse_saved, "fxsave64 [rsp]", "fxrstor64 [rsp]");
