//! `call`, `invoke` and `callbr`.

use ir::view::Call;
use ir::{AttrListId, Bundle, CallSite, Constant, Flags, GlobalId, InlineAsm, Op, TailKind, Type, Value, spelling};

use super::body::Destination;

use super::instruction::Head;
use super::names::Name;
use super::{Parser, Result};

/// What is called, as far as it can be known before the arguments are.
enum Callee<'a> {
    Value(Value),
    Asm(Box<InlineAsm>),
    /// An intrinsic needs no declaration.
    Undeclared(Name<'a>),
}

impl<'a> Parser<'a> {
    /// What follows the first word of a call. `None` for one that only carries debug info.
    pub(super) fn call(&mut self, out: &mut Destination, op: Op, tail: TailKind) -> Result<Option<Head>> {
        if tail != TailKind::None {
            self.expect_word("call")?;
        }
        let flags = if self.sees_common_type() { Flags::empty() } else { self.flags(spelling::flags_of(op)) };
        let conv = self.calling_convention()?;
        self.start_attribute_list()?;
        let space = self.address_space()?.unwrap_or(self.module.types.data_layout().program_space);
        let type_at = self.at;
        let (written, pointee) = self.ty_and_pointee()?;
        let (callee_at, callee) = (self.at, self.callee(Type::ptr(space))?);
        if written == Type::VOID && self.next == b'(' && self.is_unwanted(callee_at) {
            self.skip_group()?;
            return self.function_attributes().map(|_| None);
        }

        self.scratch.operands.push(Value::NULL);
        self.scratch.arg_types.clear();
        let mut pointees = Vec::new();
        let ellipsis_at = self.at;
        self.expect(b'(')?;
        let forwards_varargs = self.variadic_list(|parser| {
            let (ty, pointee, attributes) = parser.type_and_attributes()?;
            parser.argument(ty)?;
            let attributes =
                if matches!(parser.next, b',' | b')') { attributes } else { parser.late_attributes(pointee)? };
            parser.scratch.arg_types.push(ty);
            parser.scratch.attributes.list.push(attributes);
            if pointee.is_some() && matches!(callee, Callee::Asm(_)) {
                pointees.resize(parser.scratch.arg_types.len() - 1, None);
                pointees.push(pointee);
            }
            Ok(())
        })?;
        if forwards_varargs && tail != TailKind::MustTail {
            return Err(self.error(ellipsis_at, "only a `musttail` call can pass on `...`"));
        }
        let arg_count = self.scratch.arg_types.len() as u32;
        let attributes = self.function_attributes()?;
        let mut attrs = self.finish_attribute_list(attributes);

        let declared = match callee {
            Callee::Value(value) => value.as_global(),
            _ => None,
        };
        let written = match pointee {
            Some(pointee) => self.type_of_call(written, pointee, declared),
            None => written,
        };
        let (signature, result) = self.signature(type_at, written, declared)?;
        self.scratch.operands[Call::CALLEE] = match callee {
            Callee::Value(value) => value,
            Callee::Asm(asm) => {
                attrs = self.add_element_types(attrs, &asm, &pointees);
                self.module.intern(Constant::InlineAsm(Box::new(InlineAsm { signature, ..*asm })))
            }
            Callee::Undeclared(name) => {
                crate::upgrade::declare_intrinsic(self.module, name.text(), signature, type_at).into()
            }
        };
        let bundles = if self.next == b'[' { self.bundles()? } else { Box::default() };
        let call = out.function.add_call_site(CallSite { signature, attrs, conv, tail, arg_count, bundles });
        let op = match op {
            Op::Invoke(_) => {
                self.successor("to")?;
                self.successor("unwind").map(|()| Op::Invoke(call))?
            }
            Op::CallBr(_) => {
                self.successor("to")?;
                self.block_list().map(|()| Op::CallBr(call))?
            }
            _ => Op::Call(call),
        };
        Ok(Some((op, flags, result)))
    }

    fn successor(&mut self, keyword: &str) -> Result<()> {
        self.expect_word(keyword)?;
        self.block_operand()
    }

    #[inline(always)]
    fn callee(&mut self, ty: Type) -> Result<Callee<'a>> {
        let at = self.at;
        if self.next == b'@' {
            let name = self.name()?;
            return match self.source.index.global_names.get(&name) {
                Some(id) => self.use_global(id, ty, at).map(|()| Callee::Value(id.into())),
                None if name.text().starts_with(b"llvm.") => Ok(Callee::Undeclared(name)),
                None => Err(self.never_defined(at)),
            };
        }
        if !self.eat_word("asm") {
            return self.value(ty).map(Callee::Value);
        }
        let [side_effects, align_stack, intel_dialect, unwind] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.eat_word(word));
        let template = self.string()?.into_owned().into();
        self.expect(b',')?;
        let constraints = self.string()?.into_owned().into();
        let signature = Type::VOID;
        let asm = InlineAsm { signature, template, constraints, side_effects, align_stack, intel_dialect, unwind };
        Ok(Callee::Asm(Box::new(asm)))
    }

    /// Whether a call of the callee at `at` only carries debug info that is not being kept.
    #[inline(always)]
    fn is_unwanted(&self, at: usize) -> bool {
        let callee = &self.text[at..];
        (callee.starts_with(b"@llvm.dbg.") || callee.starts_with(b"@\"llvm.dbg.")) && !self.keeps(ir::MdKind::DBG)
    }

    /// A value that may be metadata, which becomes the next operand.
    #[inline(always)]
    pub(super) fn argument(&mut self, ty: Type) -> Result<()> {
        if ty != Type::METADATA {
            return self.operand_of(ty);
        }
        let metadata = self.metadata_argument()?;
        self.scratch.operands.push(self.module.intern(Constant::Metadata(metadata)));
        Ok(())
    }

    /// The signature and the result of a call for which `written` is one or the other.
    #[inline(always)]
    fn signature(&self, at: usize, written: Type, callee: Option<GlobalId>) -> Result<(Type, Type)> {
        let (types, args) = (&self.module.types, self.scratch.arg_types.as_slice());
        if let Some(function) = types.as_function(written) {
            return Ok((written, function.result));
        }
        let declared = callee.map(|id| self.module.global(id).value_type).filter(|&declared| {
            types.as_function(declared).is_some_and(|it| it.result == written && !it.variadic && *it.params == *args)
        });
        let signature = match declared {
            Some(declared) => declared,
            None => self.checked(at, types.function(written, args, false))?,
        };
        Ok((signature, written))
    }

    fn bundles(&mut self) -> Result<Box<[Bundle]>> {
        let (at, mut bundles) = (self.at, Vec::new());
        self.expect(b'[')?;
        self.list(b']', |parser| {
            let (tag, start) = (parser.string()?.into_owned().into(), parser.scratch.operands.len());
            parser.expect(b'(')?;
            parser.list(b')', |parser| parser.ty().and_then(|ty| parser.argument(ty)))?;
            bundles.push(Bundle { tag, len: (parser.scratch.operands.len() - start) as u32 });
            Ok(())
        })?;
        if bundles.is_empty() { Err(self.error(at, "a list of bundles cannot be empty")) } else { Ok(bundles.into()) }
    }

    /// A function of the C library, which an upgrade calls.
    pub(super) fn library_function(&self, name: &str, signature: Type) -> GlobalId {
        let declared = self.source.index.global_names.text(name.as_bytes());
        declared.unwrap_or_else(|| self.module.declare(name.as_bytes(), signature, AttrListId::EMPTY))
    }
}
