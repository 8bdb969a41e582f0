//! A function's bytes, with gaps for the jumps and the padding whose sizes are not known until the end.
//!
//! Every jump starts long and shrinks if its target is near. That is right after any number of rounds, so there are
//! only two, and the time is linear.

use codegen::mir::{Cond, Label};
use codegen::{Fragment, Reference, Referent};
use emit::RelocationKind;
use ir::IdVec;

const ROUNDS: usize = 2;
const SHORT: u16 = 2;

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

/// A place in the text, which [`Text::offset`] gives once the gaps are filled.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    bytes: u32,
    gaps: u32,
}

#[derive(Clone, Copy)]
enum Filling {
    Jump(Option<Cond>, Label),
    /// Up to a multiple of this.
    Padding(u16),
}

struct Gap {
    at: u32,
    size: u16,
    filling: Filling,
}

#[derive(Default)]
pub struct Text {
    pub bytes: Vec<u8>,
    gaps: Vec<Gap>,
    /// The total size of the gaps before each one, and of all.
    before: Vec<u32>,
    labels: IdVec<Label, Mark>,
    references: Vec<(Mark, RelocationKind, Referent, i64)>,
    /// Where each statement of inline assembly starts, with its number.
    pub assembly: Vec<(Mark, usize)>,
}

impl Text {
    pub fn clear(&mut self, labels: usize) {
        self.bytes.clear();
        self.gaps.clear();
        self.references.clear();
        self.assembly.clear();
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
    pub fn jump(&mut self, cond: Option<Cond>, target: Label) {
        let size = 5 + u16::from(cond.is_some());
        self.gaps.push(Gap { at: self.bytes.len() as u32, size, filling: Filling::Jump(cond, target) });
    }

    pub fn align(&mut self, bytes: u16) {
        self.gaps.push(Gap { at: self.bytes.len() as u32, size: bytes - 1, filling: Filling::Padding(bytes) });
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
    pub fn finish(&mut self, align: u8) -> Fragment {
        for _ in 0..ROUNDS {
            self.add_up(false);
            for number in 0..self.gaps.len() {
                if let Filling::Jump(_, target) = self.gaps[number].filling
                    && self.is_near(number, target)
                {
                    self.gaps[number].size = SHORT;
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
                Filling::Jump(cond, target) => {
                    let distance = self.offset_of(target).wrapping_sub(end as u32);
                    match (cond, gap.size) {
                        (None, SHORT) => bytes.extend([0xeb, distance as u8]),
                        (Some(cond), SHORT) => bytes.extend([0x70 | cond.0, distance as u8]),
                        (None, _) => bytes.push(0xe9),
                        (Some(cond), _) => bytes.extend([0x0f, 0x80 | cond.0]),
                    }
                    if gap.size != SHORT {
                        bytes.extend(distance.to_le_bytes());
                    }
                }
                Filling::Padding(_) => push_nops(&mut bytes, gap.size.into()),
            }
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        let place = |&(mark, kind, referent, addend)| Reference { offset: self.offset(mark), kind, referent, addend };
        Fragment { bytes, references: self.references.iter().map(place).collect(), align }
    }

    /// Whether a jump would reach its target if it were short, with the other gaps as they were last added up.
    #[inline]
    fn is_near(&self, number: usize, target: Label) -> bool {
        let (at, to) = (self.gaps[number].at, self.offset_of(target));
        match self.labels[target].gaps as usize > number {
            true => to - (at + self.before[number + 1]) < 128,
            false => at + self.before[number] + u32::from(SHORT) - to <= 128,
        }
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
