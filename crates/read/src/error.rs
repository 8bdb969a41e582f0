//! What the readers say about their input.

use std::fmt;

/// A range of bytes in text input.
pub type Span = std::ops::Range<usize>;

/// An error, or a warning.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostic {
    /// The cause, in one line.
    pub message: String,
    /// Which of several [linked](crate::link) inputs it is about, by its place among them.
    pub input: Option<usize>,
    /// Where it is. Bitcode has no spans.
    pub span: Option<Span>,
    /// Another place that matters, and why it does.
    pub label: Option<(Span, String)>,
    /// The name of the function that it is in, without the `@`.
    pub function: Option<String>,
    /// Further lines. For bitcode they show the instructions concerned.
    pub notes: Vec<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn at(span: Span, message: impl Into<String>) -> Self {
        Self { span: Some(span), ..Self::new(message) }
    }

    pub fn with_label(self, span: Span, label: impl Into<String>) -> Self {
        Self { label: Some((span, label.into())), ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.message)?;
        if let Some(function) = &self.function {
            write!(out, " (in @{function})")?;
        }
        self.notes.iter().try_for_each(|note| write!(out, "\n  {note}"))
    }
}

impl std::error::Error for Diagnostic {}
