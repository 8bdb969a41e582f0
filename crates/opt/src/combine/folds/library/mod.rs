//! Calls to the C library that have a simpler form.

mod compare;
mod copy;
mod number;
mod output;
mod search;

use ir::{Align, Builder, Flags, InstId, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use crate::combine::{Combiner, Fold, fold};
use crate::library::Library;

impl Combiner<'_, '_> {
    pub(super) fn simplify_library_call(&mut self, id: InstId) -> Option<Fold> {
        let function = self.ed.library_function(id)?;
        let args: SmallVec<[Value; 4]> = self.ed.args(id).into();
        // An even function sets `errno` alike on both sides of zero.
        if matches!(function, Library::Math(Intrinsic::Cos | Intrinsic::Cosh)) && self.drop_sign_of_argument(id) {
            return fold("even-function", id);
        }
        let value = self
            .copying_function(function, &args)
            .or_else(|| self.comparing_function(id, function, &args))
            .or_else(|| self.searching_function(id, function, &args))
            .or_else(|| self.output_function(id, function, &args))
            .or_else(|| self.number_function(id, function, &args))?;
        self.ed.replace_uses(id, value);
        self.erase("library-call", id)
    }

    fn call_library(&mut self, name: &str, result: Type, args: &[Value]) -> Option<Value> {
        if self.ed.trusts(name.as_bytes()) { self.call_by_name(name, result, args) } else { None }
    }

    fn size(&self, size: usize) -> Value {
        self.module.int(self.index_type(Type::PTR), size as i64)
    }

    /// A constant size. One too large for this machine is as good as the largest.
    fn as_size(&self, size: Value) -> Option<usize> {
        Some(self.module.as_u64(size)?.try_into().unwrap_or(usize::MAX))
    }

    fn load_unaligned(&mut self, pointer: Value, ty: Type) -> Value {
        let constant = if pointer.is_constant() { self.folder.load(pointer, ty) } else { None };
        constant.unwrap_or_else(|| self.builder().load(ty, pointer, Align::ONE))
    }

    fn transfer(&mut self, intrinsic: Intrinsic, to: Value, from: Value, size: Value) {
        self.ed.new_transfer(self.at, intrinsic, to, from, size);
    }

    fn past(&mut self, pointer: Value, offset: Value) -> Value {
        if self.module.is_zero(offset) {
            return pointer;
        }
        self.builder().emit(Op::Gep(Type::I8), Flags::INBOUNDS | Flags::NSW, Type::PTR, &[pointer, offset])
    }

    /// Writes the first bytes of a string, and a terminator after them. `length` is that of the whole string.
    fn write_cut_short(&mut self, to: Value, from: Value, length: usize, room: usize) {
        if room > length {
            return self.transfer(Intrinsic::Memcpy, to, from, self.size(length + 1));
        }
        if let Some(kept) = room.checked_sub(1) {
            self.transfer(Intrinsic::Memcpy, to, from, self.size(kept));
            let (end, zero) = (self.past(to, self.size(kept)), self.module.zero(Type::I8));
            self.builder().store(zero, end, Align::ONE);
        }
    }
}
