//! Code that does the same to neighbouring elements, and so could be packed into vectors or into wider integers.
//!
//! In a loop, each iteration has a group of elements, which makes the accesses interleaved.

use super::Kernel;
use super::address::Address;
use super::array::Role;
use super::function::{Type, Value};
use super::statement::Statement;

const STATEMENTS: [(usize, Statement); 4] =
    [(10, Kernel::packed_stores), (3, Kernel::chain), (3, Kernel::assemble_word), (3, Kernel::split_word)];

/// An expression for each lane.
enum Tree {
    /// The first element of a group, and which element each lane loads.
    Load(Address, Vec<i128>),
    Values(Vec<Value>),
    /// The operations of the even and the odd lanes.
    Binary([&'static str; 2], Box<[Tree; 2]>),
    /// Whether it is signed, and the width of the result.
    Resize(bool, u32, Box<Tree>),
}

impl Kernel {
    pub(super) fn straight_line(&mut self) {
        self.dice.weighted(&STATEMENTS)(self);
    }

    fn any_lane_count(&self) -> usize {
        if self.loops.is_empty() {
            return self.dice.pick(&[2, 3, 4, 4, 4, 5, 6, 8, 8, 12, 16]);
        }
        self.dice.pick(&[2, 2, 2, 3, 3, 4, 4, 8])
    }

    /// Which element of a group each lane has: most often its own.
    fn any_order(&self, lanes: usize) -> Vec<i128> {
        let mut order: Vec<i128> = (0..lanes as i128).collect();
        match self.dice.below(20) {
            0 | 1 => order.reverse(),
            2 | 3 => self.dice.shuffle(&mut order),
            4 => order.fill(self.dice.below(lanes) as i128),
            5 => order[lanes - 1] = 0,
            6 => order.iter_mut().for_each(|element| *element &= !1),
            _ => {}
        }
        order
    }

    fn loads(&mut self, ty: Type, role: Role, lanes: usize) -> Tree {
        let array = self.array(ty, role);
        Tree::Load(self.group(array, lanes as i128), self.any_order(lanes))
    }

    fn tree(&mut self, ty: Type, lanes: usize, depth: u32) -> Tree {
        if depth == 0 {
            return self.loads(ty, if ty.is_float() { Role::Source } else { Role::Work }, lanes);
        }
        if !ty.is_float() && self.dice.percent(15) {
            let source = self.tree(Type::Int(self.dice.pick(&[8, 16, 32])), lanes, depth - 1);
            return Tree::Resize(self.dice.percent(50), ty.bits(), Box::new(source));
        }
        let left = self.tree(ty, lanes, depth - 1);
        if !ty.is_float() && self.dice.percent(15) {
            let amounts = (0..lanes).map(|_| ty.constant(self.dice.between(0..=7))).collect();
            return Tree::Binary(
                [self.dice.pick(&["shl", "lshr", "ashr"]); 2],
                Box::new([left, Tree::Values(amounts)]),
            );
        }
        let right = match self.dice.below(10) {
            0 | 1 => Tree::Values(vec![self.invariant(ty); lanes]),
            2 => Tree::Values((0..lanes).map(|_| ty.constant(self.dice.between(-3..=9))).collect()),
            3 => Tree::Values((0..lanes).map(|_| self.invariant(ty)).collect()),
            _ => self.tree(ty, lanes, self.dice.pick(&[0, depth - 1])),
        };
        let ops = match ty.is_float() {
            true if self.dice.percent(20) => self.dice.pick(&[["fadd", "fsub"], ["fsub", "fadd"]]),
            true => [self.dice.pick(&["fadd", "fsub", "fmul"]); 2],
            false if self.dice.percent(20) => self.dice.pick(&[["add", "sub"], ["sub", "add"], ["xor", "add"]]),
            false => [self.dice.pick(&["add", "add", "sub", "mul", "and", "or", "xor"]); 2],
        };
        Tree::Binary(ops, Box::new([left, right]))
    }

    fn lane(&mut self, tree: &Tree, lane: usize) -> Value {
        match tree {
            Tree::Load(first, order) => {
                let address = self.neighbour(first, order[lane]);
                self.load(&address)
            }
            Tree::Values(values) => values[lane].clone(),
            Tree::Resize(is_signed, bits, source) => {
                let source = self.lane(source, lane);
                self.f.resize(&source, *bits, *is_signed)
            }
            Tree::Binary(ops, operands) => {
                let (op, left, right) = (ops[lane % 2], self.lane(&operands[0], lane), self.lane(&operands[1], lane));
                let is_shift = matches!(op, "shl" | "lshr" | "ashr");
                let may_swap = !is_shift && (!op.ends_with("sub") || !self.is_plain);
                let (left, right) = if may_swap && self.dice.percent(15) { (right, left) } else { (left, right) };
                let result = self.f.binary(op, &left, &right);
                if self.loops.is_empty() && self.dice.percent(3) {
                    self.report(&result);
                }
                result
            }
        }
    }

    /// Now and then, an access that may alias those around it.
    fn interrupt(&mut self, ty: Type, lanes: usize) {
        if self.is_plain || self.dice.below(2 * lanes) > 0 {
            return;
        }
        let array = self.array(ty, Role::Work);
        let address = self.neighbour(&self.base(array), self.dice.below(lanes) as i128);
        if self.dice.percent(60) {
            let value = self.invariant(ty);
            self.store(&value, &address);
        } else {
            let value = self.load(&address);
            self.report(&value);
        }
    }

    fn arithmetic_type(&self) -> Type {
        if self.element.is_float() { self.element } else { self.any_integer() }
    }

    pub(super) fn packed_stores(&mut self) {
        let (ty, lanes) = (self.arithmetic_type(), self.any_lane_count());
        let mut tree = self.tree(ty, lanes, self.dice.pick(&[0, 1, 1, 2]).min(if lanes > 4 { 1 } else { 2 }));
        if ty.is_float() && self.dice.percent(50) {
            tree = Tree::Binary(["fadd"; 2], Box::new([self.loads(ty, Role::Work, lanes), tree]));
        }
        // In a loop, the lanes may also be summed up, like the colours of a pixel.
        if !self.loops.is_empty() && !ty.is_float() && self.dice.percent(25) {
            let sum = self.fold_lanes("add", &tree, lanes - self.dice.pick(&[0, 0, 1]));
            return self.store_somewhere(&sum);
        }
        let array = self.array(ty, Role::Work);
        let first = self.group(array, lanes as i128);
        let mut order: Vec<usize> = (0..lanes).collect();
        if self.dice.percent(20) {
            self.dice.shuffle(&mut order);
        }
        if self.dice.percent(12) {
            order.pop();
        }
        // If all loads come first, the arrays may overlap and the lanes are still independent.
        let batch = self.dice.pick(&[1, lanes, lanes]);
        for batch in order.chunks(batch) {
            let values: Vec<_> = batch.iter().map(|&lane| self.lane(&tree, lane)).collect();
            for (&lane, value) in batch.iter().zip(values) {
                self.interrupt(ty, lanes);
                let address = self.neighbour(&first, lane as i128);
                self.store(&value, &address);
            }
        }
    }

    fn fold_lanes(&mut self, op: &str, tree: &Tree, lanes: usize) -> Value {
        let mut total = self.lane(tree, 0);
        for lane in 1..lanes {
            self.interrupt(total.ty, lanes);
            let term = self.lane(tree, lane);
            let is_extreme = op.ends_with("min") || op.ends_with("max");
            total = if is_extreme { self.extreme(op, &total, &term) } else { self.f.binary(op, &total, &term) };
        }
        total
    }

    /// One operation that joins all lanes.
    fn chain(&mut self) {
        let (ty, lanes) = (self.arithmetic_type(), self.dice.pick(&[4, 4, 7, 8, 8, 9, 16]));
        if ty.is_float() && self.dice.percent(70) {
            let tree = self.loads(ty, Role::Whole, lanes);
            let sum = self.fold_lanes(self.dice.pick(&["fadd fast", "fadd reassoc nsz"]), &tree, lanes);
            let whole = self.f.cast("fptosi", &sum, Type::Int(32));
            return self.report(&whole);
        }
        let tree = self.tree(ty, lanes, self.dice.pick(&[0, 1]));
        let op = if ty.is_float() { "fadd" } else { self.dice.pick(&["add", "add", "xor", "or", "smin", "umax"]) };
        let total = self.fold_lanes(op, &tree, lanes);
        self.report(&total);
    }

    /// An accumulator for each lane.
    pub(super) fn parallel_sums(&mut self) {
        let (ty, lanes) = (self.arithmetic_type(), self.dice.pick(&[2, 3, 4, 4, 8]));
        let tree = self.tree(ty, lanes, self.dice.pick(&[0, 1]));
        let op = if ty.is_float() { "fadd" } else { self.dice.pick(&["add", "add", "xor"]) };
        for lane in 0..lanes {
            let variable = self.f.declare(ty.constant(lane as i128), false);
            let term = self.lane(&tree, lane);
            let sum = self.f.binary(op, &self.f.get(variable), &term);
            self.f.set(variable, &sum);
        }
    }

    /// Each lane stores what the iteration before has computed, and computes anew before the stores or after them.
    pub(super) fn pipelined_lanes(&mut self) {
        let (ty, lanes) = (Type::Int(self.dice.pick(&[32, 64])), self.dice.pick(&[2, 4, 4]));
        let (tree, array) = (self.tree(ty, lanes, self.dice.pick(&[0, 0, 1])), self.array(ty, Role::Work));
        let first = self.group(array, lanes as i128);
        let variables: Vec<_> = (0..lanes).map(|lane| self.f.declare(ty.constant(lane as i128), false)).collect();
        let old: Vec<_> = variables.iter().map(|&it| self.f.binary("xor", &self.f.get(it), &ty.constant(5))).collect();
        let early = self.dice.below(lanes + 1);
        let mut new: Vec<_> = (0..early).map(|lane| self.lane(&tree, lane)).collect();
        for (lane, value) in old.iter().enumerate() {
            let address = self.neighbour(&first, lane as i128);
            self.store(value, &address);
        }
        new.extend((early..lanes).map(|lane| self.lane(&tree, lane)));
        if self.dice.percent(30) {
            new[0] = old[1..].iter().fold(old[0].clone(), |total, term| self.f.binary("add", &total, term));
        }
        for (&variable, value) in variables.iter().zip(&new) {
            self.f.set(variable, value);
        }
    }

    /// The types of a word and of its pieces, and for each piece its index in memory and its shift in the word.
    fn pieces(&self) -> (Type, Type, Vec<(i128, i128)>) {
        let (word, piece) = self.dice.pick(&[(16, 8), (32, 8), (32, 8), (64, 8), (32, 16), (64, 16), (64, 32)]);
        let mut shifts: Vec<i128> = (0..word).step_by(piece as usize).map(i128::from).collect();
        match self.dice.below(10) {
            0..4 => shifts.reverse(),
            4 => self.dice.shuffle(&mut shifts),
            _ => {}
        }
        let mut pieces: Vec<_> = (0..).zip(shifts).collect();
        if self.dice.percent(30) {
            self.dice.shuffle(&mut pieces);
        }
        if self.dice.percent(15) {
            pieces.pop();
        }
        (Type::Int(word), Type::Int(piece), pieces)
    }

    pub(super) fn assemble_word(&mut self) {
        let (word, piece, pieces) = self.pieces();
        let (array, op) = (self.array(piece, Role::Work), self.dice.pick(&["or", "or", "add", "xor"]));
        let first = self.group(array, word.bytes() / piece.bytes());
        let mut whole = word.constant(0);
        for &(index, shift) in &pieces {
            self.interrupt(piece, pieces.len());
            let address = self.neighbour(&first, index);
            let narrow = self.load(&address);
            let wide = self.f.resize(&narrow, word.bits(), self.dice.percent(3));
            let shifted = self.f.binary("shl", &wide, &word.constant(shift));
            whole = self.f.binary(op, &whole, &shifted);
        }
        self.store_somewhere(&whole);
    }

    pub(super) fn split_word(&mut self) {
        let (word, piece, pieces) = self.pieces();
        let whole = if self.dice.percent(30) { self.invariant(word) } else { self.leaf(word) };
        let array = self.array(piece, Role::Work);
        let first = self.group(array, word.bytes() / piece.bytes());
        for &(index, shift) in &pieces {
            self.interrupt(piece, pieces.len());
            let shifted = self.f.binary(self.dice.pick(&["lshr", "lshr", "ashr"]), &whole, &word.constant(shift));
            let (narrow, address) = (self.f.resize(&shifted, piece.bits(), false), self.neighbour(&first, index));
            self.store(&narrow, &address);
        }
    }
}
