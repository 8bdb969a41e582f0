//! A function's bytes, with gaps for the jumps and the padding whose sizes are not known until the end.
//!
//! Every jump starts long and shrinks if its target is near. That is right after any number of rounds, so there are
//! only two, and the time is linear.

use emit::RelocationKind;
use emit::unwind::{Step, Steps};
use ir::IdVec;

use crate::mir::Label;
use crate::{Fragment, Reference, Referent};

const ROUNDS: usize = 2;

/// A jump within a function, all but its target. Its long form has to reach anywhere, if need be as several instructions.
///
/// A distance is counted from the jump's end.
pub trait Jump: Copy {
    /// What every instruction's size is a multiple of.
    const UNIT: u16;
    /// The size of the short form.
    const SHORT: u16;

    /// The size of the long form.
    fn long(self) -> u16;

    /// Whether the short form reaches this far.
    fn is_near(self, distance: i32) -> bool;

    fn write(self, size: u16, distance: i32, out: &mut Vec<u8>);

    /// Writes instructions that do nothing.
    fn write_padding(size: usize, out: &mut Vec<u8>);
}

/// A place in the text, which [`Text::offset`] gives once the gaps are filled.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    bytes: u32,
    gaps: u32,
}

#[derive(Clone, Copy)]
enum Filling<J> {
    Jump(J, Label),
    /// Up to a multiple of this.
    Padding(u16),
}

struct Gap<J> {
    at: u32,
    size: u16,
    filling: Filling<J>,
}

pub struct Text<J> {
    pub bytes: Vec<u8>,
    gaps: Vec<Gap<J>>,
    /// The total size of the gaps before each one, and of all.
    before: Vec<u32>,
    labels: IdVec<Label, Mark>,
    references: Vec<(Mark, RelocationKind, Referent, i64)>,
    /// Where each statement of inline assembly starts, with its number.
    pub assembly: Vec<(Mark, usize)>,
    steps: Vec<(Mark, Step)>,
    last_call: (Mark, Mark),
}

impl<J> Default for Text<J> {
    fn default() -> Self {
        let (bytes, gaps, before, labels, references, assembly, steps, last_call) = Default::default();
        Self { bytes, gaps, before, labels, references, assembly, steps, last_call }
    }
}

impl<J: Jump> Text<J> {
    pub fn clear(&mut self, labels: usize) {
        self.bytes.clear();
        self.gaps.clear();
        self.references.clear();
        self.assembly.clear();
        self.steps.clear();
        self.last_call = Default::default();
        self.labels.reset(labels, Mark::default());
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark { bytes: self.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    #[inline]
    pub fn bind(&mut self, label: Label) {
        self.labels[label] = self.mark();
    }

    /// Adds a field for the linker to fill in.
    #[inline]
    pub fn refer(&mut self, kind: RelocationKind, referent: Referent, addend: i64) {
        self.bytes.resize(self.bytes.len() + kind.size() as usize, 0);
        self.refer_back(kind.size() as u32, kind, referent, addend);
    }

    /// Notes such a field, which starts `distance` bytes before the end.
    #[inline]
    pub fn refer_back(&mut self, distance: u32, kind: RelocationKind, referent: Referent, addend: i64) {
        self.references.push((
            Mark { bytes: self.bytes.len() as u32 - distance, ..self.mark() },
            kind,
            referent,
            addend,
        ));
    }

    #[inline]
    pub fn jump(&mut self, jump: J, target: Label) {
        self.gaps.push(Gap { at: self.bytes.len() as u32, size: jump.long(), filling: Filling::Jump(jump, target) });
    }

    /// Notes that the code from `start` to here is a call.
    #[inline]
    pub fn note_call(&mut self, start: Mark) {
        self.last_call = (start, self.mark());
    }

    /// Adds instructions that do nothing. A runtime may write a call over them, so they count as one.
    pub fn leave_room(&mut self, bytes: u32) {
        let start = self.mark();
        J::write_padding(bytes.next_multiple_of(J::UNIT.into()) as usize, &mut self.bytes);
        self.note_call(start);
    }

    /// Whether the next byte is, or may turn out to be, the one that a call returns to.
    pub fn ends_in_call(&self) -> bool {
        !self.bytes.is_empty() && self.last_call.1.bytes as usize == self.bytes.len()
    }

    pub(super) fn last_call(&self) -> (Mark, Mark) {
        self.last_call
    }

    /// Notes how the frame differs from here on.
    #[inline]
    pub fn step(&mut self, step: Step) {
        self.steps.push((self.mark(), step));
    }

    /// The same, if there is a step.
    pub fn extend_steps(&mut self, step: Option<Step>) {
        self.steps.extend(step.map(|step| (self.mark(), step)));
    }

    /// Starts on code that leaves the function, so that its steps do not hold for what follows it.
    #[inline]
    pub fn begin_epilogue(&mut self) {
        self.step(Step::Remember);
    }

    #[inline]
    pub fn end_epilogue(&mut self) {
        if self.steps.pop_if(|(_, last)| matches!(last, Step::Remember)).is_none() {
            self.step(Step::Recall);
        }
    }

    /// The steps that hold for some of the first `size` bytes, once the gaps are filled.
    pub(crate) fn steps_before(&self, size: u32) -> Steps {
        let mut steps: Steps = self.steps.iter().map(|&(mark, step)| (self.offset(mark), step)).collect();
        while steps.pop_if(|(offset, _)| *offset >= size).is_some() {}
        steps
    }

    pub fn align(&mut self, bytes: u16) {
        self.gaps.push(Gap { at: self.bytes.len() as u32, size: bytes - J::UNIT, filling: Filling::Padding(bytes) });
    }

    #[inline]
    pub fn offset(&self, mark: Mark) -> u32 {
        mark.bytes + self.before[mark.gaps as usize]
    }

    #[inline]
    pub fn offset_of(&self, label: Label) -> u32 {
        self.offset(self.labels[label])
    }

    /// Settles the size of every gap, and fills it.
    pub(super) fn finish(&mut self, align: u8) -> Fragment {
        for _ in 0..ROUNDS {
            self.add_up(false);
            for number in 0..self.gaps.len() {
                if let Filling::Jump(jump, target) = self.gaps[number].filling
                    && jump.is_near(self.short_distance(number, target))
                {
                    self.gaps[number].size = J::SHORT;
                }
            }
        }
        self.add_up(true);

        let mut bytes = Vec::with_capacity(self.offset(self.mark()) as usize);
        let mut copied = 0;
        for gap in &self.gaps {
            bytes.extend_from_slice(&self.bytes[std::mem::replace(&mut copied, gap.at as usize)..gap.at as usize]);
            let end = bytes.len() + usize::from(gap.size);
            match gap.filling {
                Filling::Jump(jump, target) => {
                    jump.write(gap.size, self.offset_of(target).wrapping_sub(end as u32) as i32, &mut bytes)
                }
                Filling::Padding(_) => J::write_padding(gap.size.into(), &mut bytes),
            }
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        let place = |&(mark, kind, referent, addend)| Reference { offset: self.offset(mark), kind, referent, addend };
        Fragment { bytes, references: self.references.iter().map(place).collect(), align }
    }

    /// How far a jump would go if it were short, with the other gaps as they were last added up.
    #[inline]
    fn short_distance(&self, number: usize, target: Label) -> i32 {
        let is_forward = self.labels[target].gaps as usize > number;
        let end = if is_forward { self.before[number + 1] } else { self.before[number] + u32::from(J::SHORT) };
        self.offset_of(target).wrapping_sub(self.gaps[number].at + end) as i32
    }

    /// Until it is `exact`, padding counts as the most that it can be.
    fn add_up(&mut self, exact: bool) {
        self.before.clear();
        let mut total = 0;
        for gap in &mut self.gaps {
            self.before.push(total);
            if let (Filling::Padding(align), true) = (gap.filling, exact) {
                gap.size = ((gap.at + total).wrapping_neg() % u32::from(align)) as u16;
            }
            total += u32::from(gap.size);
        }
        self.before.push(total);
    }
}
