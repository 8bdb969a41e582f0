//! Judges the settings that a module carries, so that none is dropped in silence.
//!
//! It runs on the skeleton, before any function is optimised, so its answer does not depend on the level. Each distinct
//! set of attributes is judged once, and globals are matched with their sets only if one of those is refused.

mod attributes;
mod metadata;

use bstr::ByteSlice;
use codegen::Settings;
use ir::verify::{Place, Problem};
use ir::{
    AttrKind, AttrSet, AttrSetId, Attribute, CodeModel, Collector, Function, FunctionHeader, Global, GlobalKind, MdId,
    MdKind, Module, Sanitizer,
};
use rustc_hash::FxHashMap;
use target::{Format, Target};

use self::metadata::FlagValue;
use crate::backend_for;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Honoured,
    /// Ignoring it takes nothing from what the program does, or from how it is protected.
    Harmless,
    /// A definition that has it cannot be compiled.
    Refused,
    /// Nor can a call of one.
    RefusedToCallers,
}

impl Verdict {
    fn is_refusal(self) -> bool {
        matches!(self, Self::Refused | Self::RefusedToCallers)
    }
}

#[derive(Default)]
pub struct Audit {
    pub refusals: Vec<Problem>,
    pub warnings: Vec<String>,
    /// Whether some function asks for a word about calls of it, or about its frame.
    pub has_alarms: bool,
    pub has_large_variables: bool,
    /// The sets that hold something refused, and what that is.
    refused_sets: FxHashMap<AttrSetId, (Verdict, String)>,
}

impl Audit {
    pub fn of(module: &Module, settings: &Settings) -> Self {
        let mut audit = Self::default();
        audit.judge_metadata(module, settings.target);
        audit.judge_sets(module, settings);
        for id in module.globals() {
            let global = module.global(id);
            audit.has_large_variables |= global.as_variable().is_some_and(|it| it.code_model == Some(CodeModel::Large));
            if settings.target.format != Format::Elf && global.name.starts_with(b"llvm.instrprof.") {
                audit
                    .refuse(Place::Global(id), "counters for a profile, whose records are only written for ELF".into());
            }
            if let Some(what) = refused_property(module, global).or_else(|| audit.refused_attribute(module, global)) {
                audit.refuse(Place::Global(id), what);
            }
        }
        audit
    }

    fn refuse(&mut self, place: Place, what: String) {
        self.refusals.push(refusal(place, what));
    }

    fn judge_metadata(&mut self, module: &Module, target: Target) {
        for (key, value) in metadata::flags(module) {
            if metadata::of_flag(&key.to_str_lossy(), value, target).is_refusal() {
                let value = match value {
                    FlagValue::Number(number) => format!(" at {number}"),
                    FlagValue::Text(text) => format!(" at `{}`", text.as_bstr()),
                    FlagValue::Other => String::new(),
                };
                self.refuse(Place::Module, format!("the module flag `{}`{value}", key.as_bstr()));
            }
        }
        for named in &module.metadata.named {
            if !named.operands.is_empty() && metadata::of_named(&named.name, target).is_refusal() {
                self.refuse(Place::Module, format!("the named metadata `!{}`", named.name));
            }
        }
    }

    fn judge_sets(&mut self, module: &Module, settings: &Settings) {
        let backend = backend_for(settings.target);
        let (default_cpu, default_features) = (settings.cpu.as_bytes(), settings.features.as_bytes());
        let refused_processor = |cpu, features| {
            backend.refused_processor(settings.target, cpu, [features, settings.forced_features.as_bytes()])
        };
        if let Some(what) = refused_processor(default_cpu, default_features) {
            return self.refuse(Place::Module, format!("for {what}"));
        }
        let mut processors = FxHashMap::default();
        for (id, set) in module.attrs.sets() {
            let (mut cpu, mut features, mut refused) = (None, None, None);
            for attribute in set.iter() {
                let verdict = match attribute {
                    Attribute::String(key, value) => {
                        match &key[..] {
                            b"target-cpu" => cpu = Some(&value[..]),
                            b"target-features" => features = Some(&value[..]),
                            b"dontcall-error" | b"dontcall-warn" | b"warn-stack-size" => self.has_alarms = true,
                            _ => {}
                        }
                        attributes::of_string(key, value)
                    }
                    _ => attribute.kind().map_or(Verdict::Harmless, |kind| attributes::of_kind(module, kind)),
                };
                if verdict == Verdict::RefusedToCallers || (verdict == Verdict::Refused && refused.is_none()) {
                    refused = Some((verdict, describe(attribute)));
                }
            }
            if refused.is_none() && (cpu.is_some() || features.is_some()) {
                let what = processors.entry((cpu, features)).or_insert_with(|| {
                    // To turn off a feature that is not known changes nothing.
                    let added = features.unwrap_or_default().split_str(",").filter(|change| !change.starts_with(b"-"));
                    self.warnings.extend(added.flat_map(|change| backend.misspellings(b"", change)));
                    match cpu {
                        Some(cpu) if !backend.is_processor(cpu) => {
                            Some(format!("the unknown processor `{}`", cpu.as_bstr()))
                        }
                        _ => refused_processor(cpu.unwrap_or(default_cpu), features.unwrap_or(default_features)),
                    }
                });
                refused = what.clone().map(|what| (Verdict::Refused, what));
            }
            if let Some(refused) = refused {
                self.refused_sets.insert(id, refused);
            } else if set.has(AttrKind::AlignStack) && !settings.target.aligns_arguments() {
                // Honoured on a function, and not on a parameter.
                self.refused_sets.insert(id, (Verdict::Honoured, "the attribute `alignstack` on a parameter".into()));
            }
        }
        self.warnings.sort();
        self.warnings.dedup();
    }

    fn refused_attribute(&self, module: &Module, global: &Global) -> Option<String> {
        if self.refused_sets.is_empty() {
            return None;
        }
        let refused = |set| self.refused_sets.get(&set);
        let header = global.as_function()?;
        let list = module.attrs.list(header.attrs);
        let own = refused(list.function).filter(|(verdict, _)| match verdict {
            Verdict::Refused => header.has_body,
            verdict => *verdict == Verdict::RefusedToCallers,
        });
        let of_parameter = if header.has_body { list.params.iter().find_map(|&set| refused(set)) } else { None };
        own.or(of_parameter).map(|(_, what)| format!("a function with {what}"))
    }
}

/// What is refused in a body that was just read, and could not be seen in the skeleton.
pub fn body(module: &Module, f: &Function) -> Option<Problem> {
    if let Some(what) = refused_attachment(module, &f.notes.function_attachments, true) {
        return Some(refusal(Place::Global(f.id), what));
    }
    if !module.attrs.is_used(AttrKind::PresplitCoroutine)
        || !module.attrs.function(module.global(f.id).as_function()?.attrs).has(AttrKind::PresplitCoroutine)
    {
        return None;
    }
    opt::coroutine_fault(module, f).map(|(id, what)| refusal(Place::Inst(id), what))
}

/// What is refused among the attributes of calls, which are only known when the bodies have been read.
pub fn calls(module: &Module) -> Option<Problem> {
    let binds_callers = |attribute: &&Attribute| matches!(attribute, Attribute::String(key, value) if attributes::of_string(key, value) == Verdict::RefusedToCallers);
    let in_set = |set: &AttrSet| {
        set.iter().rev().take_while(|attribute| attribute.kind().is_none()).find(binds_callers).map(describe)
    };
    let what = module.attrs.sets().filter_map(|(_, set)| in_set(set)).min()?;
    Some(refusal(Place::Module, format!("a call with {what}")))
}

/// What is refused about a global, besides its attributes.
fn refused_property(module: &Module, global: &Global) -> Option<String> {
    match &global.kind {
        _ if global.partition.as_ref().is_some_and(|name| !name.is_empty()) => {
            Some("a global with a `partition`".into())
        }
        GlobalKind::Function(FunctionHeader { has_body: true, gc: Some(name), .. })
            if Collector::named(name).is_none() =>
        {
            Some(format!("a function with `gc \"{}\"`", name.as_bstr()))
        }
        GlobalKind::Variable(variable)
            if let Some(model) = variable.code_model
                && !matches!(model, CodeModel::Small | CodeModel::Large) =>
        {
            Some(format!("a variable with the `code_model` `{}`", model.keyword()))
        }
        GlobalKind::Variable(variable) if variable.sanitizer.contains(Sanitizer::MEMTAG) => {
            Some("a variable with `sanitize_memtag`".into())
        }
        _ => refused_attachment(module, &global.attachments, global.as_function().is_some()),
    }
}

fn refused_attachment(module: &Module, attachments: &[(MdKind, MdId)], is_on_function: bool) -> Option<String> {
    let &(kind, _) =
        attachments.iter().find(|&&(kind, _)| metadata::of_attachment(kind, is_on_function).is_refusal())?;
    let owner = if is_on_function { "a function" } else { "a variable" };
    Some(format!("{owner} with the metadata `!{}`", module.metadata.kind_name(kind)))
}

fn describe(attribute: &Attribute) -> String {
    match attribute {
        Attribute::String(key, value) if value.is_empty() => format!("the attribute `\"{key}\"`"),
        Attribute::String(key, value) => format!("the attribute `\"{key}\"=\"{value}\"`"),
        _ => format!("the attribute `{}`", attribute.kind().map_or("", AttrKind::name)),
    }
}

fn refusal(place: Place, what: String) -> Problem {
    Problem { message: format!("cannot compile {what}"), place, related: None }
}
