//! The instruction table. A row gives an instruction's syntax, its bits with every operand zero, and the sizes that it
//! comes in. The compiler, the assembler and the listing all work from it.
//!
//! In the syntax, a register is a capital for its kind and then a letter for its field:
//!
//! | Kind | | Field | At bit |
//! |---|---|---|--:|
//! | `R`, `W`, `X` | General: of the instruction's size, of 32 bits, of 64. With `\|sp`, number 31 is the stack pointer | `d`, `t` | 0 |
//! | `V` | A vector or a scalar of the instruction's shape. `V.b` has other lanes, and `V.16b` a shape of its own | `n` | 5 |
//! | `L`, `P`, `N` | With lanes twice as wide: as many, or half as many. With lanes half as wide | `a`, `u` | 10 |
//! | `E` | One lane of a vector | `m`, `s` | 16 |
//! | `F`, `G` | A scalar as wide as a lane, or twice as wide | | |
//! | `B`, `H`, `S`, `D`, `Q` | A scalar of that size | | |
//!
//! `Vt*3` is a list of three. What is in `<` and `>` may be left out if it is zero. `assembly/forms.rs` has the other words.
//! In a mnemonic, `?` is the letter for a size, `~` those for an ordering, `%` a condition, and `^` a `2` for the upper half.

mod float;
mod integer;
mod memory;
mod special;
mod vector;
mod written;

pub use self::float::*;
pub use self::integer::*;
pub use self::memory::*;
pub use self::special::*;
pub use self::vector::*;

/// Every row that stands for one machine instruction.
pub fn all() -> impl Iterator<Item = &'static Row> {
    let named = [INTEGER_ROWS, MEMORY_ROWS, FLOAT_ROWS, VECTOR_ROWS, SPECIAL_ROWS].into_iter().flatten().copied();
    named.chain(written::WRITTEN_ROWS)
}

#[derive(Debug)]
pub struct Row {
    pub syntax: &'static str,
    bits: u32,
    pub scheme: Scheme,
    /// The lanes that its vectors may have, as `b`, `h`, `s` and `d`, and in capitals the sizes of its scalars.
    sizes: &'static str,
    pub traits: Traits,
    pub pseudo: Option<Pseudo>,
}

/// The size of an operation in bytes, and that of each of its lanes. A scalar is one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub lane: u8,
    pub bytes: u8,
}

/// Where an instruction keeps its shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// It has only one.
    One,
    General,
    Bitfield,
    Float,
    /// Between a float of the size of a lane and a general register.
    Convert,
    Access,
    Pair,
    FloatPair,
    Lanes,
    /// The same, from all the lanes to one. Two lanes are too few.
    Across,
    /// Only the size of the whole matters.
    Whole,
    /// Vectors of floats: with two inputs, with one, from all lanes to one, with one lane as an input, and by the narrow side
    /// of a conversion.
    Floats,
    UnaryFloats,
    FloatsAcross,
    FloatsByLane,
    NarrowFloats,
    /// The lane's size is the highest bit of an amount.
    Shift,
    /// It is the lowest bit of an index: into a vector of any size, or with a result of this shape.
    Indexed,
    Duplicate,
    /// Loads and stores of several registers: whole ones, and one lane of each.
    Structures,
    Structure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pseudo {
    Copy,
    Swap,
    Number,
    /// Puts the address of its memory operand in a register.
    Address,
    /// `csel` for whole vector registers.
    MoveIf,
    /// Takes `first` bytes from the stack, aligned as its count says.
    Allocate,
    /// A call, after which the bytes of stack that the callee has popped are taken back. No reload may come between.
    PoppingCall,
    /// These two leave the frame, and move the stack pointer on by their count.
    Return,
    TailCall,
    /// Calls the anchor if the condition holds. It does not return.
    FailIf,
    /// The sequence that a linker recognises for a thread-local variable's offset, which it leaves in `x0`.
    ThreadLocal,
    /// Copies `third` bytes from `second` to `first`, or sets them to `second`.
    CopyBytes,
    SetBytes,
    /// Loops of exclusive accesses to `first`. An allocator cannot put anything in the middle of one.
    Update,
    Exchange,
    /// That one takes its values in `x0` to `x3`, as `casp` and the routine for it do.
    ExchangePair,
    /// It has no code, and no access is moved past it.
    Barrier,
    /// So many bytes of `nop`s, which a runtime may replace with a call.
    Room,
    /// A statement of inline assembly.
    Assembly,
}

bitflags::bitflags! {
    /// With none of these, the result goes to the field `d` and the inputs to `n`, `m` and `a`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// It works in place on its first input, and the others move up.
        const TIED = 1 << 0;
        /// The result, or else the first input, goes to the field `t`, and it has a memory operand.
        const LOADS = 1 << 1;
        const STORES = 1 << 2;
        /// That operand is a register alone.
        const BARE = 1 << 3;
        /// It sets the condition flags, or it reads them.
        const FLAGS = 1 << 4;
        const TESTS = 1 << 5;
        const CALLS = 1 << 6;
        /// It does more than to compute its result from its inputs, in some other way.
        const EFFECT = 1 << 7;
        /// It is another way to write a row. It is read, and never written.
        const SYNONYM = 1 << 8;
    }
}

/// A row, from `"syntax", bits, Scheme "sizes", [TRAIT | TRAIT]`.
macro_rules! row {
    ($syntax:literal, $bits:literal, $scheme:ident $($sizes:literal)? $(, [$($traits:ident)|*])?) => {
        super::Row::new(
            $syntax,
            $bits,
            super::Scheme::$scheme,
            concat!($($sizes)?),
            super::Traits::empty()$($(.union(super::Traits::$traits))*)?,
        )
    };
}

/// Declares rows with their names, and a list of them.
macro_rules! rows {
    ($list:ident; $(
        $(#[$doc:meta])*
        $name:ident = $syntax:literal, $bits:literal, $scheme:ident $($sizes:literal)? $(, [$($traits:ident)|*])?;
    )*) => {
        $($(#[$doc])* pub static $name: super::Row = super::row!($syntax, $bits, $scheme $($sizes)? $(, [$($traits)|*])?);)*
        pub static $list: &[&super::Row] = &[$(&$name),*];
    };
}
use {row, rows};

impl Shape {
    #[inline]
    pub const fn scalar(bytes: u8) -> Self {
        Self { lane: bytes, bytes }
    }

    /// A whole register.
    pub const fn full(lane: u8) -> Self {
        Self { lane, bytes: 16 }
    }

    /// The low half of one.
    pub const fn half(lane: u8) -> Self {
        Self { lane, bytes: 8 }
    }

    pub const fn is_scalar(self) -> bool {
        self.lane == self.bytes
    }

    pub const fn lanes(self) -> u8 {
        self.bytes / self.lane
    }
}

/// The letter for a size in bytes.
pub fn letter(bytes: u8) -> char {
    char::from(b"bhsdq"[bytes.ilog2() as usize])
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Row {
    const fn new(syntax: &'static str, bits: u32, scheme: Scheme, sizes: &'static str, traits: Traits) -> Self {
        let usual = match scheme {
            Scheme::General | Scheme::Bitfield | Scheme::Pair => "SD",
            Scheme::Float | Scheme::Convert => "HSD",
            Scheme::Access | Scheme::Indexed | Scheme::Structure => "BHSD",
            Scheme::One => "D",
            Scheme::Whole => "b",
            Scheme::Across => "bhs",
            _ => "bhsd",
        };
        Self { syntax, bits, scheme, sizes: if sizes.is_empty() { usual } else { sizes }, traits, pseudo: None }
    }

    const fn pseudo(name: &'static str, pseudo: Pseudo, traits: Traits) -> Self {
        Self { pseudo: Some(pseudo), ..Self::new(name, 0, Scheme::One, "", traits) }
    }

    #[inline]
    pub const fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    /// As the table has it, with the marks for what varies.
    pub fn mnemonic(&self) -> &'static str {
        self.syntax.split(' ').next().unwrap_or_default()
    }

    pub fn shapes(&self) -> impl Iterator<Item = Shape> {
        let shapes = [1, 2, 4, 8, 16].into_iter().flat_map(|lane| [1, 2, 4, 8, 16].map(|bytes| Shape { lane, bytes }));
        shapes.filter(|&shape| self.has_shape(shape))
    }

    pub fn has_shape(&self, shape: Shape) -> bool {
        let has_scalar = self.sizes.contains(letter(shape.lane).to_ascii_uppercase());
        let least_lanes = if matches!(self.scheme, Scheme::Across | Scheme::FloatsAcross) { 4 } else { 2 };
        match self.scheme {
            Scheme::Convert => has_scalar && matches!(shape.bytes, 4 | 8),
            _ if shape.is_scalar() => has_scalar,
            _ => shape.bytes >= 8 && shape.lanes() >= least_lanes && self.sizes.contains(letter(shape.lane)),
        }
    }

    /// Its bits at one of its shapes.
    #[inline(always)]
    pub fn bits_for(&self, shape @ Shape { lane, bytes }: Shape) -> u32 {
        const SCALAR: u32 = 0x5000_0000;
        let log = lane.trailing_zeros();
        let (is_long, is_double, is_full) = (u32::from(bytes == 8), u32::from(lane == 8), u32::from(bytes == 16));
        let whole = if shape.is_scalar() { SCALAR } else { is_full << 30 };
        let float = if lane == 2 { 3 << 22 } else { is_double << 22 };
        let added = match self.scheme {
            Scheme::One => 0,
            Scheme::General | Scheme::Pair => is_long << 31,
            Scheme::Bitfield => is_long << 31 | is_long << 22,
            Scheme::Float => float,
            Scheme::Convert => is_long << 31 | float,
            Scheme::Access => (log % 4) << 30 | (log / 4) << 23,
            Scheme::FloatPair => (log - 2) << 30,
            Scheme::Lanes | Scheme::Across => whole | log << 22,
            Scheme::Whole => whole,
            // Halves came later, and have encodings of their own that follow the others'.
            Scheme::Floats if lane == 2 => return self.bits & !0x0020_c000 | whole | 1 << 22,
            Scheme::UnaryFloats if lane == 2 => whole | 0x0058_0000,
            Scheme::FloatsAcross if lane == 2 => return self.bits & !(1 << 29) | whole,
            Scheme::FloatsByLane if lane == 2 => whole,
            Scheme::Floats | Scheme::UnaryFloats | Scheme::FloatsAcross => whole | is_double << 22,
            Scheme::FloatsByLane => whole | log << 22,
            Scheme::NarrowFloats => whole | (log - 1) << 22,
            Scheme::Shift => whole | u32::from(lane) << 19,
            Scheme::Indexed => u32::from(lane) << 16,
            Scheme::Duplicate => whole | u32::from(lane) << 16,
            Scheme::Structures => is_full << 30 | log << 10,
            Scheme::Structure => (log - is_double) << 14 | is_double << 10,
        };
        self.bits | added
    }
}

pub static COPY: Row = Row::pseudo("copy", Pseudo::Copy, Traits::empty());
/// A copy to or from the stack pointer, which the allocators must not fold: a load or a store takes its number for zero.
pub static COPY_STACK: Row = Row::pseudo("copy-stack", Pseudo::Copy, Traits::EFFECT);
pub static SWAP: Row = Row::pseudo("swap", Pseudo::Swap, Traits::EFFECT);
pub static NUMBER: Row = Row::pseudo("number", Pseudo::Number, Traits::empty());
pub static ADDRESS: Row = Row::pseudo("address", Pseudo::Address, Traits::empty());
pub static MOVE_IF: Row = Row::pseudo("move-if", Pseudo::MoveIf, Traits::TESTS);
pub static ALLOCATE: Row = Row::pseudo("allocate", Pseudo::Allocate, OPAQUE);
pub static POPPING_CALL: Row = Row::pseudo("popping-call", Pseudo::PoppingCall, OPAQUE.union(Traits::CALLS));
pub static RETURN: Row = Row::pseudo("return", Pseudo::Return, OPAQUE);
pub static TAIL_CALL: Row = Row::pseudo("tail-call", Pseudo::TailCall, OPAQUE);
pub static FAIL_IF: Row = Row::pseudo("fail-if", Pseudo::FailIf, Traits::TESTS.union(Traits::EFFECT));
pub static THREAD_LOCAL: Row = Row::pseudo("thread-local", Pseudo::ThreadLocal, OPAQUE);
pub static COPY_BYTES: Row = Row::pseudo("copy-bytes", Pseudo::CopyBytes, Traits::EFFECT);
pub static SET_BYTES: Row = Row::pseudo("set-bytes", Pseudo::SetBytes, Traits::EFFECT);
pub static UPDATE: Row = Row::pseudo("update", Pseudo::Update, OPAQUE);
pub static EXCHANGE: Row = Row::pseudo("exchange", Pseudo::Exchange, OPAQUE);
pub static EXCHANGE_PAIR: Row = Row::pseudo("exchange-pair", Pseudo::ExchangePair, OPAQUE);
pub static ROOM: Row = Row::pseudo("room", Pseudo::Room, Traits::FLAGS.union(Traits::EFFECT));
pub static BARRIER: Row = Row::pseudo("barrier", Pseudo::Barrier, Traits::EFFECT);
pub static ASSEMBLY: Row = Row::pseudo("assembly", Pseudo::Assembly, OPAQUE);

const OPAQUE: Traits = Traits::FLAGS.union(Traits::EFFECT);
