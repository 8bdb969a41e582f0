//! Pointers, and the ways to derive one that hide from the compiler where it points.

use super::Generator;
use super::model::{Action, Address, RUNS, Span};

#[derive(Clone)]
pub struct Pointer {
    pub name: String,
    /// How many bytes may be accessed through it.
    pub room: u32,
    pub align: u32,
    pub at: [Address; RUNS],
}

impl Pointer {
    pub fn span(&self, run: usize) -> Span {
        self.at[run].span(self.room)
    }

    pub fn align_at(&self, offset: u32) -> u32 {
        1 << (self.align | offset).trailing_zeros()
    }

    /// Whether it points elsewhere in each round of a loop.
    pub fn moves(&self) -> bool {
        self.at.iter().any(|address| address.stride.is_some())
    }
}

impl Generator {
    /// A pointer in scope that has room for `size` bytes.
    pub(super) fn pointer(&mut self, size: u32) -> Option<Pointer> {
        let count = self.body.scope.pointers.iter().filter(|pointer| pointer.room >= size).count();
        if count == 0 {
            return None;
        }
        let index = self.recent(count);
        let pointer = self.body.scope.pointers.iter().filter(|pointer| pointer.room >= size).nth(index)?.clone();
        self.body.effects.names_global |= pointer.name.starts_with('@');
        Some(pointer)
    }

    /// One that stays where it is, and whose object is alive, so that it may be stored or passed on.
    pub(super) fn steady_pointer(&mut self, size: u32) -> Option<Pointer> {
        let pointer = self.pointer(size)?;
        if pointer.moves() || !self.model.attempt(|run| Action::Reach(pointer.span(run))) {
            return None;
        }
        Some(pointer)
    }

    /// An offset at which `size` bytes fit. Most are aligned, and many are zero.
    pub(super) fn offset_in(&mut self, pointer: &Pointer, size: u32) -> u32 {
        if self.one_in(2) {
            return 0;
        }
        let step = if self.one_in(12) { 1 } else { size.next_power_of_two().min(8) };
        self.rng.u32(..=pointer.room - size) / step * step
    }

    /// The `size` bytes at an offset, as a pointer of their own.
    pub(super) fn part_of(&mut self, whole: &Pointer, offset: u32, size: u32) -> Pointer {
        let (flags, base) = (self.pick(&["", "inbounds ", "inbounds nuw "]), &whole.name);
        let name = match self.rng.u32(..4) {
            _ if offset == 0 => base.clone(),
            0 if offset.is_multiple_of(4) => {
                self.define(format_args!("getelementptr {flags}i32, ptr {base}, i32 {}", offset / 4))
            }
            1 => self.define(format_args!("getelementptr {flags}{{ [{offset} x i8], i8 }}, ptr {base}, i32 0, i32 1")),
            _ => self.define(format_args!("getelementptr {flags}i8, ptr {base}, i64 {offset}")),
        };
        Pointer { name, room: size, align: whole.align_at(offset), at: whole.at.map(|address| address.plus(offset)) }
    }

    pub(super) fn derive_pointer(&mut self) -> bool {
        let Some(base) = self.steady_pointer(8) else { return false };
        let derived = if self.one_in(2) {
            self.element_of(&base)
        } else {
            let Some(other) = self.steady_pointer(8) else { return false };
            self.either(&base, &other)
        };
        self.body.scope.pointers.push(derived);
        true
    }

    /// The same address, as one that seems to move with a loop's counter.
    pub(super) fn disguised(&mut self, pointer: &Pointer, counter: &str) -> Pointer {
        let is_late = self.define(format_args!("icmp ugt {counter}, 1000"));
        let zero = self.define(format_args!("zext i1 {is_late} to i32"));
        let name = self.define(format_args!("getelementptr i8, ptr {}, i32 {zero}", pointer.name));
        Pointer { name, ..pointer.clone() }
    }

    /// Indexes an array by a number that only the generator knows.
    fn element_of(&mut self, array: &Pointer) -> Pointer {
        let stride = self.pick(&[4, 8]);
        let last = self.rng.u32(..=(array.room / stride - 1).min(3));
        let indices = [(); RUNS].map(|()| self.rng.u32(..=last));
        let index = self.number(indices);
        Pointer {
            name: self.define(format_args!("getelementptr inbounds [{stride} x i8], ptr {}, i32 {index}", array.name)),
            room: array.room - last * stride,
            align: array.align_at(stride),
            at: std::array::from_fn(|run| array.at[run].plus(indices[run] * stride)),
        }
    }

    /// One of two pointers, by a `select` or a phi.
    fn either(&mut self, first: &Pointer, second: &Pointer) -> Pointer {
        let runs = self.any_runs();
        let condition = self.condition(runs);
        let name = if self.one_in(2) {
            self.define(format_args!("select i1 {condition}, ptr {}, ptr {}", first.name, second.name))
        } else {
            let (source, [arm, join]) = (self.body.label.clone(), ["arm", "join"].map(|stem| self.fresh(stem)));
            self.line(format_args!("br i1 {condition}, label %{arm}, label %{join}"));
            self.start_block(&arm);
            self.line(format_args!("br label %{join}"));
            self.start_block(&join);
            self.define(format_args!("phi ptr [ {}, %{arm} ], [ {}, %{source} ]", first.name, second.name))
        };
        let at = std::array::from_fn(|run| if runs.contains(run) { first.at[run] } else { second.at[run] });
        Pointer { name, room: first.room.min(second.room), align: first.align.min(second.align), at }
    }
}
