//! Modules, with their comdats, their named metadata and their flags.

use bstr::{BStr, BString};
use ir::metadata::{FlagBehaviour, Md, Node, module_flag};
use ir::{Comdat, ComdatId, ComdatKind, DataLayout, GlobalId, MdId, Type};
use rustc_hash::FxHashMap;

use crate::names::Namespace;
use crate::{Context, Definition, List, ModuleId, NamedListId, Result};

pub(crate) const FLAGS: &[u8] = b"llvm.module.flags";

/// A module.
#[derive(Default)]
pub struct Unit {
    pub name: BString,
    pub source_filename: BString,
    pub triple: BString,
    /// It stays at one address, which LLVM's interface hands out.
    pub layout: Box<DataLayout>,
    /// With a newline after each line.
    pub assembly: BString,
    pub(crate) globals: [List<GlobalId>; Definition::ALL.len()],
    pub(crate) names: Namespace<GlobalId>,
    pub(crate) comdats: FxHashMap<BString, ComdatId>,
    pub(crate) named_lists: List<NamedListId>,
}

/// Metadata that a module lists under a name.
pub struct NamedList {
    pub name: BString,
    pub operands: Vec<MdId>,
}

impl Unit {
    pub fn globals(&self, kind: Definition) -> List<GlobalId> {
        self.globals[kind as usize]
    }

    pub fn find_global(&self, name: &[u8]) -> Option<GlobalId> {
        self.names.find(name)
    }

    pub fn named_lists(&self) -> List<NamedListId> {
        self.named_lists
    }

    pub fn append_assembly(&mut self, text: &[u8]) {
        self.assembly.extend_from_slice(text);
        if self.assembly.last().is_some_and(|&last| last != b'\n') {
            self.assembly.push(b'\n');
        }
    }
}

impl Context {
    pub fn add_module(&mut self, name: &[u8]) -> ModuleId {
        self.modules.add(Unit { name: name.into(), source_filename: name.into(), ..Unit::default() })
    }

    /// Whatever else still refers to one of its globals is left with poison.
    pub fn erase_module(&mut self, module: ModuleId) {
        self.erase_globals(&Vec::from_iter(self.globals(module)));
        let unit = self.modules.take(module);
        for comdat in unit.comdats.into_values() {
            self.comdats.take(comdat);
        }
        for list in Vec::from_iter(self.named_lists.iter(unit.named_lists)) {
            self.named_lists.take(list);
        }
    }

    /// In the order in which they are printed.
    pub fn globals(&self, module: ModuleId) -> impl Iterator<Item = GlobalId> {
        self.modules[module].globals.iter().flat_map(|&list| self.symbols.iter(list))
    }

    /// The module's comdat of this name, which is made if there is none.
    pub fn comdat(&mut self, module: ModuleId, name: &[u8]) -> ComdatId {
        let make = || self.comdats.add(Comdat { name: name.into(), kind: ComdatKind::Any });
        *self.modules[module].comdats.entry(name.into()).or_insert_with(make)
    }

    pub fn set_comdat(&mut self, id: GlobalId, comdat: Option<ComdatId>) -> Result<()> {
        let own =
            |comdat: ComdatId| self.modules[self.symbols[id].module?].comdats.get(&self.comdats[comdat].name).copied();
        require!(comdat.is_none_or(|comdat| own(comdat) == Some(comdat)), "the comdat is of another module");
        self.store.global_mut(id).comdat = comdat;
        Ok(())
    }

    pub fn find_named_list(&self, module: ModuleId, name: &[u8]) -> Option<NamedListId> {
        self.named_lists.iter(self.modules[module].named_lists).find(|&id| self.named_lists[id].name == name)
    }

    /// The module's list of this name, which is made if there is none.
    pub fn named_list(&mut self, module: ModuleId, name: &[u8]) -> NamedListId {
        self.find_named_list(module, name).unwrap_or_else(|| {
            let id = self.named_lists.add(NamedList { name: name.into(), operands: Vec::new() });
            self.named_lists.link(&mut self.modules[module].named_lists, id, None);
            id
        })
    }

    pub(crate) fn erase_named_list(&mut self, module: ModuleId, id: NamedListId) {
        self.named_lists.unlink(&mut self.modules[module].named_lists, id);
        self.named_lists.take(id);
    }

    pub fn named_operands(&self, module: ModuleId, name: &[u8]) -> &[MdId] {
        self.find_named_list(module, name).map_or(&[], |id| &self.named_lists[id].operands)
    }

    pub fn add_named_operand(&mut self, module: ModuleId, name: &[u8], node: MdId) {
        let list = self.named_list(module, name);
        self.named_lists[list].operands.push(node);
    }

    pub fn add_flag(&mut self, module: ModuleId, behaviour: FlagBehaviour, key: &[u8], value: MdId) {
        let behaviour = self.wrap(self.store.int(Type::I32, behaviour as i64));
        let key = self.nodes.add(Md::String(key.into()));
        let flag = self.nodes.add(Md::Node(Node::tuple([behaviour, key, value].map(Some))));
        self.add_named_operand(module, FLAGS, flag);
    }

    pub fn flag(&self, module: ModuleId, key: &[u8]) -> Option<MdId> {
        self.flags(module).find(|&(_, own, _)| own == key).map(|(_, _, value)| value)
    }

    /// The flags that are well formed, each with its key and its value.
    pub fn flags(&self, module: ModuleId) -> impl Iterator<Item = (FlagBehaviour, &BStr, MdId)> {
        self.named_operands(module, FLAGS).iter().filter_map(|&flag| {
            let flag = self.nodes.node(flag)?;
            let behaviour = self.store.as_u64(self.nodes.value(flag.operand(module_flag::BEHAVIOUR)?)?)?;
            let key = self.nodes.string(flag.operand(module_flag::KEY)?)?;
            Some((FlagBehaviour::from_number(behaviour)?, key, flag.operand(module_flag::VALUE)?))
        })
    }
}
