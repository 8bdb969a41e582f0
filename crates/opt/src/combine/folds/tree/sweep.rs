//! Follows a tree of integer instructions over all values of its one variable, a straight piece at a time.
//!
//! Each node is evaluated at the first value of a piece, as a number and a slope. Wherever that would stop being true,
//! because a comparison turns or a sum wraps, the node cuts the piece short. An operation that is not straight, such as a
//! count of bits, cuts it to a single value, which is only allowed if the variable has few.

use ir::fold::{int_binary, int_intrinsic};
use ir::{ApInt, Flags, InstId, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use crate::Editor;

/// So that exact sums and differences fit in an `i128`.
pub const MAX_WIDTH: u32 = 64;
/// The most entries of a constant table.
const MAX_ENTRIES: u64 = 128;

/// A node's value at the start of a piece, and its step from one value of the variable to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Line {
    pub start: i128,
    pub slope: i128,
}

impl Line {
    pub fn flat(start: i128) -> Self {
        Self { start, slope: 0 }
    }

    fn plus(self, other: Self) -> Self {
        Self { start: self.start + other.start, slope: self.slope + other.slope }
    }

    fn minus(self, other: Self) -> Self {
        Self { start: self.start - other.start, slope: self.slope - other.slope }
    }

    fn times(self, factor: i128) -> Result<Self, Stop> {
        let scaled = |number: i128| {
            number.checked_mul(factor).filter(|product| product.unsigned_abs() < 1 << 120).ok_or(Stop::Unknown)
        };
        Ok(Self { start: scaled(self.start)?, slope: scaled(self.slope)? })
    }

    /// No piece crosses the sign, so this holds all along it.
    fn read(self, width: u32, signed: bool) -> Self {
        if signed && self.start >> (width - 1) != 0 { self.minus(Self::flat(1 << width)) } else { self }
    }
}

pub enum Stop {
    /// The node is poison, or undefined behaviour, on the whole piece.
    Poison,
    Unknown,
}

pub struct Sweep<'e, 'm> {
    pub ed: &'e Editor<'m>,
    pub variable: Value,
    pub has_few_values: bool,
    /// The piece, in the unsigned values of the variable.
    pub first: i128,
    pub last: i128,
}

/// A load from a constant array at one variable index.
pub struct LookUp {
    pub index: Value,
    table: Value,
    offset: i64,
    step: u64,
    size: u64,
}

pub fn width_of(ed: &Editor, value: Value) -> Option<u32> {
    ed.module.types.scalar(ed.ty(value)).int_width().filter(|&width| width <= MAX_WIDTH)
}

pub fn as_look_up(ed: &Editor, load: InstId) -> Option<LookUp> {
    let (gep, Op::Gep(source)) = ed.def(ed.accessed_pointer(load))? else { return None };
    if !ed.gep_base(gep).is_constant()
        || !ed[gep].flags.contains(Flags::INBOUNDS)
        || !ed.is_simple(load)
        || ed[gep].ty != Type::PTR
    {
        return None;
    }
    let (base, mut offset) = ed.folder().object_address(ed.gep_base(gep));
    let (table, size) = (ed.folder().contents(base)?, ed.folder().size_of_global(base)?);
    let mut variable = None;
    for step in ir::fold::gep_steps(ed.module, source, ed.gep_indices(gep)) {
        match step {
            ir::fold::GepStep::Offset(bytes) => offset = offset.checked_add(bytes)?,
            ir::fold::GepStep::Scaled(index, step) if variable.is_none() && step > 0 => variable = Some((index, step)),
            _ => return None,
        }
    }
    let (index, step) = variable?;
    let is_plain = ed.ty(index) == ed.offset_type(base) && ed[load].ty.is_int();
    (is_plain && size / step <= MAX_ENTRIES).then_some(LookUp { index, table, offset, step, size })
}

impl Sweep<'_, '_> {
    /// Whether a line is below zero. The piece ends before that changes.
    pub fn is_negative(&mut self, line: Line) -> bool {
        let steps = match (line.start < 0, line.slope.signum()) {
            (true, 1) => (-line.start - 1) / line.slope,
            (false, -1) => line.start / -line.slope,
            _ => return line.start < 0,
        };
        self.last = self.last.min(self.first + steps);
        line.start < 0
    }

    fn is_within(&mut self, line: Line, least: i128, most: i128) -> bool {
        !self.is_negative(line.minus(Line::flat(least))) && !self.is_negative(Line::flat(most).minus(line))
    }

    fn fits(&mut self, line: Line, width: u32, signed: bool) -> bool {
        let least = if signed { -1 << (width - 1) } else { 0 };
        self.is_within(line, least, least + (1 << width) - 1)
    }

    /// The line as so many bits, unsigned. The piece ends before their sign changes.
    fn wrapped(&mut self, line: Line, width: u32) -> Line {
        let (line, half) = (Line { start: line.start & ((1 << width) - 1), ..line }, 1 << (width - 1));
        self.is_within(line, line.start & half, line.start | (half - 1));
        if self.first == self.last { Line::flat(line.start) } else { line }
    }

    fn holds(&mut self, predicate: IntPredicate, a: Line, b: Line, width: u32) -> bool {
        let difference = a.read(width, predicate.is_signed()).minus(b.read(width, predicate.is_signed()));
        match predicate.unsigned() {
            IntPredicate::Ult => self.is_negative(difference),
            IntPredicate::Uge => !self.is_negative(difference),
            IntPredicate::Ugt => self.is_negative(Line::flat(0).minus(difference)),
            IntPredicate::Ule => !self.is_negative(Line::flat(0).minus(difference)),
            equality => self.is_within(difference, 0, 0) == (equality == IntPredicate::Eq),
        }
    }

    pub fn line(&mut self, value: Value) -> Result<Line, Stop> {
        let ed = self.ed;
        let width = width_of(ed, value).ok_or(Stop::Unknown)?;
        if value == self.variable {
            return Ok(self.wrapped(Line { start: self.first, slope: 1 }, width));
        }
        let Some((id, op)) = ed.def(value) else {
            return ed.uniform_bits(value).map(|bits| Line::flat(bits as i128)).ok_or(Stop::Unknown);
        };
        let exact = match (op, ed.inputs(id)) {
            (Op::Select, &[condition, if_true, if_false]) => {
                let chosen = if self.line(condition)?.start != 0 { if_true } else { if_false };
                self.line(chosen)?
            }
            (Op::Load(_), _) => self.entry(id)?,
            (_, inputs) => {
                let lines =
                    inputs.iter().map(|&input| self.line(input)).collect::<Result<SmallVec<[Line; 3]>, Stop>>()?;
                let from = width_of(ed, inputs[0]).ok_or(Stop::Unknown)?;
                match self.straight(id, &lines, from, width)? {
                    Some(line) => line,
                    None => self.at_one_value(id, &lines, width)?,
                }
            }
        };
        Ok(self.wrapped(exact, width))
    }

    /// The result before it wraps, if the operation keeps lines straight.
    fn straight(&mut self, id: InstId, lines: &[Line], from: u32, width: u32) -> Result<Option<Line>, Stop> {
        let (ir::Inst { op, flags, .. }, a, b) = (self.ed[id], lines[0], lines[lines.len() - 1]);
        if let Some(intrinsic) = self.ed.intrinsic(id) {
            return self.straight_intrinsic(intrinsic, a, b, from);
        }
        let (all_ones, sign) = (Line::flat((1 << from) - 1), Line::flat(1 << (from - 1)));
        if matches!(op, Op::Shl | Op::LShr | Op::AShr) && !self.is_negative(b.minus(Line::flat(width.into()))) {
            return Err(Stop::Poison);
        }
        let exact = |signed: bool| {
            let (x, y) = (a.read(from, signed), b.read(from, signed));
            Ok(Some(match op {
                Op::Add => x.plus(y),
                Op::Sub => x.minus(y),
                Op::Mul if b.slope == 0 => x.times(y.start)?,
                Op::Shl if b.slope == 0 => x.times(1 << b.start)?,
                Op::Trunc => x,
                _ => return Ok(None),
            }))
        };
        if let Some(line) = exact(true)? {
            for (flag, signed) in [(Flags::NSW, true), (Flags::NUW, false)] {
                if flags.contains(flag)
                    && let Some(exact) = exact(signed)?
                    && !self.fits(exact, width, signed)
                {
                    return Err(Stop::Poison);
                }
            }
            return Ok(Some(line));
        }
        let (a, b) = if op.is_commutative() && a.slope == 0 { (b, a) } else { (a, b) };
        Ok(Some(match op {
            Op::ICmp(predicate) => Line::flat(self.holds(predicate, a, b, from).into()),
            Op::ZExt if flags.contains(Flags::NNEG) && a.start >= sign.start => return Err(Stop::Poison),
            Op::ZExt | Op::SExt => a.read(from, op == Op::SExt),
            _ if b.slope != 0 || a.slope == 0 => return Ok(None),
            Op::Or if flags.contains(Flags::DISJOINT) => a.plus(b),
            Op::Or | Op::Xor if b.start == 0 => a,
            Op::Xor if b == all_ones => all_ones.minus(a),
            Op::Xor if b == sign => a.plus(b),
            Op::Or if b == all_ones => b,
            Op::And if b == all_ones => a,
            Op::And if b.start == sign.start - 1 => a.minus(Line::flat(a.start & sign.start)),
            Op::And if ((all_ones.start - b.start + 1) as u128).is_power_of_two() => {
                let unit = all_ones.start - b.start + 1;
                Line::flat(self.quotient(a, unit) * unit)
            }
            Op::LShr | Op::AShr => Line::flat(self.quotient(a.read(from, op == Op::AShr), 1 << b.start)),
            Op::UDiv if b.start != 0 => Line::flat(self.quotient(a, b.start)),
            Op::SDiv if b.start != 0 && b != all_ones => {
                let (dividend, divisor) = (a.read(from, true), b.read(from, true).start);
                let sign = if dividend.start < 0 { -1 } else { 1 };
                Line::flat(self.quotient(dividend.times(sign)?, divisor.abs()) * sign * divisor.signum())
            }
            _ => return Ok(None),
        }))
    }

    /// The quotient, rounded down. The piece ends before it changes.
    fn quotient(&mut self, dividend: Line, divisor: i128) -> i128 {
        let quotient = dividend.start.div_euclid(divisor);
        self.is_within(dividend, quotient * divisor, (quotient + 1) * divisor - 1);
        quotient
    }

    fn straight_intrinsic(&mut self, intrinsic: Intrinsic, a: Line, b: Line, width: u32) -> Result<Option<Line>, Stop> {
        use Intrinsic::*;
        let signed = matches!(intrinsic, Smin | Smax | Scmp | Abs | SaddSat | SsubSat);
        let (x, y) = (a.read(width, signed), b.read(width, signed));
        let least = if signed { -1 << (width - 1) } else { 0 };
        Ok(Some(match intrinsic {
            Smin | Umin | Smax | Umax if self.is_negative(x.minus(y)) == matches!(intrinsic, Smin | Umin) => x,
            Smin | Umin | Smax | Umax => y,
            Scmp | Ucmp if self.is_negative(x.minus(y)) => Line::flat(-1),
            Scmp | Ucmp => Line::flat(self.is_negative(y.minus(x)).into()),
            Abs if b.start != 0 && self.is_within(x, least, least) => return Err(Stop::Poison),
            Abs if x.start < 0 => x.times(-1)?,
            Abs => x,
            UaddSat | SaddSat | UsubSat | SsubSat => {
                let exact = if matches!(intrinsic, UaddSat | SaddSat) { x.plus(y) } else { x.minus(y) };
                let bound = if exact.start < least { least } else { least + (1 << width) - 1 };
                if self.fits(exact, width, signed) { exact } else { Line::flat(bound) }
            }
            _ => return Ok(None),
        }))
    }

    fn narrow_to_one_value(&mut self, lines: &[Line]) -> Result<(), Stop> {
        if lines.iter().any(|line| line.slope != 0) {
            if !self.has_few_values {
                return Err(Stop::Unknown);
            }
            self.last = self.first;
        }
        Ok(())
    }

    fn at_one_value(&mut self, id: InstId, lines: &[Line], width: u32) -> Result<Line, Stop> {
        self.narrow_to_one_value(lines)?;
        let number = |(line, &input): (&Line, &Value)| Some(ApInt::from_i128(width_of(self.ed, input)?, line.start));
        let numbers: SmallVec<[ApInt; 3]> =
            lines.iter().zip(self.ed.inputs(id)).map(number).collect::<Option<_>>().ok_or(Stop::Unknown)?;
        let result = match (self.ed.intrinsic(id), &numbers[..]) {
            (Some(intrinsic), _) => int_intrinsic(intrinsic, width, &numbers).ok_or(Stop::Unknown)?,
            (None, [a, b]) if self.ed[id].op.is_binary() => int_binary(self.ed[id].op, self.ed[id].flags, a, b),
            _ => return Err(Stop::Unknown),
        };
        Ok(Line::flat(result.ok_or(Stop::Poison)?.low_u128() as i128))
    }

    fn entry(&mut self, load: InstId) -> Result<Line, Stop> {
        let LookUp { index, table, offset, step, size } = as_look_up(self.ed, load).ok_or(Stop::Unknown)?;
        let index = self.line(index)?.read(width_of(self.ed, index).ok_or(Stop::Unknown)?, true);
        let (place, ty) = (index.times(step.into())?.plus(Line::flat(offset.into())), self.ed[load].ty);
        if !self.is_within(place, 0, i128::from(size) - i128::from(self.ed.module.types.store_size(ty))) {
            return Err(Stop::Poison);
        }
        self.narrow_to_one_value(&[place])?;
        let entry = self.ed.folder().read(table, place.start as u64, ty).and_then(|entry| self.ed.uniform_bits(entry));
        Ok(Line::flat(entry.ok_or(Stop::Unknown)? as i128))
    }
}
