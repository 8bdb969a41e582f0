//! Applies the proved rules: walks the tree that the build made of them, then tries each rule whose shape fits.
//!
//! A rule speaks of one lane. It applies to vectors if its conditions hold in every lane, and it applies at all only
//! if it builds no more instructions than it leaves dead.

mod ask;
mod attempt;
mod build;
mod evaluate;
#[cfg(test)]
mod tests;
mod view;

use ir::{InstId, Value};
use rules::table::{self, Head, Place, Run, Step, Table, Test};
use smallvec::SmallVec;

use self::attempt::Attempt;
use super::{Combiner, Fold, fold};

static TABLE: Table = include!(concat!(env!("OUT_DIR"), "/table.rs"));

/// The name and the text of each file of built-in rules.
pub static RULE_FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// What the walk has found at each place. Only the places on its current path mean anything.
pub(super) struct Places(Box<[Value; table::PLACES]>);

impl Default for Places {
    fn default() -> Self {
        Self(Box::new([Value::NULL; table::PLACES]))
    }
}

impl std::ops::Index<Place> for Places {
    type Output = Value;

    #[inline]
    fn index(&self, place: Place) -> &Value {
        &self.0[usize::from(place)]
    }
}

type Candidates = SmallVec<[u16; 32]>;

impl Combiner<'_, '_> {
    #[inline]
    pub(super) fn apply_rules(&mut self, id: InstId) -> Option<Fold> {
        if !view::may_have_rules(self.ed[id].op) {
            return None;
        }
        let candidates = self.candidates(id);
        candidates.into_iter().find_map(|variant| self.apply_variant(variant))
    }

    /// The variants whose shape fits an instruction, in the order in which to try them.
    fn candidates(&mut self, id: InstId) -> Candidates {
        let mut found = Candidates::new();
        self.places.0[0] = id.into();
        self.walk(TABLE.root, &mut found);
        found.sort_unstable();
        found
    }

    fn apply_variant(&mut self, variant: u16) -> Option<Fold> {
        let variant = &TABLE.variants[usize::from(variant)];
        let entry = &TABLE.entries[usize::from(variant.rule)];
        let value = Attempt::new(self, entry, variant).run()?;
        fold(TABLE.name(entry), value)
    }

    fn walk(&mut self, branch: Run, found: &mut Candidates) {
        for step in branch.of(TABLE.steps) {
            match *step {
                Step::Try(variant) => found.push(variant),
                Step::If(test, branch) if self.passes(test) => self.walk(branch, found),
                Step::If(..) => {}
                Step::On(place, switch) => {
                    let head = view::head(self.ed, self.places[place]);
                    if let Some(branch) = TABLE.branch(switch, head) {
                        self.open(place, head);
                        self.walk(branch, found);
                    }
                }
            }
        }
    }

    /// Puts the operands of the instruction at a place in theirs.
    #[inline]
    fn open(&mut self, place: Place, head: Head) {
        let (Some(op), Some(id)) = (rules::Op::ALL.get(usize::from(head)), self.places[place].as_local()) else {
            return;
        };
        let operands = &self.ed.operands(id)[usize::from(op.is_intrinsic())..];
        let places = &mut self.places.0[usize::from(table::operand_place(place, 0))..][..3];
        places.iter_mut().zip(operands).for_each(|(place, &operand)| *place = operand);
    }

    #[inline]
    fn passes(&self, test: Test) -> bool {
        let (ed, at) = (&*self.ed, &self.places);
        match test {
            Test::Is(place, literal) => view::is_literal(self.module, at[place], literal),
            Test::Compares(place, set) => set >> view::predicate(ed, at[place]) & 1 != 0,
            Test::Flagged(place, flags) => view::flags(ed, at[place]) & flags == flags,
            Test::Same(a, b) => at[a] == at[b],
            Test::SameType(a, b) => ed.ty(at[a]) == ed.ty(at[b]),
            Test::HasWidth(place, bits) => self.module.types.scalar(ed.ty(at[place])).int_width() == Some(bits.into()),
        }
    }
}
