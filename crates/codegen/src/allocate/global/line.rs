//! The function as a line of points, with its edges and loops.
//!
//! Each block has a *step* for its start, so that none is empty, and then one for each instruction. A step has two points:
//! its instruction reads at the first, and writes at the second. Blocks go by their position in the order here.

use std::ops::Range;

use ir::IdVec;

use crate::mir::{Label, Mir, span};
use crate::segments::Segment;

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub frequency: f32,
}

/// An edge, as its target sees it.
#[derive(Clone, Copy, Default)]
pub struct Arrival {
    pub number: u32,
    pub from: u32,
    /// Its share of all that enters the target.
    pub share: f32,
}

#[derive(Clone, Default)]
pub struct Stretch {
    pub points: Segment,
    pub frequency: f32,
    /// The sum over the edges that enter it.
    inflow: f32,
    /// Its part of [`Line::edges`], and of the edges sorted by target.
    pub edges_out: Range<u32>,
    edges_in: Range<u32>,
    /// The first and the last block of the innermost loop around it.
    pub innermost: Option<(u32, u32)>,
}

#[derive(Default)]
pub struct Line {
    pub blocks: Vec<Stretch>,
    pub edges: Vec<Edge>,
    by_target: Vec<Arrival>,
    block_of_step: Vec<u32>,
    positions: IdVec<Label, u32>,
}

impl Line {
    pub fn compute<Op>(&mut self, mir: &Mir<Op>) {
        self.positions.reset(mir.blocks.len(), 0);
        for (&label, position) in mir.order.iter().zip(0..) {
            self.positions[label] = position;
        }
        self.blocks.clear();
        self.edges.clear();
        self.block_of_step.clear();
        for (&label, from) in mir.order.iter().zip(0..) {
            let (start, first_edge) = (self.block_of_step.len(), self.edges.len() as u32);
            self.block_of_step.resize(start + 1 + mir.insts_of(label).len(), from);
            for (number, &to) in mir.successors(label).iter().enumerate() {
                self.edges.push(Edge { from, to: self.positions[to], frequency: mir.edge_frequency(label, number) });
            }
            self.blocks.push(Stretch {
                points: Segment { start: 2 * start as u32, end: 2 * self.block_of_step.len() as u32 },
                frequency: mir.blocks[label].frequency,
                edges_out: first_edge..self.edges.len() as u32,
                ..Stretch::default()
            });
        }
        self.sort_by_target();
        self.find_loops();
    }

    fn sort_by_target(&mut self) {
        for edge in &self.edges {
            self.blocks[edge.to as usize].edges_in.end += 1;
            self.blocks[edge.to as usize].inflow += edge.frequency;
        }
        let mut total = 0;
        for block in &mut self.blocks {
            total += std::mem::replace(&mut block.edges_in, total..total).end;
        }
        self.by_target.resize(self.edges.len(), Arrival::default());
        for (edge, number) in self.edges.iter().zip(0..) {
            let block = &mut self.blocks[edge.to as usize];
            let share = edge.frequency / block.inflow.max(f32::MIN_POSITIVE);
            self.by_target[block.edges_in.end as usize] = Arrival { number, from: edge.from, share };
            block.edges_in.end += 1;
        }
    }

    /// The order keeps each loop together, so a loop runs from the target of a backward edge to its source.
    fn find_loops(&mut self) {
        let mut open: Vec<(u32, u32)> = Vec::new();
        for block in 0..self.blocks.len() as u32 {
            while open.pop_if(|&mut (_, last)| last < block).is_some() {}
            if let Some(last) = self.edges_in(block).iter().map(|edge| edge.from).max().filter(|&last| last >= block) {
                open.push((block, open.last().map_or(last, |&(_, outer)| last.min(outer))));
            }
            self.blocks[block as usize].innermost = open.last().copied();
        }
    }

    pub fn points(&self) -> usize {
        2 * self.block_of_step.len()
    }

    #[inline]
    pub fn block(&self, block: u32) -> &Stretch {
        &self.blocks[block as usize]
    }

    #[inline]
    pub fn block_at(&self, point: u32) -> u32 {
        self.block_of_step[point as usize / 2]
    }

    #[inline]
    pub fn frequency_at(&self, point: u32) -> f32 {
        self.block(self.block_at(point)).frequency
    }

    /// The index of the instruction at a point.
    #[inline]
    pub fn inst_at(&self, point: u32) -> usize {
        (point / 2 - self.block_at(point) - 1) as usize
    }

    /// The blocks that a segment runs through.
    #[inline]
    pub fn blocks_of(&self, segment: Segment) -> Range<u32> {
        self.block_at(segment.start)..self.block_at(segment.end - 1) + 1
    }

    #[inline]
    pub fn edges_in(&self, block: u32) -> &[Arrival] {
        &self.by_target[span(&self.block(block).edges_in)]
    }

    /// Each edge with its number.
    #[inline]
    pub fn edges_out(&self, block: u32) -> impl ExactSizeIterator<Item = (u32, Edge)> {
        self.block(block).edges_out.clone().map(|number| (number, self.edges[number as usize]))
    }

    /// Each instruction's index, with the point at which it reads.
    #[inline]
    pub fn insts(&self) -> impl Iterator<Item = (usize, u32)> {
        self.blocks.iter().zip(1..).flat_map(|(block, starts)| {
            (block.points.start / 2 + 1..block.points.end / 2).map(move |step| ((step - starts) as usize, 2 * step))
        })
    }
}
