//! Seed it with bitcode files, such as those in `crates/read/tests/bitcode`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if input.starts_with(b"BC") {
        coldcast_fuzz::read_and_print(input);
    }
});
