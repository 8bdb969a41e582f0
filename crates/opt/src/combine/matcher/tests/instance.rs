//! Random functions that have the shape of a rule's pattern, and a fair chance of meeting its conditions.

use fastrand::Rng;
use ir::{ApInt, DataLayout, Flags, Float, Function, FunctionHeader, Global, GlobalKind, InstId};
use ir::{Builder, Id, IntPredicate, Intrinsic, Module, Op, Type, Value};
use rules::{Class, Kind, NodeId, Op as Word, Rule, Shape, flag};

use crate::combine::matcher::attempt::Attempt;
use crate::combine::matcher::{BUILT_IN, view};
use crate::combine::{Combine, Combiner, Reach};
use crate::{Editor, EditorState};

const WIDTHS: [u32; 20] = [1, 2, 2, 3, 3, 4, 4, 4, 5, 8, 8, 8, 16, 16, 24, 32, 64, 65, 128, 200];
const FLOATS: [Type; 7] =
    [Type::HALF, Type::BFLOAT, Type::FLOAT, Type::FLOAT, Type::DOUBLE, Type::DOUBLE, Type::DOUBLE];

pub fn module() -> Module {
    let mut module = Module::default();
    module.types.set_data_layout(DataLayout::parse(b"e-n8:16:32:64").unwrap());
    let signature = module.types.function(Type::VOID, &[], false);
    module.add_global(Global::new(
        "f".into(),
        signature,
        GlobalKind::Function(FunctionHeader { has_body: true, ..FunctionHeader::default() }),
    ));
    module
}

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// A constant that is likely to be on some edge. One scalar in `rarity` or so is poison.
pub fn random_constant(module: &Module, rng: &mut Rng, ty: Type, rarity: usize) -> Value {
    if let Some(vector) = module.types.as_vector(ty) {
        let lanes: Vec<_> = (0..vector.lanes).map(|_| random_constant(module, rng, vector.element, rarity)).collect();
        return module.aggregate(ty, &lanes);
    }
    if rng.usize(..rarity) == 0 {
        return module.poison(ty);
    }
    if let Some(format) = ty.float_format() {
        let magnitude = pick(rng, &[0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 0.1, 1e-42, 257.0, 1e30, f64::INFINITY, f64::NAN]);
        return module.float(ty, Float::from_f64(magnitude).convert(format).0.with_sign(rng.bool()).bits);
    }
    let Some(width) = ty.int_width() else { return module.zero(ty) };
    let bit = ApInt::one_bit(width, rng.u32(..width));
    let number = match rng.u32(..8) {
        0 | 1 => ApInt::from_u64(width, rng.u64(..=u64::from(width))),
        2 | 3 => bit,
        4 => bit.sub(&ApInt::one(width)),
        5 => bit.neg(),
        6 => ApInt::from_i64(width, rng.i64(-2..=2)),
        _ => ApInt::from_i128(width, rng.i128(..)),
    };
    module.ap_int(number)
}

pub struct Instance<'m> {
    pub ed: Editor<'m>,
    pub root: InstId,
}

impl<'m> Instance<'m> {
    /// `index` is the rule's position in the table. Some draws of types do not suit the rule.
    pub fn new(
        module: &'m mut Module,
        rng: &mut Rng,
        combine: &mut Combine,
        index: usize,
        rule: &Rule,
    ) -> Option<Self> {
        let scalar = |&class: &Class| match class {
            Class::Fixed(bits) => Type::int(bits.into()),
            Class::Float => pick(rng, &FLOATS),
            _ => Type::int(pick(rng, &WIDTHS)),
        };
        let scalars: Vec<Type> = rule.types.iter().map(scalar).collect();
        let width = |ty: u8| module.types.scalar_bits(scalars[usize::from(ty)]).unwrap();
        if !rule.constraints.iter().all(|constraint| constraint.holds(width)) {
            return None;
        }
        // A mixture is valid only where the scalars are the conditions of selects.
        let (is_vector, is_mixed) = pick(rng, &[(false, false), (false, false), (true, false), (true, true)]);
        let lift = |&ty: &Type| if is_vector && (!is_mixed || rng.bool()) { module.types.vector(2, ty) } else { ty };
        let types: Vec<Type> = scalars.iter().map(lift).collect();

        let pattern = &rule.nodes[..rule.pattern_size];
        let inputs = pattern.iter().filter(|node| node.kind == Kind::Input);
        let params: Vec<Type> = inputs.map(|node| types[usize::from(node.ty)]).collect();
        let id = ir::GlobalId::new(0);
        module.global_mut(id).value_type = module.types.function(types[0], &params, false);
        let mut f = Function::default();
        f.reset(id, &params);
        let block = f.append_block();
        let ret = f.append(block, Op::Ret, Flags::empty(), Type::VOID, &[module.poison(types[0])]);

        let mut ed = Editor::open(module, f, EditorState::default());
        let values = vec![None; pattern.len()];
        let mut builder =
            Generator { c: combine.start(&mut ed, Reach::Far), rng, rule, types, values, inputs: Vec::new() };
        let root = builder.node(0);
        builder.c.ed.set_operand(ret, 0, root);
        if (is_mixed && ir::verify::function(module, builder.c.ed).is_err()) || !builder.solve_equations(index) {
            return None;
        }
        builder.turn_round();
        Some(Self { root: root.as_local()?, ed })
    }
}

struct Generator<'a, 'm> {
    c: Combiner<'a, 'm>,
    rng: &'a mut Rng,
    rule: &'a Rule,
    types: Vec<Type>,
    values: Vec<Option<Value>>,
    inputs: Vec<Value>,
}

impl Generator<'_, '_> {
    fn emit(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        self.c.ed.insert_before(self.c.at, op, flags, ty, operands).into()
    }

    fn constant(&mut self, ty: Type) -> Value {
        let (module, scalar) = (self.c.module, self.c.module.types.scalar(ty));
        match self.rng.u32(..3) {
            0 if ty.is_vector() => random_constant(module, self.rng, ty, 4),
            _ => module.splat(ty, random_constant(module, self.rng, scalar, usize::MAX)),
        }
    }

    fn node(&mut self, id: NodeId) -> Value {
        if let Some(value) = self.values[usize::from(id)] {
            return value;
        }
        let node = self.rule.node(id);
        let ty = self.types[usize::from(node.ty)];
        let value = match node.kind {
            Kind::Input => self.input(id, ty),
            Kind::Match(word, flags, _) => self.instruction(id, word, flags, ty),
            Kind::Poison => self.c.module.poison(ty),
            _ => self.constant(ty),
        };
        self.values[usize::from(id)] = Some(value);
        value
    }

    /// A parameter, perhaps under an instruction that lets the analyses know something.
    fn input(&mut self, id: NodeId, ty: Type) -> Value {
        let earlier = self.rule.nodes[..usize::from(id)].iter().filter(|node| node.kind == Kind::Input).count();
        let param: Value = InstId::new(earlier).into();
        let (constant, none) = (self.constant(ty), Flags::empty());
        let related = self.inputs.iter().copied().find(|&other| self.c.ed.ty(other) == ty).unwrap_or(param);
        let input = match self.rng.u32(..if self.rule.guard.is_some() { 14 } else { 100 }) {
            0 => self.emit(Op::Freeze, none, ty, &[param]),
            1 if self.c.module.types.scalar(ty).is_float() => self.emit(Op::FNeg, Flags::NNAN, ty, &[param]),
            2..=4 if self.c.module.types.scalar(ty).is_float() => {
                let is_less = self.c.builder().fcmp(ir::FloatPredicate::Olt, param, constant);
                let other = self.constant(ty);
                self.emit(Op::Select, none, ty, &[is_less, constant, other])
            }
            _ if self.c.module.types.scalar(ty).is_float() => param,
            1..=3 => self.emit(Op::And, none, ty, &[param, constant]),
            4 => self.emit(Op::Or, none, ty, &[param, constant]),
            5 => self.emit(Op::AShr, none, ty, &[param, constant]),
            6 => self.emit(Op::Sub, none, ty, &[constant, param]),
            7 => {
                let [one, amount] = [self.c.module.int(ty, 1), self.emit(Op::Freeze, none, ty, &[param])];
                self.emit(Op::Shl, none, ty, &[one, amount])
            }
            8 => self.emit(Op::Xor, none, ty, &[related, self.c.module.int(ty, -1)]),
            9 => {
                let op = pick(self.rng, &[Op::And, Op::Or]);
                self.emit(op, none, ty, &[related, param])
            }
            10 => constant,
            _ => param,
        };
        self.inputs.push(input);
        input
    }

    fn instruction(&mut self, id: NodeId, word: Word, mut flags: u16, ty: Type) -> Value {
        let node = self.rule.node(id);
        let mut args: Vec<Value> = node.operands().iter().map(|&operand| self.node(operand)).collect();
        let takes_flags = word != Word::Select || self.c.module.types.scalar(ty).is_float();
        if takes_flags && self.rng.bool() {
            flags |= self.rng.u16(..) & word.flags() & !flag::NSZ;
        }
        if word.is_half() {
            return self.half(word, ty, &args);
        }
        if let Some(intrinsic) = view::intrinsic(word) {
            let overloads = [ty, self.c.ed.ty(args[0])];
            let overloads = &overloads[..1 + usize::from(word.shape() == Shape::ThreeWay)];
            if matches!(intrinsic, Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz) {
                args.push(Value::bool(std::mem::take(&mut flags) != 0));
            }
            let call = self.c.ed.call_intrinsic(self.c.at, intrinsic, overloads, ty, &args);
            self.c.ed.set_flags(call, view::ir_flags(flags));
            return call.into();
        }
        let op = view::opcode(word).unwrap_or_else(|| {
            let Kind::Predicate(set) = self.rule.node(node.args[2]).kind else { unreachable!("it is a comparison") };
            let codes: Vec<u8> = (0..16).filter(|code| set >> code & 1 != 0).collect();
            comparison(word, pick(self.rng, &codes))
        });
        let value = self.emit(op, view::ir_flags(flags), ty, &args);
        if word.shape() == Shape::Compare {
            self.values[usize::from(node.args[2])] = Some(value);
        }
        value
    }

    /// One field of a `with.overflow` call, which for a result may be of either signedness.
    fn half(&mut self, word: Word, ty: Type, args: &[Value]) -> Value {
        let calls = Vec::from_iter(view::HALVES.into_iter().filter(|(_, halves)| halves.contains(&word)));
        let ((intrinsic, [_, overflow]), types) = (pick(self.rng, &calls), &self.c.module.types);
        let number = self.c.ed.ty(args[0]);
        let pair = types.structure(&[number, types.with_scalar(number, Type::I1)], false);
        let call = self.c.ed.call_intrinsic(self.c.at, intrinsic, &[number], pair, args);
        let field = self.c.module.int(Type::I32, (word == overflow).into());
        self.emit(Op::ExtractValue, Flags::empty(), ty, &[call.into(), field])
    }

    /// Gives each constant and predicate that the pattern computes the value that it must have, if it can.
    fn solve_equations(&mut self, index: usize) -> bool {
        let number = BUILT_IN.variants.iter().position(|variant| usize::from(variant.rule) == index).unwrap();
        let variant = &BUILT_IN.variants[number];
        let (module, rule) = (self.c.module, self.rule);
        for &(unknown, expression) in &rule.equations {
            for (&position, value) in BUILT_IN.positions[variant.positions as usize..].iter().zip(&self.values) {
                let Some(value) = *value else { return false };
                self.c.positions.0[usize::from(position)].value = value;
            }
            let is_readable = |(node, value): (&rules::Node, &Option<Value>)| {
                node.kind != Kind::Constant || view::head(self.c.ed, value.unwrap()) == rules::table::CONSTANT
            };
            if !rule.nodes.iter().zip(&self.values).all(is_readable) {
                return false;
            }
            let mut attempt = Attempt::new(&mut self.c, &BUILT_IN, number as u16);
            if !attempt.settle_types() {
                return false;
            }
            let mut lanes = [0, 1].map(|lane| {
                attempt.lane = lane;
                attempt.evaluate(expression)
            });
            let user = rule.nodes.iter().position(|node| node.arguments().contains(&unknown)).unwrap();
            let (Some(instruction), Kind::Match(word, ..)) =
                (self.values[user].and_then(Value::as_local), rule.nodes[user].kind)
            else {
                return false;
            };
            if matches!(rule.node(unknown).kind, Kind::Predicate(_)) {
                self.c.ed.set_op(instruction, comparison(word, lanes[0].low_u64() as u8));
                continue;
            }
            let ty = self.types[usize::from(rule.node(unknown).ty)];
            let scalar = module.types.scalar(ty);
            let number = |bits: &mut ApInt| match scalar.is_float() {
                true => module.float(scalar, bits.low_u128()),
                false => module.ap_int(bits.clone()),
            };
            let mut lanes = lanes.each_mut().map(number);
            if self.rng.u32(..4) == 0 {
                lanes[1] = module.poison(scalar);
            }
            let value = if ty.is_vector() { module.aggregate(ty, &lanes) } else { lanes[0] };
            let operand = rule.nodes[user].args.iter().position(|&arg| arg == unknown).unwrap();
            let reader = reader(self.c.ed, instruction, word);
            self.c.ed.set_operand(reader, operand + usize::from(word.is_intrinsic()), value);
            self.values[usize::from(unknown)] = Some(value);
        }
        true
    }

    /// Exchanges some operands that commute, and the arms of some selects.
    fn turn_round(&mut self) {
        let ed = &mut *self.c.ed;
        for (node, value) in self.rule.nodes.iter().zip(&self.values) {
            let (Kind::Match(word, ..), Some(id)) = (node.kind, value.and_then(Value::as_local)) else { continue };
            let id = reader(ed, id, word);
            let first = usize::from(word.is_intrinsic() || word == Word::Select);
            if self.rng.bool() || !word.commutes() && word != Word::Select || ed.operand(id, first + 1).is_constant() {
                continue;
            }
            match (ed[id].op, ed.def(ed.operand(id, 0))) {
                (Op::ICmp(predicate), _) => ed.set_op(id, Op::ICmp(IntPredicate::swapped(predicate))),
                (Op::FCmp(predicate), _) => ed.set_op(id, Op::FCmp(predicate.swapped())),
                (Op::Select, Some((test, Op::ICmp(predicate)))) => ed.set_op(test, Op::ICmp(predicate.inverse())),
                (Op::Select, Some((test, Op::FCmp(predicate)))) => ed.set_op(test, Op::FCmp(predicate.inverse())),
                _ => {}
            }
            let (a, b) = (ed.operand(id, first), ed.operand(id, first + 1));
            ed.set_operand(id, first, b);
            ed.set_operand(id, first + 1, a);
        }
    }
}

/// The instruction that has a word's operands.
fn reader(ed: &Editor, id: InstId, word: Word) -> InstId {
    if word.is_half() { ed.operand(id, 0).as_local().unwrap() } else { id }
}

fn comparison(word: Word, code: u8) -> Op {
    view::comparison(word, code).unwrap_or(Op::FCmp(ir::FloatPredicate::ALL[usize::from(code)]))
}
