//! Whether a module is for a target that coldcast has.

use bstr::ByteSlice;
use ir::Module;
use read::Diagnostic;

/// Systems that use ELF and the System V ABI. A triple that names none of the others is taken to be one.
const FOREIGN_SYSTEMS: [&str; 13] = [
    "windows", "win32", "mingw", "cygwin", "uefi", "apple", "darwin", "macos", "ios", "nacl", "scei", "gnux32",
    "muslx32",
];

pub fn check(module: &Module) -> Result<(), Diagnostic> {
    let mut parts = module.triple.split_str("-");
    let is_native = matches!(parts.next(), None | Some(b"" | b"unknown" | b"x86_64" | b"amd64"));
    if !is_native || parts.any(|part| FOREIGN_SYSTEMS.iter().any(|system| part.starts_with_str(system))) {
        let message = format!("the target `{}` is not supported: coldcast compiles for x86-64 with ELF", module.triple);
        return Err(Diagnostic::new(message));
    }
    let layout = module.types.data_layout();
    if layout.big_endian || layout.pointer(0).bits != 64 || layout.pointer(0).index_bits != 64 {
        return Err(Diagnostic::new(format!("the data layout `{}` is not one for x86-64", layout.text)));
    }
    Ok(())
}
