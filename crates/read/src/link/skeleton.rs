//! Builds the skeleton of the linked module, once its symbols are resolved.

use bstr::{BStr, BString};
use ir::import::Import;
use ir::metadata::NamedMetadata;
use ir::verify::Place;
use ir::{Comdat, ComdatId, Global, GlobalId, GlobalKind, IdVec, Linkage, Module, UnnamedAddr, Value, Visibility};
use rustc_hash::FxHashMap;
use target::Triple;

use super::import::{Importer, Imports, Refusal};
use super::symbols::{Resolved, Role};
use super::{Opened, Symbol, flags};
use crate::Diagnostic;

/// A few bytes of input can declare an array of zeros of any length, and joining two spells them out.
const MOST_APPENDED: u64 = 1 << 24;

/// The field of a constructor or destructor that names the global which it is run for.
const ASSOCIATED_DATA: u64 = 2;

pub type Result<T> = std::result::Result<T, Box<Diagnostic>>;

/// An empty module with the triple and the data layout of the inputs. One that states none agrees with any.
pub fn for_target_of(inputs: &[Opened]) -> Result<Module> {
    let mut module = Module::default();
    let mismatch = |what: &str, [first, second]: [&Opened; 2], text: fn(&Module) -> &BStr| {
        let (expected, found) = (text(&first.module), text(&second.module));
        let message = format!("{} has the {what} {found:?}, but {} has {expected:?}", second.name, first.name);
        Err(second.diagnostic(Place::Module, message).into())
    };

    let mut with_triple = inputs.iter().filter(|input| !input.module.triple.text().is_empty());
    if let Some(first) = with_triple.next() {
        module.triple = first.module.triple.clone();
        if let Some(other) = with_triple.find(|other| !is_same_target(&module.triple, &other.module.triple)) {
            return mismatch("target", [first, other], |module| module.triple.text());
        }
    }

    let mut with_layout = inputs.iter().filter(|input| !layout_text(&input.module).is_empty());
    if let Some(first) = with_layout.next() {
        module.types.set_data_layout(first.module.types.data_layout().clone());
        if let Some(other) = with_layout.find(|other| layout_text(&other.module) != layout_text(&module)) {
            return mismatch("data layout", [first, other], layout_text);
        }
    }
    Ok(module)
}

/// Front ends spell one target differently, above all its vendor.
fn is_same_target(a: &Triple, b: &Triple) -> bool {
    a.text() == b.text() || matches!((a.target(), b.target()), (Ok(a), Ok(b)) if a == b)
}

fn layout_text(module: &Module) -> &BStr {
    module.types.data_layout().text.as_ref()
}

pub fn fill(
    module: &mut Module,
    inputs: &[Opened],
    globals: &IdVec<GlobalId, Resolved>,
    imports: &Imports,
    warnings: &mut Vec<Diagnostic>,
) -> Result<()> {
    // Their ids are then those that resolution gave them.
    for Resolved { origin, .. } in globals.iter() {
        module.reserve_global(inputs[origin.input].module.global(origin.id).address_space);
    }
    module.source_filename = inputs.first().map(|first| first.module.source_filename.clone()).unwrap_or_default();
    for input in inputs {
        // Each input's assembly starts in the section of code, wherever the last has ended.
        if !module.assembly.is_empty() && !input.module.assembly.is_empty() {
            module.assembly.extend_from_slice(b".text\n");
        }
        module.assembly.extend_from_slice(&input.module.assembly);
        let mut importer = imports.importer(input, module);
        // Structs are named and printed in the order of their import, which therefore cannot wait for the bodies.
        for (ty, _) in input.module.types.named_structs() {
            importer.ty(ty);
        }
        importer.known.named_in_assembly = renamed_and_used(&importer);
    }
    let mut skeleton = Skeleton { module, inputs, imports, comdats: FxHashMap::default() };
    // A section that is walked from its start to its end has its members in the order of the inputs that define them.
    let mut order = Vec::from_iter(globals.ids());
    order.sort_by_key(|&id| {
        let origin = globals[id].origin;
        skeleton.source(origin).section.as_ref().map(|_| origin.input)
    });
    for id in order {
        let global = skeleton.global(&globals[id])?;
        skeleton.module.define_global(id, global);
    }
    skeleton.named_metadata(warnings)
}

fn renamed_and_used(importer: &Importer) -> FxHashMap<BString, GlobalId> {
    let module = importer.from;
    let named = module.listed_as_used().map(|id| (module.global(id).name.clone(), id));
    named.filter(|(name, _)| importer.bindings.renamed.contains_key(name)).collect()
}

struct Skeleton<'s, 'a> {
    module: &'s mut Module,
    inputs: &'s [Opened<'a>],
    imports: &'s Imports,
    comdats: FxHashMap<&'s BStr, ComdatId>,
}

impl<'s> Skeleton<'s, '_> {
    fn source(&self, symbol: Symbol) -> &'s Global {
        self.inputs[symbol.input].module.global(symbol.id)
    }

    fn importer(&self, symbol: Symbol) -> Importer<'_> {
        self.imports.importer(&self.inputs[symbol.input], self.module)
    }

    fn error(&self, symbol: Symbol, message: String) -> Box<Diagnostic> {
        self.inputs[symbol.input].diagnostic(Place::Global(symbol.id), message).into()
    }

    fn refused(&self, symbol: Symbol, refusal: Refusal) -> Box<Diagnostic> {
        refusal.diagnostic(&self.inputs[symbol.input], Place::Global(symbol.id)).into()
    }

    fn global(&mut self, resolved: &Resolved) -> Result<Global> {
        let origin = resolved.origin;
        let mut global = Global { name: resolved.name.clone(), ..self.source(origin).clone() };
        match resolved.role {
            Role::Winner => {}
            Role::Declaration => {
                let types = &self.inputs[origin.input].module.types;
                global.make_declaration(types.as_function(global.value_type).is_some());
            }
            Role::LocalCopy => {
                (global.linkage, global.visibility) = (Linkage::Internal, Visibility::Default);
                (global.dll_storage, global.comdat) = (None, None);
            }
        }
        let is_appending = global.linkage == Linkage::Appending;
        if is_appending && let GlobalKind::Variable(variable) = &mut global.kind {
            variable.initializer = None;
        }
        self.importer(origin).header(&mut global).map_err(|refusal| self.refused(origin, refusal))?;
        if is_appending && let GlobalKind::Variable(variable) = &mut global.kind {
            let array = self.join(resolved)?;
            (variable.initializer, global.value_type) = (Some(array), self.module.type_of(array));
        }
        global.comdat = global.comdat.map(|id| self.comdat(&self.inputs[origin.input].module.comdats[id]));
        for &symbol in resolved.symbols.iter().filter(|&&symbol| symbol != origin) {
            self.merge(&mut global, symbol)?;
        }
        Ok(global)
    }

    fn comdat(&mut self, comdat: &'s Comdat) -> ComdatId {
        *self.comdats.entry(comdat.name.as_ref()).or_insert_with(|| self.module.comdats.add(comdat.clone()))
    }

    /// Takes account of what a symbol that has lost asks for, and of what it does not promise.
    fn merge(&self, global: &mut Global, symbol: Symbol) -> Result<()> {
        let other = self.source(symbol);
        let is_intrinsic = other.as_function().is_some_and(|header| header.intrinsic.is_some());
        if is_intrinsic && self.importer(symbol).ty(other.value_type) != global.value_type {
            return Err(
                self.error(symbol, format!("the intrinsic `@{}` has another type in another input", other.name))
            );
        }
        global.visibility = match (global.visibility, other.visibility) {
            (Visibility::Hidden, _) | (_, Visibility::Hidden) => Visibility::Hidden,
            (Visibility::Protected, _) | (_, Visibility::Protected) => Visibility::Protected,
            (Visibility::Default, Visibility::Default) => Visibility::Default,
        };
        global.unnamed_addr = match (global.unnamed_addr, other.unnamed_addr) {
            (Some(UnnamedAddr::Global), weaker) | (weaker, Some(UnnamedAddr::Global)) => weaker,
            (Some(UnnamedAddr::Local), Some(UnnamedAddr::Local)) => Some(UnnamedAddr::Local),
            (None, _) | (_, None) => None,
        };
        // A weak definition has to be emitted, even if it went with its comdat and one that need not be has won.
        if matches!(other.linkage, Linkage::Weak | Linkage::WeakOdr) {
            global.linkage = match global.linkage {
                Linkage::LinkOnce => Linkage::Weak,
                Linkage::LinkOnceOdr => Linkage::WeakOdr,
                linkage => linkage,
            };
        }
        if other.linkage == Linkage::Common && global.as_variable().is_some() {
            let wanted = other.align.unwrap_or(self.inputs[symbol.input].module.types.align_of(other.value_type));
            if wanted > global.align.unwrap_or(self.module.types.align_of(global.value_type)) {
                global.align = Some(wanted);
            }
        }
        if global.is_declaration() {
            global.dso_local &= other.dso_local;
            if let GlobalKind::Variable(variable) = &mut global.kind {
                variable.constant &= other.as_variable().is_some_and(|other| other.constant);
            }
        }
        Ok(())
    }

    /// The elements of every appending array of one name, as one array.
    fn join(&self, resolved: &Resolved) -> Result<Value> {
        let shape = |symbol| {
            let global = self.source(symbol);
            let element = self.module.types.element(self.importer(symbol).ty(global.value_type), 0);
            (element, global.as_variable().map(|variable| variable.constant), &global.section)
        };
        let (name, expected) = (&resolved.name, shape(resolved.origin));
        let mut elements = Vec::new();
        for &symbol in &resolved.symbols {
            let Some(array) = self.source(symbol).as_variable().and_then(|it| it.initializer) else { continue };
            let input = &self.inputs[symbol.input];
            if shape(symbol) != expected {
                let (first, second) = (self.inputs[resolved.origin.input].name, input.name);
                let message =
                    format!("`@{name}` differs in its type of element, `constant` or section: {first} and {second}");
                return Err(self.error(symbol, message));
            }
            let count = input.module.types.element_count(input.module.type_of(array)).unwrap_or(0);
            if count > MOST_APPENDED - elements.len() as u64 {
                return Err(self.error(symbol, format!("`@{name}` is past the limit of {MOST_APPENDED} elements")));
            }
            let mut importer = self.importer(symbol);
            for index in 0..count {
                let Some(element) = input.module.element(array, index) else {
                    return Err(self.error(symbol, format!("`@{name}` cannot be joined, as it is no list of elements")));
                };
                if is_wanted(&importer, name, element) {
                    elements.push(importer.value(element).map_err(|refusal| self.refused(symbol, refusal))?);
                }
            }
        }
        let element = expected.0.expect("the verifier has seen an array");
        Ok(self.module.aggregate(self.module.types.array(elements.len() as u64, element), &elements))
    }

    /// Joins the lists of one name, but for the module flags, which are merged.
    fn named_metadata(&mut self, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        const FLAGS: &str = "llvm.module.flags";
        let (mut lists, mut positions, mut flags) = (Vec::new(), FxHashMap::default(), Vec::new());
        for input in self.inputs {
            let mut importer = self.imports.importer(input, self.module);
            for NamedMetadata { name, operands } in &input.module.metadata.named {
                let position = *positions.entry(name).or_insert(lists.len());
                if position == lists.len() {
                    lists.push(NamedMetadata { name: name.clone(), operands: Vec::new() });
                }
                let nodes = operands.iter().map(|&node| importer.metadata(node));
                if name == FLAGS {
                    flags.extend(nodes.map(|node| (input.number, node)));
                } else {
                    lists[position].operands.extend(nodes);
                }
            }
        }
        if let Some(list) = lists.iter_mut().find(|list| list.name == FLAGS) {
            let names = Vec::from_iter(self.inputs.iter().map(|input| input.name));
            list.operands = flags::merge_flags(self.module, &flags, &names, warnings)?;
        }
        self.module.metadata.named = lists;
        Ok(())
    }
}

/// Whether an element of an appending array still has a purpose.
fn is_wanted(importer: &Importer, array: &[u8], element: Value) -> bool {
    if let b"llvm.global_ctors" | b"llvm.global_dtors" = array {
        // The input that supplies the data brings its own entry.
        let data = importer.from.element(element, ASSOCIATED_DATA).and_then(Value::as_global);
        return data.is_none_or(|data| importer.bindings.supplied[data].is_some());
    }
    let is_discarded = element.as_global().is_some_and(|id| importer.bindings.uses[id].is_none());
    !(is_discarded && Module::USED_LISTS.contains(&array))
}
