//! Selection for operations on lanes of 8 and 16 bits.

use super::float::{Sources, packed};
use super::select::{Selector, byte};
use crate::compiler::ir::{Binary, Packed, Value};
use iced_x86::Code::{self, *};

/// For bytes, and for 16-bit lanes.
fn codes(op: Packed) -> [Code; 2] {
    match op {
        Packed::Binary(Binary::Add) => [VEX_Vpaddb_xmm_xmm_xmmm128, VEX_Vpaddw_xmm_xmm_xmmm128],
        Packed::Binary(Binary::Sub) => [VEX_Vpsubb_xmm_xmm_xmmm128, VEX_Vpsubw_xmm_xmm_xmmm128],
        Packed::Binary(Binary::MinS) => [VEX_Vpminsb_xmm_xmm_xmmm128, VEX_Vpminsw_xmm_xmm_xmmm128],
        Packed::Binary(Binary::MinU) => [VEX_Vpminub_xmm_xmm_xmmm128, VEX_Vpminuw_xmm_xmm_xmmm128],
        Packed::Binary(Binary::MaxS) => [VEX_Vpmaxsb_xmm_xmm_xmmm128, VEX_Vpmaxsw_xmm_xmm_xmmm128],
        Packed::Binary(Binary::MaxU) => [VEX_Vpmaxub_xmm_xmm_xmmm128, VEX_Vpmaxuw_xmm_xmm_xmmm128],
        Packed::Binary(Binary::Mul) => [VEX_Vpmullw_xmm_xmm_xmmm128; 2],
        Packed::Binary(Binary::MulHiU) => [VEX_Vpmulhuw_xmm_xmm_xmmm128; 2],
        Packed::Binary(op) => unreachable!("{op:?} is never packed"),
        Packed::Shift(Binary::Shl, _) => [VEX_Vpsllw_xmm_xmm_imm8; 2],
        Packed::Shift(Binary::ShrU, _) => [VEX_Vpsrlw_xmm_xmm_imm8; 2],
        Packed::Shift(..) => [VEX_Vpsraw_xmm_xmm_imm8; 2],
        Packed::Equal => [VEX_Vpcmpeqb_xmm_xmm_xmmm128, VEX_Vpcmpeqw_xmm_xmm_xmmm128],
        Packed::Greater => [VEX_Vpcmpgtb_xmm_xmm_xmmm128, VEX_Vpcmpgtw_xmm_xmm_xmmm128],
        Packed::Blend => [VEX_Vpblendvb_xmm_xmm_xmmm128_xmm; 2],
        Packed::Narrow => [VEX_Vpackuswb_xmm_xmm_xmmm128, VEX_Vpackusdw_xmm_xmm_xmmm128],
        Packed::Widen { signed: true } => [VEX_Vpmovsxbw_xmm_xmmm64; 2],
        Packed::Widen { signed: false } => [VEX_Vpmovzxbw_xmm_xmmm64; 2],
    }
}

impl Selector<'_> {
    pub fn packed_instruction(&mut self, op: Packed, bits: u8, value: Value) -> (Code, Sources) {
        let inst = &self.function[value];
        let args = &inst.args;
        let sources = match op {
            Packed::Binary(op) if op.is_commutative() => self.either_order(args[0], args[1]),
            Packed::Shift(_, count) => [self.read(args[0]), byte(count)].into(),
            Packed::Blend => [self.read(args[2]), self.source(args[1]), self.read(args[0])].into(),
            Packed::Widen { .. } => [self.source(args[0])].into(),
            _ => self.in_order(args[0], args[1]),
        };
        (packed([codes(op)[usize::from(bits == 16)]; 2], inst.ty), sources)
    }
}
