//! Whether a module is for a target that coldcast has.

use codegen::Settings;
use ir::{Align, Module};
use target::{Format, System, Target};

/// Adds to `settings` what the module's target says.
pub fn target(module: &Module, settings: &mut Settings) -> Result<(), String> {
    let (triple, layout) = (&module.triple, module.types.data_layout());
    let target = triple.target().map_err(|refusal| refusal.to_string())?;
    if settings.in_memory && usize::from(target.word()) != size_of::<usize>() {
        return Err(format!("code for `{}` cannot run in this process of {} bits", triple.text(), usize::BITS));
    }
    if settings.in_memory && target.architecture != Target::DEFAULT.architecture {
        let host = Target::DEFAULT.architecture.name();
        return Err(format!("code for `{}` cannot run in this process, which is on {host}", triple.text()));
    }
    if settings.in_memory && target.system != Target::DEFAULT.system && target.system != System::None {
        return Err(format!("code for `{}` cannot run in this process, which is on another system", triple.text()));
    }
    if !layout.suits(target) {
        return Err(format!("the data layout `{}` is not one for {}", layout.text, target.architecture.name()));
    }
    // The JIT takes what ELF can say, on any system, and code for no system is run as code for this one.
    let hosted = match target.system {
        _ if !settings.in_memory => target,
        System::None => Target { system: Target::DEFAULT.system, environment: Target::DEFAULT.environment, ..target },
        _ => Target { format: Format::Elf, ..target },
    };
    settings.target = hosted;
    settings.stack_guard.is_global = !hosted.has_thread_local_stack_guard();
    settings.stack_align = target.lesser_stack_align().map(Align::covering);
    Ok(())
}
