//! What the command says on standard error.

use std::fmt::Display;
use std::io::Write;

/// Shows that a failure has been reported. All that is left to do is to exit with status 1.
pub struct Reported;

pub type Outcome<T = ()> = Result<T, Reported>;

/// Writes a line. Its colours are dropped unless a terminal wants them.
pub fn say(text: impl Display) {
    // If standard error is closed, there is nobody to tell.
    let _ = writeln!(anstream::stderr().lock(), "{text}");
}

/// Reports a failure that has no place in the input.
pub fn error(message: impl Display) -> Reported {
    let style = clap::builder::styling::AnsiColor::BrightRed.on_default().bold();
    say(format_args!("{style}error{style:#}: {message}"));
    Reported
}

pub fn warn(message: impl Display) {
    let style = clap::builder::styling::AnsiColor::Yellow.on_default().bold();
    say(format_args!("{style}warning{style:#}: {message}"));
}

/// Reports what the library refused.
pub fn failure(error: coldcast::Error) -> Reported {
    say(format_args!("{error}\n"));
    Reported
}

/// The words of a refusal that has no place in the input.
pub fn cause(error: &coldcast::Error) -> &str {
    error.diagnostics()[0].message()
}

/// Makes a panic say that it is a bug. The library adds the name of the function.
pub fn explain_panics() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        error(concat!("coldcast ", env!("CARGO_PKG_VERSION"), " has a bug; please report it, with the input"));
        usual(panic);
    }));
}
