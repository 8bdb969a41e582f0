//! The functions that look for a byte, a string or a terminator.

use ir::{Builder, Flags, InstId, IntPredicate, Intrinsic, Op, Type, Value};

use crate::analysis::Interval;
use crate::combine::Combiner;
use crate::library::{Library, MAX_TEXT};

/// The longest string that is searched for in another, and the longest set of characters.
const MAX_NEEDLE: usize = 64;
const MAX_SET: usize = 256;
/// The most runs of consecutive bytes that are tested in place of a search.
const MAX_RUNS: usize = 2;

impl Combiner<'_, '_> {
    pub(super) fn searching_function(&mut self, id: InstId, function: Library, args: &[Value]) -> Option<Value> {
        use Library::*;
        match (function, args) {
            (Strlen | Strnlen, &[pointer, ref limit @ ..]) => self.length(id, pointer, 1, limit.first().copied()),
            (Wcslen, &[pointer, ref limit @ ..]) => {
                let metadata = &self.module.metadata;
                let unit @ (2 | 4) = self.module.as_u64(metadata.value(metadata.module_flag("wchar_size")?)?)? else {
                    return None;
                };
                self.length(id, pointer, unit as usize, limit.first().copied())
            }
            (Memchr | Memrchr, &[pointer, byte, size]) => self.find_byte(id, pointer, byte, size, function == Memrchr),
            (Strchr | Strrchr, &[pointer, byte]) => match self.ed.text_at(pointer) {
                Some(text) => self.find_byte(id, pointer, byte, self.size(text.len() + 1), function == Strrchr),
                None if self.module.is_zero(byte) && self.ed.is_only_tested_for_zero(id) => Some(pointer),
                None if function == Strchr && self.is_only_compared_with(id, pointer) => {
                    Some(self.test_first_byte(pointer, byte))
                }
                None => None,
            },
            (Strstr | Strspn | Strcspn | Strpbrk, &[subject, sought]) => self.find_in_text(function, subject, sought),
            _ => None,
        }
    }

    fn is_only_compared_with(&self, id: InstId, other: Value) -> bool {
        let is_such = |user| {
            matches!(self.ed[user].op, Op::ICmp(predicate) if predicate.is_equality())
                && self.ed.operands(user).contains(&other)
        };
        self.ed.users(id).all(is_such)
    }

    /// The length of a constant string of units of so many bytes, but no more than `most`.
    fn constant_length(&self, pointer: Value, unit: usize, most: usize) -> Option<usize> {
        let bytes = self.ed.bytes_at(pointer)?;
        let units = || bytes.chunks_exact(unit).take(MAX_TEXT);
        let end = units().take(most).position(|unit| unit.iter().all(|&byte| byte == 0));
        end.or_else(|| (most <= units().len()).then_some(most))
    }

    fn length(&mut self, id: InstId, pointer: Value, unit: usize, limit: Option<Value>) -> Option<Value> {
        let (ty, most) = (self.ed[id].ty, limit.and_then(|limit| self.as_size(limit)).unwrap_or(usize::MAX));
        let constant = |c: &Self, pointer| c.constant_length(pointer, unit, most).map(|length| c.size(length));
        let is_zero_test = self.ed.is_only_tested_for_zero(id) && limit.is_none_or(|limit| self.ed.is_nonzero(limit));
        let length = if most == 0 {
            self.size(0)
        } else if let Some(length) = constant(self, pointer) {
            length
        } else if let Some([condition, a, b]) = self.parts(pointer, Op::Select)
            && let Some((a, b)) = constant(self, a).zip(constant(self, b))
        {
            self.select(condition, a, b)
        } else if let Some((whole, skipped)) = self.place_in_text(pointer, unit) {
            self.builder().sub(whole, skipped)
        } else if is_zero_test || most == 1 {
            let first = self.load_unaligned(pointer, Type::int(8 * unit as u32));
            let b = self.builder();
            return Some(b.zext(b.icmp_to(IntPredicate::Ne, first, 0), ty));
        } else {
            return None;
        };
        Some(limit.map_or(length, |limit| self.builder().intrinsic(Intrinsic::Umin, &[ty], ty, &[limit, length])))
    }

    /// The length of a constant string and a variable index into it, which cannot be past its terminator.
    fn place_in_text(&self, pointer: Value, unit: usize) -> Option<(Value, Value)> {
        let (gep, Op::Gep(element)) = self.ed.def(pointer)? else { return None };
        let [text, index] = self.operands(gep)?;
        let length = self.constant_length(text, unit, usize::MAX)?;
        let is_whole_object = self.ed[gep].flags.contains(Flags::INBOUNDS)
            && self.folder.size_of_global(text) == Some(((length + 1) * unit) as u64);
        let is_within = is_whole_object || self.ed.known(index)?.umax <= length as u128;
        let is_plain = element == Type::int(8 * unit as u32) && self.ed.ty(index) == self.index_type(Type::PTR);
        (is_within && is_plain).then_some((self.size(length), index))
    }

    /// The pointer if its first byte is this one, and else null.
    fn test_first_byte(&mut self, pointer: Value, byte: Value) -> Value {
        let first = self.load_unaligned(pointer, Type::I8);
        let b = self.builder();
        b.select(b.icmp(IntPredicate::Eq, first, b.trunc(byte, Type::I8)), pointer, Value::NULL)
    }

    fn find_byte(&mut self, id: InstId, pointer: Value, byte: Value, size: Value, from_end: bool) -> Option<Value> {
        let count = self.as_size(size);
        if count == Some(0) {
            return Some(Value::NULL);
        }
        if count == Some(1) || !from_end && self.ed.is_nonzero(size) && self.is_only_compared_with(id, pointer) {
            return Some(self.test_first_byte(pointer, byte));
        }
        let bytes = self.ed.bytes_at(pointer).filter(|bytes| bytes.len() <= MAX_TEXT)?;
        let bytes = &bytes[..bytes.len().min(count.unwrap_or(usize::MAX))];
        let Some(byte) = self.module.as_i64(byte).map(|byte| byte as u8) else {
            return if bytes.is_empty() {
                Some(Value::NULL)
            } else {
                self.test_membership(id, pointer, byte, &bytes[..count?.min(bytes.len())])
            };
        };
        let (first, last) =
            (bytes.iter().position(|&other| other == byte), bytes.iter().rposition(|&other| other == byte));
        let Some(index) = (if from_end { last } else { first }) else { return Some(Value::NULL) };
        if from_end && count.is_none() && first != last {
            return None;
        }
        let offset = self.size(index);
        let found = self.past(pointer, offset);
        let b = self.builder();
        Some(b.select(b.icmp(IntPredicate::Ugt, size, offset), found, Value::NULL))
    }

    /// Where it only matters whether a byte is in a constant set, and that is a few runs, comparisons will do.
    fn test_membership(&mut self, id: InstId, pointer: Value, byte: Value, set: &[u8]) -> Option<Value> {
        let mut members = set.to_vec();
        members.sort_unstable();
        members.dedup();
        let runs = Vec::from_iter(members.chunk_by(|a, b| a + 1 == *b));
        if runs.len() > MAX_RUNS || members.len() > u8::MAX.into() || !self.ed.is_only_tested_for_zero(id) {
            return None;
        }
        let (byte, mut is_member) = (self.builder().trunc(byte, Type::I8), Value::FALSE);
        let byte = if runs.len() > 1 { self.builder().freeze(byte) } else { byte };
        for run in runs {
            let is_in_run =
                self.test_interval(byte, Interval { width: 8, first: run[0].into(), span: run.len() as u128 - 1 });
            is_member = self.builder().or(is_in_run, is_member);
        }
        Some(self.builder().select(is_member, pointer, Value::NULL))
    }

    fn find_in_text(&mut self, function: Library, subject: Value, sought: Value) -> Option<Value> {
        use Library::*;
        let (text, set) = (self.ed.text_at(subject), self.ed.text_at(sought));
        let index = match (function, text.as_deref(), set.as_deref()) {
            (Strstr, ..) if subject == sought => Some(0),
            (Strstr | Strspn, _, Some([])) | (Strspn | Strcspn, Some([]), _) => Some(0),
            (Strpbrk, Some([]), _) | (Strpbrk, _, Some([])) => None,
            (Strstr, Some(text), Some(needle)) if needle.len() <= MAX_NEEDLE => {
                text.windows(needle.len()).position(|window| window == needle)
            }
            (Strspn | Strcspn | Strpbrk, Some(text), Some(set)) if set.len() <= MAX_SET => {
                let stop = text.iter().position(|byte| set.contains(byte) != (function == Strspn));
                if function == Strpbrk { stop } else { stop.or(Some(text.len())) }
            }
            _ => return None,
        };
        let Some(offset) = index.map(|index| self.size(index)) else { return Some(Value::NULL) };
        Some(if matches!(function, Strspn | Strcspn) { offset } else { self.past(subject, offset) })
    }
}
