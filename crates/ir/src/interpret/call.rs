//! Calls: passes the arguments, runs the callee, and holds it to its attributes and to those of the call.

use super::Interpreter;
use super::execute::Frame;
use super::memory::{Kind, Manner, Pointer};
use super::promise::Promises;
use super::stop::{Exit, Fault};
use crate::view::Call;
use crate::{Align, AttrKind, AttrListId, AttrSet, Function, GlobalId, InstId, TailKind, Type, Value};

const MAX_CALL_DEPTH: usize = 64;

/// What a call says of itself.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub attrs: AttrListId,
    pub is_tail: bool,
}

impl<'m> Interpreter<'m> {
    pub(super) fn call(&mut self, frame: &Frame<'_>, id: InstId, operands: &[Value]) -> Result<Value, Exit> {
        let f = frame.f;
        let call = f.call_site(f[id].op.call().expect("only a call has a callee"));
        let site = Site { attrs: call.attrs, is_tail: matches!(call.tail, TailKind::Tail | TailKind::MustTail) };
        let callee = self.defined(operands[Call::CALLEE])?.as_global().ok_or(Exit::Unsupported)?;
        let mut args = operands[Call::arg_position(0)..][..f.args(id).len()].to_vec();
        if let Some(body) = self.bodies.iter().find(|body| body.id == callee) {
            return self.call_body(body, site, args);
        }
        let lists = self.attribute_lists(site, callee);
        self.check_arguments(lists, &mut args)?;
        let ending = match f.intrinsic(self.module, id) {
            Some(intrinsic) => self.intrinsic(frame, id, intrinsic, &args),
            None => self.library_call(frame, id, &self.module.global(callee).name, &args),
        };
        let result = self.check_ending(lists, ending)?;
        Ok(self.hold_to(&Promises::of_metadata(self.module, f, id), result)?)
    }

    pub(super) fn call_body(&mut self, f: &Function, site: Site, mut args: Vec<Value>) -> Result<Value, Exit> {
        if self.calls.len() == MAX_CALL_DEPTH {
            return Err(Exit::Unsupported);
        }
        let (module, lists) = (self.module, self.attribute_lists(site, f.id));
        let (caller_depth, height, first_own) = (self.calls.len(), self.memory.stack.len(), self.memory.objects.len());
        let param_attrs = |index| lists.map(|list| module.attrs.param(list, index));
        self.check_arguments(lists, &mut args)?;
        // The caller makes these copies, so they come before the callee's contract.
        for (index, arg) in args.iter_mut().enumerate() {
            if let Some(ty) = param_attrs(index).iter().find_map(|set| set.ty(AttrKind::ByVal)) {
                *arg = self.copy_argument(*arg, ty, param_attrs(index))?;
            }
        }

        let [site_effects, own_effects] = lists.map(|list| module.attrs.function(list).memory());
        self.memory.open_contract(site_effects & own_effects, site.is_tail.then_some(caller_depth), first_own);
        for (index, arg) in args.iter_mut().enumerate() {
            if let Some(pointer @ Pointer { origin: Some(_), .. }) = Pointer::of(module, *arg) {
                let lent = self.memory.lend(pointer, param_attrs(index));
                self.memory.claim(lent, self.writable_bytes(param_attrs(index)))?;
                *arg = lent.value(module);
            }
        }
        self.calls.push(self.steps);
        let ending = self.walk(Frame::new(module, f, &args, height));
        self.calls.pop();
        self.memory.close_contract(ending == Err(Exit::Unwound));
        self.memory.cut_stack(height);
        self.check_ending(lists, ending)
    }

    /// How many bytes a `writable` parameter is taken to write as the call starts.
    fn writable_bytes(&self, attrs: [&AttrSet; 2]) -> u64 {
        if !attrs.iter().any(|set| set.has(AttrKind::Writable)) {
            return 0;
        }
        let result_size = |set: &AttrSet| Some(self.module.types.size_of(set.ty(AttrKind::StructRet)?));
        attrs.iter().filter_map(|set| set.int(AttrKind::Dereferenceable).max(result_size(set))).max().unwrap_or(0)
    }

    fn attribute_lists(&self, site: Site, callee: GlobalId) -> [AttrListId; 2] {
        [site.attrs, self.module.global(callee).as_function().map_or(AttrListId::EMPTY, |header| header.attrs)]
    }

    /// Holds a value to the attributes of both the call and the callee. Either's `noundef` covers the other's poison.
    fn hold_to_both(&self, [site, own]: [&AttrSet; 2], mut value: Value) -> Result<Value, Fault> {
        for attrs in [site, own, site] {
            if !attrs.is_empty() {
                value = self.hold_to(&Promises::of_attributes(attrs), value)?;
            }
        }
        Ok(value)
    }

    fn check_arguments(&self, lists: [AttrListId; 2], args: &mut [Value]) -> Result<(), Fault> {
        for (index, arg) in args.iter_mut().enumerate() {
            *arg = self.hold_to_both(lists.map(|list| self.module.attrs.param(list, index)), *arg)?;
        }
        Ok(())
    }

    fn check_ending(&self, lists: [AttrListId; 2], ending: Result<Value, Exit>) -> Result<Value, Exit> {
        let has = |kind| lists.iter().any(|&list| self.module.attrs.function(list).has(kind));
        match ending {
            Ok(_) if has(AttrKind::NoReturn) => Err(Fault::NoReturn.into()),
            Ok(result) => Ok(self.hold_to_both(lists.map(|list| self.module.attrs.result(list)), result)?),
            Err(Exit::Unwound) if has(AttrKind::NoUnwind) => Err(Fault::NoUnwind.into()),
            Err(Exit::Jumped { .. } | Exit::Endless) if has(AttrKind::WillReturn) => Err(Fault::Progress.into()),
            Err(exit) => Err(exit),
        }
    }

    /// The callee's copy of a `byval` argument.
    fn copy_argument(&mut self, original: Value, ty: Type, attrs: [&AttrSet; 2]) -> Result<Value, Exit> {
        let types = &self.module.types;
        let align = attrs.iter().find_map(|set| Align::from_bytes(set.int(AttrKind::Align)?));
        let mut bytes = self.memory.read(self.pointer(original)?, types.size_of(ty), Manner::default())?;
        for byte in &mut bytes {
            byte.tag = None;
        }
        let kind = Kind::Slot { depth: self.calls.len() + 1, is_static: true };
        Ok(self.memory.add(kind, bytes, align.unwrap_or(types.align_of(ty))).value(self.module))
    }
}
