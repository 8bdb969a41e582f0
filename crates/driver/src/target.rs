//! Whether a module is for a target that coldcast has.

use bstr::ByteSlice;
use emit::{Object, Section, SectionKind};
use ir::Module;
use read::Diagnostic;

/// Systems that use ELF and the System V ABI. A triple that names none of the others is taken to be one.
const FOREIGN_SYSTEMS: [&str; 13] = [
    "windows", "win32", "mingw", "cygwin", "uefi", "apple", "darwin", "macos", "ios", "nacl", "scei", "gnux32",
    "muslx32",
];

pub fn check(module: &Module) -> Result<(), Vec<Diagnostic>> {
    let mut parts = module.triple.split_str("-");
    let is_native = matches!(parts.next(), None | Some(b"" | b"unknown" | b"x86_64" | b"amd64"));
    if !is_native || parts.any(|part| FOREIGN_SYSTEMS.iter().any(|system| part.starts_with_str(system))) {
        let message = format!("the target `{}` is not supported: coldcast compiles for x86-64 with ELF", module.triple);
        return Err(vec![Diagnostic::new(message)]);
    }
    let layout = module.types.data_layout();
    if layout.big_endian || layout.pointer(0).bits != 64 || layout.pointer(0).index_bits != 64 {
        return Err(vec![Diagnostic::new(format!("the data layout `{}` is not one for x86-64", layout.text))]);
    }
    Ok(())
}

/// Tells the linker which kinds of control-flow protection the code is ready for, if the module asks for any.
pub fn note_protection(module: &Module, object: &mut Object) {
    const PROPERTY_NOTE: u32 = 5;
    const X86_FEATURES: u32 = 0xc000_0002;
    let is_set = |flag| u32::from(codegen::module_flag(module, flag).is_some_and(|value| value > 0));
    let features = is_set("cf-protection-branch") | is_set("cf-protection-return") << 1;
    if features != 0 {
        let mut note = Section::new(".note.gnu.property", SectionKind::Note);
        let words = [4, 16, PROPERTY_NOTE, u32::from_le_bytes(*b"GNU\0"), X86_FEATURES, 4, features, 0];
        note.append(words.map(u32::to_le_bytes).as_flattened(), 8);
        object.add_section(note);
    }
}
