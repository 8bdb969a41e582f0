//! Two passes that put what front ends write into the forms that the other passes look for.
//!
//! Both need no analysis, and keep the control flow. Both are linear.

use ir::attribute::AttrSlot;
use ir::fold::{GepStep, gep_steps};
use ir::{AttrKind, Attribute, Builder, Flags, InstId, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use crate::library::Library;
use crate::memory::{bytes_left, import_scopes};
use crate::{Change, Editor};

/// The weight of an expected edge, where any other has 1.
const LIKELY: u32 = 2000;
/// An expectation with no more probability than this gives no weights.
const MAX_IGNORED_PROBABILITY: f64 = 0.9;
/// An expected value is followed through this many instructions, and this many users of each.
const MAX_FOLLOWED: usize = 8;
const MAX_USERS: usize = 4;

/// Makes each `getelementptr` add either a constant or one scaled index, so that equal parts of addresses meet.
/// Turns `llvm.expect` into branch weights, says what memory a call of the C library touches, numbers alias scopes,
/// and drops what no pass uses and any copy of the code would lose.
#[derive(Default)]
pub struct Canonicalize;

impl Canonicalize {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        import_scopes(ed);
        ed.for_each_inst(|ed, id| {
            match ed[id].op {
                Op::Gep(source) if ed[id].ty == Type::PTR => split_address(ed, id, source),
                Op::Call(_) => match ed.intrinsic(id) {
                    Some(Intrinsic::Expect) if ed.spend_fuel() => lower_expectation(ed, id, true),
                    Some(Intrinsic::ExpectWithProbability) if ed.spend_fuel() => {
                        let probability = ed.module.as_float(ed.arg(id, 2)).map_or(0, |float| float.bits as u64);
                        lower_expectation(ed, id, f64::from_bits(probability) > MAX_IGNORED_PROBABILITY);
                    }
                    Some(Intrinsic::NoaliasScopeDecl) if ed.is_scope_start(id) => {}
                    Some(Intrinsic::NoaliasScopeDecl | Intrinsic::Donothing) if ed.spend_fuel() => ed.erase(id),
                    None => state_library_effects(ed, id),
                    _ => {}
                },
                _ => {}
            }
            ed.weaken(id, Change::Copied);
        });
    }
}

fn state_library_effects(ed: &mut Editor<'_>, call: InstId) {
    let Some(effects) = ed.library_function(call).and_then(Library::memory_effects) else { return };
    let declared = ed.memory_effects(call);
    if declared & effects != declared && ed.spend_fuel() {
        ed.add_call_attribute(call, AttrSlot::Function, Attribute::Int(AttrKind::Memory, (declared & effects).bits()));
    }
}

fn split_address(ed: &mut Editor<'_>, id: InstId, source: Type) {
    let (module, flags) = (ed.module, ed[id].flags);
    let &[mut pointer, ref indices @ ..] = ed.operands(id) else { return };
    let offset_type = ed.offset_type(pointer);
    if let [index] = *indices
        && ed.ty(index) == offset_type
        && (source == Type::I8 || !index.is_constant())
    {
        return;
    }
    let mut steps = SmallVec::<[GepStep; 4]>::new();
    for step in gep_steps(module, source, indices) {
        match (step, steps.last_mut()) {
            (GepStep::Unknown, _) => return,
            (GepStep::Scaled(index, _), _) if ed.ty(index).int_width() > offset_type.int_width() => return,
            (GepStep::Offset(0) | GepStep::Scaled(_, 0), _) => {}
            (GepStep::Offset(more), Some(GepStep::Offset(sum))) if let Some(total) = sum.checked_add(more) => {
                *sum = total
            }
            _ => steps.push(step),
        }
    }
    if !ed.spend_fuel() {
        return;
    }
    for (position, &step) in steps.iter().enumerate() {
        let (element, index) = match step {
            GepStep::Scaled(index, size) => {
                let element = if size == 1 { Type::I8 } else { module.types.array(size, Type::I8) };
                (element, ed.before(id).cast(Op::SExt, index, offset_type))
            }
            GepStep::Offset(offset) => (Type::I8, module.int(offset_type, offset)),
            GepStep::Unknown => unreachable!("only known steps are kept"),
        };
        if position + 1 == steps.len() {
            return ed.rewrite(id, Op::Gep(element), flags, &[pointer, index]);
        }
        pointer = ed.before(id).emit(Op::Gep(element), flags, Type::PTR, &[pointer, index]);
    }
    if pointer != id.into() {
        ed.replace(id, pointer);
    }
}

/// Follows the expected value through casts and comparisons to the branches that it decides.
fn lower_expectation(ed: &mut Editor<'_>, call: InstId, is_strong: bool) {
    let (actual, expected) = (ed.arg(call, 0), ed.arg(call, 1));
    let mut pending: SmallVec<[(InstId, Value); 4]> = SmallVec::new();
    if is_strong && expected.is_constant() {
        pending.push((call, expected));
    }
    for _ in 0..MAX_FOLLOWED {
        let Some((id, expected)) = pending.pop() else { break };
        for user in ed.users(id).take(MAX_USERS).collect::<SmallVec<[_; MAX_USERS]>>() {
            let inst = ed[user];
            if let Some(likely) = crate::control::taken_edge(ed, user, expected) {
                let edges = ed.operands(user).iter().enumerate().filter(|operand| operand.1.as_block().is_some());
                let weights: Vec<_> = edges.map(|(index, _)| if index == likely { LIKELY } else { 1 }).collect();
                ed.set_edge_weights(user, &weights);
            } else if inst.op.is_pure() {
                let assumed = |&operand: &Value| if operand == id.into() { expected } else { operand };
                let operands: SmallVec<[Value; 3]> = ed.operands(user).iter().map(assumed).collect();
                if let Some(value) = ed.folder().op(inst.op, Flags::empty(), inst.ty, &operands)
                    && value.is_constant()
                {
                    pending.push((user, value));
                }
            }
        }
    }
    if actual == call.into() {
        ed.erase(call);
    } else {
        ed.replace(call, actual);
    }
}

/// Answers `llvm.is.constant`, `llvm.objectsize` and short `memcmp`s with what is known by now.
#[derive(Default)]
pub struct LowerConstantIntrinsics;

impl LowerConstantIntrinsics {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        ed.for_each_inst(|ed, id| {
            let answer = match ed.intrinsic(id) {
                _ if !matches!(ed[id].op, Op::Call(_)) => None,
                Some(Intrinsic::IsConstant) if ed.spend_fuel() => {
                    Some(Value::bool(is_manifest(ed.module, ed.arg(id, 0))))
                }
                Some(Intrinsic::Objectsize) if ed.spend_fuel() => Some(bytes_left(ed, id)),
                Some(_) => None,
                None => super::library::evaluate(ed, id),
            };
            if let Some(answer) = answer {
                ed.replace(id, answer);
            }
        });
    }
}

pub fn may_ask_object_size(module: &ir::Module) -> bool {
    let mut headers = module.globals().filter_map(|id| module.global(id).as_function());
    headers.any(|header| header.intrinsic == Some(Intrinsic::Objectsize))
}

pub fn asks_object_size(ed: &Editor<'_>) -> bool {
    ed.all_insts().any(|id| ed.intrinsic(id) == Some(Intrinsic::Objectsize))
}

/// Whether a value is a constant that does not wait for the linker.
pub fn is_manifest(module: &ir::Module, value: Value) -> bool {
    let is_plain = |part: Value| part.as_global().is_none() && module.constant_operands(part).next().is_none();
    value.is_constant() && value.as_global().is_none() && module.constant_operands(value).all(is_plain)
}
