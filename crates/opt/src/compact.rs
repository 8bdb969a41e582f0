//! Copies a function into as little memory as it needs, with its blocks in reverse post-order.
//!
//! Ids are never reused, so editing leaves holes, and every side table would pay for them.

use ir::{BlockId, Function, Id, IdVec, InstId, Op, Value, ValueKind};

use crate::Editor;

#[derive(Default)]
pub struct Compactor {
    copy: Function,
    insts: IdVec<InstId, InstId>,
    blocks: IdVec<BlockId, BlockId>,
    order: Vec<BlockId>,
    operands: Vec<Value>,
}

impl Compactor {
    /// Unreachable blocks come last. Each block's id is its place in the order, unless some block's address is taken.
    pub fn copy(&mut self, ed: &mut Editor<'_>) -> Function {
        let cfg = ed.cfg();
        ed.settle();
        self.order.clear();
        self.order.extend(cfg.rpo().iter().chain(ed.block_order.iter().filter(|&&block| !cfg.is_reachable(block))));
        self.number(ed);

        let Self { copy, insts, blocks, order, operands } = self;
        let rename = |value: Value| match value.kind() {
            ValueKind::Local(id) => insts[id].into(),
            ValueKind::Block(block) => blocks[block].into(),
            _ => value,
        };
        for &block in order.iter() {
            copy.block_order.push(blocks[block]);
            for id in ed.insts(block) {
                let mut inst = ed[id];
                if let Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) = &mut inst.op {
                    *call = copy.add_call_site(ed.call_site(*call).clone());
                }
                operands.clear();
                operands.extend(ed.operands(id).iter().map(|&operand| rename(operand)));
                let new = copy.append(blocks[block], inst.op, inst.flags, inst.ty, operands);
                copy.notes.import_attachments(&ed.notes, id, new);
                copy.notes.set_scopes(new, ed.notes.scopes(id));
                copy.notes.set_debug_loc(new, ed.notes.debug_loc(id));
            }
        }

        copy.notes.function_attachments.clone_from(&ed.notes.function_attachments);
        for (&id, records) in &ed.notes.debug_records {
            let mut records = records.clone();
            for value in records.iter_mut().flat_map(|record| record.values_mut()) {
                *value = rename(*value);
            }
            copy.notes.debug_records.insert(insts[id], records);
        }
        if ed.notes.has_names() {
            for id in ed.params().chain(ed.all_insts()) {
                copy.notes.set_name(insts[id], ed.notes.name(id));
            }
            for &block in order.iter() {
                copy.notes.set_block_name(blocks[block], ed.notes.block_name(block));
            }
        }
        copy.clone()
    }

    /// Empties the copy, and picks the new id of each block and instruction.
    fn number(&mut self, ed: &Editor<'_>) {
        let params: smallvec::SmallVec<[_; 8]> = ed.params().map(|id| ed[id].ty).collect();
        self.copy.reset(ed.id, &params);
        self.insts.reset(ed.inst_capacity(), InstId::new(0));
        let all = ed.params().chain(self.order.iter().flat_map(|&block| ed.insts(block)));
        for (index, id) in all.enumerate() {
            self.insts[id] = InstId::new(index);
        }

        self.blocks.clear();
        if self.order.iter().any(|&block| ed.is_address_taken(block)) {
            self.blocks.resize_with(ed.block_capacity(), || self.copy.create_block());
        } else {
            self.blocks.resize(ed.block_capacity(), ed.entry());
            for &block in &self.order {
                self.blocks[block] = self.copy.create_block();
            }
        }
    }
}
