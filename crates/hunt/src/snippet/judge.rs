//! Runs snippets in the interpreter, before and after the combiner, on the same arguments.

use ir::interpret::{Interpreter, Stop};
use ir::{Float, Function, Module, Type, Value};

use crate::dice::Dice;
use crate::oracle::Oracle;

const RUNS: usize = 48;
/// As bits: zero, a subnormal, the least normal, a half, one, two, three, the greatest, infinity and a NaN.
const HALVES: [u128; 10] = [0, 1, 0x400, 0x3800, 0x3c00, 0x4000, 0x4200, 0x7bff, 0x7c00, 0x7e00];

/// A complaint for each function of `after` that does not refine its namesake in `before`.
pub fn refutations(before: &str, after: &str) -> Result<Vec<String>, String> {
    // In one module, the two share their types and constants.
    let renamed = after.lines().filter(|line| !line.starts_with("target ")).map(|line| line.replace("@s", "@after.s"));
    let both = renamed.fold(before.to_owned(), |text, line| text + &line + "\n");
    let Oracle { module, bodies } = Oracle::read(both.as_bytes())?;
    let (old, new) = bodies.split_at(bodies.len() / 2);
    Ok(old.iter().zip(new).filter_map(|(old, new)| refute(&module, old, new)).collect())
}

fn refute(module: &Module, before: &Function, after: &Function) -> Option<String> {
    let dice = Dice::new(0);
    let mut draws = (0..RUNS).map(|_| Vec::from_iter(before.params().map(|id| argument(module, &dice, before[id].ty))));
    let run = |f: &Function, args: &[Value]| Interpreter::new(module).run(f, args);
    let wrong = draws.find(|args| match (run(before, args), run(after, args)) {
        (Ok(old), Ok(new)) => !new.refines(&old, module),
        (Ok(old), Err(Stop::Undefined)) => !old.chose,
        (Err(Stop::Undefined), _) => false,
        _ => true,
    })?;
    let args = Vec::from_iter(wrong.iter().map(|&arg| ir::print::operand(module, None, arg))).join(", ");
    Some(format!("wrong on {args}:\n{}{}", ir::print::function(module, before), ir::print::function(module, after)))
}

fn argument(module: &Module, dice: &Dice, ty: Type) -> Value {
    if let Some(vector) = module.types.as_vector(ty) {
        return module
            .aggregate(ty, &Vec::from_iter((0..vector.lanes).map(|_| argument(module, dice, vector.element))));
    }
    match (ty.int_width(), ty.float_format()) {
        _ if dice.percent(3) => module.poison(ty),
        (Some(bits), _) => module.int(ty, dice.integer(bits) as i64),
        (_, Some(format)) => {
            module.float(ty, Float { format, bits: dice.pick(&HALVES) }.with_sign(dice.percent(50)).bits)
        }
        _ => unreachable!("a snippet takes numbers"),
    }
}
