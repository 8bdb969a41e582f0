//! Each way to write a row of the table: at one shape, with one way of addressing, and with its syntax taken apart.

use std::sync::LazyLock;

use emit::RelocationKind;
use rustc_hash::FxHashMap;

use super::operand::{Number, Piece, Register, Special};
use crate::registers::cc;
use crate::table::{
    self, MOVES_BY_REGISTER, MOVES_BY_SIZE, Order, Row, Scheme, Shape, Traits, extension, letter, pair, single,
};

pub struct Form {
    pub mnemonic: String,
    pub row: &'static Row,
    pub shape: Shape,
    /// Its bits with every operand zero, and the bits that its operands have.
    pub bits: u32,
    pub fields: u32,
    pub pieces: Vec<Piece>,
    /// Whether it is only read, and never written.
    pub is_synonym: bool,
}

/// One of the texts that a word of the syntax stands for. Its bits are flipped in the row's.
struct Variant {
    text: &'static str,
    bits: u32,
    is_synonym: bool,
    /// Whether the mnemonic says that the offset is not scaled.
    is_unscaled: bool,
}

const fn variant(text: &'static str, bits: u32) -> Variant {
    Variant { text, bits, is_synonym: false, is_unscaled: false }
}

const fn synonym(text: &'static str, bits: u32) -> Variant {
    Variant { is_synonym: true, ..variant(text, bits) }
}

const INDEXED: u32 = single::SCALED | single::INDEXED;

/// The words that stand for several texts. A row has at most one, at its end.
const VARIANTS: [(&str, &[Variant]); 5] = [
    (
        "address",
        &[
            variant("[Xn|sp<, #offset>]", 0),
            Variant { is_unscaled: true, ..variant("[Xn|sp<, #simm9>]", single::SCALED) },
            synonym("[Xn|sp, #simm9]", single::SCALED),
            variant("[Xn|sp, #simm9]!", single::SCALED | single::BEFORE),
            variant("[Xn|sp], #simm9", single::SCALED | single::AFTER),
            variant("[Xn|sp, Xm<, lsl #scale>]", INDEXED | extension(8, false)),
            variant("[Xn|sp, Wm, uxtw< #scale>]", INDEXED | extension(4, false)),
            variant("[Xn|sp, Wm, sxtw< #scale>]", INDEXED | extension(4, true)),
        ],
    ),
    (
        "pair",
        &[
            variant("[Xn|sp<, #pair>]", pair::OFFSET),
            variant("[Xn|sp, #pair]!", pair::BEFORE),
            variant("[Xn|sp], #pair", pair::AFTER),
        ],
    ),
    (
        "registers",
        &[
            variant("[Xn|sp]", 0),
            variant("[Xn|sp], #total", MOVES_BY_SIZE),
            variant("[Xn|sp], Xm|no", MOVES_BY_REGISTER),
        ],
    ),
    (
        "lanes",
        &[
            variant("[Xn|sp]", 0),
            variant("[Xn|sp], #lanes", MOVES_BY_SIZE),
            variant("[Xn|sp], Xm|no", MOVES_BY_REGISTER),
        ],
    ),
    (
        "extended",
        &[
            variant("Wm, extend< #steps>", 0),
            variant("Rm, uxtx< #steps>", extension(8, false)),
            synonym("Rm<, lsl #steps>", extension(8, false)),
        ],
    ),
];

const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];
const EXTENSIONS: [&str; 8] = ["uxtb", "uxth", "uxtw", "", "sxtb", "sxth", "sxtw", ""];
const BARRIERS: [&str; 16] =
    ["", "oshld", "oshst", "osh", "", "nshld", "nshst", "nsh", "", "ishld", "ishst", "ish", "", "ld", "st", "sy"];
#[rustfmt::skip]
const PREFETCHES: [&str; 22] = [
    "pldl1keep", "pldl1strm", "pldl2keep", "pldl2strm", "pldl3keep", "pldl3strm", "", "",
    "plil1keep", "plil1strm", "plil2keep", "plil2strm", "plil3keep", "plil3strm", "", "",
    "pstl1keep", "pstl1strm", "pstl2keep", "pstl2strm", "pstl3keep", "pstl3strm",
];

/// The rows by the first letters of their mnemonics, which no mark comes before.
static BY_START: LazyLock<FxHashMap<&str, Vec<&Row>>> = LazyLock::new(|| {
    let mut rows = FxHashMap::<_, Vec<_>>::default();
    for row in table::all() {
        rows.entry(start_of(row.mnemonic())).or_default().push(row);
    }
    rows
});

fn start_of(mnemonic: &str) -> &str {
    mnemonic.get(..2).unwrap_or(mnemonic)
}

/// The forms that have a mnemonic, in the table's order.
pub fn named(mnemonic: &str) -> Vec<Form> {
    let rows = BY_START.get(start_of(mnemonic)).into_iter().flatten();
    let scaled = mnemonic.replacen("ur", "r", 1).replacen("um", "m", 1);
    let could_be = |row: &&&Row| {
        let stem = row.mnemonic().split(['?', '~', '%', '^']).next().unwrap_or_default();
        mnemonic.starts_with(stem) || scaled.starts_with(stem)
    };
    rows.filter(could_be).flat_map(|row| forms_of(row, |name| name == mnemonic)).collect()
}

pub fn all() -> impl Iterator<Item = Form> {
    table::all().flat_map(|row| forms_of(row, |_| true))
}

/// The forms that an instruction has the bits of. Those that say the most come first, so an alias is before what it stands for.
pub fn matching(word: u32) -> impl Iterator<Item = &'static Form> {
    /// No operand is in these bits, and they tell most kinds of instruction apart.
    fn kind(word: u32) -> usize {
        (word >> 26 & 7) as usize
    }
    static BY_KIND: LazyLock<[Vec<Form>; 8]> = LazyLock::new(|| {
        let mut kinds: [Vec<Form>; 8] = Default::default();
        for form in all().filter(|form| !form.is_synonym) {
            kinds[kind(form.bits)].push(form);
        }
        for forms in &mut kinds {
            forms.sort_by_key(|form| (form.fields.count_ones(), !form.pieces.iter().any(Piece::is_selective)));
        }
        kinds
    });
    BY_KIND[kind(word)].iter().filter(move |form| word & !form.fields == form.bits)
}

fn forms_of(row: &'static Row, is_wanted: impl Fn(&str) -> bool) -> Vec<Form> {
    const PLAIN: &[Variant] = &[variant("", 0)];
    let operands = row.syntax.split_once(' ').map_or("", |(_, operands)| operands);
    let varying = VARIANTS.iter().find_map(|&(word, variants)| Some((operands.strip_suffix(word)?, variants)));
    let (operands, variants) = varying.filter(|(rest, _)| rest.ends_with(' ')).unwrap_or((operands, PLAIN));
    let mut forms = Vec::new();
    for shape in row.shapes() {
        for (mnemonic, bits) in mnemonics(row, shape) {
            for variant in variants.iter().filter(|variant| has_variant(row, shape, variant)) {
                let mnemonic = if variant.is_unscaled { unscaled(&mnemonic) } else { mnemonic.clone() };
                if !is_wanted(&mnemonic) {
                    continue;
                }
                let mut reader = Reader { row, shape, listed: 0, bits: (row.bits_for(shape) | bits) ^ variant.bits };
                let pieces = reader.pieces(&mut tokens(operands).chain(tokens(variant.text)));
                let fields = pieces.iter().fold(0, |fields, piece| fields | piece.fields());
                let is_synonym = variant.is_synonym || row.has(Traits::SYNONYM);
                forms.push(Form { mnemonic, row, shape, bits: reader.bits, fields, pieces, is_synonym });
            }
        }
    }
    forms
}

fn has_variant(row: &Row, shape: Shape, variant: &Variant) -> bool {
    let moves_base = variant.text.ends_with('!') || variant.text.contains("], ");
    !(*row == table::PRFM && moves_base) && (shape.bytes == 8 || !variant.text.starts_with("Rm"))
}

/// `ldur` for `ldr`, and `prfum` for `prfm`.
fn unscaled(mnemonic: &str) -> String {
    let (start, rest) = mnemonic.split_at(if mnemonic == "prfm" { 3 } else { 2 });
    format!("{start}u{rest}")
}

/// Each with the bits that it adds.
fn mnemonics(row: &Row, shape: Shape) -> Vec<(String, u32)> {
    let size = match shape.lane {
        1 => "b",
        2 => "h",
        4 if *row == table::LDRS_X => "w",
        _ => "",
    };
    let name = row.mnemonic().replace('?', size).replace('^', if shape.bytes == 16 { "2" } else { "" });
    if name.contains('%') {
        return cc::NAMES.iter().zip(0..).map(|(cond, bits)| (name.replace('%', cond), bits)).collect();
    }
    if !name.contains('~') {
        return vec![(name, 0)];
    }
    let ordered = |letters: &str| {
        let order = Order { acquires: letters.contains('a'), releases: letters.contains('l') };
        (name.replace('~', letters), order.bits_in(row))
    };
    ["", "a", "l", "al"].map(ordered).into()
}

/// The words of some syntax, and each character between them.
fn tokens(mut text: &'static str) -> impl Iterator<Item = &'static str> {
    std::iter::from_fn(move || {
        let length = text.find([' ', ',', '[', ']', '{', '}', '<', '>', '!']).unwrap_or(text.len());
        let token;
        (token, text) = text.split_at_checked(length.max(1))?;
        Some(token)
    })
}

struct Reader {
    row: &'static Row,
    shape: Shape,
    /// How many registers the last list had.
    listed: u8,
    bits: u32,
}

impl Reader {
    fn pieces(&mut self, tokens: &mut impl Iterator<Item = &'static str>) -> Vec<Piece> {
        let mut pieces = Vec::new();
        while let Some(token) = tokens.next() {
            pieces.push(match token {
                ">" => break,
                "<" => Piece::Optional(self.pieces(tokens)),
                _ if token.starts_with(char::is_uppercase) => self.register(token),
                _ => self.number(token).map(Piece::Number).or_else(|| self.word(token)).unwrap_or(Piece::Text(token)),
            });
        }
        pieces
    }

    fn register(&mut self, token: &'static str) -> Piece {
        let split = |text: &'static str, mark| text.split_once(mark).unwrap_or((text, ""));
        if token.ends_with("=sp") {
            return Piece::Text(if self.shape.bytes == 8 { "sp" } else { "wsp" });
        }
        let (token, count) = split(token, '*');
        let (token, last) = split(token, '|');
        let (token, own_lanes) = split(token, '.');
        let (kind, fields) = token.split_at(1);
        let shape @ Shape { lane, bytes } = self.shape;
        let vector = |lanes: u8, lane| ('v', format!(".{lanes}{}", letter(lane)));
        let scalar = |bytes| (letter(bytes), String::new());
        let is_scalar = shape.is_scalar() && self.row.scheme != Scheme::Structures;
        let general_bytes = if self.row.scheme == Scheme::Convert { bytes } else { lane };
        let (prefix, suffix) = match (kind, own_lanes) {
            ("R", _) => (if general_bytes == 8 { 'x' } else { 'w' }, String::new()),
            ("V", "b") => vector(bytes, 1),
            ("V", "h") => vector(bytes / 2, 2),
            ("V", "") if is_scalar => scalar(lane),
            ("V", "") => vector(shape.lanes(), lane),
            ("V", own) => ('v', format!(".{}", own.to_ascii_lowercase())),
            ("L", _) if is_scalar => scalar(2 * lane),
            ("L", _) => vector(8 / lane, 2 * lane),
            ("P", _) => vector(shape.lanes() / 2, 2 * lane),
            ("N", _) => vector(shape.lanes(), lane / 2),
            ("E", _) => ('v', format!(".{}", letter(lane))),
            ("F", _) => scalar(lane),
            ("G", _) => scalar(2 * lane),
            _ => (char::from(kind.as_bytes()[0].to_ascii_lowercase()), String::new()),
        };
        let start = |field| match field {
            'd' | 't' => 0,
            'n' => 5,
            'a' | 'u' => 10,
            _ => 16,
        };
        let count = count.parse().unwrap_or(0);
        self.listed = self.listed.max(count);
        Piece::Register(Register {
            prefix,
            suffix,
            starts: fields.chars().fold(0, |starts, field| starts | 1 << start(field)),
            // The index of a half takes the highest bit.
            width: if token == "Em" && lane == 2 { 4 } else { 5 },
            last: match (last, prefix) {
                ("sp", 'x') => "sp",
                ("sp", _) => "wsp",
                ("", 'x') => "xzr",
                ("", 'w') => "wzr",
                _ => "",
            },
            count: count.max(1),
        })
    }

    fn number(&mut self, word: &str) -> Option<Number> {
        let Shape { lane, bytes } = self.shape;
        let (log, bits_log, lane_bits) = (lane.ilog2() as u8, lane.ilog2() as u8 + 3, 8 * i64::from(lane));
        let exactly = |value: u8| Number::at(0, 0).from(value.into());
        let index = |bits: &[u8]| Number { is_index: true, ..Number::in_bits(bits) };
        Some(match word {
            "#imm16" => Number::at(5, 16),
            "#low16" => Number::at(0, 16),
            "#imm8" => Number::in_bits(&[5, 6, 7, 8, 9, 16, 17, 18]),
            "#imm7" => Number::at(5, 7),
            "#imm5" => Number::at(16, 5),
            "#imm4" => Number::at(8, 4),
            "#nzcv" => Number::at(0, 4),
            "#amount" => Number::at(10, bits_log),
            "#immr" => Number::at(16, bits_log),
            "#steps" => Number { most: 4, ..Number::at(10, 3) },
            "#chunk" => Number::at(21, log - 1).times(16),
            "#position" => Number::at(13, log).times(8),
            "#bit" => Number::at(19, 5).from(if bytes == 8 { 32 } else { 0 }),
            "#offset" => Number::at(10, 12).times(lane.into()),
            "#simm9" => Number { is_signed: true, ..Number::at(12, 9) },
            "#pair" => Number { is_signed: true, ..Number::at(15, 7).times(lane.into()) },
            "#scale" => Number::at(12, log.min(1)).times(log.max(1).into()),
            "#left" => Number::at(16, bits_log),
            "#right" => Number::at(16, bits_log).times(-1).from(lane_bits),
            "#fraction" => {
                self.bits |= u32::from(bytes == 4) << 15;
                Number::at(10, bytes.ilog2() as u8 + 3).times(-1).from(8 * i64::from(bytes))
            }
            "#byte" => Number::at(11, bytes.ilog2() as u8),
            "#turn" => Number::at(11, 2).times(90),
            "#width" => exactly(8 * lane),
            "#total" => exactly(self.listed * bytes),
            "#lanes" => exactly(self.listed * lane),
            "index" => index(&[20, 21, 11][usize::from(log) - 1..]),
            "place" => index(&[10, 11, 12, 30][log.into()..]),
            "lane" => index(&[17, 18, 19, 20][log.into()..]),
            "source" => index(&[11, 12, 13, 14][log.into()..]),
            "word" => index(&[12, 13]),
            _ => Number::at(0, 0).from(word.strip_prefix('#')?.parse().ok()?),
        })
    }

    fn word(&self, word: &str) -> Option<Piece> {
        let names = |start, width, names| Some(Piece::Name(Number::at(start, width), names));
        let label = |kind| Some(Piece::Label(kind));
        let special = match word {
            "zero" => return Some(Piece::Text(if self.shape.bytes == 8 { "xzr" } else { "wzr" })),
            "cond" => return names(12, 4, &cc::NAMES),
            "shift" => return names(22, 2, &SHIFTS[..3]),
            "rotate" => return names(22, 2, &SHIFTS),
            "extend" => return names(13, 3, &EXTENSIONS),
            "barrier" => return names(8, 4, &BARRIERS),
            "prefetch" => return names(0, 5, &PREFETCHES),
            "callee" => return label(RelocationKind::Call26),
            "label26" => return label(RelocationKind::Jump26),
            "label21" => return label(RelocationKind::Near21),
            "label19" => return label(RelocationKind::Branch19),
            "label14" => return label(RelocationKind::Branch14),
            "literal" => return label(RelocationKind::Literal19),
            "page" => return label(RelocationKind::Page),
            "opposite" => Special::Opposite,
            "addend" => Special::Addend,
            "negated" => Special::Negated,
            "#mask" => Special::Mask,
            "#complement" => Special::Complement,
            "#wide" => Special::Wide,
            "#inverted" => Special::Inverted,
            "#lsl" => Special::LeftShift,
            "extracted" => Special::Extracted,
            "inserted" => Special::Inserted,
            "#0.0" => Special::FloatZero,
            "#float" => Special::Float,
            "#floats" => Special::Floats,
            "#bytes" => Special::Bytes,
            "system" => Special::System,
            _ => return None,
        };
        Some(Piece::Special(special, self.shape.bytes))
    }
}
