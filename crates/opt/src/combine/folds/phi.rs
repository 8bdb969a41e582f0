//! Phis that choose nothing, and operations that move through a phi or a select.

use ir::flow::DomTree;
use ir::view::{Call, Select};
use ir::{BlockId, Builder, Flags, InstId, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::combine::{Combiner, Fold, Reach, fold};
use crate::{Change, Use};

/// The most phis that one fold looks at together.
const MAX_WEB: usize = 16;
/// A phi with more entries than this is only checked for being trivial.
pub(super) const MAX_ENTRIES: usize = 128;

type Operands = SmallVec<[Value; 8]>;

impl Combiner<'_, '_> {
    pub(super) fn simplify_phi(&mut self, phi: InstId) -> Option<Fold> {
        let trivial = self.trivial_phi(phi);
        if trivial.is_some() || self.ed.entry_count(phi) > MAX_ENTRIES {
            return trivial;
        }
        self.dead_web(phi)
            .or_else(|| self.uniform_web(phi))
            .or_else(|| self.repeated_phi(phi))
            .or_else(|| self.phi_of_condition(phi))
            .or_else(|| self.phi_of_operations(phi))
    }

    fn trivial_phi(&mut self, phi: InstId) -> Option<Fold> {
        let (mut only, mut undef, mut gaps) = (None, None, false);
        for (value, _) in self.ed.incoming(phi).filter(|&(value, _)| value != phi.into()) {
            if self.module.is_undef_or_poison(value) {
                gaps = true;
                if undef.is_none() && !self.module.is_poison(value) {
                    undef = Some(value);
                }
            } else if *only.get_or_insert(value) != value {
                return None;
            }
        }
        let value = only.or(undef).unwrap_or_else(|| self.module.poison(self.ed[phi].ty));
        let usable =
            !gaps || self.reaches_top(value, self.ed.block(phi)) && (undef.is_none() || self.ed.is_never_poison(value));
        if usable { fold("trivial-phi", value) } else { None }
    }

    /// Whether a value is defined on every path to the top of a block.
    pub(super) fn reaches_top(&self, value: Value, block: BlockId) -> bool {
        let Some((id, home)) = value.as_local().and_then(|id| Some((id, self.ed.block_of(id)?))) else { return true };
        home != block && !self.ed[id].op.is_terminator() && self.dominators.dominates(home, block)
    }

    /// Phis and arithmetic that feed only each other.
    fn dead_web(&mut self, phi: InstId) -> Option<Fold> {
        let mut web: SmallVec<[InstId; MAX_WEB]> = smallvec![phi];
        let mut next = 0;
        while let Some(&id) = web.get(next) {
            next += 1;
            if self.ed.use_count(id) > MAX_WEB {
                return None;
            }
            for user in self.ed.users(id) {
                let op = self.ed[user].op;
                if op != Op::Phi
                    && !(op.is_pure() && self.ed.only_user(user).is_some_and(|end| self.ed[end].op == Op::Phi))
                {
                    return None;
                }
                if !web.contains(&user) {
                    if web.len() == MAX_WEB {
                        return None;
                    }
                    web.push(user);
                }
            }
        }
        for id in web {
            self.ed.erase(id);
        }
        fold("dead-phi-cycle", phi)
    }

    /// Phis that pass one value around among themselves.
    fn uniform_web(&mut self, phi: InstId) -> Option<Fold> {
        let mut web: SmallVec<[InstId; MAX_WEB]> = smallvec![phi];
        let (mut next, mut only) = (0, None);
        while let Some(&id) = web.get(next) {
            next += 1;
            for (value, _) in self.ed.incoming(id) {
                match self.ed.def(value) {
                    Some((inner, Op::Phi)) if web.contains(&inner) => {}
                    Some((inner, Op::Phi)) if web.len() < MAX_WEB && self.ed.entry_count(inner) <= MAX_WEB => {
                        web.push(inner);
                    }
                    _ if *only.get_or_insert(value) != value => return None,
                    _ => {}
                }
            }
        }
        fold("uniform-phi-cycle", only?)
    }

    fn repeated_phi(&mut self, phi: InstId) -> Option<Fold> {
        let (value, source) = self.ed.incoming(phi).next()?;
        let same = |&other: &InstId| {
            other != phi
                && (self.ed[other].ty, self.ed[other].flags) == (self.ed[phi].ty, self.ed[phi].flags)
                && self.ed.incoming_value(other, source) == value
                && self.ed.incoming(phi).all(|(value, source)| self.ed.incoming_value(other, source) == value)
        };
        fold("repeated-phi", self.ed.phis(self.ed.block(phi)).take(MAX_WEB).find(same)?)
    }

    /// A phi of constants that only tells which way its dominator went.
    fn phi_of_condition(&mut self, phi: InstId) -> Option<Fold> {
        if self.ed.entry_count(phi) > MAX_WEB || self.ed.incoming(phi).any(|(value, _)| value.as_small_int().is_none())
        {
            return None;
        }
        let (dominators, block) = (&*self.dominators, self.ed.block(phi));
        let branch = self.ed.terminator(dominators.idom(block)?);
        let (condition, ty) = (self.ed.tested_value(branch)?, self.ed[phi].ty);
        let (zero, one) = (self.module.zero(ty), self.module.int(ty, 1));
        // A switch sheds the extension again. In the pipeline, jump threading does better with the constants.
        let is_extension = || {
            self.reach == Reach::Far
                && self.ed[branch].op == Op::CondBr
                && self.ed.only_user(phi).is_some_and(|user| self.ed[user].op == Op::Switch)
                && self.ed.incoming(phi).all(|(value, _)| value == zero || value == one)
        };
        if self.ed.ty(condition) != ty && !is_extension() {
            return None;
        }
        let mirrors = |flipped: bool| {
            self.ed.incoming(phi).all(|(value, source)| {
                let target = match self.ed.as_branch(branch) {
                    Some(branch) => Some(branch.target((value == one) != flipped)),
                    None if flipped => None,
                    None => self.ed.cases(branch).take(MAX_ENTRIES).find(|&(case, _)| case == value).map(|(_, to)| to),
                };
                target.is_some_and(|target| self.edge_leads_to(dominators, branch, target, (source, block)))
            })
        };
        let is_flipped = [false, true].into_iter().find(|&flipped| mirrors(flipped))?;
        if !is_flipped && self.ed.ty(condition) == ty {
            return fold("phi-of-condition", condition);
        }
        let top = self.ed.insertion_point(block)?;
        let b = self.ed.before(top);
        fold("phi-of-condition", b.resize(Op::ZExt, if is_flipped { b.not(condition) } else { condition }, ty))
    }

    /// Whether `edge` is only ever taken after the one edge from `branch` to `target`.
    fn edge_leads_to(&self, dominators: &DomTree, branch: InstId, target: BlockId, edge: (BlockId, BlockId)) -> bool {
        let from = self.ed.block(branch);
        if edge.0 == from {
            target == edge.1 && self.ed.predecessors(target).filter(|&source| source == from).count() == 1
        } else {
            self.ed.predecessor_count(target) == 1 && dominators.dominates(target, edge.0)
        }
    }

    /// The same operation on every edge, with one operand that differs, becomes one operation on a phi.
    fn phi_of_operations(&mut self, phi: InstId) -> Option<Fold> {
        let (block, ty) = (self.ed.block(phi), self.ed[phi].ty);
        let (model, op) =
            self.ed.incoming(phi).find_map(|(value, _)| self.ed.def(value)).filter(|def| def.1.is_pure())?;
        let mut operands: Operands = self.ed.operands(model).into();
        let (mut differing, mut flags, mut count) = (None, Flags::all(), 0);
        for (value, _) in self.ed.incoming(phi) {
            if op == Op::ZExt && self.narrowed_constant(op, value, self.ed.ty(operands[0])).is_some() {
                (differing, flags) = (Some(0), Flags::empty());
                continue;
            }
            let (id, _) =
                self.ed.def(value).filter(|def| def.1 == op && self.ed.users(def.0).all(|user| user == phi))?;
            let own = self.ed.operands(id);
            if own.len() != operands.len() {
                return None;
            }
            for index in (0..own.len()).filter(|&index| own[index] != operands[index]) {
                if *differing.get_or_insert(index) != index || self.ed.ty(own[index]) != self.ed.ty(operands[index]) {
                    return None;
                }
                // A constant index or divisor is cheap, and a slot whose address goes through a phi stays in memory.
                let is_fixed =
                    |value: Value| value.is_constant() || matches!(self.ed.def(value), Some((_, Op::Alloca(..))));
                let is_cheap = matches!(op, Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::ICmp(_) | Op::FAdd);
                if (is_fixed(own[index]) || is_fixed(operands[index]))
                    && !(is_cheap || op == Op::InsertValue && index < 2)
                {
                    return None;
                }
            }
            flags &= self.ed[id].flags;
            count += usize::from(id != model);
        }
        let inner = differing.map(|index| self.ed.ty(operands[index]));
        if count == 0
            || inner.is_some_and(|inner| op.is_cast() && inner.is_int() && ty.is_int() && !self.width_ok(ty, inner))
        {
            return None;
        }
        self.at = self.ed.insertion_point(block)?;
        if let Some((index, inner)) = differing.zip(inner) {
            let entry = |(value, source): (Value, BlockId)| {
                let own = value.as_local().map(|id| self.ed.operand(id, index));
                Some([own.or_else(|| self.narrowed_constant(op, value, inner))?, source.into()])
            };
            let entries: SmallVec<[[Value; 2]; 4]> = self.ed.incoming(phi).map(entry).collect::<Option<_>>()?;
            operands[index] = self.ed.insert_phi(block, inner, entries.as_flattened()).into();
        }
        fold("phi-of-operations", self.builder().emit(op, flags, ty, &operands))
    }

    /// The constant of type `ty` that `extension` makes into `value`.
    pub(super) fn narrowed_constant(&self, extension: Op, value: Value, ty: Type) -> Option<Value> {
        if !value.is_constant() {
            return None;
        }
        let narrow = self.folder.op(Op::Trunc, Flags::empty(), ty, &[value])?;
        (self.folder.op(extension, Flags::empty(), self.ed.ty(value), &[narrow])? == value).then_some(narrow)
    }

    /// Moves an operation whose one variable operand is a phi or a select to the values that it chooses from, if it
    /// then folds for all of them but one.
    pub(super) fn push_into_choice(&mut self, id: InstId) -> Option<Fold> {
        let mut variables = self.ed.operands(id).iter().enumerate().filter(|(_, operand)| !operand.is_constant());
        let (index, &choice) = variables.next()?;
        let (choice, kind) = self.ed.def(choice).filter(|def| matches!(def.1, Op::Phi | Op::Select))?;
        if variables.next().is_some() || self.ed.entry_count(choice) > MAX_ENTRIES {
            return None;
        }
        let (ty, old) = (self.ed[id].ty, self.ed[choice].ty);
        let once = self.ed.use_count(choice) == 1;
        let mut chosen: Operands = self.ed.operands(choice).into();
        let arms = self.ed.arm_positions(choice);
        let allowed = if kind == Op::Phi {
            // Users that are all alike will each get the same new phi, and the old one will die.
            let is_alike = |user| {
                self.ed[user].op == self.ed[id].op
                    && self.ed[user].ty == ty
                    && self.ed.operands(user) == self.ed.operands(id)
            };
            self.ed.use_count(choice) <= MAX_WEB
                && self.ed.users(choice).all(is_alike)
                && !(self.ed[id].op.is_cast() && old.is_int() && ty.is_int() && !self.width_ok(old, ty))
        } else {
            // A select of booleans is an `and` or an `or`, and a vector of conditions ties lanes to their places.
            self.module.types.scalar(old) != Type::I1
                && (!self.ed.ty(chosen[Select::CONDITION]).is_vector() || self.is_lanewise(id))
        };
        if !allowed {
            return None;
        }
        let mut left = None;
        for arm in arms.clone() {
            match self.folded_with(id, index, chosen[arm]) {
                Some(folded) => chosen[arm] = folded,
                None if once && left.is_none() && arms.len() > 1 && self.ed.is_speculatable(id) => left = Some(arm),
                None => return None,
            }
        }
        if let Some(arm) = left {
            let mut next = id;
            if let Some(source) = self.ed.incoming_block(Use { user: choice, index: arm }) {
                // Moved into a loop, it would go round for ever.
                next = self.ed.terminator(source);
                if self.ed[next].op != Op::Br || self.dominators.dominates(self.ed.block(choice), source) {
                    return None;
                }
            } else if self.is_compared_in(chosen[arm], chosen[Select::CONDITION])
                && !matches!(self.ed[id].op, Op::ICmp(_))
            {
                return None;
            }
            let mut operands: Operands = self.ed.operands(id).into();
            operands[index] = chosen[arm];
            let copy = self.ed.insert_before(next, self.ed[id].op, self.ed[id].flags, ty, &operands);
            self.ed.weaken(copy, Change::Speculated);
            chosen[arm] = copy.into();
        }
        if kind == Op::Phi {
            return fold("operation-of-phi", self.ed.insert_phi(self.ed.block(choice), ty, &chosen));
        }
        let select = self.ed.insert_before(id, Op::Select, Flags::empty(), ty, &chosen);
        self.ed.inherit_attachments(choice, select, Change::Revalued);
        fold("operation-of-select", select)
    }

    /// An operation on two phis of one block: one on the pair that they exchange, or a phi of what it is on each edge, if
    /// that is a simpler value on all edges but one.
    pub(super) fn operation_of_phis(&mut self, id: InstId) -> Option<Fold> {
        let &[left, right] = self.ed.inputs(id) else { return None };
        let ((first, Op::Phi), (second, Op::Phi)) = (self.ed.def(left)?, self.ed.def(right)?) else { return None };
        let (block, ty) = (self.ed.block(first), self.ed[id].ty);
        if self.ed.block(second) != block || self.ed.entry_count(first) > MAX_WEB || first == second {
            return None;
        }
        let pair_from = |(value, source)| ([value, self.ed.incoming_value(second, source)], source);
        let pairs: SmallVec<[([Value; 2], BlockId); 4]> = self.ed.incoming(first).map(pair_from).collect();
        let &([a, b], _) = pairs.first()?;
        if self.commutes(id) && pairs.iter().all(|&(pair, _)| pair == [a, b] || pair == [b, a]) {
            if !self.reaches_top(a, block) || !self.reaches_top(b, block) {
                return None;
            }
            return fold("operation-of-exchanged-phis", self.copy_with(id, &[a, b]));
        }
        if self.ed.block(id) != block
            || !self.ed.has_one_use(left)
            || !self.ed.has_one_use(right)
            || !self.is_lanewise(id)
        {
            return None;
        }
        let (mut entries, mut remaining) = (Operands::new(), None);
        for &(pair, source) in &pairs {
            self.at = self.ed.terminator(source);
            let simpler = self.simplified_with(id, &pair);
            let may_stay = self.ed[self.at].op == Op::Br
                && self.ed.is_speculatable(id)
                && !self.dominators.dominates(block, source);
            self.at = id;
            if simpler.is_none() && (!may_stay || remaining.replace((entries.len(), pair, source)).is_some()) {
                return None;
            }
            entries.extend([simpler.unwrap_or(left), source.into()]);
        }
        if let Some((index, pair, source)) = remaining {
            self.at = self.ed.terminator(source);
            entries[index] = self.copy_with(id, &pair);
        }
        fold("operation-of-phis", self.ed.insert_phi(block, ty, &entries))
    }

    /// Whether a select on `condition` may be a minimum or a maximum of `value`.
    fn is_compared_in(&self, value: Value, condition: Value) -> bool {
        matches!(self.ed.def(condition), Some((id, Op::FCmp(_))) if self.ed.operands(id).contains(&value))
    }

    /// The existing value that an instruction would be, with `value` for one operand.
    fn folded_with(&self, id: InstId, index: usize, value: Value) -> Option<Value> {
        let ir::Inst { op, flags, ty, .. } = self.ed[id];
        if !value.is_constant() {
            return match op {
                Op::ExtractValue => self.inserted_field(value, &self.ed.operands(id)[1..]).ok(),
                Op::ICmp(predicate) if index == 0 => {
                    let answer = self.ed.known(value)?.compare(predicate, &self.ed.known(self.ed.rhs(id))?);
                    Some(self.int(ty, answer?.into()))
                }
                _ => None,
            };
        }
        let mut operands: Operands = self.ed.operands(id).into();
        operands[index] = value;
        match self.ed.intrinsic(id) {
            Some(intrinsic) => self.folder.intrinsic(intrinsic, ty, &operands[Call::arg_position(0)..]),
            None => self.folder.op_as_run(op, flags, ty, &operands),
        }
    }
}
