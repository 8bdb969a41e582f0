//! The records of `call`, `invoke` and `callbr`, and of their operand bundles.

use ir::view::Call;
use ir::{CallConv, CallId, CallSite, Constant, Flags, Op, TailKind, Type, Value};

use super::Typed;
use crate::bitcode::body::Body;
use crate::bitcode::codes::CONVENTION_MASK;
use crate::bitcode::codes::function::call::{CONVENTION_SHIFT, EXPLICIT_TYPE, HAS_FLAGS, MUST_TAIL, NO_TAIL, TAIL};
use crate::bitcode::codes::function::{BUNDLE_METADATA_MARK, invoke};
use crate::bitcode::record::{Fields, missing};
use crate::bitcode::typed_pointers::Origin;
use crate::bitcode::{Result, attributes, operators};

/// What opens the record of any kind of call.
pub(super) struct Head {
    attrs: u64,
    pub conv: u64,
    pub tail: TailKind,
    has_type: bool,
}

impl Head {
    #[inline(always)]
    pub fn new(attrs: u64, bits: u64) -> Self {
        let tail = match bits {
            _ if bits & NO_TAIL != 0 => TailKind::NoTail,
            _ if bits & MUST_TAIL != 0 => TailKind::MustTail,
            _ if bits & TAIL != 0 => TailKind::Tail,
            _ => TailKind::None,
        };
        Self { attrs, conv: bits >> CONVENTION_SHIFT, tail, has_type: bits & EXPLICIT_TYPE != 0 }
    }
}

impl Body<'_, '_> {
    #[inline(never)]
    pub(super) fn call(&mut self, mut fields: Fields) -> Result<()> {
        let [attrs, bits] = fields.array()?;
        let flags = if bits & HAS_FLAGS != 0 { fields.next()? } else { 0 };
        let waiting_metadata = self.scratch.metadata_operands.len();
        let (site, result) = self.call_site(Head::new(attrs, bits), fields)?;
        let op = Op::Call(site);
        if self.scratch.metadata_operands.len() > waiting_metadata && result.0 == Type::VOID && self.is_unwanted() {
            // It stays out of its block, but keeps its place in the count that attachments go by.
            self.scratch.metadata_operands.truncate(waiting_metadata);
            self.function.create(op, Flags::empty(), Type::VOID, &self.scratch.operands);
            return Ok(());
        }
        self.emit_listed(op, operators::flags(op, flags), result)
    }

    /// Whether the listed call only carries debug info that is not being kept.
    fn is_unwanted(&self) -> bool {
        let callee = self.scratch.operands[Call::CALLEE].as_global();
        !self.keeps_debug_info && callee.is_some_and(|id| self.module.global(id).name.starts_with(b"llvm.dbg."))
    }

    #[inline(never)]
    pub(super) fn invoke(&mut self, mut fields: Fields) -> Result<()> {
        let [attrs, bits, normal, unwind] = fields.array()?;
        let head = Head { attrs, conv: bits, tail: TailKind::None, has_type: bits & invoke::EXPLICIT_TYPE != 0 };
        let (site, result) = self.call_site(head, fields)?;
        self.list_labels(&[normal, unwind])?;
        self.terminate(Op::Invoke(site), result)
    }

    #[inline(never)]
    pub(super) fn call_branch(&mut self, mut fields: Fields) -> Result<()> {
        let [attrs, bits, default, count] = fields.array()?;
        let indirect = fields.take(count)?;
        let (mut site, result) = self.call_site(Head::new(attrs, bits), fields)?;
        if let Some(upgraded) = self.drop_label_arguments(site, indirect.len()) {
            site = upgraded;
        }
        self.list_labels(&[default])?;
        self.list_labels(indirect)?;
        self.terminate(Op::CallBr(site), result)
    }

    /// Before LLVM 15, `asm goto` also took its labels as its last arguments. Now its constraints mark them with `!`.
    fn drop_label_arguments(&mut self, site: CallId, labels: usize) -> Option<CallId> {
        let (module, mut site) = (self.module, self.function.call_site(site).clone());
        let Constant::InlineAsm(asm) = module.constant(self.scratch.operands[Call::CALLEE])? else { return None };
        let signature = module.types.as_function(site.signature)?;
        if labels == 0 || asm.constraints.contains(&b'!') || site.arg_count as usize != signature.params.len() {
            return None;
        }
        let kept = signature.params.len().checked_sub(labels)?;
        site.signature = module.types.function(signature.result, &signature.params[..kept], signature.variadic);
        site.arg_count = kept as u32;
        let mut list = module.attrs.list(site.attrs).clone();
        list.params.truncate(kept);
        site.attrs = module.attrs.add_list(list);
        let mut arguments = 0;
        let constraints = ir::verify::constraints(&asm.constraints).map(|constraint| {
            arguments += usize::from(constraint.takes_argument());
            let is_label = constraint.takes_argument() && arguments > kept;
            [if is_label { &b"!"[..] } else { b"" }, constraint.text].concat()
        });
        let constraints = constraints.collect::<Vec<_>>().join(&b',').into();
        let asm = ir::InlineAsm { signature: site.signature, constraints, ..(**asm).clone() };
        // Operands that are still to be filled in are known by their positions, which must not change.
        if self.scratch.metadata_operands.last().is_some_and(|waiting| waiting.0 == self.next_inst()) {
            return None;
        }
        self.scratch.operands[Call::CALLEE] = module.intern(Constant::InlineAsm(Box::new(asm)));
        self.scratch.operands.drain(Call::arg_position(kept)..Call::arg_position(kept + labels));
        Some(self.function.add_call_site(site))
    }

    /// Lists the callee, the arguments and the operands of bundles.
    #[inline(always)]
    fn call_site(&mut self, head: Head, mut fields: Fields) -> Result<(CallId, Typed)> {
        let (module, types) = (self.module, &self.bodies.types);
        let explicit = if head.has_type { Some(fields.next()?) } else { None };
        let callee = self.operand(&mut fields)?;
        let id = explicit.map_or_else(|| types.pointee(callee.origin), Ok)?;
        let signature = types.get(id)?;
        let (Some(function), [result, params @ ..]) = (module.types.as_function(signature), types.parts(id)) else {
            return Err(missing("a function type"));
        };
        self.list(&[callee.value]);
        for &ty in &function.params {
            let argument = match ty {
                Type::LABEL => self.label(&mut fields)?,
                Type::METADATA => self.metadata_operand(self.number(fields.next()?)),
                _ => self.value(&mut fields)?,
            };
            self.push(argument);
        }
        self.scratch.origins.clear();
        while !fields.is_empty() {
            let argument = self.operand(&mut fields)?;
            self.push(argument.value);
            self.scratch.origins.push(argument.origin);
        }
        let mut site = CallSite::plain(signature, self.scratch.operands.len() - 1);
        (site.conv, site.tail) = (CallConv((head.conv & CONVENTION_MASK) as u16), head.tail);
        site.attrs = self.bodies.attribute_list(head.attrs)?;
        if types.has_typed_pointers {
            site.attrs = attributes::drop_misfits(module, site.attrs, function);
            self.complete_arguments(&mut site, params)?;
        }
        if !self.scratch.bundles.is_empty() {
            self.list_bundles(&mut site)?;
        }
        Ok((self.function.add_call_site(site), (function.result, Origin::of(*result))))
    }

    /// A stand-in for the operand about to be listed. Metadata may wrap a later value, so it is decoded last.
    fn metadata_operand(&mut self, number: u64) -> Value {
        self.scratch.metadata_operands.push((self.next_inst(), self.scratch.operands.len(), number));
        Value::NULL
    }

    fn complete_arguments(&self, site: &mut CallSite, params: &[u64]) -> Result<()> {
        let types = &self.bodies.types;
        let arguments = params.iter().map(|&id| Origin::of(id)).chain(self.scratch.origins.iter().copied());
        site.attrs = types.complete_attributes(self.module, site.attrs, arguments.clone())?;
        if let Some(Constant::InlineAsm(asm)) = self.module.constant(self.scratch.operands[Call::CALLEE]) {
            site.attrs = types.complete_asm_attributes(self.module, site.attrs, asm, arguments)?;
        } else if let Some(callee) = self.scratch.operands[Call::CALLEE].as_global() {
            site.attrs = types.complete_intrinsic_attributes(self.module, site.attrs, callee, arguments)?;
        }
        Ok(())
    }

    /// Notes the operands of a bundle for the call that follows, and counts them.
    pub fn bundle_operands(&mut self, mut fields: Fields) -> Result<u32> {
        let before = self.scratch.bundle_operands.len();
        while let Some(&first) = fields.0.first() {
            let operand = match first {
                BUNDLE_METADATA_MARK => Err(self.number(fields.array::<2>()?[1])),
                _ => Ok(self.operand(&mut fields)?.value),
            };
            self.scratch.bundle_operands.push(operand);
        }
        Ok((self.scratch.bundle_operands.len() - before) as u32)
    }

    #[inline(never)]
    fn list_bundles(&mut self, site: &mut CallSite) -> Result<()> {
        site.bundles = self.scratch.bundles.drain(..).collect();
        for operand in std::mem::take(&mut self.scratch.bundle_operands) {
            let mut operand = operand.unwrap_or_else(|number| self.metadata_operand(number));
            if let ir::ValueKind::Placeholder(number) = operand.kind() {
                operand = self.value_numbered(number.into())?;
            }
            self.push(operand);
        }
        Ok(())
    }
}
