//! Parses one statement into a tree, expanding `let` definitions as it goes.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use crate::lex::{self, Token};
use crate::{Error, Op, Shape, error, flag, predicate};

/// Binary operators from the loosest to the tightest, as in Rust.
const LEVELS: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">=", "<s", "<=s", ">s", ">=s"],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const MAX_DEPTH: usize = 64;
const MAX_SIZE: usize = 20_000;

#[derive(Clone, Debug)]
pub struct Expr {
    pub form: Form,
    pub args: Vec<Expr>,
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum Form {
    Name(String),
    Int(i32),
    Float(f32),
    Call(String),
    /// A comparison's last argument is its predicate.
    Inst {
        op: Op,
        flags: u16,
        optional: u16,
    },
    /// One of a set of predicates, which its argument, if any, names.
    Predicates(u16),
    /// `x:W`, or `to W`.
    Typed(String),
    /// `(y = add x, 1)`
    Named(String),
}

impl Expr {
    /// The number of nodes, and the depth.
    fn measure(&self) -> (usize, usize) {
        self.args.iter().map(Self::measure).fold((1, 1), |(size, depth), arg| (size + arg.0, depth.max(arg.1 + 1)))
    }

    fn within_limits(self) -> Result<Self, Error> {
        match self.measure() {
            (..=MAX_SIZE, ..=MAX_DEPTH) => Ok(self),
            _ => error(&self.span, format!("an expression has a limit of {MAX_SIZE} terms, {MAX_DEPTH} deep")),
        }
    }
}

pub struct RuleSyntax {
    pub pattern: Expr,
    pub result: Expr,
    pub guard: Option<Expr>,
    /// The `where` clause, as `Named` expressions.
    pub abbreviations: Vec<Expr>,
}

#[derive(Clone)]
struct Definition {
    parameters: Vec<String>,
    body: Expr,
}

impl Definition {
    /// A copy of `part` of the body. Errors in it will point at the use, which is in the file being read.
    fn instantiate(&self, part: &Expr, args: &[Expr], span: &Range<usize>) -> Expr {
        if let Form::Name(name) = &part.form
            && let Some(index) = self.parameters.iter().position(|parameter| parameter == name)
        {
            return args[index].clone();
        }
        let args = part.args.iter().map(|arg| self.instantiate(arg, args, span)).collect();
        Expr { form: part.form.clone(), args, span: span.clone() }
    }
}

#[derive(Clone, Default)]
pub struct Definitions(HashMap<String, Definition>);

impl Definitions {
    pub fn prelude() -> Self {
        static PRELUDE: LazyLock<Definitions> = LazyLock::new(|| {
            let mut prelude = Definitions::default();
            let statements = lex::statements(include_str!("prelude.rules")).expect("the prelude is well formed");
            for statement in statements {
                prelude.define(&statement.tokens).expect("the prelude is well formed");
            }
            prelude
        });
        PRELUDE.clone()
    }

    /// `let name(parameters) = body`
    pub fn define(&mut self, tokens: &[Token]) -> Result<(), Error> {
        let mut parser = Parser { tokens, at: 0, depth: 0, definitions: self };
        parser.expect("let")?;
        let name = parser.word("a name")?;
        if self.0.contains_key(&name) {
            return error(&parser.since(1), format!("`{name}` is already defined"));
        }
        let parameters = if parser.eat("(") { parser.list(|parser| parser.word("a parameter"))? } else { Vec::new() };
        parser.expect("=")?;
        let body = parser.instruction()?;
        parser.end()?;
        self.0.insert(name, Definition { parameters, body });
        Ok(())
    }

    /// `pattern => result if guard where NAME = value, ...`
    pub fn rule(&self, tokens: &[Token]) -> Result<RuleSyntax, Error> {
        let mut parser = Parser { tokens, at: 0, depth: 0, definitions: self };
        let pattern = parser.instruction()?;
        parser.expect("=>")?;
        let result = parser.instruction()?;
        let guard = if parser.eat("if") { Some(parser.expression()?) } else { None };
        let mut abbreviations = Vec::new();
        while parser.eat(if abbreviations.is_empty() { "where" } else { "," }) {
            let (start, name) = (parser.at, parser.word("a name")?);
            parser.expect("=")?;
            let value = parser.expression()?;
            abbreviations.push(parser.node(start, Form::Named(name), vec![value])?);
        }
        parser.end()?;
        Ok(RuleSyntax { pattern, result, guard, abbreviations })
    }
}

struct Parser<'a> {
    tokens: &'a [Token<'a>],
    at: usize,
    depth: usize,
    definitions: &'a Definitions,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> &'a str {
        self.tokens.get(self.at + ahead).map_or("", |token| token.text)
    }

    /// Whether the next token is directly followed by `text`.
    fn touches(&self, text: &str) -> bool {
        self.peek(1) == text && self.tokens[self.at].joined
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek(0) == text;
        self.at += usize::from(found);
        found
    }

    fn expected<T>(&self, what: &str) -> Result<T, Error> {
        match self.tokens.get(self.at) {
            Some(token) => error(&token.span, format!("expected {what}, found `{}`", token.text)),
            None => error(&self.tokens.last().map_or(0..0, |last| last.span.clone()), format!("expected {what} next")),
        }
    }

    fn expect(&mut self, text: &str) -> Result<(), Error> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn end(&self) -> Result<(), Error> {
        if self.at == self.tokens.len() { Ok(()) } else { self.expected("the end of the rule") }
    }

    fn word(&mut self, what: &str) -> Result<String, Error> {
        let word = self.peek(0);
        if !word.starts_with(|c: char| c.is_ascii_alphabetic()) || matches!(word, "if" | "to" | "where") {
            return self.expected(what);
        }
        self.at += 1;
        Ok(word.to_owned())
    }

    fn since(&self, start: usize) -> Range<usize> {
        // A repeated alternative has the place of the first, so tokens need not be in order.
        let (first, last) = (&self.tokens[start].span, &self.tokens[self.at - 1].span);
        first.start.min(last.start)..first.end.max(last.end)
    }

    fn node(&self, start: usize, form: Form, args: Vec<Expr>) -> Result<Expr, Error> {
        Expr { form, args, span: self.since(start) }.within_limits()
    }

    /// Items separated by commas, up to a closing parenthesis.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        self.expect(")")?;
        Ok(items)
    }

    fn operands(&mut self, count: usize) -> Result<Vec<Expr>, Error> {
        let operand = |index| {
            if index > 0 {
                self.expect(",")?;
            }
            self.expression()
        };
        (0..count).map(operand).collect()
    }

    /// An instruction as the IR spells it, less its types, or else an expression.
    fn instruction(&mut self) -> Result<Expr, Error> {
        let (start, word) = (self.at, self.peek(0));
        if self.touches("(") {
            return self.expression();
        }
        let Some(op) = Op::named(word) else {
            let count = self.definitions.0.get(word).map_or(0, |definition| definition.parameters.len());
            if count == 0 {
                return self.expression();
            }
            self.at += 1;
            let args = self.operands(count)?;
            return self.call(start, word, args);
        };
        self.at += 1;
        let (flags, optional) = self.flags(op)?;
        let predicate = if op.shape() == Shape::Compare { Some(self.predicate(op)?) } else { None };
        let mut args = self.operands(op.shape().arity())?;
        args.extend(predicate);
        let inst = self.node(start, Form::Inst { op, flags, optional }, args)?;
        if self.eat("to") { self.typed(start, inst) } else { Ok(inst) }
    }

    fn typed(&mut self, start: usize, value: Expr) -> Result<Expr, Error> {
        let name = self.word("a type")?;
        self.node(start, Form::Typed(name), vec![value])
    }

    /// The plain flags, and those marked `?`.
    fn flags(&mut self, op: Op) -> Result<(u16, u16), Error> {
        let (mut flags, mut optional) = (0, 0);
        while let Some(bit) = flag::NAMES.iter().position(|name| *name == self.peek(0)) {
            if op.flags() & 1 << bit == 0 {
                return error(&self.tokens[self.at].span, format!("`{}` has no flag `{}`", op.word(), self.peek(0)));
            }
            self.at += 1;
            *(if self.eat("?") { &mut optional } else { &mut flags }) |= 1 << bit;
        }
        Ok((flags, optional))
    }

    /// `ult`, `eq|ne`, `P`, `P:eq|ne` or `inverse(P)`.
    fn predicate(&mut self, op: Op) -> Result<Expr, Error> {
        let start = self.at;
        let mut name = Vec::new();
        if predicate::set(self.peek(0)).is_none() {
            name.push(self.primary()?);
            if !self.eat(":") {
                let all = if op == Op::ICmp { predicate::ALL_INTEGER } else { u16::MAX };
                return self.node(start, Form::Predicates(all), name);
            }
        }
        let mut set = 0;
        while set == 0 || self.eat("|") {
            let word = self.peek(0);
            let is_float = predicate::FLOAT.contains(&word);
            let fits = if op == Op::FCmp { is_float } else { !is_float || predicate::INTEGER.contains(&word) };
            match predicate::set(word) {
                Some(members) if fits => set |= members,
                _ => return self.expected(&format!("a predicate of `{}`", op.word())),
            }
            self.at += 1;
        }
        self.node(start, Form::Predicates(set), name)
    }

    fn expression(&mut self) -> Result<Expr, Error> {
        let start = self.at;
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.nested(Self::expression)?;
        self.expect(":")?;
        let otherwise = self.nested(Self::expression)?;
        self.call(start, "?", vec![condition, then, otherwise])
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.depth == MAX_DEPTH {
            return error(&self.since(self.at - 1), format!("nesting has a limit of {MAX_DEPTH}"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn binary(&mut self, loosest: usize) -> Result<Expr, Error> {
        let start = self.at;
        let mut left = self.unary()?;
        while let Some(level) = (loosest..LEVELS.len()).find(|&level| LEVELS[level].contains(&self.peek(0))) {
            let operator = self.peek(0);
            self.at += 1;
            let right = self.binary(level + 1)?;
            left = match operator.strip_prefix('>').filter(|rest| *rest != ">") {
                Some(rest) => self.call(start, &format!("<{rest}"), vec![right, left])?,
                None => self.call(start, operator, vec![left, right])?,
            };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr, Error> {
        let (start, operator) = (self.at, self.peek(0));
        if !matches!(operator, "-" | "~" | "!") {
            let value = self.primary()?;
            // The colon of `c ? a : b` has a space before it.
            return if self.tokens[self.at - 1].joined && self.eat(":") { self.typed(start, value) } else { Ok(value) };
        }
        self.at += 1;
        let operand = self.nested(Self::unary)?;
        let int = |value| self.node(start, Form::Int(value), Vec::new());
        match (operator, &operand.form) {
            ("-", Form::Int(value)) => int(-value),
            ("-", Form::Float(value)) => self.node(start, Form::Float(-value), Vec::new()),
            ("-", _) => self.call(start, "-", vec![int(0)?, operand]),
            ("~", _) => self.call(start, "^", vec![operand, int(-1)?]),
            _ => self.call(start, "==", vec![operand, self.call(start, "false", Vec::new())?]),
        }
    }

    fn primary(&mut self) -> Result<Expr, Error> {
        let (start, text) = (self.at, self.peek(0));
        if self.eat("(") {
            return self.nested(|parser| parser.parenthesized(start));
        }
        if text.starts_with(|c: char| c.is_ascii_digit()) || text == "inf" {
            return self.number();
        }
        let is_call = self.touches("(");
        let word = self.word("a value")?;
        if is_call {
            self.at += 1;
            let args = self.nested(|parser| parser.list(Self::expression))?;
            self.call(start, &word, args)
        } else if Op::named(&word).is_some() {
            error(&self.since(start), "an instruction that is an operand needs parentheses")
        } else if self.definitions.0.contains_key(&word) || matches!(text, "int_min" | "int_max") {
            self.call(start, &word, Vec::new())
        } else {
            self.node(start, Form::Name(word), Vec::new())
        }
    }

    fn parenthesized(&mut self, start: usize) -> Result<Expr, Error> {
        let name = if self.peek(1) == "=" { Some(self.word("a name")?) } else { None };
        self.at += usize::from(name.is_some());
        let inner = self.instruction()?;
        self.expect(")")?;
        match name {
            Some(name) => self.node(start, Form::Named(name), vec![inner]),
            None => Ok(inner),
        }
    }

    fn number(&mut self) -> Result<Expr, Error> {
        let text = self.peek(0);
        let form = if let Some(digits) = text.strip_prefix("0x") {
            i32::from_str_radix(digits, 16).ok().map(Form::Int)
        } else if text.contains('.') || text == "inf" {
            // These are exact in every float format, so a literal means the same in all.
            let is_exact = |x: &f64| x.is_infinite() || (x * 256.0).fract() == 0.0 && *x <= 256.0;
            let is_short = |x: &f64| x.to_bits().trailing_zeros() >= 45;
            text.parse().ok().filter(is_exact).filter(is_short).map(|x| Form::Float(x as f32))
        } else {
            text.parse().ok().map(Form::Int)
        };
        let Some(form) = form else {
            return self.expected("an integer below 2^31, or a float up to 256 that every format holds exactly");
        };
        self.at += 1;
        self.node(self.at - 1, form, Vec::new())
    }

    fn call(&self, start: usize, name: &str, args: Vec<Expr>) -> Result<Expr, Error> {
        let Some(definition) = self.definitions.0.get(name) else {
            return self.node(start, Form::Call(name.to_owned()), args);
        };
        let span = self.since(start);
        if args.len() != definition.parameters.len() {
            return error(&span, format!("`{name}` takes {} arguments", definition.parameters.len()));
        }
        let largest = args.iter().map(|arg| arg.measure().0).max().unwrap_or(1);
        if largest * definition.body.measure().0 > MAX_SIZE * MAX_DEPTH {
            return error(&span, format!("an expression has a limit of {MAX_SIZE} terms"));
        }
        definition.instantiate(&definition.body, &args, &span).within_limits()
    }
}
