//! An interpreter that knows poison and undefined behaviour: the oracle for transformations that are tested rather than
//! proved.
//!
//! Values are the module's own constants, and pure operations mean what [`Folder`](crate::fold::Folder) says. This
//! module adds control flow, memory, and every way to break a promise that [`Fault`] lists. A function may call
//! intrinsics, the bodies that the interpreter was given, and the few library functions of `library.rs`. Every value
//! that is computed stays interned, so this suits small tests and not whole programs.

mod bytes;
mod call;
mod contract;
mod execute;
mod library;
mod masked;
mod memory;
mod promise;
mod stop;
mod tbaa;

use rustc_hash::FxHashMap;

use self::library::JumpPoint;
use self::memory::{Kind, Memory};
use self::stop::Exit;
pub use self::stop::{Fault, Report, Stop};
use crate::{Align, AttrListId, Function, GlobalId, InstId, Module, Op, Type, Value};

/// The most instructions that one run executes, unless it is given another limit.
const MAX_STEPS: usize = 1_000_000;

/// What a caller can see of a run.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub result: Option<Value>,
    /// Whether the run picked one of several allowed values, as for `undef`, `freeze` or the bits of a NaN.
    pub chose: bool,
    buffers: Vec<Vec<bytes::Byte>>,
}

impl Outcome {
    /// The final bytes of a buffer, by the order in which they were made. Undef and poison are `None`.
    pub fn buffer(&self, index: usize) -> impl Iterator<Item = Option<u8>> {
        self.buffers[index].iter().map(|byte| byte.content.known())
    }

    /// Like [`Self::buffer`], but also `None` where the machine has a say: in an address, or in a value such as an `i5`.
    pub fn portable_buffer(&self, index: usize) -> impl Iterator<Item = Option<u8>> {
        let is_portable = |byte: &bytes::Byte| byte.origin.is_none() && !byte.is_padded;
        self.buffers[index].iter().map(move |byte| if is_portable(byte) { byte.content.known() } else { None })
    }

    /// Whether a program that expects `original` may be given this instead.
    pub fn refines(&self, original: &Self, module: &Module) -> bool {
        let results = self.result.zip(original.result).is_none_or(|(new, old)| refines(module, new, old));
        let mut bytes = self.buffers.iter().flatten().zip(original.buffers.iter().flatten());
        original.chose || results && bytes.all(|(new, old)| new.content.refines(old.content))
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

/// Whether no part of a value is undef or poison.
fn is_defined(module: &Module, value: Value) -> bool {
    !any_part(module, value, &|part| module.is_undef_or_poison(part))
}

/// The state of one run.
pub struct Interpreter<'m> {
    module: &'m Module,
    bodies: &'m [Function],
    memory: Memory<'m>,
    /// The address of each variable that has been used so far.
    variables: FxHashMap<GlobalId, Value>,
    /// The calls in progress, the innermost last. Each is named by the count of steps when it began.
    calls: Vec<usize>,
    jump_points: Vec<JumpPoint>,
    /// What was thrown last.
    exception: Value,
    /// The innermost instruction that the run stopped at.
    culprit: Option<(GlobalId, Op)>,
    steps: usize,
    max_steps: usize,
    has_exact_fast_math: bool,
    copying_loads: &'m [(GlobalId, InstId)],
    chose: bool,
}

impl<'m> Interpreter<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            bodies: &[],
            memory: Memory::new(module),
            variables: FxHashMap::default(),
            calls: Vec::new(),
            jump_points: Vec::new(),
            exception: Value::NULL,
            culprit: None,
            steps: 0,
            max_steps: MAX_STEPS,
            has_exact_fast_math: false,
            copying_loads: &[],
            chose: false,
        }
    }

    /// Lets the function call these.
    pub fn with_bodies(self, bodies: &'m [Function]) -> Self {
        Self { bodies, ..self }
    }

    pub fn with_step_limit(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Takes fast-math flags to leave no choice in sums, products and comparisons of small whole numbers. The program
    /// must see to it that no other order would round, and that the sign of a zero does not show.
    pub fn with_exact_fast_math(self) -> Self {
        Self { has_exact_fast_math: true, ..self }
    }

    /// Takes these loads to [stand for copies](crate::Flags::BYTEWISE), which printed IR cannot say. The poison bytes of one
    /// then read as junk, unless they are all that it reads.
    pub fn with_copying_loads(self, copying_loads: &'m [(GlobalId, InstId)]) -> Self {
        Self { copying_loads, ..self }
    }

    /// A pointer to a new object that holds `bytes`, to pass as an argument. It is aligned to 16 bytes, and its final
    /// contents are part of the outcome.
    pub fn buffer(&mut self, bytes: &[u8]) -> Value {
        self.buffer_with_poison(bytes.iter().copied().map(Some))
    }

    /// The same, with poison for each `None`.
    pub fn buffer_with_poison(&mut self, bytes: impl Iterator<Item = Option<u8>>) -> Value {
        let bytes = bytes.map(|byte| byte.map_or(bytes::Byte::POISON, bytes::Byte::known)).collect();
        self.memory.add(Kind::Buffer, bytes, Align::covering(16)).value(self.module)
    }

    /// Runs `f` on constant arguments.
    pub fn run(self, f: &Function, args: &[Value]) -> Result<Outcome, Stop> {
        self.run_and_report(f, args).map_err(|report| report.stop)
    }

    /// Like [`Self::run`], but says why and where a run stopped.
    pub fn run_and_report(mut self, f: &Function, args: &[Value]) -> Result<Outcome, Report> {
        match self.call_body(f, call::Site { attrs: AttrListId::EMPTY, is_tail: false }, args.to_vec()) {
            Ok(result) => {
                let signature = self.module.types.as_function(self.module.global(f.id).value_type);
                let is_void = signature.is_some_and(|signature| signature.result == Type::VOID);
                let result = if is_void { None } else { Some(result) };
                Ok(Outcome { result, chose: self.chose, buffers: self.memory.take_buffers() })
            }
            Err(exit) => {
                let place = self.culprit.map(|(id, op)| (self.module.global(id).name.to_string(), op));
                Err(Report::new(exit, place))
            }
        }
    }

    /// Demands a value with no undefined part.
    fn defined(&self, value: Value) -> Result<Value, Exit> {
        if is_defined(self.module, value) { Ok(value) } else { Err(Fault::UndefinedOperand.into()) }
    }

    /// A count of bytes or of elements.
    fn size(&self, value: Value) -> Result<u64, Exit> {
        self.module.as_u64(self.defined(value)?).ok_or(Exit::Unsupported)
    }
}
