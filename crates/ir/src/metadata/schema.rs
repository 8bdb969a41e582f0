//! The one description of every specialised node: its fields, in the order LLVM prints them.
//!
//! The text parser, the printer and the bitcode reader are all driven by this table. A printer writes every field that
//! is not absent. A required field that is absent is written as `null`, or as `""` if it is a string.

use super::dwarf::{self, Names};

/// What a field holds, and how text spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldClass {
    /// A `Ref` to any metadata; `null` is absent.
    Metadata,
    /// A `Ref` to a string, written in quotes with no `!`. An empty one is absent, unless the field is `Optional`.
    String,
    /// An `Int` that is no greater than this.
    Unsigned(u64),
    /// An `Int` that is written with a sign.
    Signed,
    /// An `Int`, written `true` or `false`.
    Bool,
    /// An `Int`, written by its name if it has one.
    Named(&'static Names),
    /// An `Int`, written as names or numbers with `|` between them.
    Flags(&'static Names),
    /// As `Unsigned`, or as `Metadata`.
    UnsignedOrMetadata,
    /// As `Signed`, or as `Metadata`.
    SignedOrMetadata,
    /// A `Ref` to an [`Md::Integer`](super::Md::Integer), written with a sign unless the node's `isUnsigned` is set.
    Integer,
    /// A `Ref` to a tuple, written in place as `{...}`.
    Operands,
}

/// What it means for a field to be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Text must give the field, though it may be `null`.
    Required,
    /// The field holds this number.
    Default(u64),
    /// The field is null, or an empty string.
    Empty,
    /// The field has no value, which differs from zero and from an empty string.
    Optional,
}

#[derive(Clone, Copy, Debug)]
pub struct FieldSpec {
    pub key: Key,
    pub class: FieldClass,
    pub presence: Presence,
}

impl FieldSpec {
    const fn new(key: Key, class: FieldClass) -> Self {
        let presence = match class {
            FieldClass::Metadata | FieldClass::String | FieldClass::SignedOrMetadata => Presence::Empty,
            FieldClass::Integer | FieldClass::Operands => Presence::Empty,
            _ => Presence::Default(0),
        };
        Self { key, class, presence }
    }

    const fn required(self) -> Self {
        Self { presence: Presence::Required, ..self }
    }

    const fn optional(self) -> Self {
        Self { presence: Presence::Optional, ..self }
    }

    const fn or(self, default: u64) -> Self {
        Self { presence: Presence::Default(default), ..self }
    }
}

const MD: FieldClass = FieldClass::Metadata;
const STRING: FieldClass = FieldClass::String;
const BOOL: FieldClass = FieldClass::Bool;
const U8: FieldClass = FieldClass::Unsigned(u8::MAX as u64);
const U16: FieldClass = FieldClass::Unsigned(u16::MAX as u64);
const U32: FieldClass = FieldClass::Unsigned(u32::MAX as u64);
const U64: FieldClass = FieldClass::Unsigned(u64::MAX);
const SIZE: FieldClass = FieldClass::UnsignedOrMetadata;
const BOUND: FieldClass = FieldClass::SignedOrMetadata;
const TAG: FieldClass = FieldClass::Named(&dwarf::TAGS);
const ENCODING: FieldClass = FieldClass::Named(&dwarf::ENCODINGS);
const LANGUAGE: FieldClass = FieldClass::Named(&dwarf::LANGUAGES);
const MACRO: FieldClass = FieldClass::Named(&dwarf::MACRO_KINDS);
const FLAGS: FieldClass = FieldClass::Flags(&dwarf::FLAGS);

macro_rules! nodes {
    ($($kind:ident $name:literal { $($field:ident: $class:expr $(=> $presence:ident $(($default:literal))?)?),* })*) => {
        /// The kind of a [`Node`](super::Node).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum NodeKind {
            $($kind,)*
        }

        impl NodeKind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// The kind that text calls `!name(...)`.
            pub fn from_name(name: &[u8]) -> Option<Self> {
                match str::from_utf8(name).ok()? {
                    $($name => Some(Self::$kind),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }

            #[inline]
            pub const fn fields(self) -> &'static [FieldSpec] {
                use FieldClass::{Flags, Integer, Named, Operands, Signed, Unsigned};
                match self {
                    $(Self::$kind => {
                        const FIELDS: &[FieldSpec] =
                            &[$(FieldSpec::new(Key::$field, $class)$(.$presence($($default)?))?),*];
                        FIELDS
                    })*
                }
            }
        }
    };
}

impl NodeKind {
    /// Whether a node of this kind has any number of unnamed fields: metadata in a tuple, numbers in an expression, and
    /// values in an argument list.
    pub fn is_list(self) -> bool {
        matches!(self, Self::Tuple | Self::Expression | Self::ArgList)
    }

    /// Where among [`Self::fields`] the one with this key is.
    #[inline]
    pub fn field_index(self, key: Key) -> Option<usize> {
        static INDICES: [[Option<u8>; Key::NAMES.len()]; NodeKind::ALL.len()] = {
            let (mut indices, mut kind) = ([[None; _]; _], 0);
            while kind < NodeKind::ALL.len() {
                let (fields, mut index) = (NodeKind::ALL[kind].fields(), 0);
                while index < fields.len() {
                    indices[kind][fields[index].key as usize] = Some(index as u8);
                    index += 1;
                }
                kind += 1;
            }
            indices
        };
        INDICES[self as usize][key as usize].map(usize::from)
    }
}

macro_rules! keys {
    ($($key:ident)*) => {
        /// The name of a field, as text spells it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[expect(non_camel_case_types, reason = "the spelling is LLVM's")]
        pub enum Key {
            $($key,)*
        }

        impl Key {
            const NAMES: &[&str] = &[$(stringify!($key)),*];
        }
    };
}

impl Key {
    #[inline]
    pub fn name(self) -> &'static str {
        if self == Self::r#type { "type" } else { Self::NAMES[self as usize] }
    }
}

keys! {
    align allocated annotations apinotes arg associated atomGroup atomRank attributes baseType bias bitStride cc
    checksum checksumkind column configMacros containingType coroSuspendIdx count dataLocation dataSize
    debugInfoForProfiling declaration defaulted denominator directory discriminator dwarfAddressSpace dwoId elements
    emissionKind encoding entity enumKind enums exportSymbols expr extraData factor file filename flags getter
    globals header identifier imports includePath inlinedAt isArtificial isDecl isDefinition isImplicitCode isLocal
    isOptimized isUnsigned keyInstructions kind language line linkageName lowerBound macros name nameTableKind nodes
    num_extra_inhabitants numerator offset operands producer ptrAuthAuthenticatesNullValues
    ptrAuthExtraDiscriminator ptrAuthIsAddressDiscriminated ptrAuthIsaPointer ptrAuthKey rangesBaseAddress rank
    retainedNodes retainedTypes runtimeLang runtimeVersion scope scopeLine sdk setter size source sourceLanguageName
    sourceLanguageVersion specification spFlags splitDebugFilename splitDebugInlining stride stringLength
    stringLengthExpression stringLocationExpression sysroot tag targetFuncName templateParams thisAdjustment
    thrownTypes r#type types unit upperBound value var virtualIndex vtableHolder
}

nodes! {
    Tuple "" {}
    Expression "DIExpression" {}
    ArgList "DIArgList" {}
    AssignId "DIAssignID" {}
    Location "DILocation" {
        line: U32, column: U16, scope: MD => required, inlinedAt: MD, isImplicitCode: BOOL, atomGroup: U64, atomRank: U8
    }
    Generic "GenericDINode" { tag: TAG => required, header: STRING, operands: Operands }
    Subrange "DISubrange" { count: BOUND, lowerBound: BOUND, upperBound: BOUND, stride: BOUND }
    GenericSubrange "DIGenericSubrange" { count: BOUND, lowerBound: BOUND, upperBound: BOUND, stride: BOUND }
    Enumerator "DIEnumerator" { name: STRING => required, value: Integer => required, isUnsigned: BOOL }
    BasicType "DIBasicType" {
        tag: TAG => or(0x24), name: STRING, size: SIZE, align: U32, dataSize: U32, encoding: ENCODING,
        num_extra_inhabitants: U32, flags: FLAGS
    }
    FixedPointType "DIFixedPointType" {
        tag: TAG => or(0x24), name: STRING, size: SIZE, align: U32, encoding: ENCODING, flags: FLAGS,
        kind: Named(&dwarf::FIXED_POINT_KINDS), factor: Signed, numerator: Integer, denominator: Integer
    }
    StringType "DIStringType" {
        tag: TAG => or(0x12), name: STRING, stringLength: MD, stringLengthExpression: MD, stringLocationExpression: MD,
        size: SIZE, align: U32, encoding: ENCODING
    }
    DerivedType "DIDerivedType" {
        tag: TAG => required, name: STRING, scope: MD, file: MD, line: U32, baseType: MD => required, size: SIZE,
        align: U32, offset: SIZE, flags: FLAGS, extraData: MD, dwarfAddressSpace: U32 => optional, annotations: MD,
        ptrAuthKey: Unsigned(7), ptrAuthIsAddressDiscriminated: BOOL, ptrAuthExtraDiscriminator: U16,
        ptrAuthIsaPointer: BOOL, ptrAuthAuthenticatesNullValues: BOOL
    }
    SubrangeType "DISubrangeType" {
        name: STRING, scope: MD, file: MD, line: U32, size: SIZE, align: U32, flags: FLAGS, baseType: MD,
        lowerBound: BOUND, upperBound: BOUND, stride: BOUND, bias: BOUND
    }
    CompositeType "DICompositeType" {
        tag: TAG => required, name: STRING, scope: MD, file: MD, line: U32, baseType: MD, size: SIZE, align: U32,
        offset: SIZE, num_extra_inhabitants: U32, flags: FLAGS, elements: MD, runtimeLang: LANGUAGE, vtableHolder: MD,
        templateParams: MD, identifier: STRING, discriminator: MD, dataLocation: MD, associated: MD, allocated: MD,
        rank: BOUND, annotations: MD, specification: MD, enumKind: Named(&dwarf::ENUM_KINDS) => optional, bitStride: MD
    }
    SubroutineType "DISubroutineType" { flags: FLAGS, cc: Named(&dwarf::CONVENTIONS), types: MD => required }
    File "DIFile" {
        filename: STRING => required, directory: STRING => required, checksumkind: Named(&dwarf::CHECKSUM_KINDS),
        checksum: STRING, source: STRING => optional
    }
    CompileUnit "DICompileUnit" {
        language: LANGUAGE => optional, sourceLanguageName: Named(&dwarf::LANGUAGE_NAMES) => optional,
        sourceLanguageVersion: U32, file: MD => required, producer: STRING, isOptimized: BOOL, flags: STRING,
        runtimeVersion: U32, splitDebugFilename: STRING, emissionKind: Named(&dwarf::EMISSION_KINDS), enums: MD,
        retainedTypes: MD, globals: MD, imports: MD, macros: MD, dwoId: U64, splitDebugInlining: BOOL => or(1),
        debugInfoForProfiling: BOOL, nameTableKind: Named(&dwarf::NAME_TABLE_KINDS), rangesBaseAddress: BOOL,
        sysroot: STRING, sdk: STRING
    }
    // Without `spFlags`, text means the older `isLocal`, `isDefinition` (true unless given), `isOptimized` and
    // `virtuality`. The parser folds those into `spFlags`, so the field is always there.
    Subprogram "DISubprogram" {
        name: STRING, linkageName: STRING, scope: MD, file: MD, line: U32, r#type: MD, scopeLine: U32, containingType: MD,
        virtualIndex: U32, thisAdjustment: Signed, flags: FLAGS, spFlags: Flags(&dwarf::SUBPROGRAM_FLAGS) => optional,
        unit: MD, templateParams: MD, declaration: MD, retainedNodes: MD, thrownTypes: MD, annotations: MD,
        targetFuncName: STRING, keyInstructions: BOOL
    }
    LexicalBlock "DILexicalBlock" { scope: MD => required, file: MD, line: U32, column: U16 }
    LexicalBlockFile "DILexicalBlockFile" { scope: MD => required, file: MD, discriminator: U32 => required }
    CommonBlock "DICommonBlock" { scope: MD => required, declaration: MD, name: STRING, file: MD, line: U32 }
    Namespace "DINamespace" { name: STRING, scope: MD => required, exportSymbols: BOOL }
    Macro "DIMacro" { r#type: MACRO => required, line: U32, name: STRING => required, value: STRING }
    MacroFile "DIMacroFile" { r#type: MACRO => or(3), line: U32, file: MD => required, nodes: MD }
    Module "DIModule" {
        scope: MD => required, name: STRING => required, configMacros: STRING, includePath: STRING, apinotes: STRING,
        file: MD, line: U32, isDecl: BOOL
    }
    TemplateTypeParameter "DITemplateTypeParameter" { name: STRING, r#type: MD => required, defaulted: BOOL }
    TemplateValueParameter "DITemplateValueParameter" {
        tag: TAG => or(0x30), name: STRING, r#type: MD, defaulted: BOOL, value: MD => required
    }
    GlobalVariable "DIGlobalVariable" {
        name: STRING, linkageName: STRING, scope: MD, file: MD, line: U32, r#type: MD, isLocal: BOOL,
        isDefinition: BOOL => or(1), declaration: MD, templateParams: MD, align: U32, annotations: MD
    }
    LocalVariable "DILocalVariable" {
        name: STRING, arg: U16, scope: MD => required, file: MD, line: U32, r#type: MD, flags: FLAGS, align: U32,
        annotations: MD
    }
    Label "DILabel" {
        scope: MD => required, name: STRING => required, file: MD => required, line: U32 => required, column: U16,
        isArtificial: BOOL, coroSuspendIdx: U32 => optional
    }
    GlobalVariableExpression "DIGlobalVariableExpression" { var: MD => required, expr: MD => required }
    ObjCProperty "DIObjCProperty" {
        name: STRING, file: MD, line: U32, setter: STRING, getter: STRING, attributes: U32, r#type: MD
    }
    ImportedEntity "DIImportedEntity" {
        tag: TAG => required, name: STRING, scope: MD => required, entity: MD, file: MD, line: U32, elements: MD
    }
}
