//! A tiny language of expressions in `x`, built into a module and run through the JIT.
//!
//! ```sh
//! cargo run --example calculator -- 'sqrt(x * x + 9) / 2' 4 0
//! ```

#![expect(unsafe_code, reason = "it calls the code that it compiles")]

use std::error::Error;

use coldcast::build::{BinaryOp, Builder, Type, Value};
use coldcast::{Jit, Options};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Binary operators with their instructions, from the loosest to the tightest.
const OPERATORS: [[(char, BinaryOp); 2]; 2] =
    [[('+', BinaryOp::FAdd), ('-', BinaryOp::FSub)], [('*', BinaryOp::FMul), ('/', BinaryOp::FDiv)]];

const FUNCTIONS: [&str; 6] = ["sqrt", "sin", "cos", "exp", "log", "fabs"];

/// A parser that builds instructions as it goes.
struct Translator<'a> {
    rest: &'a str,
    builder: &'a mut Builder,
    x: Value,
}

impl Translator<'_> {
    fn expression(&mut self, level: usize) -> Result<Value> {
        let Some(operators) = OPERATORS.get(level) else { return self.atom() };
        let mut left = self.expression(level + 1)?;
        while let Some(opcode) = self.operator(operators) {
            let right = self.expression(level + 1)?;
            left = self.builder.binary(opcode, left, right)?;
        }
        Ok(left)
    }

    /// Reads one of these operators, if it comes next, and gives its instruction.
    fn operator(&mut self, operators: &[(char, BinaryOp)]) -> Option<BinaryOp> {
        for &(sign, opcode) in operators {
            if self.eat(sign) {
                return Some(opcode);
            }
        }
        None
    }

    fn atom(&mut self) -> Result<Value> {
        if self.eat('-') {
            let operand = self.atom()?;
            return Ok(self.builder.fneg(operand)?);
        }
        if self.eat('(') {
            let inner = self.expression(0)?;
            return if self.eat(')') { Ok(inner) } else { Err("a `)` is missing".into()) };
        }
        let start = self.rest;
        self.rest = start.trim_start_matches(|c: char| c.is_alphanumeric() || c == '.');
        match &start[..start.len() - self.rest.len()] {
            "x" => Ok(self.x),
            name if FUNCTIONS.contains(&name) => {
                let argument = self.atom()?;
                Ok(self.builder.call_intrinsic(&format!("llvm.{name}"), &[Type::DOUBLE], &[argument])?)
            }
            word => {
                let number: f64 = word.parse().map_err(|_| format!("expected a value at `{start}`"))?;
                Ok(self.builder.float(Type::DOUBLE, number)?)
            }
        }
    }

    fn eat(&mut self, sign: char) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(sign) else { return false };
        self.rest = rest;
        true
    }
}

fn evaluate(formula: &str, points: &[f64]) -> Result<Vec<f64>> {
    let mut builder = Builder::new("formula");
    let function = builder.function("f", Type::DOUBLE, &[Type::DOUBLE])?;
    let entry = builder.block(function)?;
    builder.position_at_end(entry)?;
    let mut translator = Translator { rest: formula, x: builder.param(function, 0)?, builder: &mut builder };
    let result = translator.expression(0)?;
    if !translator.rest.is_empty() {
        return Err(format!("expected an operator at `{}`", translator.rest).into());
    }
    builder.ret(Some(result))?;

    // SAFETY: the module has no constructors.
    let loaded = unsafe { Jit::new().add(&[builder.module()], &Options::new()) }?;
    // SAFETY: `f` has this type, and `loaded` outlives the calls.
    let f: extern "C" fn(f64) -> f64 = unsafe { loaded.function("f") }.expect("the module defines it");
    Ok(points.iter().map(|&x| f(x)).collect())
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let formula = arguments.next().ok_or("usage: calculator FORMULA X...")?;
    let points = arguments.map(|x| Ok(x.parse()?)).collect::<Result<Vec<f64>>>()?;
    for (x, y) in points.iter().zip(evaluate(&formula, &points)?) {
        println!("f({x}) = {y}");
    }
    Ok(())
}

#[test]
fn formulas_have_their_values() {
    assert_eq!(evaluate("sqrt(x * x + 9) / 2", &[4.0, 0.0]).unwrap(), [2.5, 1.5]);
    assert_eq!(evaluate(" 1 - 2 - -x * cos(x - 3) ", &[3.0]).unwrap(), [2.0]);
    assert!(["1 +", "(x", "x x", "y"].iter().all(|formula| evaluate(formula, &[]).is_err()));
}
