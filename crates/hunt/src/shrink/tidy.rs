//! Removes what an edit has left unused in a program's text: blocks, values, functions and variables.
//!
//! It relies on how the generators write: one instruction to a line, and a name for every value and block.

use std::collections::{HashMap, HashSet};

struct Block {
    /// With its `%`.
    label: String,
    lines: Vec<String>,
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || "%@_.".contains(c)
}

/// The local and global names in some text.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_name_part(c)).filter(|word| word.starts_with(['%', '@']))
}

/// The blocks that a line leads to.
pub fn targets(line: &str) -> impl Iterator<Item = &str> {
    line.split("label ").skip(1).filter_map(|rest| names(rest).next())
}

/// The name that a line defines, unless the structure of the function needs that line.
pub fn defined(line: &str) -> Option<&str> {
    let (name, rest) = line.strip_prefix("  ")?.split_once(" = ")?;
    let is_needed =
        ["invoke", "landingpad", "catchswitch", "catchpad", "cleanuppad"].iter().any(|op| rest.starts_with(op));
    (!is_needed).then_some(name)
}

pub fn rename(lines: &mut [String], old: &str, new: &str) {
    for line in lines.iter_mut().filter(|line| line.contains(old)) {
        let words = line.split_inclusive(|c| !is_name_part(c));
        let is_old = |word: &str| word.trim_end_matches(|c| !is_name_part(c)) == old;
        *line = words.map(|word| if is_old(word) { word.replace(old, new) } else { word.to_owned() }).collect();
    }
}

pub fn tidy(lines: Vec<String>) -> Vec<String> {
    let mut definitions: Vec<Vec<String>> = Vec::new();
    for line in lines {
        match definitions.last_mut() {
            Some(function) if !line.starts_with("define") && !line.starts_with('@') => function.push(line),
            _ => definitions.push(vec![line]),
        }
    }
    for function in definitions.iter_mut().filter(|lines| lines.len() > 1) {
        let body = function.drain(1..function.len() - 1).collect();
        function.splice(1..1, without_dead_values(without_dead_blocks(body)));
    }
    // A definition comes before its users, and the last is the function under test.
    let (mut used, mut kept) = (HashSet::new(), Vec::new());
    for definition in definitions.iter().rev() {
        if kept.is_empty() || names(&definition[0]).next().is_some_and(|name| used.contains(name)) {
            used.extend(definition.iter().flat_map(|line| names(line)));
            kept.push(definition);
        }
    }
    kept.into_iter().rev().flatten().cloned().collect()
}

fn without_dead_values(mut lines: Vec<String>) -> Vec<String> {
    loop {
        let operands = |line: &String| line.split_once(" = ").map_or(&**line, |halves| halves.1).to_owned();
        let operands: Vec<String> = lines.iter().map(operands).collect();
        let used: HashSet<&str> = operands.iter().flat_map(|text| names(text)).collect();
        let count = lines.len();
        lines.retain(|line| defined(line).is_none_or(|name| used.contains(name) || line.contains("@callee")));
        if lines.len() == count {
            return lines;
        }
    }
}

fn without_dead_blocks(lines: Vec<String>) -> Vec<String> {
    let mut blocks: Vec<Block> = Vec::new();
    for line in lines {
        match line.strip_suffix(':') {
            Some(label) => blocks.push(Block { label: format!("%{label}"), lines: Vec::new() }),
            None => blocks.last_mut().expect("a function starts with a label").lines.push(line),
        }
    }
    // For each block that can be reached, the source of each edge to it.
    let mut sources = HashMap::from([(blocks[0].label.clone(), Vec::new())]);
    let mut pending = vec![&blocks[0]];
    while let Some(block) = pending.pop() {
        for target in block.lines.last().into_iter().flat_map(|terminator| targets(terminator)) {
            if !sources.contains_key(target) {
                pending.extend(blocks.iter().find(|block| block.label == target));
            }
            sources.entry(target.to_owned()).or_default().push(block.label.clone());
        }
    }
    blocks.retain(|block| sources.contains_key(&block.label));

    for block in &mut blocks {
        block.lines = block.lines.drain(..).map(|line| with_edges_from(line, &sources[&block.label])).collect();
    }
    joined(blocks, |label| sources[label].len() == 1)
}

/// The text of the blocks, in which a jump to a block with no other edge is replaced by that block, and a phi with
/// one entry by its value.
fn joined(mut blocks: Vec<Block>, has_one_edge: impl Fn(&str) -> bool) -> Vec<String> {
    let (mut result, mut renamed) = (Vec::new(), Vec::new());
    while !blocks.is_empty() {
        let Block { label, mut lines } = blocks.remove(0);
        while let Some(target) = lines.last().and_then(|last| last.strip_prefix("  br label "))
            && let Some(index) = blocks.iter().position(|block| block.label == target && has_one_edge(target))
        {
            let next = blocks.remove(index);
            lines.pop();
            lines.extend(next.lines);
            renamed.push((next.label, label.clone()));
        }
        result.push(format!("{}:", &label[1..]));
        result.extend(lines);
    }
    for line in std::mem::take(&mut result) {
        match line.split_once(" = phi ") {
            Some((name, rest)) if rest.matches("[ ").count() == 1 => {
                let value = rest.split_once("[ ").and_then(|(_, entry)| entry.rsplit_once(", "));
                renamed.push((name.trim().to_owned(), value.expect("a phi has an entry").0.to_owned()));
            }
            _ => result.push(line),
        }
    }
    for (old, new) in renamed.iter().rev() {
        rename(&mut result, old, new);
    }
    result
}

/// Gives a phi one entry for each edge that is left.
fn with_edges_from(line: String, sources: &[String]) -> String {
    let Some((head, _)) = line.split_once(" [ ").filter(|(head, _)| head.contains("= phi ")) else { return line };
    let entries: Vec<_> = line.split("[ ").skip(1).filter_map(|rest| Some(rest.split_once(" ]")?.0)).collect();
    let entry = |source: &String| entries.iter().find(|entry| entry.ends_with(&format!(", {source}")));
    let kept: Vec<_> = sources.iter().filter_map(entry).map(|entry| format!("[ {entry} ]")).collect();
    format!("{head} {}", kept.join(", "))
}
