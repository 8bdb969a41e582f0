//! Globals that may be more than 2 GiB from the code, in the medium and the large code model.
//!
//! The function's pool, which is always near, holds the distance from its own entry to the global or to its GOT entry.
//! That needs no relocation when the program is loaded.

use codegen::Referent;
use codegen::mir::Reg;
use emit::RelocationKind;
use ir::GlobalId;

use super::Selector;
use super::global::binds_locally;
use crate::inst::{Address, Anchor, Operands, inst};
use crate::table as x86;

impl Selector<'_> {
    pub(super) fn far_address(&mut self, def: Reg, id: GlobalId) {
        let is_here = binds_locally(self, id);
        let kind = if is_here { RelocationKind::Relative64 } else { RelocationKind::Got64 };
        let entry = Address::at(Anchor::Pool, self.b.pool.reference(kind, Referent::Global(id)) as i32);
        let entry = self.compute_pointer(inst(&x86::LEA, 8).memory(entry));
        let distance = self.compute_pointer(inst(&x86::MOV, 8).memory(Address::based(entry, 0)));
        self.push(
            inst(if is_here { &x86::LEA } else { &x86::MOV }, 8).def(def).memory(Address::indexed(entry, distance, 1)),
        );
    }
}
