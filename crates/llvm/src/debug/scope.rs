//! Building units, files, functions, blocks, imports and macros.

use ir::metadata::dwarf::subprogram::{DEFINITION, LOCAL_TO_UNIT, OPTIMIZED};
use ir::metadata::dwarf::{self, tag};
use ir::metadata::{Field, Key, Md};

use super::{Di, Maybe, column, inner, list_of, node_of, set_field};
use crate::prelude::*;

/// DWARF's code for one of the header's languages, which count from zero in nearly the same order.
fn language(number: u32) -> Result<u64> {
    const METAL: u64 = 0x3d;
    const FIRST_VENDORS: u64 = 0x8000;
    let standard = dwarf::LANGUAGES.values().filter(|&code| code != METAL && code < FIRST_VENDORS);
    let mut codes = standard.chain([METAL]).chain(dwarf::LANGUAGES.values().filter(|&code| code >= FIRST_VENDORS));
    codes.nth(number as usize).ok_or_else(|| Misuse::new(format_args!("{number} is no language")))
}

struct Import<'a> {
    tag: u32,
    scope: Maybe,
    entity: Maybe,
    file: Maybe,
    line: u32,
    name: &'a [u8],
}

unsafe fn import(cx: Cx, di: Di, import: Import, elements: Option<(&Array<Maybe>, u32)>) -> Result<MdId> {
    let Import { tag, scope, entity, file, line, name } = import;
    let elements =
        elements.filter(|&(_, count)| count > 0).map(|(items, count)| list_of(cx, items, count)).transpose()?;
    let id = node!(cx, ImportedEntity; tag: tag, scope: scope, entity: entity, file: file, line: line, name: name, elements: elements);
    Ok(di.keep(cx, scope, Key::imports, id))
}

fn list_macro(di: Di, parent: Maybe, id: MdId) -> MdId {
    di.list(parent, if parent.is_some() { Key::nodes } else { Key::macros }, id)
}

in_context!(
    fn LLVMDIBuilderCreateCompileUnit(
        cx: Cx,
        di: Di,
        number: u32,
        file: Maybe,
        producer: Chars,
        producer_length: usize,
        is_optimized: bool,
        flags: Chars,
        flags_length: usize,
        runtime_version: u32,
        split_name: Chars,
        split_name_length: usize,
        emission: u32,
        dwo_id: u32,
        splits_inlining: bool,
        is_for_profiling: bool,
        sysroot: Chars,
        sysroot_length: usize,
        sdk: Chars,
        sdk_length: usize,
    ) -> MdId {
        require!(di.unit.is_none(), "a builder makes only one compile unit");
        let unit = node!(cx, CompileUnit, distinct: true;
            language: language(number)?, file: file, producer: producer.of(producer_length), isOptimized: is_optimized,
            flags: flags.of(flags_length), runtimeVersion: runtime_version, splitDebugFilename: split_name.of(split_name_length),
            emissionKind: emission, dwoId: dwo_id, splitDebugInlining: splits_inlining, debugInfoForProfiling: is_for_profiling,
            sysroot: sysroot.of(sysroot_length), sdk: sdk.of(sdk_length),
        );
        let module = di.module.within(cx)?;
        cx.add_named_operand(module, b"llvm.dbg.cu", unit);
        *di.unit.insert(unit)
    }

    fn LLVMDIBuilderCreateFile(
        cx: Cx,
        _di: Di,
        name: Chars,
        name_length: usize,
        directory: Chars,
        directory_length: usize,
    ) -> MdId {
        node!(cx, File; filename: name.of(name_length), directory: directory.of(directory_length))
    }

    fn LLVMDIBuilderCreateFileWithChecksum(
        cx: Cx,
        _di: Di,
        name: Chars,
        name_length: usize,
        directory: Chars,
        directory_length: usize,
        kind: u32,
        checksum: Chars,
        checksum_length: usize,
        source: Chars,
        source_length: usize,
    ) -> MdId {
        require!(dwarf::CHECKSUM_KINDS.name(u64::from(kind) + 1).is_some(), "{kind} is no kind of checksum");
        node!(cx, File;
            filename: name.of(name_length), directory: directory.of(directory_length), checksumkind: kind + 1,
            checksum: checksum.of(checksum_length), source: source.of(source_length),
        )
    }

    fn LLVMDIBuilderCreateModule(
        cx: Cx,
        _di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        macros: Chars,
        macros_length: usize,
        path: Chars,
        path_length: usize,
        notes: Chars,
        notes_length: usize,
    ) -> MdId {
        node!(cx, Module;
            scope: inner(cx, scope), name: name.of(name_length), configMacros: macros.of(macros_length),
            includePath: path.of(path_length), apinotes: notes.of(notes_length),
        )
    }

    fn LLVMDIBuilderCreateNameSpace(
        cx: Cx,
        _di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        exports: bool,
    ) -> MdId {
        node!(cx, Namespace; scope: inner(cx, scope), name: name.of(name_length), exportSymbols: exports)
    }

    fn LLVMDIBuilderCreateFunction(
        cx: Cx,
        di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        symbol: Chars,
        symbol_length: usize,
        file: Maybe,
        line: u32,
        ty: Maybe,
        is_local: bool,
        is_definition: bool,
        scope_line: u32,
        flags: u32,
        is_optimized: bool,
    ) -> MdId {
        let own_flags = [(is_local, LOCAL_TO_UNIT), (is_definition, DEFINITION), (is_optimized, OPTIMIZED)];
        let own_flags: u64 = own_flags.into_iter().map(|(holds, flag)| if holds { flag } else { 0 }).sum();
        node!(cx, Subprogram, distinct: is_definition;
            scope: inner(cx, scope), name: name.of(name_length), linkageName: symbol.of(symbol_length), file: file, line: line,
            r#type: ty, scopeLine: scope_line, flags: flags, spFlags: own_flags, unit: di.unit.filter(|_| is_definition),
        )
    }

    fn LLVMDISubprogramReplaceType(cx: Cx, subprogram: MdId, ty: Maybe) {
        node_of(cx, subprogram, Key::spFlags)?;
        set_field(cx, subprogram, Key::r#type, ty.into());
    }

    fn LLVMDIBuilderCreateLexicalBlock(cx: Cx, _di: Di, scope: Maybe, file: Maybe, line: u32, number: u32) -> MdId {
        node!(cx, LexicalBlock, distinct: true; scope: inner(cx, scope), file: file, line: line, column: column(number))
    }

    fn LLVMDIBuilderCreateLexicalBlockFile(cx: Cx, _di: Di, scope: Maybe, file: Maybe, discriminator: u32) -> MdId {
        node!(cx, LexicalBlockFile; scope: scope, file: file, discriminator: discriminator)
    }

    fn LLVMDIBuilderCreateDebugLocation(
        cx: Cx,
        _context: ContextRef,
        line: u32,
        number: u32,
        scope: MdId,
        inlined_at: Maybe,
    ) -> MdId {
        node!(cx, Location; line: line, column: column(number), scope: scope, inlinedAt: inlined_at)
    }

    fn LLVMDIBuilderCreateImportedModuleFromNamespace(
        cx: Cx,
        di: Di,
        scope: Maybe,
        entity: Maybe,
        file: Maybe,
        line: u32,
    ) -> MdId {
        import(cx, di, Import { tag: tag::IMPORTED_MODULE, scope, entity, file, line, name: b"" }, None)?
    }

    fn LLVMDIBuilderCreateImportedModuleFromAlias(
        cx: Cx,
        di: Di,
        scope: Maybe,
        entity: Maybe,
        file: Maybe,
        line: u32,
        elements: Array<Maybe>,
        count: u32,
    ) -> MdId {
        import(
            cx,
            di,
            Import { tag: tag::IMPORTED_MODULE, scope, entity, file, line, name: b"" },
            Some((&elements, count)),
        )?
    }

    fn LLVMDIBuilderCreateImportedModuleFromModule(
        cx: Cx,
        di: Di,
        scope: Maybe,
        entity: Maybe,
        file: Maybe,
        line: u32,
        elements: Array<Maybe>,
        count: u32,
    ) -> MdId {
        import(
            cx,
            di,
            Import { tag: tag::IMPORTED_MODULE, scope, entity, file, line, name: b"" },
            Some((&elements, count)),
        )?
    }

    fn LLVMDIBuilderCreateImportedDeclaration(
        cx: Cx,
        di: Di,
        scope: Maybe,
        entity: Maybe,
        file: Maybe,
        line: u32,
        name: Chars,
        name_length: usize,
        elements: Array<Maybe>,
        count: u32,
    ) -> MdId {
        let name = name.of(name_length);
        import(
            cx,
            di,
            Import { tag: tag::IMPORTED_DECLARATION, scope, entity, file, line, name },
            Some((&elements, count)),
        )?
    }

    fn LLVMDIBuilderCreateMacro(
        cx: Cx,
        di: Di,
        parent: Maybe,
        line: u32,
        kind: u32,
        name: Chars,
        name_length: usize,
        value: Chars,
        value_length: usize,
    ) -> MdId {
        let id = node!(cx, Macro; r#type: kind, line: line, name: name.of(name_length), value: value.of(value_length));
        list_macro(di, parent, id)
    }

    fn LLVMDIBuilderCreateTempMacroFile(cx: Cx, di: Di, parent: Maybe, line: u32, file: Maybe) -> MdId {
        let empty = cx.nodes.add(Md::Node(ir::metadata::Node::tuple([])));
        let draft = draft!(cx, MacroFile; line: line, file: file, nodes: Field::Ref(empty));
        let id = cx.nodes.add_temporary(draft);
        di.macro_files.push(id);
        list_macro(di, parent, id)
    }

    fn LLVMDIBuilderGetOrCreateArray(cx: Cx, _di: Di, items: Array<Maybe>, count: usize) -> MdId {
        list_of(cx, &items, count)?
    }

    fn LLVMDIBuilderGetOrCreateTypeArray(cx: Cx, _di: Di, items: Array<Maybe>, count: usize) -> MdId {
        list_of(cx, &items, count)?
    }
);
