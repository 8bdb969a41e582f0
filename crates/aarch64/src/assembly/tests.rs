//! The table against itself and against `llvm-mc`.

use std::io::Write;
use std::process::{Command, Stdio};

use assembler::statement_lines;
use target::{Architecture, Target};

use super::{Assembler, Dialect, forms};
use crate::disassemble::{ARCHITECTURE, text_of};

const TARGET: Target = Target { architecture: Architecture::Aarch64, ..Target::DEFAULT };

fn built_in(text: &str) -> Option<emit::Object<'static>> {
    let text = statement_lines::<Dialect>(text.as_bytes(), TARGET);
    let statements: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    Some(Assembler::run(TARGET, &statements, Dialect, None).ok()?.0)
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn assembled(text: &str) -> Option<Vec<u32>> {
    Some(words(&built_in(text)?.sections[0].bytes))
}

fn by_llvm(text: &str) -> emit::Object<'static> {
    let mut child = Command::new("llvm-mc-22")
        .args(["-triple=aarch64-linux-gnu", "-filetype=obj", "-o", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(format!("{ARCHITECTURE}{text}\n").as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    emit::elf::read(TARGET, &output.stdout).unwrap()
}

/// Some instructions of every form, each with its text. The registers of one that accesses memory all differ, since an
/// assembler refuses most that do not.
fn samples() -> Vec<(u32, String)> {
    let (mut random, mut samples) = (fastrand::Rng::with_seed(1), Vec::new());
    for form in forms::all().filter(|form| !form.is_synonym) {
        let is_usable = |word: &u32| {
            let mut numbers: Vec<_> = [0, 5, 10, 16]
                .into_iter()
                .filter(|start| form.fields >> start & 31 == 31)
                .map(|start| word >> start & 31)
                .collect();
            let count = numbers.len();
            numbers.sort_unstable();
            numbers.dedup();
            let is_access = form.mnemonic.starts_with("ld") || form.mnemonic.starts_with("st");
            let is_system = matches!(&*form.mnemonic, "mrs" | "msr");
            (numbers.len() == count || !is_access)
                && !(is_system && form.text(*word, &()).is_some_and(|text| !text.contains("_c")))
        };
        let candidates = std::iter::repeat_with(|| form.bits | random.u32(..) & form.fields).take(4000);
        let written = candidates.filter(is_usable).filter_map(|word| Some((word, form.text(word, &())?)));
        let before = samples.len();
        samples.extend(written.take(4).map(|(word, text)| {
            (word, text.replace("adrp", "adrp ").replace(" .", if text.starts_with("adrp") { " #" } else { " ." }))
        }));
        assert!(samples.len() > before, "{} cannot be written", form.row.syntax);
    }
    samples
}

#[test]
fn every_form_is_read_as_it_is_written() {
    for (word, text) in samples() {
        assert_eq!(assembled(&text), Some(vec![word]), "{text}");
        let preferred = text_of(word, &()).unwrap();
        assert!(text.starts_with("adrp") || assembled(&preferred) == Some(vec![word]), "{preferred} for {text}");
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn every_form_is_encoded_as_llvm_does() {
    let samples = samples();
    let text = Vec::from_iter(samples.iter().map(|(_, text)| &**text)).join("\n");
    let expected = words(&by_llvm(&text).sections[0].bytes);
    assert_eq!(expected.len(), samples.len());
    let wrong: Vec<_> = samples.iter().zip(expected).filter(|((word, _), expected)| word != expected).collect();
    assert!(wrong.is_empty(), "{wrong:08x?}");
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn what_people_write_is_assembled_as_llvm_does() {
    let mut text = String::from(
        "# a comment
        1: ADD X0, X1, 4096; add w0, w1, #-1; sub sp, sp, -16; adds x0, x1, #-2; subs w0, w1, #-2; cmp x0, #-1; cmn w0, #-1
        add x0, sp, x1; sub sp, x1, x2, lsl #2; cmp sp, x3; mov x29, sp; mov sp, fp; mov lr, x16 // another
        mov x0, #0x5555555555555555; mov w0, #-1; mov x0, #0xffff0000; mov w0, #0xffff0000; bic w0, w1, #1; and w0, w1, #~7
        lslv x0, x1, x2; lsrv w0, w1, w2; asrv w0, w1, w2; rorv x0, x1, x2; lsl w0, w1, #0; bfi x0, x1, #0, #8
        ldr x0, [x1, #-8]; ldr x0, [x1, 3]; ldrb w0, [x1, #0]; str q0, [sp, #(4 * 4)]; ldr w0, [x1, x2, lsl #0]; prfm 3, [x0]
        bne 1b; b.cs 2f; bcc 1b; cbz w0, 2f; tbz x0, #3, 1b; tbnz x0, 4, 2f; adr x0, 2f; ldr x0, 2f; cset w0, cs; csel x0, x1, x2, cc
        ld1 {v0.16b-v3.16b}, [x0], #64; ld2 { v31.4s, v0.4s }, [x0]; not v0.8b, v1.8b; ins v0.s[1], w0; ins v0.d[1], v1.d[0]
        dup s0, v1.s[1]; mov w0, v0.s[1]; mov x0, v0.d[1]; fmul v0.4s, v1.4s, v2.s[3]; fmov d0, #-1.5; fmov s0, 2.0; fmov d1, #0; fcmp d0, #0.0
        dmb ish; dsb #15; isb sy; mrs x0, S3_3_C13_C0_2; hint 34; svc 0; .inst 0xd503201f; .arch_extension crc
        adrp x0, far; add x0, x0, :lo12:far+8; ldrh w0, [x0, #:lo12:far]; ldr q0, [x0, :lo12:far]; bl far; b far; b.eq far
        adrp x0, :got:far; ldr x0, [x0, :got_lo12:far]; adrp x0, :tlsdesc:own; ldr x1, [x0, :tlsdesc_lo12:own]
        add x0, x0, :tlsdesc_lo12:own; .tlsdesccall own; blr x1; adrp x0, :gottprel:own; ldr x0, [x0, :gottprel_lo12:own]
        add x0, x0, :tprel_hi12:own; add x0, x0, :tprel_lo12_nc:own
        .align 6; 2: .word 1, 2b - 1b; .hword 3, 4; .xword far\n",
    );
    text.extend(crate::table::SYSTEM_REGISTERS.map(|(name, _)| format!("mrs x0, {name}\n")));
    for line in text.split(['\n', ';']).filter(|line| !line.contains(['1', '2'])) {
        assert!(built_in(line).is_some(), "{line}");
    }
    let summary = |object: emit::Object| {
        let section = &object.sections[0];
        (
            words(&section.bytes),
            Vec::from_iter(section.relocations.iter().map(|field| (field.offset, field.kind, field.addend))),
        )
    };
    let with_features = format!(".arch_extension sme\n{text}");
    assert_eq!(summary(built_in(&text).unwrap()), summary(by_llvm(&with_features)));
}

#[test]
fn what_is_wrong_is_not_assembled() {
    let text = "add x0, w1, w2; add x0, x1, #4097; add xzr, x1, #1; mov x31, x0; and x0, x1, #5; mov w0, #0x100000000; \
        ldr x0, [x1, #32768]; ldp x0, x1, [x2, #4]; ldr x0, [xzr]; lsl w0, w1, #32; ubfx x0, x1, #60, #5; tbz w0, #32, .; \
        add v0.4s, v1.4s, v2.2s; mul v0.2d, v1.2d, v2.2d; mul v0.8h, v1.8h, v16.h[0]; ld2 {v0.4s, v2.4s}, [x0]; \
        ld1 {v0.4s}, [x0], #8; casp x1, x2, x4, x5, [x0]; fmov d0, #0.1; b .+2; b 1f; cset w0, al; nop nop; add x0, x1,; \
        ldr x0, [x1, :tprel_hi12:a]; sub x0, x1, :lo12:a";
    for line in text.split(';') {
        assert_eq!(assembled(line), None, "{line}");
    }
}
