//! Alias scopes: what is left of a `noalias` parameter once its function is inlined, and of the input's `!alias.scope`.
//!
//! An access may be *within* a scope or *outside* it. One of each do not overlap if both run, one of them writes, and
//! the scope does not start between them. A scope that begins anew in each iteration of a loop has a *start* there, which
//! is a call of `llvm.experimental.noalias.scope.decl`. Any other has none, and holds for the whole call of the function.
//!
//! Alias analysis knows nothing of scopes, and an access loses its own when it is copied, moved or speculated. So a pass
//! that ignores them is right, as long as it treats a start like any other call with an effect.

use ir::metadata::Node;
use ir::{BlockId, Constant, InstId, Intrinsic, Op, ScopeSet, Scopes, Type};

use super::Editor;

/// Questions.
impl Editor<'_> {
    /// Whether one of the scopes in `holding` keeps two instructions from touching the same byte, if both run and one of
    /// them writes. `holding` must have none that may start between them.
    #[inline]
    pub fn are_apart(&self, a: InstId, b: InstId, holding: ScopeSet) -> bool {
        self.f.notes.scopes(a).between(self.f.notes.scopes(b)) & holding != 0
    }

    /// The scopes that hold for as long as control stays in some blocks: for a loop's, across all its iterations.
    /// Linear in the blocks, if the function has any scope.
    pub fn scopes_throughout(&self, blocks: &[BlockId]) -> ScopeSet {
        let mut holding = self.f.notes.used_scopes();
        if holding != 0 {
            for id in blocks.iter().flat_map(|&block| self.f.insts(block)) {
                holding &= !self.scopes_started_by(id);
            }
        }
        holding
    }

    /// A declaration that does not say which scopes it starts is taken to start them all.
    #[inline]
    pub fn scopes_started_by(&self, id: InstId) -> ScopeSet {
        if !matches!(self.f[id].op, Op::Call(_)) || self.intrinsic(id) != Some(Intrinsic::NoaliasScopeDecl) {
            return 0;
        }
        match self.f.notes.scopes(id).within {
            0 => ScopeSet::MAX,
            started => started,
        }
    }

    /// Whether an instruction does nothing but start scopes. A copy of the code in which no access has any can do
    /// without it.
    #[inline]
    pub fn is_scope_start(&self, id: InstId) -> bool {
        self.f.notes.scopes(id).within != 0 && self.intrinsic(id) == Some(Intrinsic::NoaliasScopeDecl)
    }
}

/// Changes.
impl Editor<'_> {
    /// Gives a copy the scopes of its original. That is right if each run of the copy stands for one run of the
    /// original, at the same place among the starts: in an unrolled, peeled, rotated, threaded or unswitched path.
    #[inline]
    pub fn copy_scopes(&mut self, from: InstId, to: InstId) {
        let scopes = self.f.notes.scopes(from);
        self.f.notes.set_scopes(to, scopes);
    }

    /// Like [`Self::move_before`], for an access that runs no more often than before, and crosses no start of `holding`.
    pub fn move_keeping_scopes(&mut self, id: InstId, next: InstId, holding: ScopeSet) {
        let scopes = self.f.notes.scopes(id).only(holding);
        self.move_before(id, next);
        self.f.notes.set_scopes(id, scopes);
    }

    /// For an access that is given other memory to touch.
    #[inline]
    pub fn forget_scopes(&mut self, id: InstId) {
        self.f.notes.set_scopes(id, Scopes::NONE);
    }

    /// Makes some scopes begin anew just before `next`.
    pub fn start_scopes(&mut self, next: InstId, scopes: ScopeSet) {
        // The operand is only there to make the call valid: a list of one scope, in a domain.
        let metadata = &self.module.metadata;
        let name = Some(metadata.add_string(b"inlined"));
        let domain = metadata.add_node(Node::tuple([name]));
        let scope = metadata.add_node(Node::tuple([name, Some(domain)]));
        let list = self.module.intern(Constant::Metadata(metadata.add_node(Node::tuple([Some(scope)]))));
        let start = self.call_intrinsic(next, Intrinsic::NoaliasScopeDecl, &[], Type::VOID, &[list]);
        self.f.notes.set_scopes(start, Scopes { within: scopes, outside: 0 });
    }

    /// Drops all other scopes, with their starts. Linear, if there are any.
    pub fn retain_scopes(&mut self, kept: ScopeSet) {
        if self.f.notes.used_scopes() & !kept == 0 {
            return;
        }
        self.for_each_inst(|ed, id| {
            if ed.is_scope_start(id) && ed.scopes_started_by(id) & kept == 0 {
                ed.erase(id);
            }
        });
        self.notes_mut().retain_scopes(kept);
    }
}
