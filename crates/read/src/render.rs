//! Diagnostics as people read them, with the lines of text that they point at.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use bstr::ByteSlice;

use crate::{Diagnostic, Span};

/// A mark is cut to this many bytes, so that it fits on a screen.
const LONGEST_MARK: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

impl Diagnostic {
    /// The message and its place in `input`, which is called `path`. It has no final newline.
    pub fn render(&self, severity: Severity, path: &str, input: &[u8], colour: bool) -> String {
        let level = if severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message));
        match &self.span {
            Some(span) => group = group.element(self.snippet(span, input).path(path)),
            None => {
                group = group.element(Origin::path(path));
                let function =
                    self.function.as_ref().map(|name| format!("in @{:.200}", name.escape_debug().to_string()));
                group = group.elements(function.map(|function| Level::NOTE.message(function)));
            }
        }
        let group = group.elements(self.notes.iter().map(|note| Level::NOTE.message(note)));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }

    fn snippet<'a>(&'a self, span: &Span, input: &[u8]) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
        let other = self.label.as_ref().map_or(span, |(other, _)| other);
        let line_start = |at: usize| input[..at].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        let line_end = |at: usize| input[at..].find_byteset(b"\r\n").map_or(input.len(), |length| at + length);
        let (start, end) = (line_start(span.start.min(other.start)), line_end(span.start.max(other.start)));
        let start = if input[start..].starts_with("\u{feff}".as_bytes()) { start + 3 } else { start };
        let text = input[start..end].to_str_lossy().into_owned();
        // Bytes that are not UTF-8 change their length when they are shown.
        let shown = |at: usize| text.floor_char_boundary(input[start..at.max(start)].to_str_lossy().len());
        let mark =
            |span: &Span| shown(span.start)..shown(span.end.min(span.start + LONGEST_MARK).min(line_end(span.start)));
        let primary = AnnotationKind::Primary.span(mark(span));
        let secondary =
            self.label.as_ref().map(|(other, label)| AnnotationKind::Context.span(mark(other)).label(label));
        let first_line = memchr::memchr_iter(b'\n', &input[..start]).count() + 1;
        Snippet::source(text).line_start(first_line).annotation(primary).annotations(secondary)
    }
}
