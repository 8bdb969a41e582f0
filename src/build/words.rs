//! The words that a builder takes.

/// Declares a public enum, each of whose variants stands for the IR's of the same name.
macro_rules! mirror {
    ($(#[$meta:meta])* $name:ident = $inner:ty { $($variant:ident)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[expect(missing_docs, reason = "each is the word of its name in LLVM's language reference")]
        pub enum $name {
            $($variant,)*
        }

        #[doc(hidden)]
        impl From<$name> for $inner {
            fn from(word: $name) -> Self {
                match word {
                    $($name::$variant => Self::$variant,)*
                }
            }
        }
    };
}

mirror! {
    /// An operator whose two operands have the type of its result.
    BinaryOp = ir::Op { Add Sub Mul UDiv SDiv URem SRem Shl LShr AShr And Or Xor FAdd FSub FMul FDiv FRem }
}

mirror! {
    /// A conversion.
    CastOp = ir::Op { Trunc ZExt SExt FpTrunc FpExt FpToUi FpToSi UiToFp SiToFp PtrToInt IntToPtr Bitcast }
}

mirror! {
    /// A comparison of integers or pointers, as unsigned or as signed numbers.
    IntPredicate = ir::IntPredicate { Eq Ne Ugt Uge Ult Ule Sgt Sge Slt Sle }
}

mirror! {
    /// A comparison of floats. If either is a NaN, an ordered one fails and an unordered one holds.
    FloatPredicate = ir::FloatPredicate { Oeq Ogt Oge Olt Ole One Ord Uno Ueq Ugt Uge Ult Ule Une }
}

mirror! {
    /// Who else can see a global, and what becomes of several of one name.
    Linkage = ir::Linkage { External Internal Private Weak WeakOdr LinkOnce LinkOnceOdr ExternWeak }
}

/// What an attribute is said of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// The function, or the call as a whole.
    Function,
    /// What it returns.
    Result,
    /// One of its parameters, counted from zero.
    Param(u16),
}
