//! What some instructions cost, by having the back end select them.
//!
//! They are copied to the middle block of a function of three. The first block makes their operands out of nothing, and
//! the last uses their results, so that the back end sees all that it would in their own place and can fold as much.

use ir::{Access, Align, AttrSetId, BlockId, Flags, Function, Id, InstId, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Editor;

/// How many instructions deep an operand is copied, where it may matter how it was made.
const MAX_DEPTH: u32 = 3;

#[derive(Default)]
pub struct Pricer {
    sample: Function,
    copies: FxHashMap<InstId, Value>,
    /// Inlining and macros make the same code again and again.
    known: FxHashMap<Key, Option<u32>>,
}

/// All that the price of a sample depends on: the function's attributes, each instruction, and all their operands.
type Key = (AttrSetId, Vec<(Op, Flags, Type)>, Vec<Value>);

/// Instructions in their order, without terminators.
#[derive(Clone, Copy, Default)]
pub struct Code<'a> {
    pub priced: &'a [InstId],
    /// Those that follow, and only show what becomes of the results.
    pub after: &'a [InstId],
    /// Whether the priced ones are the body of a loop, so that their constants are at hand.
    pub is_loop: bool,
}

impl Pricer {
    pub fn time(&mut self, ed: &Editor<'_>, code: Code<'_>) -> Option<u32> {
        let params: SmallVec<[Type; 8]> = ed.params().map(|param| ed[param].ty).collect();
        self.sample.reset(ed.id, &params);
        self.copies.clear();
        let [first, middle, last] = [(); 3].map(|()| self.sample.append_block());
        for (insts, block) in [(code.priced, middle), (code.after, last)] {
            for &id in insts {
                let copy = match ed[id].op {
                    Op::Phi => self.sample.append(block, Op::Phi, Flags::empty(), ed[id].ty, &[]).into(),
                    _ => self.copy(ed, id, block, MAX_DEPTH),
                };
                self.copies.insert(id, copy);
            }
        }
        let all = || code.priced.iter().chain(code.after).copied();
        for phi in all().filter(|&id| ed[id].op == Op::Phi) {
            self.fill_phi(ed, phi, [first, middle]);
        }
        for id in all().filter(|&id| ed[id].ty != Type::VOID) {
            let is_listed = |user: InstId| self.copies.get(&user).is_some_and(|&copy| !self.is_in(copy, first));
            if ed.use_count(id) == 0 || !ed.users(id).all(is_listed) {
                let sink = Op::Store(Access::plain(Align::default()));
                self.sample.append(last, sink, Flags::VOLATILE, Type::VOID, &[self.copies[&id], Value::NULL]);
            }
        }

        let goes_on = if code.is_loop { self.unknown(Type::I1) } else { Value::FALSE };
        let (ending, targets) = match code.is_loop {
            true => (Op::CondBr, &[goes_on, middle.into(), last.into()][..]),
            false => (Op::Br, &[last.into()][..]),
        };
        self.sample.append(first, Op::Br, Flags::empty(), Type::VOID, &[middle.into()]);
        self.sample.append(middle, ending, Flags::empty(), Type::VOID, targets);
        self.sample.append(last, Op::Unreachable, Flags::empty(), Type::VOID, &[]);

        // Operands are numbered from the first instruction, whatever the number of parameters.
        let sample = &self.sample;
        let relative =
            |&value: &Value| value.as_local().map_or(value, |id| InstId::new(id.index() - params.len()).into());
        let insts = sample.all_insts().map(|id| (sample[id].op, sample[id].flags, sample[id].ty)).collect();
        let mut operands = Vec::new();
        for id in sample.all_insts() {
            operands.extend([id.into()].iter().chain(sample.operands(id)).map(relative));
        }
        let (machine, attrs) = (ed.machine?, ed.module.attrs.list(ed.own_attrs()).function);
        *self.known.entry((attrs, insts, operands)).or_insert_with(|| machine.time(ed.module, &mut self.sample))
    }

    fn is_in(&self, value: Value, block: BlockId) -> bool {
        value.as_local().and_then(|id| self.sample.block_of(id)) == Some(block)
    }

    fn copy(&mut self, ed: &Editor<'_>, id: InstId, block: BlockId, depth: u32) -> Value {
        let operands: SmallVec<[_; 4]> = ed.operands(id).iter().map(|&it| self.operand(ed, it, depth)).collect();
        let op = match ed[id].op {
            Op::Call(site) => Op::Call(self.sample.add_call_site(ed.call_site(site).clone())),
            op => op,
        };
        self.sample.append(block, op, ed[id].flags, ed[id].ty, &operands).into()
    }

    fn operand(&mut self, ed: &Editor<'_>, value: Value, depth: u32) -> Value {
        let Some((id, op)) = ed.def(value) else { return value };
        if let Some(&copy) = self.copies.get(&id) {
            return copy;
        }
        // A vector that repeats one value, and a value that was narrow, make some operations cheaper.
        let copy = match op {
            Op::ShuffleVector | Op::InsertElement | Op::ZExt | Op::SExt if depth > 0 => {
                self.copy(ed, id, self.sample.entry(), depth - 1)
            }
            _ => self.unknown(ed[id].ty),
        };
        self.copies.insert(id, copy);
        copy
    }

    fn unknown(&mut self, ty: Type) -> Value {
        let load = Op::Load(Access::plain(Align::default()));
        self.sample.append(self.sample.entry(), load, Flags::VOLATILE, ty, &[Value::NULL]).into()
    }

    /// Only a loop of one block has phis among what is priced.
    fn fill_phi(&mut self, ed: &Editor<'_>, phi: InstId, [first, middle]: [BlockId; 2]) {
        let start = self.unknown(ed[phi].ty);
        let next = self.operand(ed, ed.incoming_value(phi, ed.block(phi)), 0);
        let copy = self.copies[&phi].as_local().expect("a phi is copied to a phi");
        self.sample.set_operands(copy, &[start, first.into(), next, middle.into()]);
    }
}
