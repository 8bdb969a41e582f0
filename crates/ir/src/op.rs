//! What an instruction does: its opcode, the detail that is not an operand, and its flags.

use crate::{Align, CallId, Type};

/// Declares an enum whose variants are spelled by keywords.
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $keyword:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$variant_meta])* $variant,)* }

        impl $name {
            /// Every variant, in the order declared.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub const fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $keyword,)* }
            }

            pub fn from_keyword(word: &[u8]) -> Option<Self> {
                $(if word == $keyword.as_bytes() { return Some(Self::$variant); })*
                None
            }
        }
    };
}
pub(crate) use keywords;

/// What kind of work an opcode does, which settles most questions about its effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpClass {
    /// Two operands of the result's type, and no effect.
    Binary,
    /// Like `Binary`, but undefined for some divisors, so never to be speculated blindly.
    Division,
    Cast,
    /// Any other computation with no effect.
    Pure,
    /// Tied to its place in the function, though it has no effect.
    Pinned,
    /// Reads or writes memory, or may, as a call does.
    Memory,
    /// Opens a block that exceptions arrive at.
    Pad,
    Terminator,
}

macro_rules! opcodes {
    (@plain $name:ident) => { Some(Self::$name) };
    (@plain $name:ident $detail:tt) => { None };
    ($($class:ident { $($(#[$doc:meta])* $name:ident $(($($payload:ty),*))? = $keyword:literal,)* })*) => {
        /// An opcode with its detail. Each variant's comment lists its operands, where they are not obvious.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($($(#[$doc])* $name $(($($payload),*))?,)*)* }

        impl Op {
    /// Whether it is the pad of a funclet, or the `catchswitch` that chooses among some.
    #[inline]
    pub fn is_funclet_pad(self) -> bool {
        matches!(self, Self::CatchPad | Self::CleanupPad | Self::CatchSwitch(_))
    }

            pub const fn keyword(self) -> &'static str {
                match self { $($(Self::$name { .. } => $keyword,)*)* }
            }

            /// The first opcode of this keyword, unless it needs detail.
            #[inline]
            pub fn from_keyword(word: &[u8]) -> Option<Self> {
                $($(if word == $keyword.as_bytes() { return opcodes!(@plain $name $(($($payload),*))?); })*)*
                None
            }

            #[inline]
            pub const fn class(self) -> OpClass {
                match self { $($(Self::$name { .. })|* => OpClass::$class,)* }
            }
        }
    };
}

opcodes! {
    Binary {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        And = "and",
        Or = "or",
        Xor = "xor",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        FRem = "frem",
    }
    Division {
        UDiv = "udiv",
        SDiv = "sdiv",
        URem = "urem",
        SRem = "srem",
    }
    Cast {
        Trunc = "trunc",
        ZExt = "zext",
        SExt = "sext",
        FpTrunc = "fptrunc",
        FpExt = "fpext",
        FpToUi = "fptoui",
        FpToSi = "fptosi",
        UiToFp = "uitofp",
        SiToFp = "sitofp",
        PtrToInt = "ptrtoint",
        PtrToAddr = "ptrtoaddr",
        IntToPtr = "inttoptr",
        Bitcast = "bitcast",
        AddrSpaceCast = "addrspacecast",
    }
    Pure {
        FNeg = "fneg",
        Freeze = "freeze",
        ICmp(IntPredicate) = "icmp",
        FCmp(FloatPredicate) = "fcmp",
        /// `condition, if true, if false`
        Select = "select",
        /// `base, index...`, with the type that the first index steps over.
        Gep(Type) = "getelementptr",
        /// `vector, index`
        ExtractElement = "extractelement",
        /// `vector, element, index`
        InsertElement = "insertelement",
        /// `first, second, mask`. The mask is a constant vector of `i32`.
        ShuffleVector = "shufflevector",
        /// `aggregate, index...`. The indices are `i32` constants.
        ExtractValue = "extractvalue",
        /// `aggregate, element, index...`
        InsertValue = "insertvalue",
    }
    Pinned {
        /// A parameter of the function. It is in no block.
        Param = "param",
        /// `value, block, value, block...`, with one pair for each incoming edge.
        Phi = "phi",
        /// `count`, with the type of one element.
        Alloca(Type, Align, AllocaKind) = "alloca",
    }
    Memory {
        /// `pointer`
        Load(Access) = "load",
        /// `value, pointer`
        Store(Access) = "store",
        /// `pointer, expected, new`, with the ordering on failure.
        CmpXchg(Access, Ordering) = "cmpxchg",
        /// `pointer, value`
        AtomicRmw(Access, RmwOp) = "atomicrmw",
        Fence(Ordering, SyncScope) = "fence",
        /// `list`
        VaArg = "va_arg",
        /// `callee, argument..., bundle operand...`
        Call(CallId) = "call",
    }
    Pad {
        /// `clause...`, and whether it is a cleanup. A clause of array type is a filter.
        LandingPad(bool) = "landingpad",
        /// `parent, argument...`
        CatchPad = "catchpad",
        /// `parent, argument...`
        CleanupPad = "cleanuppad",
    }
    Terminator {
        /// `value`, or nothing.
        Ret = "ret",
        /// `block`
        Br = "br",
        /// `condition, block if true, block if false`
        CondBr = "br",
        /// `value, default block, constant, block, constant, block...`
        Switch = "switch",
        /// `address, block...`
        IndirectBr = "indirectbr",
        /// A call's operands, then `normal block, unwind block`.
        Invoke(CallId) = "invoke",
        /// A call's operands, then `default block, indirect block...`
        CallBr(CallId) = "callbr",
        Resume = "resume",
        Unreachable = "unreachable",
        /// `parent, handler block...`, then the unwind block if the detail says there is one.
        CatchSwitch(bool) = "catchswitch",
        /// `pad, block`
        CatchRet = "catchret",
        /// `pad`, then the unwind block if there is one.
        CleanupRet = "cleanupret",
    }
}

impl Op {
    #[inline]
    pub fn is_terminator(self) -> bool {
        self.class() == OpClass::Terminator
    }

    /// Whether this takes two operands of its result's type.
    #[inline]
    pub fn is_binary(self) -> bool {
        matches!(self.class(), OpClass::Binary | OpClass::Division)
    }

    #[inline]
    pub fn is_cast(self) -> bool {
        self.class() == OpClass::Cast
    }

    /// Whether the result depends on the operands alone, so that it may be dropped when unused.
    #[inline]
    pub fn is_pure(self) -> bool {
        matches!(self.class(), OpClass::Binary | OpClass::Division | OpClass::Cast | OpClass::Pure)
    }

    #[inline]
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::FAdd | Self::FMul)
    }

    /// The call site of a `call`, `invoke` or `callbr`.
    #[inline]
    pub fn call(self) -> Option<CallId> {
        match self {
            Self::Call(call) | Self::Invoke(call) | Self::CallBr(call) => Some(call),
            _ => None,
        }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NUW = 1 << 0;
        /// Spelled `nusw` on a `getelementptr`, where `INBOUNDS` always comes with it.
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        const INBOUNDS = 1 << 6;
        const VOLATILE = 1 << 7;
        const WEAK = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
        const REASSOC = 1 << 15;
    }
}

impl Flags {
    /// On a load that stands for a copy of memory, so that poison in one byte must not spread to the others. The
    /// optimiser sets it, and it has no spelling.
    pub const BYTEWISE: Self = Self::WEAK;
    /// On a `ptrtoint` or an `inttoptr` that stands for a store as one type and a load as the other. A pointer that goes
    /// through two of those is still itself. The optimiser sets it, and it has no spelling.
    pub const PUNNED: Self = Self::WEAK;
    /// Every fast-math flag.
    pub const FAST: Self = Self::from_bits_retain(0x7f << 9);
    /// The flags whose broken promise makes the result poison.
    pub const POISON: Self = Self::from_bits_retain(0x7f).union(Self::NNAN).union(Self::NINF);
}

keywords! {
    /// In the order of their bitcode numbers, which start at 32.
    IntPredicate {
        Eq = "eq", Ne = "ne",
        Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

impl IntPredicate {
    /// The predicate that holds when this one does not.
    pub const fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The predicate that gives the same answer with its operands exchanged.
    pub const fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The same order, on unsigned numbers.
    pub const fn unsigned(self) -> Self {
        if self.is_signed() { Self::ALL[self as usize - 4] } else { self }
    }

    /// The same order, on signed numbers.
    pub const fn signed(self) -> Self {
        if self.is_signed() || self.is_equality() { self } else { Self::ALL[self as usize + 4] }
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::Sgt | Self::Sge | Self::Slt | Self::Sle)
    }

    pub const fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }
}

keywords! {
    /// As a number, a set of outcomes: 1 equal, 2 greater, 4 less, 8 unordered.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}

impl FloatPredicate {
    /// The predicate that holds when this one does not.
    pub const fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }

    /// The predicate that gives the same answer with its operands exchanged.
    pub const fn swapped(self) -> Self {
        let set = self as usize;
        Self::ALL[set & 9 | (set & 2) << 1 | (set & 4) >> 1]
    }
}

keywords! {
    /// In the order of their bitcode numbers.
    Ordering {
        NotAtomic = "notatomic", Unordered = "unordered", Monotonic = "monotonic",
        Acquire = "acquire", Release = "release", AcqRel = "acq_rel", SeqCst = "seq_cst",
    }
}

keywords! {
    /// In the order of their bitcode numbers.
    RmwOp {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
        Max = "max", Min = "min", UMax = "umax", UMin = "umin",
        FAdd = "fadd", FSub = "fsub", FMax = "fmax", FMin = "fmin",
        UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap", USubCond = "usub_cond", USubSat = "usub_sat",
        FMaximum = "fmaximum", FMinimum = "fminimum",
    }
}

/// The threads that an atomic operation synchronises with. [`crate::Module::sync_scope`] names the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SyncScope(pub(crate) u16);

impl SyncScope {
    pub const SYSTEM: Self = Self(0);
    pub const SINGLE_THREAD: Self = Self(1);
}

/// How memory is reached. Being volatile is a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Align,
    pub ordering: Ordering,
    pub scope: SyncScope,
}

impl Access {
    /// An access that is not atomic.
    pub const fn plain(align: Align) -> Self {
        Self { align, ordering: Ordering::NotAtomic, scope: SyncScope::SYSTEM }
    }

    #[inline]
    pub fn is_atomic(self) -> bool {
        self.ordering != Ordering::NotAtomic
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AllocaKind {
    pub inalloca: bool,
    pub swifterror: bool,
}
