//! Makes a failing program smaller, line by line, for as long as it still fails.

use crate::Program;

/// Takes lines out, or cuts values off from how they were computed. `fails` must say no to an invalid program.
pub fn shrink(mut program: Program, mut fails: impl FnMut(&Program) -> bool) -> Program {
    let mut attempt =
        |program: &mut Program, candidate: Program| fails(&candidate).then(|| *program = candidate).is_some();
    let single = |input: &Vec<u8>| Program { inputs: vec![input.clone()], ..program.clone() };
    program.inputs.iter().map(single).collect::<Vec<_>>().into_iter().any(|candidate| attempt(&mut program, candidate));
    let mut run = program.text.lines().count();
    while run > 0 {
        let before = program.text.len();
        for edit in [Edit::DropEffect, Edit::Zero, Edit::Load].into_iter().take(if run > 8 { 1 } else { 3 }) {
            let mut start = 0;
            while start < program.text.lines().count() {
                let text = edited(&program.text, start..start + run, edit);
                let candidate = Program { text, ..program.clone() };
                if candidate.text.len() >= program.text.len() || !attempt(&mut program, candidate) {
                    start += run;
                }
            }
        }
        run = if run == 1 && program.text.len() < before { 1 } else { run / 2 };
    }
    program.declarations.retain(|line| line.split(['@', '(']).nth(1).is_some_and(|name| program.text.contains(name)));
    program
}

#[derive(Clone, Copy)]
enum Edit {
    DropEffect,
    /// Replaces a value by zero.
    Zero,
    /// Replaces a value by an input.
    Load,
}

/// The name that a line defines, unless the structure of the function needs that line.
fn defined(line: &str) -> Option<&str> {
    let (name, rest) = line.trim_start().split_once(" = ")?;
    (!rest.starts_with("invoke") && !rest.starts_with("landingpad")).then_some(name)
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_inclusive([' ', ',', ')'])
}

fn bare(word: &str) -> &str {
    word.trim_end_matches([' ', ',', ')'])
}

fn edited(text: &str, range: std::ops::Range<usize>, edit: Edit) -> String {
    let (mut lines, mut zeroed) = (Vec::new(), Vec::new());
    for (index, line) in text.lines().enumerate() {
        match (edit, defined(line), line.rsplit_once(" ; ")) {
            _ if !range.contains(&index) => lines.push(line.to_owned()),
            (Edit::DropEffect, ..) if line.starts_with("  store") || line.starts_with("  call void") => {}
            (Edit::Zero, Some(name), _) if name != "%scratch" => zeroed.push(name),
            (Edit::Load, Some(name), Some((_, ty)))
                if !ty.contains("x86_fp80") && ty.rsplit('i').next().is_some_and(fills_bytes) =>
            {
                lines.push(format!("  {name} = load {ty}, ptr %buffer, align 1"));
            }
            _ => lines.push(line.to_owned()),
        }
    }
    let zero = |word: &str| {
        if zeroed.contains(&bare(word)) { word.replace(bare(word), "zeroinitializer") } else { word.to_owned() }
    };
    lines = lines.iter().map(|line| words(line).map(zero).collect()).collect();
    loop {
        let used: std::collections::HashSet<String> = lines
            .iter()
            .flat_map(|line| {
                words(line.split_once(" = ").map_or(line, |halves| halves.1)).map(|word| bare(word).to_owned())
            })
            .collect();
        let count = lines.len();
        lines.retain(|line| defined(line).is_none_or(|name| used.contains(name) || line.contains("@callee")));
        if lines.len() == count {
            return lines.join("\n") + "\n";
        }
    }
}

/// Whether what follows the last `i` of a type is not an odd width, which cannot be loaded from any bytes.
fn fills_bytes(width: &str) -> bool {
    width.trim_end_matches('>').parse().ok().is_none_or(|width: u32| width.is_multiple_of(8))
}
