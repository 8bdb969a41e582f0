//! Generates `include/coldcast.h` from the library's source, and checks that the one in the repository is the same.

use std::fmt::Write;

const SOURCE: &str = include_str!("../src/lib.rs");
const HEADER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include/coldcast.h");

/// C's declaration of `name`, which has a Rust type.
fn declare(name: &str, ty: &str) -> String {
    match ty.trim().split_once(' ') {
        Some(("*mut", pointee)) => declare(&format!("*{name}"), pointee),
        Some(("*const", pointee)) => format!("const {}", declare(&format!("*{name}"), pointee)),
        _ => format!("{} {name}", ty.trim().trim_start_matches("c_").replace("usize", "size_t")),
    }
}

/// The declarations in a list of parameters or fields.
fn declare_all(list: &str) -> Vec<String> {
    list.split(',').filter_map(|item| item.split_once(':')).map(|(name, ty)| declare(name.trim(), ty)).collect()
}

fn comment(item: &str, marker: &str) -> String {
    let lines = item.lines().filter_map(|line| line.strip_prefix(marker)).filter(|line| !line.contains("```"));
    lines.map(|line| format!("//{line}\n")).collect()
}

fn translate(item: &str) -> Option<String> {
    if let Some((_, function)) = item.split_once("extern \"C\" fn ") {
        let (name, rest) = function.split_once('(')?;
        let (parameters, result) = rest.split_once('{')?.0.split_once(')')?;
        let parameters = declare_all(parameters).join(", ");
        let function = format!("{name}({})", if parameters.is_empty() { "void" } else { &parameters });
        return Some(declare(&function, result.split_once("->").map_or("void", |(_, ty)| ty)));
    }
    let (name, rest) = item.split_once("pub struct ")?.1.split_once([' ', '('])?;
    let fields: String =
        declare_all(rest.trim_matches(['{', '}'])).iter().map(|field| format!("    {field};\n")).collect();
    let body = if item.contains("#[repr(C)]") { format!("{{\n{fields}}} ") } else { String::new() };
    Some(format!("typedef struct {name} {body}{name}"))
}

#[test]
fn the_header_is_up_to_date() {
    let mut header = comment(SOURCE, "//!") + "//\n// This file is generated from crates/capi/src/lib.rs.\n\n";
    header += "#ifndef COLDCAST_H\n#define COLDCAST_H\n\n#include <stddef.h>\n\n";
    header += "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n";
    for item in SOURCE.split("\n\n") {
        if let Some(declaration) = translate(item) {
            writeln!(header, "{}{declaration};\n", comment(item, "///")).unwrap();
        }
    }
    header += "#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
    assert_eq!(header.matches(");\n").count(), SOURCE.matches("no_mangle").count());
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(HEADER, &header).unwrap();
    }
    assert!(std::fs::read_to_string(HEADER).unwrap() == header, "{HEADER} differs; BLESS=1 updates it");
}
