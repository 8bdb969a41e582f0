//! The functions that copy bytes and strings.

use ir::{Align, Builder, IntPredicate, Intrinsic, Op, Type, Value};

use crate::combine::Combiner;
use crate::library::Library;

impl Combiner<'_, '_> {
    pub(super) fn copying_function(&mut self, function: Library, args: &[Value]) -> Option<Value> {
        use Library::*;
        let module = self.module;
        match (function, args) {
            (Realloc, &[Value::NULL, size]) => self.call_library("malloc", Type::PTR, &[size]),
            (Transfer(intrinsic), &[to, from, size, ref room @ ..]) if self.fits(size, room) => {
                let from =
                    if intrinsic == Intrinsic::Memset { self.builder().cast(Op::Trunc, from, Type::I8) } else { from };
                self.transfer(intrinsic, to, from, size);
                Some(to)
            }
            (Mempcpy, &[to, from, size, ref room @ ..]) if self.fits(size, room) => {
                self.transfer(Intrinsic::Memcpy, to, from, size);
                Some(self.past(to, size))
            }
            (Memccpy, &[_, _, _, size]) if module.is_zero(size) => Some(Value::NULL),
            (Memccpy, &[to, from, stop, size]) => {
                let (bytes, stop, size) = (self.ed.bytes_at(from)?, module.as_i64(stop)? as u8, self.as_size(size)?);
                let found = bytes.iter().take(size).position(|&byte| byte == stop);
                let copied = self.size(found.map_or(size, |index| index + 1));
                if found.is_none() && size > bytes.len() {
                    return None;
                }
                self.transfer(Intrinsic::Memcpy, to, from, copied);
                Some(if found.is_some() { self.past(to, copied) } else { Value::NULL })
            }
            (Strcpy, &[to, from]) if to == from => Some(to),
            (Strcpy | Stpcpy, &[to, from, ref room @ ..]) => {
                let length = self.ed.text_at(from)?.len();
                if !self.fits(self.size(length + 1), room) {
                    return None;
                }
                self.transfer(Intrinsic::Memcpy, to, from, self.size(length + 1));
                Some(if function == Strcpy { to } else { self.past(to, self.size(length)) })
            }
            (Strncpy | Stpncpy, &[to, from, size, ref room @ ..]) if self.fits(size, room) => {
                let length = self.copy_padded(to, from, size)?;
                Some(if function == Strncpy { to } else { self.past(to, length) })
            }
            (Strlcpy, &[to, from, size]) => {
                let (length, room) = (self.ed.text_at(from)?.len(), self.as_size(size)?);
                self.write_cut_short(to, from, length, room);
                Some(self.size(length))
            }
            (Strncat, &[to, _, size]) if module.is_zero(size) => Some(to),
            (Strcat, &[to, from]) | (Strncat, &[to, from, _]) => self.ed.text_at(from)?.is_empty().then_some(to),
            _ => None,
        }
    }

    /// Whether a write of `size` bytes is sure to pass the check against the size of its destination, if there is one.
    fn fits(&self, size: Value, room: &[Value]) -> bool {
        let &[room] = room else { return true };
        room == size
            || self.ed.known(size).zip(self.ed.uniform_bits(room)).is_some_and(|(size, room)| size.umax <= room)
    }

    /// Does what `strncpy` does, and gives the number of bytes before the padding.
    fn copy_padded(&mut self, to: Value, from: Value, size: Value) -> Option<Value> {
        let (module, text) = (self.module, self.ed.text_at(from));
        match (self.as_size(size), text.as_deref()) {
            (Some(0), _) => {}
            (_, Some([])) => self.transfer(Intrinsic::Memset, to, module.zero(Type::I8), size),
            (Some(count), Some(text)) if count <= text.len() + 1 => self.transfer(Intrinsic::Memcpy, to, from, size),
            (Some(count @ (4 | 8)), Some(text)) => {
                let mut bytes = [text, &[0; 8]].concat();
                let word = self.folder.with_bytes(Type::int(8 * count as u32), &mut bytes[..count])?;
                self.builder().store(word, to, Align::ONE);
            }
            (Some(1), None) => {
                let byte = self.load_unaligned(from, Type::I8);
                let b = self.builder();
                b.store(byte, to, Align::ONE);
                return Some(b.zext(b.icmp_to(IntPredicate::Ne, byte, 0), b.ty(size)));
            }
            _ => return None,
        }
        Some(self.size(text.map_or(0, |text| text.len()).min(self.as_size(size).unwrap_or(0))))
    }
}
