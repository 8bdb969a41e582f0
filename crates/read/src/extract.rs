//! Makes a module of one function of another. All that it refers to is only declared, so the time is linear in the function.

use ir::import::{Import, Known};
use ir::metadata::{Key, NamedMetadata, Node};
use ir::view::Call;
use ir::{
    AttrKind, BlockId, Constant, Function, Global, GlobalId, GlobalKind, Id, Linkage, Module, SyncScope, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::{Diagnostic, InMemory, Scratch, Source};

/// How far from the function its callees are brought along, and how many of them.
const CALL_DEPTH: u32 = 2;
const MOST_CALLEES: usize = 32;

/// What else gets a definition, as `available_externally`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    /// The functions that have to be inlined.
    Required,
    /// Also the nearest callees and the constant tables, for the optimiser. Calls of the function itself are then direct.
    Useful,
}

/// The definition is called `name`, and the function's own name stays a declaration. Every global of `module` has a name.
pub fn extract(
    module: &Module,
    source: &dyn Source,
    id: GlobalId,
    name: &[u8],
    company: Company,
) -> Result<(Module, InMemory<'static>), Vec<Diagnostic>> {
    let mut part = Module::default();
    (part.source_filename, part.triple) = (module.source_filename.clone(), module.triple.clone());
    part.types.set_data_layout(module.types.data_layout().clone());
    let (known, numbers) = Default::default();
    let mut extractor =
        Extractor { from: module, to: &part, root: id, known, numbers, wanted: vec![(id, 0)], depth: 0 };
    extractor.forget_lists_of_units();

    let (mut globals, mut bodies, mut scratch) = (Vec::new(), Vec::new(), Scratch::default());
    let named = extractor.named_metadata();
    while let Some(&(original, depth)) = extractor.wanted.get(globals.len()) {
        let (number, whole) = (GlobalId::new(globals.len()), module.global(original));
        let mut global = match depth {
            0 => Global { name: name.into(), linkage: Linkage::External, comdat: None, ..whole.clone() },
            _ if extractor.brings_along(original, depth, company, bodies.len()) => {
                Global { linkage: Linkage::AvailableExternally, comdat: None, section: None, ..whole.clone() }
            }
            _ => whole.declaration(&module.types),
        };
        extractor.depth = depth;
        let refused = |why: &str| vec![Diagnostic { function: Some(whole.name.to_string()), ..Diagnostic::new(why) }];
        extractor.header(&mut global).map_err(refused)?;
        if global.has_body() {
            let mut body = Function::default();
            source.read(module, original, &mut scratch, &mut body)?;
            extractor.body(&mut body).map_err(refused)?;
            body.id = number;
            if let (Company::Useful, Some(&declared)) = (company, extractor.numbers.get(&id)) {
                call_directly(&mut body, declared);
            }
            bodies.push(body);
        }
        globals.push(global);
    }
    for global in globals {
        part.add_global(global);
    }
    part.metadata.named = named;
    Ok((part, InMemory::new(bodies)))
}

fn call_directly(body: &mut Function, declared: GlobalId) {
    for call in body.find_all(|op| op.call().is_some()) {
        if body.callee(call) == Some(declared) {
            body.operands_mut(call)[Call::CALLEE] = GlobalId::new(0).into();
        }
    }
}

struct Extractor<'m> {
    from: &'m Module,
    to: &'m Module,
    root: GlobalId,
    known: Known<&'static str>,
    numbers: FxHashMap<GlobalId, GlobalId>,
    /// By their numbers, each with how many references lead to it. The first is the definition.
    wanted: Vec<(GlobalId, u32)>,
    depth: u32,
}

impl Extractor<'_> {
    fn brings_along(&self, id: GlobalId, depth: u32, company: Company, bodies_so_far: usize) -> bool {
        let (module, global) = (self.from, self.from.global(id));
        if id == self.root || module.is_replaceable(id) {
            return false;
        }
        match &global.kind {
            GlobalKind::Function(header) if header.has_body => {
                let attrs = module.attrs.function(header.attrs);
                let is_near = depth <= CALL_DEPTH && bodies_so_far <= MOST_CALLEES && !attrs.has(AttrKind::NoInline);
                let is_wanted = attrs.has(AttrKind::AlwaysInline) || (company == Company::Useful && is_near);
                is_wanted && !attrs.has(AttrKind::PresplitCoroutine)
            }
            GlobalKind::Variable(variable) if variable.constant && company == Company::Useful => variable
                .initializer
                .is_some_and(|value| value.as_global().is_none() && module.constant_operands(value).next().is_none()),
            _ => false,
        }
    }

    /// A compile unit lists the variables and the types of the whole module.
    fn forget_lists_of_units(&mut self) {
        let (table, empty) = (&self.from.metadata, self.to.metadata.add_node(Node::tuple([])));
        for unit in table.named("llvm.dbg.cu").iter().filter_map(|&unit| table.node(unit)) {
            let lists = [Key::enums, Key::retainedTypes, Key::globals, Key::imports, Key::macros]
                .map(|key| unit.field(key).id());
            self.known.metadata.extend(lists.into_iter().flatten().map(|list| (list, empty)));
        }
    }

    fn named_metadata(&mut self) -> Vec<NamedMetadata> {
        let lists = self
            .from
            .metadata
            .named
            .iter()
            .filter(|list| list.name == "llvm.module.flags" || list.name == "llvm.dbg.cu");
        let copy = |list: &NamedMetadata| NamedMetadata {
            name: list.name.clone(),
            operands: list.operands.iter().map(|&node| self.metadata(node)).collect(),
        };
        lists.map(copy).collect()
    }
}

impl<'m> Import<'m> for Extractor<'m> {
    type Refusal = &'static str;

    fn source(&self) -> &'m Module {
        self.from
    }

    fn destination(&self) -> &'m Module {
        self.to
    }

    fn known(&mut self) -> &mut Known<&'static str> {
        &mut self.known
    }

    fn global(&mut self, id: GlobalId) -> Result<GlobalId, &'static str> {
        Ok(*self.numbers.entry(id).or_insert_with(|| {
            self.wanted.push((id, self.depth + 1));
            GlobalId::new(self.wanted.len() - 1)
        }))
    }

    fn named_struct(&mut self, ty: Type) -> Type {
        let named = self.from.types.named_struct(ty).expect("it is a named struct");
        let body = named.body.get().map(|body| self.struct_body(body));
        self.to.types.add_struct_with(named.name.clone(), body)
    }

    /// Only a function's own jumps can use the address of one of its blocks.
    fn block_address(&mut self, function: GlobalId, block: BlockId) -> Result<Value, &'static str> {
        let number = if function == self.root { Some(GlobalId::new(0)) } else { self.numbers.get(&function).copied() };
        let number = number.ok_or("a function that is compiled apart cannot take the address of another's block")?;
        Ok(self.to.intern(Constant::BlockAddress(number, block)))
    }

    fn scope_past_limit(&mut self) -> Result<SyncScope, &'static str> {
        Err("sync scopes are past the limit of 65536")
    }
}
