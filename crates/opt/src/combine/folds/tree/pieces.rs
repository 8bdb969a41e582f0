//! Trees that depend on one integer, as straight pieces: they may be a test of a range, a clamp or an absolute value.
//!
//! Every condition in such a tree comes from the variable, so the result is poison whenever the variable is.

use ir::{Builder, Flags, InstId, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::sweep::{Line, Stop, Sweep, as_look_up, width_of};
use super::{MAX_NODES, Nodes, one_comparison};
use crate::analysis::Interval;
use crate::combine::{Combiner, Fold, fold};

const DEPTH: u32 = 5;
/// The most pieces that are evaluated: as a rule, and where the variable has few values.
const MAX_STEPS: usize = 16;
const MAX_SINGLE_STEPS: usize = 136;
/// The most values that are few.
const FEW: u128 = 32;
/// No simple form has more pieces than this.
const MAX_PIECES: usize = 8;

/// Where the tree is not poison, a run of values of the variable on which it is one line.
#[derive(Clone, Copy)]
struct Piece {
    first: i128,
    last: i128,
    line: Line,
}

impl Piece {
    fn at(&self, x: i128) -> i128 {
        self.line.start + self.line.slope * (x - self.first)
    }
}

type Pieces = SmallVec<[Piece; MAX_PIECES]>;

/// The value that a tree is a function of.
#[derive(Clone, Copy)]
struct Source {
    variable: Value,
    has_few_values: bool,
}

enum Form {
    Constant(i128),
    /// The first constant within the interval, and the second elsewhere.
    Choice(Interval, [i128; 2]),
    ThreeWay {
        signed: bool,
        pivot: i128,
    },
    /// The variable, kept within the bounds that there are, and then moved.
    Clamp {
        signed: bool,
        bounds: [Option<i128>; 2],
        offset: i128,
    },
    Saturating(Intrinsic, i128),
    Magnitude {
        is_negated: bool,
    },
    SubtractedFrom(i128),
}

impl Combiner<'_, '_> {
    pub(super) fn simplify_pieces(&mut self, id: InstId) -> Option<Fold> {
        let (ty, source) = (self.ed[id].ty, self.source_of(id.into(), DEPTH));
        let variable = source.variable;
        if variable == id.into() || self.ed.inputs(id).iter().all(|&input| input == variable || input.is_constant()) {
            return None;
        }
        let mut nodes = Nodes::new();
        self.list_nodes(id.into(), variable, &mut nodes);
        // The rules know all about a comparison of one sum, mask or extension.
        let is_familiar = nodes.len() == 2
            && matches!((self.ed[nodes[0]].op, self.ed[id].op), (Op::Add | Op::And | Op::ZExt | Op::SExt, Op::ICmp(_)));
        if is_familiar || nodes.len() > MAX_NODES || ty.is_vector() != self.ed.ty(variable).is_vector() {
            return None;
        }
        let pieces = self.pieces_of(id, source)?;
        let widths = [width_of(self.ed, variable)?, width_of(self.ed, id.into())?];
        let form = flat_form(&pieces, widths).or_else(|| sloping_form(&pieces, widths))?;
        let (cost, dying) = (form.cost(widths), self.dying(&nodes, &[]).len());
        if cost >= dying && !(cost == 1 && widths[1] == 1 && widths[0] > 1) {
            return None;
        }
        fold("function-of-one-value", self.build_form(form, variable, ty))
    }

    /// The deepest value that this one can be followed from. A constant is its own.
    fn source_of(&self, value: Value, depth: u32) -> Source {
        let itself = Source { variable: value, has_few_values: false };
        if depth == 0 {
            return itself;
        }
        let Some((id, op)) = self.ed.def(value) else { return itself };
        if let Op::Load(_) = op {
            let Some(look_up) = as_look_up(self.ed, id) else { return itself };
            return Source { has_few_values: true, ..self.source_of(look_up.index, depth - 1) };
        }
        let is_followed = op.is_binary()
            || matches!(op, Op::ICmp(_) | Op::Select | Op::ZExt | Op::SExt | Op::Trunc)
            || op.call().is_some() && self.is_lanewise(id);
        if !is_followed {
            return itself;
        }
        let Some(width) = width_of(self.ed, value) else { return itself };
        let mut common: Option<Source> = None;
        for &input in self.ed.inputs(id).iter().filter(|input| !input.is_constant()) {
            let source = self.source_of(input, depth - 1);
            let earlier = common.get_or_insert(source);
            earlier.has_few_values |= source.has_few_values;
            if earlier.variable != source.variable || width_of(self.ed, input).is_none() {
                return itself;
            }
        }
        let Some(source) = common else { return itself };
        if source.has_few_values || self.is_nearly_straight(id, width) {
            return source;
        }
        let is_shift_amount = matches!(op, Op::Shl | Op::LShr | Op::AShr) && self.ed.lhs(id).is_constant();
        if is_shift_amount
            || self.ed.known(source.variable).is_some_and(|known| known.umax.saturating_sub(known.umin) < FEW)
        {
            return Source { has_few_values: true, ..source };
        }
        itself
    }

    /// Whether an instruction cuts a line into a few pieces at most.
    fn is_nearly_straight(&self, id: InstId, width: u32) -> bool {
        use Intrinsic::*;
        let ir::Inst { op, flags, .. } = self.ed[id];
        let (last, sign) =
            (self.ed.inputs(id).last().and_then(|&last| self.ed.uniform_bits(last)), 1_u128 << (width - 1));
        let cannot_wrap = flags.intersects(Flags::NUW | Flags::NSW);
        match (op, last) {
            (Op::Add | Op::Sub | Op::ICmp(_) | Op::Select | Op::ZExt | Op::SExt, _) => true,
            (Op::Trunc, _) => cannot_wrap,
            (Op::And | Op::Or | Op::Xor, None) => {
                width == 1 || self.ed.operands(id).iter().any(|&operand| self.is_choice(operand))
            }
            (Op::Mul, Some(factor)) => cannot_wrap || factor < 4,
            (Op::Shl, Some(amount)) => cannot_wrap || amount < 2,
            (Op::LShr | Op::AShr, Some(amount)) => amount + 2 >= width.into(),
            (Op::UDiv, Some(divisor)) => divisor >= sign / 2,
            (Op::SDiv, Some(divisor)) => divisor.min(2 * sign - divisor) >= sign / 2,
            (Op::And, Some(mask)) => [sign, sign - 1, sign | sign >> 1].contains(&mask),
            (Op::Xor, Some(bits)) => bits == sign || bits == 2 * sign - 1,
            _ => matches!(
                self.ed.intrinsic(id),
                Some(Smin | Smax | Umin | Umax | Scmp | Ucmp | Abs | UaddSat | SaddSat | UsubSat | SsubSat)
            ),
        }
    }

    fn list_nodes(&self, value: Value, variable: Value, nodes: &mut Nodes) {
        if let Some(id) = value.as_local().filter(|id| value != variable && !nodes.contains(id)) {
            for &input in self.ed.inputs(id) {
                self.list_nodes(input, variable, nodes);
            }
            nodes.push(id);
        }
    }

    fn pieces_of(&self, root: InstId, Source { variable, has_few_values }: Source) -> Option<Pieces> {
        let (known, mut pieces) = (self.known_here(variable)?, Pieces::new());
        let mut sweep = Sweep { ed: self.ed, variable, has_few_values, first: known.umin as i128, last: 0 };
        // The numbers between the greatest that is not negative and the least that is.
        let gap =
            if known.smin < 0 && known.smax >= 0 { known.smax + 1..known.smin + (1 << known.width) } else { 0..0 };
        for _ in 0..if has_few_values { MAX_SINGLE_STEPS } else { MAX_STEPS } {
            if gap.contains(&sweep.first) {
                sweep.first = gap.end;
            }
            if sweep.first > known.umax as i128 {
                return (!pieces.is_empty()).then_some(pieces);
            }
            sweep.last = if sweep.first < gap.start { gap.start - 1 } else { known.umax as i128 };
            let is_full = pieces.len() == MAX_PIECES;
            match (sweep.line(root.into()), pieces.last_mut()) {
                (Err(Stop::Unknown), _) => return None,
                (Err(Stop::Poison), _) => {}
                (Ok(line), Some(previous)) if line.slope == 0 && previous.line == line => previous.last = sweep.last,
                (Ok(_), _) if is_full => return None,
                (Ok(line), _) => pieces.push(Piece { first: sweep.first, last: sweep.last, line }),
            }
            sweep.first = sweep.last + 1;
        }
        None
    }

    fn build_form(&mut self, form: Form, x: Value, ty: Type) -> Value {
        use Intrinsic::*;
        let from = self.ed.ty(x);
        let call = |c: &mut Self, intrinsic, value, number: i128| {
            let constant = c.int(from, number as u128);
            c.builder().intrinsic(intrinsic, &[from], from, &[value, constant])
        };
        match form {
            Form::Constant(number) => self.int(ty, number as u128),
            Form::Choice(interval, numbers) => {
                let condition =
                    if interval.width == 1 && interval.first == 1 { x } else { self.test_interval(x, interval) };
                let [inside, outside] = numbers.map(|number| self.int(ty, number as u128));
                if self.int_width(ty) == Some(1) && numbers[0] == 1 {
                    condition
                } else {
                    self.select(condition, inside, outside)
                }
            }
            Form::ThreeWay { signed, pivot } => {
                let pivot = self.int(from, pivot as u128);
                self.builder().intrinsic(if signed { Scmp } else { Ucmp }, &[ty, from], ty, &[x, pivot])
            }
            Form::Clamp { signed, bounds, offset } => {
                let mut value = x;
                for (bound, intrinsic) in bounds.into_iter().zip(if signed { [Smax, Smin] } else { [Umax, Umin] }) {
                    value = bound.map_or(value, |bound| call(self, intrinsic, value, bound));
                }
                let number = self.int(ty, offset as u128);
                let value = self.builder().resize(if signed { Op::SExt } else { Op::ZExt }, value, ty);
                if offset == 0 { value } else { self.builder().add(value, number) }
            }
            Form::Saturating(intrinsic, amount) => call(self, intrinsic, x, amount),
            Form::Magnitude { is_negated } => {
                let magnitude = self.builder().intrinsic(Abs, &[ty], ty, &[x, Value::FALSE]);
                if is_negated { self.builder().neg(magnitude) } else { magnitude }
            }
            Form::SubtractedFrom(number) => {
                let number = self.int(ty, number as u128);
                self.builder().sub(number, x)
            }
        }
    }
}

impl Form {
    fn cost(&self, [from, to]: [u32; 2]) -> usize {
        match *self {
            Self::Constant(_) => 0,
            Self::Choice(_, numbers) if from == 1 => usize::from(to > 1 || numbers[0] == 0),
            Self::Choice(interval, _) => 1 + usize::from(one_comparison(interval).is_none()) + usize::from(to > 1),
            Self::Clamp { bounds, offset, .. } => {
                bounds.iter().flatten().count() + usize::from(from != to) + usize::from(offset != 0)
            }
            Self::Magnitude { is_negated } => 1 + usize::from(is_negated),
            Self::ThreeWay { .. } | Self::Saturating(..) | Self::SubtractedFrom(_) => 1,
        }
    }
}

/// A form for a function with at most three values.
fn flat_form(pieces: &[Piece], [from, to]: [u32; 2]) -> Option<Form> {
    if pieces.iter().any(|piece| piece.line.slope != 0) {
        return None;
    }
    let mask = (1_i128 << from) - 1;
    // The numbers go round, so the last piece may be the start of the first.
    let mut runs = Pieces::from_slice(pieces);
    if let [first, .., last] = pieces
        && first.line == last.line
    {
        runs[0].first = last.first;
        runs.pop();
    }
    match runs[..] {
        [only] => Some(Form::Constant(only.line.start)),
        [first, second] => {
            let is_second_inside = if from == 1 { second.first == 1 } else { second.line.start > first.line.start };
            let (inside, outside) = if is_second_inside { (second, first) } else { (first, second) };
            // The interval may take in any of the values between the runs, where the tree is poison.
            let spans = |low: i128, high: i128| move |x: &i128| (x - low) & mask <= (high - low) & mask;
            let starts = [inside.first, outside.last + 1, 0, 1 << (from - 1)]
                .into_iter()
                .filter(spans(outside.last + 1, inside.first));
            let ends = [inside.last, outside.first - 1, mask, mask >> 1]
                .into_iter()
                .filter(spans(inside.last, outside.first - 1));
            let interval = |first: i128, last: i128| Interval {
                width: from,
                first: (first & mask) as u128,
                span: ((last - first) & mask) as u128,
            };
            let mut intervals = starts.flat_map(|first| ends.clone().map(move |last| interval(first, last)));
            let simplest = intervals
                .find(|&interval| one_comparison(interval).is_some())
                .unwrap_or(interval(inside.first, inside.last));
            Some(Form::Choice(simplest, [inside.line.start, outside.line.start]))
        }
        [_, _, _] if to > 1 => [false, true].into_iter().find_map(|signed| {
            let pivot = pieces.iter().find(|piece| piece.line.start == 0)?.first;
            let order = |x: i128| (reading(x, from, signed) - reading(pivot, from, signed)).signum() & ((1 << to) - 1);
            let ends = |piece: &Piece| {
                [
                    piece.first,
                    piece.last,
                    (mask >> 1).clamp(piece.first, piece.last),
                    ((mask >> 1) + 1).clamp(piece.first, piece.last),
                ]
            };
            let agrees = pieces.iter().all(|piece| ends(piece).into_iter().all(|x| order(x) == piece.line.start));
            agrees.then_some(Form::ThreeWay { signed, pivot })
        }),
        _ => None,
    }
}

fn reading(bits: i128, width: u32, signed: bool) -> i128 {
    if signed && bits >> (width - 1) != 0 { bits - (1 << width) } else { bits }
}

fn sloping_form(pieces: &[Piece], [from, to]: [u32; 2]) -> Option<Form> {
    let model = *pieces.iter().find(|piece| piece.line.slope != 0)?;
    let (half, mask) = (1_i128 << (from - 1), (1_i128 << to) - 1);
    // Each form is monotonic on each side of the sign, and no steeper than 1. So it is enough to look at the ends.
    let is = |form: &dyn Fn(i128) -> i128| {
        pieces.iter().all(|piece| {
            let mut sides = [(piece.first, piece.last.min(half - 1)), (piece.first.max(half), piece.last)].into_iter();
            sides.all(|(a, b)| {
                a > b || (form(a) - piece.at(a)) & mask == 0 && form(b) - form(a) == piece.at(b) - piece.at(a)
            })
        })
    };
    if pieces.iter().any(|piece| piece.line.slope.abs() > 1) {
        return None;
    }
    if pieces.iter().any(|piece| piece.line.slope == -1) {
        let total = model.line.start + model.first;
        let sign = [1, -1].into_iter().find(|sign| is(&|x| sign * reading(x, from, true).abs()));
        return match sign {
            _ if from != to => None,
            _ if is(&|x| total - x) => Some(Form::SubtractedFrom(total)),
            sign => Some(Form::Magnitude { is_negated: sign? == -1 }),
        };
    }
    let clamps = [false, true].into_iter().filter_map(|signed| {
        let read = |x: i128| reading(x, from, signed);
        let offset = reading((model.line.start - read(model.first)) & mask, to, true);
        // A flat piece below the slope gives the lower bound, and one above it the upper.
        let mut bounds = [None; 2];
        for piece in pieces.iter().filter(|piece| piece.line.slope == 0) {
            for x in [
                piece.first,
                piece.last,
                (half - 1).clamp(piece.first, piece.last),
                half.clamp(piece.first, piece.last),
            ]
            .map(read)
            {
                let (rise, is_above) = (piece.line.start - offset - x, x > read(model.first));
                let bound = if is_above { x - (-rise & mask) } else { x + (rise & mask) };
                if bound != x {
                    bounds[usize::from(is_above)].get_or_insert(bound);
                }
            }
        }
        let (least, most) = if signed { (-half, half - 1) } else { (0, 2 * half - 1) };
        let [low, high] = [bounds[0].unwrap_or(least), bounds[1].unwrap_or(most)];
        if !(least <= low && low <= high && high <= most && is(&|x| read(x).clamp(low, high) + offset)) {
            return None;
        }
        Some(match (bounds, signed) {
            _ if from != to => Form::Clamp { signed, bounds, offset },
            ([None, Some(_)], false) if (high + offset) & mask == mask => Form::Saturating(Intrinsic::UaddSat, offset),
            ([Some(_), None], false) if (low + offset) & mask == 0 => Form::Saturating(Intrinsic::UsubSat, -offset),
            ([None, Some(_)], true) if high + offset == most => Form::Saturating(Intrinsic::SaddSat, offset),
            ([Some(_), None], true) if low + offset == least => Form::Saturating(Intrinsic::SaddSat, offset),
            _ => Form::Clamp { signed, bounds, offset },
        })
    });
    clamps.min_by_key(|form| form.cost([from, to]))
}
