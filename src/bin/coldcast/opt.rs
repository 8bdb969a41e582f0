//! `coldcast opt`

use std::path::PathBuf;

use coldcast::{Level, Options};
use opt::Pass;

use crate::input::Input;
use crate::report::{self, Outcome};
use crate::{Jobs, output};

#[derive(clap::Args)]
#[command(after_help = list_of_passes())]
pub struct Arguments {
    /// Text or bitcode; `-` is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Where the text goes; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Run these passes, with commas between them. With none, only read, upgrade and print
    #[arg(long, value_name = "LIST", value_parser = passes, conflicts_with = "level")]
    passes: Option<Passes>,
    /// 0 runs no pass. Every other level runs the whole optimiser, which is the default
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1", "2", "3", "s", "z"])]
    level: Option<String>,
    /// What to write: IR, or each function's control flow as a Graphviz graph
    #[arg(long, value_name = "KIND", value_parser = ["ll", "dot"], default_value = "ll")]
    emit: String,
    /// Accepted for the sake of LLVM's `opt`; the output is always text
    #[arg(short = 'S')]
    _text: bool,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    watch: Watch,
}

/// Ways to watch the optimiser.
#[derive(clap::Args)]
#[command(next_help_heading = "Watching the optimiser")]
pub struct Watch {
    /// Say on standard error what each change is, and which rule made it
    #[arg(long)]
    explain: bool,
    /// Print each function on standard error after these passes, or after `all`
    #[arg(long, value_name = "LIST", value_parser = passes_or_all)]
    print_after: Option<Passes>,
    /// Stop changing the code after this many changes, to bisect a wrong result
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
    /// Verify each function after every pass, and check its register allocation, to look for a fault in coldcast
    #[arg(long, alias = "check-allocation")]
    verify_each: bool,
    /// Print on standard error how long each pass and phase took
    #[arg(long)]
    time_report: bool,
}

#[derive(Clone)]
struct Passes(Vec<Pass>);

fn passes(list: &str) -> Result<Passes, String> {
    let pass = |name| Pass::from_name(name).ok_or_else(|| format!("there is no pass `{name}`\n\n{}", list_of_passes()));
    list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(pass).collect::<Result<_, _>>().map(Passes)
}

fn passes_or_all(list: &str) -> Result<Passes, String> {
    if list == "all" { Ok(Passes(Pass::ALL.into())) } else { passes(list) }
}

fn list_of_passes() -> String {
    let width = Pass::ALL.iter().map(|pass| pass.name().len()).max().unwrap_or(0);
    let rows: Vec<_> = Pass::ALL.iter().map(|pass| format!("  {:width$}  {}", pass.name(), pass.summary())).collect();
    format!("Passes:\n{}", rows.join("\n"))
}

pub fn run(arguments: &Arguments) -> Outcome {
    let level = if arguments.level.as_deref() == Some("0") { Level::O0 } else { Level::O2 };
    let mut options = arguments.watch.apply(arguments.jobs.options()).level(level);
    coldcast::private::internals(&mut options).passes = arguments.passes.clone().map(|passes| passes.0);
    let optimized = Input::load(&arguments.input)?.module().optimize(&options).map_err(report::failure)?;
    let written = output::write(&arguments.output, |out| match &*arguments.emit {
        "dot" => crate::graph::write(coldcast::private::contents(&optimized), out),
        _ => optimized.write_to(out),
    });
    // The process is about to end, which frees memory much more quickly.
    std::mem::forget(optimized);
    written
}

impl Watch {
    pub fn apply(&self, mut options: Options) -> Options {
        let internals = coldcast::private::internals(&mut options);
        (internals.explain, internals.fuel, internals.time_report) = (self.explain, self.fuel, self.time_report);
        (internals.verify_each, internals.settings.check) = (self.verify_each, self.verify_each);
        internals.print_after = self.print_after.clone().map_or_else(Vec::new, |passes| passes.0);
        options
    }
}
