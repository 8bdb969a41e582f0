//! Generates programs that compute with every kind of number, with no undefined behaviour.
//!
//! A program is a function that takes a buffer. It reads its inputs from the start, and stores after them every value
//! that nothing else uses. A value may be poison, unless it is *sure*; only sure values steer control or address memory.
//!
//! A line that defines a value ends with its type, for the shrinker.
//!
//! A few *registers* live through every block of a random graph, which gives phi cycles, irreducible loops and
//! register pressure. A counter that every block lowers closes the backward edges in the end.

mod expression;
mod types;

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;

use self::types::{Lane, Ty};
use crate::{Program, Target};

/// How many bytes at the start of the buffer are input.
const INPUT_BYTES: usize = 512;
const BUFFER_BYTES: usize = 8192;
/// The size of each function's memory on the stack.
const SCRATCH_BYTES: u32 = 64;

pub fn generate(seed: u64, target: Target) -> Program {
    let mut rng = Rng::with_seed(seed);
    let lanes = [2, 4, 4, 8, 16, 3, 1, 5][rng.usize(..8)];
    let mut palette = vec![Ty::int(if seed % 4 == 1 { 8 } else { 8 << rng.u32(..4) })];
    for _ in 0..rng.usize(1..5) {
        // Among a few tiny integers, the coincidences that folds look for are common.
        let lane = if seed % 4 == 1 { Lane::Int(rng.u32(3..=8)) } else { Lane::random(&mut rng, target) };
        let vector = Ty { lane, lanes: Some(lanes) };
        let is_vector = seed.is_multiple_of(3) && vector.bits() <= 1024 && vector.width() != 80;
        palette.extend([vector.scalar()].into_iter().chain(is_vector.then_some(vector)));
    }
    let inputs = (0..4).map(|style| input(&mut rng, style)).collect();
    let program =
        Program { seed, text: String::new(), declarations: BTreeSet::new(), inputs, buffer_bytes: BUFFER_BYTES };
    let mut generator =
        Generator { rng, palette, program, body: Body::default(), callees: Vec::new(), next: 0, slot: INPUT_BYTES };
    for index in 0..generator.rng.usize(..3) {
        let params = (0..generator.rng.usize(..12)).map(|_| generator.any_type()).collect();
        let results = (0..generator.rng.usize(1..3)).map(|_| generator.any_type()).collect();
        let callee =
            Signature { name: format!("callee{seed}_{index}"), params, results, unwinds: generator.rng.bool() };
        generator.function(&callee);
        generator.callees.push(callee);
    }
    generator.function(&Signature { name: format!("test{seed}"), ..Signature::default() });
    generator.program
}

/// Bytes in which the words are small, at an extreme, or anything.
fn input(rng: &mut Rng, style: u32) -> Vec<u8> {
    let word = |_| match rng.u32(..=style * 2) {
        0 => rng.u32(..4),
        1 => rng.i32(-3..3) as u32,
        2 => (1u32 << (8 * rng.u32(..4) + 7)).wrapping_sub(rng.u32(..2)),
        _ => rng.u32(..),
    };
    (0..INPUT_BYTES / 4).map(word).flat_map(u32::to_le_bytes).collect()
}

#[derive(Clone)]
struct Value {
    name: String,
    ty: Ty,
    /// Never poison.
    sure: bool,
}

#[derive(Clone, Default)]
struct Signature {
    name: String,
    params: Vec<Ty>,
    /// More than one make a struct.
    results: Vec<Ty>,
    unwinds: bool,
}

impl Signature {
    fn result(&self) -> String {
        match &self.results[..] {
            [] => "void".to_owned(),
            [only] => only.to_string(),
            fields => format!("{{ {} }}", fields.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    text: String,
    /// The label that instructions now follow.
    label: String,
    /// The values that may be used here, the latest last.
    scope: Vec<Value>,
    unused: Vec<Value>,
}

/// An edge, with the values of the registers and then of the counter.
struct Edge {
    source: String,
    target: usize,
    values: Vec<String>,
}

struct Generator {
    rng: Rng,
    palette: Vec<Ty>,
    program: Program,
    body: Body,
    callees: Vec<Signature>,
    /// Numbers names.
    next: u32,
    /// Where the next result goes in the buffer.
    slot: usize,
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn any_type(&mut self) -> Ty {
        self.palette[self.rng.usize(..self.palette.len())]
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.next += 1;
        format!("{stem}{}", self.next)
    }

    fn line(&mut self, text: impl std::fmt::Display) {
        writeln!(self.body.text, "  {text}").expect("a string accepts every write");
    }

    fn start_block(&mut self, label: &str) {
        self.body.text += &format!("{label}:\n");
        self.body.label = label.to_owned();
    }

    /// An instruction whose result only its maker uses.
    fn temporary(&mut self, text: impl std::fmt::Display) -> String {
        let name = self.fresh("%t");
        self.line(format_args!("{name} = {text}"));
        name
    }

    fn define(&mut self, ty: Ty, sure: bool, text: impl std::fmt::Display) -> Value {
        let value = Value { name: self.fresh("%v"), ty, sure };
        self.line(format_args!("{} = {text} ; {ty}", value.name));
        self.body.scope.push(value.clone());
        value
    }

    fn function(&mut self, signature: &Signature) {
        let params: Vec<_> =
            signature.params.iter().map(|&ty| Value { name: self.fresh("%a"), ty, sure: true }).collect();
        self.body = Body { scope: params.clone(), ..Body::default() };
        self.start_block("entry");
        self.line(format_args!("%scratch = alloca [{SCRATCH_BYTES} x i8], align 16"));
        self.transfer("memcpy", "%scratch", "ptr %buffer", SCRATCH_BYTES);
        let is_main = signature.results.is_empty();
        let blocks = if self.one_in(3) { 1 } else { self.rng.usize(2..if is_main { 9 } else { 4 }) };
        let count = if blocks == 1 {
            0
        } else if self.one_in(5) {
            self.rng.usize(10..30)
        } else {
            self.rng.usize(1..6)
        };
        let registers: Vec<_> = (0..count).map(|_| (self.any_type(), !self.one_in(5))).collect();
        self.statements(if is_main && blocks == 1 { 60 } else { 8 });
        if blocks > 1 {
            self.graph(blocks, &registers);
        }
        self.finish(signature);
        let params: String = params.iter().map(|param| format!(", {} {}", param.ty, param.name)).collect();
        let (linkage, hint) =
            if is_main { ("", "") } else { (self.pick(&["", "internal "]), self.pick(&["", "noinline "])) };
        let (result, name, body) = (signature.result(), &signature.name, &self.body.text);
        self.program.text += &format!(
            "define {linkage}{result} @{name}(ptr %buffer{params}) {hint}personality ptr @__gcc_personality_v0 {{\n{body}}}\n"
        );
    }

    fn finish(&mut self, signature: &Signature) {
        if signature.unwinds {
            let condition = self.operand(Ty::BOOL, true).name;
            self.line(format_args!("br i1 {condition}, label %raise, label %return"));
            self.start_block("raise");
            self.line("call i32 @_Unwind_ForcedUnwind(ptr @exception, ptr @keep_unwinding, ptr null)");
            self.line("unreachable");
            self.start_block("return");
        }
        let (ty, mut result) = (signature.result(), "poison".to_owned());
        for (index, &field) in signature.results.iter().enumerate() {
            let value = self.operand(field, true).name;
            let is_struct = signature.results.len() > 1;
            result = if is_struct {
                self.temporary(format!("insertvalue {ty} {result}, {field} {value}, {index}"))
            } else {
                value
            };
        }
        self.observe_unused();
        self.line(if signature.results.is_empty() { "ret void".to_owned() } else { format!("ret {ty} {result}") });
    }

    /// Blocks that each lead to the next, and maybe to any others. The last is left open.
    fn graph(&mut self, blocks: usize, registers: &[(Ty, bool)]) {
        let mut values: Vec<_> = registers.iter().map(|&(ty, sure)| self.operand(ty, sure).name).collect();
        values.push(self.rng.u32(4..24).to_string());
        self.observe_unused();
        self.line("br label %b0");
        let mut edges = vec![Edge { source: self.body.label.clone(), target: 0, values }];
        let (everywhere, mut phis) = (self.body.scope.len(), Vec::new());
        for block in 0..blocks {
            self.start_block(&format!("b{block}"));
            self.body.scope.truncate(everywhere);
            let own: Vec<_> = registers.iter().map(|&(ty, sure)| Value { name: self.fresh("%r"), ty, sure }).collect();
            self.body.scope.extend(own.iter().cloned());
            let counter = Value { name: self.fresh("%counter"), ty: Ty::int(32), sure: true };
            phis.push((self.body.text.len(), [&own[..], std::slice::from_ref(&counter)].concat()));
            self.statements(10);
            if block + 1 == blocks {
                self.body.unused.extend(own);
                break;
            }
            let mut renew = |value: &Value| {
                if self.one_in(3) { self.operand(value.ty, value.sure).name } else { value.name.clone() }
            };
            let mut values: Vec<_> = own.iter().map(&mut renew).collect();
            values.push(self.temporary(format_args!("add i32 {}, -1", counter.name)));
            for target in self.terminator(block, blocks, &counter.name) {
                edges.push(Edge { source: self.body.label.clone(), target, values: values.clone() });
            }
        }
        for (block, (place, own)) in phis.into_iter().enumerate().rev() {
            let phi = |(index, Value { name, ty, .. }): (usize, &Value)| {
                let incoming = edges.iter().filter(|edge| edge.target == block);
                let entries: Vec<_> =
                    incoming.map(|edge| format!("[ {}, %{} ]", edge.values[index], edge.source)).collect();
                format!("  {name} = phi {ty} {}\n", entries.join(", "))
            };
            self.body.text.insert_str(place, &own.iter().enumerate().map(phi).collect::<String>());
        }
    }

    /// Ends a block, and gives the target of each edge.
    fn terminator(&mut self, block: usize, blocks: usize, counter: &str) -> Vec<usize> {
        let mut targets = vec![block + 1];
        let text = match self.rng.u32(..6) {
            0 => format!("br label %b{}", block + 1),
            1 => {
                let ty = Ty::int(self.pick(&[8, 32, 64, 13]));
                let (value, first, step) =
                    (self.operand(ty, true).name, self.rng.i32(-3..3), self.pick(&[1, 1, 2, 17]));
                targets.extend((0..self.rng.usize(1..8)).map(|_| self.rng.usize(block + 1..blocks)));
                let cases = targets[1..]
                    .iter()
                    .zip(0..)
                    .map(|(target, index)| format!(" {ty} {}, label %b{target}", first + index * step));
                format!("switch {ty} {value}, label %b{} [{} ]", block + 1, cases.collect::<String>())
            }
            _ => {
                let (target, mut condition) = (self.rng.usize(..blocks), self.operand(Ty::BOOL, true).name);
                if target <= block {
                    let running = self.temporary(format_args!("icmp sgt i32 {counter}, 0"));
                    condition = if self.one_in(2) {
                        running
                    } else {
                        self.temporary(format_args!("and i1 {condition}, {running}"))
                    };
                }
                targets.push(target);
                format!("br i1 {condition}, label %b{target}, label %b{}", block + 1)
            }
        };
        self.observe_unused();
        self.line(text);
        targets
    }

    fn statements(&mut self, most: u32) {
        for _ in 0..self.rng.u32(..=most) {
            match self.rng.u32(..16) {
                0 | 1 => self.write_scratch(),
                2 if !self.callees.is_empty() => self.call(),
                _ => {
                    let ty = if self.one_in(8) { self.any_type().with_width(1) } else { self.any_type() };
                    let (sure, depth) = (self.rng.bool(), self.rng.u32(..3));
                    let value = self.expression(ty, sure, depth);
                    self.body.unused.push(value);
                }
            }
        }
    }

    /// A call. An exception from it lands in a pad that stores some live values and then carries on.
    fn call(&mut self) {
        let callee = self.pick(&self.callees.clone());
        let args: String = callee.params.iter().map(|&ty| format!(", {ty} {}", self.operand(ty, true).name)).collect();
        let (ty, call) = (callee.result(), format!("{} @{}(ptr %buffer{args})", callee.result(), callee.name));
        let result = if callee.unwinds {
            let [normal, pad, join] = ["normal", "pad", "join"].map(|stem| self.fresh(stem));
            let returned = self.temporary(format_args!("invoke {call} to label %{normal} unwind label %{pad}"));
            self.start_block(&pad);
            self.temporary("landingpad { ptr, i32 } cleanup");
            let outside = self.body.scope.len();
            for index in outside.saturating_sub(3)..outside {
                self.observe(&self.body.scope[index].clone());
            }
            self.body.scope.truncate(outside);
            self.line(format_args!("br label %{join}"));
            self.start_block(&normal);
            self.line(format_args!("br label %{join}"));
            self.start_block(&join);
            self.temporary(format_args!("phi {ty} [ {returned}, %{normal} ], [ zeroinitializer, %{pad} ]"))
        } else {
            self.temporary(format_args!("call {call}"))
        };
        for (index, &field) in callee.results.iter().enumerate() {
            let text = if callee.results.len() > 1 {
                format!("extractvalue {ty} {result}, {index}")
            } else {
                format!("freeze {ty} {result}")
            };
            let value = self.define(field, true, text);
            self.body.unused.push(value);
        }
    }

    /// An address with room for `size` bytes in the scratch memory.
    fn scratch_address(&mut self, size: u32) -> String {
        let room = SCRATCH_BYTES - size;
        let scale = if room >= 16 { self.pick(&[1, 2, 4]) } else { 1 };
        let index = if self.one_in(3) {
            let (value, mask) = (self.operand(Ty::int(32), true).name, (1 << (room / scale + 1).ilog2()) - 1);
            self.temporary(format_args!("and i32 {value}, {mask}"))
        } else {
            self.pick(&[0, 1, 2, 4, 8]).min(room / scale).to_string()
        };
        let flags = self.pick(&["", "inbounds ", "inbounds nuw "]);
        self.temporary(format_args!("getelementptr {flags}i{}, ptr %scratch, i32 {index}", 8 * scale))
    }

    fn write_scratch(&mut self) {
        let ty = self.any_type();
        if ty.fills_bytes() && ty.bits() <= 8 * SCRATCH_BYTES && !self.one_in(4) {
            let value = self.operand(ty, true);
            let (value, address) = (self.without_nan(value).name, self.scratch_address(ty.bits() / 8));
            return self.line(format_args!("store {ty} {value}, ptr {address}, align 1"));
        }
        let size = self.pick(&[0, 1, 2, 3, 4, 8, 12, 16, 31]);
        let to = self.scratch_address(size);
        match self.rng.u32(..3) {
            0 => self.transfer("memcpy", &to, "ptr %buffer", size),
            1 => {
                let from = format!("ptr {}", self.scratch_address(size));
                self.transfer("memmove", &to, &from, size);
            }
            _ => {
                let byte = format!("i8 {}", self.operand(Ty::int(8), true).name);
                self.transfer("memset", &to, &byte, size);
            }
        }
    }

    fn transfer(&mut self, stem: &str, to: &str, from: &str, size: u32) {
        let (suffix, source) = if stem == "memset" { ("p0.i32", "i8") } else { ("p0.p0.i32", "ptr") };
        self.program.declarations.insert(format!("declare void @llvm.{stem}.{suffix}(ptr, {source}, i32, i1)"));
        self.line(format_args!("call void @llvm.{stem}.{suffix}(ptr {to}, {from}, i32 {size}, i1 false)"));
    }

    fn observe_unused(&mut self) {
        for value in std::mem::take(&mut self.body.unused) {
            self.observe(&value);
        }
    }

    /// Stores a value in a place of its own in the buffer, in a form whose every byte is defined.
    fn observe(&mut self, value: &Value) {
        let mut value = self.without_nan(value.clone());
        if !value.ty.fills_bytes() {
            let (op, wide) = match value.ty.lane {
                Lane::Int(width) => (self.pick(&["zext", "sext"]), value.ty.with_width(width.next_multiple_of(8))),
                Lane::Float(..) => ("bitcast", value.ty.with_width(80)),
            };
            value = self.cast(op, &value, wide);
        }
        let size = value.ty.bits() as usize / 8;
        self.slot = if self.slot + size > BUFFER_BYTES { INPUT_BYTES } else { self.slot };
        let address = self.temporary(format!("getelementptr i8, ptr %buffer, i32 {}", self.slot));
        self.line(format_args!("store {} {}, ptr {address}, align 1", value.ty, value.name));
        self.slot += size;
    }
}
