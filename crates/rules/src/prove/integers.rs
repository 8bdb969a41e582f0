//! Restates a script about bit-vectors as one about integers, in which a solver can reason about products and quotients.
//!
//! A vector of `n` bits becomes any integer that is congruent to it modulo 2^n. It is reduced only where its value
//! matters: in a comparison, a division or an extension. Bitwise operations are mostly just bounded, so the new script has
//! every solution of the old one and perhaps more. If it has none, neither has the old one.

use std::collections::HashMap;

use num_bigint::BigInt;

use super::term::{Term, parse};

/// Up to this width a vector is a Boolean or a predicate. It is never signed, and its bitwise operations are exact.
const TINY: u32 = 4;

/// An integer term that stands for a bit-vector, and its bounds.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Number {
    term: String,
    least: BigInt,
    most: BigInt,
    bits: u32,
}

fn power(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

fn numeral(value: &BigInt) -> String {
    if *value < BigInt::ZERO { format!("(- {})", -value) } else { value.to_string() }
}

fn range(bits: u32, signed: bool) -> (BigInt, BigInt) {
    let least = if signed { -power(bits - 1) } else { BigInt::ZERO };
    (least.clone(), least + power(bits) - 1)
}

impl Number {
    fn constant(value: BigInt, bits: u32) -> Self {
        Self { term: numeral(&value), least: value.clone(), most: value, bits }
    }

    fn new(term: String, least: BigInt, most: BigInt, bits: u32) -> Self {
        if least == most { Self::constant(least, bits) } else { Self { term, least, most, bits } }
    }

    fn as_constant(&self) -> Option<&BigInt> {
        (self.least == self.most).then_some(&self.least)
    }

    fn plus(&self, other: &Self) -> Self {
        let term = format!("(+ {} {})", self.term, other.term);
        Self::new(term, &self.least + &other.least, &self.most + &other.most, self.bits)
    }

    fn negated(&self) -> Self {
        Self::new(format!("(- {})", self.term), -&self.most, -&self.least, self.bits)
    }

    fn times(&self, other: &Self) -> Self {
        let mut corners = [&self.least, &self.most].map(|a| [a * &other.least, a * &other.most]).concat();
        corners.sort();
        let term = format!("(* {} {})", (&self.term).min(&other.term), (&self.term).max(&other.term));
        Self::new(term, corners[0].clone(), corners[3].clone(), self.bits)
    }
}

#[derive(Clone)]
enum Meaning {
    Truth(String),
    Number(Number),
}

#[derive(Default)]
struct Translator<'t, 'a> {
    script: String,
    variables: usize,
    /// Whether variables range over the signed numbers. Either way is right, and one is usually much easier.
    is_signed: bool,
    /// The widest variable. Anything wider is there to compute exactly.
    widest: u32,
    /// The width of each variable, unless it is a Boolean.
    sorts: HashMap<&'a str, Option<u32>>,
    definitions: HashMap<&'a str, &'t Term<'a>>,
    meanings: HashMap<&'t Term<'a>, Meaning>,
    names: HashMap<String, String>,
    reduced: HashMap<(Number, bool), Number>,
    divisions: HashMap<(Number, Number, bool), [Number; 2]>,
    powers: HashMap<Number, Number>,
    conjunctions: HashMap<[Number; 2], Number>,
}

/// The script in integers, unless it speaks of more than bit-vectors.
pub fn translate(script: &str, is_signed: bool) -> Option<String> {
    let commands = parse(script);
    let mut translator = Translator { is_signed, ..Translator::default() };
    let (mut just_declared, mut assertions) = ("", Vec::new());
    for command in &commands {
        let declared = std::mem::take(&mut just_declared);
        match command.items() {
            [Term::Word("declare-const"), Term::Word(name), sort] => {
                let bits = sort.items().get(2).and_then(|bits| bits.word().parse().ok());
                translator.widest = translator.widest.max(bits.unwrap_or(0));
                translator.sorts.insert(name, bits);
                just_declared = name;
            }
            [Term::Word("assert"), claim] => match claim.items() {
                [Term::Word("="), Term::Word(name), value] if *name == declared => {
                    translator.definitions.insert(name, value);
                }
                _ => assertions.push(claim),
            },
            _ => return None,
        }
    }
    for claim in assertions {
        let claim = translator.truth(claim)?;
        translator.assert(&claim);
    }
    Some(translator.script)
}

/// Terms.
impl<'t, 'a> Translator<'t, 'a> {
    fn truth(&mut self, term: &'t Term<'a>) -> Option<String> {
        let Meaning::Truth(truth) = self.meaning(term)? else { return None };
        Some(truth)
    }

    fn number(&mut self, term: &'t Term<'a>) -> Option<Number> {
        let Meaning::Number(number) = self.meaning(term)? else { return None };
        Some(number)
    }

    fn meaning(&mut self, term: &'t Term<'a>) -> Option<Meaning> {
        if let Some(known) = self.meanings.get(term) {
            return Some(known.clone());
        }
        let meaning = match term.items() {
            [] => self.word(term.word())?,
            [Term::Word("_"), value, bits] => {
                let constant =
                    Number::constant(value.word().strip_prefix("bv")?.parse().ok()?, bits.word().parse().ok()?);
                Meaning::Number(self.in_own_range(&constant))
            }
            [Term::List(operator), operand] => Meaning::Number(self.resize(operator, operand)?),
            [operator, operands @ ..] => self.apply(operator.word(), operands)?,
        };
        self.meanings.insert(term, meaning.clone());
        Some(meaning)
    }

    fn word(&mut self, word: &'a str) -> Option<Meaning> {
        if matches!(word, "true" | "false") {
            return Some(Meaning::Truth(word.to_owned()));
        }
        if let Some(digits) = word.strip_prefix("#b") {
            let value = BigInt::parse_bytes(digits.as_bytes(), 2)?;
            return Some(Meaning::Number(Number::constant(value, digits.len() as u32)));
        }
        if let Some(&definition) = self.definitions.get(word) {
            return Some(match self.meaning(definition)? {
                Meaning::Truth(truth) => Meaning::Truth(self.name(truth, "Bool")),
                number => number,
            });
        }
        Some(match *self.sorts.get(word)? {
            None => Meaning::Truth(self.variable("Bool")),
            Some(bits) => Meaning::Number(self.any_within(range(bits, self.is_signed && bits > TINY), bits)),
        })
    }

    fn resize(&mut self, operator: &[Term], operand: &'t Term<'a>) -> Option<Number> {
        let (x, count): (_, u32) = (self.number(operand)?, operator.get(2)?.word().parse().ok()?);
        Some(match operator[1].word() {
            "zero_extend" => Number { bits: x.bits + count, ..self.reduce(&x, false) },
            "sign_extend" => Number { bits: x.bits + count, ..self.reduce(&x, true) },
            "extract" => {
                let low: u32 = operator.get(3)?.word().parse().ok()?;
                let shifted = if low == 0 { x } else { self.split_at(&x, low)[0].clone() };
                Number { bits: count - low + 1, ..shifted }
            }
            _ => return None,
        })
    }

    fn apply(&mut self, operator: &str, operands: &'t [Term<'a>]) -> Option<Meaning> {
        if matches!(self.meaning(operands.last()?)?, Meaning::Truth(_)) {
            let truths = operands.iter().map(|operand| self.truth(operand)).collect::<Option<Vec<_>>>()?;
            return Some(Meaning::Truth(format!("({operator} {})", truths.join(" "))));
        }
        if let ("ite", [condition, if_true, if_false]) = (operator, operands) {
            let (condition, a, b) = (self.truth(condition)?, self.number(if_true)?, self.number(if_false)?);
            let term = self.name(format!("(ite {condition} {} {})", a.term, b.term), "Int");
            return Some(Meaning::Number(Number::new(term, a.least.min(b.least), a.most.max(b.most), a.bits)));
        }
        let numbers = operands.iter().map(|operand| self.number(operand)).collect::<Option<Vec<_>>>()?;
        Some(Meaning::Number(match (operator, &numbers[..]) {
            ("bvneg", [x]) => x.negated(),
            ("bvnot", [x]) => x.negated().plus(&Number::constant((-1).into(), x.bits)),
            ("bvadd", [first, rest @ ..]) => rest.iter().fold(first.clone(), |sum, next| sum.plus(next)),
            (_, [a, b]) => match self.compare(operator, a, b) {
                Some(truth) => return Some(Meaning::Truth(truth)),
                None => self.binary(operator, a, b)?,
            },
            _ => return None,
        }))
    }

    fn compare(&mut self, operator: &str, a: &Number, b: &Number) -> Option<String> {
        if matches!(operator, "=" | "distinct") {
            let is_close = (&a.most).max(&b.most) - (&a.least).min(&b.least) < power(a.bits);
            let [a, b] = [a, b].map(|x| if is_close { x.clone() } else { self.in_own_range(x) });
            return Some(format!("({operator} {} {})", a.term, b.term));
        }
        let (sign, order) = operator.strip_prefix("bv")?.split_at_checked(1)?;
        let order = ["<", "<=", ">", ">="][["lt", "le", "gt", "ge"].iter().position(|&known| known == order)?];
        let [a, b] = [a, b].map(|x| self.reduce(x, sign == "s").term);
        Some(format!("({order} {a} {b})"))
    }

    fn binary(&mut self, operator: &str, a: &Number, b: &Number) -> Option<Number> {
        Some(match operator {
            "bvsub" => a.plus(&b.negated()),
            "bvmul" if a.bits > self.widest => a.times(b),
            "bvmul" => self.in_own_range(a).times(&self.in_own_range(b)),
            "bvudiv" | "bvurem" | "bvsdiv" | "bvsrem" => {
                let is_signed = operator.starts_with("bvs");
                let [a, b] = [a, b].map(|x| self.reduce(x, is_signed));
                let [quotient, remainder] = self.divide(a, b, is_signed);
                if operator.ends_with("div") { quotient } else { remainder }
            }
            "bvshl" => self.in_own_range(a).times(&self.two_to_the(b)),
            "bvlshr" | "bvashr" => {
                let (dividend, divisor) = (self.reduce(a, operator == "bvashr"), self.two_to_the(b));
                self.divide(dividend, divisor, false)[0].clone()
            }
            "concat" => {
                let high = a.times(&Number::constant(power(b.bits), a.bits));
                Number { bits: a.bits + b.bits, ..high.plus(&self.reduce(b, false)) }
            }
            "bvand" | "bvor" | "bvxor" => {
                let [a, b] = [a, b].map(|x| self.reduce(x, false));
                let both = self.conjunction(&a, &b);
                let times = match operator {
                    "bvand" => return Some(both),
                    "bvor" => 1,
                    _ => 2,
                };
                let term = format!("(- (+ {} {}) (* {times} {}))", a.term, b.term, both.term);
                Number::new(term, BigInt::ZERO, power(a.bits) - 1, a.bits)
            }
            _ => return None,
        })
    }
}

/// New variables, and what defines them.
impl Translator<'_, '_> {
    fn assert(&mut self, claim: &str) {
        self.script += &format!("(assert {claim})\n");
    }

    fn variable(&mut self, sort: &str) -> String {
        self.variables += 1;
        self.script += &format!("(declare-const k{} {sort})", self.variables);
        format!("k{}", self.variables)
    }

    fn name(&mut self, term: String, sort: &str) -> String {
        if let Some(name) = self.names.get(&term) {
            return name.clone();
        }
        let name = self.variable(sort);
        self.assert(&format!("(= {name} {term})"));
        self.names.insert(term, name.clone());
        name
    }

    fn any_within(&mut self, (least, most): (BigInt, BigInt), bits: u32) -> Number {
        let term = self.variable("Int");
        self.assert(&format!("(<= {} {term} {})", numeral(&least), numeral(&most)));
        Number { term, least, most, bits }
    }

    fn in_own_range(&mut self, x: &Number) -> Number {
        self.reduce(x, self.is_signed && x.bits > TINY)
    }

    /// The vector's value, read as signed or unsigned.
    fn reduce(&mut self, x: &Number, signed: bool) -> Number {
        let ((least, most), modulus) = (range(x.bits, signed), power(x.bits));
        if least <= x.least && x.most <= most {
            return x.clone();
        }
        if let Some(value) = x.as_constant() {
            return Number::constant(((value - &least) & (modulus - 1)) + least, x.bits);
        }
        if let Some(known) = self.reduced.get(&(x.clone(), signed)) {
            return known.clone();
        }
        let term = &x.term;
        let reduced = if x.least >= &least - &modulus && x.most <= &most + &modulus {
            let mut value = term.clone();
            if x.most > most {
                value = format!("(ite (> {term} {most}) (- {term} {modulus}) {value})");
            }
            if x.least < least {
                value = format!("(ite (< {term} {}) (+ {term} {modulus}) {value})", numeral(&least));
            }
            Number { term: self.name(value, "Int"), least, most, bits: x.bits }
        } else {
            let (value, wraps) = (self.any_within((least, most), x.bits), self.variable("Int"));
            self.assert(&format!("(= {term} (+ {} (* {modulus} {wraps})))", value.term));
            value
        };
        self.reduced.insert((x.clone(), signed), reduced.clone());
        reduced
    }

    /// The quotient and the remainder: rounded toward zero, or else down by a divisor that is not negative.
    fn divide(&mut self, dividend: Number, divisor: Number, toward_zero: bool) -> [Number; 2] {
        let key = (dividend, divisor, toward_zero);
        if let Some(known) = self.divisions.get(&key) {
            return known.clone();
        }
        let (dividend, divisor, _) = &key;
        let (bits, all_ones) = (dividend.bits, power(dividend.bits) - 1);
        let (quotients, remainders) = if toward_zero {
            ((-power(bits - 1), power(bits - 1)), range(bits, true))
        } else if divisor.least > BigInt::ZERO {
            let quotients = (dividend.least.clone().min(BigInt::ZERO), dividend.most.clone().max(BigInt::ZERO));
            (quotients, (BigInt::ZERO, &divisor.most - 1))
        } else {
            (range(bits, false), range(bits, false))
        };
        let parts = [self.any_within(quotients, bits), self.any_within(remainders, bits)];
        let (a, b, q, r) = (&dividend.term, &divisor.term, &parts[0].term, &parts[1].term);
        self.assert(&format!("(= {a} (+ (* {q} {b}) {r}))"));
        self.assert(&if toward_zero {
            let is_small =
                format!("(ite (>= {a} 0) (and (<= 0 {r}) (< {r} (abs {b}))) (and (>= 0 {r}) (> {r} (- (abs {b})))))");
            format!("(ite (= {b} 0) (= {q} (ite (< {a} 0) 1 (- 1))) {is_small})")
        } else {
            format!("(ite (= {b} 0) (= {q} {}) (< {r} {b}))", numeral(&all_ones))
        });
        self.divisions.insert(key, parts.clone());
        parts
    }

    /// The bits from this one up, and those below it.
    fn split_at(&mut self, x: &Number, bit: u32) -> [Number; 2] {
        let value = self.reduce(x, false);
        self.divide(value, Number::constant(power(bit), x.bits), false)
    }

    /// What a shift by this much multiplies or divides by.
    fn two_to_the(&mut self, amount: &Number) -> Number {
        let (amount, bits) = (self.reduce(amount, false), amount.bits);
        if let Some(constant) = amount.as_constant() {
            return Number::constant(power(u32::try_from(constant).unwrap_or(bits).min(bits)), bits);
        }
        if let Some(known) = self.powers.get(&amount) {
            return known.clone();
        }
        let factor = self.any_within((1.into(), power(bits)), bits);
        for exponent in 0..=bits {
            let relation = if exponent == bits { ">=" } else { "=" };
            self.assert(&format!(
                "(= ({relation} {} {exponent}) (= {} {}))",
                amount.term,
                factor.term,
                power(exponent)
            ));
        }
        self.powers.insert(amount, factor.clone());
        factor
    }

    /// The `and` of two unsigned values.
    fn conjunction(&mut self, a: &Number, b: &Number) -> Number {
        let (a, b) = if a.as_constant().is_some() { (b, a) } else { (a, b) };
        let (bits, (zero, all_ones)) = (a.bits, range(a.bits, false));
        if bits <= TINY {
            let has = |x: &Number, weight: u32| match bits {
                1 => format!("(= {} 1)", x.term),
                _ => format!("(= (mod (div {} {weight}) 2) 1)", x.term),
            };
            let part =
                |bit: u32| format!("(ite (and {} {}) {} 0)", has(a, 1_u32 << bit), has(b, 1_u32 << bit), 1_u32 << bit);
            let term = self.name(format!("(+ 0 {})", String::from_iter((0..bits).map(part))), "Int");
            return Number::new(term, zero, all_ones, bits);
        }
        match b.as_constant() {
            Some(mask) if *mask == all_ones => return a.clone(),
            Some(mask) if mask & (mask + 1) == zero => return self.split_at(a, mask.bits() as u32)[1].clone(),
            Some(mask) if mask | (mask - 1) == all_ones => {
                let [_, low] = self.split_at(a, (all_ones - mask).bits() as u32);
                return Number::new(format!("(- {} {})", a.term, low.term), zero, a.most.clone(), bits);
            }
            _ => {}
        }
        let key = [a.clone(), b.clone()];
        if let Some(known) = self.conjunctions.get(&key) {
            return known.clone();
        }
        let both = self.any_within((zero, all_ones), bits);
        let (a, b, n, top) = (&a.term, &b.term, &both.term, power(bits - 1));
        self.assert(&format!("(and (<= {n} {a}) (<= {n} {b}) (< (- (+ {a} {b}) {n}) {}))", power(bits)));
        self.assert(&format!("(= (>= {n} {top}) (and (>= {a} {top}) (>= {b} {top})))"));
        self.conjunctions.insert(key, both.clone());
        both
    }
}
