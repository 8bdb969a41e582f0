//! Every built-in rule on seeded instances of its own pattern, against the interpreter.
//!
//! This covers what the proofs do not: other widths, vectors, the analyses' answers, and the matcher itself.

mod instance;

use fastrand::Rng;
use ir::interpret::{Interpreter, Stop};
use ir::{ApInt, Function, Module, Value};
use rules::prove::{Scalar, Solver};
use rules::{Fact, Func, Kind, Rule};

use self::instance::{Instance, random_constant};
use super::{BUILT_IN, Candidates, RULE_FILES, Slot, evaluate};
use crate::combine::{Combine, Reach};
use crate::{Editor, EditorState};

/// How often each rule is made to fire, unless that takes more than `TRIES` instances.
const FIRINGS: usize = 6;
const TRIES: usize = 400;
/// A rule that has not fired at all gets this many.
const PATIENT_TRIES: usize = 100_000;
const RUNS: usize = 12;

fn built_in() -> Vec<Rule> {
    RULE_FILES.iter().flat_map(|(_, text)| rules::parse(text).unwrap()).collect()
}

fn assert_refines(module: &Module, rng: &mut Rng, before: &Function, after: &Function, by: &str) {
    let both = || format!("{}\n{}", ir::print::function(module, before), ir::print::function(module, after));
    assert!(ir::verify::function(module, after).is_ok(), "{by} gives invalid IR:\n{}", both());
    for _ in 0..RUNS {
        let args: Vec<Value> =
            before.params().map(|param| random_constant(module, rng, before[param].ty, 20)).collect();
        let holds = match (Interpreter::new(module).run(before, &args), Interpreter::new(module).run(after, &args)) {
            (Ok(old), Ok(new)) => new.refines(&old, module),
            (Ok(old), Err(Stop::Undefined)) => old.chose,
            (Err(Stop::Undefined), _) => true,
            (Err(_), _) | (_, Err(_)) => panic!("the interpreter cannot run what {by} works on:\n{}", both()),
        };
        let args = || args.iter().map(|&arg| ir::print::operand(module, None, arg)).collect::<Vec<_>>();
        assert!(holds, "{by} is wrong on {:?}:\n{}", args(), both());
    }
}

/// The function after a run of the whole combiner, which a second run must leave alone.
fn combined(module: &Module, combine: &mut Combine, f: &Function) -> Function {
    let mut state = EditorState::default();
    (state.explanation, state.fuel) = (Some(String::new()), Some(200));
    let mut ed = Editor::open(module, f.clone(), state);
    combine.run(&mut ed);
    let changes = ed.changes();
    ed.explain(|_| "The second run:".to_owned());
    combine.run(&mut ed);
    let is_settled = ed.changes() == changes && ed.has_fuel();
    let (after, state) = ed.close();
    let story = state.explanation.unwrap_or_default().lines().take(60).collect::<Vec<_>>().join("\n");
    assert!(is_settled, "one run does not reach a fixed point:\n{}\n{story}", ir::print::function(module, f));
    after
}

/// How often a rule fired.
fn exercise(index: usize, rule: &Rule, combine: &mut Combine) -> usize {
    let name = format!("{}{}", rule.name, rule.choice);
    let mut rng = Rng::with_seed(name.bytes().fold(0, |seed: u64, byte| seed.wrapping_mul(31) + u64::from(byte)));
    let mut module = instance::module();
    let mut fired = 0;
    for tries in 0..PATIENT_TRIES {
        if fired == FIRINGS || fired > 0 && tries > TRIES {
            break;
        }
        let Some(Instance { mut ed, root }) = Instance::new(&mut module, &mut rng, combine, index, rule) else {
            continue;
        };
        let before = Function::clone(&ed);
        let mut combiner = combine.start(&mut ed, Reach::Far);
        combiner.at = root;
        let mut variants = Candidates::new();
        combiner.find_candidates(&BUILT_IN, Slot::new(combiner.ed, root.into()), &mut variants);
        variants.retain(|&mut variant| usize::from(BUILT_IN.variants[usize::from(variant)].rule) == index);
        let Some(fold) = variants.into_iter().find_map(|variant| combiner.apply_variant(variant)) else { continue };
        combiner.commit(root, fold, before.inst_capacity());
        fired += 1;
        let module = ed.module;
        assert_refines(module, &mut rng, &before, &ed.close().0, &name);
        assert_refines(module, &mut rng, &before, &combined(module, combine, &before), "the combiner");
    }
    fired
}

#[test]
fn every_rule_fires_and_agrees_with_the_interpreter() {
    let mut failures = Vec::new();
    for (index, rule) in built_in().iter().enumerate() {
        match std::panic::catch_unwind(|| exercise(index, rule, &mut Combine::default())) {
            Ok(0) => failures.push(format!("{}{} never fires", rule.name, rule.choice)),
            Ok(_) => {}
            Err(_) => failures.push(format!("{}{} fails", rule.name, rule.choice)),
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn no_two_files_share_a_name() {
    let mut rules = built_in();
    rules.sort_by(|a, b| (&a.name, &a.choice, a.span.start).cmp(&(&b.name, &b.choice, b.span.start)));
    for pair in rules.windows(2) {
        assert!(pair[0].name != pair[1].name || pair[0].span == pair[1].span, "two rules are called {}", pair[0].name);
    }
}

/// An instruction that is only imagined has no place in the function, so the analyses cannot be asked about it.
#[test]
fn no_rule_asks_a_fact_about_its_root() {
    for rule in built_in() {
        let asks = |node: &rules::Node| match node.kind {
            Kind::Ask(Fact::Width | Fact::Precision | Fact::IsVector | Fact::IsNative | Fact::WidthOk) => false,
            kind => matches!(kind, Kind::Ask(_)) && node.arguments().contains(&0),
        };
        assert!(!rule.nodes.iter().any(asks), "{} asks about its root", rule.name);
    }
}

#[test]
#[ignore = "needs z3"]
fn functions_of_constants_mean_the_same_to_the_solver() {
    use Func::*;
    let (module, mut rng, mut solver) = (Module::default(), Rng::with_seed(1), Solver::default());
    solver.check("", 1000).unwrap();
    for &func in Func::ALL.iter().filter(|func| !matches!(func, IntMin | IntMax | Both | Either | Choose | FpConvert)) {
        for width in [1, 2, 3, 8, 33, 64, 128].repeat(12) {
            let mut operand = || module.as_int(random_constant(&module, &mut rng, ir::Type::int(width), usize::MAX));
            let (a, b) = (operand().unwrap(), operand().unwrap());
            let ours = match func {
                _ if func.is_test() => ApInt::from_bool(evaluate::test(func, &a, &b)),
                Ctlz | Cttz | Ctpop | ZExt | SExt => evaluate::unary(func, &a, rng.u32(8..=128)),
                _ => evaluate::binary(func, &a, &b),
            };
            let args = [&a, &b].map(|arg| format!("(_ bv{} {width})", arg.low_u128()));
            let term = rules::prove::function(func, &args, Scalar::Int(width), Scalar::Int(ours.width()));
            assert_eq!(solver.value(&term).unwrap(), ours.low_u128(), "{term}");
        }
    }
}
