//! A module's skeleton: its globals and the tables that its function bodies share.
//!
//! The skeleton is built through `&mut`. Threads then share it, and can still add types, constants,
//! attributes, metadata and declarations.

use std::hash::BuildHasher;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, OnceLock};

use bstr::BString;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::append_only::AppendOnly;
use crate::intern::{Interner, Names, lock};
use crate::{
    AttrListId, Attributes, Comdat, ComdatId, Constant, FunctionHeader, Global, GlobalId, GlobalKind, Id, IdVec,
    Intrinsic, Metadata, SyncScope, Type, Types, Value,
};

pub struct Module {
    pub source_filename: BString,
    pub triple: target::Triple,
    /// Module-level assembly, with a newline after each line.
    pub assembly: BString,
    pub types: Types,
    pub attrs: Attributes,
    pub metadata: Metadata,
    pub comdats: IdVec<ComdatId, Comdat>,
    /// Each with whether the verifier has accepted it.
    pub(crate) constants: Interner<Constant, AtomicBool>,
    /// A bit for each function, modulo 64, with a block whose address is taken. It spares most searches the lock.
    pub(crate) addressed_functions: AtomicU64,
    sync_scopes: Names,
    /// The module flag `SemanticInterposition`, read when first needed.
    allows_interposition: OnceLock<bool>,
    globals: Vec<Global>,
    /// The globals that belong to the module, in the input's order.
    order: Vec<GlobalId>,
    /// `order` by name, built when first needed.
    by_name: OnceLock<HashTable<GlobalId>>,
    /// Declarations added through `&self`. Their ids follow those of `globals`.
    late: AppendOnly<Global>,
    late_by_name: Mutex<FxHashMap<BString, (GlobalId, Rank)>>,
}

/// What orders late declarations: a name, and then a number.
type Rank = (BString, usize);

impl Default for Module {
    fn default() -> Self {
        Self {
            source_filename: BString::default(),
            triple: target::Triple::default(),
            assembly: BString::default(),
            types: Types::default(),
            attrs: Attributes::default(),
            metadata: Metadata::default(),
            comdats: IdVec::default(),
            constants: Interner::starting_with(Constant::Zero(Type::PTR)),
            addressed_functions: AtomicU64::new(0),
            sync_scopes: Names::new(&["", "singlethread"]),
            allows_interposition: OnceLock::new(),
            globals: Vec::new(),
            order: Vec::new(),
            by_name: OnceLock::new(),
            late: AppendOnly::default(),
            late_by_name: Mutex::default(),
        }
    }
}

impl Module {
    #[inline]
    pub fn global(&self, id: GlobalId) -> &Global {
        self.globals.get(id.index()).unwrap_or_else(|| self.late_global(id))
    }

    #[cold]
    fn late_global(&self, id: GlobalId) -> &Global {
        &self.late[id.index() - self.globals.len()]
    }

    /// Do not rename through this: use [`Self::rename_global`].
    pub fn global_mut(&mut self, id: GlobalId) -> &mut Global {
        self.adopt_late();
        &mut self.globals[id.index()]
    }

    /// Whether the linker or the loader may put a definition that behaves differently in place of this one.
    pub fn is_replaceable(&self, id: GlobalId) -> bool {
        let global = self.global(id);
        let read_flag = || {
            let flag = self.metadata.module_flag("SemanticInterposition").and_then(|flag| self.metadata.value(flag));
            flag.is_some_and(|value| !self.is_zero(value))
        };
        global.linkage.is_interposable()
            || (!global.is_dso_local() && *self.allows_interposition.get_or_init(read_flag))
    }

    /// Whether a global is an ifunc, or an alias of one. The verifier has ruled out cycles.
    #[inline]
    pub fn is_ifunc(&self, id: GlobalId) -> bool {
        match self.global(id).kind {
            GlobalKind::Alias(target) => self.base_of(target).is_some_and(|base| self.is_ifunc(base)),
            GlobalKind::IFunc(_) => true,
            _ => false,
        }
    }

    /// Whether a global's address is unrelated to where the module's code is: it is an ifunc, or an alias of one or of a number.
    #[inline]
    pub fn is_anywhere(&self, id: GlobalId) -> bool {
        match self.global(id).kind {
            GlobalKind::Alias(target) => self.base_of(target).is_none_or(|base| self.is_ifunc(base)),
            GlobalKind::IFunc(_) => true,
            _ => false,
        }
    }

    /// Whether a call can name a global. It cannot name a thread-local variable, nor reach an alias of a number.
    #[inline]
    pub fn is_called_by_name(&self, id: GlobalId) -> bool {
        let global = self.global(id);
        match global.kind {
            GlobalKind::Function(_) => true,
            GlobalKind::Alias(target) if self.base_of(target).is_none() => false,
            _ => global.tls.is_none(),
        }
    }

    /// The global that an address lies in. An alias lies in its target.
    pub fn base_of(&self, mut address: Value) -> Option<GlobalId> {
        loop {
            address = match address.as_global() {
                Some(id) if let GlobalKind::Alias(target) = self.global(id).kind => target,
                Some(id) => return Some(id),
                None => self.constant_operands(address).next()?,
            };
        }
    }

    pub fn comdat_of(&self, address: Value) -> Option<ComdatId> {
        self.global(self.base_of(address)?).comdat
    }

    /// One more than the largest global id: the length of a side table.
    pub fn global_capacity(&self) -> usize {
        self.globals.len() + self.late.count()
    }

    /// Every global in a fixed order: the input's, then late declarations by rank.
    pub fn globals(&self) -> impl Iterator<Item = GlobalId> {
        self.order.iter().copied().chain(self.late_in_order())
    }

    /// Prepares for about so many more globals.
    pub fn make_room(&mut self, globals: usize) {
        self.globals.reserve(globals);
    }

    pub fn add_global(&mut self, global: Global) -> GlobalId {
        self.adopt_late();
        let id = GlobalId::new(self.globals.len());
        self.globals.push(global);
        self.take_name(id);
        self.order.push(id);
        id
    }

    /// An id for a global that is used before it is defined. It joins the module with [`Self::define_global`].
    pub fn reserve_global(&mut self, address_space: u32) -> GlobalId {
        self.adopt_late();
        let unknown = Global::new(BString::default(), Type::I8, GlobalKind::Variable(Default::default()));
        self.globals.push(Global { address_space, ..unknown });
        GlobalId::new(self.globals.len() - 1)
    }

    /// The caller sees to it that names are distinct.
    pub fn define_global(&mut self, id: GlobalId, global: Global) {
        *self.global_mut(id) = global;
        self.take_name(id);
        self.order.push(id);
    }

    /// The lists of symbols that are used in ways that the IR does not show.
    pub const USED_LISTS: [&[u8]; 2] = [b"llvm.used", b"llvm.compiler.used"];

    pub fn listed_as_used(&self) -> impl Iterator<Item = GlobalId> {
        let array = |name| self.global(self.find_global(name)?).as_variable()?.initializer;
        let arrays = Self::USED_LISTS.into_iter().filter_map(array);
        arrays.flat_map(|array| self.constant_operands(array)).filter_map(Value::as_global)
    }

    pub fn rename_global(&mut self, id: GlobalId, name: BString) {
        self.global_mut(id).name = name;
        self.take_name(id);
    }

    /// Acts on the name that a global has been given.
    fn take_name(&mut self, id: GlobalId) {
        let global = &mut self.globals[id.index()];
        if let GlobalKind::Function(header) = &mut global.kind {
            header.intrinsic = Intrinsic::from_name(&global.name);
        }
        if let Some(table) = self.by_name.get_mut() {
            // An entry under the old name does no harm, because a search compares the present name.
            Self::index_name(table, &self.globals, id);
        }
    }

    /// Takes globals out of the module. Their ids stay valid, but nothing may refer to them.
    pub fn retain_globals(&mut self, mut keep: impl FnMut(GlobalId, &Global) -> bool) {
        self.adopt_late();
        self.order.retain(|&id| keep(id, &self.globals[id.index()]));
        self.by_name.take();
    }

    /// Finds a global by name, unless it is a late declaration: whether one exists yet depends on timing.
    pub fn find_global(&self, name: &[u8]) -> Option<GlobalId> {
        let table = self.by_name.get_or_init(|| {
            let mut table = HashTable::with_capacity(self.order.len());
            for &id in &self.order {
                Self::index_name(&mut table, &self.globals, id);
            }
            table
        });
        table.find(FxBuildHasher.hash_one(name), |id| self.globals[id.index()].name == name).copied()
    }

    fn index_name(table: &mut HashTable<GlobalId>, globals: &[Global], id: GlobalId) {
        let hash = |id: &GlobalId| FxBuildHasher.hash_one(globals[id.index()].name.as_slice());
        if !globals[id.index()].name.is_empty() {
            table.insert_unique(hash(&id), id, hash);
        }
    }

    /// The global called `name`, whatever it is, or else a new declaration of a C function.
    /// Every caller must give one name the same signature and attributes.
    pub fn declare(&self, name: &[u8], signature: Type, attrs: AttrListId) -> GlobalId {
        self.declare_ranked(name, signature, attrs, (name, 0))
    }

    /// Like [`Self::declare`]. Among the late declarations, this one stands where the least `rank` given for it says.
    pub fn declare_ranked(&self, name: &[u8], signature: Type, attrs: AttrListId, rank: (&[u8], usize)) -> GlobalId {
        if let Some(id) = self.find_global(name) {
            return id;
        }
        let mut late = lock(&self.late_by_name);
        if let Some((id, least)) = late.get_mut(bstr::BStr::new(name)) {
            if rank < (least.0.as_slice(), least.1) {
                *least = (rank.0.into(), rank.1);
            }
            return *id;
        }
        let header = FunctionHeader { attrs, intrinsic: Intrinsic::from_name(name), ..FunctionHeader::default() };
        let mut global = Global::new(name.into(), signature, GlobalKind::Function(header));
        global.address_space = self.types.data_layout().program_space;
        let id = GlobalId::new(self.globals.len() + self.late.push(global));
        late.insert(name.into(), (id, (rank.0.into(), rank.1)));
        id
    }

    /// Adds a private or internal global whose address means nothing. Its name must not depend on timing, as it sets the order.
    pub fn add_private(&self, mut global: Global) -> GlobalId {
        while self.find_global(&global.name).is_some() {
            global.name.push(b'_');
        }
        if !global.linkage.is_local() {
            global.linkage = crate::Linkage::Private;
        }
        global.unnamed_addr = Some(crate::UnnamedAddr::Global);
        let name = global.name.clone();
        let id = GlobalId::new(self.globals.len() + self.late.push(global));
        lock(&self.late_by_name).insert(name.clone(), (id, (name, 0)));
        id
    }

    fn late_in_order(&self) -> Vec<GlobalId> {
        let late = lock(&self.late_by_name);
        let mut entries: Vec<_> = late.iter().collect();
        entries.sort_by_key(|&(name, (_, rank))| (rank, name));
        entries.into_iter().map(|(_, &(id, _))| id).collect()
    }

    /// Makes late declarations ordinary ones, with the ids that they have.
    #[inline(always)]
    fn adopt_late(&mut self) {
        if !self.late.is_empty() {
            self.move_late_to_end();
        }
    }

    #[cold]
    fn move_late_to_end(&mut self) {
        self.order.extend(self.late_in_order());
        self.globals.extend(self.late.drain());
        self.late_by_name = Mutex::default();
        self.by_name.take();
    }

    /// Makes the types, attributes and constants so far quicker to reach. No id changes.
    pub fn settle(&mut self) {
        self.types.table.settle();
        self.attrs.settle();
        self.constants.settle();
    }

    /// `None` once a module has more scopes than the limit of 65,536.
    pub fn sync_scope(&self, name: &[u8]) -> Option<SyncScope> {
        self.sync_scopes.number(name).try_into().ok().map(SyncScope)
    }

    /// Every scope so far, in the order of their first mention.
    pub fn sync_scopes(&self) -> impl Iterator<Item = SyncScope> + use<> {
        (0..self.sync_scopes.count()).map_while(|number| number.try_into().ok().map(SyncScope))
    }

    pub fn sync_scope_name(&self, scope: SyncScope) -> &[u8] {
        self.sync_scopes.name(scope.0.into())
    }
}
