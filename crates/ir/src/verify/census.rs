//! One look at each instruction, as a reader appends it, which spares the verifier, the legaliser and the selector a walk each.
//!
//! Nearly all instructions are *plain*: a load, a store, a call, a branch or simple arithmetic, on integers of up to 64 bits
//! and ordinary pointers, with operands that have been read before it. One that is plain is legal on every 64-bit target,
//! and valid if its operands dominate it. The rest are listed, for the whole checks.

use super::Context;
use super::attribute::Owner;
use crate::{
    CallId, Flags, Function, FunctionType, Id, IdVec, InstId, Intrinsic, Module, Op, OpClass, TailKind, Type, Value,
    ValueKind,
};

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub uses: u32,
    /// Two instructions of one epoch are in the same block, and see the same memory.
    pub epoch: u32,
}

/// It describes a body only if that was [in order](Self::is_complete), and only until it is changed.
#[derive(Default)]
pub struct Census {
    pub tallies: IdVec<InstId, Tally>,
    /// The instructions that are not plain, in order. Their operands are counted when they are verified.
    pub unusual: Vec<InstId>,
    /// Every `alloca`.
    pub variables: Vec<InstId>,
    /// Each use by a plain instruction of a value from a block that is neither its own nor the entry: the value, then the user.
    pub(super) distant: Vec<(InstId, InstId)>,
    epoch: u32,
    /// The values before this index are available everywhere, and those from the second on are in the present block.
    pub(super) entry_end: usize,
    block_start: usize,
    finished_blocks: usize,
    /// The last instruction of the present block.
    previous: Option<InstId>,
    is_in_order: bool,
    result: Option<Type>,
}

impl Census {
    /// Starts on a body that has its parameters.
    pub fn start(&mut self, module: &Module, function: &Function) {
        self.tallies.reset(function.params().len(), Tally::default());
        self.unusual.clear();
        self.variables.clear();
        self.distant.clear();
        (self.epoch, self.entry_end, self.block_start, self.finished_blocks) = (1, 0, 0, 0);
        (self.previous, self.is_in_order) = (None, true);
        self.result = module.types.as_function(module.global(function.id).value_type).map(|signature| signature.result);
    }

    /// Leaves it incomplete for any body.
    pub fn forget(&mut self) {
        self.is_in_order = false;
    }

    /// Takes in the instructions that it has not seen yet.
    #[inline]
    pub fn catch_up(&mut self, module: &Module, function: &Function) {
        if self.tallies.len() < function.inst_capacity() {
            self.add_rest(module, function);
        }
    }

    #[inline(never)]
    fn add_rest(&mut self, module: &Module, function: &Function) {
        while self.tallies.len() < function.inst_capacity() {
            self.add_next(module, function);
        }
    }

    #[inline(always)]
    fn add_next(&mut self, module: &Module, function: &Function) {
        let id = InstId::new(self.tallies.len());
        let Some(block) = function.block_of(id) else {
            // A reader leaves a call of a debug intrinsic out of its block. Nothing can use that.
            self.is_in_order &= function[id].ty == Type::VOID;
            return self.tallies.push(Tally::default());
        };
        self.is_in_order &=
            function.block_order.get(self.finished_blocks) == Some(&block) && function.prev(id) == self.previous;
        let inst = &function[id];
        self.add(module, function, inst.op, inst.flags, inst.ty, function.operands(id));
    }

    /// Takes in the next instruction, which has just been appended to the first block that has no terminator.
    #[inline(always)]
    pub fn add(&mut self, module: &Module, function: &Function, op: Op, flags: Flags, ty: Type, operands: &[Value]) {
        let id = InstId::new(self.tallies.len());
        if self.is_plain(Context { module, function }, op, flags, ty, operands) {
            for operand in operands {
                let index = operand.local_index();
                if let Some(tally) = self.tallies.get_mut(index) {
                    tally.uses += 1;
                    if index >= self.entry_end && index < self.block_start {
                        self.distant.push((InstId::new(index), id));
                    }
                }
            }
        } else {
            self.unusual.push(id);
        }
        self.advance(id, op, flags);
    }

    /// The same for one that is known not to be plain, and has no flags.
    #[inline(always)]
    pub fn add_unusual(&mut self, op: Op) {
        let id = InstId::new(self.tallies.len());
        self.unusual.push(id);
        self.advance(id, op, Flags::empty());
    }

    #[inline(always)]
    fn advance(&mut self, id: InstId, op: Op, flags: Flags) {
        self.tallies.push(Tally { uses: 0, epoch: self.epoch });
        self.previous = Some(id);
        match op {
            Op::Load(access) => self.epoch += u32::from(access.is_atomic() || flags.contains(Flags::VOLATILE)),
            Op::Alloca(..) => self.variables.push(id),
            _ if op.class() == OpClass::Memory => self.epoch += 1,
            _ if op.is_terminator() => {
                // The result of an `invoke` does not exist where it unwinds to.
                if self.finished_blocks == 0 {
                    self.entry_end = id.index();
                }
                (self.block_start, self.previous) = (id.index() + 1, None);
                self.finished_blocks += 1;
                self.epoch += 1;
            }
            _ => {}
        }
    }

    #[inline(always)]
    pub(super) fn count_uses(&mut self, operands: &[Value]) {
        for operand in operands {
            if let Some(tally) = self.tallies.get_mut(operand.local_index()) {
                tally.uses += 1;
            }
        }
    }

    /// Whether it has seen the whole body, in which ids rise from each instruction to the next and each block has ended.
    pub fn is_complete(&self, function: &Function) -> bool {
        self.is_in_order
            && self.tallies.len() == function.inst_capacity()
            && self.previous.is_none()
            && self.finished_blocks > 0
            && self.finished_blocks == function.block_order.len()
            && self.finished_blocks == function.block_capacity()
    }

    #[inline(always)]
    fn is_plain(&self, context: Context, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> bool {
        let is_target = |value: Value| value.as_block().is_some_and(|block| block != context.function.entry());
        match (op, operands) {
            (Op::Load(access), &[pointer]) => {
                !access.is_atomic() && is_moved(ty) && self.type_of(context, pointer) == Type::PTR
            }
            (Op::Store(access), &[value, pointer]) => {
                !access.is_atomic()
                    && is_moved(self.type_of(context, value))
                    && self.type_of(context, pointer) == Type::PTR
            }
            (Op::Alloca(element, ..), &[count]) => {
                count.as_small_int().is_some() && ty == Type::PTR && context.is_sized(element)
            }
            (Op::Gep(source), &[base, first, ref rest @ ..]) => {
                ty == Type::PTR
                    && self.type_of(context, base) == Type::PTR
                    && is_arithmetic(self.type_of(context, first))
                    && self.reaches_part(context, source, rest)
            }
            (Op::ICmp(_), &[left, right]) => {
                let compared = self.type_of(context, left);
                (is_arithmetic(compared) || compared == Type::PTR)
                    && self.type_of(context, right) == compared
                    && ty == Type::I1
            }
            (
                Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::LShr | Op::AShr | Op::And | Op::Or | Op::Xor,
                &[left, right],
            ) => is_arithmetic(ty) && self.type_of(context, left) == ty && self.type_of(context, right) == ty,
            (Op::ZExt | Op::SExt, &[source]) => is_narrower(self.type_of(context, source), ty),
            (Op::Trunc, &[source]) => is_narrower(ty, self.type_of(context, source)),
            (Op::PtrToInt, &[source]) => ty == Type::I64 && self.type_of(context, source) == Type::PTR,
            (Op::IntToPtr, &[source]) => ty == Type::PTR && self.type_of(context, source) == Type::I64,
            (Op::Call(site), _) => flags.is_empty() && self.is_plain_call(context, site, ty, operands),
            (Op::Br, &[target]) => is_target(target),
            (Op::CondBr, &[condition, if_true, if_false]) => {
                self.type_of(context, condition) == Type::I1 && is_target(if_true) && is_target(if_false)
            }
            (Op::Ret, []) => self.result == Some(Type::VOID),
            (Op::Ret, &[value]) => {
                self.result.is_some_and(|result| is_moved(result) && self.type_of(context, value) == result)
            }
            (Op::Unreachable, []) => true,
            _ => false,
        }
    }

    /// The type of a value that a plain instruction may use, or else `void`.
    #[inline(always)]
    fn type_of(&self, Context { module, function }: Context, value: Value) -> Type {
        let index = value.local_index();
        if index < self.tallies.len() {
            return function.type_of(module, value);
        }
        match value.kind() {
            ValueKind::SmallInt { width, .. } => Type::int(width),
            _ if value == Value::NULL => Type::PTR,
            ValueKind::Global(id) => match module.global(id) {
                global if global.as_function().is_some_and(|header| header.intrinsic.is_some()) => Type::VOID,
                global => Type::ptr(global.address_space),
            },
            _ => Type::VOID,
        }
    }

    /// Whether the indices after a `getelementptr`'s first, if there is one at most, lead into a type with a size.
    #[inline(always)]
    fn reaches_part(&self, context: Context, source: Type, indices: &[Value]) -> bool {
        match *indices {
            [] => context.is_sized(source),
            [field] if source.is_struct() => match field.kind() {
                ValueKind::SmallInt { width: 32, value } => context.module.types.field(source, value as u64).is_some(),
                _ => false,
            },
            [index] => source.is_array() && context.is_sized(source) && is_arithmetic(self.type_of(context, index)),
            _ => false,
        }
    }

    #[inline(never)]
    fn is_plain_call(&self, context: Context, site: CallId, ty: Type, operands: &[Value]) -> bool {
        let site = context.function.call_site(site);
        let (Some(signature), &[callee, ref args @ ..]) = (context.module.types.as_function(site.signature), operands)
        else {
            return false;
        };
        let is_ordinary = site.bundles.is_empty() && matches!(site.tail, TailKind::None | TailKind::NoTail);
        let gives_result = ty == signature.result && (ty == Type::VOID || is_moved(ty));
        let is_counted = args.len() == site.arg_count as usize && args.len() == signature.params.len();
        if !is_ordinary || !gives_result || !is_counted {
            return false;
        }
        if self.type_of(context, callee) != Type::PTR && !is_plain_copy(context, callee, site.signature, args) {
            return false;
        }
        for (&argument, &param) in args.iter().zip(&signature.params) {
            if self.type_of(context, argument) != param || !is_moved(param) {
                return false;
            }
        }
        context.attributes(site.attrs, site.signature, signature, Owner::Call(args)).is_ok()
    }
}

/// Whether a call is of the usual `llvm.memcpy`, which is by far the commonest intrinsic.
fn is_plain_copy(Context { module, .. }: Context, callee: Value, signature: Type, args: &[Value]) -> bool {
    let Some(global) = callee.as_global().map(|id| module.global(id)) else { return false };
    let is_usual = |signature: &FunctionType| {
        signature.params[..] == [Type::PTR, Type::PTR, Type::I64, Type::I1]
            && signature.result == Type::VOID
            && !signature.variadic
    };
    global.as_function().is_some_and(|header| header.intrinsic == Some(Intrinsic::Memcpy))
        && global.value_type == signature
        && module.types.as_function(signature).is_some_and(is_usual)
        && args.last() == Some(&Value::FALSE)
}

#[inline(always)]
fn is_arithmetic(ty: Type) -> bool {
    ty == Type::I32 || ty == Type::I64 || ty == Type::I8 || ty == Type::I16
}

/// Whether a plain instruction may load, store or pass a type.
#[inline(always)]
fn is_moved(ty: Type) -> bool {
    ty == Type::PTR || is_arithmetic(ty) || matches!(ty, Type::I1 | Type::FLOAT | Type::DOUBLE)
}

#[inline(always)]
fn is_narrower(narrow: Type, wide: Type) -> bool {
    (is_arithmetic(narrow) || narrow == Type::I1) && is_arithmetic(wide) && narrow.int_width() < wide.int_width()
}
