//! Modules that a front end builds and edits. This crate is a private part of coldcast and has no stable interface.
//!
//! The compiler's IR is made for speed: a value means something only in its function, a type only in its module, and
//! nothing knows its uses. A front end needs the opposite. So a [`Context`] keeps the same [`Op`](ir::Op)s, [`Type`]s and
//! [`Value`]s in another arrangement:
//!
//! - One [`ir::Module`], the *store*, has the types, constants, attributes and globals of all modules.
//! - Instructions and blocks are numbered through the whole context, so they can move, or stand nowhere.
//! - Every value knows its uses, and metadata can change.
//!
//! [`Context::export`] makes the compiler's IR of a module, and [`Context::import`] goes the other way. An id is given out
//! again once its holder is erased, so a context that builds one module after another stays the same size.

/// Fails with a [`Misuse`], unless the condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Misuse::new(format_args!($($message)+)));
        }
    };
}

mod arena;
mod body;
mod builder;
mod constant;
mod export;
mod fold;
mod global;
mod import;
mod intrinsic;
mod link;
mod metadata;
mod module;
mod names;
mod print;
mod record;
mod types;
mod uses;

use std::fmt;

use ir::{BlockId, Comdat, ComdatId, Function, GlobalId, InstId, Module, Type, Value, ValueKind};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::arena::{Arena, List};
pub use self::body::{Block, Inst, Position};
pub use self::builder::{Builder, Call, Cursor};
pub use self::export::{Exported, Extent, Origins};
pub use self::global::{Definition, Symbol};
pub use self::intrinsic::KnownIntrinsic;
pub use self::metadata::Nodes;
pub use self::module::{NamedList, Unit};
pub use self::record::Record;
pub use self::uses::{Use, User};

ir::id! { pub struct ModuleId; }
ir::id! { pub struct UseId; }
ir::id! { pub struct RecordId; }
ir::id! { pub struct NamedListId; }

/// A request that makes no sense, such as the sum of a float and a pointer. Nothing has changed.
#[derive(Debug)]
pub struct Misuse(pub String);

pub type Result<T> = std::result::Result<T, Misuse>;

impl Misuse {
    #[cold]
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

/// Public fields may be changed freely. The others are kept in step with one another by the methods.
pub struct Context {
    /// The names and the operands of its globals are changed through the context. Its metadata is only kinds.
    pub store: Module,
    pub modules: Arena<ModuleId, Unit>,
    pub symbols: Arena<GlobalId, Symbol>,
    pub blocks: Arena<BlockId, Block>,
    /// Instructions and parameters.
    pub insts: Arena<InstId, Inst>,
    pub uses: Arena<UseId, Use>,
    pub records: Arena<RecordId, Record>,
    pub comdats: Arena<ComdatId, Comdat>,
    pub named_lists: Arena<NamedListId, NamedList>,
    pub nodes: Nodes,
    /// Whether instructions, parameters and blocks go without the names that they are given.
    pub discards_names: bool,
    pub globals_made: u64,
    shapes: FxHashMap<Value, constant::Shape>,
    /// The constants that are in use and mention a global.
    linked_constants: FxHashMap<Value, uses::LinkedConstant>,
    /// The ids of the globals that constants have been made of.
    in_constants: FxHashSet<GlobalId>,
    /// What stands for each of those that has been erased.
    heirs: uses::Replacements,
    structs: types::Structs,
    type_depths: FxHashMap<Type, u32>,
    sizers: Vec<types::Sizer>,
    /// Its parameters stand in for operands while the verifier looks at one instruction.
    scratch: Function,
}

impl Default for Context {
    fn default() -> Self {
        let mut context = Self {
            store: Module::default(),
            modules: Arena::default(),
            symbols: Arena::default(),
            blocks: Arena::default(),
            insts: Arena::default(),
            uses: Arena::default(),
            records: Arena::default(),
            comdats: Arena::default(),
            named_lists: Arena::default(),
            nodes: Nodes::default(),
            discards_names: false,
            globals_made: 0,
            shapes: FxHashMap::default(),
            linked_constants: FxHashMap::default(),
            in_constants: FxHashSet::default(),
            heirs: FxHashMap::default(),
            structs: types::Structs::default(),
            type_depths: FxHashMap::default(),
            sizers: Vec::new(),
            scratch: Function::default(),
        };
        // Constants are folded as in this one, which has no attributes.
        context.scratch.id = context.reserve_symbol();
        context
    }
}

impl Context {
    pub fn type_of(&self, value: Value) -> Type {
        match value.as_local() {
            Some(id) => self.insts[id].ty,
            None => self.store.type_of(value),
        }
    }

    /// Whether a value has not been erased, as far as that can be told.
    pub fn holds(&self, value: Value) -> bool {
        match value.kind() {
            ValueKind::Local(id) => self.insts.holds(id),
            ValueKind::Block(id) => self.blocks.holds(id),
            ValueKind::Global(id) => self.symbols.holds(id),
            ValueKind::SmallInt { .. } | ValueKind::Constant(_) => true,
            ValueKind::Placeholder(_) => false,
        }
    }

    /// A type, for a message.
    #[cold]
    pub fn spell(&self, ty: Type) -> String {
        format!("`{}`", ir::print::ty(&self.store, ty))
    }

    /// Checks that a value has the type that its `role` needs.
    pub fn expect(&self, value: Value, ty: Type, role: &str) -> Result<()> {
        let own = self.type_of(value);
        require!(own == ty, "{role} must be {}, but is {}", self.spell(ty), self.spell(own));
        Ok(())
    }

    pub fn expect_pointer(&self, value: Value, role: &str) -> Result<()> {
        let own = self.type_of(value);
        require!(own.is_ptr(), "{role} must be a pointer, but is {}", self.spell(own));
        Ok(())
    }
}
