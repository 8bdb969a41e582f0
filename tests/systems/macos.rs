//! Mach-O, beside what `llc` writes.

use std::collections::{BTreeMap, BTreeSet};

use hunt::Target::Macos;
use object::macho::{N_ALT_ENTRY, N_EXT, N_NO_DEAD_STRIP, N_PEXT, N_WEAK_DEF, N_WEAK_REF};
use object::read::macho::{MachOFile64, Nlist};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionFlags};

use crate::native::{COLDCAST, Workspace};
use crate::{LEVELS, agrees_with_llvm, ask, write_halves};

#[test]
#[ignore = "needs LLVM's tools and qemu-user"]
fn programs_agree_with_llvm() {
    for name in ["exceptions.cpp", "coroutine.cpp", "linking.c"] {
        agrees_with_llvm(Macos, name, |workspace, objects| workspace.link_and_run(Macos, objects));
    }
}

/// What a linker goes by, less what depends on the choice of instructions.
#[derive(Debug, Default, PartialEq)]
struct Facts {
    /// The section of each global symbol with that section's flags, and the symbol's own.
    symbols: BTreeMap<String, (String, u8, u16)>,
    /// The kinds of relocation that refer to each undefined symbol.
    imports: BTreeMap<String, BTreeSet<u8>>,
    /// For each global function with an unwind entry, whether that has a personality routine and a table.
    unwinding: BTreeMap<String, (bool, bool)>,
}

fn facts(bytes: &[u8]) -> Facts {
    let (file, mut facts) = (MachOFile64::<LittleEndian>::parse(bytes).unwrap(), Facts::default());
    for symbol in file.symbols().filter(|symbol| symbol.macho_symbol().n_type() & N_EXT != 0) {
        let section = symbol.section_index().map(|index| file.section_by_index(index).unwrap());
        let home = section.map(|section| {
            let SectionFlags::MachO { flags } = section.flags() else { unreachable!() };
            format!("{},{},{flags:#x}", section.segment_name().unwrap().unwrap(), section.name().unwrap())
        });
        let (kind, flags) = (symbol.macho_symbol().n_type(), symbol.macho_symbol().n_desc(LittleEndian));
        let flags = flags & (N_WEAK_DEF | N_WEAK_REF | N_NO_DEAD_STRIP | N_ALT_ENTRY);
        facts.symbols.insert(symbol.name().unwrap().into(), (home.unwrap_or_default(), kind & N_PEXT, flags));
    }
    for section in file.sections() {
        let relocations = BTreeMap::from_iter(section.relocations());
        let symbol_of = |target| match target {
            RelocationTarget::Symbol(index) => Some(file.symbol_by_index(index).unwrap()),
            _ => None,
        };
        if section.name() == Ok("__compact_unwind") {
            for (entry, start) in section.data().unwrap().chunks(32).zip((0..).step_by(32)) {
                let base = symbol_of(relocations[&start].target()).map_or(0, |symbol| symbol.address());
                let address = base + u64::from_le_bytes(entry[..8].try_into().unwrap());
                let handling = (relocations.contains_key(&(start + 16)), relocations.contains_key(&(start + 24)));
                let here = file.symbols().filter(|it| it.is_global() && it.is_definition() && it.address() == address);
                facts.unwinding.extend(here.map(|function| (function.name().unwrap().into(), handling)));
            }
            continue;
        }
        for relocation in relocations.values() {
            let RelocationFlags::MachO { r_type, .. } = relocation.flags() else { unreachable!() };
            if let Some(symbol) = symbol_of(relocation.target()).filter(ObjectSymbol::is_undefined) {
                facts.imports.entry(symbol.name().unwrap().into()).or_default().insert(r_type);
            }
        }
    }
    facts
}

#[test]
#[ignore = "needs LLVM's tools"]
fn sections_symbols_relocations_and_unwind_entries_agree_with_llvm() {
    for name in ["exceptions.cpp", "linking.c"] {
        let workspace = Workspace::new();
        write_halves(&workspace, Macos, name, &[]);
        for half in ["0", "1"] {
            workspace.build(&[COLDCAST, "compile", "-O0", &format!("{half}.ll"), "-o", "own.o"]);
            let [own, theirs] = ["own.o", &format!("{half}.llc.o")].map(|file| facts(&workspace.read_bytes(file)));
            assert!(!theirs.symbols.is_empty() && !theirs.imports.is_empty() && !theirs.unwinding.is_empty());
            assert_eq!(own, theirs, "half {half} of {name}");
        }
    }
}

#[test]
#[ignore = "needs LLVM's tools"]
fn dsymutil_takes_the_debug_info() {
    let workspace = Workspace::new();
    write_halves(&workspace, Macos, "linking.c", &["-g"]);
    for level in LEVELS {
        workspace.build(&[COLDCAST, "compile", level, "0.ll", "-o", "0.o"]);
        workspace.succeed(Macos.linker().args(["0.o", "1.llc.o", "-o", "program"]));
        let warnings = ask(&workspace, &["sh", "-c", "dsymutil-22 --verify-dwarf=all program 2>&1"]);
        assert_eq!(warnings, "");
        for (name, attribute) in [("main", "DW_AT_low_pc"), ("order", "DW_OP_addr")] {
            let entry = ask(&workspace, &["llvm-dwarfdump-22", "--name", name, "program.dSYM"]);
            assert!(entry.contains(attribute), "{entry}");
        }
    }
}

#[test]
fn x18_is_left_alone_however_many_values_are_live() {
    let loads = String::from_iter((0..40).map(|number| format!("%v{number} = load volatile i64, ptr %p\n")));
    let stores = String::from_iter((0..40).map(|number| format!("store volatile i64 %v{number}, ptr %p\n")));
    let workspace = Workspace::new();
    workspace.write("f.ll", &format!("define void @f(ptr %p) {{\n{loads}{stores}ret void\n}}"));
    for level in LEVELS {
        workspace.build(&[COLDCAST, "compile", level, "--target", Macos.triple(), "--emit=asm", "f.ll", "-o", "f.s"]);
        let text = workspace.read("f.s");
        assert!(text.contains("x28") && !text.contains("x18"), "{text}");
    }
}
