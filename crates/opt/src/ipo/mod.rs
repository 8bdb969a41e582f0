//! Passes that look at more than one function.

mod agreement;
mod arguments;
mod funclets;
mod globals;
mod infer;
mod inline;
mod merge;
mod noalias;
mod order;
mod profile;
mod reach;
mod splice;
mod summary;

pub use self::arguments::{Interfaces, propagate_arguments};
pub use self::globals::find_constant_globals;
pub use self::infer::infer;
pub use self::inline::{Callees, Inliner, Policy};
pub use self::merge::merge_functions;
pub use self::order::{bottom_up, top_down};
pub use self::profile::{ApplyProfile, has_profile};
pub use self::reach::{read_reachable, remove_dead_globals};
pub use self::summary::{Body, Summary};
use crate::program::Program;

pub fn inline(program: &mut Program<'_>) {
    bottom_up(program, |session, callees| _ = session.inline(callees, Policy::Profitable));
}

pub fn always_inline(program: &mut Program<'_>) {
    bottom_up(program, |session, callees| _ = session.inline(callees, Policy::Required));
}

pub fn infer_attributes(program: &mut Program<'_>) {
    bottom_up(program, |session, _| session.infer_attributes());
}
