//! Any text is refused, with a place in it, or gives rules that can be compiled. Seed it with a rule or two in each file.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    match rules::parse(text) {
        Ok(parsed) => _ = rules::compile(&parsed),
        Err(error) => assert!(text.get(error.span).is_some(), "{}", error.message),
    }
});
