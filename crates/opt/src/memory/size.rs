//! The sizes of objects, and `llvm.objectsize`, on which `_FORTIFY_SOURCE` rests: how many bytes follow a pointer.
//!
//! A pointer is traced back to where its objects are made. Each question visits a capped number of values.

use ir::attribute::AttrSlot;
use ir::fold::{GepStep, gep_steps};
use ir::{AttrKind, Id, InstId, IntPredicate, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::is_marker;
use crate::Editor;
use crate::control::as_branch;
use crate::library::Library;

const MAX_VISITS: usize = 256;
/// How many instructions before a load are searched for the `posix_memalign` that answers it.
const MAX_SCAN: usize = 64;

/// An object of `unit` bytes times each of `factors`, which are unsigned.
struct Size {
    unit: u64,
    factors: SmallVec<[Value; 2]>,
}

/// Where a pointer comes from.
enum Source {
    /// It lies this far into an object.
    Object(Size, i64),
    /// A `getelementptr`.
    Step(InstId, Type),
    /// A phi or a select.
    Choice(InstId),
    Same(Value),
}

/// The least and the greatest that a number can be.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Bounds {
    least: i128,
    most: i128,
}

/// How many bytes of its object lie before a pointer, and how many after. One is negative if it points outside.
#[derive(Clone, Copy)]
struct Span {
    before: Bounds,
    after: Bounds,
}

/// The size of the object that `base` is the start of.
pub fn object_size(ed: &Editor<'_>, base: Value) -> Option<u64> {
    let Size { unit, factors } = size_of_object(ed, base)?;
    factors.iter().try_fold(unit, |size, &factor| size.checked_mul(ed.module.as_u64(factor)?))
}

/// The answer to `llvm.objectsize`, if it is a constant that inlining and folding cannot improve.
pub fn exact_bytes_left(ed: &Editor<'_>, call: InstId) -> Option<Value> {
    let left = Question::of(ed, call).bytes_left(ed)?;
    if left.least != left.most {
        return None;
    }
    as_answer(ed, call, left.most)
}

/// The best answer to `llvm.objectsize` that there is now, computed at run time if the call allows that.
pub fn bytes_left(ed: &mut Editor<'_>, call: InstId) -> Value {
    if let Some(exact) = exact_bytes_left(ed, call) {
        return exact;
    }
    let question = Question::of(ed, call);
    if question.may_compute && question.is_traceable(ed) {
        return question.compute(ed, call);
    }
    let bound = question.bytes_left(ed).map(|left| if question.wants_least { left.least } else { left.most });
    let unknown = ed.module.int(ed[call].ty, if question.wants_least { 0 } else { -1 });
    bound.and_then(|bound| as_answer(ed, call, bound)).unwrap_or(unknown)
}

fn as_answer(ed: &Editor<'_>, call: InstId, bytes: i128) -> Option<Value> {
    let bytes = i64::try_from(bytes).ok()?;
    if 64 - bytes.leading_zeros() > ed[call].ty.int_width()? {
        return None;
    }
    Some(ed.module.int(ed[call].ty, bytes))
}

fn size_of_object(ed: &Editor<'_>, base: Value) -> Option<Size> {
    let module = ed.module;
    let size_of = |ty| module.types.layout(ty).filter(|layout| !layout.scalable).map(|layout| layout.size);
    match ed.def(base) {
        Some((id, Op::Alloca(ty, ..))) => Some(Size { unit: size_of(ty)?, factors: ed.operands(id).into() }),
        Some((id, Op::Param)) => {
            size_of(module.attrs.param(ed.own_attrs(), id.index()).ty(AttrKind::ByVal)?).map(Size::fixed)
        }
        Some((id, Op::Call(_) | Op::Invoke(_))) => size_of_allocation(ed, id),
        Some(_) => None,
        None => {
            let id = base.as_global()?;
            if module.global(id).is_declaration() || module.is_replaceable(id) {
                return None;
            }
            ed.folder().size_of_global(base).map(Size::fixed)
        }
    }
}

fn size_of_allocation(ed: &Editor<'_>, call: InstId) -> Option<Size> {
    let args = ed.args(call);
    let product = |factors: &[Value]| Some(Size { unit: 1, factors: factors.into() });
    if let Some(places) = ed.call_attrs(call, AttrSlot::Function).iter().find_map(|set| set.int(AttrKind::AllocSize)) {
        let size = *args.get((places >> 32) as usize)?;
        return match places as u32 {
            u32::MAX => product(&[size]),
            count => product(&[size, *args.get(count as usize)?]),
        };
    }
    match (ed.library_function(call)?, args) {
        (Library::Malloc | Library::New | Library::Calloc, _) => product(args),
        (Library::Realloc, [_, factors @ ..]) => product(factors),
        (Library::Strdup, &[text, ref limit @ ..]) => {
            let limit = limit.first().map_or(Some(u64::MAX), |&limit| ed.module.as_u64(limit))?;
            Some(Size::fixed(limit.min(ed.text_at(text)?.len() as u64) + 1))
        }
        _ => None,
    }
}

/// The size of the block that a load reads the address of, just after `posix_memalign` has succeeded.
fn size_of_aligned_block(ed: &Editor<'_>, load: InstId) -> Option<Size> {
    let mut zeros = SmallVec::<[Value; 2]>::new();
    let mut id = load;
    for _ in 0..MAX_SCAN {
        if let Some(earlier) = ed.prev(id) {
            id = earlier;
        } else {
            let block = ed.block(id);
            id = ed.terminator(ed.only_predecessor(block)?);
            if let Some((condition, [yes, _])) = as_branch(ed, id)
                && let Some((test, Op::ICmp(predicate))) = ed.def(condition)
                && predicate == if yes == block { IntPredicate::Eq } else { IntPredicate::Ne }
                && ed.module.is_zero(ed.operand(test, 1))
            {
                zeros.push(ed.operand(test, 0));
            }
        }
        if ed.may_write(id) && !is_marker(ed, id) {
            break;
        }
    }
    match (ed.library_function(id)?, ed.args(id)) {
        (Library::PosixMemalign, &[place, _, size]) if place == ed.operand(load, 0) && zeros.contains(&id.into()) => {
            Some(Size { unit: 1, factors: [size][..].into() })
        }
        _ => None,
    }
}

impl Size {
    fn fixed(bytes: u64) -> Self {
        Self { unit: bytes, factors: SmallVec::new() }
    }
}

/// The values that a phi or a select chooses from.
fn alternatives(ed: &Editor<'_>, choice: InstId) -> SmallVec<[Value; 4]> {
    match ed[choice].op {
        Op::Phi => ed.incoming(choice).map(|(value, _)| value).collect(),
        _ => ed.operands(choice)[1..].into(),
    }
}

/// The arguments of `llvm.objectsize`.
#[derive(Clone, Copy)]
struct Question {
    pointer: Value,
    wants_least: bool,
    null_is_unknown: bool,
    may_compute: bool,
}

impl Question {
    fn of(ed: &Editor<'_>, call: InstId) -> Self {
        let [wants_least, null_is_unknown, may_compute] = [2, 3, 4].map(|index| ed.operand(call, index) == Value::TRUE);
        Self { pointer: ed.operand(call, 1), wants_least, null_is_unknown, may_compute }
    }

    fn source(self, ed: &Editor<'_>, pointer: Value) -> Option<Source> {
        let whole = |size: Option<Size>| Some(Source::Object(size?, 0));
        let Some((id, op)) = ed.def(pointer) else {
            let (base, offset) = ed.folder().object_address(pointer);
            let is_nothing = ed.module.is_undef_or_poison(base) || (base == Value::NULL && !self.null_is_unknown);
            let size = if is_nothing { Size::fixed(0) } else { size_of_object(ed, base)? };
            return Some(Source::Object(size, offset));
        };
        match op {
            Op::Gep(element) => Some(Source::Step(id, element)),
            Op::Phi | Op::Select => Some(Source::Choice(id)),
            Op::IntToPtr if let Some((cast, Op::PtrToInt)) = ed.def(ed.operand(id, 0)) => {
                let original = ed.operand(cast, 0);
                (ed.ty(original) == ed[id].ty && ed[cast].ty == ed.offset_type(original))
                    .then_some(Source::Same(original))
            }
            Op::Load(_) if ed.is_simple(id) => whole(size_of_aligned_block(ed, id)),
            Op::Param if let Some(ty) = ed.module.attrs.param(ed.own_attrs(), id.index()).ty(AttrKind::StructRet) => {
                whole(Some(Size::fixed(ed.module.types.size_of(ty))))
            }
            _ if let Some(same) = ed.passed_pointer(id) => Some(Source::Same(same)),
            _ => whole(size_of_object(ed, pointer)),
        }
    }
}

/// Answers that are constants.
impl Question {
    fn bytes_left(self, ed: &Editor<'_>) -> Option<Bounds> {
        let Span { before, after } = self.span(ed, self.pointer, &mut { MAX_VISITS })?;
        let left = |before: i128, after: i128| if before < 0 { 0 } else { after.max(0) };
        Some(Bounds { least: left(before.least, after.least), most: left(before.most, after.most) })
    }

    /// A cycle of phis uses up the visits, and so has no answer.
    fn span(self, ed: &Editor<'_>, pointer: Value, visits: &mut usize) -> Option<Span> {
        *visits = visits.checked_sub(1)?;
        match self.source(ed, pointer)? {
            Source::Object(Size { unit, factors }, offset) => {
                let mut size = Bounds::exactly(unit.into());
                for factor in factors {
                    size = size.times(Bounds::of(ed, factor, visits).filter(|bounds| bounds.least >= 0)?)?;
                }
                Span { before: Bounds::exactly(0), after: size }.advanced(Bounds::exactly(offset.into()))
            }
            Source::Step(id, element) => {
                let mut span = self.span(ed, ed.operand(id, 0), visits)?;
                for step in gep_steps(ed.module, element, &ed.operands(id)[1..]) {
                    span = span.advanced(match step {
                        GepStep::Offset(offset) => Bounds::exactly(offset.into()),
                        GepStep::Scaled(index, by) => {
                            Bounds::of(ed, index, visits)?.times(Bounds::exactly(by.into()))?
                        }
                        GepStep::Unknown => return None,
                    })?;
                }
                Some(span)
            }
            Source::Choice(id) => {
                let spans = alternatives(ed, id).into_iter().map(|value| self.span(ed, value, visits));
                let either = |a: Span, b: Span| Span { before: a.before.or(b.before), after: a.after.or(b.after) };
                spans.collect::<Option<SmallVec<[_; 2]>>>()?.into_iter().reduce(either)
            }
            Source::Same(pointer) => self.span(ed, pointer, visits),
        }
    }
}

impl Span {
    fn advanced(self, offset: Bounds) -> Option<Self> {
        let back = Bounds { least: -offset.most, most: -offset.least };
        Some(Self { before: self.before.plus(offset)?, after: self.after.plus(back)? })
    }
}

impl Bounds {
    fn exactly(number: i128) -> Self {
        Self { least: number, most: number }
    }

    /// Those of a signed integer that is one of a few constants.
    fn of(ed: &Editor<'_>, value: Value, visits: &mut usize) -> Option<Self> {
        *visits = visits.checked_sub(1)?;
        match ed.def(value) {
            None => Some(Self::exactly(ed.module.as_i64(value)?.into())),
            Some((id, Op::SExt)) => Self::of(ed, ed.operand(id, 0), visits),
            Some((id, Op::ZExt)) if ed.ty(ed.operand(id, 0)) == Type::I1 => Some(Self { least: 0, most: 1 }),
            Some((id, Op::ZExt)) => Self::of(ed, ed.operand(id, 0), visits).filter(|bounds| bounds.least >= 0),
            Some((id, Op::Phi | Op::Select)) => {
                let each = alternatives(ed, id).into_iter().map(|value| Self::of(ed, value, visits));
                each.collect::<Option<SmallVec<[_; 2]>>>()?.into_iter().reduce(Self::or)
            }
            Some(_) => None,
        }
    }

    fn or(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    fn plus(self, other: Self) -> Option<Self> {
        Self { least: self.least + other.least, most: self.most + other.most }.unless_it_wraps()
    }

    /// `other` is not negative.
    fn times(self, other: Self) -> Option<Self> {
        let least = self.least.checked_mul(if self.least < 0 { other.most } else { other.least })?;
        let most = self.most.checked_mul(if self.most < 0 { other.least } else { other.most })?;
        Self { least, most }.unless_it_wraps()
    }

    fn unless_it_wraps(self) -> Option<Self> {
        (i64::try_from(self.least).is_ok() && i64::try_from(self.most).is_ok()).then_some(self)
    }
}

/// The size of a pointer's object and its offset in it, as values that are defined wherever the pointer is.
#[derive(Clone, Copy)]
struct Position {
    size: Value,
    offset: Value,
}

#[derive(Default)]
struct Trace {
    positions: FxHashMap<Value, Position>,
    /// Each phi of pointers, with those of sizes and of offsets that still lack their entries.
    unfilled: Vec<(InstId, [InstId; 2])>,
}

/// Answers that are computed at run time.
impl Question {
    /// Whether every object that the pointer may point into has a size.
    fn is_traceable(self, ed: &Editor<'_>) -> bool {
        let (mut pending, mut seen) = (vec![self.pointer], FxHashSet::default());
        while let Some(pointer) = pending.pop() {
            if !seen.insert(pointer) {
                continue;
            }
            match self.source(ed, pointer) {
                _ if seen.len() > MAX_VISITS => return false,
                None => return false,
                Some(Source::Object(..)) => {}
                Some(Source::Step(id, element)) => {
                    if gep_steps(ed.module, element, &ed.operands(id)[1..]).any(|step| step == GepStep::Unknown) {
                        return false;
                    }
                    pending.push(ed.operand(id, 0));
                }
                Some(Source::Choice(id)) => pending.extend(alternatives(ed, id)),
                Some(Source::Same(pointer)) => pending.push(pointer),
            }
        }
        true
    }

    fn compute(self, ed: &mut Editor<'_>, call: InstId) -> Value {
        let mut trace = Trace::default();
        let Position { size, offset } = self.position(ed, self.pointer, &mut trace);
        while let Some((phi, [size, offset])) = trace.unfilled.pop() {
            for (pointer, source) in ed.incoming(phi).collect::<SmallVec<[_; 4]>>() {
                let arriving = self.position(ed, pointer, &mut trace);
                ed.push_operands(size, &[arriving.size, source.into()]);
                ed.push_operands(offset, &[arriving.offset, source.into()]);
            }
        }
        let left = ed.new_binary(call, Op::Sub, size, offset);
        // A negative offset counts as a large one.
        let is_outside = ed.new_compare(call, IntPredicate::Ult, size, offset);
        let left = ed.new_select(call, is_outside, ed.module.zero(ed.ty(size)), left);
        ed.new_resize(call, left, ed[call].ty)
    }

    fn position(self, ed: &mut Editor<'_>, pointer: Value, trace: &mut Trace) -> Position {
        if let Some(&position) = trace.positions.get(&pointer) {
            return position;
        }
        let (module, ty) = (ed.module, ed.offset_type(self.pointer));
        // In unreachable code, a value may depend on itself with no phi between.
        trace.positions.insert(pointer, Position { size: module.poison(ty), offset: module.poison(ty) });
        let position = match self.source(ed, pointer).expect("the pointer is traceable") {
            Source::Object(Size { unit, factors }, offset) => {
                let mut size = module.int(ty, unit as i64);
                for factor in factors {
                    let next = pointer.as_local().expect("only an instruction makes an object of variable size");
                    let factor = ed.new_resize(next, factor, ty);
                    size = ed.new_binary(next, Op::Mul, factor, size);
                }
                Position { size, offset: module.int(ty, offset) }
            }
            Source::Step(id, element) => {
                let mut position = self.position(ed, ed.operand(id, 0), trace);
                for step in gep_steps(module, element, &ed.operands(id)[1..]).collect::<SmallVec<[_; 2]>>() {
                    let bytes = step_bytes(ed, id, step, ty);
                    position.offset = ed.new_binary(id, Op::Add, position.offset, bytes);
                }
                position
            }
            Source::Choice(phi) if ed[phi].op == Op::Phi => {
                let [size, offset] = [(); 2].map(|()| ed.insert_phi(ed.block(phi), ty, &[]));
                trace.unfilled.push((phi, [size, offset]));
                Position { size: size.into(), offset: offset.into() }
            }
            Source::Choice(select) => {
                let [yes, no] = [1, 2].map(|index| self.position(ed, ed.operand(select, index), trace));
                let condition = ed.operand(select, 0);
                let size = ed.new_select(select, condition, yes.size, no.size);
                Position { size, offset: ed.new_select(select, condition, yes.offset, no.offset) }
            }
            Source::Same(pointer) => self.position(ed, pointer, trace),
        };
        trace.positions.insert(pointer, position);
        position
    }
}

/// What one index of a `getelementptr` adds to its base.
fn step_bytes(ed: &mut Editor<'_>, next: InstId, step: GepStep, ty: Type) -> Value {
    match step {
        GepStep::Offset(offset) => ed.module.int(ty, offset),
        GepStep::Scaled(index, size) => {
            let op = if ed.ty(index).int_width() < ty.int_width() { Op::SExt } else { Op::Trunc };
            let index = ed.new_cast(next, op, index, ty);
            ed.new_binary(next, Op::Mul, index, ed.module.int(ty, size as i64))
        }
        GepStep::Unknown => unreachable!("a step over a scalable type is not traceable"),
    }
}
