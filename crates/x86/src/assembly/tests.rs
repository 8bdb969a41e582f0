//! The built-in assembler against the system's, with a disassembler to say whether two encodings mean the same.

use assembler::{Assembler, statement_lines, system};
use iced_x86::{Decoder, DecoderOptions, OpKind};
use ir::Module;

use super::{Bank, Dialect, Register, Syntax};
use crate::table::{self, Row, Traits};

fn dialect(syntax: Syntax) -> Dialect {
    Dialect { mode: Default::default(), syntax }
}

fn built_in(text: &str, syntax: Syntax) -> Option<Vec<u8>> {
    let text = statement_lines::<Dialect>(text.as_bytes(), target::Target::DEFAULT);
    let (mut object, _) =
        Assembler::run(target::Target::DEFAULT, &text.lines().collect::<Vec<_>>(), dialect(syntax), None).ok()?;
    Some(object.sections.swap_remove(0).bytes)
}

fn by_system(lines: &[&str], syntax: Syntax) -> Vec<u8> {
    system::assemble(&Module::default(), &Default::default(), lines, dialect(syntax), false, "")
        .unwrap()
        .sections
        .swap_remove(0)
        .bytes
}

/// Each instruction, in words that leave out which of its encodings it has.
fn meanings(bytes: &[u8]) -> Vec<String> {
    let describe = |inst: iced_x86::Instruction| {
        assert!(!inst.is_invalid(), "{bytes:02x?}");
        let text = inst.to_string();
        let mut words: Vec<_> = text.split([' ', ',']).map(String::from).collect();
        if inst.mnemonic() == iced_x86::Mnemonic::Xchg && inst.op0_kind() == OpKind::Register {
            words.sort();
        }
        words.join(" ")
    };
    let mut decoder = Decoder::new(64, bytes, DecoderOptions::NONE);
    let next = || {
        decoder.set_ip(0);
        decoder.can_decode().then(|| decoder.decode())
    };
    std::iter::from_fn(next).map(describe).collect()
}

/// Each line is one instruction.
fn compare(lines: &[&str], syntax: Syntax) {
    let expected = meanings(&by_system(lines, syntax));
    assert_eq!(expected.len(), lines.len());
    let outcomes = lines
        .iter()
        .zip(expected)
        .map(|(line, expected)| (line, built_in(line, syntax).map(|bytes| meanings(&bytes)), Some(vec![expected])));
    let wrong: Vec<_> = outcomes.filter(|(_, found, expected)| found != expected).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

/// A row in Intel syntax, with registers that start at `first`.
fn spell(row: &Row, size: u8, vex: bool, first: u8, memory: Option<&str>) -> String {
    let mut kinds: Vec<_> = row.operand_kinds().collect();
    let adds_v = vex && !row.has(Traits::VEX);
    if adds_v && row.has(Traits::TIED) {
        kinds.insert(0, kinds[0]);
    }
    let length = if size == 32 || row.syntax.contains("ymm") { 32 } else { 16 };
    let operand = |(kind, number): (&&str, u8)| {
        let register = |bank, bytes| Register { bank, number, bytes }.to_string();
        let stated =
            Some(row.memory_bytes).filter(|&bytes| bytes != 0 && (kind.contains("/m") || kind.starts_with('m')));
        match *kind {
            "imm" => (if size == 1 { 100 } else { 1000 } * (i32::from(first) - 5) / 10).to_string(),
            "imm8" => "9".into(),
            "cl" | "ax" => kind.to_string(),
            "vsib" => "[rbx + xmm2 * 4]".into(),
            _ if kind.starts_with('m') || (kind.contains("/m") && memory.is_some()) => {
                let bytes = stated.or((kind.starts_with('r') && row.has(Traits::SIZED)).then_some(size));
                let bytes = bytes.or((*kind == "xmm/m").then_some(16));
                let names = [(1, "byte"), (2, "word"), (4, "dword"), (8, "qword"), (10, "tbyte"), (16, "xmmword")];
                let name = names.iter().find(|name| Some(name.0) == bytes && length == 16);
                name.map_or(String::new(), |name| format!("{} ptr ", name.1)) + memory.unwrap_or("[rsp]")
            }
            _ if kind.starts_with("r32") => register(Bank::General, 4),
            _ if kind.starts_with("r64") => register(Bank::General, 8),
            _ if kind.starts_with('r') => register(Bank::General, stated.unwrap_or(size)),
            _ => register(Bank::Vector, if stated.is_some() { 16 } else { length }),
        }
    };
    let operands: Vec<_> = kinds.iter().zip(first..).map(operand).collect();
    let name = if row.has(Traits::CONDITIONAL) { row.mnemonic().replace("cc", "nae") } else { row.mnemonic().into() };
    format!("{}{name} {}", if adds_v { "v" } else { "" }, operands.join(", "))
}

#[test]
fn every_row_is_assembled_as_the_system_does() {
    let mut lines = Vec::new();
    for row in table::spelled().filter(|row| row.syntax != "fwait") {
        let forms: &[(u8, bool)] = match (row.has(Traits::SIZED), row.has(Traits::SSE | Traits::VEX)) {
            _ if row.syntax == "crc32 r32, r/m" => &[(1, false), (2, false), (4, false)],
            (true, false) if row.has(Traits::BYTE) => &[(1, false), (2, false), (4, false), (8, false)],
            (true, false) => &[(4, false), (8, false)],
            (true, true) => &[(4, false), (8, true)],
            (false, true) if row.has_wide_form() && !row.syntax.contains("vsib") => {
                &[(16, false), (16, true), (32, true)]
            }
            (false, true) => &[(16, false), (16, true)],
            (false, false) => &[(16, false)],
        };
        for &(size, vex) in forms {
            let memories = [None, Some("[r13]"), Some("fs:[rbx + r12 * 8 - 200]"), Some("[eax + 4]")];
            lines.extend(
                [4, 7, 12, 3].into_iter().zip(memories).map(|(first, memory)| spell(row, size, vex, first, memory)),
            );
        }
    }
    compare(&lines.iter().map(String::as_str).collect::<Vec<_>>(), Syntax::Intel);
}

#[test]
fn att_syntax_is_assembled_as_the_system_does() {
    let text = "movl $1, %eax; movq $-1, (%rax); movq %rax, %xmm1; movq (%rax), %xmm1; movq %xmm9, 8(%r12); \
        movq %xmm1, %xmm2; movabsq $0x123456789a, %r9; mov $0x100000000, %rax; movzbl %ah, %ecx; movswq (%rdi), %r8; \
        movslq %eax, %rdx; movzwl %r9w, %eax; movb %ch, (%rax); xchgb %al, %ah; addb $255, %sil; andl $0xfffffff0, %eax; \
        andw $0xff80, (%rbx); subq $128, %rsp; lock xaddl %eax, (%rdi); lock cmpxchgq %rcx, 16(,%rdx,8); lock incw (%rax); \
        rep stosq; rep movsl; repne scasb; rep bsfl %eax, %ebx; shll %cl, %eax; sarq $3, (%rax); shr %edx; salb $2, %al; \
        imull $10, %eax; imulq %rbx; divb %cl; setc %al; setnbe (%rax); cmovll %eax, %ebx; cmovl %eax, %ebx; \
        xchgq (%rax), %rbx; testl (%rax), %ebx; btl %eax, (%rdx); btsq $40, (%rdx); pushq %r12; pushq $1; pushq $1000; \
        pushq 8(%rax); popq (%rax); pushf; callq *%rax; call *8(%rax); jmp *(%rax,%rbx,8); retq; cltq; cqto; cltd; \
        leaq 4(%rip), %rax; leal (%rax,%rax,2), %eax; movq %fs:0, %rax; movl %gs:8(%rax), %eax; nopl 0x100(%rax,%rax); \
        nopw (%rax); int $3; int $0x80; crc32b %cl, %eax; crc32q (%rdi), %rax; cvtsi2sdq %rax, %xmm0; \
        cvtsi2ssl (%rax), %xmm0; vaddps %ymm1, %ymm2, %ymm3; vpblendvb %xmm9, (%rax), %xmm2, %xmm3; fnstsw %ax; \
        vpgatherqd %xmm1, (%rax,%ymm4,2), %xmm3; mulxq %rax, %rbx, %rcx; shldq $3, %rax, %rbx; bswapl %r9d; \
        movl $(1+2*3|8), %eax; movl $-(1<<4)/2, %eax; movb $'a', %al; movl $010+0b11, %eax; movl (4*2)(%rax), %eax";
    compare(&text.split(';').map(str::trim).collect::<Vec<_>>(), Syntax::Att);
}

#[test]
fn labels_and_data_are_laid_out_as_the_system_does() {
    let lines = [
        "1: jmp 1f",
        ".skip 125, 7",
        "jz 1b",
        "1: jne .Lfar",
        ".balign 8, 0xcc",
        ".long .Lfar - 1b, . - 1b, size * 2",
        ".ascii \"a;b#\\n\\101\\x42\"",
        ".asciz \"\"",
        ".zero 120",
        ".Lfar: call 1b",
        "lea .Lfar+4(%rip), %rax",
        "cmpl $5, 1b(%rip)",
        ".set size, . - .Lfar",
    ];
    assert_eq!(built_in(&lines.join("\n"), Syntax::Att), Some(by_system(&lines, Syntax::Att)));
}

#[test]
fn what_is_wrong_or_ambiguous_is_not_assembled() {
    let text = "inc (%rax); movzx (%rax), %eax; movl %rax, %rbx; movb %ah, %sil; addb $256, %al; addq $0x80000000, %rax; \
        mov (%rax,%rsp), %eax; mov (%eax,%rbx), %eax; mov (%rax,%rbx,3), %eax; mov (%rax,%xmm1), %eax; jmp 1f; jmp 1b; \
        addps %ymm0, %ymm1; vaddss %ymm0, %ymm1, %ymm2; vaddps %xmm0, %ymm1, %ymm2; fsubp; fldl (%rax); a: a:; \
        .byte 256; .long 1/0; .popsection; .cfi_startproc; .p2align 70; nop nop; mov %eax, %ebx,";
    for line in text.split(';') {
        assert_eq!(built_in(line, Syntax::Att), None, "{line}");
    }
    for line in ["mov rax, cr3", "mov eax, ds", "movq xmm0, mm1", "mov eax, rbx + 1", "mov eax, qword ptr [rax]"] {
        assert_eq!(built_in(line, Syntax::Intel), None, "{line}");
    }
    assert_eq!(built_in(&format!(".byte {}1", "(".repeat(100_000)), Syntax::Att), None);
}
