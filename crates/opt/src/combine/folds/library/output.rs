//! The functions that print, where the format leaves little to do.

use ir::{Align, Builder, InstId, Type, Value};

use crate::combine::Combiner;
use crate::library::Library;

/// What a format comes to.
enum Message {
    /// The constant string at this pointer.
    Text(Value, Vec<u8>),
    String(Value),
    /// A string, and a newline after it.
    Line(Value),
    Character(Value),
}

impl Combiner<'_, '_> {
    pub(super) fn output_function(&mut self, id: InstId, function: Library, args: &[Value]) -> Option<Value> {
        use Library::*;
        let module = self.module;
        match (function, args) {
            (Fwrite, &[_, size, count, _]) => (module.is_zero(size) || module.is_zero(count)).then(|| self.size(0)),
            (Printf, &[format, ref rest @ ..]) => self.print(id, None, self.message(format, rest)?),
            (Fprintf, &[stream, format, ref rest @ ..]) => self.print(id, Some(stream), self.message(format, rest)?),
            (Fputs, &[text, stream]) => self.print(id, Some(stream), Message::Text(text, self.ed.text_at(text)?)),
            (Sprintf, &[to, format, ref rest @ ..]) => self.print_into(to, usize::MAX, self.message(format, rest)?),
            (Snprintf, &[to, room, format, ref rest @ ..]) => {
                // POSIX has it fail on a size that is no `int`.
                let room = self.as_size(room).filter(|&room| i32::try_from(room).is_ok())?;
                self.print_into(to, room, self.message(format, rest)?)
            }
            _ => None,
        }
    }

    fn message(&self, format: Value, args: &[Value]) -> Option<Message> {
        let text = self.ed.text_at(format)?;
        let lone = |ty| args.first().copied().filter(|&arg| self.ed.ty(arg) == ty);
        Some(match &text[..] {
            b"%s" => match self.ed.text_at(lone(Type::PTR)?) {
                Some(text) => Message::Text(lone(Type::PTR)?, text),
                None => Message::String(lone(Type::PTR)?),
            },
            b"%s\n" => Message::Line(lone(Type::PTR)?),
            b"%c" => Message::Character(lone(Type::I32)?),
            _ if text.contains(&b'%') => return None,
            _ => Message::Text(format, text),
        })
    }

    fn print(&mut self, id: InstId, stream: Option<Value>, message: Message) -> Option<Value> {
        let (ty, size_type) = (self.ed[id].ty, self.index_type(Type::PTR));
        // The simpler functions return other numbers.
        if self.ed.use_count(id) > 0 {
            return None;
        }
        let message = match message {
            Message::Text(_, text) if text.len() == 1 => Message::Character(self.module.int(Type::I32, text[0].into())),
            other => other,
        };
        match (stream, message) {
            (_, Message::Text(_, text)) if text.is_empty() => Value::NULL,
            (None, Message::Character(character)) => self.call_library("putchar", ty, &[character])?,
            (None, Message::Line(string)) => self.call_library("puts", ty, &[string])?,
            (Some(stream), Message::Character(character)) => self.call_library("fputc", ty, &[character, stream])?,
            (Some(stream), Message::String(string)) => self.call_library("fputs", ty, &[string, stream])?,
            (Some(stream), Message::Text(string, text)) => {
                self.call_library("fwrite", size_type, &[string, self.size(text.len()), self.size(1), stream])?
            }
            _ => return None,
        };
        Some(self.module.poison(ty))
    }

    fn print_into(&mut self, to: Value, room: usize, message: Message) -> Option<Value> {
        let length = match message {
            Message::Text(from, text) => {
                self.write_cut_short(to, from, text.len(), room);
                text.len()
            }
            Message::Character(character) => {
                let (zero, b) = (self.module.zero(Type::I8), self.builder());
                if room > 1 {
                    b.store(b.trunc(character, Type::I8), to, Align::ONE);
                }
                if room > 0 {
                    b.store(zero, b.offset_in_bounds(to, (room > 1).into()), Align::ONE);
                }
                1
            }
            _ => return None,
        };
        Some(self.module.int(Type::I32, length as i64))
    }
}
