//! Instructions, other than calls. The operands of each go on the parser's stack.

use ir::{
    Access, Align, AllocaKind, Flags, FloatPredicate, IntPredicate, Op, Ordering, RmwOp, SyncScope, TailKind, Type,
    TypeData, Value, VectorType, spelling,
};

use super::body::Destination;
use super::{Parser, Result};

/// An instruction, but for its operands.
pub type Head = (Op, Flags, Type);

const PLAIN: Access = Access::plain(Align::ONE);

/// The opcode of a keyword, with a stand-in for the detail that is still to be read.
#[inline(always)]
pub fn opcode(word: &[u8]) -> Option<Op> {
    Some(match word {
        b"load" => Op::Load(PLAIN),
        b"store" => Op::Store(PLAIN),
        b"getelementptr" => Op::Gep(Type::VOID),
        b"br" => Op::Br,
        b"call" | b"tail" | b"musttail" | b"notail" => Op::Call(ir::Id::new(0)),
        b"invoke" => Op::Invoke(ir::Id::new(0)),
        b"callbr" => Op::CallBr(ir::Id::new(0)),
        b"alloca" => Op::Alloca(Type::VOID, Align::ONE, AllocaKind::default()),
        b"icmp" => Op::ICmp(IntPredicate::Eq),
        b"fcmp" => Op::FCmp(FloatPredicate::False),
        b"cmpxchg" => Op::CmpXchg(PLAIN, Ordering::NotAtomic),
        b"atomicrmw" => Op::AtomicRmw(PLAIN, RmwOp::Xchg),
        b"fence" => Op::Fence(Ordering::NotAtomic, SyncScope::SYSTEM),
        b"landingpad" => Op::LandingPad(false),
        b"catchswitch" => Op::CatchSwitch(false),
        b"param" => return None,
        _ => return Op::from_keyword(word),
    })
}

impl Parser<'_> {
    /// `None` for a call that only carries debug info.
    #[inline(never)]
    pub(super) fn instruction(&mut self, out: &mut Destination) -> Result<Option<Head>> {
        let at = self.at;
        let word = self.word();
        let Some(op) = opcode(word) else {
            self.seek(at);
            return self.old_instruction(out).map(Some);
        };
        let head = match op {
            Op::Load(_) => self.load()?,
            Op::Store(_) => self.store()?,
            Op::Br => self.branch()?,
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => {
                let tail = match word {
                    b"tail" => TailKind::Tail,
                    b"musttail" => TailKind::MustTail,
                    b"notail" => TailKind::NoTail,
                    _ => TailKind::None,
                };
                return self.call(out, op, tail);
            }
            Op::Alloca(..) => self.alloca()?,
            _ if op.is_pure() => {
                let flags = self.flags(spelling::flags_of(op));
                let op = self.predicate(op)?;
                let (op, ty) = self.computation(op)?;
                (op, flags, ty)
            }
            _ => self.rarer_instruction(out, op)?,
        };
        Ok(Some(head))
    }

    /// Any of these flags, in any order.
    #[inline(always)]
    pub(super) fn flags(&mut self, words: &[(&str, u64)]) -> Flags {
        let mut bits = 0;
        while !words.is_empty()
            && self.next >= b'a'
            && self.second() >= b'a'
            && let Some(flag) = self.eat_keyword(|word| spelling::meaning(words, word))
        {
            bits |= flag;
        }
        Flags::from_bits_retain(bits as u16)
    }

    /// Completes a comparison, and leaves any other opcode as it is.
    #[inline(always)]
    pub(super) fn predicate(&mut self, op: Op) -> Result<Op> {
        match op {
            Op::ICmp(_) => {
                self.keyword("a comparison, such as `eq` or `slt`", IntPredicate::from_keyword).map(Op::ICmp)
            }
            Op::FCmp(_) => self.keyword("a comparison, such as `oeq`", FloatPredicate::from_keyword).map(Op::FCmp),
            _ => Ok(op),
        }
    }

    /// The operands of an instruction or a constant expression that has no effect. Returns its opcode and its type.
    pub(super) fn computation(&mut self, op: Op) -> Result<(Op, Type)> {
        if let Op::Gep(_) = op {
            return self.element_pointer();
        }
        let (at, types) = (self.at, &self.module.types);
        let first = self.operand()?;
        let ty = match op {
            Op::FNeg | Op::Freeze => first,
            _ if op.is_cast() => {
                self.expect_word("to")?;
                let ty = self.ty()?;
                return Ok((
                    if self.saw_typed_pointer && op == Op::Bitcast { self.old_bitcast(first, ty) } else { op },
                    ty,
                ));
            }
            Op::ICmp(_) | Op::FCmp(_) => {
                self.second_operand(first)?;
                if first.is_vector() { types.with_scalar(first, Type::I1) } else { Type::I1 }
            }
            _ if op.is_binary() => {
                self.second_operand(first)?;
                return Ok((if first.is_int() { op } else { super::old::arithmetic(op, types.scalar(first)) }, first));
            }
            Op::Select => {
                let ty = self.next_operand()?;
                self.next_operand().map(|_| ty)?
            }
            Op::ExtractElement => {
                self.next_operand()?;
                self.vector(at, first)?.element
            }
            Op::InsertElement => {
                self.next_operand()?;
                self.next_operand().map(|_| first)?
            }
            Op::ShuffleVector => {
                self.next_operand()?;
                let (mask_at, mask) = (self.at, self.next_operand()?);
                let element = self.vector(at, first)?.element;
                types.intern(TypeData::Vector(VectorType { element, ..self.vector(mask_at, mask)? }))
            }
            Op::InsertValue => {
                self.next_operand()?;
                self.field_indices(first).map(|_| first)?
            }
            _ => self.field_indices(first)?,
        };
        Ok((op, ty))
    }

    /// An operand after a comma.
    fn next_operand(&mut self) -> Result<Type> {
        self.expect(b',')?;
        self.operand()
    }

    /// An operand of the same type as the first, which only a constant expression writes again.
    #[inline(always)]
    fn second_operand(&mut self, ty: Type) -> Result<()> {
        self.expect(b',')?;
        if !self.sees_locals {
            let (at, second) = (self.at, self.ty()?);
            if second != ty {
                return Err(self.error(at, format!("both operands must have type {}", self.show(ty))));
            }
        }
        self.operand_of(ty)
    }

    fn vector(&self, at: usize, ty: Type) -> Result<VectorType> {
        self.module
            .types
            .as_vector(ty)
            .ok_or_else(|| self.error(at, format!("expected a vector, not {}", self.show(ty))))
    }

    /// The indices of `extractvalue` or `insertvalue`. Returns the type that they lead to.
    pub(super) fn field_indices(&mut self, mut ty: Type) -> Result<Type> {
        let types = &self.module.types;
        self.expect(b',')?;
        loop {
            let at = self.at;
            let index: u32 = self.number()?;
            let is_inside = ty.is_aggregate() && Some(index.into()) < types.element_count(ty);
            let element = if is_inside { types.element(ty, index.into()) } else { None };
            ty = element.ok_or_else(|| self.error(at, format!("{} has no field {index}", self.show(ty))))?;
            self.scratch.operands.push(self.module.int(Type::I32, index.into()));
            if !self.more() {
                return Ok(ty);
            }
        }
    }

    #[inline(always)]
    fn element_pointer(&mut self) -> Result<(Op, Type)> {
        let (source, mut ty) = self.accessed_type()?;
        self.operand_of(ty)?;
        while self.more() {
            // Before LLVM 19 this hint stood before an index.
            self.eat_word("inrange");
            let index = self.operand()?;
            if index.is_vector() && ty.is_ptr() {
                ty = self.module.types.with_scalar(index, ty);
            }
        }
        Ok((Op::Gep(source), ty))
    }

    /// The type that a `load` or a `getelementptr` reaches, and that of its pointer.
    #[inline(always)]
    fn accessed_type(&mut self) -> Result<(Type, Type)> {
        let at = self.at;
        let ty = self.ty()?;
        if self.eat(b',') { Ok((ty, self.ty()?)) } else { self.implied_type(at) }
    }

    #[inline(always)]
    pub(super) fn load(&mut self) -> Result<Head> {
        let (is_atomic, flags) = (self.eat_word("atomic"), self.volatile());
        let at = self.at;
        let (ty, pointer) = self.accessed_type()?;
        self.operand_of(pointer)?;
        Ok((Op::Load(self.access(at, ty, is_atomic)?), flags, ty))
    }

    #[inline(always)]
    pub(super) fn store(&mut self) -> Result<Head> {
        let (is_atomic, flags) = (self.eat_word("atomic"), self.volatile());
        let at = self.at;
        let ty = self.operand()?;
        self.expect(b',')?;
        self.operand()?;
        Ok((Op::Store(self.access(at, ty, is_atomic)?), flags, Type::VOID))
    }

    #[inline(always)]
    fn volatile(&mut self) -> Flags {
        if self.eat_word("volatile") { Flags::VOLATILE } else { Flags::empty() }
    }

    /// What follows the pointer of a load or a store of the type at `at`.
    #[inline(always)]
    fn access(&mut self, at: usize, ty: Type, is_atomic: bool) -> Result<Access> {
        let (scope, ordering) = if is_atomic { self.synchronisation()? } else { (PLAIN.scope, PLAIN.ordering) };
        let align = match self.trailing_alignment()? {
            Some(align) => align,
            None if is_atomic => return Err(self.error(at, "an atomic load or store needs an `align`")),
            None => self.module.types.align_of(ty),
        };
        Ok(Access { align, ordering, scope })
    }

    #[inline(always)]
    fn trailing_alignment(&mut self) -> Result<Option<Align>> {
        if !self.more() {
            return Ok(None);
        }
        self.expect_word("align")?;
        self.alignment_or_zero()
    }

    /// An alignment, or the zero that once stood for the default.
    #[inline(always)]
    pub(super) fn alignment_or_zero(&mut self) -> Result<Option<Align>> {
        if self.eat_word("0") { Ok(None) } else { self.alignment().map(Some) }
    }

    fn synchronisation(&mut self) -> Result<(SyncScope, Ordering)> {
        let at = self.at;
        let scope = if self.eat_word("syncscope") {
            let name = self.in_parens(Self::string)?;
            self.module.sync_scope(&name).ok_or_else(|| self.error(at, "scopes are past the limit of 65,536"))?
        } else if self.eat_word("singlethread") {
            SyncScope::SINGLE_THREAD
        } else {
            SyncScope::SYSTEM
        };
        Ok((scope, self.keyword("an ordering, such as `seq_cst`", ordering)?))
    }

    #[inline(always)]
    fn alloca(&mut self) -> Result<Head> {
        let kind = AllocaKind { inalloca: self.eat_word("inalloca"), swifterror: self.eat_word("swifterror") };
        let (ty, count, align, space) = self.allocation()?;
        self.scratch.operands.push(count);
        let align = align.unwrap_or_else(|| self.module.types.layout(ty).map_or(Align::ONE, |layout| layout.preferred));
        Ok((Op::Alloca(ty, align, kind), Flags::empty(), Type::ptr(space)))
    }

    /// A type, and then a count, an alignment and an address space, of which each may be left out.
    #[inline(always)]
    pub(super) fn allocation(&mut self) -> Result<(Type, Value, Option<Align>, u32)> {
        let ty = self.ty()?;
        let (mut count, mut align, mut space) = (None, None, None);
        while space.is_none() && self.more() {
            if self.eat_word("align") {
                align = self.alignment_or_zero()?;
            } else if self.sees("addrspace") || count.is_some() || align.is_some() {
                space = Some(self.address_space()?.ok_or_else(|| self.expected("`align` or `addrspace`"))?);
            } else {
                count = Some(self.typed_value()?.1);
            }
        }
        Ok((ty, count.unwrap_or(const { Value::small_int(32, 1).unwrap() }), align, space.unwrap_or(0)))
    }

    #[inline(always)]
    fn branch(&mut self) -> Result<Head> {
        if self.sees("label") {
            self.block_operand()?;
            return Ok((Op::Br, Flags::empty(), Type::VOID));
        }
        self.operand()?;
        for _ in 0..2 {
            self.expect(b',')?;
            self.block_operand()?;
        }
        Ok((Op::CondBr, Flags::empty(), Type::VOID))
    }

    /// `label %name`
    #[inline]
    pub(super) fn block_operand(&mut self) -> Result<()> {
        self.expect_word("label")?;
        self.operand_of(Type::LABEL)
    }

    /// `[label %name, ...]`
    pub(super) fn block_list(&mut self) -> Result<()> {
        self.expect(b'[')?;
        self.list(b']', Self::block_operand)
    }

    #[inline(never)]
    fn rarer_instruction(&mut self, out: &mut Destination, mut op: Op) -> Result<Head> {
        let flags = self.flags(spelling::flags_of(op));
        let mut ty = Type::VOID;
        match op {
            Op::Phi => ty = self.phi()?,
            Op::Ret => self.ret(out)?,
            Op::Switch => self.switch()?,
            Op::Resume => drop(self.operand()?),
            Op::IndirectBr => {
                self.operand()?;
                self.expect(b',')?;
                self.block_list()?;
            }
            Op::VaArg => {
                self.operand()?;
                self.expect(b',')?;
                ty = self.ty()?;
            }
            Op::Fence(..) => op = self.synchronisation().map(|(scope, ordering)| Op::Fence(ordering, scope))?,
            Op::CmpXchg(..) => return self.compare_exchange(out, flags),
            Op::AtomicRmw(..) => {
                let operation = self.keyword("an operation, such as `add` or `xchg`", RmwOp::from_keyword)?;
                self.operand()?;
                ty = self.next_operand()?;
                let (scope, ordering) = self.synchronisation()?;
                op = Op::AtomicRmw(Access { align: self.atomic_alignment(ty)?, ordering, scope }, operation);
            }
            Op::LandingPad(_) => (op, ty) = self.landing_pad()?,
            Op::CatchPad | Op::CleanupPad | Op::CatchSwitch(_) | Op::CatchRet | Op::CleanupRet => {
                (op, ty) = self.funclet(op)?;
            }
            _ => {}
        }
        Ok((op, flags, ty))
    }

    fn phi(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        let mut has_more = self.next == b'[';
        while has_more {
            self.expect(b'[')?;
            self.operand_of(ty)?;
            self.expect(b',')?;
            self.operand_of(Type::LABEL)?;
            self.expect(b']')?;
            has_more = self.more();
        }
        Ok(ty)
    }

    fn ret(&mut self, out: &mut Destination) -> Result<()> {
        let ty = self.ty()?;
        if ty != Type::VOID {
            self.operand_of(ty)?;
            if self.more() {
                self.several_results(out)?;
            }
        }
        Ok(())
    }

    fn switch(&mut self) -> Result<()> {
        self.operand()?;
        self.expect(b',')?;
        self.block_operand()?;
        self.expect(b'[')?;
        while !self.eat(b']') {
            self.operand()?;
            self.expect(b',')?;
            self.block_operand()?;
        }
        Ok(())
    }

    fn compare_exchange(&mut self, out: &mut Destination, flags: Flags) -> Result<Head> {
        self.operand()?;
        let ty = self.next_operand()?;
        self.next_operand()?;
        let (scope, success) = self.synchronisation()?;
        let failure = self.eat_keyword(ordering);
        let access = Access { align: self.atomic_alignment(ty)?, ordering: success, scope };
        let pair = self.module.types.structure(&[ty, Type::I1], false);
        Ok(match failure {
            Some(failure) if !self.exchanges_without_flag => (Op::CmpXchg(access, failure), flags, pair),
            _ => self.exchange_without_flag(out, access, flags, ty, pair),
        })
    }

    fn atomic_alignment(&mut self, ty: Type) -> Result<Align> {
        Ok(self.trailing_alignment()?.unwrap_or_else(|| Align::covering(self.module.types.store_size(ty))))
    }

    fn landing_pad(&mut self) -> Result<(Op, Type)> {
        let ty = self.ty()?;
        // Before LLVM 3.7 each pad named the personality, which the function's header now has.
        if self.eat_word("personality") {
            self.typed_value()?;
        }
        let is_cleanup = self.eat_word("cleanup");
        loop {
            let (at, is_filter) = (self.at, self.eat_word("filter"));
            if !is_filter && !self.eat_word("catch") {
                return Ok((Op::LandingPad(is_cleanup), ty));
            }
            if self.operand()?.is_array() != is_filter {
                return Err(self.error(at, "a `filter` takes an array, and a `catch` takes anything else"));
            }
        }
    }

    /// The instructions of Windows's exception handling, which all start with a pad.
    fn funclet(&mut self, op: Op) -> Result<(Op, Type)> {
        let is_return = matches!(op, Op::CatchRet | Op::CleanupRet);
        self.expect_word(if is_return { "from" } else { "within" })?;
        self.operand_of(Type::TOKEN)?;
        let op = match op {
            Op::CatchRet => self.expect_word("to").and_then(|()| self.block_operand()).map(|()| op)?,
            Op::CleanupRet => self.unwind_target().map(|_| op)?,
            Op::CatchSwitch(_) => self.block_list().and_then(|()| self.unwind_target()).map(Op::CatchSwitch)?,
            _ => {
                self.expect(b'[')?;
                self.list(b']', |parser| parser.ty().and_then(|ty| parser.argument(ty))).map(|()| op)?
            }
        };
        Ok((op, if is_return { Type::VOID } else { Type::TOKEN }))
    }

    /// Returns whether the target is a block, and not the caller.
    fn unwind_target(&mut self) -> Result<bool> {
        self.expect_word("unwind")?;
        if self.eat_word("to") {
            self.expect_word("caller").map(|()| false)
        } else {
            self.block_operand().map(|()| true)
        }
    }
}

fn ordering(word: &[u8]) -> Option<Ordering> {
    Ordering::from_keyword(word).filter(|&ordering| ordering != Ordering::NotAtomic)
}
