//! Selection for arithmetic in the vector registers: floats, and vectors of every kind.

use super::integer::pick;
use super::listing::{Arg, GENERAL, Kind, VECTOR};
use super::select::{Selector, byte, size};
use crate::compiler::ir::{Binary, Cast, Compare, Op, Scalar, Type, Unary, Value};
use iced_x86::Code::{self, *};
use regalloc2::VReg;
use smallvec::SmallVec;

pub type Sources = SmallVec<Arg, 3>;

/// The 128-bit or the 256-bit form.
pub fn wide(forms: [Code; 2], ty: Type) -> Code {
    forms[usize::from(size(ty) == 32)]
}

/// The forms of an instruction for 32-bit and for 64-bit lanes. iced-x86 lists the 256-bit form
/// right after the 128-bit one, so only that is named.
pub fn packed(forms: [Code; 2], ty: Type) -> Code {
    let narrow = forms[usize::from(ty.scalar.bits() == 64)];
    Code::try_from(narrow as usize + usize::from(size(ty) == 32)).expect("there is a 256-bit form")
}

/// As `packed`, with two more forms for scalars.
fn floating([single, double, scalar_single, scalar_double]: [Code; 4], ty: Type) -> Code {
    match ty {
        Type::F32 => scalar_single,
        Type::F64 => scalar_double,
        _ => packed([single, double], ty),
    }
}

fn binary_code(op: Binary, ty: Type) -> Code {
    let both = |code: Code| packed([code; 2], ty);
    match op {
        Binary::Add => packed([VEX_Vpaddd_xmm_xmm_xmmm128, VEX_Vpaddq_xmm_xmm_xmmm128], ty),
        Binary::Sub => packed([VEX_Vpsubd_xmm_xmm_xmmm128, VEX_Vpsubq_xmm_xmm_xmmm128], ty),
        Binary::Mul => both(VEX_Vpmulld_xmm_xmm_xmmm128),
        Binary::And => both(VEX_Vpand_xmm_xmm_xmmm128),
        Binary::Or => both(VEX_Vpor_xmm_xmm_xmmm128),
        Binary::Xor => both(VEX_Vpxor_xmm_xmm_xmmm128),
        Binary::Shl => packed([VEX_Vpsllvd_xmm_xmm_xmmm128, VEX_Vpsllvq_xmm_xmm_xmmm128], ty),
        Binary::ShrU => packed([VEX_Vpsrlvd_xmm_xmm_xmmm128, VEX_Vpsrlvq_xmm_xmm_xmmm128], ty),
        Binary::ShrS => both(VEX_Vpsravd_xmm_xmm_xmmm128),
        Binary::MinS => both(VEX_Vpminsd_xmm_xmm_xmmm128),
        Binary::MinU => both(VEX_Vpminud_xmm_xmm_xmmm128),
        Binary::MaxS => both(VEX_Vpmaxsd_xmm_xmm_xmmm128),
        Binary::MaxU => both(VEX_Vpmaxud_xmm_xmm_xmmm128),
        Binary::FAdd => floating(
            [
                VEX_Vaddps_xmm_xmm_xmmm128,
                VEX_Vaddpd_xmm_xmm_xmmm128,
                VEX_Vaddss_xmm_xmm_xmmm32,
                VEX_Vaddsd_xmm_xmm_xmmm64,
            ],
            ty,
        ),
        Binary::FSub => floating(
            [
                VEX_Vsubps_xmm_xmm_xmmm128,
                VEX_Vsubpd_xmm_xmm_xmmm128,
                VEX_Vsubss_xmm_xmm_xmmm32,
                VEX_Vsubsd_xmm_xmm_xmmm64,
            ],
            ty,
        ),
        Binary::FMul => floating(
            [
                VEX_Vmulps_xmm_xmm_xmmm128,
                VEX_Vmulpd_xmm_xmm_xmmm128,
                VEX_Vmulss_xmm_xmm_xmmm32,
                VEX_Vmulsd_xmm_xmm_xmmm64,
            ],
            ty,
        ),
        Binary::FDiv => floating(
            [
                VEX_Vdivps_xmm_xmm_xmmm128,
                VEX_Vdivpd_xmm_xmm_xmmm128,
                VEX_Vdivss_xmm_xmm_xmmm32,
                VEX_Vdivsd_xmm_xmm_xmmm64,
            ],
            ty,
        ),
        Binary::FMin => floating(
            [
                VEX_Vminps_xmm_xmm_xmmm128,
                VEX_Vminpd_xmm_xmm_xmmm128,
                VEX_Vminss_xmm_xmm_xmmm32,
                VEX_Vminsd_xmm_xmm_xmmm64,
            ],
            ty,
        ),
        Binary::FMax => floating(
            [
                VEX_Vmaxps_xmm_xmm_xmmm128,
                VEX_Vmaxpd_xmm_xmm_xmmm128,
                VEX_Vmaxss_xmm_xmm_xmmm32,
                VEX_Vmaxsd_xmm_xmm_xmmm64,
            ],
            ty,
        ),
        _ => unreachable!("{op:?} of {ty} is not in machine form"),
    }
}

/// By operand order (132, 213, 231), then by signs: `ab+c`, `ab-c`, `-ab+c`, `-ab-c`.
const FUSED: [[[Code; 4]; 4]; 3] = [
    [
        [
            VEX_Vfmadd132ps_xmm_xmm_xmmm128,
            VEX_Vfmadd132pd_xmm_xmm_xmmm128,
            VEX_Vfmadd132ss_xmm_xmm_xmmm32,
            VEX_Vfmadd132sd_xmm_xmm_xmmm64,
        ],
        [
            VEX_Vfmsub132ps_xmm_xmm_xmmm128,
            VEX_Vfmsub132pd_xmm_xmm_xmmm128,
            VEX_Vfmsub132ss_xmm_xmm_xmmm32,
            VEX_Vfmsub132sd_xmm_xmm_xmmm64,
        ],
        [
            VEX_Vfnmadd132ps_xmm_xmm_xmmm128,
            VEX_Vfnmadd132pd_xmm_xmm_xmmm128,
            VEX_Vfnmadd132ss_xmm_xmm_xmmm32,
            VEX_Vfnmadd132sd_xmm_xmm_xmmm64,
        ],
        [
            VEX_Vfnmsub132ps_xmm_xmm_xmmm128,
            VEX_Vfnmsub132pd_xmm_xmm_xmmm128,
            VEX_Vfnmsub132ss_xmm_xmm_xmmm32,
            VEX_Vfnmsub132sd_xmm_xmm_xmmm64,
        ],
    ],
    [
        [
            VEX_Vfmadd213ps_xmm_xmm_xmmm128,
            VEX_Vfmadd213pd_xmm_xmm_xmmm128,
            VEX_Vfmadd213ss_xmm_xmm_xmmm32,
            VEX_Vfmadd213sd_xmm_xmm_xmmm64,
        ],
        [
            VEX_Vfmsub213ps_xmm_xmm_xmmm128,
            VEX_Vfmsub213pd_xmm_xmm_xmmm128,
            VEX_Vfmsub213ss_xmm_xmm_xmmm32,
            VEX_Vfmsub213sd_xmm_xmm_xmmm64,
        ],
        [
            VEX_Vfnmadd213ps_xmm_xmm_xmmm128,
            VEX_Vfnmadd213pd_xmm_xmm_xmmm128,
            VEX_Vfnmadd213ss_xmm_xmm_xmmm32,
            VEX_Vfnmadd213sd_xmm_xmm_xmmm64,
        ],
        [
            VEX_Vfnmsub213ps_xmm_xmm_xmmm128,
            VEX_Vfnmsub213pd_xmm_xmm_xmmm128,
            VEX_Vfnmsub213ss_xmm_xmm_xmmm32,
            VEX_Vfnmsub213sd_xmm_xmm_xmmm64,
        ],
    ],
    [
        [
            VEX_Vfmadd231ps_xmm_xmm_xmmm128,
            VEX_Vfmadd231pd_xmm_xmm_xmmm128,
            VEX_Vfmadd231ss_xmm_xmm_xmmm32,
            VEX_Vfmadd231sd_xmm_xmm_xmmm64,
        ],
        [
            VEX_Vfmsub231ps_xmm_xmm_xmmm128,
            VEX_Vfmsub231pd_xmm_xmm_xmmm128,
            VEX_Vfmsub231ss_xmm_xmm_xmmm32,
            VEX_Vfmsub231sd_xmm_xmm_xmmm64,
        ],
        [
            VEX_Vfnmadd231ps_xmm_xmm_xmmm128,
            VEX_Vfnmadd231pd_xmm_xmm_xmmm128,
            VEX_Vfnmadd231ss_xmm_xmm_xmmm32,
            VEX_Vfnmadd231sd_xmm_xmm_xmmm64,
        ],
        [
            VEX_Vfnmsub231ps_xmm_xmm_xmmm128,
            VEX_Vfnmsub231pd_xmm_xmm_xmmm128,
            VEX_Vfnmsub231ss_xmm_xmm_xmmm32,
            VEX_Vfnmsub231sd_xmm_xmm_xmmm64,
        ],
    ],
];

fn compare_code(ty: Type) -> Code {
    floating(
        [
            VEX_Vcmpps_xmm_xmm_xmmm128_imm8,
            VEX_Vcmppd_xmm_xmm_xmmm128_imm8,
            VEX_Vcmpss_xmm_xmm_xmmm32_imm8,
            VEX_Vcmpsd_xmm_xmm_xmmm64_imm8,
        ],
        ty,
    )
}

fn predicate(op: Compare) -> Arg {
    byte(match op {
        Compare::FEq => 0,
        Compare::FLt => 1,
        Compare::FLe => 2,
        _ => 4,
    })
}

impl Selector<'_> {
    pub fn float_instruction(&mut self, value: Value) {
        let inst = &self.function[value];
        let (ty, args, result) = (inst.ty, &inst.args, self.own_register(value));
        let (code, sources): (Code, Sources) = match inst.op {
            Op::Fma => return self.fused(value),
            Op::Unary(op) => self.unary(op, args[0]),
            Op::Binary(op) => self.binary(op, args[0], args[1]),
            Op::MulHalves { signed } => {
                let code =
                    if signed { VEX_Vpmuldq_xmm_xmm_xmmm128 } else { VEX_Vpmuludq_xmm_xmm_xmmm128 };
                (packed([code; 2], ty), self.either_order(args[0], args[1]))
            }
            Op::MulShorts => {
                (packed([VEX_Vpmaddwd_xmm_xmm_xmmm128; 2], ty), self.either_order(args[0], args[1]))
            }
            Op::Packed(op, bits) => self.packed_instruction(op, bits, value),
            Op::SumBytes => self.sum_bytes(args[0]),
            Op::Mask(Compare::Eq) => (
                packed([VEX_Vpcmpeqd_xmm_xmm_xmmm128, VEX_Vpcmpeqq_xmm_xmm_xmmm128], ty),
                self.either_order(args[0], args[1]),
            ),
            Op::Mask(Compare::LtS) => (
                packed([VEX_Vpcmpgtd_xmm_xmm_xmmm128, VEX_Vpcmpgtq_xmm_xmm_xmmm128], ty),
                self.in_order(args[1], args[0]),
            ),
            Op::Mask(op) => (
                compare_code(self.function[args[0]].ty),
                [self.read(args[0]), self.source(args[1]), predicate(op)].into(),
            ),
            Op::Blend | Op::Select => {
                let mask = if inst.op == Op::Blend {
                    self.register(args[0])
                } else {
                    self.mask_of(args[0], ty)
                };
                let code = packed(
                    [VEX_Vblendvps_xmm_xmm_xmmm128_xmm, VEX_Vblendvpd_xmm_xmm_xmmm128_xmm],
                    ty,
                );
                (
                    code,
                    [self.read(args[2]), self.whole_source(args[1]), Arg::Read(mask, size(ty))]
                        .into(),
                )
            }
            op => unreachable!("{op:?} is not in machine form"),
        };
        self.compute_into(result, code, size(ty), &sources);
    }

    /// An operand for an instruction that reads a whole register's bytes, even for a scalar.
    pub fn whole_source(&mut self, value: Value) -> Arg {
        match self.function[value].ty.is_vector() {
            true => self.source(value),
            false => self.pooled(value).unwrap_or_else(|| self.read(value)),
        }
    }

    pub fn in_order(&mut self, x: Value, y: Value) -> Sources {
        [self.read(x), self.source(y)].into()
    }

    pub fn either_order(&mut self, x: Value, y: Value) -> Sources {
        if self.prefers_memory(x) > self.prefers_memory(y) {
            self.in_order(y, x)
        } else {
            self.in_order(x, y)
        }
    }

    fn repeated(&mut self, scalar: Scalar, bits: u64) -> Arg {
        Arg::Memory(
            self.pool
                .add(std::array::from_fn(|at| bits.to_le_bytes()[at % scalar.bytes() as usize])),
        )
    }

    fn sum_bytes(&mut self, x: Value) -> (Code, Sources) {
        let (ty, mut bytes) = (self.function[x].ty, self.read(x));
        let mut second = self.repeated(Scalar::I32, 0);
        if ty.scalar == Scalar::I32 {
            let (code, ones) =
                ([VEX_Vpmaddubsw_xmm_xmm_xmmm128; 2], self.repeated(ty.scalar, 0x0101_0101));
            bytes = Arg::Read(self.compute(packed(code, ty), size(ty), &[bytes, ones]), size(ty));
            second = self.repeated(ty.scalar, 0x0001_0001);
        }
        (
            packed([VEX_Vpmaddwd_xmm_xmm_xmmm128, VEX_Vpsadbw_xmm_xmm_xmmm128], ty),
            [bytes, second].into(),
        )
    }

    fn unary(&mut self, op: Unary, x: Value) -> (Code, Sources) {
        let ty = self.function[x].ty;
        let mode = match op {
            Unary::FNeg | Unary::FAbs => {
                let sign = ty.scalar.sign_bit();
                let (code, bits) = if op == Unary::FNeg {
                    (VEX_Vxorps_xmm_xmm_xmmm128, sign)
                } else {
                    (VEX_Vandps_xmm_xmm_xmmm128, !sign)
                };
                return (
                    packed([code; 2], ty),
                    [self.read(x), self.repeated(ty.scalar, bits)].into(),
                );
            }
            Unary::Sqrt => None,
            Unary::Floor => Some(9),
            Unary::Ceil => Some(10),
            Unary::Trunc => Some(11),
            _ => Some(8),
        };
        let forms = match mode {
            None => [
                VEX_Vsqrtps_xmm_xmmm128,
                VEX_Vsqrtpd_xmm_xmmm128,
                VEX_Vsqrtss_xmm_xmm_xmmm32,
                VEX_Vsqrtsd_xmm_xmm_xmmm64,
            ],
            Some(_) => [
                VEX_Vroundps_xmm_xmmm128_imm8,
                VEX_Vroundpd_xmm_xmmm128_imm8,
                VEX_Vroundss_xmm_xmm_xmmm32_imm8,
                VEX_Vroundsd_xmm_xmm_xmmm64_imm8,
            ],
        };
        let mut sources = if ty.is_vector() {
            [self.source(x)].into()
        } else {
            SmallVec::from_elem(self.read(x), 2)
        };
        sources.extend(mode.map(byte));
        (floating(forms, ty), sources)
    }

    fn binary(&mut self, op: Binary, x: Value, y: Value) -> (Code, Sources) {
        let ty = self.function[x].ty;
        let inverted = |value: Value| {
            self.function
                .with_constant(value, Binary::Xor)
                .filter(|parts| parts.1 == -1)
                .map(|parts| parts.0)
        };
        let by_constant = match op {
            Binary::Shl => Some([VEX_Vpslld_xmm_xmm_imm8, VEX_Vpsllq_xmm_xmm_imm8]),
            Binary::ShrU => Some([VEX_Vpsrld_xmm_xmm_imm8, VEX_Vpsrlq_xmm_xmm_imm8]),
            Binary::ShrS => Some([VEX_Vpsrad_xmm_xmm_imm8; 2]),
            _ => None,
        };
        match (op, self.function.integer(y)) {
            (_, Some(count)) if let Some(forms) = by_constant => {
                (packed(forms, ty), [self.read(x), byte(count)].into())
            }
            (Binary::Rotl, Some(count)) => {
                let lane = ty.scalar.bytes() as usize;
                let picks = std::array::from_fn(|at| {
                    (at % 16 - at % lane + (at + lane - count as usize / 8) % lane) as u8
                });
                (
                    packed([VEX_Vpshufb_xmm_xmm_xmmm128; 2], ty),
                    [self.read(x), Arg::Memory(self.pool.add(picks))].into(),
                )
            }
            (Binary::And, _)
                if let Some((off, on)) =
                    inverted(x).map(|x| (x, y)).or(inverted(y).map(|y| (y, x))) =>
            {
                (packed([VEX_Vpandn_xmm_xmm_xmmm128; 2], ty), self.in_order(off, on))
            }
            _ if op.is_commutative() => (binary_code(op, ty), self.either_order(x, y)),
            _ => (binary_code(op, ty), self.in_order(x, y)),
        }
    }

    /// The result overwrites one operand, and one other may be in memory.
    fn fused(&mut self, value: Value) {
        let (ty, mut signs) = (self.function[value].ty, 0);
        let mut operands = [0, 1, 2].map(|at| self.function[value].args[at]);
        let mut is_direct = [true; 3];
        for at in 0..3 {
            if let Some([positive]) = self.function.operands(operands[at], Op::Unary(Unary::FNeg)) {
                is_direct[at] = self.usage[operands[at]].count == 1;
                (operands[at], signs) = (positive, signs ^ if at == 2 { 1 } else { 2 });
            }
        }
        let is_in_memory = |at: usize| is_direct[at] && self.prefers_memory(operands[at]) == 2;
        let dying =
            [2, 0, 1].into_iter().find(|&at| !is_in_memory(at) && self.dies_here(operands[at]));
        let overwritten = dying.or([2, 0, 1].into_iter().find(|&at| is_in_memory(at))).unwrap_or(2);
        let others: Vec<usize> = (0..3).filter(|&at| at != overwritten).collect();
        let last = usize::from(
            self.prefers_memory(operands[others[1]]) >= self.prefers_memory(operands[others[0]]),
        );
        let (middle, last) = (others[1 - last], others[last]);
        let order =
            [middle, last, overwritten].iter().position(|&at| at == 2).expect("one is the addend");
        let result =
            Arg::Modify(self.own_register(value), self.register(operands[overwritten]), size(ty));
        let source =
            if is_direct[last] { self.source(operands[last]) } else { self.read(operands[last]) };
        let args = [result, self.read(operands[middle]), source];
        self.emit(floating(FUSED[order][signs], ty), &args);
    }

    pub fn scalar_mask(&mut self, op: Compare, x: Value, y: Value) -> VReg {
        let args = [self.read(x), self.whole_source(y), predicate(op)];
        self.compute(compare_code(self.function[x].ty), 16, &args)
    }

    /// A register whose first `ty` lane has its sign set if the `Bool` holds.
    fn mask_of(&mut self, condition: Value, ty: Type) -> VReg {
        if let (Op::Compare(op), &[x, y]) =
            (self.function[condition].op, &self.function[condition].args[..])
            && self.function[x].ty == ty
        {
            return self.scalar_mask(op, x, y);
        }
        let (truth, sign) = (self.register(condition), self.temporary(GENERAL));
        let bits = ty.as_integer();
        self.emit(
            pick([Shl_rm32_imm8, Shl_rm64_imm8], bits),
            &[Arg::Modify(sign, truth, size(bits)), byte(ty.scalar.bits() - 1)],
        );
        self.compute(
            pick([VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64], bits),
            16,
            &[Arg::Read(sign, size(bits))],
        )
    }

    pub fn conversion(&mut self, op: Cast, value: Value) {
        let (x, ty, result) =
            (self.function[value].args[0], self.function[value].ty, self.own_register(value));
        let from = self.function[x].ty;
        let is_double = |ty: Type| usize::from(ty.scalar == Scalar::F64);
        let code = match op {
            Cast::HalfToFloat | Cast::FloatToHalf => return self.half_conversion(op, value),
            Cast::FloatToSigned
                if from.is_vector()
                    && from.scalar == Scalar::F32
                    && let Some([unrounded]) =
                        self.function.operands(x, Op::Unary(Unary::Rint)) =>
            {
                let (code, source) =
                    (packed([VEX_Vcvtps2dq_xmm_xmmm128; 2], ty), self.read(unrounded));
                return self.compute_into(result, code, size(ty), &[source]);
            }
            _ if ty.is_vector() => match (op, from.scalar.bits(), ty.scalar.bits()) {
                (Cast::Bits, ..) => packed([VEX_Vmovups_xmm_xmmm128; 2], ty),
                (Cast::ZExt, ..) => packed([VEX_Vpmovzxdq_xmm_xmmm64; 2], ty),
                (Cast::SignedToFloat, ..) => {
                    packed([VEX_Vcvtdq2ps_xmm_xmmm128, VEX_Vcvtdq2pd_xmm_xmmm64], ty)
                }
                (Cast::FloatToSigned, ..) => {
                    packed([VEX_Vcvttps2dq_xmm_xmmm128, VEX_Vcvttpd2dq_xmm_xmmm128], from)
                }
                (Cast::FloatToFloat, 32, _) => packed([VEX_Vcvtps2pd_xmm_xmmm64; 2], ty),
                (Cast::FloatToFloat, ..) => packed([VEX_Vcvtpd2ps_xmm_xmmm128; 2], from),
                _ => packed([VEX_Vpmovsxdq_xmm_xmmm64; 2], ty),
            },
            Cast::Narrow | Cast::ZExt => {
                let source = Arg::ReadAnywhere(self.register(x), 4);
                return self.compute_into(result, Mov_r32_rm32, 4, &[source]);
            }
            Cast::Bits if ty.scalar.is_float() => {
                pick([VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64], from)
            }
            Cast::Bits => {
                let source = self.read(x);
                return self.compute_into(
                    result,
                    pick([VEX_Vmovd_rm32_xmm, VEX_Vmovq_rm64_xmm], ty),
                    size(ty),
                    &[source],
                );
            }
            Cast::FloatToSigned => {
                let forms = [
                    [VEX_Vcvttss2si_r32_xmmm32, VEX_Vcvttss2si_r64_xmmm32],
                    [VEX_Vcvttsd2si_r32_xmmm64, VEX_Vcvttsd2si_r64_xmmm64],
                ];
                pick(forms[is_double(from)], ty)
            }
            Cast::SignedToFloat | Cast::UnsignedToFloat | Cast::FloatToFloat => {
                // These merge into a register, which had better depend on nothing.
                let zero = self.temporary(VECTOR);
                self.emit_kind(Kind::Zero, &[Arg::Write(zero, 16)]);
                let forms = [
                    [VEX_Vcvtsi2ss_xmm_xmm_rm32, VEX_Vcvtsi2ss_xmm_xmm_rm64],
                    [VEX_Vcvtsi2sd_xmm_xmm_rm32, VEX_Vcvtsi2sd_xmm_xmm_rm64],
                ];
                let resizing =
                    [VEX_Vcvtsd2ss_xmm_xmm_xmmm64, VEX_Vcvtss2sd_xmm_xmm_xmmm32][is_double(ty)];
                let (code, source) = match op {
                    Cast::FloatToFloat => (resizing, self.source(x)),
                    Cast::SignedToFloat => (pick(forms[is_double(ty)], from), self.source(x)),
                    _ => (forms[is_double(ty)][1], Arg::Read(self.register(x), 8)),
                };
                let args = [Arg::Read(zero, 16), source];
                return self.compute_into(result, code, 16, &args);
            }
            Cast::SExt | Cast::IndexExt => Movsxd_r64_rm32,
        };
        let source = self.source(x);
        self.compute_into(result, code, size(ty), &[source]);
    }
}
