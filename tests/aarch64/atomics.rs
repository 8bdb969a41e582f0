//! Qemu keeps its host's order of memory, so it hides a missing barrier. Here each atomic operation has to access memory with
//! the same instructions, in the same order, as `llc`'s code does.

use std::collections::BTreeMap;

use crate::native::{COLDCAST, Workspace};

const ORDERINGS: [&str; 5] = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"];
const UPDATES: [&str; 11] = ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin"];

/// A function's result and its body, for each operation. Its parameters are `%p`, `%x` and `%y`.
fn operations(ty: &str, bytes: u32) -> Vec<(&str, String)> {
    let mut operations = Vec::new();
    let mut add = |instruction: String| operations.push((ty, format!("%r = {instruction}\n  ret {ty} %r")));
    for ordering in ["monotonic", "acquire", "seq_cst"] {
        add(format!("load atomic {ty}, ptr %p {ordering}, align {bytes}"));
    }
    for ordering in ORDERINGS {
        for update in UPDATES {
            add(format!("atomicrmw {update} ptr %p, {ty} %x {ordering}"));
        }
        for failure in ["monotonic", "acquire", "seq_cst"] {
            add(format!(
                "cmpxchg ptr %p, {ty} %x, {ty} %y {ordering} {failure}\n  %old = extractvalue {{ {ty}, i1 }} %r, 0"
            ));
        }
    }
    for (_, body) in operations.iter_mut().filter(|(_, body)| body.contains("%old")) {
        *body = body.replace(&format!("ret {ty} %r"), &format!("ret {ty} %old"));
    }
    let mut add = |instruction: String| operations.push(("void", instruction + "\n  ret void"));
    for ordering in ["monotonic", "release", "seq_cst"] {
        add(format!("store atomic {ty} %x, ptr %p {ordering}, align {bytes}"));
    }
    for ordering in &ORDERINGS[1..] {
        add(format!("fence {ordering}"));
    }
    // An instruction whose result goes to the zero register does not acquire.
    add(format!("%r = atomicrmw xchg ptr %p, {ty} %x acquire"));
    operations
}

/// For each function by its number, what it does to memory other than the stack.
fn accesses(assembly: &str) -> BTreeMap<usize, Vec<String>> {
    let (mut functions, mut number) = (BTreeMap::<_, Vec<_>>::new(), 0);
    for line in assembly.lines() {
        let words = Vec::from_iter(line.split_whitespace());
        match words[..] {
            [label, ..]
                if let Some(Ok(own)) = label.strip_prefix('f').map(|rest| rest.trim_end_matches(':').parse()) =>
            {
                number = own;
            }
            ["dmb" | "bl" | "b", what] if !what.starts_with('.') => {
                functions.entry(number).or_default().push(what.into())
            }
            [mnemonic, ..] if line.contains("[x") && !line.contains("[x29") => {
                let discards = if line.contains("zr, [") && mnemonic.starts_with("swp") { " to zero" } else { "" };
                functions.entry(number).or_default().push(format!("{mnemonic}{discards}"));
            }
            _ => {}
        }
    }
    functions.into_iter().map(|(number, accesses)| (number, without_choices(accesses))).collect()
}

/// On 16 bytes, coldcast always loops around a compare-and-exchange, where `llc` may have an exclusive loop of its own. So
/// the first guess at the old value is left out, as is the store that ends an exchange which fails, and a routine for such an
/// exchange stands for its loop.
fn without_choices(mut accesses: Vec<String>) -> Vec<String> {
    if accesses.len() > 1 {
        accesses.retain(|access| access != "ldr" && access != "ldp");
    }
    accesses.dedup();
    match accesses[0].strip_prefix("__aarch64_cas16_") {
        Some(order) => {
            let load = if order.starts_with("acq") { "ldaxp" } else { "ldxp" };
            let store = if order.ends_with("rel") { "stlxp" } else { "stxp" };
            vec![load.into(), store.into()]
        }
        None => accesses,
    }
}

#[test]
#[ignore = "needs llc-22"]
fn each_operation_has_the_accesses_and_barriers_of_llcs() {
    let mut functions = Vec::new();
    for features in ["+v8a", "+lse", "+lse,+rcpc", "+outline-atomics"] {
        for (ty, bytes) in [("i8", 1), ("i16", 2), ("i32", 4), ("i64", 8), ("i128", 16)] {
            for (result, body) in operations(ty, bytes) {
                let head = format!("define {result} @f{}(ptr %p, {ty} %x, {ty} %y)", functions.len());
                functions.push(format!("{head} \"target-features\"=\"{features}\" {{\n  {body}\n}}\n"));
            }
        }
    }
    let workspace = Workspace::new();
    workspace.write("all.ll", &format!("target triple = \"aarch64-unknown-linux-gnu\"\n{}", functions.concat()));
    workspace.build(&["llc-22", "-O2", "all.ll", "-o", "theirs.s"]);
    let theirs = accesses(&workspace.read("theirs.s"));
    assert_eq!(theirs.len(), functions.len());
    for level in ["-O0", "-O2"] {
        workspace.build(&[COLDCAST, "compile", level, "--emit=asm", "all.ll", "-o", "ours.s"]);
        let ours = accesses(&workspace.read("ours.s"));
        let differs = |number: &usize| ours.get(number) != theirs.get(number);
        let shown =
            |number| format!("{}ours {:?}, theirs {:?}\n", functions[number], ours.get(&number), theirs[&number]);
        let wrong = String::from_iter((0..functions.len()).filter(differs).map(shown));
        assert!(wrong.is_empty(), "{level}:\n{wrong}");
    }
}
