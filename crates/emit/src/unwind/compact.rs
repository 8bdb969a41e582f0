//! Steps as the one word by which Apple describes the usual frames of AArch64.
//!
//! The word holds for every call in the function, and says nothing of its prologue or its epilogues.

use super::Step;

const FRAMELESS: u32 = 0x0200_0000;
/// The unwinder is to look in the DWARF.
pub const IN_DWARF: u32 = 0x0300_0000;
const FRAMED: u32 = 0x0400_0000;
pub const HAS_TABLE: u32 = 0x4000_0000;

const FRAME_POINTER: u8 = 29;
/// The first register of each pair that may be saved, with its bit, in the order in which they stand below the frame record.
const PAIRS: [(u8, u32); 9] =
    [(19, 1), (21, 2), (23, 4), (25, 8), (27, 0x10), (72, 0x100), (74, 0x200), (76, 0x400), (78, 0x800)];
/// The deepest frame that needs no frame pointer.
const MOST_DEPTH: u32 = 0xfff * 16;

/// `None` if the frame needs DWARF.
pub fn encode(steps: &[(u32, Step)]) -> Option<u32> {
    let (mut has_pointer, mut depth, mut saved) = (false, 0, Vec::new());
    let (mut is_past_prologue, mut is_in_epilogue) = (false, false);
    for &(_, step) in steps {
        match step {
            Step::Remember => (is_past_prologue, is_in_epilogue) = (true, true),
            Step::Recall => is_in_epilogue = false,
            _ if is_in_epilogue => {}
            _ if is_past_prologue => return None,
            // The stack only grows in a prologue.
            Step::Depth(deeper) if deeper > depth && !has_pointer => depth = deeper,
            Step::Base(FRAME_POINTER, above) => (has_pointer, depth) = (true, above),
            Step::BaseRegister(FRAME_POINTER) => has_pointer = true,
            Step::Saved(register, below) => saved.push((below, register)),
            Step::SavedAt(register, offset @ ..0) => saved.push((offset.unsigned_abs(), register)),
            _ => return None,
        }
    }
    if !has_pointer {
        let fits = saved.is_empty() && depth % 16 == 0 && depth <= MOST_DEPTH;
        return fits.then_some(FRAMELESS | (depth / 16) << 12);
    }
    saved.sort_unstable();
    let is_adjacent = saved.iter().zip((8..).step_by(8)).all(|(&(below, _), expected)| below == expected);
    let ([[(_, 30), (_, FRAME_POINTER)], pairs @ ..], []) = saved.as_chunks() else { return None };
    if depth != 16 || !is_adjacent {
        return None;
    }
    let (mut word, mut known) = (FRAMED, PAIRS.iter());
    for &[(_, first), (_, second)] in pairs {
        word |= known.find(|&&(register, _)| (first, second) == (register, register + 1))?.1;
    }
    Some(word)
}

#[cfg(test)]
mod tests {
    use super::Step::*;
    use super::*;

    fn encoded(steps: &[Step]) -> Option<u32> {
        encode(&Vec::from_iter(steps.iter().map(|&step| (0, step))))
    }

    #[test]
    fn only_the_usual_frames_have_a_word() {
        let record = [Depth(48), Base(29, 16), Saved(29, 16), Saved(30, 8)];
        let with = |more: &[Step]| encoded(&[&record, more].concat());
        assert_eq!(encoded(&[Depth(32), Remember, Depth(0), Recall]), Some(0x0200_2000));
        assert_eq!(with(&[Saved(21, 24), Saved(22, 32), Saved(72, 40), Saved(73, 48)]), Some(0x0400_0102));
        assert_eq!(with(&[Saved(22, 24), Saved(21, 32)]), None);
        assert_eq!(with(&[Saved(19, 24)]), None);
        assert_eq!(with(&[Saved(19, 40), Saved(20, 48)]), None);
        assert_eq!(with(&[ToggleSigning]), None);
        assert_eq!(encoded(&[Depth(1 << 16)]), None);
    }
}
