//! Functions, variables, aliases and ifuncs. The store has each one's [`Global`], and the context what links it to the rest.

use ir::{FunctionHeader, Global, GlobalId, GlobalKind, Id, Type, Value, Variable};

use crate::body::Body;
use crate::{Context, List, ModuleId, Result, UseId, User};

/// What kind of global something is. A module has a list for each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Definition {
    Variable,
    Alias,
    IFunc,
    Function,
}

impl Definition {
    pub const ALL: [Self; 4] = [Self::Variable, Self::Alias, Self::IFunc, Self::Function];

    pub fn of(global: &Global) -> Self {
        match global.kind {
            GlobalKind::Variable(_) => Self::Variable,
            GlobalKind::Alias(_) => Self::Alias,
            GlobalKind::IFunc(_) => Self::IFunc,
            GlobalKind::Function(_) => Self::Function,
        }
    }
}

#[derive(Default)]
pub struct Symbol {
    pub(crate) module: Option<ModuleId>,
    pub(crate) uses: List<UseId>,
    /// A use for each of [`GlobalKind::operands`].
    operands: Vec<UseId>,
    /// Empty but for a function.
    pub(crate) body: Body,
    /// How many globals the context had made before it. Unlike an id, that is never the same for two.
    pub serial: u64,
    /// What its uses were last replaced with.
    pub(crate) replacement: Option<Value>,
}

impl Symbol {
    pub fn module(&self) -> Option<ModuleId> {
        self.module
    }

    pub fn operands(&self) -> &[UseId] {
        &self.operands
    }
}

fn nothing() -> Global {
    Global::new("".into(), Type::I8, GlobalKind::Variable(Variable::default()))
}

impl Context {
    /// An id for a global that is in no module, and of which nothing is known.
    pub(crate) fn reserve_symbol(&mut self) -> GlobalId {
        let id = self.symbols.add(Symbol { serial: self.globals_made, ..Symbol::default() });
        self.globals_made += 1;
        if id.index() == self.store.global_capacity() {
            self.store.reserve_global(0);
        }
        id
    }

    /// Adds a global after the others of its kind. If its name is taken, it gets a number.
    pub fn add_global(&mut self, module: ModuleId, global: Global) -> Result<GlobalId> {
        let ty = global.value_type;
        require!(!global.name.contains(&0), "a name cannot hold a zero byte");
        Self::pointer_type(global.address_space)?;
        match global.kind {
            GlobalKind::Function(_) => {
                require!(self.store.types.as_function(ty).is_some(), "{} is no function type", self.spell(ty))
            }
            GlobalKind::Variable(_) => self.expect_value_type(ty)?,
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {}
        }
        self.check_operands(&global)?;
        let id = self.reserve_symbol();
        self.define(id, global);
        self.insert_global(id, module);
        Ok(id)
    }

    pub fn add_function(&mut self, module: ModuleId, name: &[u8], signature: Type) -> Result<GlobalId> {
        let global = Global::new(name.into(), signature, GlobalKind::Function(FunctionHeader::default()));
        self.add_global(module, Global { address_space: self.modules[module].layout.program_space, ..global })
    }

    /// The global of this name, whatever it is, or else a new declaration.
    pub fn declare_function(&mut self, module: ModuleId, name: &[u8], signature: Type) -> Result<GlobalId> {
        self.modules[module].find_global(name).map_or_else(|| self.add_function(module, name, signature), Ok)
    }

    fn check_operands(&self, global: &Global) -> Result<()> {
        self.expect_constants(&Vec::from_iter(global.kind.operands()))?;
        match global.kind {
            GlobalKind::Variable(Variable { initializer: Some(value), .. }) => {
                self.expect(value, global.value_type, "the initializer")
            }
            GlobalKind::Alias(target) => {
                self.expect(target, Type::ptr(global.address_space), "what an alias stands for")
            }
            _ => Ok(()),
        }
    }

    /// Gives a global that is in no module its record, and a function the parameters that its type has.
    pub(crate) fn define(&mut self, id: GlobalId, mut global: Global) {
        let name = std::mem::take(&mut global.name);
        *self.store.global_mut(id) = global;
        self.store.rename_global(id, name);
        self.renew_operand_uses(id);
        self.renew_params(id);
    }

    /// Changes the constants that a global mentions: its initializer, its personality and so on.
    pub fn edit_operands(&mut self, id: GlobalId, edit: impl FnOnce(&mut GlobalKind)) -> Result<()> {
        let before = self.store.global(id).kind.clone();
        edit(&mut self.store.global_mut(id).kind);
        let checked = self.check_operands(self.store.global(id));
        match checked {
            Ok(()) => self.renew_operand_uses(id),
            Err(_) => self.store.global_mut(id).kind = before,
        }
        checked
    }

    fn renew_operand_uses(&mut self, id: GlobalId) {
        let operands =
            self.store.global(id).kind.operands().map(|value| self.add_use(value, User::Value(id.into()))).collect();
        for old in std::mem::replace(&mut self.symbols[id].operands, operands) {
            self.drop_use(old);
        }
    }

    pub(crate) fn replace_global_operand(&mut self, id: GlobalId, operand: UseId, new: Value) {
        let position = self.symbols[id].operands.iter().position(|&own| own == operand).expect("it is the user");
        if let Some(place) = self.store.global_mut(id).kind.operands_mut().nth(position) {
            *place = new;
        }
        self.set_use(operand, new);
    }

    pub fn is_declaration(&self, id: GlobalId) -> bool {
        let global = self.store.global(id);
        if global.as_function().is_some() { self.blocks_of(id).first.is_none() } else { global.is_declaration() }
    }

    pub(crate) fn insert_global(&mut self, id: GlobalId, module: ModuleId) {
        self.symbols.link(&mut self.modules[module].globals[Definition::of(self.store.global(id)) as usize], id, None);
        self.symbols[id].module = Some(module);
        self.claim_name(id.into());
    }

    /// Takes a global out of its module, and keeps it.
    pub fn remove_global(&mut self, id: GlobalId) {
        self.release_name(id.into());
        if let Some(module) = self.symbols[id].module.take() {
            self.symbols.unlink(&mut self.modules[module].globals[Definition::of(self.store.global(id)) as usize], id);
        }
    }

    pub fn erase_global(&mut self, id: GlobalId) -> Result<()> {
        self.expect_unused(id.into(), &|user| user == id.into() || self.function_of(user) == Some(id))?;
        // The client may still hold a constant that was made of it, and that no use has kept up to date.
        if self.in_constants.contains(&id) {
            let heir = self.symbols[id].replacement.map(|heir| self.current(heir));
            let heir = heir.filter(|&heir| heir != id.into() && !self.contains(heir, id.into()) && self.holds(heir));
            let heir = heir.unwrap_or_else(|| self.store.poison(self.type_of(id.into())));
            self.shape(heir);
            self.heirs.insert(id.into(), heir);
        }
        self.erase_globals(&[id]);
        Ok(())
    }

    /// They may refer to one another.
    pub(crate) fn erase_globals(&mut self, ids: &[GlobalId]) {
        for &id in ids {
            for operand in std::mem::take(&mut self.symbols[id].operands) {
                self.drop_use(operand);
            }
            self.drop_references_of_body(id);
        }
        for &id in ids {
            self.free_body(id);
            self.forget(id.into());
            self.remove_global(id);
            if self.heirs.contains_key(&id.into()) {
                self.symbols.retire(id);
            } else {
                self.symbols.take(id);
            }
            *self.store.global_mut(id) = nothing();
        }
    }
}
