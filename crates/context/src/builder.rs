//! Adds instructions, once they are seen to make sense. Where all operands are constants, it may give a constant instead.
//!
//! What is checked is what LLVM asserts as it builds. The rest, such as whether a definition dominates its uses, cannot be
//! known until the module is done, and is left to the verifier.

use ir::attribute::AttrSlot;
use ir::{
    Access, Align, AllocaKind, AttrKind, AttrListId, AttrSet, Attribute, BlockId, Bundle, CallId, CallSite, Flags,
    Global, GlobalId, GlobalKind, Id, InstId, Linkage, MdId, MdKind, Op, Ordering, RmwOp, SyncScope, TailKind, Type,
    UnnamedAddr, Value, Variable,
};
use smallvec::SmallVec;

use crate::{Context, KnownIntrinsic, Misuse, ModuleId, Position, Result};

/// Where the next instruction goes, and what is attached to it.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    /// With none, instructions are made and put nowhere.
    pub position: Option<Position>,
    pub location: Option<MdId>,
    /// The `!fpmath` of arithmetic on floats.
    pub accuracy: Option<MdId>,
}

pub struct Builder<'c> {
    pub context: &'c mut Context,
    cursor: Cursor,
    last_added: Option<InstId>,
}

/// What any kind of call has.
pub struct Call<'a> {
    pub signature: Type,
    pub callee: Value,
    pub args: &'a [Value],
    pub bundles: &'a [(&'a [u8], &'a [Value])],
}

impl<'c> Builder<'c> {
    pub fn new(context: &'c mut Context, cursor: Cursor) -> Self {
        Self { context, cursor, last_added: None }
    }

    pub fn last_added(&self) -> Option<InstId> {
        self.last_added
    }

    /// Adds an instruction as it stands.
    pub fn add(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Result<InstId> {
        if let Some(position) = self.cursor.position {
            self.context.expect_position(position)?;
        }
        let id = self.context.create_inst(op, flags, ty, operands);
        self.context.insts[id].location = self.cursor.location;
        if let Some(position) = self.cursor.position {
            self.context.link_inst(id, position);
        }
        Ok(*self.last_added.insert(id))
    }

    fn plain(&mut self, op: Op, ty: Type, operands: &[Value]) -> Result<Value> {
        self.add(op, Flags::empty(), ty, operands).map(Value::from)
    }

    pub fn position(&self) -> Result<Position> {
        let position = self.cursor.position.ok_or_else(|| Misuse::new("the builder has no position"))?;
        self.context.expect_position(position).map(|()| position)
    }

    pub fn module(&self) -> Result<ModuleId> {
        self.context
            .module_of(self.position()?.block.into())
            .ok_or_else(|| Misuse::new("the builder's block is in no module"))
    }

    /// Any computation with no effect but a cast.
    pub fn operation(&mut self, op: Op, flags: Flags, operands: &[Value]) -> Result<Value> {
        self.compute(op, flags, Type::VOID, operands)
    }

    /// Gives the value itself if it has the type already.
    pub fn cast(&mut self, op: Op, value: Value, ty: Type) -> Result<Value> {
        if self.context.type_of(value) == ty { Ok(value) } else { self.compute(op, Flags::empty(), ty, &[value]) }
    }

    /// Extends or truncates an integer or a float, or each lane of a vector.
    pub fn resize(&mut self, value: Value, ty: Type, widen: Op) -> Result<Value> {
        let types = &self.context.store.types;
        let narrow = if widen == Op::FpExt { Op::FpTrunc } else { Op::Trunc };
        let op = match types.scalar_bits(self.context.type_of(value)).cmp(&types.scalar_bits(ty)) {
            std::cmp::Ordering::Less => widen,
            std::cmp::Ordering::Equal => Op::Bitcast,
            std::cmp::Ordering::Greater => narrow,
        };
        self.cast(op, value, ty)
    }

    fn compute(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Result<Value> {
        let context = &mut *self.context;
        let ty = context.check_operation(op, ty, operands)?;
        if operands.iter().all(|&operand| context.is_constant(operand))
            && let Some(folded) = context.fold(op, flags, ty, operands)
            && context.within_limit(folded).is_ok()
        {
            return Ok(folded);
        }
        let id = self.add(op, flags, ty, operands)?;
        if let (Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FNeg | Op::FCmp(_), Some(_)) =
            (op, self.cursor.accuracy)
        {
            self.context.insts[id].attach(MdKind::FPMATH, self.cursor.accuracy);
        }
        Ok(id.into())
    }

    pub fn extract_value(&mut self, aggregate: Value, index: u32) -> Result<Value> {
        self.operation(Op::ExtractValue, Flags::empty(), &[aggregate, self.index(index)])
    }

    pub fn insert_value(&mut self, aggregate: Value, part: Value, index: u32) -> Result<Value> {
        self.operation(Op::InsertValue, Flags::empty(), &[aggregate, part, self.index(index)])
    }

    /// The address of a field of the struct at `base`.
    pub fn field_address(&mut self, ty: Type, base: Value, index: u32) -> Result<Value> {
        self.operation(
            Op::Gep(ty),
            Flags::INBOUNDS | Flags::NSW | Flags::NUW,
            &[base, self.index(0), self.index(index)],
        )
    }

    fn index(&self, index: u32) -> Value {
        self.context.store.int(Type::I32, index.into())
    }

    /// Its entries come with [`Context::add_incoming`].
    pub fn phi(&mut self, ty: Type) -> Result<Value> {
        self.context.expect_value_type(ty)?;
        self.plain(Op::Phi, ty, &[])
    }
}

/// Memory.
impl Builder<'_> {
    fn layout(&mut self, ty: Type) -> Result<ir::Layout> {
        let (types, copy) = self.context.measured_in(self.module()?, ty)?;
        types
            .layout(copy)
            .ok_or_else(|| Misuse::new(format_args!("a type nests past the limit of {}", ir::MAX_NESTING)))
    }

    pub fn alloca(&mut self, ty: Type, count: Option<Value>) -> Result<Value> {
        let count = count.unwrap_or(self.context.store.int(Type::I32, 1));
        require!(self.context.type_of(count).is_int(), "the count of an `alloca` must be an integer");
        let op = Op::Alloca(ty, self.layout(ty)?.preferred, AllocaKind::default());
        self.plain(op, Type::ptr(self.context.modules[self.module()?].layout.alloca_space), &[count])
    }

    pub fn load(&mut self, ty: Type, pointer: Value) -> Result<Value> {
        self.context.expect_pointer(pointer, "the address")?;
        let access = Access::plain(self.layout(ty)?.align);
        self.plain(Op::Load(access), ty, &[pointer])
    }

    pub fn store(&mut self, value: Value, pointer: Value) -> Result<Value> {
        self.context.expect_pointer(pointer, "the address")?;
        let access = Access::plain(self.layout(self.context.type_of(value))?.align);
        self.plain(Op::Store(access), Type::VOID, &[value, pointer])
    }

    fn atomic_access(&mut self, pointer: Value, ty: Type, ordering: Ordering, scope: SyncScope) -> Result<Access> {
        self.context.expect_pointer(pointer, "the address")?;
        require!(!matches!(ordering, Ordering::NotAtomic | Ordering::Unordered), "it must be at least `monotonic`");
        let (types, copy) = self.context.measured_in(self.module()?, ty)?;
        Ok(Access { align: Align::covering(types.store_size(copy)), ordering, scope })
    }

    pub fn read_modify_write(
        &mut self,
        operator: RmwOp,
        [pointer, value]: [Value; 2],
        ordering: Ordering,
        scope: SyncScope,
    ) -> Result<Value> {
        let ty = self.context.type_of(value);
        let access = self.atomic_access(pointer, ty, ordering, scope)?;
        self.plain(Op::AtomicRmw(access, operator), ty, &[pointer, value])
    }

    pub fn compare_exchange(
        &mut self,
        operands: [Value; 3],
        [success, failure]: [Ordering; 2],
        scope: SyncScope,
    ) -> Result<Value> {
        let [pointer, expected, new] = operands;
        let ty = self.context.type_of(expected);
        self.context.expect(new, ty, "the new value, like the expected one,")?;
        let access = self.atomic_access(pointer, ty, success, scope)?;
        self.plain(Op::CmpXchg(access, failure), self.context.store.types.structure(&[ty, Type::I1], false), &operands)
    }

    /// A private constant with these bytes.
    pub fn string(&mut self, bytes: Vec<u8>, name: &[u8]) -> Result<GlobalId> {
        let (module, initializer) = (self.module()?, self.context.bytes(bytes));
        let variable = Variable { initializer: Some(initializer), constant: true, ..Variable::default() };
        let mut global = Global::new(name.into(), self.context.type_of(initializer), GlobalKind::Variable(variable));
        (global.linkage, global.unnamed_addr, global.align) =
            (Linkage::Private, Some(UnnamedAddr::Global), Some(Align::ONE));
        self.context.add_global(module, global)
    }

    /// `llvm.memcpy`, `llvm.memmove` or `llvm.memset`. Each pointer among the first two arguments may have an alignment.
    pub fn block_operation(&mut self, name: &str, args: [Value; 3], alignments: [Option<Align>; 2]) -> Result<InstId> {
        let mut overloads = Vec::from(args.map(|arg| self.context.type_of(arg)));
        if name == "llvm.memset" {
            overloads.remove(1);
        }
        let id = self.intrinsic(name, &overloads, &[&args[..], &[Value::FALSE]].concat())?;
        for (index, align) in alignments.into_iter().enumerate() {
            if let Some(align) = align {
                let attribute = Attribute::Int(AttrKind::Align, align.bytes());
                self.context.edit_attributes(id.into(), AttrSlot::Param(index), |set| set.insert(attribute))?;
            }
        }
        Ok(id)
    }

    /// Calls the C library's `malloc` for `count` values of a type.
    pub fn malloc(&mut self, ty: Type, count: Option<Value>) -> Result<InstId> {
        let module = self.module()?;
        // LLVM's own asks for 32 bits of size, which is wrong wherever a pointer is wider.
        let word = Type::int(self.context.modules[module].layout.pointer(0).bits);
        let size = self.context.size_of(ty)?;
        let mut size = self.resize(size, word, Op::ZExt)?;
        if let Some(count) = count {
            let count = self.resize(count, word, Op::ZExt)?;
            size = self.operation(Op::Mul, Flags::empty(), &[count, size])?;
        }
        self.library_call(b"malloc", Type::PTR, size)
    }

    pub fn free(&mut self, pointer: Value) -> Result<InstId> {
        self.context.expect(pointer, Type::PTR, "what is freed")?;
        self.library_call(b"free", Type::VOID, pointer)
    }

    fn library_call(&mut self, name: &[u8], result: Type, arg: Value) -> Result<InstId> {
        let signature = self.context.store.types.function(result, &[self.context.type_of(arg)], false);
        let callee = self.context.declare_function(self.module()?, name, signature)?.into();
        let id = self.call(&Call { signature, callee, args: &[arg], bundles: &[] })?;
        if let Some(site) = &mut self.context.insts[id].site {
            site.tail = TailKind::Tail;
        }
        Ok(id)
    }
}

/// Calls and terminators.
impl Builder<'_> {
    pub fn call(&mut self, call: &Call) -> Result<InstId> {
        self.any_call(Op::Call, call, &[])
    }

    /// `kind` is [`Op::Call`], [`Op::Invoke`] or [`Op::CallBr`].
    pub fn any_call(&mut self, kind: fn(CallId) -> Op, call: &Call, targets: &[BlockId]) -> Result<InstId> {
        let context = &*self.context;
        let Some(signature) = context.store.types.as_function(call.signature) else {
            return Err(Misuse::new(format_args!("{} is no function type", context.spell(call.signature))));
        };
        context.expect_pointer(call.callee, "the callee")?;
        let (wanted, given) = (signature.params.len(), call.args.len());
        require!(
            given == wanted || (signature.variadic && given > wanted),
            "the number of arguments for {} must be {wanted}, but is {given}",
            context.spell(call.signature)
        );
        for (index, (&arg, &ty)) in call.args.iter().zip(&signature.params).enumerate() {
            let own = context.type_of(arg);
            require!(own == ty, "argument {} must be {}, but is {}", index + 1, context.spell(ty), context.spell(own));
        }

        let mut operands: SmallVec<[Value; 8]> = [call.callee].iter().chain(call.args).copied().collect();
        operands.extend(call.bundles.iter().flat_map(|(_, values)| values.iter().copied()));
        operands.extend(targets.iter().map(|&target| target.into()));
        let bundles =
            call.bundles.iter().map(|&(tag, values)| Bundle { tag: tag.into(), len: values.len() as u32 }).collect();
        let id = self.add(kind(CallId::new(0)), Flags::empty(), signature.result, &operands)?;
        self.context.insts[id].site = Some(Box::new(CallSite { bundles, ..CallSite::plain(call.signature, given) }));
        Ok(id)
    }

    /// Calls an intrinsic by its name and the types that it is overloaded on.
    pub fn intrinsic(&mut self, name: &str, overloads: &[Type], args: &[Value]) -> Result<InstId> {
        let Some(intrinsic) = KnownIntrinsic::find(name.as_bytes()) else {
            return Err(Misuse::new(format_args!("`{name}` is no intrinsic whose type is known")));
        };
        let callee = self.context.declare_intrinsic(self.module()?, intrinsic, overloads)?;
        self.call(&Call {
            signature: self.context.store.global(callee).value_type,
            callee: callee.into(),
            args,
            bundles: &[],
        })
    }

    /// A terminator with no result, and with nothing to check yet.
    pub fn leave(&mut self, op: Op, operands: &[Value]) -> Result<Value> {
        self.plain(op, Type::VOID, operands)
    }

    pub fn branch(&mut self, condition: Value, if_true: BlockId, if_false: BlockId) -> Result<Value> {
        self.context.expect(condition, Type::I1, "the condition")?;
        self.leave(Op::CondBr, &[condition, if_true.into(), if_false.into()])
    }
}

/// Completing instructions.
impl Context {
    pub fn add_incoming(&mut self, phi: InstId, value: Value, from: BlockId) -> Result<()> {
        require!(self.insts[phi].op == Op::Phi, "{} is no phi", self.describe(phi.into()));
        self.expect(value, self.insts[phi].ty, "each value of this phi")?;
        self.push_operands(phi, &[value, from.into()]);
        Ok(())
    }

    pub fn add_case(&mut self, switch: InstId, case: Value, target: BlockId) -> Result<()> {
        require!(self.insts[switch].op == Op::Switch, "{} is no `switch`", self.describe(switch.into()));
        require!(self.store.as_int(case).is_some(), "a case must be a number, and {} is none", self.describe(case));
        self.push_operands(switch, &[case, target.into()]);
        Ok(())
    }

    /// Those of a function or a call.
    pub fn attributes(&self, owner: Value) -> Result<AttrListId> {
        let of_function = owner.as_global().and_then(|id| Some(self.store.global(id).as_function()?.attrs));
        let found = of_function.or_else(|| Some(self.insts[owner.as_local()?].site.as_ref()?.attrs));
        found.ok_or_else(|| Misuse::new(format_args!("{} is neither a function nor a call", self.describe(owner))))
    }

    pub fn edit_attributes(&mut self, owner: Value, slot: AttrSlot, change: impl FnOnce(&mut AttrSet)) -> Result<()> {
        const MOST_PARAMS: usize = 1 << 20;
        require!(
            !matches!(slot, AttrSlot::Param(MOST_PARAMS..)),
            "attributes are past the limit of {MOST_PARAMS} parameters"
        );
        let attrs = self.store.attrs.edit(self.attributes(owner)?, slot, change);
        match (owner.as_global().map(|id| &mut self.store.global_mut(id).kind), owner.as_local()) {
            (Some(GlobalKind::Function(header)), _) => header.attrs = attrs,
            (_, Some(call)) if let Some(site) = &mut self.insts[call].site => site.attrs = attrs,
            _ => {}
        }
        Ok(())
    }
}
