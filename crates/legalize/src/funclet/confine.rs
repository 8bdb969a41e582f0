//! Keeps each value to the part of its function that runs without the runtime's coming between.

use ir::flow::Cfg;
use ir::{BlockId, Function, IdVec, Module, Op, demote};
use rustc_hash::FxHashSet;

/// After so many rounds, every loop is taken to have a funclet in it.
const MOST_ROUNDS: usize = 8;

/// Leaves no value in a register where the runtime has run since it was computed.
pub fn confine_values(module: &Module, f: &mut Function) {
    let regions = regions(f);
    demote::values(module, f, |definition, user| regions[definition] != regions[user]);
}

/// For each block, the first of its *region*. Control only comes from the runtime at the start of a region, so a value keeps
/// its register throughout the one that it is defined in.
fn regions(f: &Function) -> IdVec<BlockId, Option<BlockId>> {
    let mut cfg = Cfg::default();
    cfg.compute(f);
    let (mut regions, mut starts) = (IdVec::default(), FxHashSet::default());
    for &block in cfg.rpo() {
        let is_resumed =
            cfg.predecessors(block).iter().any(|&from| f.last(from).is_some_and(|exit| f[exit].op == Op::CatchRet));
        if is_resumed || f.funclet_pad(block).is_some() {
            starts.insert(block);
        }
    }
    for round in 1.. {
        regions.reset(f.block_capacity(), None);
        for &block in cfg.rpo() {
            let mut earlier = cfg.predecessors(block).iter().filter_map(|&from| regions[from]);
            let common = earlier.next().filter(|&first| earlier.all(|other| other == first));
            regions[block] = Some(if starts.contains(&block) { block } else { common.unwrap_or(block) });
        }
        // That has left out the edges which go back.
        let mut is_settled = true;
        for &block in cfg.rpo().iter().filter(|&&block| regions[block] != Some(block)) {
            let is_back = |from| cfg.is_reachable(from) && cfg.rpo_index(from) >= cfg.rpo_index(block);
            let disagrees =
                |&from: &BlockId| is_back(from) && (round >= MOST_ROUNDS || regions[from] != regions[block]);
            if cfg.predecessors(block).iter().any(disagrees) {
                starts.insert(block);
                is_settled = false;
            }
        }
        if is_settled {
            break;
        }
    }
    regions
}
