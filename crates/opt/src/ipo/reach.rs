//! Which globals the linker or the program can reach, and the removal of the others.
//!
//! Linear in the operands of what is reached.

use ir::{ComdatId, ConstantId, Function, GlobalId, GlobalKind, IdVec, MdKind, Module, Value, ValueKind};

use crate::program::Program;

/// A search from the globals that other modules can name. Its owner feeds it the bodies that it asks for.
#[derive(Default)]
pub struct Reach {
    reached: IdVec<GlobalId, bool>,
    seen: IdVec<ConstantId, bool>,
    /// The members of each comdat that is not yet reached. The linker keeps all of them or none.
    comdats: IdVec<ComdatId, Vec<GlobalId>>,
    pending: Vec<Value>,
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

    pub fn add_body(&mut self, f: &Function) {
        self.pending.extend(f.all_insts().flat_map(|id| f.operands(id)).filter(|&&value| may_name_global(value)));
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

    fn add_header(&mut self, module: &Module, id: GlobalId) {
        let global = module.global(id);
        self.pending.extend(header_operands(&global.kind));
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

#[inline]
pub fn may_name_global(value: Value) -> bool {
    matches!(value.kind(), ValueKind::Constant(_) | ValueKind::Global(_))
}

/// The constants that a global mentions outside any body.
pub fn header_operands(kind: &GlobalKind) -> impl Iterator<Item = Value> + use<> {
    let operands = match kind {
        GlobalKind::Function(header) => [header.personality, header.prefix, header.prologue],
        GlobalKind::Variable(variable) => [variable.initializer, None, None],
        GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(*target), None, None],
    };
    operands.into_iter().flatten()
}

pub fn remove_dead_globals(program: &mut Program<'_>) {
    let mut reach = Reach::from_roots(program.module);
    while let Some(id) = reach.next_function(program.module) {
        program.body(id).into_iter().for_each(|f| reach.add_body(f));
    }
    program.module.retain_globals(|id, _| reach.has(id));
    program.bodies.ids().filter(|&id| !reach.has(id)).for_each(|id| program.bodies[id] = None);
}
