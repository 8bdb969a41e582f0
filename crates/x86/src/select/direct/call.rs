//! Calls and returns that pass nothing but integers and pointers, in the registers that C uses.

use codegen::mir::{Exit, Implicit, Reg, RegSet};
use codegen::select::{Convention as _, chunks, integer_class, label, parts_of};
use ir::view::Call;
use ir::{AttrKind, AttrListId, CallConv, InstId, Intrinsic, Op, TailKind, Type, Value};

use super::Direct;
use super::operand::{Operand, Source, size_of};
use crate::abi::{Convention, INTEGER_RESULTS, MICROSOFT, SYSTEM_V, WINDOWS_HOME_BYTES};
use crate::inst::{Address, Anchor, Inst, Operands, call_row, inst, number};
use crate::registers::{QWORD, RAX, XMMWORD};
use crate::select::global::callee_address;
use crate::select::memory::INLINE_BYTES;
use crate::select::value::extension;
use crate::table as x86;

/// The attributes that give an argument a place of its own.
const PLACING: u128 = {
    use AttrKind::*;
    AttrKind::mask(&[ByVal, Nest, AlignStack, InAlloca, Preallocated, SwiftSelf, SwiftError, SwiftAsync])
};

/// On Windows, the last two of these are on the stack.
const MOST_ARGUMENTS: usize = SYSTEM_V.integer_args.len();

/// C's convention. It is a constant in each of the two copies of the code for a call.
const fn convention(is_windows: bool) -> Convention {
    if is_windows { MICROSOFT } else { SYSTEM_V }
}

/// The registers that hold each number of arguments.
const fn argument_sets(registers: &[Reg]) -> [RegSet; MOST_ARGUMENTS + 1] {
    let (mut sets, mut count) = ([RegSet::of(registers); MOST_ARGUMENTS + 1], 0);
    while count < registers.len() {
        sets[count] = RegSet::of(registers.split_at(count).0);
        count += 1;
    }
    sets
}

/// An argument or a result, on its way to a register.
#[derive(Clone, Copy)]
struct Passed {
    operand: Operand,
    size: u8,
    /// Whether it has to be extended to four bytes, and if so whether by its sign.
    extension: Option<bool>,
}

impl Direct<'_> {
    /// A `call` or an `invoke`.
    #[inline(always)]
    pub(super) fn call(&mut self, id: InstId) -> bool {
        self.call_in::<false>(id)
    }

    #[inline(always)]
    pub(super) fn call_on_windows(&mut self, id: InstId) -> bool {
        self.call_in::<true>(id)
    }

    #[inline(always)]
    fn call_in<const IS_WINDOWS: bool>(&mut self, id: InstId) -> bool {
        let (module, f) = (self.module, self.f);
        let Some(Call { callee, site, args, .. }) = f.as_call(id) else { return false };
        let header = callee.as_global().and_then(|callee| module.global(callee).as_function());
        if let Some(intrinsic) = header.and_then(|header| header.intrinsic) {
            return matches!(f[id].op, Op::Call(_)) && self.intrinsic(intrinsic, args);
        }
        let lists = [site.attrs, header.map_or(AttrListId::EMPTY, |header| header.attrs)];
        let is_plain = matches!(site.conv, CallConv::C | CallConv::FAST)
            && site.tail != TailKind::MustTail
            && site.bundles.is_empty()
            && args.len() <= MOST_ARGUMENTS
            && (module.attrs.param_kinds(lists[0]) | module.attrs.param_kinds(lists[1])) & PLACING == 0
            && !self.around.input.settings.marks_landings;
        let results = parts_of(module, &f[id].ty);
        let is_received = |&ty: &Type| {
            size_of(ty).is_some() && (ty != Type::I1 || module.attrs.result(site.attrs).has(AttrKind::ZExt))
        };
        if !is_plain || results.len() > INTEGER_RESULTS.len() || !results.iter().all(is_received) {
            return false;
        }
        let direct = callee.as_global().filter(|&callee| module.is_called_by_name(callee));
        let pointer = if direct.is_some() { None } else { self.source(callee) };
        if direct.is_none() && matches!(pointer, None | Some(Source::Number(_))) {
            return false;
        }
        let mut passed = [Passed { operand: Operand::Number(0), size: 0, extension: None }; MOST_ARGUMENTS];
        for (index, (&value, passed)) in args.iter().zip(&mut passed).enumerate() {
            let has = |kind| f.call_attrs(module, id).iter().any(|&list| module.attrs.param(list, index).has(kind));
            let Some(argument) = self.passed(value, has) else { return false };
            *passed = argument;
        }
        if matches!(f[id].op, Op::Invoke(_)) && !self.invoke(id) {
            return false;
        }

        let mut implicit = const { convention(IS_WINDOWS) }.clobbers();
        for (part, (&ty, &reg)) in results.iter().zip(&INTEGER_RESULTS).enumerate().rev() {
            let wanted = if f[id].ty.is_struct() { self.b.asked_part(id, part) } else { self.b.asked(id) };
            if let (Some(def), Some(size)) = (wanted, size_of(ty)) {
                self.b.emit(self.copy(def, reg, size));
            }
        }
        let registers = const { convention(IS_WINDOWS).integer_args };
        let is_variadic =
            !IS_WINDOWS && module.types.as_function(site.signature).is_some_and(|signature| signature.variadic);
        let sets = &const { argument_sets(convention(IS_WINDOWS).integer_args) };
        implicit.reads = sets[args.len()].with(if is_variadic { RAX } else { Reg::NONE });
        self.b.needs.calls = true;
        if let Some(callee) = direct {
            let address = callee_address(&self.around.input, callee);
            self.b.emit_with(inst(call_row(address.anchor), 8).memory(address), implicit);
        } else {
            let call = match pointer {
                Some(Source::Memory(place)) => inst(&x86::CALL_INDIRECT, 8).memory(self.address(place)),
                Some(Source::Value(pointer)) => inst(&x86::CALL_INDIRECT, 8).first(self.ask(pointer)),
                _ => unreachable!("no other callee has been matched"),
            };
            let implicit = Some(self.b.mir.implicits.add(implicit));
            self.b.emit_any(Inst { implicit, ..call });
        }
        // A variadic callee is told how many vector registers hold arguments.
        if is_variadic {
            self.b.emit_any(number(RAX, 4, 0));
        }
        for (&reg, &passed) in registers.iter().zip(&passed[..args.len()]).rev() {
            self.pass(reg, passed);
        }
        if IS_WINDOWS {
            self.b.needs.outgoing = self.b.needs.outgoing.max(WINDOWS_HOME_BYTES).max(8 * args.len() as u32);
            for (position, &passed) in passed[..args.len()].iter().enumerate().skip(registers.len()).rev() {
                let (word, home) = (self.b.temp(QWORD), Address::at(Anchor::Outgoing, 8 * position as i32));
                self.b.emit(inst(&x86::MOV_STORE, 8).memory(home).second(word));
                self.pass(word, passed);
            }
        }
        true
    }

    /// Gives the block its exit. The call's results are taken in the same block, which an exception leaves before that.
    #[inline(always)]
    fn invoke(&mut self, id: InstId) -> bool {
        let f = self.f;
        let Some(edges) = f.as_invoke(id) else { return false };
        let Some(pad) = f.first(edges.unwind).filter(|&pad| matches!(f[pad].op, Op::LandingPad(_))) else {
            return false;
        };
        if self.b.sets_phis() {
            return false;
        }
        let Ok(action) = self.b.exceptions.action(self.module, f, pad) else { return false };
        self.b.emit_exit(Exit::Invoke([label(edges.normal), label(edges.unwind)], action));
        true
    }

    #[inline(always)]
    fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> bool {
        use Intrinsic::*;
        match (intrinsic, args) {
            (Memcpy, &[target, source, length, _]) => self.copy_block(target, source, length),
            (LifetimeStart | LifetimeEnd | Assume | NoaliasScopeDecl, _) => true,
            _ => false,
        }
    }

    #[inline(always)]
    fn copy_block(&mut self, target: Value, source: Value, length: Value) -> bool {
        let Some(length) = self.module.as_u64(length).filter(|&length| length <= INLINE_BYTES[0]) else { return false };
        let (Some(target), Some(source)) = (self.place(target), self.place(source)) else { return false };
        if !self.around.moves_vectors {
            return false;
        }
        let (target, source) = (self.address(target), self.address(source));
        for (offset, width) in chunks(length, XMMWORD.bytes.into()).rev() {
            let (class, load, store) = match width {
                16 => (XMMWORD, &x86::MOVUPS, &x86::MOVUPS_STORE),
                1 => (integer_class(width), &x86::MOVZX_8, &x86::MOV_STORE),
                2 => (integer_class(width), &x86::MOVZX_16, &x86::MOV_STORE),
                _ => (integer_class(width), &x86::MOV, &x86::MOV_STORE),
            };
            let reg = self.b.temp(class);
            self.b.emit(inst(store, width).memory(target.plus(offset)).second(reg));
            self.b.emit(inst(load, class.bytes).def(reg).memory(source.plus(offset)));
        }
        true
    }

    #[inline(always)]
    pub(super) fn receive(&mut self) -> bool {
        let (module, f, entry) = (self.module, self.f, self.around.input.entry);
        let (global, registers) = (module.global(f.id), convention(self.around.is_windows).integer_args);
        let is_plain = global.as_function().is_some_and(|header| matches!(header.conv, CallConv::C | CallConv::FAST))
            && module.types.as_function(global.value_type).is_some_and(|signature| !signature.variadic)
            && entry.params.len() <= registers.len()
            && entry.funclets.is_none()
            && module.attrs.param_kinds(entry.attrs) & PLACING == 0
            && self.b.needs.guard.is_none();
        let is_word = |&param: &InstId| size_of(f[param].ty).is_some() && f[param].ty != Type::I1;
        if !is_plain || !entry.params.iter().all(is_word) {
            return false;
        }
        for (&param, &reg) in entry.params.iter().zip(registers).rev() {
            if let Some(def) = self.b.asked(param) {
                self.b.emit(self.copy(def, reg, self.b.mir.regs[def].class.bytes));
            }
        }
        true
    }

    #[inline(always)]
    pub(super) fn leave(&mut self, id: InstId) -> bool {
        let values = self.f.operands(id);
        if !self.around.returns_plainly || values.len() > INTEGER_RESULTS.len() {
            return false;
        }
        let mut passed = [None; INTEGER_RESULTS.len()];
        for (&value, passed) in values.iter().zip(&mut passed) {
            let has = |kind| self.module.attrs.result(self.around.input.entry.attrs).has(kind);
            *passed = self.passed(value, has);
            if passed.is_none() {
                return false;
            }
        }
        if let ([], Some(pointer)) = (values, self.around.result_pointer) {
            passed[0] = Some(Passed { operand: Operand::Value(pointer), size: 8, extension: None });
        }
        let count = passed.iter().flatten().count();
        self.b.emit_exit(Exit::None);
        self.b.emit_with(inst(&x86::RETURN, 8), Implicit::reading(RegSet::of(&INTEGER_RESULTS[..count])));
        for (&reg, &passed) in INTEGER_RESULTS.iter().zip(&passed).rev() {
            if let Some(passed) = passed {
                self.pass(reg, passed);
            }
        }
        true
    }

    /// After a call that does not return, even a trap would be wasted.
    #[inline(always)]
    pub(super) fn unreachable(&mut self, id: InstId) -> bool {
        self.b.emit_exit(Exit::None);
        let ends = |list| self.module.attrs.function(list).has(AttrKind::NoReturn);
        if !self.f.prev(id).is_some_and(|before| self.f.call_attrs(self.module, before).into_iter().any(ends)) {
            self.b.emit_any(inst(&x86::UD2, 4));
        }
        true
    }

    /// `has` tells its attributes.
    #[inline(always)]
    fn passed(&self, value: Value, has: impl Fn(AttrKind) -> bool) -> Option<Passed> {
        let ty = self.f.type_of(self.module, value);
        let (mut operand, size) = (self.operand(value)?, size_of(ty)?);
        let mut extension = None;
        if size < 4 {
            let (signed, unsigned) = (has(AttrKind::SExt), has(AttrKind::ZExt));
            match operand {
                _ if signed && ty == Type::I1 => return None,
                Operand::Number(number) if unsigned && !signed => {
                    operand = Operand::Number(number & ((1 << (8 * size)) - 1))
                }
                Operand::Number(_) => {}
                Operand::Value(_) if signed || (unsigned && !self.is_zero_extended(value)) => extension = Some(signed),
                Operand::Value(_) => {}
                Operand::Frame(..) | Operand::Global(_) => return None,
            }
        }
        Some(Passed { operand, size, extension })
    }

    #[inline(always)]
    fn pass(&mut self, reg: Reg, Passed { operand, size, extension: extends }: Passed) {
        let Operand::Value(id) = operand else { return self.make(reg, operand, size) };
        let source = self.ask(id);
        match extends {
            Some(signed) => self.b.emit_any(extension(size, 4, signed).def(reg).second(source)),
            None => self.b.emit(self.copy(reg, source, self.b.mir.regs[source].class.bytes)),
        }
    }
}
