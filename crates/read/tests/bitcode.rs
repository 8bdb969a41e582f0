//! The bitcode reader, on real files and on damaged ones.

use coldcast_read::Detail;

use self::common::print;

mod common;

const SAMPLE: &[u8] = include_bytes!("bitcode/sample-22.bc");
const OLDER: [&[u8]; 2] = [include_bytes!("bitcode/sample-14.bc"), include_bytes!("bitcode/sample-16.bc")];

fn message(input: &[u8]) -> String {
    print(input, Detail::ALL).unwrap_err()[0].to_string()
}

#[test]
fn instructions_constants_and_debug_info_are_read() {
    for input in OLDER.into_iter().chain([SAMPLE]) {
        let text = print(input, Detail::ALL).unwrap();
        for part in [
            "@calls = dso_local thread_local global i32 7, align 4",
            "c\"two\\00\"",
            "cmpxchg weak ptr %1, i32 3, i32 4 acq_rel acquire, align 4",
            "i32 4000000, label",
            "mul nsw i128",
            "byval(%struct.Wide)",
            "double noundef 1.500000e+00",
            "asm sideeffect \"\", \"=*m,*m,~{dirflag},~{fpsr},~{flags}\"(ptr",
            "<4 x i32> <i32 0, i32 5, i32 2, i32 7>",
            "landingpad { ptr, i32 }",
            "#dbg_value(i32 %0,",
            "!DILocalVariable(name: \"round\"",
        ] {
            assert!(text.contains(part), "no {part} in {text}");
        }
    }
}

#[test]
fn metadata_that_is_not_asked_for_is_left_out() {
    let (code, hints) = (print(SAMPLE, Detail::CODE).unwrap(), print(SAMPLE, Detail::HINTS).unwrap());
    assert!(!code.contains("!tbaa") && hints.contains("!tbaa"));
    assert!(!hints.contains("!DI") && !hints.contains("#dbg"));
}

#[test]
fn a_wrapper_is_looked_through() {
    let header = [0x0b17_c0de, 0, 20, SAMPLE.len() as u32, 0].map(u32::to_le_bytes);
    assert_eq!(print(&[header.as_flattened(), SAMPLE].concat(), Detail::ALL), print(SAMPLE, Detail::ALL));
}

#[test]
fn a_file_that_is_cut_short_says_so_and_names_its_producer() {
    let message = message(&SAMPLE[..SAMPLE.len() / 2]);
    assert!(message.contains("cut short") && message.contains("written by LLVM22"), "{message}");
}

#[test]
fn a_fault_in_a_later_release_s_file_is_put_down_to_its_age() {
    // The producer's name is packed at no byte boundary, so find the bit that turns its 22 into 23.
    let renamed = (0..256).map(|bit| {
        let mut input = SAMPLE[..SAMPLE.len() / 2].to_vec();
        input[4 + bit / 8] ^= 1 << (bit % 8);
        message(&input)
    });
    assert!(
        renamed.into_iter().any(|message| message.starts_with("bitcode from LLVM23.") && message.contains("too new"))
    );
}

#[test]
fn damage_is_refused_or_harmless() {
    let mut chance = fastrand::Rng::with_seed(1);
    for whole in OLDER.into_iter().chain([SAMPLE]) {
        let damaged = (0..1500).map(|_| {
            let mut input = whole.to_vec();
            for _ in 0..chance.usize(1..4) {
                input[chance.usize(4..whole.len())] ^= 1 << chance.u8(0..8);
            }
            print(&input, if chance.bool() { Detail::ALL } else { Detail::HINTS })
        });
        assert!(damaged.filter(Result::is_err).count() > 300);
    }
}
