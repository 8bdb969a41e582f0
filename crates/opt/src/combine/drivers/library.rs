//! Calls to the C library that have a simpler form.

use ir::{Access, Align, Flags, InstId, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use crate::combine::{Combiner, Fold};
use crate::library::{Library, MAX_TEXT};

impl<'m> Combiner<'_, 'm> {
    fn call_library(&mut self, name: &str, result: Type, args: &[Value]) -> Option<Value> {
        self.ed.trusts(name.as_bytes()).then(|| self.call_by_name(name, result, args).map(Value::from))?
    }

    fn size(&self, size: usize) -> Value {
        self.module.int(self.index_type(Type::PTR), size as i64)
    }

    fn load_unaligned(&mut self, pointer: Value, ty: Type) -> Value {
        let load = Op::Load(Access::plain(Align::ONE));
        self.folder.load(pointer, ty).unwrap_or_else(|| self.build(load, Flags::empty(), ty, &[pointer]))
    }

    fn transfer(&mut self, intrinsic: Intrinsic, to: Value, from: Value, size: Value) {
        let overloads = [Type::PTR, Type::PTR, self.ed.ty(size)];
        let overloads = &overloads[usize::from(intrinsic == Intrinsic::Memset)..];
        self.ed.call_intrinsic(self.at, intrinsic, overloads, Type::VOID, &[to, from, size, Value::FALSE]);
    }

    fn past(&mut self, pointer: Value, offset: Value) -> Value {
        self.build(Op::Gep(Type::I8), Flags::INBOUNDS | Flags::NSW, Type::PTR, &[pointer, offset])
    }

    /// Whether a result is only ever tested for being zero.
    fn only_tested(&self, id: InstId) -> bool {
        let tests = |user| matches!(self.ed[user].op, Op::ICmp(IntPredicate::Eq | IntPredicate::Ne));
        self.ed.users(id).all(|user| tests(user) && self.module.is_zero(self.ed.operand(user, 1)))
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
                let from = if intrinsic == Intrinsic::Memset { self.cast(Op::Trunc, from, Type::I8) } else { from };
                self.transfer(intrinsic, to, from, size);
                Some(to)
            }
            (Library::Mempcpy, &[to, from, size, ref room @ ..]) if self.fits(size, room) => {
                self.transfer(Intrinsic::Memcpy, to, from, size);
                Some(self.past(to, size))
            }
            (Library::Memcmp, &[a, b, size]) if a == b || module.is_zero(size) => Some(module.zero(ty)),
            (Library::Memcmp, &[a, b, size]) => {
                let size = module.as_u64(size)? as usize;
                let [first, second] = [a, b].map(|pointer| self.ed.bytes_at(pointer)?.get(..size));
                if let Some((first, second)) = first.zip(second) {
                    return Some(module.int(ty, first.cmp(second) as i64));
                } else if size == 1 {
                    return Some(self.difference_of_bytes(a, b));
                }
                let word = Type::int(8 * size.min(16) as u32);
                let is_native = module.types.data_layout().native_widths.contains(&word.int_width()?);
                (is_native && size <= 8 && self.only_tested(id)).then_some(())?;
                let [a, b] = [a, b].map(|pointer| self.load_unaligned(pointer, word));
                let differs = self.compare(IntPredicate::Ne, a, b);
                Some(self.cast(Op::ZExt, differs, ty))
            }
            (Library::Memchr, &[_, _, size]) if module.is_zero(size) => Some(Value::NULL),
            (Library::Memchr, &[pointer, byte, size]) if module.as_u64(size) == Some(1) => {
                let (first, byte) = (self.load_unaligned(pointer, Type::I8), self.cast(Op::Trunc, byte, Type::I8));
                let found = self.compare(IntPredicate::Eq, first, byte);
                Some(self.select(found, pointer, Value::NULL))
            }
            (Library::Memchr, &[pointer, byte, size]) => {
                let (bytes, byte) =
                    (self.ed.bytes_at(pointer).filter(|bytes| bytes.len() <= MAX_TEXT)?, module.as_i64(byte)?);
                let Some(place) = bytes.iter().position(|&other| other == byte as u8) else { return Some(Value::NULL) };
                let reached = self.compare(IntPredicate::Ugt, size, self.size(place));
                let found = self.past(pointer, self.size(place));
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
            self.cast(Op::ZExt, byte, Type::I32)
        });
        self.binary(Op::Sub, a, b)
    }

    fn string_function(&mut self, id: InstId, function: Library, args: &[Value]) -> Option<Value> {
        use Library::*;
        let (module, ty) = (self.module, self.ed[id].ty);
        let text = |index: usize| self.ed.text_at(*args.get(index)?);
        let (first, second) = (text(0), text(1));
        let found = |c: &mut Self, place: Option<usize>| {
            Some(place.map_or(Value::NULL, |place| c.past(args[0], c.size(place))))
        };
        match (function, args) {
            (Strlen, &[pointer]) => {
                if let Some([condition, a, b]) = self.parts(pointer, Op::Select) {
                    let [a, b] = [self.ed.text_at(a)?, self.ed.text_at(b)?].map(|text| self.size(text.len()));
                    return Some(self.select(condition, a, b));
                } else if first.is_none() && self.only_tested(id) {
                    let byte = self.load_unaligned(pointer, Type::I8);
                    return Some(self.cast(Op::ZExt, byte, ty));
                }
                Some(self.size(first?.len()))
            }
            (Strnlen, &[_, limit]) if module.is_zero(limit) => Some(limit),
            (Strnlen, &[_, limit]) => {
                Some(self.intrinsic(Intrinsic::Umin, &[ty], ty, &[limit, self.size(first?.len())]))
            }
            (Strcmp, &[a, b, ..]) if a == b => Some(module.zero(ty)),
            (Strcmp, &[a, b, ref limit @ ..]) => {
                let limit = limit.first().map_or(Some(u64::MAX), |&limit| module.as_u64(limit))?;
                let start = |text: &'m [u8]| &text[..limit.min(text.len() as u64) as usize];
                match (first, second) {
                    _ if limit == 0 => Some(module.zero(ty)),
                    (Some(first), Some(second)) => Some(module.int(ty, start(first).cmp(start(second)) as i64)),
                    (Some([]), _) | (_, Some([])) => Some(self.difference_of_bytes(a, b)),
                    _ => (limit == 1).then(|| self.difference_of_bytes(a, b)),
                }
            }
            (Strchr | Strrchr, &[_, byte]) => {
                let (mut bytes, byte) = (first?.iter(), module.as_i64(byte)? as u8);
                let place = match function {
                    _ if byte == 0 => Some(bytes.len()),
                    Strchr => bytes.position(|&other| other == byte),
                    _ => bytes.rposition(|&other| other == byte),
                };
                found(self, place)
            }
            (Strstr, &[haystack, needle]) if haystack == needle || second == Some(&[]) => Some(haystack),
            (Strstr, _) => {
                let needle = second.filter(|needle| needle.len() <= 64)?;
                found(self, first?.windows(needle.len()).position(|window| window == needle))
            }
            (Strspn | Strcspn, _) if first == Some(&[]) || function == Strspn && second == Some(&[]) => {
                Some(self.size(0))
            }
            (Strspn | Strcspn, _) => {
                let set = second.filter(|set| set.len() <= 256)?;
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
            let (source, length) =
                if text == b"%s" { (string?, self.ed.text_at(string?)?.len()) } else { (format, text.len()) };
            (is_literal || text == b"%s")
                .then(|| self.transfer(Intrinsic::Memcpy, args[0], source, self.size(length + 1)))?;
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
            Library::Abs => return Some(self.intrinsic(Intrinsic::Abs, &[ty], ty, &[x, Value::TRUE])),
            Library::Toascii => return Some(self.binary(Op::And, x, module.int(ty, 127))),
            Library::Ffs => {
                let zeros = self.intrinsic(Intrinsic::Cttz, &[ty], ty, &[x, Value::TRUE]);
                let place = self.binary(Op::Add, zeros, module.int(ty, 1));
                let none = self.compare(IntPredicate::Eq, x, module.zero(ty));
                return Some(self.select(none, module.zero(ty), place));
            }
            Library::Math(intrinsic) if self.ed.may_write(id) => {
                let exact = self.folder.intrinsic(intrinsic, ty, args)?;
                return module.as_float(exact)?.is_finite().then_some(exact);
            }
            Library::Exact(intrinsic) | Library::Math(intrinsic) => {
                let call = self.ed.call_intrinsic(id, intrinsic, &[ty], ty, args);
                self.ed.set_flags(call, self.ed[id].flags);
                return Some(call.into());
            }
            Library::Isdigit => {
                let digit = self.binary(Op::Add, x, module.int(ty, -i64::from(b'0')));
                self.compare(IntPredicate::Ult, digit, module.int(ty, 10))
            }
            Library::Isascii => self.compare(IntPredicate::Ult, x, module.int(ty, 128)),
            _ => return None,
        };
        Some(self.cast(Op::ZExt, test, ty))
    }
}
