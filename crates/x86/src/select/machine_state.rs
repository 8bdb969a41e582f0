//! The intrinsics that read or replace the stack pointer and the frame pointer: `__builtin_setjmp`, `__builtin_longjmp`,
//! and variables that name a register.

use codegen::frame::STACK_ALIGN;
use codegen::mir::Reg;
use codegen::module_flag;
use codegen::select::prelude::*;
use ir::{Constant, InstId, Type, Value};

use super::Selector;
use crate::registers::{RBP, RSP};

#[derive(Clone, Copy)]
pub enum StateAccess {
    Setjmp,
    Longjmp,
    Read,
    Write,
}

impl StateAccess {
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name.strip_prefix(b"llvm.")? {
            b"eh.sjlj.setjmp" => Self::Setjmp,
            b"eh.sjlj.longjmp" => Self::Longjmp,
            b"read_register.i32" | b"read_register.i64" => Self::Read,
            b"read_volatile_register.i32" | b"read_volatile_register.i64" => Self::Read,
            b"write_register.i32" | b"write_register.i64" => Self::Write,
            _ => return None,
        })
    }
}

/// The words of a buffer. The front end stores the first and the third.
const FRAME_POINTER: u8 = 0;
const RESUME_ADDRESS: u8 = 1;
const STACK_POINTER: u8 = 2;
const SHADOW_STACK_POINTER: u8 = 3;

impl Selector<'_> {
    /// `None` if the call is malformed.
    pub(super) fn access_state(&mut self, id: InstId, access: StateAccess) -> Option<()> {
        let (args, ty) = (self.f.args(id), self.f[id].ty);
        match (access, args, ty) {
            (StateAccess::Setjmp, &[buffer], Type::I32) if self.type_of(buffer) == Type::PTR => self.builtin_setjmp(id),
            (StateAccess::Longjmp, &[buffer], Type::VOID) if self.type_of(buffer) == Type::PTR => {
                self.builtin_longjmp(id)
            }
            (StateAccess::Read, &[name], Type::I32 | Type::I64) => {
                let reg = self.register_named(name)?;
                self.take(self.b.asked(id), reg);
                Some(())
            }
            (StateAccess::Write, &[name, value], Type::VOID) if self.type_of(value) == self.word_type() => {
                let (reg, value) = (self.register_named(name)?, self.reg(value));
                // Slots are then reached from the frame pointer, so they stay where they are.
                let is_aligned = self.b.needs.realign || self.b.mir.slots.iter().any(|slot| slot.align > STACK_ALIGN);
                if is_aligned && !self.b.needs.dynamic {
                    self.refuse("`llvm.write_register` in a function that aligns its stack");
                }
                self.b.needs.dynamic = true;
                self.copy(reg, value);
                Some(())
            }
            _ => None,
        }
    }

    fn register_named(&mut self, name: Value) -> Option<Reg> {
        let (&Constant::Metadata(node), metadata) = (self.module.constant(name)?, &self.module.metadata) else {
            return None;
        };
        let name = metadata.string(metadata.node(node)?.operand(0)?)?;
        match &**name {
            b"rsp" | b"esp" => return Some(RSP),
            b"rbp" | b"ebp" => self.b.needs.pointer = true,
            _ => self
                .refuse(format!("a variable in the register `{name}`: only the stack and frame pointers can be named")),
        }
        Some(RBP)
    }

    fn has_shadow_stack(&self) -> bool {
        module_flag(self.module, "cf-protection-return").is_some_and(|flag| flag > 0)
    }

    /// In a template, `#` stands for the letter that makes a register's name a word's, and `^` for a prefix that does the same
    /// to an instruction's bytes.
    fn for_word(&self, template: &str) -> String {
        let (letter, prefix) = if self.word == 8 { ("r", "0x48, ") } else { ("e", "") };
        template.replace('#', letter).replace('^', prefix)
    }

    /// Control comes back with nothing but the two pointers restored, so every other register is overwritten.
    fn builtin_setjmp(&mut self, id: InstId) -> Option<()> {
        (self.b.needs.pointer, self.b.allocates_globally) = (true, false);
        let (resume, shadow) = (RESUME_ADDRESS * self.word, SHADOW_STACK_POINTER * self.word);
        let find_address =
            if self.word == 8 { "lea 1f(%rip), %rax" } else { "call 0f; 0: pop %eax; add $$1f - 0b, %eax" };
        // `rdssp` leaves the register as it is where there is no shadow stack.
        let save_shadow = format!("xor %eax, %eax; .byte 0xf3, ^0x0f, 0x1e, 0xc8; mov %#ax, {shadow}(%#di);");
        let save_shadow = if self.has_shadow_stack() { &save_shadow } else { "" };
        let landing = if self.settings.marks_landings { self.mode.landing.syntax } else { "" };
        // What the front end has stored is not the frame pointer there.
        let save_frame = if self.mode.is_windows { "mov %rbp, (%rdi);" } else { "" };
        let template = format!(
            "{save_frame} {find_address}; mov %#ax, {resume}(%#di); {save_shadow} xor %eax, %eax; jmp 2f; 1: {landing}; mov $$1, %eax; 2:"
        );
        let mut places = String::from("={ax},{di},~{bx},~{cx},~{dx},~{si},~{di}");
        if self.word == 8 {
            places.extend((8..16).map(|number| format!(",~{{r{number}}}")));
        }
        places.extend((0..self.mode.vector.len()).map(|number| format!(",~{{xmm{number}}}")));
        self.as_assembly(id, &self.for_word(&template), &places)
    }

    fn builtin_longjmp(&mut self, id: InstId) -> Option<()> {
        let [frame, resume, stack, shadow] =
            [FRAME_POINTER, RESUME_ADDRESS, STACK_POINTER, SHADOW_STACK_POINTER].map(|word| word * self.word);
        // `incssp` pops as many entries as the lowest byte of its register says.
        let pop_shadow = format!(
            "xor %eax, %eax; .byte 0xf3, ^0x0f, 0x1e, 0xc8; test %#ax, %#ax; jz 2f; mov {shadow}(%#di), %#cx; sub %#ax, %#cx; \
             jbe 2f; shr $${}, %#cx; 1: mov $$255, %eax; cmp %#ax, %#cx; cmovb %#cx, %#ax; .byte 0xf3, ^0x0f, 0xae, 0xe8; \
             sub %#ax, %#cx; jnz 1b; 2:",
            self.word.ilog2()
        );
        let pop_shadow = if self.has_shadow_stack() { &pop_shadow } else { "" };
        let template = format!(
            "{pop_shadow} mov {resume}(%#di), %#ax; mov {frame}(%#di), %#bp; mov {stack}(%#di), %#sp; jmp *%#ax"
        );
        self.as_assembly(id, &self.for_word(&template), "{di},~{ax},~{cx}")
    }
}
