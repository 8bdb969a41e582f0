//! Tuples and specialised nodes.

use super::{Key, MdId, NodeKind, Presence};

/// An operand of a tuple, or a field of a specialised node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Field {
    /// `null` in a tuple; a field that is left out.
    #[default]
    Absent,
    /// A signed number is held in two's complement.
    Int(u64),
    Ref(MdId),
}

impl Field {
    pub fn id(self) -> Option<MdId> {
        match self {
            Self::Ref(id) => Some(id),
            _ => None,
        }
    }

    pub fn int(self) -> Option<u64> {
        match self {
            Self::Int(value) => Some(value),
            _ => None,
        }
    }
}

impl From<Option<MdId>> for Field {
    fn from(id: Option<MdId>) -> Self {
        id.map_or(Self::Absent, Self::Ref)
    }
}

/// A tuple or a specialised node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: NodeKind,
    pub distinct: bool,
    /// One for each of [`NodeKind::fields`], or any number if the kind [is a list](NodeKind::is_list).
    pub fields: Fields,
}

impl Node {
    /// Makes a node in its one normal form, where a field that holds its default is absent.
    pub fn new(kind: NodeKind, distinct: bool, fields: &[Field]) -> Self {
        debug_assert!(kind.is_list() || fields.len() == kind.fields().len());
        let specs = kind.fields();
        let normal = fields.iter().enumerate().map(|(index, &field)| match (field, specs.get(index)) {
            (Field::Int(number), Some(spec)) if spec.presence == Presence::Default(number) => Field::Absent,
            _ => field,
        });
        Self { kind, distinct, fields: Fields::new(normal) }
    }

    pub fn tuple(operands: impl IntoIterator<Item = Option<MdId>, IntoIter: ExactSizeIterator>) -> Self {
        Self { kind: NodeKind::Tuple, distinct: false, fields: Fields::new(operands.into_iter().map(Field::from)) }
    }

    /// A copy with other fields.
    pub fn edited(&self, edit: impl FnOnce(&mut [Field])) -> Self {
        let mut fields = self.fields.to_vec();
        edit(&mut fields);
        Self::new(self.kind, self.distinct, &fields)
    }

    /// The field with its default filled in, or `Absent` if this kind of node has no such field.
    #[inline(always)]
    pub fn field(&self, key: Key) -> Field {
        let Some(index) = self.kind.field_index(key) else { return Field::Absent };
        match self.fields.get(index) {
            Field::Absent if let Presence::Default(value) = self.kind.fields()[index].presence => Field::Int(value),
            field => field,
        }
    }

    /// The operand of a tuple, unless it is null or past the end.
    pub fn operand(&self, index: usize) -> Option<MdId> {
        self.fields.get(index).id()
    }

    /// All the metadata that this node refers to.
    pub fn references(&self) -> impl DoubleEndedIterator<Item = MdId> + '_ {
        self.fields.iter().filter_map(|field| field.id())
    }
}

/// A specialised node that is being filled in. Its fields start out absent.
pub struct Draft {
    pub kind: NodeKind,
    pub distinct: bool,
    words: Box<[u32]>,
    /// The numbers that do not fit a word, each with its field's index.
    large: Vec<(usize, u64)>,
}

impl Draft {
    #[inline]
    pub fn new(kind: NodeKind, distinct: bool) -> Self {
        let mut words: Box<[u32]> = vec![0; 1 + kind.fields().len()].into();
        words[0] = kind.fields().len() as u32;
        Self { kind, distinct, words, large: Vec::new() }
    }

    /// Sets one of [`NodeKind::fields`].
    #[inline(always)]
    pub fn set_at(&mut self, index: usize, field: Field) {
        if !self.large.is_empty() {
            self.large.retain(|large| large.0 != index);
        }
        self.words[1 + index] = match field {
            Field::Int(number) if self.kind.fields()[index].presence == Presence::Default(number) => 0,
            _ => Fields::pack(field).unwrap_or_else(|number| {
                self.large.push((index, number));
                0
            }),
        };
    }

    /// Sets a field that this kind of node has.
    #[inline]
    pub fn set(&mut self, key: Key, field: Field) {
        self.set_at(self.kind.field_index(key).expect("the schema has the field"), field);
    }

    #[inline]
    pub fn set_int(&mut self, key: Key, number: u64) {
        self.set(key, Field::Int(number));
    }

    #[inline]
    pub fn finish(self) -> Node {
        let node = Node { kind: self.kind, distinct: self.distinct, fields: Fields(self.words) };
        if self.large.is_empty() {
            return node;
        }
        node.edited(|fields| {
            for (index, number) in self.large {
                fields[index] = Field::Int(number);
            }
        })
    }
}

/// A list of fields, in four bytes each. Debug info has millions, and nearly all are absent, references or small.
///
/// The first word is the count. Each field's word then has one of the three tags below, or is zero if it is absent.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fields(Box<[u32]>);

impl Fields {
    /// The other 31 bits are an id.
    const REFERENCE: u32 = 0b1;
    /// The other 30 bits are a number.
    const SMALL: u32 = 0b10;
    /// The other 30 bits say where, after the fields, the two halves of a number are.
    const LARGE: u32 = 0b00;

    fn new(fields: impl ExactSizeIterator<Item = Field>) -> Self {
        let mut words = vec![0; 1 + fields.len()];
        words[0] = fields.len() as u32;
        for (field, index) in fields.zip(1..) {
            words[index] = Self::pack(field).unwrap_or_else(|number| {
                words.extend([number as u32, (number >> 32) as u32]);
                (words.len() as u32 - 2) << 2 | Self::LARGE
            });
        }
        Self(words.into())
    }

    /// A field's word, or else its number, which is too large for one.
    #[inline(always)]
    fn pack(field: Field) -> Result<u32, u64> {
        match field {
            Field::Absent => Ok(0),
            Field::Ref(id) => Ok((id.index() as u32) << 1 | Self::REFERENCE),
            Field::Int(number @ ..0x4000_0000) => Ok((number as u32) << 2 | Self::SMALL),
            Field::Int(number) => Err(number),
        }
    }

    #[inline]
    fn unpack(&self, word: u32) -> Field {
        let rest = (word >> 2) as usize;
        match word & 0b11 {
            _ if word == 0 => Field::Absent,
            Self::SMALL => Field::Int(rest as u64),
            Self::LARGE => Field::Int(u64::from(self.0[rest]) | u64::from(self.0[rest + 1]) << 32),
            _ => Field::Ref(MdId::from_index(word as usize >> 1)),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0[0] as usize
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A field past the end is absent.
    #[inline]
    pub fn get(&self, index: usize) -> Field {
        if index < self.len() { self.unpack(self.0[1 + index]) } else { Field::Absent }
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Field> + ExactSizeIterator + Clone {
        self.0[1..][..self.len()].iter().map(|&word| self.unpack(word))
    }

    /// The fields that are not absent, each with its index.
    #[inline]
    pub fn present(&self) -> impl Iterator<Item = (usize, Field)> {
        let words = self.0[1..][..self.len()].iter().enumerate();
        words.filter(|&(_, &word)| word != 0).map(|(index, &word)| (index, self.unpack(word)))
    }

    pub fn to_vec(&self) -> Vec<Field> {
        self.iter().collect()
    }
}

impl std::fmt::Debug for Fields {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_list().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metadata::dwarf;

    #[test]
    fn fields_of_every_size_are_read_back() {
        let numbers = [0, 1, (1 << 30) - 1, 1 << 30, 1 << 32, u64::MAX].map(Field::Int);
        let others = [Field::Absent, Field::Ref(MdId::from_index(0)), Field::Ref(MdId::from_index((1 << 31) - 1))];
        let fields = [&numbers[..], &others, &numbers].concat();
        let node = Node::new(NodeKind::Tuple, false, &fields);
        assert_eq!((node.fields.get(fields.len()), node.fields.to_vec()), (Field::Absent, fields));
    }

    #[test]
    fn a_draft_has_the_one_normal_form() {
        let mut draft = Draft::new(NodeKind::DerivedType, false);
        for (key, number) in [(Key::offset, 1 << 40), (Key::size, 1 << 50), (Key::line, 1 << 31), (Key::line, 0)] {
            draft.set_int(key, number);
        }
        let node = draft.finish();
        assert_eq!([Key::offset, Key::size].map(|key| node.field(key).int()), [Some(1 << 40), Some(1 << 50)]);
        assert_eq!((node.fields.present().count(), node.edited(|_| {})), (2, node));
    }

    #[test]
    fn a_default_is_left_out_and_read_back() {
        let mut fields = vec![Field::Absent; NodeKind::BasicType.fields().len()];
        fields[0] = Field::Int(0x24);
        let node = Node::new(NodeKind::BasicType, false, &fields);
        assert_eq!(node.fields.get(0), Field::Absent);
        assert_eq!(node.field(Key::tag).int().and_then(|tag| dwarf::TAGS.name(tag)), Some("DW_TAG_base_type"));
    }
}
