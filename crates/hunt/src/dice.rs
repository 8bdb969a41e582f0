//! Random choices. They need no `&mut`, so that one can be an argument of a method that writes code.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use fastrand::Rng;

pub struct Dice(RefCell<Rng>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(RefCell::new(Rng::with_seed(seed)))
    }

    pub fn fork(&self) -> Self {
        Self(RefCell::new(self.0.borrow_mut().fork()))
    }

    pub fn below(&self, count: usize) -> usize {
        self.0.borrow_mut().usize(..count)
    }

    pub fn between(&self, range: RangeInclusive<i128>) -> i128 {
        self.0.borrow_mut().i128(range)
    }

    pub fn percent(&self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn weighted<T: Clone>(&self, choices: &[(usize, T)]) -> T {
        let mut roll = self.below(choices.iter().map(|(weight, _)| weight).sum());
        for (weight, choice) in choices {
            if roll < *weight {
                return choice.clone();
            }
            roll -= weight;
        }
        unreachable!("the roll is below the sum of the weights")
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        self.0.borrow_mut().shuffle(items);
    }

    /// An integer of this width, often a small one or one at an end of a range.
    pub fn integer(&self, bits: u32) -> i128 {
        let max = i128::MAX >> (128 - bits);
        match self.below(10) {
            0 => self.pick(&[0, -1, max, -max - 1]),
            1..=3 => self.between(-max.min(4)..=max.min(20)),
            _ => self.between(-max - 1..=max),
        }
    }
}
