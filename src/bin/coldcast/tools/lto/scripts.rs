//! The little that has to be known of a linker's scripts: the symbols that they mention, and those that they assign.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Link;
use super::command::path_of;

pub struct Scripts(Vec<Vec<u8>>);

/// What may be a symbol in a script or an argument.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && !b"_.$".contains(byte))
}

impl Scripts {
    /// Those that a link's options name, those that `stood_for_libraries`, and all that they include.
    pub fn of(link: &Link, stood_for_libraries: &[&[u8]]) -> Self {
        let folders = [vec![PathBuf::new()], link.folders()].concat();
        let mut scripts = Vec::from_iter(stood_for_libraries.iter().map(|text| text.to_vec()));
        let mut pending = Vec::from_iter(link.scripts().into_iter().map(path_of));
        pending.extend(scripts.iter().flat_map(|text| included(text)));
        let mut seen = HashSet::new();
        while let Some(name) = pending.pop() {
            // What is no file is another option that starts alike, such as `-Ttext`.
            if let Some(text) = folders.iter().find_map(|folder| std::fs::read(folder.join(&name)).ok())
                && seen.insert(name)
            {
                pending.extend(included(&text));
                scripts.push(text);
            }
        }
        Self(scripts)
    }

    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(Vec::as_slice)
    }

    /// Each word that stands before an equals sign.
    pub fn assigned_symbols(&self) -> impl Iterator<Item = &[u8]> {
        let pieces = self.texts().flat_map(|text| text.rsplit(|&byte| byte == b'=').skip(1));
        pieces.filter_map(|before| words(before).filter(|word| !word.is_empty()).last())
    }
}

fn included(script: &[u8]) -> Vec<PathBuf> {
    let tokens = script.split(|byte| byte.is_ascii_whitespace() || b"\";".contains(byte));
    let tokens = Vec::from_iter(tokens.filter(|token| !token.is_empty()));
    tokens.windows(2).filter(|pair| pair[0].ends_with(b"INCLUDE")).map(|pair| path_of(pair[1])).collect()
}
