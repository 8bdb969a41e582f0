//! Passes that look at more than one function.

mod agreement;
mod arguments;
mod essentials;
mod globals;
mod infer;
mod inline;
mod order;
mod reach;
mod splice;
mod summary;

use ir::{GlobalId, InstId};

pub use self::arguments::propagate_arguments;
pub use self::essentials::{Essentials, EssentialsWorker, settle_constants};
pub use self::globals::find_constant_globals;
pub use self::infer::infer;
pub use self::inline::{Inliner, Library, Policy};
pub use self::order::{bottom_up, top_down};
pub use self::reach::{read_reachable, remove_dead_globals};
pub use self::summary::{Body, Summary};
use crate::Editor;
use crate::program::Program;

/// The function that a call names, if the two agree on its type and its convention.
#[inline]
pub fn direct_callee(ed: &Editor<'_>, call: InstId) -> Option<GlobalId> {
    let (id, site) = (ed.callee(call)?, ed.call_site(ed[call].op.call()?));
    let global = ed.module.global(id);
    (global.as_function()?.conv == site.conv && global.value_type == site.signature).then_some(id)
}

pub fn inline(program: &mut Program<'_>) {
    bottom_up(program, |session, library| _ = session.inline(library, Policy::Profitable));
}

pub fn always_inline(program: &mut Program<'_>) {
    bottom_up(program, |session, library| _ = session.inline(library, Policy::Required));
}

pub fn infer_attributes(program: &mut Program<'_>) {
    bottom_up(program, |session, _| session.infer_attributes());
}
