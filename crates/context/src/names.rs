//! The names of values. One that is taken gets a number, in LLVM's way, so that a front end's output reads the same.

use std::collections::hash_map::Entry;
use std::io::Write;

use bstr::{BStr, BString};
use ir::{Type, Value, ValueKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Context, Result};

const USUAL_NAMES: usize = 24;

/// The names of one module's globals, one function's values or the context's structs.
pub(crate) struct Namespace<T> {
    /// Most names are short, and need no allocation here.
    owners: FxHashMap<SmallVec<[u8; 16]>, T>,
    last_number: u32,
}

impl<T> Default for Namespace<T> {
    fn default() -> Self {
        Self { owners: FxHashMap::default(), last_number: 0 }
    }
}

impl<T: Copy> Namespace<T> {
    pub fn find(&self, name: &[u8]) -> Option<T> {
        self.owners.get(name).copied()
    }

    /// Gives `name` to `owner`, once it has been changed into one that is free. The empty name is nobody's.
    pub fn claim(&mut self, name: &mut BString, owner: T, separator: &str) {
        let length = name.len();
        if length == 0 {
            return;
        }
        if self.owners.is_empty() {
            self.owners.reserve(USUAL_NAMES);
        }
        loop {
            if let Entry::Vacant(entry) = self.owners.entry(SmallVec::from_slice(name)) {
                entry.insert(owner);
                return;
            }
            self.last_number += 1;
            name.truncate(length);
            write!(name, "{separator}{}", self.last_number).expect("a vector accepts every write");
        }
    }

    pub fn release(&mut self, name: &[u8]) {
        if !name.is_empty() {
            self.owners.remove(name);
        }
    }
}

impl Context {
    /// Empty for a value that goes by a number, and for a constant.
    pub fn name(&self, value: Value) -> &[u8] {
        match value.kind() {
            ValueKind::Local(id) => &self.insts[id].name,
            ValueKind::Block(id) => &self.blocks[id].name,
            ValueKind::Global(id) => &self.store.global(id).name,
            _ => &[],
        }
    }

    /// A constant takes no name.
    pub fn set_name(&mut self, value: Value, name: &[u8]) -> Result<()> {
        if self.name(value) == name || (self.discards_names && value.as_global().is_none()) {
            return Ok(());
        }
        require!(!name.contains(&0), "a name cannot hold a zero byte");
        require!(self.type_of(value) != Type::VOID, "an instruction with no result cannot have a name");
        self.rename(value, name.into());
        Ok(())
    }

    pub(crate) fn rename(&mut self, value: Value, name: BString) {
        self.release_name(value);
        match value.kind() {
            ValueKind::Local(id) => self.insts[id].name = name,
            ValueKind::Block(id) => self.blocks[id].name = name,
            ValueKind::Global(id) => self.store.rename_global(id, name),
            _ => {}
        }
        self.claim_name(value);
    }

    /// Enters a value's name where the value now stands.
    pub(crate) fn claim_name(&mut self, value: Value) {
        if self.name(value).is_empty() {
            return;
        }
        match (value.kind(), self.function_of(value)) {
            (ValueKind::Local(id), Some(function)) => {
                self.symbols[function].body.names.claim(&mut self.insts[id].name, (), "")
            }
            (ValueKind::Block(id), Some(function)) => {
                self.symbols[function].body.names.claim(&mut self.blocks[id].name, (), "")
            }
            (ValueKind::Global(id), _) if let Some(module) = self.symbols[id].module => {
                let mut name = std::mem::take(&mut self.store.global_mut(id).name);
                self.modules[module].names.claim(&mut name, id, ".");
                self.store.rename_global(id, name);
            }
            _ => {}
        }
    }

    pub(crate) fn release_name(&mut self, value: Value) {
        match (value.kind(), self.function_of(value)) {
            (ValueKind::Local(id), Some(function)) => self.symbols[function].body.names.release(&self.insts[id].name),
            (ValueKind::Block(id), Some(function)) => self.symbols[function].body.names.release(&self.blocks[id].name),
            (ValueKind::Global(id), _) if let Some(module) = self.symbols[id].module => {
                self.modules[module].names.release(&self.store.global(id).name);
            }
            _ => {}
        }
    }

    /// A value, for a message.
    #[cold]
    pub fn describe(&self, value: Value) -> String {
        match (value.kind(), BStr::new(self.name(value))) {
            (ValueKind::Local(id), name) if name.is_empty() => format!("this `{}`", self.insts[id].op.keyword()),
            (ValueKind::Block(_), name) if name.is_empty() => "the block".to_owned(),
            (ValueKind::Local(_) | ValueKind::Block(_), name) => format!("`%{name}`"),
            _ => format!("`{}`", ir::print::operand(&self.store, None, value)),
        }
    }
}
