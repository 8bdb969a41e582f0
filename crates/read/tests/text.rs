//! The text reader and the printer, on seeded variations of the samples among the file tests, and at their limits.

use coldcast_read::Source;
use coldcast_read::{Detail, Severity};
use fastrand::Rng;

use self::common::print;

mod common;

macro_rules! samples {
    ($($name:literal),*) => { [$(include_str!(concat!("../../../tests/files/text/", $name, ".ll"))),*] };
}

const SAMPLES: [&str; 7] = samples!("globals", "instructions", "debug-info", "llvmlite", "llvm-2", "llvm-3", "llvm-14");

fn reprint(text: &str) -> String {
    print(text.as_bytes(), Detail::ALL).unwrap_or_else(|errors| panic!("{errors:?} in\n{text}"))
}

/// This also compares the short cuts for usual spacing with the general rules.
#[test]
fn spacing_and_comments_mean_nothing() {
    let mut chance = Rng::with_seed(1);
    let gaps = [" ", " ", "\t", "  ", "\r\n", " ; a \"comment } (\n", " /* \" ] ; */ "];
    for printed in SAMPLES.map(reprint) {
        for _ in 0..20 {
            let mut is_in_string = false;
            let respaced = printed.chars().map(|c| {
                is_in_string ^= c == '"';
                if c.is_whitespace() && !is_in_string { gaps[chance.usize(..gaps.len())].into() } else { c.to_string() }
            });
            assert_eq!(reprint(&respaced.collect::<String>()), printed);
        }
    }
}

#[test]
fn any_name_and_any_number_survives() {
    let mut chance = Rng::with_seed(2);
    for _ in 0..500 {
        let mut name = || (0..chance.usize(1..4)).map(|_| format!("\\{:02X}", chance.u8(1..))).collect::<String>();
        let (global, local, bits, int) = (name(), name(), chance.u64(..) & !0 << chance.u32(..64), chance.i128(..));
        let text = format!(
            "define {{ double, i128 }} @\"{global}\"(i8 %\"{local}\") {{\n  \
             ret {{ double, i128 }} {{ double 0x{bits:016X}, i128 {int} }}\n}}"
        );
        let printed = reprint(&text);
        let number = printed.split("{ double ").nth(1).and_then(|rest| rest.split(',').next()).unwrap();
        let read = match number.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
            None => number.parse::<f64>().unwrap().to_bits(),
        };
        assert!(read == bits && printed.contains(&format!("i128 {int} }}")), "{text} became {printed}");
        assert_eq!(reprint(&printed), printed);
    }
}

#[test]
fn damage_is_explained_or_harmless() {
    let mut chance = Rng::with_seed(3);
    let mut refused = 0;
    for sample in SAMPLES {
        let words: Vec<_> = sample.split_inclusive([' ', '\n', '(']).map(str::as_bytes).collect();
        for _ in 0..250 {
            let (mut damaged, at, byte) = (words.clone(), chance.usize(..words.len()), [chance.u8(..)]);
            match chance.u8(..5) {
                0 => damaged.truncate(at),
                1 => damaged[at] = b"",
                2 => damaged.insert(at, &byte),
                _ => damaged[at] = words[chance.usize(..words.len())],
            }
            let input = damaged.concat();
            match print(&input, if chance.bool() { Detail::ALL } else { Detail::HINTS }) {
                Ok(printed) => _ = reprint(&printed),
                Err(errors) => {
                    let shown = errors[0].render(Severity::Error, "in.ll", &input, false);
                    assert!(shown.starts_with("error: ") && shown.contains("in.ll") && shown.len() < 2000, "{shown}");
                    refused += 1;
                }
            }
        }
    }
    assert!(refused > 600, "only {refused} were refused");
}

#[test]
fn what_is_past_a_limit_says_so() {
    const DEEP: usize = 20_000;
    let nest = |open: &str, inside: &str, close: &str| [&open.repeat(DEEP), inside, &close.repeat(DEEP)].concat();
    let chain = |count, link: fn(usize) -> String| (1..count).map(link).collect::<String>() + "%t0 = type i8";
    for text in [
        format!("@g = external global {}", nest("{", "i8", "}")),
        format!("@g = external global {}", nest("[1 x ", "i8", "]")),
        format!("@g = global ptr {}", nest("getelementptr (i8, ptr ", "@g", ", i64 1)")),
        format!("!0 = {}", nest("!{", "", "}")),
        format!("@g = global i65537 {}", "9".repeat(DEEP)),
        "@g = external global i8388609".into(),
        "%t = type { i8, [1 x %t] }".into(),
        chain(DEEP, |n| format!("%t{n} = type {{ %t{} }}\n", n - 1)),
        chain(DEEP, |n| format!("%t{n} = type [1 x %t{}]\n", n - 1)),
        chain(60, |n| format!("%t{n} = type [1 x {{ %t{0}, %t{0} }}]\n", n - 1)),
    ] {
        let read = move || {
            print(text.as_bytes(), Detail::ALL).unwrap_err()[0].render(Severity::Error, "in.ll", text.as_bytes(), false)
        };
        // As much stack as the command has.
        let shown = std::thread::Builder::new().stack_size(8 << 20).spawn(read).unwrap().join().unwrap();
        assert!(shown.lines().next().unwrap().contains("limit") && shown.len() < 1000, "{shown}");
    }
}

#[test]
fn what_is_never_closed_is_named() {
    for (text, what) in [
        ("/* ".repeat(300_000), "comment"),
        ("@s = constant [1 x i8] c\"a".into(), "string"),
        ("define void @f() { ret void".into(), "`{`"),
    ] {
        assert_eq!(print(text.as_bytes(), Detail::ALL).unwrap_err()[0].message, format!("this {what} is never closed"));
    }
}

#[test]
fn a_long_chain_of_nodes_and_a_large_number_are_no_burden() {
    let chain: String = (0..20_000).map(|n| format!("!{n} = !{{!{}}}\n", n + 1)).collect();
    assert!(reprint(&format!("!named = !{{!0}}\n{chain}!20000 = !{{}}")).ends_with("!20000 = !{}\n"));
    assert!(reprint("define i8 @f(i8 %4000000000) { ret i8 %4000000000 }").contains("ret i8 %0"));
}

#[test]
fn a_scratch_can_serve_one_module_after_another() {
    let mut scratch = coldcast_read::Scratch::default();
    for types in ["", "%first = type { [1 x i8], [2 x i8] }"] {
        let text = format!("{types}\ndefine void @f() {{\n  %a = alloca [3 x i8]\n  ret void\n}}");
        let (module, bodies) = coldcast_read::open(text.as_bytes(), Detail::ALL).unwrap();
        let mut function = ir::Function::default();
        bodies.read(&module, module.find_global(b"f").unwrap(), &mut scratch, &mut function).unwrap();
        assert!(ir::print::function(&module, &function).contains("alloca [3 x i8]"));
    }
}
