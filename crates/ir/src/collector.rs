//! The ways of collecting garbage that a function's `gc` may name.

use crate::{FunctionHeader, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collector {
    /// The code keeps a list of its frames' roots.
    ShadowStack,
    /// A table says where the pointers are at each statepoint.
    Statepoints,
}

impl Collector {
    pub fn named(name: &[u8]) -> Option<Self> {
        match name {
            b"shadow-stack" => Some(Self::ShadowStack),
            b"statepoint-example" | b"coreclr" => Some(Self::Statepoints),
            _ => None,
        }
    }

    pub fn of(header: &FunctionHeader) -> Option<Self> {
        Self::named(header.gc.as_ref()?)
    }

    /// Whether a collector that uses statepoints may move what a value of this type points to.
    pub fn manages(ty: Type) -> bool {
        ty.address_space() == Some(1)
    }
}
