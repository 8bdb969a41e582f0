//! Keeps debug records true as the values that they name are replaced and erased.
//!
//! Records are not uses. An edit only notes what became of a value, and a record catches up when it is next needed.

use ir::salvage::{Computation, MAX_RECIPES, Recipe};
use ir::{DebugRecord, IdVec, InstId, Value};
use rustc_hash::FxHashMap;

use super::Editor;

/// What became of instructions, in a function that has records.
#[derive(Default)]
pub struct Fates {
    replacements: IdVec<InstId, Option<Value>>,
    recipes: FxHashMap<InstId, Recipe>,
}

impl Fates {
    #[inline]
    pub fn clear(&mut self) {
        self.replacements.clear();
        if !self.recipes.is_empty() {
            self.recipes = FxHashMap::default();
        }
    }
}

impl Editor<'_> {
    #[inline]
    fn has_records(&self) -> bool {
        !self.f.notes.debug_records.is_empty()
    }

    #[inline]
    pub(super) fn note_replacement(&mut self, id: InstId, value: Value) {
        if self.has_records() {
            *self.state.fates.replacements.grow_to(id) = Some(value);
        }
    }

    /// Notes how to compute an instruction that is about to lose its operands for good.
    #[inline]
    pub(super) fn note_recipe(&mut self, id: InstId) {
        if self.has_records()
            && self.replacement(id).is_none()
            && let Some(recipe) = Recipe::of(self.module, &self.f, id)
        {
            self.state.fates.recipes.insert(id, recipe);
        }
    }

    fn replacement(&self, id: InstId) -> Option<Value> {
        *self.state.fates.replacements.at(id)?
    }

    /// Hands the records before an instruction that is about to leave its place to the next one.
    #[inline]
    pub(super) fn leave_debug_records(&mut self, id: InstId) {
        if self.has_records()
            && let Some(next) = self.f.next(id)
        {
            self.f.notes.hand_over_debug_records(id, next);
        }
    }

    pub(super) fn settle_records(&mut self) {
        let mut records = std::mem::take(&mut self.f.notes.debug_records);
        records.retain(|&id, _| !self.is_erased(id));
        for record in records.values_mut().flatten() {
            self.bring_up_to_date(record);
        }
        self.f.notes.debug_records = records;
    }

    /// Makes a record name only what is still there. What cannot be salvaged becomes poison.
    pub fn bring_up_to_date(&self, record: &mut DebugRecord) {
        if record.operand.values().iter().any(|&value| self.recipe_for(self.heir(value)).is_some()) {
            self.salvage(record);
        }
        for value in record.values_mut() {
            let heir = self.heir(*value);
            let is_lost = heir.as_local().is_some_and(|id| self.is_erased(id));
            *value = if is_lost { self.module.poison(self.ty(heir)) } else { heir };
        }
    }

    fn salvage(&self, record: &mut DebugRecord) {
        let Some(mut computation) = Computation::of(self.module, record) else { return };
        for _ in 0..MAX_RECIPES {
            let mut values = computation.values.iter();
            let Some((value, recipe)) = values.find_map(|&value| Some((value, self.recipe_for(self.heir(value))?)))
            else {
                return computation.write(self.module, record);
            };
            if !computation.substitute(value, recipe) {
                return;
            }
        }
    }

    fn recipe_for(&self, value: Value) -> Option<&Recipe> {
        self.state.fates.recipes.get(&value.as_local().filter(|&id| self.is_erased(id))?)
    }

    /// The last of the replacements of an erased value. It may have been erased in turn.
    fn heir(&self, mut value: Value) -> Value {
        // A value that was replaced and kept can replace its own replacement, so the chain may be a cycle.
        for _ in 0..=self.state.fates.replacements.len() {
            let erased = value.as_local().filter(|&id| self.is_erased(id));
            let Some(next) = erased.and_then(|id| self.replacement(id)) else { break };
            value = next;
        }
        value
    }
}
