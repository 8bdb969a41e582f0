//! Tail merging: where blocks end with the same instructions and go to the same place, those become a block of their own.
//!
//! It trades jumps for size, so it is only for small code. Needs allocated registers, and no empty blocks. Linear, as a
//! block is compared with only a few others.

use ir::Id;
use rustc_hash::FxHashMap;

use crate::mir::{Block, Exit, Inst, Label, Mir, span};

/// What is left of blocks that share a tail may share another, and so on, this many times.
const MAX_ROUNDS: usize = 4;
const MAX_SIBLINGS: usize = 48;
/// A shorter tail is no larger than the jump to it, unless it calls or returns.
const MIN_INSTS: usize = 2;

/// Tells whether it merged any. `may_merge` is asked of each instruction, and `may_start_block` of a whole tail.
pub fn merge_tails<Op: PartialEq>(
    mir: &mut Mir<Op>,
    may_merge: impl Fn(&Inst<Op>) -> bool,
    may_start_block: impl Fn(&[Inst<Op>]) -> bool,
) -> bool {
    let first_new = mir.blocks.len();
    let shared_len = |mir: &Mir<Op>, own: Label, other: Label| {
        let insts = mir.insts_of(own);
        let pairs = insts.iter().rev().zip(mir.insts_of(other).iter().rev());
        let same = pairs.take_while(|&(a, b)| mir.are_same(a, b) && may_merge(a) && may_merge(b)).count();
        let tail = (insts.len() - same..insts.len()).map(|start| &insts[start..]).find(|tail| may_start_block(tail))?;
        (tail.len() >= MIN_INSTS || tail[0].implicit.is_some()).then_some(tail.len())
    };
    for _ in 0..MAX_ROUNDS {
        let (mut by_target, mut has_merged) = (FxHashMap::<Option<Label>, Vec<Label>>::default(), false);
        let mut added = Vec::new();
        for position in 0..mir.order.len() {
            let label = mir.order[position];
            let siblings = match mir.blocks[label].exit {
                Exit::Jump(target) => by_target.entry(Some(target)).or_default(),
                Exit::None => by_target.entry(None).or_default(),
                _ => continue,
            };
            let recent = siblings.iter_mut().rev().take(MAX_SIBLINGS);
            let matches = recent.filter_map(|other| Some((shared_len(mir, label, *other)?, other)));
            let Some((len, other)) = matches.max_by_key(|&(len, _)| len) else {
                siblings.push(label);
                continue;
            };
            if other.index() < first_new || mir.insts_of(*other).len() > len {
                *other = split_off(mir, *other, len);
                added.push((position as u32, *other));
            }
            give_way(mir, label, *other);
            has_merged = true;
        }
        mir.insert_blocks(added);
        if !has_merged {
            break;
        }
    }
    mir.blocks.len() > first_new
}

fn split_off<Op>(mir: &mut Mir<Op>, label: Label, len: usize) -> Label {
    let Block { insts, exit, frequency, .. } = &mir.blocks[label];
    let insts = insts.end - len as u32..insts.end;
    let tail = mir.blocks.add(Block { insts, exit: exit.clone(), frequency: *frequency, ..Block::default() });
    end_with_jump(mir, label, tail);
    tail
}

fn give_way<Op>(mir: &mut Mir<Op>, label: Label, tail: Label) {
    // It now stands for two places in the source, and for two values.
    for (kept, gone) in span(&mir.blocks[tail].insts).rev().zip(span(&mir.blocks[label].insts).rev()) {
        let origin = mir.insts[gone].origin;
        mir.insts[kept].origin.take_if(|own| Some(*own) != origin);
        mir.insts[kept].tag = 0;
    }
    mir.blocks[tail].frequency += mir.blocks[label].frequency;
    end_with_jump(mir, label, tail);
}

fn end_with_jump<Op>(mir: &mut Mir<Op>, label: Label, tail: Label) {
    mir.blocks[label].insts.end -= mir.insts_of(tail).len() as u32;
    mir.blocks[label].exit = Exit::Jump(tail);
}
