//! Chores of the repository, run as `cargo xtask`.

mod alive;
mod bench;
mod chart;
mod edits;
mod hunt;
mod jit;
mod kernels;
mod package;
mod process;
mod program;
mod table;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Have the interpreter and Alive2 judge the combiner on small random functions, or the legaliser's expansions
    Alive(alive::Options),
    /// Measure coldcast beside LLVM on real programs, and print the figures as Markdown
    Bench(bench::Options),
    /// Compare coldcast with its interpreter on random programs, and shrink those that it gets wrong
    Hunt(hunt::Options),
    /// Build the release package, and print its path
    Package,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Alive(options) => alive::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Hunt(options) => hunt::run(&options),
        Task::Package => package::run(),
    }
}
