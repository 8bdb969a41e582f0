//! Legalises for machines that no back end describes: one with the least that is allowed, and one with what x86 lacks.

use coldcast_legalize::{Capabilities, Entry, Expander, Handler, Legalizer, Machine, Request, TargetCall, VectorOp};
use ir::{AttrListId, CallConv, Function, Intrinsic, Module, RmwOp, Type, Value, VectorType};
use read::{Detail, Source};
use target::Target;

const REQUEST: Request = Request { target: Target::DEFAULT, optimize: false };

/// It has no vectors, and no intrinsic that it could do without.
#[derive(Default)]
struct Scalar(Capabilities);

impl Machine for Scalar {
    fn capabilities(&self) -> Capabilities {
        self.0
    }

    fn has_intrinsic(&self, intrinsic: Intrinsic, _: Type) -> bool {
        matches!(intrinsic, Intrinsic::UMulWide | Intrinsic::SMulWide)
    }

    fn returns_in_registers(&self, _: CallConv, parts: &[Type]) -> bool {
        parts.len() <= 2
    }

    fn has_vector_op(&self, _: VectorOp, _: VectorType, _: VectorType) -> bool {
        false
    }

    fn has_shuffle(&self, _: VectorType, _: &[Option<u8>]) -> bool {
        false
    }

    fn handler_of(&self, _: &[u8]) -> Option<Handler> {
        None
    }

    fn expand(&self, _: Expander, call: &TargetCall) -> Result<Value, String> {
        Err(call.name.into())
    }
}

fn first_function(text: &str) -> (Module, Function) {
    let (module, bodies) = read::open(text.as_bytes(), Detail::CODE).unwrap();
    let (id, mut f) = (module.globals().find(|&id| module.global(id).has_body()).unwrap(), Function::default());
    bodies.read(&module, id, &mut read::Scratch::default(), &mut f).unwrap();
    (module, f)
}

/// The function's legal form, which has passed the check, or what was refused.
fn legalized(text: &str, machine: &Scalar) -> Result<String, String> {
    let ((module, mut f), mut legalizer) = (first_function(text), Legalizer::default());
    let entry = legalizer.run(&module, &mut f, None, machine, REQUEST).map_err(|refusal| refusal.what)?;
    let printed = coldcast_legalize::print(&module, &f, &entry);
    let checked = coldcast_legalize::check(&module, &f, &entry, machine, REQUEST);
    assert!(checked.is_ok(), "{checked:?}\n{printed}");
    Ok(printed)
}

#[test]
fn an_unsigned_conversion_stays_only_where_the_machine_has_one() {
    let text =
        "define i64 @f(i64 %x) {\n  %y = uitofp i64 %x to double\n  %z = fptoui double %y to i64\n  ret i64 %z\n}";
    let expanded = legalized(text, &Scalar::default()).unwrap();
    assert!(!expanded.contains("uitofp") && !expanded.contains("fptoui"), "{expanded}");
    let kept = legalized(text, &Scalar(Capabilities { converts_unsigned: true, ..Capabilities::default() })).unwrap();
    assert!(kept.contains("uitofp") && kept.contains("fptoui"), "{kept}");
}

#[test]
fn an_atomic_update_that_the_machine_lacks_becomes_a_loop() {
    let machine = Scalar(Capabilities { atomic_updates: &[RmwOp::Or], ..Capabilities::default() });
    for (update, is_kept) in [("or", true), ("xchg", true), ("add", false), ("umax", false)] {
        let text =
            format!("define i32 @f(ptr %p) {{\n  %old = atomicrmw {update} ptr %p, i32 5 seq_cst\n  ret i32 %old\n}}");
        let legal = legalized(&text, &machine).unwrap();
        assert_eq!((legal.contains("atomicrmw"), legal.contains("cmpxchg")), (is_kept, !is_kept), "{legal}");
    }
}

#[test]
fn extended_floats_are_refused_by_name_where_there_are_none() {
    let text = "define x86_fp80 @f(x86_fp80 %x) {\n  %y = fadd x86_fp80 %x, %x\n  ret x86_fp80 %y\n}";
    assert!(legalized(text, &Scalar::default()).unwrap_err().contains("x86_fp80"));
    assert!(legalized(text, &Scalar(Capabilities { has_extended_floats: true, ..Capabilities::default() })).is_ok());
}

#[test]
fn the_check_fails_before_legalising_and_passes_after() {
    for body in [
        "%x = load i128, ptr %p\n  store i128 %x, ptr %p",
        "%x = load i24, ptr %p\n  store i24 %x, ptr %p",
        "%x = load <4 x i32>, ptr %p\n  %y = mul <4 x i32> %x, %x\n  store <4 x i32> %y, ptr %p",
        "%x = load { i8, i64 }, ptr %p\n  store { i8, i64 } %x, ptr %p",
        "%x = load double, ptr %p\n  %y = frem double %x, %x\n  store double %y, ptr %p",
        "%x = load i32, ptr %p\n  %y = call i32 @llvm.ctpop.i32(i32 %x)\n  store i32 %y, ptr %p",
        "%x = atomicrmw nand ptr %p, i32 1 monotonic",
    ] {
        let text = format!("define void @f(ptr %p) {{\n  {body}\n  ret void\n}}");
        let (module, f) = first_function(&text);
        let entry = Entry {
            params: &Vec::from_iter(f.params()),
            attrs: AttrListId::EMPTY,
            is_rewritten: false,
            points: &[],
            funclets: None,
        };
        assert!(coldcast_legalize::check(&module, &f, &entry, &Scalar::default(), REQUEST).is_err(), "{body}");
        legalized(&text, &Scalar::default()).unwrap();
    }
}
