//! Z3 as a subprocess, kept for many queries.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

/// Straight to SAT: Z3's default spends longer setting up than these queries take.
const TACTIC: &str = "(then simplify propagate-values solve-eqs simplify max-bv-sharing bit-blast sat)";
const FLOAT_TACTIC: &str = "(then simplify propagate-values fpa2bv simplify ackermannize_bv simplify bit-blast smt)";

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Sat,
    Unsat { steps: u64 },
    Unknown,
}

pub struct Solver {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// Z3 only reports a running total.
    steps: u64,
}

impl Solver {
    /// Runs `z3` from the search path.
    pub fn start() -> io::Result<Self> {
        let mut process = Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let input = process.stdin.take().expect("the input is piped");
        let output = BufReader::new(process.stdout.take().expect("the output is piped"));
        let mut solver = Self { process, input, output, steps: 0 };
        solver.input.write_all(b"(push)\n")?;
        Ok(solver)
    }

    /// Sends a command that has a one-line answer.
    fn ask(&mut self, command: &str) -> io::Result<String> {
        self.input.write_all(command.as_bytes())?;
        let mut line = String::new();
        if self.output.read_line(&mut line)? == 0 {
            return Err(io::Error::other("z3 stopped unexpectedly"));
        }
        Ok(line.trim().to_owned())
    }

    /// Whether the script's assertions can all hold. It replaces the script before it.
    pub fn check(&mut self, script: &str, effort: u64) -> io::Result<Answer> {
        let tactic = if script.contains("to_fp") { FLOAT_TACTIC } else { TACTIC };
        let check = format!("(set-option :rlimit {effort})(check-sat-using {tactic})(set-option :rlimit 0)");
        let answer = self.ask(&format!("(pop)(push)\n{script}{check}\n"))?;
        if !matches!(&*answer, "sat" | "unsat" | "unknown") {
            return Err(unexpected(&answer));
        }
        let count = self.ask("(get-info :rlimit)\n")?;
        let total = count.trim_matches(|c: char| !c.is_ascii_digit()).parse().map_err(|_| unexpected(&count))?;
        let steps = u64::wrapping_sub(total, std::mem::replace(&mut self.steps, total)) & u64::from(u32::MAX);
        Ok(match &*answer {
            "sat" => Answer::Sat,
            "unsat" => Answer::Unsat { steps },
            _ => Answer::Unknown,
        })
    }

    /// The value of a Boolean, or of up to 128 bits, in the model that the last check found.
    pub fn value(&mut self, term: &str) -> io::Result<u128> {
        let text = self.ask(&format!("(eval {term} :completion true)\n"))?;
        let value = match text.split_at_checked(2) {
            Some(("#x", digits)) => u128::from_str_radix(digits, 16).ok(),
            Some(("#b", digits)) => u128::from_str_radix(digits, 2).ok(),
            _ => text.parse::<bool>().ok().map(u128::from),
        };
        value.ok_or_else(|| unexpected(&text))
    }
}

fn unexpected(answer: &str) -> io::Error {
    io::Error::other(format!("z3 answered `{answer}`"))
}

impl Drop for Solver {
    fn drop(&mut self) {
        // Either fails only if it has already gone.
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
