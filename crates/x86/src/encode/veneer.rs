//! In the large code model, the calls that the compiler adds itself go through a few bytes in the function's pool.

use codegen::{Code, Referent};
use emit::RelocationKind;

/// `lea 9(%rip), %r11; add (%r11), %r11; jmp *(%r11)`, and padding. The distance to a GOT entry follows.
const VENEER: [u8; 16] = [0x4c, 0x8d, 0x1d, 9, 0, 0, 0, 0x4d, 0x03, 0x1b, 0x41, 0xff, 0x23, 0xcc, 0xcc, 0xcc];

pub fn add_veneers(Code { text, pool, .. }: &mut Code) {
    let (mut veneers, mut is_for_linker) = (Vec::new(), false);
    for reference in &mut text.references {
        if reference.kind == RelocationKind::Call && !is_for_linker {
            let known = veneers.iter().find(|&&(routine, _)| routine == reference.referent).map(|&(_, offset)| offset);
            let offset = known.unwrap_or_else(|| {
                let offset = pool.bytes.len();
                pool.bytes.extend(VENEER);
                pool.push_reference(RelocationKind::Got64, reference.referent, 0);
                veneers.push((reference.referent, offset));
                offset
            });
            (reference.kind, reference.referent) = (RelocationKind::Relative32, Referent::Pool);
            reference.addend += offset as i64;
        }
        // A linker rewrites the call of `__tls_get_addr` along with its argument, and has to know it for that.
        is_for_linker = matches!(reference.kind, RelocationKind::TlsIndex | RelocationKind::TlsModuleIndex);
    }
}
