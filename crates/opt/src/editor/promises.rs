//! Keeps an instruction's flags, attachments and call attributes true when it changes, as [`crate::roles`] says.

use ir::attribute::{AttrList, AttrSlot};
use ir::{AttrListId, AttrSetId, Attribute, Flags, InstId, MdKind, Op};

use super::Editor;
use crate::roles::{Change, Role};

impl Editor<'_> {
    /// Drops whatever an instruction promises that `change` may have made false.
    #[inline]
    pub fn weaken(&mut self, id: InstId, change: Change) {
        if change == Change::Revalued {
            self.set_flags(id, self.f[id].flags - Flags::POISON);
        }
        self.weaken_attachments(id, change);
        if matches!(change, Change::Speculated | Change::Revalued) {
            self.forget_scopes(id);
        }
        // Calls are merged only if they have the same attributes, and copying keeps them all.
        if matches!(change, Change::Speculated | Change::Revalued) && self.f[id].op.call().is_some() {
            self.weaken_call(id, change);
        }
    }

    /// Lets `kept` stand in for `other`, an equal instruction that it dominates.
    #[inline]
    pub fn merge(&mut self, kept: InstId, other: InstId) {
        let (own, others) = (self.f[kept].flags, self.f[other].flags);
        let is_load = matches!(self.f[kept].op, Op::Load(_));
        self.set_flags(kept, if is_load { own | (others & Flags::BYTEWISE) } else { own & others });
        self.weaken(kept, Change::Merged);
        // A load that was speculated before it was inlined has scopes that are true only where its own value is used.
        let scopes = self.f.notes.scopes(kept).shared_with(self.f.notes.scopes(other));
        self.f.notes.set_scopes(kept, scopes);
    }

    /// Gives `to` the attachments of `from` that survive `change`.
    pub fn inherit_attachments(&mut self, from: InstId, to: InstId, change: Change) {
        self.f.notes.copy_attachments(from, to);
        self.weaken_attachments(to, change);
        if change == Change::Retyped || self.is_scope_start(from) {
            self.copy_scopes(from, to);
        }
    }

    pub fn add_call_attribute(&mut self, call: InstId, slot: AttrSlot, attribute: Attribute) {
        let attrs = &self.module.attrs;
        self.edit_call_site(call, |site| site.attrs = attrs.edit(site.attrs, slot, |set| set.insert(attribute)));
    }

    /// Lets an access meet memory of any type, and a store leave it so.
    pub fn forget_type(&mut self, id: InstId) {
        self.f.notes.retain_attachments(id, |kind, _| kind != MdKind::TBAA && kind != MdKind::TBAA_STRUCT);
    }

    #[inline]
    fn weaken_attachments(&mut self, id: InstId, change: Change) {
        if self.f.notes.attachments(id).all(|(kind, _)| Role::of_metadata(kind).survives(change)) {
            return;
        }
        // Then a value that breaks a promise is undefined behaviour already, where the instruction stands.
        let is_defined = change == Change::Merged && self.f.notes.attachment(id, MdKind::NOUNDEF).is_some();
        self.notes_mut().retain_attachments(id, |kind, _| {
            let role = Role::of_metadata(kind);
            role.survives(change) || (is_defined && role == Role::Value)
        });
    }

    fn weaken_call(&mut self, id: InstId, change: Change) {
        let Some(site) = self.f[id].op.call().map(|call| self.f.call_site(call)) else { return };
        let old = site.attrs;
        if change == Change::Speculated && site.tail == ir::TailKind::MustTail {
            self.edit_call_site(id, |site| site.tail = ir::TailKind::Tail);
        }
        if old == AttrListId::EMPTY {
            return;
        }
        let attrs = &self.module.attrs;
        let weaker = |&set: &AttrSetId| {
            let kept = attrs.set(set).iter().filter(|attribute| Role::of_attribute(attribute).survives(change));
            attrs.add_set(kept.cloned().collect())
        };
        let AttrList { function, result, params } = attrs.list(old);
        let params = params.iter().map(weaker).collect();
        let new = attrs.add_list(AttrList { function: weaker(function), result: weaker(result), params });
        if new != old {
            self.edit_call_site(id, |site| site.attrs = new);
        }
    }
}
