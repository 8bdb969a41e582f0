//! Finds the top-level items without parsing them, and holds what their names stand for.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock};

use ir::{AttrSetId, ComdatId, GlobalId, IdVec, Linkage, MdId, Type};

use super::body::Local;
use super::names::NameTable;
use super::scan::{byte_at, comment_end, find, line_end, metadata_name_end, skip_trivia, string_end, token_at};
use super::{Fault, Result, old};
use crate::{Diagnostic, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    /// `target`, `source_filename` and the like, or else text that starts no item.
    Directive,
    Type,
    Comdat,
    /// A variable, an alias or an ifunc.
    Symbol,
    Declare,
    Define,
    Attributes,
    Node,
    NamedMetadata,
    /// What has no bearing on the module: a summary for ThinLTO, or the order of a use list.
    Ignored,
}

pub struct Item {
    pub kind: ItemKind,
    /// Up to the start of the next item.
    pub span: Span,
    /// Where the name is. For an item that has none, where it starts.
    pub name_at: usize,
}

/// What the names of a module stand for.
#[derive(Default)]
pub struct Index {
    /// Tells this module from any other that a thread's caches may have served.
    pub stamp: u64,
    pub global_names: NameTable<GlobalId>,
    pub globals: IdVec<GlobalId, GlobalItem>,
    /// How many of `globals` have been read.
    pub globals_read: usize,
    pub type_names: NameTable<TypeName>,
    pub aliases: Vec<Alias>,
    pub comdats: NameTable<ComdatId>,
    pub groups: NameTable<AttrSetId>,
    /// Positions in `nodes`.
    pub node_numbers: NameTable<u32>,
    pub nodes: Vec<NodeItem>,
    /// Held while nodes are read, so that no thread sees one that is half done.
    pub reading_nodes: Mutex<()>,
    pub debug_info: DebugInfo,
    /// See [`old::has_typed_declarations`].
    pub has_typed_pointers: bool,
    /// See [`super::Parser::calls_name_pointer_types`].
    pub calls_name_pointer_types: OnceLock<bool>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum DebugInfo {
    Kept,
    /// Not wanted, or not marked with today's version. Nothing is attached, but a node that is asked for is read.
    #[default]
    Dropped,
    /// Its nodes have fields that no longer exist, so each is read as an empty tuple.
    Unreadable,
}

pub struct GlobalItem {
    pub span: Span,
    pub name_at: usize,
    pub has_body: bool,
    /// Where the body's brace is, once the header has been read.
    pub body_at: Option<usize>,
    /// A body's names, once a `blockaddress` has asked for one.
    pub labels: OnceLock<std::result::Result<Box<NameTable<Local>>, Box<Diagnostic>>>,
}

#[derive(Clone, Copy)]
pub enum TypeName {
    Struct(Type),
    /// A position in [`Index::aliases`].
    Alias(u32),
}

/// A name for a type that is no struct.
pub struct Alias {
    pub definition: Span,
    /// The type, what it points to, and how many brackets it takes to spell.
    pub meaning: OnceLock<(Type, Option<Type>, u32)>,
}

pub struct NodeItem {
    pub span: Span,
    pub id: OnceLock<MdId>,
    /// Whether the node and all that it refers to have been read.
    pub is_ready: AtomicBool,
}

impl Index {
    pub fn body(&self, id: GlobalId) -> Option<Span> {
        self.globals.at(id).filter(|global| global.has_body).map(|global| global.span.clone())
    }
}

/// Cuts the text into items. One starts at a name with `=` after it, or at one of a few keywords.
pub fn items(text: &[u8]) -> Result<Vec<Item>> {
    let mut at = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    if text[at..].starts_with(b"#!") {
        at = line_end(text, at);
    }
    at = skip_trivia(text, at);
    let mut items = vec![Item { kind: ItemKind::Directive, span: at..text.len(), name_at: at }];
    // Whether the item has yet to reach its `global`, its `type` or its function's name.
    let mut is_in_prefix = false;
    while at < text.len() {
        let end = match text[at] {
            b'(' | b'[' | b'{' => group_end(text, at)?,
            b'"' => string_end(text, at).ok_or_else(|| never_closed(text, at))?,
            b'/' if byte_at(text, at + 1) == b'*' => return Err(never_closed(text, at)),
            b'!' if byte_at(text, at + 1) != b'"' => metadata_name_end(text, at + 1),
            _ => token_at(text, at).end,
        };
        let (token, following) = (&text[at..end], skip_trivia(text, end));
        let last = items.last_mut().expect("there is always a first item");
        let kind = match (token, byte_at(text, following)) {
            ([b'%', ..], b'=') => Some(ItemKind::Type),
            ([b'$', ..], b'=') => Some(ItemKind::Comdat),
            ([b'@', ..], b'=') => Some(ItemKind::Symbol),
            ([b'!', b'0'..=b'9', ..], b'=') => Some(ItemKind::Node),
            ([b'!', ..], b'=') => Some(ItemKind::NamedMetadata),
            ([b'^', ..], b'=') | (b"uselistorder" | b"uselistorder_bb", _) => Some(ItemKind::Ignored),
            (b"declare", _) => Some(ItemKind::Declare),
            (b"define", _) => Some(ItemKind::Define),
            (b"attributes", _) => Some(ItemKind::Attributes),
            (b"target", b'(') | (_, b':') => None,
            (b"target" | b"source_filename" | b"module" | b"deplibs", _) => Some(ItemKind::Directive),
            ([b'@', ..], _) if is_in_prefix && last.kind != ItemKind::Symbol => {
                (last.name_at, is_in_prefix) = (at, false);
                None
            }
            (b"global" | b"constant" | b"alias" | b"ifunc" | b"type", _) if is_in_prefix => {
                // An old alias has its linkage after this word.
                is_in_prefix = token == b"alias" && Linkage::from_keyword(&text[token_at(text, following)]).is_some();
                None
            }
            ([b'a'..=b'z', ..], _) if !is_in_prefix => old::nameless_item(token),
            _ => None,
        };
        if let Some(kind) = kind {
            last.span.end = at;
            is_in_prefix = matches!(token, [b'%' | b'@', ..] | b"declare" | b"define") || old::starts_linkage(token);
            items.push(Item { kind, span: at..text.len(), name_at: at });
        }
        at = following;
    }
    Ok(items)
}

/// The end of the group whose opening bracket is at `start`. Only brackets of the same kind are counted.
pub fn group_end(text: &[u8], start: usize) -> Result<usize> {
    let open = byte_at(text, start);
    let close = if open == b'(' { b')' } else { open.wrapping_add(2) };
    let (mut at, mut depth) = (start + 1, 1usize);
    let is_wanted =
        |byte: u8| [open, close, b'"', b';', b'/'].iter().fold(false, |found, &other| found | (byte == other));
    while depth > 0 {
        at = find(text, at, is_wanted).ok_or_else(|| never_closed(text, start))?;
        at = match text[at] {
            b'"' => string_end(text, at).ok_or_else(|| never_closed(text, at))?,
            b';' | b'/' if byte_at(text, at + 1) == b'*' || text[at] == b';' => {
                comment_end(text, at).ok_or_else(|| never_closed(text, at))?
            }
            found => {
                depth = depth + usize::from(found == open) - usize::from(found == close);
                at + 1
            }
        };
    }
    Ok(at)
}

#[cold]
fn never_closed(text: &[u8], at: usize) -> Fault {
    let what = match byte_at(text, at) {
        b'"' => "string".into(),
        b'/' => "comment".into(),
        bracket => format!("`{}`", char::from(bracket)),
    };
    Diagnostic::at(at..at + 1, format!("this {what} is never closed")).into()
}
