//! The solvers, as subprocesses: Z3, kept for many queries, and cvc5 if there is one.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

/// A search among integers hardly counts its steps, so the clock stops it too.
const MOST_MILLISECONDS_FOR_INTEGERS: u32 = 2_000;

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Sat,
    Unsat { steps: u64 },
    Unknown,
}

/// How Z3 goes about a script.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tactic {
    /// Straight to SAT: Z3's default spends longer setting up than most queries take.
    Bits,
    /// The same, once products of sums have been multiplied out.
    Polynomials,
    /// For a script about integers.
    Arithmetic,
}

impl Tactic {
    fn steps(self, script: &str) -> &'static str {
        match self {
            Self::Arithmetic => "simplify solve-eqs smt",
            _ if script.contains("to_fp") => {
                "simplify propagate-values fpa2bv simplify ackermannize_bv simplify bit-blast smt"
            }
            Self::Bits => "simplify propagate-values solve-eqs simplify max-bv-sharing bit-blast sat",
            Self::Polynomials => {
                "simplify propagate-values solve-eqs \
                 (using-params simplify :som true :flat true :hoist_mul false :push_ite_bv true :pull_cheap_ite true) \
                 simplify bit-blast sat"
            }
        }
    }
}

/// Starts `z3` from the search path when it is first asked something.
#[derive(Default)]
pub struct Solver {
    z3: Option<Z3>,
    versions: Option<String>,
}

struct Z3 {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// Z3 only reports a running total.
    steps: u64,
}

impl Z3 {
    fn start() -> io::Result<Self> {
        let mut process = Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut input = process.stdin.take().expect("the input is piped");
        let output = BufReader::new(process.stdout.take().expect("the output is piped"));
        input.write_all(b"(push)\n")?;
        Ok(Self { process, input, output, steps: 0 })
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
}

impl Drop for Z3 {
    fn drop(&mut self) {
        // Either fails only if it has already gone.
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

impl Solver {
    fn z3(&mut self) -> io::Result<&mut Z3> {
        match &mut self.z3 {
            Some(z3) => Ok(z3),
            none => Ok(none.insert(Z3::start()?)),
        }
    }

    /// Ends Z3's process, so that no later answer depends on what it was asked before.
    pub fn forget(&mut self) {
        self.z3 = None;
    }

    /// Whether the script's assertions can all hold. It replaces the script before it.
    pub fn check(&mut self, script: &str, effort: u64) -> io::Result<Answer> {
        self.check_using(Tactic::Bits, script, effort)
    }

    pub fn check_using(&mut self, tactic: Tactic, script: &str, effort: u64) -> io::Result<Answer> {
        let z3 = self.z3()?;
        let search = format!("(then {})", tactic.steps(script));
        let search = match tactic {
            Tactic::Arithmetic => format!("(try-for {search} {MOST_MILLISECONDS_FOR_INTEGERS})"),
            _ => search,
        };
        let check = format!("(set-option :rlimit {effort})(check-sat-using {search})(set-option :rlimit 0)");
        let answer = z3.ask(&format!("(pop)(push)\n{script}{check}\n"))?;
        // Some of its steps report in this way that the effort or the time has run out.
        if answer.starts_with("(error \"tactic failed") {
            self.forget();
            return Ok(Answer::Unknown);
        }
        if !matches!(&*answer, "sat" | "unsat" | "unknown") {
            return Err(unexpected(&answer));
        }
        let count = z3.ask("(get-info :rlimit)\n")?;
        let total = count.trim_matches(|c: char| !c.is_ascii_digit()).parse().map_err(|_| unexpected(&count))?;
        let steps = u64::wrapping_sub(total, std::mem::replace(&mut z3.steps, total)) & u64::from(u32::MAX);
        Ok(match &*answer {
            "sat" => Answer::Sat,
            "unsat" => Answer::Unsat { steps },
            _ => Answer::Unknown,
        })
    }

    /// The value of a Boolean, or of up to 128 bits, in the model that the last check found.
    pub fn value(&mut self, term: &str) -> io::Result<u128> {
        let text = self.z3()?.ask(&format!("(eval {term} :completion true)\n"))?;
        let value = match text.split_at_checked(2) {
            Some(("#x", digits)) => u128::from_str_radix(digits, 16).ok(),
            Some(("#b", digits)) => u128::from_str_radix(digits, 2).ok(),
            _ => text.parse::<bool>().ok().map(u128::from),
        };
        value.ok_or_else(|| unexpected(&text))
    }

    /// Whether cvc5 is on the search path, and shows that a script about integers cannot hold.
    pub fn cvc5_rules_out(&mut self, script: &str, effort: u64) -> io::Result<bool> {
        let mut cvc5 = Command::new("cvc5");
        cvc5.args(["--lang=smt2", "--nl-ext-tplanes", &format!("--rlimit={effort}")]);
        cvc5.arg(format!("--tlimit={MOST_MILLISECONDS_FOR_INTEGERS}"));
        let mut process = match cvc5.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            started => started?,
        };
        let mut input = process.stdin.take().expect("the input is piped");
        let written = input.write_all(format!("(set-logic QF_NIA)\n{script}(check-sat)\n").as_bytes());
        drop(input);
        Ok(process.wait_with_output()?.stdout.trim_ascii() == b"unsat" && written.is_ok())
    }

    /// Which solvers there are. What one set of them has given up on is worth another try with another.
    pub fn versions(&mut self) -> &str {
        let version = |name| {
            let output = Command::new(name).arg("--version").output().ok()?;
            Some(String::from_utf8_lossy(&output.stdout).lines().next()?.to_owned())
        };
        self.versions.get_or_insert_with(|| Vec::from_iter(["z3", "cvc5"].into_iter().filter_map(version)).join(", "))
    }
}

fn unexpected(answer: &str) -> io::Error {
    io::Error::other(format!("z3 answered `{answer}`"))
}
