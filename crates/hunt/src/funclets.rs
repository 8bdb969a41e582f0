//! Programs that throw, catch and clean up with funclets, as Microsoft's C++ does.
//!
//! Each function keeps a few variables in slots, which the optimiser turns into values and phis that cross funclets. It calls
//! only the functions before it, and writes down what happens in the order in which it does.

use std::fmt::{Display, Write};

use crate::dice::Dice;
use crate::program::Program;

const PERSONALITY: &str = "personality ptr @__CxxFrameHandler3";
/// What every module has, in place of the ways to throw on Linux. `runtime/windows.c` describes what is thrown.
const RUNTIME: &str = "\
@thrown = external constant i8
declare void @_CxxThrowException(ptr, ptr)
declare i32 @__CxxFrameHandler3(...)
";
const THROW: &str = "void @_CxxThrowException(ptr @exception, ptr @thrown)";
const CATCH_ALL: &str = "[ptr null, i32 64, ptr null]";

/// The buffer has the input, which is also the first value of each variable, and then a checksum of what has happened.
const VARIABLES: usize = 5;
const TRACE: usize = 8 * VARIABLES;
const DEEPEST: u32 = 4;
/// It does not fit in registers.
const LARGE: &str = "{ i64, i64, i64, i64, double }";

/// Makes each landing pad a handler that returns at once, and each `resume` a new throw.
pub fn in_place_of_landing_pads(module: &str) -> String {
    let throwing =
        format!("define internal i32 @_Unwind_ForcedUnwind(ptr, ptr, ptr) {{\n  call {THROW}\n  unreachable\n}}");
    let (mut lines, mut label) = (Vec::<String>::new(), 0);
    for line in module.lines() {
        label = if line.ends_with(':') { lines.len() } else { label };
        let line = match line.split_once("unwind label ") {
            _ if line.starts_with("declare i32 @_Unwind_ForcedUnwind") => throwing.clone(),
            _ if line.starts_with("declare i32 @__gcc_personality_v0") => RUNTIME.into(),
            _ if line.trim_start().starts_with("resume ") => format!("  call {THROW}\n  unreachable"),
            Some((invoke, pad)) if !pad.contains('.') => format!("{invoke}unwind label {pad}.switch"),
            _ if let Some((result, _)) = line.split_once(" = landingpad ") => {
                let pad = std::mem::take(&mut lines[label]).replace(':', "");
                lines[label] = format!("{pad}.switch:");
                format!(
                    "  %{pad}.choice = catchswitch within none [label %{pad}.catch] unwind to caller\n{pad}.catch:\n  \
                     %{pad}.token = catchpad within %{pad}.choice {CATCH_ALL}\n  catchret from %{pad}.token to label %{pad}\n\
                     {pad}:\n{result} = insertvalue {{ ptr, i32 }} zeroinitializer, ptr @exception, 0"
                )
            }
            _ => line.replace("personality ptr @__gcc_personality_v0", PERSONALITY),
        };
        lines.push(line);
    }
    lines.join("\n") + "\n"
}

/// Where in a function some code is.
#[derive(Clone, Default)]
struct Place {
    /// The token of its funclet, and the label that exceptions go to.
    funclet: Option<String>,
    pad: Option<String>,
    may_throw: bool,
    is_cleanup: bool,
    depth: u32,
}

impl Place {
    fn deeper(&self) -> Self {
        Self { depth: self.depth + 1, ..self.clone() }
    }

    fn parent(&self) -> &str {
        self.funclet.as_deref().unwrap_or("none")
    }

    fn onward(&self) -> String {
        self.pad.as_ref().map_or("to caller".into(), |pad| format!("label %{pad}"))
    }
}

#[derive(Clone)]
struct Callee {
    name: String,
    may_throw: bool,
    is_large: bool,
}

struct Generator {
    seed: u64,
    dice: Dice,
    callees: Vec<Callee>,
    /// These three are for the function that is being written.
    slots: String,
    body: String,
    names: u32,
}

pub fn generate(seed: u64) -> Program {
    let mut generator = Generator {
        seed,
        dice: Dice::new(seed),
        callees: Vec::new(),
        slots: String::new(),
        body: String::new(),
        names: 0,
    };
    let mut text = format!(
        "define internal void @note{seed}(ptr %buffer, i64 %value) noinline nounwind {{\nentry:\n  \
         %trace = getelementptr i8, ptr %buffer, i64 {TRACE}\n  %old = load i64, ptr %trace\n  %mixed = mul i64 %old, 1000003\n  \
         %new = add i64 %mixed, %value\n  store i64 %new, ptr %trace\n  ret void\n}}\n\
         define internal i64 @pure{seed}(i64 %value) noinline nounwind willreturn memory(none) {{\nentry:\n  \
         %product = mul i64 %value, 77\n  ret i64 %product\n}}\n"
    );
    for _ in 0..generator.dice.below(5) {
        text += &generator.callee();
    }
    text += &generator.test();
    let input = || Vec::from_iter((0..TRACE).map(|_| generator.dice.below(256) as u8));
    let inputs = std::iter::repeat_with(input).take(4).collect();
    Program { seed, text, declarations: Default::default(), inputs, buffer_bytes: TRACE + 8 }
}

/// Functions.
impl Generator {
    fn callee(&mut self) -> String {
        let name = format!("@callee{}_{}", self.seed, self.callees.len());
        let callee = Callee { name, may_throw: self.dice.percent(70), is_large: self.dice.percent(30) };
        self.statements(&Place { may_throw: callee.may_throw, depth: 1, ..Place::default() });
        self.leave();
        let (mut result, ty) = (self.word(), if callee.is_large { LARGE } else { "i64" });
        if callee.is_large {
            result = self.define(format_args!("insertvalue {LARGE} zeroinitializer, i64 {result}, 3"));
        }
        self.line(format_args!("ret {ty} {result}"));
        let inlining = self.dice.pick(&["", "", "noinline ", "alwaysinline ", "alwaysinline "]);
        let promise = if !callee.may_throw && self.dice.percent(70) { "nounwind " } else { "" };
        let header =
            format!("internal {ty} {}(ptr %buffer, i64 %given, double %real) {inlining}{promise}", callee.name);
        self.callees.push(callee);
        self.function(&header, "%given", "%real")
    }

    fn test(&mut self) -> String {
        for _ in 0..2 {
            self.attempt(&Place::default());
        }
        self.leave();
        self.line("ret void");
        self.function(&format!("void @test{}(ptr %buffer) ", self.seed), "1", "1.5")
    }

    /// Ends the statements, and writes down each variable.
    fn leave(&mut self) {
        self.line("br label %done");
        self.body += "dead:\n  unreachable\ndone:\n";
        for variable in 0..VARIABLES {
            let value = self.define(format_args!("load i64, ptr %v{variable}"));
            self.note(&Place::default(), &value);
        }
        let bits = self.define("load i64, ptr %float");
        self.note(&Place::default(), &bits);
    }

    fn function(&mut self, header: &str, given: &str, real: &str) -> String {
        let mut text = format!("define {header}{PERSONALITY} {{\nentry:\n{}", std::mem::take(&mut self.slots));
        write!(text, "  %float = alloca double\n  store double {real}, ptr %float\n").unwrap();
        for variable in 0..VARIABLES {
            let align = if self.dice.percent(5) { 64 } else { 8 };
            write!(
                text,
                "  %v{variable} = alloca i64, align {align}\n  %at{variable} = getelementptr i64, ptr %buffer, i64 {variable}\n  \
                 %in{variable} = load i64, ptr %at{variable}\n  %first{variable} = xor i64 %in{variable}, {given}\n  \
                 store i64 %first{variable}, ptr %v{variable}\n"
            )
            .unwrap();
        }
        text + &std::mem::take(&mut self.body) + "}\n"
    }
}

/// Statements.
impl Generator {
    fn statements(&mut self, place: &Place) {
        for _ in 0..1 + self.dice.below(4) {
            match self.dice.below(if place.depth < DEEPEST { 20 } else { 11 }) {
                0..3 => self.assign(),
                3 => self.update_float(),
                4 => {
                    let value = self.word();
                    self.note(place, &value);
                }
                5..8 => self.call(place),
                8 | 9 if place.may_throw => self.when(|this| this.throw(place)),
                10 => self.use_memory(place),
                11 | 12 => self.when(|this| this.statements(&place.deeper())),
                13 | 14 => self.repeat(&place.deeper()),
                15 | 16 if !place.is_cleanup => self.attempt(place),
                17 | 18 if place.may_throw || place.is_cleanup => self.clean_up(place),
                19 if place.funclet.is_none() => self.when(|this| this.end_block("br label %done")),
                _ => self.assign(),
            }
        }
    }

    fn assign(&mut self) {
        let (left, op) = (self.word(), self.dice.pick(&["add", "xor", "mul", "sub"]));
        let right = if self.dice.percent(50) { self.word() } else { self.dice.integer(16).to_string() };
        let value = if self.dice.percent(15) { right } else { self.define(format!("{op} i64 {left}, {right}")) };
        self.set(&value);
    }

    fn update_float(&mut self) {
        let (old, word) = (self.define("load double, ptr %float"), self.word());
        let term = self.define(format_args!("sitofp i64 {word} to double"));
        let new = self.define(format_args!("fadd double {old}, {term}"));
        self.line(format_args!("store double {new}, ptr %float"));
    }

    fn note(&mut self, place: &Place, value: &str) {
        self.line(format!("call void @note{}(ptr %buffer, i64 {value}){}", self.seed, bundle(place)));
    }

    fn call(&mut self, place: &Place) {
        let callees = Vec::from_iter(self.callees.iter().filter(|it| place.may_throw || !it.may_throw).cloned());
        let (word, real) = (self.word(), self.define("load double, ptr %float"));
        if callees.is_empty() || self.dice.percent(15) {
            let result = self.define(format!("call i64 @pure{}(i64 {word}){}", self.seed, bundle(place)));
            return self.set(&result);
        }
        let (Callee { name, is_large, .. }, mut result) = (self.dice.pick(&callees), self.fresh("%r"));
        let ty = if is_large { LARGE } else { "i64" };
        let normal = self.fresh("normal");
        let call = format!("{ty} {name}(ptr %buffer, i64 {word}, double {real})");
        self.invoke(place, &format!("{result} = "), &call, &normal);
        self.label(&normal);
        if is_large {
            result = self.define(format_args!("extractvalue {LARGE} {result}, 3"));
        }
        self.set(&result);
    }

    /// Ends the block.
    fn invoke(&mut self, place: &Place, result: &str, call: &str, normal: &str) {
        match &place.pad {
            Some(pad) => {
                self.line(format_args!("{result}invoke {call}{} to label %{normal} unwind label %{pad}", bundle(place)))
            }
            None => self.line(format_args!("{result}call {call}{}\n  br label %{normal}", bundle(place))),
        }
    }

    /// As in clang's code, all funclets share the block that follows.
    fn throw(&mut self, place: &Place) {
        self.invoke(place, "", THROW, "dead");
        let next = self.fresh("after");
        self.label(&next);
    }

    /// A variable goes through a large slot, or through one that is made as the function runs.
    fn use_memory(&mut self, place: &Place) {
        let (slot, value) = (self.fresh("%slot"), self.word());
        if place.funclet.is_none() && self.dice.percent(30) {
            self.line(format!("{slot} = alloca i64, i32 {}", self.dice.pick(&[1, 9, 700])));
        } else {
            writeln!(self.slots, "  {slot} = alloca [{} x i64]", self.dice.pick(&[1, 30, 1200])).unwrap();
        }
        self.line(format_args!("store volatile i64 {value}, ptr {slot}"));
        if place.depth < DEEPEST {
            self.statements(&place.deeper());
        }
        let again = self.define(format_args!("load volatile i64, ptr {slot}"));
        self.set(&again);
    }

    fn when(&mut self, body: impl FnOnce(&mut Self)) {
        let (word, [taken, join]) = (self.word(), ["then", "join"].map(|stem| self.fresh(stem)));
        let bit = self.define(format!("and i64 {word}, {}", 1 << self.dice.below(12)));
        let holds = self.define(format_args!("icmp eq i64 {bit}, 0"));
        self.line(format_args!("br i1 {holds}, label %{taken}, label %{join}"));
        self.label(&taken);
        body(self);
        self.line(format_args!("br label %{join}"));
        self.label(&join);
    }

    fn repeat(&mut self, place: &Place) {
        let [counter, head, exit] = ["%counter", "head", "exit"].map(|stem| self.fresh(stem));
        writeln!(self.slots, "  {counter} = alloca i64").unwrap();
        let word = if self.dice.percent(50) { self.word() } else { "1".into() };
        let more = self.define(format_args!("and i64 {word}, 1"));
        self.line(format_args!("store i64 {more}, ptr {counter}\n  br label %{head}"));
        self.label(&head);
        self.statements(place);
        let old = self.define(format_args!("load i64, ptr {counter}"));
        let new = self.define(format_args!("add i64 {old}, -1"));
        let goes_on = self.define(format_args!("icmp sge i64 {new}, 0"));
        self.line(format_args!("store i64 {new}, ptr {counter}\n  br i1 {goes_on}, label %{head}, label %{exit}"));
        self.label(&exit);
    }

    /// `try { … } catch (...) { … }`
    fn attempt(&mut self, place: &Place) {
        let [switch, handler, join] = ["switch.", "handler", "join"].map(|stem| self.fresh(stem));
        let guarded = Place { pad: Some(switch.clone()), may_throw: true, ..place.deeper() };
        self.statements(&guarded);
        self.when(|this| this.throw(&guarded));
        self.line(format_args!("br label %{join}"));
        self.label(&switch);
        let choice = self.define(format_args!(
            "catchswitch within {} [label %{handler}] unwind {}",
            place.parent(),
            place.onward()
        ));
        self.label(&handler);
        let token = self.define(format_args!("catchpad within {choice} {CATCH_ALL}"));
        let exit = format!("catchret from {token} to label %{join}");
        self.statements(&Place { funclet: Some(token), ..place.deeper() });
        if self.dice.percent(30) {
            self.when(|this| this.end_block(&exit));
            self.assign();
        }
        self.line(exit);
        self.label(&join);
    }

    /// A scope with a destructor, which may do nothing.
    fn clean_up(&mut self, place: &Place) {
        let [cleanup, join] = ["cleanup.", "join"].map(|stem| self.fresh(stem));
        self.statements(&Place { pad: Some(cleanup.clone()), ..place.deeper() });
        self.line(format_args!("br label %{join}"));
        self.label(&cleanup);
        let token = self.define(format_args!("cleanuppad within {} []", place.parent()));
        if self.dice.percent(80) {
            let funclet = Some(token.clone());
            self.statements(&Place { funclet, pad: None, may_throw: false, is_cleanup: true, depth: place.depth + 2 });
        }
        if place.is_cleanup {
            // Nothing is thrown in a cleanup, so this is never reached. Rust's code has many such.
            self.line("unreachable");
        } else {
            self.line(format_args!("cleanupret from {token} unwind {}", place.onward()));
        }
        self.label(&join);
    }
}

/// Text.
impl Generator {
    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn line(&mut self, line: impl Display) {
        writeln!(self.body, "  {line}").unwrap();
    }

    fn label(&mut self, label: &str) {
        writeln!(self.body, "{label}:").unwrap();
    }

    /// What follows cannot be reached.
    fn end_block(&mut self, terminator: &str) {
        self.line(terminator);
        let next = self.fresh("after");
        self.label(&next);
    }

    fn define(&mut self, instruction: impl Display) -> String {
        let name = self.fresh("%t");
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    fn word(&mut self) -> String {
        self.define(format!("load i64, ptr %v{}", self.dice.below(VARIABLES)))
    }

    fn set(&mut self, value: &str) {
        self.line(format!("store i64 {value}, ptr %v{}", self.dice.below(VARIABLES)));
    }
}

fn bundle(place: &Place) -> String {
    place.funclet.as_ref().map(|token| format!(" [ \"funclet\"(token {token}) ]")).unwrap_or_default()
}
