//! Building variables, labels and expressions.

use ir::expression::op;
use ir::metadata::{Field, Key, Md, Node, NodeKind};

use super::{Di, Maybe, subprogram_of};
use crate::prelude::*;

fn expression(cx: Cx, steps: &[u64]) -> MdId {
    cx.nodes.add(Md::Node(Node::new(
        NodeKind::Expression,
        false,
        &Vec::from_iter(steps.iter().copied().map(Field::Int)),
    )))
}

/// Lists something with its subprogram, if it is to be there even when the optimiser has removed all mention of it.
fn local(cx: Cx, di: Di, scope: Maybe, id: MdId, is_preserved: bool) -> Result<MdId> {
    let subprogram = subprogram_of(cx, scope);
    require!(subprogram.is_some(), "the scope must be a subprogram, or a block of one");
    Ok(if is_preserved { di.list(subprogram, Key::retainedNodes, id) } else { id })
}

in_context!(
    fn LLVMDIBuilderCreateExpression(cx: Cx, _di: Di, steps: Array<u64>, count: usize) -> MdId {
        expression(cx, &steps.to_vec(count)?)
    }

    fn LLVMDIBuilderCreateConstantValueExpression(cx: Cx, _di: Di, value: u64) -> MdId {
        expression(cx, &[op::CONSTU, value, op::STACK_VALUE])
    }

    fn LLVMDIBuilderCreateGlobalVariableExpression(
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
        place: Maybe,
        declaration: Maybe,
        align: u32,
    ) -> MdId {
        let variable = node!(cx, GlobalVariable, distinct: true;
            scope: scope, name: name.of(name_length), linkageName: symbol.of(symbol_length), file: file, line: line, r#type: ty,
            isLocal: is_local, declaration: declaration, align: align,
        );
        let id = node!(cx, GlobalVariableExpression; var: variable, expr: place.unwrap_or_else(|| expression(cx, &[])));
        di.list(None, Key::globals, id)
    }

    fn LLVMDIBuilderCreateTempGlobalVariableFwdDecl(
        cx: Cx,
        _di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        symbol: Chars,
        symbol_length: usize,
        file: Maybe,
        line: u32,
        ty: Maybe,
        is_local: bool,
        declaration: Maybe,
        align: u32,
    ) -> MdId {
        let variable = draft!(cx, GlobalVariable;
            scope: scope, name: name.of(name_length), linkageName: symbol.of(symbol_length), file: file, line: line, r#type: ty,
            isLocal: is_local, isDefinition: false, declaration: declaration, align: align,
        );
        cx.nodes.add_temporary(variable)
    }

    fn LLVMDIBuilderCreateAutoVariable(
        cx: Cx,
        di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        ty: Maybe,
        is_preserved: bool,
        flags: u32,
        align: u32,
    ) -> MdId {
        let id = node!(cx, LocalVariable;
            scope: scope, name: name.of(name_length), file: file, line: line, r#type: ty, flags: flags, align: align,
        );
        local(cx, di, scope, id, is_preserved)?
    }

    fn LLVMDIBuilderCreateParameterVariable(
        cx: Cx,
        di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        number: u32,
        file: Maybe,
        line: u32,
        ty: Maybe,
        is_preserved: bool,
        flags: u32,
    ) -> MdId {
        require!(u16::try_from(number).is_ok(), "the number of a parameter is past the limit of 65535");
        let id = node!(cx, LocalVariable;
            scope: scope, name: name.of(name_length), arg: number, file: file, line: line, r#type: ty, flags: flags,
        );
        local(cx, di, scope, id, is_preserved)?
    }

    fn LLVMDIBuilderCreateLabel(
        cx: Cx,
        di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        is_preserved: bool,
    ) -> MdId {
        let id = node!(cx, Label; scope: scope, name: name.of(name_length), file: file, line: line);
        local(cx, di, scope, id, is_preserved)?
    }
);
