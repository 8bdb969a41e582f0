//! The metadata that the optimiser and the back end believe.

use rustc_hash::FxHashSet;

use super::{Check, Context};
use crate::metadata::{FlagBehaviour, Node, module_flag};
use crate::{ApInt, InstId, MdId, MdKind, Op, Type};

impl Context<'_> {
    fn number(self, node: &Node, index: usize) -> Option<ApInt> {
        self.module.as_int(self.module.metadata.value(node.operand(index)?)?)
    }

    pub(super) fn attachments(self, id: InstId) -> Check {
        self.function.notes.attachments(id).try_for_each(|(kind, node)| self.attachment(id, kind, node))
    }

    fn attachment(self, id: InstId, kind: MdKind, node: MdId) -> Check {
        let (table, inst) = (&self.module.metadata, &self.function[id]);
        let is_load = matches!(inst.op, Op::Load(_));
        let holds = |check: &dyn Fn(&Node) -> bool| table.node(node).is_some_and(check);
        let only_number = |node: &Node| {
            self.number(node, 0).filter(|number| number.width() == 64 && node.fields.len() == 1)?.to_u64()
        };
        let (fits, need) = match kind {
            MdKind::RANGE => (
                (is_load || inst.op.call().is_some()) && holds(&|node| self.is_range(node, inst.ty)),
                "a load or a call, and pairs of different bounds of its type",
            ),
            MdKind::NONNULL => {
                (is_load && inst.ty.is_ptr() && holds(&|node| node.fields.is_empty()), "a load of a pointer, and `!{}`")
            }
            MdKind::ALIGN => (
                is_load
                    && inst.ty.is_ptr()
                    && holds(&|node| only_number(node).and_then(crate::Align::from_bytes).is_some()),
                "a load of a pointer, and one `i64` that is a power of two",
            ),
            MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => (
                (is_load || inst.op == Op::IntToPtr) && inst.ty.is_ptr() && holds(&|node| only_number(node).is_some()),
                "a load of a pointer or an `inttoptr`, and one `i64`",
            ),
            MdKind::ALIAS_SCOPE | MdKind::NOALIAS => {
                let is_scope = |scope: MdId| table.node(scope).is_some_and(|scope| matches!(scope.fields.len(), 2 | 3));
                (holds(&|node| node.references().all(is_scope)), "a list of scopes")
            }
            MdKind::PROF => (holds(&|node| self.is_profile(node, id)), "a name, and a weight for each way out"),
            _ => return Ok(()),
        };
        require!(fits, "`!{}` needs {need}", table.kind_name(kind));
        Ok(())
    }

    fn is_range(self, node: &Node, ty: Type) -> bool {
        let width = self.module.types.scalar(ty).int_width();
        let bound = |index| self.number(node, index).filter(|bound| Some(bound.width()) == width);
        let is_pair = |index| bound(index).zip(bound(index + 1)).is_some_and(|(lower, upper)| lower != upper);
        !node.fields.is_empty() && (0..node.fields.len()).step_by(2).all(is_pair)
    }

    fn is_profile(self, node: &Node, id: InstId) -> bool {
        let string = |index| self.module.metadata.string(node.operand(index)?);
        let Some(name) = string(0) else { return false };
        if name != "branch_weights" {
            return true;
        }
        let weights = 1 + usize::from(string(1).is_some())..node.fields.len();
        let fits = match (self.function[id].op, self.function.block_of(id)) {
            (Op::Select, _) => weights.len() == 2,
            (Op::Call(_), _) => weights.len() == 1,
            (Op::Invoke(_), _) => matches!(weights.len(), 1 | 2),
            (op, Some(block)) if op.is_terminator() => weights.len() == self.function.successors(block).count(),
            _ => false,
        };
        fits && weights.into_iter().all(|index| self.number(node, index).is_some())
    }

    pub(super) fn module_flags(self) -> Check {
        let (table, mut keys) = (&self.module.metadata, FxHashSet::default());
        for flag in table.named("llvm.module.flags").iter().filter_map(|&flag| table.node(flag)) {
            let behaviour = self
                .number(flag, module_flag::BEHAVIOUR)
                .and_then(|number| FlagBehaviour::from_number(number.to_u64()?));
            let key = flag.operand(module_flag::KEY).and_then(|key| table.string(key));
            require!(
                flag.fields.len() == 3 && behaviour.is_some() && key.is_some(),
                "a module flag needs a behaviour from 1 to 8, a name and a value"
            );
            require!(
                behaviour == Some(FlagBehaviour::Require) || keys.insert(key),
                "the module flag {:?} is set twice",
                key.unwrap_or_default()
            );
        }
        Ok(())
    }
}
