//! The commonest instructions at `-O0`, selected and given their registers in one step.
//!
//! Nine in ten instructions of unoptimised code move, add or compare words, or call a function with a few of them. This
//! takes those, and stops at any other for the general selector. The two share the rows of the table, the allocator and
//! what the builder knows of each value, and keep the same promises about the upper bits of a register.
//!
//! Each case first matches its operands, which changes nothing, so it can still give up. It then emits its instructions,
//! last one first.

mod call;
mod integer;
mod operand;

use codegen::mir::{Exit, Overlap, Reg};
use codegen::select::{Builder, Input, has_effect, integer_class, label};
use ir::{Function, InstId, Module, Op, Type, Value};

use self::operand::{Operand, Place, size_of};
use crate::inst::{self, Anchor, Inst, Operands, inst};
use crate::table::{self as x86, Traits};

/// What is known of the function as a whole.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub input: Input<'a>,
    /// Whether a `ret` has nothing to do but put its results in the registers that C uses.
    pub returns_plainly: bool,
    pub result_pointer: Option<InstId>,
    /// Whether a block of memory may be copied through vector registers.
    pub moves_vectors: bool,
    pub is_windows: bool,
}

/// Each function that is not inlined makes its own, so that the compiler knows that nothing else reaches the builder.
struct Direct<'a> {
    b: &'a mut Builder<inst::Op>,
    f: &'a Function,
    module: &'a Module,
    around: &'a Surroundings<'a>,
}

impl<'a> Direct<'a> {
    #[inline(always)]
    fn new(b: &'a mut Builder<inst::Op>, f: &'a Function, around: &'a Surroundings<'a>) -> Self {
        Self { b, f, module: around.input.module, around }
    }
}

/// Defines a case as a function of its own, which keeps the registers of the walk free for the commonest ones.
macro_rules! out_of_line {
    ($direct:ident.$case:ident($($name:ident: $ty:ty),*)) => {{
        #[inline(never)]
        fn $case(b: &mut Builder<inst::Op>, f: &Function, around: &Surroundings, $($name: $ty),*) -> bool {
            Direct::new(b, f, around).$case($($name),*)
        }
        $case($direct.b, $direct.f, $direct.around, $($name),*)
    }};
}

/// Walks back from `id`, and gives the first instruction that it leaves to the general selector.
#[inline(never)]
pub fn walk(b: &mut Builder<inst::Op>, f: &Function, around: &Surroundings, mut id: InstId) -> Option<InstId> {
    let mut direct = Direct::new(b, f, around);
    loop {
        let before = f.prev(id);
        if !direct.instruction(id) {
            return Some(id);
        }
        id = match before {
            Some(before) => before,
            None => direct.b.previous_block(f)?,
        };
    }
}

/// Receives the arguments ahead of the instruction `first`, unless they are left to the general selector.
pub fn receive(b: &mut Builder<inst::Op>, f: &Function, around: &Surroundings, first: InstId) -> bool {
    b.set_root(first);
    Direct::new(b, f, around).receive()
}

impl Direct<'_> {
    /// Gives whether the instruction has been dealt with.
    #[inline(always)]
    fn instruction(&mut self, id: InstId) -> bool {
        let (f, inst) = (self.f, &self.f[id]);
        let def = self.b.asked(id).unwrap_or(Reg::NONE);
        self.b.set_root(id);
        match inst.op {
            Op::Load(_) if def.is_virtual() => self.load(def, inst.ty, f.operand(id, 0)),
            Op::Store(access) => !access.is_atomic() && self.store(id),
            Op::Br => self.jump(f.operand(id, 0)),
            Op::CondBr => out_of_line!(self.branch(id: InstId)),
            Op::Call(_) | Op::Invoke(_) if self.around.is_windows => out_of_line!(self.call_on_windows(id: InstId)),
            Op::Call(_) | Op::Invoke(_) => out_of_line!(self.call(id: InstId)),
            Op::Ret => out_of_line!(self.leave(id: InstId)),
            Op::Unreachable => !self.b.has_tail_marks && out_of_line!(self.unreachable(id: InstId)),
            _ if !def.is_some() => !has_effect(f, id),
            Op::Gep(_) => out_of_line!(self.element_pointer(def: Reg, id: InstId)),
            Op::ZExt | Op::SExt => out_of_line!(self.extend(def: Reg, id: InstId)),
            Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor => out_of_line!(self.arithmetic(def: Reg, id: InstId)),
            Op::Shl | Op::LShr | Op::AShr => out_of_line!(self.shift(def: Reg, id: InstId)),
            Op::ICmp(_) => out_of_line!(self.boolean(def: Reg, id: InstId)),
            _ => false,
        }
    }

    #[inline(always)]
    fn load(&mut self, def: Reg, ty: Type, pointer: Value) -> bool {
        let (row, size) = match ty {
            Type::PTR | Type::I64 => (&x86::MOV, 8),
            Type::I32 => (&x86::MOV, 4),
            Type::I8 => (&x86::MOVZX_8, 4),
            Type::I16 => (&x86::MOVZX_16, 4),
            Type::FLOAT => (&x86::MOVSS, 4),
            Type::DOUBLE => (&x86::MOVSD, 8),
            _ => return false,
        };
        if let Some(variable) = self.variable(pointer) {
            self.b.emit(inst(row, size).def(def).memory(variable));
            return true;
        }
        let Some(place) = self.place(pointer) else { return false };
        let address = self.address(place);
        self.b.emit(inst(row, size).def(def).memory(address));
        true
    }

    #[inline(always)]
    fn store(&mut self, id: InstId) -> bool {
        let &[value, pointer] = self.f[id].few_operands() else { return false };
        // Most stores put what has just been loaded, returned or passed in a variable.
        if let (Some(variable), Some(stored)) = (self.variable(pointer), value.as_local())
            && matches!(self.f[stored].op, Op::Load(_) | Op::Call(_) | Op::Param)
            && let Some(size) = size_of(self.f[stored].ty)
        {
            let reg = self.ask(stored);
            self.b.emit(inst(&x86::MOV_STORE, size).memory(variable).second(reg));
            return true;
        }
        out_of_line!(self.any_store(value: Value, pointer: Value))
    }

    #[inline(always)]
    fn any_store(&mut self, value: Value, pointer: Value) -> bool {
        let (Some(stored), Some(place)) = (self.operand(value), self.place(pointer)) else { return false };
        let ty = self.f.type_of(self.module, value);
        let (row, size) = match (size_of(ty), ty) {
            (Some(size), _) => (&x86::MOV_STORE, size),
            (_, Type::FLOAT) => (&x86::MOVSS_STORE, 4),
            (_, Type::DOUBLE) => (&x86::MOVSD_STORE, 8),
            _ => return false,
        };
        match stored {
            Operand::Number(number) => {
                let address = self.address(place);
                self.b.emit(inst(&x86::MOV_IMM, size).memory(address).imm(number));
            }
            Operand::Value(sum) if value == sum.into() && self.update_in_place(sum, pointer, place) => {}
            _ => {
                let (address, reg) = (self.address(place), self.register(stored, size));
                self.b.emit(inst(row, size).memory(address).second(reg));
                self.make(reg, stored, size);
            }
        }
        true
    }

    #[inline(always)]
    fn element_pointer(&mut self, def: Reg, id: InstId) -> bool {
        let Some(place) = self.place_of_element(id) else { return false };
        let address = self.address(place);
        let sum = match (address.anchor, address.index.is_some(), address.displacement) {
            (Anchor::Zero, false, 0) => {
                self.b.emit(self.copy(def, address.base, 8));
                return true;
            }
            _ => inst(&x86::LEA, 8).def(def).memory(address),
        };
        self.b.emit(sum);
        true
    }

    #[inline(always)]
    fn jump(&mut self, target: Value) -> bool {
        let Some(target) = target.as_block() else { return false };
        if self.b.sets_phis() {
            return false;
        }
        self.b.emit_exit(Exit::Jump(label(target)));
        true
    }

    #[inline(always)]
    fn branch(&mut self, id: InstId) -> bool {
        let Some(branch) = self.f.as_branch(id) else { return false };
        if self.b.sets_phis() || branch.if_true == branch.if_false {
            return false;
        }
        let Some(test) = self.condition(branch.condition) else { return false };
        self.b.emit_exit(Exit::Branch(test.cond, [label(branch.if_true), label(branch.if_false)], 0.5));
        self.set_flags(test);
        true
    }

    #[inline(always)]
    fn copy(&self, to: Reg, from: Reg, size: u8) -> Inst {
        codegen::mir::Opcode::copy(to, from, integer_class(size))
    }

    /// Emits an instruction of any form. It is slower than [`Builder::emit`] where the form is known, and much smaller.
    #[inline(always)]
    fn emit_any(&mut self, mut inst: Inst) {
        let row = inst.op.row;
        if row.has(Traits::TIED) && inst.def.is_some() {
            inst.overlap = if row.has(Traits::COMMUTES) { Overlap::Either } else { Overlap::First };
        }
        self.b.emit_any(inst);
    }

    /// Selects a store of `*pointer op something` as one instruction.
    #[inline(always)]
    fn update_in_place(&mut self, sum: InstId, pointer: Value, place: Place) -> bool {
        let Some(forms) = super::integer::arithmetic_forms(self.f[sum].op) else { return false };
        let (&[left, right], Some(size)) = (self.f.operands(sum), size_of(self.f[sum].ty)) else { return false };
        let is_plain = !self.f[self.b.root()].flags.contains(ir::Flags::VOLATILE);
        let other = match self.f[sum].op {
            _ if !is_plain || !self.is_absorbed(sum) => return false,
            _ if self.movable_load(left) == Some(pointer) => right,
            op if op.is_commutative() && self.movable_load(right) == Some(pointer) => left,
            _ => return false,
        };
        let update = match self.operand(other) {
            Some(Operand::Number(number)) => inst(forms.immediate, size).imm(number),
            Some(Operand::Value(other)) => inst(forms.store, size).second(self.ask(other)),
            _ => return false,
        };
        let address = self.address(place);
        self.emit_any(update.memory(address));
        true
    }
}
