//! Random programs whose objects are all moved at every call, with statepoints and with a shadow stack.
//! `SEEDS=100..200 cargo test --test collectors` tries more.

#[path = "../native/mod.rs"]
mod native;

use std::fmt::Write;

use fastrand::Rng;
use hunt::Target;

use self::native::{COLDCAST, Workspace, seeds};

const FUNCTIONS: usize = 4;
/// How many variables hold an object. With statepoints one more is the base of `%derived`.
const OBJECTS: usize = 4;

const DECLARATIONS: &str = r#"
declare POINTER @allocate(i64)
declare void @collect()
declare void @may_throw(i64)
declare void @inspect(i64) nounwind nomerge
declare i32 @__gcc_personality_v0(...)
@kind = constant [5 x i8] c"root\00"
"#;
const WITH_STATEPOINTS: &str = "
@__LLVM_StackMaps = external global i8
@table = constant ptr @__LLVM_StackMaps
@llvm_gc_root_chain = global ptr null
";
const WITH_SHADOW_STACK: &str = "@table = constant ptr null\n";

/// Variables are in memory, as a front end leaves them. With statepoints, each is loaded before a call and stored after it.
struct Generator {
    rng: Rng,
    has_statepoints: bool,
    out: String,
    names: usize,
    function: usize,
}

macro_rules! line {
    ($self:ident, $($format:tt)*) => { writeln!($self.out, $($format)*).unwrap() };
}

impl Generator {
    fn name(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    fn value(&mut self, instruction: &str) -> String {
        let name = self.name();
        line!(self, "  %v{name} = {instruction}");
        format!("%v{name}")
    }

    fn sum(&mut self) -> String {
        self.value("load i64, ptr %sum")
    }

    fn mix(&mut self, number: &str) {
        let sum = self.sum();
        let scaled = self.value(&format!("mul i64 {sum}, 1000003"));
        let shifted = self.value(&format!("lshr i64 {sum}, 29"));
        let stirred = self.value(&format!("xor i64 {scaled}, {shifted}"));
        let mixed = self.value(&format!("add i64 {stirred}, {number}"));
        line!(self, "  store i64 {mixed}, ptr %sum");
    }

    fn condition(&mut self) -> String {
        let (sum, shift) = (self.sum(), self.rng.u8(..20));
        let bits = self.value(&format!("lshr i64 {sum}, {shift}"));
        self.value(&format!("trunc i64 {bits} to i1"))
    }

    fn object(&mut self) -> String {
        let index = self.rng.usize(..OBJECTS);
        self.value(&format!("load POINTER, ptr %object{index}"))
    }

    fn assign(&mut self, object: &str) {
        let index = self.rng.usize(..OBJECTS);
        line!(self, "  store POINTER {object}, ptr %object{index}");
    }

    fn field(&mut self, object: &str) -> String {
        self.value(&format!("getelementptr inbounds i8, POINTER {object}, i64 8"))
    }

    /// The values that the runtime's `check_state` expects.
    fn state(&mut self) -> String {
        let sum = self.sum();
        let (low, float) =
            (self.value(&format!("trunc i64 {sum} to i32")), self.value(&format!("sitofp i64 {sum} to double")));
        line!(self, "  store i64 {sum}, ptr %copy");
        format!("i64 {sum}, i32 {low}, double {float}, ptr %copy, i32 -5, i64 1099511627776")
    }

    fn variables(&self) -> Vec<String> {
        (0..=OBJECTS).map(|index| format!("%object{index}")).chain(["%derived".into()]).collect()
    }

    fn relocate(&mut self, token: &str) {
        for (index, variable) in self.variables().into_iter().enumerate() {
            let base = index.min(OBJECTS);
            let moved = self.value(&format!(
                "call POINTER @llvm.experimental.gc.relocate.p1(token {token}, i32 {base}, i32 {index})"
            ));
            line!(self, "  store POINTER {moved}, ptr {variable}");
        }
    }

    /// Calls a function that may collect, and gives its result. If `catches`, an exception leads to the label `caught` and a number.
    fn call(&mut self, result: &str, callee: &str, args: &[(&str, &str)], catches: Option<usize>) -> String {
        let types = Vec::from_iter(args.iter().map(|arg| arg.0)).join(", ");
        let listed = Vec::from_iter(args.iter().map(|(ty, value)| format!("{ty} {value}")));
        let (name, keyword) = (self.name(), if catches.is_some() { "invoke" } else { "call" });
        let edges = catches.map_or(String::new(), |_| format!(" to label %returned{name} unwind label %pad{name}"));
        if self.has_statepoints {
            let live = Vec::from_iter(
                self.variables().iter().map(|it| format!("POINTER {}", self.value(&format!("load POINTER, ptr {it}")))),
            );
            let state = if self.rng.bool() { format!("\"deopt\"({}), ", self.state()) } else { String::new() };
            let (count, listed) = (args.len(), String::from_iter(listed.iter().flat_map(|arg| [arg, ", "])));
            line!(
                self,
                "  %v{name} = {keyword} token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, \
                 ptr elementtype({result} ({types})) @{callee}, i32 {count}, i32 0, {listed}i32 0, i32 0) [{state}\"gc-live\"({})]{edges}",
                live.join(", ")
            );
        } else {
            let assigned = if result == "void" { String::new() } else { format!("%v{name} = ") };
            line!(self, "  {assigned}{keyword} {result} @{callee}({}){edges}", listed.join(", "));
        }
        if let Some(handler) = catches {
            let ty = if self.has_statepoints { "token" } else { "{ ptr, i32 }" };
            line!(self, "pad{name}:\n  %exception{name} = landingpad {ty} cleanup");
            if self.has_statepoints {
                self.relocate(&format!("%exception{name}"));
            }
            line!(self, "  br label %caught{handler}\nreturned{name}:");
        }
        if !self.has_statepoints {
            return format!("%v{name}");
        }
        self.relocate(&format!("%v{name}"));
        let suffix = if result == "i64" { "i64" } else { "p1" };
        if result == "void" {
            String::new()
        } else {
            self.value(&format!("call {result} @llvm.experimental.gc.result.{suffix}(token %v{name})"))
        }
    }

    fn statements(&mut self, depth: u32, handler: Option<usize>) {
        for _ in 0..self.rng.usize(1..7) {
            self.statement(depth, handler);
        }
    }

    fn statement(&mut self, depth: u32, handler: Option<usize>) {
        match self.rng.u8(..if depth > 0 { 17 } else { 13 }) {
            0 => {
                let sum = self.sum();
                let object = self.call("POINTER", "allocate", &[("i64", &sum)], None);
                self.assign(&object);
            }
            1 => _ = self.call("void", "collect", &[], None),
            2 | 3 => {
                let object = self.object();
                let field = self.field(&object);
                let number = self.value(&format!("load i64, POINTER {field}"));
                self.mix(&number);
            }
            4 => {
                let (object, sum) = (self.object(), self.sum());
                let field = self.field(&object);
                line!(self, "  store i64 {sum}, POINTER {field}");
            }
            5 => {
                let (object, next) = (self.object(), self.object());
                if self.has_statepoints {
                    line!(self, "  store POINTER {next}, POINTER {object}");
                } else {
                    line!(self, "  call void @llvm.gcwrite(ptr {next}, ptr {object}, ptr {object})");
                }
            }
            6 => {
                let object = self.object();
                let read = if self.has_statepoints { "load POINTER," } else { "call ptr @llvm.gcread(ptr null," };
                let next =
                    self.value(&format!("{read} POINTER {object}{}", if self.has_statepoints { "" } else { ")" }));
                self.assign(&next);
            }
            7 => {
                let (first, second) = (self.object(), self.object());
                let (same, condition) = (self.value(&format!("icmp eq POINTER {first}, {second}")), self.condition());
                let chosen = self.value(&format!("select i1 {condition}, POINTER {first}, POINTER {second}"));
                self.assign(&chosen);
                let number = self.value(&format!("zext i1 {same} to i64"));
                self.mix(&number);
            }
            8 if self.has_statepoints => {
                let field = self.value("load POINTER, ptr %derived");
                let number = self.value(&format!("load i64, POINTER {field}"));
                self.mix(&number);
                let object = self.object();
                self.derive(&object);
            }
            9 if self.has_statepoints => {
                let (state, id, room) = (self.state(), self.name(), self.rng.u8(..12));
                line!(self, "  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 {id}, i32 {room}, {state})");
                line!(self, "  call void @inspect(i64 {id})");
            }
            10 if handler.is_some() || self.rng.u8(..4) == 0 => {
                let sum = self.sum();
                self.call("void", "may_throw", &[("i64", &sum)], handler);
            }
            11 | 12 if self.function + 1 < FUNCTIONS => {
                let (callee, object, sum) = (self.rng.usize(self.function + 1..FUNCTIONS), self.object(), self.sum());
                let number = self.call("i64", &format!("f{callee}"), &[("POINTER", &object), ("i64", &sum)], handler);
                self.mix(&number);
            }
            13 => {
                let (condition, name) = (self.condition(), self.name());
                line!(self, "  br i1 {condition}, label %then{name}, label %else{name}");
                // Arms that are alike are merged.
                let alike = self.rng.bool().then(|| self.rng.clone());
                for arm in ["then", "else"] {
                    self.rng = alike.clone().unwrap_or_else(|| self.rng.fork());
                    line!(self, "{arm}{name}:");
                    self.statements(depth - 1, handler);
                    line!(self, "  br label %end{name}");
                }
                line!(self, "end{name}:");
            }
            14 | 15 => {
                let (name, rounds) = (self.name(), self.rng.u8(1..4));
                line!(self, "  br label %before{name}\nbefore{name}:\n  br label %loop{name}\nloop{name}:");
                line!(self, "  %round{name} = phi i32 [ 0, %before{name} ], [ %next{name}, %latch{name} ]");
                self.statements(depth - 1, handler);
                line!(self, "  br label %latch{name}\nlatch{name}:\n  %next{name} = add i32 %round{name}, 1");
                let again = self.value(&format!("icmp ult i32 %next{name}, {rounds}"));
                line!(self, "  br i1 {again}, label %loop{name}, label %end{name}\nend{name}:");
            }
            16 => self.guarded(|this, handler| this.statements(depth - 1, handler)),
            _ => self.mix("1"),
        }
    }

    fn guarded(&mut self, body: impl FnOnce(&mut Self, Option<usize>)) {
        let name = self.name();
        body(self, Some(name));
        line!(self, "  br label %end{name}\ncaught{name}:");
        self.mix("2");
        line!(self, "  br label %end{name}\nend{name}:");
    }

    fn derive(&mut self, object: &str) {
        let field = self.field(object);
        line!(self, "  store POINTER {object}, ptr %object{OBJECTS}\n  store POINTER {field}, ptr %derived");
    }

    fn open(&mut self, head: &str, object: &str, sum: &str, personality: bool) {
        let collector = if self.has_statepoints { "statepoint-example" } else { "shadow-stack" };
        let personality = if personality { "personality ptr @__gcc_personality_v0" } else { "" };
        let attribute = self.rng.choice(["", "", "\"frame-pointer\"=\"all\"", "noinline", "sspreq"]).unwrap();
        line!(self, "define {head} uwtable {attribute} gc \"{collector}\" {personality} {{");
        line!(self, "  %sum = alloca i64\n  %copy = alloca i64\n  store i64 {sum}, ptr %sum");
        for (index, variable) in self.variables().into_iter().enumerate() {
            line!(self, "  {variable} = alloca POINTER");
            if !self.has_statepoints && index < OBJECTS {
                line!(
                    self,
                    "  call void @llvm.gcroot(ptr {variable}, ptr {})",
                    if index == 2 { "@kind" } else { "null" }
                );
            }
            line!(self, "  store POINTER {object}, ptr {variable}");
        }
    }

    fn module(mut self) -> String {
        for function in 0..FUNCTIONS {
            self.function = function;
            let start = self.out.len();
            self.open(&format!("internal i64 @f{function}(POINTER %first, i64 %seed)"), "%first", "%seed", true);
            self.derive("%first");
            if self.rng.u8(..4) == 0 {
                let bytes = self.value("and i64 %seed, 255");
                let buffer = self.value(&format!("alloca i8, i64 {bytes}"));
                line!(self, "  store volatile ptr {buffer}, ptr %copy");
            }
            self.statements(2, None);
            self.statements(2, None);
            let sum = self.sum();
            line!(self, "  ret i64 {sum}\n}}\n");
            if !self.out[start..].contains("landingpad") {
                let body = self.out.split_off(start);
                self.out += &body.replace("personality ptr @__gcc_personality_v0", "");
            }
        }
        self.open("i64 @start()", "null", "1", true);
        for round in 0..3 {
            self.guarded(|this, handler| {
                let object = this.call("POINTER", "allocate", &[("i64", "7")], None);
                let number = this.call("i64", "f0", &[("POINTER", &object), ("i64", &round.to_string())], handler);
                this.mix(&number);
            });
        }
        let sum = self.sum();
        line!(self, "  ret i64 {sum}\n}}");
        let (globals, pointer) =
            if self.has_statepoints { (WITH_STATEPOINTS, "ptr addrspace(1)") } else { (WITH_SHADOW_STACK, "ptr") };
        [DECLARATIONS, globals, &self.out].concat().replace("POINTER", pointer)
    }
}

fn survive(target: Target, has_statepoints: bool) {
    let workspace = Workspace::new();
    workspace.write("runtime.c", include_str!("runtime.c"));
    workspace.succeed(target.linker().args(["-O1", "-c", "-fexceptions", "-w", "runtime.c"]));
    for seed in seeds(0..12) {
        let generator =
            Generator { rng: Rng::with_seed(seed), has_statepoints, out: String::new(), names: 0, function: 0 };
        workspace.write("memory.ll", &generator.module());
        workspace.build(&[COLDCAST, "opt", "--passes=mem2reg", "memory.ll", "-o", "values.ll"]);
        let mut results = Vec::new();
        for (level, source) in [("-O0", "memory.ll"), ("-O0", "values.ll"), ("-O2", "memory.ll"), ("-Oz", "values.ll")]
        {
            workspace.build(&[
                COLDCAST,
                "compile",
                "--verify-each",
                "--target",
                target.triple(),
                level,
                source,
                "-o",
                "program.o",
            ]);
            let output = workspace.link_and_run(target, &["program.o", "runtime.o"]);
            results.push(String::from_utf8(output.stdout).unwrap());
            let agrees = results.first() == results.last();
            assert!(output.status.success() && agrees, "seed {seed}, {level} {source}: {}, {results:?}", output.status);
        }
    }
}

#[test]
fn statepoints_list_every_pointer() {
    survive(Target::HOST, true);
}

#[test]
fn the_shadow_stack_holds_every_pointer() {
    survive(Target::HOST, false);
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn both_do_on_aarch64() {
    survive(Target::Aarch64, true);
    survive(Target::Aarch64, false);
}
