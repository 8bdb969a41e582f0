//! Who uses each value, newest first, and the replacing of one value by another.
//!
//! Numbers and the constants that are made of numbers alone keep no list. A constant that mentions a global counts as a
//! user of its parts for as long as it is used itself.

use ir::{Constant, MdId, Value, ValueKind};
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
        Ok(())
    }

    fn contains(&self, constant: Value, part: Value) -> bool {
        self.store.constant_operands(constant).any(|own| own == part || self.contains(own, part))
    }

    pub(crate) fn replace(&mut self, old: Value, new: Value) {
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
                        let rebuilt = self.with_part_replaced(user, old, new);
                        self.replace(user, rebuilt);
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
