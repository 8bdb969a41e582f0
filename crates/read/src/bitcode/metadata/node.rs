//! The records of metadata nodes.

use ir::metadata::{Field, FieldClass, Key, Md, Node, NodeKind};
use ir::{ApInt, MdId, Type};
use smallvec::{SmallVec, smallvec};

use super::layout::{Layout, layout};
use super::{DISTINCT_TUPLE, Decoder, OLD_LOCAL, OLD_TUPLE, TUPLE};
use crate::bitcode::record::{Fields, too_short, wide_int};
use crate::bitcode::{Fault, Result};

const EXPRESSION: u32 = 29;
const ARG_LIST: u32 = 46;

/// Where `DISPFlagMainSubprogram` was, among the other flags.
const OLD_MAIN_FLAG: u64 = 1 << 21;

/// A number of old debug info, whose lowest bit says that the others are inverted.
fn rotated(field: u64) -> u64 {
    if field & 1 == 0 { field >> 1 } else { !(field >> 1) }
}

/// A specialised node that is being filled in.
struct Draft {
    kind: NodeKind,
    distinct: bool,
    fields: SmallVec<[Field; 32]>,
}

impl Draft {
    fn set(&mut self, key: Key, field: Field) {
        let index = self.kind.field_index(key).expect("the schema has every field that is named here");
        self.fields[index] = field;
    }

    fn set_int(&mut self, key: Key, value: u64) {
        self.set(key, Field::Int(value));
    }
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
                Ok(Node::new(NodeKind::Expression, head & 1 != 0, &elements))
            }
            (_, &[head, ref rest @ ..]) => {
                let layout = layout(code, head, rest.len()).ok_or_else(|| Fault::unknown("metadata", code))?;
                let fields = smallvec![Field::Absent; layout.kind.fields().len()];
                let mut draft = Draft { kind: layout.kind, distinct: head & 1 != 0, fields };
                self.regular_fields(&mut draft, &layout, rest)?;
                self.irregular_fields(&mut draft, head, rest)?;
                Ok(Node::new(draft.kind, draft.distinct, &draft.fields))
            }
        }
    }

    /// A reference that is written as its number plus one, or zero for null.
    fn nullable(&mut self, field: u64) -> Result<Option<MdId>> {
        field.checked_sub(1).map(|number| self.reference(number)).transpose()
    }

    fn tuple(&mut self, record: &[u64]) -> Result<Node> {
        let mut operands = SmallVec::<[_; 16]>::with_capacity(record.len());
        for &field in record {
            // A loop's node names where the loop is, and following that would reach all of the debug info.
            if field == 0 || !self.is_dropped(field - 1)? {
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

    fn regular_fields(&mut self, draft: &mut Draft, layout: &Layout, record: &[u64]) -> Result<()> {
        let (module, specs) = (self.resolver.module, draft.kind.fields());
        for (&index, &raw) in layout.indices().iter().zip(record) {
            let Some(index) = index else { continue };
            let class = specs[index].class;
            draft.fields[index] = match class {
                FieldClass::Bool => Field::Int((raw != 0).into()),
                FieldClass::Unsigned(limit) => Field::Int(raw & limit),
                FieldClass::Named(_) | FieldClass::Flags(_) => Field::Int(raw & u64::from(u32::MAX)),
                FieldClass::Signed => Field::Int(i64::from(raw as i32) as u64),
                FieldClass::UnsignedOrMetadata if !layout.sizes_are_metadata => Field::Int(raw),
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
        }
        Ok(())
    }

    /// The fields that are packed, biased or spread over several of the record's.
    fn irregular_fields(&mut self, draft: &mut Draft, head: u64, record: &[u64]) -> Result<()> {
        let at = |index: usize| record.get(index).copied().unwrap_or(0);
        let after = |index: usize| Fields(record.get(index..).unwrap_or_default());
        let (table, version) = (&self.resolver.module.metadata, head >> 1);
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
                let value = if version & 2 != 0 {
                    wide_int(at(0), after(2).0)
                } else {
                    Ok(ApInt::from_words(64, &[rotated(at(0))]))
                };
                draft.set(Key::value, integer(value?));
                draft.set_int(Key::isUnsigned, version & 1);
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
                draft.set(Key::dwarfAddressSpace, at(11).checked_sub(1).map_or(Field::Absent, Field::Int));
                draft.set_int(Key::ptrAuthKey, at(13) & 7);
                draft.set_int(Key::ptrAuthIsAddressDiscriminated, at(13) >> 4 & 1);
                draft.set_int(Key::ptrAuthExtraDiscriminator, at(13) >> 5 & 0xffff);
                draft.set_int(Key::ptrAuthIsaPointer, at(13) >> 21 & 1);
                draft.set_int(Key::ptrAuthAuthenticatesNullValues, at(13) >> 22 & 1);
            }
            NodeKind::CompositeType if record.len() > 23 && at(23) < u32::MAX.into() => {
                draft.set_int(Key::enumKind, at(23));
            }
            NodeKind::CompileUnit => {
                draft.distinct = true;
                draft.set_int(if at(0) >> 63 == 0 { Key::language } else { Key::sourceLanguageName }, at(0) & 0xffff);
            }
            NodeKind::Subprogram if version & 2 == 0 => {
                let (is_local, is_definition, virtuality, is_optimized) =
                    (at(6) & 1, at(7) & 1, at(10) & 3, at(13) & 1);
                let is_main = u64::from(at(12) & OLD_MAIN_FLAG != 0);
                draft.set_int(
                    Key::spFlags,
                    virtuality | is_local << 2 | is_definition << 3 | is_optimized << 4 | is_main << 8,
                );
                draft.set_int(Key::flags, at(12) & !OLD_MAIN_FLAG);
                draft.distinct |= is_definition != 0;
            }
            NodeKind::Subprogram if at(10) & OLD_MAIN_FLAG != 0 => {
                draft.set_int(Key::spFlags, at(8) | 1 << 8);
                draft.set_int(Key::flags, at(10) & !OLD_MAIN_FLAG);
            }
            NodeKind::Namespace => draft.set_int(Key::exportSymbols, version & 1),
            NodeKind::Label => {
                draft.set_int(Key::isArtificial, version & 1);
                if record.len() > 5 && at(5) <= u32::MAX.into() {
                    draft.set_int(Key::coroSuspendIdx, at(5));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
