//! Stretches of a numbered line, and sorted lists of them that do not touch.

use smallvec::SmallVec;

/// A list stops growing at this many segments, which bounds the time of a merge.
const MOST_SEGMENTS: usize = 1500;

pub type Segments = SmallVec<[Segment; 2]>;

/// The points from `start` up to `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
}

impl Segment {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    #[inline]
    pub fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    #[inline]
    pub fn within(self, other: Self) -> Self {
        Self { start: self.start.max(other.start), end: self.end.min(other.end) }
    }
}

/// Adds a segment to the end of a sorted list, as part of the last one if they touch.
#[inline]
pub fn extend(segments: &mut Vec<Segment>, segment: Segment) {
    match segments.last_mut() {
        _ if segment.is_empty() => {}
        Some(last) if last.end >= segment.start => last.end = last.end.max(segment.end),
        _ => segments.push(segment),
    }
}

/// Whether a sorted list of segments holds a point.
#[inline]
pub fn holds(segments: &[Segment], point: u32) -> bool {
    segments.get(segments.partition_point(|segment| segment.end <= point)).is_some_and(|segment| segment.start <= point)
}

/// Adds `few` to `many`, unless they overlap or would be too many.
pub fn merge(many: &mut Segments, few: &[Segment], scratch: &mut Vec<Segment>) -> bool {
    let after = |point: u32| many.partition_point(|other| other.end <= point);
    let overlaps = |segment: &Segment| many.get(after(segment.start)).is_some_and(|other| other.start < segment.end);
    let (Some(first), Some(last)) = (few.first(), few.last()) else { return false };
    if few.len() + many.len() > MOST_SEGMENTS || few.iter().any(overlaps) {
        return false;
    }
    // Only the stretch of the longer list that the shorter one reaches into is rewritten.
    let stretch = after(first.start).saturating_sub(1)..(after(last.end) + 1).min(many.len());
    let mut others = many[stretch.clone()].iter().peekable();
    scratch.clear();
    for &segment in few {
        while let Some(&other) = others.next_if(|other| other.start < segment.start) {
            extend(scratch, other);
        }
        extend(scratch, segment);
    }
    for &other in others {
        extend(scratch, other);
    }
    many.drain(stretch.clone());
    many.insert_from_slice(stretch.start, scratch);
    true
}
