//! The engine: visits each illegal instruction, keeps track of what replaces it, and mends the function afterwards.
//!
//! A value of an illegal type is stood for by a *bundle*: an instruction in no block, whose operands are the parts.
//! Instructions are visited in layout order, which need not follow dominance, so a value that is used before it is
//! visited gets placeholders for parts. One last pass over the operands applies every replacement.
//!
//! Methods take `&self`, so that expansions can be written as nested expressions.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::mem::discriminant;

use ir::{
    BlockId, Builder, CallId, CallSite, DebugLoc, Flags, Function, Id, IdVec, InstId, Module, Op, OpClass, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Unsupported;
use crate::subset::Subset;
use crate::vector::Facts;

pub type Values = SmallVec<[Value; 4]>;

/// The result of an instruction that has none.
pub const NOTHING: Value = Value::NULL;

/// What an instruction is that the rewriter keeps for itself. It is in no block, and so has the opcode of a parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StandIn {
    /// A value whose parts are the operands.
    Bundle,
    /// A part of a value that has not been visited yet.
    Placeholder,
    /// A vector of `i1` that is still in the lanes of the one operand, however wide those are.
    Mask,
}

/// What the rewriter knows about one function.
#[derive(Default)]
pub struct Tables {
    replacements: IdVec<InstId, Option<Value>>,
    stand_ins: IdVec<InstId, Option<StandIn>>,
    /// Each phi that was visited, with the value that replaces it. Its operands are filled in last.
    pub phis: Vec<(InstId, BlockId, Value)>,
    /// The block that starts after each terminator that was emitted in the middle of a block.
    pub cuts: FxHashMap<InstId, BlockId>,
    /// The last piece of each block that is to be cut.
    pub last_pieces: FxHashMap<BlockId, BlockId>,
    /// The block that was put on the normal edge of the `invoke` that ends a block.
    pub edge_blocks: FxHashMap<BlockId, BlockId>,
    /// The constant expressions that were expanded at the cursor.
    pub expanded: FxHashMap<Value, Value>,
    /// How often each instruction of the input is used. Empty until something asks.
    use_counts: IdVec<InstId, u32>,
    /// The block that held each insertion into an aggregate in memory.
    pub insertion_blocks: FxHashMap<InstId, BlockId>,
    /// The pieces that the last `musttail` call returned.
    pub tail_result: Option<Values>,
    /// Whether a value was replaced that legal instructions may use. Only illegal ones use a bundle.
    has_stale_operands: bool,
    refusal: Option<Unsupported>,
}

impl Tables {
    #[inline]
    fn stand_in(&self, value: Value) -> Option<StandIn> {
        *self.stand_ins.at(value.as_local()?)?
    }
}

pub struct Rewriter<'a> {
    pub module: &'a Module,
    pub subset: Subset<'a>,
    pub facts: &'a Facts,
    f: RefCell<&'a mut Function>,
    tables: RefCell<&'a mut Tables>,
    /// The id of the first instruction that the input does not have.
    first_new: usize,
    /// New instructions go before this one.
    cursor: Cell<InstId>,
    /// The instruction of the input that is being rewritten, and its place in the source.
    pub current: Cell<Option<InstId>>,
    location: Cell<Option<DebugLoc>>,
    /// The hidden pointer that the function's result is written through.
    pub result_pointer: Cell<Option<Value>>,
}

impl Builder for Rewriter<'_> {
    fn module(&self) -> &Module {
        self.module
    }

    fn ty(&self, value: Value) -> Type {
        self.f().type_of(self.module, value)
    }

    /// Emits any operation on any types, as legal instructions.
    fn emit(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        if let Some(value) = self.fold(op, ty, operands) {
            value
        } else if self.subset.has_inst(&self.f(), op, ty, operands) {
            self.insert(op, flags, ty, operands)
        } else if self.has_refused() {
            self.module.poison(ty)
        } else {
            self.expand(op, flags, ty, operands)
        }
    }

    fn add_call_site(&self, site: CallSite) -> CallId {
        self.f_mut().add_call_site(site)
    }
}

impl<'a> Rewriter<'a> {
    pub fn new(subset: Subset<'a>, f: &'a mut Function, tables: &'a mut Tables, facts: &'a Facts) -> Self {
        tables.replacements.reset(f.inst_capacity(), None);
        tables.stand_ins.clear();
        tables.phis.clear();
        tables.cuts.clear();
        tables.last_pieces.clear();
        tables.edge_blocks.clear();
        tables.expanded.clear();
        tables.use_counts.clear();
        tables.insertion_blocks.clear();
        (tables.tail_result, tables.has_stale_operands, tables.refusal) = (None, false, None);
        Self {
            module: subset.module,
            subset,
            facts,
            first_new: f.inst_capacity(),
            cursor: Cell::new(f.first(f.entry()).expect("a block has a terminator")),
            f: RefCell::new(f),
            tables: RefCell::new(tables),
            current: Cell::new(None),
            location: Cell::new(None),
            result_pointer: Cell::new(None),
        }
    }

    pub fn f(&self) -> Ref<'_, Function> {
        Ref::map(self.f.borrow(), |f| &**f)
    }

    pub fn f_mut(&self) -> RefMut<'_, Function> {
        RefMut::map(self.f.borrow_mut(), |f| &mut **f)
    }

    pub fn tables(&self) -> RefMut<'_, Tables> {
        RefMut::map(self.tables.borrow_mut(), |tables| &mut **tables)
    }

    /// Refuses the function. The value lets the caller carry on to the end of the instruction.
    pub fn refuse(&self, ty: Type, what: impl Into<String>) -> Value {
        self.tables().refusal.get_or_insert_with(|| Unsupported { what: what.into(), inst: self.current.get() });
        self.module.poison(ty)
    }

    pub fn has_refused(&self) -> bool {
        self.tables().refusal.is_some()
    }

    fn check(&self) -> Result<(), Unsupported> {
        self.tables().refusal.take().map_or(Ok(()), Err)
    }

    pub fn run(&self, illegal: &[InstId]) -> Result<(), Unsupported> {
        self.check()?;
        for &id in illegal {
            self.visit(id);
            self.check()?;
        }
        self.complete_phis();
        self.check()?;
        self.cut_blocks();
        self.apply_replacements();
        Ok(())
    }

    fn visit(&self, id: InstId) {
        let (inst, mut operands) = (self.f()[id], Values::from_slice(self.f().operands(id)));
        let before = self.f().prev(id);
        self.current.set(Some(id));
        self.location.set(self.f().notes.debug_loc(id));
        self.move_before(id);
        let admit = |ty| (self.is_foreign(ty) && self.needs_only_bits(inst.op, inst.ty, &operands)) || self.admit(ty);
        if !admit(inst.ty) || !operands.iter().all(|&operand| admit(self.ty(operand))) {
            return;
        }
        let value = if inst.op == Op::Phi {
            self.phi(id, inst.ty)
        } else if self.facts.has_vectors
            && let Some(value) = self.idiom(id)
        {
            value
        } else {
            for operand in &mut operands {
                *operand = self.operand(*operand);
            }
            self.emit(inst.op, inst.flags, inst.ty, &operands)
        };
        if inst.ty != Type::VOID {
            self.replace(id, value);
        }
        self.remove(id, before);
    }

    /// Unlinks an instruction, and hands its debug records to whatever now follows `before`.
    fn remove(&self, id: InstId, before: Option<InstId>) {
        let mut f = self.f_mut();
        let block = f.block_of(id);
        f.remove(id);
        if !f.notes.debug_records.is_empty()
            && let Some(heir) = before.map_or_else(|| f.first(block?), |before| f.next(before))
        {
            f.notes.hand_over_debug_records(id, heir);
        }
    }

    fn expand(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let source = operands.first().map_or(Type::VOID, |&first| self.ty(first));
        match op {
            Op::ExtractValue => self.extract_value(operands[0], &operands[1..]),
            Op::InsertValue => self.insert_value(operands[0], operands[1], &operands[2..]),
            Op::Ret => self.ret(operands[0]),
            Op::Resume => self.resume(operands[0]),
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => self.any_call(op, flags, ty, operands),
            Op::Load(access) if access.is_atomic() => self.atomic_load(access, flags, ty, operands[0]),
            Op::Store(access) if access.is_atomic() => self.atomic_store(access, flags, operands[0], operands[1]),
            Op::Load(access) => self.load_parts(access.align, flags, ty, operands[0]),
            Op::Store(access) => self.store_parts(access.align, flags, operands[0], operands[1]),
            Op::CmpXchg(access, failure) => self.cmpxchg(access, failure, flags, ty, operands),
            Op::AtomicRmw(access, update) => self.atomic_rmw(access, update, flags, operands[0], operands[1]),
            Op::Alloca(..) => self.insert(op, flags, ty, &[self.zext(operands[0], self.subset.word)]),
            Op::VaArg => self.va_arg(ty, operands[0]),
            Op::Switch => self.switch(operands),
            Op::Bitcast => self.reinterpret(operands[0], ty),
            Op::Freeze => self.move_parts(op, ty, operands),
            Op::Select if source == Type::I1 => self.move_parts(op, ty, operands),
            Op::LandingPad(_) => self.refuse(ty, "a landingpad that does not yield a pointer and a selector"),
            _ if matches!(op.class(), OpClass::Pad | OpClass::Terminator | OpClass::Pinned | OpClass::Memory) => {
                self.refuse(ty, format!("the instruction {}", op.keyword()))
            }
            _ if ty.is_vector() || source.is_vector() => self.vector_op(op, flags, ty, operands),
            Op::Gep(_) | Op::PtrToInt | Op::PtrToAddr | Op::IntToPtr | Op::AddrSpaceCast => {
                self.pointer_op(op, flags, ty, operands)
            }
            _ if ty.is_float() || source.is_float() => self.float_op(op, ty, operands),
            _ => self.int_op(op, flags, ty, operands),
        }
    }

    /// Adds an instruction at the cursor as it stands.
    pub fn insert(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let (mut f, cursor) = (self.f_mut(), self.cursor.get());
        let id = f.create(op, flags, ty, operands);
        let block = f.block_of(cursor).expect("the cursor is in a block");
        f.insert(id, block, Some(cursor));
        f.notes.set_debug_loc(id, self.location.get());
        // Branch weights, and the source location of inline assembly, stay with the instruction of the same kind.
        if let Some(current) = self.current.get()
            && (op.is_terminator() || op.call().is_some())
            && discriminant(&f[current].op) == discriminant(&op)
        {
            f.notes.copy_attachments(current, id);
        }
        id.into()
    }

    pub fn move_before(&self, id: InstId) {
        self.cursor.set(id);
        self.tables().expanded.clear();
    }

    pub fn cursor(&self) -> InstId {
        self.cursor.get()
    }

    /// The operation and operands of the instruction that defines a value.
    pub fn definition(&self, value: Value) -> Option<(Op, Values)> {
        let (f, id) = (self.f(), value.as_local()?);
        Some((f[id].op, Values::from_slice(f.operands(id))))
    }

    /// No less than the number of uses that an instruction has in the input.
    pub fn use_count(&self, id: InstId) -> u32 {
        let (f, counts) = (self.f(), &mut self.tables().use_counts);
        if counts.is_empty() {
            // Instructions that were replaced still have their operands, and count as well.
            counts.reset(f.inst_capacity(), 0);
            for used in counts.ids().flat_map(|id| f.operands(id)).filter_map(|used| used.as_local()) {
                counts[used] += 1;
            }
        }
        counts[id]
    }

    /// Whether a value was made by the rewriter, and so has legal operands.
    pub fn is_new(&self, value: Value) -> bool {
        value.as_local().is_some_and(|id| id.index() >= self.first_new)
    }

    /// What an operand of the input has become.
    pub fn operand(&self, value: Value) -> Value {
        if value.is_constant() { self.constant(value) } else { resolve(&mut self.tables().replacements, value) }
    }

    /// The value of type `ty` that is made of these parts.
    pub fn join(&self, ty: Type, parts: &[Value]) -> Value {
        if self.subset.has_type(ty) { parts[0] } else { self.add_stand_in(StandIn::Bundle, ty, parts) }
    }

    pub fn add_stand_in(&self, kind: StandIn, ty: Type, operands: &[Value]) -> Value {
        let id = self.f_mut().create(Op::Param, Flags::empty(), ty, operands);
        *self.tables().stand_ins.grow_to(id) = Some(kind);
        id.into()
    }

    pub fn stand_in(&self, value: Value) -> Option<StandIn> {
        self.tables().stand_in(value)
    }

    pub fn parts(&self, value: Value) -> Values {
        let ty = self.ty(value);
        if self.subset.has_type(ty) {
            return Values::from_elem(value, 1);
        }
        let value = self.operand(value);
        let Some(id) = value.as_local() else { return self.constant_parts(value, ty) };
        match self.stand_in(value) {
            Some(StandIn::Bundle) => return Values::from_slice(self.f().operands(id)),
            Some(StandIn::Mask) => return self.parts(self.usual_mask_lanes(value)),
            _ => {}
        }
        if self.subset.yields_fields(&self.f(), id) {
            return self.fields(id.into());
        }
        let placeholder = |ty| self.add_stand_in(StandIn::Placeholder, ty, &[]);
        let parts: Values = self.part_types(ty).into_iter().map(placeholder).collect();
        let bundle = self.join(ty, &parts);
        *self.tables().replacements.grow_to(id) = Some(bundle);
        parts
    }

    /// Takes a flat struct apart.
    pub fn fields(&self, value: Value) -> Values {
        let field = |(ty, index)| self.insert(Op::ExtractValue, Flags::empty(), ty, &[value, self.i32(index)]);
        self.elements(self.ty(value)).zip(0..).map(field).collect()
    }

    /// Makes `value` stand for an instruction or a parameter of the input.
    pub fn replace(&self, id: InstId, value: Value) {
        let placeholders = self.tables().replacements[id];
        if let Some(placeholders) = placeholders {
            for (placeholder, part) in self.parts(placeholders).into_iter().zip(self.parts(value)) {
                self.redirect(placeholder.as_local().expect("a placeholder"), part);
            }
        } else {
            self.redirect(id, value);
        }
    }

    fn redirect(&self, id: InstId, value: Value) {
        let value = resolve(&mut self.tables().replacements, value);
        // In code that never runs, a value may be defined as itself.
        let value = if value == id.into() { self.module.poison(self.ty(value)) } else { value };
        let is_bundle = matches!(self.stand_in(value), Some(StandIn::Bundle | StandIn::Mask));
        let mut tables = self.tables();
        *tables.replacements.grow_to(id) = Some(value);
        tables.has_stale_operands |= !is_bundle;
    }

    fn apply_replacements(&self) {
        let (mut f, mut tables) = (self.f_mut(), self.tables());
        let stale = if tables.has_stale_operands { f.inst_capacity() } else { 0 };
        let (function, replacements): (&mut Function, _) = (&mut f, &mut tables.replacements);
        for id in (0..stale).map(InstId::new) {
            let mut is_stale = false;
            function.for_each_operand(id, |operand| {
                is_stale |= matches!(replacements.get(operand.local_index()), Some(Some(_)))
            });
            if is_stale {
                for operand in function.operands_mut(id) {
                    *operand = resolve(replacements, *operand);
                }
            }
        }
        let mut records = std::mem::take(&mut f.notes.debug_records);
        for value in records.values_mut().flatten().flat_map(|record| record.values_mut()) {
            *value = resolve(&mut tables.replacements, *value);
            if tables.stand_in(*value).is_some() {
                *value = self.module.poison(f.type_of(self.module, *value));
            }
        }
        f.notes.debug_records = records;
    }
}

/// Follows replacements to their end, and shortens the path.
#[inline]
pub fn resolve(replacements: &mut IdVec<InstId, Option<Value>>, value: Value) -> Value {
    let step = |replacements: &IdVec<InstId, Option<Value>>, value: Value| *replacements.at(value.as_local()?)?;
    let mut end = value;
    while let Some(next) = step(replacements, end) {
        end = next;
    }
    let mut at = value;
    while at != end
        && let Some(id) = at.as_local()
    {
        at = replacements[id].replace(end).unwrap_or(end);
    }
    end
}
