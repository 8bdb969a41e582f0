//! Text, of a module or of any part of one, finished or not. Each is exported, and then printed like any other IR.

use ir::import::Import;
use ir::metadata::NamedMetadata;
use ir::print::Printer;
use ir::{Constant, Function, GlobalId, Id, InstId, Type, Value, ValueKind};
use read::Detail;

use crate::{Context, Exported, Extent, ModuleId, RecordId};

const EVERYTHING: Detail = Detail::ALL;

impl Context {
    pub fn print_module(&self, id: ModuleId) -> Vec<u8> {
        let mut exported = self.export(Extent::Module(id), EVERYTHING);
        // The layout that its triple implies is not the module's own.
        exported.module.types.set_data_layout((*self.modules[id].layout).clone());
        [b"; ModuleID = '", &self.modules[id].name[..], b"'\n", &ir::print::module(&exported.module, &exported.bodies)]
            .concat()
    }

    pub fn print_type(&self, ty: Type) -> Vec<u8> {
        let (exported, ty) = self.export_with(None, EVERYTHING, |exporter| exporter.ty(ty));
        Printer::new(&exported.module, []).ty(ty)
    }

    pub fn print_value(&self, value: Value) -> Vec<u8> {
        if let Some(id) = value.as_global() {
            let Exported { module, bodies, .. } = self.export(Extent::Global(id), EVERYTHING);
            let (printer, copy) = (Printer::new(&module, &bodies), GlobalId::new(0));
            let text =
                if module.global(copy).as_function().is_some() { printer.function(copy) } else { printer.global(copy) };
            return text.trim_ascii_start().into();
        }
        let wrapped = match self.store.constant(value) {
            Some(&Constant::Metadata(id)) => self.nodes.value(id),
            _ => None,
        };
        let inner = wrapped.unwrap_or(value);
        match self.function_of(inner).filter(|&function| !self.is_declaration(function)) {
            Some(function) => self.print_in_function(function, inner, wrapped.is_some()),
            None => self.print_alone(value),
        }
    }

    fn print_in_function(&self, function: GlobalId, value: Value, as_operand: bool) -> Vec<u8> {
        let Exported { module, bodies, origins, .. } = self.export(Extent::Global(function), EVERYTHING);
        let (printer, body, copy) = (Printer::new(&module, &bodies), &bodies[0], origins.locals[&value]);
        match copy.kind() {
            ValueKind::Block(block) if !as_operand => printer.block(body, block),
            ValueKind::Local(id) if !as_operand && body.block_of(id).is_some() => printer.instruction(body, id),
            _ => printer.operand(body, copy),
        }
    }

    /// A constant, metadata, or something that is in no body. It is put into a body of its own.
    fn print_alone(&self, value: Value) -> Vec<u8> {
        let insts = match value.kind() {
            ValueKind::Block(block) => Vec::from_iter(self.insts.iter(self.blocks[block].insts)),
            ValueKind::Local(id) => vec![id],
            _ => Vec::new(),
        };
        let mut body = Function::default();
        let (mut exported, copy) = self.export_with(None, EVERYTHING, |exporter| {
            let block = body.append_block();
            body.notes.set_block_name(block, self.name(value));
            for &id in &insts {
                exporter.instruction(&mut body, block, id, &mut Vec::new());
            }
            if value.is_constant() { exporter.operand(value) } else { value }
        });
        body.id = exported.module.reserve_global(0);
        let metadata = match exported.module.constant(copy) {
            Some(&Constant::Metadata(id)) => Some(id),
            _ => None,
        };
        exported
            .module
            .metadata
            .named
            .push(NamedMetadata { name: "".into(), operands: metadata.into_iter().collect() });
        let printer = Printer::new(&exported.module, []);
        match (value.kind(), metadata) {
            (ValueKind::Block(_), _) => printer.block(&body, body.entry()),
            (ValueKind::Local(id), _) if self.insts[id].as_param().is_some() => {
                printer.operand(&body, InstId::new(0).into())
            }
            (ValueKind::Local(_), _) => printer.instruction(&body, InstId::new(0)),
            (_, Some(id)) => printer.metadata(&body, id),
            _ => printer.operand(&body, copy),
        }
    }

    pub fn print_record(&self, id: RecordId) -> Vec<u8> {
        let record = &self.records[id];
        let function = self.blocks[record.block].function;
        let (exported, copy) = self.export_with(function.map(Extent::Global), EVERYTHING, |exporter| {
            exporter.function = function;
            exporter.record(record)
        });
        let nothing = Function::default();
        let text = Printer::new(&exported.module, &exported.bodies)
            .debug_record(exported.bodies.first().unwrap_or(&nothing), &copy);
        text.trim_ascii_end().into()
    }
}
