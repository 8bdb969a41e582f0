//! Turns a rule's syntax into a typed graph, and enforces the laws that need no solver.
//!
//! Types are inferred. Whatever the result and the guard need of them, beyond what valid IR promises of the pattern,
//! becomes a condition of the rule: `trunc (zext x) => x` applies only where `x` has the root's type.

use std::collections::HashMap;
use std::ops::Range;

use crate::lex::Token;
use crate::syntax::{Expr, Form, RuleSyntax};
use crate::table::{MAX_DEPTH, MAX_TYPES};
use crate::types::{Types, Variable};
use crate::vocabulary::Signature;
use crate::{
    Class, Constraint, Error, Fact, Func, Kind, Node, NodeId, Op, Rule, Shape, TypeId, error, flag, predicate,
};

const MAX_NODES: usize = 1000;
const MAX_PATTERN: usize = 32;
const MAX_OPEN_TYPES: usize = 5;
const BOOL: Class = Class::Fixed(1);
const PREDICATE: Class = Class::Fixed(4);
const CLASSES: Class = Class::Fixed(10);
/// The type of arithmetic on widths alone, such as `N < W`.
const NUMBER: Class = Class::Fixed(32);

/// A node whose type is still being inferred.
struct Draft {
    kind: Kind,
    ty: Variable,
    args: Vec<usize>,
    span: Range<usize>,
}

struct Graph {
    nodes: Vec<Node>,
    types: Vec<Class>,
    /// The node that each draft became.
    ids: Vec<NodeId>,
}

#[derive(Default)]
struct Checker<'a> {
    drafts: Vec<Draft>,
    types: Types,
    values: Vec<(&'a str, usize)>,
    /// Each named type, as a node that has it.
    type_names: HashMap<&'a str, usize>,
    /// The names that the pattern gives to types. One may stand for its width before it is given.
    pattern_types: Vec<&'a str>,
    /// Annotations in the pattern, and expressions in the place of its constants, wait until all its names are bound.
    annotations: Vec<(usize, &'a str, &'a Expr)>,
    equations: Vec<(usize, &'a Expr)>,
}

pub fn rule(name: &Token, syntax: &RuleSyntax) -> Result<Rule, Error> {
    let mut checker = Checker::default();
    checker.find_types(&syntax.pattern);
    checker.pattern(&syntax.pattern, 0)?;
    let pattern_size = checker.drafts.len();
    if !matches!(checker.drafts[0].kind, Kind::Match(..)) {
        return error(&syntax.pattern.span, "a pattern must be an instruction");
    } else if pattern_size > MAX_PATTERN {
        return error(&syntax.pattern.span, format!("a pattern has a limit of {MAX_PATTERN} terms"));
    }
    let promised = checker.types.clone();
    let variables = checker.values.iter().map(|&(name, id)| (name.to_owned(), id as NodeId)).collect();
    for (id, name, expr) in std::mem::take(&mut checker.annotations) {
        checker.annotate(id, name, &expr.span)?;
    }
    for abbreviation in &syntax.abbreviations {
        checker.constant(abbreviation)?;
    }
    let mut equations = Vec::new();
    for (id, expr) in std::mem::take(&mut checker.equations) {
        let value = checker.constant(expr)?;
        checker.unify(id, value)?;
        equations.push((id, value));
    }
    let result = checker.result(&syntax.result)?;
    checker.unify(0, result)?;
    let guard = syntax.guard.as_ref().map(|guard| checker.constant(guard)).transpose()?;
    guard.map(|guard| checker.restrict(guard, BOOL)).transpose()?;
    checker.settle_classes(pattern_size)?;

    let Graph { nodes, types, ids } = checker.finish(pattern_size, &name.span)?;
    let rule = Rule {
        name: name.text.to_owned(),
        choice: String::new(),
        span: name.span.clone(),
        constraints: constraints(&nodes, &types),
        same_types: checker.same_types(&promised, &nodes[..pattern_size], &types),
        equations: equations.iter().map(|&(id, value)| (ids[id], ids[value])).collect(),
        result: ids[result],
        guard: guard.map(|guard| ids[guard]),
        nodes,
        pattern_size,
        types,
        variables,
    };
    check_reads(&rule, &syntax.result.span)?;
    check_flags(&rule, &syntax.result.span)?;
    Ok(rule)
}

fn is_constant_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase())
}

impl<'a> Checker<'a> {
    fn add(&mut self, kind: Kind, args: Vec<usize>, expr: &Expr) -> usize {
        self.drafts.push(Draft { kind, ty: self.types.fresh(Class::Any), args, span: expr.span.clone() });
        self.drafts.len() - 1
    }

    fn lookup(&self, name: &str) -> Option<usize> {
        self.values.iter().find(|(known, _)| *known == name).map(|&(_, id)| id)
    }

    fn bind(&mut self, name: &'a str, id: usize, expr: &Expr) -> Result<usize, Error> {
        if self.lookup(name).is_some() {
            return error(&expr.span, format!("`{name}` already names something else"));
        }
        self.values.push((name, id));
        Ok(id)
    }

    fn unify(&mut self, a: usize, b: usize) -> Result<(), Error> {
        self.types.unify(self.drafts[a].ty, self.drafts[b].ty, &self.drafts[b].span)
    }

    fn restrict(&mut self, id: usize, class: Class) -> Result<(), Error> {
        self.types.restrict(self.drafts[id].ty, class, &self.drafts[id].span)
    }

    fn annotate(&mut self, id: usize, name: &'a str, span: &Range<usize>) -> Result<(), Error> {
        if let Some(bits @ 1..=128) = name.strip_prefix('i').and_then(|bits| bits.parse().ok()) {
            return self.types.restrict(self.drafts[id].ty, Class::Fixed(bits), span);
        }
        if !is_constant_name(name) || self.lookup(name).is_some() {
            return error(span, "a type is `i1` to `i128`, or a capitalised name that no constant has");
        }
        let first = *self.type_names.entry(name).or_insert(id);
        self.unify(first, id)
    }

    fn find_types(&mut self, expr: &'a Expr) {
        if let Form::Typed(name) = &expr.form {
            self.pattern_types.push(name);
        }
        for arg in expr.args.iter() {
            self.find_types(arg);
        }
    }

    fn pattern(&mut self, expr: &'a Expr, depth: usize) -> Result<usize, Error> {
        match &expr.form {
            Form::Inst { op: Op::ZResize | Op::SResize, .. } => error(&expr.span, "only a result can resize"),
            Form::Inst { .. } if depth == MAX_DEPTH => {
                error(&expr.span, format!("a pattern has a limit of {MAX_DEPTH} levels of instructions"))
            }
            &Form::Inst { op, flags, optional } => {
                let id = self.add(Kind::Match(op, flags, optional), Vec::new(), expr);
                for arg in &expr.args {
                    let arg = match arg.form {
                        Form::Predicates(set) => self.predicate_pattern(arg, set, id)?,
                        _ => self.pattern(arg, depth + 1)?,
                    };
                    self.drafts[id].args.push(arg);
                }
                self.type_instruction(op, id)
            }
            Form::Typed(name) => {
                let id = self.pattern(&expr.args[0], depth)?;
                self.annotations.push((id, name, expr));
                Ok(id)
            }
            Form::Named(name) => {
                let id = self.pattern(&expr.args[0], depth)?;
                self.bind(name, id, expr)
            }
            Form::Name(name) if name == "poison" => Ok(self.add(Kind::Poison, Vec::new(), expr)),
            Form::Name(name) if !is_constant_name(name) => match self.lookup(name) {
                Some(id) => Ok(id),
                None => {
                    let id = self.add(Kind::Input, Vec::new(), expr);
                    self.bind(name, id, expr)
                }
            },
            _ => {
                let id = self.add(Kind::Constant, Vec::new(), expr);
                self.bind_or_equate(id, expr)
            }
        }
    }

    /// A new capitalised name binds the constant. Anything else is a value that it must equal.
    fn bind_or_equate(&mut self, id: usize, expr: &'a Expr) -> Result<usize, Error> {
        let is_type = |name: &str| self.pattern_types.contains(&name);
        match &expr.form {
            Form::Name(name) if is_constant_name(name) && self.lookup(name).is_none() && !is_type(name) => {
                self.bind(name, id, expr)
            }
            _ => {
                self.equations.push((id, expr));
                Ok(id)
            }
        }
    }

    fn predicate_pattern(&mut self, expr: &'a Expr, set: u16, compare: usize) -> Result<usize, Error> {
        let id = self.add(Kind::Predicate(set), vec![compare], expr);
        expr.args.first().map_or(Ok(id), |name| self.bind_or_equate(id, name))
    }

    fn result(&mut self, expr: &'a Expr) -> Result<usize, Error> {
        match &expr.form {
            Form::Inst { op: Op::CheckedAdd | Op::CheckedSub | Op::CheckedMul, .. } => {
                error(&expr.span, "only a pattern can have the value of checked arithmetic: use the plain instruction")
            }
            &Form::Inst { op, flags, optional } => {
                let args = expr.args.iter().map(|arg| self.result(arg)).collect::<Result<_, _>>()?;
                let id = self.add(Kind::Build(op, flags, optional), args, expr);
                self.type_instruction(op, id)
            }
            Form::Typed(name) => {
                let id = self.result(&expr.args[0])?;
                self.annotate(id, name, &expr.span).map(|()| id)
            }
            Form::Named(name) => {
                let id = self.result(&expr.args[0])?;
                self.bind(name, id, expr)
            }
            Form::Predicates(set) => match expr.args.first() {
                Some(computed) => self.constant(computed),
                None if set.is_power_of_two() => Ok(self.add(Kind::Int(set.ilog2() as i32), Vec::new(), expr)),
                None => error(&expr.span, "a result needs one predicate, not a choice"),
            },
            Form::Name(name) if name == "poison" => Ok(self.add(Kind::Poison, Vec::new(), expr)),
            Form::Name(name) => self.lookup(name).map_or_else(|| self.constant(expr), Ok),
            _ => self.constant(expr),
        }
    }

    /// An expression that is computed while the rule is tried.
    fn constant(&mut self, expr: &'a Expr) -> Result<usize, Error> {
        match &expr.form {
            &Form::Int(value) => Ok(self.add(Kind::Int(value), Vec::new(), expr)),
            Form::Float(value) => {
                let id = self.add(Kind::Float(value.to_bits()), Vec::new(), expr);
                self.restrict(id, Class::Float).map(|()| id)
            }
            Form::Name(name) => self.constant_name(name, expr),
            Form::Typed(name) => {
                let id = self.constant(&expr.args[0])?;
                self.annotate(id, name, &expr.span).map(|()| id)
            }
            Form::Named(name) => {
                let id = self.constant(&expr.args[0])?;
                self.bind(name, id, expr)
            }
            Form::Call(name) => self.call(name, expr),
            _ => error(&expr.span, "expected a constant, found an instruction"),
        }
    }

    fn constant_name(&mut self, name: &str, expr: &Expr) -> Result<usize, Error> {
        if let Some(id) = self.lookup(name) {
            return match self.drafts[id].kind {
                Kind::Input | Kind::Match(..) | Kind::Build(..) | Kind::Poison => {
                    error(&expr.span, format!("`{name}` is not a constant: the names of constants are capitalised"))
                }
                _ => Ok(id),
            };
        }
        if let Some(&typed) = self.type_names.get(name) {
            return Ok(self.add(Kind::Ask(Fact::Width), vec![typed], expr));
        }
        let Some(set) = predicate::set(name).filter(|set| set.is_power_of_two()) else {
            return error(&expr.span, format!("the pattern does not bind `{name}`"));
        };
        let id = self.add(Kind::Int(set.ilog2() as i32), Vec::new(), expr);
        self.restrict(id, PREDICATE).map(|()| id)
    }

    /// What a fact is asked of: a value of the pattern or, for a fact about types, a type.
    fn subject(&mut self, fact: Fact, expr: &Expr) -> Result<usize, Error> {
        let Form::Name(name) = &expr.form else {
            return error(&expr.span, format!("`{}` takes a name from the pattern", fact.word()));
        };
        let typed = if fact.is_semantic() { None } else { self.type_names.get(name.as_str()).copied() };
        let in_pattern = |&id: &usize| matches!(self.drafts[id].kind, Kind::Input | Kind::Constant | Kind::Match(..));
        match self.lookup(name).or(typed).filter(in_pattern) {
            Some(id) => Ok(id),
            None => error(&expr.span, format!("the pattern does not bind `{name}`")),
        }
    }

    fn call(&mut self, name: &str, expr: &'a Expr) -> Result<usize, Error> {
        let (kind, signature, args): (_, _, Result<Vec<_>, _>) = if let Some(func) = Func::named(name) {
            (Kind::Apply(func), func.signature(), expr.args.iter().map(|arg| self.constant(arg)).collect())
        } else if let Some(fact) = Fact::named(name) {
            (Kind::Ask(fact), fact.signature(), expr.args.iter().map(|arg| self.subject(fact, arg)).collect())
        } else {
            return error(&expr.span, format!("there is no function `{name}`"));
        };
        if expr.args.len() != signature.arity() {
            return error(&expr.span, format!("`{name}` takes {} arguments", signature.arity()));
        }
        let args = args?;
        let id = self.add(kind, args.clone(), expr);
        match signature {
            Signature::Uniform(_) => args.iter().try_for_each(|&arg| self.unify(id, arg))?,
            Signature::Test(_) => args.iter().try_for_each(|&arg| self.unify(args[0], arg))?,
            Signature::Logic => args.iter().try_for_each(|&arg| self.restrict(arg, BOOL))?,
            Signature::Choose => {
                self.restrict(args[0], BOOL)?;
                args[1..].iter().try_for_each(|&arg| self.unify(id, arg))?;
            }
            Signature::Relation | Signature::Count | Signature::Convert => {}
        }
        if matches!(signature, Signature::Test(_) | Signature::Logic | Signature::Relation) {
            self.restrict(id, BOOL)?;
        }
        match kind {
            Kind::Apply(Func::FpConvert) => {
                [id, args[0]].into_iter().try_for_each(|id| self.restrict(id, Class::Float))
            }
            Kind::Ask(Fact::Precision | Fact::NeverNan) => self.restrict(args[0], Class::Float),
            Kind::Ask(Fact::FloatClasses) => {
                self.restrict(args[0], Class::Float).and_then(|()| self.restrict(id, CLASSES))
            }
            Kind::Ask(Fact::NonZero) => self.restrict(args[0], Class::Comparable),
            Kind::Ask(Fact::AtMostOneBit | Fact::SignBits) => self.restrict(args[0], Class::Integer),
            Kind::Ask(Fact::WidthOk) => args.iter().try_for_each(|&arg| self.restrict(arg, Class::Integer)),
            Kind::Ask(_) if signature == Signature::Uniform(1) => self.restrict(id, Class::Integer),
            _ => Ok(()),
        }?;
        Ok(id)
    }

    fn type_instruction(&mut self, op: Op, id: usize) -> Result<usize, Error> {
        use Class::{Any, Comparable, Float, Integer};
        let args = self.drafts[id].args.clone();
        let (alike, from, to): (&[usize], _, _) = match (op.shape(), op) {
            (Shape::Integer(_), _) => (&[&[id], &args[..]].concat(), Integer, Integer),
            (Shape::Float(_), _) => (&[&[id], &args[..]].concat(), Float, Float),
            (Shape::Compare, Op::ICmp) => (&args[..2], Comparable, BOOL),
            (Shape::Compare, _) => (&args[..2], Float, BOOL),
            (Shape::Test, _) => (&args, Integer, BOOL),
            (Shape::Select, _) => (&[id, args[1], args[2]], BOOL, Any),
            (Shape::Freeze, _) => (&[id, args[0]], Any, Any),
            (_, Op::FpTrunc | Op::FpExt) => (&[], Float, Float),
            (_, Op::FpToUi | Op::FpToSi) => (&[], Float, Integer),
            (_, Op::UiToFp | Op::SiToFp) => (&[], Integer, Float),
            (_, Op::Bitcast) => (&[], Any, Any),
            _ => (&args, Integer, Integer),
        };
        self.restrict(id, to)?;
        self.restrict(args[0], from)?;
        alike.iter().try_for_each(|&other| self.unify(alike[0], other))?;
        if op.shape() == Shape::Compare {
            self.restrict(args[2], PREDICATE)?;
        }
        Ok(id)
    }

    /// Narrows the classes that the instructions alone have left too wide.
    fn settle_classes(&mut self, pattern_size: usize) -> Result<(), Error> {
        for id in 0..self.drafts.len() {
            let Draft { kind, ty, args, span } = &self.drafts[id];
            let first = args.first().copied().unwrap_or(id);
            let (class, first_class) = (self.types.class(*ty), self.types.class(self.drafts[first].ty));
            match *kind {
                Kind::Match(Op::Bitcast, ..) | Kind::Build(Op::Bitcast, ..) => {
                    if class == Class::Any && first_class == Class::Any {
                        return error(span, "nothing shows which side of this `bitcast` is the float");
                    }
                    let from_float = first_class == Class::Float || first_class == Class::Any && class != Class::Float;
                    self.restrict(if from_float { first } else { id }, Class::Float)?;
                    self.restrict(if from_float { id } else { first }, Class::Integer)?;
                }
                Kind::Match(Op::Select, 1.., _) | Kind::Build(Op::Select, 1.., _) => self.restrict(id, Class::Float)?,
                _ => {}
            }
        }
        for id in 0..self.drafts.len() {
            let Draft { kind, ty, args, .. } = &self.drafts[id];
            let has_bits = match kind {
                Kind::Ask(Fact::Width) => vec![id, args[0]],
                Kind::Constant | Kind::Int(_) | Kind::Apply(_) | Kind::Ask(_) => vec![id],
                _ => Vec::new(),
            };
            // Pointers that compare equal need not be interchangeable.
            if id == 0 && self.types.class(*ty) == Class::Comparable {
                self.restrict(id, Class::Integer)?;
            }
            for id in has_bits {
                let ty = self.types.root(self.drafts[id].ty);
                if self.types.class(ty) == Class::Any {
                    let is_matched = self.drafts[..pattern_size].iter().any(|draft| self.types.root(draft.ty) == ty);
                    self.restrict(id, if is_matched { Class::Integer } else { NUMBER })?;
                }
            }
        }
        Ok(())
    }

    /// Numbers the types and merges equal expressions.
    fn finish(&self, pattern_size: usize, span: &Range<usize>) -> Result<Graph, Error> {
        let (mut nodes, mut ids) = (Vec::new(), Vec::new());
        let mut types: Vec<(Class, Option<Variable>)> = Vec::new();
        let mut merged = HashMap::new();
        for (index, draft) in self.drafts.iter().enumerate() {
            let class = self.types.class(draft.ty);
            let key = (class, (!matches!(class, Class::Fixed(_))).then(|| self.types.root(draft.ty)));
            if !types.contains(&key) {
                if index >= pattern_size && key.1.is_some() {
                    return error(&draft.span, "the pattern does not decide the type of this: give it one with `to`");
                }
                types.push(key);
            }
            let ty = types.iter().position(|known| *known == key).unwrap_or_default() as TypeId;
            let mut node = Node { kind: draft.kind, ty, args: [0; 3] };
            for (slot, &arg) in node.args.iter_mut().zip(&draft.args) {
                *slot = if arg < pattern_size { arg as NodeId } else { ids[arg] };
            }
            let next = nodes.len() as NodeId;
            let id = if index < pattern_size { next } else { *merged.entry(node).or_insert(next) };
            nodes.extend((id == next).then_some(node));
            ids.push(id);
            let open_types = types.iter().filter(|(_, free)| free.is_some()).count();
            if nodes.len() > MAX_NODES || types.len() > MAX_TYPES || open_types > MAX_OPEN_TYPES {
                let types = format!("{MAX_TYPES} types, {MAX_OPEN_TYPES} of them open");
                return error(span, format!("a rule has a limit of {MAX_NODES} distinct terms and {types}"));
            }
        }
        Ok(Graph { nodes, types: types.into_iter().map(|(class, _)| class).collect(), ids })
    }

    /// Pairs each group of nodes that valid IR gives one type with the first node of the type it must have. A node
    /// that is paired with itself must be checked against its class.
    fn same_types(&self, promised: &Types, pattern: &[Node], types: &[Class]) -> Vec<(NodeId, NodeId)> {
        let group = |id: usize| promised.root(self.drafts[id].ty);
        let mut pairs = Vec::new();
        for id in (0..pattern.len()).filter(|&id| (0..id).all(|earlier| group(earlier) != group(id))) {
            let class = types[usize::from(pattern[id].ty)];
            let first = pattern.iter().position(|node| node.ty == pattern[id].ty).unwrap_or(id);
            if first != id && !matches!(class, Class::Fixed(_)) {
                pairs.push((first as NodeId, id as NodeId));
            } else if class != promised.class(group(id)) {
                pairs.push((id as NodeId, id as NodeId));
            }
        }
        pairs
    }
}

fn constraints(nodes: &[Node], types: &[Class]) -> Vec<Constraint> {
    let mut constraints = Vec::new();
    for node in nodes {
        let (ty, from) = (node.ty, nodes[usize::from(node.args[0])].ty);
        constraints.push(match node.kind {
            Kind::Match(op, ..) | Kind::Build(op, ..) => match op {
                Op::Trunc | Op::FpTrunc => Constraint::Narrower(ty, from),
                Op::ZExt | Op::SExt | Op::FpExt => Constraint::Narrower(from, ty),
                Op::Bitcast => Constraint::SameWidth(ty, from),
                Op::Bswap => Constraint::BytePairs(ty),
                Op::UCmp | Op::SCmp => Constraint::AtLeast(ty, 2),
                _ => continue,
            },
            Kind::Int(value @ 2..) => Constraint::AtLeast(ty, value.ilog2() as u8 + 1),
            Kind::Int(value @ ..-1) => Constraint::AtLeast(ty, (!value).ilog2() as u8 + 2),
            Kind::Apply(func) if func.signature() == Signature::Count && ty != from => Constraint::Counts(ty, from),
            Kind::Ask(fact) if fact.signature() == Signature::Count && ty != from => Constraint::Counts(ty, from),
            _ => continue,
        });
    }
    constraints.retain(|constraint| match *constraint {
        Constraint::AtLeast(ty, bits) => !matches!(types[usize::from(ty)], Class::Fixed(has) if has >= bits.into()),
        Constraint::Counts(ty, _) => types[usize::from(ty)] != NUMBER,
        _ => true,
    });
    constraints.sort_unstable();
    constraints.dedup();
    constraints
}

/// Each use of `undef` may see another value, so a result must not read an input more often than the pattern did.
fn check_reads(rule: &Rule, span: &Range<usize>) -> Result<(), Error> {
    fn requires_noundef(rule: &Rule, guard: NodeId, input: NodeId) -> bool {
        let node = rule.node(guard);
        match node.kind {
            Kind::Apply(Func::Both) => node.arguments().iter().any(|&part| requires_noundef(rule, part, input)),
            kind => kind == Kind::Ask(Fact::NoUndef) && node.args[0] == input,
        }
    }
    if rule.reads(rule.result, 0) > 0 {
        return error(span, "a result cannot use the instruction that it replaces");
    }
    for &(ref name, input) in rule.variables.iter().filter(|(_, id)| rule.node(*id).kind == Kind::Input) {
        if rule.reads_at_once(input) > rule.reads(0, input)
            && !rule.guard.is_some_and(|guard| requires_noundef(rule, guard, input))
        {
            let advice = format!("`freeze` it, or require `noundef({name})`");
            return error(span, format!("`{name}` may be undef, and is used more often than in the pattern: {advice}"));
        }
    }
    Ok(())
}

fn check_flags(rule: &Rule, span: &Range<usize>) -> Result<(), Error> {
    let offer = |node: &Node| if let Kind::Match(_, _, optional) = node.kind { optional } else { 0 };
    let offered = rule.nodes.iter().fold(0, |offered, node| offered | offer(node));
    for node in &rule.nodes {
        let Kind::Build(_, flags, optional) = node.kind else { continue };
        if (flags | optional) & flag::NSZ != 0 {
            return error(span, "a result cannot have `nsz`");
        }
        if let Some(name) = flag::NAMES.get((optional & !offered).trailing_zeros() as usize) {
            return error(span, format!("`{name}?` in a result needs a `{name}?` in the pattern"));
        }
    }
    Ok(())
}
