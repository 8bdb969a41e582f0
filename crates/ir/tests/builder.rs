//! A function that is written with a [`Cursor`], and read back through the views.

use coldcast_ir::interpret::Interpreter;
use coldcast_ir::metadata::Node;
use coldcast_ir::{
    Align, AllocaKind, Builder, Cursor, DebugLoc, Function, FunctionHeader, Global, GlobalKind, InstId, IntPredicate,
    Module, Op, Type, Value, print, verify,
};

const MAGNITUDE: &str = "\
define i32 @magnitude(i32 %0) {
  %2 = alloca i32, align 4
  store i32 %0, ptr %2, align 4
  %3 = icmp slt i32 %0, 0
  br i1 %3, label %4, label %7

4:
  %5 = load i32, ptr %2, align 4
  %6 = sub i32 0, %5
  br label %7

7:
  %8 = phi i32 [ %0, %1 ], [ %6, %4 ]
  ret i32 %8
}
";

/// Builds [`MAGNITUDE`].
fn magnitude() -> (Module, Function) {
    let mut module = Module::default();
    let signature = module.types.function(Type::I32, &[Type::I32], false);
    let header = FunctionHeader { has_body: true, ..FunctionHeader::default() };
    let id = module.add_global(Global::new("magnitude".into(), signature, GlobalKind::Function(header)));
    let mut f = Function::default();
    f.reset(id, &[Type::I32]);
    let (number, align) = (Value::from(f.params().next().unwrap()), Align::covering(4));
    let [entry, negative, exit] = [(); 3].map(|()| f.append_block());

    let b = Cursor::at_end(&module, &mut f, entry);
    let kind = AllocaKind { inalloca: false, swifterror: false };
    let slot = b.op(Op::Alloca(Type::I32, align, kind), Type::PTR, &[b.i32(1)]);
    b.store(number, slot, align);
    b.op(Op::CondBr, Type::VOID, &[b.icmp_to(IntPredicate::Slt, number, 0), negative.into(), exit.into()]);

    let b = Cursor::at_end(&module, &mut f, negative);
    let negated = b.neg(b.load(Type::I32, slot, align));
    b.op(Op::Br, Type::VOID, &[exit.into()]);

    let b = Cursor::at_end(&module, &mut f, exit);
    b.op(Op::Ret, Type::VOID, &[b.op(Op::Phi, Type::I32, &[number, entry.into(), negated, negative.into()])]);
    (module, f)
}

fn find(f: &Function, keyword: &str) -> InstId {
    f.all_insts().find(|&id| f[id].op.keyword() == keyword).unwrap()
}

#[test]
fn what_is_built_verifies_prints_and_runs() {
    let (module, f) = magnitude();
    assert_eq!(verify::function(&module, &f), Ok(()));
    assert_eq!(print::function(&module, &f), MAGNITUDE);
    for number in [-7, 7] {
        let outcome = Interpreter::new(&module).run(&f, &[module.int(Type::I32, number)]).unwrap();
        assert_eq!(outcome.result, Some(module.int(Type::I32, 7)));
    }
}

#[test]
fn views_name_the_operands() {
    let (_, f) = magnitude();
    let [entry, negative, exit] = f.block_order[..] else { panic!("there are three blocks") };
    let (number, slot) = (Value::from(f.params().next().unwrap()), Value::from(find(&f, "alloca")));

    let store = f.as_store(find(&f, "store")).unwrap();
    assert_eq!((store.value, store.pointer), (number, slot));
    assert_eq!(f.as_load(find(&f, "load")).unwrap().pointer, slot);

    let (branch, jump) = (f.last(entry).unwrap(), f.last(negative).unwrap());
    assert!(f.as_jump(branch).is_none() && f.as_branch(jump).is_none());
    assert_eq!(f.as_jump(jump), Some(exit));
    let branch = f.as_branch(branch).unwrap();
    assert_eq!(
        (branch.condition, branch.target(true), branch.target(false)),
        (find(&f, "icmp").into(), negative, exit)
    );

    let phi = f.as_phi(find(&f, "phi")).unwrap();
    assert_eq!(
        [entry, negative, exit].map(|from| phi.value_from(from)),
        [Some(number), Some(find(&f, "sub").into()), None]
    );
}

#[test]
fn a_cursor_before_an_instruction_takes_its_location() {
    let (module, mut f) = magnitude();
    let (ret, phi) = (find(&f, "ret"), Value::from(find(&f, "phi")));
    let scope = module.metadata.add_node(Node::tuple([]));
    let location =
        DebugLoc { line: 3, column: 1, is_implicit: false, atom_rank: 0, atom_group: 0, scope, inlined_at: None };
    f.notes.set_debug_loc(ret, Some(location));

    let call = Cursor::before(&module, &mut f, ret).call_named("log", Type::VOID, &[phi]).as_local().unwrap();
    let sum = Cursor::before(&module, &mut f, ret).with_location(None).add(phi, phi).as_local().unwrap();
    assert_eq!(verify::function(&module, &f), Ok(()));
    assert_eq!((f.next(call), f.next(sum)), (Some(sum), Some(ret)));
    assert_eq!((f.notes.debug_loc(call), f.notes.debug_loc(sum)), (Some(location), None));

    let call = f.as_call(call).unwrap();
    assert_eq!(module.global(call.callee.as_global().unwrap()).name, "log");
    assert_eq!((call.args, call.arg_at(0), call.arg_at(1)), (&[phi][..], None, Some(0)));
}
