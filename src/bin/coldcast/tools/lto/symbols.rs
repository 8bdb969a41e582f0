//! What the first link has shown about the symbols of the objects that carry IR.

use std::collections::{BTreeSet, HashMap, HashSet};

use object::{Object as _, ObjectSymbol};

use super::Link;
use super::loaded::{Loaded, Object};
use crate::input::Input;

/// What a linker looks for by itself.
const ENTRY_POINTS: [&[u8]; 3] = [b"_start", b"_init", b"_fini"];

pub struct Resolution<'a> {
    /// Those that they define, and something else names.
    pub visible: BTreeSet<&'a [u8]>,
    /// Those that they define, but that a plain object's definition wins.
    pub replaced: BTreeSet<&'a [u8]>,
    /// A symbol of each plain member of an archive that they refer to.
    pub loaded_for: BTreeSet<&'a [u8]>,
    /// Those that they need a definition of.
    needed: HashSet<&'a [u8]>,
}

/// The definition that wins so far: the first strong one, or else the first.
struct Winner {
    is_weak: bool,
    has_ir: bool,
}

impl<'a> Resolution<'a> {
    /// `output` is what the first link has made.
    pub fn new(loaded: &Loaded<'a>, link: &Link, output: &Input) -> Self {
        let (mut defined, mut needed, mut named_by_plain) = (HashSet::new(), HashSet::new(), HashSet::new());
        let mut winners = HashMap::<_, Winner>::new();
        let objects = Vec::from_iter(loaded.objects().into_iter().map(|object| (object, object.symbols())));
        for (object, symbols) in &objects {
            let has_ir = object.ir.is_some();
            for symbol in symbols {
                match (has_ir, symbol.is_defined) {
                    (false, _) => _ = named_by_plain.insert(symbol.name),
                    (true, true) => _ = defined.insert(symbol.name),
                    (true, false) if !symbol.is_weak => _ = needed.insert(symbol.name),
                    (true, false) => {}
                }
                if symbol.is_defined && winners.get(symbol.name).is_none_or(|winner| winner.is_weak && !symbol.is_weak)
                {
                    winners.insert(symbol.name, Winner { is_weak: symbol.is_weak, has_ir });
                }
            }
        }
        let plain_members = objects.iter().filter(|(object, _)| object.ir.is_none() && !object.member.is_empty());
        let loaded_for = plain_members
            .filter_map(|(_, symbols)| symbols.iter().find(|symbol| symbol.is_defined && needed.contains(symbol.name)))
            .map(|symbol| symbol.name)
            .collect();

        let exported = object::File::parse(output.bytes()).ok();
        let exported =
            exported.iter().flat_map(|file| file.dynamic_symbols()).filter_map(|symbol| symbol.name_bytes().ok());
        let texts = link.texts();
        let words =
            texts.iter().map(Vec::as_slice).chain(loaded.scripts.iter().copied()).flat_map(|text| {
                text.split(|byte| !byte.is_ascii_alphanumeric() && !b"_.$".contains(byte)).chain([text])
            });
        let named = named_by_plain.into_iter().chain(exported).chain(words).chain(ENTRY_POINTS);
        let visible = named.filter_map(|name| defined.get(name).copied()).collect();
        let replaced = defined.iter().copied().filter(|name| !winners[name].has_ir).collect();
        Self { visible, replaced, loaded_for, needed }
    }

    /// Whether a linker would take this member for the program's sake.
    pub fn would_load(&self, member: &Object) -> bool {
        member.symbols().iter().any(|symbol| symbol.is_defined && self.needed.contains(symbol.name))
    }
}
