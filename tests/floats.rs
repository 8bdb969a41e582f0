//! What the interpreter cannot judge of floats: strict operations in each rounding mode, with the exceptions that they
//! raise, and `x86_fp80` on a machine that has none. `SEEDS=100..200` tries more.
#![cfg(target_arch = "x86_64")]

mod native;

use std::fmt::Write;

use fastrand::Rng;
use hunt::Target;

use self::native::{COLDCAST, Workspace, seeds};

/// In the order of `llvm.set.rounding`'s numbers.
#[derive(Clone, Copy, Debug)]
enum Rounding {
    TowardZero,
    Nearest,
    Upward,
    Downward,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Raised {
    invalid: bool,
    overflow: bool,
    underflow: bool,
    inexact: bool,
}

/// A constrained operation on a number of type `from`, and what must come of it. A result is `None` if it is poison.
struct Trial {
    operation: &'static str,
    from: &'static str,
    to: &'static str,
    rounding: Rounding,
    number: f64,
    result: Option<u128>,
    raised: Raised,
    /// Machines differ on whether a number that is rounded up to the least normal one has underflowed.
    may_underflow: bool,
}

#[test]
fn strict_conversions() {
    check_conversions(Target::X86_64);
}

#[test]
#[ignore = "needs gcc-multilib, clang-22, lld-22, qemu-user, MinGW and wine"]
fn strict_conversions_elsewhere() {
    for target in [Target::I686, Target::Aarch64, Target::Mingw] {
        check_conversions(target);
    }
}

fn check_conversions(target: Target) {
    for seed in seeds(0..2) {
        let mut rng = Rng::with_seed(seed);
        let mut trials = Vec::from_iter((0..400).map(|_| truncation(&mut rng, target)));
        trials.extend((0..800).map(|_| narrowing(&mut rng, "bfloat", 7)));
        // Elsewhere a `half` is the business of an instruction, or of the runtime library.
        if target.is_windows() {
            trials.extend((0..800).map(|_| narrowing(&mut rng, "half", 10)));
        }
        let output = run(target, if seed % 2 == 0 { "-O0" } else { "-O2" }, &conversions(&trials));
        assert_eq!(output.len(), 32 * trials.len());
        let first_flag = if target == Target::Aarch64 { 2 } else { 3 };
        for (trial, record) in trials.iter().zip(output.chunks(32)) {
            let (result, flags) = (u128::from_le_bytes(record[..16].try_into().unwrap()), record[16]);
            let [overflow, underflow, inexact] = [0, 1, 2].map(|index| flags >> (first_flag + index) & 1 != 0);
            let raised =
                Raised { invalid: flags & 1 != 0, overflow, underflow: underflow && !trial.may_underflow, inexact };
            let Trial { from, to, rounding, number, .. } = trial;
            let what = format!("{}, seed {seed}: {from} {number:e} to {to}, {rounding:?}", target.triple());
            assert_eq!(raised, trial.raised, "{what}");
            assert_eq!(trial.result.unwrap_or(result), result, "{what}");
        }
    }
}

/// To an integer that is wider than a word. That is never inexact, which C leaves open for a number with a fraction.
fn truncation(rng: &mut Rng, target: Target) -> Trial {
    let (to, width) = if target == Target::I686 && rng.bool() { ("i64", 64) } else { ("i128", 128) };
    let (is_signed, from) = (rng.bool(), rng.choice(["float", "double"]).unwrap());
    let exponent = if rng.bool() { width - rng.i32(0..3) } else { rng.i32(-2..width) };
    let magnitude = match rng.u8(0..20) {
        0 => f64::INFINITY,
        1 => f64::NAN,
        2..8 => 2f64.powi(exponent),
        _ => (1.0 + rng.f64()) * 2f64.powi(exponent),
    };
    let number = held_as(from, if rng.u8(0..3) == 0 { -magnitude } else { magnitude });
    let range = if is_signed { -2f64.powi(width - 1)..2f64.powi(width - 1) } else { 0.0..2f64.powi(width) };
    let bits = if is_signed { number as i128 as u128 } else { number as u128 };
    let result = range.contains(&number.trunc()).then_some(bits & u128::MAX >> (128 - width));
    let (operation, raised) =
        (if is_signed { "fptosi" } else { "fptoui" }, Raised { invalid: result.is_none(), ..Raised::default() });
    Trial { operation, from, to, rounding: Rounding::Nearest, number, result, raised, may_underflow: false }
}

fn held_as(ty: &str, number: f64) -> f64 {
    if ty == "float" { f64::from(number as f32) } else { number }
}

/// To a float of 16 bits, from somewhere between two of its numbers.
fn narrowing(rng: &mut Rng, to: &'static str, fraction_bits: i32) -> Trial {
    use Rounding::*;
    let (least_normal, bias) = (1 << fraction_bits, (1 << (14 - fraction_bits)) - 1);
    let infinity = 0x8000 - least_normal;
    // Past the greatest number, the exponent simply goes on.
    let value = |bits: i32| {
        let significand = if bits < least_normal { bits } else { least_normal + bits % least_normal };
        f64::from(significand) * 2f64.powi((bits >> fraction_bits).max(1) - bias - fraction_bits)
    };
    let from = rng.choice(["float", "double"]).unwrap();
    let beyond = if from == "float" && to == "bfloat" { infinity } else { infinity + 3 * least_normal };
    let lower = match rng.u8(0..4) {
        0 => rng.choice([0, 1, least_normal - 1, least_normal, infinity - 2, infinity - 1, beyond - 1]).unwrap(),
        1 => rng.i32(0..least_normal),
        _ => rng.i32(0..beyond),
    };
    let step = if from == "float" { 2f64.powi(-12) } else { 2f64.powi(-40) };
    let part = rng.choice([0.0, step, 0.25, 0.5 - step, 0.5, 0.5 + step, 1.0 - step]).unwrap();
    let (magnitude, is_negative) = (value(lower) + part * (value(lower + 1) - value(lower)), rng.bool());
    assert_eq!(magnitude, held_as(from, magnitude));

    let rounding = rng.choice([TowardZero, Nearest, Upward, Downward]).unwrap();
    let is_inward = matches!((rounding, is_negative), (TowardZero, _) | (Upward, true) | (Downward, false));
    let goes_out = match rounding {
        Nearest => part > 0.5 || (part == 0.5 && lower % 2 == 1),
        _ => part > 0.0 && !is_inward,
    };
    let rounded = lower + i32::from(goes_out);
    let (overflow, underflow) = (rounded >= infinity, rounded < least_normal && part > 0.0);
    let bits = rounded.min(infinity - i32::from(is_inward)) | i32::from(is_negative) << 15;
    Trial {
        operation: "fptrunc",
        from,
        to,
        rounding,
        number: if is_negative { -magnitude } else { magnitude },
        result: Some(bits as u128),
        raised: Raised { invalid: false, overflow, underflow, inexact: overflow || part > 0.0 },
        may_underflow: lower < least_normal && rounded == least_normal,
    }
}

/// A program that writes each trial's result in 16 bytes, and the exceptions in 16 more.
fn conversions(trials: &[Trial]) -> String {
    let (mut functions, mut calls) = (std::collections::BTreeSet::new(), String::new());
    for &Trial { operation, from, to, rounding, number, .. } in trials {
        let name = format!("@{operation}.{from}.{to}");
        let mode = if operation == "fptrunc" { "metadata !\"round.dynamic\", " } else { "" };
        let [to_suffix, from_suffix] = [to, from].map(|ty| match ty {
            "half" => "f16",
            "bfloat" => "bf16",
            "float" => "f32",
            "double" => "f64",
            _ => ty,
        });
        functions.insert(format!(
            "define void {name}({from} %x, i32 %mode) noinline strictfp {{
  store [32 x i8] zeroinitializer, ptr @record
  call void @llvm.set.rounding(i32 %mode) strictfp
  call i32 @feclearexcept(i32 63) strictfp
  %y = call {to} @llvm.experimental.constrained.{operation}.{to_suffix}.{from_suffix}({from} %x, {mode}metadata !\"fpexcept.strict\") strictfp
  %raised = call i32 @fetestexcept(i32 63) strictfp
  store {to} %y, ptr @record
  store i32 %raised, ptr getelementptr (i8, ptr @record, i32 16)
  call i32 @write(i32 1, ptr @record, ptr inttoptr (i32 32 to ptr)) strictfp
  ret void
}}
"
        ));
        writeln!(calls, "  call void {name}({from} 0x{:016X}, i32 {}) strictfp", number.to_bits(), rounding as u8)
            .unwrap();
    }
    format!(
        "declare i32 @feclearexcept(i32)\ndeclare i32 @fetestexcept(i32)\n{}define i32 @main() strictfp {{\n{calls}  ret i32 0\n}}\n",
        String::from_iter(functions)
    )
}

/// The x87 is the judge, for the encodings that make no number too.
#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn extended_floats_as_bits() {
    for seed in seeds(0..2) {
        let program = extended_floats(&mut Rng::with_seed(seed));
        let expected = run(Target::X86_64, "-O0", &program);
        assert_eq!(expected.len(), 32 * 300);
        for level in ["-O0", "-O2"] {
            assert!(run(Target::Aarch64, level, &program) == expected, "seed {seed}, {level}");
        }
    }
}

fn extended_floats(rng: &mut Rng) -> String {
    let mut text = String::new();
    for number in 0..20 {
        let exponent = rng.choice([0, 0, 1, 1, 0x3fff, 0x7ffe, 0x7fff]).unwrap() | rng.u16(0..2) << 15;
        let significand = rng.choice([0u64, 1, 1 << 62, 1 << 63, 1 << 63, 1 << 63 | 1, 3 << 62, u64::MAX]).unwrap();
        writeln!(text, "@x{number} = global i80 u0x{exponent:04X}{significand:016X}, align 16").unwrap();
    }
    text += "define i32 @main() {\n  br label %case0\n";
    for case in 0..300 {
        let predicates = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true";
        let predicate = rng.choice(Vec::from_iter(predicates.split(' '))).unwrap();
        let changed = [
            format!("fneg x86_fp80 %a{case}"),
            format!("freeze x86_fp80 %a{case}"),
            format!("call x86_fp80 @llvm.fabs.f80(x86_fp80 %a{case})"),
            format!("call x86_fp80 @llvm.copysign.f80(x86_fp80 %a{case}, x86_fp80 %b{case})"),
            format!("select i1 %class{case}, x86_fp80 %a{case}, x86_fp80 0xK3FFF8000000000000001"),
        ];
        let (changed, first, second, classes) =
            (rng.choice(changed).unwrap(), rng.u8(0..20), rng.u8(0..20), rng.u16(0..1024));
        writeln!(
            text,
            "case{case}:
  %a{case} = load volatile x86_fp80, ptr @x{first}
  %bits{case} = load volatile i80, ptr @x{second}
  %b{case} = bitcast i80 %bits{case} to x86_fp80
  %class{case} = call i1 @llvm.is.fpclass.f80(x86_fp80 %a{case}, i32 {classes})
  %order{case} = fcmp {predicate} x86_fp80 %a{case}, %b{case}
  br i1 %order{case}, label %change{case}, label %show{case}
change{case}:
  %c{case} = {changed}
  br label %show{case}
show{case}:
  %shown{case} = phi x86_fp80 [ %c{case}, %change{case} ], [ %b{case}, %case{case} ]
  store x86_fp80 %shown{case}, ptr @record
  %both{case} = select i1 %order{case}, i8 2, i8 0
  %one{case} = zext i1 %class{case} to i8
  %flags{case} = or i8 %both{case}, %one{case}
  store i8 %flags{case}, ptr getelementptr (i8, ptr @record, i32 16)
  call i32 @write(i32 1, ptr @record, ptr inttoptr (i32 32 to ptr))
  br label %case{}",
            case + 1
        )
        .unwrap();
    }
    text + "case300:\n  ret i32 0\n}\n"
}

fn run(target: Target, level: &str, program: &str) -> Vec<u8> {
    let workspace = Workspace::new();
    let shared = "declare i32 @write(i32, ptr, ptr)\n@record = global [32 x i8] zeroinitializer, align 16";
    workspace.write("program.ll", &format!("target triple = \"{}\"\n{shared}\n{program}", target.triple()));
    workspace.build(&[COLDCAST, "compile", level, "--verify-each", "program.ll", "-o", "program.o"]);
    let output = workspace.link_and_run(target, &["program.o"]);
    assert!(output.status.success());
    output.stdout
}

/// The judge is the same program with each operation in a function of its own, where nothing can move it or take it in.
#[test]
fn strict_operations_keep_their_order() {
    check_order(Target::X86_64);
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn strict_operations_keep_their_order_on_aarch64() {
    check_order(Target::Aarch64);
}

fn check_order(target: Target) {
    for seed in seeds(0..1) {
        let mut rng = Rng::with_seed(seed);
        let bodies = Vec::from_iter((0..300).map(|_| strict_body(&mut rng)));
        let expected = run(target, "-O0", &strict_program(&bodies, true));
        assert_eq!(expected.len(), 32 * bodies.len());
        for level in ["-O0", "-O2"] {
            let output = run(target, level, &strict_program(&bodies, false));
            assert_eq!(output.len(), expected.len());
            for (body, (found, expected)) in bodies.iter().zip(output.chunks(32).zip(expected.chunks(32))) {
                assert_eq!(found, expected, "seed {seed}, {level}:\n{body}");
            }
        }
    }
}

/// Each constrained operation: its name, its result, how many `double`s it takes, and its metadata but for the last.
const STRICT_OPERATIONS: [(&str, &str, usize, &str); 8] = [
    ("fadd.f64", "double", 2, "round.dynamic"),
    ("fsub.f64", "double", 2, "round.dynamic"),
    ("fmul.f64", "double", 2, "round.dynamic"),
    ("fdiv.f64", "double", 2, "round.dynamic"),
    ("sqrt.f64", "double", 1, "round.dynamic"),
    ("rint.f64", "double", 1, "round.dynamic"),
    ("fcmp.f64", "i1", 2, "olt"),
    ("fcmps.f64", "i1", 2, "oge"),
];

/// Operations, written as `@strict.NAME(…)`, among changes of the mode and looks at the flags. Many results are used late, or never.
fn strict_body(rng: &mut Rng) -> String {
    let numbers = [0.0, 1.0, -1.0, 3.0, 0.1, -0.7, 1e-310, 1e308, f64::INFINITY, f64::NAN];
    let mut text =
        String::from("  %flags = alloca i64\n  store volatile i64 0, ptr %flags\n  %number = alloca double\n");
    let (mut doubles, mut conditions) = (Vec::new(), vec!["true".to_owned()]);
    for index in 0..3 {
        let number = format!("0x{:016X}", rng.choice(numbers).unwrap().to_bits());
        writeln!(
            text,
            "  store volatile double {number}, ptr %number\n  %x{index} = load volatile double, ptr %number"
        )
        .unwrap();
        doubles.extend([format!("%x{index}"), if index == 0 { number } else { format!("%x{index}") }]);
    }
    for index in 0..rng.usize(4..12) {
        let [a, b] = [(); 2].map(|()| doubles[rng.usize(doubles.len().saturating_sub(5)..doubles.len())].clone());
        let (name, condition) = (format!("%v{index}"), conditions.last().unwrap().clone());
        let (line, ty) = match rng.u8(0..12) {
            0 | 1 => (format!("call void @llvm.set.rounding(i32 {}) strictfp", rng.u8(0..4)), "void"),
            2 | 3 => ("call void @look(ptr %flags) strictfp".into(), "void"),
            4 => (format!("{name} = fneg double {a}"), "double"),
            5 => (format!("{name} = select i1 {condition}, double {a}, double {b}"), "double"),
            6 => {
                let arm = format!("then{index}:\n  store volatile double {a}, ptr %number\n  br label %join{index}");
                (format!("br i1 {condition}, label %then{index}, label %join{index}\n{arm}\njoin{index}:"), "void")
            }
            _ => {
                let (operation, ty, count, _) = rng.choice(STRICT_OPERATIONS).unwrap();
                let args = [a, b].map(|arg| format!("double {arg}"))[..count].join(", ");
                (format!("{name} = call {ty} @strict.{operation}({args}) strictfp"), ty)
            }
        };
        writeln!(text, "  {line}").unwrap();
        match ty {
            "double" => doubles.push(name),
            "i1" => conditions.push(name),
            _ => {}
        }
    }
    text + &format!("  call void @report(ptr %flags, double {}) strictfp\n", doubles.last().unwrap())
}

fn strict_program(bodies: &[String], is_apart: bool) -> String {
    let mut text = "declare i32 @feclearexcept(i32)
declare i32 @fetestexcept(i32)
define void @look(ptr %flags) noinline strictfp {
  %raised = call i32 @fetestexcept(i32 61) strictfp
  call i32 @feclearexcept(i32 63) strictfp
  %earlier = load i64, ptr %flags
  %shifted = shl i64 %earlier, 6
  %latest = zext i32 %raised to i64
  %all = or i64 %shifted, %latest
  store i64 %all, ptr %flags
  ret void
}
define void @report(ptr %flags, double %x) noinline strictfp {
  call void @look(ptr %flags) strictfp
  call void @llvm.memcpy.p0.p0.i32(ptr @record, ptr %flags, i32 8, i1 false) strictfp
  %is_nan = call i1 @llvm.is.fpclass.f64(double %x, i32 3) strictfp
  %shown = select i1 %is_nan, double 5.0, double %x
  store double %shown, ptr getelementptr (i8, ptr @record, i32 8)
  call i32 @write(i32 1, ptr @record, ptr inttoptr (i32 32 to ptr)) strictfp
  call void @llvm.set.rounding(i32 1) strictfp
  ret void
}
"
    .to_owned();
    let constrained = |operation: &str, args: &str| {
        let (.., note) = STRICT_OPERATIONS.iter().find(|it| it.0 == operation).unwrap();
        format!(
            "@llvm.experimental.constrained.{operation}({args}, metadata !\"{note}\", metadata !\"fpexcept.strict\") strictfp"
        )
    };
    for (operation, ty, count, _) in STRICT_OPERATIONS {
        let params = ["double %a", "double %b"][..count].join(", ");
        let call = constrained(operation, &params);
        writeln!(
            text,
            "define {ty} @strict.{operation}({params}) strictfp {{\n  %r = call {ty} {call}\n  ret {ty} %r\n}}"
        )
        .unwrap();
    }
    let mut calls = String::new();
    for (index, body) in bodies.iter().enumerate() {
        writeln!(text, "define void @case{index}() noinline strictfp {{").unwrap();
        for line in body.lines() {
            if !is_apart && let Some((start, call)) = line.split_once("@strict.") {
                let (operation, args) = call.strip_suffix(") strictfp").unwrap().split_once('(').unwrap();
                writeln!(text, "{start}{}", constrained(operation, args)).unwrap();
            } else {
                writeln!(text, "{line}").unwrap();
            }
        }
        text += "  ret void\n}\n";
        writeln!(calls, "  call void @case{index}() strictfp").unwrap();
    }
    format!("{text}define i32 @main() strictfp {{\n{calls}  ret i32 0\n}}\n")
}
