//! Selecting and allocating in one walk, as `-O0` does.
//!
//! The code for a root goes to the allocator as soon as it is complete. A back end may also [`emit`](Builder::emit) the
//! instructions for a common root one by one, last one first, so that they never exist with virtual registers.
//!
//! Whether registers carry over into a block depends on the exit of the block before it. So a block that the walk has left
//! stays open until that exit is known.

use ir::InstId;

use super::Builder;
use crate::mir::{Exit, Implicit, Inst, Label, Opcode, RegSet, Registers};

impl<Op: Opcode> Builder<Op> {
    /// Has the function allocated as it is selected.
    pub fn start_single_pass(&mut self, registers: &Registers, room: usize) {
        self.is_single_pass = true;
        self.allocator.start(registers, room);
    }

    /// Starts on a root whose code is to be emitted.
    #[inline(always)]
    pub fn set_root(&mut self, root: InstId) {
        self.root = root;
    }

    /// Allocates and adds an instruction that has no second result and no narrow operand.
    #[inline(always)]
    pub fn emit(&mut self, inst: Inst<Op>) {
        let inst = Inst { origin: Some(self.root), ..inst };
        self.allocator.place(&mut self.mir, &inst, Implicit::NONE);
    }

    /// The same for one that uses registers without naming them.
    #[inline(always)]
    pub fn emit_with(&mut self, inst: Inst<Op>, implicit: Implicit) {
        let inst = Inst { origin: Some(self.root), implicit: Some(self.mir.implicits.add(implicit)), ..inst };
        self.allocator.place(&mut self.mir, &inst, implicit);
    }

    /// The same for any instruction. This is a call, where the others are made for their instruction's form.
    #[inline(always)]
    pub fn emit_any(&mut self, inst: Inst<Op>) {
        self.allocator.visit(&mut self.mir, &Inst { origin: Some(self.root), ..inst });
    }

    /// Gives the block its exit, before any of its instructions is emitted. No label may be in it twice.
    #[inline(always)]
    pub fn emit_exit(&mut self, exit: Exit) {
        self.exit(exit);
        self.end_open_block(Some(self.current));
    }

    #[inline(always)]
    fn end_open_block(&mut self, before: Option<Label>) {
        if let Some(label) = self.open_block.take() {
            self.allocator.end_block(&mut self.mir, label, before);
            self.mir.order.push(label);
        }
    }

    /// Allocates the code that has been pushed for the root.
    pub(super) fn allocate_group(&mut self) {
        // What follows a refusal may make no sense, and is of no use.
        if self.refusal.is_some() {
            self.mir.insts.clear();
            self.group_blocks.clear();
            return;
        }
        let first = super::label(self.block);
        if self.open_block.is_some() || !self.group_blocks.is_empty() {
            self.mir.count_edges_from(first);
            for &(label, _) in &self.group_blocks {
                self.mir.count_edges_from(label);
            }
            self.end_open_block(Some(self.current));
        }
        while let Some((label, start)) = self.group_blocks.pop() {
            self.allocate_from(start);
            self.open_block = Some(label);
            self.end_open_block(Some(self.group_blocks.last().map_or(first, |&(before, _)| before)));
        }
        self.allocate_from(0);
    }

    #[inline]
    fn allocate_from(&mut self, start: usize) {
        while self.mir.insts.len() > start
            && let Some(inst) = self.mir.insts.pop()
        {
            self.allocator.visit(&mut self.mir, &inst);
        }
    }

    /// Ends the function, and gives the registers that it writes.
    pub(super) fn finish_single_pass(&mut self) -> RegSet {
        self.end_open_block(None);
        self.mir.order.reverse();
        self.allocator.finish(&mut self.mir)
    }
}
