//! States a rule, at one choice of types, as a question for the solver.
//!
//! A value is bits and a poison condition. Whatever the rule leaves open is a free variable, so a proof covers all of
//! it: the inputs, the constants, the flags that the pattern does not mention, and what the analyses happen to know.
//!
//! An input that may be `undef` is a set of values, from which each use draws anew. If the result uses it `k` times,
//! the hardest set is just the `k` values drawn there, so the pattern is tried with every way of drawing from those.

use std::collections::{HashMap, HashSet};
use std::io;

use super::arithmetic::{Operation, float, float_literal, function, int, is_in_classes, resize};
use super::{Counterexample, Scalar, Solver, symmetry};
use crate::{Fact, Kind, NodeId, Op, Rule, flag};

/// Leaving out some ways of drawing can only make a right rule look wrong.
const MAX_DRAWINGS: usize = 256;
/// Past this many uses, each a variable of its own, no solver would finish.
const MAX_USES: usize = 64;

#[derive(Clone)]
struct Value {
    bits: String,
    poison: String,
    /// Whether it came from arithmetic, which may give any NaN where it gives one.
    any_nan: String,
}

/// Which of an input's values each of its uses sees.
enum Draw {
    /// All see this one, or the last if there are fewer.
    Always(usize),
    /// Each sees the next.
    InTurn(HashMap<NodeId, usize>),
    /// The digits of this number say.
    Digits(usize),
}

/// What a query takes a rule to mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// Each input is one value, or poison.
    Exact,
    /// An input may also be `undef`.
    WithUndef,
    /// Like `Exact`, but float arithmetic is any function with its [`symmetry`].
    BySymmetry,
}

pub struct Query<'a> {
    rule: &'a Rule,
    types: &'a [Scalar],
    reading: Reading,
    script: String,
    declared: HashSet<String>,
    names: HashMap<String, String>,
    constants: HashMap<NodeId, String>,
    frozen: HashMap<NodeId, Value>,
    draw: Draw,
    /// The conditions for undefined behaviour in what has been encoded since they were last taken.
    undefined: String,
    /// Each a value and the condition for undefined behaviour. The pattern has one for every way of drawing.
    before: Vec<(Value, String)>,
    after: Option<(Value, String)>,
}

impl<'a> Query<'a> {
    pub fn new(rule: &'a Rule, types: &'a [Scalar], reading: Reading) -> Self {
        let mut query = Self {
            rule,
            types,
            reading,
            script: String::new(),
            declared: HashSet::new(),
            names: HashMap::new(),
            constants: HashMap::new(),
            frozen: HashMap::new(),
            draw: Draw::Always(0),
            undefined: String::new(),
            before: Vec::new(),
            after: None,
        };
        for &(constant, value) in &rule.equations {
            let (constant, value) = (query.constant(constant), query.constant(value));
            query.assert(&format!("(= {constant} {value})"));
        }
        if let Some(guard) = rule.guard {
            let guard = query.constant(guard);
            query.assert(&format!("(= {guard} #b1)"));
        }
        let drawings = rule.ids().map(|id| query.copies(id).saturating_pow(rule.reads(0, id) as u32));
        for digits in 0..drawings.fold(1, usize::saturating_mul).min(MAX_DRAWINGS) {
            let before = query.outcome(0, Draw::Digits(digits));
            query.before.push(before);
        }
        query.after = Some(query.outcome(rule.result, Draw::InTurn(HashMap::new())));
        query
    }

    /// Satisfiable if the rule is wrong.
    pub fn refutation(&self) -> String {
        let (after, after_undefined) = self.after.as_ref().expect("the result is encoded");
        let mut script = self.script.clone();
        for (before, undefined) in &self.before {
            let same = self.same(before, after);
            let refines = format!("(or {} (and (not {}) {same}))", before.poison, after.poison);
            script += &format!("(assert (not (or {undefined} (and (not {after_undefined}) {refines}))))\n");
        }
        script
    }

    /// Satisfiable if the rule ever applies.
    pub fn application(&self) -> String {
        self.script.clone()
    }

    /// Satisfiable if the rule applies where its pattern has a value.
    pub fn defined_application(&self) -> String {
        let (before, undefined) = &self.before[0];
        format!("{}(assert (not (or {undefined} {})))\n", self.script, before.poison)
    }

    /// The inputs of the pattern, and the constants that it leaves open.
    pub fn leaves(&self) -> Vec<(NodeId, Scalar)> {
        let is_computed = |id| self.rule.equations.iter().any(|&(constant, _)| constant == id);
        let is_leaf =
            |&id: &NodeId| matches!(self.rule.node(id).kind, Kind::Input | Kind::Constant) && !is_computed(id);
        self.rule.ids().filter(is_leaf).map(|id| (id, self.ty(id))).collect()
    }

    /// The name and the width of the variable for an input or a constant.
    pub fn variable(&self, id: NodeId) -> (String, u32) {
        let copy = if self.rule.node(id).kind == Kind::Input { "_0" } else { "" };
        (format!("v{id}{copy}"), self.ty(id).bits())
    }

    /// One of this query's scripts, with an input or a constant defined as a number.
    pub fn pin(&self, script: &str, id: NodeId, value: u128) -> String {
        let (name, bits) = self.variable(id);
        let declaration = format!("(declare-const {name} {})", sort(Some(bits)));
        script.replacen(&declaration, &format!("{declaration}(assert (= {name} {}))", int(value as i128, bits)), 1)
    }

    fn same(&self, before: &Value, after: &Value) -> String {
        let ty = self.ty(0);
        let identical = format!("(= {} {})", before.bits, after.bits);
        if matches!(ty, Scalar::Int(_)) {
            return identical;
        }
        let (x, y) = (float(&before.bits, ty), float(&after.bits, ty));
        let ignores_sign = matches!(self.rule.node(0).kind, Kind::Match(_, flags, _) if flags & flag::NSZ != 0);
        let zeros = format!("(and {ignores_sign} (fp.isZero {x}) (fp.isZero {y}))");
        format!("(or {identical} {zeros} (and {} (fp.isNaN {x}) (fp.isNaN {y})))", before.any_nan)
    }

    fn ty(&self, id: NodeId) -> Scalar {
        self.types[usize::from(self.rule.node(id).ty)]
    }

    fn assert(&mut self, condition: &str) {
        self.script += &format!("(assert {condition})\n");
    }

    /// A free variable: so many bits, or a Boolean.
    fn free(&mut self, name: String, bits: Option<u32>) -> String {
        if self.declared.insert(name.clone()) {
            self.script += &format!("(declare-const {name} {})\n", sort(bits));
        }
        name
    }

    /// A short name for a term, so that the script stays linear in the size of the rule. Z3 4.8 would expand a
    /// `define-fun` at every use.
    fn name(&mut self, term: String, bits: Option<u32>) -> String {
        let next = format!("t{}", self.names.len());
        let define = |term: &String| {
            self.script += &format!("(declare-const {next} {})(assert (= {next} {term}))\n", sort(bits));
            next
        };
        self.names.entry(term).or_insert_with_key(define).clone()
    }

    /// How many values an input may have at once.
    fn copies(&self, id: NodeId) -> usize {
        let may_vary = self.reading == Reading::WithUndef && self.rule.node(id).kind == Kind::Input;
        if may_vary { self.rule.reads(self.rule.result, id).clamp(1, MAX_USES) } else { 1 }
    }

    fn outcome(&mut self, id: NodeId, draw: Draw) -> (Value, String) {
        let outer = (std::mem::replace(&mut self.draw, draw), std::mem::take(&mut self.undefined));
        let value = self.value(id);
        let undefined = format!("(or false {})", self.undefined);
        (self.draw, self.undefined) = outer;
        (value, undefined)
    }

    fn value(&mut self, id: NodeId) -> Value {
        let plain = |bits, poison: &str| Value { bits, poison: poison.to_owned(), any_nan: "false".to_owned() };
        let width = self.ty(id).bits();
        match self.rule.node(id).kind {
            Kind::Input => {
                let copy = self.next_copy(id);
                let poison = self.free(format!("poison{id}"), None);
                plain(self.free(format!("v{id}_{copy}"), Some(width)), &poison)
            }
            Kind::Poison => plain(int(0, width), "true"),
            Kind::Match(Op::Freeze, ..) | Kind::Build(Op::Freeze, ..) => {
                if !self.frozen.contains_key(&id) {
                    let (operand, any) =
                        (self.value(self.rule.node(id).args[0]), self.free(format!("v{id}"), Some(width)));
                    let bits = self.name(format!("(ite {} {any} {})", operand.poison, operand.bits), Some(width));
                    self.frozen.insert(id, plain(bits, "false"));
                }
                self.frozen[&id].clone()
            }
            Kind::Match(op, ..) | Kind::Build(op, ..) => self.instruction(id, op),
            _ => plain(self.constant(id), "false"),
        }
    }

    fn next_copy(&mut self, id: NodeId) -> usize {
        let copies = self.copies(id);
        match &mut self.draw {
            Draw::Always(copy) => (*copy).min(copies - 1),
            Draw::InTurn(seen) => *seen.entry(id).and_modify(|uses| *uses += 1).or_insert(0) % copies,
            Draw::Digits(digits) => std::mem::replace(digits, *digits / copies) % copies,
        }
    }

    fn instruction(&mut self, id: NodeId, op: Op) -> Value {
        let node = self.rule.node(id);
        let args: Vec<Value> = node.arguments().iter().map(|&arg| self.value(arg)).collect();
        let (from, to) = (self.ty(node.args[0]), self.ty(id));
        let operation = Operation { op, args: [0, 1, 2].map(|at| args.get(at).map_or("", |arg| &arg.bits)), from, to };
        let is_kept = matches!(node.kind, Kind::Match(..)) && self.rule.is_observed(id);
        let rounded = self.abstracted(&operation).or_else(|| operation.rounded());
        let any_nan = match op {
            _ if is_kept => "false".to_owned(),
            Op::FNeg => args[0].any_nan.clone(),
            Op::Select => format!("(ite (= {} #b1) {} {})", args[0].bits, args[1].any_nan, args[2].any_nan),
            _ => rounded.is_some().to_string(),
        };
        let bits = rounded.map_or_else(|| operation.bits(), |rounded| self.bits_of_float(id, &rounded));
        let mut bits = self.name(bits, Some(to.bits()));

        let mut poison = match op {
            Op::Select => {
                format!("{} (ite (= {} #b1) {} {})", args[0].poison, args[0].bits, args[1].poison, args[2].poison)
            }
            _ => args.iter().fold(operation.always_poison(), |all, arg| all + " " + &arg.poison),
        };
        for promise in (0..flag::NAMES.len()).map(|bit| 1 << bit).filter(|promise| op.flags() & promise != 0) {
            let Some(is_set) = self.flag(id, promise) else { continue };
            poison += &format!(" (and {is_set} {})", operation.breaks(promise, &bits));
            if promise == flag::NSZ && is_kept && matches!(to, Scalar::Float(..)) {
                let zero = format!("(concat {} {})", self.free(format!("zero{id}"), Some(1)), int(0, to.bits() - 1));
                bits = self.name(format!("(ite (fp.isZero {}) {zero} {bits})", float(&bits, to)), Some(to.bits()));
            }
        }
        // Attributes of a call, such as `range`, are further ways to be poison.
        if is_kept && op.is_intrinsic() {
            poison += &format!(" {}", self.free(format!("poison{id}"), None));
        }
        if op.divides() {
            self.undefined += &operation.undefined([&args[0].poison, &args[1].poison]);
        }
        Value { bits, poison: self.name(format!("(or {poison})"), None), any_nan }
    }

    fn abstracted(&mut self, operation: &Operation) -> Option<String> {
        if self.reading != Reading::BySymmetry {
            return None;
        }
        let abstraction = symmetry::abstraction(operation)?;
        if self.declared.insert(abstraction.function.clone()) {
            self.script += &abstraction.declaration(operation.to);
        }
        Some(abstraction.term)
    }

    /// A NaN gets any sign, and the usual payload.
    fn bits_of_float(&mut self, id: NodeId, term: &str) -> String {
        let ty = self.ty(id);
        let nan = int(-1 << (ty.precision() - 2), ty.bits() - 1);
        let sign = self.free(format!("sign{id}"), Some(1));
        format!("(let ((r {term})) (ite (fp.isNaN r) (concat {sign} {nan}) (fp.to_ieee_bv r)))")
    }

    /// When an instruction has a flag, or nothing if it never need be thought to. A flag that the pattern does not
    /// mention only makes the pattern easier to refine, unless the instruction is seen again.
    fn flag(&mut self, id: NodeId, promise: u16) -> Option<String> {
        match self.rule.node(id).kind {
            Kind::Match(_, flags, _) | Kind::Build(_, flags, _) if flags & promise != 0 => Some("true".to_owned()),
            Kind::Match(_, _, optional) if optional & promise != 0 || self.rule.is_observed(id) => {
                Some(self.free(format!("flag{id}_{promise}"), None))
            }
            Kind::Build(_, _, optional) if optional & promise != 0 => {
                let rule = self.rule;
                let offers = |&id: &NodeId| matches!(rule.node(id).kind, Kind::Match(_, _, has) if has & promise != 0);
                let offered: Vec<String> = rule.ids().filter(offers).filter_map(|id| self.flag(id, promise)).collect();
                Some(format!("(and true {})", offered.join(" ")))
            }
            _ => None,
        }
    }

    fn constant(&mut self, id: NodeId) -> String {
        if let Some(known) = self.constants.get(&id) {
            return known.clone();
        }
        let (node, ty) = (self.rule.node(id), self.ty(id));
        let term = match node.kind {
            Kind::Int(value) => int(value.into(), ty.bits()),
            Kind::Float(single) => float_literal(single, ty),
            Kind::Apply(func) => {
                let args: Vec<String> = node.arguments().iter().map(|&arg| self.constant(arg)).collect();
                self.name(function(func, &args, self.ty(node.args[0]), ty), Some(ty.bits()))
            }
            Kind::Ask(fact) => self.answer(id, fact),
            Kind::Predicate(set) if set.is_power_of_two() => int(set.ilog2().into(), 4),
            Kind::Predicate(set) => {
                let code = self.free(format!("v{id}"), Some(4));
                let members = (0..16).filter(|member| set >> member & 1 != 0);
                self.assert(&format!(
                    "(or {})",
                    members.map(|at| format!("(= {code} {})", int(at, 4))).collect::<String>()
                ));
                code
            }
            _ => self.free(format!("v{id}"), Some(ty.bits())),
        };
        self.constants.insert(id, term.clone());
        term
    }

    /// Any answer that an analysis could truthfully give.
    fn answer(&mut self, id: NodeId, fact: Fact) -> String {
        let subjects = self.rule.node(id).arguments();
        let (of, bits) = (self.ty(subjects[0]), self.ty(id).bits());
        match fact {
            Fact::Width => return int(of.bits().into(), bits),
            Fact::Precision => return int(of.precision().into(), bits),
            _ => {}
        }
        let answer = self.free(format!("v{id}"), Some(bits));
        let copies = if fact.is_semantic() { self.rule.ids().map(|id| self.copies(id)).max().unwrap_or(0) } else { 0 };
        let first = self.outcome(subjects[0], Draw::Always(0)).0.bits;
        for copy in 0..copies {
            let x = self.outcome(subjects[0], Draw::Always(copy)).0;
            let y = self.outcome(subjects[subjects.len() - 1], Draw::Always(copy)).0;
            let (no, zero) = (format!("(= {answer} {})", int(0, bits)), int(0, of.bits()));
            let unless_poison = |claim: String| format!("(or {} {} {claim})", x.poison, y.poison);
            let v = &x.bits;
            self.assert(&match fact {
                Fact::KnownZeros => unless_poison(format!("(= (bvand {v} {answer}) {zero})")),
                Fact::KnownOnes => unless_poison(format!("(= (bvand {v} {answer}) {answer})")),
                Fact::UnsignedMin => unless_poison(format!("(bvuge {v} {answer})")),
                Fact::UnsignedMax => unless_poison(format!("(bvule {v} {answer})")),
                Fact::SignedMin => unless_poison(format!("(bvsge {v} {answer})")),
                Fact::SignedMax => unless_poison(format!("(bvsle {v} {answer})")),
                Fact::SignBits => {
                    let extra = format!("(bvsub {} {})", resize(&answer, bits, of.bits(), false), int(1, of.bits()));
                    let copied = unless_poison(format!("(= {v} (bvashr (bvshl {v} {extra}) {extra}))"));
                    format!("(and (not {no}) (bvule {answer} {}) {copied})", int(of.bits().into(), bits))
                }
                Fact::NonZero => unless_poison(format!("{no} (distinct {v} {zero})")),
                Fact::AtMostOneBit => unless_poison(format!("{no} (= (bvand {v} (bvneg {v})) {v})")),
                Fact::NeverNan => unless_poison(format!("{no} (not (fp.isNaN {}))", float(v, of))),
                Fact::FloatClasses => unless_poison(is_in_classes(v, of, &answer)),
                Fact::Implies => unless_poison(format!("{no} (bvule {v} {})", y.bits)),
                Fact::Excludes => unless_poison(format!("{no} (= (bvand {v} {}) #b0)", y.bits)),
                Fact::NoUndef => format!("(or {no} (and (not {}) (= {v} {first})))", x.poison),
                Fact::NeverPoison => format!("(or {no} (not {}))", x.poison),
                _ => format!("(or {no} (not {}) {})", x.poison, y.poison),
            });
        }
        answer
    }

    /// Reads the model of a refutation.
    pub fn counterexample(&self, solver: &mut Solver) -> io::Result<Counterexample> {
        let mut inputs = Vec::new();
        for &(ref name, id) in &self.rule.variables {
            let ty = self.ty(id);
            let shown = match self.rule.node(id).kind {
                Kind::Input if solver.value(&format!("poison{id}"))? != 0 => format!("{ty} poison"),
                Kind::Input => {
                    let values = (0..self.copies(id)).map(|copy| Ok(show(solver.value(&format!("v{id}_{copy}"))?, ty)));
                    let mut values = values.collect::<io::Result<Vec<_>>>()?;
                    values.dedup();
                    if values.len() == 1 {
                        values.remove(0)
                    } else {
                        format!("undef, used as {}", values.join(" and "))
                    }
                }
                Kind::Constant => show(solver.value(&self.constants[&id])?, ty),
                Kind::Predicate(_) => {
                    let is_float = matches!(self.rule.node(self.rule.node(id).args[0]).kind, Kind::Match(Op::FCmp, ..));
                    let names = if is_float { crate::predicate::FLOAT } else { crate::predicate::INTEGER };
                    names[solver.value(&self.constants[&id])? as usize].to_owned()
                }
                _ => continue,
            };
            inputs.push((name.clone(), shown));
        }
        let mut outcome = |(value, undefined): &(Value, String)| {
            io::Result::Ok(match (solver.value(undefined)?, solver.value(&value.poison)?) {
                (1, _) => "undefined behaviour".to_owned(),
                (_, 1) => format!("{} poison", self.ty(0)),
                _ => show(solver.value(&value.bits)?, self.ty(0)),
            })
        };
        let after = outcome(self.after.as_ref().expect("the result is encoded"))?;
        Ok(Counterexample { inputs, before: outcome(&self.before[0])?, after })
    }
}

fn sort(bits: Option<u32>) -> String {
    bits.map_or("Bool".to_owned(), |bits| format!("(_ BitVec {bits})"))
}

/// A constant as the IR writes it.
fn show(bits: u128, ty: Scalar) -> String {
    let spare = 128 - ty.bits();
    match ty {
        Scalar::Int(1) => format!("i1 {}", bits == 1),
        Scalar::Int(_) => format!("{ty} {}", (bits << spare) as i128 >> spare),
        Scalar::Float(_, 11) => format!("half 0xH{bits:04X}"),
        Scalar::Float(_, 8) => format!("bfloat 0xR{bits:04X}"),
        Scalar::Float(_, 24) => format!("float 0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
        Scalar::Float(..) => format!("{ty} 0x{bits:0digits$X}", digits = ty.bits().div_ceil(4) as usize),
    }
}
