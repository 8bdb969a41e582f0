//! The table that tells a personality routine what to do when an exception passes a call.

use emit::RelocationKind;
use emit::leb128::{push_signed, push_unsigned};
use emit::unwind::INDIRECT;
use gimli::constants::{DW_EH_PE_omit, DW_EH_PE_uleb128};
use ir::{Function, GlobalId, InstId, Module, Op, Value};
use rustc_hash::FxHashMap;

use crate::{Fragment, Referent, Unsupported, unsupported};

/// A stretch of code whose exceptions go to a landing pad.
#[derive(Clone, Copy)]
pub struct Guarded {
    pub start: u32,
    pub end: u32,
    pub pad: u32,
    /// From [`Exceptions::action`], or else the state of a call in a function with funclets.
    pub action: u32,
}

#[derive(Default)]
pub struct Exceptions {
    /// The types that are caught or let through, numbered from 1. `None` matches everything.
    types: Vec<Option<GlobalId>>,
    type_ids: FxHashMap<Option<GlobalId>, u32>,
    filters: Vec<u8>,
    actions: Vec<u8>,
    /// The number of each action, by its selector and by the action that follows it.
    action_numbers: FxHashMap<(i64, u32), u32>,
}

impl Exceptions {
    pub fn clear(&mut self) {
        if !self.types.is_empty() || !self.actions.is_empty() {
            *self = Self::default();
        }
    }

    /// The selector with which an exception of this type arrives at a landing pad.
    pub fn type_id(&mut self, module: &Module, type_info: Value) -> Result<u32, Unsupported> {
        let global = type_info.as_global();
        if global.is_none() && !module.is_zero(type_info) {
            return Err(unsupported("an exception type that is neither a global nor null"));
        }
        Ok(*self.type_ids.entry(global).or_insert_with(|| {
            self.types.push(global);
            self.types.len() as u32
        }))
    }

    /// The number of the list of actions that a `landingpad` asks for. A mere cleanup has 0.
    pub fn action(&mut self, module: &Module, f: &Function, pad: InstId) -> Result<u32, Unsupported> {
        let clauses = f.operands(pad);
        let mut next = if f[pad].op == Op::LandingPad(true) && !clauses.is_empty() { self.link(0, 0) } else { 0 };
        for &clause in clauses.iter().rev() {
            let selector = match module.types.element_count(module.type_of(clause)) {
                None => self.type_id(module, clause)?.into(),
                Some(count) => {
                    let selector = -1 - self.filters.len() as i64;
                    for type_info in (0..count).filter_map(|index| module.element(clause, index)) {
                        let id = self.type_id(module, type_info)?;
                        push_unsigned(&mut self.filters, id.into());
                    }
                    self.filters.push(0);
                    selector
                }
            };
            next = self.link(selector, next);
        }
        Ok(next)
    }

    fn link(&mut self, selector: i64, next: u32) -> u32 {
        *self.action_numbers.entry((selector, next)).or_insert_with(|| {
            let number = self.actions.len() as u32 + 1;
            push_signed(&mut self.actions, selector);
            let distance = if next == 0 { 0 } else { i64::from(next) - 1 - self.actions.len() as i64 };
            push_signed(&mut self.actions, distance);
            number
        })
    }

    /// The table for a function of `size` bytes. `guarded` is in order. Exceptions pass through all other code.
    pub fn table(&self, guarded: impl IntoIterator<Item = Guarded>, size: u32) -> Fragment {
        const USUAL_BYTES: usize = 64;
        let mut sites = Vec::with_capacity(USUAL_BYTES);
        let mut add = |site: Guarded| {
            if site.start < site.end {
                for field in [site.start, site.end - site.start, site.pad, site.action] {
                    push_unsigned(&mut sites, field.into());
                }
            }
        };
        let mut reached = 0;
        for site in guarded {
            add(Guarded { start: reached, end: site.start, pad: 0, action: 0 });
            add(site);
            reached = site.end;
        }
        add(Guarded { start: reached, end: size, pad: 0, action: 0 });

        let mut body = Vec::with_capacity(USUAL_BYTES + sites.len() + self.actions.len());
        body.push(DW_EH_PE_uleb128.0);
        push_unsigned(&mut body, sites.len() as u64);
        body.extend_from_slice(&sites);
        body.extend_from_slice(&self.actions);
        // It starts with how it spells a base for landing pads, which it lacks, and the types.
        let mut table = Fragment { bytes: Vec::with_capacity(body.capacity()), ..Fragment::default() };
        table.bytes.extend([DW_EH_PE_omit.0; 2]);
        if !self.types.is_empty() || !self.filters.is_empty() {
            table.bytes[1] = INDIRECT;
            push_unsigned(&mut table.bytes, (body.len() + 4 * self.types.len()) as u64);
        }
        table.bytes.append(&mut body);
        for global in self.types.iter().rev() {
            match global {
                Some(id) => table.push_reference(RelocationKind::Got, Referent::Global(*id), 0),
                None => table.bytes.extend([0; 4]),
            }
        }
        table.bytes.extend_from_slice(&self.filters);
        table
    }
}
