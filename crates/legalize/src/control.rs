//! Control flow: phis, switches, and the loops and branches that some expansions need.
//!
//! An expansion emits its terminators in the middle of a block. The block is cut at all of them in one pass at the end,
//! since cutting it each time would move the same instructions again and again.

use ir::view::Phi;
use ir::{ApInt, BlockId, Builder, Flags, Function, InstId, IntPredicate, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::rewriter::{NOTHING, Rewriter, Values};
use crate::shape::Shape;

/// Gives a block of its own to each edge on which a phi takes the outputs of the `callbr` that the edge leaves. They can be
/// taken apart only there.
pub fn split_assembly_edges(f: &mut Function, illegal: &[InstId]) {
    for &phi in illegal {
        let (Op::Phi, Some(block)) = (f[phi].op, f.block_of(phi)) else { continue };
        for (value, from) in Vec::from_iter(f.incoming(phi)) {
            let Some(statement) =
                value.as_local().filter(|&id| matches!(f[id].op, Op::CallBr(_)) && f.last(from) == Some(id))
            else {
                continue;
            };
            let Some(edge) = f.operands(statement).iter().position(|&operand| operand == block.into()) else {
                continue;
            };
            let middle = f.append_block();
            f.append(middle, Op::Br, Flags::empty(), Type::VOID, &[block.into()]);
            f.operands_mut(statement)[edge] = middle.into();
            for phi in Vec::from_iter(f.phis(block)) {
                if let Some(entry) = f.as_phi(phi).and_then(|phi| phi.entry_from(from)) {
                    f.operands_mut(phi)[Phi::block_position(entry)] = middle.into();
                }
            }
        }
    }
}

impl Rewriter<'_> {
    /// The block that the cursor will be in once blocks are cut.
    fn piece(&self) -> BlockId {
        let block = self.block_of(self.cursor());
        self.tables().last_pieces.get(&block).copied().unwrap_or(block)
    }

    fn block_of(&self, id: InstId) -> BlockId {
        self.f().block_of(id).expect("an instruction in a block")
    }

    fn terminator(&self, block: BlockId) -> InstId {
        self.f().last(block).expect("a block has a terminator")
    }

    /// Ends the piece at the cursor with a branch, and goes on in `next`.
    fn end_piece(&self, op: Op, operands: &[Value], next: BlockId) {
        let branch = self.insert(op, Flags::empty(), Type::VOID, operands).as_local().expect("an instruction");
        let (block, mut tables) = (self.block_of(branch), self.tables());
        tables.cuts.insert(branch, next);
        tables.last_pieces.insert(block, next);
        tables.expanded.clear();
    }

    /// A phi for each part of a type, with no operands yet.
    fn open_phi(&self, ty: Type) -> Value {
        let phi = |ty| self.insert(Op::Phi, Flags::empty(), ty, &[]);
        self.join(ty, &self.part_types(ty).into_iter().map(phi).collect::<Values>())
    }

    fn close_phi(&self, phi: Value, incoming: &[(Values, BlockId)]) {
        for (index, part) in self.parts(phi).into_iter().enumerate() {
            let operands: Values = incoming.iter().flat_map(|(parts, block)| [parts[index], (*block).into()]).collect();
            self.f_mut().set_operands(part.as_local().expect("a phi"), &operands);
        }
    }

    /// Runs `step` on the state until it gives `true` beside the next state, and yields that state.
    pub fn repeat_until<const N: usize>(
        &self,
        initial: [Value; N],
        step: impl FnOnce([Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let (first, before) = (initial.map(|value| self.parts(value)), self.piece());
        let [head, after] = [(); 2].map(|()| self.f_mut().create_block());
        self.end_piece(Op::Br, &[head.into()], head);
        let state = initial.map(|value| self.open_phi(self.ty(value)));
        let (next, done) = step(state);
        for ((phi, first), next) in state.into_iter().zip(first).zip(next) {
            self.close_phi(phi, &[(first, before), (self.parts(next), self.piece())]);
        }
        self.end_piece(Op::CondBr, &[done, after.into(), head.into()], after);
        next
    }

    /// Runs `body` only if `condition` holds, and yields its value or else `otherwise`.
    pub fn when(&self, condition: Value, otherwise: Value, body: impl FnOnce() -> Value) -> Value {
        if condition.is_constant() {
            return if condition == Value::TRUE { body() } else { otherwise };
        }
        let skipped = (self.parts(otherwise), self.piece());
        let [taken, after] = [(); 2].map(|()| self.f_mut().create_block());
        self.end_piece(Op::CondBr, &[condition, taken.into(), after.into()], taken);
        let value = body();
        let computed = (self.parts(value), self.piece());
        self.end_piece(Op::Br, &[after.into()], after);
        if value == otherwise {
            return value;
        }
        let phi = self.open_phi(self.ty(value));
        self.close_phi(phi, &[skipped, computed]);
        phi
    }

    /// Moves the cursor to where the result of a call can be used: for an `invoke`, a new block on its normal edge.
    pub fn move_after_call(&self, call: InstId) {
        let (op, block) = (self.f()[call].op, self.block_of(call));
        if let Op::Invoke(_) = op {
            let mut f = self.f_mut();
            let (edge, position) = (f.create_block(), f.operands(call).len() - 2);
            let normal = std::mem::replace(&mut f.operands_mut(call)[position], edge.into());
            let branch = f.append(edge, Op::Br, Flags::empty(), Type::VOID, &[normal]);
            self.tables().edge_blocks.insert(block, edge);
            self.move_before(branch);
        } else if let Op::CallBr(_) = op {
            self.refuse(Type::VOID, "a callbr whose outputs are not of the machine's own types");
        }
    }

    /// The block that now holds the end of the edge from `from` to `to`, before blocks are cut.
    fn edge_source(&self, from: BlockId, to: BlockId) -> BlockId {
        let edge = self.tables().edge_blocks.get(&from).copied();
        edge.filter(|&edge| self.f().as_jump(self.terminator(edge)) == Some(to)).unwrap_or(from)
    }

    /// Replaces a phi of the input. [`Self::complete_phis`] gives it operands.
    pub fn phi(&self, id: InstId, ty: Type) -> Value {
        let block = self.block_of(id);
        if self.shape(ty) != Shape::InMemory {
            let phi = self.open_phi(ty);
            self.tables().phis.push((id, block, phi));
            return phi;
        }
        // Predecessors write to a slot of their own, since another phi may still need this one's old value.
        let arriving = self.slot(ty);
        self.tables().phis.push((id, block, arriving));
        let is_head = |&id: &InstId| matches!(self.f()[id].op, Op::Phi | Op::LandingPad(_));
        let body = std::iter::successors(Some(id), |&id| self.f().next(id)).find(|id| !is_head(id));
        self.move_before(body.expect("a block has a terminator"));
        self.load_unaligned(ty, arriving)
    }

    pub fn complete_phis(&self) {
        let phis = std::mem::take(&mut self.tables().phis);
        for &(id, block, phi) in &phis {
            self.current.set(Some(id));
            let in_memory = self.shape(self.f()[id].ty) == Shape::InMemory;
            let mut by_block = FxHashMap::default();
            let mut incoming = Vec::new();
            let edges = Vec::from_iter(self.f().incoming(id));
            for (value, from) in edges {
                let parts = by_block.entry(from).or_insert_with(|| {
                    self.move_to_edge(from, block, value);
                    if in_memory {
                        self.store_unaligned(self.operand(value), phi);
                        return Values::new();
                    }
                    self.parts(self.operand(value))
                });
                incoming.push((parts.clone(), from));
            }
            if !in_memory {
                self.close_phi(phi, &incoming);
            }
        }
        self.tables().phis = phis;
    }

    /// Moves the cursor to the last place on an edge, where `value` can be taken apart.
    fn move_to_edge(&self, from: BlockId, to: BlockId, value: Value) {
        let terminator = self.terminator(self.edge_source(from, to));
        self.move_before(terminator);
        if !value.is_constant() && self.operand(value) == terminator.into() && self.ty(value).is_struct() {
            self.move_after_call(terminator);
        }
    }

    /// Cuts blocks at the terminators inside them, and tells phis where their edges now come from.
    pub fn cut_blocks(&self) {
        if self.tables().cuts.is_empty() && self.tables().edge_blocks.is_empty() {
            return;
        }
        let blocks = std::mem::take(&mut self.f_mut().block_order);
        for &block in &blocks {
            let phis = Vec::from_iter(self.f().phis(block));
            for phi in phis {
                let edges = Vec::from_iter(self.f().incoming(phi));
                for (index, (_, from)) in edges.into_iter().enumerate() {
                    let source = self.edge_source(from, block);
                    let piece = self.tables().last_pieces.get(&source).copied().unwrap_or(source);
                    self.f_mut().operands_mut(phi)[Phi::block_position(index)] = piece.into();
                }
            }
        }
        for &block in &blocks {
            let edge = self.tables().edge_blocks.get(&block).copied();
            self.cut(block);
            if let Some(edge) = edge {
                self.cut(edge);
            }
        }
    }

    fn cut(&self, block: BlockId) {
        let (mut f, tables) = (self.f_mut(), self.tables());
        f.block_order.push(block);
        if !tables.last_pieces.contains_key(&block) {
            return;
        }
        let (is_entry, mut piece) = (block == f.entry(), block);
        for id in Vec::from_iter(f.insts(block)) {
            if piece != block {
                f.remove(id);
                // A slot of fixed size is static only while it is in the entry block.
                if is_entry && matches!(f[id].op, Op::Alloca(..)) && f.operand(id, 0).is_constant() {
                    let first = f.first(block);
                    f.insert(id, block, first);
                } else {
                    f.insert(id, piece, None);
                }
            }
            if let Some(&next) = tables.cuts.get(&id) {
                f.block_order.push(next);
                piece = next;
            }
        }
    }

    /// Turns a switch on an illegal integer into one on a legal key, with the same edges.
    pub fn switch(&self, operands: &[Value]) -> Value {
        let (value, word) = (operands[0], self.subset.word);
        let cases: Vec<ApInt> = operands[2..].iter().step_by(2).filter_map(|&case| self.module.as_int(case)).collect();
        let fits_word = |case: &ApInt| case.signed_bits() <= self.subset.word_bits;
        let (key, numbers): (Value, Vec<i64>) = if cases.iter().all(fits_word) {
            let numbers: Vec<i64> = cases.iter().filter_map(ApInt::to_i64).collect();
            let mut key = self.sext(value, if self.width(value) < 32 { Type::I32 } else { word });
            if self.width(value) > self.subset.word_bits {
                let taken = FxHashSet::from_iter(&numbers);
                let unused = (0..).find(|number| !taken.contains(number)).unwrap_or(0);
                let fits = self.icmp(IntPredicate::Eq, self.sext(key, self.ty(value)), value);
                key = self.select(fits, key, self.word(unused));
            }
            (key, numbers)
        } else {
            let number = |key, (case, number): (&ApInt, i64)| {
                self.select(self.icmp(IntPredicate::Eq, value, self.module.ap_int(case.clone())), self.i32(number), key)
            };
            (cases.iter().zip(0..).fold(self.i32(-1), number), (0..cases.len() as i64).collect())
        };
        let mut operands = operands.to_vec();
        operands[0] = key;
        for (case, number) in operands[2..].iter_mut().step_by(2).zip(numbers) {
            *case = self.like(key, number);
        }
        self.insert(Op::Switch, Flags::empty(), Type::VOID, &operands);
        NOTHING
    }
}
