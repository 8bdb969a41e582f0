//! Runs other programs, and measures them from start to exit.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

/// Makes a [`Command`] from a program and its arguments, which may be of different types.
macro_rules! command {
    ($program:expr $(, $argument:expr)* $(,)?) => {{
        let mut command = std::process::Command::new($program);
        $(command.arg($argument);)*
        command
    }};
}
pub(crate) use command;

/// What one run of a program cost, and what it printed.
pub struct Run {
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_bytes: u64,
    pub output: Vec<u8>,
}

/// Runs a command that must succeed. What it writes to standard error is shown.
pub fn run(command: &mut Command) -> Result<Run> {
    let start = Instant::now();
    let mut child = command
        .stdout(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start {}; is it installed?", command.get_program().display()))?;
    let mut output = Vec::new();
    child.stdout.take().context("the child has no pipe")?.read_to_end(&mut output)?;
    let exit = child.wait4()?;
    let wall = start.elapsed();
    ensure!(exit.status.success(), "{command:?} failed ({})", exit.status);
    Ok(Run { wall, cpu: exit.rusage.utime + exit.rusage.stime, peak_bytes: exit.rusage.maxrss, output })
}

/// Each command's fastest run. The commands take turns, so that a slow spell of the machine falls on all of them.
pub fn race(commands: &mut [Command], rounds: u32) -> Result<Vec<Run>> {
    let mut best = commands.iter_mut().map(run).collect::<Result<Vec<_>>>()?;
    for _ in 1..rounds {
        for (command, best) in commands.iter_mut().zip(&mut best) {
            let run = run(command)?;
            if run.wall < best.wall {
                *best = run;
            }
        }
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_has_its_output_and_a_failure_is_an_error() {
        assert_eq!(run(&mut command!("echo", "a  b")).unwrap().output, b"a  b\n");
        assert!(run(&mut command!("false", "x")).is_err());
    }
}
