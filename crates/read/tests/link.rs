//! Several inputs as one module. Each linked module is read in full, printed, and read again from that text.

use coldcast_read::{Detail, Diagnostic, Input, Scratch, Source};
use ir::interpret::Interpreter;
use ir::verify::{Place, Problem};
use ir::{Function, Module};

mod common;

const NAMES: [&str; 3] = ["a", "b", "c"];
const SAMPLE: &[u8] = include_bytes!("bitcode/sample-22.bc");

struct Program {
    module: Module,
    bodies: Vec<Function>,
    text: String,
    warnings: Vec<Diagnostic>,
}

fn inputs<'a>(contents: &[&'a (impl AsRef<[u8]> + ?Sized)]) -> Vec<Input<'a>> {
    contents.iter().zip(NAMES).map(|(&bytes, name)| Input { name, bytes: bytes.as_ref() }).collect()
}

/// Reads each body on a thread of its own.
fn try_link(contents: &[&(impl AsRef<[u8]> + ?Sized)]) -> Result<Program, Vec<Diagnostic>> {
    let (module, source) =
        coldcast_read::link(&inputs(contents), Detail::ALL, |name| name == b"floor", &threads::Threads::one())?;
    let read = |id| {
        let mut function = Function::default();
        source.read(&module, id, &mut Scratch::default(), &mut function).map(|()| function)
    };
    let bodies = std::thread::scope(|scope| {
        let defined = module.globals().filter(|&id| module.global(id).has_body());
        let threads: Vec<_> = defined.map(|id| scope.spawn(move || read(id))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Result<Vec<_>, _>>()
    })?;
    let text = String::from_utf8(ir::print::module(&module, &bodies)).unwrap();
    if let Err(errors) = common::print(text.as_bytes(), Detail::ALL) {
        panic!("{} in\n{text}", errors[0]);
    }
    Ok(Program { module, bodies, text, warnings: source.warnings().to_vec() })
}

fn link(texts: &[&str]) -> Program {
    try_link(texts).unwrap()
}

/// Checks the first error's input, and words of its message.
#[track_caller]
fn assert_refused(texts: &[&str], input: usize, words: &str) {
    let error = try_link(texts).err().expect("it was linked").remove(0);
    assert!(error.input == Some(input) && error.message.contains(words), "{error:?}");
}

impl Program {
    fn run(&self, name: &str) -> i64 {
        let body = self.bodies.iter().find(|body| self.module.global(body.id).name == name).unwrap();
        let outcome = Interpreter::new(&self.module).with_bodies(&self.bodies).run(body, &[]).unwrap();
        self.module.as_i64(outcome.result.unwrap()).unwrap()
    }

    #[track_caller]
    fn assert_has(&self, parts: &[&str]) {
        for part in parts {
            assert!(self.text.contains(part), "no {part} in\n{}", self.text);
        }
    }

    fn count(&self, part: &str) -> usize {
        self.text.matches(part).count()
    }
}

/// `@f`, which returns `result`.
fn returning(linkage: &str, result: u32) -> String {
    format!("define {linkage} i32 @f() {{ ret i32 {result} }}")
}

#[test]
fn a_declaration_stands_for_another_input_s_definition() {
    let caller = "%pair = type { i32, i32 }
        @base = external global i32
        declare %pair @split(ptr byval(%pair))
        define i32 @main() {
          %slot = alloca %pair
          store %pair { i32 3, i32 4 }, ptr %slot
          %both = call %pair @split(ptr byval(%pair) %slot)
          %second = extractvalue %pair %both, 1
          %base = load i32, ptr @base
          %sum = add i32 %second, %base
          ret i32 %sum
        }";
    let callee = "%other = type { i8 }
        %pair.7 = type { i32, i32 }
        @base = global i32 5000000
        define %pair.7 @split(ptr byval(%pair.7) %p) {
          %both = load %pair.7, ptr %p
          ret %pair.7 %both
        }";
    for program in [link(&[caller, callee]), link(&[callee, caller])] {
        assert_eq!(program.run("main"), 5_000_004);
        assert_eq!((program.count("declare"), program.count("type { i32, i32 }")), (0, 1));
    }
}

#[test]
fn the_stronger_definition_wins_and_else_the_first() {
    let linkages = ["available_externally", "linkonce", "weak", "external"];
    for (first_strength, first) in linkages.iter().enumerate() {
        for (second_strength, second) in linkages.iter().enumerate() {
            let (a, b) = (returning(first, 1), returning(second, 2));
            if [*first, *second] == ["external"; 2] {
                assert_refused(&[&a, &b], 1, "`@f` is defined in two inputs: a and b");
            } else {
                assert_eq!(link(&[&a, &b]).run("f"), if second_strength > first_strength { 2 } else { 1 });
            }
        }
    }
}

#[test]
fn a_common_variable_gets_the_greatest_size_and_alignment() {
    let (small, large) = ("@v = common global i32 0, align 32", "@v = common global [4 x i32] zeroinitializer");
    link(&[small, large, "@v = weak global i8 1"])
        .assert_has(&["@v = common global [4 x i32] zeroinitializer, align 32"]);
    link(&[small, "@v = global i32 1"]).assert_has(&["@v = global i32 1, align 32"]);
}

#[test]
fn a_symbol_promises_no_more_than_each_of_its_inputs() {
    link(&["@v = unnamed_addr global i8 1", "@v = external hidden global i8"]).assert_has(&["@v = hidden global i8 1"]);
    link(&["@v = external dso_local constant i8", "@v = extern_weak global i8"])
        .assert_has(&["@v = external global i8"]);
    link(&["declare extern_weak void @f()", "declare void @f()"]).assert_has(&["declare void @f()"]);
}

#[test]
fn local_names_give_way() {
    let calling = |name, result| {
        format!("{}\ndefine i32 @{name}() {{\n%r = call i32 @f()\nret i32 %r\n}}", returning("internal", result))
    };
    let visible = format!("{}\n@f.1 = private global i8 0\n@0 = global i8 0", returning("", 3));
    let program = link(&[&calling("one", 1), &format!("@0 = global i8 1\n{}", calling("two", 2)), &visible]);
    assert_eq!(["one", "two", "f", "f.2", "f.3"].map(|name| program.run(name)), [1, 2, 3, 1, 2]);
    program.assert_has(&["@f.1 = private", "@0 = global i8 1", "@1 = global i8 0"]);
}

#[test]
fn structs_of_one_name_and_other_fields_stay_apart() {
    let program = link(&["%s = type { i8 }\n@a = global %s { i8 1 }", "%s = type { i16 }\n@b = global %s { i16 1 }"]);
    program.assert_has(&["%s = type { i8 }", "%s.1 = type { i16 }", "@b = global %s.1 { i16 1 }"]);
}

/// A comdat with a function, a variable, an alias, a local constructor and the entries that name those.
fn group(linkage: &str, number: u32) -> String {
    format!(
        "$f = comdat any
        @v = linkonce_odr global i32 {number}, comdat($f)
        @alias{number} = weak_odr alias i32 (), ptr @f
        @llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] [{{ i32, ptr, ptr }} {{ i32 {number}, ptr @init, ptr @v }}]
        @llvm.used = appending global [1 x ptr] [ptr @init]
        define internal void @init() comdat($f) {{ ret void }}
        define {linkage} i32 @f() comdat {{\n%v = load i32, ptr @v\nret i32 %v\n}}
        !kept = !{{!{{ptr @init}}}}\n"
    )
}

#[test]
fn a_comdat_is_kept_or_discarded_whole() {
    let (first, second) = (group("linkonce_odr", 1), group("weak_odr", 2));
    let program = link(&[&first, &second]);
    assert_eq!((program.run("f"), program.count("define"), program.count("comdat any")), (1, 2, 1));
    program.assert_has(&[
        "define weak_odr i32 @f()",
        "@alias1 = weak_odr alias",
        "declare i32 @alias2()",
        "[1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @init, ptr @v }]",
        "[1 x ptr] [ptr @init]",
    ]);
    for outsider in ["@p = global ptr @init", "define ptr @g() { ret ptr @init }"] {
        assert_refused(&[&first, &(second.clone() + outsider)], 1, "`@init` is discarded with its comdat");
    }
}

#[test]
fn comdats_are_linked_by_their_kind() {
    let member = |kind, name| format!("$c = comdat {kind}\n@{name} = global i8 0, comdat($c)");
    let program = link(&[&member("nodeduplicate", "x"), &member("nodeduplicate", "y")]);
    assert_eq!(program.count("global i8 0, comdat($c)"), 2);
    assert_refused(&[&member("any", "x"), &member("largest", "y")], 1, "`any` in a and `largest` in b");
}

#[test]
fn an_alias_keeps_a_target_that_has_lost() {
    let weak =
        format!("@inner = weak alias i32 (), ptr @f\n@outer = alias i32 (), ptr @inner\n{}", returning("weak", 1));
    let program = link(&[&weak, &format!("@inner = global i8 0\n{}", returning("", 2))]);
    program.assert_has(&["@outer = alias i32 (), ptr @inner.1", "@inner.1 = internal alias i32 (), ptr @f.1"]);
    assert_eq!(["f", "f.1"].map(|name| program.run(name)), [2, 1]);
}

#[test]
fn a_block_s_address_stays_with_its_own_body() {
    let labels = "@table = internal constant ptr blockaddress(@f, %next)
        define weak i32 @f() {\nbr label %next\nnext:\nret i32 1\n}";
    link(&[labels, labels]).assert_has(&[
        "@table = internal constant ptr blockaddress(@f, %next)",
        "@table.1 = internal constant ptr inttoptr (i32 1 to ptr)",
    ]);
}

#[test]
fn appending_arrays_lists_and_assembly_are_joined() {
    let program = link(&[
        "module asm \"nop\"\n@list = appending global [2 x i8] c\"ab\"\n!names = !{!0}\n!0 = !{!\"a\"}",
        "@list = external global [0 x i8]",
        "module asm \"ret\"\n@list = appending global [1 x i8] zeroinitializer\n!names = !{!0}\n!0 = !{!\"c\"}",
    ]);
    program.assert_has(&[
        "module asm \"nop\"\nmodule asm \".text\"\nmodule asm \"ret\"",
        "[3 x i8]",
        "!names = !{!0, !1}",
        "!1 = !{!\"c\"}",
    ]);
    let list = program.module.global(program.module.find_global(b"list").unwrap()).as_variable().unwrap();
    let byte = |index| program.module.as_u64(program.module.element(list.initializer?, index)?);
    assert_eq!([0, 1, 2].map(byte), [Some(b'a'.into()), Some(b'b'.into()), Some(0)]);
}

#[test]
fn what_cannot_be_one_module_is_refused() {
    let appending = |ty| format!("@v = appending global {ty} zeroinitializer");
    let used = "@v = internal global i8 0\n@llvm.used = appending global [1 x ptr] [ptr @v]\n";
    for (first, second, words) in [
        ("target triple = \"x86_64-linux\"", "target triple = \"i686-linux\"", "b has the target \"i686-linux\""),
        ("target datalayout = \"e\"", "target datalayout = \"E\"", "b has the data layout \"E\""),
        ("@v = global i8 0", "@v = external thread_local global i8", "thread-local"),
        ("@v = global i8 0", "@v = external addrspace(1) global i8", "address spaces"),
        ("@v = weak global i8 0", &appending("[1 x i8]"), "`appending` in only one"),
        (&appending("[1 x i8]"), &appending("[1 x i16]"), "type of element"),
        (&appending("[1 x i8]"), &appending("[4000000000 x i8]"), "limit"),
        ("declare void @llvm.mine()", "declare void @llvm.mine(i8)", "another type"),
        ("@v = global i8 0", "module asm \"incb v(%rip)\"\n@v = internal global i8 0", "assembly names the local `@v`"),
        (
            "@v = global i8 0",
            &format!("{used}define void @f() {{\ncall void asm \"incb v\", \"\"()\nret void\n}}"),
            "assembly names the local `@v`",
        ),
        ("@free = internal global i8 0", "define void @f(i8* %p) {\nfree i8* %p\nret void\n}", "library's `@free`"),
    ] {
        assert_refused(&[first, second], 1, words);
    }
    let spellings = ["target triple = \"x86_64-pc-linux-gnu\"", "", "target triple = \"x86_64-unknown-linux-gnu\""];
    link(&spellings).assert_has(&["x86_64-pc-linux-gnu"]);
}

fn flag(behaviour: u32, value: &str) -> String {
    format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 {behaviour}, !\"key\", {value}}}")
}

#[test]
fn module_flags_merge_by_their_behaviour() {
    for (first, second, merged, warnings) in [
        (flag(1, "!{!\"x\"}"), flag(1, "!{!\"x\"}"), "!{i32 1, !\"key\", !1}", 0),
        (flag(2, "i32 1"), flag(2, "i32 2"), "!{i32 2, !\"key\", i32 1}", 1),
        (flag(1, "i32 1"), flag(4, "i32 2"), "!{i32 4, !\"key\", i32 2}", 0),
        (flag(5, "!{i8 1, i8 2}"), flag(5, "!{i8 2}"), "!{i8 1, i8 2, i8 2}", 0),
        (flag(6, "!{i8 1, i8 2}"), flag(6, "!{i8 2, i8 3}"), "!{i8 1, i8 2, i8 3}", 0),
        (flag(7, "i32 4"), flag(7, "i32 5"), "!{i32 7, !\"key\", i32 5}", 0),
        (flag(2, "i32 5"), flag(7, "i32 4"), "!{i32 7, !\"key\", i32 5}", 1),
        (flag(8, "i32 2"), flag(8, "i32 1"), "!{i32 8, !\"key\", i32 1}", 0),
        (flag(8, "i32 2"), String::new(), "!{i32 8, !\"key\", i32 0}", 0),
        (flag(3, "!{!\"key\", i32 1}"), flag(1, "i32 1"), "!{i32 3, !\"key\", !2}", 0),
    ] {
        let program = link(&[&first, &second]);
        program.assert_has(&[merged]);
        assert_eq!(program.warnings.len(), warnings, "{merged}");
    }
    assert_refused(&[&flag(1, "i32 1"), &flag(1, "i32 2")], 1, "\"key\" has one value in a and another in b");
    assert_refused(&[&flag(4, "i32 1"), &flag(4, "i32 2")], 1, "one value");
    assert_refused(&[&flag(1, "i32 1"), &flag(7, "i32 1")], 0, "one behaviour");
    assert_refused(&[&flag(3, "!{!\"key\", i32 2}"), &flag(1, "i32 1")], 0, "requires a value of \"key\"");
    assert_refused(&[&flag(7, "i32 1"), &flag(7, "!\"high\"")], 1, "must be an integer");
}

#[test]
fn equal_nodes_become_one_and_distinct_ones_do_not() {
    let text = |name| {
        format!(
            "define void @{name}(ptr %p) {{
              store atomic i8 0, ptr %p syncscope(\"{name}\") release, align 1, !tbaa !0, !{name} !3, !cycle !4
              ret void
            }}
            !0 = !{{!1, !1, i64 0}}\n!1 = !{{!\"char\", !2, i64 0}}\n!2 = !{{!\"root\"}}
            !3 = distinct !{{!3}}\n!4 = !{{!5}}\n!5 = !{{!4, !2}}"
        )
    };
    let program = link(&[&text("f"), &text("g")]);
    assert_eq!(["!\"root\"", "!tbaa !0", "distinct"].map(|part| program.count(part)), [1, 2, 2]);
    program.assert_has(&["syncscope(\"f\")", "syncscope(\"g\")", ", !f !", ", !g !"]);
}

#[test]
fn a_long_chain_of_nodes_needs_no_deep_stack() {
    const LENGTH: usize = 20_000;
    let chain: String = (0..LENGTH).map(|number| format!("!{number} = !{{!{}}}\n", number + 1)).collect();
    let program = link(&[&format!("!chain = !{{!0}}\n{chain}!{LENGTH} = !{{}}")]);
    program.assert_has(&[&format!("!{LENGTH} = !{{}}")]);
}

#[test]
fn one_input_of_bitcode_is_carried_over_as_it_is() {
    assert_eq!(try_link(&[SAMPLE]).unwrap().text, common::print(SAMPLE, Detail::ALL).unwrap());
}

#[test]
fn text_and_bitcode_link_with_their_debug_info() {
    let alone = common::print(SAMPLE, Detail::ALL).unwrap();
    let user =
        b"@calls = external thread_local global i32\ndefine i32 @peek() {\n%n = load i32, ptr @calls\nret i32 %n\n}";
    let program = try_link(&[&user[..], SAMPLE]).unwrap();
    assert_eq!(program.run("peek"), 7);
    for part in ["#dbg_value", "!DILocalVariable", "!DILocation", "!DICompileUnit", "!dbg"] {
        assert_eq!(program.count(part), alone.matches(part).count(), "{part}");
    }
}

#[test]
fn old_text_is_upgraded_before_it_is_linked() {
    let old = "declare i32 @llvm.ctlz.i32(i32)
        declare void @llvm.stackprotectorcheck(i8**)
        define i32 @f() {
          call void @llvm.stackprotectorcheck(i8** null)
          %zeros = call i32 @llvm.ctlz.i32(i32 1)
          %most = call i32 @llvm.umax.i32(i32 %zeros, i32 2)
          ret i32 %most
        }";
    let program = link(&["declare i32 @llvm.ctlz.i32(i32, i1)", old]);
    assert_eq!((program.run("f"), program.count("declare")), (31, 2));
}

#[test]
fn a_body_is_read_only_when_it_is_asked_for() {
    let broken = "define weak i32 @f() { ret i32 %ghost }";
    assert_eq!(link(&[&returning("", 1), broken]).run("f"), 1);
    assert!(
        coldcast_read::link(&inputs(&["", broken]), Detail::ALL, |name| name == b"floor", &threads::Threads::one())
            .is_ok()
    );
    assert_refused(&["", broken], 1, "%ghost");
}

#[test]
fn a_diagnostic_names_its_input_and_points_into_it() {
    let errors = try_link(&["@x = nonsense", "", "@y = nonsense"]).err().unwrap();
    assert_eq!(errors.iter().map(|error| error.input).collect::<Vec<_>>(), [Some(0), Some(2)]);

    let text = "@v = global i8 0\ndefine internal i32 @f() {\n  ret i32 2\n}";
    let (module, source) = coldcast_read::link(
        &inputs(&["declare void @f()", text]),
        Detail::CODE,
        |name| name == b"floor",
        &threads::Threads::one(),
    )
    .unwrap();
    let (variable, mut function) = (module.find_global(b"v").unwrap(), Function::default());
    source.read(&module, module.find_global(b"f.1").unwrap(), &mut Scratch::default(), &mut function).unwrap();
    let ret = function.last(function.entry()).unwrap();
    for (function, place, shown) in
        [(Some(&function), Place::Inst(ret), "ret i32 2"), (None, Place::Global(variable), "@v")]
    {
        let problem = Problem { message: "unwelcome".into(), place, related: None };
        let diagnostic = source.explain(&module, function, vec![problem]).remove(0);
        assert_eq!((diagnostic.input, &text[diagnostic.span.unwrap()]), (Some(1), shown));
    }
}
