//! Instruction selection, for both tiers. It runs backward: see [`codegen::select`].
//!
//! An integer narrower than its register leaves the other bits undefined, so `trunc` costs nothing. An `i1` is a byte
//! that holds 0 or 1. An `x86_fp80` lives in a vector register, and only visits the x87 stack to be computed with.

mod address;
mod assembly;
mod call;
mod compare;
mod constraint;
mod control;
mod entry;
mod float;
mod global;
mod i686;
mod integer;
mod intrinsic;
mod memory;
mod switch;
mod tail_call;
mod target_intrinsic;
mod value;
mod variadic;
pub mod vector;
mod x87;

use codegen::exceptions::Exceptions;
use codegen::mir::{Class, Label, Overlap, Reg, RegSet, Slot, SlotId, Target};
use codegen::select::{Builder, label};
use codegen::{Settings, Unsupported, unsupported};
use ir::{Align, AttrKind, AttrListId, BlockId, Function, InstId, Module, Op, OpClass, Type};
use legalize::Entry;

use self::entry::Incoming;
use crate::abi::Convention;
use crate::assembly::Statement;
use crate::features::Features;
use crate::frame::{Needs, STACK_ALIGN};
use crate::inst::{self, Address, Inst};
use crate::machine::{FramePointer, Processor};
use crate::mode::Mode;
use crate::pool::Pool;
use crate::registers::YMMWORD;
use crate::table::Traits;

/// What selection leaves for later phases, besides the instructions.
#[derive(Default)]
pub struct Selected {
    pub features: Features,
    pub needs: Needs,
    /// The registers that the caller expects to find as they were, and those that the prologue overwrites.
    pub preserved: RegSet,
    pub scratch: RegSet,
    pub allocates_globally: bool,
    /// The logarithm of the function's alignment.
    pub align: u8,
    pub aligns_loops: bool,
    pub marks_landings: bool,
    pub marks_entry: bool,
    pub avoids_stubs: bool,
    /// Whether the upper halves of the vector registers are to be cleared before other code runs.
    pub has_wide_vectors: bool,
    /// Whether the function has an entry in the unwind table.
    pub unwinds: bool,
    /// Whether it has debug info, and if so the parameters that point into the caller's arguments, with their offsets.
    pub is_described: bool,
    pub stack_arguments: Vec<(InstId, u32)>,
    pub pool: Pool,
    pub jump_tables: Vec<JumpTable>,
    /// Indexed by a call's immediate. The first is for every call that has nothing to say.
    pub calls: Vec<CallNote>,
    pub exceptions: Exceptions,
    /// The label that each block's address stands for.
    pub addressed: Vec<(BlockId, Label)>,
    pub assembly: Vec<Statement>,
}

/// Offsets from the table's own start.
pub struct JumpTable {
    /// Where it is in the pool.
    pub offset: u32,
    /// Indices into the function's list of computed targets.
    pub entries: Vec<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct CallNote {
    /// What the exception table says to do if the call unwinds.
    pub action: u32,
    /// The bytes of arguments that the callee takes off the stack.
    pub popped: u32,
}

struct Selector<'a> {
    module: &'a Module,
    f: &'a Function,
    settings: &'a Settings,
    processor: Processor,
    mode: &'static Mode,
    /// The size of a pointer.
    word: u8,
    b: &'a mut Builder<inst::Op>,
    out: &'a mut Selected,
    /// The function's own attributes, convention and parameters.
    attrs: AttrListId,
    convention: Convention,
    incoming: Incoming,
    /// Room for a value on its way between the x87 stack and a register.
    x87_slot: Option<SlotId>,
    /// The register for the address of the global offset table, once code for i686 wants it.
    got: Option<Reg>,
    /// The first thing that could not be compiled. Selection goes on regardless, and its result is dropped.
    refusal: Option<Unsupported>,
}

pub fn run(
    module: &Module,
    f: &Function,
    entry: &Entry,
    settings: &Settings,
    processor: Processor,
    b: &mut Builder<inst::Op>,
    out: &mut Selected,
) -> Result<(), Unsupported> {
    let header = module.global(f.id).as_function().ok_or_else(|| unsupported("a body that is not a function's"))?;
    let (mode, word) = (processor.mode, processor.mode.word);
    let mut convention = call::convention(mode, header.conv)?;
    if processor.saves_all {
        if processor.has(Features::AVX512F) {
            return Err(unsupported("`no_caller_saved_registers` in a function with `avx512f`"));
        }
        convention.preserved = if processor.has(Features::SSE2) { mode.general | mode.vector } else { mode.general };
    }
    let attrs = module.attrs.function(entry.attrs);
    let is_small = attrs.has(AttrKind::OptSize) || attrs.has(AttrKind::MinSize) || attrs.has(AttrKind::Cold);
    // Where the stack pointer moves, slots are reached from the frame pointer, which is only as aligned as the caller's stack.
    let entry_align = if processor.realigns_stack.is_some() { Align::covering(word.into()) } else { STACK_ALIGN };
    b.start(module, f, processor.optimize, entry_align);

    out.features = processor.features;
    out.needs = Needs {
        dynamic: b.has_dynamic_stack,
        no_red_zone: attrs.has(AttrKind::NoRedZone) || convention.windows,
        probes: processor.probes_stack,
        realign: processor.realigns_stack.is_some(),
        align: processor.realigns_stack.unwrap_or(STACK_ALIGN),
        ..Needs::default()
    };
    (out.preserved, out.scratch) = (convention.preserved, RegSet::EMPTY);
    // With two computed gotos, a block could be entered from either and neither edge could be given code of its own.
    out.allocates_globally = processor.optimize && b.indirect_branches <= 1;
    // The global allocator has instructions read a spilled vector in place, which must then be aligned.
    out.allocates_globally &= !(b.has_dynamic_stack && entry_align < STACK_ALIGN);
    // Not every processor before SSE2 has the long forms of `nop`.
    out.aligns_loops = processor.optimize && !is_small && (mode.is_64() || processor.has(Features::SSE2));
    // A C++ pointer to a member function keeps a flag in the lowest bit.
    out.align = if out.aligns_loops { 4 } else { 1 };
    out.marks_landings = settings.marks_landings;
    out.marks_entry = settings.marks_landings && !attrs.has(AttrKind::NoCfCheck);
    out.avoids_stubs = settings.avoids_stubs;
    out.is_described = debug::is_described(module, f);
    out.stack_arguments.clear();
    // A debugger finds its way up the stack by the same table.
    out.unwinds = out.is_described || !attrs.has(AttrKind::NoUnwind) || attrs.has(AttrKind::UwTable);
    out.pool.take();
    out.jump_tables.clear();
    out.calls.clear();
    out.calls.push(CallNote::default());
    out.exceptions.clear();
    out.addressed.clear();
    out.assembly.clear();

    let incoming = Incoming::new(module, f, entry, convention);
    let (attrs, x87_slot, got, refusal) = (entry.attrs, None, None, None);
    Selector { module, f, settings, processor, mode, word, b, out, attrs, convention, incoming, x87_slot, got, refusal }
        .function(entry)
}

impl Selector<'_> {
    fn function(mut self, entry: &Entry) -> Result<(), Unsupported> {
        let f = self.f;
        self.reserve_guard();
        // After `longjmp`, lifetimes are not what they seem.
        let returns_twice = || f.all_insts().any(|id| self.call_has(id, AttrKind::ReturnsTwice));
        if self.processor.optimize && self.b.mir.slots.len() > 1 && !returns_twice() {
            self.b.share_slots(self.module, f);
        }
        for position in (0..self.b.order.len()).rev() {
            let block = self.b.order[position];
            self.b.enter(label(block));
            let mut next = f.last(block);
            if let Some(call) = self.tail_call_ending(block) {
                self.root(call, |selector| selector.tail_call(call));
                next = f.prev(call);
            }
            while let Some(id) = next {
                if self.b.asked(id).is_some() || self.has_effect(id) {
                    self.root(id, |selector| selector.instruction(id));
                }
                next = f.prev(id);
            }
            if let (0, Some(first)) = (position, f.first(block)) {
                self.root(first, |selector| selector.receive_arguments(entry));
            }
            self.b.leave(label(block));
        }
        self.b.finish();
        self.settle_frame();
        self.refusal.map_or(Ok(()), Err)
    }

    #[inline]
    fn root(&mut self, id: InstId, select: impl FnOnce(&mut Self)) {
        self.b.begin_root(id);
        select(self);
        self.b.end_root();
    }

    /// Whether an instruction is needed even if its result is not.
    #[inline]
    fn has_effect(&self, id: InstId) -> bool {
        match self.f[id].op {
            Op::Load(_) => !self.is_plain_access(id),
            op => matches!(op.class(), OpClass::Memory | OpClass::Terminator),
        }
    }

    #[inline]
    fn instruction(&mut self, id: InstId) {
        let (op, ty) = (self.f[id].op, self.f[id].ty);
        let def = self.b.asked(id).unwrap_or(Reg::NONE);
        match (op, self.f.operands(id)) {
            (Op::Load(_), &[pointer]) => self.load(def, ty, pointer),
            (Op::Store(access), &[value, pointer]) => self.store(value, pointer, access),
            (Op::Call(_), _) => self.call(id, None),
            (Op::Phi, _) => self.copy(def, def.plus(1)),
            (Op::Freeze, &[value]) => self.define(def, value),
            (Op::Gep(_), _) => self.element_pointer(def, id),
            (Op::Alloca(element, align, _), &[count]) => self.allocate(def, element, align, count),
            _ if ty.is_vector() && op.is_pure() => self.vector_instruction(def, id),
            (Op::ICmp(_) | Op::FCmp(_), _) => self.boolean(def, id),
            (Op::Select, &[condition, yes, no]) => self.select(def, ty, condition, yes, no),
            (Op::FNeg, &[value]) => self.float_negate(def, ty, value),
            (Op::CmpXchg(..), _) => self.compare_exchange(id),
            (Op::AtomicRmw(_, operation), &[pointer, value]) => self.atomic_update(def, ty, operation, pointer, value),
            (Op::Fence(ordering, scope), _) => self.fence(ordering, scope),
            (Op::VaArg, &[list]) => self.next_variadic(def, ty, list),
            (Op::LandingPad(_), _) => self.landing_pad(id),
            (_, &[left, right]) if op.is_binary() && ty.is_int() => self.integer_binary(def, id, left, right),
            (_, &[left, right]) if op.is_binary() && ty.is_float() => self.float_binary(def, op, ty, left, right),
            (Op::ExtractElement | Op::Bitcast, &[source, ..]) if self.type_of(source).is_vector() => {
                self.vector_instruction(def, id)
            }
            (_, &[value]) if op.is_cast() => self.cast(def, op, ty, value),
            _ if op.is_terminator() => self.terminator(id),
            _ => self.refuse(format!("the instruction `{}`", op.keyword())),
        }
    }

    /// Works out what of the frame is only known when every instruction is.
    fn settle_frame(&mut self) {
        let (mir, needs) = (&self.b.mir, &mut self.out.needs);
        needs.align = mir.slots.iter().fold(needs.align, |align, slot| align.max(slot.align));
        needs.pointer |= match self.processor.frame_pointer {
            _ if self.module.attrs.function(self.attrs).has(AttrKind::Naked) => false,
            FramePointer::WhereNeeded => false,
            FramePointer::WhereCalling => needs.calls,
            FramePointer::Always => true,
        };
        self.out.scratch = self.out.scratch.with(if needs.probes { self.mode.for_probes } else { Reg::NONE });
        let has_class = |test: fn(Class) -> bool| mir.regs.iter().any(|reg| test(reg.class));
        let may_clear = self.processor.has(Features::AVX | Features::VZEROUPPER) && !self.processor.saves_all;
        self.out.has_wide_vectors = may_clear && has_class(|class| class == YMMWORD);
        if !self.processor.has(Features::SSE2) && (has_class(|class| class.bank == 1) || self.passes_floats()) {
            self.refuse_function(match self.processor.has(Features::X87) {
                true => "floats, vectors or atomics of two words in a function without `sse2`",
                false => "floats or vectors in a function with `soft-float`, or with neither `sse2` nor `x87`",
            });
        }
        if !self.processor.has(Features::X87) && self.b.mir.insts.iter().any(|inst| inst.op.row.is_x87()) {
            self.refuse_function("`x86_fp80`, or a float that is returned on i686, in a function without `x87`");
        }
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
        if self.word == 4 {
            inst = self.for_i686(inst);
        }
        self.b.push(inst);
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

    /// At least one of the registers is virtual.
    #[inline]
    fn copy(&mut self, to: Reg, from: Reg) {
        let class = |reg: Reg| reg.is_virtual().then(|| self.b.mir.regs[reg].class);
        let class = match (class(to), class(from)) {
            (Some(to), Some(from)) => Class { bytes: to.bytes.min(from.bytes), ..to },
            (to, from) => to.or(from).unwrap_or_default(),
        };
        self.b.push(inst::Op::copy(to, from, class));
    }

    /// Copies what an instruction left in a physical register to `def`, if anything wants it.
    fn take(&mut self, def: Option<Reg>, from: Reg) {
        if let Some(def) = def.filter(|def| def.is_some()) {
            self.copy(def, from);
        }
    }

    /// `def`, or a register for a result that nothing wants.
    fn or_temp(&mut self, def: Reg, ty: Type) -> Reg {
        if def.is_some() { def } else { self.b.temp(self.class_of(ty)) }
    }

    fn new_slot(&mut self, size: u64, align: Align) -> Address {
        Address::slot(self.b.mir.slots.add(Slot { size, align }))
    }

    #[cold]
    fn refuse(&mut self, what: impl Into<String>) {
        let inst = Some(self.b.root());
        self.refusal.get_or_insert_with(|| Unsupported { what: what.into(), inst });
    }

    #[cold]
    fn refuse_function(&mut self, what: &str) {
        self.refusal.get_or_insert_with(|| unsupported(what));
    }

    /// What succeeded, or a stand-in after noting why not.
    fn or_refuse<T>(&mut self, result: Result<T, Unsupported>, stand_in: T) -> T {
        result.unwrap_or_else(|refusal| {
            self.refuse(refusal.what);
            stand_in
        })
    }
}
