//! Rewrites the calls of old intrinsics. Each instruction keeps its id, so that nothing that uses it has to change.

use ir::attribute::AttrSlot;
use ir::metadata::{DebugAssign, DebugOperand, DebugRecordKind, Field, Node, NodeKind, dwarf};
use ir::view::Call;
use ir::{
    Access, Align, AttrKind, AttrListId, Attribute, Builder, CallSite, Constant, Cursor, DebugRecord, Function, InstId,
    Intrinsic, MdId, MdKind, Module, Op, Ordering, SyncScope, TailKind, Type, Value,
};

use super::intrinsic::{NewCall, Successor, successor};

/// How many casts may stand between a lifetime marker and its `alloca`.
const MOST_CASTS: usize = 8;

pub fn rewrite_all(module: &Module, function: &mut Function) {
    let calls: Vec<_> = function.all_insts().filter(|&id| function.intrinsic(module, id).is_some()).collect();
    // Last first, so that a run of debug calls hands its records on once.
    let mut records: Vec<(InstId, DebugRecord)> = Vec::new();
    for id in calls.into_iter().rev() {
        Rewriter { module, function, id }.rewrite(&mut records);
    }
    for run in records.chunk_by(|first, second| first.0 == second.0) {
        let earlier = run.iter().rev().map(|(_, record)| record.clone());
        function.notes.debug_records.entry(run[0].0).or_default().splice(..0, earlier);
    }
}

struct Rewriter<'a> {
    module: &'a Module,
    function: &'a mut Function,
    id: InstId,
}

impl Rewriter<'_> {
    /// `records` collects debug records, last first, each with the instruction that it is to stand before.
    fn rewrite(&mut self, records: &mut Vec<(InstId, DebugRecord)>) {
        let (module, id) = (self.module, self.id);
        let (Op::Call(call), Some(callee)) = (self.function[id].op, self.function.callee(id)) else { return };
        let (site, ty) = (self.function.call_site(call).clone(), self.function[id].ty);
        let (name, args) = (&module.global(callee).name, self.function.args(id).to_vec());
        if module.types.as_function(site.signature).is_none_or(|signature| signature.params.len() != args.len()) {
            return;
        }
        let Some(successor) = successor(module, name, site.signature) else { return };
        let access = || {
            let align = Align::covering(module.types.store_size(ty));
            Access { align, ordering: Ordering::Monotonic, scope: SyncScope::SYSTEM }
        };
        match successor {
            Successor::Call(new) => self.call(site, new),
            Successor::ReadModifyWrite(operation) => self.turn_into(Op::AtomicRmw(access(), operation), &args),
            Successor::CompareExchange => {
                let pair = module.types.structure(&[ty, Type::I1], false);
                let exchange = self.before().op(Op::CmpXchg(access(), Ordering::Monotonic), pair, &args);
                self.turn_into(Op::ExtractValue, &[exchange, module.int(Type::I32, 0)]);
            }
            Successor::Fence => self.turn_into(Op::Fence(Ordering::SeqCst, SyncScope::SYSTEM), &[]),
            Successor::DebugRecord => {
                let record = self.debug_record(&name["llvm.dbg.".len()..], &args);
                records.extend(self.function.next(id).zip(record));
                self.remove(records);
            }
            Successor::Nothing => self.remove(records),
        }
        if matches!(self.function.intrinsic(module, id), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
            && let Some(&pointer) = args.last()
        {
            match self.alloca_behind(pointer) {
                Some(alloca) => self.function.operands_mut(id)[Call::arg_position(0)] = alloca,
                None => self.remove(records),
            }
        }
    }

    fn turn_into(&mut self, op: Op, operands: &[Value]) {
        self.function[self.id].op = op;
        self.function.set_operands(self.id, operands);
    }

    fn before(&mut self) -> Cursor<'_> {
        Cursor::before(self.module, self.function, self.id)
    }

    /// Removes the call, if it has no result. The next instruction takes over its debug records.
    fn remove(&mut self, records: &mut Vec<(InstId, DebugRecord)>) {
        let (Some(next), Type::VOID) = (self.function.next(self.id), self.function[self.id].ty) else { return };
        let own = self.function.notes.debug_records.remove(&self.id).unwrap_or_default();
        records.extend(own.into_iter().rev().map(|record| (next, record)));
        self.function.remove(self.id);
    }

    fn call(&mut self, mut site: CallSite, new: NewCall) {
        let (module, table) = (self.module, &self.module.attrs);
        let mut operands = self.function.operands(self.id).to_vec();
        operands[Call::CALLEE] = module.declare(&new.name, new.signature, AttrListId::EMPTY).into();
        let after_args = Call::arg_position(site.arg_count as usize);
        operands.splice(after_args..after_args, new.added.iter().copied());
        if site.signature != new.signature {
            self.forget_hints(&mut site, new.intrinsic);
        }
        (site.signature, site.arg_count) = (new.signature, site.arg_count + new.added.len() as u32);
        if let Some(position) = new.dropped {
            let align = module.as_u64(operands.remove(Call::arg_position(position))).and_then(Align::from_bytes);
            let mut list = table.list(site.attrs).clone();
            if position < list.params.len() {
                list.params.remove(position);
            }
            (site.attrs, site.arg_count) = (table.add_list(list), site.arg_count - 1);
            for (&pointer, align) in new.aligned.iter().filter_map(|pointer| Some((pointer, align?))) {
                let align = Attribute::Int(AttrKind::Align, align.bytes());
                site.attrs = table.edit(site.attrs, AttrSlot::Param(pointer), |set| set.insert(align));
            }
        }
        let op = Op::Call(self.function.add_call_site(site));
        if new.intrinsic != Intrinsic::InitTrampoline || self.function[self.id].ty == Type::VOID {
            return self.turn_into(op, &operands);
        }
        // Before LLVM 3.0 it also gave the address to call.
        let signature = module.types.function(Type::PTR, &[Type::PTR], false);
        let adjust = module.declare_intrinsic(Intrinsic::AdjustTrampoline, &[], signature);
        let Some(&trampoline) = operands.get(Call::arg_position(0)) else { return };
        self.before().op(op, Type::VOID, &operands);
        let op = Op::Call(self.function.add_call_site(CallSite::plain(signature, 1)));
        self.turn_into(op, &[adjust.into(), trampoline]);
    }

    /// Drops the hints that LLVM drops when it changes a call's arguments, so that both upgrades give the same.
    fn forget_hints(&mut self, site: &mut CallSite, intrinsic: Intrinsic) {
        use Intrinsic::*;
        site.tail = TailKind::None;
        if !matches!(intrinsic, Memcpy | Memmove | Memset) {
            site.attrs = AttrListId::EMPTY;
        }
        if !matches!(intrinsic, MaskedLoad | MaskedStore | MaskedGather | MaskedScatter) {
            self.function.notes.retain_attachments(self.id, |kind, _| kind == MdKind::DBG);
        }
    }

    /// Since LLVM 22 a lifetime marker must name its `alloca` directly.
    fn alloca_behind(&self, pointer: Value) -> Option<Value> {
        let function = &*self.function;
        let source = |&id: &InstId| match (function[id].op, function.operands(id)) {
            (Op::Bitcast | Op::Gep(_), [source, indices @ ..]) if indices.iter().all(|&it| self.module.is_zero(it)) => {
                source.as_local()
            }
            _ => None,
        };
        let mut chain = std::iter::successors(pointer.as_local(), source).take(MOST_CASTS);
        chain.find(|&id| matches!(function[id].op, Op::Alloca(..))).map(Value::from)
    }

    /// The record for a call of `llvm.dbg.<name>`, unless it says nothing that a record can.
    fn debug_record(&self, name: &[u8], args: &[Value]) -> Option<DebugRecord> {
        let (module, table, notes) = (self.module, &self.module.metadata, &self.function.notes);
        let kind = if name == b"addr" { DebugRecordKind::Value } else { DebugRecordKind::from_name(name)? };
        let metadata = |&arg: &Value| match module.constant(arg) {
            Some(&Constant::Metadata(id)) => Some(id),
            _ => None,
        };
        // Before LLVM 6, `llvm.dbg.value` had an offset.
        let args: Vec<_> = args.iter().filter(|&&arg| !module.is_zero(arg)).map(metadata).collect::<Option<_>>()?;
        let operand = |id| DebugOperand::from_metadata(table, id);
        let (operand, variable, expression, assign) = match (kind, &args[..]) {
            (DebugRecordKind::Label, &[label]) => (DebugOperand::Empty, label, None, None),
            (DebugRecordKind::Assign, &[value, variable, expression, id, address, address_expression]) => {
                let assign = DebugAssign { id, address: operand(address)?, address_expression };
                (operand(value)?, variable, Some(expression), Some(Box::new(assign)))
            }
            (DebugRecordKind::Label | DebugRecordKind::Assign, _) => return None,
            (_, &[value, variable, expression]) => {
                let expression = if name == b"addr" { self.dereferenced(expression)? } else { expression };
                (operand(value)?, variable, Some(expression), None)
            }
            _ => return None,
        };
        let in_place = notes.debug_loc(self.id).map(|location| table.add_node(location.to_node()));
        let location = in_place.or_else(|| notes.attachment(self.id, MdKind::DBG))?;
        let are_nodes = [variable].into_iter().chain(expression).all(|id| table.node(id).is_some());
        are_nodes.then_some(DebugRecord { kind, operand, variable, expression, assign, location })
    }

    fn dereferenced(&self, expression: MdId) -> Option<MdId> {
        let table = &self.module.metadata;
        let mut elements = table.node(expression).filter(|node| node.kind == NodeKind::Expression)?.fields.to_vec();
        let operation = |name: &str| dwarf::OPERATIONS.value(name.as_bytes()).map(Field::Int);
        // A fragment stays last.
        let fragment =
            elements.len().checked_sub(3).filter(|&at| Some(elements[at]) == operation("DW_OP_LLVM_fragment"));
        elements.insert(fragment.unwrap_or(elements.len()), operation("DW_OP_deref")?);
        Some(table.add_node(Node::new(NodeKind::Expression, false, &elements)))
    }
}
