//! What a call says beyond its operands.

use bstr::BString;

use crate::{AttrListId, Type};

crate::id! {
    /// A [`CallSite`] of one function. Several instructions may share one.
    pub struct CallId;
}

/// A calling convention, by its number in bitcode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallConv(pub u16);

impl CallConv {
    pub const C: Self = Self(0);
    pub const FAST: Self = Self(8);
    pub const COLD: Self = Self(9);
    pub const GHC: Self = Self(10);
    pub const PRESERVE_MOST: Self = Self(14);
    pub const PRESERVE_ALL: Self = Self(15);
    pub const SWIFT: Self = Self(16);
    pub const CXX_FAST_TLS: Self = Self(17);
    pub const TAIL: Self = Self(18);
    pub const PRESERVE_NONE: Self = Self(21);
    pub const X86_64_SYSV: Self = Self(78);
    pub const WIN64: Self = Self(79);
    pub const VECTORCALL: Self = Self(80);
    pub const X86_INTERRUPT: Self = Self(83);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TailKind {
    #[default]
    None,
    Tail,
    MustTail,
    NoTail,
}

/// An operand bundle, which owns the next `len` operands after the arguments and the bundles before it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bundle {
    pub tag: BString,
    pub len: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallSite {
    /// The function type that the call assumes, which need not be the callee's.
    pub signature: Type,
    pub attrs: AttrListId,
    pub conv: CallConv,
    pub tail: TailKind,
    pub arg_count: u32,
    pub bundles: Box<[Bundle]>,
}

impl CallSite {
    /// Whether it has a bundle other than the one that says which funclet it is in.
    #[inline]
    pub fn has_unknown_bundles(&self) -> bool {
        self.bundles.iter().any(|bundle| bundle.tag != "funclet")
    }

    /// A C call with no attributes.
    pub fn plain(signature: Type, arg_count: usize) -> Self {
        Self {
            signature,
            attrs: AttrListId::EMPTY,
            conv: CallConv::C,
            tail: TailKind::None,
            arg_count: arg_count as u32,
            bundles: Box::default(),
        }
    }
}
