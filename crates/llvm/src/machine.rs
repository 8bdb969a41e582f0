//! Target machines: from a module to an object, or to assembly.

use std::sync::LazyLock;

use context::{Exported, Extent};
use driver::{Job, Settings, Spare};
use emit::Object;
use ir::DataLayout;
use ir::metadata::{FlagBehaviour, Md, NamedMetadata, Node};
use read::Detail;
use target::{Target, Triple};
use threads::Threads;

use crate::boundary::{Boxed, Coded, Severity, say};
use crate::buffer::Buffer;
use crate::error::in_words;
use crate::files::write_file;
use crate::prelude::*;
use crate::target::Registered;

pub type Outcome<T> = std::result::Result<T, String>;

/// Front ends compile many small modules, one after another. It is freed at exit, or a client's leak checker would report it.
static SPARE: LazyLock<Spare> = LazyLock::new(|| {
    extern "C" fn free() {
        SPARE.clear();
    }
    // SAFETY: the C library runs the function before it unloads this one.
    unsafe { libc::atexit(free) };
    Spare::default()
});

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Relocation {
    #[default]
    Pic,
    Static,
}

numbered!(Relocation, "relocation model that coldcast has", [0 => Self::Pic, 1 => Self::Static, 2 => Self::Pic, 3 => Self::Static]);
numbered!(Option<ir::CodeModel>, "code model", [
    0 => None, 1 => None, 2 => Some(ir::CodeModel::Tiny), 3 => Some(ir::CodeModel::Small), 4 => Some(ir::CodeModel::Kernel),
    5 => Some(ir::CodeModel::Medium), 6 => Some(ir::CodeModel::Large),
]);

#[derive(Clone)]
pub struct MachineOptions {
    cpu: String,
    features: String,
    abi: String,
    optimizes: bool,
    relocation: Relocation,
    code_model: Option<ir::CodeModel>,
    keeps_frame_pointer: bool,
}

impl Default for MachineOptions {
    fn default() -> Self {
        let (cpu, features, abi, relocation, code_model, keeps_frame_pointer) = Default::default();
        Self { cpu, features, abi, optimizes: true, relocation, code_model, keeps_frame_pointer }
    }
}

impl MachineOptions {
    pub fn for_host(optimizes: bool, keeps_frame_pointer: bool) -> Self {
        Self { cpu: target::host_cpu().into(), optimizes, keeps_frame_pointer, ..Self::default() }
    }
}

#[derive(Clone)]
pub struct Machine {
    registered: &'static Registered,
    pub triple: Triple,
    pub target: Target,
    pub options: MachineOptions,
}

impl Boxed for MachineOptions {
    const WHAT: &str = "set of options";
}

impl Boxed for Machine {
    const WHAT: &str = "target machine";
}

impl Machine {
    pub fn new(registered: &'static Registered, triple: &[u8], options: MachineOptions) -> Outcome<Self> {
        let triple = Triple::parse(triple);
        let target = triple.target().map_err(|refusal| refusal.to_string())?;
        if registered.architecture != Some(target.architecture) {
            return Err(format!("the triple `{}` is for another target", triple.text()));
        }
        if !["", "sysv", "aapcs"].contains(&&*options.abi) {
            return Err(format!("the ABI `{}` is not supported", options.abi));
        }
        Ok(Self { registered, triple, target, options })
    }

    pub fn layout(&self) -> DataLayout {
        Detail { target: Some(self.target), ..Detail::CODE }.data_layout(DataLayout::default(), &self.triple)
    }

    pub fn settings(&self) -> Settings {
        let MachineOptions { cpu, features, optimizes, relocation, keeps_frame_pointer, .. } = &self.options;
        let is_static = *relocation == Relocation::Static;
        Settings {
            optimize: *optimizes,
            cpu: if cpu == "native" { target::host_cpu() } else { cpu }.into(),
            features: features.clone(),
            frame_pointer: if *keeps_frame_pointer { "all" } else { "" }.into(),
            executable: is_static,
            fixed_address: is_static,
            ..Settings::default()
        }
    }

    /// As in LLVM, the level only says how hard the back end works. The context is locked only while the module is exported.
    pub unsafe fn compile(&self, module: Elsewhere<ModuleId>, settings: Settings) -> Result<Outcome<Object<'static>>> {
        let attempt = |names| {
            let detail = Detail { names, target: Some(self.target), ..driver::detail(&settings) };
            let (mut exported, handler) =
                module.with(|cx, id| Ok((cx.export(Extent::Module(id), detail), cx.handler)))?;
            exported.module.triple = self.triple.clone();
            if let (Some(model), false) = (self.options.code_model, settings.in_memory) {
                ask_for_code_model(&mut exported.module, model);
            }
            Ok((generate(exported, settings.clone()), handler))
        };
        // Only a message needs the names of values.
        let (compiled, handler) = match attempt(false)? {
            (Err(_), _) => attempt(true)?,
            success => success,
        };
        for warning in compiled.iter().flat_map(|(_, warnings)| warnings) {
            handler.report(Severity::Warning, warning.to_string());
        }
        Ok(compiled.map(|(object, _)| object).map_err(in_words))
    }
}

type Diagnostics = Vec<read::Diagnostic>;

/// Gives the warnings too.
fn generate(
    exported: Exported,
    settings: Settings,
) -> std::result::Result<(Object<'static>, Diagnostics), Diagnostics> {
    let (mut module, bodies) = exported.open()?;
    let threads = Threads::for_input(None, bodies.weight());
    let mut job = Job::new(settings, &threads);
    job.spare = (bodies.weight() <= Spare::MOST_BYTES).then_some(&SPARE);
    job.skips_optimizer = true;
    let object = job.compile(&mut module, &bodies)?.into_owned();
    Ok((object, job.warnings))
}

/// The module's own flag, if it has one, comes first and so counts.
fn ask_for_code_model(module: &mut ir::Module, model: ir::CodeModel) {
    const KEY: &str = "Code Model";
    if module.metadata.module_flag(KEY).is_some() {
        return;
    }
    let number = |number| Some(module.metadata.add(Md::Value(module.int(Type::I32, number))));
    let fields =
        [number(FlagBehaviour::Error as i64), Some(module.metadata.add_string(KEY.as_bytes())), number(model as i64)];
    let (flag, named) = (module.metadata.add_node(Node::tuple(fields)), &mut module.metadata.named);
    match named.iter_mut().find(|list| list.name == "llvm.module.flags") {
        Some(flags) => flags.operands.push(flag),
        None => named.push(NamedMetadata { name: "llvm.module.flags".into(), operands: vec![flag] }),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum FileKind {
    Assembly,
    Object,
}

numbered!(FileKind, "kind of file", [0 => Self::Assembly, 1 => Self::Object]);

/// As in LLVM, the module gets the machine's data layout.
unsafe fn emit(machine: &Machine, module: Elsewhere<ModuleId>, kind: FileKind) -> Result<Outcome<Vec<u8>>> {
    module.edit(|cx, id| *cx.modules[id].layout = machine.layout())?;
    Ok(machine.compile(module, machine.settings())?.and_then(|object| {
        let mut text = Vec::new();
        match kind {
            FileKind::Object => Ok(object.to_bytes()),
            FileKind::Assembly => {
                driver::write_assembly(&object, &mut text).map(|()| text).map_err(|error| error.to_string())
            }
        }
    }))
}

/// The interface has no place for a message, so the cause of a null result is printed.
fn create(registered: &'static Registered, triple: &[u8], options: MachineOptions) -> Option<Box<Machine>> {
    Machine::new(registered, triple, options).map_err(|cause| say(format_args!("error: {cause}"))).ok().map(Box::new)
}

fn text(text: Text) -> String {
    String::from_utf8_lossy(&text).into()
}

standalone!(
    fn LLVMCreateTargetMachineOptions() -> Box<MachineOptions> {
        Box::default()
    }

    fn LLVMDisposeTargetMachineOptions(options: Option<Box<MachineOptions>>) {
        drop(options);
    }

    fn LLVMTargetMachineOptionsSetCPU(options: &'static mut MachineOptions, cpu: Text) {
        options.cpu = text(cpu);
    }

    fn LLVMTargetMachineOptionsSetFeatures(options: &'static mut MachineOptions, features: Text) {
        options.features = text(features);
    }

    fn LLVMTargetMachineOptionsSetABI(options: &'static mut MachineOptions, abi: Text) {
        options.abi = text(abi);
    }

    fn LLVMTargetMachineOptionsSetCodeGenOptLevel(options: &'static mut MachineOptions, level: u32) {
        options.optimizes = level > 0;
    }

    fn LLVMTargetMachineOptionsSetRelocMode(options: &'static mut MachineOptions, relocation: Coded<Relocation>) {
        options.relocation = relocation.0;
    }

    fn LLVMTargetMachineOptionsSetCodeModel(options: &'static mut MachineOptions, model: Coded<Option<ir::CodeModel>>) {
        options.code_model = model.0;
    }

    fn LLVMCreateTargetMachineWithOptions(
        target: &'static Registered,
        triple: Text,
        options: &'static MachineOptions,
    ) -> Option<Box<Machine>> {
        create(target, &triple, options.clone())
    }

    fn LLVMCreateTargetMachine(
        target: &'static Registered,
        triple: Text,
        cpu: Text,
        features: Text,
        level: u32,
        relocation: Coded<Relocation>,
        model: Coded<Option<ir::CodeModel>>,
    ) -> Option<Box<Machine>> {
        let (cpu, features, optimizes, relocation, code_model) =
            (text(cpu), text(features), level > 0, relocation.0, model.0);
        create(
            target,
            &triple,
            MachineOptions { cpu, features, optimizes, relocation, code_model, ..Default::default() },
        )
    }

    fn LLVMDisposeTargetMachine(machine: Option<Box<Machine>>) {
        drop(machine);
    }

    fn LLVMGetTargetMachineTarget(machine: &'static Machine) -> *const Registered {
        machine.registered
    }

    fn LLVMGetTargetMachineTriple(machine: &'static Machine) -> Message {
        Message(machine.triple.text().to_vec())
    }

    fn LLVMGetTargetMachineCPU(machine: &'static Machine) -> Message {
        Message::of(&machine.options.cpu)
    }

    fn LLVMGetTargetMachineFeatureString(machine: &'static Machine) -> Message {
        Message::of(&machine.options.features)
    }

    fn LLVMCreateTargetDataLayout(machine: &'static Machine) -> Box<DataLayout> {
        Box::new(machine.layout())
    }

    fn LLVMTargetMachineEmitToFile(
        machine: &'static Machine,
        module: Elsewhere<ModuleId>,
        path: Text,
        kind: Coded<FileKind>,
        message: Out<Message>,
    ) -> bool {
        message.failure(emit(machine, module, kind.0)?.and_then(|bytes| write_file(&path, &bytes)))
    }

    fn LLVMTargetMachineEmitToMemoryBuffer(
        machine: &'static Machine,
        module: Elsewhere<ModuleId>,
        kind: Coded<FileKind>,
        message: Out<Message>,
        buffer: Out<Box<Buffer>>,
    ) -> bool {
        message.failure(emit(machine, module, kind.0)?.map(|bytes| buffer.set(Buffer::new(b"", bytes))))
    }
);
