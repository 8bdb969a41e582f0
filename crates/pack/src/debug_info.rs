//! Tells the writers of DWARF and CodeView where functions and variables have been placed.

use debug::Address;
use emit::{Base, Definition, RelocationKind};
use ir::MdKind;
use target::Format;

use crate::Packer;
use codegen::{Referent, SplitDebug, Unsupported, module_flag, unsupported};

impl Packer<'_> {
    pub(crate) fn add_debug_info(&mut self) -> Result<(), Unsupported> {
        let (module, mut functions, mut variables) = (self.module, Vec::new(), Vec::new());
        for (id, description) in std::mem::take(&mut self.descriptions) {
            let (section, offset) = self.globals[id].text.expect("the function has been placed");
            let address = Address { target: Base::Section(section), addend: offset as i64, is_thread_local: false };
            functions.push((address, description));
        }
        let is_set = |flag| module_flag(module, flag).is_some_and(|value| value > 0);
        if self.settings.target.format == Format::Coff && is_set("CodeView") {
            debug::write_code_view(module, &functions, &mut self.object);
            if !is_set("Dwarf Version") {
                return Ok(());
            }
        }
        for (id, global) in module.globals().map(|id| (id, module.global(id))) {
            let is_described =
                global.as_variable().is_some() && global.attachments.iter().any(|found| found.0 == MdKind::DBG);
            let is_thread_local = global.tls.is_some();
            let has_place = !is_thread_local || self.settings.target.describes_thread_locals();
            if is_described && has_place && self.globals[id].definition != Definition::Undefined {
                let kind = if is_thread_local { RelocationKind::TlsOffset64 } else { RelocationKind::Absolute64 };
                let (target, addend) = match self.globals[id].definition {
                    // `dsymutil` looks for addresses in the object.
                    Definition::At(section, offset) if self.has_atoms() => (Base::Section(section), offset as i64),
                    _ => self.target(Referent::Global(id), kind, None)?,
                };
                variables.push((id, Address { target, addend, is_thread_local }));
            }
        }
        let place = self.settings.split_debug;
        debug::write(module, &functions, &variables, place != SplitDebug::Off, &mut self.object)
            .map_err(unsupported)?;
        if place == SplitDebug::InObject
            && let Some((_, sections)) = self.object.split_debug.take()
        {
            self.object.sections.extend(sections);
        }
        Ok(())
    }
}
