//! The operations of machine form that move or resize the lanes of 128-bit vectors.

use super::translate::{Translator, clif_type, flags};
use crate::compiler::ir::{self, Cast, Op, Scalar, Stored, Type};
use cranelift_codegen::ir::{ConstantData, InstBuilder, Value, types};

impl Translator<'_> {
    pub fn vector_constant(&mut self, ty: Type, bits: impl Fn(u8) -> u64) -> Value {
        let bytes = (0..ty.lanes)
            .flat_map(|lane| bits(lane).to_le_bytes().into_iter().take(ty.scalar.bytes() as usize));
        let constant = self.b.func.dfg.constants.insert(bytes.collect());
        self.b.ins().vconst(clif_type(ty), constant)
    }

    pub fn vector_inst(&mut self, value: ir::Value, args: &[Value]) -> Value {
        let (from, x) = (self.from, args[0]);
        let ty = from[value].ty;
        let to = clif_type(ty);
        match from[value].op {
            Op::Splat => self.b.ins().splat(to, x),
            Op::Build => {
                let known = |lane: u8| from.lane_bits(value, lane);
                let start = self.vector_constant(ty, |lane| known(lane).unwrap_or(0));
                let unknown = (0..ty.lanes).filter(|&lane| known(lane).is_none());
                unknown.fold(start, |vector, lane| {
                    self.b.ins().insertlane(vector, args[usize::from(lane)], lane)
                })
            }
            Op::Extract(lane) => self.b.ins().extractlane(x, lane),
            Op::Insert(lane) => self.b.ins().insertlane(x, args[1], lane),
            Op::Shuffle(picks) => {
                let size = ty.scalar.bytes() as u8;
                let shuffled = self.pick_bytes(x, args[1], |byte| {
                    picks[usize::from(byte / size)] * size + byte % size
                });
                self.recast(shuffled, to)
            }
            Op::MaskBits => self.b.ins().vhigh_bits(types::I32, x),
            Op::Recast => self.recast(x, to),
            Op::Convert(op) => self.convert(op, ty, x),
            Op::MulHalves { signed } => {
                let [x, y] = [x, args[1]].map(|factor| {
                    let evens = self.pick_bytes(factor, factor, |byte| byte / 4 % 2 * 8 + byte % 4);
                    let evens = self.recast(evens, types::I32X4);
                    self.widen_low(evens, signed)
                });
                self.b.ins().imul(x, y)
            }
            op => unreachable!("{op:?} is not in Cranelift's machine form"),
        }
    }

    fn pick_bytes(&mut self, x: Value, y: Value, pick: impl Fn(u8) -> u8) -> Value {
        let [x, y] = [x, y].map(|side| self.recast(side, types::I8X16));
        let picks = self.b.func.dfg.immediates.push((0..16).map(pick).collect::<ConstantData>());
        self.b.ins().shuffle(x, y, picks)
    }

    fn widen_low(&mut self, x: Value, signed: bool) -> Value {
        if signed { self.b.ins().swiden_low(x) } else { self.b.ins().uwiden_low(x) }
    }

    fn convert(&mut self, op: Cast, ty: Type, x: Value) -> Value {
        match op {
            Cast::FloatToFloat if ty.scalar == Scalar::F32 => self.b.ins().fvdemote(x),
            Cast::FloatToFloat => self.b.ins().fvpromote_low(x),
            Cast::SignedToFloat => {
                let wide = self.widen_low(x, true);
                self.b.ins().fcvt_from_sint(types::F64X2, wide)
            }
            Cast::FloatToSigned => {
                let tame = self.within_range(x, Type::new(Scalar::F64, 2), Scalar::I32);
                let wide = self.b.ins().fcvt_to_sint_sat(types::I64X2, tame);
                let zero = self.constant(Type::new(Scalar::I64, 2), 0);
                self.b.ins().snarrow(wide, zero)
            }
            _ => self.widen_low(x, op != Cast::ZExt),
        }
    }

    pub fn load_narrow(&mut self, stored: Stored, address: Value) -> Value {
        let is_bytes = stored.lane_bytes(Type::I32) == 1;
        let (whole, vector, lanes) = if is_bytes {
            (types::I32, types::I32X4, types::I8X16)
        } else {
            (types::I64, types::I64X2, types::I16X8)
        };
        let loaded = self.b.ins().load(whole, flags(), address, 0);
        let loaded = self.b.ins().scalar_to_vector(vector, loaded);
        let narrow = self.recast(loaded, lanes);
        (0..1 + u8::from(is_bytes))
            .fold(narrow, |narrow, _| self.widen_low(narrow, stored.is_signed()))
    }

    /// The scalar that holds the low bytes of each lane.
    pub fn pack_narrow(&mut self, stored: Stored, x: Value) -> Value {
        let size = stored.lane_bytes(Type::I32) as u8;
        let packed = self.pick_bytes(x, x, |byte| byte / size % 4 * 4 + byte % size);
        let packed = self.recast(packed, if size == 1 { types::I32X4 } else { types::I64X2 });
        self.b.ins().extractlane(packed, 0)
    }
}
