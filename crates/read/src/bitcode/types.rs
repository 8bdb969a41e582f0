//! The type table.
//!
//! A typed pointer becomes `ptr` at once. The table still remembers what it pointed to, for the records of old writers
//! that leave a type to be inferred.

use std::ops::Range;

use ir::{MAX_NESTING, StructBody, Type, TypeData, Types, VectorType};

use super::codes::ty::*;
use super::record::{self, Fields, lookup};
use super::stream::Block;
use super::values::Extent;
use super::{Fault, Result, codes};

#[derive(Default)]
pub struct TypeTable {
    types: Vec<Type>,
    /// For each type, where `parts` lists what it is made of.
    part_ranges: Vec<Range<usize>>,
    parts: Vec<u64>,
    pub has_typed_pointers: bool,
}

impl TypeTable {
    #[inline(always)]
    pub fn get(&self, id: u64) -> Result<Type> {
        lookup(&self.types, id, "a type").copied()
    }

    #[inline(always)]
    pub fn find(&self, id: u64) -> Option<Type> {
        self.types.get(id as usize).copied()
    }

    /// The ids of a type's fields, its element or pointee, or its result and then its parameters.
    #[inline]
    pub fn parts(&self, id: u64) -> &[u64] {
        self.part_ranges.get(id as usize).map_or(&[], |range| &self.parts[range.clone()])
    }

    pub fn read(types: &Types, mut block: Block) -> Result<Self> {
        let mut reader = Reader { types, table: Self::default(), records: Vec::new(), extents: Vec::new() };
        let (mut fields, mut name) = (Vec::new(), Vec::new());
        while let Some(code) = block.next_record(&mut fields)? {
            match code {
                COUNT => {}
                NAME => name = record::text(&fields),
                _ => reader.note(code, Fields(&fields), std::mem::take(&mut name))?,
            }
        }
        // Old tables refer forward to structs, so types are built only once all records are in.
        (0..reader.records.len()).try_for_each(|id| reader.build(id as u64, 0).map(drop))?;
        Ok(reader.table)
    }
}

/// A type's record, less the types that it names.
#[derive(Default)]
struct TypeRecord {
    code: u32,
    numbers: smallvec::SmallVec<[u64; 2]>,
    name: Vec<u8>,
}

struct Reader<'t> {
    types: &'t Types,
    table: TypeTable,
    records: Vec<TypeRecord>,
    /// Known once a type is built.
    extents: Vec<Option<Extent>>,
}

impl Reader<'_> {
    fn note(&mut self, code: u32, mut fields: Fields, name: Vec<u8>) -> Result<()> {
        let mut numbers = smallvec::SmallVec::new();
        if matches!(code, ARRAY | VECTOR | LITERAL_STRUCT | NAMED_STRUCT | FUNCTION | OLD_FUNCTION) {
            numbers.push(fields.next()?);
        }
        if code == OLD_FUNCTION {
            fields.next()?;
        }
        let part_count = match code {
            ARRAY | VECTOR | OLD_TYPED_POINTER => 1,
            FUNCTION | OLD_FUNCTION => fields.0.len().max(1) as u64,
            LITERAL_STRUCT | NAMED_STRUCT => fields.0.len() as u64,
            TARGET => fields.next()?,
            _ => 0,
        };
        let table = &mut self.table;
        let start = table.parts.len();
        table.parts.extend(fields.take(part_count)?);
        table.part_ranges.push(start..table.parts.len());
        table.types.push(Type::VOID);
        table.has_typed_pointers |= code == OLD_TYPED_POINTER;
        numbers.extend_from_slice(fields.0);
        self.records.push(TypeRecord { code, numbers, name });
        self.extents.push(None);
        Ok(())
    }

    fn build(&mut self, id: u64, depth: u32) -> Result<(Type, Extent)> {
        let index = id as usize;
        if let Some(extent) = *lookup(&self.extents, id, "a type")? {
            return Ok((self.table.types[index], extent));
        }
        if depth > MAX_NESTING {
            return Err(Fault::new(format!("a type contains itself, or nests past the limit of {MAX_NESTING}")));
        }
        let (mut parts, mut extent) = (Vec::new(), Extent::LEAF);
        if self.records[index].code != OLD_TYPED_POINTER {
            for position in self.table.part_ranges[index].clone() {
                let (part, part_extent) = self.build(self.table.parts[position], depth + 1)?;
                parts.push(part);
                extent.include(part_extent, "a type")?;
            }
        }
        let record = std::mem::take(&mut self.records[index]);
        if record.code == NAMED_STRUCT {
            // Wherever it is used, it is spelled by its name.
            extent.parts = 1;
        }
        let ty = self.assemble(record, &parts)?;
        ir::verify::check_type(self.types, ty).map_err(Fault::new)?;
        (self.table.types[index], self.extents[index]) = (ty, Some(extent));
        Ok((ty, extent))
    }

    fn assemble(&self, record: TypeRecord, parts: &[Type]) -> Result<Type> {
        let (types, mut numbers) = (self.types, Fields(&record.numbers));
        let first = numbers.or_zero();
        Ok(match record.code {
            INTEGER => Type::int(record::int_width(first)?),
            OLD_MMX => types.vector(1, Type::I64),
            POINTER | OLD_TYPED_POINTER => Type::ptr(record::address_space(first)?),
            ARRAY => types.array(first, parts[0]),
            VECTOR => types.intern(TypeData::Vector(VectorType {
                lanes: first.try_into().map_err(|_| Fault::damaged("a vector has too many lanes"))?,
                element: parts[0],
                scalable: numbers.or_zero() != 0,
            })),
            FUNCTION | OLD_FUNCTION => types.function(parts[0], &parts[1..], first != 0),
            LITERAL_STRUCT => types.structure(parts, first != 0),
            OPAQUE => types.add_named_struct(record.name.into()),
            NAMED_STRUCT => {
                let ty = types.add_named_struct(record.name.into());
                if let Some(named) = types.named_struct(ty) {
                    named.body.get_or_init(|| StructBody { fields: parts.into(), packed: first != 0 });
                }
                ty
            }
            TARGET => types.intern(TypeData::Target {
                name: record.name.into(),
                types: parts.into(),
                ints: record.numbers.iter().map(|&int| int as u32).collect(),
            }),
            code => codes::meaning(&PLAIN, code).ok_or_else(|| Fault::unknown("type", code))?,
        })
    }
}
