//! Has relocations name the atoms that they lead into. Linear in the relocations, times a search among the symbols.

use std::cmp::Reverse;

use crate::{Base, Binding, Definition, Object, Relocation, RelocationKind, Request, SectionId, SectionKind};
use crate::{Symbol, SymbolId};

/// For each section, the offset of each atom and a symbol that stands there.
struct Atoms(Vec<Vec<(u64, SymbolId)>>);

impl Atoms {
    /// A symbol within the size of another starts no atom. A section that does not start with a symbol is given one.
    fn of(object: &mut Object) -> Self {
        let mut all = vec![Vec::new(); object.sections.len()];
        for (symbol, id) in object.symbols.iter().zip(0..) {
            if let Definition::At(section, offset) = symbol.definition {
                all[section.0 as usize].push((offset, SymbolId(id)));
            }
        }
        for (symbols, section) in all.iter_mut().zip(0..) {
            symbols.sort_by_key(|&(offset, id)| (offset, Reverse(object[id].size)));
            let (mut start, mut end) = (None, 0);
            symbols.retain(|&(offset, id)| {
                let starts_atom = offset >= end && start != Some(offset);
                if starts_atom {
                    (start, end) = (Some(offset), offset.saturating_add(object[id].size));
                } else if start != Some(offset) {
                    object.linking.requests.push((id, Request::Continue));
                }
                starts_atom
            });
            let section = SectionId(section);
            if !is_for_tools(object[section].kind) && symbols.first().is_none_or(|&(offset, _)| offset > 0) {
                let name = format!("ltmp{}", section.0).into_bytes();
                symbols
                    .insert(0, (0, object.add_symbol(Symbol::plain(name, Definition::At(section, 0), Binding::Local))));
            }
        }
        Self(all)
    }

    /// The atom that a place is in, and the offset there.
    fn find(&self, section: SectionId, offset: i64) -> Option<(SymbolId, i64)> {
        let atoms = &self.0[section.0 as usize];
        let index = atoms.partition_point(|&(start, _)| start as i64 <= offset).saturating_sub(1);
        atoms.get(index).map(|&(start, symbol)| (symbol, offset - start as i64))
    }
}

/// Whether a section is not cut into atoms, and refers to places by their addresses in the object.
fn is_for_tools(kind: SectionKind) -> bool {
    matches!(kind, SectionKind::Debug(_) | SectionKind::Unloaded)
}

pub fn refer_by_symbols(object: &mut Object) -> Result<(), String> {
    let atoms = Atoms::of(object);
    for section in (0..object.sections.len() as u32).map(SectionId) {
        let old = std::mem::take(&mut object[section].relocations);
        object[section].relocations.reserve(old.len());
        for relocation in old {
            add(object, &atoms, section, relocation).ok_or_else(|| object.describe(&relocation))?;
        }
    }
    Ok(())
}

/// Adds a relocation in Mach-O's terms, or fills in its field. `None` if it can do neither.
fn add(object: &mut Object, atoms: &Atoms, section: SectionId, mut relocation: Relocation) -> Option<()> {
    use RelocationKind::*;
    let (offset, kind) = (relocation.offset, relocation.kind);
    let patch =
        |object: &mut Object, value| kind.field().patch(&mut object[section].bytes[offset as usize..], value).ok();
    if kind == SectionOffset32 {
        return patch(object, relocation.addend);
    }
    if let Base::Section(home) = relocation.target
        && !is_for_tools(object[section].kind)
    {
        let (symbol, addend) = atoms.find(home, relocation.addend)?;
        (relocation.target, relocation.addend) = (Base::Symbol(symbol), addend);
    }
    match kind {
        Relative32 | Relative64 => {
            let (own, within) = atoms.find(section, offset as i64)?;
            let (minus, plus) = if kind == Relative32 { (Subtract32, Absolute32) } else { (Subtract64, Absolute64) };
            object[section].relocations.extend([
                Relocation { offset, kind: minus, target: Base::Symbol(own), addend: 0 },
                Relocation { kind: plus, addend: relocation.addend.wrapping_sub(within), ..relocation },
            ]);
        }
        // These have no relocation, so they only reach their own atom.
        Branch19 | Branch14 | Literal19 | Near21 => {
            let Base::Symbol(target) = relocation.target else { return None };
            let Definition::At(home, start) = object[target].definition else { return None };
            if atoms.find(home, start as i64)?.0 != atoms.find(section, offset as i64)?.0 {
                return None;
            }
            patch(object, start as i64 + relocation.addend - offset as i64)?;
        }
        _ => object[section].relocations.push(relocation),
    }
    Some(())
}
