//! Applies the rules that a user has given, each only at types for which it has a proof.
//!
//! A proof says nothing of termination. So in one run a rule may fire only a few times for each instruction. One that
//! reaches that limit is going round in a circle: it is reported with what undoes it, and rests until the next run.

use ir::{InstId, Type};
use rules::Class;
use rules::prove::Scalar;
use rules::table::Table;

use super::attempt::Attempt;
use super::{Candidates, Slot};
use crate::combine::{Author, Combiner, Fold};

const FIRINGS_PER_INSTRUCTION: usize = 2;
const SPARE_FIRINGS: usize = 64;
/// The most folds that are named as one circle.
const LONGEST_CIRCLE: usize = 12;

#[derive(Clone, Copy)]
pub struct UserRules<'a> {
    pub table: Table<'a>,
    pub referee: &'a dyn Referee,
}

/// Knows what is proved of a user's rules, by their indices in the table, and hears what goes wrong with them.
pub trait Referee: Sync {
    /// Whether a rule holds at these types. `None` stands for one that no proof can speak of.
    fn is_proved(&self, rule: usize, types: &[Option<Scalar>]) -> bool;

    /// The rule would fire for ever. These are the other rules and folds that take part.
    fn report_circle(&self, rule: usize, others: Vec<String>);
}

/// What the user's rules have done in one run.
#[derive(Default)]
pub struct Firings {
    limit: usize,
    counts: Vec<usize>,
    /// The latest folds of any kind, once some rule has fired.
    recent: Vec<Author>,
}

impl Firings {
    #[inline]
    pub fn note(&mut self, author: Author) {
        if self.counts.is_empty() {
            return;
        }
        if self.recent.len() == LONGEST_CIRCLE {
            self.recent.remove(0);
        }
        self.recent.push(author);
    }

    fn is_spent(&self, rule: u16) -> bool {
        self.counts.get(usize::from(rule)) == Some(&self.limit)
    }
}

impl Combiner<'_, '_> {
    #[cold]
    pub(in crate::combine) fn apply_user_rules(&mut self, rules: &UserRules, id: InstId) -> Option<Fold> {
        let mut found = Candidates::new();
        self.find_candidates(&rules.table, Slot::new(self.ed, id.into()), &mut found);
        for variant in found {
            let rule = rules.table.variants[usize::from(variant)].rule;
            if self.firings.is_spent(rule) {
                continue;
            }
            let mut attempt = Attempt::new(self, &rules.table, variant);
            if !attempt.fits() || !attempt.pays() {
                continue;
            }
            let classes = attempt.entry.types.of(rules.table.types).iter().map(|&(class, _)| class);
            let types = Vec::from_iter(classes.zip(attempt.scalars).map(|(class, ty)| provable(class, ty, &attempt)));
            if rules.referee.is_proved(rule.into(), &types) {
                let value = attempt.build_result();
                self.count_firing(rules, rule);
                return Some(Fold { author: Author::User(rule), value, is_final: false });
            }
        }
        None
    }

    fn count_firing(&mut self, rules: &UserRules, rule: u16) {
        let firings = &mut self.firings;
        if firings.counts.is_empty() {
            firings.counts.resize(rules.table.entries.len(), 0);
            firings.limit = self.ed.inst_capacity() * FIRINGS_PER_INSTRUCTION + SPARE_FIRINGS;
        }
        firings.counts[usize::from(rule)] += 1;
        if firings.is_spent(rule) {
            let since = self.firings.recent.iter().rev().take_while(|&&author| author != Author::User(rule));
            rules.referee.report_circle(rule.into(), since.map(|&author| self.name_of(author).to_owned()).collect());
        }
    }
}

/// The type at which a proof covers a use of the rule at `ty`.
fn provable(class: Class, ty: Type, attempt: &Attempt) -> Option<Scalar> {
    /// A value that is only moved about could as well be any other.
    const STAND_IN: Scalar = Scalar::Int(32);
    let bits = attempt.c.module.types.scalar_bits(ty);
    match (class, ty) {
        (Class::Any, _) if !ty.is_int() => Some(STAND_IN),
        (Class::Float, Type::HALF | Type::BFLOAT | Type::FLOAT | Type::DOUBLE) => {
            let precision = ty.float_format()?.precision();
            Some(Scalar::Float(bits? - precision, precision))
        }
        (Class::Float, _) => None,
        _ => bits.filter(|&bits| bits <= Scalar::MAX_BITS).map(Scalar::Int),
    }
}
