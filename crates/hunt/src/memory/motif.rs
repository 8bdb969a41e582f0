//! Shapes that statements chosen one by one would seldom make: `noalias` arguments that change places in a loop,
//! recurrences, arms and functions that are nearly alike, and recursion.
//!
//! Each is a function that works on a fresh array of its own, so the model need not know of it.

use super::Generator;

/// The array has this many `i32`s.
const ELEMENTS: u32 = 32;
/// A [`Step`] stays within this many elements from its pointer.
const REACH: u32 = 3;
/// Inside more loops and calls than this, its own loops would take the interpreter too long.
const MAX_DEPTH: u32 = 2;

/// Something that is done through one of several pointers.
#[derive(Clone, Copy)]
struct Step {
    kind: StepKind,
    pointer: usize,
    element: u32,
    number: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum StepKind {
    Load,
    /// Loads three bytes, and uses one.
    LoadPixel,
    StoreConstant,
    StoreSum,
    /// Stores through a copy of the pointer that a call has returned.
    StoreThroughCall,
    Call,
    Divide,
}

/// The callees of steps, which are not inlined.
struct Callees {
    /// Adds a number to an element.
    bump: String,
    identity: String,
}

impl Generator {
    pub(super) fn motif(&mut self) -> bool {
        if self.depth > MAX_DEPTH {
            return false;
        }
        // Its clean-up is volatile, which no `memory` attribute allows for.
        self.body.effects.is_unbounded = true;
        let callees = self.step_callees();
        let write = self.pick(&[Self::lending, Self::lending, Self::recurrence, Self::alike_arms, Self::recursion]);
        let attributes = self.pick(&["", "noalias align 4 dereferenceable(128) "]);
        let inlining = self.pick(&["", "noinline "]);
        let parameters = format!("ptr {attributes}%array, i32 %flags, i64 %data");
        let name = self.function(&parameters, inlining, |this| write(this, &callees));

        let array = self.fresh("%array");
        self.body.allocas += &format!("  {array} = alloca [{ELEMENTS} x i32], align 4\n");
        self.count(0, ELEMENTS.into(), 1, |this, index| {
            let element = this.define(format_args!("getelementptr i32, ptr {array}, i64 {index}"));
            let (product, number) = (this.define(format_args!("mul i64 %data, {index}")), this.fresh("%t"));
            this.line(format_args!("{number} = trunc i64 {product} to i32"));
            this.line(format_args!("store i32 {number}, ptr {element}, align 4"));
        });
        self.observe_call(&name, &format!("ptr {array}, i32 %flags, i64 %data"));
        self.count(0, ELEMENTS.into(), 1, |this, index| {
            let element = this.define(format_args!("getelementptr i32, ptr {array}, i64 {index}"));
            let number = this.define(format_args!("load i32, ptr {element}, align 4"));
            this.observe(32, &number);
        });
        true
    }

    /// Two parts of the array change places in each round, and are lent to a callee, or put in scopes.
    fn lending(&mut self, callees: &Callees) {
        let steps = if self.one_in(2) { self.steps(2) } else { self.load_then_store([0, 1]) };
        let has_loop = self.one_in(2);
        let write = |this: &mut Self, pointers: &[&str], notes: &[String]| {
            if has_loop {
                this.count(0, 20, 1, |this, _| this.write_steps(&steps, pointers, notes, callees));
            } else {
                this.write_steps(&steps, pointers, notes, callees);
            }
        };
        let [first, second] = [0, 1].map(|pointer| {
            let is_read_only = steps.iter().all(|step| step.pointer != pointer || !step.kind.writes());
            self.pick(&["", "noalias ", "noalias ", if is_read_only { "noalias readonly " } else { "noalias " }])
        });
        let mut callee =
            self.function(&format!("ptr {first}%p, ptr {second}%q"), "", |this| write(this, &["%p", "%q"], &[]));
        if self.one_in(3) {
            callee = self.function("ptr %p, ptr %q", "", |this| this.observe_call(&callee, "ptr %q, ptr %p"));
        }

        let offset = self.number([REACH; _]);
        let other = self.define(format_args!("getelementptr i32, ptr %array, i32 {offset}"));
        let pair = self.fresh("%pair");
        self.body.allocas += &format!("  {pair} = alloca {{ ptr, ptr }}, align 8\n");
        self.store_pair(&pair, "%array", &other);
        let (rounds, is_scoped) = (self.pick(&[1, 2, 3, if has_loop { 4 } else { 19 }]), self.one_in(3));
        self.count(0, rounds, 1, |this, _| {
            let both = this.define(format_args!("load {{ ptr, ptr }}, ptr {pair}, align 8"));
            let [p, q] = [0, 1].map(|field| this.define(format_args!("extractvalue {{ ptr, ptr }} {both}, {field}")));
            if is_scoped {
                let scope = format!("!{{!{{!\"{}\", !{{!\"domain\"}}}}}}", this.fresh("scope"));
                this.declare("void @llvm.experimental.noalias.scope.decl(metadata)");
                this.line(format_args!("call void @llvm.experimental.noalias.scope.decl(metadata {scope})"));
                write(this, &[&p, &q], &[format!(", !alias.scope {scope}"), format!(", !noalias {scope}")]);
            } else {
                this.observe_call(&callee, &format!("ptr {p}, ptr {q}"));
            }
            match this.rng.u32(..4) {
                0 => this.observe_call(&callee, &format!("ptr {q}, ptr {p}")),
                1 => {
                    let own = this.steps(2);
                    this.write_steps(&own, &[&p, &q], &[], callees);
                }
                _ => {}
            }
            this.store_pair(&pair, &q, &p);
        });
    }

    fn store_pair(&mut self, pair: &str, first: &str, second: &str) {
        let half = self.define(format_args!("insertvalue {{ ptr, ptr }} poison, ptr {first}, 0"));
        let whole = self.define(format_args!("insertvalue {{ ptr, ptr }} {half}, ptr {second}, 1"));
        self.line(format_args!("store {{ ptr, ptr }} {whole}, ptr {pair}, align 8"));
    }

    /// A loop that works on neighbouring elements and on fixed ones, and does more in some rounds.
    fn recurrence(&mut self, callees: &Callees) {
        let (start, end, step) = self.pick(&[(0, 20, 1), (4, 24, 1), (22, 2, -1), (0, 24, 2)]);
        let (mut always, mut sometimes) = (self.steps(3), self.steps(3));
        if self.one_in(2) {
            let pointer = self.pick(&[0, 2]);
            always = self.load_then_store([0, pointer]);
            always[1].element = self.rng.u32(..REACH);
        }
        always.retain(|step| step.kind != StepKind::Call);
        sometimes[0].kind = StepKind::Call;
        let has_side_path = self.one_in(2);
        self.count(start, end, step, |this, index| {
            let here = this.define(format_args!("getelementptr inbounds i32, ptr %array, i64 {index}"));
            let next = this.define(format_args!("add nsw i64 {index}, 1"));
            let beside = this.define(format_args!("getelementptr inbounds i32, ptr %array, i64 {next}"));
            let pointers = [here.as_str(), if has_side_path { "%array" } else { &here }, &beside];
            this.write_steps(&always, &pointers, &[], callees);
            if has_side_path {
                let is_chosen = this.define(format_args!("icmp eq i64 {index}, 8"));
                this.maybe(&is_chosen, |this| this.write_steps(&sometimes, &pointers, &[], callees));
            }
        });
    }

    fn alike_arms(&mut self, callees: &Callees) {
        let (steps, runs) = (self.steps(2), self.any_runs());
        let offset = self.number([0, 1, 2, 0]);
        let other = self.define(format_args!("getelementptr i32, ptr %array, i32 {offset}"));
        let arm = |this: &mut Self| {
            let steps = this.varied(&steps);
            this.write_steps(&steps, &["%array", &other], &[], callees);
        };
        self.branch(runs, arm, arm);
    }

    /// Two functions that are nearly alike call themselves, and pass on a constant and what they do not use.
    fn recursion(&mut self, callees: &Callees) {
        let mut steps = self.steps(1);
        steps.truncate(self.rng.usize(..3));
        let (op, calls) = (self.pick(&["add", "add nuw", "mul", "xor", "or", "and", "sub"]), self.rng.u32(1..=2));
        let (inlining, loads_late) = (self.pick(&["", "noinline "]), self.one_in(2));
        for _ in 0..2 {
            let (name, steps) = (self.fresh(&format!("@recursive{}_", self.seed)), self.varied(&steps));
            let [more, stop] = ["more", "stop"].map(|stem| self.fresh(stem));
            let outer = self.begin_function();
            let is_done = self.define("icmp eq i32 %depth, 0");
            self.line(format_args!("br i1 {is_done}, label %{stop}, label %{more}"));
            self.start_block(&stop);
            self.line("ret i64 %constant");
            self.start_block(&more);
            self.write_steps(&steps, &["%p"], &[], callees);
            let (depth, next) = (self.define("add i32 %depth, -1"), self.define("getelementptr i32, ptr %p, i32 1"));
            let mut result = self.define("load i64, ptr %sum, align 8");
            for _ in 0..calls {
                // So that no sum wraps.
                result = self.define(format_args!("and i64 {result}, 65535"));
                let inner =
                    self.define(format_args!("call i64 {name}(ptr {next}, i32 {depth}, i64 %constant, i32 noundef 0)"));
                result = self.define(format_args!("{op} i64 {result}, {inner}"));
            }
            if loads_late {
                let element = self.define(format_args!("load i32, ptr {next}, align 4"));
                let wide = self.define(format_args!("zext i32 {element} to i64"));
                result = self.define(format_args!("{op} i64 {result}, {wide}"));
            }
            self.line(format_args!("ret i64 {result}"));
            let parameters =
                "ptr align 4 dereferenceable(16) %p, i32 %depth, i64 noundef %constant, i32 noundef %unused";
            self.end_function(&format!("internal i64 {name}({parameters}) {inlining}"), outer);
            for _ in 0..self.rng.u32(1..=2) {
                let (depth, constant) = (self.number([0, 1, 2, 4]), self.pick(&[3, 3, 3, 5]));
                self.observe_call(&name, &format!("ptr %array, i32 {depth}, i64 {constant}, i32 noundef %flags"));
            }
        }
    }

    fn steps(&mut self, pointers: usize) -> Vec<Step> {
        use StepKind::*;
        let kinds =
            [Load, Load, Load, Load, StoreSum, StoreSum, StoreConstant, LoadPixel, StoreThroughCall, Call, Divide];
        let reach = self.rng.u32(1..=REACH);
        let mut steps = Vec::new();
        for _ in 0..self.rng.u32(2..=6) {
            let (kind, pointer, element) = (self.pick(&kinds), self.rng.usize(..pointers), self.rng.u32(..reach));
            steps.push(Step { kind, pointer, element, number: self.rng.u32(..3) });
        }
        steps
    }

    /// The steps through which one round of a loop can feed the next.
    fn load_then_store(&mut self, [from, to]: [usize; 2]) -> Vec<Step> {
        let load = Step { kind: StepKind::Load, pointer: from, element: self.rng.u32(..REACH), number: 0 };
        vec![load, Step { kind: StepKind::StoreSum, pointer: to, ..load }]
    }

    /// The same steps, with a difference in some.
    fn varied(&mut self, steps: &[Step]) -> Vec<Step> {
        let mut steps = steps.to_vec();
        for step in &mut steps {
            match self.rng.u32(..12) {
                0 => step.element = self.rng.u32(..REACH),
                1 => step.kind = StepKind::StoreSum,
                2 | 3 => step.number = self.rng.u32(..3),
                _ => {}
            }
        }
        steps
    }

    /// `notes` has the attachments for the accesses through each pointer, or is empty.
    fn write_steps(&mut self, steps: &[Step], pointers: &[&str], notes: &[String], callees: &Callees) {
        for &Step { kind, pointer, element, number } in steps {
            let note = notes.get(pointer).map_or("", String::as_str);
            let mut address =
                self.define(format_args!("getelementptr inbounds i32, ptr {}, i32 {element}", pointers[pointer]));
            match kind {
                StepKind::Load => {
                    let value = self.define(format_args!("load i32, ptr {address}, align 4{note}"));
                    self.observe(32, &value);
                }
                StepKind::LoadPixel => {
                    let pixel = self.define(format_args!("load i24, ptr {address}, align 4{note}"));
                    let shifted = self.define(format_args!("lshr i24 {pixel}, {}", 8 * number));
                    let byte = self.define(format_args!("trunc i24 {shifted} to i8"));
                    let scaled = self.define(format_args!("mul i8 {byte}, {byte}"));
                    self.observe(8, &scaled);
                }
                StepKind::StoreConstant => self.line(format_args!("store i32 {number}, ptr {address}, align 4{note}")),
                StepKind::StoreSum | StepKind::StoreThroughCall => {
                    if kind == StepKind::StoreThroughCall {
                        address = self.define(format_args!("call ptr {}(ptr {address})", callees.identity));
                    }
                    let sum = self.define("load i64, ptr %sum, align 8");
                    let value = self.define(format_args!("trunc i64 {sum} to i32"));
                    self.line(format_args!("store i32 {value}, ptr {address}, align 4{note}"));
                }
                StepKind::Call => {
                    let result = self.fresh("%t");
                    self.call_or_invoke(Some(&result), &format!("i32 {}(ptr {address}, i32 {number})", callees.bump));
                    self.observe(32, &result);
                }
                StepKind::Divide => {
                    let value = self.define(format_args!("load i32, ptr {address}, align 4{note}"));
                    let (sign, divisor) = (if number == 0 { 's' } else { 'u' }, 7 + element);
                    for op in if number == 1 { ["rem", "div"] } else { ["div", "rem"] } {
                        let part = self.define(format_args!("{sign}{op} i32 {value}, {divisor}"));
                        self.observe(32, &part);
                    }
                }
            }
        }
    }

    fn step_callees(&mut self) -> Callees {
        let [bump, identity] = ["bump", "identity"].map(|stem| self.fresh(&format!("@{stem}{}_", self.seed)));
        // Nothing is inferred of a weak function.
        let linkage = self.pick(&["internal", "weak"]);
        let outer = self.begin_function();
        let old = self.define("load i32, ptr %p, align 4");
        let new = self.define(format_args!("add i32 {old}, %number"));
        self.line(format_args!("store i32 {new}, ptr %p, align 4"));
        self.line("ret i32 1");
        self.end_function(&format!("{linkage} i32 {bump}(ptr %p, i32 %number) noinline "), outer);
        let outer = self.begin_function();
        self.line("ret ptr %p");
        self.end_function(&format!("{linkage} ptr {identity}(ptr %p) noinline "), outer);
        Callees { bump, identity }
    }

    /// Writes a private function that returns its checksum, and gives its name. Its calls may be invokes.
    fn function(&mut self, parameters: &str, attributes: &str, write: impl FnOnce(&mut Self)) -> String {
        let name = self.fresh(&format!("@motif{}_", self.seed));
        let outer = self.begin_function();
        let pad = self.fresh("pad");
        self.body.pad = self.one_in(2).then(|| pad.clone());
        write(self);
        let sum = self.define("load i64, ptr %sum, align 8");
        self.line(format_args!("ret i64 {sum}"));
        if self.body.pad.is_some() {
            self.start_block(&pad);
            let exception = self.define("landingpad { ptr, i32 } cleanup");
            // The clean-up never runs, but must not be idle.
            self.body.allocas += "  %mark = alloca i8, align 1\n";
            self.line("store volatile i8 0, ptr %mark, align 1");
            self.line(format_args!("resume {{ ptr, i32 }} {exception}"));
        }
        self.end_function(&format!("internal i64 {name}({parameters}) {attributes}"), outer);
        name
    }

    fn observe_call(&mut self, callee: &str, arguments: &str) {
        let sum = self.define(format_args!("call i64 {callee}({arguments})"));
        self.observe(64, &sum);
    }

    /// A loop that runs at least once, and whose body gets the name of its `i64` counter.
    fn count(&mut self, start: i64, end: i64, step: i64, body: impl FnOnce(&mut Self, &str)) {
        let [header, latch, exit] = ["loop", "latch", "exit"].map(|stem| self.fresh(stem));
        let ([counter, next], before) = (["%counter", "%next"].map(|stem| self.fresh(stem)), self.body.label.clone());
        self.line(format_args!("br label %{header}"));
        self.start_block(&header);
        self.line(format_args!("{counter} = phi i64 [ {start}, %{before} ], [ {next}, %{latch} ]"));
        body(self, &counter);
        self.line(format_args!("br label %{latch}"));
        self.start_block(&latch);
        self.line(format_args!("{next} = add nsw i64 {counter}, {step}"));
        let goes_on = self.define(format_args!("icmp ne i64 {next}, {end}"));
        self.line(format_args!("br i1 {goes_on}, label %{header}, label %{exit}"));
        self.start_block(&exit);
    }
}

impl StepKind {
    fn writes(self) -> bool {
        !matches!(self, Self::Load | Self::LoadPixel | Self::Divide)
    }
}
