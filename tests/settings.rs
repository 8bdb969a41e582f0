//! Each setting that a module carries is honoured, harmless or refused by name, whatever is done with the module.

#![cfg(feature = "command")]

use assert_cmd::Command;
use object::{Object, ObjectSection, ObjectSymbol};

const I686: &str = "target triple = \"i686-unknown-linux-gnu\"\n";

struct Outcome {
    status: Option<i32>,
    output: Vec<u8>,
    messages: String,
}

fn coldcast(arguments: &str, ir: &str) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_coldcast"));
    let done = command.args(arguments.split(' ')).arg("-").write_stdin(ir).output().unwrap();
    Outcome { status: done.status.code(), output: done.stdout, messages: String::from_utf8_lossy(&done.stderr).into() }
}

#[track_caller]
fn assert_refused(arguments: &str, ir: &str, name: &str) {
    let Outcome { status, messages, .. } = coldcast(arguments, ir);
    let is_named = messages.lines().next().is_some_and(|line| line.contains("error") && line.contains(name));
    assert!(status == Some(1) && is_named, "{arguments} on\n{ir}\ngave {status:?}: {messages}");
}

#[track_caller]
fn compiled(arguments: &str, ir: &str) -> Vec<u8> {
    let Outcome { status, output, messages } = coldcast(arguments, ir);
    assert_eq!((status, &*messages), (Some(0), ""), "{ir}");
    output
}

fn assembly(flags: &str, ir: &str) -> String {
    String::from_utf8(compiled(&format!("compile --emit asm {flags}"), ir)).unwrap()
}

fn flag(key: &str, value: &str) -> String {
    format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"{key}\", {value}}}\n")
}

/// A program whose function with these attributes is gone once it has been inlined.
fn program_with(attributes: &str) -> String {
    format!(
        "define internal i32 @f() alwaysinline {attributes} {{ ret i32 0 }}
         define i32 @main() {{ %status = call i32 @f()  ret i32 %status }}\n"
    )
}

#[test]
fn a_setting_is_refused_in_the_same_way_by_every_command() {
    let beside = |text: &str| program_with("") + text;
    for (ir, name) in [
        (program_with("safestack"), "safestack"),
        (program_with("sanitize_address"), "sanitize_address"),
        (program_with(r#""instrument-function-exit-inlined"="leave""#), "instrument-function-exit-inlined"),
        (program_with(r#""xray-instruction-threshold"="200""#), "xray-instruction-threshold"),
        (program_with(r#""probe-stack"="my_probe""#), "my_probe"),
        (program_with(r#""stack-probe-size"="1024""#), "stack-probe-size"),
        (program_with(r#""no-jump-tables"="yes""#), "no-jump-tables"),
        (program_with(r#""target-cpu"="z80""#), "z80"),
        (program_with(r#""target-features"="+sse2,+16bit-mode""#), "16bit-mode"),
        (program_with(r#"gc "ocaml""#), "ocaml"),
        (program_with(r#"partition "other""#), "partition"),
        (program_with("!kcfi_type !{i32 1}"), "kcfi_type"),
        (beside(r#"declare void @g() "no_callee_saved_registers""#), "no_callee_saved_registers"),
        (beside(r#"define void @g(ptr %p) { call void %p() "no_callee_saved_registers"  ret void }"#), "no_callee"),
        (beside("define void @g(i64 alignstack(16) %x) { ret void }"), "alignstack"),
        (beside(r#"@big = global i8 0, code_model "tiny""#), "code_model"),
        (beside("@place = external global i8, !absolute_symbol !{i64 0, i64 256}"), "absolute_symbol"),
        (beside(&flag("Code Model", "i32 0")), "Code Model"),
        (beside(&flag("NumRegisterParameters", "i32 3")), "NumRegisterParameters"),
        (beside(&flag("stack-protector-guard", "!\"sysreg\"")), "sysreg"),
        (beside(&flag("never-heard-of", "i32 1")), "never-heard-of"),
        (beside("!llvm.linker.options = !{!0}\n!0 = !{!\"a\", !\"b\"}"), "llvm.linker.options"),
        (beside("target triple = \"x86_64-unknown-freebsd\""), "freebsd"),
        (beside("target triple = \"x86_64-unknown-none-macho\""), "macho"),
    ] {
        for command in ["compile -O0", "compile -O2", "check", "run"] {
            assert_refused(command, &ir, name);
        }
    }
}

#[test]
fn what_asks_for_nothing_or_is_a_front_ends_own_is_no_error() {
    let ir =
        program_with(r#""zero-call-used-regs"="skip" "fir.is_proc"="1" "target-features"="-retpoline,-mpx,-newer""#)
            + r#"declare void @elsewhere() safestack "split-stack"
             @described = global i8 0, !own_note !2
             !llvm.module.flags = !{!0, !1}
             !0 = !{i32 1, !"NumRegisterParameters", i32 0}
             !1 = !{i32 2, !"julia.debug_level", i32 2}
             !2 = !{}
             !llvm.linker.options = !{}
             !llvm.ldc.typeinfo.T = !{!2}
             !numba_args_may_always_need_nrt = !{!2}"#;
    for command in ["compile -O0", "compile -O2", "check", "run"] {
        compiled(command, &ir);
    }
    compiled("check", &(program_with("sanitize_address") + "declare void @__asan_init()"));
    assert!(coldcast("check", &program_with(r#""target-features"="+avx9""#)).messages.contains("`+avx9` is not known"));
}

#[test]
fn code_keeps_to_the_registers_that_its_processor_has() {
    let copy = |attributes: &str| {
        format!(
            "{I686}define void @f(ptr %to, ptr %from) {attributes} {{
               call void @llvm.memcpy.p0.p0.i32(ptr %to, ptr %from, i32 32, i1 false)  fence seq_cst  ret void }}"
        )
    };
    let uses_sse2 = |ir: &str| ["xmm", "mfence"].map(|word| assembly("-O2", ir).contains(word));
    assert_eq!(uses_sse2(&copy("")), [true; 2]);
    assert_eq!(uses_sse2(&copy(r#""target-cpu"="pentium3""#)), [false; 2]);
    assert_refused("compile", &copy(r#""target-cpu"="pentium""#), "pentium");
    assert_refused("compile --cpu i386", &copy(""), "i386");
    assert_refused("llc -mattr=+retpoline", &copy(r#""target-features"="+sse2""#), "retpoline");
    for (ir, name) in [
        (r#"define i64 @f(double %unused, i64 %x) "use-soft-float"="true" { ret i64 %x }"#.into(), "soft-float"),
        (r#"define double @f() "target-features"="-sse2" { ret double 0.0 }"#.into(), "sse2"),
        (r#"define x86_fp80 @f(x86_fp80 %x) "target-features"="-x87" { ret x86_fp80 %x }"#.into(), "x87"),
        (format!(r#"{I686}define float @f(float %x) "target-cpu"="i686" {{ ret float %x }}"#), "sse2"),
    ] {
        for command in ["compile -O0", "compile -O2"] {
            assert_refused(command, &ir, name);
        }
    }
}

#[test]
fn the_stack_protectors_secret_is_where_the_system_or_the_module_says() {
    let ir = "define void @f() sspreq { ret void }\n";
    assert!(assembly("-O2", ir).contains("%fs:0x28"));
    assert!(assembly("-O2", &(flag("stack-protector-guard-reg", "!\"gs\"") + ir)).contains("%gs:0x28"));
    assert!(assembly("-O2", &(flag("stack-protector-guard-offset", "i32 48") + ir)).contains("%fs:0x30"));
    for triple in ["x86_64-unknown-none", "i686-elf"] {
        assert!(assembly(&format!("--target {triple}"), ir).contains("__stack_chk_guard"));
    }
}

#[test]
fn no_call_goes_through_a_stub_if_the_module_says_so() {
    let ir = "@local = external thread_local global i8
              define void @f(ptr %from, i64 %size) {
                call void @llvm.memcpy.p0.p0.i64(ptr @local, ptr %from, i64 %size, i1 false)  ret void }\n";
    assert_eq!(assembly("-O2", ir).matches("PLT").count(), 2);
    assert_eq!(assembly("-O2", &(flag("RtLibUseGOT", "i32 1") + ir)).matches("GOTPCREL").count(), 2);
}

#[test]
fn variables_go_to_the_sections_that_are_asked_for() {
    let ir = r#"@a = global i32 1 #0
                @b = global i32 0 #0
                @c = constant i32 2 #0
                @d = constant ptr @a #0
                @zeros = constant [2097152 x i8] zeroinitializer
                @note = global i32 2, !associated !{ptr @a}
                @other = global i32 3
                attributes #0 = { "data-section"="A" "bss-section"="B" "rodata-section"="C" "relro-section"="D" }
                !llvm.dependent-libraries = !{!0}
                !llvm.commandline = !{!0}
                !0 = !{!"m"}"#;
    let bytes = compiled("compile", ir);
    let file = object::File::parse(&*bytes).unwrap();
    let home = |name| file.section_by_index(file.symbol_by_name(name).unwrap().section_index().unwrap()).unwrap();
    let homes = ["a", "b", "c", "d", "zeros", "note", "other"].map(|name| home(name).name().unwrap().to_owned());
    assert_eq!(homes, ["A", "B", "C", "D", ".rodata", ".data.note", ".data"]);
    for name in [".deplibs", ".GCC.command.line"] {
        assert_eq!(file.section_by_name(name).unwrap().data().unwrap(), b"m\0");
    }
}

#[test]
fn a_marked_call_counts_only_if_it_is_left_in_the_code() {
    let ir = |key: &str, is_made: bool| {
        format!(
            "declare void @bad() \"{key}\"=\"too long\"
             define void @f() {{ br i1 {is_made}, label %yes, label %no  yes: call void @bad()  ret void  no: ret void }}"
        )
    };
    for command in ["compile -O0", "compile -O2"] {
        assert_refused(command, &ir("dontcall-error", true), "too long");
        let warned = coldcast(command, &ir("dontcall-warn", true));
        assert!(warned.status == Some(0) && warned.messages.contains("too long"));
    }
    compiled("compile -O2", &ir("dontcall-error", false));
}

#[test]
fn a_frame_past_its_limit_is_warned_of() {
    let ir = |limit: u32| {
        format!(
            "declare void @use(ptr)
             define void @f() \"warn-stack-size\"=\"{limit}\" {{ %a = alloca [400 x i8]  call void @use(ptr %a)  ret void }}"
        )
    };
    assert!(coldcast("compile", &ir(399)).messages.contains("warning: the stack frame of `f`"));
    compiled("compile", &ir(416));
}

#[test]
fn strict_code_refuses_the_avx512_whose_exceptions_would_differ() {
    let ir = |attribute: &str, mask: &str, mode: u8| {
        format!(
            "declare <16 x i32> @llvm.x86.avx512.mask.cvttps2dq.512(<16 x float>, <16 x i32>, i16, i32)
             define void @f(ptr %p, i16 %mask) {attribute} \"target-features\"=\"+avx512f\" {{
               %x = load <16 x float>, ptr %p
               %y = call <16 x i32> @llvm.x86.avx512.mask.cvttps2dq.512(<16 x float> %x, <16 x i32> zeroinitializer, i16 {mask}, i32 {mode}) {attribute}
               store <16 x i32> %y, ptr %p
               ret void }}"
        )
    };
    for command in ["compile -O0", "compile -O2"] {
        compiled(command, &ir("", "%mask", 4));
        compiled(command, &ir("strictfp", "-1", 4));
        assert_refused(command, &ir("strictfp", "%mask", 4), "strictfp");
        assert_refused(command, &ir("strictfp", "-1", 8), "strictfp");
    }
}
