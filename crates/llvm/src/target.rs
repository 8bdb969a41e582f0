//! The registry of targets, and what the host is.
//!
//! Any one of a back end's initialisers enters its targets. The headers' `LLVMInitializeAllTargets` calls those of every back
//! end that LLVM has, so each of the others is entered too, as a target that says it has no machine.

use std::ffi::CStr;
use std::sync::Mutex;

use bstr::ByteSlice;
use target::{Architecture, Triple};
use threads::lock;

use crate::boundary::Boxed;
use crate::prelude::*;

pub struct Registered {
    name: &'static CStr,
    description: &'static CStr,
    pub architecture: Option<Architecture>,
}

impl Boxed for Registered {
    const WHAT: &str = "target";
}

/// The newest comes first in LLVM's list.
static REGISTRY: Mutex<Vec<&'static Registered>> = Mutex::new(Vec::new());

fn register(targets: &'static [Registered]) {
    let mut registry = lock(&REGISTRY);
    if !registry.iter().any(|known| known.name == targets[0].name) {
        registry.extend(targets);
    }
}

fn pointer(target: Option<&'static Registered>) -> *const Registered {
    target.map_or(std::ptr::null(), std::ptr::from_ref)
}

static X86: [Registered; 2] = [
    Registered {
        name: c"x86",
        description: c"32-bit X86: Pentium-Pro and above",
        architecture: Some(Architecture::I686),
    },
    Registered {
        name: c"x86-64",
        description: c"64-bit X86: EM64T and AMD64",
        architecture: Some(Architecture::X86_64),
    },
];
static AARCH64: [Registered; 2] = [
    Registered { name: c"arm64", description: c"ARM64 (little endian)", architecture: Some(Architecture::Aarch64) },
    Registered { name: c"aarch64", description: c"AArch64 (little endian)", architecture: Some(Architecture::Aarch64) },
];

fn native() -> &'static [Registered] {
    if cfg!(target_arch = "aarch64") { &AARCH64 } else { &X86 }
}

macro_rules! initializers {
    ($backend:literal, $targets:expr, $($part:literal)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("LLVMInitialize", $backend, $part))]
            extern "C" fn initialize() {
                register($targets);
            }
        };
        signature!(concat!("LLVMInitialize", $backend, $part), []);
    )*};
}

initializers!("X86", &X86, "TargetInfo" "Target" "TargetMC" "AsmPrinter" "AsmParser" "Disassembler");
initializers!("AArch64", &AARCH64, "TargetInfo" "Target" "TargetMC" "AsmPrinter" "AsmParser" "Disassembler");

macro_rules! without_machine {
    ($($backend:literal $name:literal [$($more:literal)*],)*) => {$(
        const _: () = {
            static TARGET: [Registered; 1] = [Registered { name: $name, description: c"coldcast makes no code for it", architecture: None }];
            initializers!($backend, &TARGET, "TargetInfo" "Target" "TargetMC" "AsmPrinter" $($more)*);
        };
    )*};
}

without_machine! {
    "AMDGPU" c"amdgcn" ["AsmParser" "Disassembler"],
    "ARM" c"arm" ["AsmParser" "Disassembler"],
    "AVR" c"avr" ["AsmParser" "Disassembler"],
    "BPF" c"bpf" ["AsmParser" "Disassembler"],
    "Hexagon" c"hexagon" ["AsmParser" "Disassembler"],
    "Lanai" c"lanai" ["AsmParser" "Disassembler"],
    "LoongArch" c"loongarch64" ["AsmParser" "Disassembler"],
    "M68k" c"m68k" ["AsmParser" "Disassembler"],
    "MSP430" c"msp430" ["AsmParser" "Disassembler"],
    "Mips" c"mips" ["AsmParser" "Disassembler"],
    "NVPTX" c"nvptx64" [],
    "PowerPC" c"ppc64" ["AsmParser" "Disassembler"],
    "RISCV" c"riscv64" ["AsmParser" "Disassembler"],
    "SPIRV" c"spirv" [],
    "Sparc" c"sparc" ["AsmParser" "Disassembler"],
    "SystemZ" c"systemz" ["AsmParser" "Disassembler"],
    "VE" c"ve" ["AsmParser" "Disassembler"],
    "WebAssembly" c"wasm32" ["AsmParser" "Disassembler"],
    "XCore" c"xcore" ["Disassembler"],
    "Xtensa" c"xtensa" ["AsmParser" "Disassembler"],
}

/// What `llvm-sys` calls in place of the headers' inline functions.
macro_rules! for_llvm_sys {
    (all: $($all:ident)*; native: $($native:ident)*) => {
        standalone!(
            $(fn $all() {
                register(&AARCH64);
                register(&X86);
            })*
            $(fn $native() -> bool {
                register(native());
                false
            })*
        );
    };
}

for_llvm_sys! {
    all: LLVM_InitializeAllTargetInfos LLVM_InitializeAllTargets LLVM_InitializeAllTargetMCs LLVM_InitializeAllAsmPrinters
        LLVM_InitializeAllAsmParsers LLVM_InitializeAllDisassemblers;
    native: LLVM_InitializeNativeTarget LLVM_InitializeNativeAsmParser LLVM_InitializeNativeAsmPrinter
        LLVM_InitializeNativeDisassembler
}

/// The target of the host, which an execution engine needs whether or not anything has entered it.
pub fn host() -> &'static Registered {
    register(native());
    &native()[1]
}

pub fn host_triple() -> String {
    format!("{}-unknown-linux-gnu", if cfg!(target_arch = "aarch64") { "aarch64" } else { "x86_64" })
}

fn for_triple(text: &[u8]) -> std::result::Result<&'static Registered, String> {
    let triple = Triple::parse(text);
    let none = format!("No available targets are compatible with triple \"{}\"", text.as_bstr());
    let architecture = match triple.target() {
        Ok(target) => target.architecture,
        Err(refusal) if triple.names_machine() => return Err(refusal.to_string()),
        Err(_) => return Err(none),
    };
    lock(&REGISTRY).iter().rev().copied().find(|known| known.architecture == Some(architecture)).ok_or(none)
}

standalone!(
    fn LLVMGetFirstTarget() -> *const Registered {
        pointer(lock(&REGISTRY).last().copied())
    }

    fn LLVMGetNextTarget(target: &'static Registered) -> *const Registered {
        pointer(lock(&REGISTRY).iter().rev().copied().skip_while(|known| known.name != target.name).nth(1))
    }

    fn LLVMGetTargetFromName(name: Text) -> *const Registered {
        pointer(lock(&REGISTRY).iter().copied().find(|known| known.name.to_bytes() == &*name))
    }

    fn LLVMGetTargetFromTriple(triple: Text, target: Out<*const Registered>, message: Out<Message>) -> bool {
        let found = for_triple(&triple);
        target.set(pointer(found.as_ref().ok().copied()));
        message.failure(found.map(drop))
    }

    fn LLVMGetTargetName(target: &'static Registered) -> Lent {
        target.name.as_ptr()
    }

    fn LLVMGetTargetDescription(target: &'static Registered) -> Lent {
        target.description.as_ptr()
    }

    fn LLVMTargetHasJIT(target: &'static Registered) -> bool {
        cfg!(all(target_os = "linux", target_env = "gnu")) && target.architecture == native()[1].architecture
    }

    fn LLVMTargetHasTargetMachine(target: &'static Registered) -> bool {
        target.architecture.is_some()
    }

    fn LLVMTargetHasAsmBackend(target: &'static Registered) -> bool {
        target.architecture.is_some()
    }

    fn LLVMGetDefaultTargetTriple() -> Message {
        Message::of(host_triple())
    }

    fn LLVMNormalizeTargetTriple(triple: Text) -> Message {
        Message(Triple::parse(&*triple).normalized().into())
    }

    fn LLVMGetHostCPUName() -> Message {
        Message::of(target::host_cpu())
    }

    /// The name of the processor says them all.
    fn LLVMGetHostCPUFeatures() -> Message {
        Message(Vec::new())
    }
);
