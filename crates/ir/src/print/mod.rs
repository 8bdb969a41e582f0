//! Prints IR as LLVM 22's text.
//!
//! A [`Printer`] first numbers what has no name, in one serial walk of the module. After that each function can be
//! printed on any thread. The free functions print one thing for a message, and accept IR that does not verify.

/// Writes each argument, which may be anything that implements [`Spell`].
macro_rules! put {
    ($writer:expr, $($part:expr),+ $(,)?) => {{
        $($crate::print::Spell::spell($part, $writer);)+
    }};
}

mod attribute;
mod constant;
mod global;
mod instruction;
mod metadata;
mod numbering;
mod trace;

use bstr::ByteSlice;

use self::numbering::{LocalNumbers, Numbering};
pub use self::trace::Trace;
use crate::{BlockId, DebugRecord, Function, InstId, MdId, Module, Type, Value};

/// Prints a module: its [`head`](Self::head), each [`function`](Self::function) in the module's order, its
/// [`tail`](Self::tail).
pub struct Printer<'a>(Numbering<'a>);

impl<'a> Printer<'a> {
    /// `bodies` has the body of every defined function, in any order.
    pub fn new(module: &'a Module, bodies: impl IntoIterator<Item = &'a Function>) -> Self {
        Self(Numbering::of_module(module, bodies))
    }

    /// Everything before the first function.
    pub fn head(&self) -> Vec<u8> {
        Writer::collect(&self.0, |writer| writer.head())
    }

    /// A function's declaration or definition.
    pub fn function(&self, id: crate::GlobalId) -> Vec<u8> {
        const BYTES_PER_LINE: usize = 64;
        Writer::collect(&self.0, |writer| {
            writer.out.reserve(BYTES_PER_LINE * self.0.body(id).map_or(4, |body| 4 + body.inst_capacity()));
            writer.function(id);
        })
    }

    /// The line of a variable, an alias or an ifunc.
    pub fn global(&self, id: crate::GlobalId) -> Vec<u8> {
        Writer::collect(&self.0, |writer| writer.global(id))
    }

    /// A block's label, and its lines.
    pub fn block(&self, function: &'a Function, block: BlockId) -> Vec<u8> {
        self.within(function, |writer| writer.block(function, block, block == function.entry()))
    }

    /// An instruction's line, with its attachments.
    pub fn instruction(&self, function: &'a Function, id: InstId) -> Vec<u8> {
        self.within(function, |writer| writer.line(function, id))
    }

    pub fn debug_record(&self, function: &'a Function, record: &DebugRecord) -> Vec<u8> {
        self.within(function, |writer| writer.debug_record(record))
    }

    /// A value of the function or a constant, after its type.
    pub fn operand(&self, function: &'a Function, value: Value) -> Vec<u8> {
        self.within(function, |writer| put!(writer, Typed(value)))
    }

    /// What stands to the right of a node's number, or else the metadata as an operand.
    pub fn metadata(&self, function: &'a Function, id: MdId) -> Vec<u8> {
        self.within(function, |writer| match writer.module.metadata.node(id) {
            Some(node) => writer.node(node),
            None => put!(writer, id),
        })
    }

    pub fn ty(&self, ty: Type) -> Vec<u8> {
        Writer::collect(&self.0, |writer| writer.type_with_definition(ty))
    }

    fn within(&self, function: &'a Function, write: impl FnOnce(&mut Writer)) -> Vec<u8> {
        Writer::collect(&self.0, |writer| {
            writer.locals = Some(LocalNumbers::new(function));
            write(writer);
        })
    }

    /// Everything after the last function.
    pub fn tail(&self) -> Vec<u8> {
        Writer::collect(&self.0, |writer| writer.tail())
    }
}

/// A whole module, printed on this thread.
pub fn module<'a>(module: &'a Module, bodies: impl IntoIterator<Item = &'a Function>) -> Vec<u8> {
    let printer = Printer::new(module, bodies);
    let mut text = printer.head();
    for id in module.globals().filter(|&id| module.global(id).as_function().is_some()) {
        text.append(&mut printer.function(id));
    }
    text.append(&mut printer.tail());
    text
}

/// One function, for a dump. Its attributes are written in place, and the nodes that it refers to are left out.
pub fn function(module: &Module, function: &Function) -> String {
    let numbering = Numbering::of_function(module, function);
    Writer::collect(&numbering, |writer| writer.function(function.id)).trim_ascii_start().to_str_lossy().into_owned()
}

/// A type, for a message.
pub fn ty(module: &Module, ty: Type) -> String {
    message(module, None, |writer| put!(writer, ty))
}

/// A value without its type, for a message. A local or a block needs its function, and time linear in that.
pub fn operand(module: &Module, function: Option<&Function>, value: Value) -> String {
    let function = if value.is_constant() { None } else { function };
    message(module, function, |writer| put!(writer, value))
}

/// An instruction without its metadata, for a message. Takes time linear in the function.
pub fn instruction(module: &Module, function: &Function, id: InstId) -> String {
    message(module, Some(function), |writer| writer.instruction(function, id))
}

fn message(module: &Module, function: Option<&Function>, write: impl FnOnce(&mut Writer)) -> String {
    let numbering = Numbering::for_messages(module);
    let mut writer = Writer { out: Vec::new(), module, numbering: &numbering, locals: function.map(LocalNumbers::new) };
    write(&mut writer);
    one_line(writer.out)
}

fn one_line(mut text: Vec<u8>) -> String {
    const MOST: usize = 400;
    if text.len() > MOST {
        text.splice(MOST.., *b"...");
    }
    text.lines().map(|line| line.trim_ascii().to_str_lossy()).collect::<Vec<_>>().join(" ")
}

struct Writer<'a> {
    out: Vec<u8>,
    module: &'a Module,
    numbering: &'a Numbering<'a>,
    /// The function that is being printed.
    locals: Option<LocalNumbers<'a>>,
}

impl<'a> Writer<'a> {
    fn collect(numbering: &'a Numbering<'a>, write: impl FnOnce(&mut Self)) -> Vec<u8> {
        let mut writer = Self { out: Vec::new(), module: numbering.module, numbering, locals: None };
        write(&mut writer);
        writer.out
    }

    /// Writes items with commas between them.
    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        for (position, item) in items.into_iter().enumerate() {
            put!(self, (position > 0).then_some(", "));
            write(self, item);
        }
    }

    fn each(&mut self, items: impl IntoIterator<Item: Spell>) {
        self.list(items, |writer, item| item.spell(writer));
    }

    fn escape(&mut self, byte: u8) {
        let digit = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble)];
        self.out.extend_from_slice(&[b'\\', digit(byte >> 4), digit(byte & 15)]);
    }
}

/// Something that has one spelling.
trait Spell {
    fn spell(self, writer: &mut Writer);
}

impl Spell for &str {
    #[inline(always)]
    fn spell(self, writer: &mut Writer) {
        writer.out.extend_from_slice(self.as_bytes());
    }
}

impl Spell for std::fmt::Arguments<'_> {
    fn spell(self, writer: &mut Writer) {
        std::io::Write::write_fmt(&mut writer.out, self).expect("a vector accepts every write");
    }
}

macro_rules! spell_numbers {
    ($($number:ty),*) => {$(
        impl Spell for $number {
            #[inline]
            fn spell(self, writer: &mut Writer) {
                itoa::Buffer::new().format(self).spell(writer);
            }
        }
    )*};
}

spell_numbers!(u16, u64, i64);

/// Most of what is printed is short numbers, and copying a whole word of digits needs no call.
impl Spell for u32 {
    #[inline]
    fn spell(mut self, writer: &mut Writer) {
        if self >= 100_000_000 {
            return u64::from(self).spell(writer);
        }
        let (mut digits, mut end) = (0u64, writer.out.len());
        loop {
            (digits, end, self) = (digits << 8 | u64::from(self % 10) | u64::from(b'0'), end + 1, self / 10);
            if self == 0 {
                break;
            }
        }
        writer.out.extend_from_slice(&digits.to_le_bytes());
        writer.out.truncate(end);
    }
}

impl<T: Spell> Spell for Option<T> {
    #[inline(always)]
    fn spell(self, writer: &mut Writer) {
        if let Some(inner) = self {
            inner.spell(writer);
        }
    }
}

impl<A: Spell, B: Spell> Spell for (A, B) {
    #[inline(always)]
    fn spell(self, writer: &mut Writer) {
        put!(writer, self.0, self.1);
    }
}

impl<A: Spell, B: Spell, C: Spell> Spell for (A, B, C) {
    #[inline(always)]
    fn spell(self, writer: &mut Writer) {
        put!(writer, self.0, self.1, self.2);
    }
}

/// Like `all`, but with no early end, so that the compiler tests many bytes at once. Mangled names are long.
#[inline(always)]
fn holds_of_all(bytes: &[u8], test: impl Fn(u8) -> bool) -> bool {
    bytes.iter().fold(true, |all, &byte| all & test(byte))
}

/// Any bytes, in quotes.
struct Quoted<'a>(&'a [u8]);

impl Spell for Quoted<'_> {
    fn spell(self, writer: &mut Writer) {
        writer.out.push(b'"');
        let is_plain = |byte: u8| (byte.wrapping_sub(b' ') < 95) & (byte != b'"') & (byte != b'\\');
        if holds_of_all(self.0, is_plain) {
            writer.out.extend_from_slice(self.0);
        } else {
            for &byte in self.0 {
                match byte {
                    b'\\' => put!(writer, "\\\\"),
                    _ if is_plain(byte) => writer.out.push(byte),
                    _ => writer.escape(byte),
                }
            }
        }
        writer.out.push(b'"');
    }
}

/// A name without its sigil, in quotes if it needs them.
struct Name<'a>(&'a [u8]);

impl Spell for Name<'_> {
    fn spell(self, writer: &mut Writer) {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() | (byte.wrapping_sub(b'-') < 2) | (byte == b'_');
        if self.0.first().is_some_and(|first| !first.is_ascii_digit()) && holds_of_all(self.0, is_plain) {
            writer.out.extend_from_slice(self.0);
        } else {
            Quoted(self.0).spell(writer);
        }
    }
}

/// A value after its type.
struct Typed(Value);

impl Spell for Typed {
    #[inline]
    fn spell(self, writer: &mut Writer) {
        let ty = match &writer.locals {
            Some(locals) => locals.function.type_of(writer.module, self.0),
            None => writer.module.type_of(self.0),
        };
        put!(writer, ty, " ", self.0);
    }
}

/// ` addrspace(N)`, unless it is the default.
struct AddressSpace(u32);

impl Spell for AddressSpace {
    #[inline]
    fn spell(self, writer: &mut Writer) {
        put!(writer, (self.0 != 0).then_some((" addrspace(", self.0, ")")));
    }
}

/// The address space of code, whose default is the data layout's.
struct CodeSpace(u32);

impl Spell for CodeSpace {
    fn spell(self, writer: &mut Writer) {
        let is_implied = self.0 == 0 && writer.module.types.data_layout().program_space == 0;
        put!(writer, (!is_implied).then_some((" addrspace(", self.0, ")")));
    }
}
