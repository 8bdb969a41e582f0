//! Debug records, which stand between instructions.

use ir::metadata::{DebugRecordKind, Field, Md, Node, NodeKind};
use ir::{BlockId, MdId, MdKind};

use crate::{Context, List, ModuleId, Position, RecordId, Result};

#[derive(Clone, Copy)]
pub struct Record {
    pub kind: DebugRecordKind,
    /// The variable or the label.
    pub variable: MdId,
    pub location: MdId,
    /// Where the variable is, and its expression. A label has neither.
    pub place: Option<[MdId; 2]>,
    /// An assignment's id, its address and the expression of that.
    pub assign: Option<[MdId; 3]>,
    /// Records never leave the block that they are put in.
    pub block: BlockId,
}

impl Context {
    /// Adds a record after those that stand at a position.
    pub fn insert_record(&mut self, record: Record, position: Position) -> Result<RecordId> {
        self.expect_position(position)?;
        Ok(self.link_record(record, position))
    }

    /// Takes all debug info from a module, and says whether it had any.
    pub fn strip_debug_info(&mut self, module: ModuleId) -> bool {
        let units = self.find_named_list(module, b"llvm.dbg.cu").inspect(|&list| self.erase_named_list(module, list));
        let mut had_some = units.is_some();
        for global in Vec::from_iter(self.globals(module)) {
            had_some |=
                self.store.global_mut(global).attachments.extract_if(.., |own| own.0 == MdKind::DBG).count() > 0;
            for id in Vec::from_iter(self.insts_of(global)) {
                let records = std::mem::take(&mut self.insts[id].records);
                had_some |= self.insts[id].location.take().is_some() || records.first.is_some();
                self.free_records(records);
                self.insts[id].attach(MdKind::ASSIGN_ID, None);
                if let Some(hints) = self.insts[id].attachment(MdKind::LOOP) {
                    self.strip_locations(hints);
                }
            }
        }
        had_some
    }

    /// A loop's node says where the loop starts and ends.
    fn strip_locations(&mut self, hints: MdId) {
        let Some(node) = self.nodes.node(hints) else { return };
        let is_location = |field: &Field| {
            field.id().and_then(|id| self.nodes.node(id)).is_some_and(|it| it.kind == NodeKind::Location)
        };
        let stripped = Node::new(
            node.kind,
            node.distinct,
            &Vec::from_iter(node.fields.iter().filter(|field| !is_location(field))),
        );
        self.nodes.settle(self.nodes.current(hints), Md::Node(stripped));
    }

    pub(crate) fn link_record(&mut self, record: Record, position: Position) -> RecordId {
        let (id, mut list) = (self.records.add(record), *self.records_at(position));
        self.records.link(&mut list, id, None);
        *self.records_at(position) = list;
        id
    }

    pub(crate) fn records_at(&mut self, position: Position) -> &mut List<RecordId> {
        match position.next {
            Some(next) => &mut self.insts[next].records,
            None => &mut self.blocks[position.block].records,
        }
    }

    pub(crate) fn prepend_records(&mut self, mut records: List<RecordId>, position: Position) {
        while let Some(last) = records.last {
            let mut list = *self.records_at(position);
            let first = list.first;
            self.records.unlink(&mut records, last);
            self.records.link(&mut list, last, first);
            *self.records_at(position) = list;
        }
    }

    pub(crate) fn free_records(&mut self, mut records: List<RecordId>) {
        while let Some(first) = records.first {
            self.records.unlink(&mut records, first);
            self.records.take(first);
        }
    }
}
