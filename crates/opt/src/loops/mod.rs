//! Passes over loops, and the model of a loop that they share. Each leaves the tidying to `simplifycfg`.

mod agenda;
mod counters;
mod deletion;
mod hints;
mod idiom;
mod increments;
mod licm;
mod model;
mod reduce;
mod rotate;
mod shape;
mod unroll;
mod unswitch;
mod vectorize;

pub use self::agenda::Agenda;
pub use self::counters::Counters;
pub use self::deletion::Deletion;
pub use self::hints::{drop_loop_locations, explain_at, loop_properties};
pub use self::idiom::Idioms;
pub use self::licm::Licm;
pub use self::reduce::StrengthReduction;
pub use self::rotate::Rotate;
pub use self::shape::has_cycle;
use self::shape::{Canonical, Loop, Loops, fork, is_movable};
pub use self::unroll::{FullUnroll, PartialUnroll};
pub use self::unswitch::Unswitch;
pub use self::vectorize::Vectorize;
