//! The types of generated values, and constants of them.

use std::fmt;

use fastrand::Rng;

use crate::Target;
use ir::ApInt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Int(u32),
    /// With its keyword and its width.
    Float(&'static str, u32),
}

/// A scalar, or a vector of so many lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ty {
    pub lane: Lane,
    pub lanes: Option<u32>,
}

const FLOATS: [(&str, u32); 5] = [("float", 32), ("double", 64), ("half", 16), ("x86_fp80", 80), ("fp128", 128)];

impl Lane {
    pub fn random(rng: &mut Rng, target: Target) -> Self {
        match rng.u32(..20) {
            0..9 => Self::Int(8 << rng.u32(..4)),
            9 => Self::Int(128),
            10..13 => Self::Int(rng.u32(1..=64)),
            13 => Self::Int(rng.u32(65..=200)),
            14 => Self::Int(1),
            _ => {
                let chosen = FLOATS[rng.usize(..5).min(rng.usize(..6))];
                let (keyword, width) = match chosen {
                    (_, 80) if !target.has_x87() => FLOATS[2],
                    (_, 128) if !target.has_quads() => FLOATS[2],
                    _ => chosen,
                };
                Self::Float(keyword, width)
            }
        }
    }

    /// Favours the numbers at which behaviour changes.
    fn constant(self, rng: &mut Rng) -> String {
        match self {
            Self::Int(1) => rng.bool().to_string(),
            Self::Int(width) => {
                let number = match rng.u32(..10) {
                    0..3 => ApInt::from_i64(width, rng.i64(-2..=4)),
                    3 => ApInt::from_i64(width, rng.i64(-130..260)),
                    4 | 5 => ApInt::one_bit(width, rng.u32(..width)),
                    6 => ApInt::low_bits(width, rng.u32(..width)),
                    7 => ApInt::high_bits(width, rng.u32(1..width)),
                    8 => ApInt::signed_min(width).add(&ApInt::from_i64(width, rng.i64(-1..=1))),
                    _ => ApInt::from_words(width, &[(); 4].map(|()| rng.u64(..))),
                };
                let hex = || number.le_bytes().rev().fold("u0x".to_owned(), |text, byte| text + &format!("{byte:02X}"));
                number.to_i128().map_or_else(hex, |small| small.to_string())
            }
            Self::Float(keyword, _) => {
                const NUMBERS: [f64; 12] =
                    [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 3.0, -7.25, 255.0, 1024.0, 0.09375, f64::INFINITY];
                let number = ir::Float::from_f64(NUMBERS[rng.usize(..NUMBERS.len())]);
                let bits = |format| number.convert(format).0.bits;
                match keyword {
                    "x86_fp80" => format!("0xK{:020X}", bits(ir::FloatFormat::X87)),
                    "fp128" => format!("0xL{:032X}", bits(ir::FloatFormat::Quad).rotate_left(64)),
                    _ => format!("0x{:016X}", number.bits),
                }
            }
        }
    }
}

impl Ty {
    pub const BOOL: Self = Self::int(1);

    pub const fn int(width: u32) -> Self {
        Self { lane: Lane::Int(width), lanes: None }
    }

    pub fn width(self) -> u32 {
        let (Lane::Int(width) | Lane::Float(_, width)) = self.lane;
        width
    }

    pub fn count(self) -> u32 {
        self.lanes.unwrap_or(1)
    }

    pub fn bits(self) -> u32 {
        self.width() * self.count()
    }

    pub fn is_int(self) -> bool {
        matches!(self.lane, Lane::Int(_))
    }

    pub fn scalar(self) -> Self {
        Self { lanes: None, ..self }
    }

    /// The same shape, with integers of this width.
    pub fn with_width(self, width: u32) -> Self {
        Self { lane: Lane::Int(width), ..self }
    }

    /// Whether every pattern of the bytes that it takes in memory is a value, and every target lays it out alike.
    pub fn fills_bytes(self) -> bool {
        self.width().is_multiple_of(8) && (self.is_int() || self.width() != 80)
    }

    /// As in the name of an intrinsic.
    pub fn mangled(self) -> String {
        let lanes = self.lanes.map(|lanes| format!("v{lanes}")).unwrap_or_default();
        format!("{lanes}{}{}", if self.is_int() { 'i' } else { 'f' }, self.width())
    }

    pub fn splat(self, lane: impl fmt::Display) -> String {
        if self.lanes.is_some() { format!("splat ({} {lane})", self.scalar()) } else { lane.to_string() }
    }

    /// A constant whose lanes come from `lane`, and are mostly all the same.
    pub fn constant_of(self, rng: &mut Rng, mut lane: impl FnMut(&mut Rng) -> String) -> String {
        if self.lanes.is_none() || rng.u32(..3) > 0 {
            return self.splat(lane(rng));
        }
        let lanes: Vec<_> = (0..self.count()).map(|_| format!("{} {}", self.scalar(), lane(rng))).collect();
        format!("<{}>", lanes.join(", "))
    }

    pub fn constant(self, rng: &mut Rng) -> String {
        self.constant_of(rng, |rng| self.lane.constant(rng))
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lanes, self.lane) {
            (Some(lanes), _) => write!(f, "<{lanes} x {}>", self.scalar()),
            (None, Lane::Int(width)) => write!(f, "i{width}"),
            (None, Lane::Float(keyword, _)) => f.write_str(keyword),
        }
    }
}
