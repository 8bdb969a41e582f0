//! Instruction selection, for both tiers. [`codegen::select`] has the walk, and all that is not AArch64's.

mod address;
mod assembly;
mod atomic;
mod bitfield;
mod call;
mod compare;
mod constraint;
mod control;
mod entry;
mod float;
mod global;
mod integer;
mod intrinsic;
mod machine_state;
mod memory;
mod multiply;
mod switch;
mod tail_call;
mod target_intrinsic;
mod value;
mod variadic;
pub mod vector;

use std::ops::Deref;

use codegen::mir::{Class, Implicit, Reg, RegSet, Registers};
use codegen::select::prelude::*;
use codegen::select::{Builder, Incoming, Input, Select, unknown_convention};
use codegen::{Unsupported, attribute_or, unsupported};
use ir::{AttrKind, BlockId, InstId, Op};

pub use self::machine_state::is_register_access;
use self::variadic::Variadic;
use crate::abi::Convention;
use crate::assembly::Statement;
use crate::encode::TRAP;
use crate::features::Features;
use crate::inst::{self, Inst, Operands, inst};
use crate::machine::Processor;
use crate::registers::{GENERAL, LOW_VECTOR, SCALAR, VECTOR, x};
use crate::{polish, table as a64};

/// Whether a function signs its return address.
#[derive(Clone, Copy, Default)]
pub enum Signing {
    #[default]
    Never,
    WhereSaved,
    Always,
}

/// What selection leaves for later stages, besides what the builder holds.
#[derive(Default)]
pub struct Selected {
    /// The registers that may hold values, those that the caller expects to find as they were, and those that have to be
    /// saved whether they are written or not.
    pub usable: RegSet,
    pub preserved: RegSet,
    pub scratch: RegSet,
    pub keeps_whole_vectors: bool,
    pub is_naked: bool,
    pub signing: Signing,
    pub assembly: Vec<Statement>,
    pub cleared: Option<RegSet>,
}

struct Selector<'a> {
    input: Input<'a>,
    processor: Processor,
    b: &'a mut Builder<inst::Op>,
    out: &'a mut Selected,
    incoming: Incoming<Convention>,
    variadic: Variadic,
    /// How many lists of registers have been handed out.
    lists: u8,
}

impl<'a> Deref for Selector<'a> {
    type Target = Input<'a>;

    #[inline(always)]
    fn deref(&self) -> &Input<'a> {
        &self.input
    }
}

/// Gives the registers that the function may use.
pub fn run(
    input: Input,
    processor: Processor,
    b: &mut Builder<inst::Op>,
    out: &mut Selected,
) -> Result<Registers, Unsupported> {
    let (convention, attrs) = (own_convention(input)?, input.attrs());
    let (general, preserved) = (GENERAL - processor.reserved, convention.preserved - processor.reserved);
    let registers = Registers { banks: [general, VECTOR, RegSet::EMPTY], preserved, narrow: LOW_VECTOR };
    out.usable = if processor.has(Features::NEON) { general | VECTOR } else { general };
    (out.preserved, out.scratch, out.keeps_whole_vectors) = (preserved, RegSet::EMPTY, convention.keeps_whole_vectors);
    out.is_naked = attrs.has(AttrKind::Naked);
    out.signing = match attribute_or(attrs, "sign-return-address", "") {
        b"all" if !out.is_naked => Signing::Always,
        b"non-leaf" => Signing::WhereSaved,
        _ => Signing::Never,
    };
    out.assembly.clear();
    b.mir.kept_bytes = SCALAR.bytes;
    if !input.policy.optimize {
        b.start_single_pass(&registers, input.f.inst_capacity());
    }
    let incoming = Incoming::new(input, convention);
    let mut selector = Selector { input, processor, b, out, incoming, variadic: Variadic::default(), lists: 0 };
    selector.function();
    selector.finish()?;
    if input.policy.optimize {
        polish::bring_pairs_together(&mut b.mir);
    }
    Ok(registers)
}

fn own_convention(Input { module, f, policy, settings, .. }: Input) -> Result<Convention, Unsupported> {
    let header = module.global(f.id).as_function().ok_or_else(|| unsupported("a body that is not a function's"))?;
    if policy.saves_all || policy.calls_fentry {
        let name = if policy.saves_all { "no_caller_saved_registers" } else { "fentry-call" };
        return Err(unsupported(format!("the attribute `\"{name}\"`, which is x86's")));
    }
    Convention::of(settings.target, header.conv).ok_or_else(|| unknown_convention(header.conv))
}

impl<'a> Select<'a> for Selector<'a> {
    const EXCEPTION_REGISTERS: [Reg; 2] = [x(0), x(1)];

    #[inline]
    fn operation(&mut self, def: Reg, id: InstId) {
        let (op, ty) = (self.f[id].op, self.f[id].ty);
        match (op, self.f.operands(id)) {
            (Op::Load(access), &[pointer]) => self.load(def, ty, pointer, access),
            (Op::Store(access), &[value, pointer]) => self.store(value, pointer, access),
            (Op::Gep(_), _) => self.element_pointer(def, id),
            (Op::Alloca(element, align, _), &[count]) => self.allocate(def, element, align, count),
            _ if ty.is_vector() && op.is_pure() => self.vector_instruction(def, id),
            (Op::ICmp(_) | Op::FCmp(_), _) => self.boolean(def, id.into()),
            (Op::And | Op::Or | Op::Select, _) if self.is_chain(id.into()) => self.boolean(def, id.into()),
            (Op::Select, &[condition, yes, no]) => self.select(def, ty, condition, yes, no),
            (Op::FNeg, &[value]) => self.float_negate(def, ty, value),
            (Op::CmpXchg(access, failure), [pointer, values @ ..]) => {
                self.compare_exchange(id, [access.ordering, failure], *pointer, values);
            }
            (Op::AtomicRmw(access, update), &[pointer, value]) => {
                self.atomic_update(def, access.ordering, update, pointer, value)
            }
            (Op::Fence(ordering, scope), _) => self.fence(ordering, scope),
            (Op::VaArg, &[list]) => self.next_variadic(def, ty, list),
            (_, &[left, right]) if op.is_binary() && ty.is_int() => self.integer_binary(def, id, left, right),
            (_, &[left, right]) if op.is_binary() && ty.is_float() => self.float_binary(def, id, left, right),
            (Op::ExtractElement | Op::Bitcast, &[source, ..]) if self.type_of(source).is_vector() => {
                self.vector_instruction(def, id)
            }
            (_, &[value]) if op.is_cast() => self.cast(def, op, ty, value),
            _ => self.refuse(format!("the instruction `{}`", op.keyword())),
        }
    }

    fn assembly_goto(&mut self, block: BlockId, id: InstId) {
        self.assembly_terminator(block, id);
    }

    fn trap(&mut self) {
        self.push(inst(&a64::BRK, 8).with(TRAP << 5));
    }
}

impl Selector<'_> {
    /// Refuses what the processor lacks.
    fn finish(self) -> Result<(), Unsupported> {
        if let Some(refusal) = self.b.refusal.take() {
            return Err(refusal);
        }
        let mir = &self.b.mir;
        let names_vector = |inst: &Inst| !((mir.implicit(inst).reads.with(inst.def)) & VECTOR).is_empty();
        if !self.processor.has(Features::NEON)
            && (mir.regs.iter().any(|reg| reg.class.is_vector()) || mir.insts.iter().any(names_vector))
        {
            return Err(unsupported("floats or vectors in a function without `neon` or `fp-armv8`"));
        }
        Ok(())
    }

    #[inline]
    fn push(&mut self, inst: Inst) {
        self.b.push(inst);
    }

    /// Adds an instruction that uses registers without naming them.
    #[inline]
    fn push_with(&mut self, inst: Inst, implicit: Implicit) {
        let implicit = Some(self.b.mir.implicits.add(implicit));
        self.push(Inst { implicit, ..inst });
    }

    /// Adds an instruction whose result goes to a new register, and gives that.
    #[inline]
    fn compute(&mut self, class: Class, inst: Inst) -> Reg {
        let def = self.b.temp(class);
        self.push(Inst { def, ..inst });
        def
    }
}
