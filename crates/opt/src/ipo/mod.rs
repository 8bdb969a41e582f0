//! Passes that look at more than one function.

mod reach;

pub use self::reach::remove_dead_globals;
