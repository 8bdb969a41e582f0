//! Constant expressions that LLVM has removed. Each is folded if it can be, and otherwise becomes an instruction.

use ir::fold::Folder;
use ir::{
    Builder, Constant, ConstantExpr, Cursor, Function, GlobalId, GlobalKind, InstId, Module, Op, OpClass, Type, Value,
};
use rustc_hash::FxHashMap;

/// Folds what it can in every initializer and alias. The verifier refuses the rest.
pub fn fold_in_globals(module: &mut Module) {
    let mut folded = FxHashMap::default();
    for id in module.globals().collect::<Vec<_>>() {
        let mut kind = module.global(id).kind.clone();
        let (GlobalKind::Variable(ir::Variable { initializer: Some(value), .. }) | GlobalKind::Alias(value)) =
            &mut kind
        else {
            continue;
        };
        *value = fold(module, id, &mut folded, *value).0;
        module.global_mut(id).kind = kind;
    }
}

/// What each constant folds to, and whether that still needs instructions.
type Folded = FxHashMap<Value, (Value, bool)>;

fn fold(module: &Module, user: GlobalId, folded: &mut Folded, value: Value) -> (Value, bool) {
    let Some(constant @ (Constant::Expr(_) | Constant::Aggregate(..) | Constant::Splat(..))) = module.constant(value)
    else {
        return (value, false);
    };
    if let Some(&known) = folded.get(&value) {
        return known;
    }
    let parts: Vec<_> = module.constant_operands(value).map(|part| fold(module, user, folded, part)).collect();
    let is_old = parts.iter().any(|part| part.1);
    let operands: Box<[Value]> = parts.iter().map(|part| part.0).collect();
    let result = match constant {
        Constant::Expr(expr) => {
            let expr = ConstantExpr { operands, ..**expr };
            let is_removed = !expr.is_allowed(&module.types);
            let can_fold = is_removed && !is_old && ir::verify::is_well_typed(module, &expr);
            if can_fold && let Some(value) = Folder::new(module, user).op(expr.op, expr.flags, expr.ty, &expr.operands)
            {
                (value, false)
            } else {
                (module.intern(Constant::Expr(Box::new(expr))), is_old || is_removed)
            }
        }
        Constant::Splat(ty, _) => (module.splat(*ty, operands[0]), is_old),
        _ if module.constant_operands(value).eq(operands.iter().copied()) => (value, is_old),
        _ => (module.aggregate(module.type_of(value), &operands), is_old),
    };
    folded.insert(value, result);
    result
}

pub fn expand_in_body(module: &Module, function: &mut Function) {
    let mut expander = Expander { module, folded: Folded::default(), expanded: FxHashMap::default() };
    for id in function.all_insts().collect::<Vec<_>>() {
        for position in 0..function.operands(id).len() {
            // What a phi takes is computed in the block that it comes from.
            let next = match (function[id].op, function.operands(id).get(position + 1)) {
                (Op::Phi, Some(block)) => block.as_block().and_then(|block| function.last(block)),
                _ => Some(id),
            };
            let operand = function.operand(id, position);
            if let Some(value) = next.and_then(|next| expander.expand(function, operand, next, next != id)) {
                function.operands_mut(id)[position] = value;
            }
        }
    }
}

struct Expander<'m> {
    module: &'m Module,
    folded: Folded,
    /// The instruction that stands for a constant before an instruction.
    expanded: FxHashMap<(Value, InstId), Value>,
}

impl Expander<'_> {
    /// A value that is valid just before `next`. `is_speculated` says that control may get there without needing it.
    fn expand(&mut self, function: &mut Function, value: Value, next: InstId, is_speculated: bool) -> Option<Value> {
        let module = self.module;
        let (value, true) = fold(module, function.id, &mut self.folded, value) else {
            return Some(self.folded.get(&value).map_or(value, |folded| folded.0));
        };
        if let Some(&known) = self.expanded.get(&(value, next)) {
            return Some(known);
        }
        let parts = module.constant_operands(value).map(|part| self.expand(function, part, next, is_speculated));
        let parts: Vec<_> = parts.collect::<Option<_>>()?;
        let ty = module.type_of(value);
        // A constant is on no line of the source.
        let b = Cursor::before(module, function, next).with_location(None);
        let result = match module.constant(value)? {
            Constant::Expr(expr) if is_speculated && expr.op.class() == OpClass::Division => return None,
            Constant::Expr(expr) => b.emit(expr.op, expr.flags, ty, &parts),
            constant => {
                let insertion = if ty.is_vector() { Op::InsertElement } else { Op::InsertValue };
                let poison = module.poison(ty);
                let insert = |whole, (part, index)| b.op(insertion, ty, &[whole, part, b.i32(index)]);
                let whole = parts.into_iter().zip(0..).fold(poison, insert);
                match constant {
                    Constant::Splat(..) => {
                        let first_lane = module.zero(b.with_lanes(whole, Type::I32));
                        b.op(Op::ShuffleVector, ty, &[whole, poison, first_lane])
                    }
                    _ => whole,
                }
            }
        };
        self.expanded.insert((value, next), result);
        Some(result)
    }
}
