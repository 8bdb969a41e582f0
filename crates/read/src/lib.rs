//! Reads LLVM IR, from text or from bitcode, and verifies it.
//!
//! [`open`] reads a module's skeleton: its types, globals and constants. Function bodies stay in the input until
//! [`Bodies::read`] is asked for one, which needs only `&Module` and so may run on any number of threads.

mod bitcode;
mod error;

use ir::verify::{self, Place, Problem, Verifier};
use ir::{DataLayout, Function, GlobalId, MdKind, Module};

pub use self::error::{Diagnostic, Span};

/// How much to keep of what does not change a program's meaning. What is not kept costs next to nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detail {
    /// The names of arguments, instructions and blocks.
    pub names: bool,
    /// Where in the text each instruction is.
    pub spans: bool,
    pub metadata: KeptMetadata,
    /// What an empty data layout stands for.
    pub default_layout: &'static str,
}

impl Detail {
    /// What generating code needs.
    pub const CODE: Self =
        Self { names: false, spans: false, metadata: KeptMetadata::Required, default_layout: X86_64_LAYOUT };
    /// What optimising needs.
    pub const HINTS: Self = Self { metadata: KeptMetadata::Hints, ..Self::CODE };
    /// What printing the module back needs.
    pub const ALL: Self = Self { names: true, spans: false, metadata: KeptMetadata::All, default_layout: "" };

    /// The data layout of a module whose `target datalayout` is `text`.
    fn data_layout(self, text: &[u8]) -> Result<DataLayout, String> {
        DataLayout::parse(if text.is_empty() { self.default_layout.as_bytes() } else { text })
    }
}

const X86_64_LAYOUT: &str = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128";

/// Which metadata is read. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeptMetadata {
    /// Operands of calls, module flags, and what changes how a global is linked.
    Required,
    /// The attachments that an optimiser or block layout can use.
    Hints,
    /// Debug info and everything else.
    All,
}

impl KeptMetadata {
    /// Whether attachments of this kind are read.
    pub fn has(self, kind: MdKind) -> bool {
        self >= match kind {
            MdKind::ASSOCIATED | MdKind::ABSOLUTE_SYMBOL | MdKind::EXCLUDE => Self::Required,
            MdKind::TBAA | MdKind::TBAA_STRUCT | MdKind::ALIAS_SCOPE | MdKind::NOALIAS => Self::Hints,
            MdKind::RANGE | MdKind::NONNULL | MdKind::NOUNDEF | MdKind::ALIGN | MdKind::INVARIANT_LOAD => Self::Hints,
            MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => Self::Hints,
            MdKind::PROF | MdKind::UNPREDICTABLE | MdKind::LOOP | MdKind::NONTEMPORAL => Self::Hints,
            _ => Self::All,
        }
    }

    /// Whether the named metadata is read.
    pub fn has_named(self, name: &[u8]) -> bool {
        self == Self::All || matches!(name, b"llvm.module.flags" | b"llvm.dependent-libraries" | b"llvm.linker.options")
    }
}

/// Reads and verifies a module's skeleton. Text and bitcode are told apart by content.
pub fn open(input: &[u8], detail: Detail) -> Result<(Module, Bodies<'_>), Vec<Diagnostic>> {
    let mut warnings = Vec::new();
    let (module, source) = if bitcode::is_bitcode(input) {
        let (module, bodies) = bitcode::open(input, detail, &mut warnings)?;
        (module, Source::Bitcode(bodies))
    } else {
        return Err(vec![Diagnostic::new("text input is not supported yet")]);
    };
    let bodies = Bodies { source, detail, warnings };
    verify::module(&module).map_err(|problems| bodies.explain(&module, None, problems))?;
    Ok((module, bodies))
}

/// The bodies of a module's functions, still unread.
pub struct Bodies<'a> {
    source: Source<'a>,
    detail: Detail,
    warnings: Vec<Diagnostic>,
}

enum Source<'a> {
    Bitcode(bitcode::Bodies<'a>),
}

/// Buffers that one thread reuses from body to body.
#[derive(Default)]
pub struct Scratch {
    bitcode: bitcode::Scratch,
    verifier: Verifier,
}

impl Bodies<'_> {
    /// What [`open`] had to say about input that it accepted.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The size of a function's body in the input, as a guide to how long it takes to compile. Zero if it has none.
    pub fn bytes(&self, id: GlobalId) -> usize {
        match &self.source {
            Source::Bitcode(bodies) => bodies.bytes(id),
        }
    }

    /// Reads and verifies the body of a defined function, in place of whatever `function` held.
    pub fn read(
        &self,
        module: &Module,
        id: GlobalId,
        scratch: &mut Scratch,
        function: &mut Function,
    ) -> Result<(), Vec<Diagnostic>> {
        match &self.source {
            Source::Bitcode(bodies) => bodies.read(module, id, self.detail, &mut scratch.bitcode, function),
        }
        .and_then(|()| {
            scratch
                .verifier
                .function(module, function)
                .map_err(|problems| self.explain(module, Some(function), problems))
        })
        .map_err(|mut errors| {
            errors.iter_mut().for_each(|error| error.function = Some(module.global(id).name.to_string()));
            errors
        })
    }

    /// Says where in the input each problem is. `function` is the body that they were found in, if any.
    pub fn explain(&self, module: &Module, function: Option<&Function>, problems: Vec<Problem>) -> Vec<Diagnostic> {
        let explain = |Problem { message, place, related }| {
            let mut diagnostic = Diagnostic::new(message);
            diagnostic.notes.extend(show(module, function, place));
            if let Some((place, why)) = related {
                diagnostic.notes.extend(show(module, function, place).map(|shown| format!("{why}: {shown}")));
            }
            diagnostic
        };
        problems.into_iter().map(explain).collect()
    }
}

/// A place in words, for input that has no text to point into.
fn show(module: &Module, function: Option<&Function>, place: Place) -> Option<String> {
    Some(match place {
        Place::Global(id) => format!("@{}", module.global(id).name),
        Place::Block(block) => ir::print::operand(module, function, block.into()),
        Place::Inst(id) if function?.block_of(id).is_none() => ir::print::operand(module, function, id.into()),
        Place::Inst(id) => ir::print::instruction(module, function?, id),
        Place::Module => return None,
    })
}
