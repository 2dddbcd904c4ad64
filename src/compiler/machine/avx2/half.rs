//! Selection for conversions of halves. The instructions take and give them side by side, while a
//! value has one in each 32-bit lane, so halves are only spread out for other users.

use super::float::packed;
use super::listing::Arg;
use super::select::{Selector, byte, size};
use crate::compiler::ir::{Cast, Op, Stored, Value};
use iced_x86::Code::*;
use regalloc2::VReg;

impl Selector<'_> {
    pub fn half_conversion(&mut self, op: Cast, value: Value) {
        let (x, ty, result) =
            (self.function[value].args[0], self.function[value].ty, self.own_register(value));
        if op == Cast::FloatToHalf {
            let halves = Arg::Read(self.halves(value), 16);
            return match ty.is_vector() {
                true => self.compute_into(
                    result,
                    packed([VEX_Vpmovzxwd_xmm_xmmm64; 2], ty),
                    size(ty),
                    &[halves],
                ),
                false => self.compute_into(result, VEX_Vpextrw_r32_xmm_imm8, 4, &[halves, byte(0)]),
            };
        }
        let halves = match self.foldable_place(x).filter(|place| place.bytes() == size(ty) / 2) {
            Some(place) if place.ty == self.function[x].ty => {
                Arg::Memory(self.address(place.pointer))
            }
            _ => Arg::Read(self.halves(x), 16),
        };
        self.compute_into(result, packed([VEX_Vcvtph2ps_xmm_xmmm64; 2], ty), size(ty), &[halves]);
    }

    /// The low 16 bits of each lane, side by side at the bottom of a register.
    pub fn halves(&mut self, value: Value) -> VReg {
        let ty = self.function[value].ty;
        if let Some([float]) = self.function.operands(value, Op::Cast(Cast::FloatToHalf)) {
            let args = [self.read(float), byte(0)];
            return self.compute(packed([VEX_Vcvtps2ph_xmmm64_xmm_imm8; 2], ty), 16, &args);
        }
        if ty.is_vector() {
            return self.narrowed(value, Stored::U16);
        }
        let source = self.read(value);
        self.compute(VEX_Vmovd_xmm_rm32, 16, &[source])
    }
}
