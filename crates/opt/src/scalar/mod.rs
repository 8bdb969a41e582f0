//! Passes over the values of one function.

mod dce;
mod facts;
mod gvn;
mod library;
mod lower;
mod remainder;
mod sink;
mod square_root;

pub use self::dce::Dce;
pub use self::gvn::Gvn;
pub use self::lower::{Canonicalize, LowerConstantIntrinsics, asks_object_size, is_manifest, may_ask_object_size};
pub use self::remainder::PairRemainders;
pub use self::sink::Sink;
pub use self::square_root::{inline_square_root, is_square_root};
