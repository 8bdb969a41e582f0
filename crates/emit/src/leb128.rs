//! Numbers in as many bytes as they need, as DWARF and exception tables have them.

/// A list of bytes.
pub trait Bytes {
    fn push(&mut self, byte: u8);
}

impl Bytes for Vec<u8> {
    #[inline]
    fn push(&mut self, byte: u8) {
        Vec::push(self, byte);
    }
}

#[inline]
pub fn push_unsigned(out: &mut impl Bytes, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub fn push_signed(out: &mut impl Bytes, mut value: i64) {
    while !(-0x40..0x40).contains(&value) {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8 & 0x7f);
}
