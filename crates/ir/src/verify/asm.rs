//! The constraints of inline assembly, as far as they decide the shape of a call.

use bstr::ByteSlice;

use super::{Check, Context};
use crate::{AttrKind, CallSite, FunctionType, InlineAsm, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstraintKind {
    Output,
    Input,
    Label,
    Clobber,
}

/// One of the comma-separated parts of a constraint string.
#[derive(Clone, Copy, Debug)]
pub struct Constraint<'a> {
    /// The whole part, prefixes included.
    pub text: &'a [u8],
    pub kind: ConstraintKind,
    /// Whether the operand is the address of what is meant.
    pub indirect: bool,
}

impl Constraint<'_> {
    /// Whether one of the call's arguments goes with it. An output that is not indirect is part of the result.
    pub fn takes_argument(self) -> bool {
        self.kind == ConstraintKind::Input || (self.kind == ConstraintKind::Output && self.indirect)
    }
}

pub fn constraints(text: &[u8]) -> impl Iterator<Item = Constraint<'_>> {
    // Splitting an empty text would give one empty constraint.
    let most = if text.is_empty() { 0 } else { usize::MAX };
    text.splitn_str(most, ",").map(|text| {
        let (kind, rest) = match text {
            [b'=', rest @ ..] => (ConstraintKind::Output, rest),
            [b'!', rest @ ..] => (ConstraintKind::Label, rest),
            [b'~', rest @ ..] => (ConstraintKind::Clobber, rest),
            _ => (ConstraintKind::Input, text),
        };
        Constraint { text, kind, indirect: rest.starts_with(b"*") }
    })
}

impl Context<'_> {
    /// Checks that a call's arguments, result and `labels` match its constraints.
    pub(super) fn asm(self, asm: &InlineAsm, site: &CallSite, signature: &FunctionType, labels: usize) -> Check {
        require!(!signature.variadic, "inline assembly cannot be variadic");
        require!(asm.signature == site.signature, "inline assembly must be called with its own type");
        let (mut results, mut arguments, mut targets, mut stage) = (0, 0, 0, 0);
        for constraint in constraints(&asm.constraints) {
            let text = constraint.text.as_bstr();
            require!(
                !text.trim_start_with(|c| "=!~*&%".contains(c)).is_empty(),
                "the constraint \"{text}\" names no place"
            );
            let own_stage = match constraint.kind {
                ConstraintKind::Output => 0,
                ConstraintKind::Input | ConstraintKind::Label => 1,
                ConstraintKind::Clobber => 2,
            };
            require!(own_stage >= stage, "\"{text}\" is out of order: outputs come first, then inputs, then clobbers");
            stage = own_stage;
            if constraint.takes_argument() {
                let has_type = self.module.attrs.param(site.attrs, arguments).has(AttrKind::ElementType);
                require!(
                    has_type == constraint.indirect,
                    "the argument for \"{text}\" needs `elementtype` if the constraint has a `*`, and only then"
                );
                arguments += 1;
            } else {
                results += u64::from(constraint.kind == ConstraintKind::Output);
                targets += usize::from(constraint.kind == ConstraintKind::Label);
            }
        }
        let fits = match results {
            0 => signature.result == Type::VOID,
            1 => signature.result != Type::VOID && !signature.result.is_struct(),
            _ => signature.result.is_struct() && self.module.types.element_count(signature.result) == Some(results),
        };
        require!(fits, "inline assembly with {results} outputs cannot return {}", self.ty(signature.result));
        let given = signature.params.len();
        require!(arguments == given, "the constraints ask for {arguments} arguments, but the call has {given}");
        require!(targets == labels, "the constraints ask for {targets} labels, but the call has {labels}");
        Ok(())
    }
}
