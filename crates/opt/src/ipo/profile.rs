//! Turns the counts of a profile into marks that outlive inlining: `hot` and `cold` on calls, and `cold` on a function
//! that never ran. The inliner and the back end go by those, and by the branch weights themselves.
//!
//! Needs the order of the blocks, and keeps every analysis. Linear.

use ir::attribute::AttrSlot;
use ir::metadata::Node;
use ir::{AttrKind, Attribute, BlockId, IdVec, MdId, MdKind, Module};

use crate::Editor;

/// The hot blocks are the fewest that hold this many millionths of all the counts.
const HOT_SHARE: u64 = 990_000;

#[derive(Default)]
pub struct ApplyProfile {
    counts: IdVec<BlockId, u64>,
}

pub fn has_profile(module: &Module) -> bool {
    module.metadata.module_flag("ProfileSummary").is_some()
}

impl ApplyProfile {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let (Some(entries), Some(hot)) = (entry_count(ed), least_hot_count(ed.module)) else { return };
        if !ed.spend_fuel() {
            return;
        }
        self.count_blocks(ed, entries);
        // A function that `longjmp` or a thread's end has left may be counted less often than its blocks.
        if self.counts.iter().all(|&count| count == 0) {
            return mark_never_run(ed);
        }
        for call in ed.find_all(|op| op.call().is_some()) {
            let mark = match self.counts[ed.block(call)] {
                _ if ed.intrinsic(call).is_some() => continue,
                0 => AttrKind::Cold,
                count if count >= hot => AttrKind::Hot,
                _ => continue,
            };
            ed.add_call_attribute(call, AttrSlot::Function, Attribute::Enum(mark));
        }
    }

    /// Weights are counts plus one, so a block that has them tells its own count. Any other has what flows into it.
    fn count_blocks(&mut self, ed: &mut Editor<'_>, entries: u64) {
        self.counts.reset(ed.block_capacity(), 0);
        self.counts[ed.entry()] = entries;
        for &block in ed.cfg().rpo() {
            let taken = |weight: &u32| u64::from(weight.saturating_sub(1));
            let weights = ed.edge_weights(ed.terminator(block));
            if let Some(weights) = &weights {
                self.counts[block] = weights.iter().map(taken).sum();
            }
            let own = self.counts[block];
            for (edge, next) in ed.successors(block).enumerate() {
                let flow = weights.as_ref().map_or(own, |weights| taken(&weights[edge]));
                self.counts[next] = self.counts[next].saturating_add(flow);
            }
        }
    }
}

fn mark_never_run(ed: &mut Editor<'_>) {
    let attrs = &ed.module.attrs;
    if !attrs.function(ed.own_attrs()).has(AttrKind::Hot) {
        ed.set_own_attrs(
            attrs.edit(ed.own_attrs(), AttrSlot::Function, |set| set.insert(Attribute::Enum(AttrKind::Cold))),
        );
    }
}

fn number(module: &Module, node: &Node, index: usize) -> Option<u64> {
    module.as_u64(module.metadata.value(node.operand(index)?)?)
}

/// The node, if its first operand is this name.
fn named<'m>(module: &'m Module, id: MdId, name: &str) -> Option<&'m Node> {
    let node = module.metadata.node(id)?;
    (module.metadata.string(node.operand(0)?)? == name).then_some(node)
}

fn entry_count(ed: &Editor<'_>) -> Option<u64> {
    let node = ed.own_attachment(ed.module, MdKind::PROF)?;
    number(ed.module, named(ed.module, node, "function_entry_count")?, 1)
}

fn least_hot_count(module: &Module) -> Option<u64> {
    let metadata = &module.metadata;
    let summary = metadata.node(metadata.module_flag("ProfileSummary")?)?;
    let detail = summary.references().find_map(|id| named(module, id, "DetailedSummary"))?;
    // Each row has a share, and the least count among the blocks that make it up.
    let mut rows = metadata.node(detail.operand(1)?)?.references().filter_map(|id| metadata.node(id));
    number(module, rows.find(|row| number(module, row, 0) >= Some(HOT_SHARE))?, 1)
}
