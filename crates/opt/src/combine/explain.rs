//! What `--explain` says of a fold: its name, the instruction before it, and what stands there after it.

use ir::{Id, InstId};

use super::{Author, Combiner, Fold};

impl<'m> Combiner<'_, 'm> {
    pub(super) fn name_of(&self, author: Author) -> &'m str {
        match author {
            Author::BuiltIn(name) => name,
            Author::User(rule) => {
                let table = &self.ed.user_rules.expect("one of them has fired").table;
                table.name(&table.entries[usize::from(rule)])
            }
        }
    }

    /// An instruction as text, if folds are being explained.
    #[inline]
    pub(super) fn spell(&mut self, id: InstId) -> Option<String> {
        Some(self.trace.as_mut()?.instruction(self.module, self.ed, id))
    }

    /// `first_new` is the index of the first instruction that the fold built, and `logged` the length of the log before it.
    #[cold]
    pub(super) fn explain(&mut self, visited: InstId, before: &str, fold: Fold, first_new: usize, logged: usize) {
        let Some(trace) = &mut self.trace else { return };
        let (module, ed) = (self.module, &*self.ed);
        let mut changed: Vec<InstId> = (first_new..ed.inst_capacity()).map(InstId::new).collect();
        if fold.value == visited.into() {
            // If it looks the same, the change is among its operands.
            if changed.is_empty() && !ed.is_erased(visited) && trace.instruction(module, ed, visited) == before {
                let is_operand =
                    |&id: &InstId| id != visited && !ed.is_erased(id) && !ed.operands(id).contains(&fold.value);
                changed.extend(ed.touched().iter().skip(logged).copied().filter(is_operand));
            }
            changed.push(visited);
        }
        let mut after: Vec<String> =
            changed.iter().filter(|&&id| !ed.is_erased(id)).map(|&id| trace.instruction(module, ed, id)).collect();
        if fold.value.as_local().is_none_or(|id| !changed.contains(&id)) {
            after.push(trace.operand(module, ed, fold.value));
        }
        let after: String = after.iter().map(|line| format!("\n  + {line}")).collect();
        let name = self.name_of(fold.author);
        self.ed.explain(|_| format!("{name}\n  - {before}{after}"));
    }
}
