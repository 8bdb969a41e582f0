//! The records of metadata nodes.

use ir::metadata::dwarf::subprogram::{DEFINITION, LOCAL_TO_UNIT, MAIN_SUBPROGRAM, OPTIMIZED, VIRTUALITY};
use ir::metadata::{Draft, Field, FieldClass, Key, Md, Node, NodeKind};
use ir::{ApInt, MdId, Type};
use smallvec::SmallVec;

use super::Decoder;
use crate::bitcode::codes::metadata::{ARG_LIST, DISTINCT_TUPLE, EXPRESSION, OLD_LOCAL, OLD_TUPLE, TUPLE};
use crate::bitcode::codes::node::{self as codes, DISTINCT, LAYOUTS, OLD_MAIN_FLAG};
use crate::bitcode::record::{Fields, too_short, wide_int};
use crate::bitcode::{Fault, Result};

/// A number of old debug info, whose lowest bit says that the others are inverted.
fn rotated(field: u64) -> u64 {
    if field & 1 == 0 { field >> 1 } else { !(field >> 1) }
}

impl Decoder<'_, '_> {
    pub fn node(&mut self, code: u32, record: &[u64]) -> Result<Node> {
        match (code, record) {
            (TUPLE | DISTINCT_TUPLE, _) => Ok(Node { distinct: code == DISTINCT_TUPLE, ..self.tuple(record)? }),
            (OLD_TUPLE, _) => self.old_tuple(record),
            (OLD_LOCAL, _) => Ok(Node::tuple([])),
            (ARG_LIST, _) => {
                let values = record.iter().map(|&number| self.reference(number).map(Field::Ref));
                Ok(Node::new(NodeKind::ArgList, false, &values.collect::<Result<Vec<_>>>()?))
            }
            (_, []) => Err(too_short()),
            (EXPRESSION, [head, elements @ ..]) => {
                let elements: Vec<_> = elements.iter().map(|&element| Field::Int(element)).collect();
                Ok(Node::new(NodeKind::Expression, head & DISTINCT != 0, &elements))
            }
            (_, &[head, ref rest @ ..]) => {
                let version = head >> codes::VERSION_SHIFT;
                let row = codes::row(code, version, rest.len()).ok_or_else(|| Fault::unknown("metadata", code))?;
                let mut draft = Draft::new(LAYOUTS[row].kind, head & DISTINCT != 0);
                self.regular_fields(&mut draft, row, version, rest)?;
                self.irregular_fields(&mut draft, version, rest)?;
                Ok(draft.finish())
            }
        }
    }

    /// A reference that is written as its number plus one, or zero for null.
    fn nullable(&mut self, field: u64) -> Result<Option<MdId>> {
        field.checked_sub(1).map(|number| self.reference(number)).transpose()
    }

    fn tuple(&mut self, record: &[u64]) -> Result<Node> {
        let mut operands = SmallVec::<[_; 16]>::with_capacity(record.len());
        let keeps_all = self.resolver.detail.metadata.has(ir::MdKind::DBG);
        for &field in record {
            // A loop's node names where the loop is, and following that would reach all of the debug info.
            if keeps_all || field == 0 || !codes::is_debug_info(self.code(field - 1)?) {
                operands.push(self.nullable(field)?);
            }
        }
        Ok(Node::tuple(operands))
    }

    /// Before LLVM 3.6 metadata were values, so each operand has a type.
    fn old_tuple(&mut self, record: &[u64]) -> Result<Node> {
        let resolver = self.resolver;
        let operands = record.as_chunks().0.iter().map(|&[ty, number]| match resolver.bodies.types.get(ty)? {
            Type::VOID => Ok(None),
            Type::METADATA => self.reference(number).map(Some),
            _ => Ok(Some(resolver.module.metadata.add(Md::Value(resolver.values.get(number)?.value)))),
        });
        operands.collect::<Result<Vec<_>>>().map(Node::tuple)
    }

    fn regular_fields(&mut self, draft: &mut Draft, row: usize, version: u64, record: &[u64]) -> Result<()> {
        let (module, specs) = (self.resolver.module, draft.kind.fields());
        let sizes_are_metadata = version & codes::sizes_are_metadata_bit(draft.kind) != 0;
        for (column, &raw) in codes::columns(row).iter().zip(record) {
            if raw < column.least {
                continue;
            }
            let Some(index) = column.field else { continue };
            let class = specs[index].class;
            let field = match class {
                FieldClass::Bool => Field::Int((raw != 0).into()),
                FieldClass::Unsigned(limit) => Field::Int(raw & limit),
                FieldClass::Named(_) | FieldClass::Flags(_) => Field::Int(raw & u64::from(u32::MAX)),
                FieldClass::Signed => Field::Int(i64::from(raw as i32) as u64),
                FieldClass::UnsignedOrMetadata if !sizes_are_metadata => Field::Int(raw),
                _ if raw == 0 => continue,
                FieldClass::String if !self.is_string(raw - 1)? => {
                    return Err(Fault::damaged("a field of debug info is not a string, and must be"));
                }
                _ => {
                    let id = self.reference(raw - 1)?;
                    let constant = || module.metadata.value(id);
                    let number = match class {
                        FieldClass::UnsignedOrMetadata => constant().and_then(|size| module.as_u64(size)),
                        // The bounds of a subrange type keep their width when printed.
                        FieldClass::SignedOrMetadata if draft.kind != NodeKind::SubrangeType => {
                            constant().and_then(|bound| module.as_i64(bound)).map(|bound| bound as u64)
                        }
                        _ => None,
                    };
                    number.map_or(Field::Ref(id), Field::Int)
                }
            };
            draft.set_at(index, field);
        }
        Ok(())
    }

    /// The fields that are packed, biased or spread over several of the record's.
    fn irregular_fields(&mut self, draft: &mut Draft, version: u64, record: &[u64]) -> Result<()> {
        let at = |index: usize| record.get(index).copied().unwrap_or(0);
        let after = |index: usize| Fields(record.get(index..).unwrap_or_default());
        let table = &self.resolver.module.metadata;
        let has = |bit: u64| version & bit != 0;
        let integer = |value: ApInt| Field::Ref(table.add(Md::Integer(value)));
        match draft.kind {
            NodeKind::Location => draft.set(Key::scope, Field::Ref(self.reference(after(2).next()?)?)),
            NodeKind::Generic if record.len() > 3 => {
                draft.set(Key::operands, Field::Ref(table.add_node(self.tuple(after(3).0)?)));
            }
            NodeKind::Subrange if version < 2 => {
                if version == 0 {
                    draft.set_int(Key::count, at(0));
                }
                draft.set_int(Key::lowerBound, rotated(at(1)));
            }
            NodeKind::Enumerator => {
                let value = if has(codes::ENUMERATOR_IS_WIDE) {
                    wide_int(at(0), after(2).0)
                } else {
                    Ok(ApInt::from_words(64, &[rotated(at(0))]))
                };
                draft.set(Key::value, integer(value?));
                draft.set_int(Key::isUnsigned, has(codes::ENUMERATOR_IS_UNSIGNED).into());
            }
            NodeKind::FixedPointType => {
                let mut rest = after(8);
                for key in [Key::numerator, Key::denominator] {
                    let shape = rest.next()?;
                    let value = wide_int(shape & u64::from(u32::MAX), rest.take(shape >> 32)?)?;
                    draft.set(key, if value.is_zero() { Field::Absent } else { integer(value) });
                }
            }
            NodeKind::DerivedType => {
                let (address_space, authentication) = (at(11), at(13));
                draft.set(Key::dwarfAddressSpace, address_space.checked_sub(1).map_or(Field::Absent, Field::Int));
                for (key, shift, mask) in codes::POINTER_AUTHENTICATION {
                    draft.set_int(key, authentication >> shift & mask);
                }
            }
            NodeKind::CompositeType => {
                if let Some(&enum_kind) = record.get(23)
                    && enum_kind < u32::MAX.into()
                {
                    draft.set_int(Key::enumKind, enum_kind);
                }
            }
            NodeKind::CompileUnit => {
                let language = at(0);
                let key = if language & codes::LANGUAGE_IS_NAME == 0 { Key::language } else { Key::sourceLanguageName };
                draft.distinct = true;
                draft.set_int(key, language & 0xffff);
            }
            NodeKind::Subprogram if !has(codes::SUBPROGRAM_HAS_OWN_FLAGS) => {
                let [is_local, is_definition, is_optimized] = [at(6), at(7), at(13)].map(|field| field & 1 != 0);
                let (virtuality, flags) = (at(10), at(12));
                let flag_if = |flag, holds| if holds { flag } else { 0 };
                let own_flags = virtuality & VIRTUALITY
                    | flag_if(LOCAL_TO_UNIT, is_local)
                    | flag_if(DEFINITION, is_definition)
                    | flag_if(OPTIMIZED, is_optimized)
                    | flag_if(MAIN_SUBPROGRAM, flags & OLD_MAIN_FLAG != 0);
                draft.set_int(Key::spFlags, own_flags);
                draft.set_int(Key::flags, flags & !OLD_MAIN_FLAG);
                draft.distinct |= is_definition;
            }
            NodeKind::Subprogram => {
                let (own_flags, flags) = (at(8), at(10));
                if flags & OLD_MAIN_FLAG != 0 {
                    draft.set_int(Key::spFlags, own_flags | MAIN_SUBPROGRAM);
                    draft.set_int(Key::flags, flags & !OLD_MAIN_FLAG);
                }
            }
            NodeKind::Namespace => draft.set_int(Key::exportSymbols, has(codes::NAMESPACE_EXPORTS_SYMBOLS).into()),
            NodeKind::Label => {
                draft.set_int(Key::isArtificial, has(codes::LABEL_IS_ARTIFICIAL).into());
                if let Some(&suspension) = record.get(5)
                    && suspension <= u32::MAX.into()
                {
                    draft.set_int(Key::coroSuspendIdx, suspension);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
