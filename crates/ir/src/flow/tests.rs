//! Compares the analyses with their definitions, on seeded random graphs.

use super::*;
use crate::{BlockId, Flags, Function, Op, Type, Value};

fn random_graph(random: &mut fastrand::Rng) -> Function {
    let mut f = Function::default();
    let blocks: Vec<_> = (0..random.usize(2..14)).map(|_| f.append_block()).collect();
    for &block in &blocks {
        let mut operands = vec![Value::NULL];
        operands.extend((0..random.usize(1..4)).map(|_| Value::from(blocks[random.usize(1..blocks.len())])));
        f.append(block, Op::IndirectBr, Flags::empty(), Type::VOID, &operands);
    }
    f
}

fn reaches(f: &Function, from: BlockId, to: BlockId, avoiding: BlockId) -> bool {
    let (mut seen, mut stack) = (vec![avoiding], vec![from]);
    while let Some(block) = stack.pop() {
        if !seen.contains(&block) {
            seen.push(block);
            stack.extend(f.successors(block));
        }
    }
    seen[1..].contains(&to)
}

#[test]
fn dominators_and_loops_meet_their_definitions() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut cfg, mut tree, mut forest) = (Cfg::default(), DomTree::default(), LoopForest::default());
    for _ in 0..1000 {
        let f = random_graph(&mut random);
        cfg.compute(&f);
        tree.compute(&cfg, f.block_capacity());
        forest.compute(&cfg, &tree, f.block_capacity());
        for &a in cfg.rpo() {
            assert!(tree.children(a).all(|child| tree.idom(child) == Some(a)));
            let latches = cfg.predecessors(a).iter().filter(|&&p| cfg.is_reachable(p) && tree.dominates(a, p));
            let headed = forest.innermost(a).filter(|&id| forest.loops[id].header == a);
            assert_eq!(headed.is_some(), latches.clone().count() > 0);
            for &b in cfg.rpo() {
                assert_eq!(tree.dominates(a, b), !reaches(&f, f.entry(), b, a));
                if let Some(id) = headed {
                    let inside = a == b || latches.clone().any(|&latch| reaches(&f, b, latch, a));
                    assert_eq!((forest.contains(id, b), forest.blocks(id).contains(&b)), (inside, inside));
                }
            }
        }
    }
}
