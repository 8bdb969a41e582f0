//! Every combination of what shapes a frame. A callee looks at the alignment of its stack and of its arguments, and the
//! caller at that of its own slot and at a value that lives across the call.

mod native;

use std::fmt::Write;

use hunt::Target;

use self::native::{COLDCAST, Workspace};

const ATTRIBUTES: [&str; 4] = ["", "\"stackrealign\"", "alignstack(32)", "\"probe-stack\"=\"inline-asm\""];
const ARRAY: &str = "  %array = alloca i8, i32 %kept\n  store volatile i8 0, ptr %array\n";
/// Enough that some go on the stack under any convention.
const WORDS: usize = 11;

const RUNTIME: &str = r#"
declare i32 @printf(ptr, ...)
@format = constant [4 x i8] c"%d \00"
@five = global i32 5
@source = global [8 x i64] zeroinitializer, align 64
@seen = global ptr null
define void @expect(i1 %holds, i32 %number) noinline {
  br i1 %holds, label %done, label %wrong
wrong:
  call i32 (ptr, ...) @printf(ptr @format, i32 %number)
  br label %done
done:
  ret void
}
define void @expect_aligned(ptr %place, i32 %align, i32 %number) noinline {
  store volatile ptr %place, ptr @seen
  %address = load volatile i32, ptr @seen
  %rest = urem i32 %address, %align
  %holds = icmp eq i32 %rest, 0
  call void @expect(i1 %holds, i32 %number)
  ret void
}
"#;

struct Frame {
    attribute: &'static str,
    convention: &'static str,
    /// What comes before the call and after it.
    arrays: [&'static str; 2],
    slot_align: u32,
    /// That of an argument which is passed by value, if there is one.
    copy_align: Option<u32>,
    /// Whether the call is the last thing that it does.
    is_tail: bool,
}

fn frames(target: Target) -> Vec<Frame> {
    let conventions: &[_] = if target == Target::X86_64 { &["ccc", "tailcc", "win64cc"] } else { &["ccc", "tailcc"] };
    let mut all = Vec::new();
    for attribute in ATTRIBUTES {
        for &convention in conventions {
            for arrays in [["", ""], [ARRAY, ""], ["", ARRAY]] {
                for slot_align in [4, 64, 8192] {
                    let frame =
                        |copy_align| Frame { attribute, convention, arrays, slot_align, copy_align, is_tail: false };
                    all.extend([None, Some(16), Some(64)].map(frame));
                }
            }
            all.push(Frame { attribute, convention, arrays: [""; 2], slot_align: 4, copy_align: None, is_tail: true });
        }
    }
    all
}

impl Frame {
    fn functions(&self, number: usize) -> String {
        let Self { attribute, convention, arrays: [before, after], slot_align, .. } = self;
        let copy = self.copy_align.map(|align| format!("ptr byval([8 x i64]) align {align}"));
        let words = if self.is_tail { 1 } else { WORDS };
        let params =
            (0..words).map(|index| format!("i32 %word{index}")).chain(copy.iter().map(|copy| format!("{copy} %copy")));
        let args = (0..words).map(|_| "i32 %kept".to_owned()).chain(copy.iter().map(|copy| format!("{copy} @source")));
        let [params, args] = [Vec::from_iter(params), Vec::from_iter(args)].map(|list| list.join(", "));
        let check_copy =
            self.copy_align.map(|align| format!("call void @expect_aligned(ptr %copy, i32 {align}, i32 {number})"));
        let (check_copy, last) = (check_copy.unwrap_or_default(), words - 1);
        let ending = if self.is_tail {
            format!("  tail call {convention} void @callee{number}({args})\n")
        } else {
            format!(
                "  call {convention} void @callee{number}({args})
{after}  call void @expect_aligned(ptr %slot, i32 {slot_align}, i32 {number})
  %is_kept = icmp eq i32 %kept, 5
  call void @expect(i1 %is_kept, i32 {number})\n"
            )
        };
        format!(
            "define {convention} void @callee{number}({params}) noinline {{
  %slot = alloca i8, align 16
  call void @expect_aligned(ptr %slot, i32 16, i32 {number})
  {check_copy}
  %is_passed = icmp eq i32 %word{last}, 5
  call void @expect(i1 %is_passed, i32 {number})
  ret void
}}
define void @caller{number}() noinline {attribute} {{
  %slot = alloca i8, align {slot_align}
  %kept = load volatile i32, ptr @five
{before}{ending}  ret void
}}\n"
        )
    }

    /// A call of the caller. One that does not trust its stack is given a misaligned one.
    fn entry(&self, target: Target, number: usize) -> String {
        if target != Target::X86_64 || !self.attribute.contains("align") {
            return format!("  call void @caller{number}()\n");
        }
        let general = ["ax", "cx", "dx", "si", "di", "8", "9", "10", "11"].map(|name| format!("~{{r{name}}}"));
        format!(
            "  call void asm sideeffect \"push %rax; call caller{number}; pop %rax\", \"{}\"()\n",
            general.join(",")
        )
    }
}

fn check(target: Target) {
    let (frames, mut module, mut main) = (frames(target), RUNTIME.to_owned(), String::new());
    for (number, frame) in frames.iter().enumerate() {
        module += &frame.functions(number);
        main += &frame.entry(target, number);
    }
    writeln!(module, "define i32 @main() {{\n{main}  ret i32 0\n}}").unwrap();
    let workspace = Workspace::new();
    workspace.write("frames.ll", &module);
    for level in ["-O0", "-O2"] {
        workspace.build(&[COLDCAST, "compile", level, "--verify-each", "--target", target.triple(), "frames.ll"]);
        let output = workspace.link_and_run(target, &["frames.o"]);
        let wrong = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && wrong.is_empty(), "{level}: {}, wrong: {wrong}", output.status);
    }
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn stacks_slots_and_copies_are_aligned() {
    check(Target::X86_64);
}

#[test]
#[ignore = "needs gcc-multilib"]
fn stacks_slots_and_copies_are_aligned_on_i686() {
    check(Target::I686);
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn stacks_slots_and_copies_are_aligned_on_aarch64() {
    check(Target::Aarch64);
}

#[test]
#[ignore = "needs clang-22, lld-22, MinGW and wine"]
fn stacks_slots_and_copies_are_aligned_on_windows() {
    check(Target::Mingw);
}
