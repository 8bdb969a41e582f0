//! What a call promises about memory, checked at each access for as long as the call lasts: `memory`, `tail`, and
//! `noalias`, `readonly`, `writeonly`, `readnone`, `captures`, `writable` and `dead_on_unwind` on its parameters.

use super::bytes::Byte;
use super::memory::{Kind, Manner, Memory, ObjectId, Origin, OriginId, Pointer, Span};
use super::stop::Fault;
use crate::attribute::{Access, MemoryEffects, MemoryLocation};
use crate::{AttrKind, AttrSet, Id};

/// The bits of `captures` that let a pointer be used for accesses later.
const CAPTURES_PROVENANCE: u64 = 0xcc;

pub(super) struct Contract {
    effects: MemoryEffects,
    /// For a tail call, the depth of its caller, whose slots it must leave alone.
    tail_of: Option<usize>,
    /// The objects from this one on were made during the call, so they are its own affair.
    first_own: usize,
    /// The time of the call's first write.
    start: u32,
    loans: Vec<Loan>,
}

/// A pointer argument.
struct Loan {
    origin: OriginId,
    object: ObjectId,
    allowed: Access,
    is_noalias: bool,
    may_be_kept: bool,
    dies_on_unwind: bool,
    dies_on_return: bool,
    /// How each byte of the object has been accessed during the call. It is empty if no attribute asks.
    history: Vec<History>,
}

#[derive(Clone, Copy)]
struct History {
    through_loan: Access,
    otherwise: Access,
}

impl Loan {
    fn record(&mut self, span: &Span, access: Access, is_through_loan: bool) -> Result<(), Fault> {
        for byte in self.history.get_mut(span.range.clone()).unwrap_or_default() {
            *(if is_through_loan { &mut byte.through_loan } else { &mut byte.otherwise }) |= access;
            let is_shared = !byte.through_loan.is_empty() && !byte.otherwise.is_empty();
            if self.is_noalias && is_shared && (byte.through_loan | byte.otherwise).contains(Access::WRITE) {
                return Err(Fault::NoAlias);
            }
        }
        Ok(())
    }
}

impl Memory<'_> {
    pub fn open_contract(&mut self, effects: MemoryEffects, tail_of: Option<usize>, first_own: usize) {
        self.contracts.push(Contract { effects, tail_of, first_own, start: self.clock + 1, loans: Vec::new() });
    }

    /// The pointer that the innermost call gets for an argument, given what the call and the callee say of it.
    pub fn lend(&mut self, pointer: Pointer, attrs: [&AttrSet; 2]) -> Pointer {
        let Some(object) = self.object_of(pointer) else { return pointer };
        let Some(parent) = pointer.origin else { return pointer };
        let has = |kind| attrs.iter().any(|set| set.has(kind));
        let mut allowed = Access::all();
        allowed.set(Access::READ, !has(AttrKind::WriteOnly) && !has(AttrKind::ReadNone));
        allowed.set(Access::WRITE, !has(AttrKind::ReadOnly) && !has(AttrKind::ReadNone));
        let may_keep = |set: &&AttrSet| set.int(AttrKind::Captures).is_none_or(|ways| ways & CAPTURES_PROVENANCE != 0);
        let mut loan = Loan {
            origin: self.origins.add(Origin { object, parent: Some(parent), is_revoked: false }),
            object,
            allowed,
            is_noalias: has(AttrKind::NoAlias),
            may_be_kept: attrs.iter().all(may_keep),
            dies_on_unwind: has(AttrKind::DeadOnUnwind) || has(AttrKind::DeadOnReturn),
            dies_on_return: has(AttrKind::DeadOnReturn),
            history: Vec::new(),
        };
        if loan.is_noalias || loan.dies_on_unwind {
            let untouched = History { through_loan: Access::empty(), otherwise: Access::empty() };
            loan.history = vec![untouched; self.objects[object].bytes.len()];
        }
        let origin = Some(loan.origin);
        self.contracts.last_mut().expect("a contract is open").loans.push(loan);
        Pointer { origin, ..pointer }
    }

    /// The write that `writable` implies. It changes no byte, but counts against every promise.
    pub fn claim(&mut self, pointer: Pointer, size: u64) -> Result<(), Fault> {
        if size == 0 {
            return Ok(());
        }
        let span = self.span(pointer, size).ok_or(Fault::Dereferenceable)?;
        if self.objects[span.object].kind == Kind::Constant {
            return Err(Fault::WriteToConstant);
        }
        self.enforce_contracts(&span, Access::WRITE, Manner::default())?;
        Ok(())
    }

    pub fn close_contract(&mut self, has_unwound: bool) {
        for loan in self.contracts.pop().expect("a contract is open").loans {
            self.origins[loan.origin].is_revoked = !loan.may_be_kept;
            if !(if has_unwound { loan.dies_on_unwind } else { loan.dies_on_return }) {
                continue;
            }
            for (byte, history) in self.objects[loan.object].bytes.iter_mut().zip(loan.history) {
                if history.through_loan.contains(Access::WRITE) {
                    *byte = Byte::POISON;
                }
            }
        }
    }

    /// Checks an access against every call in progress. A call that may only write can still read what it wrote, so
    /// this gives the time before which the bytes that a read finds count as poison.
    pub fn enforce_contracts(&mut self, span: &Span, access: Access, manner: Manner) -> Result<u32, Fault> {
        let kind = self.objects[span.object].kind;
        if kind == Kind::Constant {
            return Ok(0);
        }
        let ancestry: smallvec::SmallVec<[_; 8]> = self.ancestry(span.origin).collect();
        let mut visible_since = 0;
        for contract in self.contracts.iter_mut().filter(|contract| span.object.index() < contract.first_own) {
            if matches!(kind, Kind::Slot { depth, .. } if contract.tail_of == Some(depth)) {
                return Err(Fault::TailCall);
            }
            let [as_argument, as_other] =
                [MemoryLocation::Argument, MemoryLocation::Other].map(|location| contract.effects.at(location));
            let mut allowed = as_other;
            if span.origin.is_none() {
                allowed |= as_argument;
            } else {
                for loan in contract.loans.iter_mut().filter(|loan| loan.object == span.object) {
                    let is_through_loan = ancestry.contains(&loan.origin);
                    if !manner.may_be_speculative {
                        loan.record(span, access, is_through_loan)?;
                    }
                    if is_through_loan {
                        allowed = as_argument & loan.allowed;
                    }
                }
            }
            if allowed == Access::WRITE && access == Access::READ {
                visible_since = contract.start;
            } else if !allowed.contains(access) {
                return Err(Fault::MemoryEffects);
            }
        }
        Ok(visible_since)
    }
}
