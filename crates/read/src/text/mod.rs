//! The text reader.
//!
//! A first pass only finds where each top-level item starts, stepping over everything in brackets. Every name is then
//! known before anything is parsed, so nothing outside a function needs patching, an error in one item does not hide
//! those in the next, and bodies and metadata nodes can wait until they are asked for.
//!
//! There are no tokens: the parser looks at the next byte, and compares keywords in place. It checks what the IR does
//! not record, such as the type that is written before an operand, and leaves the rest to the verifier. What only
//! old releases wrote is in [`old`], and is tried where the present language would have an error.

mod attribute;
mod body;
mod call;
mod constant;
mod global;
mod index;
mod instruction;
mod metadata;
mod names;
mod old;
mod quick;
mod scan;
mod skeleton;
mod types;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use ir::verify::Place;
use ir::{Function, GlobalId, Module, Type, Value};
use memchr::memmem;
use rustc_hash::FxHashSet;

use self::index::Index;
pub use self::skeleton::open;
use crate::{Detail, Diagnostic, Span};

/// Reading stops once it has found this many errors.
const MOST_ERRORS: usize = 20;

/// Why an item could not be read. It is one word, so that a `Result` stays small.
struct Fault(Box<Diagnostic>);

type Result<T> = std::result::Result<T, Fault>;

impl From<Diagnostic> for Fault {
    #[cold]
    fn from(diagnostic: Diagnostic) -> Self {
        Self(Box::new(diagnostic))
    }
}

/// Text as UTF-8, if its byte order mark says that it was saved as UTF-16.
///
/// Any other input is returned as it is, unread: strings and comments may hold bytes that are not UTF-8.
pub fn decode(input: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(input) {
        Some((encoding, _)) if encoding != UTF_8 => encoding.decode(input).0.into_owned().into_bytes().into(),
        _ => input.into(),
    }
}

/// What the skeleton leaves behind for reading bodies.
pub struct Bodies<'a> {
    text: &'a [u8],
    index: Index,
}

/// Buffers that one thread reuses from body to body.
#[derive(Default)]
pub struct Scratch {
    /// A stack of the operands of the instruction and of the constants that are being read.
    operands: Vec<Value>,
    arg_types: Vec<Type>,
    locals: body::Locals,
    attributes: attribute::Buffers,
    caches: Caches,
    /// Nodes that have an id, but are still to be read.
    unread_nodes: Vec<u32>,
    /// Each use of a global that comes before its definition, with the type that it was given.
    early_uses: Vec<(GlobalId, Type, usize)>,
}

/// What spares a thread the locks and allocations of the module's shared tables.
#[derive(Default)]
struct Caches {
    /// The [`Index::stamp`] of the module that the entries belong to.
    stamp: u64,
    types: types::Cache,
    attributes: attribute::Cache,
    phrases: quick::Phrases,
    metadata_kinds: names::NameTable<ir::MdKind>,
}

struct Parser<'a> {
    /// The input, up to the end of the item that is being read.
    text: &'a [u8],
    /// Where the next token starts.
    at: usize,
    /// The byte at `at`, or zero at the end.
    next: u8,
    source: &'a Bodies<'a>,
    module: &'a Module,
    scratch: &'a mut Scratch,
    detail: Detail,
    mode: Mode,
    /// Whether `%name` may stand for a value here.
    sees_locals: bool,
    /// How many brackets of types, constants and metadata are open.
    depth: u32,
    /// How many such brackets have been opened so far.
    opened: u32,
    /// How many type aliases are being expanded.
    alias_depth: u32,
    /// What the last `*` in a type stood behind.
    pointee: Option<Type>,
    saw_typed_pointer: bool,
    /// Whether a `cmpxchg` gives only the old value even if it has two orderings, as it did early in 2014.
    exchanges_without_flag: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Usual,
    /// Reading numbered metadata, with its lock held.
    Nodes,
    /// Reading a body only to learn its labels, so with no regard for metadata or block addresses.
    Labels,
}

impl<'a> Parser<'a> {
    fn new(source: &'a Bodies<'a>, module: &'a Module, scratch: &'a mut Scratch, detail: Detail, item: Span) -> Self {
        if scratch.caches.stamp != source.index.stamp {
            scratch.caches = Caches { stamp: source.index.stamp, ..Caches::default() };
        }
        let mut parser = Self {
            text: &source.text[..item.end],
            at: 0,
            next: 0,
            source,
            module,
            scratch,
            detail,
            mode: Mode::Usual,
            sees_locals: false,
            depth: 0,
            opened: 0,
            alias_depth: 0,
            pointee: None,
            saw_typed_pointer: false,
            exchanges_without_flag: false,
        };
        parser.seek(item.start);
        parser
    }

    /// Reads another item in the middle of this one.
    fn visit<T>(&mut self, item: Span, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (text, at, sees_locals) = (self.text, self.at, self.sees_locals);
        (self.text, self.sees_locals) = (&self.source.text[..item.end], false);
        self.seek(item.start);
        let result = read(self).and_then(|result| self.expect_end().map(|()| result));
        (self.text, self.sees_locals) = (text, sees_locals);
        self.seek(at);
        result
    }

    /// Reads something that may hold more of its kind.
    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= ir::MAX_NESTING {
            return Err(self.too_deep());
        }
        self.depth += 1;
        self.opened = self.opened.wrapping_add(1);
        let result = read(self);
        self.depth -= 1;
        result
    }

    #[cold]
    fn too_deep(&self) -> Fault {
        self.error(self.at, format!("nesting is past the limit of {} levels", ir::MAX_NESTING))
    }

    /// A type, in backquotes.
    #[cold]
    fn show(&self, ty: Type) -> String {
        format!("`{}`", ir::print::ty(self.module, ty))
    }
}

impl Bodies<'_> {
    pub fn read(
        &self,
        module: &Module,
        id: GlobalId,
        detail: Detail,
        scratch: &mut Scratch,
        function: &mut Function,
    ) -> std::result::Result<(), Vec<Diagnostic>> {
        let item = self.index.body(id).ok_or_else(|| vec![Diagnostic::new("the function has no body")])?;
        Parser::new(self, module, scratch, detail, item).body(id, function, None)
    }

    /// Declares the intrinsics that are called without a declaration, by reading a body that calls each. Which ones a
    /// module has decides what is done to all of its functions.
    pub fn declare_called_intrinsics(&self, module: &Module, detail: Detail) {
        let (finder, mut seen) = (memmem::Finder::new("@llvm."), FxHashSet::default());
        for (id, item) in module.globals().filter_map(|id| Some((id, self.index.body(id)?))) {
            let mut has_new = false;
            for at in finder.find_iter(&self.text[item.clone()]) {
                let name = &self.text[scan::token_at(self.text, item.start + at)][1..];
                has_new |= seen.insert(name) && module.find_global(name).is_none();
            }
            if has_new {
                // An error is reported when the body is read in earnest.
                let _ = self.read(module, id, detail, &mut Scratch::default(), &mut Function::default());
            }
        }
    }

    pub fn bytes(&self, id: GlobalId) -> usize {
        self.index.body(id).map_or(0, |item| item.end - item.start)
    }

    /// Finds places in the text, by reading the function that they are in once more.
    pub fn places(
        &self,
        module: &Module,
        function: Option<GlobalId>,
        detail: Detail,
    ) -> impl Fn(Place) -> Option<Span> {
        let mut starts = body::Starts::default();
        if let Some((id, item)) = function.and_then(|id| Some((id, self.index.body(id)?))) {
            let mut scratch = Scratch::default();
            let mut parser = Parser::new(self, module, &mut scratch, detail, item);
            // Whatever it finds wrong was reported the first time.
            let _ = parser.body(id, &mut Function::default(), Some(&mut starts));
        }
        let name = |id| self.index.globals.at(id).map(|global| scan::token_at(self.text, global.name_at));
        move |place| {
            let span = match place {
                Place::Module => None,
                Place::Global(id) => name(id),
                Place::Block(block) => starts.blocks.at(block).cloned(),
                Place::Inst(id) => starts.insts.at(id).cloned(),
            };
            span.or_else(|| name(function?))
        }
    }
}
