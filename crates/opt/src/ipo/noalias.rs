//! Gives the copy of an inlined body its alias scopes: the callee's own, the call's, and one for each `noalias`
//! parameter. `editor/scopes.rs` says what a scope is.
//!
//! Linear in the callee, as the search for each pointer's origins is capped.

use ir::{AttrKind, Function, Id, InstId, Intrinsic, Module, Op, ScopeSet, Scopes, Value};
use smallvec::{SmallVec, smallvec};

use crate::Editor;
use crate::memory::{Tally, Usage, object_of, slot_type};

/// How many instructions a pointer is followed back through.
const MAX_STEPS: usize = 32;
/// A callee with no loop gains less from scopes, and leaves this many to those that have one.
const RESERVED_FOR_LOOPS: u32 = 16;

/// A bit for each of a function's first parameters.
type Parameters = u64;

/// What a function's `noalias` parameters promise.
#[derive(Clone, Copy, Default)]
pub struct Promises {
    all: Parameters,
    /// Those that no pointer from memory or from a call is based on.
    private: Parameters,
    /// Those that no write is based on.
    read_only: Parameters,
}

impl Promises {
    pub fn of(ed: &Editor<'_>) -> Self {
        let mut promises = Self::default();
        for param in ed.params().take(Parameters::BITS as usize) {
            let (attrs, bit) = (ed.module.attrs.param(ed.own_attrs(), param.index()), 1 << param.index());
            if !attrs.has(AttrKind::NoAlias) || attrs.has(AttrKind::ByVal) {
                continue;
            }
            promises.all |= bit;
            if attrs.has(AttrKind::ReadOnly) {
                promises.read_only |= bit;
            } else if Usage::of(ed, param).is_some() {
                promises.private |= bit;
            }
        }
        promises
    }
}

/// How often a call may run in one call of its function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runs {
    Once,
    /// It may be in a loop.
    Repeatedly,
    /// Along paths that no edge shows, or in code that is not optimised.
    Unknown,
}

/// The scopes for one copy of a body.
#[derive(Default)]
pub struct InlinedScopes {
    /// The callee's instructions that get a scope, with their own and with those of the parameters.
    scoped: Vec<Scoped>,
    own: Renumbering,
    of_parameters: Renumbering,
    of_call: Scopes,
}

struct Scoped {
    id: InstId,
    own: Scopes,
    of_parameters: Scopes,
}

impl InlinedScopes {
    /// Picks the scopes, and starts them before the call if they have to be.
    pub fn plan(&mut self, ed: &mut Editor<'_>, call: InstId, callee: &Function, summary: &super::Summary, runs: Runs) {
        self.scoped.clear();
        self.of_call = ed.notes.scopes(call);
        // A start in an innermost loop would be dropped again.
        let is_kept = runs == Runs::Once || (runs == Runs::Repeatedly && summary.has_cycle);
        let mut promises = summary.promises;
        promises.all &= if is_kept { worthwhile_arguments(ed, call, summary) } else { 0 };
        if promises.all == 0 && callee.notes.used_scopes() == 0 && self.of_call == Scopes::NONE {
            return;
        }

        let mut tally = Tally::default();
        for id in callee.all_insts() {
            let own = callee.notes.scopes(id);
            let Some(access) = Access::of(ed.module, callee, id) else {
                if own != Scopes::NONE {
                    self.scoped.push(Scoped { id, own, of_parameters: Scopes::NONE });
                }
                continue;
            };
            let of_parameters = if promises.all == 0 { Scopes::NONE } else { access.scopes(callee, promises) };
            tally.add(of_parameters, access.writes);
            self.scoped.push(Scoped { id, own, of_parameters });
        }

        let reserved = if summary.has_cycle { 0 } else { (1 << RESERVED_FOR_LOOPS) - 1 };
        let mut free = if is_kept { !ed.notes.used_scopes() & !reserved } else { 0 };
        self.of_parameters = Renumbering::new(tally.useful(), &mut free);
        self.own = Renumbering::new(callee.notes.used_scopes(), &mut free);
        let started = self.own.new | self.of_parameters.new;
        if runs == Runs::Repeatedly && started != 0 {
            ed.start_scopes(call, started);
        }
    }

    /// `copy_of` gives what became of each of the callee's instructions.
    pub fn apply(&self, ed: &mut Editor<'_>, callee: &Function, copy_of: impl Fn(InstId) -> Option<Value>) {
        for &Scoped { id, own, of_parameters } in &self.scoped {
            let Some(copy) = copy_of(id).and_then(Value::as_local) else { continue };
            let own = self.own.apply(own);
            if callee.intrinsic(ed.module, id) != Some(Intrinsic::NoaliasScopeDecl) {
                let scopes = own.and(self.of_parameters.apply(of_parameters)).and(self.of_call);
                ed.notes_mut().set_scopes(copy, scopes);
            } else if own == Scopes::NONE {
                ed.erase(copy);
            } else {
                ed.notes_mut().set_scopes(copy, own);
            }
        }
    }
}

/// A stack slot is most often about to become values, or else is known to be apart from everything.
fn worthwhile_arguments(ed: &Editor<'_>, call: InstId, summary: &super::Summary) -> Parameters {
    let is_slot = |pointer| object_of(ed, pointer).as_local().is_some_and(|id| slot_type(ed, id).is_some());
    let is_worthwhile = |&bit: &u64| summary.has_cycle || !is_slot(ed.arg(call, bit.trailing_zeros() as usize));
    bits(summary.promises.all).filter(is_worthwhile).sum()
}

/// The bits of a set, the lowest first.
fn bits(mut set: u64) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        let lowest = set & set.wrapping_neg();
        set ^= lowest;
        (lowest != 0).then_some(lowest)
    })
}

/// The scopes of `old` become those of `new`, in order. Those for which there is no room are dropped.
#[derive(Clone, Copy, Default)]
struct Renumbering {
    old: ScopeSet,
    new: ScopeSet,
}

impl Renumbering {
    fn new(old: ScopeSet, free: &mut ScopeSet) -> Self {
        let new: ScopeSet = bits(*free).take(old.count_ones() as usize).sum();
        *free &= !new;
        Self { old, new }
    }

    fn apply(self, scopes: Scopes) -> Scopes {
        if scopes == Scopes::NONE {
            return scopes;
        }
        let renumber = |set: ScopeSet| {
            let pairs = bits(self.old).zip(bits(self.new));
            pairs.filter(|&(old, _)| set & old != 0).map(|(_, new)| new).sum()
        };
        Scopes { within: renumber(scopes.within), outside: renumber(scopes.outside) }
    }
}

/// A load, a store or a call that is neither volatile nor atomic.
struct Access<'f> {
    /// The pointers among these are what it goes through.
    operands: &'f [Value],
    /// It may go through any pointer that has escaped, too.
    is_call: bool,
    writes: bool,
}

impl<'f> Access<'f> {
    fn of(module: &Module, f: &'f Function, id: InstId) -> Option<Self> {
        let plain = |operands, writes| Some(Self { operands, is_call: false, writes });
        match (f[id].op, f.operands(id)) {
            _ if f[id].flags.contains(ir::Flags::VOLATILE) => None,
            (Op::Load(access), pointer) if !access.is_atomic() => plain(pointer, false),
            (Op::Store(access), [_, pointer @ ..]) if !access.is_atomic() => plain(pointer, true),
            (Op::Call(_) | Op::Invoke(_), _) => match (f.intrinsic(module, id), f.args(id)) {
                (None, operands) => Some(Self { operands, is_call: true, writes: true }),
                (Some(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset), [rest @ .., Value::FALSE]) => {
                    plain(rest, true)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// With a scope for each parameter.
    fn scopes(&self, f: &Function, promises: Promises) -> Scopes {
        let Some(origins) = Origins::of(f, self.operands) else {
            return Scopes { within: 0, outside: promises.all & promises.read_only };
        };
        let is_open = self.is_call || origins.has_unknown;
        let is_single = origins.parameters.is_power_of_two() && !is_open && !origins.has_object;
        let within = if is_single { origins.parameters } else { 0 };
        let unrelated = !origins.parameters & if is_open { promises.private } else { Parameters::MAX };
        // Nothing changes what is read through a parameter that is only read.
        Scopes { within, outside: unrelated | (promises.read_only & !within) }.only(promises.all)
    }
}

/// What some pointers may be based on.
#[derive(Default)]
struct Origins {
    parameters: Parameters,
    /// A stack slot, a constant, or a parameter that has no bit.
    has_object: bool,
    /// A pointer that may be based on any that has escaped.
    has_unknown: bool,
}

impl Origins {
    fn of(f: &Function, operands: &[Value]) -> Option<Self> {
        let mut origins = Self::default();
        let mut pending: SmallVec<[Value; 8]> = operands.into();
        let mut choices: SmallVec<[InstId; 8]> = smallvec![];
        for _ in 0..MAX_STEPS {
            let Some(value) = pending.pop() else { return Some(origins) };
            let Some(id) = value.as_local() else {
                origins.has_object |= value.as_small_int().is_none();
                continue;
            };
            match f[id].op {
                _ if !f[id].ty.is_ptr() => {}
                Op::Gep(_) => pending.push(f.operand(id, 0)),
                Op::Phi | Op::Select if choices.contains(&id) => {}
                Op::Phi | Op::Select if f.operands(id).len() > MAX_STEPS => return None,
                Op::Phi => {
                    choices.push(id);
                    pending.extend(f.incoming(id).map(|(value, _)| value));
                }
                Op::Select => {
                    choices.push(id);
                    pending.extend_from_slice(&f.operands(id)[ir::view::Select::IF_TRUE..]);
                }
                Op::Param if id.index() < Parameters::BITS as usize => origins.parameters |= 1 << id.index(),
                Op::Param | Op::Alloca(..) => origins.has_object = true,
                _ => origins.has_unknown = true,
            }
        }
        None
    }
}
