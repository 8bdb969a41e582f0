//! What becomes of module flags, of named metadata and of the metadata on a global.

use ir::{Align, MdKind, Module};
use target::{Format, Target};

use super::Verdict::{self, *};
use crate::backend_for;

/// The value of a module flag.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FlagValue<'m> {
    Number(u64),
    Text(&'m [u8]),
    Other,
}

#[rustfmt::skip]
pub fn of_flag(key: &str, value: FlagValue, target: Target) -> Verdict {
    use FlagValue::*;
    let honoured_if = |holds| if holds { Honoured } else { Refused };
    match key {
        "cf-protection-branch" | "cf-protection-return" | "Debug Info Version" | "Large Data Threshold" | "PIC Level" | "PIE Level"
        | "RtLibUseGOT" | "SemanticInterposition" | "stack-protector-guard-offset" => honoured_if(matches!(value, Number(_))),
        "branch-target-enforcement" | "guarded-control-stack" | "sign-return-address" | "sign-return-address-all" => {
            honoured_if(matches!(value, Number(_)))
        }
        "ProfileSummary" | "SDK Version" => Honoured,
        "CodeView" if target.is_windows() => honoured_if(matches!(value, Number(_))),
        // There are no types to hash.
        "CodeViewGHash" => Harmless,
        "Dwarf Version" => honoured_if(matches!(value, Number(..=5))),
        // All but the tiny one.
        "Code Model" => honoured_if(matches!(value, Number(1..=4))),
        "override-stack-alignment" => {
            honoured_if(matches!(value, Number(bytes @ ..=4096) if bytes == 0 || Align::from_bytes(bytes).is_some()))
        }
        "stack-protector-guard" => honoured_if(matches!(value, Text(b"" | b"tls" | b"global"))),
        "stack-protector-guard-reg" => {
            honoured_if(matches!(value, Text(name) if name.is_empty() || backend_for(target).is_stack_guard_register(name)))
        }

        // Defaults for the functions that LLVM's passes make. Each function here has its own attributes.
        "frame-pointer" | "probe-stack" | "stack-probe-size" | "uwtable"
        // What the front end has acted on already, and records so that modules which differ are not linked.
        | "direct-access-external-data" | "MaxTLSAlign" | "min_enum_size" | "openmp" | "StrictVTablePointers"
        | "StrictVTablePointersRequirement" | "wchar_size"
        // For link-time optimisation.
        | "EnableSplitLTOUnit" | "LTOPostLink" | "ThinLTO" | "UnifiedLTO" | "Unique Source File Identifier"
        | "Virtual Function Elim"
        // Advice on speed, and leave to save an instruction.
        | "CG Profile" | "CSProfileSummary" | "SkipRaxSetup"
        // How variables' locations are written in the IR. Both ways are read.
        | "debug-info-assignment-tracking"
        // LLVM's code for these targets does not depend on them.
        | "SmallDataLimit" | "target-abi" => Harmless,

        // Such as `NumRegisterParameters` or `cfguard`, turned off.
        _ if value == Number(0) => Harmless,
        // A front end puts its own name before a dot, as in `julia.debug_level`.
        _ if key.contains('.') && !key.starts_with("llvm.") && !key.starts_with("darwin.") => Harmless,
        _ => Refused,
    }
}

/// A list that is not empty.
pub fn of_named(name: &[u8], target: Target) -> Verdict {
    match name.strip_prefix(b"llvm.") {
        Some(b"dbg.cu" | b"module.flags") => Honoured,
        Some(b"commandline" | b"dependent-libraries") if target.format == Format::Elf => Honoured,
        Some(b"linker.options") if target.format != Format::Elf => Honoured,
        // The JIT finds libraries by itself.
        Some(b"linker.options") if target.is_windows() => Harmless,
        // The front end's name, a promise about `errno`, and the counts by which LLVM tests its own debug info.
        Some(b"ident" | b"errno.tbaa" | b"debugify" | b"mir.debugify") => Harmless,
        // What a sanitizer is to do to variables, whose functions are judged by their attributes.
        Some(b"asan.globals") => Harmless,
        // Debug info too old to keep, which has had its warning, and LDC's notes to its own passes.
        Some(rest) if rest.starts_with(b"dbg.") || rest.starts_with(b"ldc.") => Harmless,
        // The registers that hold variables, which the intrinsics name again.
        Some(rest) if rest.starts_with(b"named.register.") => Harmless,
        Some(_) => Refused,
        // A front end's own.
        None => Harmless,
    }
}

/// The reader keeps each kind that is not harmless, however little it is asked for.
pub fn of_attachment(kind: MdKind, is_on_function: bool) -> Verdict {
    match kind {
        MdKind::DBG => Honoured,
        MdKind::ASSOCIATED | MdKind::EXCLUDE if !is_on_function => Honoured,
        MdKind::FUNC_SANITIZE if is_on_function => Honoured,
        MdKind::ASSOCIATED | MdKind::EXCLUDE | MdKind::ABSOLUTE_SYMBOL => Refused,
        MdKind::FUNC_SANITIZE | MdKind::IMPLICIT_REF | MdKind::KCFI_TYPE | MdKind::PCSECTIONS => Refused,
        // Advice on speed (`!prof`, `!section_prefix`, `!callback`), facts for link-time optimisation (`!type`,
        // `!vcall_visibility`), and a front end's own notes.
        _ => Harmless,
    }
}

/// Each module flag's key and value.
pub fn flags(module: &Module) -> impl Iterator<Item = (&[u8], FlagValue<'_>)> {
    let table = &module.metadata;
    table.named("llvm.module.flags").iter().filter_map(move |&id| {
        let flag = table.node(id)?;
        let (key, value) = (table.string(flag.operand(1)?)?, flag.operand(2));
        let number = value.and_then(|id| module.as_u64(table.value(id)?)).map(FlagValue::Number);
        let text = value.and_then(|id| table.string(id)).map(|text| FlagValue::Text(text));
        Some((&**key, number.or(text).unwrap_or(FlagValue::Other)))
    })
}
