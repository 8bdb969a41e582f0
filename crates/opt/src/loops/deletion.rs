//! Closed forms and idle loops: computes from the count what a loop leaves in its counters and in their sums, and
//! deletes a loop that then has nothing left to do.
//!
//! Needs the loops and the dominator tree, and keeps neither. Only innermost loops are visited, and it is linear.

use ir::{AttrKind, BlockId, Builder, InstId, Op};
use smallvec::SmallVec;

use super::model::{Count, Model, Sum, View};
use super::{Canonical, Loops};
use crate::{Editor, Pass, Use};

/// A loop that leaves more values than this to what follows it stays as it is.
const MAX_RESULTS: usize = 8;

#[derive(Default)]
pub struct Deletion;

#[derive(Clone, Copy)]
enum ClosedForm {
    Affine,
    /// A phi that adds an affine value in each iteration, or the result of that addition.
    Series {
        phi: InstId,
        term: Sum,
        includes_last: bool,
    },
}

impl Deletion {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let Some(loops) = Loops::with_preheaders(ed) else { return };
        for this in loops.all().filter(|this| this.is_innermost()) {
            if let Some(this) = this.canonical_if_due(ed)
                && let [exit] = this.exits(ed)[..]
            {
                visit(ed, this, exit);
            }
        }
    }
}

fn visit(ed: &mut Editor<'_>, this: Canonical<'_>, exit: Use) {
    let has_no_effect = |id: InstId| {
        matches!(ed[id].op, Op::Br | Op::CondBr | Op::Switch) || ed.is_removable(id) || ed.only_informs(id)
    };
    // A block that cannot be reached may lead into the middle of it.
    let has_side_entry =
        |&block: &BlockId| block != this.header && ed.predecessors(block).any(|source| !this.contains(source));
    let is_idle =
        this.insts(ed).all(has_no_effect) && this.has_no_inner_cycle(ed) && !this.blocks().iter().any(has_side_entry);
    let results: SmallVec<[_; 4]> = this.insts(ed).filter(|&id| this.is_used_after(ed, id)).collect();
    if results.len() > MAX_RESULTS || !(is_idle || results.iter().any(|&id| only_counts(ed, this, id))) {
        return;
    }
    let model = &mut Model::new(ed, this);
    let count = model.only_count().map(|(_, count)| count);
    let forms: SmallVec<[_; 4]> = results.iter().map(|&id| count.and_then(|_| closed_form(ed, model, id))).collect();
    // `llvm.loop.mustprogress` is not believed: the branch that bears it may have become the latch of another loop.
    let must_end = count.is_some() || ed.module.attrs.function(ed.own_attrs()).has(AttrKind::MustProgress);

    if is_idle && must_end && forms.iter().all(Option::is_some) {
        if ed.spend_fuel() {
            for (&id, form) in results.iter().zip(forms) {
                if let Some((count, form)) = count.zip(form) {
                    replace_after(ed, model, id, form, &count);
                }
            }
            this.explain(ed, Pass::LoopDeletion, || match results.len() {
                0 => "deleted".to_owned(),
                _ => "deleted; its results have closed forms".to_owned(),
            });
            this.put_off_outer_loops(ed);
            this.start_scopes_ahead(ed);
            bypass(ed, this, exit);
        }
        return;
    }
    for (&id, form) in results.iter().zip(forms) {
        // The sum of a series takes more code than the one addition that it would spare a loop which stays.
        if let Some((count, form @ ClosedForm::Affine)) = count.filter(Count::is_cheap).zip(form)
            && only_counts(ed, this, id)
            && ed.spend_fuel()
        {
            this.explain(ed, Pass::LoopDeletion, || "a counter has a closed form".to_owned());
            replace_after(ed, model, id, form, &count);
        }
    }
}

/// Whether a value is a phi or its increment, and the loop uses each of the two only for the other.
fn only_counts(ed: &Editor<'_>, this: Canonical<'_>, id: InstId) -> bool {
    let only_user = |id: InstId| {
        let mut users = ed.users(id).filter(|&user| this.contains(ed.block(user)));
        users.next().filter(|_| users.next().is_none())
    };
    matches!(ed[id].op, Op::Phi | Op::Add | Op::Sub | Op::Gep(_)) && only_user(id).and_then(only_user) == Some(id)
}

fn closed_form(ed: &Editor<'_>, model: &mut Model<'_>, id: InstId) -> Option<ClosedForm> {
    let this = model.this;
    if model.has_closed_form(ed, id.into()) {
        return Some(ClosedForm::Affine);
    }
    let is_header_phi = |id: InstId| ed[id].op == Op::Phi && ed.block_of(id) == Some(this.header);
    let phi = match ed[id].op {
        _ if is_header_phi(id) => id,
        _ => ed.users(id).find(|&user| is_header_phi(user) && this.next(ed, user) == id.into())?,
    };
    let (next, Op::Add) = ed.def(this.next(ed, phi))? else { return None };
    let term = match [ed.lhs(next), ed.rhs(next)] {
        [own, term] | [term, own] if own == phi.into() => model.sum(ed, term, View::Wrapped)?,
        _ => return None,
    };
    (ed[id].ty.int_width() <= model.word.int_width()).then_some(ClosedForm::Series {
        phi,
        term,
        includes_last: id != phi,
    })
}

/// Gives what follows the loop the last value of an instruction, computed before the loop.
fn replace_after(ed: &mut Editor<'_>, model: &mut Model<'_>, id: InstId, form: ClosedForm, count: &Count) {
    let (this, ty) = (model.this, ed[id].ty);
    let (entering, last) = (this.entering(ed), model.expand_count(ed, count));
    let value = match form {
        ClosedForm::Affine => model.value_in(ed, id.into(), last, entering),
        ClosedForm::Series { phi, term, includes_last } => {
            let start = this.start(ed, phi);
            let [first, step] = [term.start(), term.step()].map(|part| {
                let part = model.expand(ed, &part, ty);
                model.frozen(ed, part)
            });
            let b = ed.before(entering);
            let one = b.like(last, 1);
            let terms = if includes_last { b.add(last, one) } else { last };
            // This is `last × (last - 1) / 2`, which halves whichever of the two is even before it may wrap.
            let pairs = b.mul(b.lshr_by(last, 1), b.or(b.sub(last, one), one));
            let pairs = if includes_last { b.add(pairs, last) } else { pairs };
            b.add(start, b.add(b.mul(first, b.zext(terms, ty)), b.mul(step, b.zext(pairs, ty))))
        }
    };
    for at in ed.uses(id).filter(|at| !this.contains(ed.block(at.user))).collect::<SmallVec<[_; 4]>>() {
        ed.set_operand(at.user, at.index, value);
    }
}

/// Leads from the preheader straight to the exit, and erases the loop.
fn bypass(ed: &mut Editor<'_>, this: Canonical<'_>, exit: Use) {
    let target = ed.operand(exit.user, exit.index);
    ed.copy_incoming(target.as_block().expect("an exit is an edge"), ed.block(exit.user), this.preheader);
    let entry = this.entry_edge(ed);
    ed.set_operand(entry.user, entry.index, target);
    for &block in this.blocks() {
        ed.erase_block(block);
    }
}
