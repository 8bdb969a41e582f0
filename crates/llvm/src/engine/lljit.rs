//! LLJIT. One object here is the JIT, its execution session and each of its layers.

use std::ffi::CString;
use std::sync::Mutex;

use emit::Object;
use ir::DataLayout;
use threads::lock;

use super::dylib::{DEFAULT_TRACKER, Dylib, Source, Tracker};
use super::host_machine;
use super::orc_symbols::Pool;
use super::thread_safe::{OwnedModule, returned};
use crate::boundary::{Boxed, say};
use crate::buffer::Buffer;
use crate::error::{Error, Failure, failure};
use crate::machine::{Machine, MachineOptions, Outcome};
use crate::prelude::*;

type TransformModule = unsafe extern "C" fn(*mut c_void, *mut *mut OwnedModule, *mut c_void) -> *mut Error;
type TransformObject = unsafe extern "C" fn(*mut c_void, *mut *mut Buffer) -> *mut Error;
type Report = unsafe extern "C" fn(*mut c_void, *mut Error);

/// A function of the client's, with its first argument.
type Callback<F> = Mutex<Option<(F, *mut c_void)>>;

pub struct Jit {
    /// The first is the main one.
    #[expect(clippy::vec_box, reason = "C holds their addresses")]
    dylibs: Mutex<Vec<Box<Dylib>>>,
    pub machine: Machine,
    pub layout: DataLayout,
    /// The triple and the data layout.
    texts: [CString; 2],
    pub names: Pool,
    transform_module: Callback<TransformModule>,
    transform_object: Callback<TransformObject>,
    report: Callback<Report>,
}

/// ORC's builder of a target machine.
struct Recipe {
    triple: Vec<u8>,
    options: MachineOptions,
}

#[derive(Default)]
struct JitBuilder(Option<Box<Recipe>>);

impl Boxed for Jit {
    const WHAT: &str = "JIT";
}

impl Boxed for Recipe {
    const WHAT: &str = "builder of a target machine";
}

impl Boxed for JitBuilder {
    const WHAT: &str = "builder of a JIT";
}

impl Jit {
    fn new(recipe: Option<Box<Recipe>>) -> Outcome<Box<Self>> {
        let machine = match recipe {
            Some(recipe) => Machine::new(crate::target::host(), &recipe.triple, recipe.options)?,
            None => host_machine(MachineOptions::for_host(true, false))?,
        };
        let layout = machine.layout();
        let texts =
            [machine.triple.text(), layout.text.as_ref()].map(|text| CString::new(text.to_vec()).unwrap_or_default());
        let (dylibs, names, transform_module, transform_object, report) = Default::default();
        Ok(Box::new(Self { dylibs, machine, layout, texts, names, transform_module, transform_object, report }))
    }

    fn add_dylib(&self, name: &[u8]) -> *const Dylib {
        let dylib = Dylib::new(self, name);
        let mut dylibs = lock(&self.dylibs);
        dylibs.push(dylib);
        &raw const *dylibs[dylibs.len() - 1]
    }

    fn find_dylib(&self, name: &[u8]) -> Option<*const Dylib> {
        lock(&self.dylibs).iter().find(|dylib| dylib.name == name).map(|dylib| &raw const **dylib)
    }

    fn main(&self) -> *const Dylib {
        &raw const *lock(&self.dylibs)[0]
    }

    /// Makes an object of what has been added, and lets the client see it on the way.
    pub unsafe fn materialize(&self, source: Source) -> Outcome<Object<'static>> {
        let object = match source {
            Source::Object(object) => object,
            Source::Module(module) => {
                let transform = *lock(&self.transform_module);
                let module = transformed(module, |module| {
                    transform.map(|(run, argument)| run(argument, module, std::ptr::null_mut()))
                })?;
                super::compile(&self.machine, module.module)?
            }
        };
        let Some((run, argument)) = *lock(&self.transform_object) else { return Ok(object) };
        read_object(&*transformed(Buffer::new(b"", object.to_bytes()), |buffer| Some(run(argument, buffer)))?)
    }

    /// Reports why a lazy function cannot be called, and gives where the call goes instead.
    pub fn fail_call(&self, cause: String, on_failure: usize) -> usize {
        let report = *lock(&self.report);
        match report {
            // SAFETY: the client has given the function for this, and it takes the error.
            Some((report, argument)) => unsafe { report(argument, Box::into_raw(Box::new(Error(cause)))) },
            None => say(format_args!("error: {cause}")),
        }
        if on_failure == 0 { std::process::abort() } else { on_failure }
    }
}

/// Lets the client change or replace something. After an error it has disposed of that, and left null.
unsafe fn transformed<T>(thing: Box<T>, transform: impl FnOnce(*mut *mut T) -> Option<*mut Error>) -> Outcome<Box<T>> {
    let mut pointer = Box::into_raw(thing);
    let error = transform(&mut pointer).and_then(|error| returned(error));
    let thing = (!pointer.is_null()).then(|| Box::from_raw(pointer));
    match error {
        Some(error) => Err(error.0),
        None => thing.ok_or_else(|| "a transform has left nothing".into()),
    }
}

fn read_object(buffer: &Buffer) -> Outcome<Object<'static>> {
    jit::read_object(buffer.bytes()).map_err(|error| error.message)
}

fn add_object(dylib: &Dylib, buffer: &Buffer, tracker: u64) -> Failure {
    failure(read_object(buffer).and_then(|object| dylib.add(Source::Object(object), tracker)))
}

macro_rules! parts {
    ($($name:ident)*) => {$(
        standalone!(
            fn $name(jit: &'static Jit) -> *const Jit {
                jit
            }
        );
    )*};
}

parts!(LLVMOrcLLJITGetExecutionSession LLVMOrcLLJITGetObjLinkingLayer LLVMOrcLLJITGetObjTransformLayer LLVMOrcLLJITGetIRTransformLayer);

standalone!(
    fn LLVMOrcJITTargetMachineBuilderDetectHost(recipe: Out<Box<Recipe>>) -> Failure {
        let options = MachineOptions::for_host(true, false);
        recipe.set(Box::new(Recipe { triple: crate::target::host_triple().into(), options }));
        None
    }

    fn LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(machine: Box<Machine>) -> Box<Recipe> {
        Box::new(Recipe { triple: machine.triple.text().to_vec(), options: machine.options })
    }

    fn LLVMOrcDisposeJITTargetMachineBuilder(recipe: Option<Box<Recipe>>) {
        drop(recipe);
    }

    fn LLVMOrcJITTargetMachineBuilderGetTargetTriple(recipe: &'static Recipe) -> Message {
        Message(recipe.triple.clone())
    }

    fn LLVMOrcJITTargetMachineBuilderSetTargetTriple(recipe: &'static mut Recipe, triple: Text) {
        recipe.triple = triple.to_vec();
    }

    fn LLVMOrcCreateLLJITBuilder() -> Box<JitBuilder> {
        Box::default()
    }

    fn LLVMOrcDisposeLLJITBuilder(builder: Option<Box<JitBuilder>>) {
        drop(builder);
    }

    fn LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(builder: &'static mut JitBuilder, recipe: Box<Recipe>) {
        builder.0 = Some(recipe);
    }

    fn LLVMOrcCreateLLJIT(created: Out<*mut Jit>, builder: Option<Box<JitBuilder>>) -> Failure {
        let jit = Jit::new(builder.and_then(|builder| builder.0)).map(Box::into_raw);
        created.set(jit.clone().unwrap_or(std::ptr::null_mut()));
        failure(jit.map(|jit| _ = (*jit).add_dylib(b"main")))
    }

    fn LLVMOrcDisposeLLJIT(jit: Option<Box<Jit>>) -> Failure {
        drop(jit);
        None
    }

    fn LLVMOrcLLJITGetMainJITDylib(jit: &'static Jit) -> *const Dylib {
        jit.main()
    }

    fn LLVMOrcLLJITGetTripleString(jit: &'static Jit) -> Lent {
        jit.texts[0].as_ptr()
    }

    fn LLVMOrcLLJITGetDataLayoutStr(jit: &'static Jit) -> Lent {
        jit.texts[1].as_ptr()
    }

    /// ELF puts nothing before a name.
    fn LLVMOrcLLJITGetGlobalPrefix(_jit: &'static Jit) -> u8 {
        0
    }

    fn LLVMOrcLLJITAddLLVMIRModule(_jit: &'static Jit, dylib: &'static Dylib, module: Box<OwnedModule>) -> Failure {
        failure(dylib.add(Source::Module(module), DEFAULT_TRACKER))
    }

    fn LLVMOrcLLJITAddLLVMIRModuleWithRT(
        _jit: &'static Jit,
        tracker: &'static Tracker,
        module: Box<OwnedModule>,
    ) -> Failure {
        failure((*tracker.dylib).add(Source::Module(module), tracker.number))
    }

    fn LLVMOrcLLJITAddObjectFile(_jit: &'static Jit, dylib: &'static Dylib, buffer: Box<Buffer>) -> Failure {
        add_object(dylib, &buffer, DEFAULT_TRACKER)
    }

    fn LLVMOrcLLJITAddObjectFileWithRT(_jit: &'static Jit, tracker: &'static Tracker, buffer: Box<Buffer>) -> Failure {
        add_object(&*tracker.dylib, &buffer, tracker.number)
    }

    fn LLVMOrcObjectLayerAddObjectFile(_layer: &'static Jit, dylib: &'static Dylib, buffer: Box<Buffer>) -> Failure {
        add_object(dylib, &buffer, DEFAULT_TRACKER)
    }

    fn LLVMOrcObjectLayerAddObjectFileWithRT(
        _layer: &'static Jit,
        tracker: &'static Tracker,
        buffer: Box<Buffer>,
    ) -> Failure {
        add_object(&*tracker.dylib, &buffer, tracker.number)
    }

    fn LLVMOrcLLJITLookup(jit: &'static Jit, address: Out<u64>, name: Text) -> Failure {
        let found = (*jit.main()).lookup(&name);
        address.set(found.clone().unwrap_or(0) as u64);
        failure(found.map(drop))
    }

    fn LLVMOrcExecutionSessionCreateBareJITDylib(jit: &'static Jit, name: Text) -> *const Dylib {
        require!(jit.find_dylib(&name).is_none(), "there is a dylib of that name already");
        jit.add_dylib(&name)
    }

    fn LLVMOrcExecutionSessionCreateJITDylib(jit: &'static Jit, dylib: Out<*const Dylib>, name: Text) -> Failure {
        require!(jit.find_dylib(&name).is_none(), "there is a dylib of that name already");
        dylib.set(jit.add_dylib(&name));
        None
    }

    fn LLVMOrcExecutionSessionGetJITDylibByName(jit: &'static Jit, name: Text) -> *const Dylib {
        jit.find_dylib(&name).unwrap_or(std::ptr::null())
    }

    fn LLVMOrcExecutionSessionSetErrorReporter(jit: &'static Jit, report: Option<Report>, argument: *mut c_void) {
        *lock(&jit.report) = report.map(|report| (report, argument));
    }

    fn LLVMOrcIRTransformLayerSetTransform(
        jit: &'static Jit,
        transform: Option<TransformModule>,
        argument: *mut c_void,
    ) {
        *lock(&jit.transform_module) = transform.map(|transform| (transform, argument));
    }

    fn LLVMOrcObjectTransformLayerSetTransform(
        jit: &'static Jit,
        transform: Option<TransformObject>,
        argument: *mut c_void,
    ) {
        *lock(&jit.transform_object) = transform.map(|transform| (transform, argument));
    }
);
