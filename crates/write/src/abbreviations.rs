//! The short forms of the commonest records. A block has room for twelve.

use read::codes::{block, constant, function, info, metadata, strings, symbol};

use self::Field::*;
use crate::stream::Block;

#[derive(Clone, Copy)]
pub enum Field {
    Fixed(u32),
    Vbr(u32),
    /// All the remaining values.
    Array(&'static Field),
    Blob,
}

/// A record's code, and how its fields are written.
pub type Abbreviation = (u32, &'static [Field]);

/// The blocks that each function has. Their abbreviations are defined once, in [`info`].
pub const SHARED: [u32; 4] = [block::FUNCTION, block::CONSTANTS, block::SYMBOLS, block::METADATA];

const NUMBER: Field = Vbr(6);
const FLAG: Field = Fixed(1);
const BYTES: Field = Array(&Fixed(8));

pub fn of(id: u32) -> &'static [Abbreviation] {
    match id {
        block::FUNCTION => &[
            (function::LOAD, &[NUMBER, NUMBER, Vbr(4), FLAG]),
            (function::STORE, &[NUMBER, NUMBER, Vbr(4), FLAG]),
            (function::BINARY, &[NUMBER, NUMBER, Fixed(4)]),
            (function::BINARY, &[NUMBER, NUMBER, Fixed(4), Vbr(3)]),
            (function::CAST, &[NUMBER, NUMBER, Fixed(4)]),
            (function::COMPARE, &[NUMBER, NUMBER, Fixed(6)]),
            (function::GEP, &[Fixed(3), NUMBER, Array(&NUMBER)]),
            (function::BRANCH, &[NUMBER]),
            (function::BRANCH, &[NUMBER, NUMBER, NUMBER]),
            (function::CALL, &[NUMBER, Vbr(17), Array(&NUMBER)]),
            (function::DEBUG_LOC, &[NUMBER, NUMBER, Vbr(8), NUMBER, FLAG, Vbr(2), Vbr(2)]),
            (function::SAME_DEBUG_LOC, &[]),
        ],
        block::CONSTANTS => &[
            (constant::SET_TYPE, &[NUMBER]),
            (constant::INTEGER, &[Vbr(8)]),
            (constant::NULL, &[]),
            (constant::STRING, &[BYTES]),
            (constant::C_STRING, &[BYTES]),
        ],
        block::SYMBOLS => &[(symbol::VALUE, &[Vbr(8), BYTES]), (symbol::BLOCK, &[Vbr(8), BYTES])],
        block::METADATA => {
            &[(metadata::STRINGS, &[NUMBER, NUMBER, Blob]), (metadata::TABLE_OFFSET, &[Fixed(32), Fixed(32)])]
        }
        block::STRINGS => &[(strings::BLOB, &[Blob])],
        _ => &[],
    }
}

pub fn fits(fields: &[Field], values: &[u64]) -> bool {
    let holds = |field: &Field, value: &u64| !matches!(field, Fixed(width) if value >> width != 0);
    match fields {
        [first @ .., Array(element)] => {
            let Some((head, rest)) = values.split_at_checked(first.len()) else { return false };
            fits(first, head) && rest.iter().all(|value| holds(element, value))
        }
        _ => fields.len() == values.len() && fields.iter().zip(values).all(|(field, value)| holds(field, value)),
    }
}

pub fn info() -> Block {
    let mut out = Block::new(block::INFO);
    for id in SHARED {
        out.record(info::SET_BLOCK_ID, &[id.into()]);
        out.define(of(id));
    }
    out
}
