//! Takes in the compiler's IR: a module that has been read, or what the optimiser has made of an exported one.
//!
//! Whatever the optimiser has kept keeps its id. Globals are known by their numbers. Blocks and instructions are known by
//! names that stand for their ids, since a name is what the optimiser takes along when it moves or replaces a value.

use std::convert::Infallible;

use bstr::BString;
use ir::import::{Import, Known};
use ir::metadata::{DebugOperand, Field, Md, Node, NodeKind};
use ir::{
    BlockId, CallSite, Constant, DebugRecord, Flags, Function, GlobalId, GlobalKind, Id, IdVec, InstId, MdId, Module,
    Op, SyncScope, Type, Value,
};
use read::Detail;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::types::Structs;
use crate::{Context, Exported, Extent, ModuleId, Nodes, Origins, Position, Record, Result, User};

type Always<T> = std::result::Result<T, Infallible>;

impl Context {
    /// Makes a new module of one that has been read and verified.
    pub fn import(&mut self, name: &[u8], module: &Module, bodies: &[Function]) -> Result<ModuleId> {
        self.import_with(name, module, bodies, Known::default())
    }

    /// A copy with distinct metadata of its own.
    pub fn clone_module(&mut self, id: ModuleId) -> Result<ModuleId> {
        let exported = self.export(Extent::Module(id), Detail { default_layout: None, ..Detail::ALL });
        if let Some(fault) = exported.faults.first() {
            return Err(crate::Misuse::new(fault));
        }
        let mut known = inverse(&exported.origins);
        known.metadata.clear();
        let copy = self.import_with(&self.modules[id].name.clone(), &exported.module, &exported.bodies, known)?;
        self.modules[copy].layout = self.modules[id].layout.clone();
        Ok(copy)
    }

    fn import_with(
        &mut self,
        name: &[u8],
        module: &Module,
        bodies: &[Function],
        known: Known<Infallible>,
    ) -> Result<ModuleId> {
        let has_room = module.sync_scopes().all(|scope| self.store.sync_scope(module.sync_scope_name(scope)).is_some());
        require!(has_room, "sync scopes are past the limit of 65536");
        let id = self.add_module(name);
        let unit = &mut self.modules[id];
        (unit.triple, *unit.layout) = (module.triple.text().into(), module.types.data_layout().clone());
        unit.assembly = module.assembly.clone();
        if !module.source_filename.is_empty() {
            unit.source_filename = module.source_filename.clone();
        }
        let mut intake = Intake::new(self, id, module, known);
        intake.globals = (0..module.global_capacity()).map(|_| None).collect();
        intake.take(&Vec::from_iter(module.globals()), bodies);
        intake.named_metadata();
        Ok(id)
    }

    /// Puts what the optimiser has made of an export in the place of the original. The export has been [`Exported::tag`]ged.
    pub fn update(&mut self, extent: Extent, module: &Module, bodies: &[Function], origins: &Origins) {
        let Some(home) = self.home_of(extent) else { return };
        let kept = FxHashSet::from_iter(module.globals());
        let (mut globals, mut gone) = (vec![None; module.global_capacity()], Vec::new());
        for (number, &id) in origins.globals.iter().enumerate() {
            if kept.contains(&GlobalId::new(number)) {
                globals[number] = Some(id);
            } else if extent == Extent::Module(home) {
                self.remove_global(id);
                gone.push(id);
            }
        }
        let (mut changed, mut displaced) = (Vec::new(), Vec::new());
        for number in module.globals() {
            let global = module.global(number);
            match globals[number.index()] {
                Some(id) if extent != Extent::Module(home) && extent != Extent::Global(id) => {}
                // A pass has declared a name that the module has already, outside of the part that was exported.
                None if global.is_declaration()
                    && extent != Extent::Module(home)
                    && let Some(id) = self.modules[home].find_global(&global.name) =>
                {
                    if self.store.global(id).linkage.is_local() {
                        self.release_name(id.into());
                        displaced.push(id);
                        changed.push(number);
                    } else {
                        globals[number.index()] = Some(id);
                    }
                }
                _ => changed.push(number),
            }
        }
        let mut intake = Intake::new(self, home, module, inverse(origins));
        (intake.globals, intake.has_tags) = (globals, true);
        intake.take(&changed, bodies);
        self.erase_globals(&gone);
        for local in displaced {
            self.claim_name(local.into());
        }
    }

    /// Takes in metadata that was made of exported metadata.
    pub(crate) fn import_metadata(
        &mut self,
        home: ModuleId,
        module: &Module,
        origins: &Origins,
        nodes: &[MdId],
    ) -> Vec<MdId> {
        let mut intake = Intake::new(self, home, module, inverse(origins));
        intake.globals = origins.globals.iter().copied().map(Some).collect();
        let imported = nodes.iter().map(|&node| intake.importer().metadata(node)).collect();
        self.watch_wrapped_values();
        imported
    }
}

impl Exported {
    /// Keeps the optimiser from taking too much for granted about the rest of the module, of which `function` was exported
    /// alone. The result would not pass the verifier.
    pub fn isolate(&mut self, context: &Context, function: GlobalId) {
        for (number, &id) in self.origins.globals.iter().enumerate().filter(|&(_, &id)| id != function) {
            let (number, original) = (GlobalId::new(number), context.store.global(id));
            if let GlobalKind::Alias(_) = original.kind {
                // A weak alias may stand for anything.
                let nothing = self.module.zero(Type::ptr(original.address_space));
                let alias = self.module.global_mut(number);
                (alias.kind, alias.linkage) = (GlobalKind::Alias(nothing), ir::Linkage::Weak);
            } else if original.linkage.is_local() {
                // Whatever its name, it is no part of a library.
                self.module.rename_global(number, BString::default());
            }
        }
        for (block, number) in context.blocks.iter(context.blocks_of(function)).zip(0..) {
            let is_address = |id| matches!(context.uses[id].user, User::Value(user) if user.is_constant());
            if context.uses.iter(context.uses_of(block.into())).any(is_address) {
                self.module.intern(Constant::BlockAddress(GlobalId::new(0), BlockId::new(number)));
            }
        }
    }

    /// Names each block and instruction after its id in the context.
    pub fn tag(&mut self, context: &Context) {
        for body in &mut self.bodies {
            let function = self.origins.globals[body.id.index()];
            let tag = |value: Value| format!("{:x}", value.bits());
            for (block, number) in context.blocks.iter(context.blocks_of(function)).zip(0..) {
                body.notes.set_block_name(BlockId::new(number), tag(block.into()).as_bytes());
            }
            for (id, number) in context.params(function).iter().copied().chain(context.insts_of(function)).zip(0..) {
                body.notes.set_name(InstId::new(number), tag(id.into()).as_bytes());
            }
        }
    }
}

fn inverse(origins: &Origins) -> Known<Infallible> {
    let mut known = Known::default();
    known.types.extend(origins.known.types.iter().map(|(&own, &exported)| (exported, own)));
    // Of several that have become one, the first stands for them all.
    for (&own, &exported) in &origins.known.metadata {
        let first = known.metadata.entry(exported).or_insert(own);
        *first = std::cmp::min_by_key(*first, own, |id| id.index());
    }
    known
}

struct Intake<'c> {
    context: &'c mut Context,
    home: ModuleId,
    from: &'c Module,
    known: Known<Infallible>,
    /// What each global has become, by its number.
    globals: Vec<Option<GlobalId>>,
    blocks: FxHashMap<(GlobalId, BlockId), BlockId>,
    has_tags: bool,
    /// The blocks and instructions of the old bodies that have not been taken up again.
    spare: FxHashSet<Value>,
    /// What each parameter and instruction of the present body has become.
    locals: IdVec<InstId, Option<InstId>>,
}

impl<'c> Intake<'c> {
    fn new(context: &'c mut Context, home: ModuleId, from: &'c Module, known: Known<Infallible>) -> Self {
        let (globals, blocks, has_tags, spare, locals) = Default::default();
        Self { context, home, from, known, globals, blocks, has_tags, spare, locals }
    }

    fn importer(&mut self) -> Importer<'_> {
        let Context { store, nodes, structs, .. } = self.context;
        Importer {
            from: self.from,
            store,
            nodes,
            structs,
            known: &mut self.known,
            globals: &self.globals,
            blocks: &self.blocks,
        }
    }

    /// Defines these globals anew.
    fn take(&mut self, numbers: &[GlobalId], bodies: &[Function]) {
        let (mut old, mut places) = (Vec::new(), Vec::new());
        for &number in numbers {
            let id = *self.globals[number.index()].get_or_insert_with(|| self.context.reserve_symbol());
            old.extend(self.dismantle(id));
            places.push(id);
        }
        self.spare.extend(&old);
        let bodies = Vec::from_iter(
            bodies
                .iter()
                .filter(|body| self.globals[body.id.index()].is_some() && self.from.global(body.id).has_body()),
        );
        for body in &bodies {
            self.create_blocks(body);
        }
        // A global that stays keeps its place, unless its name or its kind has changed.
        let mut records = Vec::new();
        for (&number, &id) in numbers.iter().zip(&places) {
            let mut global = self.from.global(number).clone();
            let Ok(()) = self.importer().header(&mut global);
            global.comdat = global.comdat.map(|comdat| {
                let own = self.context.comdat(self.home, &self.from.comdats[comdat].name);
                self.context.comdats[own].kind = self.from.comdats[comdat].kind;
                own
            });
            let before = self.context.store.global(id);
            if before.name != global.name || crate::Definition::of(before) != crate::Definition::of(&global) {
                self.context.remove_global(id);
            }
            if let GlobalKind::Function(header) = &mut global.kind {
                header.has_body = false;
            }
            records.push(global);
        }
        for (id, global) in places.into_iter().zip(records) {
            self.context.define(id, global);
            if self.context.symbols[id].module.is_none() {
                self.context.insert_global(id, self.home);
            }
        }
        for body in bodies {
            self.body(body);
        }
        self.context.watch_wrapped_values();
        for value in old.into_iter().filter(|value| self.spare.contains(value)) {
            match (value.as_local(), value.as_block()) {
                (Some(id), _) => self.context.free_inst(id),
                (_, Some(block)) => self.context.free_block(block),
                _ => {}
            }
        }
    }

    /// Takes a function's body apart, and gives the pieces.
    fn dismantle(&mut self, function: GlobalId) -> Vec<Value> {
        let (context, mut pieces) = (&mut *self.context, Vec::new());
        context.drop_references_of_body(function);
        while let Some(block) = context.blocks_of(function).first {
            while let Some(id) = context.blocks[block].insts.first {
                let records = std::mem::take(&mut context.insts[id].records);
                context.free_records(records);
                context.remove_inst(id);
                pieces.push(id.into());
            }
            context.remove_block(block);
            pieces.push(block.into());
        }
        pieces
    }

    /// The old block or instruction that a name stands for, if nothing else has taken it up.
    fn reclaim(&mut self, name: &[u8], fits: impl Fn(&Context, Value) -> bool) -> Option<Value> {
        let value = Value::from_bits(u32::from_str_radix(str::from_utf8(name).ok()?, 16).ok()?);
        let is_free = self.has_tags && self.spare.contains(&value) && fits(self.context, value);
        if is_free { self.spare.take(&value) } else { None }
    }

    fn name(&self, name: &[u8]) -> BString {
        if self.has_tags || self.context.discards_names { BString::default() } else { name.into() }
    }

    fn create_blocks(&mut self, body: &Function) {
        for &block in &body.block_order {
            let name = body.notes.block_name(block);
            let own = self.reclaim(name, |_, value| value.as_block().is_some()).and_then(Value::as_block);
            let own = own.unwrap_or_else(|| self.context.create_block(&self.name(name)));
            self.blocks.insert((body.id, block), own);
        }
    }

    fn body(&mut self, body: &Function) {
        let function = self.globals[body.id.index()].expect("only the bodies of known globals are taken");
        for &(kind, node) in &body.notes.function_attachments {
            let attachment = self.importer().attachment(kind, node);
            self.context.store.global_mut(function).attachments.push(attachment);
        }
        self.locals.reset(body.inst_capacity(), None);
        for (param, own) in body.params().zip(self.context.params(function).to_vec()) {
            self.locals[param] = Some(own);
            if !self.has_tags {
                self.context.rename(own.into(), self.name(body.notes.name(param)));
            }
        }
        for &block in &body.block_order {
            let own = self.blocks[&(body.id, block)];
            self.context.place_block(own, function, None);
            for id in body.insts(block) {
                let inst = self.create_inst(body, id);
                self.context.link_inst(inst, Position::at_end(own));
                self.locals[id] = Some(inst);
            }
        }
        for id in body.all_insts() {
            self.complete_inst(body, id);
        }
    }

    fn create_inst(&mut self, body: &Function, id: InstId) -> InstId {
        let (Ok(op), ty, name) =
            (self.importer().op(body[id].op), self.importer().ty(body[id].ty), body.notes.name(id));
        let fits = |context: &Context, value: Value| value.as_local().is_some() && context.type_of(value) == ty;
        let own = self.reclaim(name, fits).and_then(Value::as_local).unwrap_or_else(|| {
            let own = self.context.create_inst(Op::Unreachable, Flags::empty(), ty, &[]);
            self.context.insts[own].name = self.name(name);
            own
        });
        let site = op.call().map(|site| {
            let (site, mut importer) = (body.call_site(site), self.importer());
            Box::new(CallSite {
                signature: importer.ty(site.signature),
                attrs: importer.attribute_list(site.attrs),
                ..site.clone()
            })
        });
        // The optimiser's own flags have no spelling, and so cannot be seen or kept up here.
        let spelled = ir::spelling::flags_of(op).iter().fold(0, |bits, &(_, flag)| bits | flag as u16);
        let inst = &mut self.context.insts[own];
        (inst.op, inst.flags, inst.site) = (op, body[id].flags & Flags::from_bits_retain(spelled), site);
        (inst.location, inst.attachments) = (None, Vec::new());
        own
    }

    /// Gives an instruction all that may refer to a later one.
    fn complete_inst(&mut self, body: &Function, id: InstId) {
        let own = self.locals[id].expect("it has been created");
        for &operand in body.operands(id) {
            let operand = self.operand(body, operand);
            self.context.push_operands(own, &[operand]);
        }
        if let Some(at) = body.notes.debug_loc(id) {
            let mut importer = self.importer();
            let (scope, inlined_at) = (importer.metadata(at.scope), at.inlined_at.map(|call| importer.metadata(call)));
            self.context.insts[own].location =
                Some(self.context.nodes.add(Md::Node(ir::DebugLoc { scope, inlined_at, ..at }.to_node())));
        }
        for (kind, node) in body.notes.attachments(id) {
            let (kind, node) = self.importer().attachment(kind, node);
            self.context.insts[own].attach(kind, Some(node));
        }
        let block = self.context.insts[own].block().expect("it has been placed");
        for record in body.notes.debug_records.get(&id).into_iter().flatten() {
            let record = self.record(body, record, block);
            self.context.link_record(record, Position { next: Some(own), ..Position::at_end(block) });
        }
    }

    fn operand(&mut self, body: &Function, value: Value) -> Value {
        if let Some(id) = value.as_local() {
            // Only a debug record mentions an instruction that has been removed.
            let ty = self.importer().ty(body[id].ty);
            return self.locals[id].map_or_else(|| self.context.store.poison(ty), Value::from);
        }
        if let Some(block) = value.as_block() {
            return self.blocks[&(body.id, block)].into();
        }
        if let Some(&Constant::Metadata(id)) = self.from.constant(value)
            && let Some(place) = DebugOperand::from_metadata(&self.from.metadata, id)
            && place != DebugOperand::Empty
        {
            let place = self.place(body, &place);
            return self.context.metadata_as_value(place);
        }
        self.importer().mentioned_value(value)
    }

    fn place(&mut self, body: &Function, place: &DebugOperand) -> MdId {
        let wrapped = Vec::from_iter(place.values().iter().map(|&value| {
            let value = self.operand(body, value);
            self.context.wrap(value)
        }));
        let kind = match place {
            DebugOperand::Value(_) => return wrapped[0],
            DebugOperand::Empty => NodeKind::Tuple,
            DebugOperand::List(_) => NodeKind::ArgList,
        };
        self.context.nodes.add(Md::Node(Node::new(kind, false, &Vec::from_iter(wrapped.into_iter().map(Field::Ref)))))
    }

    fn record(&mut self, body: &Function, record: &DebugRecord, block: BlockId) -> Record {
        Record {
            kind: record.kind,
            variable: self.importer().metadata(record.variable),
            location: self.importer().metadata(record.location),
            place: record
                .expression
                .map(|expression| [self.place(body, &record.operand), self.importer().metadata(expression)]),
            assign: record.assign.as_ref().map(|assign| {
                let address = self.place(body, &assign.address);
                [self.importer().metadata(assign.id), address, self.importer().metadata(assign.address_expression)]
            }),
            block,
        }
    }

    fn named_metadata(&mut self) {
        for named in &self.from.metadata.named {
            let operands = named.operands.iter().map(|&node| self.importer().metadata(node)).collect();
            let list = self.context.named_list(self.home, &named.name);
            self.context.named_lists[list].operands = operands;
        }
        self.context.watch_wrapped_values();
    }
}

struct Importer<'m> {
    from: &'m Module,
    store: &'m Module,
    nodes: &'m mut Nodes,
    structs: &'m mut Structs,
    known: &'m mut Known<Infallible>,
    globals: &'m [Option<GlobalId>],
    blocks: &'m FxHashMap<(GlobalId, BlockId), BlockId>,
}

impl<'m> Import<'m> for Importer<'m> {
    type Refusal = Infallible;

    fn source(&self) -> &'m Module {
        self.from
    }

    fn destination(&self) -> &'m Module {
        self.store
    }

    fn known(&mut self) -> &mut Known<Infallible> {
        self.known
    }

    fn global(&mut self, id: GlobalId) -> Always<GlobalId> {
        Ok(self.globals[id.index()].expect("nothing but metadata mentions a global that has left the module"))
    }

    fn mentioned_value(&mut self, value: Value) -> Value {
        if self.has_left(value) {
            return self.store.poison(self.ty(self.from.type_of(value)));
        }
        let Ok(value) = self.value(value);
        value
    }

    fn named_struct(&mut self, ty: Type) -> Type {
        let named = self.from.types.named_struct(ty).expect("it is a named struct");
        let body = named.body.get().map(|body| self.struct_body(body));
        self.structs.add(&self.store.types, named.name.clone(), body)
    }

    fn block_address(&mut self, function: GlobalId, block: BlockId) -> Always<Value> {
        Ok(match self.blocks.get(&(function, block)) {
            Some(&block) => self.store.intern(Constant::BlockAddress(self.global(function)?, block)),
            None => self.store.expr(Op::IntToPtr, Flags::empty(), Type::PTR, &[self.store.int(Type::I32, 1)]),
        })
    }

    fn scope_past_limit(&mut self) -> Always<SyncScope> {
        unreachable!("the scopes have been entered already")
    }

    fn add_metadata(&mut self, metadata: Md) -> MdId {
        self.nodes.add(metadata)
    }

    fn reserve_metadata(&mut self) -> MdId {
        self.nodes.add_temporary(Node::tuple([]))
    }

    fn define_metadata(&mut self, id: MdId, metadata: Md) {
        self.nodes.settle(id, metadata);
    }
}

impl Importer<'_> {
    /// Whether a constant mentions a global that is no longer in its module.
    fn has_left(&self, value: Value) -> bool {
        match value.as_global() {
            Some(id) => self.globals[id.index()].is_none(),
            None => self.from.constant_operands(value).any(|part| self.has_left(part)),
        }
    }
}
