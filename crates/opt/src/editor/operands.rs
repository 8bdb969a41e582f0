//! Operands by name, where [`ir::view`] has no view or the instruction's kind is known already.

use std::iter::StepBy;
use std::ops::Range;

use ir::view::{Branch, Call, Load, Phi, Select, Store, Switch};
use ir::{BlockId, GlobalId, InstId, Op, Type, Value};

use super::{Editor, Use};

/// Where the block that a branch takes on this condition stands among its operands.
pub const fn target_position(condition: bool) -> usize {
    if condition { Branch::IF_TRUE } else { Branch::IF_FALSE }
}

/// Where the constant of a case stands among the operands of a switch.
pub const fn case_position(case: usize) -> usize {
    Switch::DEFAULT + 1 + 2 * case
}

/// Where the block of a case stands among the operands of a switch.
pub const fn case_target_position(case: usize) -> usize {
    case_position(case) + 1
}

impl Editor<'_> {
    /// The left operand of a binary operation or a comparison.
    #[inline]
    pub fn lhs(&self, id: InstId) -> Value {
        self.operand(id, 0)
    }

    #[inline]
    pub fn rhs(&self, id: InstId) -> Value {
        self.operand(id, 1)
    }

    /// The operand of a cast or a `freeze`.
    #[inline]
    pub fn only_operand(&self, id: InstId) -> Value {
        self.operand(id, 0)
    }

    /// An argument of a call of any kind.
    #[inline]
    pub fn arg(&self, call: InstId, arg: usize) -> Value {
        self.operand(call, Call::arg_position(arg))
    }

    /// The function that a call names, if the two agree on its type and its convention.
    #[inline]
    pub fn direct_callee(&self, call: InstId) -> Option<GlobalId> {
        let (id, site) = (self.callee(call)?, self.call_site(self[call].op.call()?));
        let global = self.module.global(id);
        (global.as_function()?.conv == site.conv && global.value_type == site.signature).then_some(id)
    }

    /// The object whose life a `lifetime.start` or a `lifetime.end` is about.
    #[inline]
    pub fn marked_object(&self, marker: InstId) -> Value {
        self.arg(marker, 0)
    }

    /// Where the address of a load or a store stands among its operands.
    #[inline]
    pub fn pointer_position(&self, access: InstId) -> usize {
        if matches!(self[access].op, Op::Store(_)) { Store::POINTER } else { Load::POINTER }
    }

    /// The address of a load or a store.
    #[inline]
    pub fn accessed_pointer(&self, access: InstId) -> Value {
        self.operand(access, self.pointer_position(access))
    }

    /// What memory holds after a load or a store: the result of the one, the operand of the other.
    #[inline]
    pub fn accessed_value(&self, access: InstId) -> Value {
        self.as_store(access).map_or(access.into(), |store| store.value)
    }

    #[inline]
    pub fn accessed_type(&self, access: InstId) -> Type {
        self.ty(self.accessed_value(access))
    }

    /// The pointer that a `getelementptr` starts from.
    #[inline]
    pub fn gep_base(&self, gep: InstId) -> Value {
        self.operand(gep, 0)
    }

    #[inline]
    pub fn gep_indices(&self, gep: InstId) -> &[Value] {
        &self.operands(gep)[1..]
    }

    /// What a conditional branch or a switch tests. Any other instruction gives `None`.
    #[inline]
    pub fn tested_value(&self, id: InstId) -> Option<Value> {
        match self[id].op {
            Op::CondBr => Some(self.operand(id, Branch::CONDITION)),
            Op::Switch => Some(self.operand(id, Switch::VALUE)),
            _ => None,
        }
    }

    /// The condition of the branch that an edge leaves, with its truth on that edge.
    #[inline]
    pub fn edge_condition(&self, edge: Use) -> Option<(Value, bool)> {
        Some((self.as_branch(edge.user)?.condition, edge.index == Branch::IF_TRUE))
    }

    /// The value of the switch that an edge leaves, with the constant that it is on that edge. The default has none.
    #[inline]
    pub fn edge_case(&self, edge: Use) -> Option<(Value, Value)> {
        let switch = self.as_switch(edge.user)?;
        if edge.index == Switch::DEFAULT {
            return None;
        }
        Some((switch.value, self.operand(edge.user, edge.index - 1)))
    }

    /// Where the normal target of an `invoke` stands among its operands. Only the unwind target follows it.
    pub fn normal_position(&self, invoke: InstId) -> usize {
        self.operands(invoke).len() - 2
    }

    /// The block whose edge brings an operand to its user, if that is a phi.
    #[inline]
    pub fn incoming_block(&self, at: Use) -> Option<BlockId> {
        Some(self.as_phi(at.user)?.block(Phi::entry_at(at.index)))
    }

    /// How many entries a phi has. Anything else has none.
    #[inline]
    pub fn entry_count(&self, id: InstId) -> usize {
        self.as_phi(id).map_or(0, Phi::entry_count)
    }

    /// Where the values that a phi or a select chooses from stand among its operands.
    #[inline]
    pub fn arm_positions(&self, choice: InstId) -> StepBy<Range<usize>> {
        match self[choice].op {
            Op::Phi => (0..self.operands(choice).len()).step_by(Phi::value_position(1)),
            _ => (Select::IF_TRUE..Select::IF_FALSE + 1).step_by(1),
        }
    }

    /// The values that a phi or a select chooses from.
    #[inline]
    pub fn arms(&self, choice: InstId) -> impl Iterator<Item = Value> + Clone {
        let operands = self.operands(choice);
        self.arm_positions(choice).map(|position| operands[position])
    }
}
