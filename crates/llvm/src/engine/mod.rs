//! Running code in this process: MCJIT's calls, and ORC's.
//!
//! Both keep a module as IR until one of its symbols is asked for. It is then compiled, along with every other that it needs,
//! and they are loaded together.

mod dylib;
mod generator;
mod generic_value;
mod lljit;
mod mcjit;
mod memory_manager;
mod orc_symbols;
mod process;
mod thread_safe;

use std::sync::LazyLock;

use emit::Object;

use crate::machine::{Machine, MachineOptions, Outcome};
use crate::prelude::*;
use crate::target::{host, host_triple};

fn host_machine(options: MachineOptions) -> Outcome<Machine> {
    static PLAIN: LazyLock<Outcome<Machine>> =
        LazyLock::new(|| Machine::new(host(), host_triple().as_bytes(), MachineOptions::default()));
    let mut machine = PLAIN.clone()?;
    machine.options = options;
    Ok(machine)
}

/// Compiles a module to be loaded here.
unsafe fn compile(machine: &Machine, module: Elsewhere<ModuleId>) -> Outcome<Object<'static>> {
    let triple = module
        .with(|cx, id| Ok(target::Triple::parse(cx.modules[id].triple.clone())))
        .map_err(|Misuse(cause)| cause)?;
    if triple.target().map_err(|refusal| refusal.to_string())?.architecture != machine.target.architecture {
        return Err(format!("code for `{}` cannot run in this process", triple.text()));
    }
    let settings = driver::Settings { in_memory: true, ..machine.settings() };
    machine.compile(module, settings).map_err(|Misuse(cause)| cause)?
}

/// As in LLVM, a module with no data layout gets the engine's.
fn give_layout(cx: Cx, module: ModuleId, layout: &ir::DataLayout) {
    if cx.modules[module].layout.text.is_empty() {
        *cx.modules[module].layout = layout.clone();
    }
}

/// Constructors wait until the client asks for them.
unsafe fn load(loader: &jit::Loader, objects: Vec<Object>, settings: jit::Settings) -> Outcome<jit::Loaded> {
    let in_words = |errors: Vec<jit::Error>| Vec::from_iter(errors.into_iter().map(|error| error.message)).join("\n");
    loader.link(objects, settings).inspect(|loaded| loaded.run_resolvers()).map_err(in_words)
}

/// A loader that also knows what `LLVMAddSymbol` has been told.
fn new_loader() -> jit::Loader {
    let loader = jit::Loader::default();
    loader.resolve_with(process::added_symbol);
    loader
}
