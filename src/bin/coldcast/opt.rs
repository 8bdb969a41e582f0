//! `coldcast opt`

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use ir::print::Printer;
use ir::{Function, Module};
use opt::{Options, Pass, Pipeline};
use read::Detail;
use threads::{Threads, WorkingOn};

use crate::input::Input;
use crate::report::{self, Outcome};
use crate::{Jobs, output};

/// Functions are printed this many at a time, so that their text never has to be in memory all at once.
const BATCH: usize = 256;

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
    let rows: Vec<_> = Pass::ALL.iter().map(|pass| format!("  {:16} {}", pass.name(), pass.summary())).collect();
    format!("Passes:\n{}", rows.join("\n"))
}

pub fn run(arguments: &Arguments) -> Outcome {
    let input = Input::load(&arguments.input)?;
    let threads = arguments.jobs.threads(&input);
    let (mut module, bodies) = input.open(Detail::ALL)?;
    let pipeline = match (&arguments.passes, arguments.level.as_deref()) {
        (Some(passes), _) => Pipeline::Passes(&passes.0),
        (None, Some("0")) => Pipeline::Passes(&[]),
        (None, _) => Pipeline::O2,
    };
    let read = |module: &Module, id, scratch: &mut _, function: &mut _| bodies.read(module, id, scratch, function);
    let optimized =
        arguments.watch.with_options(|options| opt::optimize(&mut module, pipeline, &threads, options, read));
    let optimized = optimized.map_err(|errors| input.report(errors))?;
    arguments.watch.report(&optimized.explanation, optimized.times.iter().map(|&(pass, time)| (pass.name(), time)));
    let written = output::write(&arguments.output, |out| print(&module, &optimized.bodies, &threads, out));
    // The process is about to end, which frees memory much more quickly.
    std::mem::forget((module, optimized));
    written
}

impl Watch {
    /// Gives `work` the options that were asked for.
    pub fn with_options<T>(&self, work: impl FnOnce(Options) -> T) -> T {
        let dump = |pass: Pass, module: &Module, function: &Function| {
            if self.print_after.iter().any(|passes| passes.0.contains(&pass)) {
                report::say(format_args!("; after {}\n{}", pass.name(), ir::print::function(module, function)));
            }
        };
        let mut options =
            Options { fuel: self.fuel, timed: self.time_report, explain: self.explain, ..Options::default() };
        if self.print_after.is_some() {
            options.after_pass = Some(&dump);
        }
        work(options)
    }

    /// Reports what was asked for.
    pub fn report<'a>(&self, explanation: &str, times: impl IntoIterator<Item = (&'a str, Duration)>) {
        explanation.lines().for_each(report::say);
        for (phase, time) in times.into_iter().filter(|_| self.time_report) {
            report::say(format_args!("{phase:20} {:10.2} ms", time.as_secs_f64() * 1e3));
        }
    }
}

fn print(module: &Module, bodies: &[Function], threads: &Threads, out: &mut dyn Write) -> io::Result<()> {
    let printer = Printer::new(module, bodies);
    out.write_all(&printer.head())?;
    let functions: Vec<_> = module.globals().filter(|&id| module.global(id).as_function().is_some()).collect();
    for batch in functions.chunks(BATCH) {
        let print = |(): &mut (), &id| {
            let _named = WorkingOn(&module.global(id).name);
            printer.function(id)
        };
        threads.map(batch, || (), print).iter().try_for_each(|text| out.write_all(text))?;
    }
    out.write_all(&printer.tail())
}
