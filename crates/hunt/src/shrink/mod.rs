//! Makes a failing program smaller, line by line, for as long as it still fails.

mod tidy;

use std::ops::Range;

use self::tidy::{defined, names, tidy};
use crate::Program;

/// A longer run of lines gets only the edits that are likely to leave a valid program.
const SHORT_RUN: usize = 8;

/// Attributes and attachments that a line may do without, by how each starts.
#[rustfmt::skip]
const PROMISES: [&str; 22] = [
    ", !tbaa", ", !range", ", !nonnull", ", !align", ", !noundef", " dead_on_unwind", " noalias", " writable",
    " noundef", " nonnull", " dereferenceable(", " captures(", " readonly", " memory(", " nounwind", " willreturn",
    " mustprogress", " minsize", " optsize", " cold", " volatile", ", !llvm.loop",
];

#[derive(Clone, Copy)]
enum Edit {
    DropEffect,
    /// Replaces a branch by its edge with this index.
    TakeEdge(usize),
    /// Replaces a value by zero.
    Zero,
    /// Replaces a value by an input.
    Load,
    DropPromise(&'static str),
}

/// Offers ever smaller programs to `fails`, which must say no to an invalid one.
pub fn shrink(mut program: Program, mut fails: impl FnMut(&Program) -> bool) {
    for input in program.inputs.clone() {
        let candidate = Program { inputs: vec![input], ..program.clone() };
        if fails(&candidate) {
            program = candidate;
            break;
        }
    }
    let mut run = program.text.lines().count();
    while run > 0 {
        let before = program.text.len();
        let mut edits = vec![Edit::DropEffect, Edit::TakeEdge(0), Edit::TakeEdge(1)];
        if run <= SHORT_RUN {
            edits.extend([Edit::Zero, Edit::Load]);
        }
        if run == 1 {
            edits.extend(PROMISES.map(Edit::DropPromise));
        }
        for edit in edits {
            let mut start = 0;
            while start < program.text.lines().count() {
                match edited(&program, start..start + run, edit) {
                    Some(smaller) if smaller.text.len() < program.text.len() && fails(&smaller) => program = smaller,
                    _ => start += run,
                }
            }
        }
        run = if run == 1 && program.text.len() < before { 1 } else { run / 2 };
    }
}

/// `None` if the edit applies to none of the lines.
fn edited(program: &Program, range: Range<usize>, edit: Edit) -> Option<Program> {
    let (mut lines, mut zeroed, mut has_changed) = (Vec::new(), Vec::new(), false);
    for (index, line) in program.text.lines().enumerate() {
        let replacement = if range.contains(&index) { replacement(line, edit) } else { None };
        has_changed |= replacement.is_some();
        if replacement.is_some() && matches!(edit, Edit::Zero) {
            zeroed.extend(defined(line));
        }
        lines.extend(replacement.as_deref().unwrap_or(line).lines().map(str::to_owned));
    }
    if !has_changed {
        return None;
    }
    for name in zeroed {
        tidy::rename(&mut lines, name, "zeroinitializer");
    }
    let text = tidy(lines).join("\n") + "\n";
    let is_used = |line: &&String| names(line).next().is_some_and(|name| text.contains(name));
    let declarations = program.declarations.iter().filter(is_used).cloned().collect();
    Some(Program { text, declarations, inputs: program.inputs.clone(), ..*program })
}

/// The lines that take the place of one.
fn replacement(line: &str, edit: Edit) -> Option<String> {
    let invoke = line.split_once(" to label ").filter(|(call, _)| call.contains("invoke "));
    match edit {
        Edit::DropEffect if line.starts_with("  store") || line.starts_with("  call") => Some(String::new()),
        Edit::DropEffect => None,
        Edit::TakeEdge(0) if let Some((call, edges)) = invoke => {
            Some(format!("{}\n  br label {}", call.replacen("invoke", "call", 1), names(edges).next()?))
        }
        Edit::TakeEdge(index) if line.starts_with("  br i1") || line.starts_with("  switch") => {
            Some(format!("  br label {}", tidy::targets(line).nth(index)?))
        }
        Edit::TakeEdge(_) => None,
        Edit::Zero => (defined(line).is_some() && !line.contains("= alloca")).then(String::new),
        Edit::Load => {
            let (name, (_, ty)) = (defined(line)?, line.rsplit_once(" ; ")?);
            let can_be_loaded = !ty.contains("x86_fp80") && ty.rsplit('i').next().is_some_and(fills_bytes);
            can_be_loaded.then(|| format!("  {name} = load {ty}, ptr %buffer, align 1"))
        }
        Edit::DropPromise(start) => {
            let (before, mut after) = line.split_once(start)?;
            if start == ", !llvm.loop" {
                after = "";
            } else if start.starts_with(", !") || start.ends_with('(') {
                after = after.split_once([')', '}'])?.1;
            }
            Some(format!("{before}{after}"))
        }
    }
}

/// Whether what follows the last `i` of a type is not an odd width, which cannot be loaded from any bytes.
fn fills_bytes(width: &str) -> bool {
    width.trim_end_matches('>').parse().ok().is_none_or(|width: u32| width.is_multiple_of(8))
}
