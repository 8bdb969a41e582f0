//! What a front end asks to have added to each function before any is inlined. Both levels do it as a body is read.

mod counters;
mod hooks;

use ir::attribute::AttrSlot;
use ir::{AttrKind, Attribute, Function, GlobalId, Module, Op};

pub use self::counters::{Counting, declare_counters};
pub use self::hooks::{Hooks, forget_early_hooks, is_hook};

pub struct Instrumentation {
    has_hooks: bool,
    has_counters: bool,
    counts_atomically: bool,
    /// The intrinsic behind `__builtin_setjmp`.
    setjmp: Option<GlobalId>,
}

impl Instrumentation {
    /// `None` if the module asks for nothing. `intrinsics` are those that it declares and the IR's table lacks.
    pub fn for_module(module: &Module, intrinsics: &[GlobalId], counting: Counting<'_>) -> Option<Self> {
        let named = |start: &[u8]| intrinsics.iter().copied().find(|&id| module.global(id).name.starts_with(start));
        let (has_counters, counts_atomically) = (named(counters::FAMILY).is_some(), counting.is_atomic);
        let (has_hooks, setjmp) = (Hooks::EARLY.occur_in(module), named(b"llvm.eh.sjlj.setjmp"));
        (has_hooks || has_counters || setjmp.is_some()).then_some(Self {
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
        if let Some(setjmp) = self.setjmp {
            mark_second_returns(module, f, setjmp);
        }
    }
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
