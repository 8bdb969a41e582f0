//! The folds that are not local, and so are Rust and tested rather than rules and proved.
//!
//! A fold plans first and then commits: if it answers `None`, it has changed nothing. Whatever it walks has a cap.

mod address;
mod aggregate;
mod allocation;
mod bit_order;
mod branch;
mod call;
mod choice;
mod class;
mod conversion;
mod demanded_bits;
mod facts;
mod library;
mod math;
mod memory;
mod null;
mod phi;
mod retype;
mod target;
mod transfer;
mod tree;
mod vector;

use ir::view::Select;
use ir::{ApInt, AttrListId, Builder, CallConv, Constant, Function, GlobalId, InstId, Op, Type, Value};

pub(super) use self::memory::RecentAccesses;
use super::{Combiner, Fold, fold};
use crate::Editor;

impl Combiner<'_, '_> {
    /// The folds that see further than a rule would, and so go first.
    pub(super) fn fold_before_rules(&mut self, id: InstId) -> Option<Fold> {
        match self.ed[id].op {
            Op::Load(access) => self.simplify_load(id, access),
            Op::Store(access) => self.simplify_store(id, access),
            Op::AtomicRmw(access, op) => self.simplify_atomic(id, access, op),
            Op::Fence(ordering, scope) => self.simplify_fence(id, ordering, scope),
            Op::Alloca(..) => self.simplify_alloca(id),
            Op::Gep(source) => self.simplify_gep(id, source),
            Op::Phi => self.simplify_phi(id),
            Op::ExtractValue => self.extract_value(id).or_else(|| self.push_into_choice(id)),
            Op::InsertValue => self.insert_value(id),
            Op::PtrToInt => self.ptr_to_int(id),
            Op::IntToPtr => self.int_to_ptr(id),
            Op::AddrSpaceCast => self.cast_address_space(id),
            Op::ExtractElement => self.extract_element(id).or_else(|| self.push_into_choice(id)),
            Op::InsertElement => self.insert_element(id),
            Op::ShuffleVector => self.simplify_shuffle(id),
            Op::Bitcast => self.simplify_bitcast(id),
            Op::CondBr => self.simplify_branch(id),
            Op::Switch => self.simplify_switch(id),
            Op::Ret => self.demand_returned_classes(id).or_else(|| self.drop_returned_null(id)),
            Op::Unreachable => self.clear_before_unreachable(id),
            Op::Trunc => {
                self.known_constant(id).or_else(|| self.field_of_odd_load(id)).or_else(|| self.retype_tree(id))
            }
            Op::ZExt | Op::SExt => self.retype_tree(id),
            // These are constant only if their operands are.
            Op::Add | Op::Sub | Op::Xor => self.fold_expression(id),
            Op::ICmp(predicate) => self.settle_comparison(id, predicate),
            Op::Select => self
                .settle_condition(id)
                .or_else(|| self.choose_past_branch(id, self.ed.operand(id, Select::CONDITION)))
                .or_else(|| if self.ed[id].ty == Type::PTR { self.select_pointer(id) } else { self.select_lanes(id) }),
            Op::Or => {
                self.known_constant(id).or_else(|| self.fold_expression(id)).or_else(|| self.recognise_bit_order(id))
            }
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem
                if self.ed[id].ty.is_vector() && self.has_bad_lane(self.ed.rhs(id)) =>
            {
                fold("division-by-zero", self.module.poison(self.ed[id].ty))
            }
            op if op.is_binary() => self.known_constant(id).or_else(|| self.fold_expression(id)),
            _ => None,
        }
    }

    /// The folds for what no rule has rewritten.
    pub(super) fn fold_after_rules(&mut self, id: InstId) -> Option<Fold> {
        let found = self.simplify_remaining(id);
        if found.is_some() || !self.ed[id].ty.is_vector() {
            return found;
        }
        match self.ed[id].op {
            Op::Trunc | Op::FpTrunc => self.cast_of_one_lane(id).or_else(|| self.operation_of_shuffles(id)),
            Op::Select => self
                .select_of_masked(id)
                .or_else(|| self.operation_of_shuffles(id))
                .or_else(|| self.operation_of_reversed(id)),
            _ => self
                .operation_of_shuffles(id)
                .or_else(|| self.operation_of_blends(id))
                .or_else(|| self.operation_of_reversed(id)),
        }
    }

    fn simplify_remaining(&mut self, id: InstId) -> Option<Fold> {
        match self.ed[id].op {
            Op::Call(_) | Op::Invoke(_) => self.simplify_call(id),
            Op::ICmp(predicate) if self.module.types.scalar(self.ed.ty(self.ed.lhs(id))).is_ptr() => {
                self.compare_pointers(id, predicate).or_else(|| self.push_into_choice(id))
            }
            Op::ICmp(predicate) => self
                .relate_addresses(id)
                .or_else(|| self.compare_packed_lanes(id, predicate))
                .or_else(|| self.push_into_choice(id))
                .or_else(|| self.compare_checked_sum(id, predicate))
                .or_else(|| if predicate.is_equality() { None } else { self.sharpen_comparison(id, predicate) })
                .or_else(|| self.demand_compared_bits(id, predicate)),
            Op::FCmp(predicate) => self
                .settle_class_test(id)
                .or_else(|| self.compare_converted(id, predicate))
                .or_else(|| self.compare_canonical(id))
                .or_else(|| self.push_into_choice(id)),
            Op::And | Op::Or | Op::Xor if self.int_width(self.ed[id].ty) == Some(1) => {
                self.invert_for_all_users(id).or_else(|| self.simplify_integer(id))
            }
            Op::Select if self.int_width(self.ed[id].ty) == Some(1) => self.invert_for_all_users(id),
            Op::And | Op::Or | Op::Xor => self.simplify_integer(id).or_else(|| self.logic_of_bitcasts(id)),
            Op::Sub => self.relate_addresses(id).or_else(|| self.simplify_integer(id)),
            Op::Add | Op::Mul | Op::Shl | Op::LShr | Op::AShr => self.simplify_integer(id),
            Op::Trunc => self.truncated_vector(id).or_else(|| self.simplify_integer(id)),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::ZExt | Op::SExt | Op::UiToFp | Op::SiToFp => {
                self.push_into_choice(id).or_else(|| self.strengthen(id))
            }
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => self
                .regroup_floats(id)
                .or_else(|| if matches!(self.ed[id].op, Op::FMul | Op::FDiv) { self.join_functions(id) } else { None })
                .or_else(|| self.arithmetic_of_converted(id))
                .or_else(|| self.push_into_choice(id)),
            Op::FpTrunc => self.narrow_function(id).or_else(|| self.push_into_choice(id)),
            Op::Freeze => self.push_freeze(id),
            Op::FNeg | Op::Gep(_) => self.push_into_choice(id),
            op if op.is_binary() || op.is_cast() => self.push_into_choice(id),
            _ => None,
        }
    }

    fn simplify_integer(&mut self, id: InstId) -> Option<Fold> {
        self.demand_bits(id).or_else(|| self.push_into_choice(id)).or_else(|| self.strengthen(id))
    }

    /// The folds that read a whole tree of instructions, or all the conditions that guard one.
    pub(super) fn fold_far(&mut self, id: InstId) -> Option<Fold> {
        let op = self.ed[id].op;
        let found = match op {
            Op::ICmp(predicate) => self
                .settle_by_far_guards(id)
                .or_else(|| self.simplify_choices(id))
                .or_else(|| if predicate.is_equality() { self.simplify_sum(id) } else { None }),
            Op::And | Op::Or | Op::Xor | Op::Select if self.int_width(self.ed[id].ty) == Some(1) => {
                self.simplify_boolean(id)
            }
            Op::Select => self.simplify_choices(id).or_else(|| self.simplify_arms(id)),
            Op::And | Op::Or | Op::Xor => self
                .simplify_logic(id)
                .or_else(|| self.settle_by_guards(id))
                .or_else(|| self.simplify_choices(id))
                .or_else(|| self.regroup_operands(id))
                .or_else(|| self.simplify_sum(id)),
            Op::Add | Op::Mul => {
                self.simplify_sum(id).or_else(|| self.simplify_choices(id)).or_else(|| self.regroup_operands(id))
            }
            Op::Sub | Op::Shl => self.simplify_sum(id).or_else(|| self.simplify_choices(id)),
            Op::LShr | Op::AShr => self.settle_by_guards(id).or_else(|| self.simplify_choices(id)),
            Op::Trunc => return self.settle_by_guards(id),
            Op::Call(_) if self.int_width(self.ed[id].ty).is_some() && may_fold_far(self.ed, id) => {
                self.settle_by_guards(id).or_else(|| self.settle_by_order(id)).or_else(|| self.simplify_choices(id))
            }
            Op::SExt => return self.strengthen(id),
            Op::SDiv | Op::SRem => self.strengthen(id),
            _ => None,
        };
        if found.is_some() || op == Op::Select || !may_fold_far(self.ed, id) {
            return found;
        }
        self.operation_of_selects(id).or_else(|| self.operation_of_phis(id))
    }

    fn simplify_boolean(&mut self, id: InstId) -> Option<Fold> {
        self.simplify_logic(id)
            .or_else(|| self.join_bit_tests(id))
            .or_else(|| self.join_class_tests(id))
            .or_else(|| self.simplify_choices(id))
            .or_else(|| match self.ed[id].op {
                Op::Select => self.simplify_arms(id),
                Op::Xor => self.regroup_operands(id),
                _ => self.settle_other_side(id),
            })
            .or_else(|| self.regroup_conditions(id))
    }
}

pub(super) fn may_fold_far(ed: &Editor, id: InstId) -> bool {
    match ed[id].op {
        Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Trunc | Op::SExt => true,
        Op::Call(_) => ed.propagates_poison(id, 0) && !ed.has_bundles(id),
        op => op.is_binary(),
    }
}

/// The instructions before one in its block, the nearest first.
fn preceding(f: &Function, id: InstId) -> impl Iterator<Item = InstId> {
    std::iter::successors(f.prev(id), |&id| f.prev(id))
}

/// Taking instructions apart.
impl Combiner<'_, '_> {
    /// The operands of an instruction that has so many.
    #[inline]
    fn operands<const N: usize>(&self, id: InstId) -> Option<[Value; N]> {
        self.ed.operands(id).try_into().ok()
    }

    /// The arguments of a call that has so many.
    #[inline]
    fn args<const N: usize>(&self, id: InstId) -> Option<[Value; N]> {
        self.ed.args(id).try_into().ok()
    }

    /// The operands of a value that is the result of `op`.
    #[inline]
    fn parts<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        self.operands(value.as_local().filter(|&id| self.ed[id].op == op)?)
    }

    /// Like [`Self::parts`], for a value with one use.
    #[inline]
    fn sole<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        if self.ed.has_one_use(value) { self.parts(value, op) } else { None }
    }

    /// The width of an integer, or of each in a vector.
    #[inline]
    fn int_width(&self, ty: Type) -> Option<u32> {
        self.module.types.scalar(ty).int_width()
    }

    /// Whether the target would as soon compute in one integer type as in another.
    pub(super) fn width_ok(&self, from: Type, to: Type) -> bool {
        let (Some(from), Some(to)) = (from.int_width(), to.int_width()) else { return false };
        let is_native = |width| width == 1 || self.module.types.data_layout().native_widths.contains(&width);
        let is_common = |width| self.module.triple.costs().common_widths.contains(&width);
        is_native(to) || to < from && (is_common(to) || !is_native(from) && !is_common(from))
    }

    /// Whether a value is a constant that holds no address, so that operations on it fold.
    fn is_immediate(&self, value: Value) -> bool {
        match self.module.constant(value) {
            Some(Constant::Splat(_, lane)) => self.is_immediate(*lane),
            Some(Constant::Aggregate(ty, lanes)) => {
                ty.is_vector()
                    && lanes.len() as u64 <= ir::fold::MAX_LANES
                    && lanes.iter().all(|&lane| self.is_immediate(lane))
            }
            Some(
                Constant::Int(_) | Constant::Float(..) | Constant::Zero(_) | Constant::Undef(_) | Constant::Poison(_),
            ) => true,
            _ => value.as_small_int().is_some(),
        }
    }

    /// Whether the two inputs of an instruction can change places.
    fn commutes(&self, id: InstId) -> bool {
        match self.ed[id].op {
            Op::ICmp(predicate) => predicate.is_equality(),
            Op::FCmp(predicate) => predicate == predicate.swapped(),
            op => op.is_commutative() || self.ed.intrinsic(id).is_some_and(super::is_commutative),
        }
    }

    /// Whether each lane of an instruction depends on that lane of its operands alone.
    fn is_lanewise(&self, id: InstId) -> bool {
        match self.ed[id].op {
            Op::Bitcast => self.has_same_lanes(self.ed[id].ty, self.ed.ty(self.ed.only_operand(id))),
            Op::Call(_) => self.ed.propagates_poison(id, 0) && !self.ed[id].ty.is_struct() && !self.ed.has_bundles(id),
            op => op.is_binary() || op.is_cast() || matches!(op, Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Select),
        }
    }

    fn has_same_lanes(&self, first: Type, second: Type) -> bool {
        let lanes = |ty| self.module.types.as_vector(ty).map(|vector| vector.lanes);
        lanes(first) == lanes(second)
    }
}

/// Building.
impl Combiner<'_, '_> {
    /// An integer constant, or a vector of it.
    pub(super) fn int(&self, ty: Type, bits: u128) -> Value {
        let width = self.int_width(ty).expect("an integer or a vector of integers");
        self.module.splat(ty, self.module.ap_int(ApInt::from_u128(width, bits)))
    }

    /// Unlike [`Builder::select`], it leaves a select of equal arms to the rules, whose folds `--explain` shows.
    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let b = self.builder();
        b.op(Op::Select, b.ty(if_true), &[condition, if_true, if_false])
    }

    /// A call to a C function or an intrinsic, unless the module has given its name another meaning.
    fn call_by_name(&mut self, name: &str, result: Type, args: &[Value]) -> Option<Value> {
        let module = self.module;
        let b = self.builder();
        let signature = b.signature(result, args);
        let is_standard = |id: GlobalId| {
            let global = module.global(id);
            global.value_type == signature && global.as_function().is_some_and(|f| !f.has_body && f.conv == CallConv::C)
        };
        if !module.find_global(name.as_bytes()).is_none_or(is_standard) {
            return None;
        }
        Some(b.call(module.declare(name.as_bytes(), signature, AttrListId::EMPTY).into(), result, args))
    }

    fn erase(&mut self, name: &'static str, id: InstId) -> Option<Fold> {
        self.ed.erase(id);
        fold(name, id)
    }
}
