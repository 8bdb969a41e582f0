//! Runs snippets in the interpreter, before and after the passes, on the same arguments.

use ir::interpret::{Interpreter, Outcome, Stop};
use ir::{AttrKind, Float, Function, GlobalId, InstId, Intrinsic, Module, Op, Type, Value};

use super::form::{FAR, Form};
use crate::dice::Dice;
use crate::oracle::Oracle;

const RUNS: usize = 48;
/// As bits: zero, a subnormal, the least normal, a half, one, two, three, the greatest, infinity and a NaN.
const HALVES: [u128; 10] = [0, 1, 0x400, 0x3800, 0x3c00, 0x4000, 0x4200, 0x7bff, 0x7c00, 0x7e00];
const BUFFER_BYTES: usize = 320;
/// A snippet that needs more is not judged on those arguments. What is made of it may take ten times as many.
const MAX_STEPS: usize = 1000;

/// What a run is given for one parameter.
enum Argument {
    Number(Value),
    /// `None` is poison.
    Buffer(Vec<Option<u8>>),
    SameAsLast,
}

/// A complaint for each function of `after` that does not refine its namesake in `before`.
pub fn refutations(form: Form, before: &str, after: &str) -> Result<Vec<String>, String> {
    // In one module, the two share their types and constants.
    let is_shared =
        |line: &&str| line.starts_with("target ") || (line.starts_with("declare ") && !line.contains("@llvm."));
    let renamed = after.lines().filter(|line| !is_shared(line)).map(|line| line.replace("@s", "@after.s"));
    let both = renamed.fold(before.to_owned(), |text, line| text + &line + "\n");
    let oracle = Oracle::read(both.as_bytes())?;
    let (old, new) = oracle.bodies.split_at(oracle.bodies.len() / 2);
    let is_snippet = |(old, _): &(&Function, _)| !oracle.module.global(old.id).name.starts_with(b"s.");
    Ok(old.iter().zip(new).filter(is_snippet).filter_map(|(old, new)| refute(form, &oracle, old, new)).collect())
}

fn refute(form: Form, oracle: &Oracle, before: &Function, after: &Function) -> Option<String> {
    let (module, dice) = (&oracle.module, Dice::new(0));
    let copying_loads = copying_loads(form, module, before, after);
    let interpreter = |steps| Interpreter::new(module).with_bodies(&oracle.bodies).with_step_limit(steps);
    let is_wrong = |args: &Vec<Argument>| {
        let old = match run(interpreter(MAX_STEPS), before, args) {
            Ok(old) => old,
            Err(stop) => return !matches!(stop, Stop::Undefined | Stop::Endless | Stop::StepLimit),
        };
        match run(interpreter(10 * MAX_STEPS).with_copying_loads(&copying_loads), after, args) {
            Ok(new) => !new.refines(&old, module),
            Err(stop) => !old.chose || stop == Stop::Unsupported,
        }
    };
    let wrong = std::iter::repeat_with(|| arguments(module, &dice, before)).take(RUNS).find(is_wrong)?;
    let show = |arg: &Argument| match arg {
        Argument::Number(number) => ir::print::operand(module, None, *number),
        Argument::SameAsLast => "the same".to_owned(),
        Argument::Buffer(bytes) => {
            String::from_iter(bytes[..16].iter().map(|byte| byte.map_or("??".into(), |byte| format!("{byte:02x}"))))
                + "..."
        }
    };
    let args = Vec::from_iter(wrong.iter().map(show)).join(", ");
    Some(format!("wrong on {args}:\n{}{}", ir::print::function(module, before), ir::print::function(module, after)))
}

/// The loads of `after` that the optimiser may know for copies: any if there was a copy or a loop, which may become one,
/// and else those that are only stored.
fn copying_loads(form: Form, module: &Module, before: &Function, after: &Function) -> Vec<(GlobalId, InstId)> {
    let is_copy = |id| matches!(before.intrinsic(module, id), Some(Intrinsic::Memcpy | Intrinsic::Memmove));
    let has_copy = before.find_all(|op| matches!(op, Op::Call(_))).into_iter().any(is_copy);
    let mut loads = after.find_all(|op| matches!(op, Op::Load(_)));
    if !has_copy && form != Form::Loop {
        let others = after.find_all(|op| !matches!(op, Op::Store(_)));
        loads.retain(|&load| others.iter().all(|&user| !after.operands(user).contains(&load.into())));
    }
    loads.into_iter().map(|load| (after.id, load)).collect()
}

fn run(mut interpreter: Interpreter<'_>, f: &Function, args: &[Argument]) -> Result<Outcome, Stop> {
    let mut values = Vec::new();
    for arg in args {
        values.push(match arg {
            Argument::Number(number) => *number,
            Argument::Buffer(bytes) => interpreter.buffer_with_poison(bytes.iter().copied()),
            Argument::SameAsLast => values[values.len() - 1],
        });
    }
    interpreter.run(f, &values)
}

/// A snippet that takes buffers ends with the parameter `%far`.
fn arguments(module: &Module, dice: &Dice, f: &Function) -> Vec<Argument> {
    let (mut args, poison) = (Vec::new(), dice.pick(&[0, 5, 20]));
    let attrs = module.global(f.id).as_function().expect("it has a body").attrs;
    let may_alias = |index| !module.attrs.param(attrs, index).has(AttrKind::NoAlias);
    for (index, ty) in f.params().map(|id| f[id].ty).enumerate() {
        let follows_pointer = matches!(args.last(), Some(Argument::Buffer(_) | Argument::SameAsLast));
        args.push(
            if ty == Type::PTR && follows_pointer && may_alias(index - 1) && may_alias(index) && dice.percent(40) {
                Argument::SameAsLast
            } else if ty == Type::PTR {
                let byte = |_| if dice.percent(poison) { None } else { Some(dice.integer(8) as u8) };
                Argument::Buffer((0..BUFFER_BYTES).map(byte).collect())
            } else if follows_pointer {
                Argument::Number(module.int(ty, FAR.into()))
            } else {
                Argument::Number(number(module, dice, ty))
            },
        );
    }
    args
}

fn number(module: &Module, dice: &Dice, ty: Type) -> Value {
    if let Some(vector) = module.types.as_vector(ty) {
        return module.aggregate(ty, &Vec::from_iter((0..vector.lanes).map(|_| number(module, dice, vector.element))));
    }
    match (ty.int_width(), ty.float_format()) {
        _ if dice.percent(3) => module.poison(ty),
        (Some(bits), _) => module.int(ty, dice.integer(bits.min(64)) as i64),
        (_, Some(format)) => {
            module.float(ty, Float { format, bits: dice.pick(&HALVES) }.with_sign(dice.percent(50)).bits)
        }
        _ => unreachable!("a snippet takes numbers"),
    }
}
