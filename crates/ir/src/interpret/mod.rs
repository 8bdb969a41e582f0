//! A poison-aware interpreter: the oracle for transformations that are tested rather than proved.
//!
//! Values are the module's own constants, and pure operations mean what [`Folder`] says. This module adds control
//! flow, memory and undefined behaviour. A function may call intrinsics and the bodies that the interpreter was given,
//! and start an exception with `_Unwind_ForcedUnwind`, which every landing pad receives. Every value that is computed
//! stays interned, so this suits small tests and not whole programs.

mod memory;

use self::memory::Memory;
use crate::fold::{Folder, gep_offset};
use crate::{BlockId, Constant, Flags, Function, IdVec, InstId, Intrinsic, Module, Op, Type, Value};

/// The most instructions that one run executes.
const MAX_STEPS: usize = 1_000_000;
const MAX_CALL_DEPTH: usize = 64;

/// Why a run gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The function has undefined behaviour on these arguments.
    Undefined,
    /// An exception left the function.
    Unwound,
    Unsupported(Op),
    StepLimit,
}

/// What a caller can see of a run.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub result: Option<Value>,
    /// Whether the run picked one of several allowed values, as for `undef`, `freeze` or the bits of a NaN.
    pub chose: bool,
    memory: Memory,
}

impl Outcome {
    /// The final bytes of a buffer, by the order in which they were made. Undef and poison are `None`.
    pub fn buffer(&self, index: usize) -> impl Iterator<Item = Option<u8>> {
        self.memory.contents(index)
    }

    /// Whether a program that expects `original` may be given this instead.
    pub fn refines(&self, original: &Self, module: &Module) -> bool {
        let results = self.result.zip(original.result).is_none_or(|(new, old)| refines(module, new, old));
        original.chose || results && self.memory.refines(&original.memory)
    }
}

fn refines(module: &Module, new: Value, old: Value) -> bool {
    let is_nan = |value| module.as_float(value).is_some_and(|float| float.is_nan());
    let element = |index| module.element(new, index).zip(module.element(old, index));
    let elementwise =
        |count| (0..count).all(|index| element(index).is_some_and(|(new, old)| refines(module, new, old)));
    new == old
        || module.is_poison(old)
        || module.is_undef_or_poison(old) && !any_part(module, new, &|part| module.is_poison(part))
        || is_nan(new) && is_nan(old)
        || module.types.element_count(module.type_of(old)).is_some_and(elementwise)
}

fn any_part(module: &Module, value: Value, test: &dyn Fn(Value) -> bool) -> bool {
    test(value) || module.constant_operands(value).any(|part| any_part(module, part, test))
}

/// The state of one run.
#[derive(Clone)]
pub struct Interpreter<'m> {
    module: &'m Module,
    memory: Memory,
    bodies: &'m [Function],
    /// Those of the innermost call.
    values: IdVec<InstId, Value>,
    steps: usize,
    depth: usize,
    chose: bool,
}

impl<'m> Interpreter<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            memory: Memory::default(),
            bodies: &[],
            values: IdVec::default(),
            steps: 0,
            depth: 0,
            chose: false,
        }
    }

    /// Lets the function call these.
    pub fn with_bodies(self, bodies: &'m [Function]) -> Self {
        Self { bodies, ..self }
    }

    /// A pointer to a new object that holds `bytes`, to pass as an argument. Its final contents are part of the outcome.
    pub fn buffer(&mut self, bytes: &[u8]) -> Value {
        self.memory.share(self.module, bytes)
    }

    /// Runs `f` on constant arguments.
    pub fn run(mut self, f: &Function, args: &[Value]) -> Result<Outcome, Stop> {
        let result = self.walk(f, args)?;
        Ok(Outcome { result, chose: self.chose, memory: self.memory })
    }

    fn walk(&mut self, f: &Function, args: &[Value]) -> Result<Option<Value>, Stop> {
        self.values.reset(f.inst_capacity(), Value::NULL);
        f.params().zip(args).for_each(|(param, &arg)| self.values[param] = arg);
        let mut block = f.entry();
        while self.steps < MAX_STEPS {
            for id in f.insts(block).filter(|&id| f[id].op != Op::Phi) {
                self.steps += 1;
                let operands: Vec<Value> = f.operands(id).iter().map(|&operand| self.value(operand)).collect();
                let next = match f[id].op {
                    Op::Ret => return Ok(operands.first().copied()),
                    op @ Op::Invoke(_) => {
                        let result = self.call(f, id, &operands);
                        let unwound = result == Err(Stop::Unwound);
                        self.values[id] = if unwound { Value::NULL } else { result? };
                        f.successors(block).nth(unwound.into()).ok_or(Stop::Unsupported(op))?
                    }
                    op if op.is_terminator() => self.branch(op, &operands)?,
                    _ => {
                        self.values[id] = self.execute(f, id, &operands)?;
                        continue;
                    }
                };
                self.enter(f, block, next);
                block = next;
            }
        }
        Err(Stop::StepLimit)
    }

    fn call(&mut self, f: &Function, id: InstId, operands: &[Value]) -> Result<Value, Stop> {
        let (module, unsupported) = (self.module, Stop::Unsupported(f[id].op));
        let (callee, args) = (operands[0].as_global().ok_or(unsupported)?, &operands[1..][..f.args(id).len()]);
        if let Some(intrinsic) = f.intrinsic(module, id) {
            return self.intrinsic(Folder::new(module, f.id), intrinsic, f[id].ty, args)?.ok_or(unsupported);
        } else if module.global(callee).name == "_Unwind_ForcedUnwind" {
            return Err(Stop::Unwound);
        }
        let body =
            self.bodies.iter().find(|body| body.id == callee && self.depth < MAX_CALL_DEPTH).ok_or(unsupported)?;
        let own = std::mem::take(&mut self.values);
        self.depth += 1;
        let result = self.walk(body, args);
        self.depth -= 1;
        self.values = own;
        Ok(result?.unwrap_or(Value::NULL))
    }

    fn value(&self, operand: Value) -> Value {
        operand.as_local().map_or(operand, |id| self.values[id])
    }

    /// Demands a value with no undefined part.
    fn defined(&self, value: Value) -> Result<Value, Stop> {
        if any_part(self.module, value, &|part| self.module.is_undef_or_poison(part)) {
            Err(Stop::Undefined)
        } else {
            Ok(value)
        }
    }

    fn branch(&self, op: Op, operands: &[Value]) -> Result<BlockId, Stop> {
        let target = match op {
            Op::Br => operands[0],
            Op::CondBr => operands[if self.defined(operands[0])? == Value::TRUE { 1 } else { 2 }],
            Op::Switch => {
                let value = self.defined(operands[0])?;
                operands[2..].chunks(2).find(|case| case[0] == value).map_or(operands[1], |case| case[1])
            }
            Op::Unreachable => return Err(Stop::Undefined),
            Op::Resume => return Err(Stop::Unwound),
            _ => return Err(Stop::Unsupported(op)),
        };
        target.as_block().ok_or(Stop::Unsupported(op))
    }

    /// Phis all read before any of them is written.
    fn enter(&mut self, f: &Function, from: BlockId, to: BlockId) {
        let incoming = |phi| Some((phi, self.value(f.incoming(phi).find(|&(_, block)| block == from)?.0)));
        for (phi, value) in f.phis(to).filter_map(incoming).collect::<Vec<_>>() {
            self.values[phi] = value;
        }
    }

    fn execute(&mut self, f: &Function, id: InstId, operands: &[Value]) -> Result<Value, Stop> {
        let (module, inst) = (self.module, f[id]);
        let (folder, unsupported) = (Folder::new(module, f.id), Stop::Unsupported(inst.op));
        self.note_choices(f, id, operands);
        match inst.op {
            Op::Alloca(ty, ..) => {
                let count = module.as_u64(self.defined(operands[0])?).ok_or(unsupported)?;
                self.memory.allocate(module, module.types.size_of(ty).saturating_mul(count)).ok_or(unsupported)
            }
            Op::Load(access) => match folder.load(self.defined(operands[0])?, inst.ty) {
                Some(constant) => Ok(constant),
                None => self.memory.load(module, folder, operands[0], access.align, inst.ty)?.ok_or(unsupported),
            },
            Op::Store(access) => {
                self.memory
                    .store(module, folder, self.defined(operands[1])?, access.align, operands[0])?
                    .ok_or(unsupported)?;
                Ok(Value::NULL)
            }
            Op::Call(_) => self.call(f, id, operands),
            Op::LandingPad(_) => Ok(module.zero(inst.ty)),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => {
                self.check_division(folder, inst.op, inst.ty, operands)?;
                folder.op(inst.op, inst.flags, inst.ty, operands).ok_or(unsupported)
            }
            Op::Gep(source) if inst.flags.contains(Flags::INBOUNDS) && self.leaves_object(folder, source, operands) => {
                Ok(module.poison(inst.ty))
            }
            op if op.is_pure() => folder.op(op, inst.flags, inst.ty, operands).ok_or(unsupported),
            _ => Err(unsupported),
        }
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
        self.chose |= inst.flags.intersects(unheeded);
        self.chose |= operands.iter().any(|&operand| any_part(module, operand, &is_choice));
    }

    /// Division is undefined, not poison, for a zero divisor and for a quotient that may overflow.
    fn check_division(&self, folder: Folder, op: Op, ty: Type, operands: &[Value]) -> Result<(), Stop> {
        let module = self.module;
        self.defined(operands[1])?;
        for index in 0..module.types.element_count(ty).unwrap_or(1) {
            let lane = |value| if ty.is_vector() { module.element(value, index).unwrap_or(value) } else { value };
            let width = module.types.scalar_bits(ty).unwrap_or(1);
            let worst = module.ap_int(crate::ApInt::signed_min(width));
            let dividend = self.defined(lane(operands[0])).unwrap_or(worst);
            let quotient = folder.op(op, Flags::empty(), module.types.scalar(ty), &[dividend, lane(operands[1])]);
            self.defined(quotient.ok_or(Stop::Unsupported(op))?)?;
        }
        Ok(())
    }

    fn leaves_object(&self, folder: Folder, source: Type, operands: &[Value]) -> bool {
        let offset = gep_offset(self.module, source, &operands[1..], 0);
        offset.is_some_and(|offset| offset != 0 && self.memory.leaves_object(self.module, folder, operands[0], offset))
    }

    /// `None` if the intrinsic is not supported.
    fn intrinsic(
        &mut self,
        folder: Folder,
        intrinsic: Intrinsic,
        ty: Type,
        args: &[Value],
    ) -> Result<Option<Value>, Stop> {
        let module = self.module;
        match intrinsic {
            Intrinsic::Assume if args[0] != Value::TRUE => Err(Stop::Undefined),
            Intrinsic::Assume | Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd => Ok(Some(Value::NULL)),
            Intrinsic::Expect => Ok(Some(args[0])),
            Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset => {
                let size = module.as_u64(self.defined(args[2])?).ok_or(Stop::Undefined)?;
                if size > 0 {
                    self.memory.transfer(module, folder, intrinsic, self.defined(args[0])?, args[1], size)?;
                }
                Ok(Some(Value::NULL))
            }
            _ => Ok(folder.intrinsic(intrinsic, ty, args)),
        }
    }
}
