//! Where each field of a debug-info node stands in its record.
//!
//! The names are those of [`NodeKind::fields`], which says how to decode each. A record may stop early, since LLVM adds
//! new fields at the end. The few fields that are not plain numbers or references are left to the caller.

use std::sync::LazyLock;

use ir::metadata::NodeKind;
use rustc_hash::FxHashMap;

/// The names of a record's fields after the first, which holds `distinct` and a version. `_` is no field.
pub struct Layout {
    pub kind: NodeKind,
    pub names: &'static str,
    /// Whether sizes and offsets are references, as they are from LLVM 21 on.
    pub sizes_are_metadata: bool,
}

impl Layout {
    /// For each of the names, its index among the node's fields. They are looked up once, and not for each record.
    pub fn indices(&self) -> &'static [Option<usize>] {
        type Table = FxHashMap<(NodeKind, usize), Vec<Option<usize>>>;
        static TABLE: LazyLock<Table> = LazyLock::new(|| {
            let mut table = Table::default();
            for Layout { kind, names, .. } in all() {
                let indices = || {
                    names.split(' ').map(|name| kind.fields().iter().position(|spec| spec.key.name() == name)).collect()
                };
                table.entry((kind, names.len())).or_insert_with(indices);
            }
            table
        });
        &TABLE[&(self.kind, self.names.len())]
    }
}

/// Every layout, most of them many times. No two of one kind have names of the same length.
fn all() -> impl Iterator<Item = Layout> {
    let records = (0..64).flat_map(|code| (0..8).flat_map(move |head| (0..9).map(move |length| (code, head, length))));
    records.filter_map(|(code, head, length)| layout(code, head, length))
}

/// The layout of a record, given its code, its first field and how many follow that.
pub fn layout(code: u32, head: u64, length: usize) -> Option<Layout> {
    use NodeKind::*;
    let version = head >> 1;
    let (kind, names) = match code {
        7 => (Location, "line column _ inlinedAt isImplicitCode atomGroup atomRank"),
        12 => (Generic, "tag _ header"),
        13 if version == 0 => (Subrange, ""),
        13 if version == 1 => (Subrange, "count"),
        13 => (Subrange, "count lowerBound upperBound stride"),
        14 => (Enumerator, "_ name"),
        15 => (BasicType, "tag name size align encoding flags num_extra_inhabitants dataSize"),
        16 => (File, "filename directory checksumkind checksum source"),
        17 => (DerivedType, "tag name file line scope baseType size align offset flags extraData _ annotations"),
        18 => (
            CompositeType,
            "tag name file line scope baseType size align offset flags elements runtimeLang vtableHolder \
             templateParams identifier discriminator dataLocation associated allocated rank annotations \
             num_extra_inhabitants specification _ bitStride",
        ),
        19 => (SubroutineType, "flags types cc"),
        20 => (
            CompileUnit,
            "_ file producer isOptimized flags runtimeVersion splitDebugFilename emissionKind enums retainedTypes _ \
             globals imports dwoId macros splitDebugInlining debugInfoForProfiling nameTableKind rangesBaseAddress \
             sysroot sdk sourceLanguageVersion",
        ),
        21 if version & 2 != 0 => (
            Subprogram,
            "scope name linkageName file line type scopeLine containingType spFlags virtualIndex flags unit \
             templateParams declaration retainedNodes thisAdjustment thrownTypes annotations targetFuncName \
             keyInstructions",
        ),
        21 if version & 1 != 0 => (
            Subprogram,
            "scope name linkageName file line type _ _ scopeLine containingType _ virtualIndex flags _ unit \
             templateParams declaration retainedNodes thisAdjustment thrownTypes",
        ),
        21 => (Subprogram, "scope name linkageName file line type _ _ scopeLine containingType _ virtualIndex flags"),
        22 => (LexicalBlock, "scope file line column"),
        23 => (LexicalBlockFile, "scope file discriminator"),
        24 if length == 2 => (Namespace, "scope name"),
        24 => (Namespace, "scope _ name"),
        25 => (TemplateTypeParameter, "name type defaulted"),
        26 if length == 4 => (TemplateValueParameter, "tag name type value"),
        26 => (TemplateValueParameter, "tag name type defaulted value"),
        27 if version < 2 => {
            (GlobalVariable, "scope name linkageName file line type isLocal isDefinition _ declaration align")
        }
        27 => (
            GlobalVariable,
            "scope name linkageName file line type isLocal isDefinition declaration templateParams align annotations",
        ),
        28 if version == 0 && length > 7 => (LocalVariable, "_ scope name file line type arg flags"),
        28 => (LocalVariable, "scope name file line type arg flags align annotations"),
        30 => (ObjCProperty, "name file line setter getter attributes type"),
        31 if length < 6 => (ImportedEntity, "tag scope entity _ name"),
        31 => (ImportedEntity, "tag scope entity line name file elements"),
        32 if length < 7 => (Module, "scope name configMacros includePath apinotes"),
        32 => (Module, "file scope name configMacros includePath apinotes line isDecl"),
        33 => (Macro, "type line name value"),
        34 => (MacroFile, "type line file nodes"),
        37 => (GlobalVariableExpression, "var expr"),
        40 => (Label, "scope name file line column"),
        41 if length == 7 => (StringType, "tag name stringLength stringLengthExpression size align encoding"),
        41 => (StringType, "tag name stringLength stringLengthExpression stringLocationExpression size align encoding"),
        44 => (CommonBlock, "scope declaration name file line"),
        45 => (GenericSubrange, "count lowerBound upperBound stride"),
        47 => (AssignId, ""),
        48 => (SubrangeType, "name file line scope size align flags baseType lowerBound upperBound stride bias"),
        49 => (FixedPointType, "tag name size align encoding flags kind factor"),
        _ => return None,
    };
    let size_bit = if kind == CompositeType { 2 } else { 1 };
    Some(Layout { kind, names, sizes_are_metadata: version & size_bit != 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_is_a_field_of_its_node() {
        for layout in all() {
            let found =
                layout.indices().iter().map(|index| index.map_or("_", |index| layout.kind.fields()[index].key.name()));
            assert!(layout.names.is_empty() || found.eq(layout.names.split(' ')), "{:?}", layout.kind);
        }
    }
}
