//! Builds a rule's result.
//!
//! All values in a pattern are vectors of one length or all are scalars, except that the condition of a `select`
//! between vectors may be a scalar. So each node is built with a word on which of the two it is to be.

use ir::{ApInt, Builder, Flags, Op, Type, Value};
use rules::{Kind, NodeId, Op as Word, Shape, flag};
use smallvec::SmallVec;

use super::attempt::Attempt;
use super::view;

/// The instructions built so far, so that one that the result names twice is built once.
type Built = SmallVec<[(NodeId, bool, Value); 4]>;

impl Attempt<'_, '_, '_, '_> {
    /// Whether the IR can say what a node of the result does.
    pub(super) fn can_build(&mut self, id: NodeId, is_vector: bool) -> bool {
        let node = self.node(id);
        match node.kind {
            Kind::Input | Kind::Match(..) => self.c.ed.ty(self.value(id)).is_vector() == is_vector,
            Kind::Poison => true,
            Kind::Build(word, ..) => {
                let (condition, operands) = node.operands().split_at(usize::from(word == Word::Select));
                condition.iter().all(|&id| self.can_build(id, false) || self.can_build(id, is_vector))
                    && operands.iter().all(|&operand| self.can_build(operand, is_vector))
                    && (word.shape() != Shape::Compare || self.is_uniform(node.args[2]))
            }
            _ if self.scalar(id).is_ptr() => self.is_uniform(id) && self.evaluate(id).is_zero(),
            _ => is_vector || self.is_uniform(id),
        }
    }

    fn is_uniform(&mut self, id: NodeId) -> bool {
        self.lanes == 1 || self.in_each_lane(id).windows(2).all(|pair| pair[0] == pair[1])
    }

    fn in_each_lane(&mut self, id: NodeId) -> Vec<ApInt> {
        let lanes = 0..self.lanes;
        let in_lane = |lane| {
            self.lane = lane;
            self.evaluate(id)
        };
        lanes.map(in_lane).collect()
    }

    pub(super) fn build_result(&mut self) -> Value {
        self.build(self.entry.result, self.root.is_vector(), &mut Built::new())
    }

    fn ty(&self, id: NodeId, is_vector: bool) -> Type {
        if is_vector { self.c.module.types.with_scalar(self.root, self.scalar(id)) } else { self.scalar(id) }
    }

    fn build(&mut self, id: NodeId, is_vector: bool, built: &mut Built) -> Value {
        let (module, node, ty) = (self.c.module, self.node(id), self.ty(id, is_vector));
        let scalar = self.scalar(id);
        let number = |bits: ApInt| match scalar {
            _ if scalar.is_int() => module.ap_int(bits),
            _ if scalar.is_float() => module.float(scalar, bits.low_u128()),
            _ => module.zero(scalar),
        };
        match node.kind {
            Kind::Input | Kind::Match(..) => self.value(id),
            Kind::Poison => module.poison(ty),
            Kind::Build(word, flags, optional) => {
                if let Some(&(.., value)) = built.iter().find(|entry| (entry.0, entry.1) == (id, is_vector)) {
                    return value;
                }
                let mut operands = SmallVec::<[Value; 4]>::new();
                for &operand in node.operands() {
                    let is_scalar = word == Word::Select && operands.is_empty() && self.can_build(operand, false);
                    operands.push(self.build(operand, is_vector && !is_scalar, built));
                }
                let value = self.instruction(id, word, flags | optional & self.offered_flags(), ty, operands);
                built.push((id, is_vector, value));
                value
            }
            _ if is_vector && self.lanes > 1 => {
                module.aggregate(ty, &self.in_each_lane(id).into_iter().map(number).collect::<Vec<_>>())
            }
            _ => module.splat(ty, number(self.evaluate(id))),
        }
    }

    /// The flags that are on every instruction of the pattern that marks them with `?`.
    fn offered_flags(&self) -> u16 {
        (0..).zip(self.nodes).fold(u16::MAX, |offered, (id, node)| match node.kind {
            Kind::Match(_, _, optional @ 1..) => offered & (view::flags(self.c.ed, self.value(id)) | !optional),
            _ => offered,
        })
    }

    /// The fast-math flags that a new instruction inherits with no word from the rule.
    ///
    /// Those that only permit rewrites pass on if all the arithmetic of the pattern has them. `nsz` passes from root to
    /// root, unless the new one could make more of the sign of a zero operand than the sign of a zero.
    fn licences(&self, id: NodeId, word: Word) -> Flags {
        let flags_of = |id| self.value(id).as_local().map_or(Flags::empty(), |id| self.c.ed[id].flags);
        let is_arithmetic = |node: &rules::Node| match node.kind {
            Kind::Match(word, ..) => {
                matches!(word.shape(), Shape::Float(_)) && !matches!(word, Word::FNeg | Word::FAbs)
            }
            _ => false,
        };
        let mut licences = flags_of(0) & (Flags::REASSOC | Flags::ARCP | Flags::CONTRACT | Flags::AFN);
        for (id, _) in (0..).zip(self.nodes).filter(|(_, node)| is_arithmetic(node)) {
            licences &= flags_of(id);
        }
        if id == self.entry.result && !matches!(word, Word::FDiv | Word::CopySign) {
            licences |= flags_of(0) & Flags::NSZ;
        }
        licences
    }

    fn instruction(&mut self, id: NodeId, word: Word, flags: u16, ty: Type, mut args: SmallVec<[Value; 4]>) -> Value {
        let op = match word {
            _ if word.is_half() => return view::build_half(self.c.builder(), word, ty, &args),
            Word::ZResize => return self.c.builder().resize(Op::ZExt, args[0], ty),
            Word::SResize => return self.c.builder().resize(Op::SExt, args[0], ty),
            Word::ICmp | Word::FCmp => {
                match view::comparison(word, self.evaluate(self.node(id).args[2]).low_u64() as u8) {
                    Ok(op) => Some(op),
                    Err(answer) => return self.c.module.int(ty, answer.into()),
                }
            }
            _ => view::opcode(word),
        };
        let is_plain_choice = word == Word::Select && !self.scalar(id).is_float();
        let flags = if is_plain_choice { 0 } else { flags };
        let licences =
            if word.flags() & flag::NSZ == 0 || is_plain_choice { Flags::empty() } else { self.licences(id, word) };
        if let Some(op) = op {
            return self.c.builder().emit(op, view::ir_flags(flags) | licences, ty, &args);
        }
        if matches!(word, Word::Abs | Word::Ctlz | Word::Cttz) {
            args.push(Value::bool(flags != 0));
        }
        let overloads = [ty, self.c.ed.ty(args[0])];
        let overloads = &overloads[..1 + usize::from(word.shape() == Shape::ThreeWay)];
        let first_new = self.c.ed.inst_capacity();
        let call =
            self.c.builder().intrinsic(view::intrinsic(word).expect("the word is an intrinsic"), overloads, ty, &args);
        if let Some(call) = call.as_local()
            && self.c.ed.inst_capacity() > first_new
        {
            self.c.ed.set_flags(call, view::ir_flags(flags & !flag::NSW) | licences);
        }
        call
    }
}
