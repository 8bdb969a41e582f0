//! Whether a module is for a target that coldcast has.

use bstr::ByteSlice;
use emit::{Architecture, Object, Section, SectionKind};
use ir::{DataLayout, Module};
use read::Diagnostic;

/// Systems that use ELF and the System V ABI. A triple that names none of the others is taken to be one.
const FOREIGN_SYSTEMS: [&str; 14] = [
    "windows", "win32", "mingw", "cygwin", "uefi", "apple", "darwin", "macos", "ios", "nacl", "scei", "gnux32",
    "muslx32", "elfiamcu",
];

/// The architecture of a target triple, if coldcast compiles for that target.
pub fn architecture_of(triple: &[u8]) -> Option<Architecture> {
    let mut parts = triple.split_str("-");
    let architecture = match parts.next() {
        None | Some(b"" | b"unknown" | b"x86_64" | b"amd64") => Architecture::X86_64,
        Some(b"i386" | b"i486" | b"i586" | b"i686") => Architecture::I686,
        _ => return None,
    };
    let is_foreign = parts.any(|part| FOREIGN_SYSTEMS.iter().any(|system| part.starts_with_str(system)));
    (!is_foreign).then_some(architecture)
}

pub fn suits(layout: &DataLayout, architecture: Architecture) -> bool {
    let (bits, pointer) = (8 * u32::from(architecture.word()), layout.pointer(0));
    !layout.big_endian && pointer.bits == bits && pointer.index_bits == bits
}

pub fn check(module: &Module, in_memory: bool) -> Result<Architecture, Vec<Diagnostic>> {
    let (triple, layout) = (&module.triple, module.types.data_layout());
    let message = match architecture_of(triple) {
        None => format!("the target `{triple}` is not supported: coldcast compiles for x86-64 and i686, with ELF"),
        Some(Architecture::I686) if in_memory => format!("code for `{triple}` cannot run in this process of 64 bits"),
        Some(architecture) if suits(layout, architecture) => return Ok(architecture),
        Some(Architecture::X86_64) => format!("the data layout `{}` is not one for x86-64", layout.text),
        Some(Architecture::I686) => format!("the data layout `{}` is not one for i686", layout.text),
    };
    Err(vec![Diagnostic::new(message)])
}

/// Tells the linker which kinds of control-flow protection the code is ready for, if the module asks for any.
pub fn note_protection(module: &Module, object: &mut Object) {
    const PROPERTY_NOTE: u32 = 5;
    const X86_FEATURES: u32 = 0xc000_0002;
    let is_set = |flag| u32::from(codegen::module_flag(module, flag).is_some_and(|value| value > 0));
    let features = is_set("cf-protection-branch") | is_set("cf-protection-return") << 1;
    if features != 0 {
        let mut note = Section::new(".note.gnu.property", SectionKind::Note);
        // The description is padded to a whole word.
        let word = object.architecture.word();
        let fields = [4, 8 + u32::from(word), PROPERTY_NOTE, u32::from_le_bytes(*b"GNU\0"), X86_FEATURES, 4, features];
        note.append(fields.map(u32::to_le_bytes).as_flattened(), word.into());
        note.reserve(0, word.into());
        object.add_section(note);
    }
}
