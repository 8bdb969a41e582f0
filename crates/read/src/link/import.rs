//! What becomes of one input's globals, named structs and bodies in the linked module.

use std::sync::{Mutex, MutexGuard};

use bstr::BString;
use ir::import::{self, Import};
use ir::intern::lock;
use ir::verify::Place;
use ir::{AttrListId, BlockId, Constant, Flags, GlobalId, InlineAsm, Module, Op, StructBody, SyncScope, Type, Value};
use rustc_hash::FxHashMap;

use super::Opened;
use super::names::{self, Namespace};
use super::symbols::Bindings;
use crate::Diagnostic;

/// Why something cannot be imported. The ids are the input's.
#[derive(Clone, Copy)]
pub enum Refusal {
    Discarded(GlobalId),
    NamedInAssembly(GlobalId),
    /// A library function that an upgrade calls has the name of another input's local symbol.
    Hidden(GlobalId),
    TooManyScopes,
}

pub type Result<T> = std::result::Result<T, Refusal>;

impl Refusal {
    pub fn diagnostic(self, input: &Opened, place: Place) -> Diagnostic {
        let name = |id| ir::print::operand(&input.module, None, Value::from(id));
        let message = match self {
            Self::Discarded(id) => {
                format!("`{}` is discarded with its comdat, but is used from outside of that", name(id))
            }
            Self::NamedInAssembly(id) => {
                format!("assembly names the local `{}`, but another input has that name too", name(id))
            }
            Self::Hidden(id) => format!("the library's `{}` is needed, but another input has a local one", name(id)),
            Self::TooManyScopes => "sync scopes are past the limit of 65536".to_owned(),
        };
        input.diagnostic(place, message)
    }
}

/// What has been imported so far, from all inputs.
pub struct Imports {
    inputs: Vec<(Bindings, Mutex<Known>)>,
    structs: Mutex<Structs>,
}

/// What one input's ids have become.
#[derive(Default)]
pub struct Known {
    ids: import::Known<Refusal>,
    /// The renamed symbols that inline assembly may name: those that the input lists as used.
    pub named_in_assembly: FxHashMap<BString, GlobalId>,
}

/// The named structs of the linked module. Two are one if they have the same fields, and the same name but for a number
/// at its end: a call is direct only if it has the very type of its callee.
#[derive(Default)]
struct Structs {
    by_shape: FxHashMap<(BString, Option<StructBody>), Type>,
    names: Namespace,
}

impl Imports {
    pub fn new(bindings: Vec<Bindings>) -> Self {
        let inputs = bindings.into_iter().map(|bindings| (bindings, Mutex::default())).collect();
        Self { inputs, structs: Mutex::default() }
    }

    /// Waits until no other thread is importing from this input.
    pub fn importer<'i>(&'i self, input: &'i Opened, to: &'i Module) -> Importer<'i> {
        let (bindings, known) = &self.inputs[input.number];
        Importer { from: &input.module, to, bindings, known: lock(known), structs: &self.structs }
    }
}

pub struct Importer<'i> {
    pub from: &'i Module,
    pub to: &'i Module,
    pub bindings: &'i Bindings,
    pub known: MutexGuard<'i, Known>,
    structs: &'i Mutex<Structs>,
}

impl<'i> Import<'i> for Importer<'i> {
    type Refusal = Refusal;

    fn source(&self) -> &'i Module {
        self.from
    }

    fn destination(&self) -> &'i Module {
        self.to
    }

    fn known(&mut self) -> &mut import::Known<Refusal> {
        &mut self.known.ids
    }

    fn global(&mut self, id: GlobalId) -> Result<GlobalId> {
        if let Some(bound) = self.bindings.uses.at(id) {
            return bound.ok_or(Refusal::Discarded(id));
        }
        // Reading a body has declared it.
        let global = self.from.global(id);
        let attrs = self.attribute_list(global.as_function().map_or(AttrListId::EMPTY, |header| header.attrs));
        let declared = self.to.declare(&global.name, self.ty(global.value_type), attrs);
        if self.to.global(declared).linkage.is_local() { Err(Refusal::Hidden(id)) } else { Ok(declared) }
    }

    fn named_struct(&mut self, ty: Type) -> Type {
        let named = self.from.types.named_struct(ty).expect("it is a named struct");
        let (stem, body) = (names::stem(&named.name), named.body.get().map(|body| self.struct_body(body)));
        let Structs { by_shape, names } = &mut *lock(self.structs);
        *by_shape.entry((stem.into(), body)).or_insert_with_key(|(_, body)| {
            let name = if names.take(&named.name) { named.name.clone() } else { names.take_numbered(stem) };
            self.to.types.add_struct_with(name, body.clone())
        })
    }

    fn block_address(&mut self, function: GlobalId, block: BlockId) -> Result<Value> {
        Ok(match self.bindings.supplied.at(function) {
            Some(&Some(function)) => self.to.intern(Constant::BlockAddress(function, block)),
            // Only the body that has lost could have jumped there, but the address must not become null.
            _ => self.to.expr(
                Op::IntToPtr,
                Flags::empty(),
                self.from.type_of(function.into()),
                &[self.to.int(Type::I32, 1)],
            ),
        })
    }

    fn scope_past_limit(&mut self) -> Result<SyncScope> {
        Err(Refusal::TooManyScopes)
    }

    fn check_assembly(&self, asm: &InlineAsm) -> Result<()> {
        names::mentioned(&asm.template, &self.known.named_in_assembly)
            .map_or(Ok(()), |id| Err(Refusal::NamedInAssembly(id)))
    }

    /// An alias stands for this input's own definitions.
    fn alias_target(&mut self, target: Value) -> Result<Value> {
        if let Some(id) = target.as_global() {
            return self.bindings.supplied[id].map(Value::from).ok_or(Refusal::Discarded(id));
        }
        let Some(Constant::Expr(expr)) = self.from.constant(target) else { return self.value(target) };
        let operands = expr.operands.iter().map(|&operand| self.alias_target(operand)).collect::<Result<_>>()?;
        Ok(self.to.intern(self.expression(expr, operands)?))
    }
}
