//! Control-flow graphs in Graphviz's language.

use std::io::{self, Write};

use ir::print::Printer;
use ir::{Function, Id, Module, Op};

/// Writes one graph for each function. A node holds a block's text.
pub fn write(module: &Module, bodies: &[Function], out: &mut dyn Write) -> io::Result<()> {
    let printer = Printer::new(module, bodies);
    for f in bodies {
        let text = printer.function(f.id);
        let text = String::from_utf8_lossy(&text);
        let (header, body) = text.split_once(" {\n").unwrap_or_default();
        writeln!(out, "digraph {{\n  label=\"{}\"; labelloc=t", escaped(header.lines().last().unwrap_or_default()))?;
        writeln!(out, "  node [shape=box, fontname=monospace]")?;
        // The printer leaves an empty line between blocks, and nowhere else.
        for (&block, text) in f.block_order.iter().zip(body.trim_end().trim_end_matches('}').split("\n\n")) {
            let lines: String = text.lines().map(|line| escaped(line) + "\\l").collect();
            writeln!(out, "  {} [label=\"{lines}\"]", block.index())?;
            for (edge, successor) in f.successors(block).enumerate() {
                let label = match f.last(block).map(|last| (f[last].op, edge)) {
                    Some((Op::CondBr, 0)) => "true",
                    Some((Op::CondBr, _)) => "false",
                    Some((Op::Switch, 0)) => "default",
                    Some((Op::Invoke(_), 1)) => "unwind",
                    _ => "",
                };
                writeln!(out, "  {} -> {} [label=\"{label}\"]", block.index(), successor.index())?;
            }
        }
        writeln!(out, "}}")?;
    }
    Ok(())
}

/// Graphviz reads both escapes and character entities in a label.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
}
