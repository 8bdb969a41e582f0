//! Shares a module's functions and variables out among its units, and writes each.

use emit::Object;
use ir::metadata::{Key, NodeKind};
use ir::{GlobalId, MdId, MdKind, Module};
use rustc_hash::FxHashMap;

use crate::node::Info;
use crate::sections::Sections;
use crate::unit::{Storage, Unit};
use crate::{Address, Description};

/// Adds the sections of DWARF to `object`, which defines these functions and variables.
///
/// With `may_split`, a module of one unit that names a file for it gets [`Object::split_debug`].
pub fn write(
    module: &Module,
    functions: &[(Address, Description)],
    variables: &[(GlobalId, Address)],
    may_split: bool,
    object: &mut Object,
) -> Result<(), String> {
    let mut storage: FxHashMap<MdId, Vec<Storage>> = FxHashMap::default();
    for &(id, address) in variables {
        let attached = module.global(id).attachments.iter().filter(|attachment| attachment.0 == MdKind::DBG);
        for pair in attached.filter_map(|attachment| Info::new(module, attachment.1)) {
            if let Some(variable) = pair.get(Key::var) {
                storage.entry(variable.id).or_default().push(Storage { address, expression: pair.get(Key::expr) });
            }
        }
    }
    let mut members: FxHashMap<MdId, Vec<_>> = FxHashMap::default();
    for (address, function) in functions {
        if let Some(unit) = Info::new(module, function.subprogram).and_then(|subprogram| subprogram.get(Key::unit)) {
            members.entry(unit.id).or_default().push((*address, function));
        }
    }

    let version =
        module.metadata.module_flag("Dwarf Version").and_then(|flag| module.as_u64(module.metadata.value(flag)?));
    let (mut sections, mut strings) = (
        Sections::new(object, version.filter(|&version| version > 0).map_or(4, |version| version.clamp(2, 5) as u16)),
        Default::default(),
    );
    let (units, mut split) = (module.metadata.named("llvm.dbg.cu"), None);
    for info in units.iter().filter_map(|&id| Info::new(module, id)) {
        let functions = members.remove(&info.id).unwrap_or_default();
        let mut variables = info.list(Key::globals).filter_map(|pair| pair.get(Key::var));
        let is_optimized_out = functions.is_empty()
            && info.number(Key::isOptimized) != 0
            && !variables.any(|variable| storage.contains_key(&variable.id));
        if info.kind() == NodeKind::CompileUnit && info.number(Key::emissionKind) != 0 && !is_optimized_out {
            let name = info.text(Key::splitDebugFilename);
            let name = (may_split && units.len() == 1 && !name.is_empty()).then_some(name);
            let apart = Unit::write(info, &functions, &storage, &mut sections, &mut strings, name);
            split = name.map(|name| (name.to_vec(), apart));
        }
    }
    sections.finish()?;
    object.split_debug = split;
    Ok(())
}
