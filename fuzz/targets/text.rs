//! Seed it with `.ll` files, such as those in `tests`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if !input.starts_with(b"BC") {
        coldcast_fuzz::read_and_print(input);
    }
});
