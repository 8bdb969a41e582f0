//! Runs the instructions of one function.

use smallvec::SmallVec;

use super::bytes::{Byte, Codec};
use super::memory::{Kind, Life, Manner, Pointer};
use super::promise::Promises;
use super::stop::{Exit, Fault};
use super::{Interpreter, any_part, is_defined};
use crate::fold::{Folder, gep_offset};
use crate::{
    Align, ApInt, AttrKind, BlockId, Constant, Flags, Function, GlobalId, IdVec, InstId, Intrinsic, MdKind, Module, Op,
    Type, Value,
};

/// Every whole number up to this is a `float`.
const MAX_WHOLE_FLOAT: f64 = (1 << 24) as f64;

type Values = SmallVec<[Value; 4]>;

/// A call in progress.
pub(super) struct Frame<'a> {
    pub f: &'a Function,
    pub folder: Folder<'a>,
    /// The height of the stack below its slots.
    pub stack_base: usize,
    values: IdVec<InstId, Value>,
    /// The slots that have a `lifetime.start`, and so are not alive before it.
    marked_slots: Vec<Value>,
    /// How many edges have been taken since an instruction that is not pure ran, or a phi changed.
    idle_edges: usize,
    /// The pad of the funclet that is running.
    funclet: Option<InstId>,
}

impl<'a> Frame<'a> {
    pub fn new(module: &'a Module, f: &'a Function, args: &[Value], stack_base: usize) -> Self {
        let mut values = IdVec::default();
        values.reset(f.inst_capacity(), Value::NULL);
        for (param, &arg) in f.params().zip(args) {
            values[param] = arg;
        }
        let starts = f.all_insts().filter(|&id| f.intrinsic(module, id) == Some(Intrinsic::LifetimeStart));
        let marked_slots = starts.filter_map(|start| f.args(start).last().copied()).collect();
        Self { f, folder: Folder::new(module, f.id), stack_base, values, marked_slots, idle_edges: 0, funclet: None }
    }
}

enum Step {
    Next(InstId),
    Return(Value),
}

impl Interpreter<'_> {
    pub(super) fn current_call(&self) -> usize {
        *self.calls.last().expect("a function is running")
    }

    pub(super) fn walk(&mut self, mut frame: Frame<'_>) -> Result<Value, Exit> {
        let f = frame.f;
        let mut id = f.first(f.entry()).expect("a block is not empty");
        loop {
            let mut step = self.step(&mut frame, id);
            if let Err(Exit::Jumped { point, result }) = step
                && self.jump_points[point].caller == self.current_call()
            {
                self.return_again(point);
                step = self.finish(&mut frame, self.jump_points[point].inst, result);
            }
            match step {
                Ok(Step::Next(next)) => id = next,
                Ok(Step::Return(result)) => return Ok(result),
                Err(exit @ (Exit::Unwound | Exit::Jumped { .. })) => return Err(exit),
                Err(exit) => {
                    self.culprit.get_or_insert((f.id, f[id].op));
                    return Err(exit);
                }
            }
        }
    }

    fn step(&mut self, frame: &mut Frame<'_>, id: InstId) -> Result<Step, Exit> {
        self.steps += 1;
        if self.steps > self.max_steps {
            return Err(Exit::StepLimit);
        }
        let (f, op) = (frame.f, frame.f[id].op);
        let operands: Values = f.operands(id).iter().map(|&it| self.value(frame, it)).collect::<Result<_, _>>()?;
        let target = match (op, &operands[..]) {
            (Op::Ret, _) if frame.funclet.is_some() => return Err(Fault::WrongFunclet.into()),
            (Op::Ret, []) => return Ok(Step::Return(Value::NULL)),
            (Op::Ret, &[result]) => return Ok(Step::Return(result)),
            (Op::Unreachable, _) => return Err(Fault::Unreachable.into()),
            (Op::Resume, _) => return Err(Exit::Unwound),
            (Op::CatchSwitch(_), &[_, first_handler, ..]) => first_handler,
            (Op::CatchRet | Op::CleanupRet, _) if f.enclosing_pad(id) != frame.funclet => {
                return Err(Fault::WrongFunclet.into());
            }
            (Op::CatchRet, &[_, target]) => {
                frame.funclet = frame.funclet.and_then(|pad| f.enclosing_pad(f.enclosing_pad(pad)?));
                target
            }
            (Op::CleanupRet, &[_, target]) => target,
            (Op::CleanupRet, _) => return Err(Exit::Unwound),
            (Op::CleanupPad, _) | (Op::CatchPad, [_, Value::NULL, _, Value::NULL]) => {
                frame.funclet = Some(id);
                return self.finish(frame, id, Value::NULL);
            }
            (Op::Call(_) | Op::Invoke(_), _)
                if f.enclosing_pad(id) != frame.funclet && f.intrinsic(self.module, id).is_none() =>
            {
                return Err(Fault::WrongFunclet.into());
            }
            (Op::Br, &[target]) => target,
            (Op::CondBr, &[condition, if_true, if_false]) => {
                if self.defined(condition)? == Value::TRUE {
                    if_true
                } else {
                    if_false
                }
            }
            (Op::Switch, &[value, default, ref cases @ ..]) => {
                self.defined(value)?;
                cases.chunks(2).find(|case| case[0] == value).map_or(default, |case| case[1])
            }
            _ => {
                if !op.is_pure() {
                    frame.idle_edges = 0;
                }
                match (self.execute(frame, id, &operands), op, &operands[..]) {
                    (Err(Exit::Unwound), Op::Invoke(_), &[.., pad]) => pad,
                    (result, ..) => return self.finish(frame, id, result?),
                }
            }
        };
        self.take_edge(frame, id, target)
    }

    /// Gives an instruction its result, and goes on from it.
    fn finish(&mut self, frame: &mut Frame<'_>, id: InstId, result: Value) -> Result<Step, Exit> {
        frame.values[id] = result;
        match (frame.f.next(id), frame.f.operands(id)) {
            (Some(next), _) => Ok(Step::Next(next)),
            (None, &[.., normal, _pad]) => self.take_edge(frame, id, normal),
            (None, _) => unreachable!("the only terminator with a result is an invoke"),
        }
    }

    fn take_edge(&mut self, frame: &mut Frame<'_>, terminator: InstId, target: Value) -> Result<Step, Exit> {
        let f = frame.f;
        let from = f.block_of(terminator).expect("an instruction that runs is in a block");
        let to: BlockId = target.as_block().expect("an edge leads to a block");
        // Phis all read before any of them is written.
        let mut arriving = Values::new();
        for phi in f.phis(to) {
            let (value, _) = f.incoming(phi).find(|&(_, block)| block == from).expect("a phi knows each edge");
            arriving.push(self.value(frame, value)?);
        }
        frame.idle_edges += 1;
        for (phi, value) in f.phis(to).zip(arriving) {
            if std::mem::replace(&mut frame.values[phi], value) != value {
                frame.idle_edges = 0;
            }
        }
        // Then some block has been entered twice in the same state.
        if frame.idle_edges > f.block_capacity() {
            let header = self.module.global(f.id).as_function().expect("only a function has a body");
            let must_progress = self.module.attrs.function(header.attrs).has(AttrKind::MustProgress);
            return Err(if must_progress { Fault::Progress.into() } else { Exit::Endless });
        }
        Ok(Step::Next(f.insts(to).find(|&id| f[id].op != Op::Phi).expect("a block has a terminator")))
    }

    fn value(&mut self, frame: &Frame<'_>, operand: Value) -> Result<Value, Exit> {
        match operand.as_local() {
            Some(id) => Ok(frame.values[id]),
            None => self.relocate(frame.folder, operand),
        }
    }

    /// A constant, with an address in place of each variable that it names.
    fn relocate(&mut self, folder: Folder<'_>, constant: Value) -> Result<Value, Exit> {
        let module = self.module;
        if let Some(id) = constant.as_global() {
            return self.address_of(folder, id);
        }
        if !any_part(module, constant, &|part| part.as_global().is_some()) {
            return Ok(constant);
        }
        let parts: Values =
            module.constant_operands(constant).map(|part| self.relocate(folder, part)).collect::<Result<_, _>>()?;
        match module.constant(constant) {
            Some(Constant::Expr(expr)) => self.compute(folder, expr.op, expr.flags, expr.ty, &parts),
            Some(&Constant::Aggregate(ty, _)) => Ok(module.aggregate(ty, &parts)),
            Some(&Constant::Splat(ty, _)) => Ok(module.splat(ty, parts[0])),
            _ => Ok(constant),
        }
    }

    /// A variable is laid out when it is first used. Any other global stays a symbol.
    fn address_of(&mut self, folder: Folder<'_>, id: GlobalId) -> Result<Value, Exit> {
        if let Some(&address) = self.variables.get(&id) {
            return Ok(address);
        }
        let (module, global) = (self.module, self.module.global(id));
        let Some(variable) = global.as_variable() else { return Ok(id.into()) };
        let Some(initializer) = variable.initializer else { return Ok(id.into()) };
        let kind = if variable.constant { Kind::Constant } else { Kind::Variable };
        let layout = module.types.layout(global.value_type).ok_or(Exit::Unsupported)?;
        let pointer = self.memory.allocate(kind, layout.size, global.align.unwrap_or(layout.preferred), Byte::UNDEF)?;
        // The initializer may name the variable itself.
        self.variables.insert(id, pointer.value(module));
        let initializer = self.relocate(folder, initializer)?;
        let bytes = Codec::new(module, folder).encode(initializer).ok_or(Exit::Unsupported)?;
        let object = self.memory.object_of(pointer).expect("the object has just been made");
        self.memory.objects[object].bytes[..bytes.len()].copy_from_slice(&bytes);
        Ok(pointer.value(module))
    }

    /// An operand that is used as an address.
    pub(super) fn pointer(&self, value: Value) -> Result<Pointer, Exit> {
        Pointer::of(self.module, self.defined(value)?).ok_or(Exit::Unsupported)
    }

    fn execute(&mut self, frame: &Frame<'_>, id: InstId, operands: &[Value]) -> Result<Value, Exit> {
        let (module, f, inst) = (self.module, frame.f, frame.f[id]);
        let manner = |align| Manner {
            align,
            tag: f.notes.attachment(id, MdKind::TBAA),
            is_volatile: inst.flags.contains(Flags::VOLATILE),
            may_be_speculative: false,
        };
        self.note_choices(f, id, operands);
        match (inst.op, operands) {
            (Op::Alloca(ty, align, _), &[count]) => self.alloca(frame, id, ty, align, count),
            (Op::Load(access), &[pointer]) => self.load(frame, id, self.pointer(pointer)?, manner(access.align)),
            (Op::Store(access), &[value, pointer]) => {
                let bytes = Codec::new(module, frame.folder).encode(value).ok_or(Exit::Unsupported)?;
                self.memory.write(self.pointer(pointer)?, &bytes, manner(access.align))?;
                Ok(Value::NULL)
            }
            (Op::Call(_) | Op::Invoke(_), _) => self.call(frame, id, operands),
            // To tell types of exceptions apart is the work of a language's own runtime.
            (Op::LandingPad(_), clauses) if clauses.iter().all(|&clause| clause == Value::NULL) => {
                let parts = [module.zero(inst.ty), self.exception, module.int(Type::I32, 0)];
                self.compute(frame.folder, Op::InsertValue, Flags::empty(), inst.ty, &parts)
            }
            (op, _) if op.is_pure() => self.compute(frame.folder, op, inst.flags, inst.ty, operands),
            _ => Err(Exit::Unsupported),
        }
    }

    fn alloca(&mut self, frame: &Frame<'_>, id: InstId, ty: Type, align: Align, count: Value) -> Result<Value, Exit> {
        let size = self.module.types.size_of(ty).saturating_mul(self.size(count)?);
        let is_static = frame.f.block_of(id) == Some(frame.f.entry()) && frame.f.operand(id, 0).is_constant();
        let slot = self.memory.allocate(Kind::Slot { depth: self.calls.len(), is_static }, size, align, Byte::UNDEF)?;
        if frame.marked_slots.contains(&id.into()) {
            self.memory.mark(slot, Life::Dormant)?;
        }
        Ok(slot.value(self.module))
    }

    fn load(&mut self, frame: &Frame<'_>, id: InstId, pointer: Pointer, manner: Manner) -> Result<Value, Exit> {
        let (module, ty) = (self.module, frame.f[id].ty);
        let promises = Promises::of_metadata(module, frame.f, id);
        let may_be_speculative = !promises.noundef && manner.tag.is_none() && !manner.is_volatile;
        let size = module.types.store_size(ty);
        let mut bytes = self.memory.read(pointer, size, Manner { may_be_speculative, ..manner })?;
        if self.copying_loads.contains(&(frame.f.id, id)) {
            super::bytes::confine_poison(&mut bytes);
        }
        let (value, met_undef) = self.decode(frame, ty, &bytes)?;
        if promises.noundef && met_undef {
            return Err(Fault::NoUndef.into());
        }
        Ok(self.hold_to(&promises, value)?)
    }

    /// The value that some bytes hold, and whether one was picked for undef bytes among them.
    pub(super) fn decode(&mut self, frame: &Frame<'_>, ty: Type, bytes: &[Byte]) -> Result<(Value, bool), Exit> {
        let mut codec = Codec::new(self.module, frame.folder);
        let value = codec.decode(ty, bytes).ok_or(Exit::Unsupported)?;
        self.chose |= codec.met_undef || codec.met_padding || codec.met_address;
        Ok((value, codec.met_undef))
    }

    /// A pure operation.
    fn compute(&self, folder: Folder<'_>, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Result<Value, Exit> {
        match (op, operands) {
            (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, &[dividend, divisor]) => {
                self.check_division(folder, op, ty, dividend, divisor)?;
            }
            (Op::Gep(source), &[base, ref indices @ ..]) if ty == Type::PTR => {
                if let Some(base) = Pointer::of(self.module, base)
                    && let Some(offset) = gep_offset(self.module, source, indices, 0)
                {
                    return Ok(self.step_pointer(base, offset, flags));
                }
            }
            // Lane by lane, so that each pointer keeps its origin.
            (Op::Gep(_), _) if ty.is_vector() => {
                let mut lanes = Values::new();
                for lane in 0..self.module.types.element_count(ty).ok_or(Exit::Unsupported)? {
                    let of_lane = |&operand: &Value| self.module.element(operand, lane).unwrap_or(operand);
                    let operands: Values = operands.iter().map(of_lane).collect();
                    lanes.push(self.compute(folder, op, flags, self.module.types.scalar(ty), &operands)?);
                }
                return Ok(self.module.aggregate(ty, &lanes));
            }
            (Op::Select, _) if flags.intersects(Flags::NNAN | Flags::NINF) => {
                // The flags speak of the chosen value alone, as those of a negation do of its operand.
                let chosen = self.compute(folder, op, Flags::empty(), ty, operands)?;
                let negated = self.compute(folder, Op::FNeg, flags, ty, &[chosen])?;
                return self.compute(folder, Op::FNeg, Flags::empty(), ty, &[negated]);
            }
            // The folder leaves an expression alone, as it might be poison. The interpreter's pointers are not.
            (Op::Freeze, &[value]) if is_defined(self.module, value) => return Ok(value),
            _ => {}
        }
        folder.op(op, flags, ty, operands).ok_or(Exit::Unsupported)
    }

    fn step_pointer(&self, base: Pointer, offset: i64, flags: Flags) -> Value {
        let result = base.offset_by(self.module, offset);
        let lower = if offset < 0 { result } else { base };
        let leaves_object = offset != 0 && self.memory.span(lower, offset.unsigned_abs()).is_none();
        let wraps = result.address < base.address;
        if flags.contains(Flags::INBOUNDS) && leaves_object || flags.contains(Flags::NUW) && wraps {
            return self.module.poison(Type::PTR);
        }
        result.value(self.module)
    }

    /// Division is undefined, not poison, for a zero divisor and for a quotient that may overflow.
    fn check_division(
        &self,
        folder: Folder<'_>,
        op: Op,
        ty: Type,
        dividend: Value,
        divisor: Value,
    ) -> Result<(), Exit> {
        let module = self.module;
        self.defined(divisor)?;
        let worst = module.ap_int(ApInt::signed_min(module.types.scalar_bits(ty).unwrap_or(1)));
        for index in 0..module.types.element_count(ty).unwrap_or(1) {
            let lane = |value| if ty.is_vector() { module.element(value, index).unwrap_or(value) } else { value };
            let operands = [self.defined(lane(dividend)).unwrap_or(worst), lane(divisor)];
            let quotient = folder.op(op, Flags::empty(), module.types.scalar(ty), &operands);
            if !is_defined(module, quotient.ok_or(Exit::Unsupported)?) {
                return Err(Fault::Division.into());
            }
        }
        Ok(())
    }

    fn note_choices(&mut self, f: &Function, id: InstId, operands: &[Value]) {
        let (module, inst) = (self.module, f[id]);
        let shows_bits =
            matches!(inst.op, Op::Bitcast | Op::Store(_)) || f.intrinsic(module, id) == Some(Intrinsic::Copysign);
        let is_choice = |part| match (module.constant(part), module.as_float(part)) {
            (Some(Constant::Undef(_)), _) => true,
            (Some(Constant::Poison(_)), _) => inst.op == Op::Freeze,
            (_, Some(float)) => shows_bits && float.is_nan(),
            _ => false,
        };
        // An intrinsic is folded without its flags, which picks a value for what may be poison.
        let unheeded = if inst.op.call().is_some() { Flags::FAST } else { Flags::FAST - Flags::POISON };
        if inst.flags.intersects(unheeded) {
            self.chose |= !self.has_exact_fast_math || !is_exact(module, f, id, operands);
        }
        self.chose |= operands.iter().any(|&operand| any_part(module, operand, &is_choice));
    }
}

/// Whether an instruction adds, multiplies or compares small whole numbers.
fn is_exact(module: &Module, f: &Function, id: InstId, operands: &[Value]) -> bool {
    let is_simple = matches!(f[id].op, Op::FAdd | Op::FSub | Op::FMul | Op::FCmp(_) | Op::Select)
        || matches!(f.intrinsic(module, id), Some(Intrinsic::Fmuladd | Intrinsic::Minnum | Intrinsic::Maxnum));
    let is_rough = |part| {
        let number = module.as_float(part).map_or(0.0, |float| float.to_f64());
        number.fract() != 0.0 || number.abs() > MAX_WHOLE_FLOAT
    };
    is_simple && !operands.iter().any(|&operand| any_part(module, operand, &is_rough))
}
