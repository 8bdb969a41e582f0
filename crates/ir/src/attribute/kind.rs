//! The table of attribute kinds: each one's name, bitcode code, payload and the places where it may stand.

/// What follows an attribute's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrPayload {
    None,
    Int,
    Type,
    Range,
    RangeList,
}

bitflags::bitflags! {
    /// Where an attribute stands.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct AttrPlaces: u8 {
        const FUNCTION = 1;
        const PARAM = 2;
        const RESULT = 4;
    }
}

macro_rules! kinds {
    ($($kind:ident = $code:literal, $name:literal, $payload:ident, $($place:ident)|+;)*) => {
        /// An attribute that LLVM 22 knows by name. The discriminant is its code in bitcode.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum AttrKind {
            $($kind = $code,)*
        }

        impl AttrKind {
            pub fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$kind),)*
                    _ => None,
                }
            }

            pub fn from_name(name: &[u8]) -> Option<Self> {
                match str::from_utf8(name).ok()? {
                    $($name => Some(Self::$kind),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }

            pub fn payload(self) -> AttrPayload {
                match self {
                    $(Self::$kind => AttrPayload::$payload,)*
                }
            }

            /// Where this attribute may stand.
            pub fn places(self) -> AttrPlaces {
                match self {
                    $(Self::$kind => AttrPlaces::empty()$(.union(AttrPlaces::$place))+,)*
                }
            }
        }
    };
}

impl AttrKind {
    /// A set of kinds, with one bit for each.
    pub const fn mask(kinds: &[Self]) -> u128 {
        match kinds {
            [] => 0,
            [first, rest @ ..] => 1 << *first as u8 | Self::mask(rest),
        }
    }
}

// The gaps are attributes that `captures` and `memory` have replaced. The readers upgrade those.
kinds! {
    Align = 1, "align", Int, PARAM | RESULT;
    AlwaysInline = 2, "alwaysinline", None, FUNCTION;
    ByVal = 3, "byval", Type, PARAM;
    InlineHint = 4, "inlinehint", None, FUNCTION;
    InReg = 5, "inreg", None, PARAM | RESULT;
    MinSize = 6, "minsize", None, FUNCTION;
    Naked = 7, "naked", None, FUNCTION;
    Nest = 8, "nest", None, PARAM;
    NoAlias = 9, "noalias", None, PARAM | RESULT;
    NoBuiltin = 10, "nobuiltin", None, FUNCTION;
    NoDuplicate = 12, "noduplicate", None, FUNCTION;
    NoImplicitFloat = 13, "noimplicitfloat", None, FUNCTION;
    NoInline = 14, "noinline", None, FUNCTION;
    NonLazyBind = 15, "nonlazybind", None, FUNCTION;
    NoRedZone = 16, "noredzone", None, FUNCTION;
    NoReturn = 17, "noreturn", None, FUNCTION;
    NoUnwind = 18, "nounwind", None, FUNCTION;
    OptSize = 19, "optsize", None, FUNCTION;
    ReadNone = 20, "readnone", None, PARAM;
    ReadOnly = 21, "readonly", None, PARAM;
    Returned = 22, "returned", None, PARAM;
    ReturnsTwice = 23, "returns_twice", None, FUNCTION;
    SExt = 24, "signext", None, PARAM | RESULT;
    AlignStack = 25, "alignstack", Int, FUNCTION | PARAM | RESULT;
    StackProtect = 26, "ssp", None, FUNCTION;
    StackProtectReq = 27, "sspreq", None, FUNCTION;
    StackProtectStrong = 28, "sspstrong", None, FUNCTION;
    StructRet = 29, "sret", Type, PARAM;
    SanitizeAddress = 30, "sanitize_address", None, FUNCTION;
    SanitizeThread = 31, "sanitize_thread", None, FUNCTION;
    SanitizeMemory = 32, "sanitize_memory", None, FUNCTION;
    UwTable = 33, "uwtable", Int, FUNCTION;
    ZExt = 34, "zeroext", None, PARAM | RESULT;
    Builtin = 35, "builtin", None, FUNCTION;
    Cold = 36, "cold", None, FUNCTION;
    OptNone = 37, "optnone", None, FUNCTION;
    InAlloca = 38, "inalloca", Type, PARAM;
    NonNull = 39, "nonnull", None, PARAM | RESULT;
    JumpTable = 40, "jumptable", None, FUNCTION;
    Dereferenceable = 41, "dereferenceable", Int, PARAM | RESULT;
    DereferenceableOrNull = 42, "dereferenceable_or_null", Int, PARAM | RESULT;
    Convergent = 43, "convergent", None, FUNCTION;
    SafeStack = 44, "safestack", None, FUNCTION;
    SwiftSelf = 46, "swiftself", None, PARAM;
    SwiftError = 47, "swifterror", None, PARAM;
    NoRecurse = 48, "norecurse", None, FUNCTION;
    AllocSize = 51, "allocsize", Int, FUNCTION;
    WriteOnly = 52, "writeonly", None, PARAM;
    Speculatable = 53, "speculatable", None, FUNCTION;
    StrictFp = 54, "strictfp", None, FUNCTION;
    SanitizeHwAddress = 55, "sanitize_hwaddress", None, FUNCTION;
    NoCfCheck = 56, "nocf_check", None, FUNCTION;
    OptForFuzzing = 57, "optforfuzzing", None, FUNCTION;
    ShadowCallStack = 58, "shadowcallstack", None, FUNCTION;
    SpeculativeLoadHardening = 59, "speculative_load_hardening", None, FUNCTION;
    ImmArg = 60, "immarg", None, PARAM;
    WillReturn = 61, "willreturn", None, FUNCTION;
    NoFree = 62, "nofree", None, FUNCTION | PARAM;
    NoSync = 63, "nosync", None, FUNCTION;
    SanitizeMemTag = 64, "sanitize_memtag", None, FUNCTION;
    Preallocated = 65, "preallocated", Type, FUNCTION | PARAM;
    NoMerge = 66, "nomerge", None, FUNCTION;
    NullPointerIsValid = 67, "null_pointer_is_valid", None, FUNCTION;
    NoUndef = 68, "noundef", None, PARAM | RESULT;
    ByRef = 69, "byref", Type, PARAM;
    MustProgress = 70, "mustprogress", None, FUNCTION;
    NoCallback = 71, "nocallback", None, FUNCTION;
    Hot = 72, "hot", None, FUNCTION;
    NoProfile = 73, "noprofile", None, FUNCTION;
    VScaleRange = 74, "vscale_range", Int, FUNCTION;
    SwiftAsync = 75, "swiftasync", None, PARAM;
    NoSanitizeCoverage = 76, "nosanitize_coverage", None, FUNCTION;
    ElementType = 77, "elementtype", Type, PARAM;
    DisableSanitizerInstrumentation = 78, "disable_sanitizer_instrumentation", None, FUNCTION;
    NoSanitizeBounds = 79, "nosanitize_bounds", None, FUNCTION;
    AllocAlign = 80, "allocalign", None, PARAM;
    AllocPtr = 81, "allocptr", None, PARAM;
    AllocKind = 82, "allockind", Int, FUNCTION;
    PresplitCoroutine = 83, "presplitcoroutine", None, FUNCTION;
    FnRetThunkExtern = 84, "fn_ret_thunk_extern", None, FUNCTION;
    SkipProfile = 85, "skipprofile", None, FUNCTION;
    Memory = 86, "memory", Int, FUNCTION;
    NoFpClass = 87, "nofpclass", Int, PARAM | RESULT;
    OptDebug = 88, "optdebug", None, FUNCTION;
    Writable = 89, "writable", None, PARAM;
    CoroDestroyOnlyWhenComplete = 90, "coro_only_destroy_when_complete", None, FUNCTION;
    DeadOnUnwind = 91, "dead_on_unwind", None, PARAM;
    Range = 92, "range", Range, PARAM | RESULT;
    SanitizeNumericalStability = 93, "sanitize_numerical_stability", None, FUNCTION;
    Initializes = 94, "initializes", RangeList, PARAM;
    HybridPatchable = 95, "hybrid_patchable", None, FUNCTION;
    SanitizeRealtime = 96, "sanitize_realtime", None, FUNCTION;
    SanitizeRealtimeBlocking = 97, "sanitize_realtime_blocking", None, FUNCTION;
    CoroElideSafe = 98, "coro_elide_safe", None, FUNCTION;
    NoExt = 99, "noext", None, PARAM | RESULT;
    NoDivergenceSource = 100, "nodivergencesource", None, FUNCTION;
    SanitizeType = 101, "sanitize_type", None, FUNCTION;
    Captures = 102, "captures", Int, PARAM;
    DeadOnReturn = 103, "dead_on_return", None, PARAM;
    SanitizeAllocToken = 104, "sanitize_alloc_token", None, FUNCTION;
    NoCreateUndefOrPoison = 105, "nocreateundeforpoison", None, FUNCTION;
}
