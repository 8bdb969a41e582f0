//! What becomes of each attribute that LLVM 22 knows.

use ir::AttrKind::{self, *};
use ir::Module;

use super::Verdict::{self, *};

/// The match has no default, so a new kind cannot be added without a verdict.
#[rustfmt::skip]
pub fn of_kind(module: &Module, kind: AttrKind) -> Verdict {
    // A sanitizer's attribute stays when LLVM's pass has done its work, which includes a call that starts the runtime.
    let once_instrumented = |start: &[u8]| if module.find_global(start).is_some() { Harmless } else { Refused };
    match kind {
        // How values are passed.
        Align | ByVal | InReg | Nest | SExt | ZExt | NoExt | StructRet | ElementType | ImmArg | SwiftSelf | SwiftError
        // What the function's code and frame are like.
        | AlignStack | Naked | NoCfCheck | NoImplicitFloat | NonLazyBind | NoRedZone | ReturnsTwice | StackProtect
        | StackProtectReq | StackProtectStrong | StrictFp | UwTable
        // What the optimiser must and must not do.
        | AlwaysInline | Builtin | Convergent | NoBuiltin | NoDuplicate | NoInline | NoMerge | NullPointerIsValid
        | OptNone | PresplitCoroutine => Honoured,

        // Promises, which the code is right without.
        AllocAlign | AllocKind | AllocPtr | AllocSize | ByRef | Captures | DeadOnReturn | DeadOnUnwind | Dereferenceable
        | DereferenceableOrNull | Initializes | Memory | MustProgress | NoAlias | NoCallback | NoCreateUndefOrPoison
        | NoDivergenceSource | NoFpClass | NoFree | NonNull | NoRecurse | NoReturn | NoSync | NoUndef | NoUnwind | Range
        | ReadNone | ReadOnly | Returned | Speculatable | VScaleRange | WillReturn | Writable | WriteOnly
        // Advice on speed and size.
        | Cold | Hot | InlineHint | MinSize | OptDebug | OptForFuzzing | OptSize
        // Exemptions from instrumentation, which the front end has heeded or coldcast never adds.
        | DisableSanitizerInstrumentation | NoProfile | NoSanitizeBounds | NoSanitizeCoverage | SkipProfile
        // Leave to save work in a coroutine, and a mark that LLVM no longer reads.
        | CoroDestroyOnlyWhenComplete | CoroElideSafe | JumpTable => Harmless,

        SanitizeAddress => once_instrumented(b"__asan_init"),
        SanitizeMemory => once_instrumented(b"__msan_init"),
        SanitizeThread => once_instrumented(b"__tsan_init"),
        // It only says what to report in a function that has `sanitize_realtime`, or is called by one.
        SanitizeRealtimeBlocking => Harmless,

        FnRetThunkExtern | HybridPatchable | InAlloca | Preallocated | SafeStack | SanitizeAllocToken
        | SanitizeHwAddress | SanitizeMemTag | SanitizeNumericalStability | SanitizeRealtime | SanitizeType
        | ShadowCallStack | SpeculativeLoadHardening | SwiftAsync => Refused,
    }
}

/// `"key"="value"`. The processor and its features are the back end's to judge.
#[rustfmt::skip]
pub fn of_string(key: &[u8], value: &[u8]) -> Verdict {
    let (Ok(key), value) = (str::from_utf8(key), str::from_utf8(value).unwrap_or("?")) else { return Harmless };
    let honoured_if = |holds| if holds { Honoured } else { Refused };
    let is_denormal_mode = |mode| matches!(mode, "" | "ieee" | "preserve-sign" | "positive-zero" | "dynamic");
    match key {
        "target-cpu" | "target-features" | "frame-pointer" | "stackrealign" | "no-builtins" | "alloc-family"
        | "dontcall-error" | "dontcall-warn" | "warn-stack-size" | "trap-func-name" | "bss-section" | "data-section"
        | "relro-section" | "rodata-section" | "no_caller_saved_registers"
        // A thread-local variable is always reached from the thread pointer, and never through its segment.
        | "indirect-tls-seg-refs" => Honoured,
        _ if key.starts_with("no-builtin-") => Honoured,
        "disable-tail-calls" | "no-jump-tables" | "use-soft-float" => honoured_if(matches!(value, "" | "true" | "false")),
        "denormal-fp-math" | "denormal-fp-math-f32" => honoured_if(value.splitn(2, ',').all(is_denormal_mode)),
        "stack-protector-buffer-size" => honoured_if(value.parse::<u32>().is_ok()),
        "fentry-call" | "branch-target-enforcement" => Honoured,
        "sign-return-address" => honoured_if(matches!(value, "none" | "non-leaf" | "all")),
        "sign-return-address-key" => honoured_if(value == "a_key"),
        // No code here moves the stack pointer or returns in a way that a guarded stack would not allow.
        "guarded-control-stack" => Honoured,
        "patchable-function-entry" | "patchable-function-prefix" => honoured_if(value.parse::<u16>().is_ok()),
        "patchable-function-entry-section" => honoured_if(!value.is_empty() && !value.contains('\0')),
        "zero-call-used-regs" => honoured_if(value == "skip" || codegen::Zeroing::parse(value.as_bytes()).is_some()),
        "instrument-function-entry" | "instrument-function-entry-inlined" | "instrument-function-exit"
        | "instrument-function-exit-inlined" => honoured_if(opt::is_hook(value.as_bytes())),
        // Probes are in line, where they do all that Rust's old routine and Apple's do.
        "probe-stack" => honoured_if(matches!(value, "" | "inline-asm" | "__rust_probestack" | "__chkstk_darwin")),
        "stack-probe-size" => honoured_if(value.parse::<u64>().is_ok_and(|bytes| bytes >= 4096)),

        // Leave to compute floats less exactly.
        "approx-func-fp-math" | "less-precise-fpmad" | "no-infs-fp-math" | "no-nans-fp-math" | "no-signed-zeros-fp-math"
        | "no-trapping-math" | "reciprocal-estimates" | "unsafe-fp-math"
        // Advice on speed and size.
        | "alloc-variant-zeroed" | "inline-max-stacksize" | "min-legal-vector-width" | "modular-format"
        | "no-inline-line-tables" | "nooutline" | "prefer-vector-width" | "profile-sample-accurate" | "tune-cpu"
        | "use-sample-profile" | "vector-function-abi-variant"
        // Leave to skip a precaution.
        | "no-realign-stack" | "no-stack-arg-probe"
        // Details of something that is refused where it is asked for.
        | "cfi-canonical-jump-table" | "gc-leaf-function" | "xray-ignore-loops"
        | "xray-log-args" | "xray-skip-entry" | "xray-skip-exit"
        // A `musttail` call passes on variable arguments with it or without.
        | "thunk" => Harmless,

        "function-instrument" => honoured_if(value == "xray-never"),
        "counting-function" | "implicit-section-name" | "loader-replaceable"
        | "marked_for_windows_hot_patching" | "mnop-mcount" | "mrecord-mcount"
        | "patchable-function" | "split-stack" | "xray-instruction-threshold" => Refused,
        "aarch64-jump-table-hardening" | "branch-protection-pauth-lr" | "ptrauth-auth-traps" | "ptrauth-calls"
        | "ptrauth-indirect-gotos" | "ptrauth-returns" => Refused,
        // SME's streaming mode and its state. A function that works in either mode can still be called.
        "aarch64_pstate_sm_body" | "aarch64_pstate_sm_compatible" | "aarch64_new_za" | "aarch64_new_zt0"
        | "aarch64_za_state_agnostic" => Refused,
        "aarch64_pstate_sm_enabled" | "aarch64_in_za" | "aarch64_inout_za" | "aarch64_out_za" | "aarch64_preserves_za"
        | "aarch64_in_zt0" | "aarch64_inout_zt0" | "aarch64_out_zt0" | "aarch64_preserves_zt0"
        | "no_callee_saved_registers" => RefusedToCallers,

        // A front end's own, or another target's. It means nothing to LLVM's code for these targets either.
        _ => Harmless,
    }
}
