//! Known bits and ranges of the integers and pointers of a function.

use std::cell::{Cell, OnceCell};

use ir::apint::low_mask;
use ir::attribute::AttrSlot;
use ir::fold::{Folder, GepStep, gep_steps, overflow_op, reduction_step};
use ir::view::Select;
use ir::{
    Align, ApInt, AttrKind, AttrSet, Constant, Flags, GlobalKind, Id, InstId, Intrinsic, Linkage, MdKind, Op, Type,
    Value, ValueKind,
};
use smallvec::SmallVec;

use super::{DEPTH, Known, MAX_INCOMING};
use crate::Editor;
use crate::memory::constant_step;

/// The most lanes of a constant, or entries of a phi, that are visited.
const MAX_PARTS: usize = 64;
/// How far the values that a phi is given are followed.
const PHI_DEPTH: u32 = 2;
const CACHE_SLOTS: usize = 128;

/// Recent answers. Any edit outdates them all: dropping one flag can change what is known far below it.
#[derive(Default)]
pub(crate) struct KnownCache(OnceCell<Box<[Cell<Entry>; CACHE_SLOTS]>>);

#[derive(Clone, Copy)]
struct Entry {
    id: Option<InstId>,
    depth: u32,
    version: u64,
    known: Known,
}

impl KnownCache {
    #[inline]
    fn slot(&self, id: InstId) -> &Cell<Entry> {
        let empty = |_| Cell::new(Entry { id: None, depth: 0, version: 0, known: Known::nothing(1) });
        &self.0.get_or_init(|| Box::new(std::array::from_fn(empty)))[id.index() % CACHE_SLOTS]
    }
}

impl<'m> Editor<'m> {
    /// What is known of an integer or a pointer, or of a vector of either. `None` for other types and above 128 bits.
    #[inline]
    pub fn known(&self, value: Value) -> Option<Known> {
        self.known_within(value, DEPTH)
    }

    /// The alignment that a pointer is known to have.
    pub fn known_alignment(&self, pointer: Value) -> Align {
        Align::from_log2(self.known(pointer).map_or(0, |known| known.trailing_zeros())).unwrap_or(Align::MAX)
    }

    #[inline]
    pub fn is_nonzero(&self, value: Value) -> bool {
        self.known(value).is_some_and(|known| known.is_nonzero())
    }

    #[inline]
    pub fn folder(&self) -> Folder<'m> {
        Folder::new(self.module, self.id)
    }

    /// An integer constant, or the one in every lane of a vector that is not poison.
    #[inline]
    pub fn uniform_int(&self, value: Value) -> Option<ApInt> {
        let module = self.module;
        match module.constant(value) {
            Some(Constant::Aggregate(ty, lanes)) if ty.is_vector() => {
                let mut lanes = lanes.iter().filter(|&&lane| !module.is_poison(lane));
                let first = lanes.next()?;
                if lanes.all(|lane| lane == first) { module.as_int(*first) } else { None }
            }
            Some(_) => module.as_int(module.splat_lane(value).unwrap_or(value)),
            None => module.as_int(value),
        }
    }

    /// Like [`Self::uniform_int`], read as unsigned.
    #[inline]
    pub fn uniform_bits(&self, value: Value) -> Option<u128> {
        match value.kind() {
            ValueKind::SmallInt { width, value } => Some(value as u128 & low_mask(width)),
            ValueKind::Constant(_) => self.uniform_int(value)?.to_u128(),
            _ => None,
        }
    }

    #[inline(always)]
    fn tracked_width(&self, ty: Type) -> Option<u32> {
        let types = &self.module.types;
        let width = match ty.int_width() {
            Some(width) => width,
            None if types.scalar(ty).is_float() => return None,
            None => types.scalar_bits(ty)?,
        };
        (width <= Known::MAX_WIDTH).then_some(width)
    }

    pub(super) fn known_within(&self, value: Value, depth: u32) -> Option<Known> {
        let id = match value.kind() {
            ValueKind::Local(id) => id,
            ValueKind::SmallInt { width, value } => return Some(Known::constant(width, value as u128)),
            _ => {
                let width = self.tracked_width(self.module.type_of(value))?;
                return Some(self.known_constant(value, width).unwrap_or_else(|| Known::nothing(width)));
            }
        };
        let width = self.tracked_width(self[id].ty)?;
        if self.is_unrepaired(id) {
            return Some(Known::nothing(width));
        }
        if matches!(self[id].op, Op::Load(_)) {
            return Some(self.known_by_metadata(id, width).unwrap_or_else(|| Known::nothing(width)));
        }
        let slot = self.known_cache().slot(id);
        let entry = slot.get();
        if entry.version == self.version() && entry.id == Some(id) && entry.depth >= depth {
            return Some(entry.known);
        }
        let known = self.known_inst(id, width, depth).unwrap_or_else(|| Known::nothing(width));
        // To look deeper would not tell more of these.
        let depth = match self[id].op {
            Op::Param | Op::Alloca(..) => DEPTH,
            Op::Phi if depth > PHI_DEPTH => DEPTH,
            _ => depth,
        };
        slot.set(Entry { id: Some(id), depth, version: self.version(), known });
        Some(known)
    }

    fn known_constant(&self, value: Value, width: u32) -> Option<Known> {
        let module = self.module;
        match module.constant(value) {
            Some(Constant::Int(number)) => Some(Known::constant(width, number.low_u128())),
            Some(Constant::Zero(_)) => Some(Known::constant(width, 0)),
            Some(Constant::Splat(_, lane)) => self.known_within(*lane, 0),
            Some(Constant::Aggregate(_, lanes)) if lanes.len() <= MAX_PARTS => {
                self.known_of_any(lanes.iter().copied(), 0)
            }
            Some(Constant::Expr(expr)) if expr.op == Op::PtrToInt => {
                let pointer = expr.operands[0];
                Some(self.known_address(pointer, self.tracked_width(module.type_of(pointer))?)?.resize(width))
            }
            _ => self.known_address(value, width),
        }
    }

    fn known_address(&self, pointer: Value, width: u32) -> Option<Known> {
        let (folder, types) = (self.folder(), &self.module.types);
        let (base, offset) = folder.address(pointer);
        let global = self.module.global(base.as_global()?);
        let align = match global.kind {
            GlobalKind::Variable(_) => global.align.or_else(|| Some(types.layout(global.value_type)?.align)),
            // Some targets keep a mode in the low bits of a function's address.
            GlobalKind::Function(_) => None,
            _ => return None,
        };
        let inside = offset == 0 || folder.size_of_global(base).is_some_and(|size| (offset as u64) < size);
        let absolute = global.attachments.iter().any(|&(kind, _)| kind == MdKind::ABSOLUTE_SYMBOL);
        let exists = global.linkage != Linkage::ExternWeak && global.address_space == 0 && !absolute;
        let fixed = low_mask(align.unwrap_or_default().log2());
        Some(Known::from_bits(width, fixed & !offset as u128, fixed & offset as u128).nonzero_if(inside && exists))
    }

    /// What holds of each of some values, poison apart.
    fn known_of_any(&self, values: impl Iterator<Item = Value>, depth: u32) -> Option<Known> {
        let mut all: Option<Known> = None;
        for value in values.filter(|&value| !self.module.is_poison(value)) {
            let known = self.known_within(value, depth)?;
            if all.insert(all.map_or(known, |all| all.join(&known))).is_nothing() {
                break;
            }
        }
        all
    }

    fn known_inst(&self, id: InstId, width: u32, depth: u32) -> Option<Known> {
        let (inst, operands) = (&self[id], self.operands(id));
        match inst.op {
            Op::Param => {
                return self.known_by_attributes(id, self.module.attrs.param(self.own_attrs(), id.index()), width);
            }
            Op::Alloca(_, align, _) => {
                return Some(
                    Known::from_bits(width, low_mask(align.log2()), 0).nonzero_if(!self.null_is_valid(inst.ty)),
                );
            }
            Op::Call(_) | Op::Invoke(_) => {
                let declared =
                    self.call_attrs(id, AttrSlot::Result).map(|set| self.known_by_attributes(id, set, width));
                let computed = depth.checked_sub(1).and_then(|depth| self.known_intrinsic(id, width, depth));
                let all = declared.into_iter().chain([self.known_by_metadata(id, width), computed]);
                return all.flatten().reduce(|a, b| a.meet(&b));
            }
            _ => {}
        }
        let depth = depth.checked_sub(1)?;
        let operand = |index: usize| self.known_within(operands[index], depth);
        match inst.op {
            Op::Mul
                if operands[0] == operands[1] && inst.flags.contains(Flags::NSW) && self.is_noundef(operands[0]) =>
            {
                Some(Known::from_bits(width, 1 << (width - 1), 0))
            }
            op if op.is_binary() => Some(operand(0)?.binary(op, inst.flags, &operand(1)?)),
            Op::ZExt | Op::SExt | Op::Trunc | Op::PtrToInt | Op::IntToPtr => {
                Some(operand(0)?.cast(inst.op, inst.flags, width))
            }
            Op::Bitcast => {
                operand(0).or_else(|| self.known_float_bits(operands[0], depth)).filter(|known| known.width == width)
            }
            Op::ExtractElement => operand(0),
            Op::Freeze if self.is_noundef_within(operands[0], depth, true) => operand(0),
            Op::InsertElement | Op::ShuffleVector => self.known_of_any(operands[..2].iter().copied(), depth),
            Op::Select => self.known_select(self.as_select(id)?, depth),
            Op::Phi => self.known_phi(id, width, depth),
            Op::Gep(source) => self.known_gep(id, source, depth),
            Op::ExtractValue if operands[1..] == [self.module.int(Type::I32, 0)] => {
                let call = operands[0].as_local()?;
                let (op, _) = overflow_op(self.intrinsic(call)?)?;
                let &[a, b] = self.args(call) else { return None };
                Some(self.known_within(a, depth)?.binary(op, Flags::empty(), &self.known_within(b, depth)?))
            }
            _ => None,
        }
    }

    /// Whether an object can live at the null of this pointer type.
    pub fn null_is_valid(&self, ty: Type) -> bool {
        self.folder().null_is_valid(self.module.types.scalar(ty).address_space().unwrap_or(0))
    }

    fn known_by_attributes(&self, id: InstId, set: &AttrSet, width: u32) -> Option<Known> {
        if let Some((first, end)) = set.range() {
            return Some(half_open(width, first, end));
        }
        let points_to_object = [AttrKind::Dereferenceable, AttrKind::ByVal].into_iter().any(|kind| set.has(kind));
        let nonnull = set.has(AttrKind::NonNull) || points_to_object && !self.null_is_valid(self[id].ty);
        let zeros = set.int(AttrKind::Align).map_or(0, |bytes| bytes.saturating_sub(1));
        (nonnull || zeros != 0).then(|| Known::from_bits(width, zeros.into(), 0).nonzero_if(nonnull))
    }

    fn known_by_metadata(&self, id: InstId, width: u32) -> Option<Known> {
        if ![MdKind::NONNULL, MdKind::ALIGN, MdKind::RANGE].into_iter().any(|kind| self.notes.may_have(kind)) {
            return None;
        }
        let metadata = &self.module.metadata;
        let facts = self.notes.attachments(id).filter_map(|(kind, node)| {
            let number = |index| self.module.as_int(metadata.value(metadata.node(node)?.operand(index)?)?);
            match kind {
                MdKind::NONNULL => Some(Known::nothing(width).nonzero_if(true)),
                MdKind::ALIGN => Some(Known::from_bits(width, low_mask(number(0)?.trailing_zeros().min(32)), 0)),
                MdKind::RANGE => {
                    let pair = |index| Some(half_open(width, &number(2 * index)?, &number(2 * index + 1)?));
                    let count = metadata.node(node)?.fields.len() / 2;
                    if count > MAX_PARTS {
                        return None;
                    }
                    (1..count).try_fold(pair(0)?, |all, index| Some(all.join(&pair(index)?)))
                }
                _ => None,
            }
        });
        facts.reduce(|a, b| a.meet(&b))
    }

    fn known_intrinsic(&self, id: InstId, width: u32, depth: u32) -> Option<Known> {
        use Intrinsic::*;
        let (intrinsic, args) = (self.intrinsic(id)?, self.args(id));
        let arg = |index: usize| self.known_within(*args.get(index)?, depth);
        match intrinsic {
            Scmp | Ucmp => Some(Known::from_interval(width, low_mask(width), 1)),
            Vscale => {
                let Some(range) = self.module.attrs.function(self.own_attrs()).int(AttrKind::VScaleRange) else {
                    return Some(Known::nothing(width).nonzero_if(true));
                };
                let (least, most) = (u128::from(range >> 32), u128::from(range as u32));
                (most != 0 && most <= low_mask(width)).then(|| Known::from_interval(width, least, most))
            }
            Ptrmask => Some(arg(0)?.binary(Op::And, Flags::empty(), &arg(1).filter(|mask| mask.width == width)?)),
            Expect | VectorReverse => arg(0),
            _ if matches!(reduction_step(intrinsic), Some(Err(_))) => arg(0),
            VectorReduceAnd | VectorReduceOr => arg(0).map(|lanes| Known::from_bits(width, lanes.zeros, lanes.ones)),
            Umin | Umax | Smin | Smax | Abs | Ctpop | Ctlz | Cttz | Bswap | Bitreverse | Fshl | Fshr | UaddSat
            | UsubSat | SaddSat | SsubSat => {
                let known: SmallVec<[Known; 3]> = (0..args.len()).map(arg).collect::<Option<_>>()?;
                let (first, rest) = known.split_first()?;
                let rotates = matches!(intrinsic, Fshl | Fshr) && args.first() == args.get(1);
                Some(first.intrinsic(intrinsic, rest).nonzero_if(rotates && first.is_nonzero()))
            }
            _ => None,
        }
    }

    fn known_select(&self, Select { condition, if_true, if_false }: Select, depth: u32) -> Option<Known> {
        let arm = |value: Value, truth: bool| {
            let known = self.known_within(value, depth)?;
            let narrowed = self.narrowed(value, known, condition, truth, depth.min(1));
            // The comparison and the arm can see an undef as two different numbers.
            Some(if narrowed != known && self.is_noundef(value) { narrowed } else { known })
        };
        Some(arm(if_false, false).filter(|known| !known.is_nothing())?.join(&arm(if_true, true)?))
    }

    fn known_phi(&self, phi: InstId, width: u32, depth: u32) -> Option<Known> {
        let entries = self.as_phi(phi)?;
        let values = entries.values().filter(|&value| value != phi.into());
        if entries.entry_count() > MAX_PARTS
            || self.may_bring_unrepaired(phi)
            || values.clone().filter(|value| !value.is_constant()).count() > MAX_INCOMING
        {
            return None;
        }
        let depth = depth.min(PHI_DEPTH);
        if entries.entry_count() == 2 {
            let (a, b) = (entries.value(0), entries.value(1));
            for (start, next) in [(a, b), (b, a)] {
                if let Some(next) = next.as_local().filter(|&next| self.operands(next).first() == Some(&phi.into()))
                    && let Some(known) = self.known_recurrence(start, next, width, depth)
                {
                    return Some(known);
                }
            }
        }
        // A choice between the phi and something else brings only that something.
        let brought = |value: Value| match value.as_local().and_then(|id| self.as_select(id)) {
            Some(Select { if_true, if_false, .. }) if if_true == phi.into() => if_false,
            Some(Select { if_true, if_false, .. }) if if_false == phi.into() => if_true,
            _ => value,
        };
        self.known_of_any(values.map(brought), depth)
    }

    /// What holds all along a sequence in which `next` makes each value from the one before.
    fn known_recurrence(&self, start: Value, next: InstId, width: u32, depth: u32) -> Option<Known> {
        use ir::IntPredicate::*;
        let (op, flags) = (self[next].op, self[next].flags);
        if !op.is_binary() {
            return None;
        }
        let (start, step) = (self.known_within(start, depth)?, self.known_within(self.rhs(next), depth)?);
        let zeros = match op {
            Op::Add | Op::Sub | Op::Or | Op::Xor => start.trailing_zeros().min(step.trailing_zeros()),
            Op::Mul | Op::Shl | Op::And => start.trailing_zeros(),
            _ => 0,
        };
        let (unsigned, signed) = (flags.contains(Flags::NUW), flags.contains(Flags::NSW));
        let directions = [
            (Uge, op == Op::Or || unsigned && matches!(op, Op::Add | Op::Shl)),
            (Ule, matches!(op, Op::LShr | Op::UDiv | Op::URem | Op::And) || unsigned && op == Op::Sub),
            (Sge, signed && op == Op::Add && step.is_nonnegative()),
            (Sle, signed && (op == Op::Add && step.is_negative() || op == Op::Sub && step.is_nonnegative())),
        ];
        let holding = directions.into_iter().filter(|direction| direction.1);
        let known =
            holding.fold(Known::from_bits(width, low_mask(zeros), 0), |all, (order, _)| all.given(order, &start));
        let stepped = self.known_within(next.into(), depth.min(1))?;
        Some(known.meet(&start.join(&stepped)))
    }

    fn known_gep(&self, id: InstId, source: Type, depth: u32) -> Option<Known> {
        let flags = self[id].flags;
        let base = self.known_within(self.gep_base(id), depth)?;
        let mut aligned = base.trailing_zeros();
        for step in gep_steps(self.module, source, self.gep_indices(id)) {
            aligned = aligned.min(match step {
                _ if aligned == 0 => break,
                GepStep::Offset(offset) => offset.trailing_zeros(),
                GepStep::Scaled(index, size) => {
                    size.trailing_zeros() + self.known_within(index, depth).map_or(0, |known| known.trailing_zeros())
                }
                GepStep::Unknown => 0,
            });
        }
        let stays_nonnull =
            flags.contains(Flags::NUW) || flags.contains(Flags::INBOUNDS) && !self.null_is_valid(self[id].ty);
        // A step away from null is not in bounds, and without wrapping it does not end there either.
        let is_nonnull = stays_nonnull && (base.is_nonzero() || constant_step(self, id).is_some_and(|step| step != 0));
        Some(Known::from_bits(base.width, low_mask(aligned), 0).nonzero_if(is_nonnull))
    }

    /// Whether an integer is a power of two or zero.
    pub fn has_at_most_one_bit(&self, value: Value) -> bool {
        self.one_bit_within(value, DEPTH / 2)
            || self.known(value).is_some_and(|known| known.possible().count_ones() <= 1)
    }

    fn one_bit_within(&self, value: Value, depth: u32) -> bool {
        let Some((id, op)) = self.def(value) else {
            let single = |lane| self.uniform_int(lane).is_some_and(|number| number.count_ones() <= 1);
            return match self.module.constant(value) {
                Some(Constant::Aggregate(_, lanes)) => {
                    lanes.iter().all(|&lane| single(lane) || self.module.is_poison(lane))
                }
                _ => single(value),
            };
        };
        let operands = self.operands(id);
        let single = |value: Value| depth > 0 && self.one_bit_within(value, depth - 1);
        let negates = |negation: Value, of: Value| {
            matches!(self.def(negation), Some((sub, Op::Sub))
                if self.module.is_zero(self.lhs(sub)) && self.rhs(sub) == of)
        };
        match (op, operands) {
            (Op::Shl | Op::LShr | Op::ZExt | Op::Trunc, _) => single(operands[0]),
            (Op::UDiv, _) => self[id].flags.contains(Flags::EXACT) && single(operands[0]),
            (Op::And, &[a, b]) => single(a) || single(b) || (negates(a, b) || negates(b, a)) && self.is_noundef(a),
            (Op::Mul, &[a, b]) | (Op::Select, &[_, a, b]) | (Op::Phi, &[a, _, b, _]) => single(a) && single(b),
            (Op::Call(_), _) => match (self.intrinsic(id), self.args(id)) {
                (Some(Intrinsic::Umin | Intrinsic::Umax | Intrinsic::Smin | Intrinsic::Smax), &[a, b]) => {
                    single(a) && single(b)
                }
                (Some(Intrinsic::Bswap | Intrinsic::Bitreverse), &[a]) => single(a),
                _ => false,
            },
            _ => false,
        }
    }
}

/// The numbers from `first` up to but not including `end`.
fn half_open(width: u32, first: &ApInt, end: &ApInt) -> Known {
    Known::from_interval(width, first.low_u128() & low_mask(width), end.low_u128().wrapping_sub(1) & low_mask(width))
}
