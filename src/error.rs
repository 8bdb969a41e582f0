//! Errors and warnings, as values that no longer need their input.

use std::fmt;

use read::Severity;

use crate::Options;

/// Past this many, errors are only counted.
const MOST_DIAGNOSTICS: usize = 20;

/// Why something could not be done.
///
/// It displays as the command prints it: each fault with its place and a snippet of the input.
///
/// ```
/// use coldcast::{Module, Options};
///
/// let ir = "define i32 @f() {\n  ret i32 %nothing\n}";
/// let error = Module::new("f.ll", ir).check(&Options::new()).unwrap_err();
/// assert!(error.to_string().contains("f.ll:2:11"));
///
/// let first = &error.diagnostics()[0];
/// assert_eq!((first.module(), first.line(), first.column()), (Some("f.ll"), Some(2), Some(11)));
/// assert_eq!(first.function(), Some("f"));
/// assert!(first.message().contains("%nothing"));
/// ```
#[derive(Clone)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
    omitted: usize,
}

impl Error {
    /// The faults, of which there is at least one. If there are very many, these are the first.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub(crate) fn new<T>(faults: Vec<T>, describe: impl FnMut(T) -> Diagnostic) -> Self {
        let omitted = faults.len().saturating_sub(MOST_DIAGNOSTICS);
        Self { diagnostics: faults.into_iter().take(MOST_DIAGNOSTICS).map(describe).collect(), omitted }
    }

    pub(crate) fn placeless(message: String) -> Self {
        Self::new(vec![message], Diagnostic::placeless)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.diagnostics.iter().enumerate() {
            write!(out, "{}{diagnostic}", if index == 0 { "" } else { "\n\n" })?;
        }
        if self.omitted > 0 { write!(out, "\n\nand {} more", self.omitted) } else { Ok(()) }
    }
}

/// The same as [`Display`](fmt::Display), so that `unwrap` and a failing `main` show the snippets.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}

/// One fault of an [`Error`], or a warning. It displays with its place and a snippet of the input.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    message: String,
    module: Option<String>,
    function: Option<String>,
    line_and_column: Option<(usize, usize)>,
    rendered: String,
}

impl Diagnostic {
    /// The cause, in one line. The wording may change from one release to the next.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name of the module or the file of rules that it is in, if it is in one.
    pub fn module(&self) -> Option<&str> {
        self.module.as_deref()
    }

    /// The name of the function that it is in, without the `@`.
    pub fn function(&self) -> Option<&str> {
        self.function.as_deref()
    }

    /// The line, counted from 1. Only text has lines.
    pub fn line(&self) -> Option<usize> {
        self.line_and_column.map(|(line, _)| line)
    }

    /// The column, counted in characters from 1.
    pub fn column(&self) -> Option<usize> {
        self.line_and_column.map(|(_, column)| column)
    }

    pub(crate) fn placeless(message: String) -> Self {
        Self { rendered: format!("error: {message}"), message, module: None, function: None, line_and_column: None }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.rendered)
    }
}

/// A file that diagnostics point into.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
}

/// The inputs of one operation.
#[derive(Clone, Copy)]
pub(crate) struct Origins<'a>(pub &'a [Origin<'a>]);

impl Origins<'_> {
    pub fn bytes(self) -> usize {
        self.0.iter().map(|origin| origin.bytes.len()).sum()
    }

    pub fn error(self, faults: Vec<read::Diagnostic>, options: &Options) -> Error {
        Error::new(faults, |fault| self.diagnostic(fault, Severity::Error, options))
    }

    pub fn warn(self, warnings: impl IntoIterator<Item = read::Diagnostic>, options: &Options) {
        let Some(listener) = &options.on_warning else { return };
        for warning in warnings.into_iter().take(MOST_DIAGNOSTICS) {
            listener(&self.diagnostic(warning, Severity::Warning, options));
        }
    }

    fn diagnostic(self, fault: read::Diagnostic, severity: Severity, options: &Options) -> Diagnostic {
        let origin = match (self.0, fault.input) {
            (&[only], _) => only,
            (all, Some(input)) => all[input],
            (_, None) => Origin { name: "the linked program", bytes: &[] },
        };
        origin.diagnostic(fault, severity, options)
    }
}

impl Origin<'_> {
    pub fn error(self, faults: Vec<read::Diagnostic>, options: &Options) -> Error {
        Origins(&[self]).error(faults, options)
    }

    pub fn warn(self, warnings: impl IntoIterator<Item = read::Diagnostic>, options: &Options) {
        Origins(&[self]).warn(warnings, options);
    }

    pub fn diagnostic(self, fault: read::Diagnostic, severity: Severity, options: &Options) -> Diagnostic {
        Diagnostic {
            rendered: fault.render(severity, self.name, self.bytes, options.color),
            message: fault.message,
            module: Some(self.name.into()),
            function: fault.function,
            line_and_column: fault.span.map(|span| self.line_and_column(span.start)),
        }
    }

    fn line_and_column(self, offset: usize) -> (usize, usize) {
        let before = String::from_utf8_lossy(&self.bytes[..offset]);
        let before = before.trim_start_matches('\u{feff}');
        let last_line = before.rsplit_once('\n').map_or(before, |(_, last)| last);
        (before.matches('\n').count() + 1, last_line.chars().count() + 1)
    }
}
