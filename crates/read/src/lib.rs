//! Reads LLVM IR, from text or from bitcode, and verifies it.
//!
//! [`open`] reads a module's skeleton: its types, globals and constants. Function bodies stay in the input until
//! [`Bodies::read`] is asked for one, which needs only `&Module` and so may run on any number of threads. [`link`] does
//! the same for several inputs, as one module.

mod bitcode;
mod error;
mod extract;
mod link;
mod render;
mod source;
mod text;
mod upgrade;

use std::sync::OnceLock;

use ir::verify::{self, Census, Place, Problem, Verifier};
use ir::{DataLayout, Function, GlobalId, MdKind, Module};
use target::{Target, Triple};

pub use self::bitcode::{codes, is_bitcode};
pub use self::error::{Diagnostic, Span};
pub use self::extract::{Company, extract};
pub use self::link::{Input, Linked, link, merge_flags};
pub use self::render::Severity;
pub use self::source::{InMemory, Source};
pub use self::text::decode;

/// How a module is read: with which data layout, and how much is kept of what does not change its meaning. What is not
/// kept costs next to nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detail {
    /// The names of arguments, instructions and blocks.
    pub names: bool,
    pub metadata: KeptMetadata,
    /// The target whose data layout a module gets if it has none of its own. Without one, LLVM's defaults hold.
    pub default_layout: Option<Target>,
    /// The target that the module is read for, whatever it says. It only keeps a data layout that suits this.
    pub target: Option<Target>,
}

impl Detail {
    /// What generating code needs.
    pub const CODE: Self =
        Self { names: false, metadata: KeptMetadata::NONE, default_layout: Some(Target::DEFAULT), target: None };
    /// What optimising needs.
    pub const HINTS: Self = Self { metadata: KeptMetadata { hints: true, ..KeptMetadata::NONE }, ..Self::CODE };
    /// What printing the module back needs.
    pub const ALL: Self = Self { names: true, metadata: KeptMetadata::ALL, default_layout: None, target: None };

    /// The data layout of a module that states this layout, which may be empty, and this triple.
    pub fn data_layout(self, stated: DataLayout, triple: &Triple) -> DataLayout {
        let replacement = match self.target {
            Some(target) if stated.text.is_empty() || !stated.suits(target) => Some(target.data_layout()),
            None if stated.text.is_empty() => {
                triple.implied_data_layout().or(self.default_layout.map(Target::data_layout))
            }
            _ => None,
        };
        // A process that compiles many small modules needs the same one for each.
        static FIRST: OnceLock<Option<DataLayout>> = OnceLock::new();
        let Some(text) = replacement.map(str::as_bytes) else { return stated };
        let is_implied = stated.text.is_empty();
        let mut layout = match FIRST.get_or_init(|| DataLayout::parse(text).ok()) {
            Some(first) if first.text == text => first.clone(),
            _ => DataLayout::parse(text).unwrap_or(stated),
        };
        layout.is_implied = is_implied;
        layout
    }
}

/// Which metadata is read, besides operands of calls, and what may change the code or how it is linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeptMetadata {
    /// The attachments that an optimiser or block layout can use.
    pub hints: bool,
    pub debug_info: bool,
    pub others: bool,
}

impl KeptMetadata {
    pub const NONE: Self = Self { hints: false, debug_info: false, others: false };
    pub const ALL: Self = Self { hints: true, debug_info: true, others: true };

    /// Whether attachments of this kind are read.
    pub fn has(self, kind: MdKind) -> bool {
        match kind {
            MdKind::ASSOCIATED | MdKind::ABSOLUTE_SYMBOL | MdKind::EXCLUDE => true,
            MdKind::KCFI_TYPE | MdKind::FUNC_SANITIZE | MdKind::PCSECTIONS | MdKind::IMPLICIT_REF => true,
            MdKind::CORO_OUTSIDE_FRAME => true,
            MdKind::TBAA | MdKind::TBAA_STRUCT | MdKind::ALIAS_SCOPE | MdKind::NOALIAS => self.hints,
            MdKind::RANGE | MdKind::NONNULL | MdKind::NOUNDEF | MdKind::ALIGN | MdKind::INVARIANT_LOAD => self.hints,
            MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => self.hints,
            MdKind::PROF | MdKind::UNPREDICTABLE | MdKind::LOOP | MdKind::NONTEMPORAL => self.hints,
            MdKind::DBG => self.debug_info,
            _ => self.others,
        }
    }

    /// Whether the named metadata is read.
    pub fn has_named(self, name: &[u8]) -> bool {
        match name.strip_prefix(b"llvm.") {
            _ if self.others => true,
            Some(b"dbg.cu") => self.debug_info,
            Some(b"ident" | b"errno.tbaa") => false,
            // Old lists of debug info, and LDC's notes to its own passes.
            Some(rest) => !rest.starts_with(b"dbg.") && !rest.starts_with(b"ldc."),
            None => false,
        }
    }
}

/// Reads and verifies a module's skeleton. Text and bitcode are told apart by content.
pub fn open(input: &[u8], detail: Detail) -> Result<(Module, Bodies<'_>), Vec<Diagnostic>> {
    let mut warnings = Vec::new();
    let (mut module, form) = if bitcode::is_bitcode(input) {
        let (mut module, bodies) = bitcode::open(input, detail, &mut warnings)?;
        upgrade::update_data_layout(&mut module);
        (module, Form::Bitcode(bodies.into()))
    } else {
        let (module, bodies) = text::open(input, detail, &mut warnings)?;
        (module, Form::Text(bodies.into()))
    };
    let bodies = Bodies { form, detail, warnings, has_old_intrinsics: upgrade::replace_declarations(&mut module) };
    module.settle();
    if verify::module(&module).is_err() {
        upgrade::skeleton(&mut module);
        verify::module(&module).map_err(|problems| bodies.explain(&module, None, problems))?;
    }
    if let Form::Text(text) = &bodies.form {
        text.declare_called_intrinsics(&module, detail);
    }
    Ok((module, bodies))
}

/// The bodies of a module's functions, still unread.
pub struct Bodies<'a> {
    form: Form<'a>,
    detail: Detail,
    warnings: Vec<Diagnostic>,
    has_old_intrinsics: bool,
}

enum Form<'a> {
    Bitcode(Box<bitcode::Bodies<'a>>),
    Text(Box<text::Bodies<'a>>),
}

/// Buffers that one thread reuses from body to body.
#[derive(Default)]
pub struct Scratch {
    bitcode: bitcode::Scratch,
    text: text::Scratch,
    verifier: Verifier,
    census: Census,
}

impl Scratch {
    /// The census of the body that was read last, which has not been changed since, if one could be taken.
    pub fn census(&self, function: &Function) -> Option<&Census> {
        self.census.is_complete(function).then_some(&self.census)
    }
}

impl Bodies<'_> {
    /// What [`open`] had to say about input that it accepted.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Finds places in the text, if the input is text. Blocks and instructions are those of `function`.
    fn spans(&self, module: &Module, function: Option<GlobalId>) -> impl Fn(Place) -> Option<Span> {
        let places = match &self.form {
            Form::Text(bodies) => Some(bodies.places(module, function, self.detail)),
            Form::Bitcode(_) => None,
        };
        move |place| places.as_ref()?(place)
    }

    fn read_with(
        &self,
        detail: Detail,
        module: &Module,
        id: GlobalId,
        scratch: &mut Scratch,
        function: &mut Function,
    ) -> Result<(), Vec<Diagnostic>> {
        let census = &mut scratch.census;
        match &self.form {
            Form::Bitcode(bodies) => bodies.read(module, id, detail, &mut scratch.bitcode, function, census)?,
            Form::Text(bodies) => {
                bodies.read(module, id, detail, &mut scratch.text, function)?;
                census.start(module, function);
            }
        }
        if self.has_old_intrinsics {
            upgrade::calls(module, function);
            census.start(module, function);
        }
        census.catch_up(module, function);
        if scratch.verifier.function_with(module, function, census).is_ok() {
            return Ok(());
        }
        upgrade::body(module, function);
        scratch.census.forget();
        scratch.verifier.function(module, function).map_err(|problems| self.explain(module, Some(function), problems))
    }
}

impl Source for Bodies<'_> {
    fn read(
        &self,
        module: &Module,
        id: GlobalId,
        scratch: &mut Scratch,
        function: &mut Function,
    ) -> Result<(), Vec<Diagnostic>> {
        let read = self.read_with(self.detail, module, id, scratch, function);
        read.map_err(|errors| {
            // Messages are clearer with the input's own names, which are worth reading only now.
            let named = Detail { names: true, ..self.detail };
            let mut errors = self.read_with(named, module, id, scratch, function).err().unwrap_or(errors);
            for error in &mut errors {
                error.function = Some(module.global(id).name.to_string());
            }
            errors
        })
    }

    fn size(&self, id: GlobalId) -> usize {
        match &self.form {
            Form::Bitcode(bodies) => bodies.bytes(id),
            Form::Text(bodies) => bodies.bytes(id),
        }
    }

    /// An instruction that was added after reading stands for its function.
    fn explain(&self, module: &Module, function: Option<&Function>, problems: Vec<Problem>) -> Vec<Diagnostic> {
        let spans = self.spans(module, function.map(|function| function.id));
        problems.into_iter().map(|problem| source::located(module, function, problem, &spans)).collect()
    }
}
