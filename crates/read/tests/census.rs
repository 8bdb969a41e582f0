//! The verifier must give the same verdict with a census as without, whatever is done to a function of plain instructions.

use coldcast_read::{Detail, Scratch, Source};
use ir::verify::{Census, Verifier};
use ir::{Function, Id, InstId, IntPredicate, Module, Op, Type, Value};

const PLAIN: &str = "
%pair = type { i32, [4 x i64] }
@global = global i32 0
declare i32 @callee(ptr, i8)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define i32 @f(ptr %p, i64 %n, i8 %byte, double %real, ptr addrspace(1) %far, <2 x i32> %vector) {
entry:
  %slot = alloca %pair
  %field = getelementptr %pair, ptr %slot, i32 0, i32 1
  %element = getelementptr [4 x i64], ptr %field, i64 0, i64 %n
  store i64 %n, ptr %element
  %is_zero = icmp eq i64 %n, 0
  br i1 %is_zero, label %left, label %right
left:
  %loaded = load i32, ptr @global
  %wide = zext i32 %loaded to i64
  %sum = add i64 %wide, 7
  %made = inttoptr i64 %sum to ptr
  br label %below
below:
  call void @llvm.memcpy.p0.p0.i64(ptr %made, ptr %p, i64 %sum, i1 false)
  br label %end
right:
  %address = ptrtoint ptr %p to i64
  %narrow = trunc i64 %address to i8
  %called = call i32 @callee(ptr null, i8 %narrow)
  store double %real, ptr %p
  ret i32 %called
end:
  %step = getelementptr i8, ptr %made, i64 1
  unreachable
}";

/// The verdicts without a census and with one, and whether the census has found every instruction plain.
fn verdicts(module: &Module, f: &Function) -> (bool, bool, bool) {
    let mut census = Census::default();
    census.start(module, f);
    census.catch_up(module, f);
    let is_plain = census.is_complete(f) && census.unusual.is_empty();
    let with_census = Verifier::default().function_with(module, f, &mut census).is_ok();
    (Verifier::default().function(module, f).is_ok(), with_census, is_plain)
}

#[test]
fn no_change_of_an_operand_a_type_or_an_opcode_gets_past_a_census() {
    let (module, bodies) = coldcast_read::open(PLAIN.as_bytes(), Detail::CODE).unwrap();
    let mut f = Function::default();
    bodies.read(&module, module.find_global(b"f").unwrap(), &mut Scratch::default(), &mut f).unwrap();
    assert_eq!(verdicts(&module, &f), (true, true, true));

    let types = [Type::VOID, Type::I1, Type::I8, Type::I32, Type::I64, Type::PTR, Type::DOUBLE, Type::TOKEN];
    let mut values: Vec<Value> = (0..f.inst_capacity()).map(|index| InstId::new(index).into()).collect();
    values.extend(f.block_order.iter().map(|&block| Value::from(block)));
    values.extend(module.globals().map(Value::from));
    values.extend([Value::NULL, Value::TRUE, module.poison(Type::I64), module.int(Type::I64, 1)]);
    values.extend([-1, 1, 2].map(|number| module.int(Type::I32, number)));
    let mut ops = vec![Op::Add, Op::Shl, Op::ZExt, Op::Trunc, Op::PtrToInt, Op::IntToPtr, Op::ICmp(IntPredicate::Eq)];
    ops.extend(types.map(Op::Gep));

    let mut counts = [0; 2];
    let mut compare = |id: InstId, change: &dyn Fn(&mut Function)| {
        let mut changed = f.clone();
        change(&mut changed);
        let (without, with, _) = verdicts(&module, &changed);
        assert_eq!(with, without, "{:?} with {:?}", changed[id], changed.operands(id));
        counts[usize::from(without)] += 1;
    };
    for id in f.all_insts() {
        for index in 0..f.operands(id).len() {
            for &value in &values {
                compare(id, &|f| f.operands_mut(id)[index] = value);
            }
        }
        // The readers derive the type of what has no result, and the number of operands from the opcode.
        if f[id].ty != Type::VOID {
            for ty in types {
                compare(id, &|f| f[id].ty = ty);
            }
        }
        if f[id].op.is_pure() {
            for &op in &ops {
                compare(id, &|f| f[id].op = op);
            }
        }
    }
    assert!(counts.iter().all(|&count| count > 100), "{counts:?}");
}
