//! What the optimiser asks of a back end.

use ir::attribute::AttrSlot;
use ir::{AttrKind, Attribute, Function, GlobalId, GlobalKind, Module};

/// The back end that is going to compile a module. Without one, no vector code is made.
///
/// The optimiser has no table of what vector operations cost. It writes the code that it has in mind, and asks.
pub trait Machine: Sync {
    /// The width of the vectors that are best for a function, or 0 if it is to have none.
    fn vector_bits(&self, module: &Module, function: GlobalId) -> u32;

    /// How long the instructions that are selected for `sample` take, in units of a simple one, without those of its
    /// first and its last block. Gives `None` if it cannot be compiled. The sample is used up.
    fn time(&self, module: &Module, sample: &mut Function) -> Option<u32>;
}

/// The transformations that can be turned off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switches {
    pub vectorize_loops: bool,
    pub vectorize_straight_lines: bool,
    /// Whether an iteration of a vector loop may fill several registers.
    pub interleave: bool,
    pub unroll: bool,
    pub size: Size,
}

impl Default for Switches {
    fn default() -> Self {
        Self { vectorize_loops: true, vectorize_straight_lines: true, interleave: true, unroll: true, size: Size::Any }
    }
}

/// How much the size of every function matters, beyond what its own attributes say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Any,
    Small,
    Smallest,
}

impl Size {
    /// Gives each function the attributes that a front end would have, since those are what passes and back ends read.
    pub(crate) fn mark_functions(self, module: &mut Module) {
        let marks: &[AttrKind] = match self {
            Self::Any => return,
            Self::Small => &[AttrKind::OptSize],
            Self::Smallest => &[AttrKind::OptSize, AttrKind::MinSize],
        };
        for id in Vec::from_iter(module.globals().filter(|&id| module.global(id).has_body())) {
            let Some(old) = module.global(id).as_function().map(|header| header.attrs) else { continue };
            let own = module.attrs.function(old);
            if own.has(AttrKind::OptNone) || own.has(AttrKind::OptDebug) {
                continue;
            }
            let marked = module.attrs.edit(old, AttrSlot::Function, |set| {
                for &mark in marks {
                    set.insert(Attribute::Enum(mark));
                }
            });
            if let GlobalKind::Function(header) = &mut module.global_mut(id).kind {
                header.attrs = marked;
            }
        }
    }
}
