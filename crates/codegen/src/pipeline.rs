//! The whole way from a verified function to its code, for any back end and both tiers.

use ir::verify::Census;
use ir::{AttrKind, AttrListId, AttrSet, AttrSetId, Function, InstId, MdKind, Module};
use legalize::{Legalizer, Machine, Request};
use rustc_hash::FxHashMap;

use crate::allocate::Allocator;
use crate::backend::{Compiler, Isa, Observer, Stage};
use crate::describe::Watch;
use crate::encode::{Blocks, Text};
use crate::frame::Frame;
use crate::hoist::Hoister;
use crate::layout::Layout;
use crate::mir::{Exit, Overlap, Registers};
use crate::policy::{Policy, Size};
use crate::select::{Builder, Input, label};
use crate::stack_map::StackMap;
use crate::tails::merge_tails;
use crate::{Code, Settings, Unsupported, unsupported, windows};

/// The time of a branch that an expansion adds, in the units of [`Isa::time`]. It is not predicted as well as a loop's own.
const BRANCH_TIME: u32 = 3;

/// What one thread keeps from function to function.
pub struct Pipeline<T: Isa> {
    isa: T,
    /// Most functions of a module share their attributes, so each set is only parsed once.
    by_attributes: FxHashMap<AttrSetId, (Policy, T::Processor)>,
    legalizer: Legalizer,
    builder: Builder<T::Op>,
    hoister: Hoister<T::Op>,
    allocator: Allocator<T::Op>,
    layout: Layout,
    blocks: Blocks,
    text: Text<T::Jump>,
}

impl<T: Isa> Default for Pipeline<T> {
    fn default() -> Self {
        let (isa, by_attributes, legalizer, builder, hoister, allocator, layout, blocks, text) = Default::default();
        Self { isa, by_attributes, legalizer, builder, hoister, allocator, layout, blocks, text }
    }
}

impl<T: Isa> Pipeline<T> {
    fn treatment_of(&mut self, module: &Module, f: &Function, settings: &Settings) -> (Policy, T::Processor) {
        let list = module.global(f.id).as_function().map_or(AttrListId::EMPTY, |header| header.attrs);
        *self.by_attributes.entry(module.attrs.list(list).function).or_insert_with(|| {
            let attrs = module.attrs.function(list);
            (Policy::of(attrs, settings), self.isa.processor(attrs, settings))
        })
    }
}

impl<T: Isa> Compiler for Pipeline<T> {
    fn forget_module(&mut self) {
        self.by_attributes.clear();
    }

    fn vector_bits(&mut self, attrs: &AttrSet, settings: &Settings) -> u32 {
        self.isa.processor(attrs, settings).capabilities().vector_bits
    }

    fn time(&mut self, module: &Module, f: &mut Function, settings: &Settings) -> Result<u32, Unsupported> {
        let (policy, processor) = self.treatment_of(module, f, settings);
        let Self { isa, legalizer, builder: b, hoister, .. } = self;
        let [first, end] = [1, f.block_order.len() - 1].map(|position| label(f.block_order[position]));
        let entry = legalizer.run(module, f, None, &processor, Request { target: settings.target, optimize: true })?;
        let word = settings.target.word();
        let input = Input { module, f, entry: &entry, settings, policy: &policy, word, is_described: false };
        select(isa, input, None, processor, b, hoister)?;
        let labels = b.mir.order.iter().skip_while(|&&block| block != first).take_while(|&&block| block != end);
        let blocks = labels.map(|&block| &b.mir.blocks[block]);
        let branches =
            blocks.clone().filter(|block| matches!(block.exit, Exit::Branch(..) | Exit::BranchOnRegister(..)));
        let insts = blocks.flat_map(|block| &b.mir.insts[block.insts.start as usize..block.insts.end as usize]);
        Ok(insts.filter(|inst| inst.overlap != Overlap::Copy).map(T::time).sum::<u32>()
            + BRANCH_TIME * branches.skip(1).count() as u32)
    }

    fn compile(
        &mut self,
        module: &Module,
        f: &mut Function,
        census: Option<&Census>,
        settings: &Settings,
        observer: &mut dyn Observer,
    ) -> Result<Code, Unsupported> {
        let (policy, processor) = self.treatment_of(module, f, settings);
        let Self { isa, legalizer, builder: b, hoister, allocator, layout, blocks, text, .. } = self;
        let request = Request { target: settings.target, optimize: policy.optimize };
        let entry = legalizer.run(module, f, census, &processor, request)?;
        observer.finished(Stage::Legalize, &|| legalize::print(module, f, &entry));
        if settings.check
            && let Err(illegal) = legalize::check(module, f, &entry, &processor, request)
        {
            let shown = ir::print::instruction(module, f, illegal.inst);
            panic!("the legaliser has left `{}`: {}", shown.trim(), illegal.why);
        }

        let (word, is_described) = (settings.target.word(), debug::is_described(module, f));
        let input = Input { module, f, entry: &entry, settings, policy: &policy, word, is_described };
        let registers = select(isa, input, census.filter(|_| !entry.is_rewritten), processor, b, hoister)?;
        observer.finished(Stage::Select, &|| b.mir.print(Some(module)));

        let mut watch = is_described.then(|| Watch::new(module, f, b));
        let written = if b.is_single_pass {
            b.written
        } else {
            allocator.run(&mut b.mir, &registers, b.allocates_globally, settings.check)
        };
        if let Some(watch) = &mut watch {
            watch.tracer.locate_phis(allocator);
        }
        observer.finished(Stage::Allocate, &|| b.mir.print(Some(module)));

        layout.run(&mut b.mir, policy.optimize);
        if policy.optimize {
            if policy.size != Size::Any
                && entry.funclets.is_none()
                && merge_tails(&mut b.mir, |inst| may_merge(input, inst.origin), T::may_start_block)
            {
                layout.run_in_full(&mut b.mir, true);
            }
            isa.polish(input, &mut b.mir);
        }
        if let Some(funclets) = entry.funclets {
            windows::gather_funclets(&mut b.mir, funclets, &b.funclet_entries);
        }
        observer.finished(Stage::Layout, &|| b.mir.print(Some(module)));

        isa.lay_out_frame(input, b, written)?;
        text.clear(b.mir.blocks.len());
        blocks.encode(input, &b.mir, &mut isa.encoder(input, &b.mir, text));
        let mut code = blocks.finish(input, b, text, isa.frame().bytes());
        if code.text.bytes.len() > T::LARGEST_FUNCTION {
            return Err(unsupported(format!(
                "a function whose code is past the limit of {} bytes",
                T::LARGEST_FUNCTION
            )));
        }
        if settings.target.is_windows() {
            windows::describe(input, b, isa.frame(), text.steps_before(u32::MAX), blocks.guarded(text), &mut code)?;
        }
        isa.complete(input, &b.mir, text, &mut code);
        if let Some(signature) = checked_signature(module, f) {
            code.preamble.get_or_insert_default().bytes.extend(signature?);
        }
        if !b.points.is_empty() {
            code.stack_map = Some(Box::new(StackMap::of(input, b, isa.frame(), &blocks.offsets(text))?));
        }
        observer.encoded();

        if let Some(watch) = watch {
            let map = watch.map::<T>(f, b, isa.frame(), &blocks.offsets(text));
            code.description = debug::Description::new(module, f, map).map(Box::new);
            observer.located_variables();
        }
        Ok(code)
    }
}

/// Whether the code for an instruction may stand for another's too.
fn may_merge(Input { module, f, .. }: Input, origin: Option<InstId>) -> bool {
    const DISTINCT: u128 = AttrKind::mask(&[AttrKind::NoMerge, AttrKind::ReturnsTwice]);
    origin.is_none_or(|id| {
        f.call_attrs(module, id).iter().all(|&list| module.attrs.function(list).kinds() & DISTINCT == 0)
    })
}

/// The two words by which `-fsanitize=function` tells a function's type.
#[inline]
fn checked_signature(module: &Module, f: &Function) -> Option<Result<Vec<u8>, Unsupported>> {
    let node = f.own_attachment(module, MdKind::FUNC_SANITIZE)?;
    let word =
        |index| u32::try_from(module.as_u64(module.metadata.value(module.metadata.node(node)?.operand(index)?)?)?).ok();
    let words = word(0).zip(word(1)).ok_or_else(|| unsupported("a `!func_sanitize` that is not two words"));
    Some(words.map(|(mark, hash)| [mark.to_le_bytes(), hash.to_le_bytes()].concat()))
}

fn select<T: Isa>(
    isa: &mut T,
    input: Input,
    census: Option<&Census>,
    processor: T::Processor,
    b: &mut Builder<T::Op>,
    hoister: &mut Hoister<T::Op>,
) -> Result<Registers, Unsupported> {
    b.start(input, census);
    b.allocator.notes_arrivals = input.is_described && !input.f.notes.debug_records.is_empty();
    let registers = isa.select(input, processor, b)?;
    if let Some(most) = input.policy.size.most_weight() {
        for block in b.mir.blocks.iter_mut() {
            block.frequency = block.frequency.clamp(1.0, most);
        }
    }
    // Under `strictfp`, a conversion that the loop never reaches must raise nothing.
    if b.allocates_globally && b.has_loops() && !input.policy.is_small && !input.attrs().has(AttrKind::StrictFp) {
        hoister.run(&mut b.mir, &registers, T::is_call);
    }
    Ok(registers)
}
