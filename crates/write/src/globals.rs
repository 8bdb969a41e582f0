//! The module's own records: its target, and its comdats, sections and globals.

use ir::attribute::AttrList;
use ir::{
    Align, CodeModel, ComdatId, ComdatKind, DllStorage, Global, GlobalId, GlobalKind, TlsModel, UnnamedAddr, Value,
};
use read::codes::module::*;
use read::codes::{code, linkage};

use crate::constants::bits_that_hold;
use crate::stream::characters;
use crate::{ImpliedLayout, Table, Writer};

type Record = (u32, Vec<u64>);

/// What the records of globals name by number, counting from 1.
#[derive(Default)]
struct Named<'a> {
    comdats: Table<ComdatId>,
    sections: Table<&'a [u8]>,
    collectors: Table<&'a [u8]>,
}

impl<'a> Writer<'a> {
    pub(crate) fn global_records(&mut self, globals: &[GlobalId], implied_layout: ImpliedLayout) -> Vec<Record> {
        let (module, mut named) = (self.module, Named::default());
        let globals = Vec::from_iter(globals.iter().map(|&id| self.global(module.global(id), &mut named)));

        let mut texts: Vec<(u32, &[u8])> = vec![
            (TRIPLE, module.triple.text()),
            (DATA_LAYOUT, &module.types.data_layout().text),
            (ASSEMBLY, &module.assembly),
            (SOURCE_FILENAME, &module.source_filename),
        ];
        let leaves_layout_out = module.types.data_layout().is_implied && implied_layout == ImpliedLayout::LeftOut;
        texts.retain(|&(code, text)| !(text.is_empty() || (code == DATA_LAYOUT && leaves_layout_out)));
        texts.extend(named.sections.items().iter().map(|&name| (SECTION_NAME, name)));
        texts.extend(named.collectors.items().iter().map(|&name| (COLLECTOR_NAME, name)));

        let mut records = Vec::from_iter(texts.into_iter().map(|(code, text)| (code, characters(text).collect())));
        for comdat in named.comdats.items().iter().map(|&id| &module.comdats[id]) {
            let [start, length] = self.string(&comdat.name);
            records.push((COMDAT, vec![start, length, from_one(ComdatKind::ALL, Some(comdat.kind))]));
        }
        records.extend(globals);
        records
    }

    fn global(&mut self, global: &'a Global, named: &mut Named<'a>) -> Record {
        let mut fields = self.string(&global.name).to_vec();
        fields.push(self.ty(global.value_type));
        let (linkage, visibility) = (code(&linkage::TABLE, global.linkage), global.visibility as u64);
        let (align, space) = (global.align.map_or(0, alignment), u64::from(global.address_space));
        let section = global.section.as_deref().map_or(0, |name| 1 + named.sections.add(name));
        let comdat = global.comdat.map_or(0, |comdat| 1 + named.comdats.add(comdat));
        let tls = from_one(TlsModel::ALL, global.tls);
        let unnamed_addr = from_one(UnnamedAddr::ALL, global.unnamed_addr);
        let dll_storage = from_one(DllStorage::ALL, global.dll_storage);
        let dso_local = global.is_dso_local().into();
        let partition = global.partition.as_deref().map_or([0, 0], |name| self.string(name));

        let code = match global.kind {
            GlobalKind::Variable(ref own) => {
                let flags = bits_that_hold([(own.constant, variable::IS_CONSTANT), (true, variable::EXPLICIT_TYPE)]);
                let attrs = self.module.attrs.add_list(AttrList { function: own.attrs, ..AttrList::default() });
                fields.extend([flags | space << variable::ADDRESS_SPACE_SHIFT, self.optional(own.initializer)]);
                fields.extend([linkage, align, section, visibility, tls, unnamed_addr]);
                fields.extend([
                    own.externally_initialized.into(),
                    dll_storage,
                    comdat,
                    self.attributes(attrs),
                    dso_local,
                ]);
                fields.extend(partition);
                fields.extend([own.sanitizer.bits().into(), from_one(CodeModel::ALL, own.code_model)]);
                return (VARIABLE, fields);
            }
            GlobalKind::Function(ref header) => {
                let collector = header.gc.as_deref().map_or(0, |name| 1 + named.collectors.add(name));
                let [prologue, prefix, personality] =
                    [header.prologue, header.prefix, header.personality].map(|value| self.optional(value));
                fields.extend([
                    header.conv.0.into(),
                    (!header.has_body).into(),
                    linkage,
                    self.attributes(header.attrs),
                ]);
                fields.extend([align, section, visibility, collector, unnamed_addr, prologue, dll_storage, comdat]);
                fields.extend([prefix, personality, dso_local, space]);
                FUNCTION
            }
            GlobalKind::Alias(target) => {
                fields.extend([
                    space,
                    self.value(target),
                    linkage,
                    visibility,
                    dll_storage,
                    tls,
                    unnamed_addr,
                    dso_local,
                ]);
                ALIAS
            }
            GlobalKind::IFunc(resolver) => {
                fields.extend([space, self.value(resolver), linkage, visibility, dso_local]);
                IFUNC
            }
        };
        fields.extend(partition);
        (code, fields)
    }

    fn optional(&self, constant: Option<Value>) -> u64 {
        constant.map_or(0, |constant| 1 + self.value(constant))
    }

    /// Adds to the string table, and gives the start and the length there.
    fn string(&mut self, text: &[u8]) -> [u64; 2] {
        let start = self.strings.len();
        self.strings.extend_from_slice(text);
        [start as u64, text.len() as u64]
    }
}

/// The place of an item in a table that counts from 1, or 0 for none.
fn from_one<T: PartialEq>(table: &[T], item: Option<T>) -> u64 {
    table.iter().position(|known| Some(known) == item.as_ref()).map_or(0, |index| index as u64 + 1)
}

pub(crate) fn alignment(align: Align) -> u64 {
    u64::from(align.log2()) + 1
}
