//! Parameters, blocks and instructions: where each stands, and its operands.

use bstr::BString;
use ir::{BlockId, CallSite, Flags, GlobalId, InstId, MdId, MdKind, Op, Type, Value, ValueKind};
use smallvec::SmallVec;

use crate::names::Namespace;
use crate::{Context, List, ModuleId, RecordId, Result, UseId, User};

#[derive(Default)]
pub(crate) struct Body {
    pub params: Vec<InstId>,
    pub blocks: List<BlockId>,
    pub names: Namespace<()>,
}

#[derive(Default)]
pub struct Block {
    pub(crate) function: Option<GlobalId>,
    pub(crate) insts: List<InstId>,
    pub(crate) uses: List<UseId>,
    pub(crate) name: BString,
    /// The debug records after the last instruction, which the next one will take.
    pub(crate) records: List<RecordId>,
}

/// An instruction or a parameter. Its operands are in the order that [`Op`] gives.
pub struct Inst {
    /// The id of a call's site means nothing here.
    pub op: Op,
    pub flags: Flags,
    pub site: Option<Box<CallSite>>,
    pub location: Option<MdId>,
    /// All but `!dbg`.
    pub attachments: Vec<(MdKind, MdId)>,
    pub(crate) ty: Type,
    pub(crate) operands: SmallVec<[UseId; 4]>,
    pub(crate) uses: List<UseId>,
    pub(crate) name: BString,
    /// The debug records that stand before it.
    pub(crate) records: List<RecordId>,
    parent: Parent,
}

#[derive(Clone, Copy)]
enum Parent {
    None,
    Block(BlockId),
    /// With the parameter's position.
    Function(GlobalId, u32),
}

/// A place for an instruction: before `next`, or else at the end of the block.
#[derive(Clone, Copy)]
pub struct Position {
    pub block: BlockId,
    pub next: Option<InstId>,
    /// Whether it is before the debug records there as well.
    pub is_before_records: bool,
}

impl Position {
    pub fn at_end(block: BlockId) -> Self {
        Self { block, next: None, is_before_records: false }
    }
}

impl Block {
    pub fn function(&self) -> Option<GlobalId> {
        self.function
    }

    pub fn insts(&self) -> List<InstId> {
        self.insts
    }
}

impl Inst {
    pub fn block(&self) -> Option<BlockId> {
        if let Parent::Block(block) = self.parent { Some(block) } else { None }
    }

    /// For a parameter, its function and its position.
    pub fn as_param(&self) -> Option<(GlobalId, usize)> {
        if let Parent::Function(function, position) = self.parent { Some((function, position as usize)) } else { None }
    }

    pub fn operands(&self) -> &[UseId] {
        &self.operands
    }

    pub fn records(&self) -> List<RecordId> {
        self.records
    }

    pub fn attachment(&self, kind: MdKind) -> Option<MdId> {
        if kind == MdKind::DBG { self.location } else { Some(self.attachments.iter().find(|own| own.0 == kind)?.1) }
    }

    /// Attachments are kept in the order of their kinds, in which LLVM prints them.
    pub fn attach(&mut self, kind: MdKind, node: Option<MdId>) {
        if kind == MdKind::DBG {
            self.location = node;
            return;
        }
        self.attachments.retain(|own| own.0 != kind);
        self.attachments.extend(node.map(|node| (kind, node)));
        self.attachments.sort_by_key(|own| own.0.number());
    }
}

/// Functions.
impl Context {
    pub fn params(&self, function: GlobalId) -> &[InstId] {
        &self.symbols[function].body.params
    }

    pub fn blocks_of(&self, function: GlobalId) -> List<BlockId> {
        self.symbols[function].body.blocks
    }

    pub fn insts_of(&self, function: GlobalId) -> impl Iterator<Item = InstId> {
        self.blocks.iter(self.blocks_of(function)).flat_map(|block| self.insts.iter(self.blocks[block].insts))
    }

    /// The function that a parameter, a block or an instruction is in.
    pub fn function_of(&self, value: Value) -> Option<GlobalId> {
        match value.kind() {
            ValueKind::Block(block) => self.blocks[block].function,
            ValueKind::Local(id) => match self.insts[id].parent {
                Parent::None => None,
                Parent::Block(block) => self.blocks[block].function,
                Parent::Function(function, _) => Some(function),
            },
            _ => None,
        }
    }

    pub fn module_of(&self, value: Value) -> Option<ModuleId> {
        self.symbols[value.as_global().or(self.function_of(value))?].module
    }

    /// Gives a function new parameters, unless those that it has are what its type says.
    pub(crate) fn renew_params(&mut self, function: GlobalId) {
        let global = self.store.global(function);
        let signature = global.as_function().and(self.store.types.as_function(global.value_type));
        let types: SmallVec<[Type; 8]> = signature.map_or(&[][..], |signature| &signature.params).into();
        if self.params(function).iter().map(|&param| self.insts[param].ty).eq(types.iter().copied()) {
            return;
        }
        self.free_params(function);
        for (ty, position) in types.into_iter().zip(0..) {
            let param = self.create_inst(Op::Param, Flags::empty(), ty, &[]);
            self.insts[param].parent = Parent::Function(function, position);
            self.symbols[function].body.params.push(param);
        }
    }

    fn free_params(&mut self, function: GlobalId) {
        for param in std::mem::take(&mut self.symbols[function].body.params) {
            self.release_name(param.into());
            self.free_inst(param);
        }
    }

    pub(crate) fn drop_references_of_body(&mut self, function: GlobalId) {
        for id in Vec::from_iter(self.insts_of(function)) {
            self.drop_operands(id);
        }
    }

    /// Erases the blocks and the parameters of a function that is going.
    pub(crate) fn free_body(&mut self, function: GlobalId) {
        let body = std::mem::take(&mut self.symbols[function].body);
        for block in Vec::from_iter(self.blocks.iter(body.blocks)) {
            self.free_block(block);
        }
        for param in body.params {
            self.free_inst(param);
        }
    }
}

/// Blocks.
impl Context {
    /// A block that is in no function.
    pub fn create_block(&mut self, name: &[u8]) -> BlockId {
        self.blocks.add(Block { name: if self.discards_names { &[] } else { name }.into(), ..Block::default() })
    }

    /// Puts a block before `next`, which is one of the function's, or else at the end. It leaves the place where it was.
    pub fn place_block(&mut self, block: BlockId, function: GlobalId, next: Option<BlockId>) {
        if next == Some(block) {
            return;
        }
        let stays = self.blocks[block].function == Some(function);
        if stays {
            self.blocks.unlink(&mut self.symbols[function].body.blocks, block);
        } else {
            self.remove_block(block);
        }
        self.blocks.link(&mut self.symbols[function].body.blocks, block, next);
        self.blocks[block].function = Some(function);
        if !stays {
            self.for_block_and_insts(block, Self::claim_name);
        }
    }

    /// Takes a block out of its function, and keeps it.
    pub fn remove_block(&mut self, block: BlockId) {
        let Some(function) = self.blocks[block].function else { return };
        self.for_block_and_insts(block, Self::release_name);
        self.blocks.unlink(&mut self.symbols[function].body.blocks, block);
        self.blocks[block].function = None;
    }

    fn for_block_and_insts(&mut self, block: BlockId, visit: fn(&mut Self, Value)) {
        visit(self, block.into());
        let mut next = self.blocks[block].insts.first;
        while let Some(id) = next {
            next = self.insts.next(id);
            visit(self, id.into());
        }
    }

    pub fn erase_block(&mut self, block: BlockId) -> Result<()> {
        let is_inside = |user: Value| user.as_local().is_some_and(|user| self.insts[user].block() == Some(block));
        for value in self.insts.iter(self.blocks[block].insts).map(Value::from).chain([block.into()]) {
            self.expect_unused(value, &is_inside)?;
        }
        self.remove_block(block);
        self.free_block(block);
        Ok(())
    }

    pub(crate) fn free_block(&mut self, block: BlockId) {
        let mut next = self.blocks[block].insts.first;
        while let Some(id) = next {
            next = self.insts.next(id);
            self.free_inst(id);
        }
        self.forget(block.into());
        let records = self.blocks.take(block).records;
        self.free_records(records);
    }

    pub fn terminator(&self, block: BlockId) -> Option<InstId> {
        self.blocks[block].insts.last.filter(|&last| self.insts[last].op.is_terminator())
    }
}

/// Instructions.
impl Context {
    /// An instruction that is in no block, and has not been checked.
    pub(crate) fn create_inst(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> InstId {
        let (site, location, attachments, uses, name, records) = Default::default();
        let parent = Parent::None;
        let id = self.insts.add(Inst {
            op,
            flags,
            ty,
            site,
            location,
            attachments,
            operands: SmallVec::new(),
            uses,
            name,
            records,
            parent,
        });
        self.push_operands(id, operands);
        id
    }

    /// A copy with no name, which is in no block.
    pub fn clone_inst(&mut self, id: InstId) -> InstId {
        let Inst { op, flags, ty, location, .. } = self.insts[id];
        let (site, attachments) = (self.insts[id].site.clone(), self.insts[id].attachments.clone());
        let copy = self.create_inst(op, flags, ty, &Vec::from_iter(self.operands(id)));
        let inst = &mut self.insts[copy];
        (inst.site, inst.location, inst.attachments) = (site, location, attachments);
        copy
    }

    pub fn operands(&self, id: InstId) -> impl ExactSizeIterator<Item = Value> {
        self.insts[id].operands.iter().map(|&operand| self.uses[operand].value)
    }

    pub fn operand(&self, id: InstId, position: usize) -> Value {
        self.uses[self.insts[id].operands[position]].value
    }

    pub fn set_operand(&mut self, id: InstId, position: usize, value: Value) {
        self.set_use(self.insts[id].operands[position], value);
    }

    pub fn push_operands(&mut self, id: InstId, values: &[Value]) {
        for &value in values {
            self.insert_operand(id, self.insts[id].operands.len(), value);
        }
    }

    pub fn insert_operand(&mut self, id: InstId, position: usize, value: Value) {
        let operand = self.add_use(value, User::Value(id.into()));
        self.insts[id].operands.insert(position, operand);
    }

    pub(crate) fn drop_operands(&mut self, id: InstId) {
        for operand in std::mem::take(&mut self.insts[id].operands) {
            self.drop_use(operand);
        }
    }

    pub fn insert_inst(&mut self, id: InstId, position: Position) -> Result<()> {
        require!(matches!(self.insts[id].parent, Parent::None), "{} is in a block already", self.describe(id.into()));
        self.expect_position(position)?;
        self.link_inst(id, position);
        Ok(())
    }

    pub(crate) fn expect_position(&self, Position { block, next, .. }: Position) -> Result<()> {
        require!(self.blocks.holds(block), "the block that the builder is in has been erased");
        let is_there = next.is_none_or(|next| self.insts.holds(next) && self.insts[next].block() == Some(block));
        require!(is_there, "the instruction that the builder stands before has left its block");
        Ok(())
    }

    pub(crate) fn link_inst(&mut self, id: InstId, position: Position) {
        self.insts.link(&mut self.blocks[position.block].insts, id, position.next);
        self.insts[id].parent = Parent::Block(position.block);
        self.claim_name(id.into());
        // No record may stand among phis.
        if !position.is_before_records && self.insts[id].op != Op::Phi {
            let records = std::mem::take(self.records_at(position));
            self.prepend_records(records, Position { next: Some(id), ..position });
        }
    }

    /// Takes an instruction out of its block, and keeps it. Its debug records stay behind.
    pub fn remove_inst(&mut self, id: InstId) {
        let Some(block) = self.insts[id].block() else { return };
        let records = std::mem::take(&mut self.insts[id].records);
        self.prepend_records(records, Position { next: self.insts.next(id), ..Position::at_end(block) });
        self.release_name(id.into());
        self.insts.unlink(&mut self.blocks[block].insts, id);
        self.insts[id].parent = Parent::None;
    }

    pub fn erase_inst(&mut self, id: InstId) -> Result<()> {
        self.expect_unused(id.into(), &|user| user == id.into())?;
        self.remove_inst(id);
        self.free_inst(id);
        Ok(())
    }

    pub(crate) fn free_inst(&mut self, id: InstId) {
        self.drop_operands(id);
        self.forget(id.into());
        let records = self.insts.take(id).records;
        self.free_records(records);
    }
}
