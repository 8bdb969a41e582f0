//! Accumulators, for tail recursion: `return f(x) + y` becomes a tail call, once a variable of the loop keeps the sum of
//! the `y`s so far. The same goes for any operation on integers whose order does not matter.

use ir::{BlockId, Builder, Flags, InstId, Op, Value};
use smallvec::SmallVec;

use super::tail::{is_plain_call, last_call, returned_from};
use crate::memory::{access_size, constant_step, is_dereferenceable, split_offset};
use crate::{Change, Editor};

/// The most instructions between such a call and the end of its block, and the most before it that are looked at.
const MAX_DISTANCE: usize = 16;
/// The most calls that become jumps.
const MAX_SITES: usize = 32;

/// The recursive calls whose results are returned after one kind of operation.
pub struct Accumulation {
    op: Op,
    sites: SmallVec<[Site; 2]>,
}

struct Site {
    call: InstId,
    /// The operations from the call to the result, each of which uses the one before.
    chain: SmallVec<[InstId; 2]>,
}

/// What each call's result was combined with.
pub struct Terms {
    op: Op,
    sites: SmallVec<[(InstId, BlockId, Value); 2]>,
}

impl Accumulation {
    pub fn find(ed: &Editor<'_>, recursive_calls: &[InstId]) -> Option<Self> {
        let mut sites: SmallVec<[Site; 2]> =
            recursive_calls.iter().filter_map(|&call| Site::at(ed, call)).take(MAX_SITES).collect();
        let op = ed[sites.first()?.chain[0]].op;
        sites.retain(|site| ed[site.chain[0]].op == op);
        // Any other tail call would stop being one.
        let mut tail_calls = ed.block_order.iter().filter_map(|&block| last_call(ed, block));
        let must_be_last = |id| ed.as_call(id).is_some_and(|call| call.site.tail == ir::TailKind::MustTail);
        if tail_calls.any(|call| ed.direct_callee(call) != Some(ed.id)) || ed.all_insts().any(must_be_last) {
            return None;
        }
        Some(Self { op, sites })
    }

    /// Makes each call a tail call. The function is wrong until [`Terms::accumulate`] has run.
    pub fn detach(self, ed: &mut Editor<'_>) -> Terms {
        let mut terms = Terms { op: self.op, sites: SmallVec::new() };
        for Site { call, chain } in self.sites {
            let mut term = identity(ed, self.op, call);
            while let Some(id) = ed.next(call).filter(|&id| !ed[id].op.is_terminator()) {
                if chain.contains(&id) {
                    let other = if ed.lhs(id) == call.into() { ed.rhs(id) } else { ed.lhs(id) };
                    // It is never folded to a parameter, whose uses are about to be replaced.
                    term = ed.insert_before(call, self.op, Flags::empty(), ed[call].ty, &[other, term]).into();
                    ed.replace(id, call.into());
                } else {
                    ed.move_before(id, call);
                    ed.weaken(id, Change::Speculated);
                }
            }
            terms.sites.push((call, ed.block(call), term));
        }
        terms
    }
}

impl Terms {
    pub fn calls(&self) -> impl Iterator<Item = InstId> {
        self.sites.iter().map(|&(call, ..)| call)
    }

    /// Adds the accumulator to the loop that the calls have become.
    pub fn accumulate(self, ed: &mut Editor<'_>, header: BlockId) {
        let start = identity(ed, self.op, self.sites[0].0);
        let total = ed.insert_phi(header, ed.ty(start), &[]);
        for source in ed.predecessors(header).collect::<SmallVec<[_; 4]>>() {
            // The entry's code has moved to the header.
            let is_site =
                |block| source != ed.entry() && (block == source || (block == ed.entry() && source == header));
            let value = match self.sites.iter().find(|&&(_, block, _)| is_site(block)) {
                Some(&(.., term)) => ed.before(ed.terminator(source)).binary(self.op, total.into(), term),
                None if source == ed.entry() => start,
                None => total.into(),
            };
            ed.push_operands(total, &[value, source.into()]);
        }
        for ret in ed.all_insts().filter(|&id| ed[id].op == Op::Ret).collect::<SmallVec<[_; 4]>>() {
            let returned = ed.only_operand(ret);
            let result = ed.before(ret).binary(self.op, total.into(), returned);
            ed.set_operand(ret, 0, result);
        }
    }
}

fn identity(ed: &Editor<'_>, op: Op, call: InstId) -> Value {
    let number = match op {
        Op::Mul => 1,
        Op::And => -1,
        _ => 0,
    };
    ed.module.int(ed[call].ty, number)
}

impl Site {
    fn at(ed: &Editor<'_>, call: InstId) -> Option<Self> {
        let result = returned_from(ed, ed.block(call))??;
        let op = ed[ed.only_user(call)?].op;
        if !matches!(op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor) || !ed[call].ty.is_int() {
            return None;
        }
        let (mut chain, mut partial) = (SmallVec::new(), call);
        let following = std::iter::successors(ed.next(call), |&id| ed.next(id));
        for (distance, id) in following.take_while(|&id| !ed[id].op.is_terminator()).enumerate() {
            let uses_result = ed.operands(id).contains(&partial.into());
            if uses_result && ed[id].op == op && ed.use_count(id) == 1 {
                chain.push(id);
                partial = id;
            } else if uses_result || distance >= MAX_DISTANCE || !may_precede(ed, id, call) {
                return None;
            }
        }
        (!chain.is_empty() && result == partial.into() && is_plain_call(ed, call)).then_some(Self { call, chain })
    }
}

/// Whether an instruction may run before a call that it follows.
fn may_precede(ed: &Editor<'_>, id: InstId, call: InstId) -> bool {
    let Some(load) = ed.as_load(id) else { return ed.is_speculatable(id) };
    let Some(size) = access_size(ed, ed[id].ty) else { return false };
    // The header has yet to learn what has just been inferred of the function.
    let writes = |id| {
        ed.may_write(id)
            && (ed.direct_callee(id) != Some(ed.id) || ed.module.attrs.function(ed.own_attrs()).memory().may_write())
    };
    if !ed.is_simple(id) || writes(call) {
        return false;
    }
    // What a load beside this one says of its result does not hold once both have moved.
    let (node, offset) = split_offset(ed, load.pointer);
    let is_loaded_here = matches!(ed.def(node), Some((node, Op::Load(_))) if ed.block(node) == ed.block(id));
    if ed.always_continues(call) || (!is_loaded_here && is_dereferenceable(ed, load.pointer, size, load.access.align)) {
        return true;
    }
    // A field of a node is there if a later one has just been loaded.
    let shows_field = |earlier: InstId| {
        let Some(other) = ed.as_load(earlier).filter(|_| ed.is_simple(earlier)) else { return false };
        let Some((step, Op::Gep(_))) = ed.def(other.pointer) else { return false };
        let Some(later) = constant_step(ed, step) else { return false };
        ed.gep_base(step) == node
            && ed[step].flags.contains(Flags::INBOUNDS)
            && offset >= 0
            && later >= offset.saturating_add_unsigned(size)
            && other.access.align.at_offset((later - offset) as u64) >= load.access.align
    };
    let preceding = std::iter::successors(ed.prev(call), |&earlier| ed.prev(earlier)).take(MAX_DISTANCE);
    preceding.take_while(|&earlier| !writes(earlier)).any(shows_field)
}
