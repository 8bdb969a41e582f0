//! Steps as the `UNWIND_INFO` of Windows on x86-64.
//!
//! It describes only a prologue, which may push registers, take a fixed amount of stack, set a frame pointer within that and
//! store vector registers, in this order. The unwinder knows an epilogue by its instructions.

use super::Step;

const VERSION: u8 = 1;
/// The handler is called both to search for a catch and to unwind.
const HAS_HANDLER: u8 = 3 << 3;

const PUSH: u8 = 0;
const ALLOCATE_LARGE: u8 = 1;
const ALLOCATE_SMALL: u8 = 2;
const SET_FRAME_POINTER: u8 = 3;
const SAVE_VECTOR: u8 = 8;
const SAVE_VECTOR_FAR: u8 = 9;

/// A general register's number in instructions, by its number in DWARF. The vector registers follow from the second number on.
const GENERAL: [u8; 16] = [0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15];
const FIRST_VECTOR: u8 = 17;
const WORD: u32 = 8;

/// The prologue of a function or of a funclet.
pub struct Prologue {
    /// Its offset in the function.
    pub start: u32,
    size: u8,
    /// The slots of its codes, in the order in which its instructions run.
    slots: Vec<[u8; 2]>,
    /// How far the frame's *base*, which is the stack pointer after the prologue, is below the frame's address.
    pub depth: u32,
    /// The frame pointer, and its offset from the base.
    pub pointer: Option<(u8, u32)>,
}

/// The prologues among a function's steps. `None` if Windows cannot describe one.
pub fn prologues(mut steps: &[(u32, Step)]) -> Option<Vec<Prologue>> {
    let mut all = Vec::with_capacity(1);
    while let Some(begin) = steps.iter().position(|&(_, step)| step == Step::BeginPrologue) {
        let mut prologue = Prologue { start: steps[begin].0, size: 0, slots: Vec::new(), depth: WORD, pointer: None };
        steps = prologue.read(&steps[begin + 1..])?;
        all.push(prologue);
    }
    Some(all)
}

impl Prologue {
    /// Gives the steps that follow its end.
    fn read<'s>(&mut self, mut steps: &'s [(u32, Step)]) -> Option<&'s [(u32, Step)]> {
        loop {
            let &(offset, step) = steps.split_off_first()?;
            self.size = u8::try_from(offset - self.start).ok()?;
            match (step, steps.first()) {
                (Step::EndPrologue, _) => return Some(steps),
                (Step::Depth(depth), Some(&(_, Step::Saved(register @ ..FIRST_VECTOR, at))))
                    if depth == at && depth == self.depth + WORD =>
                {
                    self.add(PUSH, *GENERAL.get(usize::from(register))?, &[]);
                    (self.depth, steps) = (depth, &steps[1..]);
                }
                (Step::Depth(depth), _) => {
                    self.allocate(depth.checked_sub(self.depth)?);
                    self.depth = depth;
                }
                (Step::Base(register, depth), _) => {
                    let offset = self.depth.checked_sub(depth)?;
                    if offset > 240 || offset % 16 != 0 {
                        return None;
                    }
                    self.pointer = Some((*GENERAL.get(usize::from(register))?, offset));
                    self.add(SET_FRAME_POINTER, 0, &[]);
                }
                (Step::Saved(register @ FIRST_VECTOR.., depth), _) => {
                    let (register, offset) = (register - FIRST_VECTOR, self.depth.checked_sub(depth)?);
                    match u16::try_from(offset / 16) {
                        Ok(scaled) => self.add(SAVE_VECTOR, register, &scaled.to_le_bytes()),
                        Err(_) => self.add(SAVE_VECTOR_FAR, register, &offset.to_le_bytes()),
                    }
                }
                _ => return None,
            }
        }
    }

    fn allocate(&mut self, bytes: u32) {
        match u16::try_from(bytes / WORD) {
            Ok(0) => {}
            Ok(words @ ..=16) => self.add(ALLOCATE_SMALL, words as u8 - 1, &[]),
            Ok(words) => self.add(ALLOCATE_LARGE, 0, &words.to_le_bytes()),
            Err(_) => self.add(ALLOCATE_LARGE, 1, &bytes.to_le_bytes()),
        }
    }

    /// The slots are written last one first.
    fn add(&mut self, operation: u8, detail: u8, operand: &[u8]) {
        self.slots.extend(operand.as_chunks().0.iter().rev());
        self.slots.push([self.size, detail << 4 | operation]);
    }

    /// Appends its `UNWIND_INFO`. If it `has_handler`, the handler's address and then its data have to follow.
    pub fn write(&self, has_handler: bool, out: &mut Vec<u8>) {
        let pointer = self.pointer.map_or(0, |(register, offset)| register | offset as u8);
        let flags = if has_handler { HAS_HANDLER } else { 0 };
        out.extend([VERSION | flags, self.size, self.slots.len() as u8, pointer]);
        out.extend(self.slots.iter().rev().flatten());
        if self.slots.len() % 2 == 1 {
            out.extend([0, 0]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Step::*;
    use super::*;

    #[test]
    fn codes_come_last_one_first() {
        // `push rbp; sub rsp, 4096; lea rbp, [rsp + 128]; movups [rbp], xmm6`
        let steps = [
            (0, BeginPrologue),
            (1, Depth(16)),
            (1, Saved(6, 16)),
            (8, Depth(4112)),
            (16, Base(6, 3984)),
            (20, Saved(23, 3984)),
            (20, EndPrologue),
            (40, Depth(8)),
        ];
        let mut bytes = Vec::new();
        prologues(&steps).unwrap()[0].write(false, &mut bytes);
        assert_eq!(bytes, [1, 20, 6, 0x85, 20, 0x68, 8, 0, 16, 0x03, 8, 0x01, 0, 2, 1, 0x50]);
    }

    #[test]
    fn a_long_prologue_has_no_description() {
        assert!(prologues(&[(0, BeginPrologue), (256, EndPrologue)]).is_none());
    }
}
