//! Who uses each value, newest first, and the replacing of one value by another.
//!
//! Numbers and the constants that are made of numbers alone keep no list. A constant that mentions a global counts as a
//! user of its parts for as long as it is used itself.

use ir::{Constant, MdId, Value, ValueKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Context, List, Result, UseId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum User {
    /// An instruction, a global or a constant.
    Value(Value),
    /// It follows a replacement, but does not keep the value from being erased.
    Metadata(MdId),
}

#[derive(Clone, Copy)]
pub struct Use {
    pub value: Value,
    pub user: User,
}

pub(crate) type Replacements = FxHashMap<Value, Value>;

#[derive(Default)]
pub(crate) struct LinkedConstant {
    uses: List<UseId>,
    parts: SmallVec<[UseId; 2]>,
}

impl Context {
    pub fn uses_of(&self, value: Value) -> List<UseId> {
        match value.kind() {
            ValueKind::Local(id) => self.insts[id].uses,
            ValueKind::Block(id) => self.blocks[id].uses,
            ValueKind::Global(id) => self.symbols[id].uses,
            _ => self.linked_constants.get(&value).map(|constant| constant.uses).unwrap_or_default(),
        }
    }

    /// Whether a use is one that keeps its value from being erased. The blocks that a phi names are none.
    pub fn is_binding(&self, id: UseId) -> bool {
        let Use { value, user: User::Value(user) } = self.uses[id] else { return false };
        value.as_block().is_none() || user.as_local().is_none_or(|user| self.insts[user].op != ir::Op::Phi)
    }

    pub(crate) fn add_use(&mut self, value: Value, user: User) -> UseId {
        let id = self.uses.add(Use { value, user });
        self.enlist(id);
        id
    }

    pub(crate) fn set_use(&mut self, id: UseId, value: Value) {
        self.delist(id);
        self.uses[id].value = value;
        self.enlist(id);
    }

    pub(crate) fn drop_use(&mut self, id: UseId) {
        self.delist(id);
        self.uses.take(id);
    }

    fn enlist(&mut self, id: UseId) {
        let value = self.uses[id].value;
        let list = match value.kind() {
            ValueKind::Local(inst) => &mut self.insts[inst].uses,
            ValueKind::Block(block) => &mut self.blocks[block].uses,
            ValueKind::Global(global) => &mut self.symbols[global].uses,
            _ if !self.shape(value).mentions_global => return,
            _ => {
                if !self.linked_constants.contains_key(&value) {
                    let parts =
                        self.parts(value).into_iter().map(|part| self.add_use(part, User::Value(value))).collect();
                    self.linked_constants.insert(value, LinkedConstant { parts, uses: List::default() });
                }
                &mut self.linked_constants.entry(value).or_default().uses
            }
        };
        self.uses.link(list, id, list.first);
    }

    fn delist(&mut self, id: UseId) {
        let value = self.uses[id].value;
        match value.kind() {
            ValueKind::Local(inst) => self.uses.unlink(&mut self.insts[inst].uses, id),
            ValueKind::Block(block) => self.uses.unlink(&mut self.blocks[block].uses, id),
            ValueKind::Global(global) => self.uses.unlink(&mut self.symbols[global].uses, id),
            _ => {
                let Some(constant) = self.linked_constants.get_mut(&value) else { return };
                self.uses.unlink(&mut constant.uses, id);
                if constant.uses.first.is_none() {
                    for part in self.linked_constants.remove(&value).into_iter().flat_map(|constant| constant.parts) {
                        self.drop_use(part);
                    }
                }
            }
        }
    }

    /// What a constant is directly made of.
    pub fn parts(&self, constant: Value) -> SmallVec<[Value; 4]> {
        let mut parts = SmallVec::from_iter(self.store.constant_operands(constant));
        if let Some(&Constant::BlockAddress(_, block)) = self.store.constant(constant) {
            parts.push(block.into());
        }
        parts
    }

    pub fn replace_all_uses(&mut self, old: Value, new: Value) -> Result<()> {
        require!(old != new, "a value cannot replace itself");
        self.expect(new, self.type_of(old), "the new value, like the old one,")?;
        let is_in_constant = |id| matches!(self.uses[id].user, User::Value(user) if user.is_constant());
        let needs_constant = old.is_constant() && self.uses.iter(self.uses_of(old)).any(is_in_constant);
        require!(
            new.is_constant() || !needs_constant,
            "a constant uses the old value, so the new one must be constant"
        );
        require!(!self.contains(new, old), "the new value is made of the old one");
        self.replace(old, new);
        if let Some(id) = old.as_global() {
            self.symbols[id].replacement = Some(new).filter(|new| new.is_constant());
        }
        Ok(())
    }

    pub(crate) fn contains(&self, constant: Value, part: Value) -> bool {
        self.store.constant_operands(constant).any(|own| own == part || self.contains(own, part))
    }

    /// What a constant that the client has held on to is now, since globals in it may have been replaced and erased.
    pub fn current(&self, value: Value) -> Value {
        if self.heirs.is_empty() || !value.is_constant() || self.linked_constants.contains_key(&value) {
            return value;
        }
        self.substituted(value, &self.heirs, &mut Replacements::default())
    }

    /// `done` has the constants that have been rebuilt.
    fn substituted(&self, value: Value, globals: &Replacements, done: &mut Replacements) -> Value {
        if let Some(&new) = globals.get(&value) {
            return self.substituted(new, globals, done);
        } else if let Some(&new) = done.get(&value) {
            return new;
        } else if !self.may_mention_global(value) {
            return value;
        }
        let old = self.parts(value);
        let new = SmallVec::<[Value; 4]>::from_iter(old.iter().map(|&part| self.substituted(part, globals, done)));
        let rebuilt = if new == old { value } else { self.with_parts(value, &new) };
        done.insert(value, rebuilt);
        rebuilt
    }

    pub(crate) fn replace(&mut self, old: Value, new: Value) {
        self.replace_among(old, new, &Replacements::default());
    }

    /// A constant is rebuilt only once, however many of the globals it mentions.
    pub(crate) fn replace_globals(&mut self, pairs: &[(Value, Value)]) {
        let all = pairs.iter().copied().collect();
        for &(old, new) in pairs {
            self.replace_among(old, new, &all);
        }
    }

    /// The constants that are rebuilt take the `other` replacements along.
    fn replace_among(&mut self, old: Value, new: Value, other: &Replacements) {
        while let Some(id) = self.uses_of(old).first {
            match self.uses[id].user {
                User::Metadata(wrapper) => {
                    self.set_use(id, new);
                    self.nodes.rewrap(wrapper, new);
                }
                User::Value(user) => match user.kind() {
                    ValueKind::Global(global) => self.replace_global_operand(global, id, new),
                    // Its last use takes its own use of the old value along.
                    ValueKind::Constant(_) => {
                        let (mut parts, mut done) = (self.parts(user), Replacements::default());
                        for part in &mut parts {
                            if *part == old {
                                *part = new;
                            } else if !other.is_empty() {
                                *part = self.substituted(*part, other, &mut done);
                            }
                        }
                        self.replace_among(user, self.with_parts(user, &parts), other);
                    }
                    _ => self.set_use(id, new),
                },
            }
        }
    }

    /// Checks that nothing uses a value but those that `go_too`, and metadata.
    pub(crate) fn expect_unused(&self, value: Value, go_too: &dyn Fn(Value) -> bool) -> Result<()> {
        for id in self.uses.iter(self.uses_of(value)).filter(|&id| self.is_binding(id)) {
            match self.uses[id].user {
                // The address of a block may outlive the block.
                User::Value(user) if user.is_constant() && value.as_block().is_some() => {}
                User::Value(user) if self.store.constant(user).is_some() => self.expect_unused(user, go_too)?,
                User::Value(user) => require!(go_too(user), "{} is still in use", self.describe(value)),
                User::Metadata(_) => {}
            }
        }
        Ok(())
    }

    /// Leaves poison wherever a value is still mentioned.
    pub(crate) fn forget(&mut self, value: Value) {
        if self.uses_of(value).first.is_some() {
            self.replace(value, self.store.poison(self.type_of(value)));
        }
    }
}
