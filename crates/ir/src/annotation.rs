//! A function's side tables: names, metadata attachments and debug information.
//!
//! None of it is a use, and each table stays empty until something is put in it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{BlockId, DebugLoc, DebugRecord, Id, IdVec, InstId, MdId, MdKind, Numbering};

crate::id! {
    struct AttachmentId;
}

/// A link of an instruction's list of attachments. Lists only grow at the front, so instructions can share them.
#[derive(Clone, Copy)]
struct Attachment {
    kind: MdKind,
    node: MdId,
    rest: Option<AttachmentId>,
}

/// A bit for each alias scope of one function.
pub type ScopeSet = u64;

/// Where an access stands to the alias scopes of its function. Only the optimiser knows these, and they have no spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scopes {
    /// The scopes whose memory is all that it touches.
    pub within: ScopeSet,
    /// The scopes whose memory it does not touch.
    pub outside: ScopeSet,
}

impl Scopes {
    pub const NONE: Self = Self { within: 0, outside: 0 };

    /// The scopes that keep two accesses apart.
    #[inline]
    pub fn between(self, other: Self) -> ScopeSet {
        (self.within & other.outside) | (self.outside & other.within)
    }

    #[inline]
    pub fn shared_with(self, other: Self) -> Self {
        Self { within: self.within & other.within, outside: self.outside & other.outside }
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self { within: self.within | other.within, outside: self.outside | other.outside }
    }

    #[inline]
    pub fn only(self, kept: ScopeSet) -> Self {
        Self { within: self.within & kept, outside: self.outside & kept }
    }
}

#[derive(Clone, Default)]
pub struct Annotations {
    /// The function's own attachments, which bitcode keeps with its body.
    pub function_attachments: Vec<(MdKind, MdId)>,
    /// The records that stand just before each instruction.
    pub debug_records: FxHashMap<InstId, Vec<DebugRecord>>,
    debug_locs: IdVec<InstId, Option<DebugLoc>>,
    attachments: IdVec<InstId, Option<AttachmentId>>,
    links: IdVec<AttachmentId, Attachment>,
    /// The kinds of the links.
    kinds: u64,
    scopes: IdVec<InstId, Scopes>,
    used_scopes: ScopeSet,
    inst_names: IdVec<InstId, Range<u32>>,
    block_names: IdVec<BlockId, Range<u32>>,
    name_bytes: Vec<u8>,
}

impl Annotations {
    pub fn clear(&mut self) {
        self.function_attachments.clear();
        // Clearing a table takes as long as it has ever been large.
        self.debug_records = FxHashMap::default();
        self.debug_locs.clear();
        self.attachments.clear();
        self.links.clear();
        self.kinds = 0;
        self.retain_scopes(0);
        self.inst_names.clear();
        self.block_names.clear();
        self.name_bytes.clear();
    }

    pub(crate) fn copy_from(&mut self, other: &Self) {
        let Self {
            function_attachments,
            debug_records,
            debug_locs,
            attachments,
            links,
            kinds,
            scopes,
            used_scopes,
            inst_names,
            block_names,
            name_bytes,
        } = other;
        self.function_attachments.clone_from(function_attachments);
        self.debug_records.clone_from(debug_records);
        self.debug_locs.copy_from(debug_locs);
        self.attachments.copy_from(attachments);
        self.links.copy_from(links);
        self.kinds = *kinds;
        self.scopes.copy_from(scopes);
        self.used_scopes = *used_scopes;
        self.inst_names.copy_from(inst_names);
        self.block_names.copy_from(block_names);
        self.name_bytes.clone_from(name_bytes);
    }

    pub(crate) fn renumbered(&self, numbering: &Numbering) -> Self {
        let mut copy = Self { function_attachments: self.function_attachments.clone(), ..Self::default() };
        let pairs = || numbering.originals.iter().copied().zip(numbering.originals.ids());
        if !self.links.is_empty() {
            copy.attachments.reset(numbering.originals.len(), None);
            copy.links.reserve(self.links.len().min(numbering.originals.len()));
            for (old, new) in pairs() {
                copy.import_attachments(self, old, new);
            }
        }
        if self.used_scopes != 0 {
            for (old, new) in pairs() {
                copy.set_scopes(new, self.scopes(old));
            }
        }
        if !self.debug_locs.is_empty() {
            *copy.debug_locs = numbering.originals.iter().map(|&old| self.debug_loc(old)).collect();
        }
        for (&id, records) in &self.debug_records {
            let mut records = records.clone();
            for value in records.iter_mut().flat_map(|record| record.values_mut()) {
                *value = numbering.rename(*value);
            }
            copy.debug_records.insert(numbering.insts[id], records);
        }
        if self.has_names() {
            for (old, new) in pairs() {
                copy.set_name(new, self.name(old));
            }
            for &block in &numbering.order {
                copy.set_block_name(numbering.blocks[block], self.block_name(block));
            }
        }
        copy
    }

    /// Moves the debug records of an instruction that leaves its place to `heir`, ahead of those that it has.
    pub fn hand_over_debug_records(&mut self, from: InstId, heir: InstId) {
        if let Some(mut records) = self.debug_records.remove(&from) {
            let inherited = self.debug_records.entry(heir).or_default();
            records.append(inherited);
            *inherited = records;
        }
    }

    /// The name of a parameter or a result; empty if it goes by a number.
    pub fn name(&self, id: InstId) -> &[u8] {
        self.text(self.inst_names.at(id))
    }

    pub fn has_names(&self) -> bool {
        !self.name_bytes.is_empty()
    }

    pub fn block_name(&self, block: BlockId) -> &[u8] {
        self.text(self.block_names.at(block))
    }

    /// Names must stay distinct within a function, blocks included.
    pub fn set_name(&mut self, id: InstId, name: &[u8]) {
        *self.inst_names.grow_to(id) = self.keep(name);
    }

    pub fn set_block_name(&mut self, block: BlockId, name: &[u8]) {
        *self.block_names.grow_to(block) = self.keep(name);
    }

    /// Hands the name of `from`, if it has one, over to `to`.
    pub fn move_name(&mut self, from: InstId, to: InstId) {
        if !self.name(from).is_empty() {
            *self.inst_names.grow_to(to) = std::mem::take(&mut self.inst_names[from]);
        }
    }

    fn text(&self, range: Option<&Range<u32>>) -> &[u8] {
        range.map_or(&[], |range| &self.name_bytes[range.start as usize..range.end as usize])
    }

    fn keep(&mut self, name: &[u8]) -> Range<u32> {
        let start = self.name_bytes.len() as u32;
        self.name_bytes.extend_from_slice(name);
        start..self.name_bytes.len() as u32
    }

    #[inline]
    pub fn debug_loc(&self, id: InstId) -> Option<DebugLoc> {
        *self.debug_locs.at(id)?
    }

    #[inline]
    pub fn set_debug_loc(&mut self, id: InstId, loc: Option<DebugLoc>) {
        if loc.is_some() && id.index() == self.debug_locs.len() {
            self.debug_locs.push(loc);
        } else if loc.is_some() || self.debug_locs.at(id).is_some() {
            *self.debug_locs.grow_to(id) = loc;
        }
    }

    #[inline]
    pub fn scopes(&self, id: InstId) -> Scopes {
        self.scopes.at(id).copied().unwrap_or_default()
    }

    #[inline]
    pub fn set_scopes(&mut self, id: InstId, scopes: Scopes) {
        if scopes != Scopes::NONE || self.scopes.at(id).is_some() {
            *self.scopes.grow_to(id) = scopes;
            self.used_scopes |= scopes.within | scopes.outside;
        }
    }

    /// The scopes that some instruction may name. The others are free.
    #[inline]
    pub fn used_scopes(&self) -> ScopeSet {
        self.used_scopes
    }

    /// Takes all other scopes from every instruction.
    pub fn retain_scopes(&mut self, kept: ScopeSet) {
        self.used_scopes &= kept;
        if self.used_scopes == 0 {
            self.scopes.clear();
        }
        for scopes in self.scopes.iter_mut() {
            *scopes = scopes.only(kept);
        }
    }

    /// Whether any instruction may have an attachment other than `!dbg`.
    #[inline]
    pub fn has_attachments(&self) -> bool {
        !self.links.is_empty()
    }

    /// Whether any instruction may have an attachment of this kind.
    #[inline]
    pub fn may_have(&self, kind: MdKind) -> bool {
        self.kinds & kind.bit() != 0
    }

    /// An instruction's attachments other than `!dbg`, the last one attached first.
    #[inline]
    pub fn attachments(&self, id: InstId) -> impl Iterator<Item = (MdKind, MdId)> {
        let follow = |link: Option<AttachmentId>| link.map(|link| &self.links[link]);
        std::iter::successors(follow(self.attachments.at(id).copied().flatten()), move |last| follow(last.rest))
            .map(|link| (link.kind, link.node))
    }

    #[inline]
    pub fn attachment(&self, id: InstId, kind: MdKind) -> Option<MdId> {
        self.attachments(id).find(|found| found.0 == kind).map(|found| found.1)
    }

    /// Attaches `node`, in place of any other of its kind.
    pub fn attach(&mut self, id: InstId, kind: MdKind, node: MdId) {
        self.retain_attachments(id, |other, _| other != kind);
        self.push(id, kind, node);
    }

    pub fn retain_attachments(&mut self, id: InstId, keep: impl Fn(MdKind, MdId) -> bool) {
        if self.attachments(id).all(|(kind, node)| keep(kind, node)) {
            return;
        }
        let kept: Vec<_> = self.attachments(id).filter(|&(kind, node)| keep(kind, node)).collect();
        self.attachments[id] = None;
        for (kind, node) in kept.into_iter().rev() {
            self.push(id, kind, node);
        }
    }

    /// Gives `to` the attachments of `from`, in place of its own.
    pub fn copy_attachments(&mut self, from: InstId, to: InstId) {
        if !self.attachments.is_empty() {
            *self.attachments.grow_to(to) = self.attachments.at(from).copied().flatten();
        }
    }

    /// Gives `to`, which has none, the attachments that `from` has in another function.
    #[inline(always)]
    pub fn import_attachments(&mut self, other: &Self, from: InstId, to: InstId) {
        let Some(&Some(head)) = other.attachments.at(from) else { return };
        *self.attachments.grow_to(to) = Some(AttachmentId::new(self.links.len()));
        let mut next = Some(head);
        while let Some(link) = next.map(|link| other.links[link]) {
            next = link.rest;
            let rest = next.map(|_| AttachmentId::new(self.links.len() + 1));
            self.links.push(Attachment { rest, ..link });
            self.kinds |= link.kind.bit();
        }
    }

    /// Replaces the kind and the node of every instruction's attachments, as moving a body to another module needs.
    pub fn map_attachments(&mut self, mut map: impl FnMut(MdKind, MdId) -> (MdKind, MdId)) {
        self.kinds = 0;
        for link in self.links.iter_mut() {
            (link.kind, link.node) = map(link.kind, link.node);
            self.kinds |= link.kind.bit();
        }
    }

    fn push(&mut self, id: InstId, kind: MdKind, node: MdId) {
        self.kinds |= kind.bit();
        let head = self.attachments.grow_to(id);
        *head = Some(self.links.add(Attachment { kind, node, rest: *head }));
    }
}
