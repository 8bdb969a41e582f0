//! Deals a module's definitions out among several.
//!
//! Where one module names another's definition, it has a declaration, a copy, or a weak definition that must lose. What
//! only one module names stays private, under a name that other modules have for something else.

use std::collections::{HashMap, HashSet};

use super::{dice_for, first_name, items};

const PIECES: usize = 3;

/// What the modules that do not own a definition have of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sharing {
    Declared,
    Copied,
    Lent,
    Overridden,
}

struct Definition<'a> {
    name: &'a str,
    /// What follows its linkage.
    rest: &'a str,
    is_function: bool,
    owner: usize,
    sharing: Sharing,
}

impl<'a> Definition<'a> {
    fn parse(item: &'a str) -> Option<Self> {
        let (is_function, rest) = match item.strip_prefix("define ") {
            Some(rest) => (true, rest),
            None => (false, item.strip_prefix('@')?.split_once(" = ")?.1),
        };
        if rest.starts_with("external ") {
            return None;
        }
        let rest = ["internal ", "private ", "weak "].iter().find_map(|it| rest.strip_prefix(it)).unwrap_or(rest);
        let name = first_name(item);
        let mut dice = dice_for(name);
        let ways = [Sharing::Declared, Sharing::Declared, Sharing::Copied, Sharing::Lent, Sharing::Overridden];
        Some(Self { name, rest, is_function, owner: dice.usize(..PIECES), sharing: ways[dice.usize(..ways.len())] })
    }

    fn with_linkage(&self, linkage: &str, rest: &str) -> String {
        if self.is_function { format!("define {linkage} {rest}") } else { format!("@{} = {linkage} {rest}", self.name) }
    }

    fn has_copies(&self) -> bool {
        matches!(self.sharing, Sharing::Copied | Sharing::Lent)
    }

    /// What a module has of a definition that is not private.
    fn in_piece(&self, piece: usize) -> String {
        let header = self.rest.lines().next().unwrap_or_default().trim_end_matches('{');
        let signature = header.split(" personality ").next().unwrap_or_default();
        match (self.sharing, self.is_function) {
            (Sharing::Copied, _) => {
                self.with_linkage(if piece == self.owner { "weak_odr" } else { "linkonce_odr" }, self.rest)
            }
            _ if piece == self.owner => self.with_linkage("", self.rest),
            (Sharing::Lent, _) => self.with_linkage("available_externally", self.rest),
            (Sharing::Overridden, true) => format!("define weak {signature} {{\n  unreachable\n}}\n"),
            (Sharing::Overridden, false) => self.with_linkage("weak", "global i8 1\n"),
            (Sharing::Declared, true) => format!("declare {signature}\n"),
            (Sharing::Declared, false) => self.with_linkage("external", "global i8\n"),
        }
    }
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('@').map(|(at, _)| first_name(&text[at..]))
}

pub fn cut(module: &str) -> Vec<String> {
    let definitions = Vec::from_iter(items(module).filter_map(Definition::parse));
    let owners: HashMap<_, _> = definitions.iter().map(|definition| (definition.name, definition.owner)).collect();
    let mut shared = HashSet::from(["main"]);
    for user in &definitions {
        shared.extend(names(user.rest).filter(|name| user.has_copies() || owners.get(name) != Some(&user.owner)));
    }
    let piece = |piece: usize| {
        let (mut text, mut private_names) = (String::new(), HashMap::new());
        for item in items(module) {
            match Definition::parse(item) {
                None => text += item,
                Some(definition) if shared.contains(definition.name) => text += &definition.in_piece(piece),
                Some(definition) if definition.owner == piece => {
                    private_names.insert(definition.name, format!("private{}", private_names.len()));
                    text += &definition.with_linkage("internal", definition.rest);
                }
                Some(_) => {}
            }
        }
        rename(&text, &private_names)
    };
    (0..PIECES).map(piece).collect()
}

fn rename(text: &str, new_names: &HashMap<&str, String>) -> String {
    let (mut renamed, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices('@') {
        let old = first_name(&text[at..]);
        if let Some(new) = new_names.get(old) {
            renamed.extend([&text[copied..=at], new]);
            copied = at + 1 + old.len();
        }
    }
    renamed + &text[copied..]
}
