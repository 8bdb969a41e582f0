//! `coldcast compile`

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use driver::{Job, Settings, Stopwatch};

use crate::input::Input;
use crate::opt::Watch;
use crate::report::Outcome;
use crate::{Jobs, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// Text or bitcode; `-` is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Where the object goes; `-` is standard output [default: the input's name with `.o`, in this directory]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// 0 compiles as fast as possible. Every other level optimises
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1", "2", "3", "s", "z"], default_value = "2")]
    level: String,
    #[command(flatten)]
    jobs: Jobs,
    /// Compile for this target, whatever the input says
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// The processor, for functions with no `target-cpu`
    #[arg(long, value_name = "NAME", default_value = "x86-64")]
    cpu: String,
    /// Features such as `+avx2,+fma`, for functions with no `target-features`
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    features: Option<String>,
    /// What the object may be linked into
    #[arg(long, value_name = "MODEL", default_value = "pic")]
    relocation_model: RelocationModel,
    /// Give each function a section of its own, so that the linker can drop it
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long)]
    data_sections: bool,
    /// Write no DWARF, even if the input has debug info
    #[arg(long)]
    strip_debug: bool,
    /// Check each register allocation, to look for a fault in coldcast
    #[arg(long, hide = true)]
    check_allocation: bool,
    #[command(flatten)]
    watch: Watch,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum RelocationModel {
    /// A shared library or any executable, unless the module says that it is for an executable
    Pic,
    /// Any executable
    Pie,
    /// An executable at a fixed address
    Static,
}

impl Arguments {
    fn settings(&self) -> Settings {
        Settings {
            optimize: self.level != "0",
            executable: self.relocation_model != RelocationModel::Pic,
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            strip_debug: self.strip_debug,
            cpu: self.cpu.clone(),
            features: self.features.clone().unwrap_or_default(),
            check: self.check_allocation,
            ..Settings::default()
        }
    }

    fn output(&self) -> PathBuf {
        match (&self.output, self.input.file_name()) {
            (Some(path), _) => path.clone(),
            (None, Some(name)) if name != "-" => Path::new(name).with_extension("o"),
            (None, _) => "-".into(),
        }
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    arguments.watch.with_options(|watch| {
        let mut stopwatch = Stopwatch::new(watch.timed);
        let (input, settings) = (Input::load(&arguments.input)?, arguments.settings());
        let (mut module, bodies) = input.open(driver::detail(&settings))?;
        if let Some(target) = &arguments.target {
            module.triple = target.as_str().into();
        }
        stopwatch.lap("read the skeleton");

        let threads = arguments.jobs.threads(&input);
        let mut job = Job { settings, threads: &threads, watch, stopwatch, explanation: String::new() };
        let object = job.compile(&mut module, &bodies).map_err(|errors| input.report(errors))?;
        let bytes = emit::elf::to_bytes(&object);
        let written = output::write(&arguments.output(), |out| out.write_all(&bytes));
        job.stopwatch.lap("write");
        arguments.watch.report(&job.explanation, job.stopwatch.laps());
        // The process is about to end, which frees memory much more quickly.
        std::mem::forget(object);
        std::mem::forget(module);
        written
    })
}
