//! Calls to the C library that have a simpler form.

use ir::{Align, Builder, Flags, InstId, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::FloatClasses;
use crate::combine::{Combiner, Fold};
use crate::library::{Library, MAX_TEXT};

/// The longest string that is searched for in another, and the longest set of characters.
const MAX_NEEDLE: usize = 64;
const MAX_SET: usize = 256;
/// How many additions deep a sum of squares is followed.
const MAX_SQUARES: u32 = 4;

impl<'m> Combiner<'_, 'm> {
    fn call_library(&mut self, name: &str, result: Type, args: &[Value]) -> Option<Value> {
        if self.ed.trusts(name.as_bytes()) { self.call_by_name(name, result, args) } else { None }
    }

    fn size(&self, size: usize) -> Value {
        self.module.int(self.index_type(Type::PTR), size as i64)
    }

    fn load_unaligned(&mut self, pointer: Value, ty: Type) -> Value {
        self.folder.load(pointer, ty).unwrap_or_else(|| self.builder().load(ty, pointer, Align::ONE))
    }

    fn transfer(&mut self, intrinsic: Intrinsic, to: Value, from: Value, size: Value) {
        self.ed.new_transfer(self.at, intrinsic, to, from, size);
    }

    fn past(&mut self, pointer: Value, offset: Value) -> Value {
        self.builder().emit(Op::Gep(Type::I8), Flags::INBOUNDS | Flags::NSW, Type::PTR, &[pointer, offset])
    }

    pub(super) fn simplify_library_call(&mut self, id: InstId) -> Option<Fold> {
        let function = self.ed.library_function(id)?;
        let args: SmallVec<[Value; 4]> = self.ed.args(id).into();
        let value = self
            .memory_function(id, function, &args)
            .or_else(|| self.string_function(id, function, &args))
            .or_else(|| self.output_function(id, function, &args))
            .or_else(|| self.number_function(id, function, &args))?;
        self.ed.replace_uses(id, value);
        self.erase("library-call", id)
    }

    fn memory_function(&mut self, id: InstId, function: Library, args: &[Value]) -> Option<Value> {
        let (module, ty) = (self.module, self.ed[id].ty);
        match (function, args) {
            (Library::Realloc, &[Value::NULL, size]) => self.call_library("malloc", ty, &[size]),
            (Library::Transfer(intrinsic), &[to, from, size, ref room @ ..]) => {
                if !self.fits(size, room) {
                    return None;
                }
                let from =
                    if intrinsic == Intrinsic::Memset { self.builder().cast(Op::Trunc, from, Type::I8) } else { from };
                self.transfer(intrinsic, to, from, size);
                Some(to)
            }
            (Library::Mempcpy, &[to, from, size, ref room @ ..]) if self.fits(size, room) => {
                self.transfer(Intrinsic::Memcpy, to, from, size);
                Some(self.past(to, size))
            }
            (Library::Memcmp, &[a, b, size]) if a == b || module.is_zero(size) => Some(module.zero(ty)),
            (Library::Memcmp, &[left, right, size]) => {
                let size = module.as_u64(size)? as usize;
                let [first, second] = [left, right].map(|pointer| self.ed.bytes_at(pointer)?.get(..size));
                if let Some((first, second)) = first.zip(second) {
                    return Some(module.int(ty, first.cmp(second) as i64));
                }
                if size == 1 {
                    return Some(self.difference_of_bytes(left, right));
                }
                let layout = module.types.data_layout();
                let is_word = size as u64 <= module.triple.costs().unaligned_load_bytes
                    && layout.native_widths.contains(&(8 * size as u32));
                if !is_word || !self.ed.is_only_tested_for_zero(id) {
                    return None;
                }
                let [left, right] =
                    [left, right].map(|pointer| self.load_unaligned(pointer, Type::int(8 * size as u32)));
                let b = self.builder();
                Some(b.zext(b.icmp(IntPredicate::Ne, left, right), ty))
            }
            (Library::Memchr, &[_, _, size]) if module.is_zero(size) => Some(Value::NULL),
            (Library::Memchr, &[pointer, byte, size]) if module.as_u64(size) == Some(1) => {
                let (first, byte) =
                    (self.load_unaligned(pointer, Type::I8), self.builder().cast(Op::Trunc, byte, Type::I8));
                let found = self.builder().icmp(IntPredicate::Eq, first, byte);
                Some(self.select(found, pointer, Value::NULL))
            }
            (Library::Memchr, &[pointer, byte, size]) => {
                let (bytes, byte) =
                    (self.ed.bytes_at(pointer).filter(|bytes| bytes.len() <= MAX_TEXT)?, module.as_i64(byte)?);
                let Some(index) = bytes.iter().position(|&other| other == byte as u8) else { return Some(Value::NULL) };
                let offset = self.size(index);
                let reached = self.builder().icmp(IntPredicate::Ugt, size, offset);
                let found = self.past(pointer, offset);
                Some(self.select(reached, found, Value::NULL))
            }
            _ => None,
        }
    }

    /// Whether a write of `size` bytes is sure to pass the check against the size of its destination, if there is one.
    fn fits(&self, size: Value, room: &[Value]) -> bool {
        let &[room] = room else { return true };
        room == size
            || self.ed.known(size).zip(self.ed.uniform_bits(room)).is_some_and(|(size, room)| size.umax <= room)
    }

    fn difference_of_bytes(&mut self, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|pointer| {
            let byte = self.load_unaligned(pointer, Type::I8);
            self.builder().cast(Op::ZExt, byte, Type::I32)
        });
        self.builder().sub(a, b)
    }

    fn string_function(&mut self, id: InstId, function: Library, args: &[Value]) -> Option<Value> {
        use Library::*;
        let (module, ty) = (self.module, self.ed[id].ty);
        let text = |index: usize| self.ed.text_at(*args.get(index)?);
        let (first, second) = (text(0), text(1));
        let found = |c: &mut Self, index: Option<usize>| {
            Some(index.map_or(Value::NULL, |index| c.past(args[0], c.size(index))))
        };
        match (function, args) {
            (Strlen, &[pointer]) => {
                if let Some([condition, a, b]) = self.parts(pointer, Op::Select) {
                    let [a, b] = [self.ed.text_at(a)?, self.ed.text_at(b)?].map(|text| self.size(text.len()));
                    return Some(self.select(condition, a, b));
                }
                if first.is_none() && self.ed.is_only_tested_for_zero(id) {
                    let byte = self.load_unaligned(pointer, Type::I8);
                    return Some(self.builder().cast(Op::ZExt, byte, ty));
                }
                Some(self.size(first?.len()))
            }
            (Strnlen, &[_, limit]) if module.is_zero(limit) => Some(limit),
            (Strnlen, &[_, limit]) => {
                let length = self.size(first?.len());
                Some(self.builder().intrinsic(Intrinsic::Umin, &[ty], ty, &[limit, length]))
            }
            (Strcmp, &[a, b, ..]) if a == b => Some(module.zero(ty)),
            (Strcmp, &[a, b, ref limit @ ..]) => {
                let limit = limit.first().map_or(Some(u64::MAX), |&limit| module.as_u64(limit))?;
                let start = |text: &'m [u8]| &text[..limit.min(text.len() as u64) as usize];
                match (first, second) {
                    _ if limit == 0 => Some(module.zero(ty)),
                    (Some(first), Some(second)) => Some(module.int(ty, start(first).cmp(start(second)) as i64)),
                    (Some([]), _) | (_, Some([])) => Some(self.difference_of_bytes(a, b)),
                    _ if limit == 1 => Some(self.difference_of_bytes(a, b)),
                    _ => None,
                }
            }
            (Strchr | Strrchr, &[_, byte]) => {
                let (mut bytes, byte) = (first?.iter(), module.as_i64(byte)? as u8);
                let index = match function {
                    _ if byte == 0 => Some(bytes.len()),
                    Strchr => bytes.position(|&other| other == byte),
                    _ => bytes.rposition(|&other| other == byte),
                };
                found(self, index)
            }
            (Strstr, &[haystack, needle]) if haystack == needle || second == Some(&[]) => Some(haystack),
            (Strstr, _) => {
                let needle = second.filter(|needle| needle.len() <= MAX_NEEDLE)?;
                found(self, first?.windows(needle.len()).position(|window| window == needle))
            }
            (Strspn | Strcspn, _) if first == Some(&[]) || function == Strspn && second == Some(&[]) => {
                Some(self.size(0))
            }
            (Strspn | Strcspn, _) => {
                let set = second.filter(|set| set.len() <= MAX_SET)?;
                Some(self.size(first?.iter().take_while(|byte| set.contains(byte) == (function == Strspn)).count()))
            }
            (Strcpy, &[to, from]) if to == from => Some(to),
            (Strcpy | Stpcpy, &[to, from, ref room @ ..]) if self.fits(self.size(second?.len() + 1), room) => {
                let length = second?.len();
                self.transfer(Intrinsic::Memcpy, to, from, self.size(length + 1));
                Some(if function == Strcpy { to } else { self.past(to, self.size(length)) })
            }
            (Strncpy, &[to, _, size]) if module.is_zero(size) => Some(to),
            (Strncpy, &[to, from, size]) => {
                match second? {
                    [] => self.transfer(Intrinsic::Memset, to, module.zero(Type::I8), size),
                    text if module.as_u64(size)? <= text.len() as u64 + 1 => {
                        self.transfer(Intrinsic::Memcpy, to, from, size)
                    }
                    _ => return None,
                }
                Some(to)
            }
            _ => None,
        }
    }

    fn output_function(&mut self, id: InstId, function: Library, args: &[Value]) -> Option<Value> {
        use Library::*;
        let (module, ty, size_type) = (self.module, self.ed[id].ty, self.index_type(Type::PTR));
        if let (Fwrite, &[_, size, count, _]) = (function, args) {
            return (module.is_zero(size) || module.is_zero(count)).then(|| self.size(0));
        }
        let (stream, format, rest) = match (function, args) {
            (Printf, &[format, ref rest @ ..]) => (None, format, rest),
            (Fprintf | Sprintf, &[stream, format, ref rest @ ..]) => (Some(stream), format, rest),
            (Fputs, &[format, stream]) => (Some(stream), format, &[][..]),
            _ => return None,
        };
        let text = self.ed.text_at(format)?;
        let is_literal = function == Fputs || !text.contains(&b'%');
        let lone = |test: fn(Type) -> bool| rest.first().copied().filter(|&arg| test(self.ed.ty(arg)));
        let (character, string) = match text {
            &[byte] if is_literal => (Some(module.int(Type::I32, byte.into())), None),
            b"%c" if !is_literal => (lone(|ty| ty == Type::I32), None),
            _ => (None, lone(|ty| ty == Type::PTR)),
        };
        if function == Sprintf {
            let (source, length) = match text {
                b"%s" => (string?, self.ed.text_at(string?)?.len()),
                _ if is_literal => (format, text.len()),
                _ => return None,
            };
            self.transfer(Intrinsic::Memcpy, args[0], source, self.size(length + 1));
            return Some(module.int(ty, length as i64));
        }
        // The simpler functions return other numbers.
        match (stream, character, string) {
            _ if self.ed.use_count(id) > 0 => return None,
            _ if text.is_empty() => Value::NULL,
            (None, Some(character), _) => self.call_library("putchar", ty, &[character])?,
            (None, _, Some(string)) if text == b"%s\n" => self.call_library("puts", ty, &[string])?,
            (Some(stream), Some(character), _) => self.call_library("fputc", ty, &[character, stream])?,
            (Some(stream), _, Some(string)) if text == b"%s" => self.call_library("fputs", ty, &[string, stream])?,
            (Some(stream), ..) if is_literal => {
                self.call_library("fwrite", size_type, &[format, self.size(text.len()), self.size(1), stream])?
            }
            _ => return None,
        };
        Some(module.poison(ty))
    }

    fn number_function(&mut self, id: InstId, function: Library, args: &[Value]) -> Option<Value> {
        let (module, ty, &x) = (self.module, self.ed[id].ty, args.first()?);
        let test = match function {
            Library::Abs => return Some(self.builder().intrinsic(Intrinsic::Abs, &[ty], ty, &[x, Value::TRUE])),
            Library::Toascii => return Some(self.builder().and(x, module.int(ty, 127))),
            Library::Ffs => {
                let b = self.builder();
                let position = b.add(b.intrinsic(Intrinsic::Cttz, &[ty], ty, &[x, Value::TRUE]), module.int(ty, 1));
                let is_zero = b.icmp_to(IntPredicate::Eq, x, 0);
                return Some(self.select(is_zero, module.zero(ty), position));
            }
            Library::Math(intrinsic)
                if self.ed.may_write(id)
                    && !(intrinsic == Intrinsic::Sqrt && self.is_sum_of_squares(x, MAX_SQUARES)) =>
            {
                let exact = self.folder.intrinsic(intrinsic, ty, args)?;
                return module.as_float(exact)?.is_finite().then_some(exact);
            }
            Library::Exact(intrinsic) | Library::Math(intrinsic) => {
                let call = self.ed.call_intrinsic(id, intrinsic, &[ty], ty, args);
                self.ed.set_flags(call, self.ed[id].flags);
                return Some(call.into());
            }
            Library::Isdigit => {
                let digit = self.builder().add(x, module.int(ty, -i64::from(b'0')));
                self.builder().icmp(IntPredicate::Ult, digit, module.int(ty, 10))
            }
            Library::Isascii => self.builder().icmp(IntPredicate::Ult, x, module.int(ty, 128)),
            _ => return None,
        };
        Some(self.builder().cast(Op::ZExt, test, ty))
    }

    /// Whether a float is never less than zero, so that its square root leaves `errno` alone. A square of undef may be
    /// taken to be one of those that are not.
    fn is_sum_of_squares(&self, value: Value, depth: u32) -> bool {
        if !self.ed.float_classes(value).intersects(FloatClasses::NEGATIVE - FloatClasses::ZERO) {
            return true;
        }
        let Some((id, op)) = self.ed.def(value).filter(|_| depth > 0) else { return false };
        let is_sum = |term: Value| self.is_sum_of_squares(term, depth - 1);
        match (op, self.ed.intrinsic(id), self.ed.inputs(id)) {
            (Op::FMul, _, &[a, b]) => a == b,
            (Op::FAdd, _, &[a, b]) => is_sum(a) && is_sum(b),
            (Op::FpExt | Op::FpTrunc, _, &[a]) => is_sum(a),
            (_, Some(Intrinsic::Fmuladd | Intrinsic::Fma), &[a, b, addend]) => a == b && is_sum(addend),
            _ => false,
        }
    }
}
