//! Prints a [`Table`] as Rust, so that the built-in rules are static data.

use std::fmt::{Debug, Write};

use crate::table::Table;
use crate::{Kind, Node};

impl Table<'_> {
    /// A Rust expression of type `Table<'static>`.
    pub fn source(&self) -> String {
        let mut out = String::from("{\nuse rules::table::{*, Holes::*, Literal::*, Step::*, Test::*};\n");
        out += "use rules::{Class, Constraint::*, Fact, Func, Kind, Node, Op};\n";
        out += &format!("Table {{\nroot: {:?},\nnames: {:?},\n", self.root, self.names);
        field(&mut out, "steps", self.steps, debug);
        out += &format!("choices: b\"{}\",\n", self.choices.escape_ascii());
        field(&mut out, "branches", self.branches, debug);
        field(&mut out, "variants", self.variants, debug);
        field(&mut out, "positions", self.positions, debug);
        field(&mut out, "entries", self.entries, debug);
        field(&mut out, "nodes", self.nodes, node_source);
        field(&mut out, "types", self.types, |(class, id)| format!("(Class::{class:?}, {id})"));
        field(&mut out, "constraints", self.constraints, debug);
        field(&mut out, "equations", self.equations, debug);
        out + "}\n}\n"
    }
}

fn debug(item: &impl Debug) -> String {
    format!("{item:?}")
}

fn node_source(node: &Node) -> String {
    let namespace = match node.kind {
        Kind::Match(..) | Kind::Build(..) => "(Op::",
        Kind::Apply(_) => "(Func::",
        Kind::Ask(_) => "(Fact::",
        _ => "(",
    };
    let kind = debug(&node.kind).replace('(', namespace);
    format!("Node {{ kind: Kind::{kind}, ty: {}, args: {:?} }}", node.ty, node.args)
}

fn field<T>(out: &mut String, name: &str, items: &[T], source: impl Fn(&T) -> String) {
    let lines: Vec<String> = items.iter().map(source).collect();
    writeln!(out, "{name}: &[\n{}],", lines.join(",\n")).expect("a string takes any text");
}
