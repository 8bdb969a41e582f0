//! The little that unoptimised code needs: inlining what asks for it, and enough folding that an operand of inline
//! assembly, or of `llvm.is.constant`, is seen to be the constant that a caller passed.

use ir::{AttrKind, Constant, Function, GlobalId, IdVec, InstId, Intrinsic, Module, Op, Value};
use rustc_hash::FxHashMap;

use super::{Body, Callees, Policy};
use crate::pass::{Session, Worker};
use crate::{Options, Pass, ReadBody};

/// Which calls in a module need work.
pub struct Essentials {
    is_inlined: IdVec<GlobalId, bool>,
    needs_work: IdVec<GlobalId, bool>,
    verify_each: bool,
}

/// One thread's buffers, and the callees that it has read.
#[derive(Default)]
pub struct EssentialsWorker {
    worker: Worker,
    callees: FxHashMap<GlobalId, Box<Body>>,
}

impl Callees for FxHashMap<GlobalId, Box<Body>> {
    fn body(&self, id: GlobalId) -> Option<&Body> {
        self.get(&id).map(Box::as_ref)
    }
}

impl Essentials {
    /// `None` if no function can need anything.
    pub fn for_module(module: &Module, verify_each: bool) -> Option<Self> {
        let (mut is_inlined, mut needs_work) = (IdVec::default(), IdVec::default());
        for id in module.globals() {
            let Some(header) = module.global(id).as_function() else { continue };
            if header.has_body && module.attrs.function(header.attrs).has(AttrKind::AlwaysInline) {
                *is_inlined.grow_to(id) = true;
                *needs_work.grow_to(id) = true;
            } else if header.intrinsic.is_some_and(is_question) {
                *needs_work.grow_to(id) = true;
            }
        }
        (!needs_work.is_empty()).then_some(Self { is_inlined, needs_work, verify_each })
    }

    /// Works on a body that was just read. Gives the personality that it now has, if that is not its header's.
    pub fn run<S, E>(
        &self,
        EssentialsWorker { worker, callees }: &mut EssentialsWorker,
        module: &Module,
        f: &mut Function,
        scratch: &mut S,
        read: &impl ReadBody<S, E>,
    ) -> Result<Option<Value>, E> {
        let called = f.all_insts().filter_map(|id| f.callee(id));
        let mut pending: Vec<_> = called.filter(|&id| self.needs_work.at(id) == Some(&true)).collect();
        if pending.is_empty() {
            return Ok(None);
        }
        let options = Options { verify_each: self.verify_each, ..Options::default() };
        let mut callee = Function::default();
        while let Some(id) = pending.pop() {
            if self.is_inlined.at(id) == Some(&true) && !callees.contains_key(&id) {
                read(module, id, scratch, &mut callee)?;
                let Some(body) = worker.rebuild(module, &options, &mut callee, |_| {}).body else { continue };
                pending.extend(body.summary.iter().flat_map(|summary| &summary.calls));
                callees.insert(id, body);
            }
        }
        Ok(worker.edit(module, &options, f, |session| {
            session.inline(callees, Policy::Required);
            settle_constants(session);
            session.adopted_personality()
        }))
    }
}

/// Whether an intrinsic asks what the compiler knows.
fn is_question(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Intrinsic::IsConstant | Intrinsic::Objectsize)
}

/// Folds constants into the operands that have to be constant, if there are any.
pub fn settle_constants(session: &mut Session<'_, '_>) {
    let ed = &session.ed;
    let needs_constant = |id: InstId| {
        let callee = ed.module.constant(ed.operand(id, ir::view::Call::CALLEE));
        let is_assembly =
            matches!(callee, Some(Constant::InlineAsm(asm)) if ed.module.triple.may_need_immediate(&asm.constraints));
        is_assembly || ed.intrinsic(id).is_some_and(is_question)
    };
    if !ed.all_insts().any(|id| ed[id].op.call().is_some() && needs_constant(id)) {
        return;
    }
    let fold = |session: &mut Session<'_, '_>| {
        let ed = &mut session.ed;
        for &block in ed.cfg().rpo() {
            ed.for_each_in(block, |ed, id| {
                if let Some(value) = ed.folder().inst(ed, id)
                    && value != id.into()
                    && !matches!(ed[id].op, Op::Invoke(_))
                {
                    ed.replace(id, value);
                }
            });
        }
    };
    session.force(Pass::Mem2Reg);
    fold(session);
    session.force(Pass::LowerConstants);
    fold(session);
    session.force(Pass::SimplifyCfg);
}
