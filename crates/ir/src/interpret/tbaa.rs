//! Which `!tbaa` tags may name the same bytes.
//!
//! This follows LangRef's definition step by step, and shares nothing with the optimiser's analysis, which it judges.

use bstr::BStr;
use rustc_hash::FxHashMap;

use crate::{MdId, Module};

/// A longer path is taken for a cycle.
const MAX_PATH: usize = 64;

pub(super) struct TypeTree<'m> {
    module: &'m Module,
    answers: FxHashMap<[MdId; 2], bool>,
}

impl<'m> TypeTree<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self { module, answers: FxHashMap::default() }
    }

    /// Two tags alias if one lies on the other's path to the root, or if their roots differ.
    pub fn may_alias(&mut self, a: MdId, b: MdId) -> bool {
        if let Some(&answer) = self.answers.get(&[a, b]) {
            return answer;
        }
        let answer = match (self.path(a), self.path(b)) {
            (Some(a), Some(b)) => a.contains(&b[0]) || b.contains(&a[0]) || a.last() != b.last(),
            _ => true,
        };
        self.answers.insert([a, b], answer);
        answer
    }

    /// The types from a tag's base down to its scalar and on to the root, by name, each with the offset into it.
    fn path(&self, tag: MdId) -> Option<Vec<(&'m BStr, u64)>> {
        let metadata = &self.module.metadata;
        let number = |id| self.module.as_u64(metadata.value(id)?);
        let tag = metadata.node(tag)?;
        let (mut ty, mut offset) = (tag.operand(0)?, number(tag.operand(2)?)?);
        let mut path = Vec::new();
        while path.len() < MAX_PATH {
            let node = metadata.node(ty)?;
            path.push((metadata.string(node.operand(0)?)?, offset));
            // A scalar's one field is its parent, and a root has none.
            let mut holder = None;
            for index in (1..node.fields.len()).step_by(2) {
                let start = node.operand(index + 1).map_or(Some(0), number)?;
                if start <= offset {
                    holder = Some((node.operand(index)?, offset - start));
                }
            }
            let Some(field) = holder else { return Some(path) };
            (ty, offset) = field;
        }
        None
    }
}
