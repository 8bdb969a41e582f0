//! Makes each test into a coroutine, and a loop that resumes it until it is done.
//!
//! A new frame holds rubbish, and so does the stack at each resumption.

use std::fmt::Write;

use super::{dice_for, first_name, items};

/// `WORD` stands for the integer that is as wide as a pointer.
const RUNTIME: &str = "\
declare ptr @aligned_alloc(WORD, WORD)
define internal void @soil_stack() noinline {
  %bytes = alloca [8192 x i8]
  call void @llvm.memset.p0.i32(ptr %bytes, i8 -91, i32 8192, i1 true)
  ret void
}
define internal void @drive(ptr %handle) {
entry:
  br label %ask
ask:
  %is_done = call i1 @llvm.coro.done(ptr %handle)
  br i1 %is_done, label %finish, label %go_on
go_on:
  call void @soil_stack()
  call void @llvm.coro.resume(ptr %handle)
  br label %ask
finish:
  call void @llvm.coro.destroy(ptr %handle)
  ret void
}
";

const BEGIN: &str = "  %co.id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %co.size = call WORD @llvm.coro.size.WORD()
  %co.align = call WORD @llvm.coro.align.WORD()
  %co.memory = call ptr @aligned_alloc(WORD %co.align, WORD %co.size)
  call void @llvm.memset.p0.WORD(ptr %co.memory, i8 90, WORD %co.size, i1 true)
  %co.handle = call ptr @llvm.coro.begin(token %co.id, ptr %co.memory)
";

const END: &str = "\
co.last:
  %co.state = call i8 @llvm.coro.suspend(token none, i1 true)
  switch i8 %co.state, label %co.leave [i8 1, label %co.free]
co.free:
  %co.frame = call ptr @llvm.coro.free(token %co.id, ptr %co.handle)
  call void @free(ptr %co.frame)
  br label %co.leave
co.leave:
  call void @llvm.coro.end(ptr %co.handle, i1 false, token none)
  ret ptr %co.handle
}
";

pub fn suspend_tests(module: &str) -> String {
    let reshape = |item: &str| if can_be_suspended(item) { as_coroutine(item) } else { item.to_owned() };
    let mut text = items(module).map(reshape).collect::<String>() + RUNTIME;
    if !items(module).any(|item| item.starts_with("declare") && first_name(item) == "free") {
        text += "declare void @free(ptr)\n";
    }
    if module.contains("-windows-") {
        text = text.replace("@free(ptr %co.frame)", "@_aligned_free(ptr %co.frame)")
            + "declare void @_aligned_free(ptr)\n";
    }
    text.replace("WORD", if module.contains("triple = \"i686") { "i32" } else { "i64" })
}

fn is_slot(line: &str) -> bool {
    line.contains(" = alloca ")
}

/// What is on the stack itself does not outlast a suspension.
fn can_be_suspended(item: &str) -> bool {
    let moves_stack = item.contains("stacksave")
        || item.contains("alloca i64, i32")
        || item.lines().any(|line| is_slot(line) && line.matches('%').count() > 1);
    item.starts_with("define void @test") && !moves_stack && !item.contains("setjmp")
}

fn as_coroutine(test: &str) -> String {
    let (name, mut lines) = (first_name(test), test.lines());
    let (header, mut dice) = (lines.next().unwrap_or_default(), dice_for(name));
    let has_funclets = test.contains(" = catchswitch ");
    let rarity = if has_funclets { 2 } else { dice.u32(3..40) };
    let (mut body, mut has_begun) = (String::new(), false);
    // Each block that was cut, and its last part, which phis must name in its place.
    let (mut block, mut last_parts) = ("", Vec::new());
    for (number, line) in lines.enumerate().take_while(|&(_, line)| line != "}") {
        if let Some(label) = line.strip_suffix(':') {
            block = label;
        } else if !has_begun && !is_slot(line) {
            body += BEGIN;
            has_begun = true;
        }
        let is_head = line.contains(" = phi ") || line.contains(" = landingpad ");
        let starts_instruction = line.starts_with("  ") && !line.starts_with("   ") && !line.starts_with("  ]");
        let is_call = line.contains("call ") || line.contains("invoke ");
        // Only a call shows that it is in no funclet.
        let may_be_in_funclet = has_funclets && (!is_call || line.contains("\"funclet\""));
        if has_begun && starts_instruction && !is_head && !may_be_in_funclet && dice.u32(..rarity) == 0 {
            let _ = writeln!(body, "  %co.state{number} = call i8 @llvm.coro.suspend(token none, i1 false)");
            let cases = format!("i8 0, label %co.part{number} i8 1, label %co.free");
            let _ = writeln!(body, "  switch i8 %co.state{number}, label %co.leave [{cases}]\nco.part{number}:");
            last_parts.push((block, number));
        }
        let _ = writeln!(body, "{}", line.replace("ret void", "br label %co.last"));
    }
    for (block, number) in last_parts.into_iter().rev() {
        body = body.replace(&format!(", %{block} ]"), &format!(", %co.part{number} ]"));
    }
    let (_, attributes) = header.split_once(')').unwrap_or_default();
    format!(
        "define internal ptr @{name}.coroutine(ptr %buffer) presplitcoroutine{attributes}\n{body}{END}\
         define void @{name}(ptr %buffer) {{\n  %handle = call ptr @{name}.coroutine(ptr %buffer)\n  \
         call void @drive(ptr %handle)\n  ret void\n}}\n"
    )
}

#[cfg(test)]
mod tests {
    use crate::{Family, Target};

    #[test]
    fn many_programs_of_each_family_are_suspended() {
        for family in Family::of(Target::X86_64) {
            let texts = (0..20).map(|seed| super::suspend_tests(&family.generate(seed, Target::X86_64).text));
            assert!(texts.filter(|text| text.contains("co.part")).count() >= 5, "{}", family.name());
        }
    }
}
