//! Applies the proved rules: walks the tree that the build made of them, then tries each rule whose shape fits.
//!
//! A rule speaks of one lane. It applies to vectors if its conditions hold in every lane, and it applies at all only
//! if it builds no more instructions than it leaves dead.

mod ask;
mod attempt;
mod build;
mod evaluate;
mod imagine;
mod misfit;
#[cfg(test)]
mod tests;
mod user;
mod view;

use ir::{InstId, Value};
use rules::table::{self, Head, Position, Run, Step, Table, Test};
use smallvec::SmallVec;

use self::attempt::Attempt;
use self::misfit::Misfit;
pub(super) use self::misfit::Misfits;
pub(super) use self::user::Firings;
pub use self::user::{Referee, UserRules};
use super::{Combiner, Fold, fold};
use crate::Editor;

static BUILT_IN: Table = include!(concat!(env!("OUT_DIR"), "/table.rs"));

/// The name and the text of each file of built-in rules.
pub static RULE_FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

#[derive(Clone, Copy)]
struct Slot {
    value: Value,
    head: Head,
    /// Whether it is an instruction whose operands are not yet in their positions.
    is_closed: bool,
}

impl Slot {
    #[inline]
    fn new(ed: &Editor, value: Value) -> Self {
        Self::with_head(value, view::head(ed, value))
    }

    #[inline]
    fn with_head(value: Value, head: Head) -> Self {
        Self { value, head, is_closed: head < table::CONSTANT }
    }
}

/// What the walk has found at each position. Only those that it has reached from the present root mean anything.
pub(super) struct Positions(Box<[Slot; table::POSITIONS]>);

impl Default for Positions {
    fn default() -> Self {
        Self(Box::new([Slot { value: Value::NULL, head: table::OPAQUE, is_closed: false }; table::POSITIONS]))
    }
}

impl Positions {
    #[inline]
    fn head(&self, position: Position) -> Head {
        self.0[usize::from(position)].head
    }
}

impl std::ops::Index<Position> for Positions {
    type Output = Value;

    #[inline]
    fn index(&self, position: Position) -> &Value {
        &self.0[usize::from(position)].value
    }
}

type Candidates = SmallVec<[u16; 32]>;

impl Combiner<'_, '_> {
    #[inline]
    pub(super) fn apply_rules(&mut self, id: InstId) -> Option<Fold> {
        let root = Slot::with_head(id.into(), view::instruction_head(self.ed, id));
        if root.is_closed { self.apply_rules_at(root) } else { None }
    }

    #[inline(never)]
    fn apply_rules_at(&mut self, root: Slot) -> Option<Fold> {
        let mut found = Candidates::new();
        self.find_candidates(&BUILT_IN, root, &mut found);
        found.iter().find_map(|&variant| self.apply_variant(variant))
    }

    /// The variants whose shape fits an instruction, in the order in which to try them.
    #[inline]
    fn find_candidates(&mut self, table: &Table, root: Slot, found: &mut Candidates) {
        self.positions.0[0] = root;
        self.walk(table, table.root, found);
        found.sort_unstable();
    }

    fn apply_variant(&mut self, variant: u16) -> Option<Fold> {
        let entry = &BUILT_IN.entries[usize::from(BUILT_IN.variants[usize::from(variant)].rule)];
        let root = self.positions[0].as_local()?;
        let is_flat = usize::from(entry.pattern_size) == 3 + usize::from(matches!(self.ed[root].op, ir::Op::ICmp(_)));
        let misfit = if is_flat { Misfit::of(self.ed, variant, root) } else { None };
        if misfit.is_some_and(|misfit| self.misfits.contains(misfit)) {
            return None;
        }
        let mut attempt = Attempt::new(self, &BUILT_IN, variant);
        if !attempt.fits() {
            if !attempt.has_looked_further.get()
                && let Some(misfit) = misfit
            {
                self.misfits.insert(misfit);
            }
            return None;
        }
        if !attempt.pays() {
            return None;
        }
        fold(BUILT_IN.name(attempt.entry), attempt.build_result())
    }

    fn walk(&mut self, table: &Table, branch: Run, found: &mut Candidates) {
        let mut steps = branch.of(table.steps);
        while let [step, rest @ ..] = steps {
            steps = rest;
            let branch = match *step {
                Step::Try(variant) => {
                    found.push(variant);
                    continue;
                }
                Step::If(test, branch) if self.passes(test) => branch,
                Step::Only(position, head, branch) if self.positions.head(position) == head => {
                    self.open(position, branch)
                }
                Step::On(position, row, first)
                    if let Some(branch) = table.branch(row, first, self.positions.head(position)) =>
                {
                    self.open(position, branch)
                }
                _ => continue,
            };
            if rest.is_empty() {
                steps = branch.of(table.steps);
            } else {
                self.walk(table, branch, found);
            }
        }
    }

    /// Fills in the operands of the instruction at a position, unless another branch has, on the way to `branch`.
    #[inline]
    fn open(&mut self, position: Position, branch: Run) -> Run {
        let slot = &mut self.positions.0[usize::from(position)];
        if std::mem::take(&mut slot.is_closed) {
            self.fill_operands(position);
        }
        branch
    }

    fn fill_operands(&mut self, position: Position) {
        let Slot { value, head, .. } = self.positions.0[usize::from(position)];
        let (Some(op), Some(id)) = (rules::Op::ALL.get(usize::from(head)), value.as_local()) else { return };
        let operands = view::inputs(self.ed, id, *op);
        let slots = &mut self.positions.0[usize::from(table::operand_position(position, 0))..][..3];
        for (slot, &operand) in slots.iter_mut().zip(operands) {
            *slot = Slot::new(self.ed, operand);
        }
    }

    #[inline]
    fn passes(&self, test: Test) -> bool {
        let (ed, at) = (&*self.ed, &self.positions);
        match test {
            Test::Is(position, literal) => view::is_literal(self.module, at[position], literal),
            Test::Compares(position, set) => set >> view::predicate(ed, at[position]) & 1 != 0,
            Test::Flagged(position, flags) => view::flags(ed, at[position]) & flags == flags,
            Test::OneUse(position) => ed.has_one_use(at[position]),
            Test::Varies(position) => !at[position].is_constant(),
            Test::Same(a, b) => at[a] == at[b],
            Test::SameType(a, b) => ed.ty(at[a]) == ed.ty(at[b]),
            Test::HasWidth(position, bits) => {
                self.module.types.scalar(ed.ty(at[position])).int_width() == Some(bits.into())
            }
        }
    }
}
