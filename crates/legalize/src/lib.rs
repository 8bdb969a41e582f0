//! The legaliser. This crate is a private part of coldcast and has no stable interface.

mod machine;

use ir::{AttrListId, Function, InstId, Module};

pub use machine::Machine;

/// Something that coldcast cannot compile.
#[derive(Debug)]
pub struct Unsupported {
    pub what: String,
    pub inst: Option<InstId>,
}

/// How a legal function is entered. This, and not the function's header, is its signature.
pub struct Entry<'a> {
    /// An `Op::Param` for each part that the caller passes, in order. A hidden result pointer comes first.
    pub params: &'a [InstId],
    /// The attributes of the function, of its result and of `params`.
    pub attrs: AttrListId,
}

/// One thread's scratch space.
#[derive(Default)]
pub struct Legalizer {
    params: Vec<InstId>,
}

impl Legalizer {
    /// Rewrites a verified function into the legal subset.
    pub fn run(
        &mut self,
        module: &Module,
        f: &mut Function,
        _machine: &impl Machine,
        _optimize: bool,
    ) -> Result<Entry<'_>, Unsupported> {
        self.params.clear();
        self.params.extend(f.params());
        let attrs = module.global(f.id).as_function().map_or(AttrListId::EMPTY, |header| header.attrs);
        Ok(Entry { params: &self.params, attrs })
    }
}
