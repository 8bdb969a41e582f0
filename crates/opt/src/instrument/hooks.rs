//! The calls on entry and on exit that `-pg` and `-finstrument-functions` ask for.

use ir::attribute::AttrSlot;
use ir::metadata::Key;
use ir::{
    AttrKind, Attribute, Builder, Cursor, DebugLoc, Function, GlobalKind, InstId, Intrinsic, Linkage, MdKind, Module,
    Op, Type,
};
use target::Architecture;

/// The attributes that name a function's two hooks.
pub struct Hooks {
    entry: &'static str,
    exit: &'static str,
}

/// Whether a hook takes the function and its return address, or nothing. `None` if it is not known.
fn takes_addresses(name: &[u8]) -> Option<bool> {
    match name.strip_prefix(b"\x01").unwrap_or(name) {
        b"__cyg_profile_func_enter" | b"__cyg_profile_func_exit" => Some(true),
        b"mcount" | b".mcount" | b"_mcount" | b"__mcount" | b"__cyg_profile_func_enter_bare" => Some(false),
        _ => None,
    }
}

/// Whether it is known how to call a hook of this name. An empty one asks for no call.
pub fn is_hook(name: &[u8]) -> bool {
    name.is_empty() || takes_addresses(name).is_some()
}

impl Hooks {
    /// Those that an inlined body takes with it, and those for each function that is left in the end.
    pub(crate) const EARLY: Self = Self { entry: "instrument-function-entry", exit: "instrument-function-exit" };
    pub const LATE: Self =
        Self { entry: "instrument-function-entry-inlined", exit: "instrument-function-exit-inlined" };

    fn is_asked_by(&self, attribute: &Attribute) -> bool {
        matches!(attribute, Attribute::String(key, _) if key == self.entry || key == self.exit)
    }

    pub fn occur_in(&self, module: &Module) -> bool {
        module.attrs.sets().any(|(_, set)| {
            set.iter()
                .rev()
                .take_while(|attribute| attribute.kind().is_none())
                .any(|attribute| self.is_asked_by(attribute))
        })
    }

    pub fn call(&self, module: &Module, f: &mut Function) {
        let Some(header) = module.global(f.id).as_function() else { return };
        let attrs = module.attrs.function(header.attrs);
        // A hook is given the function's address, and a copy that is there to be inlined may have none.
        if attrs.has(AttrKind::Naked) || module.global(f.id).linkage == Linkage::AvailableExternally {
            return;
        }
        let opening = opening_location(module, f);
        if let Some(hook) = attrs.string(self.entry)
            && let Some(first) = f.first(f.entry())
        {
            call_hook(module, f, hook, first, opening);
        }
        let Some(hook) = attrs.string(self.exit) else { return };
        for exit in f.find_all(|op| op == Op::Ret) {
            let next = super::first_of_exit(f, exit);
            call_hook(module, f, hook, next, f.notes.debug_loc(next).or(opening));
        }
    }
}

/// Says that the early hooks have been called, so that they are not called again if the IR is printed and read.
pub fn forget_early_hooks(module: &mut Module) {
    if !Hooks::EARLY.occur_in(module) {
        return;
    }
    for id in Vec::from_iter(module.globals()) {
        let Some(header) = module.global(id).as_function() else { continue };
        let attrs = module.attrs.edit(header.attrs, AttrSlot::Function, |set| {
            *set = set.iter().filter(|attribute| !Hooks::EARLY.is_asked_by(attribute)).cloned().collect();
        });
        if let GlobalKind::Function(header) = &mut module.global_mut(id).kind {
            header.attrs = attrs;
        }
    }
}

fn opening_location(module: &Module, f: &Function) -> Option<DebugLoc> {
    let scope = f.own_attachment(module, MdKind::DBG)?;
    let line = module.metadata.node(scope)?.field(Key::scopeLine).int().unwrap_or(0) as u32;
    Some(DebugLoc::at(scope, line))
}

fn call_hook(module: &Module, f: &mut Function, hook: &[u8], next: InstId, location: Option<DebugLoc>) {
    let Some(takes_addresses) = takes_addresses(hook) else { return };
    let (own, b) = (f.id, Cursor::before(module, f, next).with_location(location));
    let mut args = Vec::from_iter(takes_addresses.then_some(own.into()));
    // A profiler's hook on AArch64 is given what it would find on the stack elsewhere.
    if takes_addresses || module.triple.target().is_ok_and(|target| target.architecture == Architecture::Aarch64) {
        let depth = [b.i32(0)];
        let intrinsic = module.declare_intrinsic(Intrinsic::Returnaddress, &[], b.signature(Type::PTR, &depth));
        args.push(b.call(intrinsic.into(), Type::PTR, &depth));
    }
    b.call(module.declare(hook, b.signature(Type::VOID, &args), Default::default()).into(), Type::VOID, &args);
}
