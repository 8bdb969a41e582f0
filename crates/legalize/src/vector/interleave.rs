//! Shuffles of many registers, such as those that take the fields of an array of structs apart and put them together.
//!
//! Everything here works on *pieces* of 128 bits, and does the same to each piece of a wider register. A network is
//! written out anew for each piece of the result, and [`tidy`](crate::tidy) merges the steps that they share.

use ir::Intrinsic::LookUp;
use ir::{Builder, Op, Type, Value, VectorType};
use smallvec::SmallVec;

use super::NARROW;
use super::shuffle::{Mask, Sources};
use crate::VectorOp;
use crate::rewriter::{Rewriter, Values};

/// An index for [`LookUp`] that gives zero.
const NO_BYTE: i64 = -128;

/// One piece of a result.
#[derive(PartialEq)]
pub(super) struct Piece {
    /// The pieces that it takes lanes from, in the order of their first use.
    inputs: SmallVec<[usize; 8]>,
    /// These count through `inputs`.
    sources: Sources,
}

impl Piece {
    pub(super) fn new(sources: &Sources) -> Self {
        let mut inputs = SmallVec::<[usize; 8]>::new();
        let mut number = |input: usize| {
            inputs.iter().position(|&known| known == input).unwrap_or_else(|| {
                inputs.push(input);
                inputs.len() - 1
            })
        };
        let sources = sources.iter().map(|source| source.map(|(input, lane)| (number(input), lane))).collect();
        Self { inputs, sources }
    }

    /// Whether each lane that matters comes from the input and the lane in it that `source` says.
    fn follows(&self, source: impl Fn(usize) -> (usize, usize)) -> bool {
        let agrees = |(at, found): (usize, &Option<(usize, u8)>)| {
            found.is_none_or(|(input, lane)| (input, lane.into()) == source(at))
        };
        self.sources.iter().enumerate().all(agrees)
    }

    /// The first lane and the distance from each to the next, if that is always the same.
    fn stride(&self) -> Option<(usize, usize)> {
        let count = self.sources.len();
        let position = |at: usize| self.sources[at].map(|(input, lane)| input * count + usize::from(lane));
        let (first, stride) = (position(0)?, position(1)?.checked_sub(position(0)?)?);
        let is_even = self.follows(|at| ((first + at * stride) / count, (first + at * stride) % count));
        (is_even && first < stride).then_some((first, stride))
    }

    /// Which piece this is of the inputs' lanes taken in turn.
    fn place_in_interleaving(&self) -> Option<usize> {
        let (count, factor) = (self.sources.len(), self.inputs.len());
        (0..factor).find(|place| self.follows(|at| (at % factor, (place * count + at) / factor)))
    }
}

impl Rewriter<'_> {
    pub(super) fn looks_up_bytes(&self) -> bool {
        let bytes = VectorType { lanes: NARROW / 8, element: Type::I8, scalable: false };
        self.subset.machine.has_vector_op(VectorOp::Intrinsic(LookUp), bytes, bytes)
    }

    /// Makes the pieces of a result two at a time in wide registers, if each has a twin that moves its lanes alike.
    /// `join` makes a wide register of two pieces of the input.
    pub(super) fn gather_twins(&self, pieces: &[Piece], join: impl Fn(usize, usize) -> Value) -> Option<Values> {
        let mut twins = Vec::new();
        let mut waiting: Vec<usize> = Vec::new();
        for (number, piece) in pieces.iter().enumerate() {
            match waiting.iter().position(|&other| pieces[other].sources == piece.sources) {
                Some(position) => twins.push([waiting.remove(position), number]),
                None if piece.inputs.is_empty() || waiting.len() == NARROW as usize / 8 => return None,
                None => waiting.push(number),
            }
        }
        if !waiting.is_empty() {
            return None;
        }
        let mut places = vec![(Value::NULL, 0); pieces.len()];
        for [low, high] in twins {
            let inputs = pieces[low].inputs.iter().zip(&pieces[high].inputs).map(|(&low, &high)| join(low, high));
            let both = self.gather_from(&pieces[low], &inputs.collect::<Values>())?;
            (places[low], places[high]) = ((both, 0), (both, 1));
        }
        Some(places.chunks(2).map(|pair| self.join_halves_of(pair[0], pair[1])).collect())
    }

    /// Makes one piece of a result in a narrow register.
    pub(super) fn gather_piece(&self, piece: &Piece, fetch: impl Fn(usize) -> Value) -> Option<Value> {
        self.gather_from(piece, &piece.inputs.iter().map(|&input| fetch(input)).collect::<Values>())
    }

    fn gather_from(&self, piece: &Piece, inputs: &[Value]) -> Option<Value> {
        let (count, factor, width) = (piece.sources.len(), inputs.len(), self.width(inputs[0]));
        let is_awkward = width < 32 && !self.looks_up_bytes();
        if factor > 2 || is_awkward {
            match (piece.stride(), piece.place_in_interleaving()) {
                (_, Some(place)) if factor > 1 && factor.is_power_of_two() => return self.zip_many(inputs, place),
                (Some((first, stride)), _)
                    if stride.is_power_of_two() && stride <= count && piece.sources[2].is_some() =>
                {
                    let inputs: Values = inputs.iter().copied().cycle().take(stride).collect();
                    return self.unzip(&inputs, 1, first);
                }
                (Some((first, 3)), _) if is_awkward => {
                    let inputs = [0, 1, 2].map(|number| inputs[number % factor]);
                    return Some((0..count.ilog2()).try_fold(inputs, |three, _| self.riffle(three))?[first]);
                }
                (_, Some(place)) if factor == 3 && is_awkward => {
                    let fields = [0, 1, 2].map(|field| inputs[(field + 3 - place * count % 3) % 3]);
                    return Some((0..count.ilog2()).try_fold(fields, |three, _| self.unriffle(three))?[place]);
                }
                _ => {}
            }
        }
        if factor > 2 && width < 32 && !is_awkward {
            self.look_up_each(piece, inputs)
        } else if factor > 2
            && let Some(gathered) = self.blend_and_permute(piece, inputs)
        {
            Some(gathered)
        } else {
            self.merge_in_turn(&piece.sources, inputs, |a, b, mask| self.shuffle_pieces(a, b, mask))
        }
    }

    /// The same shuffle of each piece of two registers.
    fn shuffle_pieces(&self, a: Value, b: Value, mask: &[Option<u8>]) -> Option<Value> {
        let (register, count) = (self.module.types.as_vector(self.ty(a))?, mask.len() as u8);
        let second = if a == b { 0 } else { register.lanes as u8 };
        let whole = |start: u8| mask.iter().map(move |&index| Some(index? / count * second + start + index? % count));
        self.shuffle_registers(
            register,
            a,
            b,
            &(0..register.lanes as u8).step_by(mask.len()).flat_map(whole).collect::<Mask>(),
        )
    }

    /// That, with `index` for each lane of a piece, given its position and the number of lanes.
    fn shuffle_by(&self, a: Value, b: Value, index: impl Fn(usize, usize) -> usize) -> Option<Value> {
        let count = (NARROW / self.width(a)) as usize;
        self.shuffle_pieces(a, b, &(0..count).map(|at| Some(index(at, count) as u8)).collect::<Mask>())
    }

    /// Takes one field of each struct. A field is `size` lanes, and a struct has as many fields as there are inputs.
    fn unzip(&self, inputs: &[Value], size: usize, field: usize) -> Option<Value> {
        if inputs.len() == 1 {
            return Some(inputs[0]);
        }
        let (low, high) = inputs.split_at(inputs.len() / 2);
        let (low, high) = (self.unzip(low, 2 * size, field / 2)?, self.unzip(high, 2 * size, field / 2)?);
        self.shuffle_by(low, high, |at, _| (at / size * 2 + field % 2) * size + at % size)
    }

    /// Piece number `place` of the inputs' lanes taken in turn.
    fn zip_many(&self, inputs: &[Value], place: usize) -> Option<Value> {
        if inputs.len() == 1 {
            return Some(inputs[0]);
        }
        let [even, odd] = [0, 1].map(|first| inputs.iter().copied().skip(first).step_by(2).collect::<Values>());
        let (even, odd) = (self.zip_many(&even, place / 2)?, self.zip_many(&odd, place / 2)?);
        self.shuffle_by(even, odd, |at, count| at % 2 * count + place % 2 * count / 2 + at / 2)
    }

    /// Interleaves the first half of the lanes of three pieces with the second. That doubles each position, modulo one
    /// less than their number, so as many rounds as double one to the length of a piece sort three fields apart.
    fn riffle(&self, three: [Value; 3]) -> Option<[Value; 3]> {
        let zip = |first: usize| {
            let (a, b) = (three[first / 2], three[(first + 3) / 2]);
            // Both halves are brought to the same end, since machines interleave only those.
            let b = self.shuffle_by(b, b, |at, count| (at + count / 2) % count)?;
            self.shuffle_by(a, b, |at, count| at % 2 * count + first % 2 * count / 2 + at / 2)
        };
        Some([zip(0)?, zip(1)?, zip(2)?])
    }

    /// Undoes [`Self::riffle`].
    fn unriffle(&self, three: [Value; 3]) -> Option<[Value; 3]> {
        let unzip = |first: usize| {
            let parity = |at: usize, count: usize| (first + 2 * at / count) / 3;
            self.shuffle_by(three[first % 3], three[(first + 1) % 3], |at, count| 2 * at + parity(at, count))
        };
        Some([unzip(0)?, unzip(2)?, unzip(4)?])
    }

    /// Looks up each input's share of the bytes, with zeros for the rest.
    fn look_up_each(&self, piece: &Piece, inputs: &[Value]) -> Option<Value> {
        let (ty, size) = (self.ty(inputs[0]), self.width(inputs[0]) as usize / 8);
        let total = self.lane_count(inputs[0]) * size;
        let bytes = self.module.types.vector(total as u32, Type::I8);
        let mut result = self.module.zero(bytes);
        for (number, &input) in inputs.iter().enumerate() {
            let index = |at: usize| match piece.sources[at / size % piece.sources.len()] {
                Some((input, lane)) if input == number => (usize::from(lane) * size + at % size) as i64,
                _ => NO_BYTE,
            };
            let indices: Values = (0..total).map(|at| self.module.int(Type::I8, index(at))).collect();
            let operands = [self.bitcast(input, bytes), self.module.aggregate(bytes, &indices)];
            result = self.or(result, self.native(VectorOp::Intrinsic(LookUp), bytes, &operands)?);
        }
        Some(self.bitcast(result, ty))
    }

    /// If no two inputs give the same lane, blends them and then moves the lanes once.
    fn blend_and_permute(&self, piece: &Piece, inputs: &[Value]) -> Option<Value> {
        let bytes = VectorType { lanes: NARROW / 8, element: Type::I8, scalable: false };
        if !self.subset.machine.has_vector_op(VectorOp::Inst(Op::Select), bytes, bytes) {
            return None;
        }
        let mut in_place = Sources::from_elem(None, piece.sources.len());
        for &(input, lane) in piece.sources.iter().flatten() {
            if *in_place[usize::from(lane)].get_or_insert((input, lane)) != (input, lane) {
                return None;
            }
        }
        let blended = self.merge_in_turn(&in_place, inputs, |a, b, mask| self.shuffle_pieces(a, b, mask))?;
        let lanes: Mask = piece.sources.iter().map(|source| source.map(|(_, lane)| lane)).collect();
        self.shuffle_pieces(blended, self.module.poison(self.ty(blended)), &lanes)
    }
}
