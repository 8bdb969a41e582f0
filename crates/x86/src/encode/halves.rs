//! The two instructions of AVX-512 that are ever written. Its vectors are computed in halves, but passed whole.

use super::Encoder;
use super::instruction::REGISTER_MODE;
use crate::abi::Halves;

const EVEX: u8 = 0x62;
const VINSERTF64X4: u8 = 0x1a;
const VEXTRACTF64X4: u8 = 0x1b;

impl Encoder<'_> {
    pub(super) fn join_halves(&mut self, halves: Halves) {
        self.on_upper_half(VINSERTF64X4, halves, halves.low);
    }

    pub(super) fn split_halves(&mut self, halves: Halves) {
        self.on_upper_half(VEXTRACTF64X4, halves, 0);
    }

    /// `source` is the prefix's own operand, which is 0 if there is none.
    fn on_upper_half(&mut self, opcode: u8, Halves { low, high }: Halves, source: u8) {
        let map_0f3a = 0xf3 ^ (high >> 3) << 5;
        let wide_66 = 0xfd ^ source << 3;
        let (length_512, upper) = (0x48, 1);
        let operands = REGISTER_MODE | low << 3 | high & 7;
        self.text.bytes.extend([EVEX, map_0f3a, wide_66, length_512, opcode, operands, upper]);
    }
}
