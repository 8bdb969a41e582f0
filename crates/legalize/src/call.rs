//! Calls, parameters and results, cut into the same pieces as LLVM cuts them. The selector assigns the registers.

use ir::attribute::AttrList;
use ir::{
    AttrKind, AttrListId, AttrSet, AttrSetId, Attribute, Builder, CallConv, CallSite, Flags, Global, InstId, Op,
    TailKind, Type, Value,
};

use crate::rewriter::{NOTHING, Rewriter, Values};
use crate::shape::{PartTypes, Shape};

/// The most scalars and vectors in one argument.
const MAX_ARGUMENT_LEAVES: u64 = 1 << 16;
/// No calling convention returns more in registers.
const MAX_RESULT_LEAVES: u64 = 32;

/// The attributes that decide how a value is passed.
const PASSING: [AttrKind; 3] = [AttrKind::ZExt, AttrKind::SExt, AttrKind::InReg];

impl Rewriter<'_> {
    /// The type of each piece in which a value is passed.
    pub fn piece_types(&self, ty: Type) -> PartTypes {
        if ty.is_aggregate() {
            self.elements(ty).flat_map(|element| self.piece_types(element)).collect()
        } else if !self.admit(ty) || ty == Type::VOID {
            PartTypes::new()
        } else if ty.is_vector() {
            self.piece_types_of_vector(ty)
        } else if self.is_passed_as_bits(ty) {
            self.part_types(Type::I128)
        } else {
            self.part_types(ty)
        }
    }

    fn is_passed_as_bits(&self, ty: Type) -> bool {
        ty == Type::FP128 && !self.subset.passes(ty)
    }

    pub fn pieces(&self, value: Value, attrs: &AttrSet) -> Values {
        let ty = self.ty(value);
        if self.subset.flat_fields(ty).is_some_and(|fields| fields.iter().all(|&field| self.subset.passes(field))) {
            return self.parts(value);
        }
        match self.shape(ty) {
            _ if self.is_passed_as_bits(ty) => self.parts(self.bits(value)),
            Shape::Fields | Shape::InMemory => {
                let value = if value.is_constant() { value } else { self.join(ty, &self.parts(value)) };
                (0..self.element_count(ty))
                    .flat_map(|index| self.pieces(self.field(value, index as i64), attrs))
                    .collect()
            }
            Shape::Int { .. } if attrs.has(AttrKind::ZExt) || attrs.has(AttrKind::SExt) => {
                self.parts(self.extend(value, self.container(ty), attrs.has(AttrKind::SExt)))
            }
            _ if ty.is_vector() => self.pieces_of_vector(value),
            _ => self.parts(value),
        }
    }

    /// Undoes [`Self::pieces`].
    pub fn assemble(&self, ty: Type, pieces: &mut impl Iterator<Item = Value>) -> Value {
        match self.shape(ty) {
            Shape::Fields => {
                self.compose(ty, &self.elements(ty).map(|element| self.assemble(element, pieces)).collect::<Values>())
            }
            Shape::InMemory => {
                let slot = self.slot(ty);
                for (element, index) in self.elements(ty).zip(0..) {
                    let address = self.at_offset(slot, self.module.types.element_offset(ty, index));
                    self.store_unaligned(self.assemble(element, pieces), address);
                }
                self.join(ty, &[slot])
            }
            _ if ty.is_vector() => self.assemble_vector(ty, pieces),
            _ if self.is_passed_as_bits(ty) => self.bitcast(self.assemble(Type::I128, pieces), ty),
            _ => self.join(ty, &pieces.take(self.part_count(ty)).collect::<Values>()),
        }
    }

    /// The pieces of a result, unless it is returned in memory.
    fn result_pieces(&self, conv: CallConv, ty: Type) -> Option<PartTypes> {
        self.spend_leaves(ty, MAX_RESULT_LEAVES)?;
        Some(self.piece_types(ty)).filter(|pieces| self.subset.machine.returns_in_registers(conv, pieces))
    }

    /// The pieces of an argument, whose attributes are added to `list`. `None` if it is refused.
    fn argument_pieces(&self, ty: Type, attrs: AttrSetId, list: &mut Vec<AttrSetId>) -> Option<PartTypes> {
        if self.subset.passes(ty) {
            list.push(attrs);
            return Some(PartTypes::from_elem(ty, 1));
        }
        if self.spend_leaves(ty, MAX_ARGUMENT_LEAVES).is_none() {
            self.refuse(ty, format!("an argument that is past the limit of {MAX_ARGUMENT_LEAVES} elements"));
        }
        let pieces = if self.has_refused() { return None } else { self.piece_types(ty) };
        if self.has_refused() {
            return None;
        }
        let (start, mut set) = (list.len(), self.passing(attrs));
        list.resize(start + pieces.len(), self.module.attrs.add_set(set.clone()));
        if self.subset.can.groups_arguments {
            self.mark_groups(ty, attrs, &mut list[start..]);
        } else if ty.is_struct() && set.has(AttrKind::InReg) && self.subset.target.is_windows() {
            self.mark_members(&mut list[start..]);
        } else if matches!(ty, Type::I128 | Type::FP128) {
            set.insert(Attribute::Int(AttrKind::AlignStack, 16));
            list[start] = self.module.attrs.add_set(set);
        }
        for register in 0..self.joined_registers(ty) {
            list[start + 2 * register] = self.first_half_attrs();
        }
        (!self.has_refused()).then_some(pieces)
    }

    /// Marks the first of two pieces that share a register, by that register's size.
    fn first_half_attrs(&self) -> AttrSetId {
        let bytes = self.subset.can.passed_vector_bits / 8;
        self.module.attrs.add_set(AttrSet::from_iter([Attribute::Int(AttrKind::AlignStack, bytes.into())]))
    }

    fn passing(&self, attrs: AttrSetId) -> AttrSet {
        PASSING.into_iter().filter(|&kind| self.module.attrs.set(attrs).has(kind)).map(Attribute::Enum).collect()
    }

    fn result_pointer_attrs(&self, ty: Type) -> AttrSetId {
        self.module.attrs.add_set(AttrSet::from_iter([Attribute::Type(AttrKind::StructRet, ty)]))
    }

    /// Replaces `params` with their pieces, and gives the attributes that go with those.
    pub fn enter(&self, function: &Global, params: &mut Vec<InstId>) -> AttrListId {
        let (Some(header), Some(signature)) =
            (function.as_function(), self.module.types.as_function(function.value_type))
        else {
            unreachable!("only a function has a body")
        };
        let old = self.module.attrs.list(header.attrs);
        let mut list = AttrList { params: Vec::new(), ..*old };
        let new_param = |ty| self.f_mut().create(Op::Param, Flags::empty(), ty, &[]);
        if !function.linkage.is_local() {
            self.check_passed_signature(signature.params.iter().copied(), signature.result);
        }
        let originals = std::mem::take(params);
        if self.admit(signature.result) && self.result_pieces(header.conv, signature.result).is_none() {
            params.push(new_param(Type::PTR));
            self.result_pointer.set(Some(params[0].into()));
            list.params.push(self.result_pointer_attrs(signature.result));
            list.result = AttrSetId::EMPTY;
        } else if self.joined_registers(signature.result) == 1 {
            list.result = self.first_half_attrs();
        }
        for (index, (param, &ty)) in originals.into_iter().zip(&signature.params).enumerate() {
            let attrs = old.params.get(index).copied().unwrap_or_default();
            let Some(pieces) = self.argument_pieces(ty, attrs, &mut list.params) else { break };
            if self.subset.passes(ty) {
                params.push(param);
            } else {
                let start = params.len();
                params.extend(pieces.into_iter().map(new_param));
                self.replace(param, self.assemble(ty, &mut params[start..].iter().map(|&piece| piece.into())));
            }
        }
        self.module.attrs.add_list(list)
    }

    pub fn ret(&self, value: Value) -> Value {
        let forwarded = self.tables().tail_result.take();
        let pieces = if let Some(pieces) = forwarded {
            pieces
        } else if let Some(pointer) = self.result_pointer.get() {
            self.store_unaligned(value, pointer);
            Values::new()
        } else {
            let header = self.module.global(self.f().id).as_function();
            self.pieces(value, self.module.attrs.result(header.map_or(AttrListId::EMPTY, |header| header.attrs)))
        };
        self.insert(Op::Ret, Flags::empty(), Type::VOID, &pieces)
    }

    pub fn resume(&self, exception: Value) -> Value {
        match self.parts(exception).first() {
            Some(&pointer) if self.ty(pointer).is_ptr() => {
                self.insert(Op::Resume, Flags::empty(), Type::VOID, &[pointer])
            }
            _ => self.refuse(Type::VOID, "a resume whose operand does not start with the exception's address"),
        }
    }

    /// Calls a routine of the compiler's runtime library. On Windows, those take an `i128` by its address, and return one in
    /// a vector register.
    pub fn call_runtime(&self, name: &str, result: Type, args: &[Value]) -> Value {
        let target = self.subset.target;
        if !target.is_windows() {
            return self.call_named(name, result, args);
        }
        if result == Type::FP128 && target.is_mingw() {
            return self.refuse(
                result,
                format!("`fp128` by `{name}`, which MinGW's runtime libraries return in different ways"),
            );
        }
        let args: Values =
            args.iter().map(|&arg| if self.ty(arg) == Type::I128 { self.spill(arg) } else { arg }).collect();
        let returned = if result == Type::I128 { self.module.types.vector(2, Type::I64) } else { result };
        self.bitcast(self.call_named(name, returned, &args), result)
    }

    pub fn va_arg(&self, ty: Type, list: Value) -> Value {
        if ty.is_aggregate() {
            return self.refuse(ty, "va_arg of a struct or an array");
        }
        // Its halves would be looked for at their own alignment, and not at that of the whole.
        if self.joined_registers(ty) > 0 {
            return self.refuse(ty, "va_arg of a vector of 512 bits or more, in a function with AVX-512");
        }
        // It is aligned as a whole, and in one place.
        if ty == Type::I128 && (self.is_passed_as_bits(Type::FP128) || self.subset.target.is_macos()) {
            return self.bits(self.op(Op::VaArg, Type::FP128, &[list]));
        }
        if ty == Type::I128 || (self.subset.can.groups_arguments && self.piece_types(ty).len() > 1) {
            return self.refuse(ty, "va_arg of a value that takes several registers");
        }
        let pieces: Values = self.piece_types(ty).into_iter().map(|ty| self.op(Op::VaArg, ty, &[list])).collect();
        self.assemble(ty, &mut pieces.into_iter())
    }

    /// The attributes of an argument. Those of a direct callee count too, and will be out of step once it is flattened.
    fn argument_attrs(&self, site: &CallSite, callee: Value, index: usize) -> AttrSetId {
        let attrs = &self.module.attrs;
        let of = |list| attrs.list(list).params.get(index).copied().unwrap_or_default();
        let callee = callee.as_global().map(|id| self.module.global(id)).filter(|g| g.value_type == site.signature);
        match callee.and_then(Global::as_function).map(|header| of(header.attrs)) {
            Some(declared) if declared != of(site.attrs) && declared != AttrSetId::EMPTY => {
                attrs.add_set(attrs.set(declared).iter().chain(attrs.set(of(site.attrs)).iter()).cloned().collect())
            }
            _ => of(site.attrs),
        }
    }

    /// A `call`, `invoke` or `callbr` of a function, of inline assembly, or of an intrinsic that is the selector's.
    pub fn flatten_call(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let (types, callee) = (&self.module.types, operands[0]);
        let mut site = self.f().call_site(op.call().expect("a call")).clone();
        let signature = types.as_function(site.signature).expect("a function type");
        let (args, rest) = operands[1..].split_at(site.arg_count as usize);
        let is_inline = self.subset.is_inline(callee);
        let mut list = AttrList { params: Vec::new(), ..*self.module.attrs.list(site.attrs) };
        let mut flat = Values::from_elem(callee, 1);

        if !is_inline && callee.as_global().is_none_or(|id| !self.module.global(id).linkage.is_local()) {
            self.check_passed_signature(args.iter().map(|&arg| self.ty(arg)), ty);
        }
        let results = if is_inline { Some(self.piece_types(ty)) } else { self.result_pieces(site.conv, ty) };
        let is_tail = site.tail == TailKind::MustTail;
        let forwarded = if is_tail { self.result_pointer.get() } else { None };
        if results.is_none() {
            flat.push(forwarded.unwrap_or_else(|| self.slot(ty)));
            list.params.push(self.result_pointer_attrs(ty));
            list.result = AttrSetId::EMPTY;
            site.tail = if forwarded.is_some() { site.tail } else { TailKind::None };
        } else if self.joined_registers(ty) == 1 {
            list.result = self.first_half_attrs();
        }
        let mut fixed = flat.len() - 1;
        for (index, &arg) in args.iter().enumerate() {
            let attrs = self.argument_attrs(&site, callee, index);
            if self.argument_pieces(self.ty(arg), attrs, &mut list.params).is_none() {
                return self.module.poison(ty);
            }
            flat.extend(self.pieces(arg, self.module.attrs.set(attrs)));
            fixed = if index < signature.params.len() { flat.len() - 1 } else { fixed };
        }
        let outputs = if ty.is_struct() { self.element_count(ty) as usize } else { usize::from(ty != Type::VOID) };
        if is_inline && (flat.len() != 1 + args.len() || results.as_ref().is_some_and(|all| all.len() != outputs)) {
            return self.refuse(ty, self.describe_oversized_operand(callee));
        }
        if !rest.iter().all(|&operand| self.subset.has_type(self.ty(operand))) {
            return self.refuse(ty, "an operand bundle with a value that is not of the machine's own types");
        }

        let keeps_result = self.subset.keeps_result(callee, site.conv, ty);
        let result = match results.as_deref() {
            _ if keeps_result => ty,
            None | Some([]) => Type::VOID,
            Some(&[only]) => only,
            Some(pieces) => types.structure(pieces, false),
        };
        let params: PartTypes = flat[1..][..fixed].iter().map(|&piece| self.ty(piece)).collect();
        site.signature = types.function(result, &params, signature.variadic);
        site.arg_count = flat.len() as u32 - 1;
        site.attrs = self.module.attrs.add_list(list);
        flat.extend_from_slice(rest);
        let site = self.f_mut().add_call_site(site);
        let op = match op {
            Op::Invoke(_) => Op::Invoke(site),
            Op::CallBr(_) => Op::CallBr(site),
            _ => Op::Call(site),
        };
        let call = self.insert(op, flags, result, &flat);
        if keeps_result {
            return if ty == Type::VOID { NOTHING } else { call };
        }

        self.move_after_call(call.as_local().expect("an instruction"));
        let pieces = if result.is_struct() {
            self.fields(call)
        } else {
            Values::from_elem(call, usize::from(result != Type::VOID))
        };
        match results {
            // The `ret` that follows passes the pieces on as they are, since nothing may come between the two.
            _ if is_tail => {
                self.tables().tail_result = Some(pieces);
                self.module.poison(ty)
            }
            None if self.shape(ty) == Shape::InMemory => self.join(ty, &flat[1..2]),
            None => self.load_unaligned(ty, flat[1]),
            Some(_) => self.assemble(ty, &mut pieces.into_iter()),
        }
    }

    /// Inline assembly, and an intrinsic that stands for some, has one value for each constraint, so two words go as one vector.
    pub fn call_assembly(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let types = &self.module.types;
        let pair = Type::int(2 * self.subset.word_bits);
        let carrier = |ty| if ty == pair { types.vector(2, self.subset.word) } else { ty };
        let operands: Values = operands.iter().map(|&value| self.bitcast(value, carrier(self.ty(value)))).collect();
        let has_pair = ty == pair || (ty.is_struct() && self.elements(ty).any(|field| field == pair));
        if !has_pair {
            return self.flatten_call(op, flags, ty, &operands);
        }
        if !ty.is_struct() {
            return self.bitcast(self.flatten_call(op, flags, carrier(ty), &operands), ty);
        }
        let carried = types.structure(&self.elements(ty).map(carrier).collect::<PartTypes>(), false);
        let call = self.flatten_call(op, flags, carried, &operands);
        let fields = self.elements(ty).zip(0..).map(|(field, index)| self.bitcast(self.field(call, index), field));
        self.compose(ty, &fields.collect::<Values>())
    }

    fn describe_oversized_operand(&self, callee: Value) -> String {
        let what = callee.as_global().map_or("inline assembly".into(), |id| self.module.global(id).name.to_string());
        format!("{what} with an operand that does not fit one register of this function's processor")
    }
}
