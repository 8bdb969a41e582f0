//! The IR. This crate is a private part of coldcast and has no stable interface.
//!
//! A [`Module`] holds globals and shared tables. Each [`Function`] body is a value of its own, whose
//! instructions pair an [`Op`] with operands that are [`Value`]s.

mod annotation;
pub mod apint;
mod append_only;
pub mod attribute;
mod builder;
mod call;
mod collector;
mod constant;
pub mod demote;
pub mod expression;
pub mod float;
pub mod flow;
pub mod fold;
mod function;
mod global;
mod id;
pub mod import;
pub mod intern;
pub mod interpret;
mod intrinsic;
mod layout;
pub mod metadata;
mod module;
mod op;
pub mod print;
pub mod salvage;
pub mod spelling;
mod types;
mod value;
pub mod verify;
pub mod view;

pub use annotation::{Annotations, ScopeSet, Scopes};
pub use apint::ApInt;
pub use attribute::{AttrKind, AttrListId, AttrSet, AttrSetId, Attribute, Attributes};
pub use builder::{Builder, Cursor};
pub use call::{Bundle, CallConv, CallId, CallSite, TailKind};
pub use collector::Collector;
pub use constant::{Constant, ConstantExpr, InlineAsm};
pub use float::{Float, FloatFormat};
pub use function::{Function, Inst, Numbering};
pub use global::{
    CodeModel, Comdat, ComdatId, ComdatKind, DllStorage, FunctionHeader, Global, GlobalKind, Linkage, Sanitizer,
    TlsModel, UnnamedAddr, Variable, Visibility,
};
pub use id::{ID_MARK, Id, IdVec, renew};
pub use intrinsic::{Effects, Intrinsic, intrinsic_stem};
pub use layout::{Align, DataLayout, Layout, PointerLayout};
pub use metadata::{DebugLoc, DebugRecord, MdId, MdKind, Metadata};
pub use module::Module;
pub use op::{Access, AllocaKind, Flags, FloatPredicate, IntPredicate, Op, OpClass, Ordering, RmwOp, SyncScope};
pub use types::{FunctionType, MAX_INT_WIDTH, MAX_NESTING, NamedStruct, StructBody, Type, TypeData, Types, VectorType};
pub use value::{Value, ValueKind};

id! {
    /// An instruction or a parameter of one function.
    pub struct InstId;
}

id! {
    pub struct BlockId;
}

id! {
    pub struct GlobalId;
}

id! {
    pub struct ConstantId;
}
