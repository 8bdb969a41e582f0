//! A tiny language of expressions in `x`, compiled to LLVM IR and run through the JIT.
//!
//! ```sh
//! cargo run --example calculator -- 'sqrt(x * x + 9) / 2' 4 0
//! ```

#![expect(unsafe_code, reason = "it calls the code that it compiles")]

use std::error::Error;

use coldcast::{Jit, Module, Options};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Binary operators with their instructions, from the loosest to the tightest.
const OPERATORS: [[(char, &str); 2]; 2] = [[('+', "fadd"), ('-', "fsub")], [('*', "fmul"), ('/', "fdiv")]];

const FUNCTIONS: [&str; 6] = ["sqrt", "sin", "cos", "exp", "log", "fabs"];

/// A parser that writes instructions as it goes. Each method gives the operand that holds its result.
struct Translator<'a> {
    rest: &'a str,
    instructions: Vec<String>,
}

impl Translator<'_> {
    fn expression(&mut self, level: usize) -> Result<String> {
        let Some(operators) = OPERATORS.get(level) else { return self.atom() };
        let mut left = self.expression(level + 1)?;
        while let Some(opcode) = self.operator(operators) {
            let right = self.expression(level + 1)?;
            left = self.emit(&format!("{opcode} double {left}, {right}"));
        }
        Ok(left)
    }

    /// Reads one of these operators, if it comes next, and gives its instruction.
    fn operator(&mut self, operators: &[(char, &'static str)]) -> Option<&'static str> {
        for &(sign, opcode) in operators {
            if self.eat(sign) {
                return Some(opcode);
            }
        }
        None
    }

    fn atom(&mut self) -> Result<String> {
        if self.eat('-') {
            let operand = self.atom()?;
            return Ok(self.emit(&format!("fneg double {operand}")));
        }
        if self.eat('(') {
            let inner = self.expression(0)?;
            return if self.eat(')') { Ok(inner) } else { Err("a `)` is missing".into()) };
        }
        let start = self.rest;
        self.rest = start.trim_start_matches(|c: char| c.is_alphanumeric() || c == '.');
        match &start[..start.len() - self.rest.len()] {
            "x" => Ok("%x".into()),
            name if FUNCTIONS.contains(&name) => {
                let argument = self.atom()?;
                Ok(self.emit(&format!("call double @llvm.{name}.f64(double {argument})")))
            }
            word => {
                let number: f64 = word.parse().map_err(|_| format!("expected a value at `{start}`"))?;
                Ok(format!("0x{:016X}", number.to_bits()))
            }
        }
    }

    fn eat(&mut self, sign: char) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(sign) else { return false };
        self.rest = rest;
        true
    }

    fn emit(&mut self, instruction: &str) -> String {
        let name = format!("%t{}", self.instructions.len());
        self.instructions.push(format!("  {name} = {instruction}\n"));
        name
    }
}

fn evaluate(formula: &str, points: &[f64]) -> Result<Vec<f64>> {
    let mut translator = Translator { rest: formula, instructions: Vec::new() };
    let result = translator.expression(0)?;
    if !translator.rest.is_empty() {
        return Err(format!("expected an operator at `{}`", translator.rest).into());
    }
    let ir = format!("define double @f(double %x) {{\n{}  ret double {result}\n}}", translator.instructions.concat());

    // SAFETY: the module has no constructors.
    let loaded = unsafe { Jit::new().add(&[Module::new("formula", &ir)], &Options::new()) }?;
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
