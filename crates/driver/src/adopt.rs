//! Whether a module is for a target that coldcast has.

use codegen::Settings;
use ir::{Align, DataLayout, Module};
use target::{Architecture, System, Target};

/// Whether code for `target` can be made with this layout.
pub fn suits(layout: &DataLayout, target: Target) -> bool {
    let (bits, pointer) = (8 * u32::from(target.word()), layout.pointer(0));
    !layout.big_endian && pointer.bits == bits && pointer.index_bits == bits
}

/// Adds to `settings` what the module's target says.
pub fn target(module: &Module, settings: &mut Settings) -> Result<(), String> {
    let (triple, layout) = (&module.triple, module.types.data_layout());
    let target = triple.target().map_err(|refusal| refusal.to_string())?;
    let is_i686 = target.architecture == Architecture::I686;
    if is_i686 && settings.in_memory {
        return Err(format!("code for `{}` cannot run in this process of 64 bits", triple.text()));
    }
    if !suits(layout, target) {
        return Err(format!("the data layout `{}` is not one for {}", layout.text, target.architecture.name()));
    }
    // Without a system there is no C library to keep the stack protector's secret, or to align the stack on i686.
    let is_bare = target.system == System::None;
    settings.target = target;
    settings.stack_guard.is_global = is_bare && !settings.in_memory;
    settings.stack_align = (is_i686 && is_bare).then_some(Align::covering(4));
    Ok(())
}
