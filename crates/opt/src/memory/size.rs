//! The sizes of objects, and `llvm.objectsize`, on which `_FORTIFY_SOURCE` rests: how many bytes follow a pointer.
//!
//! A pointer is traced back to where its objects are made. Each query visits a capped number of values.

use ir::attribute::AttrSlot;
use ir::fold::{GepStep, gep_steps};
use ir::view::Select;
use ir::{AttrKind, Builder, Id, InstId, IntPredicate, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::is_marker;
use crate::Editor;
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
    let left = Query::of(ed, call).bytes_left(ed)?;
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
    let query = Query::of(ed, call);
    if query.may_compute
        && let Some(sources) = query.sources(ed)
    {
        return query.compute(ed, call, sources);
    }
    let bound = query.bytes_left(ed).map(|left| if query.wants_least { left.least } else { left.most });
    let unknown = ed.module.int(ed[call].ty, if query.wants_least { 0 } else { -1 });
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
    if let Some(packed) = ed.call_attrs(call, AttrSlot::Function).iter().find_map(|set| set.int(AttrKind::AllocSize)) {
        // The high half names the argument that is a size, and the low half the one that is a count, if any is.
        let size = *args.get((packed >> 32) as usize)?;
        return match packed as u32 {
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
            if let Some(branch) = ed.as_branch(id)
                && let Some((test, Op::ICmp(predicate))) = ed.def(branch.condition)
                && predicate == if branch.if_true == block { IntPredicate::Eq } else { IntPredicate::Ne }
                && ed.module.is_zero(ed.rhs(test))
            {
                zeros.push(ed.lhs(test));
            }
        }
        if ed.may_write(id) && !is_marker(ed, id) {
            break;
        }
    }
    match (ed.library_function(id)?, ed.args(id)) {
        (Library::PosixMemalign, &[result, _, size])
            if result == ed.accessed_pointer(load) && zeros.contains(&id.into()) =>
        {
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

/// The arguments of `llvm.objectsize`.
#[derive(Clone, Copy)]
struct Query {
    pointer: Value,
    wants_least: bool,
    null_is_unknown: bool,
    may_compute: bool,
}

impl Query {
    fn of(ed: &Editor<'_>, call: InstId) -> Self {
        let [wants_least, null_is_unknown, may_compute] = [1, 2, 3].map(|arg| ed.arg(call, arg) == Value::TRUE);
        Self { pointer: ed.arg(call, 0), wants_least, null_is_unknown, may_compute }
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
            Op::IntToPtr if let Some((cast, Op::PtrToInt)) = ed.def(ed.only_operand(id)) => {
                let original = ed.only_operand(cast);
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
impl Query {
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
                let mut span = self.span(ed, ed.gep_base(id), visits)?;
                for step in gep_steps(ed.module, element, ed.gep_indices(id)) {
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
                let spans = ed.arms(id).map(|value| self.span(ed, value, visits));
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
            Some((id, Op::SExt)) => Self::of(ed, ed.only_operand(id), visits),
            Some((id, Op::ZExt)) if ed.ty(ed.only_operand(id)) == Type::I1 => Some(Self { least: 0, most: 1 }),
            Some((id, Op::ZExt)) => Self::of(ed, ed.only_operand(id), visits).filter(|bounds| bounds.least >= 0),
            Some((id, Op::Phi | Op::Select)) => {
                let each = ed.arms(id).map(|value| Self::of(ed, value, visits));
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
    /// Of the pointers that have no position yet.
    sources: FxHashMap<Value, Source>,
    positions: FxHashMap<Value, Position>,
    /// Each phi of pointers, with those of sizes and of offsets that still lack their entries.
    unfilled: Vec<(InstId, [InstId; 2])>,
}

/// Answers that are computed at run time.
impl Query {
    /// Where each pointer on the way comes from, if every object that they may point into has a size.
    fn sources(self, ed: &Editor<'_>) -> Option<FxHashMap<Value, Source>> {
        let (mut pending, mut sources) = (vec![self.pointer], FxHashMap::default());
        while let Some(pointer) = pending.pop() {
            if sources.contains_key(&pointer) {
                continue;
            }
            let source = self.source(ed, pointer)?;
            match source {
                _ if sources.len() == MAX_VISITS => return None,
                Source::Object(..) => {}
                Source::Step(id, element) => {
                    if gep_steps(ed.module, element, ed.gep_indices(id)).any(|step| step == GepStep::Unknown) {
                        return None;
                    }
                    pending.push(ed.gep_base(id));
                }
                Source::Choice(id) => pending.extend(ed.arms(id)),
                Source::Same(pointer) => pending.push(pointer),
            }
            sources.insert(pointer, source);
        }
        Some(sources)
    }

    fn compute(self, ed: &mut Editor<'_>, call: InstId, sources: FxHashMap<Value, Source>) -> Value {
        let mut trace = Trace { sources, ..Trace::default() };
        let Position { size, offset } = self.position(ed, self.pointer, &mut trace);
        while let Some((phi, [size, offset])) = trace.unfilled.pop() {
            for (pointer, source) in ed.incoming(phi).collect::<SmallVec<[_; 4]>>() {
                let arriving = self.position(ed, pointer, &mut trace);
                ed.push_operands(size, &[arriving.size, source.into()]);
                ed.push_operands(offset, &[arriving.offset, source.into()]);
            }
        }
        let ty = ed[call].ty;
        let b = ed.before(call);
        let left = b.sub(size, offset);
        // A negative offset counts as a large one.
        let is_outside = b.icmp(IntPredicate::Ult, size, offset);
        b.zext(b.select(is_outside, b.like(size, 0), left), ty)
    }

    fn position(self, ed: &mut Editor<'_>, pointer: Value, trace: &mut Trace) -> Position {
        if let Some(&position) = trace.positions.get(&pointer) {
            return position;
        }
        let (module, ty) = (ed.module, ed.offset_type(self.pointer));
        // In unreachable code, a value may depend on itself with no phi between.
        trace.positions.insert(pointer, Position { size: module.poison(ty), offset: module.poison(ty) });
        let position = match trace.sources.remove(&pointer).expect("the pointer has been traced") {
            Source::Object(Size { unit, factors }, offset) => {
                let mut size = module.int(ty, unit as i64);
                for factor in factors {
                    let next = pointer.as_local().expect("only an instruction makes an object of variable size");
                    let b = ed.before(next);
                    size = b.mul(b.zext(factor, ty), size);
                }
                Position { size, offset: module.int(ty, offset) }
            }
            Source::Step(id, element) => {
                let mut position = self.position(ed, ed.gep_base(id), trace);
                for step in gep_steps(module, element, ed.gep_indices(id)).collect::<SmallVec<[_; 2]>>() {
                    let b = ed.before(id);
                    position.offset = b.add(position.offset, step_bytes(&b, step, ty));
                }
                position
            }
            Source::Choice(id) if let Some(Select { condition, if_true, if_false }) = ed.as_select(id) => {
                let [yes, no] = [if_true, if_false].map(|arm| self.position(ed, arm, trace));
                let b = ed.before(id);
                Position {
                    size: b.select(condition, yes.size, no.size),
                    offset: b.select(condition, yes.offset, no.offset),
                }
            }
            Source::Choice(phi) => {
                let size = ed.insert_phi(ed.block(phi), ty, &[]);
                let offset = ed.insert_phi(ed.block(phi), ty, &[]);
                trace.unfilled.push((phi, [size, offset]));
                Position { size: size.into(), offset: offset.into() }
            }
            Source::Same(pointer) => self.position(ed, pointer, trace),
        };
        trace.positions.insert(pointer, position);
        position
    }
}

/// What one index of a `getelementptr` adds to its base.
fn step_bytes(b: &impl Builder, step: GepStep, ty: Type) -> Value {
    match step {
        GepStep::Offset(offset) => b.module().int(ty, offset),
        GepStep::Scaled(index, size) => b.mul(b.sext(index, ty), b.module().int(ty, size as i64)),
        GepStep::Unknown => unreachable!("a step over a scalable type is not traceable"),
    }
}
