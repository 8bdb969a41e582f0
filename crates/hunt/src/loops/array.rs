//! A kernel's arrays: the objects that they lie in, what those hold at first, and which of their bytes are needed.

use std::ops::Range;

use super::address::Address;
use super::function::{Type, Value, wrap};
use super::known::Known;
use super::{Kernel, PerRun, RUNS};

/// An object starts as a pattern that repeats after this many bytes, which no vector's size divides.
pub const PERIOD: usize = 8 * 29;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It may be written, and may overlap others.
    Work,
    /// It is never written, so its floats stay small.
    Source,
    /// The same, and its floats are whole numbers, so that their sums and products are exact.
    Whole,
    /// It has one use, which counts on what it holds.
    Private,
}

/// A pointer parameter.
pub struct Array {
    pub value: Value,
    pub element: Type,
    pub role: Role,
    pub object: usize,
    /// How many bytes it lies past the object's first array.
    pub shifts: PerRun<i128>,
    pub align: i128,
    /// Whether that must be there even if no loop runs.
    pub has_first_element: bool,
}

pub struct Object {
    /// What lies at its first array, and at each multiple of the period from there.
    pub patterns: PerRun<Vec<u8>>,
    pub is_written: bool,
}

/// Bytes that must exist: these many at an offset from an array, at some points of a level.
pub struct Touch {
    array: usize,
    level: usize,
    offsets: Vec<Option<i128>>,
    size: i128,
}

impl Kernel {
    /// An array that the kernel has, or a new one.
    pub(super) fn array(&mut self, element: Type, role: Role) -> usize {
        let fits = |&index: &usize| self.arrays[index].element == element && self.arrays[index].role == role;
        let old: Vec<_> = (0..self.arrays.len()).filter(fits).collect();
        let chance = if self.is_plain { 15 } else { 40 };
        if old.len() >= 6 || !self.is_textbook && !old.is_empty() && self.dice.percent(chance) {
            return self.dice.pick(&old);
        }
        self.new_array(element, role)
    }

    pub(super) fn new_array(&mut self, element: Type, role: Role) -> usize {
        let value = self.f.fresh(self.pointer(), "a");
        let (object, align) = (self.objects.len(), element.bytes());
        let mut array = Array { value, element, role, object, shifts: [0; RUNS], align, has_first_element: false };
        let may_mix = |ty: Type| !self.has_tags && !ty.is_float();
        let may_overlap = |other: &&Array| {
            other.role == Role::Work && (other.element == element || may_mix(other.element) && may_mix(element))
        };
        let hosts: Vec<_> = self.arrays.iter().filter(may_overlap).map(|other| other.object).collect();
        if role == Role::Work && self.has_overlaps && !hosts.is_empty() && self.dice.percent(70) {
            array.object = self.dice.pick(&hosts);
            // Parts of two floats might make a NaN.
            if !element.is_float() && self.dice.percent(25) {
                array.align = 1;
            }
            array.shifts = self.per_run(|_| self.any_distance() * array.align);
        } else {
            let patterns = std::array::from_fn(|_| self.any_pattern(element, role));
            self.objects.push(Object { patterns, is_written: false });
        }
        self.arrays.push(array);
        self.arrays.len() - 1
    }

    fn any_distance(&self) -> i128 {
        let distance = match self.dice.below(10) {
            0..5 => self.dice.between(0..=9),
            5..8 => self.dice.pick(&[16, 16, 32, 32, 64, 128]) + self.dice.between(-1..=1),
            8 => self.dice.between(10..=70),
            _ => 150,
        };
        self.dice.pick(&[distance, -distance])
    }

    fn any_pattern(&self, element: Type, role: Role) -> Vec<u8> {
        let float = || match role {
            Role::Whole => self.dice.between(-8..=8) as f64,
            _ => self.dice.between(-9999..=9999) as f64 / 101.0,
        };
        let number = |_| match element {
            Type::Float => (float() as f32).to_bits().into(),
            Type::Double => float().to_bits().into(),
            _ => self.dice.integer(element.bits()),
        };
        let size = element.bytes() as usize;
        (0..PERIOD / size).map(number).flat_map(|number| encode(number, size, self.is_big_endian)).collect()
    }

    /// A string of these lengths.
    pub(super) fn string(&mut self, lengths: PerRun<i128>) -> Address {
        let array = self.new_array(Type::Int(8), Role::Private);
        for (pattern, length) in self.objects[self.arrays[array].object].patterns.iter_mut().zip(lengths) {
            pattern.iter_mut().for_each(|byte| *byte = (*byte).max(1));
            pattern[length as usize] = 0;
        }
        self.touches.push(Touch { array, level: 0, offsets: lengths.map(Some).to_vec(), size: 1 });
        self.base(array)
    }

    /// An integer in memory that is never written.
    pub(super) fn field(&mut self, ty: Type, numbers: PerRun<i128>) -> Address {
        let (array, size) = (self.new_array(ty, Role::Private), ty.bytes() as usize);
        for (pattern, number) in self.objects[self.arrays[array].object].patterns.iter_mut().zip(numbers) {
            pattern[..size].copy_from_slice(&encode(number, size, self.is_big_endian));
        }
        self.touches.push(Touch { array, level: 0, offsets: vec![Some(0); RUNS], size: ty.bytes() });
        self.base(array)
    }

    /// Loads an integer from an array that is never written, so the generator knows it.
    pub(super) fn load_known(&mut self, ty: Type) -> Known {
        let array = self.new_array(ty, Role::Private);
        let address = self.consecutive(array);
        let patterns = &self.objects[self.arrays[array].object].patterns;
        let mut numbers = Vec::new();
        for (point, offset) in self.points().iter().zip(&address.offsets) {
            let mut bytes = patterns[point.run][offset.rem_euclid(PERIOD as i128) as usize..].to_vec();
            bytes.truncate(ty.bytes() as usize);
            if !self.is_big_endian {
                bytes.reverse();
            }
            numbers.push(wrap(bytes.iter().fold(0, |high, &byte| high << 8 | i128::from(byte)), ty.bits()));
        }
        let value = self.load(&address);
        self.values.push(value.clone());
        self.known(value, numbers)
    }

    pub(super) fn load(&mut self, address: &Address) -> Value {
        let (volatile, rest) = self.access(address);
        let element = self.arrays[address.array].element;
        self.f.define(element, format!("load{volatile} {element}, {rest}"))
    }

    pub(super) fn store(&mut self, value: &Value, address: &Address) {
        let (volatile, rest) = self.access(address);
        self.objects[self.arrays[address.array].object].is_written = true;
        self.f.line(format!("store{volatile} {value}, {rest}"));
    }

    /// What a load or a store has after its opcode, and from its pointer on.
    fn access(&mut self, address: &Address) -> (&'static str, String) {
        let Array { element, align, .. } = self.arrays[address.array];
        self.touch(address, element.bytes());
        let mut rest = format!("{}, align {align}", address.value);
        if self.has_tags {
            // The numbers of the nodes in the `memory` family's tree of types.
            let node = match element {
                Type::Int(bits) => bits.ilog2() - 2,
                Type::Float => 6,
                Type::Double => 7,
                Type::Pointer(_) => 8,
            };
            rest += &format!(", !tbaa !{{!{node}, !{node}, i64 0}}");
        }
        (if !self.is_plain && self.dice.percent(3) { " volatile" } else { "" }, rest)
    }

    /// Notes that the current code needs these bytes. With a size of zero, it needs the address to be in bounds.
    pub(super) fn touch(&mut self, address: &Address, size: i128) {
        self.touch_where(address, size, &self.active.clone());
    }

    pub(super) fn touch_where(&mut self, address: &Address, size: i128, points: &[bool]) {
        let offsets = address.offsets.iter().zip(points).map(|(&offset, is_wanted)| is_wanted.then_some(offset));
        self.touches.push(Touch { array: address.array, level: self.level(), offsets: offsets.collect(), size });
    }

    pub(super) fn arrays_in(&self, object: usize) -> impl Iterator<Item = &Array> {
        self.arrays.iter().filter(move |array| array.object == object)
    }

    pub(super) fn align_of(&self, object: usize) -> i128 {
        self.arrays_in(object).map(|array| array.align).max().unwrap_or(1)
    }

    /// The bytes that an object needs in one run, as offsets from its first array.
    pub(super) fn extent(&self, object: usize, run: usize) -> Range<i128> {
        let (mut start, mut end) = (0, 0);
        for array in self.arrays_in(object) {
            let least = if array.has_first_element { array.element.bytes() } else { 0 };
            (start, end) = (start.min(array.shifts[run]), end.max(array.shifts[run] + least));
        }
        for touch in self.touches.iter().filter(|touch| self.arrays[touch.array].object == object) {
            let shift = self.arrays[touch.array].shifts[run];
            for (point, offset) in self.levels[touch.level].points.iter().zip(&touch.offsets) {
                if let Some(offset) = offset
                    && point.run == run
                    && point.is_reached
                {
                    (start, end) = (start.min(shift + offset), end.max(shift + offset + touch.size));
                }
            }
        }
        let align = self.align_of(object);
        start - start.rem_euclid(align)..end + (-end).rem_euclid(align)
    }
}

/// The low bytes of a number as they lie in memory.
pub fn encode(number: i128, size: usize, is_big_endian: bool) -> Vec<u8> {
    let mut bytes = number.to_le_bytes()[..size].to_vec();
    if is_big_endian {
        bytes.reverse();
    }
    bytes
}
