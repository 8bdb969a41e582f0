//! Other forms of a module that must give the same results. They rely on how the generators lay out their text.

mod coroutine;
mod dead_blocks;
mod oddities;
mod pieces;

use self::dead_blocks::add_dead_blocks;
use self::oddities::add_oddities;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Whole,
    /// Each test is a coroutine that is suspended here and there.
    Coroutine,
    /// The definitions are dealt out among several modules, to be linked as one program.
    Pieces,
}

impl Shape {
    pub fn apply(self, module: &str) -> Vec<String> {
        match self {
            Self::Whole => vec![add_oddities(module)],
            Self::Coroutine => vec![coroutine::suspend_tests(module)],
            Self::Pieces => pieces::cut(module),
        }
    }
}

/// A module as it is given to passes whose output is interpreted.
pub fn for_passes(module: &str) -> String {
    add_dead_blocks(&add_oddities(module))
}

/// A module's lines, but with each function's as one.
fn items(mut module: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = if module.starts_with("define ") { "\n}\n" } else { "\n" };
        let (item, rest) = module.split_at(module.find(end)? + end.len());
        module = rest;
        Some(item)
    })
}

/// Choices depend only on the item that they are for, so that a program is treated the same in any batch.
fn dice_for(name: &str) -> fastrand::Rng {
    fastrand::Rng::with_seed(name.bytes().fold(0u64, |seed, byte| seed.wrapping_mul(131).wrapping_add(byte.into())))
}

/// The name that follows the first `@`.
fn first_name(text: &str) -> &str {
    let (_, rest) = text.split_once('@').unwrap_or_default();
    &rest[..rest.find(|it: char| !it.is_ascii_alphanumeric() && !"_.".contains(it)).unwrap_or(rest.len())]
}
