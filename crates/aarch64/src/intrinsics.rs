//! The `llvm.aarch64.*` intrinsics that coldcast has. Most have the name of their instruction, whose form is then found in the
//! table by the types of the intrinsic's own operands.

/// How an intrinsic becomes instructions.
#[derive(Clone, Copy)]
pub enum Lowering<'n> {
    /// The form of this mnemonic whose operands are the intrinsic's, with these bits added.
    Instruction(&'n str, u32),
    /// The same, where only the size of the result decides, since the instruction names other lanes than the intrinsic does.
    BySize(&'n str),
    /// From all lanes to one. Two lanes take the second mnemonic instead, which works on pairs.
    Across { mnemonic: &'n str, on_pairs: &'n str, signed: bool },
    /// The plain instruction, on one lane of its second operand.
    ByLane(&'n str),
    /// `tbl` or `tbx`, on a table of so many registers.
    Table { extends: bool, count: u8 },
    /// A load or a store of several registers.
    Structures { loads: bool, mnemonic: &'n str, count: u8, is_one_lane: bool },
    /// A template and its constraints, as for inline assembly. `?` stands for the letter of the size that is accessed, and
    /// `!` for that of a register of that size.
    Assembly(&'static str, &'static str),
}

/// Those that are named as their instructions are, after `neon.`, `crypto.` or `sisd.` if they have that.
const SAME_NAME: &str = "abs addhn addp cls fabd facge facgt faddp fcvtas fcvtau fcvtms fcvtmu fcvtns fcvtnu fcvtps fcvtpu \
    fcvtxn fcvtzs fcvtzu fmax fmaxnm fmaxnmp fmaxp fmin fminnm fminnmp fminp fmulx frecpe frecps frecpx frint32x frint32z \
    frint64x frint64z frsqrte frsqrts pmul pmull raddhn rshrn rsubhn sabd saddlp shadd shsub smax smaxp smin sminp smull sqabs \
    sqadd sqdmulh sqdmull sqneg sqrdmlah sqrdmlsh sqrdmulh sqrshl sqrshrn sqrshrun sqshl sqshlu sqshrn sqshrun sqsub sqxtn sqxtun \
    srhadd srshl sshl subhn suqadd uabd uaddlp uhadd uhsub umax umaxp umin uminp umull uqadd uqrshl uqrshrn uqshl uqshrn uqsub \
    uqxtn urecpe urhadd urshl ursqrte ushl usqadd crc32b crc32h crc32w crc32x crc32cb crc32ch crc32cw crc32cx sdiv udiv fjcvtzs";

const BY_SIZE: &str = "aesd aese aesimc aesmc rax1 sha1c sha1h sha1m sha1p sha1su0 sha1su1 sha256h sha256h2 sha256su0 sha256su1 \
    sha512h sha512h2 sha512su0 sha512su1 sm3partw1 sm3partw2 sm3ss1 sm3tt1a sm3tt1b sm3tt2a sm3tt2b sm4e sm4ekey xar bfdot bfmlalb \
    bfmlalt bfmmla fmlal fmlal2 fmlsl fmlsl2 sdot udot usdot smmla ummla usmmla";

#[rustfmt::skip]
const ASSEMBLY: [(&str, &str, &str); 23] = [
    ("dmb", "dmb $0", "i"),
    ("dsb", "dsb $0", "i"),
    ("isb", "isb $0", "i"),
    ("hint", "hint $0", "i"),
    ("break", "brk $0", "i"),
    ("hlt", "hlt $0", "i"),
    ("clrex", "clrex", ""),
    ("chkfeat", "hint 40", "={x16},{x16}"),
    ("get.fpcr", "mrs $0, fpcr", "=r"),
    ("get.fpsr", "mrs $0, fpsr", "=r"),
    ("set.fpcr", "msr fpcr, $0", "r"),
    ("set.fpsr", "msr fpsr, $0", "r"),
    ("rndr", "mrs $0, rndr", "=r,={@cceq}"),
    ("rndrrs", "mrs $0, rndrrs", "=r,={@cceq}"),
    ("prefetch", "prfm ($1 << 4 | (1 - $4) << 3 | $2 << 1 | $3), [$0]", "r,i,i,i,i"),
    ("ldxr", "ldxr? ${0:!}, [$1]", "=r,r"),
    ("ldaxr", "ldaxr? ${0:!}, [$1]", "=r,r"),
    ("stxr", "stxr? ${0:w}, ${1:!}, [$2]", "=&r,r,r"),
    ("stlxr", "stlxr? ${0:w}, ${1:!}, [$2]", "=&r,r,r"),
    ("ldxp", "ldxp $0, $1, [$2]", "=r,=r,r"),
    ("ldaxp", "ldaxp $0, $1, [$2]", "=r,=r,r"),
    ("stxp", "stxp ${0:w}, $1, $2, [$3]", "=&r,r,r,r"),
    ("stlxp", "stlxp ${0:w}, $1, $2, [$3]", "=&r,r,r,r"),
];

/// `name` is what follows `llvm.aarch64.`.
pub fn lowering(name: &str) -> Option<Lowering<'_>> {
    use Lowering::*;
    let name = ["neon.", "crypto.", "sisd."].iter().find_map(|family| name.strip_prefix(family)).unwrap_or(name);
    let stem = ir::intrinsic_stem(name);
    let is_in = |list: &str| list.split(' ').any(|listed| listed == stem);
    let across = |mnemonic, on_pairs| Across { mnemonic, on_pairs, signed: stem.starts_with('s') };
    Some(match stem {
        _ if is_in(SAME_NAME) => Instruction(stem, 0),
        _ if is_in(BY_SIZE) => BySize(stem),
        _ if let Some(&(_, template, constraints)) = ASSEMBLY.iter().find(|known| known.0 == stem) => {
            Assembly(template, constraints)
        }
        "cls64" => Instruction("cls", 0),
        "sqdmulls.scalar" => Instruction("sqdmull", 0),
        "scalar.sqxtn" | "scalar.sqxtun" | "scalar.uqxtn" => Instruction(&stem["scalar.".len()..], 0),
        "vsli" | "vsri" => Instruction(&stem[1..], 0),
        "vcvtfp2fxs" => Instruction("fcvtzs", 0),
        "vcvtfp2fxu" => Instruction("fcvtzu", 0),
        "vcvtfxs2fp" => Instruction("scvtf", 0),
        "vcvtfxu2fp" => Instruction("ucvtf", 0),
        "vcvtfp2hf" => Instruction("fcvtn", 0),
        "vcvthf2fp" => Instruction("fcvtl", 0),
        "vcadd.rot90" => Instruction("fcadd", 0),
        "vcadd.rot270" => Instruction("fcadd", 1 << 12),
        "vcmla.rot0" => Instruction("fcmla", 0),
        "vcmla.rot90" => Instruction("fcmla", 1 << 11),
        "vcmla.rot180" => Instruction("fcmla", 2 << 11),
        "vcmla.rot270" => Instruction("fcmla", 3 << 11),
        "eor3s" | "eor3u" | "bcaxs" | "bcaxu" => BySize(&stem[..4]),
        "pmull64" => Assembly("pmull $0.1q, $1.1d, $2.1d", "=w,w,w"),
        "saddv" | "uaddv" => across("addv", "addp"),
        "saddlv" => across(stem, "saddlp"),
        "uaddlv" => across(stem, "uaddlp"),
        "smaxv" => across(stem, "smaxp"),
        "sminv" => across(stem, "sminp"),
        "umaxv" => across(stem, "umaxp"),
        "uminv" => across(stem, "uminp"),
        "faddv" => across(stem, "faddp"),
        "fmaxv" => across(stem, "fmaxp"),
        "fminv" => across(stem, "fminp"),
        "fmaxnmv" => across(stem, "fmaxnmp"),
        "fminnmv" => across(stem, "fminnmp"),
        "sqdmulh.lane" | "sqdmulh.laneq" => ByLane("sqdmulh"),
        "sqrdmulh.lane" | "sqrdmulh.laneq" => ByLane("sqrdmulh"),
        _ => return on_lists(stem),
    })
}

fn on_lists(stem: &str) -> Option<Lowering<'_>> {
    let structures = |length, count: u8, is_one_lane| {
        Some(Lowering::Structures {
            loads: stem.starts_with('l'),
            mnemonic: &stem[..length],
            count: count - b'0',
            is_one_lane,
        })
    };
    match *stem.as_bytes() {
        [b't', b'b', kind @ (b'l' | b'x'), count @ b'1'..=b'4'] => {
            Some(Lowering::Table { extends: kind == b'x', count: count - b'0' })
        }
        _ if !stem.starts_with("ld") && !stem.starts_with("st") => None,
        [_, _, b'1', b'x', count @ b'2'..=b'4'] | [_, _, count @ b'2'..=b'4'] => structures(3, count, false),
        [b'l', _, count @ b'2'..=b'4', b'r'] => structures(4, count, false),
        [_, _, count @ b'2'..=b'4', b'l', b'a', b'n', b'e'] => structures(3, count, true),
        _ => None,
    }
}
