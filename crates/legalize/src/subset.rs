//! What is legal. Every instruction of every function passes through here, so the common cases come first.

use ir::fold::gep_offset;
use ir::verify::Census;
use ir::{
    Access, CallConv, Constant, Effects, Function, Global, InstId, Intrinsic, Module, Op, RmwOp, Type, Value,
    ValueKind, VectorType,
};
use target::Target;

use crate::machine::{Capabilities, Handler, Machine};

/// The most fields in a flat struct. Inline assembly has no more outputs than that.
const MAX_FLAT_FIELDS: usize = 64;

/// The legal subset of one machine.
#[derive(Clone, Copy)]
pub struct Subset<'a> {
    pub module: &'a Module,
    pub machine: &'a dyn Machine,
    pub target: Target,
    pub optimize: bool,
    pub word: Type,
    pub word_bits: u32,
    pub can: &'a Capabilities,
}

/// What a function is legalised for, besides its processor.
#[derive(Clone, Copy)]
pub struct Request {
    pub target: Target,
    /// Whether to avoid division by any constant, and to look for the idioms of vector code.
    pub optimize: bool,
}

/// Whether an intrinsic is expanded unless the machine claims it. The others are always the selector's.
#[inline]
pub fn is_computation(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    match intrinsic {
        Expect | ExpectWithProbability | IsConstant | Objectsize | StripInvariantGroup | ThreadlocalAddress => false,
        SsaCopy | EhTypeidFor | Donothing => false,
        MaskedLoad | MaskedStore | MaskedGather | MaskedScatter | MaskedExpandload | MaskedCompressstore => true,
        LoadRelative => true,
        _ => intrinsic.effects() == Effects::None,
    }
}

/// Whether arithmetic on this type is legal, if the type is.
pub fn is_computed_float(ty: Type) -> bool {
    matches!(ty, Type::FLOAT | Type::DOUBLE | Type::X86_FP80)
}

impl<'a> Subset<'a> {
    pub fn new(module: &'a Module, machine: &'a dyn Machine, can: &'a Capabilities, request: Request) -> Self {
        let (Request { target, optimize }, word_bits) = (request, module.types.data_layout().pointer(0).bits);
        Self { module, machine, target, optimize, word: Type::int(word_bits), word_bits, can }
    }

    /// Lists the instructions that are not legal, in order.
    pub fn scan(&self, f: &Function, census: Option<&Census>, illegal: &mut Vec<InstId>) {
        let is_illegal = |id: InstId| !self.has_inst(f, f[id].op, f[id].ty, f.operands(id));
        if let (Some(census), 64) = (census, self.word_bits) {
            return illegal.extend(census.unusual.iter().filter(|&&id| is_illegal(id)));
        }
        for &block in &f.block_order {
            for id in f.insts(block) {
                if !self.has_inst_inline(f, f[id].op, f[id].ty, f.operands(id)) {
                    illegal.push(id);
                }
            }
        }
    }

    /// Whether this is a legal integer other than `i1`.
    #[inline]
    pub fn has_arithmetic(&self, ty: Type) -> bool {
        ty == Type::I32 || ty == self.word || ty == Type::I8 || ty == Type::I16
    }

    #[inline]
    fn has_int(&self, ty: Type) -> bool {
        self.has_arithmetic(ty) || ty == Type::I1
    }

    #[inline]
    pub fn has_type(&self, ty: Type) -> bool {
        ty == Type::PTR || self.has_int(ty) || ty == Type::VOID || !ty.is_aggregate() && self.has_rare_type(ty)
    }

    /// Whether a function may take or return this type as it stands.
    #[inline]
    pub fn passes(&self, ty: Type) -> bool {
        self.has_type(ty) && (self.can.passes_quads || ty != Type::FP128)
    }

    /// The same for a result.
    #[inline]
    pub fn returns(&self, ty: Type) -> bool {
        self.passes(ty) && (ty != Type::X86_FP80 || !self.target.is_windows())
    }

    fn has_rare_type(&self, ty: Type) -> bool {
        match ty.address_space() {
            Some(space) => self.module.types.data_layout().pointer(space).bits == self.word_bits,
            None if ty == Type::X86_FP80 => self.can.has_extended_floats,
            None if ty.is_float() => ty != Type::PPC_FP128,
            None if ty.is_vector() => self.module.types.as_vector(ty).is_some_and(|vector| self.has_vector(vector)),
            None => matches!(ty, Type::LABEL | Type::METADATA | Type::TOKEN),
        }
    }

    fn has_vector(&self, VectorType { lanes, element, scalable }: VectorType) -> bool {
        let bits = u64::from(lanes) * u64::from(element.int_width().or(element.float_width()).unwrap_or(0));
        matches!(element, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE)
            && (bits == 128 || bits == self.can.vector_bits.into())
            && self.can.vector_bits > 0
            && !scalable
    }

    /// Whether a function keeps its parameters, and needs no more.
    #[inline]
    pub fn has_signature(&self, function: &Global) -> bool {
        let conv = function.as_function().map_or(CallConv::C, |header| header.conv);
        let fits = |fields| self.machine.returns_in_registers(conv, fields);
        self.module.types.as_function(function.value_type).is_some_and(|signature| {
            (self.returns(signature.result) || self.flat_fields(signature.result).is_some_and(fits))
                && signature.params.iter().all(|&param| self.passes(param))
        })
    }

    /// Whether a value may be an operand as it stands.
    #[inline(always)]
    pub fn has_value(&self, f: &Function, value: Value) -> bool {
        match value.kind() {
            ValueKind::Local(id) => self.has_type(f[id].ty),
            ValueKind::SmallInt { width, .. } => self.has_int(Type::int(width)),
            ValueKind::Global(_) | ValueKind::Block(_) => true,
            _ => value == Value::NULL || self.has_constant(value) && self.has_type(self.module.type_of(value)),
        }
    }

    /// Like [`Self::has_value`], for an operand whose type is known to be legal.
    #[inline(always)]
    pub fn has_operand(&self, value: Value) -> bool {
        !matches!(value.kind(), ValueKind::Constant(_)) || value == Value::NULL || self.has_constant(value)
    }

    #[inline(never)]
    fn has_constant(&self, value: Value) -> bool {
        match self.module.constant(value) {
            Some(Constant::Expr(expr)) => match (expr.op, &*expr.operands) {
                (Op::IntToPtr, &[address]) => {
                    self.has_type(expr.ty)
                        && self.module.type_of(address) == self.word
                        && self.module.as_i64(address).is_some()
                }
                (Op::Gep(source), [base, indices @ ..]) if expr.ty.is_ptr() && base.as_global().is_some() => {
                    gep_offset(self.module, source, indices, 0).is_some_and(|offset| i32::try_from(offset).is_ok())
                }
                _ => false,
            },
            Some(Constant::Aggregate(ty, _) | Constant::Splat(ty, _)) if ty.is_vector() && self.has_type(*ty) => {
                self.module.constant_operands(value).all(|lane| self.is_number(lane))
            }
            Some(Constant::DsoLocalEquivalent(_) | Constant::NoCfi(_) | Constant::PtrAuth(_)) => false,
            _ => true,
        }
    }

    /// Whether an integer or a float is known before linking, or may be anything.
    pub fn is_number(&self, value: Value) -> bool {
        value.is_constant() && !matches!(self.module.constant(value), Some(Constant::Expr(_)))
    }

    /// Arithmetic on vectors is never legal as the input has it. It is added to the function without asking here.
    #[inline(never)]
    pub fn has_inst(&self, f: &Function, op: Op, ty: Type, operands: &[Value]) -> bool {
        self.has_inst_inline(f, op, ty, operands)
    }

    #[inline(always)]
    fn has_inst_inline(&self, f: &Function, op: Op, ty: Type, operands: &[Value]) -> bool {
        let type_of = |index: usize| f.type_of(self.module, operands[index]);
        let plain = || operands.iter().all(|&operand| self.has_operand(operand));
        match op {
            Op::Load(access) if !access.is_atomic() => self.has_type(ty) && self.has_operand(operands[0]),
            Op::Store(access) if !access.is_atomic() => self.has_value(f, operands[0]) && self.has_operand(operands[1]),
            Op::Br | Op::Unreachable | Op::Fence(..) => true,
            Op::CondBr | Op::IndirectBr => self.has_operand(operands[0]),
            Op::Gep(_) => {
                let is_index = |&index: &Value| match index.kind() {
                    ValueKind::SmallInt { width, .. } => self.has_arithmetic(Type::int(width)),
                    _ => self.has_arithmetic(f.type_of(self.module, index)) && self.has_operand(index),
                };
                ty.is_ptr() && self.has_type(ty) && self.has_operand(operands[0]) && operands[1..].iter().all(is_index)
            }
            Op::Alloca(..) => operands[0].as_small_int().is_some() || type_of(0) == self.word && plain(),
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => {
                for &operand in operands {
                    if !self.has_value(f, operand) {
                        return false;
                    }
                }
                self.has_call(f, f.call_site(call).conv, ty, operands)
            }
            Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::LShr | Op::AShr => self.has_arithmetic(ty) && plain(),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => {
                let is_shift = |divisor: i64| divisor.count_ones() == 1 && op != Op::SRem;
                let avoidable = self
                    .module
                    .as_i64(operands[1])
                    .is_some_and(|divisor| divisor != 0 && (self.optimize || is_shift(divisor)));
                self.has_arithmetic(ty) && !avoidable && plain()
            }
            Op::And | Op::Or | Op::Xor => self.has_int(ty) && plain(),
            Op::ICmp(predicate) => {
                let compared = type_of(0);
                ty == Type::I1
                    && self.has_type(compared)
                    && (compared != Type::I1 || predicate.is_equality())
                    && plain()
            }
            Op::Trunc | Op::ZExt | Op::SExt => self.has_int(ty) && self.has_int(type_of(0)) && plain(),
            Op::Phi | Op::Freeze => self.has_type(ty) && plain(),
            Op::Select => self.has_type(ty) && type_of(0) == Type::I1 && plain(),
            Op::Ret | Op::Resume => operands.is_empty() || self.returns(type_of(0)) && plain(),
            Op::Switch => self.has_arithmetic(type_of(0)) && self.has_operand(operands[0]),
            Op::ExtractValue => operands[0].as_local().is_some_and(|id| self.yields_fields(f, id)),
            Op::LandingPad(_) => self.is_flat(ty),
            _ => {
                self.has_rare_inst(f, op, ty, operands)
                    && (ty != Type::X86_FP80 || self.can.has_extended_floats)
                    && operands.iter().all(|&operand| self.has_value(f, operand))
            }
        }
    }

    fn computes(&self, float: Type) -> bool {
        is_computed_float(float) || (float == Type::HALF && self.can.computes_halves)
    }

    fn converts(&self, float: Type) -> bool {
        is_computed_float(float) || (float == Type::HALF && self.can.converts_halves)
    }

    fn has_rare_inst(&self, f: &Function, op: Op, ty: Type, operands: &[Value]) -> bool {
        let type_of = |index: usize| f.type_of(self.module, operands[index]);
        let is_converted = |ty| ty == Type::I32 || ty == self.word;
        match op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FNeg => self.computes(ty),
            Op::FCmp(_) => self.computes(type_of(0)),
            Op::FpExt | Op::FpTrunc => self.converts(ty) && self.converts(type_of(0)),
            Op::SiToFp => self.computes(ty) && is_converted(type_of(0)),
            Op::FpToSi => is_converted(ty) && self.computes(type_of(0)),
            Op::UiToFp => self.can.converts_unsigned && self.computes(ty) && is_converted(type_of(0)),
            Op::FpToUi => self.can.converts_unsigned && is_converted(ty) && self.computes(type_of(0)),
            Op::PtrToInt => ty == self.word,
            Op::IntToPtr => self.has_type(ty) && type_of(0) == self.word,
            Op::Bitcast if ty.is_vector() || type_of(0).is_vector() => {
                self.has_type(ty) && !ty.is_int() && !type_of(0).is_int()
            }
            Op::Bitcast => self.has_type(ty) && ty.is_int() != type_of(0).is_int(),
            Op::VaArg => self.has_type(ty),
            Op::Load(access) => self.has_atomic(access, ty),
            Op::AtomicRmw(access, update) => {
                (update == RmwOp::Xchg || self.can.atomic_updates.contains(&update)) && self.has_atomic(access, ty)
            }
            Op::Store(access) => self.has_atomic(access, type_of(0)),
            Op::CmpXchg(access, _) => self.has_atomic(access, type_of(1)),
            _ => false,
        }
    }

    fn has_atomic(&self, access: Access, ty: Type) -> bool {
        (ty.is_ptr() || self.has_arithmetic(ty)) && access.align.bytes() >= self.module.types.store_size(ty)
    }

    #[inline(always)]
    fn has_call(&self, f: &Function, conv: CallConv, ty: Type, operands: &[Value]) -> bool {
        match self.intrinsic_of(operands[0]) {
            Some(Intrinsic::Other) if !self.is_target_intrinsic(operands[0]) => false,
            Some(intrinsic) if is_computation(intrinsic) => {
                let first = operands.get(1).map_or(Type::VOID, |&first| f.type_of(self.module, first));
                self.has_computation(intrinsic, ty, first)
            }
            _ => {
                let is_passed = |&operand: &Value| self.passes(f.type_of(self.module, operand));
                self.keeps_result(operands[0], conv, ty)
                    && (self.can.passes_quads || operands.iter().all(is_passed) || self.is_inline(operands[0]))
            }
        }
    }

    /// Whether an intrinsic that computes is legal, given that its arguments are.
    pub fn has_computation(&self, intrinsic: Intrinsic, result: Type, first: Type) -> bool {
        matches!(intrinsic, Intrinsic::UMulWide | Intrinsic::SMulWide)
            || first != Type::I1
                && first.is_scalar()
                && !result.is_vector()
                && (self.has_type(result) || self.is_flat(result))
                && self.machine.has_intrinsic(intrinsic, first)
    }

    #[inline]
    pub fn intrinsic_of(&self, callee: Value) -> Option<Intrinsic> {
        self.module.global(callee.as_global()?).as_function()?.intrinsic
    }

    /// Whether a callee is expanded in line, so that no calling convention applies to it.
    pub fn is_inline(&self, callee: Value) -> bool {
        self.intrinsic_of(callee).is_some() || matches!(self.module.constant(callee), Some(Constant::InlineAsm(_)))
    }

    /// Whether this is a struct of two or more legal fields.
    pub fn is_flat(&self, ty: Type) -> bool {
        self.flat_fields(ty).is_some()
    }

    pub fn flat_fields(&self, ty: Type) -> Option<&'a [Type]> {
        let fields = &self.module.types.as_struct(ty)?.fields;
        ((2..=MAX_FLAT_FIELDS).contains(&fields.len()) && fields.iter().all(|&field| self.has_type(field)))
            .then_some(fields)
    }

    /// Whether a call may yield this type.
    #[inline(always)]
    pub fn keeps_result(&self, callee: Value, conv: CallConv, ty: Type) -> bool {
        self.returns(ty) || (self.has_type(ty) && self.is_inline(callee)) || self.returns_fields(callee, conv, ty)
    }

    /// Whether a call may keep its result as a flat struct.
    #[inline(never)]
    fn returns_fields(&self, callee: Value, conv: CallConv, ty: Type) -> bool {
        self.flat_fields(ty)
            .is_some_and(|fields| self.machine.returns_in_registers(conv, fields) || self.is_inline(callee))
    }

    /// Whether an instruction yields a flat struct, and still will once it is legal.
    pub fn yields_fields(&self, f: &Function, id: InstId) -> bool {
        let (inst, operands) = (&f[id], f.operands(id));
        match inst.op {
            Op::LandingPad(_) => true,
            Op::CmpXchg(access, _) => {
                let compared = f.type_of(self.module, operands[1]);
                self.has_type(compared) && self.has_atomic(access, compared)
            }
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => match self.intrinsic_of(operands[0]) {
                Some(Intrinsic::Other) if self.is_target_intrinsic(operands[0]) => self.is_flat(inst.ty),
                Some(_) => self.has_inst(f, inst.op, inst.ty, operands),
                None => self.returns_fields(operands[0], f.call_site(call).conv, inst.ty),
            },
            _ => false,
        }
    }

    /// Who compiles the callee, if it is one of the target's own intrinsics.
    pub fn handler_of(&self, callee: Value) -> Option<Handler> {
        self.machine.handler_of(&self.module.global(callee.as_global()?).name)
    }

    /// Whether the callee is one of those, and is left to the selector.
    pub fn is_target_intrinsic(&self, callee: Value) -> bool {
        self.handler_of(callee) == Some(Handler::Selector)
    }
}
