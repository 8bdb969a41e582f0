//! The function under test: it makes each kernel's objects, calls the kernel, and copies out what that has written.

use std::ops::Range;

use super::array::{PERIOD, encode};
use super::function::{Function, Label, Type, Value};
use super::{Kernel, PerRun, REPORT_BYTES, RUNS, runtime};
use crate::dice::Dice;
use crate::{Program, Target};

/// The alignment of the buffer, and of each part of its results.
const ALIGN: usize = 16;

pub struct Caller {
    dice: Dice,
    seed: u64,
    target: Target,
    f: Function,
    /// The attribute that all the program's functions have, so that one can be inlined into another.
    cpu: &'static str,
    /// The kernels and the global arrays.
    definitions: Vec<String>,
    inputs: PerRun<Vec<u8>>,
    /// How many bytes follow the input in the buffer.
    result_bytes: usize,
    /// Whether the current kernel's arguments are constants.
    is_constant: bool,
}

/// An object that has been made and filled.
struct Placed {
    start: Value,
    size: Value,
    extents: PerRun<Range<i128>>,
    max_size: i128,
}

impl Caller {
    pub fn new(seed: u64, target: Target, dice: Dice) -> Self {
        let cpu = match dice.below(10) {
            0..4 if target == Target::X86_64 => r#" "target-cpu"="x86-64-v3""#,
            4 if target == Target::X86_64 => r#" "target-cpu"="x86-64-v2""#,
            0..4 if target == Target::Aarch64 => r#" "target-cpu"="neoverse-n1""#,
            _ => "",
        };
        let (definitions, inputs) = Default::default();
        Self { dice, seed, target, f: Function::new(), cpu, definitions, inputs, result_bytes: 0, is_constant: false }
    }

    pub fn call(&mut self, kernel: &Kernel) {
        self.is_constant = kernel.is_constant;
        let objects: Vec<_> = (0..kernel.objects.len()).map(|object| self.place(kernel, object)).collect();
        let mut parameters = vec!["ptr %out".to_owned()];
        let mut arguments = vec![self.results(kernel.reports * REPORT_BYTES)];
        let has_noalias = self.dice.percent(40);
        for array in &kernel.arrays {
            let Placed { start, extents, .. } = &objects[array.object];
            let offset = self.number(32, std::array::from_fn(|run| array.shifts[run] - extents[run].start));
            arguments.push(self.f.define(start.ty, format!("getelementptr inbounds i8, {start}, {offset}")));

            let is_alone = kernel.arrays_in(array.object).count() == 1 || !kernel.objects[array.object].is_written;
            let mut attributes = if has_noalias && is_alone { " noalias" } else { "" }.to_owned();
            let room = (0..RUNS).map(|run| extents[run].end - array.shifts[run]).min().unwrap_or(0);
            if room > 0 && self.dice.percent(25) {
                attributes += &format!(" dereferenceable({room})");
            }
            parameters.push(format!("ptr{attributes} {}", array.value.text));
        }
        for (parameter, numbers) in &kernel.parameters {
            let noundef = if self.dice.percent(50) { " noundef" } else { "" };
            parameters.push(format!("{}{noundef} {}", parameter.ty, parameter.text));
            arguments.push(self.number(parameter.ty.bits(), *numbers));
        }

        let name = self.define_kernel(kernel, &parameters);
        let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
        let call = format!("void {name}({})", arguments.join(", "));
        if kernel.may_throw {
            self.invoke(&call);
        } else {
            self.f.line(format!("call {call}"));
        }
        for (object, placed) in kernel.objects.iter().zip(&objects) {
            if object.is_written {
                let copy = self.results(placed.max_size as usize);
                self.copy(&copy, &placed.start, &placed.size);
            }
        }
    }

    /// Gives its name.
    fn define_kernel(&mut self, kernel: &Kernel, parameters: &[String]) -> String {
        let name = format!("@kernel{}_{}", self.seed, self.definitions.len());
        let is_inlined = self.dice.percent(if kernel.is_constant { 90 } else { 12 });
        let (linkage, inlining) = if is_inlined { ("internal ", "alwaysinline") } else { ("", "noinline") };
        let hint = self.dice.weighted(&[(20, ""), (10, " mustprogress"), (1, " optsize")]);
        let header = format!("{linkage}void {name}({}) {inlining}{hint}{}", parameters.join(", "), self.cpu);
        self.definitions.push(kernel.f.text(&header));
        name
    }

    /// Makes a call, and notes in the results whether it throws.
    fn invoke(&mut self, call: &str) {
        let [normal, pad, join] = [(); 3].map(|()| self.f.new_block());
        let edge = self.f.terminate(format!("invoke {call} to label {normal} unwind label {pad}"));
        self.f.follow(&edge, normal);
        let returned = self.f.jump(join);
        self.f.follow(&edge, pad);
        self.f.define(self.pointer(), "landingpad { ptr, i32 } cleanup");
        let flag = self.results(1);
        self.f.line(format!("store i8 1, {flag}"));
        let caught = self.f.jump(join);
        self.f.join(&[returned, caught], join);
    }

    fn place(&mut self, kernel: &Kernel, object: usize) -> Placed {
        let extents: PerRun<_> = std::array::from_fn(|run| kernel.extent(object, run));
        let sizes = extents.clone().map(|extent| extent.end - extent.start);
        let (size, max_size) = (self.number(32, sizes), sizes.into_iter().max().unwrap_or(0));
        let (pointer, align) = (self.pointer(), kernel.align_of(object));
        let start = match self.dice.below(10) + if kernel.is_constant { 5 } else { 0 } {
            0..7 => {
                let (size, ends_at_guard) = (self.f.resize(&size, pointer.bits(), false), self.dice.percent(75));
                self.f.define(pointer, format!("call ptr @allocate({size}, i1 {ends_at_guard})"))
            }
            7 => self.f.define(pointer, format!("alloca i8, {size}, align {align}")),
            kind => {
                let (ty, align) = (format!("[{max_size} x i8]"), self.dice.pick(&[align, 16, 32]));
                let whole = if kind == 8 {
                    let text = format!("@array{}_{}", self.seed, self.definitions.len());
                    self.definitions.push(format!("{text} = internal global {ty} zeroinitializer, align {align}\n"));
                    Value { ty: pointer, text }
                } else {
                    self.f.define_in(Label::ENTRY, pointer, format!("alloca {ty}, align {align}"))
                };
                // A run that needs less uses the end.
                let spare = self.number(32, sizes.map(|size| max_size - size));
                self.f.define(pointer, format!("getelementptr inbounds i8, {whole}, {spare}"))
            }
        };
        let pattern = self.input(std::array::from_fn(|run| {
            let mut pattern = kernel.objects[object].patterns[run].clone();
            pattern.rotate_left(extents[run].start.rem_euclid(PERIOD as i128) as usize);
            pattern.truncate(max_size as usize);
            pattern
        }));
        // A small slot does not escape, so it can become values once its loop is unrolled.
        if max_size <= PERIOD as i128 {
            self.copy(&start, &pattern, &size);
        } else {
            self.f.line(format!("call void @fill({start}, {size}, {pattern})"));
        }
        Placed { start, size, extents, max_size }
    }

    fn copy(&mut self, target: &Value, source: &Value, size: &Value) {
        self.f.line(format!("call void @llvm.memcpy.p0.p0.i32({target}, {source}, {size}, i1 false)"));
    }

    fn number(&mut self, bits: u32, numbers: PerRun<i128>) -> Value {
        let is_uniform = numbers.iter().all(|&number| number == numbers[0]);
        if is_uniform && (self.is_constant || numbers[0] == 0) {
            return Type::Int(bits).constant(numbers[0]);
        }
        let stored = Type::Int(bits.next_power_of_two().max(8));
        let is_big_endian = self.target == Target::BigEndian;
        let address = self.input(numbers.map(|number| encode(number, stored.bytes() as usize, is_big_endian)));
        let loaded = self.f.define(stored, format!("load {stored}, {address}, align 1"));
        self.f.resize(&loaded, bits, false)
    }

    /// Adds as many bytes to each input, and gives their address.
    fn input(&mut self, bytes: PerRun<Vec<u8>>) -> Value {
        let offset = self.inputs[0].len();
        for (input, bytes) in self.inputs.iter_mut().zip(bytes) {
            input.extend(bytes);
        }
        self.f.define(self.pointer(), format!("getelementptr i8, ptr %buffer, i32 {offset}"))
    }

    /// The address of room for results.
    fn results(&mut self, size: usize) -> Value {
        let offset = self.result_bytes;
        self.result_bytes += size.next_multiple_of(ALIGN);
        self.f.define(self.pointer(), format!("getelementptr i8, ptr %results, i32 {offset}"))
    }

    fn pointer(&self) -> Type {
        Type::Pointer(self.target.pointer_bits())
    }

    pub fn finish(mut self) -> Program {
        let input_bytes = self.inputs[0].len().next_multiple_of(ALIGN);
        self.f.prepend(format!("%results = getelementptr i8, ptr %buffer, i32 {input_bytes}"));
        self.f.terminate("ret void");
        let text =
            self.definitions.concat() + &self.f.text(&format!("void @test{}(ptr %buffer){}", self.seed, self.cpu));
        let declarations = runtime::needed_by(&text, Type::Int(self.target.pointer_bits()));
        let buffer_bytes = input_bytes + self.result_bytes;
        Program { seed: self.seed, text, declarations, inputs: self.inputs.to_vec(), buffer_bytes }
    }
}
