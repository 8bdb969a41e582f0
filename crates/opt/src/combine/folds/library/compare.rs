//! The functions that compare bytes and strings.

use ir::{Builder, InstId, IntPredicate, Op, Type, Value};

use crate::combine::Combiner;
use crate::library::{Library, MAX_TEXT};

impl Combiner<'_, '_> {
    pub(super) fn comparing_function(&mut self, id: InstId, function: Library, args: &[Value]) -> Option<Value> {
        let (Library::Memcmp | Library::Strcmp, &[a, b, ref limit @ ..]) = (function, args) else { return None };
        let (ty, limit) = (self.ed[id].ty, limit.first().copied());
        let count = limit.map_or(Some(usize::MAX), |limit| self.as_size(limit));
        if a == b || count == Some(0) {
            return Some(self.module.zero(ty));
        }
        let (first, second) = (self.ed.bytes_at(a), self.ed.bytes_at(b));
        if let Some((first, second)) = first.as_ref().zip(second.as_ref())
            && first.len().min(second.len()) <= MAX_TEXT
        {
            // To read past either end would be undefined.
            let is_decisive = |(x, y): (&u8, &u8)| x != y || function == Library::Strcmp && *x == 0;
            let Some(index) = first.iter().zip(second.iter()).position(is_decisive) else {
                return Some(self.module.zero(ty));
            };
            let (order, index) = (self.module.int(ty, first[index].cmp(&second[index]) as i64), self.size(index));
            let Some(limit) = limit else { return Some(order) };
            let is_reached = self.builder().icmp(IntPredicate::Ugt, limit, index);
            let zero = self.module.zero(ty);
            return Some(self.builder().select(is_reached, order, zero));
        }
        let is_empty =
            |bytes: Option<&[u8]>| function == Library::Strcmp && bytes.is_some_and(|bytes| bytes.first() == Some(&0));
        let count = count?;
        if count == 1 || is_empty(first.as_deref()) || is_empty(second.as_deref()) {
            let [a, b] = [a, b].map(|pointer| {
                let byte = self.load_unaligned(pointer, Type::I8);
                self.builder().cast(Op::ZExt, byte, ty)
            });
            return Some(self.builder().sub(a, b));
        }
        let is_word = count as u64 <= self.module.triple.costs().unaligned_load_bytes
            && self.module.types.data_layout().native_widths.contains(&(8 * count as u32));
        if function != Library::Memcmp || !is_word || !self.ed.is_only_tested_for_zero(id) {
            return None;
        }
        let [left, right] = [a, b].map(|pointer| self.load_unaligned(pointer, Type::int(8 * count as u32)));
        let builder = self.builder();
        Some(builder.zext(builder.icmp(IntPredicate::Ne, left, right), ty))
    }
}
