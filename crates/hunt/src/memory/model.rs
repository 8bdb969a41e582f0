//! What the generator knows of memory: for each input, what kind of thing every byte holds.
//!
//! The generator follows all the runs of a program at once. It writes a statement only if the statement's actions are
//! allowed in each run that gets there. Code that no run reaches is allowed anything, so it may promise what is false.

use std::ops::{BitAnd, BitOr, Not, Range};

use super::types::Tag;

/// How many inputs a program has.
pub const RUNS: usize = 4;

/// A set of runs, one bit for each.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Runs(pub u8);

impl Runs {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << RUNS) - 1);

    pub fn matching(test: impl Fn(usize) -> bool) -> Self {
        Self((0..RUNS).filter(|&run| test(run)).map(|run| 1 << run).sum())
    }

    pub fn contains(self, run: usize) -> bool {
        self.0 >> run & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..RUNS).filter(move |&run| self.contains(run))
    }
}

impl BitAnd for Runs {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Runs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Runs {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0 & Self::ALL.0)
    }
}

pub type ObjectId = usize;
/// Names a pointer parameter. Whatever is derived from the parameter is *based on* its loan.
pub type LoanId = usize;
pub type LoopId = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// It may be copied, but not loaded.
    Undef,
    /// It may be loaded as a lane of a vector, but not copied: a small copy is allowed to become a load of one integer.
    Poison,
    /// It may be neither loaded nor copied.
    Spoilt,
    Data,
    /// An integer of fewer than eight bits.
    Narrow(u32),
    /// A part of the pointer that was stored as this one in order.
    Address {
        stored: usize,
        part: u32,
    },
}

#[derive(Clone, Copy)]
pub struct Byte {
    pub content: Content,
    /// That of the last write.
    pub tag: Option<Tag>,
}

/// Where a pointer points in one run.
#[derive(Clone, Copy)]
pub struct Address {
    pub object: ObjectId,
    pub offset: u32,
    pub loan: Option<LoanId>,
    /// The loop that moves it, and by how much in each round.
    pub stride: Option<(LoopId, u32)>,
}

impl Address {
    pub fn start_of(object: ObjectId) -> Self {
        Self { object, offset: 0, loan: None, stride: None }
    }

    pub fn plus(self, offset: u32) -> Self {
        Self { offset: self.offset + offset, ..self }
    }

    pub fn span(self, size: u32) -> Span {
        Span { start: self, size }
    }
}

#[derive(Clone, Copy)]
pub struct Span {
    pub start: Address,
    pub size: u32,
}

impl Span {
    fn range(self) -> Range<usize> {
        self.start.offset as usize..(self.start.offset + self.size) as usize
    }

    pub fn overlaps(self, other: Self) -> bool {
        let (own, others) = (self.range(), other.range());
        self.start.object == other.start.object && own.start < others.end && others.start < own.end
    }

    fn in_round(mut self, of: LoopId, round: u32) -> Self {
        if let Some((id, stride)) = self.start.stride
            && id == of
        {
            self.start.offset += round * stride;
        }
        self
    }
}

/// What a load must find.
#[derive(Clone, Copy)]
pub enum Need {
    Exactly(Content),
    DataOrPoison,
}

#[derive(Clone, Copy)]
pub enum Action {
    /// Brings an object to life.
    Create(ObjectId, Content),
    Release(ObjectId),
    /// Says that the bytes exist, so that the optimiser may read them.
    Reach(Span),
    /// Says that the optimiser may write them too.
    Claim(Span),
    Read {
        from: Span,
        need: Need,
        tag: Option<Tag>,
    },
    Write {
        to: Span,
        content: Content,
        tag: Option<Tag>,
        is_volatile: bool,
    },
    Copy {
        to: Span,
        from: Span,
        may_overlap: bool,
    },
}

impl Action {
    /// Makes bytes unusable until they are written again.
    pub fn spoil(to: Span) -> Self {
        Self::Write { to, content: Content::Spoilt, tag: None, is_volatile: false }
    }

    pub fn read_span(self) -> Option<Span> {
        match self {
            Self::Reach(from) | Self::Read { from, .. } | Self::Copy { from, .. } => Some(from),
            _ => None,
        }
    }

    pub fn written_span(self) -> Option<Span> {
        match self {
            Self::Claim(to) | Self::Write { to, .. } | Self::Copy { to, .. } => Some(to),
            _ => None,
        }
    }

    fn in_round(mut self, of: LoopId, round: u32) -> Self {
        match &mut self {
            Self::Create(..) | Self::Release(_) => {}
            Self::Reach(span) | Self::Claim(span) | Self::Read { from: span, .. } | Self::Write { to: span, .. } => {
                *span = span.in_round(of, round);
            }
            Self::Copy { to, from, .. } => (*to, *from) = (to.in_round(of, round), from.in_round(of, round)),
        }
        self
    }
}

impl Content {
    /// What the byte at `index` holds, of a value whose first byte holds this.
    fn at(self, index: usize) -> Self {
        match self {
            Self::Address { stored, .. } => Self::Address { stored, part: index as u32 },
            _ => self,
        }
    }
}

#[derive(Clone)]
struct Object {
    is_alive: bool,
    is_constant: bool,
    bytes: Vec<Byte>,
}

#[derive(Default)]
pub struct Run {
    objects: Vec<Object>,
    /// All that has happened so far.
    pub log: Vec<Action>,
}

impl Run {
    pub fn bytes(&self, span: Span) -> Option<&[Byte]> {
        let object = &self.objects[span.start.object];
        if object.is_alive { object.bytes.get(span.range()) } else { None }
    }

    fn allows(&self, action: Action) -> bool {
        if let Some(to) = action.written_span()
            && (self.bytes(to).is_none() || self.objects[to.start.object].is_constant)
        {
            return false;
        }
        let Some(from) = action.read_span() else { return true };
        let Some(bytes) = self.bytes(from) else { return false };
        match action {
            Action::Read { need, tag, .. } => bytes.iter().enumerate().all(|(index, byte)| {
                let is_as_needed = match need {
                    Need::Exactly(content) => byte.content == content.at(index),
                    Need::DataOrPoison => matches!(byte.content, Content::Data | Content::Poison),
                };
                is_as_needed && byte.tag.zip(tag).is_none_or(|(written_as, read_as)| written_as.may_alias(read_as))
            }),
            Action::Copy { to, may_overlap, .. } => {
                let is_apart = may_overlap || !to.overlaps(from) || to.start.offset == from.start.offset;
                is_apart && bytes.iter().all(|byte| !matches!(byte.content, Content::Poison | Content::Spoilt))
            }
            _ => true,
        }
    }

    /// Does an action that is known to be allowed.
    pub fn perform(&mut self, action: Action) {
        match action {
            Action::Create(object, content) => {
                self.objects[object].is_alive = true;
                self.objects[object].bytes.fill(Byte { content, tag: None });
            }
            Action::Release(object) => self.objects[object].is_alive = false,
            Action::Write { to, content, tag, .. } => {
                for (index, byte) in self.objects[to.start.object].bytes[to.range()].iter_mut().enumerate() {
                    *byte = Byte { content: content.at(index), tag };
                }
            }
            Action::Copy { to, from, .. } => {
                let copied = self.objects[from.start.object].bytes[from.range()].to_vec();
                for (byte, old) in self.objects[to.start.object].bytes[to.range()].iter_mut().zip(copied) {
                    *byte = Byte { content: old.content, tag: None };
                }
            }
            Action::Reach(_) | Action::Claim(_) | Action::Read { .. } => {}
        }
        self.log.push(action);
    }

    /// Does a part of the log again, as a later round of a loop. If that is not allowed, it does none of it.
    pub fn repeat(&mut self, part: Range<usize>, of: LoopId, round: u32) -> bool {
        let (objects, length) = (self.objects.clone(), self.log.len());
        for index in part {
            let action = self.log[index].in_round(of, round);
            if !self.allows(action) {
                self.objects = objects;
                self.log.truncate(length);
                return false;
            }
            self.perform(action);
        }
        true
    }
}

#[derive(Default)]
pub struct Model {
    pub runs: [Run; RUNS],
    /// The runs that get to the place where code is being written.
    pub active: Runs,
    /// For each loan, the one that its argument was based on.
    loans: Vec<Option<LoanId>>,
}

impl Model {
    /// A new object, which is not alive yet.
    pub fn declare(&mut self, size: u32, is_constant: bool) -> ObjectId {
        let bytes = vec![Byte { content: Content::Undef, tag: None }; size as usize];
        for run in &mut self.runs {
            run.objects.push(Object { is_alive: false, is_constant, bytes: bytes.clone() });
        }
        self.object_count() - 1
    }

    pub fn object_count(&self) -> usize {
        self.runs[0].objects.len()
    }

    /// The length of each run's log.
    pub fn now(&self) -> [usize; RUNS] {
        self.runs.each_ref().map(|run| run.log.len())
    }

    pub fn allows(&self, action: impl Fn(usize) -> Action) -> bool {
        self.active.iter().all(|run| self.runs[run].allows(action(run)))
    }

    /// Does an action in each active run, if all of them allow it.
    pub fn attempt(&mut self, action: impl Fn(usize) -> Action) -> bool {
        if !self.allows(&action) {
            return false;
        }
        self.perform(self.active, action);
        true
    }

    pub fn perform(&mut self, runs: Runs, action: impl Fn(usize) -> Action) {
        for run in runs.iter() {
            self.runs[run].perform(action(run));
        }
    }

    /// The address that a callee gets for an argument.
    pub fn lend(&mut self, address: Address) -> Address {
        self.loans.push(address.loan);
        Address { loan: Some(self.loans.len() - 1), ..address }
    }

    pub fn is_based_on(&self, address: Address, parameter: Address) -> bool {
        std::iter::successors(address.loan, |&loan| self.loans[loan]).any(|loan| Some(loan) == parameter.loan)
    }
}
