//! Each of the verifier's rules, on the smallest input that breaks it.

use coldcast_read::Source;
use coldcast_read::{Detail, Scratch};
use ir::Function;

/// The first complaint about a module.
fn complaint(text: &str) -> Option<String> {
    let first = |errors: Vec<coldcast_read::Diagnostic>| errors[0].message.clone();
    let (module, bodies) = match coldcast_read::open(text.as_bytes(), Detail::ALL) {
        Ok(opened) => opened,
        Err(errors) => return Some(first(errors)),
    };
    let mut defined = module.globals().filter(|&id| module.global(id).has_body());
    defined.find_map(|id| bodies.read(&module, id, &mut Scratch::default(), &mut Function::default()).err().map(first))
}

/// A function around `body`, in which `|` ends a line.
fn function(body: &str) -> String {
    let head = "define void @f(i32 %n, ptr %p, i1 %c, float %x, <2 x i32> %v) personality ptr @g";
    format!("declare i32 @g()\n{head} {{\nentry:\n{}\nret void\n}}\n", body.replace('|', "\n"))
}

fn assert_refused(text: &str, words: &str) {
    let complaint = complaint(text);
    assert!(complaint.as_ref().is_some_and(|message| message.contains(words)), "{text}\ngives {complaint:?}");
}

const INVOKE: &str = "%r = invoke i32 @g() to label %ok unwind label %bad";
const PAD: &str = "%e = landingpad i32 cleanup";

#[test]
fn operands_have_the_types_that_their_opcodes_need() {
    for (body, words) in [
        ("%a = xor float %x, %x", "needs integers"),
        ("%a = fadd i32 %n, %n", "needs floats"),
        ("%a = icmp eq float %x, %x", "cannot compare"),
        ("%a = trunc i32 %n to i64", "narrower"),
        ("%a = zext <2 x i32> %v to i64", "number of lanes"),
        ("%a = bitcast ptr %p to i64", "pointer"),
        ("%a = select i32 %n, i8 1, i8 2", "condition"),
        ("%a = load i8, i32 %n", "must be a pointer"),
        ("%a = getelementptr { i8 }, ptr %p, i32 0, i32 %n", "constant `i32`"),
        ("%a = getelementptr { i8 }, ptr %p, i32 0, i32 1", "no part"),
        ("%a = shufflevector <2 x i32> %v, <2 x i32> %v, <1 x i32> <i32 4>", "mask"),
        ("%a = insertvalue { i8 } poison, i32 %n, 0", "the new field"),
        ("%a = load atomic i32, ptr %p release, align 4", "cannot be `release`"),
        ("%a = load atomic i24, ptr %p acquire, align 4", "power of two"),
        ("%a = cmpxchg ptr %p, i32 0, i32 1 seq_cst release", "stores nothing"),
        ("%a = atomicrmw fadd ptr %p, i32 1 seq_cst", "does not work on"),
        ("fence monotonic", "must be `acquire`"),
        ("%a = load i32, ptr %p, !range !{i8 0, i8 1}", "`!range` needs"),
        ("ret i32 %n|next:", "returns `void`"),
        ("switch i32 %n, label %b [i32 1, label %b i32 1, label %b]|b:", "two cases"),
    ] {
        assert_refused(&function(body), words);
    }
}

#[test]
fn calls_match_what_they_call() {
    for (body, words) in [
        ("%a = call i32 (i8) %p(i32 %n)", "argument 1"),
        ("call void %p(i32 nonnull %n)", "does not fit"),
        ("call void %p(i32 zeroext signext %n)", "exclude each other"),
        ("call void %p(i8 0, i8 0, ptr sret(i8) %p)", "first or the second"),
        ("%a = call float @llvm.ctpop.f32(float %x)", "must have the form"),
        ("%a = call i32 @llvm.ctlz.i32(i32 %n, i1 %c)", "must be a number"),
        ("call void asm \"\", \"r\"()", "ask for 1 arguments"),
        ("call void @llvm.va_start.p0(ptr %p)", "variadic function"),
        ("musttail call void %p()", "caller's parameters"),
    ] {
        assert_refused(&function(body), words);
    }
}

#[test]
fn definitions_dominate_their_uses() {
    let diamond = "br i1 %c, label %a, label %b|a:|%y = add i32 %n, 1|br label %b|b:";
    for (body, words) in [
        ("%a = add i32 %a, 1".to_owned(), "uses itself"),
        ("%a = add i32 %b, 1|%b = add i32 1, 1".to_owned(), "before it is defined"),
        (format!("{diamond}|%z = add i32 %y, 1"), "every path"),
        (format!("{diamond}|%z = phi i32 [%y, %entry], [%y, %a]"), "every path through `%entry`"),
        (format!("{diamond}|%z = phi i32 [%y, %a]"), "lacks a value for an edge from `%entry`"),
        (format!("{diamond}|%z = phi i32 [0, %entry], [0, %a], [0, %b]"), "does not branch to"),
        (format!("{diamond}|fence acquire|%z = phi i32 [0, %entry], [0, %a]"), "only phis"),
        ("br i1 %c, label %a, label %a|a:|%z = phi i8 [0, %entry], [1, %entry]".to_owned(), "two values"),
        ("br label %entry|a:".to_owned(), "first block"),
        (format!("{INVOKE}|bad:|{PAD}|%z = add i32 %r, 1|br label %ok|ok:"), "every path"),
        (format!("{INVOKE}|bad:|{PAD}|br label %ok|ok:|%z = add i32 %r, 1"), "every path"),
        (format!("{INVOKE}|ok:|br label %bad|bad:|{PAD}"), "only be reached by unwinding"),
        (format!("{INVOKE}|ok:|ret void|bad:"), "must start with a `landingpad`"),
    ] {
        assert_refused(&function(&body), words);
    }
}

#[test]
fn what_only_looks_wrong_is_accepted() {
    for body in [
        "ret void|dead:|%a = add i32 %a, %b|%b = add i32 %a, 1".to_owned(),
        "br label %b|a:|%z = add i32 %y, 1|ret void|b:|%y = add i32 %n, 1|br label %a|end:".to_owned(),
        "br i1 %c, label %a, label %a|a:|%z = phi i8 [0, %entry], [0, %entry]".to_owned(),
        format!("{INVOKE}|bad:|{PAD}|br label %ok|ok:|%z = phi i32 [%r, %entry], [0, %bad]"),
        format!("{INVOKE}|ok:|%z = add i32 %r, 1|br label %ok|bad:|{PAD}"),
    ] {
        assert_eq!(complaint(&function(&body)), None, "{body}");
    }
}

#[test]
fn globals_make_sense_to_a_linker() {
    for (text, words) in [
        ("@a = common global i32 1", "must be zero"),
        ("@a = appending global i32 1", "only an array"),
        ("@a = alias i8, ptr @b\n@b = alias i8, ptr @a", "stands for itself"),
        ("@a = alias i8, ptr @b\n@b = external global i8", "only declared"),
        ("@a = global ptr @llvm.trap\ndeclare void @llvm.trap()", "has no address"),
        ("@a = global i64 trunc (i32 ptrtoint (ptr @a to i32) to i64)", "trunc"),
        ("define void @llvm.mine() {\nret void\n}", "cannot be defined"),
        ("declare void @f(token)", "only an intrinsic"),
        ("declare void @f() noinline alwaysinline", "exclude each other"),
        ("!llvm.module.flags = !{!0}\n!0 = !{i32 9, !\"a\", i32 1}", "module flag"),
    ] {
        assert_refused(text, words);
    }
}
