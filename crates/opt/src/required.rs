//! Required lowering: the little that unoptimised code cannot be compiled without.
//!
//! It adds instrumentation, inlines what asks for that, splits coroutines, and folds enough that an operand of inline assembly, or of `llvm.is.constant`, is
//! seen to be the constant that a caller passed. It works on one body at a time, and keeps only those that it inlines.

use ir::view::Call;
use ir::{AttrKind, Constant, Function, GlobalId, IdVec, InstId, Intrinsic, Linkage, Module, Op, Value};
use rustc_hash::FxHashMap;

use crate::instrument::Instrumentation;
use crate::ipo::{Body, Callees, Policy};
use crate::worker::{Session, Worker};
use crate::{Editor, Options, Pass, ReadBody, coroutine};

/// The stage of required lowering, for one module.
pub struct RequiredLowering {
    is_inlined: IdVec<GlobalId, bool>,
    /// The functions whose callers need lowering.
    needs_work: IdVec<GlobalId, bool>,
    instrumentation: Option<Instrumentation>,
    has_coroutines: bool,
    input_globals: usize,
    verify_each: bool,
}

/// One thread's buffers, and the callees that it has read.
#[derive(Default)]
pub struct LoweringWorker {
    worker: Worker,
    callees: FxHashMap<GlobalId, Box<Body>>,
    created: Vec<Lowered>,
}

/// A function that lowering has made, ready to be compiled.
pub struct Lowered {
    pub f: Function,
    /// The personality that it has, if that is not its header's.
    pub personality: Option<Value>,
}

impl LoweringWorker {
    /// The functions that [`RequiredLowering::run`] has made since the last call. The module defines them, so each has to be
    /// compiled. Their ids depend on timing, and their order in [`Module::globals`] does not.
    pub fn take_created(&mut self) -> Vec<Lowered> {
        std::mem::take(&mut self.created)
    }
}

impl Callees for FxHashMap<GlobalId, Box<Body>> {
    fn body(&self, id: GlobalId) -> Option<&Body> {
        self.get(&id).map(Box::as_ref)
    }
}

impl RequiredLowering {
    /// `None` if no function can need anything.
    pub fn for_module(module: &Module, options: &Options<'_>) -> Option<Self> {
        let (mut is_inlined, mut needs_work) = (IdVec::default(), IdVec::default());
        let mut others = Vec::new();
        for id in module.globals() {
            let Some(header) = module.global(id).as_function() else { continue };
            // A call may ask to be inlined too. That matters only if there may be no other definition to call.
            let is_copy = module.global(id).linkage == Linkage::AvailableExternally;
            if header.has_body && (is_copy || module.attrs.function(header.attrs).has(AttrKind::AlwaysInline)) {
                *is_inlined.grow_to(id) = true;
                *needs_work.grow_to(id) = true;
            } else if header.intrinsic.is_some_and(is_query) {
                *needs_work.grow_to(id) = true;
            } else if header.intrinsic == Some(Intrinsic::Other) {
                others.push(id);
            }
        }
        let instrumentation = Instrumentation::for_module(module, &others, options.counting);
        others.retain(|&id| coroutine::is_intrinsic(module, id));
        for &id in &others {
            *needs_work.grow_to(id) = true;
        }
        if needs_work.is_empty() && instrumentation.is_none() {
            return None;
        }
        let (has_coroutines, input_globals, verify_each) =
            (!others.is_empty(), module.global_capacity(), options.verify_each);
        Some(Self { is_inlined, needs_work, instrumentation, has_coroutines, input_globals, verify_each })
    }

    /// If not, [`Self::run`] would leave the function as it is.
    pub fn is_needed_by(&self, f: &Function) -> bool {
        self.instrumentation.is_some() || f.callees().any(|id| self.needs_work.at(id) == Some(&true))
    }

    /// Lowers a body that was just read. Gives the personality that it now has, if that is not its header's.
    pub fn run<S, E>(
        &self,
        worker: &mut LoweringWorker,
        module: &Module,
        f: &mut Function,
        scratch: &mut S,
        read: &impl ReadBody<S, E>,
    ) -> Result<Option<Value>, E> {
        self.instrument(module, f);
        self.run_with(worker, module, f, scratch, read, if self.has_coroutines { &[Pass::CoroSplit] } else { &[] })
    }

    fn instrument(&self, module: &Module, f: &mut Function) {
        if let Some(instrumentation) = &self.instrumentation {
            instrumentation.apply(module, f);
        }
    }

    /// Like [`Self::run`], with further passes after inlining. What they make is lowered in the same way.
    pub(crate) fn run_with<S, E>(
        &self,
        state: &mut LoweringWorker,
        module: &Module,
        f: &mut Function,
        scratch: &mut S,
        read: &impl ReadBody<S, E>,
        passes: &[Pass],
    ) -> Result<Option<Value>, E> {
        let LoweringWorker { worker, callees, .. } = state;
        let mut pending = Vec::new();
        f.callees().filter(|&id| self.needs_work.at(id) == Some(&true)).for_each(|id| pending.push(id));
        if pending.is_empty() {
            return Ok(None);
        }
        let options = Options { verify_each: self.verify_each, ..Options::default() };
        worker.editor.input_globals = self.input_globals;
        let mut callee = Function::default();
        while let Some(id) = pending.pop() {
            if self.is_inlined.at(id) == Some(&true) && !callees.contains_key(&id) {
                read(module, id, scratch, &mut callee)?;
                self.instrument(module, &mut callee);
                let Some(body) = worker.rebuild(module, &options, &mut callee, |_| {}).body else { continue };
                pending.extend(body.summary.iter().flat_map(|summary| &summary.calls));
                callees.insert(id, body);
            }
        }

        let (personality, created) = worker.edit(module, &options, f, |session| {
            let has_inlined = coroutine::shrink_before_split(session, |it| _ = it.inline(callees, Policy::Lowering));
            for &pass in passes {
                session.force(pass);
            }
            if !has_inlined {
                session.inline(callees, Policy::Lowering);
            }
            settle_constants(session);
            session.ed.adopted_personality
        });
        for mut body in created.into_iter().filter_map(|edited| edited.body) {
            let personality = self.run_with(state, module, &mut body.f, scratch, read, passes)?;
            state.created.push(Lowered { f: body.f, personality });
        }
        Ok(personality)
    }
}

/// Whether an intrinsic asks what the compiler knows.
fn is_query(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Intrinsic::IsConstant | Intrinsic::Objectsize)
}

/// Folds constants into the operands that have to be constant, if there are any.
pub fn settle_constants(session: &mut Session<'_, '_>) {
    let ed = &session.ed;
    let needs_constant = |id: InstId| {
        let callee = ed.module.constant(ed.operand(id, Call::CALLEE));
        let is_assembly =
            matches!(callee, Some(Constant::InlineAsm(asm)) if ed.module.triple.may_need_immediate(&asm.constraints));
        is_assembly || ed.intrinsic(id).is_some_and(is_query)
    };
    if !ed.find_all(|op| op.call().is_some()).into_iter().any(needs_constant) {
        return;
    }
    session.force(Pass::Mem2Reg);
    fold_constants(&mut session.ed);
    session.force(Pass::LowerConstants);
    fold_constants(&mut session.ed);
    session.force(Pass::SimplifyCfg);
}

fn fold_constants(ed: &mut Editor<'_>) {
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
}
