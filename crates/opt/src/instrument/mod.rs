//! What a front end asks to have added to each function before any is inlined. Both levels do it as a body is read.

mod counters;
mod hooks;
mod roots;

use ir::attribute::AttrSlot;
use ir::{AttrKind, Attribute, Function, GlobalId, InstId, Module, Op, TailKind};

pub use self::counters::{Counting, declare_counters};
pub use self::hooks::{Hooks, forget_early_hooks, is_hook};
pub use self::roots::declare_root_chain;

pub struct Instrumentation {
    has_hooks: bool,
    has_counters: bool,
    counts_atomically: bool,
    has_collector: bool,
    /// The intrinsic behind `__builtin_setjmp`.
    setjmp: Option<GlobalId>,
}

impl Instrumentation {
    /// `None` if the module asks for nothing. `intrinsics` are those that it declares and the IR's table lacks.
    pub fn for_module(module: &Module, intrinsics: &[GlobalId], counting: Counting<'_>) -> Option<Self> {
        let named = |start: &[u8]| intrinsics.iter().copied().find(|&id| module.global(id).name.starts_with(start));
        let (has_counters, counts_atomically) = (named(counters::FAMILY).is_some(), counting.is_atomic);
        let (has_hooks, setjmp) = (Hooks::EARLY.occur_in(module), named(b"llvm.eh.sjlj.setjmp"));
        let has_collector = roots::INTRINSICS.iter().any(|start| named(start).is_some());
        (has_hooks || has_counters || has_collector || setjmp.is_some()).then_some(Self {
            has_collector,
            has_hooks,
            has_counters,
            counts_atomically,
            setjmp,
        })
    }

    pub fn apply(&self, module: &Module, f: &mut Function) {
        if self.has_counters {
            counters::lower(module, f, self.counts_atomically);
        }
        if self.has_hooks {
            Hooks::EARLY.call(module, f);
        }
        if self.has_collector {
            roots::lower(module, f);
        }
        if let Some(setjmp) = self.setjmp {
            mark_second_returns(module, f, setjmp);
        }
    }
}

/// The instruction before which a function's last code goes. Nothing may come between a `musttail` call and its return
/// but a cast.
fn first_of_exit(f: &Function, exit: InstId) -> InstId {
    let mut before = std::iter::successors(f.prev(exit), |&id| f.prev(id)).take(2);
    before.find(|&id| f.as_call(id).is_some_and(|call| call.site.tail == TailKind::MustTail)).unwrap_or(exit)
}

/// LLVM leaves unsaid that the intrinsic returns twice.
fn mark_second_returns(module: &Module, f: &mut Function, setjmp: GlobalId) {
    for id in f.find_all(|op| matches!(op, Op::Call(_))) {
        let Some(call) = f.as_call(id).filter(|call| call.callee == setjmp.into()) else { continue };
        let twice = Attribute::Enum(AttrKind::ReturnsTwice);
        let attrs = module.attrs.edit(call.site.attrs, AttrSlot::Function, |set| set.insert(twice));
        let site = ir::CallSite { attrs, ..call.site.clone() };
        f[id].op = Op::Call(f.add_call_site(site));
    }
}
