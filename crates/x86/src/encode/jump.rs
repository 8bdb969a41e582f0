//! Jumps within a function, which are two bytes long where that reaches, and padding.

use codegen::mir::Cond;

/// The opcodes of a jump and of the first conditional one, with a distance of one byte and of four.
const SHORT_JUMP: u8 = 0xeb;
const SHORT_BRANCH: u8 = 0x70;
const LONG_JUMP: u8 = 0xe9;
const LONG_BRANCH: [u8; 2] = [0x0f, 0x80];

/// The recommended instructions that do nothing, by length.
const NOPS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

pub fn push_nops(bytes: &mut Vec<u8>, count: usize) {
    let end = bytes.len() + count;
    while bytes.len() < end {
        bytes.extend_from_slice(NOPS[(end - bytes.len()).min(NOPS.len()) - 1]);
    }
}

/// A jump that is taken if a condition holds, or always.
#[derive(Clone, Copy)]
pub struct Jump(pub Option<Cond>);

/// The opcode of a conditional jump with a distance of one byte.
pub fn short_branch(cond: Cond) -> u8 {
    SHORT_BRANCH | cond.0
}

impl codegen::encode::Jump for Jump {
    const UNIT: u16 = 1;
    const SHORT: u16 = 2;

    #[inline]
    fn long(self) -> u16 {
        5 + u16::from(self.0.is_some())
    }

    #[inline]
    fn is_near(self, distance: i32) -> bool {
        i8::try_from(distance).is_ok()
    }

    #[inline]
    fn write(self, size: u16, distance: i32, out: &mut Vec<u8>) {
        match (self.0, size) {
            (None, Self::SHORT) => return out.extend([SHORT_JUMP, distance as u8]),
            (Some(cond), Self::SHORT) => return out.extend([short_branch(cond), distance as u8]),
            (None, _) => out.push(LONG_JUMP),
            (Some(cond), _) => out.extend([LONG_BRANCH[0], LONG_BRANCH[1] | cond.0]),
        }
        out.extend(distance.to_le_bytes());
    }

    fn write_padding(size: usize, out: &mut Vec<u8>) {
        push_nops(out, size);
    }
}
