//! Execution engines. What LLVM would interpret is compiled at `-O0`.

use std::sync::{Arc, Mutex};

use ir::{DataLayout, Linkage};
use jit::{Loaded, Loader};
use rustc_hash::FxHashMap;
use threads::lock;

use super::generic_value::{Arguments, GenericValue};
use super::memory_manager::MemoryManager;
use super::{give_layout, host_machine, new_loader, process};
use crate::boundary::{Boxed, say};
use crate::machine::{Machine, MachineOptions, Outcome};
use crate::prelude::*;

/// In the order in which they are dropped.
struct Engine {
    state: Mutex<State>,
    loader: Loader,
    manager: Option<Box<MemoryManager>>,
    machine: Machine,
    layout: DataLayout,
}

#[derive(Default)]
struct State {
    modules: Vec<(Elsewhere<ModuleId>, Progress)>,
    loaded: Vec<Arc<Loaded>>,
    mappings: FxHashMap<Vec<u8>, usize>,
    error: Option<String>,
}

enum Progress {
    Waiting,
    /// It is being compiled, or could not be.
    Taken,
    /// With how many globals its context had made by then.
    Loaded(Arc<Loaded>, u64),
}

impl Boxed for Engine {
    const WHAT: &str = "execution engine";
}

/// `LLVMMCJITCompilerOptions`
#[derive(Clone, Copy)]
#[repr(C)]
struct Options {
    level: u32,
    code_model: u32,
    keeps_frame_pointer: i32,
    /// It asks LLVM for quick selection, which coldcast's always is.
    _is_quick: i32,
    manager: *mut MemoryManager,
}

const JIT_DEFAULT_MODEL: u32 = 1;
const DEFAULTS: Options = Options {
    level: 0,
    code_model: JIT_DEFAULT_MODEL,
    keeps_frame_pointer: 0,
    _is_quick: 0,
    manager: std::ptr::null_mut(),
};

impl State {
    /// A module that has not been compiled and defines a name. It then counts as compiled.
    fn take_definer(&mut self, name: &[u8], may_be_local: bool) -> Option<Elsewhere<ModuleId>> {
        let defines = |cx: Cx, module: ModuleId| {
            let find = |name: &[u8]| cx.modules[module].find_global(name).filter(|&id| !cx.is_declaration(id));
            let found = find(name).or_else(|| find(&[b"\x01", name].concat()));
            let linkage = found.map(|id| cx.store.global(id).linkage);
            Ok(linkage.is_some_and(|linkage| {
                linkage != Linkage::AvailableExternally && (may_be_local || !linkage.is_local())
            }))
        };
        self.take(|module| module.with(defines).unwrap_or(false))
    }

    /// The first such module that has not been compiled.
    fn take(&mut self, is_wanted: impl Fn(Elsewhere<ModuleId>) -> bool) -> Option<Elsewhere<ModuleId>> {
        let mut waiting = self.modules.iter_mut().filter(|(_, progress)| matches!(progress, Progress::Waiting));
        let (module, progress) = waiting.find(|(module, _)| is_wanted(*module))?;
        *progress = Progress::Taken;
        Some(*module)
    }

    /// The code of a module, and whether that has the global with this serial number.
    fn code_of(&self, module: Elsewhere<ModuleId>, serial: u64) -> Option<(&Loaded, bool)> {
        match self.modules.iter().find(|(known, _)| *known == module)? {
            (_, Progress::Loaded(loaded, globals_made)) => Some((loaded, serial < *globals_made)),
            _ => None,
        }
    }

    fn known_address(&self, name: &[u8]) -> Option<usize> {
        let newest_first = || self.loaded.iter().rev();
        let exported =
            self.mappings.get(name).copied().or_else(|| newest_first().find_map(|loaded| loaded.address(name)));
        exported.or_else(|| newest_first().find_map(|loaded| loaded.local_address(name)))
    }
}

impl Engine {
    unsafe fn create(
        module: Elsewhere<ModuleId>,
        options: Options,
        engine: &Out<Box<Self>>,
        message: &Out<Message>,
    ) -> Result<bool> {
        let manager = (!options.manager.is_null()).then(|| Box::from_raw(options.manager));
        let chosen = MachineOptions::for_host(options.level > 0, options.keeps_frame_pointer != 0);
        let machine = match host_machine(chosen) {
            Ok(machine) => machine,
            Err(cause) => return Ok(message.failure(Err(cause))),
        };
        let new = Self { state: Mutex::default(), loader: new_loader(), manager, layout: machine.layout(), machine };
        new.add(module)?;
        engine.set(Box::new(new));
        Ok(false)
    }

    fn add(&self, module: Elsewhere<ModuleId>) -> Result<()> {
        module.edit(|cx, id| give_layout(cx, id, &self.layout))?;
        lock(&self.state).modules.push((module, Progress::Waiting));
        Ok(())
    }

    /// Loads a module, with those that it needs.
    unsafe fn load(&self, state: &mut State, module: Elsewhere<ModuleId>) -> Outcome<()> {
        let (mut objects, mut modules) = (vec![super::compile(&self.machine, module)?], vec![module]);
        jit::gather(&mut objects, |name, _| {
            let definer = if state.mappings.contains_key(name) { None } else { state.take_definer(name, false) };
            modules.extend(definer);
            definer.map(|definer| super::compile(&self.machine, definer)).transpose()
        })?;
        let placement = self.manager.as_deref().map(|manager| manager as _);
        let settings = jit::Settings { placement, keeps_all_names: true, ..Default::default() };
        let loaded = Arc::new(super::load(&self.loader, objects, settings)?);
        for (module, progress) in state.modules.iter_mut().filter(|(module, _)| modules.contains(module)) {
            let globals_made = module.with(|cx, _| Ok(cx.globals_made)).map_err(|Misuse(cause)| cause)?;
            *progress = Progress::Loaded(loaded.clone(), globals_made);
        }
        state.loaded.push(loaded);
        Ok(())
    }

    /// An engine's functions cannot fail, so the cause is printed too.
    unsafe fn load_aloud(&self, state: &mut State, module: Elsewhere<ModuleId>) {
        if let Err(cause) = self.load(state, module) {
            say(format_args!("error: {cause}"));
            state.error = Some(cause);
        }
    }

    unsafe fn address(&self, name: &[u8]) -> Option<usize> {
        let state = &mut *lock(&self.state);
        if state.known_address(name).is_none() {
            let module = state.take_definer(name, true)?;
            self.load_aloud(state, module);
        }
        state.known_address(name)
    }

    unsafe fn address_of(&self, global: Elsewhere<GlobalId>) -> Result<usize> {
        let (name, described, home, serial) = global.with(|cx, id| {
            let (symbol, name) = (&cx.symbols[id], cx.store.global(id).symbol_name().to_vec());
            let home = if cx.is_declaration(id) { None } else { symbol.module().map(|home| Elsewhere::new(cx, home)) };
            Ok((name, cx.describe(id.into()), home, symbol.serial))
        })?;
        // Another module may have a definition of the same name.
        let (mut own, mut state) = (None, lock(&self.state));
        if let Some(home) = home
            && !state.mappings.contains_key(&name)
        {
            if state.take(|module| module == home).is_some() {
                self.load_aloud(&mut state, home);
            }
            if let Some((code, has_it)) = state.code_of(home, serial) {
                require!(has_it, "{described} was added after its module was compiled");
                own = code.address(&name).or_else(|| code.local_address(&name));
            }
        }
        drop(state);
        let address = own.or_else(|| self.address(&name)).or_else(|| process::find(&name));
        address.ok_or_else(|| {
            Misuse::new(format_args!("{described} has no address: it is private, undefined or could not be compiled"))
        })
    }

    unsafe fn load_all(&self) -> Vec<Arc<Loaded>> {
        let state = &mut *lock(&self.state);
        while let Some(module) = state.take(|_| true) {
            self.load_aloud(state, module);
        }
        state.loaded.clone()
    }

    unsafe fn call(&self, function: Elsewhere<GlobalId>, values: &[&GenericValue]) -> Result<GenericValue> {
        let arguments = function.with(|cx, id| Arguments::new(cx, id, values))?;
        Ok(arguments.call(self.address_of(function)?))
    }
}

impl Drop for State {
    fn drop(&mut self) {
        for (module, _) in &self.modules {
            // Its context may have gone first, and taken it along.
            _ = module.edit(|cx, id| cx.erase_module(id));
        }
    }
}

type Created = Out<Box<Engine>>;

standalone!(
    /// Both bring the host's target into the registry.
    fn LLVMLinkInMCJIT() {
        crate::target::host();
    }

    fn LLVMLinkInInterpreter() {
        crate::target::host();
    }

    fn LLVMCreateExecutionEngineForModule(engine: Created, module: Elsewhere<ModuleId>, message: Out<Message>) -> bool {
        Engine::create(module, Options { level: 2, ..DEFAULTS }, &engine, &message)?
    }

    fn LLVMCreateInterpreterForModule(engine: Created, module: Elsewhere<ModuleId>, message: Out<Message>) -> bool {
        Engine::create(module, DEFAULTS, &engine, &message)?
    }

    fn LLVMCreateJITCompilerForModule(
        engine: Created,
        module: Elsewhere<ModuleId>,
        level: u32,
        message: Out<Message>,
    ) -> bool {
        Engine::create(module, Options { level, ..DEFAULTS }, &engine, &message)?
    }

    fn LLVMInitializeMCJITCompilerOptions(options: *mut u8, size: usize) {
        options.copy_from_nonoverlapping(std::ptr::from_ref(&DEFAULTS).cast(), size.min(size_of::<Options>()));
    }

    fn LLVMCreateMCJITCompilerForModule(
        engine: Created,
        module: Elsewhere<ModuleId>,
        given: *const u8,
        size: usize,
        message: Out<Message>,
    ) -> bool {
        if size > size_of::<Options>() {
            return Ok(message.failure(Err("the options are larger than those of LLVM 22".into())));
        }
        let mut options = DEFAULTS;
        if size > 0 {
            given.copy_to_nonoverlapping((&raw mut options).cast(), size);
        }
        Engine::create(module, options, &engine, &message)?
    }

    fn LLVMDisposeExecutionEngine(engine: Option<Box<Engine>>) {
        drop(engine);
    }

    fn LLVMAddModule(engine: &'static Engine, module: Elsewhere<ModuleId>) {
        engine.add(module)?;
    }

    /// Code that has been compiled stays.
    fn LLVMRemoveModule(
        engine: &'static Engine,
        module: Elsewhere<ModuleId>,
        removed: Out<Elsewhere<ModuleId>>,
        _message: Out<Message>,
    ) -> bool {
        lock(&engine.state).modules.retain(|&(known, _)| known != module);
        removed.set(module);
        false
    }

    fn LLVMFindFunction(engine: &'static Engine, name: Text, function: Out<Elsewhere<GlobalId>>) -> bool {
        let find = |cx: Cx, module: ModuleId| {
            let found = cx.modules[module].find_global(&name).filter(|&id| cx.blocks_of(id).first.is_some());
            Ok(found.map(|id| Elsewhere::new(cx, id)))
        };
        let found =
            lock(&engine.state).modules.iter().find_map(|(module, _)| module.with(find).transpose()).transpose()?;
        found.map(|found| function.set(found)).is_none()
    }

    fn LLVMGetExecutionEngineTargetData(engine: &'static Engine) -> *const DataLayout {
        &engine.layout
    }

    fn LLVMGetExecutionEngineTargetMachine(engine: &'static Engine) -> *const Machine {
        &engine.machine
    }

    fn LLVMAddGlobalMapping(engine: &'static Engine, global: Elsewhere<GlobalId>, address: *mut c_void) {
        let name = global.with(|cx, id| Ok(cx.store.global(id).symbol_name().to_vec()))?;
        engine.loader.define(&name, address.expose_provenance());
        lock(&engine.state).mappings.insert(name, address.expose_provenance());
    }

    fn LLVMGetPointerToGlobal(engine: &'static Engine, global: Elsewhere<GlobalId>) -> *mut c_void {
        process::pointer(Some(engine.address_of(global)?))
    }

    fn LLVMGetGlobalValueAddress(engine: &'static Engine, name: Text) -> u64 {
        engine.address(&name).unwrap_or(0) as u64
    }

    fn LLVMGetFunctionAddress(engine: &'static Engine, name: Text) -> u64 {
        engine.address(&name).unwrap_or(0) as u64
    }

    fn LLVMExecutionEngineGetErrMsg(engine: &'static Engine, message: Out<Message>) -> bool {
        message.failure(lock(&engine.state).error.take().map_or(Ok(()), Err))
    }

    fn LLVMRunStaticConstructors(engine: &'static Engine) {
        for loaded in engine.load_all() {
            loaded.run_constructors();
        }
    }

    fn LLVMRunStaticDestructors(engine: &'static Engine) {
        for loaded in engine.load_all() {
            loaded.run_destructors();
        }
    }

    fn LLVMRunFunction(
        engine: &'static Engine,
        function: Elsewhere<GlobalId>,
        count: u32,
        values: Array<&'static GenericValue>,
    ) -> Box<GenericValue> {
        Box::new(engine.call(function, &values.to_vec(count)?)?)
    }

    fn LLVMRunFunctionAsMain(
        engine: &'static Engine,
        function: Elsewhere<GlobalId>,
        count: u32,
        arguments: Array<Text>,
        environment: *const *const c_char,
    ) -> i32 {
        // The program may write to its arguments.
        let mut copies = Vec::from_iter(arguments.to_vec(count)?.iter().map(|text| [text, &b"\0"[..]].concat()));
        let mut pointers =
            Vec::from_iter(copies.iter_mut().map(|copy| copy.as_mut_ptr()).chain([std::ptr::null_mut()]));
        let words = [count as usize, pointers.as_mut_ptr().expose_provenance(), environment.expose_provenance()];
        engine.call(function, &words.map(|word| GenericValue::word(word as u64)).each_ref())?.int(true) as i32
    }
);
