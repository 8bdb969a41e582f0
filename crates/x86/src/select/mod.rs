//! Instruction selection, for both tiers. [`codegen::select`] has the walk, and all that is not x86's.
//!
//! An `x86_fp80` lives in a vector register, and only visits the x87 stack to be computed with.

mod address;
mod assembly;
mod call;
mod compare;
mod constraint;
mod control;
mod direct;
mod entry;
mod far;
mod float;
mod fused;
mod global;
mod i686;
mod integer;
mod intrinsic;
mod machine_state;
mod memory;
mod switch;
mod tail_call;
mod target_intrinsic;
mod value;
mod variadic;
pub mod vector;
mod windows;
mod x87;

use std::ops::Deref;

use codegen::mir::{Class, Implicit, Overlap, Reg, RegSet, Registers, SlotId};
use codegen::select::prelude::*;
use codegen::select::{Builder, Incoming, Input, Select, unknown_convention};
use codegen::{Unsupported, unsupported};
use ir::{AttrKind, BlockId, GlobalId, InstId, Op, Type};

use self::direct::Surroundings;
pub use self::machine_state::StateAccess;
use self::variadic::Variadic;
use crate::abi::{Convention, Halves, Pops};
use crate::assembly::Statement;
use crate::encode::Cleared;
use crate::features::Features;
use crate::inst::{self, Address, Anchor, Inst, Operands, inst};
use crate::machine::Processor;
use crate::mode::Mode;
use crate::registers::{RAX, RBP, RDX, XMMWORD, YMMWORD, xmm};
use crate::table::{self as x86, Traits};

const STACK_PROTECTORS: u128 =
    AttrKind::mask(&[AttrKind::StackProtect, AttrKind::StackProtectStrong, AttrKind::StackProtectReq]);

/// What selection leaves for later stages, besides what the builder holds.
#[derive(Default)]
pub struct Selected {
    pub processor: Processor,
    /// The registers that the caller expects to find as they were, and those that the prologue overwrites.
    pub preserved: RegSet,
    pub scratch: RegSet,
    /// Whether the register that would count the probed pages holds an argument.
    pub unrolls_probes: bool,
    /// These three are for Windows: whether all of a preserved vector register is, whether `__chkstk` may be called, and that
    /// routine if it is.
    pub keeps_whole_vectors: bool,
    pub may_call_probe: bool,
    pub stack_probe: Option<GlobalId>,
    /// Whether the upper halves of the vector registers are to be cleared before other code runs.
    pub has_wide_vectors: bool,
    pub assembly: Vec<Statement>,
    /// The parameters of 512 bits, which the prologue splits.
    pub halved_parameters: Vec<Halves>,
    /// What is called before there is a frame.
    pub entry_hook: Option<GlobalId>,
    /// These are for a function that clears registers: those that may hold arguments, and how many x87 results it has.
    pub argument_registers: RegSet,
    pub x87_results: u8,
    pub cleared: Option<Cleared>,
}

struct Selector<'a> {
    surroundings: Surroundings<'a>,
    processor: Processor,
    mode: &'static Mode,
    b: &'a mut Builder<inst::Op>,
    out: &'a mut Selected,
    incoming: Incoming<Convention>,
    variadic: Variadic,
    /// Room for a value on its way between the x87 stack and a register.
    x87_slot: Option<SlotId>,
    /// The register for the address of the global offset table, once code for i686 wants it.
    got: Option<Reg>,
    /// Whether `rbp` holds an argument, of this function or of one that it calls.
    lends_frame_pointer: bool,
}

impl<'a> Deref for Selector<'a> {
    type Target = Input<'a>;

    #[inline(always)]
    fn deref(&self) -> &Input<'a> {
        &self.surroundings.input
    }
}

/// Gives the registers that the function may use.
pub fn run(
    input: Input,
    processor: Processor,
    b: &mut Builder<inst::Op>,
    out: &mut Selected,
) -> Result<Registers, Unsupported> {
    let (convention, mode) = (own_convention(input, processor)?, processor.mode);
    b.needs.no_red_zone |= convention.windows;
    (out.processor, out.preserved, out.scratch) = (processor, convention.preserved, RegSet::EMPTY);
    out.assembly.clear();
    if input.policy.zeroing.is_some() {
        let vectors = (0..convention.vector_args).map(xmm);
        out.argument_registers = convention.integer_args.iter().copied().chain([RAX]).chain(vectors).collect();
        out.x87_results = 0;
    }

    let registers = |keeps_rbp, preserved| {
        let general = if keeps_rbp { mode.general.without(RBP) } else { mode.general };
        Registers { banks: [general, mode.vector, RegSet::EMPTY], preserved, narrow: mode.with_byte }
    };
    b.mir.kept_bytes = XMMWORD.bytes;
    // Whether the frame needs a pointer is only known at the end.
    if !input.policy.optimize {
        b.start_single_pass(&registers(true, convention.preserved), input.f.inst_capacity());
    }

    let (incoming, variadic, attrs) = (Incoming::new(input, convention), Variadic::default(), input.attrs());
    let is_like_c = convention.preserved == Convention::c(mode).preserved
        && convention.pops == Pops::Nothing
        && incoming.error.is_none()
        && input.entry.funclets.is_none();
    let surroundings = Surroundings {
        input,
        returns_plainly: is_like_c && attrs.kinds() & STACK_PROTECTORS == 0 && !b.has_tail_marks,
        result_pointer: incoming.result_pointer,
        moves_vectors: processor.has(Features::SSE2) && !attrs.has(AttrKind::NoImplicitFloat),
        is_windows: mode.is_windows,
    };
    let mut selector = Selector {
        surroundings,
        processor,
        mode,
        b,
        out,
        incoming,
        variadic,
        x87_slot: None,
        got: None,
        lends_frame_pointer: convention.takes_frame_pointer(),
    };
    selector.out.halved_parameters.clear();
    selector.function();
    selector.out.entry_hook = input.policy.calls_fentry.then(|| selector.routine("__fentry__"));
    selector.finish()?;
    Ok(registers(b.needs.has_pointer() || input.policy.reserves_frame_pointer, out.preserved))
}

fn own_convention(Input { module, f, policy, .. }: Input, processor: Processor) -> Result<Convention, Unsupported> {
    let header = module.global(f.id).as_function().ok_or_else(|| unsupported("a body that is not a function's"))?;
    let mode = processor.mode;
    let convention = Convention::of(mode, header.conv).ok_or_else(|| unknown_convention(header.conv))?;
    if !policy.saves_all {
        return Ok(convention);
    }
    if processor.has(Features::AVX512F) {
        return Err(unsupported("`no_caller_saved_registers` in a function with `avx512f`"));
    }
    Ok(convention.preserving(if processor.has(Features::SSE2) { mode.general | mode.vector } else { mode.general }))
}

impl<'a> Select<'a> for Selector<'a> {
    const EXCEPTION_REGISTERS: [Reg; 2] = [RAX, RDX];

    #[inline]
    fn operation(&mut self, def: Reg, id: InstId) {
        let (op, ty) = (self.f[id].op, self.f[id].ty);
        match (op, self.f.operands(id)) {
            (Op::Load(_), &[pointer]) => self.load(def, ty, pointer),
            (Op::Store(access), &[value, pointer]) => self.store(value, pointer, access),
            (Op::Gep(_), _) => self.element_pointer(def, id),
            (Op::Alloca(element, align, _), &[count]) => self.allocate(def, element, align, count),
            _ if ty.is_vector() && op.is_pure() => self.vector_instruction(def, id),
            (Op::ICmp(_) | Op::FCmp(_), _) => self.boolean(def, id),
            (Op::Select, &[condition, yes, no]) => self.select(def, ty, condition, yes, no),
            (Op::FAdd | Op::FSub, _) if let Some(fused) = self.contracted(id) => self.push(fused.def(def)),
            (Op::FNeg, &[value]) => self.float_negate(def, ty, value),
            (Op::CmpXchg(..), [pointer, values @ ..]) => self.compare_exchange(id, *pointer, values),
            (Op::AtomicRmw(_, operation), &[pointer, value]) => self.atomic_update(def, ty, operation, pointer, value),
            (Op::Fence(ordering, scope), _) => self.fence(ordering, scope),
            (Op::VaArg, &[list]) => self.next_variadic(def, ty, list),
            (_, &[left, right]) if op.is_binary() && ty.is_int() => self.integer_binary(def, id, left, right),
            (_, &[left, right]) if op.is_binary() && ty.is_float() => self.float_binary(def, op, ty, left, right),
            (Op::ExtractElement | Op::Bitcast, &[source, ..]) if self.type_of(source).is_vector() => {
                self.vector_instruction(def, id)
            }
            (_, &[value]) if op.is_cast() => self.cast(def, op, ty, value),
            _ => self.refuse(format!("the instruction `{}`", op.keyword())),
        }
    }

    #[inline]
    fn directly(&mut self, id: InstId) -> Option<InstId> {
        if self.b.is_single_pass && self.mode.is_64() && !self.settings.has_far_code {
            direct::walk(self.b, self.f, &self.surroundings, id)
        } else {
            Some(id)
        }
    }

    #[inline]
    fn receives_directly(&mut self, first: InstId) -> bool {
        self.b.is_single_pass && self.mode.is_64() && direct::receive(self.b, self.f, &self.surroundings, first)
    }

    fn assembly_goto(&mut self, block: BlockId, id: InstId) {
        self.assembly_terminator(block, id);
    }

    fn trap(&mut self) {
        self.push(inst(&x86::UD2, 4));
    }

    fn enter_funclet(&mut self) {
        self.push(inst(&x86::ENTER_FUNCLET, 8));
    }

    fn leave_funclet(&mut self, onward: Option<BlockId>) {
        let exit = inst(&x86::LEAVE_FUNCLET, 8);
        self.push(onward.map_or(exit, |block| exit.memory(Address::at(Anchor::Block(self.f.id), 0)).of_block(block)));
    }
}

impl Selector<'_> {
    /// Works out what is only known when every instruction is, and refuses what the processor lacks.
    fn finish(mut self) -> Result<(), Unsupported> {
        if self.mode.is_windows {
            self.finish_for_windows();
        }
        if let Some(refusal) = self.b.refusal.take() {
            return Err(refusal);
        }
        if self.lends_frame_pointer && (self.b.needs.has_pointer() || self.policy.reserves_frame_pointer) {
            return Err(unsupported(
                "`ghccc`, which has an argument in `rbp`, in a function that needs a frame pointer",
            ));
        }
        let (mir, processor) = (&self.b.mir, self.processor);
        let has_class = |test: fn(Class) -> bool| mir.regs.iter().any(|reg| test(reg.class));
        if !processor.has(Features::SSE2) && (has_class(Class::is_vector) || self.passes_floats()) {
            return Err(unsupported(if processor.has(Features::X87) {
                "floats, vectors or atomics of two words in a function without `sse2`"
            } else {
                "floats or vectors in a function with `soft-float`, or with neither `sse2` nor `x87`"
            }));
        }
        if !processor.has(Features::X87) && mir.insts.iter().any(|inst| inst.op.row.is_x87()) {
            return Err(unsupported("`x86_fp80`, or a float that is returned on i686, in a function without `x87`"));
        }
        let may_clear = processor.has(Features::AVX | Features::VZEROUPPER) && !self.policy.saves_all;
        self.out.has_wide_vectors = may_clear && has_class(|class| class == YMMWORD);
        if self.b.needs.probes {
            self.out.scratch = self.out.scratch.with(self.mode.for_probes);
            self.out.unrolls_probes = self.incoming.position_in(self.mode.for_probes).is_some();
        }
        Ok(())
    }

    /// Whether a float or a vector is a parameter, an argument or a result. It need not be in a virtual register to be one.
    #[cold]
    fn passes_floats(&self) -> bool {
        let f = self.f;
        let is_float = |ty: Type| ty.is_float() || ty.is_vector();
        let passes = |id: InstId| match f[id].op {
            Op::Ret => f.operands(id).iter().any(|&value| is_float(self.type_of(value))),
            op if op.call().is_some() => {
                f.args(id).iter().any(|&value| is_float(self.type_of(value)))
                    || self.parts_of(&f[id].ty).iter().any(|&ty| is_float(ty))
            }
            _ => false,
        };
        self.incoming.arguments.vectors > 0 || f.all_insts().any(passes)
    }

    /// Adds an instruction, after working out which of its registers may coincide.
    #[inline]
    fn push(&mut self, mut inst: Inst) {
        let row = inst.op.row;
        if row.has(Traits::TIED) && inst.def.is_some() {
            let has_own_result = row.has(Traits::VEX) || (row.has(Traits::SSE) && self.processor.has(Features::AVX));
            if !has_own_result || row.has(Traits::ACCUMULATES) {
                inst.overlap = if row.has(Traits::COMMUTES) { Overlap::Either } else { Overlap::First };
            }
        }
        if row.has(Traits::IMPLICIT) && inst.implicit.is_none() {
            inst.implicit = Some(self.b.mir.implicits.add(row.implicit));
        }
        if self.word == 4 {
            inst = self.for_i686(inst);
        }
        self.b.push(inst);
    }

    /// Adds an instruction that uses other registers without naming them than its row says.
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

    /// The same for an instruction that yields a pointer.
    #[inline]
    fn compute_pointer(&mut self, inst: Inst) -> Reg {
        self.compute(self.mode.pointer, inst)
    }
}
