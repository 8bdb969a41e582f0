//! What holds for all the code of a module: the caller's options, and the module flags that the back end honours.

use std::path::PathBuf;

use ir::{Align, AttrKind, AttrSet, CodeModel, FunctionHeader, Global, GlobalKind, Module, TlsModel};
use target::{Format, Target};

use crate::attribute_or;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub target: Target,
    pub optimize: bool,
    /// Whether the code is only for an executable, and never for a shared library.
    pub executable: bool,
    /// Whether that executable is at an address which the linker knows.
    pub fixed_address: bool,
    /// Whether the code is for the JIT, whatever the module says that it is for.
    pub in_memory: bool,
    pub function_sections: bool,
    pub data_sections: bool,
    /// Whether such sections are all called `.text`, `.data` and so on, and not after what they hold.
    pub plain_section_names: bool,
    /// Whether a variable that starts as zeros goes in `.data` all the same.
    pub zeros_in_data: bool,
    /// Whether to leave the module's debug info unread.
    pub strip_debug: bool,
    /// These three stand in for the attributes `target-cpu`, `target-features` and `frame-pointer`, where a function
    /// lacks them.
    pub cpu: String,
    pub features: String,
    pub frame_pointer: String,
    /// Changes that are made after those of each function's own `target-features`.
    pub forced_features: String,
    /// Whether module-level assembly starts in Intel syntax.
    pub intel_syntax: bool,
    /// Where `.include` and `.incbin` look, after the working directory.
    pub include_folders: Vec<PathBuf>,
    /// What becomes of a call that `"dontcall-warn"` marks, and of a frame that is past `"warn-stack-size"`.
    pub on_marked_call: Reaction,
    pub on_large_frame: Reaction,
    /// Whether to check what the legaliser and the global allocator make of each function.
    pub check: bool,

    /// Whether the places that an indirect branch may go to are marked.
    pub marks_landings: bool,
    /// Whether a function of another library is called through the GOT, and not through a stub.
    pub avoids_stubs: bool,
    /// What callers and callees align the stack to, if that is not the usual.
    pub stack_align: Option<Align>,
    pub stack_guard: StackGuard,
    /// Whether code may be anywhere, as in the large code model.
    pub has_far_code: bool,
    /// Whether some variables may be more than 2 GiB from the code: those that say so, and those above a size.
    pub has_far_data: bool,
    pub large_above: Option<u64>,
    pub split_debug: SplitDebug,
}

/// Where the bulk of a unit's debug info goes, if the unit names a file for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SplitDebug {
    #[default]
    Off,
    InFile,
    InObject,
}

/// What to do about something that the input asks to be warned of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reaction {
    Allow,
    #[default]
    Warn,
    Deny,
}

/// Where the stack protector's secret is.
#[derive(Clone, Debug, Default)]
pub struct StackGuard {
    /// In `__stack_chk_guard`, and not beside the thread pointer.
    pub is_global: bool,
    /// The name of the register that it is found from, and its offset, if those are not the C library's.
    pub register: Vec<u8>,
    pub offset: Option<i32>,
}

impl Settings {
    /// Adds what the module's flags say. Their values have been checked.
    pub fn adopt_flags(&mut self, module: &Module) {
        let is_set = |key| module_flag(module, key).is_some_and(|value| value > 0);
        self.executable = (self.executable || is_set("PIE Level")) && !self.in_memory;
        self.marks_landings = is_set("cf-protection-branch");
        // The JIT binds every symbol at once.
        self.avoids_stubs = is_set("RtLibUseGOT") && !self.in_memory;
        if let Some(align) = module_flag(module, "override-stack-alignment").and_then(Align::from_bytes) {
            self.stack_align = Some(align);
        }
        if let Some(place @ [_, ..]) = module_flag_text(module, "stack-protector-guard") {
            self.stack_guard.is_global = place == b"global";
        }
        self.stack_guard.register = module_flag_text(module, "stack-protector-guard-reg").unwrap_or_default().into();
        let offset = module_flag(module, "stack-protector-guard-offset").map(|offset| offset as i32);
        // The largest offset stands for none.
        self.stack_guard.offset = offset.filter(|&offset| offset != i32::MAX);
        self.adopt_code_model(module);
    }

    fn adopt_code_model(&mut self, module: &Module) {
        const MEDIUM_THRESHOLD: u64 = 65536;
        let model = module_flag(module, "Code Model").and_then(|number| CodeModel::ALL.get(number as usize));
        let threshold = module_flag(module, "Large Data Threshold");
        // The JIT places code and data itself, and the images of other formats are never so large.
        if self.in_memory || self.target.word() < 8 || self.target.format != Format::Elf {
            self.has_far_data = false;
            return;
        }
        match model {
            Some(CodeModel::Medium) => self.large_above = Some(threshold.unwrap_or(MEDIUM_THRESHOLD)),
            Some(CodeModel::Large) => (self.has_far_code, self.large_above) = (true, Some(threshold.unwrap_or(0))),
            Some(CodeModel::Kernel) if self.stack_guard.register.is_empty() => self.stack_guard.register = b"gs".into(),
            _ => {}
        }
        self.has_far_data |= self.large_above.is_some();
    }

    /// Whether a global may be more than 2 GiB from the code.
    #[inline]
    pub fn is_far(&self, module: &Module, global: &Global) -> bool {
        self.has_far_data && global.tls.is_none() && (self.has_far_code || self.is_large(module, global))
    }

    /// Whether a global is a variable that belongs in a section for large ones, or may be one.
    #[inline]
    pub fn is_large(&self, module: &Module, global: &Global) -> bool {
        self.has_far_data && global.tls.is_none() && self.is_past_threshold(module, global)
    }

    fn is_past_threshold(&self, module: &Module, global: &Global) -> bool {
        let variable = match &global.kind {
            GlobalKind::Variable(variable) => variable,
            GlobalKind::Alias(_) => return module.types.as_function(global.value_type).is_none(),
            GlobalKind::Function(_) | GlobalKind::IFunc(_) => return false,
        };
        // An array of unknown length has no size.
        let size = module.types.layout(global.value_type).map(|layout| layout.size).filter(|&size| size > 0);
        match (variable.code_model, &global.section) {
            (Some(model), _) => model == CodeModel::Large,
            (None, Some(name)) => emit::elf::is_large(name),
            (None, None) => self.large_above.is_some_and(|most| size.is_none_or(|size| size > most)),
        }
    }

    /// The processor that a function with these attributes is for, and the two lists of changes to its features.
    pub fn processor_named<'a>(&'a self, attrs: &'a AttrSet) -> [&'a [u8]; 3] {
        let own = attribute_or(attrs, "target-features", &self.features);
        [attribute_or(attrs, "target-cpu", &self.cpu), own, self.forced_features.as_bytes()]
    }

    /// Whether a function is bound as its caller is loaded, and so is called through the GOT and not through a stub.
    #[inline]
    pub fn binds_eagerly(&self, module: &Module, global: &Global) -> bool {
        let is_eager = |header: &FunctionHeader| {
            (self.avoids_stubs && !header.has_body) || module.attrs.function(header.attrs).has(AttrKind::NonLazyBind)
        };
        !global.is_dso_local() && global.as_function().is_some_and(is_eager) && self.target.format == Format::Elf
    }

    /// The cheapest way to reach a thread-local variable.
    pub fn tls_model(&self, global: &Global) -> Option<TlsModel> {
        let possible = match (self.executable, global.is_dso_local()) {
            (false, false) => TlsModel::GeneralDynamic,
            (false, true) => TlsModel::LocalDynamic,
            (true, false) => TlsModel::InitialExec,
            (true, true) => TlsModel::LocalExec,
        };
        global.tls.map(|asked| asked.max(possible))
    }
}

/// The value of an integer module flag.
pub fn module_flag(module: &Module, key: &str) -> Option<u64> {
    module.as_u64(module.metadata.value(module.metadata.module_flag(key)?)?)
}

/// The value of a module flag that is a string.
pub fn module_flag_text<'m>(module: &'m Module, key: &str) -> Option<&'m [u8]> {
    Some(module.metadata.string(module.metadata.module_flag(key)?)?)
}
