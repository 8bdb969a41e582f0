//! What any function may do with a coroutine's handle, which is the address of its [frame](super::frame).

use ir::{
    Builder, CallSite, Flags, FunctionHeader, Global, GlobalKind, InstId, IntPredicate, Module, Op, Type, Value,
    Variable,
};

use super::step::Step;
use super::{CONVENTION, frame};
use crate::Editor;

/// The type of the two functions that a frame points to.
pub fn signature(module: &Module) -> Type {
    module.types.function(Type::VOID, &[Type::PTR], false)
}

pub fn lower_all(ed: &mut Editor<'_>) {
    let mut noop = None;
    for (id, step) in Step::all(ed.module, ed) {
        match step {
            Step::Resume => call_through(ed, id, 0),
            Step::Destroy => call_through(ed, id, frame::word(ed)),
            Step::Done => {
                let resume = load_function(ed, id, ed.arg(id, 0), 0);
                let is_done = ed.before(id).icmp(IntPredicate::Eq, resume, Value::NULL);
                ed.replace(id, is_done);
            }
            Step::Promise if let &[pointer, align, is_promise] = ed.args(id) => {
                let offset = frame::promise_offset(ed, ed.module.as_u64(align).unwrap_or(1)) as i64;
                let other =
                    ed.before(id).offset_in_bounds(pointer, if is_promise == Value::TRUE { -offset } else { offset });
                ed.replace(id, other);
            }
            Step::Noop => {
                let handle = *noop.get_or_insert_with(|| idle_coroutine(ed));
                ed.replace(id, handle);
            }
            _ => {}
        }
    }
}

/// Adds a call that resumes a coroutine.
pub fn resume_before(ed: &mut Editor<'_>, next: InstId, handle: Value) -> InstId {
    let callee = load_function(ed, next, handle, 0);
    let site = ed.add_call_site(CallSite { conv: CONVENTION, ..CallSite::plain(signature(ed.module), 1) });
    ed.insert_before(next, Op::Call(site), Flags::empty(), Type::VOID, &[callee, handle])
}

fn call_through(ed: &mut Editor<'_>, call: InstId, offset: u64) {
    let callee = load_function(ed, call, ed.arg(call, 0), offset);
    ed.set_operand(call, ir::view::Call::CALLEE, callee);
    ed.edit_call_site(call, |site| site.conv = CONVENTION);
}

fn load_function(ed: &mut Editor<'_>, next: InstId, handle: Value, offset: u64) -> Value {
    let (align, b) = (ed.module.types.align_of(Type::PTR), ed.before(next));
    b.load(Type::PTR, b.offset_in_bounds(handle, offset as i64), align)
}

/// The handle of a coroutine that does nothing, whether it is resumed or destroyed.
fn idle_coroutine(ed: &mut Editor<'_>) -> Value {
    let module = ed.module;
    let mut f =
        ed.declare_function("idle", signature(module), FunctionHeader { conv: CONVENTION, ..Default::default() });
    let entry = f.append_block();
    f.append(entry, Op::Ret, Flags::empty(), Type::VOID, &[]);
    let ty = module.types.array(2, Type::PTR);
    let initializer = Some(module.aggregate(ty, &[f.id.into(); 2]));
    let name = [&module.global(f.id).name[..], b".frame"].concat();
    ed.define_function(f);
    let variable = Variable { initializer, constant: true, ..Variable::default() };
    module.add_private(Global::new(name.into(), ty, GlobalKind::Variable(variable))).into()
}
