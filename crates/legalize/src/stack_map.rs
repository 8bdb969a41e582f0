//! Statepoints and `llvm.experimental.stackmap` become plain calls, with the values that they list in stack slots.
//!
//! A value is stored just before its call, and one that a collector may move is loaded again just after it. So no later
//! stage knows of collectors: whatever it keeps in a register across the call, nothing uses as a pointer.
//!
//! All points share their slots, and a pointer that goes from one statepoint to the next in a block stays where it is.
//! Linear in the values that are listed.

use ir::attribute::{AttrList, AttrSlot};
use ir::{
    Align, AllocaKind, AttrKind, Attribute, BlockId, Builder, Bundle, CallSite, Collector, Cursor, Flags, Function, Id,
    InstId, Intrinsic, Module, Op, TailKind, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Unsupported;

/// The bundle of a lowered call. Its operand is the number of the call's [`Point`].
const BUNDLE: &str = "stack map";
/// What LLVM records for `undef`, so that it stands out.
const UNDEFINED: i64 = 0xfefe_fefe;
/// The most bytes that may be left for a patch.
const MAX_ROOM: u64 = 1 << 16;
/// A record counts its locations, and a location its bytes, in 16 bits.
const MAX_COUNT: u64 = u16::MAX as u64;
/// The position of a statepoint's first argument for its callee.
const FIRST_ARGUMENT: usize = 5;

/// A place in the code that a runtime is told of.
pub struct Point {
    pub id: u64,
    /// Whether it is a statepoint, which is known by its return address. Any other is known by its own.
    pub is_call: bool,
    /// The bytes that are left for a patch. They stand in place of a statepoint's call.
    pub room: u32,
    pub places: Vec<Place>,
}

/// Where a runtime finds a value.
#[derive(Clone, Copy)]
pub enum Place {
    Constant(i64),
    /// The value is the address of this `alloca`.
    Address(InstId),
    /// It is in so many bytes there.
    In(InstId, u16),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    StackMap,
    Statepoint,
    Relocation,
    Result,
}

fn kind_of(module: &Module, f: &Function, id: InstId) -> Option<Kind> {
    if f.intrinsic(module, id)? != Intrinsic::Other {
        return None;
    }
    let mut words = module.global(f.callee(id)?).name.strip_prefix(b"llvm.experimental.")?.split(|&byte| byte == b'.');
    match (words.next()?, words.next()) {
        (b"stackmap", None) => Some(Kind::StackMap),
        (b"gc", Some(b"statepoint")) => Some(Kind::Statepoint),
        (b"gc", Some(b"relocate")) => Some(Kind::Relocation),
        (b"gc", Some(b"result")) => Some(Kind::Result),
        _ => None,
    }
}

/// Whether an instruction is a call of one of the intrinsics that are lowered here.
#[inline]
pub fn concerns(module: &Module, f: &Function, id: InstId) -> bool {
    f[id].op.call().is_some() && kind_of(module, f, id).is_some()
}

/// The number of a lowered call's point.
pub fn number_of(f: &Function, id: InstId) -> Option<usize> {
    let call = f.as_call(id)?;
    if !matches!(&*call.site.bundles, [only] if only.tag == BUNDLE) {
        return None;
    }
    usize::try_from(f.operands(id).get(1 + call.args.len())?.as_small_int()?).ok()
}

pub fn lower(module: &Module, f: &mut Function) -> Result<Vec<Point>, Unsupported> {
    let mut lowering = Lowering::new(module, f)?;
    for block in lowering.f.block_order.clone() {
        lowering.resident.clear();
        for id in Vec::from_iter(lowering.f.insts(block)) {
            match kind_of(module, lowering.f, id) {
                Some(Kind::StackMap) => lowering.stack_map(id),
                Some(Kind::Statepoint) => lowering.statepoint(id),
                _ => Ok(()),
            }
            .map_err(|what| Unsupported { what, inst: Some(id) })?;
        }
    }
    lowering.finish()
}

struct Lowering<'a> {
    module: &'a Module,
    f: &'a mut Function,
    points: Vec<Point>,
    /// The `gc.relocate`s and `gc.result`s of each token.
    projections: FxHashMap<InstId, Vec<InstId>>,
    /// How many edges lead to each block.
    edges_in: FxHashMap<BlockId, u32>,
    /// The slots of each type.
    slots: FxHashMap<Type, Vec<InstId>>,
    /// The values that the last point of this block has left in their slots.
    resident: FxHashMap<Value, InstId>,
}

/// The operands of a statepoint.
struct Statepoint {
    id: u64,
    room: u32,
    callee: Value,
    signature: Type,
    flags: i64,
    args: Vec<Value>,
    deopt: Vec<Value>,
    live: Vec<Value>,
}

impl Statepoint {
    fn of(module: &Module, f: &Function, call: InstId) -> Result<Self, String> {
        let malformed = || "a statepoint whose operands do not have LLVM's form".to_string();
        let (site, args) = f.as_call(call).map(|call| (call.site, call.args)).ok_or_else(malformed)?;
        let &[id, room, callee, count, flags, ref args @ .., transitions, deopts] = args else {
            return Err(malformed());
        };
        let signature = module.attrs.param(site.attrs, 2).ty(AttrKind::ElementType).ok_or_else(malformed)?;
        let takes_args = module.types.as_function(signature).is_some_and(|callee| {
            let fixed = if callee.variadic { callee.params.len() } else { args.len() };
            args.iter().take(fixed).map(|&arg| f.type_of(module, arg)).eq(callee.params.iter().copied())
        });
        let has_counts =
            module.as_u64(count) == Some(args.len() as u64) && module.is_zero(transitions) && module.is_zero(deopts);
        if !takes_args || !has_counts || !f.type_of(module, callee).is_ptr() || site.tail == TailKind::MustTail {
            return Err(malformed());
        }

        let (mut deopt, mut live) = (Vec::new(), Vec::new());
        let mut rest = &f.operands(call)[1 + site.arg_count as usize..];
        for bundle in &site.bundles {
            let operands;
            (operands, rest) = rest.split_at(bundle.len as usize);
            match &bundle.tag[..] {
                b"deopt" => deopt.extend(operands),
                b"gc-live" => live.extend(operands),
                // No collector that is known has code for a transition.
                b"gc-transition" => {}
                _ => return Err(format!("the operand bundle `{}`", bundle.tag)),
            }
        }
        let (id, room) = header(module, id, room)?;
        let flags = module.as_i64(flags).ok_or_else(malformed)?;
        Ok(Self { id, room, callee, signature, flags, args: args.into(), deopt, live })
    }
}

/// The first two operands of a point.
fn header(module: &Module, id: Value, room: Value) -> Result<(u64, u32), String> {
    match (module.as_u64(id), module.as_u64(room)) {
        (Some(id), Some(room @ ..=MAX_ROOM)) => Ok((id, room as u32)),
        (Some(_), Some(room)) => Err(format!("{room} bytes of room for a patch: the limit is {MAX_ROOM}")),
        _ => Err("a stack map whose number or size is not a constant".into()),
    }
}

/// A `gc.relocate`, with the base of its pointer and the pointer itself.
#[derive(Clone, Copy)]
struct Relocation {
    id: InstId,
    base: Value,
    derived: Value,
}

impl<'a> Lowering<'a> {
    fn new(module: &'a Module, f: &'a mut Function) -> Result<Self, Unsupported> {
        let (mut projections, mut edges_in) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default());
        for id in f.find_all(|op| op.call().is_some()) {
            if !matches!(kind_of(module, f, id), Some(Kind::Relocation | Kind::Result)) {
                continue;
            }
            let (Op::Call(_), [token, ..]) = (f[id].op, f.args(id)) else { return Err(stray(id)) };
            match token.as_local() {
                Some(token) => projections.entry(token).or_default().push(id),
                // Its statepoint could not be reached, and has gone.
                None => stand_for(f, id, module.poison(f[id].ty)),
            }
        }
        for target in f.block_order.iter().flat_map(|&block| f.successors(block)) {
            *edges_in.entry(target).or_default() += 1;
        }
        let (points, slots, resident) = Default::default();
        Ok(Self { module, f, points, projections, edges_in, slots, resident })
    }

    fn finish(mut self) -> Result<Vec<Point>, Unsupported> {
        let exception = self.module.types.structure(&[Type::PTR, Type::I32], false);
        for pad in self.f.find_all_where(|inst| matches!(inst.op, Op::LandingPad(_)) && inst.ty == Type::TOKEN) {
            self.f[pad].ty = exception;
            if self.f.block_of(pad).is_some_and(|block| !self.edges_in.contains_key(&block)) {
                for id in self.projections.remove(&pad).unwrap_or_default() {
                    let poison = self.module.poison(self.f[id].ty);
                    stand_for(self.f, id, poison);
                }
            }
        }
        match self.projections.into_values().flatten().min_by_key(|id| id.index()) {
            Some(id) => Err(stray(id)),
            None => Ok(self.points),
        }
    }

    fn stack_map(&mut self, call: InstId) -> Result<(), String> {
        let (&[id, room, ref values @ ..], Op::Call(_), Type::VOID) =
            (&*self.f.args(call).to_vec(), self.f[call].op, self.f[call].ty)
        else {
            return Err("a stack map whose operands do not have LLVM's form".into());
        };
        let (id, room) = header(self.module, id, room)?;
        let places = self.store(call, values)?;
        let site = CallSite::plain(self.module.types.function(Type::VOID, &[], false), 0);
        let point = Point { id, is_call: false, room, places: values.iter().map(|value| places[value]).collect() };
        self.replace(call, site, &[Value::NULL], point)
    }

    fn statepoint(&mut self, call: InstId) -> Result<(), String> {
        let module = self.module;
        if module.global(self.f.id).as_function().and_then(Collector::of) != Some(Collector::Statepoints) {
            return Err("a statepoint in a function whose `gc` does not use them".into());
        }
        let statepoint @ Statepoint { id, room, flags, .. } = &Statepoint::of(module, self.f, call)?;
        let result = module.types.as_function(statepoint.signature).map_or(Type::VOID, |callee| callee.result);
        let pad = self.f.as_invoke(call).and_then(|edges| self.own_pad(edges.unwind));
        let returning = self.take_projections(call, statepoint, result)?;
        let unwinding = pad.map_or(Ok(Vec::new()), |pad| self.take_projections(pad, statepoint, Type::VOID))?;

        // A collected pointer among the deoptimisation state has to be moved too, and is taken to be a base.
        let is_collected = |&&value: &&Value| {
            Collector::manages(module.types.scalar(self.f.type_of(module, value))) && !value.is_constant()
        };
        let mut pairs = Vec::from_iter(returning.iter().chain(&unwinding).map(|it| [it.base, it.derived]));
        pairs.extend(statepoint.deopt.iter().filter(is_collected).map(|&value| [value; 2]));
        // So has a base that nothing uses afterwards, as the callee may collect again.
        pairs.extend(Vec::from_iter(pairs.iter().map(|&[base, _]| [base; 2])));
        // A collector that goes through them in order must see each base as it was, and move each slot only once.
        pairs.sort_by_key(|&[base, derived]| base == derived);
        let mut seen = FxHashSet::default();
        pairs.retain(|&[_, derived]| seen.insert(derived));
        let variables = statepoint.live.iter().filter(|&&value| self.variable(value).is_some());
        let values = Vec::from_iter(statepoint.deopt.iter().chain(pairs.as_flattened()).chain(variables).copied());

        let places = self.store(call, &values)?;
        let site = self.site_of(call, statepoint);
        let head = [site.conv.0.into(), *flags, statepoint.deopt.len() as i64].map(Place::Constant);
        let listed = head.into_iter().chain(values.iter().map(|value| places[value])).collect();
        let operands = Vec::from_iter(std::iter::once(statepoint.callee).chain(statepoint.args.iter().copied()));
        self.replace(call, site, &operands, Point { id: *id, is_call: true, room: *room, places: listed })?;
        self.f[call].ty = result;

        self.resident.clear();
        if let Some(next) = pad.and_then(|pad| self.f.next(pad)) {
            self.reload(next, &unwinding, &places);
        }
        if !returning.is_empty() {
            let next = self.place_after(call);
            self.reload(next, &returning, &places);
        }
        Ok(())
    }

    /// The `landingpad` of a block that only one `invoke` leads to.
    fn own_pad(&self, block: BlockId) -> Option<InstId> {
        let first = self.f.insts(block).find(|&id| self.f[id].op != Op::Phi)?;
        (self.edges_in[&block] == 1 && matches!(self.f[first].op, Op::LandingPad(_))).then_some(first)
    }

    /// Gives the relocations of a token. Its `gc.result`s, which must be of type `result`, become the call's own.
    fn take_projections(
        &mut self,
        token: InstId,
        statepoint: &Statepoint,
        result: Type,
    ) -> Result<Vec<Relocation>, String> {
        let (module, mut relocations) = (self.module, Vec::new());
        let live = |index| statepoint.live.get(usize::try_from(module.as_u64(index)?).ok()?).copied();
        for id in self.projections.remove(&token).unwrap_or_default() {
            let ty = self.f[id].ty;
            match (kind_of(module, self.f, id), self.f.args(id)) {
                (Some(Kind::Result), [_]) if ty == result && ty != Type::VOID => stand_for(self.f, id, token.into()),
                (Some(Kind::Relocation), &[_, base, derived])
                    if let (Some(base), Some(derived)) = (live(base), live(derived))
                        && self.f.type_of(module, derived) == ty =>
                {
                    relocations.push(Relocation { id, base, derived });
                }
                _ => return Err("a `gc.relocate` or a `gc.result` that does not suit its statepoint".into()),
            }
        }
        Ok(relocations)
    }

    /// The call that a statepoint wraps.
    fn site_of(&self, call: InstId, statepoint: &Statepoint) -> CallSite {
        let (attrs, own) = (&self.module.attrs, self.f.call_site(self.f[call].op.call().expect("it is a call")));
        let list = attrs.list(own.attrs);
        let params = list.params.iter().skip(FIRST_ARGUMENT).take(statepoint.args.len()).copied().collect();
        let attrs = attrs.add_list(AttrList { params, ..*list });
        CallSite { attrs, conv: own.conv, ..CallSite::plain(statepoint.signature, statepoint.args.len()) }
    }

    /// Makes an intrinsic's call a plain one, of a callee with its arguments.
    fn replace(&mut self, call: InstId, mut site: CallSite, operands: &[Value], point: Point) -> Result<(), String> {
        if point.places.len() as u64 > MAX_COUNT {
            return Err(format!("a stack map of {} values: the limit is {MAX_COUNT}", point.places.len()));
        }
        let (module, f) = (self.module, &mut *self.f);
        site.attrs =
            module.attrs.edit(site.attrs, AttrSlot::Function, |set| set.insert(Attribute::Enum(AttrKind::NoMerge)));
        site.bundles = [Bundle { tag: BUNDLE.into(), len: 1 }].into();
        let (site, edges) = (f.add_call_site(site), f.as_invoke(call));
        let mut operands = operands.to_vec();
        operands.push(module.int(Type::I32, self.points.len() as i64));
        operands.extend(edges.iter().flat_map(|edges| [edges.normal, edges.unwind]).map(Value::from));
        f[call].op = if edges.is_some() { Op::Invoke(site) } else { Op::Call(site) };
        f.set_operands(call, &operands);
        self.points.push(point);
        Ok(())
    }

    /// The `alloca` that a value is, if that is part of the frame.
    fn variable(&self, value: Value) -> Option<InstId> {
        value.as_local().filter(|&id| self.f.is_static_alloca(id))
    }

    /// The place of a value that needs no slot.
    fn fixed_place(&self, value: Value) -> Option<Place> {
        let (module, ty) = (self.module, self.f.type_of(self.module, value));
        let number = match ty {
            _ if !value.is_constant() => return self.variable(value).map(Place::Address),
            _ if !ty.is_scalar() || module.types.store_size(ty) > 8 => return None,
            _ if module.is_undef_or_poison(value) => UNDEFINED,
            _ if module.is_zero(value) => 0,
            _ => module.as_i64(value).or_else(|| Some(module.as_float(value)?.bits as i64))?,
        };
        Some(Place::Constant(number))
    }

    /// Gives each value a place, and stores it there before `call`.
    fn store(&mut self, call: InstId, values: &[Value]) -> Result<FxHashMap<Value, Place>, String> {
        let (module, mut places) = (self.module, FxHashMap::default());
        let resident = std::mem::take(&mut self.resident);
        let taken = FxHashSet::from_iter(values.iter().filter_map(|value| resident.get(value)));
        let mut passed = FxHashMap::<Type, usize>::default();
        for &value in values {
            if places.contains_key(&value) {
                continue;
            }
            if let Some(place) = self.fixed_place(value) {
                places.insert(value, place);
                continue;
            }
            let ty = self.f.type_of(module, value);
            let is_listed = |layout: &ir::Layout| !ty.is_aggregate() && !layout.scalable && layout.size <= MAX_COUNT;
            if !module.types.layout(ty).is_some_and(|layout| is_listed(&layout)) {
                return Err("a stack map of a value that is neither a scalar nor a vector".into());
            }
            let slot = resident.get(&value).copied().unwrap_or_else(|| {
                let passed = passed.entry(ty).or_default();
                let slot = loop {
                    *passed += 1;
                    let slot = self.slot(ty, *passed - 1);
                    if !taken.contains(&slot) {
                        break slot;
                    }
                };
                Cursor::before(module, self.f, call).store(value, slot.into(), slot_align(module, ty));
                slot
            });
            places.insert(value, Place::In(slot, module.types.store_size(ty) as u16));
        }
        Ok(places)
    }

    /// The slot of this number among those of a type. They are asked for in order.
    fn slot(&mut self, ty: Type, number: usize) -> InstId {
        let (slots, f) = (self.slots.entry(ty).or_default(), &mut *self.f);
        if number == slots.len() {
            let op = Op::Alloca(ty, slot_align(self.module, ty), AllocaKind::default());
            let slot = f.create(op, Flags::empty(), Type::PTR, &[self.module.int(Type::I32, 1)]);
            f.insert(slot, f.entry(), f.first(f.entry()));
            slots.push(slot);
        }
        slots[number]
    }

    /// The first instruction that runs when a call has returned. An `invoke` gets a block for that on its edge.
    fn place_after(&mut self, call: InstId) -> InstId {
        let f = &mut *self.f;
        if f.as_invoke(call).is_none() {
            return f.next(call).expect("a call does not end its block");
        }
        ir::demote::split_edge(f, call, f.operands(call).len() - 2)
    }

    /// Loads, before `next`, what the collector has made of some pointers.
    fn reload(&mut self, next: InstId, relocations: &[Relocation], places: &FxHashMap<Value, Place>) {
        let mut claimed = FxHashSet::default();
        for &Relocation { id, derived, .. } in relocations {
            let (ty, mut moved) = (self.f[id].ty, derived);
            if let Place::In(slot, _) = places[&derived] {
                moved = Cursor::before(self.module, self.f, next).load(ty, slot.into(), slot_align(self.module, ty));
                // Two values in one slot would be moved twice.
                if claimed.insert(slot) {
                    self.resident.insert(id.into(), slot);
                }
            }
            stand_for(self.f, id, moved);
        }
    }
}

/// No more than the stack has, which would take a frame pointer and leave the frame without a size.
fn slot_align(module: &Module, ty: Type) -> Align {
    module.types.align_of(ty).min(Align::covering(16))
}

/// Makes a call a copy of a value, and so spares a search for its uses.
fn stand_for(f: &mut Function, call: InstId, value: Value) {
    (f[call].op, f[call].flags) = (Op::Freeze, Flags::empty());
    f.set_operands(call, &[value]);
}

fn stray(projection: InstId) -> Unsupported {
    Unsupported {
        what: "a `gc.relocate` or a `gc.result` that no one statepoint leads to".into(),
        inst: Some(projection),
    }
}
