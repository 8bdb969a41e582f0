//! Moving lanes: within registers, to narrower ones, and to and from memory.

use ir::IntPredicate::Eq;
use ir::Intrinsic::{MaskedCompressstore, MaskedExpandload, MaskedGather, MaskedScatter, MaskedStore};
use ir::{Builder, Op, Type, Value};

use super::Expansion;

impl Expansion<'_, '_> {
    pub(super) fn moving_operation(&self, words: &[&str], ty: Type, args: &[Value]) -> Option<Value> {
        let is_data = |data| self.ty(data).is_vector() && self.lane_type(data) != Type::I1;
        let are_alike = |a, b| is_data(a) && self.ty(a) == self.ty(b);
        let is_index = |index, data| self.ty(index) == self.with_lanes(data, Type::int(self.width(data)));
        // Older producers leave this word out.
        let words = words.strip_prefix(&["mask"]).unwrap_or(words);
        match (words, args) {
            (["permvar", _], &[table, index]) if is_data(table) && is_index(index, table) => {
                self.permuted(table, index)
            }
            (["vpermi2var", _], &[low, index, high]) if are_alike(low, high) && is_index(index, low) => {
                self.permuted(self.shuffle(low, high, 0..2 * self.lane_count(low)), index)
            }
            (["compress", ..], &[a, rest, mask]) if are_alike(a, rest) => {
                let (mask, slot) = (self.lanes_of_mask(mask, self.lane_count(a))?, self.spill(rest));
                self.masked_access(MaskedCompressstore, Type::VOID, &[a, slot, mask]);
                Some(self.load(self.ty(a), slot, ir::Align::ONE))
            }
            (["expand", ..], &[a, rest, mask]) if are_alike(a, rest) => {
                let mask = self.lanes_of_mask(mask, self.lane_count(a))?;
                Some(self.masked_access(MaskedExpandload, self.ty(a), &[self.spill(a), mask, rest]))
            }
            ([name, sizes], &[a, rest, mask]) => self.merged(self.narrowed(name, sizes, a)?, rest, mask),
            ([name, sizes, "mem"], &[address, a, mask]) if self.ty(address).is_ptr() && ty == Type::VOID => {
                let narrow = self.narrowed(name, sizes, a)?;
                let mask = self.lanes_of_mask(mask, self.lane_count(narrow))?;
                Some(self.masked_access(MaskedStore, ty, &[narrow, address, mask]))
            }
            ([name, _], &[rest, base, index, mask, scale]) if name.starts_with("gather") && is_data(rest) => {
                let [part, addresses, mask] = self.scattered(rest, base, index, mask, scale)?;
                let loaded = self.masked_access(MaskedGather, self.ty(part), &[addresses, mask, part]);
                Some(self.padded(loaded, self.lane_count(rest)))
            }
            ([name, _], &[base, mask, index, a, scale])
                if name.starts_with("scatter") && is_data(a) && ty == Type::VOID =>
            {
                let operands = self.scattered(a, base, index, mask, scale)?;
                Some(self.masked_access(MaskedScatter, ty, &operands))
            }
            _ => None,
        }
    }

    /// The lanes of `table` that the lowest bits of each index name, as many as there are indices.
    fn permuted(&self, table: Value, index: Value) -> Option<Value> {
        let (size, lane) = (self.size(self.lane_type(table)), self.lane_type(index));
        let index = self.and(index, self.like(index, self.lane_count(table) as i64 - 1));
        let first = self.in_lanes(self.shl_by(index, size.ilog2()), Type::I8);
        let starts = (0..self.lane_count(first)).map(|byte| byte - byte % size as usize);
        let steps = self.module().int(lane, 0x0706_0504_0302_0100);
        let steps = self.in_lanes(self.splat(self.ty(index), steps), Type::I8);
        let bytes = self.look_up(self.in_lanes(table, Type::I8), self.or(self.shuffle(first, first, starts), steps))?;
        Some(self.in_lanes(bytes, self.lane_type(table)))
    }

    /// The bytes of `table` that `index` names. `pshufb` searches 16 at a time.
    pub(super) fn look_up(&self, table: Value, index: Value) -> Option<Value> {
        let (ty, count) = (self.ty(index), self.lane_count(index));
        let name = if count == 16 { "ssse3.pshuf.b.128" } else { "avx2.pshuf.b" };
        let (column, row) = (self.and(index, self.like(index, 15)), self.and(index, self.like(index, -16)));
        let search = |start| {
            let bytes = self.shuffle(table, table, (0..count).map(|byte| start + byte % 16));
            self.older(name, ty, &[bytes, column])
        };
        (16..self.lane_count(table)).step_by(16).try_fold(search(0)?, |found, start| {
            Some(self.select(self.icmp_to(Eq, row, start as i64), search(start)?, found))
        })
    }

    /// `sizes` has a letter for the lanes of `a`, and one for those of the result.
    fn narrowed(&self, name: &str, sizes: &str, a: Value) -> Option<Value> {
        let (from, to) = match sizes {
            "wb" => (Type::I16, Type::I8),
            "db" => (Type::I32, Type::I8),
            "dw" => (Type::I32, Type::I16),
            "qb" => (Type::I64, Type::I8),
            "qw" => (Type::I64, Type::I16),
            "qd" => (Type::I64, Type::I32),
            _ => return None,
        };
        match name {
            _ if !self.are_vectors(self.ty(a), from, &[]) => None,
            "pmov" => Some(self.trunc(a, to)),
            "pmovs" | "pmovus" => Some(self.saturated(a, to, name == "pmovs")),
            _ => None,
        }
    }

    /// The data, the addresses and the mask of a gather or a scatter, for as many lanes as have data and an index.
    fn scattered(&self, data: Value, base: Value, index: Value, mask: Value, scale: Value) -> Option<[Value; 3]> {
        let is_index = [Type::I32, Type::I64].into_iter().any(|lane| self.are_vectors(self.ty(index), lane, &[]));
        if !is_index || self.ty(base) != Type::PTR {
            return None;
        }
        let scale = self.module().as_u64(scale)?;
        let count = self.lane_count(data).min(self.lane_count(index));
        let index = self.sext(self.slice(index, 0, count), self.word_type());
        let offsets = self.mul(index, self.like(index, scale as i64));
        let addresses = self.op(Op::Gep(Type::I8), self.with_lanes(index, Type::PTR), &[base, offsets]);
        Some([self.slice(data, 0, count), addresses, self.lanes_of_mask(mask, count)?])
    }
}
