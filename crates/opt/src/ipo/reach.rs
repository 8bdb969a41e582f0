//! Which globals the linker or the program can reach, and the removal of the others.
//!
//! Needs no analysis, and changes no body. Linear in the operands of what is reached.

use ir::{ComdatId, Constant, ConstantId, GlobalId, IdVec, MdKind, Module, Value, ValueKind};

use super::Body;
use super::summary::may_name_global;
use crate::ReadBody;
use crate::program::Program;
use crate::worker::Session;

/// How many parts of a constant are searched for the address of a block.
const MAX_PARTS: usize = 4;

/// A search from the globals that other modules can name. Its owner feeds it the bodies that it asks for.
#[derive(Default)]
pub struct Reach {
    reached: IdVec<GlobalId, bool>,
    seen: IdVec<ConstantId, bool>,
    /// The members of each comdat that is not yet reached. The linker keeps all of them or none.
    comdats: IdVec<ComdatId, Vec<GlobalId>>,
    /// The constants that are reached, but not yet looked into.
    pub pending: Vec<Value>,
}

impl Reach {
    pub fn from_roots(module: &Module) -> Self {
        let mut reach = Self::default();
        for id in module.globals() {
            let global = module.global(id);
            if !global.is_declaration() && !global.linkage.is_discardable() {
                reach.pending.push(id.into());
            }
            if let Some(comdat) = global.comdat {
                reach.comdats.grow_to(comdat).push(id);
            }
        }
        reach
    }

    pub fn add_body(&mut self, body: &Body) {
        let f = &body.f;
        match &body.summary {
            Some(summary) => self.pending.extend(summary.references()),
            None => self.pending.extend(f.all_insts().flat_map(|id| f.operands(id)).filter(|&&it| may_name_global(it))),
        }
    }

    /// The next function with a body that is reached.
    pub fn next_function(&mut self, module: &Module) -> Option<GlobalId> {
        while let Some(value) = self.pending.pop() {
            match value.kind() {
                ValueKind::Constant(id) if !std::mem::replace(self.seen.grow_to(id), true) => {
                    self.pending.extend(module.constant_operands(value).filter(|&part| may_name_global(part)));
                }
                ValueKind::Global(id) if !std::mem::replace(self.reached.grow_to(id), true) => {
                    self.add_header(module, id);
                    if module.global(id).has_body() {
                        return Some(id);
                    }
                }
                _ => {}
            }
        }
        None
    }

    /// All that are reached before any further body is added.
    pub fn next_functions(&mut self, module: &Module) -> Vec<GlobalId> {
        std::iter::from_fn(|| self.next_function(module)).collect()
    }

    fn add_header(&mut self, module: &Module, id: GlobalId) {
        let global = module.global(id);
        self.pending.extend(global.kind.operands());
        if let Some(comdat) = global.comdat {
            self.pending.extend(self.comdats[comdat].drain(..).map(Value::from));
        }
        let associated = global.attachments.iter().filter(|attachment| attachment.0 == MdKind::ASSOCIATED);
        let metadata = &module.metadata;
        self.pending.extend(associated.filter_map(|&(_, node)| metadata.value(metadata.node(node)?.operand(0)?)));
    }

    pub fn has(&self, id: GlobalId) -> bool {
        self.reached.at(id) == Some(&true)
    }
}

/// Reads the bodies that can be reached, and lets `prepare` work on each before its references are followed.
pub fn read_reachable<S: Default, E: Send>(
    program: &mut Program<'_>,
    read: impl ReadBody<S, E>,
    prepare: impl Fn(&mut Session<'_, '_>) + Sync,
) -> Result<(), E> {
    let mut reach = Reach::from_roots(program.module);
    let mut read_too_soon = Vec::new();
    loop {
        let mut wave = reach.next_functions(program.module);
        let are_new = !wave.is_empty();
        if wave.is_empty() {
            wave = std::mem::take(&mut read_too_soon);
            wave.sort_by_key(|&id| ir::Id::index(id));
            wave.dedup();
        }
        if wave.is_empty() {
            break;
        }
        program.read(&wave, &read, &prepare)?;
        program.module.settle();
        for body in wave.iter().filter_map(|&id| program.body(id)) {
            reach.add_body(body);
            if !are_new {
                continue;
            }
            // A function may have lost a block before another one, which holds that block's address, was read.
            let mentioned = body.summary.iter().flat_map(|summary| &summary.mentioned);
            let parts =
                mentioned.flat_map(|&value| program.module.constant_operands(value).take(MAX_PARTS).chain([value]));
            read_too_soon.extend(parts.filter_map(|part| match program.module.constant(part) {
                Some(&Constant::BlockAddress(owner, _)) if owner != body.f.id && !program.is_created(owner) => {
                    Some(owner)
                }
                _ => None,
            }));
        }
    }
    remove_unreached(program, &reach);
    Ok(())
}

/// Visits the globals that are named other than to call them or to load from them. Every body has a summary.
pub fn for_each_mentioned(program: &Program<'_>, mut visit: impl FnMut(GlobalId)) {
    let module = &*program.module;
    // Assembly can name a private symbol without the IR's knowing.
    if !module.assembly.is_empty() {
        for id in module.globals() {
            visit(id);
        }
        return;
    }
    let summaries = program.bodies.iter().flatten().filter_map(|body| body.summary.as_ref());
    let mentioned = summaries.flat_map(|summary| &summary.mentioned).copied();
    let in_headers = module.globals().flat_map(|id| module.global(id).kind.operands());
    for_each_global(module, mentioned.chain(in_headers), visit);
}

pub fn remove_dead_globals(program: &mut Program<'_>) {
    let mut reach = Reach::from_roots(program.module);
    while let Some(id) = reach.next_function(program.module) {
        if let Some(body) = program.body(id) {
            reach.add_body(body);
        }
    }
    remove_unreached(program, &reach);
}

fn remove_unreached(program: &mut Program<'_>, reach: &Reach) {
    program.module.retain_globals(|id, _| reach.has(id));
    for id in program.bodies.ids().filter(|&id| !reach.has(id)) {
        program.bodies[id] = None;
    }
}

/// Calls `visit` with each global that some of these constants name, at least once for each constant that names it.
pub fn for_each_global(module: &Module, constants: impl IntoIterator<Item = Value>, mut visit: impl FnMut(GlobalId)) {
    let mut seen = IdVec::<ConstantId, bool>::default();
    let mut pending: Vec<_> = constants.into_iter().collect();
    while let Some(value) = pending.pop() {
        match value.kind() {
            ValueKind::Global(id) => visit(id),
            ValueKind::Constant(id) if !std::mem::replace(seen.grow_to(id), true) => {
                pending.extend(module.constant_operands(value).filter(|&part| may_name_global(part)));
            }
            _ => {}
        }
    }
}

/// How often each global is named, up to a limit. A name inside another constant counts at least once.
pub fn count_references(program: &Program<'_>) -> IdVec<GlobalId, u8> {
    let module = &*program.module;
    let summaries = program.bodies.iter().flatten().filter_map(|body| body.summary.as_ref());
    let in_headers = module.globals().flat_map(|id| module.global(id).kind.operands());
    let mut counts = IdVec::<GlobalId, u8>::default();
    counts.reset(module.global_capacity(), 0);
    let all = summaries.flat_map(|summary| summary.references()).chain(in_headers);
    for_each_global(module, all, |id| counts[id] = counts[id].saturating_add(1));
    counts
}
