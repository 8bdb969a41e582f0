//! What the source asks for in `!llvm.loop`, and what `--explain` says of a loop.

use ir::metadata::{DebugLoc, Key, Md, Node};
use ir::{Function, InstId, MdId, MdKind, Module, Type};

use super::Loop;
use crate::{Editor, Pass};

const IS_VECTORIZED: &[u8] = b"llvm.loop.isvectorized";
const NO_PARTIAL_UNROLLING: &[u8] = b"llvm.loop.unroll.runtime.disable";
const IS_REST: &[u8] = b"coldcast.loop.rest";

#[derive(Clone, Copy, Default)]
pub struct Hints {
    pub vectorize: Option<bool>,
    pub lanes: Option<u32>,
    /// How many vectors an iteration works on side by side.
    pub interleave: Option<u32>,
    pub unroll: Unrolling,
    pub avoids_partial_unrolling: bool,
    /// The loop has been through a vectoriser: it is the result, or what is left over.
    pub is_vectorized: bool,
    pub is_rest: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Unrolling {
    #[default]
    Unsaid,
    Never,
    Wanted,
    Full,
    Times(u32),
}

impl Hints {
    /// The hints on the terminator of a latch.
    pub fn of(ed: &Editor<'_>, latch: InstId) -> Self {
        let (mut hints, metadata) = (Self::default(), &ed.module.metadata);
        for property in properties(ed, latch) {
            let Some(name) = property.operand(0).and_then(|name| metadata.string(name)) else { continue };
            let number = property.operand(1).and_then(|number| ed.module.as_u64(metadata.value(number)?));
            let count = number.and_then(|number| u32::try_from(number).ok()).filter(|&count| count > 0);
            match &**name {
                b"llvm.loop.vectorize.enable" => hints.vectorize = Some(count.is_some()),
                b"llvm.loop.vectorize.width" => hints.lanes = count,
                b"llvm.loop.interleave.count" => hints.interleave = count,
                b"llvm.loop.unroll.disable" => hints.unroll = Unrolling::Never,
                b"llvm.loop.unroll.enable" => hints.unroll = Unrolling::Wanted,
                b"llvm.loop.unroll.full" => hints.unroll = Unrolling::Full,
                b"llvm.loop.unroll.count" if count == Some(1) => hints.unroll = Unrolling::Never,
                b"llvm.loop.unroll.count" => hints.unroll = count.map_or(hints.unroll, Unrolling::Times),
                IS_VECTORIZED => hints.is_vectorized = count.is_some(),
                IS_REST => hints.is_rest = true,
                NO_PARTIAL_UNROLLING => hints.avoids_partial_unrolling = true,
                _ => {}
            }
        }
        hints
    }
}

/// The nodes that a loop's identity lists after itself.
fn properties<'m>(ed: &Editor<'m>, latch: InstId) -> impl Iterator<Item = &'m Node> + use<'m> {
    let metadata = &ed.module.metadata;
    let identity = ed.notes.attachment(latch, MdKind::LOOP).and_then(|id| metadata.node(id));
    identity.into_iter().flat_map(|node| node.references().skip(1)).filter_map(|id| metadata.node(id))
}

/// What a latch says of its loop, but for where that is in the source.
pub fn loop_properties<'m>(module: &'m Module, f: &Function, latch: InstId) -> impl Iterator<Item = MdId> + use<'m> {
    let metadata = &module.metadata;
    let identity = f.notes.attachment(latch, MdKind::LOOP).and_then(|id| metadata.node(id));
    let is_property = |&id: &MdId| metadata.node(id).is_some_and(|node| DebugLoc::from_node(node).is_none());
    identity.into_iter().flat_map(|node| node.references().skip(1)).filter(is_property)
}

/// For an instruction that has moved to another function, where the locations of its loop mean nothing.
#[inline]
pub fn drop_loop_locations(ed: &mut Editor<'_>, id: InstId) {
    if ed[id].op.is_terminator() && ed.notes.attachment(id, MdKind::LOOP).is_some() {
        attach_identity(ed, id, loop_properties(ed.module, ed, id));
    }
}

fn attach_identity(ed: &mut Editor<'_>, latch: InstId, properties: impl IntoIterator<Item = MdId>) {
    let metadata = &ed.module.metadata;
    let identity = metadata.reserve();
    let operands: Vec<_> = std::iter::once(identity).chain(properties).map(Some).collect();
    metadata.define(identity, Md::Node(Node { distinct: true, ..Node::tuple(operands) }));
    ed.notes_mut().attach(latch, MdKind::LOOP, identity);
}

/// What a pass has made of a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Vectorized,
    Unrolled,
    /// It does the few iterations that one of those leaves over.
    Rest,
}

/// Replaces a loop's hints, which have been obeyed, by ones that keep the same from being done to it again.
pub fn mark(ed: &mut Editor<'_>, latch: InstId, product: Product) {
    let metadata = &ed.module.metadata;
    let one = metadata.add(Md::Value(ed.module.int(Type::I32, 1)));
    let property = |name, rest: &[MdId]| {
        let operands: Vec<_> = [metadata.add_string(name)].iter().chain(rest).copied().map(Some).collect();
        metadata.add_node(Node::tuple(operands))
    };
    let mut properties = vec![property(NO_PARTIAL_UNROLLING, &[])];
    if product != Product::Unrolled {
        properties.push(property(IS_VECTORIZED, &[one]));
    }
    if product == Product::Rest {
        properties.push(property(IS_REST, &[]));
    }
    attach_identity(ed, latch, properties);
}

impl Loop<'_> {
    /// Adds a line about this loop to the explanation, if there is one.
    pub fn explain(self, ed: &mut Editor<'_>, pass: Pass, message: impl FnOnce() -> String) {
        if ed.is_explaining() {
            explain_at(ed, pass, self.location(ed), &message());
        }
    }

    /// Where the source says that the loop starts, or else where it tests.
    fn location(self, ed: &Editor<'_>) -> Option<DebugLoc> {
        let tests = self.latches(ed).into_iter().map(|latch| ed.terminator(latch));
        let stated = tests.clone().flat_map(|test| properties(ed, test)).filter_map(DebugLoc::from_node);
        let found = tests.chain(ed.insts(self.header)).filter_map(|id| ed.notes.debug_loc(id));
        stated.chain(found).find(|location| location.line != 0)
    }
}

/// Adds a line to the explanation: the pass, the function, the place in the source if that is known, and a message.
pub fn explain_at(ed: &mut Editor<'_>, pass: Pass, location: Option<DebugLoc>, message: &str) {
    ed.explain(|ed| {
        let place = location.and_then(|location| spell(ed.module, location)).unwrap_or_default();
        format!("{}: @{}: {place}{message}", pass.name(), ed.module.global(ed.id).name)
    });
}

fn spell(module: &Module, location: DebugLoc) -> Option<String> {
    let metadata = &module.metadata;
    let file = metadata.node(metadata.node(location.scope)?.field(Key::file).id()?)?;
    let name = metadata.string(file.field(Key::filename).id()?)?;
    Some(format!("{name}:{}:{}: ", location.line, location.column))
}
