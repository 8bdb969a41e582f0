//! Loop idioms: what a loop stores over a whole range becomes one `memset`, `memcpy` or `memmove` ahead of it.
//!
//! The loop must run to its count, so that nothing can see the range half written, and nothing else in it may touch the
//! range. What is left of the loop is often idle.
//!
//! Needs the loops and the dominator tree, and keeps both. Only small innermost loops are visited.

use ir::attribute::Access as Ways;
use ir::{InstId, Intrinsic, Op, ScopeSet, Type, Value};
use smallvec::SmallVec;

use super::model::{Count, Model, Sum};
use super::{Canonical, Loops};
use crate::memory::{Alias, Location, Transfer, access_size, holds_opaque_pointer};
use crate::{Editor, Pass};

const MAX_BLOCKS: usize = 8;
const MAX_ACCESSES: usize = 32;

#[derive(Default)]
pub struct Idioms {
    alias: Alias,
}

/// An instruction that writes some bytes in each iteration, or several that write neighbouring ones.
struct Write {
    /// The writes, and the loads that they copy.
    insts: SmallVec<[InstId; 2]>,
    target: Place,
    size: u64,
    source: Source,
}

/// An address that moves by a constant.
#[derive(Clone, Copy)]
struct Place {
    pointer: Value,
    base: Value,
    offset: Sum,
    stride: i64,
}

#[derive(Clone, Copy)]
enum Source {
    Byte(Value),
    Memory(Place),
}

impl Idioms {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let Some(loops) = Loops::with_preheaders(ed) else { return };
        self.alias.reset(ed);
        for this in loops.all().filter(|this| this.blocks().len() <= MAX_BLOCKS && this.is_innermost()) {
            if let Some(this) = this.canonical_if_due(ed) {
                self.visit(ed, this);
            }
        }
    }

    fn visit(&mut self, ed: &mut Editor<'_>, this: Canonical<'_>) {
        let touches_memory = |&id: &InstId| !ed[id].op.is_pure() && (ed.may_read(id) || ed.may_write(id));
        let mut accesses: SmallVec<[_; 8]> = this.insts(ed).filter(touches_memory).take(MAX_ACCESSES + 1).collect();
        if accesses.len() > MAX_ACCESSES || !accesses.iter().any(|&id| may_be_idiom(ed, this, id)) {
            return;
        }
        let model = &mut Model::new(ed, this);
        let Some((test, count)) = model.only_count().filter(|_| model.runs_through) else { return };
        if ed.block(test.exit.user) != this.latch {
            return;
        }
        let mut writes = Vec::<Write>::new();
        for &id in accesses.iter().filter(|&&id| this.always_runs(ed.block(id))) {
            if let Some(write) = Write::of(ed, model, id)
                && !writes.iter_mut().any(|earlier| earlier.absorb(&write))
            {
                writes.push(write);
            }
        }
        for write in writes.iter().filter(|write| write.size == write.target.stride.unsigned_abs()) {
            if let Some(kind) = self.replacement(ed, write, &accesses, model.scopes)
                && may_call(ed, kind)
                && ed.spend_fuel()
            {
                this.explain(ed, Pass::LoopIdiom, || format!("became a {}", kind.stem()));
                write.replace(ed, model, kind, &count);
                accesses.retain(|id| !ed.is_erased(*id));
            }
        }
    }

    /// The call that does what a write does in all iterations, if the loop's other accesses let it go first.
    fn replacement(
        &mut self,
        ed: &Editor<'_>,
        write: &Write,
        accesses: &[InstId],
        scopes: ScopeSet,
    ) -> Option<Intrinsic> {
        let object = |place: &Place| Location::at(ed, place.pointer, None).whole_object();
        let mut is_accessed = |place: &Place, ways: Ways| {
            let mut others = accesses.iter().filter(|id| !write.insts.contains(id));
            others.any(|&id| self.alias.may_access(ed, id, &object(place), ways))
        };
        if is_accessed(&write.target, Ways::READ | Ways::WRITE) {
            return None;
        }
        let Source::Memory(source) = write.source else { return Some(Intrinsic::Memset) };
        if is_accessed(&source, Ways::WRITE) {
            return None;
        }
        let is_apart =
            matches!(write.insts[..], [store, load] if ed[load].ty != Type::VOID && ed.are_apart(store, load, scopes));
        if is_apart || !self.alias.may_overlap(ed, &object(&source), &object(&write.target)) {
            return Some(Intrinsic::Memcpy);
        }
        // Each byte must be read before it is written, and nothing else may want what was loaded.
        let ahead =
            source.offset.minus(&write.target.offset)?.as_constant().filter(|_| source.base == write.target.base)?;
        let reads_first = ahead * i128::from(source.stride.signum()) >= i128::from(write.size);
        let is_only_copied = write.insts.iter().all(|&id| ed.use_count(id) <= 1);
        (reads_first && is_only_copied).then_some(Intrinsic::Memmove)
    }
}

/// A test that most loops fail before they are modelled.
fn may_be_idiom(ed: &Editor<'_>, this: Canonical<'_>, id: InstId) -> bool {
    match ed.as_store(id) {
        Some(store) => this.is_invariant(ed, store.value) || matches!(ed.def(store.value), Some((_, Op::Load(_)))),
        None => Transfer::of(ed, id).is_some_and(|transfer| transfer.len.is_some()),
    }
}

/// Whether the function may call one of these routines. It may be that very routine.
fn may_call(ed: &Editor<'_>, kind: Intrinsic) -> bool {
    let own_name = &ed.module.global(ed.id).name;
    let is_routine = ["memset", "memcpy", "memmove", "bzero", "bcopy"].iter().any(|name| own_name == name);
    !is_routine && ed.trusts(kind.stem().as_bytes())
}

impl Place {
    fn of(ed: &Editor<'_>, model: &mut Model<'_>, pointer: Value) -> Option<Self> {
        let (base, offset) = model.split_address(ed, pointer)?;
        Some(Self { pointer, base, offset, stride: offset.constant_step().filter(|&stride| stride != 0)? })
    }

    /// How far past this place another is.
    fn distance_to(&self, other: &Self) -> Option<i128> {
        other.offset.minus(&self.offset)?.as_constant().filter(|_| self.base == other.base)
    }

    /// Computes the lowest address of all iterations up to `last`.
    fn lowest(&self, ed: &mut Editor<'_>, model: &mut Model<'_>, last: Value) -> Value {
        if self.stride > 0 {
            return model.expand_address(ed, self.base, &self.offset.start());
        }
        model.value_in(ed, self.pointer, last, model.this.entering(ed))
    }
}

impl Write {
    fn of(ed: &Editor<'_>, model: &mut Model<'_>, id: InstId) -> Option<Self> {
        let this = model.this;
        let mut insts: SmallVec<[_; 2]> = smallvec::smallvec![id];
        let (target, size, source) = if let Some(store) = ed.as_store(id) {
            let ty = ed.ty(store.value);
            let size =
                access_size(ed, ty).filter(|&size| ed.module.types.bits(ty) == Some(8 * size) && ed.is_simple(id))?;
            let source = match ed.def(store.value) {
                _ if this.is_invariant(ed, store.value) => Source::Byte(repeated_byte(ed, store.value, size)?),
                Some((load, Op::Load(_))) if ed.is_simple(load) && !holds_opaque_pointer(ed, ty) => {
                    insts.push(load);
                    Source::Memory(Place::of(ed, model, ed.accessed_pointer(load))?)
                }
                _ => return None,
            };
            (store.pointer, size, source)
        } else {
            let transfer = Transfer::of(ed, id)?;
            let source = match transfer.is_copy() {
                true => Source::Memory(Place::of(ed, model, transfer.source)?),
                false if this.is_invariant(ed, transfer.source) => Source::Byte(transfer.source),
                false => return None,
            };
            (transfer.target, transfer.len?, source)
        };
        let target = Place::of(ed, model, target)?;
        let moves_along = !matches!(source, Source::Memory(source) if source.stride != target.stride);
        moves_along.then_some(Self { insts, target, size, source })
    }

    /// Takes in a write of the bytes that come next or just before, and tells whether it was one.
    fn absorb(&mut self, other: &Self) -> bool {
        let Some(distance) = self.target.distance_to(&other.target) else { return false };
        let is_alike = match (self.source, other.source) {
            (Source::Byte(own), Source::Byte(byte)) => own == byte,
            (Source::Memory(own), Source::Memory(source)) => own.distance_to(&source) == Some(distance),
            _ => false,
        };
        let comes_before = distance == -i128::from(other.size);
        if !is_alike || !(comes_before || distance == i128::from(self.size)) {
            return false;
        }
        if comes_before {
            (self.target, self.source) = (other.target, other.source);
        }
        self.size += other.size;
        self.insts.extend_from_slice(&other.insts);
        true
    }

    fn replace(&self, ed: &mut Editor<'_>, model: &mut Model<'_>, kind: Intrinsic, count: &Count) {
        let (entering, last) = (model.this.entering(ed), model.expand_count(ed, count));
        let target = self.target.lowest(ed, model, last);
        let source = match self.source {
            Source::Byte(byte) => byte,
            Source::Memory(source) => source.lowest(ed, model, last),
        };
        let len = model.expand_span(ed, count, self.size as i64);
        let call = ed.new_transfer(entering, kind, target, source, len);
        ed.copy_location(self.insts[0], call);
        for &id in &self.insts {
            if !ed.is_erased(id) && ed.use_count(id) == 0 {
                ed.erase(id);
            }
        }
    }
}

/// The `i8` that each byte of an invariant is.
fn repeated_byte(ed: &Editor<'_>, value: Value, size: u64) -> Option<Value> {
    let module = ed.module;
    if ed.ty(value) == Type::I8 {
        return Some(value);
    }
    if module.is_zero(value) {
        return Some(module.int(Type::I8, 0));
    }
    let lane = module.splat_lane(value).unwrap_or(value);
    let bits = module.as_float(lane).map(|float| float.bits).or_else(|| module.as_int(lane)?.to_u128())?;
    let (bytes, lane_bits) = (bits.to_le_bytes(), module.types.scalar_bits(ed.ty(value))?);
    let bytes = bytes.get(..lane_bits as usize / 8).filter(|_| lane_bits % 8 == 0 && size > 0)?;
    bytes.iter().all(|&byte| byte == bytes[0]).then(|| module.int(Type::I8, bytes[0].into()))
}
