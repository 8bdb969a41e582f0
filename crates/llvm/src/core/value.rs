//! What any value has: a type, a name and uses.

use bstr::ByteSlice;
use context::{UseId, User};

use super::classes::kind;
use super::with_length;
use crate::boundary::say;
use crate::prelude::*;

/// The first use from this one on that LLVM would count as one.
fn binding(cx: &Session, first: Option<UseId>) -> Option<UseId> {
    std::iter::successors(first, |&id| cx.uses.next(id)).find(|&id| cx.is_binding(id))
}

in_context!(
    fn LLVMTypeOf(cx: Cx, value: Value) -> Type {
        cx.type_of(value)
    }

    fn LLVMGetValueKind(cx: Cx, value: Value) -> u32 {
        kind(cx, value) as u32
    }

    fn LLVMGetValueContext(cx: Cx, _value: Value) -> ContextRef {
        cx.number
    }

    fn LLVMGetValueName(cx: Cx, value: Value) -> Lent {
        cx.lend(value, |cx| Ok(cx.name(value)))?.0
    }

    fn LLVMGetValueName2(cx: Cx, value: Value, length: Out<usize>) -> Lent {
        with_length(cx.lend(value, |cx| Ok(cx.name(value)))?, &length)
    }

    fn LLVMSetValueName(cx: Cx, value: Value, name: Text) {
        cx.set_name(value, &name)?;
    }

    fn LLVMSetValueName2(cx: Cx, value: Value, name: Chars, length: usize) {
        cx.set_name(value, name.of(length))?;
    }

    fn LLVMDumpValue(cx: Cx, value: Value) {
        say(cx.print_value(value).trim_ascii_end().as_bstr());
    }

    fn LLVMPrintValueToString(cx: Cx, value: Option<Value>) -> Message {
        Message(value.map_or(b"Printing <null> Value".into(), |value| cx.print_value(value)))
    }

    fn LLVMIsConstant(cx: Cx, value: Value) -> bool {
        cx.is_constant(value)
    }

    fn LLVMIsUndef(cx: Cx, value: Value) -> bool {
        cx.store.is_undef_or_poison(value)
    }

    fn LLVMIsPoison(cx: Cx, value: Value) -> bool {
        cx.store.is_poison(value)
    }

    fn LLVMIsNull(cx: Cx, value: Value) -> bool {
        cx.store.is_zero(value)
    }

    fn LLVMReplaceAllUsesWith(cx: Cx, old: Value, new: Value) {
        cx.replace_all_uses(old, new)?;
    }

    fn LLVMGetFirstUse(cx: Cx, value: Value) -> Option<UseId> {
        binding(cx, cx.uses_of(value).first)
    }

    fn LLVMGetNextUse(cx: Cx, id: UseId) -> Option<UseId> {
        binding(cx, cx.uses.next(id))
    }

    fn LLVMGetUser(cx: Cx, id: UseId) -> Option<Value> {
        if let User::Value(user) = cx.uses[id].user { Some(user) } else { None }
    }

    fn LLVMGetUsedValue(cx: Cx, id: UseId) -> Value {
        cx.uses[id].value
    }
);
