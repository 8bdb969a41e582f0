//! The module's block: everything but the bodies of functions.

use bstr::BString;
use ir::metadata::NamedMetadata;
use ir::{DataLayout, Function, GlobalId, GlobalKind, MdKind, Module};

use super::codes::{block, module, symbol, version};
use super::metadata::{Mention, Resolver};
use super::record::{Fields, missing, text};
use super::stream::{Entry, Header};
use super::types::TypeTable;
use super::values::{NO_VALUES, Scope};
use super::{Bodies, Fault, Result, attributes, body, constants};
use crate::{Detail, Diagnostic};

pub struct Skeleton<'s, 'a> {
    pub module: Module,
    pub bodies: &'s mut Bodies<'a>,
    pub strings: &'a [u8],
    /// The length of all names of globals so far.
    pub name_bytes: usize,
    pub sections: Vec<Box<[u8]>>,
    pub collectors: Vec<Box<[u8]>>,
    /// The functions that have a body, each with the id of its type, in the order that the bodies come in.
    pub defined: Vec<(GlobalId, u64)>,
    pub implied_comdats: Vec<GlobalId>,
    detail: Detail,
    stated_layout: DataLayout,
    bodies_seen: usize,
    /// Attributes may come before the types that they name, so they wait until a global needs them.
    attribute_blocks: Vec<Header>,
    mentions: Vec<Mention>,
    constants: constants::Scratch,
}

pub fn read<'a>(
    bodies: &mut Bodies<'a>,
    header: Header,
    strings: &'a [u8],
    detail: Detail,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Module> {
    let mut block = bodies.stream.enter(header);
    let mut skeleton = Skeleton {
        module: Module::default(),
        bodies,
        strings,
        name_bytes: 0,
        sections: Vec::new(),
        collectors: Vec::new(),
        defined: Vec::new(),
        implied_comdats: Vec::new(),
        detail,
        stated_layout: DataLayout::default(),
        bodies_seen: 0,
        attribute_blocks: Vec::new(),
        mentions: Vec::new(),
        constants: constants::Scratch::default(),
    };
    skeleton.settle_data_layout();
    let mut fields = Vec::new();
    loop {
        match block.next(&mut fields)? {
            Entry::Record(code) => skeleton.read_record(code, Fields(&fields))?,
            Entry::Block(header) => skeleton.read_block(header, &mut fields)?,
            Entry::Abbreviation => {}
            Entry::End => return skeleton.finish(warnings),
        }
    }
}

impl Skeleton<'_, '_> {
    fn read_record(&mut self, code: u32, mut fields: Fields) -> Result<()> {
        match code {
            module::VERSION => match fields.next()? {
                version @ 0..=version::STRING_TABLE => self.bodies.version = version,
                version => return Err(Fault::unknown("version", version)),
            },
            module::TRIPLE => {
                self.module.triple = target::Triple::parse(text(fields.0));
                self.settle_data_layout();
            }
            module::DATA_LAYOUT => {
                self.stated_layout = DataLayout::parse(&text(fields.0)).map_err(Fault::new)?;
                self.settle_data_layout();
            }
            module::ASSEMBLY => {
                self.module.assembly = text(fields.0).into();
                if self.module.assembly.last().is_some_and(|&last| last != b'\n') {
                    self.module.assembly.push(b'\n');
                }
            }
            module::SECTION_NAME => self.sections.push(text(fields.0).into()),
            module::VARIABLE => self.read_attributes()?.read_variable(fields)?,
            module::FUNCTION => self.read_attributes()?.read_function(fields)?,
            module::ALIAS | module::OLD_ALIAS | module::IFUNC => self.read_indirect(code, fields)?,
            module::COLLECTOR_NAME => self.collectors.push(text(fields.0).into()),
            module::COMDAT => self.read_comdat(fields)?,
            module::SOURCE_FILENAME => self.module.source_filename = text(fields.0).into(),
            module::OLD_LIBRARY | module::SYMBOLS_OFFSET | module::OLD_METADATA_COUNT | module::HASH => {}
            _ => return Err(Fault::unknown("record of a module", code)),
        }
        Ok(())
    }

    fn settle_data_layout(&mut self) {
        self.module.types.set_data_layout(self.detail.data_layout(self.stated_layout.clone(), &self.module.triple));
    }

    fn read_block(&mut self, header: Header, fields: &mut Vec<u64>) -> Result<()> {
        let (module, bodies) = (&self.module, &mut *self.bodies);
        match header.id {
            block::INFO => bodies.stream.read_block_info(header)?,
            block::ATTRIBUTE_GROUPS | block::ATTRIBUTE_LISTS => self.attribute_blocks.push(header),
            block::TYPES if bodies.values.operands.is_empty() => {
                bodies.types = TypeTable::read(&module.types, bodies.stream.enter(header))?;
            }
            block::TYPES => return Err(Fault::damaged("the types come after their uses")),
            block::CONSTANTS => {
                let (types, inner, scratch) = (&bodies.types, &mut bodies.values, &mut self.constants);
                let reader = constants::Reader { module, types, outer: &NO_VALUES, inner, scratch };
                reader.read(bodies.stream.enter(header), fields)?;
            }
            block::METADATA | block::METADATA_KINDS => {
                bodies.metadata.add_block(bodies.stream.enter(header), fields, &mut self.mentions)?;
            }
            block::FUNCTION => {
                let &(id, signature) = self.defined.get(self.bodies_seen).ok_or_else(|| missing("a function"))?;
                *bodies.blocks.grow_to(id) = Some((header, signature));
                self.bodies_seen += 1;
            }
            block::BUNDLE_TAGS => self.bodies.bundle_tags = self.read_names(header, fields)?,
            block::SYNC_SCOPES => {
                let scopes = self.read_names(header, fields)?.into_iter().map(|name| module.sync_scope(&name));
                let scopes = scopes.collect::<Option<_>>();
                self.bodies.sync_scopes =
                    scopes.ok_or_else(|| Fault::new("sync scopes are past the limit of 65536"))?;
            }
            block::SYMBOLS if bodies.predates_llvm_5() => self.read_symbols(header, fields)?,
            // The rest are summaries for a linker, and the order of use lists.
            _ => {}
        }
        Ok(())
    }

    fn read_names(&self, header: Header, fields: &mut Vec<u64>) -> Result<Vec<Vec<u8>>> {
        let (mut block, mut names) = (self.bodies.stream.enter(header), Vec::new());
        while block.next_record(fields)?.is_some() {
            names.push(text(fields));
        }
        Ok(names)
    }

    fn read_attributes(&mut self) -> Result<&mut Self> {
        if self.attribute_blocks.is_empty() {
            return Ok(self);
        }
        let (table, bodies, mut groups) = (&self.module.attrs, &mut *self.bodies, attributes::Groups::default());
        self.attribute_blocks.sort_by_key(|header| header.id != block::ATTRIBUTE_GROUPS);
        for header in self.attribute_blocks.drain(..) {
            let block = bodies.stream.enter(header);
            match header.id {
                block::ATTRIBUTE_GROUPS => attributes::read_groups(table, &bodies.types, block, &mut groups)?,
                _ => attributes::read_lists(table, &groups, block, &mut bodies.attributes)?,
            }
        }
        Ok(self)
    }

    fn read_symbols(&mut self, header: Header, fields: &mut Vec<u64>) -> Result<()> {
        let mut block = self.bodies.stream.enter(header);
        while let Some(code) = block.next_record(fields)? {
            let mut fields = Fields(fields);
            let id = self.global_numbered(fields.next()?)?;
            if code == symbol::FUNCTION {
                let _body_offset = fields.next()?;
            }
            self.module.rename_global(id, text(fields.0).into());
        }
        Ok(())
    }

    fn global_numbered(&self, number: u64) -> Result<GlobalId> {
        Scope::of_module(&self.bodies.values).get(number)?.value.as_global().ok_or_else(|| missing("a global"))
    }

    fn finish(mut self, warnings: &mut Vec<Diagnostic>) -> Result<Module> {
        if self.bodies_seen < self.defined.len() {
            return Err(Fault::damaged("a function lacks its body"));
        }
        self.resolve_globals()?;
        self.add_implied_comdats();
        self.bodies.check_block_addresses(&self.constants.block_addresses)?;
        let is_units = |mention: &Mention| matches!(mention, Mention::Named(name, _) if name == b"llvm.dbg.cu");
        self.bodies.declares_debug_info = self.mentions.iter().any(is_units);
        for mention in std::mem::take(&mut self.mentions) {
            self.follow(mention, warnings)?;
        }
        // A front end that forgot its units is to be told so.
        self.bodies.declares_debug_info |= self.module.metadata.module_flag("Debug Info Version").is_some();
        if self.bodies.producer.is_empty() {
            self.find_personalities();
        }
        Ok(self.module)
    }

    fn resolver(&self) -> Resolver<'_, '_> {
        Resolver::new(self.bodies, &self.module, self.detail, Scope::of_module(&self.bodies.values), None)
    }

    fn follow(&mut self, mention: Mention, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        match mention {
            Mention::Kind(number, name) => {
                self.bodies.metadata_kinds.insert(number, self.module.metadata.kind(&name));
            }
            Mention::Named(name, _) if name.starts_with(b"llvm.dbg.") && self.bodies.predates_llvm_5() => {
                warnings.push(Diagnostic::new("debug info from before LLVM 5 is dropped"));
            }
            Mention::Named(name, nodes) if self.detail.metadata.has_named(&name) => {
                let operands = nodes.iter().map(|&node| self.resolver().node(node)).collect::<Result<_>>()?;
                self.module.metadata.named.push(NamedMetadata { name: BString::from(name), operands });
            }
            Mention::Named(..) => {}
            Mention::Attachments(global, pairs) => {
                let mut attachments: Vec<(MdKind, _)> = Vec::new();
                self.resolver().attachments(&pairs, |kind, node| attachments.push((kind, node)))?;
                let id = self.global_numbered(global)?;
                self.module.global_mut(id).attachments.extend(attachments);
            }
        }
        Ok(())
    }

    /// Before LLVM 3.7 each landing pad named the personality, so the bodies have to be read to find it.
    fn find_personalities(&mut self) {
        let (mut scratch, mut function) = (body::Scratch::default(), Function::default());
        for &(id, _) in &self.defined {
            // An error is reported when the body is read in earnest.
            if body::read(
                self.bodies,
                &self.module,
                id,
                Detail::CODE,
                &mut scratch,
                &mut function,
                &mut Default::default(),
            )
            .is_ok()
                && let GlobalKind::Function(header) = &mut self.module.global_mut(id).kind
            {
                header.personality = header.personality.or(scratch.personality);
            }
        }
    }
}
