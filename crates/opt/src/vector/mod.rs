//! The passes that make wide operations of narrow ones in straight-line code, and what the loop vectoriser shares with them.

mod adjacent;
mod lanes;
mod merge;
mod pack;
mod price;
mod tree;

pub use self::adjacent::stated_align;
pub use self::lanes::{Lanes, Sketch, is_lane_type, is_lanewise};
pub use self::merge::MergeAccesses;
pub use self::pack::Pack;
pub use self::price::{Code, Pricer};
pub use self::tree::does_the_same;
