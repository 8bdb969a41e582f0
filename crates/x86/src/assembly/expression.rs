//! Expressions. In Intel syntax the registers of an address are part of one.

use emit::{Definition, RelocationKind, SymbolId};

use super::Syntax;
use super::operand::Register;
use super::passes::Assembler;
use super::source::Cursor;

const MAX_NESTING: u32 = 64;

/// What follows an `@`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Modifier {
    Plt,
    Relative(RelocationKind),
    Absolute(RelocationKind),
}

const MODIFIERS: [(&str, Modifier); 7] = [
    ("plt", Modifier::Plt),
    ("gotpcrel", Modifier::Relative(RelocationKind::Got)),
    ("gottpoff", Modifier::Relative(RelocationKind::GotThreadOffset)),
    ("tlsgd", Modifier::Relative(RelocationKind::TlsIndex)),
    ("tlsld", Modifier::Relative(RelocationKind::TlsModuleIndex)),
    ("tpoff", Modifier::Absolute(RelocationKind::ThreadOffset)),
    ("dtpoff", Modifier::Absolute(RelocationKind::TlsOffset32)),
];

/// Binary operators, from those that bind least.
const ATT_OPERATORS: [&[&str]; 3] = [&["+", "-"], &["|", "&", "^"], &["*", "/", "<<", ">>"]];
const INTEL_OPERATORS: [&[&str]; 6] = [&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

/// `plus - minus + offset + base + index * scale`.
#[derive(Clone, Copy, Default)]
pub struct Value {
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub offset: i64,
    pub modifier: Option<Modifier>,
    pub base: Option<Register>,
    pub index: Option<(Register, i64)>,
    pub has_brackets: bool,
}

impl Value {
    pub fn number(offset: i64) -> Self {
        Self { offset, ..Self::default() }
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

impl Assembler<'_> {
    /// An expression outside an instruction.
    pub fn expression(&mut self, cursor: &mut Cursor) -> Option<Value> {
        self.operators(cursor, Syntax::Att, 0, 0)
    }

    pub fn number(&mut self, cursor: &mut Cursor) -> Option<i64> {
        self.expression(cursor)?.as_number()
    }

    pub fn intel_expression(&mut self, cursor: &mut Cursor) -> Option<Value> {
        self.operators(cursor, Syntax::Intel, 0, 0)
    }

    fn operators(&mut self, cursor: &mut Cursor, syntax: Syntax, level: usize, nesting: u32) -> Option<Value> {
        let levels: &[&[&str]] = if syntax == Syntax::Att { &ATT_OPERATORS } else { &INTEL_OPERATORS };
        let Some(operators) = levels.get(level) else { return self.term(cursor, syntax, nesting) };
        let mut left = self.operators(cursor, syntax, level + 1, nesting)?;
        while let Some(&operator) = operators.iter().find(|operator| cursor.eat(operator)) {
            // An offset that is written before a memory operand of inline assembly, as in `4+(%rax)`.
            if operator == "+" && cursor.starts_with("(%") {
                break;
            }
            let right = self.operators(cursor, syntax, level + 1, nesting)?;
            left = self.apply(operator, left, right, syntax)?;
        }
        Some(left)
    }

    fn apply(&self, operator: &str, left: Value, right: Value, syntax: Syntax) -> Option<Value> {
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
            (">>", Some(a), Some(b @ 0..64)) if syntax == Syntax::Att => (a as u64 >> b) as i64,
            (">>", Some(a), Some(b @ 0..64)) => a >> b,
            _ => return None,
        };
        Some(Value::number(offset))
    }

    fn sum(&self, left: Value, right: Value) -> Option<Value> {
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

    fn term(&mut self, cursor: &mut Cursor, syntax: Syntax, nesting: u32) -> Option<Value> {
        let deeper = Some(nesting + 1).filter(|&deeper| deeper < MAX_NESTING)?;
        let opens = |cursor: &Cursor| syntax == Syntax::Intel && cursor.starts_with("[");
        let mut value = if cursor.eat("+") {
            self.term(cursor, syntax, deeper)?
        } else if cursor.eat("-") {
            self.primary(cursor, syntax, deeper)?.negated()?
        } else if cursor.eat("~") {
            Value::number(!self.primary(cursor, syntax, deeper)?.as_number()?)
        } else if opens(cursor) {
            Value::number(0)
        } else {
            self.primary(cursor, syntax, deeper)?
        };
        while opens(cursor) && cursor.eat("[") {
            let inner = self.operators(cursor, syntax, 0, deeper)?;
            cursor.expect("]")?;
            value = self.sum(value, Value { has_brackets: true, ..inner })?;
        }
        Some(value)
    }

    fn primary(&mut self, cursor: &mut Cursor, syntax: Syntax, nesting: u32) -> Option<Value> {
        if cursor.eat("(") {
            let inner = self.operators(cursor, syntax, 0, nesting)?;
            cursor.expect(")")?;
            return Some(inner);
        }
        if cursor.starts_with("'") {
            let [byte] = cursor.string('\'')?[..] else { return None };
            return Some(Value::number(byte.into()));
        }
        if let Some(base) = cursor.attempt(Register::parse_bare_if(syntax == Syntax::Intel)) {
            return Some(Value { base: Some(base), ..Value::default() });
        }
        let id = match cursor.name()? {
            "." => self.label_here()?,
            word if word.starts_with(|c: char| c.is_ascii_digit()) => {
                match word.strip_suffix(['b', 'f']).and_then(|digits| digits.parse().ok()) {
                    Some(number) => self.numbered(number, word.ends_with('f')),
                    None => return literal(word).map(Value::number),
                }
            }
            name if name.starts_with('$') || (syntax == Syntax::Intel && Register::is_foreign(name)) => return None,
            name => self.named(name),
        };
        let modifier = match cursor.eat("@") {
            true => Some(MODIFIERS.iter().find(|(name, _)| cursor.eat_keyword(name))?.1),
            false => None,
        };
        Some(match (self.definition(id), modifier) {
            (Definition::Absolute(number), None) => Value::number(number as i64),
            _ => Value { plus: Some(id), modifier, ..Value::default() },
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
