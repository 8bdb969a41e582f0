//! `coldcast compile`

use std::collections::HashSet;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::ValueEnum;
use coldcast::{Compiled, FramePointer, Level, Options, Program, Reaction};
use object::{BinaryFormat, Object, ObjectSymbol};

use crate::input::Input;
use crate::remarks::Remarks;
use crate::report::{self, Outcome};
use crate::rules::RuleFiles;
use crate::tools::lto;
use crate::watch::Watch;
use crate::{Jobs, os, output};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Arguments {
    /// Text or bitcode; `-` is standard input. Several are linked, and compiled as one
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// Where the object goes; `-` is standard output [default: the first input's name with `.o` or `.s`, in this directory]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    code: Code,
    #[command(flatten)]
    jobs: Jobs,
    /// Compile for this target, whatever the input says
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// What the object may be linked into
    #[arg(long, value_name = "MODEL", default_value = "pic")]
    relocation_model: RelocationModel,
    /// What to write
    #[arg(long, value_name = "KIND", default_value = "obj")]
    emit: Emit,
    /// Which functions keep a frame pointer, among those with no `frame-pointer` [default: none]
    #[arg(long, value_name = "WHICH", value_parser = ["all", "non-leaf", "none"])]
    frame_pointer: Option<String>,
    /// Give each function a section of its own, so that the linker can drop it
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long)]
    data_sections: bool,
    /// Make every other symbol private, so that it may be inlined and dropped
    #[arg(long, value_name = "NAME")]
    export: Vec<String>,
    /// Keep most of the debug info from the linker, if the module has a `splitDebugFilename`
    #[arg(long, value_name = "WHERE")]
    split_debug: Option<SplitDebug>,
    /// Where `.include` and `.incbin` in assembly look, after the working directory
    #[arg(short = 'I', long, value_name = "FOLDER")]
    include: Vec<PathBuf>,
    #[command(flatten)]
    for_tools: ForTools,
    #[command(flatten)]
    watch: Watch,
}

/// What only `cc` and `llc` ask for.
#[derive(clap::Args)]
struct ForTools {
    #[arg(long, hide = true)]
    plain_section_names: bool,
    #[arg(long, hide = true)]
    zeros_in_data: bool,
    #[arg(long, hide = true)]
    intel_syntax: bool,
    #[arg(long, hide = true)]
    embed_ir: bool,
    #[arg(long, hide = true)]
    atomic_counters: bool,
    #[arg(long, hide = true)]
    profile_file: Option<String>,
    #[arg(long, hide = true)]
    split_debug_output: Option<PathBuf>,
    #[arg(long, hide = true, default_value = "")]
    forced_features: String,
    #[arg(long, hide = true, default_value = "warn", value_parser = reaction)]
    on_marked_call: Reaction,
    #[arg(long, hide = true, default_value = "warn", value_parser = reaction)]
    on_large_frame: Reaction,
    #[command(flatten)]
    remarks: Remarks,
}

impl ForTools {
    fn apply(&self, mut options: Options) -> Options {
        if let Some(pattern) = &self.profile_file {
            options = options.profile_file(pattern);
        }
        self.remarks
            .apply(options)
            .atomic_counters(self.atomic_counters)
            .unique_section_names(!self.plain_section_names)
            .zeros_in_bss(!self.zeros_in_data)
            .intel_syntax(self.intel_syntax)
            .forced_features(&self.forced_features)
            .marked_calls(self.on_marked_call)
            .large_frames(self.on_large_frame)
    }
}

fn reaction(name: &str) -> Result<Reaction, &'static str> {
    match name {
        "allow" => Ok(Reaction::Allow),
        "warn" => Ok(Reaction::Warn),
        "deny" => Ok(Reaction::Deny),
        _ => Err("there is allow, warn and deny"),
    }
}

/// What code to generate, whether for a file or for memory.
#[derive(clap::Args)]
pub struct Code {
    /// 0 compiles as fast as possible. 1, 2 and 3 optimise for speed, s for size, and z for size at any cost
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1", "2", "3", "s", "z"], default_value = "2")]
    level: String,
    /// The processor, for functions with no `target-cpu` [default: the target's baseline, or for `run`, native]
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// Features such as `+avx2,+fma`, for functions with no `target-features`
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    features: Option<String>,
    /// Write no DWARF, even if the input has debug info
    #[arg(long)]
    strip_debug: bool,
    #[command(flatten)]
    switches: Switches,
}

/// The transformations that can be added or turned off.
#[derive(clap::Args)]
pub struct Switches {
    /// Vectorise only the loops that ask for it
    #[arg(long)]
    no_vectorize: bool,
    /// Make no vectors of straight-line code
    #[arg(long)]
    no_slp_vectorize: bool,
    /// Unroll only the loops that ask for it
    #[arg(long)]
    no_unroll: bool,
    /// Prove the rewrite rules in this file, and apply them too; may be repeated
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
}

impl Switches {
    pub fn apply(&self, options: Options) -> Outcome<Options> {
        let options = RuleFiles::load(&self.rules)?.apply(options)?;
        Ok(options.vectorize(!self.no_vectorize).slp_vectorize(!self.no_slp_vectorize).unroll(!self.no_unroll))
    }
}

/// The level that `-O` names.
pub fn level(name: &str) -> Level {
    match name {
        "0" => Level::O0,
        "s" => Level::Os,
        "z" => Level::Oz,
        _ => Level::O2,
    }
}

impl Code {
    pub fn apply(&self, options: Options) -> Outcome<Options> {
        Ok(self
            .switches
            .apply(options)?
            .level(level(&self.level))
            .cpu(self.cpu.as_deref().unwrap_or_default())
            .features(self.features.as_deref().unwrap_or_default())
            .strip_debug(self.strip_debug))
    }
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

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum SplitDebug {
    /// In the file of that name
    File,
    /// In the object, in sections that the linker leaves out
    Object,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Emit {
    /// An object file
    Obj,
    /// Text for GNU's assembler, or for Windows and macOS, LLVM's
    Asm,
}

impl Arguments {
    fn options(&self) -> Outcome<Options> {
        let model = match self.relocation_model {
            RelocationModel::Pic => coldcast::RelocationModel::Pic,
            RelocationModel::Pie => coldcast::RelocationModel::Pie,
            RelocationModel::Static => coldcast::RelocationModel::Static,
        };
        let frame_pointer = match self.frame_pointer.as_deref() {
            Some("all") => FramePointer::All,
            Some("non-leaf") => FramePointer::NonLeaf,
            _ => FramePointer::None,
        };
        let mut options = self.for_tools.apply(self.code.apply(self.watch.apply(self.jobs.options()))?);
        if let Some(triple) = &self.target {
            options = options.target(triple);
        }
        for folder in &self.include {
            options = options.include_folder(folder);
        }
        let split_debug = match self.split_debug {
            None => coldcast::SplitDebug::Off,
            Some(SplitDebug::File) if self.emit == Emit::Obj => coldcast::SplitDebug::InFile,
            Some(_) => coldcast::SplitDebug::InObject,
        };
        Ok(options
            .split_debug(split_debug)
            .relocation_model(model)
            .frame_pointer(frame_pointer)
            .function_sections(self.function_sections)
            .data_sections(self.data_sections))
    }

    fn output(&self) -> Outcome<PathBuf> {
        let name = match (&self.output, self.inputs[0].file_name()) {
            (Some(path), _) => return Ok(path.clone()),
            (None, Some(name)) if name != "-" => name,
            (None, _) => return Ok("-".into()),
        };
        let path = Path::new(name).with_extension(if self.emit == Emit::Asm { "s" } else { "o" });
        if let Ok(file) = path.canonicalize()
            && self.inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == file))
        {
            return Err(report::error(format_args!(
                "the output would replace the input {}: name one with `-o`",
                path.display()
            )));
        }
        Ok(path)
    }
}

/// A misspelt name would leave an object with nothing in it.
fn check_exports(compiled: &Compiled, names: &[String]) -> Outcome {
    let bytes = compiled.to_bytes();
    let file = object::File::parse(&*bytes).map_err(report::error)?;
    let prefix = usize::from(file.format() == BinaryFormat::MachO);
    let symbols = file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
    let defined: HashSet<_> = symbols.filter_map(|symbol| symbol.name_bytes().ok()?.get(prefix..)).collect();
    match names.iter().find(|name| !defined.contains(name.as_bytes())) {
        Some(name) => Err(report::error(format_args!("`--export` names `{name}`, which no input defines for others"))),
        None => Ok(()),
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    let inputs = arguments.inputs.iter().map(|path| Input::load(path)).collect::<Outcome<Vec<_>>>()?;
    let path = arguments.output()?;
    let (modules, options) = (Vec::from_iter(inputs.iter().map(Input::module)), arguments.options()?);
    let compiled = match (&modules[..], &arguments.export[..]) {
        ([module], []) => module.generate(&options),
        (_, []) => Program::new(&modules).generate(&options),
        (_, names) => Program::new(&modules).export_only(names).generate(&options),
    };
    // The process is about to end, which frees memory much more quickly.
    let mut compiled = ManuallyDrop::new(compiled.map_err(report::failure)?);
    if !arguments.export.is_empty() {
        check_exports(&compiled, &arguments.export)?;
    }
    let start = Instant::now();
    if let ([input], true) = (&inputs[..], arguments.for_tools.embed_ir) {
        lto::carrier::embed(&mut compiled, input.bytes());
    }
    if let Some((name, bytes)) = compiled.split_debug() {
        let path = arguments
            .for_tools
            .split_debug_output
            .clone()
            .unwrap_or_else(|| os::string_from_bytes(name.to_vec()).into());
        output::write(&path, |out| out.write_all(&bytes))?;
    }
    let written = output::write(&path, |out| match arguments.emit {
        Emit::Obj => compiled.write_object(out),
        Emit::Asm => compiled.write_assembly(out),
    });
    arguments.watch.report_time("write", start.elapsed());
    written
}
