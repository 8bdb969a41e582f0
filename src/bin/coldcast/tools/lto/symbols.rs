//! What the first link has shown about the symbols of the objects that carry IR.

use std::collections::{BTreeSet, HashMap, HashSet};

use object::{Object as _, ObjectSymbol};

use super::Link;
use super::loaded::{Loaded, Object, Strength};
use super::scripts::{Scripts, words};

/// What a linker looks for by itself.
const ENTRY_POINTS: [&[u8]; 3] = [b"_start", b"_init", b"_fini"];

pub struct Resolution<'a> {
    /// Those that they define, and something else names.
    pub visible: BTreeSet<&'a [u8]>,
    /// Those that they define, but that a plain object's definition wins.
    pub replaced: BTreeSet<&'a [u8]>,
    /// Those that their machine code does without, although their IR may not say so in every file.
    pub optional: BTreeSet<&'a [u8]>,
    /// A symbol of each plain member of an archive that they refer to.
    pub loaded_for: BTreeSet<&'a [u8]>,
    defined: HashSet<&'a [u8]>,
    /// Those that they need a definition of.
    needed: HashSet<&'a [u8]>,
    /// Those that they define, and the first link has exported.
    exported: BTreeSet<&'a [u8]>,
}

/// The definition that wins so far: the first of the strongest.
struct Winner {
    strength: Strength,
    has_ir: bool,
}

impl<'a> Resolution<'a> {
    /// `output` is what the first link has made.
    pub fn new(loaded: &Loaded<'a>, link: &Link, scripts: &Scripts, output: &[u8]) -> Self {
        let (mut defined, mut needed, mut named_by_plain) = (HashSet::new(), HashSet::new(), HashSet::new());
        let (mut winners, mut optional) = (HashMap::<_, Winner>::new(), BTreeSet::new());
        let objects = Vec::from_iter(loaded.objects().into_iter().map(|object| (object, object.symbols())));
        for (object, symbols) in &objects {
            let has_ir = object.ir.is_some();
            for symbol in symbols {
                let (name, strength) = (symbol.name, symbol.strength);
                match (has_ir, symbol.is_defined) {
                    (false, _) => named_by_plain.insert(name),
                    (true, true) => defined.insert(name),
                    (true, false) if strength == Strength::Weak => optional.insert(name),
                    (true, false) => needed.insert(name),
                };
                // Common symbols are merged, so one here has to stay for its size.
                let wins = |old: &Winner| {
                    strength > old.strength || has_ir && [strength, old.strength] == [Strength::Common; 2]
                };
                if symbol.is_defined && !object.has_namesake && winners.get(name).is_none_or(wins) {
                    winners.insert(name, Winner { strength, has_ir });
                }
            }
        }
        optional.retain(|name| !needed.contains(name));
        let plain_members = objects.iter().filter(|(object, _)| object.ir.is_none() && !object.member.is_empty());
        let loaded_for = plain_members
            .filter_map(|(_, symbols)| symbols.iter().find(|symbol| symbol.is_defined && needed.contains(symbol.name)))
            .map(|symbol| symbol.name)
            .collect();

        let (exported, arguments) = (exports_among(output, &defined), link.texts());
        let texts = arguments.iter().map(Vec::as_slice).chain(scripts.texts());
        let named = named_by_plain.into_iter().chain(texts.flat_map(|text| words(text).chain([text])));
        let mut visible = exported.clone();
        visible.extend(named.chain(ENTRY_POINTS).filter_map(|name| defined.get(name)));
        let replaced = defined.iter().copied().filter(|name| !winners[name].has_ir).collect();
        Self { visible, replaced, optional, loaded_for, defined, needed, exported }
    }

    /// Whether a linker would take this member for the program's sake.
    pub fn would_load(&self, member: &Object) -> bool {
        member.symbols().iter().any(|symbol| symbol.is_defined && self.needed.contains(symbol.name))
    }

    /// A symbol that only one of the two links has exported. `output` is what the second has made.
    pub fn changed_export(&self, output: &[u8]) -> Option<&'a [u8]> {
        exports_among(output, &self.defined).symmetric_difference(&self.exported).next().copied()
    }
}

fn exports_among<'a>(output: &[u8], names: &HashSet<&'a [u8]>) -> BTreeSet<&'a [u8]> {
    let Ok(file) = object::File::parse(output) else { return BTreeSet::new() };
    file.dynamic_symbols().filter_map(|symbol| names.get(symbol.name_bytes().ok()?).copied()).collect()
}
