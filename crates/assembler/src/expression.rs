//! Expressions. In Intel syntax the registers of an address are part of one.

use emit::{Definition, RelocationKind, SymbolId};

use crate::Dialect;
use crate::passes::Assembler;
use crate::source::Cursor;

const MAX_NESTING: u32 = 64;

/// What follows an `@`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Modifier {
    Plt,
    Relative(RelocationKind),
    Absolute(RelocationKind),
}

/// How expressions are written.
pub struct Grammar<R> {
    /// Binary operators, from those that bind least.
    pub operators: &'static [&'static [&'static str]],
    /// Whether `>>` keeps the sign.
    pub shifts_signed: bool,
    /// Whether a term may be followed by another in brackets, which is added to it.
    pub has_brackets: bool,
    /// Reads a register.
    pub register: fn(&mut Cursor) -> Option<R>,
    /// Whether a name cannot be a symbol's.
    pub is_reserved: fn(&str) -> bool,
}

impl<R> Grammar<R> {
    const GNU: Self = Self {
        operators: &[&["+", "-"], &["|", "&", "^"], &["*", "/", "<<", ">>"]],
        shifts_signed: false,
        has_brackets: false,
        register: |_| None,
        is_reserved: |_| false,
    };
}

/// `plus - minus + offset + base + index * scale`.
#[derive(Clone, Copy)]
pub struct Value<R> {
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub offset: i64,
    pub modifier: Option<Modifier>,
    pub base: Option<R>,
    pub index: Option<(R, i64)>,
    pub has_brackets: bool,
}

impl<R: Copy> Value<R> {
    pub fn number(offset: i64) -> Self {
        Self { plus: None, minus: None, offset, modifier: None, base: None, index: None, has_brackets: false }
    }

    pub fn has_registers(self) -> bool {
        self.base.is_some() || self.index.is_some()
    }

    pub fn as_number(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none() && !self.has_registers()).then_some(self.offset)
    }

    fn negated(self) -> Option<Self> {
        let negated = Self { plus: self.minus, minus: self.plus, offset: self.offset.wrapping_neg(), ..self };
        (self.modifier.is_none() && !self.has_registers()).then_some(negated)
    }

    fn times(self, factor: i64) -> Option<Self> {
        match self {
            Self { plus: None, minus: None, offset: 0, base: Some(base), index: None, .. } => {
                Some(Self { base: None, index: Some((base, factor)), ..self })
            }
            _ => Some(Self { offset: self.as_number()?.wrapping_mul(factor), ..self }),
        }
    }
}

/// Whichever is present, unless both are.
fn only<T>(first: Option<T>, second: Option<T>) -> Option<Option<T>> {
    (first.is_none() || second.is_none()).then(|| first.or(second))
}

impl<D: Dialect> Assembler<'_, D> {
    /// An expression outside an instruction.
    pub fn expression(&mut self, cursor: &mut Cursor) -> Option<Value<D::Register>> {
        self.operators(cursor, &Grammar::GNU, 0, 0)
    }

    pub fn number(&mut self, cursor: &mut Cursor) -> Option<i64> {
        self.expression(cursor)?.as_number()
    }

    pub fn expression_in(&mut self, grammar: &Grammar<D::Register>, cursor: &mut Cursor) -> Option<Value<D::Register>> {
        self.operators(cursor, grammar, 0, 0)
    }

    fn operators(
        &mut self,
        cursor: &mut Cursor,
        grammar: &Grammar<D::Register>,
        level: usize,
        nesting: u32,
    ) -> Option<Value<D::Register>> {
        let Some(operators) = grammar.operators.get(level) else { return self.term(cursor, grammar, nesting) };
        let mut left = self.operators(cursor, grammar, level + 1, nesting)?;
        while let Some(&operator) = operators.iter().find(|operator| cursor.eat(operator)) {
            // An offset that is written before a memory operand of inline assembly, as in `4+(%rax)`.
            if operator == "+" && cursor.starts_with("(%") {
                break;
            }
            let right = self.operators(cursor, grammar, level + 1, nesting)?;
            left = self.apply(operator, left, right, grammar)?;
        }
        Some(left)
    }

    fn apply(
        &self,
        operator: &str,
        left: Value<D::Register>,
        right: Value<D::Register>,
        grammar: &Grammar<D::Register>,
    ) -> Option<Value<D::Register>> {
        let offset = match (operator, left.as_number(), right.as_number()) {
            ("+", ..) => return self.sum(left, right),
            ("-", ..) => return self.sum(left, right.negated()?),
            _ if left.has_brackets || right.has_brackets => return None,
            ("*", _, Some(factor)) => return left.times(factor),
            ("*", Some(factor), _) => return right.times(factor),
            ("/", Some(a), Some(b)) => a.checked_div(b)?,
            ("%", Some(a), Some(b)) => a.checked_rem(b)?,
            ("|", Some(a), Some(b)) => a | b,
            ("&", Some(a), Some(b)) => a & b,
            ("^", Some(a), Some(b)) => a ^ b,
            ("<<", Some(a), Some(b @ 0..64)) => a << b,
            (">>", Some(a), Some(b @ 0..64)) if !grammar.shifts_signed => (a as u64 >> b) as i64,
            (">>", Some(a), Some(b @ 0..64)) => a >> b,
            _ => return None,
        };
        Some(Value::number(offset))
    }

    fn sum(&self, left: Value<D::Register>, right: Value<D::Register>) -> Option<Value<D::Register>> {
        let second_base = left.base.and(right.base).map(|base| (base, 1));
        let mut sum = Value {
            plus: only(left.plus, right.plus)?,
            minus: only(left.minus, right.minus)?,
            offset: left.offset.wrapping_add(right.offset),
            modifier: left.modifier.or(right.modifier),
            base: left.base.or(right.base),
            index: only(only(left.index, right.index)?, second_base)?,
            has_brackets: left.has_brackets || right.has_brackets,
        };
        if let (Some(plus), Some(minus), None) = (sum.plus, sum.minus, sum.modifier)
            && let (Definition::At(one, to), Definition::At(other, from)) =
                (self.definition(plus), self.definition(minus))
            && one == other
        {
            (sum.plus, sum.minus, sum.offset) = (None, None, sum.offset.wrapping_add(to.wrapping_sub(from) as i64));
        }
        Some(sum)
    }

    fn term(
        &mut self,
        cursor: &mut Cursor,
        grammar: &Grammar<D::Register>,
        nesting: u32,
    ) -> Option<Value<D::Register>> {
        let deeper = Some(nesting + 1).filter(|&deeper| deeper < MAX_NESTING)?;
        let opens = |cursor: &Cursor| grammar.has_brackets && cursor.starts_with("[");
        let mut value = if cursor.eat("+") {
            self.term(cursor, grammar, deeper)?
        } else if cursor.eat("-") {
            self.primary(cursor, grammar, deeper)?.negated()?
        } else if cursor.eat("~") {
            Value::number(!self.primary(cursor, grammar, deeper)?.as_number()?)
        } else if opens(cursor) {
            Value::number(0)
        } else {
            self.primary(cursor, grammar, deeper)?
        };
        while opens(cursor) && cursor.eat("[") {
            let inner = self.operators(cursor, grammar, 0, deeper)?;
            cursor.expect("]")?;
            value = self.sum(value, Value { has_brackets: true, ..inner })?;
        }
        Some(value)
    }

    fn primary(
        &mut self,
        cursor: &mut Cursor,
        grammar: &Grammar<D::Register>,
        nesting: u32,
    ) -> Option<Value<D::Register>> {
        if cursor.eat("(") {
            let inner = self.operators(cursor, grammar, 0, nesting)?;
            cursor.expect(")")?;
            return Some(inner);
        }
        if cursor.starts_with("'") {
            let [byte] = cursor.string('\'')?[..] else { return None };
            return Some(Value::number(byte.into()));
        }
        if let Some(base) = cursor.attempt(grammar.register) {
            return Some(Value { base: Some(base), ..Value::number(0) });
        }
        let id = match cursor.name()? {
            "." => self.label_here()?,
            word if word.starts_with(|c: char| c.is_ascii_digit()) => {
                match word.strip_suffix(['b', 'f']).and_then(|digits| digits.parse().ok()) {
                    Some(number) => self.numbered(number, word.ends_with('f')),
                    None => return literal(word).map(Value::number),
                }
            }
            name if name.starts_with('$') || (grammar.is_reserved)(name) => return None,
            name => self.named(name),
        };
        let modifier = match cursor.eat("@") {
            true => Some(D::MODIFIERS.iter().find(|(name, _)| cursor.eat_keyword(name))?.1),
            false => None,
        };
        Some(match (self.definition(id), modifier) {
            (Definition::Absolute(number), None) => Value::number(number as i64),
            _ => Value { plus: Some(id), modifier, ..Value::number(0) },
        })
    }
}

fn literal(word: &str) -> Option<i64> {
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', ..] => (&word[2..], 2),
        [b'0', ..] => (word, 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|number| number as i64)
}
