//! Calls that replace the function's frame: those that must, and at `-O2` those that can.

use codegen::mir::RegSet;
use ir::{AttrKind, BlockId, CallSite, Constant, Effects, InstId, Op, TailKind, Type, Value};

use super::Selector;
use super::call::Pending;
use crate::abi::{Arguments, Convention, Passing, Place, Pops, ResultPlace, Results};
use crate::inst::{Address, Anchor, Inst, Operands, call_row, inst};
use crate::table as x86;

/// How many instructions without code may stand between a call and the end of its block.
const TRAILING: usize = 12;

impl Selector<'_> {
    /// The call that ends a block, if the function has nothing left to do but return what that returns.
    #[inline]
    pub(super) fn tail_call_ending(&self, block: BlockId) -> Option<InstId> {
        let (f, last) = (self.f, self.f.last(block)?);
        let exit = match f[last].op {
            Op::Ret => last,
            Op::Br if self.processor.optimize => {
                let rest = f.insts(f.operand(last, 0).as_block()?).take(TRAILING);
                rest.into_iter()
                    .find(|&id| f[id].op != Op::Phi && !self.is_hint(id))
                    .filter(|&id| f[id].op == Op::Ret)?
            }
            _ => return None,
        };
        let mut before = f.insts_backward(block).skip(1).take(TRAILING);
        let call = before.find(|&id| !matches!(f[id].op, Op::ExtractValue | Op::Bitcast) && !self.is_hint(id))?;
        let site = self.site(call)?;
        let is_ordinary = f.intrinsic(self.module, call).is_none()
            && !matches!(self.module.constant(f.operand(call, 0)), Some(Constant::InlineAsm(_)));
        let convention = Convention::of(self.mode, site.conv).filter(|_| is_ordinary)?;
        // The epilogue would overwrite an argument in a register that it restores.
        let is_guaranteed = convention.pops == Pops::AlignedArguments;
        let is_possible = is_guaranteed == (self.convention.pops == Pops::AlignedArguments)
            && convention.windows == self.convention.windows
            && (self.convention.preserved - convention.preserved).is_empty()
            && convention.integer_args.iter().all(|&reg| !self.convention.preserved.contains(reg));
        let is_wanted = match site.tail {
            TailKind::MustTail => true,
            TailKind::Tail if is_guaranteed || (self.processor.optimize && self.processor.tail_calls) => {
                self.returns_result_of(call, convention, block, exit)
                    && self.leaves_nothing_behind(call, site, convention)
            }
            _ => false,
        };
        (is_possible && is_wanted).then_some(call)
    }

    fn is_hint(&self, id: InstId) -> bool {
        self.f.intrinsic(self.module, id).is_some_and(|intrinsic| intrinsic.effects() == Effects::Hint)
    }

    /// Whether `exit`, reached from `block`, returns each part of a call's result just where the call leaves it.
    fn returns_result_of(&self, call: InstId, convention: Convention, block: BlockId, exit: InstId) -> bool {
        let (f, parts) = (self.f, self.parts_of(&self.f[call].ty));
        let arriving = |value: Value| match self.made_by(value, Op::Phi) {
            Some(phi) if f.block_of(phi) == f.block_of(exit) && f.block_of(exit) != Some(block) => {
                let mut inputs = self.b.phi_inputs(block, None).map(|number| self.b.phi_input(number));
                inputs.find(|input| input.phi == phi).map_or(value, |input| input.value)
            }
            _ => value,
        };
        let is_part = |part: usize, value: Value| match self.made_by(value, Op::ExtractValue) {
            Some(id) => f.operand(id, 0) == call.into() && self.number_of(f.operand(id, 1)) == Some(part as i64),
            None => value == call.into(),
        };
        let [mut results, mut own] = [convention, self.convention].map(Results::new);
        match f.operands(exit) {
            [] => parts.iter().all(|&ty| results.next(ty) != Some(ResultPlace::X87)),
            values => {
                values.len() == parts.len()
                    && parts.iter().all(|&ty| results.next(ty) == own.next(ty))
                    && values.iter().enumerate().all(|(part, &value)| is_part(part, arriving(value)))
            }
        }
    }

    /// Whether the callee can do all that this function has promised its caller, in the room that the caller provided.
    fn leaves_nothing_behind(&self, call: InstId, site: &CallSite, convention: Convention) -> bool {
        let (attrs, args) = (&self.module.attrs, self.f.args(call));
        let extends = [AttrKind::ZExt, AttrKind::SExt]
            .into_iter()
            .all(|kind| !attrs.result(self.attrs).has(kind) || attrs.result(site.attrs).has(kind));
        let passes_result_pointer = self.incoming.result_pointer.is_none_or(|pointer| {
            args.first() == Some(&pointer.into()) && attrs.param(site.attrs, 0).has(AttrKind::StructRet)
        });
        let is_guaranteed = convention.pops == Pops::AlignedArguments;
        let (mut is_plain, mut taken) = (true, RegSet::EMPTY);
        let arguments = self.place_arguments(call, site, convention, |place, passing| {
            is_plain &= passing == Passing::Value || (is_guaranteed && matches!(passing, Passing::Pointee(_)));
            taken = if let Place::Reg(reg) = place { taken.with(reg) } else { taken };
        });
        let incoming = self.incoming.arguments;
        let fits = is_guaranteed
            || (arguments.stack_size() <= incoming.stack_size()
                && arguments.align <= incoming.align
                && arguments.popped() == incoming.popped()
                && self.mode.for_jumps.iter().any(|&reg| !taken.contains(reg)));
        extends && passes_result_pointer && is_plain && fits && !self.call_has(call, AttrKind::ReturnsTwice)
    }

    pub(super) fn tail_call(&mut self, id: InstId) {
        let Some((site, convention)) =
            self.site(id).and_then(|site| Some((site, Convention::of(self.mode, site.conv)?)))
        else {
            return;
        };
        self.check_guard();
        // Where the callee pops its arguments, they end where this function's do, and the return address moves to suit.
        let popped = self.place_arguments(id, site, convention, |_, _| ()).popped();
        let (shift, word) = (self.incoming.arguments.popped() as i32 - popped as i32, i32::from(self.word));
        let stack = Address::at(Anchor::Incoming, shift);
        let return_address = (shift != 0)
            .then(|| self.compute_pointer(inst(&x86::MOV, self.word).memory(Address::at(Anchor::Incoming, -word))));
        let mut prepared = self.prepare_call(id, site, convention, stack);
        if let Some(return_address) = return_address {
            self.store_to(stack.plus(-word), Type::PTR, return_address);
            self.out.needs.tail_call_room = self.out.needs.tail_call_room.max((-shift).max(0) as u32);
        }
        if site.tail == TailKind::MustTail && self.is_variadic(site.signature) {
            prepared
                .registers
                .extend(self.forwarded_registers().into_iter().map(|(reg, saved)| (reg, Pending::Ready(saved))));
        }

        let mut jump = inst(&x86::TAIL_CALL, prepared.size).imm(shift);
        let callee = self.f.operand(id, 0);
        // The epilogue may overwrite the register from which i686 finds a cell.
        if let Some(address) =
            self.direct_callee(callee).filter(|address| word == 8 || *call_row(address.anchor) == x86::CALL)
        {
            jump = jump.memory(address);
        } else {
            let taken = prepared.registers.iter().fold(RegSet::EMPTY, |taken, &(reg, _)| taken.with(reg));
            let Some(free) = self.mode.for_jumps.into_iter().find(|&reg| !taken.contains(reg)) else {
                return self.refuse("a `musttail` call whose arguments leave no register for its target");
            };
            prepared.registers.push((free, Pending::Ready(self.reg(callee))));
            jump = jump.first(free);
        }
        let reads = self.set_argument_registers(site, &prepared);
        self.push(Inst { reads, ..jump });
    }

    /// Tells `visit` where each argument of a call goes.
    fn place_arguments(
        &self,
        id: InstId,
        site: &CallSite,
        convention: Convention,
        mut visit: impl FnMut(Place, Passing),
    ) -> Arguments {
        let (attrs, [own, declared]) = (&self.module.attrs, self.call_attrs(id, site));
        let mut arguments = Arguments::new(convention, self.is_variadic(site.signature));
        for (index, &value) in self.f.args(id).iter().enumerate() {
            let param =
                Some(attrs.param(own, index)).filter(|own| !own.is_empty()).unwrap_or(attrs.param(declared, index));
            let (place, passing) = arguments.next(self.module, self.type_of(value), param);
            visit(place, passing);
        }
        arguments
    }
}
