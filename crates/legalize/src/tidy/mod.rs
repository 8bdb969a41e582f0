//! Cleans up after the expansion of vector code, which looks at one instruction at a time.
//!
//! Within each block it simplifies what neighbouring expansions made of each other and merges equal instructions. Then it
//! drops what nothing needs, which would otherwise keep loads from being folded, and [`schedule`]s the rest.
//!
//! Runs only when optimising, and only for a function that computes with vectors. Linear in its size.

mod schedule;

use ir::fold::int_binary;
use ir::{Effects, Flags, Function, Id, IdVec, InstId, Module, Op, OpClass, Type, Value};
use rustc_hash::FxHashMap;

use crate::rewriter::{Values, resolve};
use crate::subset::is_computation;

/// All that makes two instructions equal. For a load, the number counts the effects before it.
type Key = (Op, Flags, Type, Values, u32);

/// One thread's scratch space.
#[derive(Default)]
pub struct Tidier {
    replacements: IdVec<InstId, Option<Value>>,
    known: FxHashMap<Key, InstId>,
    is_needed: IdVec<InstId, bool>,
    scheduler: schedule::Scheduler,
}

/// Whether an instruction only computes or reads, so that it may be dropped, or moved among others of its kind.
fn is_quiet(module: &Module, f: &Function, id: InstId) -> bool {
    match f[id].op {
        Op::Load(access) => !access.is_atomic() && !f[id].flags.contains(Flags::VOLATILE),
        Op::Call(_) => {
            f.intrinsic(module, id).is_some_and(|callee| callee.effects() == Effects::None && is_computation(callee))
                && !f[id].ty.is_struct()
        }
        Op::ExtractValue => false,
        op => matches!(op.class(), OpClass::Binary | OpClass::Cast | OpClass::Pure),
    }
}

impl Tidier {
    /// The legaliser has made the instructions from `first_new` on. Of the others, only vectors are touched.
    pub fn run(&mut self, module: &Module, f: &mut Function, first_new: usize) {
        let is_ours = |f: &Function, id: InstId| id.index() >= first_new || f[id].ty.is_vector();
        self.replacements.reset(f.inst_capacity(), None);
        for position in 0..f.block_order.len() {
            // A new table, since to clear one that a large block has grown would take as long again for each small one.
            self.known = FxHashMap::default();
            let (mut next, mut effects) = (f.first(f.block_order[position]), 0);
            while let Some(id) = next {
                next = f.next(id);
                let is_quiet = is_quiet(module, f, id);
                effects += u32::from(!is_quiet);
                if is_ours(f, id) && (is_quiet || f[id].op == Op::Phi) {
                    self.visit(module, f, id, effects);
                }
            }
        }
        self.sweep(module, f, |f, id| is_ours(f, id) && (is_quiet(module, f, id) || f[id].op == Op::Phi));
        self.scheduler.run(module, f);
    }

    fn visit(&mut self, module: &Module, f: &mut Function, id: InstId, effects: u32) {
        for operand in f.operands_mut(id) {
            *operand = resolve(&mut self.replacements, *operand);
        }
        if let Some(simpler) = simplify(module, f, id) {
            // In code that never runs, a value may be defined as itself.
            self.replacements[id] = Some(resolve(&mut self.replacements, simpler)).filter(|&value| value != id.into());
            return;
        }
        let inst = f[id];
        let (op, effects) = match inst.op {
            Op::Phi => return,
            Op::Load(_) => (inst.op, effects),
            // The callee is an operand, and the call site says nothing more.
            Op::Call(_) => (Op::Param, 0),
            op => (op, 0),
        };
        let first =
            *self.known.entry((op, inst.flags, inst.ty, Values::from_slice(f.operands(id)), effects)).or_insert(id);
        if first != id {
            self.replacements[id] = Some(first.into());
        }
    }

    /// Applies the replacements, and removes the instructions that `may_go` and that no other needs.
    fn sweep(&mut self, module: &Module, f: &mut Function, may_go: impl Fn(&Function, InstId) -> bool) {
        self.is_needed.reset(f.inst_capacity(), false);
        let all = Vec::from_iter(f.all_insts());
        let mut wanted = Vec::from_iter(all.iter().copied().filter(|&id| !may_go(f, id)));
        while let Some(id) = wanted.pop() {
            if !std::mem::replace(&mut self.is_needed[id], true) {
                for operand in f.operands_mut(id) {
                    *operand = resolve(&mut self.replacements, *operand);
                    wanted.extend(operand.as_local());
                }
            }
        }
        let mut records = std::mem::take(&mut f.notes.debug_records);
        for value in records.values_mut().flatten().flat_map(|record| record.values_mut()) {
            *value = resolve(&mut self.replacements, *value);
            if value.as_local().is_some_and(|id| !self.is_needed[id] && f.block_of(id).is_some()) {
                *value = module.poison(f.type_of(module, *value));
            }
        }
        f.notes.debug_records = records;
        for id in all.into_iter().rev().filter(|&id| !self.is_needed[id]) {
            f.notes.hand_over_debug_records(id, f.next(id).expect("a terminator is needed"));
            f.remove(id);
        }
    }
}

/// Gives a value that does as well as an instruction, or else may change the instruction's operands.
fn simplify(module: &Module, f: &mut Function, id: InstId) -> Option<Value> {
    let (op, ty) = (f[id].op, f[id].ty);
    let made_by = |f: &Function, value: Value, op: Op| value.as_local().filter(|&id| f[id].op == op);
    let splat = |value| module.as_int(module.splat_lane(value)?);
    match (op, f.operands(id)) {
        (Op::Trunc, &[value]) => {
            let source = f.operand(made_by(f, value, Op::ZExt)?, 0);
            (f.type_of(module, source) == ty).then_some(source)
        }
        _ if !ty.is_vector() => None,
        (Op::Phi, _) => {
            let mut others = f.incoming(id).map(|(value, _)| value).filter(|&value| value != id.into());
            let first = others.next()?;
            (first.is_constant() && others.all(|other| other == first)).then_some(first)
        }
        (Op::Bitcast, &[value]) => {
            let source = f.operand(made_by(f, value, Op::Bitcast)?, 0);
            f.operands_mut(id)[0] = source;
            (f.type_of(module, source) == ty).then_some(source)
        }
        (Op::Add, &[zero, other] | &[other, zero]) if module.is_zero(zero) => Some(other),
        (Op::And | Op::Xor, &[value, outer]) => {
            let &[source, inner] = f.operands(made_by(f, value, op)?) else { return None };
            let merged = int_binary(op, Flags::empty(), &splat(inner)?, &splat(outer)?)?;
            if op == Op::Xor && merged.is_zero() {
                return Some(source);
            }
            f.set_operands(id, &[source, module.splat(ty, module.ap_int(merged))]);
            None
        }
        _ => None,
    }
}
