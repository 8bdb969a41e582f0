//! The records of terminators, phis and exception pads.

use ir::{Flags, Op, Type};

use super::{Typed, VOID};
use crate::bitcode::body::Body;
use crate::bitcode::codes::function::OLD_SWITCH_RANGES_MARK;
use crate::bitcode::record::{self, Fields, too_short};
use crate::bitcode::typed_pointers::Origin;
use crate::bitcode::{Fault, Result, operators};

const TOKEN: Typed = (Type::TOKEN, Origin::UNKNOWN);

impl Body<'_, '_> {
    /// Emits a terminator with the listed operands, and moves on to the next block.
    pub(super) fn terminate(&mut self, op: Op, result: Typed) -> Result<()> {
        self.emit_listed(op, Flags::empty(), result)?;
        self.current += 1;
        Ok(())
    }

    pub(super) fn list_labels(&mut self, numbers: &[u64]) -> Result<()> {
        for &number in numbers {
            self.push(self.block(number)?.into());
        }
        Ok(())
    }

    /// A terminator that has no successor.
    pub(super) fn leave(&mut self, op: Op, fields: Fields) -> Result<()> {
        self.list(&[]);
        if op != Op::Unreachable {
            self.list_rest(fields)?;
        }
        self.terminate(op, VOID)
    }

    #[inline(always)]
    pub(super) fn branch(&mut self, mut fields: Fields) -> Result<()> {
        let first = self.label(&mut fields)?;
        if fields.is_empty() {
            self.append(Op::Br, Flags::empty(), Type::VOID, &[first])?;
        } else {
            let (second, condition) = (self.label(&mut fields)?, self.value(&mut fields)?);
            self.append(Op::CondBr, Flags::empty(), Type::VOID, &[condition, first, second])?;
        }
        self.current += 1;
        Ok(())
    }

    #[inline(never)]
    pub(super) fn switch(&mut self, mut fields: Fields) -> Result<()> {
        if fields.next()? >> 16 == OLD_SWITCH_RANGES_MARK {
            return self.switch_with_ranges(fields);
        }
        let operands = [self.value(&mut fields)?, self.label(&mut fields)?];
        self.list(&operands);
        while let Some(case) = fields.optional() {
            let pair = [self.scope().get(case)?.value, self.label(&mut fields)?];
            self.scratch.operands.extend(pair);
        }
        self.terminate(Op::Switch, VOID)
    }

    /// LLVM 3.2 and 3.3 could give a case ranges of values, though no front end did.
    fn switch_with_ranges(&mut self, mut fields: Fields) -> Result<()> {
        let width = self.typed(fields.next()?)?.0.int_width().unwrap_or(0);
        let operands = [self.value(&mut fields)?, self.label(&mut fields)?];
        self.list(&operands);
        for _ in 0..fields.next()? {
            let mut cases = Vec::new();
            for _ in 0..fields.next()? {
                if fields.next()? == 0 {
                    return Err(Fault::new("the case ranges of LLVM 3.3's `switch` are not supported"));
                }
                let words = if width > 64 { fields.next()? } else { 1 };
                cases.push(self.module.ap_int(record::wide_int(width.into(), fields.take(words)?)?));
            }
            let target = self.label(&mut fields)?;
            self.scratch.operands.extend(cases.into_iter().flat_map(|case| [case, target]));
        }
        self.terminate(Op::Switch, VOID)
    }

    #[inline(never)]
    pub(super) fn indirect_branch(&mut self, mut fields: Fields) -> Result<()> {
        fields.next()?;
        let address = self.value(&mut fields)?;
        self.list(&[address]);
        self.list_labels(fields.0)?;
        self.terminate(Op::IndirectBr, VOID)
    }

    #[inline(never)]
    pub(super) fn phi(&mut self, mut fields: Fields) -> Result<()> {
        let result = self.typed(fields.next()?)?;
        let (pairs, flags) = fields.0.as_chunks();
        self.list(&[]);
        for &[value, block] in pairs {
            // A phi often looks ahead, so its distances have a sign.
            let field = if self.counts_back { record::signed(value) as u64 } else { value };
            let pair = [self.value_numbered(self.number(field))?, self.block(block)?.into()];
            self.scratch.operands.extend(pair);
        }
        self.emit_listed(Op::Phi, operators::flags(Op::Phi, Fields(flags).or_zero()), result)
    }

    #[inline(never)]
    pub(super) fn landing_pad(&mut self, names_personality: bool, mut fields: Fields) -> Result<()> {
        let result = self.typed(fields.next()?)?;
        if names_personality {
            self.scratch.personality = Some(self.operand(&mut fields)?.value).filter(|value| value.is_constant());
        }
        let [is_cleanup, clauses] = fields.array()?;
        self.list(&[]);
        for _ in 0..clauses {
            // Whether a clause catches or filters also follows from its type.
            fields.next()?;
            let clause = self.operand(&mut fields)?;
            self.push(clause.value);
        }
        self.emit_listed(Op::LandingPad(is_cleanup != 0), Flags::empty(), result)
    }

    /// Starts the operands with the pad that a funclet instruction belongs to.
    fn list_parent(&mut self, fields: &mut Fields) -> Result<()> {
        let parent = self.value(fields)?;
        self.list(&[parent]);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn pad(&mut self, op: Op, mut fields: Fields) -> Result<()> {
        self.list_parent(&mut fields)?;
        fields.next()?;
        self.list_rest(fields)?;
        self.emit_listed(op, Flags::empty(), TOKEN)
    }

    #[inline(never)]
    pub(super) fn leave_pad(&mut self, op: Op, mut fields: Fields) -> Result<()> {
        self.list_parent(&mut fields)?;
        self.list_labels(fields.0)?;
        self.terminate(op, VOID)
    }

    #[inline(never)]
    pub(super) fn catch_switch(&mut self, mut fields: Fields) -> Result<()> {
        self.list_parent(&mut fields)?;
        let handlers = fields.next()?;
        let unwinds = (fields.0.len() as u64).checked_sub(handlers).ok_or_else(too_short)? != 0;
        self.list_labels(fields.0)?;
        self.terminate(Op::CatchSwitch(unwinds), TOKEN)
    }
}
