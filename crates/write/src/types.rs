//! The type table.

use ir::{Type, TypeData};
use read::codes::ty::*;
use read::codes::{block, code};

use crate::Writer;
use crate::stream::{Block, characters};

impl<'a> Writer<'a> {
    /// The number of a type. Its parts get theirs first.
    pub(crate) fn ty(&mut self, ty: Type) -> u64 {
        if let Some(number) = self.types.find(ty) {
            return number;
        }
        for part in self.module.types.parts(ty) {
            self.ty(part);
        }
        self.types.add(ty)
    }

    pub(crate) fn type_table(&mut self) -> Block {
        let types = &self.module.types;
        let mut out = Block::new(block::TYPES);
        out.record(COUNT, &[self.types.count() as u64]);
        for ty in self.types.items().to_vec() {
            let parts = Vec::from_iter(types.parts(ty).map(|part| self.ty(part)));
            let before_parts = |first: u64| [&[first], &parts[..]].concat();
            let mut name = |name: &[u8]| {
                if !name.is_empty() {
                    out.record(NAME, &Vec::from_iter(characters(name)));
                }
            };
            let (code, fields) = match types.data(ty) {
                Some(TypeData::Vector(vector)) => (VECTOR, vec![vector.lanes.into(), parts[0], vector.scalable.into()]),
                Some(&TypeData::Array { len, .. }) => (ARRAY, before_parts(len)),
                Some(TypeData::Struct(body)) => (LITERAL_STRUCT, before_parts(body.packed.into())),
                Some(TypeData::Named(_)) => {
                    name(&types.named_struct(ty).expect("it is a named struct").name);
                    match types.as_struct(ty) {
                        Some(body) => (NAMED_STRUCT, before_parts(body.packed.into())),
                        None => (OPAQUE, vec![0]),
                    }
                }
                Some(TypeData::Function(function)) => (FUNCTION, before_parts(function.variadic.into())),
                Some(TypeData::Target { name: own, ints, .. }) => {
                    name(own);
                    let mut fields = before_parts(parts.len() as u64);
                    fields.extend(ints.iter().map(|&int| u64::from(int)));
                    (TARGET, fields)
                }
                None if let Some(width) = ty.int_width() => (INTEGER, vec![width.into()]),
                None if let Some(space) = ty.address_space() => (POINTER, vec![space.into()]),
                None => (code(&PLAIN, ty), Vec::new()),
            };
            out.record(code, &fields);
        }
        out
    }
}
