//! A pass that makes functions, in a pass list, in each stage of `-O2` and in required lowering.

use std::convert::Infallible;
use std::num::NonZeroUsize;

use ir::attribute::AttrSlot;
use ir::{Align, AllocaKind, AttrKind, AttrListId, Attribute, Builder, Flags, Function, FunctionHeader};
use ir::{Global, GlobalId, GlobalKind, Id, IdVec, InstId, Intrinsic, Module, Op, Type, Value};
use threads::Threads;

use crate::pipeline::{Stage, optimize_with};
use crate::worker::Session;
use crate::{Editor, LoweringWorker, Options, Pass, Pipeline, RequiredLowering};

const INPUT_FUNCTIONS: usize = 24;
/// A function that is outlined from an outlined one is left alone.
const GENERATIONS: usize = 2;

/// Moves each `udiv` to a function of its own, which has a `udiv` too and leaves work for other passes.
#[derive(Default)]
pub struct Outline;

impl Outline {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let module = ed.module;
        if generation(module, ed.id) == GENERATIONS {
            return;
        }
        ed.for_each_inst(|ed, id| {
            if ed[id].op != Op::UDiv || !ed.spend_fuel() {
                return;
            }
            let mut f = ed.declare_function("part", signature(module), never_inlined(module));
            fill_outlined(module, &mut f);
            let args = ed.operands(id).to_vec();
            let call = ed.before(id).call(f.id.into(), Type::I32, &args);
            ed.replace(id, call);
            ed.define_function(f);
        });
    }
}

fn generation(module: &Module, id: GlobalId) -> usize {
    module.global(id).name.to_string().matches("part").count()
}

fn signature(module: &Module) -> Type {
    module.types.function(Type::I32, &[Type::I32; 2], false)
}

fn never_inlined(module: &Module) -> FunctionHeader {
    let no_inline = Attribute::Enum(AttrKind::NoInline);
    let attrs = module.attrs.edit(AttrListId::EMPTY, AttrSlot::Function, |set| set.insert(no_inline));
    FunctionHeader { attrs, has_body: true, ..FunctionHeader::default() }
}

fn params() -> [Value; 2] {
    [0, 1].map(|index| InstId::new(index).into())
}

/// A quotient that goes through a stack slot and `llvm.is.constant`, and then picks a constant with a switch.
fn fill_outlined(module: &Module, f: &mut Function) {
    let [x, y] = params();
    let [entry, first, second, third, join] = [(); 5].map(|()| f.append_block());
    let b = ir::Cursor::at_end(module, f, entry);
    let slot = b.op(Op::Alloca(Type::I32, Align::ONE, AllocaKind::default()), Type::PTR, &[b.i32(1)]);
    b.store(b.binary(Op::UDiv, x, y), slot, Align::ONE);
    let quotient = b.add(b.load(Type::I32, slot, Align::ONE), is_constant(&b, x));
    let cases = [b.i32(0), first.into(), b.i32(1), second.into(), b.i32(2), third.into()];
    b.op(Op::Switch, Type::VOID, &[&[quotient, join.into()], &cases[..]].concat());
    let mut entries = Vec::new();
    for (block, number) in [(first, 7), (second, 3), (third, 11), (entry, 0)] {
        if block != entry {
            f.append(block, Op::Br, Flags::empty(), Type::VOID, &[join.into()]);
        }
        entries.extend([module.int(Type::I32, number), block.into()]);
    }
    let b = ir::Cursor::at_end(module, f, join);
    b.op(Op::Ret, Type::VOID, &[b.op(Op::Phi, Type::I32, &entries)]);
}

fn is_constant(b: &impl Builder, value: Value) -> Value {
    let callee = b.module().declare_intrinsic(Intrinsic::IsConstant, &[Type::I32], b.signature(Type::I1, &[value]));
    b.zext(b.call(callee.into(), Type::I1, &[value]), Type::I32)
}

/// Exported functions, of which the last has no name.
fn input() -> Module {
    let mut module = Module::default();
    for index in 0..INPUT_FUNCTIONS {
        let name = if index + 1 == INPUT_FUNCTIONS { String::new() } else { format!("f{index}") };
        module.add_global(Global::new(name.into(), signature(&module), GlobalKind::Function(never_inlined(&module))));
    }
    module.declare_intrinsic(Intrinsic::IsConstant, &[Type::I32], module.types.function(Type::I1, &[Type::I32], false));
    module
}

/// Each function of the input has two quotients.
fn read(module: &Module, id: GlobalId, (): &mut (), f: &mut Function) -> Result<(), Infallible> {
    assert!(id.index() < INPUT_FUNCTIONS, "a new function is not in the input");
    f.reset(id, &[Type::I32; 2]);
    let (entry, [x, y]) = (f.append_block(), params());
    let b = ir::Cursor::at_end(module, f, entry);
    let sum = b.add(b.binary(Op::UDiv, x, y), b.binary(Op::UDiv, y, x));
    b.op(Op::Ret, Type::VOID, &[b.add(sum, is_constant(&b, x))]);
    Ok(())
}

/// What `run` gives on one thread, once it is seen to give the same text on several.
fn on_any_threads(run: impl Fn(&mut Module, &Threads) -> Vec<Function>) -> (Module, Vec<Function>) {
    let attempt = |count| {
        let mut module = input();
        let bodies = run(&mut module, &Threads::exactly(NonZeroUsize::new(count).unwrap()));
        let defined = module.globals().filter(|&id| module.global(id).has_body());
        assert!(defined.eq(bodies.iter().map(|f| f.id)), "each definition has its body, in order");
        (String::from_utf8(ir::print::module(&module, &bodies)).unwrap(), module, bodies)
    };
    let (expected, module, bodies) = attempt(1);
    for count in [2, 4, 7] {
        assert_eq!(attempt(count).0, expected);
    }
    (module, bodies)
}

fn optimized(pipeline: Pipeline<'_>, outline_in: Option<Stage>) -> (Module, Vec<Function>) {
    let extension = |stage, f: &mut Session<'_, '_>| {
        if Some(stage) == outline_in {
            f.run(Pass::Outline);
        }
    };
    let options = Options { verify_each: true, ..Options::default() };
    on_any_threads(|module, threads| optimize_with(module, pipeline, threads, options, read, extension).unwrap().bodies)
}

/// For each function of the input, how many functions of each generation have an instruction that passes the test.
fn census((module, bodies): &(Module, Vec<Function>), test: impl Fn(&Function, InstId) -> bool) -> [usize; 3] {
    let mut counts = [0; GENERATIONS + 1];
    for f in bodies.iter().filter(|f| f.all_insts().any(|id| test(f, id))) {
        counts[generation(module, f.id)] += 1;
    }
    assert!(counts.iter().all(|count| count % INPUT_FUNCTIONS == 0), "all the input is treated alike: {counts:?}");
    counts.map(|count| count / INPUT_FUNCTIONS)
}

fn is_slot(f: &Function, id: InstId) -> bool {
    matches!(f[id].op, Op::Alloca(..))
}

#[test]
fn in_a_list_a_new_function_gets_the_passes_that_follow() {
    let program = optimized(Pipeline::Passes(&[Pass::Outline, Pass::Sroa, Pass::Outline]), None);
    assert_eq!(census(&program, |_, _| true), [1, 2, 2]);
    assert_eq!(census(&program, is_slot), [0, 0, 2]);
}

#[test]
fn passes_over_the_program_see_new_functions() {
    let passes = [Pass::Outline, Pass::GlobalDce, Pass::FunctionAttrs, Pass::Inline, Pass::Sroa];
    let program = optimized(Pipeline::Passes(&passes), None);
    assert_eq!(census(&program, |_, _| true), [1, 2, 0]);
    assert_eq!(census(&program, is_slot), [0, 0, 0]);
    let (module, bodies) = &program;
    let attrs = |f: &Function| module.attrs.function(module.global(f.id).as_function().unwrap().attrs);
    assert!(bodies.iter().all(|f| attrs(f).has(AttrKind::NoUnwind)));
}

#[test]
fn a_function_from_any_stage_of_o2_is_optimised() {
    for stage in [Stage::Read, Stage::BottomUp, Stage::TopDown] {
        let program = optimized(Pipeline::O2, Some(stage));
        assert_eq!(census(&program, |_, _| true), [1, 2, 2], "{stage:?}");
        assert_eq!(census(&program, is_slot), [0, 0, 0], "{stage:?}");
        // The switches have become tables, whose names depend on timing no more than those of their functions do.
        assert_eq!(census(&program, |f, id| matches!(f[id].op, Op::Load(_))), [0, 2, 2], "{stage:?}");
    }
}

#[test]
fn a_new_function_is_named_after_the_one_that_it_comes_from() {
    let (module, _) = optimized(Pipeline::O2, Some(Stage::TopDown));
    for name in ["f0.part.0", "f0.part.1", "f0.part.1.part.0", "part23.0", "part23.0.part.0"] {
        assert!(module.find_global(name.as_bytes()).is_some_and(|id| module.global(id).linkage.is_local()), "{name}");
    }
}

#[test]
fn required_lowering_hands_over_new_functions_and_lowers_them_too() {
    let program = on_any_threads(|module, threads| {
        let module = &*module;
        let lowering =
            RequiredLowering::for_module(module, &Options { verify_each: true, ..Options::default() }).unwrap();
        let lowered = threads.map((0..INPUT_FUNCTIONS).map(GlobalId::new), LoweringWorker::default, |worker, id| {
            let mut f = Function::default();
            read(module, id, &mut (), &mut f).unwrap();
            lowering.run_with(worker, module, &mut f, &mut (), &read, &[Pass::Outline]).unwrap();
            worker.take_created().into_iter().map(|created| created.f).chain([f]).collect::<Vec<_>>()
        });
        let mut bodies = IdVec::<GlobalId, Option<Function>>::default();
        for f in lowered.into_iter().flatten() {
            let id = f.id;
            *bodies.grow_to(id) = Some(f);
        }
        module.globals().filter_map(|id| bodies.grow_to(id).take()).collect()
    });
    assert_eq!(census(&program, |_, _| true), [1, 2, 2]);
    assert_eq!(census(&program, |f, id| f.intrinsic(&program.0, id) == Some(Intrinsic::IsConstant)), [0, 0, 0]);
}
