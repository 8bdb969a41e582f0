//! Compiles random operations on every kind of type for several processors, runs them, and compares each result with
//! the interpreter's. `SEEDS=100..200 cargo test --test operations` tries more.

mod generate;
mod idioms;
#[path = "../native/mod.rs"]
mod native;

use read::Source;
use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use hunt::Target;
use ir::fold::Folder;
use ir::interpret::Interpreter;
use ir::{Function, Module, Value};

use self::generate::Case;
use self::native::{COLDCAST, Workspace, seeds};

/// How many functions a seed gives, of random operations and of idioms.
const CASES: usize = 400;
const IDIOMS: usize = 150;
const TRIALS: usize = 6;
/// The room for each argument and for a result.
const SLOT: usize = 2048;

/// One call of a case, on arguments for which it is defined.
struct Trial {
    case: usize,
    args: Vec<Value>,
    expected: Value,
}

#[test]
#[cfg(target_arch = "x86_64")]
fn with_sse2() {
    check(Target::X86_64, "+sse2");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn with_ssse3() {
    check(Target::X86_64, "+ssse3");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn with_sse4() {
    check(Target::X86_64, "+sse4.2,+popcnt");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn with_avx() {
    check(Target::X86_64, "+avx");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn with_avx2() {
    check(Target::X86_64, "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt");
}

#[test]
#[ignore = "needs gcc-multilib"]
#[cfg(target_arch = "x86_64")]
fn on_i686() {
    check(Target::I686, "+sse2");
    check(Target::I686, "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt");
}

#[test]
#[cfg_attr(not(target_arch = "aarch64"), ignore = "needs clang-22, lld-22 and qemu-user")]
fn on_aarch64() {
    check(Target::Aarch64, "+neon");
    check(Target::Aarch64, "+v8.2a,+lse,+fullfp16,+dotprod");
}

#[test]
#[ignore = "needs clang-22, MinGW and wine"]
#[cfg(target_arch = "x86_64")]
fn on_windows() {
    check(Target::Mingw, "+sse2");
    check(Target::Msvc, "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt");
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn on_macos() {
    check(Target::Macos, "+v8.2a,+lse,+fullfp16,+dotprod");
}

fn check(target: Target, features: &str) {
    for seed in seeds(0..2) {
        let mut rng = Rng::with_seed(seed << 8 | features.len() as u64);
        let level = if seed % 2 == 0 { "-O0" } else { "-O2" };
        let is_portable = |case: &Case| {
            let text = functions(std::slice::from_ref(case), "");
            let has_long_double = target.has_x87() && target != Target::Msvc;
            // MinGW's `fma` rounds twice.
            let has_fma = !target.is_windows();
            let needs = [("x86_fp80", has_long_double), ("fp128", target.has_quads()), ("llvm.fma.", has_fma)];
            needs.iter().all(|&(word, is_there)| is_there || !text.contains(word))
        };
        let cases = Vec::from_iter(std::iter::repeat_with(|| generate::case(&mut rng)).filter(is_portable).take(CASES));
        compare(&mut rng, &cases, target, features, seed, level);
        let cases = Vec::from_iter(std::iter::repeat_with(|| idioms::case(&mut rng)).filter(is_portable).take(IDIOMS));
        compare(&mut rng, &cases, target, features, seed, "-O2");
    }
}

fn compare(rng: &mut Rng, cases: &[Case], target: Target, features: &str, seed: u64, level: &str) {
    let functions = format!("target triple = \"{}\"\n{}", target.triple(), functions(cases, features));
    let (module, bodies) = read::open(functions.as_bytes(), read::Detail::CODE).unwrap();
    let trials = interpret(rng, &module, &bodies, cases.len());
    assert!(trials.len() > cases.len() * TRIALS / 2, "only {} trials are defined", trials.len());

    let program = functions.clone() + &driver(&module, cases, &trials);
    let workspace = Workspace::new();
    workspace.write("program.ll", &program);
    workspace.build(&[COLDCAST, "compile", level, "--verify-each", "program.ll", "-o", "program.o"]);
    let output = workspace.link_and_run(target, &["program.o"]).stdout;
    let mut results = output.chunks(SLOT);
    for trial in &trials {
        let ty = module.type_of(trial.expected);
        let decode =
            |bytes: &[u8]| folder(&module).with_bytes(ty, &mut bytes[..module.types.store_size(ty) as usize].to_vec());
        let actual = results.next().and_then(decode);
        let show = |value| ir::print::operand(&module, None, value);
        assert!(
            actual.is_some_and(|actual| agrees(&module, actual, trial.expected)),
            "seed {seed}, {level}, {features}, case {}:\n{}arguments {:#?}\nexpected {}\n     got {}",
            trial.case,
            cases[trial.case].body,
            Vec::from_iter(trial.args.iter().copied().map(show)),
            show(trial.expected),
            actual.map_or("a crash".into(), show),
        );
    }
}

fn folder(module: &Module) -> Folder<'_> {
    Folder::new(module, module.find_global(b"case0").unwrap())
}

fn functions(cases: &[Case], features: &str) -> String {
    let declarations = BTreeSet::from_iter(cases.iter().flat_map(|case| case.declarations.iter().map(String::as_str)));
    let mut text = Vec::from_iter(declarations).join("\n");
    writeln!(text, "\nattributes #0 = {{ \"target-features\"=\"{features}\" }}").unwrap();
    for (number, case) in cases.iter().enumerate() {
        let params = Vec::from_iter(case.params.iter().enumerate().map(|(index, ty)| format!("{ty} %p{index}")));
        // One that is inlined has its arguments straight from memory, and its result goes straight there.
        let inlining = if number % 2 == 0 { "noinline" } else { "alwaysinline" };
        writeln!(text, "define {} @case{number}({}) {inlining} #0 {{\n{}}}", case.result, params.join(", "), case.body)
            .unwrap();
    }
    text
}

fn interpret(rng: &mut Rng, module: &Module, bodies: &read::Bodies<'_>, count: usize) -> Vec<Trial> {
    let (mut f, mut scratch, mut trials) = (Function::default(), read::Scratch::default(), Vec::new());
    for case in 0..count {
        let id = module.find_global(format!("case{case}").as_bytes()).unwrap();
        bodies.read(module, id, &mut scratch, &mut f).unwrap();
        for _ in 0..TRIALS {
            let args = Vec::from_iter(f.params().map(|param| generate::argument(rng, module, f[param].ty)));
            let outcome = Interpreter::new(module).run(&f, &args).ok().filter(|outcome| !outcome.chose);
            trials.extend(outcome.and_then(|outcome| outcome.result).map(|expected| Trial { case, args, expected }));
        }
    }
    trials
}

/// A `main` that runs each trial and writes out its result. Arguments and results go through memory.
fn driver(module: &Module, cases: &[Case], trials: &[Trial]) -> String {
    let mut text = format!("declare i32 @write(i32, ptr, ptr)\n@result = global [{SLOT} x i8] zeroinitializer\n");
    for (number, case) in cases.iter().enumerate() {
        let names = Vec::from_iter((0..case.params.len()).map(|index| format!("ptr %at{index}")));
        writeln!(text, "define void @try{number}({}) noinline #0 {{", names.join(", ")).unwrap();
        for (index, ty) in case.params.iter().enumerate() {
            writeln!(text, "  %p{index} = load {ty}, ptr %at{index}, align 1").unwrap();
        }
        let args = Vec::from_iter(case.params.iter().enumerate().map(|(index, ty)| format!("{ty} %p{index}")));
        writeln!(text, "  %r = call {} @case{number}({})", case.result, args.join(", ")).unwrap();
        writeln!(text, "  store {} %r, ptr @result, align 1", case.result).unwrap();
        writeln!(text, "  call i32 @write(i32 1, ptr @result, ptr inttoptr (i32 {SLOT} to ptr))\n  ret void\n}}")
            .unwrap();
    }
    let mut calls = String::new();
    for (number, trial) in trials.iter().enumerate() {
        for (index, &arg) in trial.args.iter().enumerate() {
            let mut bytes = vec![0; module.types.store_size(module.type_of(arg)) as usize];
            folder(module).read_bytes(arg, 0, &mut bytes).unwrap();
            let escaped = String::from_iter(bytes.iter().map(|byte| format!("\\{byte:02x}")));
            writeln!(text, "@arg{number}.{index} = global [{} x i8] c\"{escaped}\"", bytes.len()).unwrap();
        }
        let args = Vec::from_iter((0..trial.args.len()).map(|index| format!("ptr @arg{number}.{index}")));
        writeln!(calls, "  call void @try{}({})", trial.case, args.join(", ")).unwrap();
    }
    text + &format!("define i32 @main() {{\n{calls}  ret i32 0\n}}\n")
}

/// Whether `actual` is one of the values that `expected` allows.
fn agrees(module: &Module, actual: Value, expected: Value) -> bool {
    let is_nan = |value| module.as_float(value).is_some_and(|float| float.is_nan());
    let lane_agrees =
        |index| agrees(module, module.element(actual, index).unwrap(), module.element(expected, index).unwrap());
    actual == expected
        || module.is_undef_or_poison(expected)
        || is_nan(actual) && is_nan(expected)
        || module.types.element_count(module.type_of(expected)).is_some_and(|lanes| (0..lanes).all(lane_agrees))
}
