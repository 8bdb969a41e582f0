//! Makes the compiler's IR of a module, or of a part of one. Linear in what is exported.
//!
//! What the compiler's IR could not even say, such as the use of another function's value, is noted as a fault and replaced
//! with poison, so that IR can be printed at any stage of its building.

use std::convert::Infallible;

use ir::import::{Import, Known};
use ir::metadata::{DebugAssign, DebugOperand, Md, NamedMetadata, Node, NodeKind};
use ir::{
    BlockId, Constant, DebugLoc, DebugRecord, Function, Global, GlobalId, GlobalKind, Id, InstId, MAX_NESTING, MdId,
    MdKind, Module, Op, SyncScope, Type, Value,
};
use read::{Detail, Diagnostic, InMemory, Source};
use rustc_hash::FxHashMap;
use target::Triple;

use crate::{Context, ModuleId, Record};

type Always<T> = Result<T, Infallible>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Module(ModuleId),
    /// One global's definition. What it refers to is only declared.
    Global(GlobalId),
}

pub struct Exported {
    pub module: Module,
    pub bodies: Vec<Function>,
    pub origins: Origins,
    pub faults: Vec<Diagnostic>,
}

/// What in the context each part of an exported module was made from.
#[derive(Default)]
pub struct Origins {
    pub(crate) globals: Vec<GlobalId>,
    pub(crate) known: Known<Infallible>,
    /// What each parameter, block and instruction has become in its function.
    pub(crate) locals: FxHashMap<Value, Value>,
    /// Whether something stands in for the address of a block that was not exported.
    pub has_foreign_blocks: bool,
}

impl Exported {
    /// The skeleton, verified, and the source of the bodies, which verifies each as it is read.
    pub fn open(self) -> Result<(Module, InMemory<'static>), Vec<Diagnostic>> {
        self.check_skeleton()?;
        Ok((self.module, InMemory::new(self.bodies)))
    }

    fn check_skeleton(&self) -> Result<(), Vec<Diagnostic>> {
        if !self.faults.is_empty() {
            return Err(self.faults.clone());
        }
        ir::verify::module(&self.module).map_err(|problems| InMemory::new(&[]).explain(&self.module, None, problems))
    }

    pub fn verify(&self) -> Result<(), Vec<Diagnostic>> {
        self.check_skeleton()?;
        let (mut verifier, mut faults) = (ir::verify::Verifier::default(), Vec::new());
        for body in &self.bodies {
            if let Err(problems) = verifier.function(&self.module, body) {
                faults.extend(InMemory::new(&[]).explain(&self.module, Some(body), problems));
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(faults) }
    }
}

impl Context {
    /// `detail` says what is kept, and which data layout a module gets if it has none.
    pub fn export(&self, extent: Extent, detail: Detail) -> Exported {
        self.export_with(Some(extent), detail, |_| ()).0
    }

    /// Lets `more` export what is in no module, before the globals that are wanted are settled.
    pub(crate) fn export_with<T>(
        &self,
        extent: Option<Extent>,
        detail: Detail,
        more: impl FnOnce(&mut Exporter) -> T,
    ) -> (Exported, T) {
        let (home, mut module) = (extent.and_then(|extent| self.home_of(extent)), Module::default());
        if let Some(unit) = home.map(|home| &self.modules[home]) {
            (module.source_filename, module.triple) =
                (unit.source_filename.clone(), Triple::parse(unit.triple.clone()));
            module.types.set_data_layout(detail.data_layout((*unit.layout).clone(), &module.triple));
        }
        let (origins, numbers, faults, bodies, function, struct_depth) = Default::default();
        let mut exporter = Exporter {
            context: self,
            to: &module,
            extent,
            home,
            detail,
            origins,
            numbers,
            faults,
            bodies,
            function,
            struct_depth,
        };
        match extent {
            Some(Extent::Module(id)) => self.globals(id).for_each(|global| _ = exporter.number(global)),
            Some(Extent::Global(id)) => _ = exporter.number(id),
            None => {}
        }
        let mut globals = Vec::with_capacity(exporter.numbers.len());
        exporter.catch_up(&mut globals);
        let named = exporter.named_metadata();
        let result = more(&mut exporter);
        exporter.catch_up(&mut globals);

        let Exporter { origins, faults, bodies, .. } = exporter;
        let mut comdats = FxHashMap::default();
        for mut global in globals {
            global.comdat = global
                .comdat
                .map(|id| *comdats.entry(id).or_insert_with(|| module.comdats.add(self.comdats[id].clone())));
            module.add_global(global);
        }
        module.metadata.named = named;
        if let Some(Extent::Module(id)) = extent {
            module.assembly = self.modules[id].assembly.clone();
        }
        (Exported { module, bodies, origins, faults }, result)
    }

    pub fn home_of(&self, extent: Extent) -> Option<ModuleId> {
        match extent {
            Extent::Module(id) => Some(id),
            Extent::Global(id) => self.symbols[id].module,
        }
    }
}

pub(crate) struct Exporter<'m> {
    context: &'m Context,
    pub to: &'m Module,
    extent: Option<Extent>,
    home: Option<ModuleId>,
    detail: Detail,
    origins: Origins,
    numbers: FxHashMap<GlobalId, GlobalId>,
    faults: Vec<Diagnostic>,
    bodies: Vec<Function>,
    /// The function whose body is being exported.
    pub function: Option<GlobalId>,
    struct_depth: u32,
}

impl<'m> Import<'m> for Exporter<'m> {
    type Refusal = Infallible;

    fn source(&self) -> &'m Module {
        &self.context.store
    }

    fn destination(&self) -> &'m Module {
        self.to
    }

    fn known(&mut self) -> &mut Known<Infallible> {
        &mut self.origins.known
    }

    fn global(&mut self, id: GlobalId) -> Always<GlobalId> {
        Ok(self.number(id))
    }

    fn named_struct(&mut self, ty: Type) -> Type {
        let named = self.context.store.types.named_struct(ty).expect("it is a named struct");
        let copy = self.to.types.add_named_struct(named.name.clone());
        self.struct_depth += 1;
        match (named.body.get(), self.to.types.named_struct(copy)) {
            _ if self.struct_depth > MAX_NESTING => self.fault(format!("a type nests past the limit of {MAX_NESTING}")),
            (Some(body), Some(copy)) => _ = copy.body.set(self.struct_body(body)),
            _ => {}
        }
        self.struct_depth -= 1;
        copy
    }

    fn block_address(&mut self, function: GlobalId, block: BlockId) -> Always<Value> {
        let is_there = self.context.blocks[block].function == Some(function);
        if is_there && self.is_exported_whole(function) {
            self.number_blocks(function);
            let block = self.origins.locals[&block.into()].as_block().expect("a block stays one");
            return Ok(self.to.intern(Constant::BlockAddress(self.number(function), block)));
        }
        if !is_there {
            self.fault(format!(
                "a `blockaddress` names {}, which is not in its function",
                self.context.describe(block.into())
            ));
        }
        // It is some address in a function that is only declared here.
        self.origins.has_foreign_blocks = true;
        Ok(self.to.intern(Constant::NoCfi(self.number(function))))
    }

    fn scope_past_limit(&mut self) -> Always<SyncScope> {
        unreachable!("the context has no more scopes than a module has room for")
    }

    fn source_metadata(&self, id: MdId) -> &'m Md {
        self.context.nodes.get(id)
    }

    fn current(&self, id: MdId) -> MdId {
        self.context.nodes.current(id)
    }

    fn mentioned_value(&mut self, value: Value) -> Value {
        let is_foreign = |id: GlobalId| self.home.is_some() && self.context.symbols[id].module != self.home;
        if value.as_global().is_some_and(is_foreign) || !(value.is_constant() || self.is_own(value)) {
            return self.to.poison(self.ty(self.context.type_of(value)));
        }
        self.operand(value)
    }
}

impl Exporter<'_> {
    fn fault(&mut self, message: String) {
        let function = self.function.map(|id| self.context.store.global(id).name.to_string());
        self.faults.push(Diagnostic { function, ..Diagnostic::new(message) });
    }

    /// The id that a global gets. One that is new is exported by [`Self::catch_up`].
    fn number(&mut self, id: GlobalId) -> GlobalId {
        let next = GlobalId::new(self.origins.globals.len());
        let number = *self.numbers.entry(id).or_insert(next);
        if number == next {
            self.origins.globals.push(id);
            if self.context.symbols[id].module != self.home {
                self.fault(format!("{} is used here, but is not in this module", self.context.describe(id.into())));
            }
        }
        number
    }

    fn is_exported_whole(&self, id: GlobalId) -> bool {
        match self.extent {
            Some(Extent::Module(module)) => self.context.symbols[id].module == Some(module),
            extent => extent == Some(Extent::Global(id)),
        }
    }

    fn catch_up(&mut self, globals: &mut Vec<Global>) {
        while let Some(&id) = self.origins.globals.get(globals.len()) {
            let original = self.context.store.global(id);
            let mut global =
                if self.is_exported_whole(id) { original.clone() } else { original.declaration(&self.source().types) };
            global.attachments.retain(|&(kind, _)| self.detail.metadata.has(kind));
            let Ok(()) = self.header(&mut global);
            if let GlobalKind::Function(header) = &mut global.kind {
                header.has_body = self.is_exported_whole(id) && !self.context.is_declaration(id);
                if header.has_body {
                    let mut body = self.body(id, GlobalId::new(globals.len()), global.value_type);
                    body.notes.function_attachments = std::mem::take(&mut global.attachments);
                    self.bodies.push(body);
                }
            }
            globals.push(global);
        }
    }

    fn named_metadata(&mut self) -> Vec<NamedMetadata> {
        let (context, kept) = (self.context, self.detail.metadata);
        let lists = self.home.into_iter().flat_map(|home| context.named_lists.iter(context.modules[home].named_lists));
        let is_whole = matches!(self.extent, Some(Extent::Module(_)));
        let lists = lists.map(|id| &context.named_lists[id]);
        let lists =
            lists.filter(|list| if is_whole { kept.has_named(&list.name) } else { list.name == crate::module::FLAGS });
        let copy = |list: &crate::NamedList| NamedMetadata {
            name: list.name.clone(),
            operands: list.operands.iter().map(|&node| self.metadata(node)).collect(),
        };
        lists.map(copy).collect()
    }

    fn number_blocks(&mut self, function: GlobalId) {
        let blocks = self.context.blocks_of(function);
        if blocks.first.is_some_and(|entry| !self.origins.locals.contains_key(&entry.into())) {
            let numbered = self.context.blocks.iter(blocks).enumerate();
            self.origins
                .locals
                .extend(numbered.map(|(number, block)| (Value::from(block), Value::from(BlockId::new(number)))));
        }
    }

    fn body(&mut self, id: GlobalId, number: GlobalId, signature: Type) -> Function {
        let (context, mut body) = (self.context, Function::default());
        self.function = Some(id);
        let count = context.params(id).len() + context.insts_of(id).count();
        self.origins.locals.reserve(count + count / 2);
        self.number_blocks(id);
        let values = context.params(id).iter().copied().chain(context.insts_of(id)).enumerate();
        self.origins
            .locals
            .extend(values.map(|(number, value)| (Value::from(value), Value::from(InstId::new(number)))));

        body.make_room(count);
        body.reset(number, self.to.types.as_function(signature).map_or(&[], |signature| &signature.params));
        for (&param, copy) in context.params(id).iter().zip(body.params()) {
            self.name(&mut body, param, copy);
        }
        let mut operands = Vec::new();
        for block in context.blocks.iter(context.blocks_of(id)) {
            let copy = body.append_block();
            if self.detail.names {
                body.notes.set_block_name(copy, &context.blocks[block].name);
            }
            for inst in context.insts.iter(context.blocks[block].insts) {
                self.instruction(&mut body, copy, inst, &mut operands);
            }
        }
        self.function = None;
        body
    }

    fn name(&self, body: &mut Function, id: InstId, copy: InstId) {
        let name = &self.context.insts[id].name;
        if self.detail.names && !name.is_empty() {
            body.notes.set_name(copy, name);
        }
    }

    pub fn instruction(
        &mut self,
        body: &mut Function,
        block: BlockId,
        id: InstId,
        operands: &mut Vec<Value>,
    ) -> InstId {
        let (context, kept) = (self.context, self.detail.metadata);
        let inst = &context.insts[id];
        let Ok(mut op) = self.op(inst.op);
        if let (Op::Call(place) | Op::Invoke(place) | Op::CallBr(place), Some(site)) = (&mut op, &inst.site) {
            let (signature, attrs) = (self.ty(site.signature), self.attribute_list(site.attrs));
            *place = body.add_call_site(ir::CallSite { signature, attrs, ..(**site).clone() });
        }
        operands.clear();
        operands.extend(context.operands(id).map(|operand| self.operand(operand)));
        let copy = body.append(block, op, inst.flags, self.ty(inst.ty), operands);

        self.name(body, id, copy);
        for &(kind, node) in inst.attachments.iter().filter(|&&(kind, _)| kept.has(kind)) {
            let (kind, node) = self.attachment(kind, node);
            body.notes.attach(copy, kind, node);
        }
        if !kept.debug_info {
            return copy;
        }
        if let Some(location) = inst.location {
            match context.nodes.node(location).and_then(DebugLoc::from_node) {
                Some(at) => {
                    let (scope, inlined_at) = (self.metadata(at.scope), at.inlined_at.map(|call| self.metadata(call)));
                    body.notes.set_debug_loc(copy, Some(DebugLoc { scope, inlined_at, ..at }));
                }
                None => body.notes.attach(copy, MdKind::DBG, self.metadata(location)),
            }
        }
        if inst.records.first.is_some() {
            let records =
                context.records.iter(inst.records).map(|record| self.record(&context.records[record])).collect();
            body.notes.debug_records.insert(copy, records);
        }
        copy
    }

    /// Whether a value is one of the function that is being exported.
    fn is_own(&self, value: Value) -> bool {
        self.function.is_some() && self.context.function_of(value) == self.function
    }

    pub fn operand(&mut self, value: Value) -> Value {
        if value.is_constant() {
            if let Some(&Constant::Metadata(id)) = self.context.store.constant(value) {
                return self.to.intern(Constant::Metadata(self.place(id)));
            }
            let Ok(constant) = self.value(value);
            return constant;
        }
        if self.is_own(value) {
            return self.origins.locals[&value];
        }
        let place = if self.context.function_of(value).is_some() { "another function" } else { "no function" };
        self.fault(format!("{} is used here, but is in {place}", self.context.describe(value)));
        self.to.poison(self.ty(self.context.type_of(value)))
    }

    /// Metadata that may hold values of the function, and so must not be remembered for any other.
    pub fn place(&mut self, id: MdId) -> MdId {
        let metadata = match self.context.nodes.get(id) {
            &Md::Value(value) => Md::Value(self.mentioned_value(value)),
            Md::Node(list) if list.kind == NodeKind::ArgList => {
                let values = Vec::from_iter(list.references().map(|value| Some(self.place(value)).into()));
                Md::Node(Node::new(NodeKind::ArgList, false, &values))
            }
            _ => return self.metadata(id),
        };
        self.to.metadata.add(metadata)
    }

    pub fn record(&mut self, record: &Record) -> DebugRecord {
        let operand = |this: &mut Self, id| {
            DebugOperand::from_metadata(&this.to.metadata, this.place(id)).unwrap_or(DebugOperand::Empty)
        };
        DebugRecord {
            kind: record.kind,
            operand: record.place.map_or(DebugOperand::Empty, |[place, _]| operand(self, place)),
            variable: self.metadata(record.variable),
            expression: record.place.map(|[_, expression]| self.metadata(expression)),
            assign: record.assign.map(|[id, address, expression]| {
                let (id, address_expression) = (self.metadata(id), self.metadata(expression));
                Box::new(DebugAssign { id, address: operand(self, address), address_expression })
            }),
            location: self.metadata(record.location),
        }
    }
}
