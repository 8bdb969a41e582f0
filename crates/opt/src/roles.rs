//! The table of attributes and metadata: what each kind says, and so what becomes of it when code changes.
//!
//! No pass names the kinds that it keeps or drops. It tells the editor what has happened to an instruction, and the
//! editor asks here. An instruction that moves, and still runs only when it did, keeps everything.
//!
//! | Role | Merged | Speculated | Given other operands | Given another type | Copied or inlined |
//! |---|---|---|---|---|---|
//! | Contract | kept | kept | kept | kept | kept |
//! | Value | if the result is `noundef` | kept | | | kept |
//! | Defined | kept | | | | kept |
//! | Access | kept | | | kept | kept |
//! | Scope | kept | | | kept | |
//! | Hint | kept | kept | kept | kept | kept |
//! | Unknown | | | | | |

use ir::{AttrKind, Attribute, MdKind};

/// What an attachment, or an attribute of a call, says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// How the call is made, or what the optimiser may not do to it.
    Contract,
    /// Which values can occur. Any other is poison.
    Value,
    /// The same, but any other is undefined behaviour.
    Defined,
    /// What happens to memory, on pain of undefined behaviour.
    Access,
    /// It relates instructions through the identity of a node, which a copy of the code must not share.
    Scope,
    /// It can be false and do no harm.
    Hint,
    Unknown,
}

/// What has happened to an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It stays where it is, and now stands for others too.
    Merged,
    /// It may run where it did not before.
    Speculated,
    /// Its operands, and so its result, may be other values than before.
    Revalued,
    /// It accesses the same memory, as another type.
    Retyped,
    /// It is a copy, in the same function or in a caller.
    Copied,
}

impl Role {
    pub fn survives(self, change: Change) -> bool {
        use Change::*;
        match self {
            Self::Contract | Self::Hint => true,
            Self::Value => matches!(change, Speculated | Copied),
            Self::Defined => matches!(change, Merged | Copied),
            Self::Access => matches!(change, Merged | Retyped | Copied),
            Self::Scope => matches!(change, Merged | Retyped),
            Self::Unknown => false,
        }
    }

    #[inline]
    pub fn of_metadata(kind: MdKind) -> Self {
        match kind {
            MdKind::RANGE | MdKind::NONNULL | MdKind::ALIGN | MdKind::FPMATH => Self::Value,
            MdKind::NOUNDEF | MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => Self::Defined,
            MdKind::CALLEES | MdKind::NOALIAS_ADDRSPACE => Self::Defined,
            MdKind::TBAA | MdKind::TBAA_STRUCT | MdKind::INVARIANT_LOAD => Self::Access,
            MdKind::ALIAS_SCOPE | MdKind::NOALIAS | MdKind::ACCESS_GROUP | MdKind::ASSIGN_ID => Self::Scope,
            MdKind::PROF | MdKind::UNPREDICTABLE | MdKind::NONTEMPORAL | MdKind::LOOP => Self::Hint,
            MdKind::ANNOTATION | MdKind::NOSANITIZE | MdKind::CORO_OUTSIDE_FRAME => Self::Hint,
            _ => Self::Unknown,
        }
    }

    pub fn of_attribute(attribute: &Attribute) -> Self {
        // A string may ask something of the back end, and never promises anything of one call.
        attribute.kind().map_or(Self::Contract, |kind| describe(kind).0)
    }
}

/// What an attribute of a function asks of a caller that takes in the function's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    /// Nothing. It is about the symbol, the prologue, or what a call does as a whole.
    Own,
    /// It is a promise about each part of the body, so a caller keeps its own only if the callee has it too.
    Shared,
    /// The body cannot leave the function.
    Barrier,
    /// Both functions have it, or neither.
    Equal,
    /// The same, if the callee computes with floats.
    EqualForFloats,
    /// The caller must have it too.
    Needed,
    /// The caller must have it too, if the callee has anything on the stack.
    NeededByFrame,
    /// Like [`Self::Needed`], but `alwaysinline` asks for the caller's treatment.
    Wanted,
    /// Like [`Self::Equal`], but `alwaysinline` asks for the caller's treatment.
    Alike,
    /// Like [`Self::Wanted`], and then the calls of the body say `nobuiltin`.
    KeptByCalls,
    /// It has several levels, or is a list, and so is compared in a way of its own.
    Compared,
}

impl Inlining {
    pub fn of(attribute: &Attribute) -> Self {
        match attribute {
            Attribute::String(key, _) => Self::of_string(key),
            _ => attribute.kind().map_or(Self::Own, |kind| describe(kind).1),
        }
    }

    /// A key that is not here either describes the function's own entry and exit, or means nothing to the back end.
    fn of_string(key: &[u8]) -> Self {
        match key {
            b"no-infs-fp-math" | b"no-nans-fp-math" | b"no-signed-zeros-fp-math" | b"no-trapping-math" => Self::Shared,
            b"unsafe-fp-math" | b"approx-func-fp-math" | b"less-precise-fpmad" => Self::Shared,
            b"use-soft-float" => Self::Equal,
            b"no-jump-tables" | b"trap-func-name" => Self::Needed,
            b"probe-stack" | b"stack-probe-size" | b"split-stack" | b"stackrealign" => Self::NeededByFrame,
            b"target-cpu" | b"disable-tail-calls" => Self::Wanted,
            b"denormal-fp-math" | b"denormal-fp-math-f32" => Self::Alike,
            b"target-features" => Self::Compared,
            _ if key == b"no-builtins" || key.starts_with(b"no-builtin-") => Self::KeptByCalls,
            _ => Self::Own,
        }
    }
}

/// A kind's role on a call, and what it means for inlining on a function. A new kind does not compile until it is here.
fn describe(kind: AttrKind) -> (Role, Inlining) {
    use AttrKind::*;
    use Inlining::*;
    use Role::*;
    match kind {
        // Parameters and results.
        ZExt | SExt | NoExt | InReg | Nest | ByVal | ByRef | StructRet | InAlloca | Preallocated => (Contract, Own),
        SwiftSelf | SwiftError | SwiftAsync | ImmArg | ElementType => (Contract, Own),
        Align | NonNull | Range | NoFpClass => (Value, Own),
        NoUndef | Dereferenceable | DereferenceableOrNull | Returned => (Defined, Own),
        NoAlias | Captures | ReadNone | ReadOnly | WriteOnly | Writable | Initializes => (Access, Own),
        DeadOnUnwind | DeadOnReturn | AllocAlign | AllocPtr => (Access, Own),

        // What a call does as a whole.
        Memory | NoFree | NoSync | NoCallback | NoRecurse | AllocKind | AllocSize => (Access, Own),
        NoUnwind | NoReturn | WillReturn | Speculatable | NoCreateUndefOrPoison | NoDivergenceSource => (Defined, Own),
        MustProgress => (Defined, Shared),
        ReturnsTwice | Convergent | NoDuplicate | NoMerge | Builtin | NoBuiltin => (Contract, Own),

        // What to aim for.
        AlwaysInline | NoInline => (Contract, Own),
        InlineHint | Cold | Hot | MinSize | OptSize | OptDebug | OptForFuzzing => (Hint, Own),

        // The symbol, the prologue and the epilogue.
        NonLazyBind | JumpTable | HybridPatchable | UwTable | NoCfCheck | NoRedZone => (Contract, Own),
        FnRetThunkExtern | CoroDestroyOnlyWhenComplete | CoroElideSafe => (Contract, Own),
        AlignStack => (Contract, NeededByFrame),
        StackProtect | StackProtectStrong | StackProtectReq => (Contract, Compared),

        // How the body is compiled.
        Naked | PresplitCoroutine => (Contract, Barrier),
        OptNone | VScaleRange => (Contract, Wanted),
        StrictFp => (Contract, EqualForFloats),
        NullPointerIsValid | NoImplicitFloat | SpeculativeLoadHardening => (Contract, Needed),
        SafeStack | ShadowCallStack | NoProfile | SkipProfile => (Contract, Alike),
        SanitizeAddress | SanitizeHwAddress | SanitizeMemory | SanitizeMemTag | SanitizeThread => (Contract, Alike),
        SanitizeType | SanitizeNumericalStability | SanitizeAllocToken => (Contract, Alike),
        SanitizeRealtime | SanitizeRealtimeBlocking => (Contract, Alike),
        NoSanitizeCoverage | NoSanitizeBounds | DisableSanitizerInstrumentation => (Contract, Wanted),
    }
}
