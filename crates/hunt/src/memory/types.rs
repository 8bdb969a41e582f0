//! The types under which memory is loaded and stored: the IR's, and those that `!tbaa` names.

use std::fmt;

/// The types of a C program, two structs of them, and a tag for each scalar and each field.
pub const TYPE_TREE: &str = r#"!0 = !{!"types"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"short", !1, i64 0}
!3 = !{!"int", !1, i64 0}
!4 = !{!"long", !1, i64 0}
!5 = !{!"long long", !1, i64 0}
!6 = !{!"float", !1, i64 0}
!7 = !{!"double", !1, i64 0}
!8 = !{!"pointer", !1, i64 0}
!9 = !{!"bool", !1, i64 0}
!10 = !{!"enum", !1, i64 0}
!11 = !{!"point", !3, i64 0, !3, i64 4}
!12 = !{!"record", !4, i64 0, !3, i64 8, !6, i64 12}
"#;

/// The numbers of the nodes in [`TYPE_TREE`].
#[derive(Clone, Copy, PartialEq, Eq)]
enum Node {
    Char = 1,
    Short,
    Int,
    Long,
    LongLong,
    Float,
    Double,
    Pointer,
    Bool,
    Enum,
    Point,
    Record,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Tag {
    scalar: Node,
    /// The struct that holds the scalar, and the offset in it.
    field: Option<(Node, u32)>,
}

impl Tag {
    pub const CHAR: Self = Self::scalar(Node::Char);

    const fn scalar(scalar: Node) -> Self {
        Self { scalar, field: None }
    }

    const fn field(holder: Node, offset: u32, scalar: Node) -> Self {
        Self { scalar, field: Some((holder, offset)) }
    }

    pub fn may_alias(self, other: Self) -> bool {
        let fields_agree = self.field.zip(other.field).is_none_or(|(own, others)| own == others);
        self == Self::CHAR || other == Self::CHAR || self.scalar == other.scalar && fields_agree
    }
}

/// As it follows an instruction.
impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (base, offset) = self.field.unwrap_or((self.scalar, 0));
        write!(f, ", !tbaa !{{!{}, !{}, i64 {offset}}}", base as u32, self.scalar as u32)
    }
}

/// What one load or store moves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccessType {
    /// With its width, which may leave some bits of one byte unused.
    Int(u32),
    Float,
    Double,
    /// So many lanes of `i32`.
    Vector(u32),
    /// A struct of an `i16`, two bytes of padding and an `i32`.
    Padded,
    /// With the size of a pointer.
    Pointer(u32),
}

impl AccessType {
    pub fn size(self) -> u32 {
        match self {
            Self::Int(width) => width.div_ceil(8),
            Self::Float => 4,
            Self::Double | Self::Padded => 8,
            Self::Vector(lanes) => 4 * lanes,
            Self::Pointer(size) => size,
        }
    }

    pub fn is_narrow(self) -> bool {
        matches!(self, Self::Int(..8))
    }

    /// The tags that a front end might give an access of it.
    pub fn tags(self) -> &'static [Tag] {
        use Node::*;
        const INT: &[Tag] = &[
            Tag::scalar(Int),
            Tag::scalar(Enum),
            Tag::field(Point, 0, Int),
            Tag::field(Point, 4, Int),
            Tag::field(Record, 8, Int),
        ];
        match self {
            Self::Int(..=8) => const { &[Tag::CHAR, Tag::scalar(Bool)] },
            Self::Int(16) => const { &[Tag::scalar(Short)] },
            Self::Int(32) => INT,
            Self::Int(64) => const { &[Tag::scalar(Long), Tag::scalar(LongLong), Tag::field(Record, 0, Long)] },
            Self::Float => const { &[Tag::scalar(Float), Tag::field(Record, 12, Float)] },
            Self::Double => const { &[Tag::scalar(Double)] },
            Self::Pointer(_) => const { &[Tag::scalar(Pointer)] },
            Self::Int(_) | Self::Vector(_) | Self::Padded => &[Tag::CHAR],
        }
    }
}

impl fmt::Display for AccessType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(width) => write!(f, "i{width}"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Vector(lanes) => write!(f, "<{lanes} x i32>"),
            Self::Padded => f.write_str("{ i16, i32 }"),
            Self::Pointer(_) => f.write_str("ptr"),
        }
    }
}
