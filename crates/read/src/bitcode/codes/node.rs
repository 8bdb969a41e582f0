//! The records of debug-info nodes: the code of each kind, and where its fields stand.
//!
//! A record's first field holds `distinct`, and above that a version. A record may stop early, since LLVM adds new fields
//! at the end.

use std::sync::LazyLock;

use ir::metadata::Key;
use ir::metadata::NodeKind::{self, *};
use ir::metadata::{FieldClass, Presence};

pub const DISTINCT: u64 = 1 << 0;
pub const VERSION_SHIFT: u32 = 1;

// Bits of the version, each for one kind of node.
pub const ENUMERATOR_IS_UNSIGNED: u64 = 1 << 0;
pub const ENUMERATOR_IS_WIDE: u64 = 1 << 1;
pub const SUBPROGRAM_HAS_UNIT: u64 = 1 << 0;
pub const SUBPROGRAM_HAS_OWN_FLAGS: u64 = 1 << 1;
pub const NAMESPACE_EXPORTS_SYMBOLS: u64 = 1 << 0;
/// Of a composite or a subroutine type.
pub const HAS_NO_OLD_TYPE_REFERENCES: u64 = 1 << 0;
pub const LABEL_IS_ARTIFICIAL: u64 = 1 << 0;

/// In a compile unit's first field, says that the language is a `sourceLanguageName`.
pub const LANGUAGE_IS_NAME: u64 = 1 << 63;

/// Where `DISPFlagMainSubprogram` was, among the other flags.
pub const OLD_MAIN_FLAG: u64 = 1 << 21;

/// What a derived type says of pointer authentication, in one field: each part with its lowest bit and its mask.
pub const POINTER_AUTHENTICATION: [(Key, u32, u64); 5] = [
    (Key::ptrAuthKey, 0, 7),
    (Key::ptrAuthIsAddressDiscriminated, 4, 1),
    (Key::ptrAuthExtraDiscriminator, 5, 0xffff),
    (Key::ptrAuthIsaPointer, 21, 1),
    (Key::ptrAuthAuthenticatesNullValues, 22, 1),
];

/// One way in which a kind of node has been written.
pub struct Layout {
    pub code: u32,
    pub kind: NodeKind,
    /// The fields after the first, by their names in [`NodeKind::fields`]. `_` is one that is unused, or that is not a
    /// plain number or reference.
    pub names: &'static str,
    /// Tells an old layout by a record's version and by how many fields follow that. Today's layout has none.
    pub old_if: Option<fn(u64, usize) -> bool>,
}

const fn today(code: u32, kind: NodeKind, names: &'static str) -> Layout {
    Layout { code, kind, names, old_if: None }
}

const fn old(code: u32, kind: NodeKind, old_if: fn(u64, usize) -> bool, names: &'static str) -> Layout {
    Layout { code, kind, names, old_if: Some(old_if) }
}

/// Each kind's old layouts, in the order in which to try them, and then today's.
#[rustfmt::skip]
pub static LAYOUTS: &[Layout] = &[
    today(7, Location, "line column _ inlinedAt isImplicitCode atomGroup atomRank"),
    today(12, Generic, "tag _ header"),
    old(13, Subrange, |version, _| version == 0, ""),
    old(13, Subrange, |version, _| version == 1, "count"),
    today(13, Subrange, "count lowerBound upperBound stride"),
    today(14, Enumerator, "_ name"),
    today(15, BasicType, "tag name size align encoding flags num_extra_inhabitants dataSize"),
    today(16, File, "filename directory checksumkind checksum source"),
    today(17, DerivedType, "tag name file line scope baseType size align offset flags extraData _ annotations"),
    today(18, CompositeType,
        "tag name file line scope baseType size align offset flags elements runtimeLang vtableHolder templateParams \
         identifier discriminator dataLocation associated allocated rank annotations num_extra_inhabitants \
         specification _ bitStride"),
    today(19, SubroutineType, "flags types cc"),
    today(20, CompileUnit,
        "_ file producer isOptimized flags runtimeVersion splitDebugFilename emissionKind enums retainedTypes _ \
         globals imports dwoId macros splitDebugInlining debugInfoForProfiling nameTableKind rangesBaseAddress \
         sysroot sdk sourceLanguageVersion"),
    old(21, Subprogram, |version, _| version & (SUBPROGRAM_HAS_UNIT | SUBPROGRAM_HAS_OWN_FLAGS) == 0,
        "scope name linkageName file line type _ _ scopeLine containingType _ virtualIndex flags"),
    old(21, Subprogram, |version, _| version & SUBPROGRAM_HAS_OWN_FLAGS == 0,
        "scope name linkageName file line type _ _ scopeLine containingType _ virtualIndex flags _ unit \
         templateParams declaration retainedNodes thisAdjustment thrownTypes"),
    today(21, Subprogram,
        "scope name linkageName file line type scopeLine containingType spFlags virtualIndex flags unit \
         templateParams declaration retainedNodes thisAdjustment thrownTypes annotations targetFuncName \
         keyInstructions"),
    today(22, LexicalBlock, "scope file line column"),
    today(23, LexicalBlockFile, "scope file discriminator"),
    old(24, Namespace, |_, length| length != 2, "scope _ name"),
    today(24, Namespace, "scope name"),
    today(25, TemplateTypeParameter, "name type defaulted"),
    old(26, TemplateValueParameter, |_, length| length == 4, "tag name type value"),
    today(26, TemplateValueParameter, "tag name type defaulted value"),
    old(27, GlobalVariable, |version, _| version < 2,
        "scope name linkageName file line type isLocal isDefinition _ declaration align"),
    today(27, GlobalVariable,
        "scope name linkageName file line type isLocal isDefinition declaration templateParams align annotations"),
    old(28, LocalVariable, |version, length| version == 0 && length > 7, "_ scope name file line type arg flags"),
    today(28, LocalVariable, "scope name file line type arg flags align annotations"),
    today(30, ObjCProperty, "name file line setter getter attributes type"),
    old(31, ImportedEntity, |_, length| length < 6, "tag scope entity _ name"),
    today(31, ImportedEntity, "tag scope entity line name file elements"),
    old(32, Module, |_, length| length < 7, "scope name configMacros includePath apinotes"),
    today(32, Module, "file scope name configMacros includePath apinotes line isDecl"),
    today(33, Macro, "type line name value"),
    today(34, MacroFile, "type line file nodes"),
    today(37, GlobalVariableExpression, "var expr"),
    today(40, Label, "scope name file line column"),
    old(41, StringType, |_, length| length == 7, "tag name stringLength stringLengthExpression size align encoding"),
    today(41, StringType, "tag name stringLength stringLengthExpression stringLocationExpression size align encoding"),
    today(44, CommonBlock, "scope declaration name file line"),
    today(45, GenericSubrange, "count lowerBound upperBound stride"),
    today(47, AssignId, ""),
    today(48, SubrangeType, "name file line scope size align flags baseType lowerBound upperBound stride bias"),
    today(49, FixedPointType, "tag name size align encoding flags kind factor"),
];

/// For each code, the first row of [`LAYOUTS`] that has it.
const FIRST_ROWS: [Option<u8>; 64] = {
    let (mut first_rows, mut row) = ([None; 64], LAYOUTS.len());
    while row > 0 {
        row -= 1;
        first_rows[LAYOUTS[row].code as usize] = Some(row as u8);
    }
    first_rows
};

/// The row of [`LAYOUTS`] for a record with this code and version, and `length` fields after its first.
pub fn row(code: u32, version: u64, length: usize) -> Option<usize> {
    let first = usize::from((*FIRST_ROWS.get(code as usize)?)?);
    (first..LAYOUTS.len()).find(|&row| LAYOUTS[row].old_if.is_none_or(|is_old| is_old(version, length)))
}

#[inline]
pub fn is_debug_info(code: u32) -> bool {
    matches!(FIRST_ROWS.get(code as usize), Some(Some(_)))
}

/// One of the names in a row.
pub struct Column {
    /// Its index among the node's fields.
    pub field: Option<usize>,
    /// 1 if zero, which most columns hold, leaves the field absent. Otherwise 0.
    pub least: u64,
}

#[inline]
pub fn columns(row: usize) -> &'static [Column] {
    static COLUMNS: LazyLock<Vec<Vec<Column>>> = LazyLock::new(|| {
        let column = |kind: NodeKind, name| {
            let field = kind.fields().iter().position(|spec| spec.key.name() == name);
            let ignores_zero = field.map(|index| kind.fields()[index]).is_none_or(|spec| {
                spec.presence == Presence::Default(0) || matches!(spec.class, FieldClass::Metadata | FieldClass::String)
            });
            Column { field, least: ignores_zero.into() }
        };
        LAYOUTS.iter().map(|layout| layout.names.split(' ').map(|name| column(layout.kind, name)).collect()).collect()
    });
    &COLUMNS[row]
}

/// The bit of the version which says that sizes and offsets are references, as they are from LLVM 21 on.
pub fn sizes_are_metadata_bit(kind: NodeKind) -> u64 {
    if kind == CompositeType { 1 << 1 } else { 1 << 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_is_a_field_of_its_node() {
        for (row, layout) in LAYOUTS.iter().enumerate() {
            let name = |column: &Column| column.field.map_or("_", |index| layout.kind.fields()[index].key.name());
            let found = columns(row).iter().map(name);
            assert!(layout.names.is_empty() || found.eq(layout.names.split(' ')), "{:?}", layout.kind);
        }
    }

    #[test]
    fn the_rows_of_a_code_stand_together_and_end_with_today_s() {
        assert!(LAYOUTS.is_sorted_by_key(|layout| layout.code));
        for rows in LAYOUTS.chunk_by(|a, b| a.code == b.code) {
            assert!(rows.iter().all(|layout| layout.kind == rows[0].kind));
            assert_eq!(rows.iter().position(|layout| layout.old_if.is_none()), Some(rows.len() - 1));
        }
    }
}
