//! `coldcast opt`

use std::io::IsTerminal;
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use coldcast::{Level, Options};

use crate::compile::{self, Switches};
use crate::input::Input;
use crate::report::{self, Outcome};
use crate::watch::{Watch, table_of_passes};
use crate::{Jobs, output};

#[derive(clap::Args)]
#[command(after_help = table_of_passes(coldcast::passes()))]
pub struct Arguments {
    /// Text or bitcode; `-` is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Where the result goes; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Run these passes, with commas between them. With none, only read, upgrade and print
    #[arg(long, value_name = "LIST", value_parser = passes, conflicts_with = "level")]
    passes: Option<String>,
    /// 0 runs no pass. Every other level runs the whole optimiser, which is the default; s and z prefer small code
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1", "2", "3", "s", "z"])]
    level: Option<String>,
    /// What to write: IR as text or as bitcode, or each function's control flow as a Graphviz graph
    #[arg(long, value_name = "KIND", value_parser = ["ll", "bc", "dot"], default_value = "ll")]
    emit: String,
    /// Accepted for the sake of LLVM's `opt`; text is the default
    #[arg(short = 'S')]
    _text: bool,
    #[command(flatten)]
    switches: Switches,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    watch: Watch,
}

fn passes(list: &str) -> Result<String, String> {
    match Options::new().passes(list) {
        Ok(_) => Ok(list.into()),
        Err(error) => Err(format!("{}\n\n{}", report::cause(&error), table_of_passes(coldcast::passes()))),
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    if arguments.emit == "bc" && arguments.output.as_os_str() == "-" && std::io::stdout().is_terminal() {
        return Err(report::error("bitcode is not written to a terminal: name a file with `-o`, or ask for text"));
    }
    if let Some(stage) = arguments.watch.stage_of_back_end() {
        return Err(report::error(format_args!("`opt` does not reach the stage `{stage}`: use `coldcast compile`")));
    }
    let level = arguments.level.as_deref().map_or(Level::O2, compile::level);
    let mut options = arguments.switches.apply(arguments.watch.apply(arguments.jobs.options()))?.level(level);
    if let Some(list) = &arguments.passes {
        options = options.passes(list).map_err(report::failure)?;
    }
    let optimized = Input::load(&arguments.input)?.module().optimize(&options).map_err(report::failure)?;
    // The process is about to end, which frees memory much more quickly.
    let optimized = ManuallyDrop::new(optimized);
    output::write(&arguments.output, |out| match &*arguments.emit {
        "bc" => out.write_all(&optimized.to_bitcode()),
        "dot" => optimized.write_graphs(out),
        _ => optimized.write_to(out),
    })
}
