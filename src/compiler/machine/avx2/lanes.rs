//! Selection for moving lanes: broadcasts, insertions, extractions and shuffles.

use super::float::wide;
use super::integer::pick;
use super::listing::{Arg, GENERAL, VECTOR};
use super::select::{Selector, byte, class, size};
use crate::compiler::ir::{Op, Scalar, Stored, Type, Value};
use iced_x86::Code::{self, *};
use regalloc2::VReg;
use smallvec::SmallVec;

/// For each 32-bit word of a result: its source, 0 or 1, and its word there.
type Picks = SmallVec<(usize, u8), 8>;

/// Two bits for each of four words.
fn control(words: impl IntoIterator<Item = u8>) -> Arg {
    byte(
        words
            .into_iter()
            .take(4)
            .enumerate()
            .fold(0, |all, (at, word)| all | (word % 4) << (2 * at)),
    )
}

impl Selector<'_> {
    pub fn lane_instruction(&mut self, value: Value) {
        let inst = &self.function[value];
        let (ty, x, result) = (inst.ty, inst.args[0], self.own_register(value));
        match inst.op {
            Op::Splat => self.broadcast(result, x, size(ty)),
            Op::Build if size(ty) == 16 => self.build(result, &inst.args),
            Op::Build => {
                let [low, high] = [(); 2].map(|()| self.temporary(VECTOR));
                inst.args
                    .chunks(inst.args.len() / 2)
                    .zip([low, high])
                    .for_each(|(lanes, half)| self.build(half, lanes));
                self.concatenate(result, low, Arg::Read(high, 16));
            }
            Op::Insert(lane) if size(ty) == 16 => {
                let vector = self.register(x);
                self.insert(result, vector, lane, inst.args[1]);
            }
            Op::Insert(lane) => {
                let (everywhere, words) = (self.temporary(VECTOR), ty.scalar.bytes() as u8 / 4);
                self.broadcast(everywhere, inst.args[1], 32);
                let args = [
                    self.read(x),
                    Arg::Read(everywhere, 32),
                    byte((2 * words - 1) << (lane * words)),
                ];
                self.compute_into(result, VEX_Vblendps_ymm_ymm_ymmm256_imm8, 32, &args);
            }
            Op::Extract(lane) => self.extract(result, x, lane),
            Op::Shuffle(picks) => {
                self.shuffle(result, [x, inst.args[1]], &picks[..ty.lanes.into()])
            }
            Op::Permute => {
                let args = [self.read(inst.args[1]), self.source(x)];
                self.compute_into(result, VEX_Vpermps_ymm_ymm_ymmm256, 32, &args);
            }
            Op::PickBytes => {
                let code = wide([VEX_Vpshufb_xmm_xmm_xmmm128, VEX_Vpshufb_ymm_ymm_ymmm256], ty);
                let args = [self.read(x), self.source(inst.args[1])];
                self.compute_into(result, code, size(ty), &args);
            }
            Op::MaskBits => {
                let forms = [
                    [VEX_Vmovmskps_r32_xmm, VEX_Vmovmskps_r32_ymm],
                    [VEX_Vmovmskpd_r32_xmm, VEX_Vmovmskpd_r32_ymm],
                ];
                let (mask, source) = (self.function[x].ty, self.read(x));
                self.compute_into(
                    result,
                    wide(forms[usize::from(mask.scalar == Scalar::I64)], mask),
                    4,
                    &[source],
                );
            }
            _ => {
                let source = self.source(x);
                self.compute_into(
                    result,
                    wide([VEX_Vmovups_xmm_xmmm128, VEX_Vmovups_ymm_ymmm256], ty),
                    size(ty),
                    &[source],
                );
            }
        }
    }

    /// A scalar at the bottom of a vector register.
    fn in_vector(&mut self, scalar: Value) -> VReg {
        let ty = self.function[scalar].ty;
        if class(ty) == VECTOR {
            return self.register(scalar);
        }
        let source = self.source(scalar);
        self.compute(pick([VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64], ty), 16, &[source])
    }

    fn broadcast(&mut self, result: VReg, scalar: Value, bytes: u32) {
        let source = self
            .folded_load(scalar)
            .unwrap_or_else(|| Arg::ReadAnywhere(self.in_vector(scalar), 16));
        let code = match (self.function[scalar].ty.bytes(), bytes) {
            (4, 16) => VEX_Vpbroadcastd_xmm_xmmm32,
            (4, _) => VEX_Vpbroadcastd_ymm_xmmm32,
            (_, 16) => VEX_Vpbroadcastq_xmm_xmmm64,
            _ => VEX_Vpbroadcastq_ymm_xmmm64,
        };
        self.compute_into(result, code, bytes, &[source]);
    }

    /// A broadcast from memory needs no shuffle unit, and neither does a blend.
    fn blend_loads(&mut self, result: VReg, lanes: &[Value]) {
        let (bytes, words) = (16, 4 / lanes.len());
        let mut vector = self.temporary(VECTOR);
        self.broadcast(vector, lanes[0], bytes);
        for (lane, &scalar) in lanes.iter().enumerate().skip(1) {
            let (everywhere, next) = (
                self.temporary(VECTOR),
                if lane + 1 == lanes.len() { result } else { self.temporary(VECTOR) },
            );
            self.broadcast(everywhere, scalar, bytes);
            let taken = byte(((1i64 << words) - 1) << (lane * words));
            self.compute_into(
                next,
                VEX_Vblendps_xmm_xmm_xmmm128_imm8,
                bytes,
                &[Arg::Read(vector, bytes), Arg::Read(everywhere, bytes), taken],
            );
            vector = next;
        }
    }

    /// For half a register.
    fn build(&mut self, result: VReg, lanes: &[Value]) {
        if lanes.iter().all(|&lane| self.can_fold_load(lane)) {
            return self.blend_loads(result, lanes);
        }
        let mut vector = self.in_vector(lanes[0]);
        for (lane, &scalar) in (0..).zip(lanes).skip(1) {
            let next =
                if usize::from(lane) + 1 == lanes.len() { result } else { self.temporary(VECTOR) };
            self.insert(next, vector, lane, scalar);
            vector = next;
        }
    }

    fn insert(&mut self, result: VReg, vector: VReg, lane: u8, scalar: Value) {
        let (ty, vector) = (self.function[scalar].ty, Arg::Read(vector, 16));
        let (code, args): (Code, SmallVec<Arg, 3>) = match ty.scalar {
            Scalar::F32 => (
                VEX_Vinsertps_xmm_xmm_xmmm32_imm8,
                [vector, self.source(scalar), byte(lane << 4)].into(),
            ),
            Scalar::F64 if lane == 0 => {
                (VEX_Vblendps_xmm_xmm_xmmm128_imm8, [vector, self.read(scalar), byte(3)].into())
            }
            Scalar::F64 => (VEX_Vunpcklpd_xmm_xmm_xmmm128, [vector, self.read(scalar)].into()),
            _ => (
                pick([VEX_Vpinsrd_xmm_xmm_rm32_imm8, VEX_Vpinsrq_xmm_xmm_rm64_imm8], ty),
                [vector, self.source(scalar), byte(lane)].into(),
            ),
        };
        self.compute_into(result, code, 16, &args);
    }

    fn extract(&mut self, result: VReg, vector: Value, lane: u8) {
        let ty = self.function[vector].ty.element();
        let per_half = (16 / ty.bytes()) as u8;
        let whole = self.register(vector);
        let half = Arg::Read(if lane < per_half { whole } else { self.upper_half(whole) }, 16);
        let lane = lane % per_half;
        match class(ty) {
            GENERAL if lane == 0 => self.compute_into(
                result,
                pick([VEX_Vmovd_rm32_xmm, VEX_Vmovq_rm64_xmm], ty),
                size(ty),
                &[half],
            ),
            GENERAL => self.compute_into(
                result,
                pick([VEX_Vpextrd_rm32_xmm_imm8, VEX_Vpextrq_rm64_xmm_imm8], ty),
                size(ty),
                &[half, byte(lane)],
            ),
            _ => self.compute_into(
                result,
                VEX_Vshufps_xmm_xmm_xmmm128_imm8,
                16,
                &[half, half, control(lane * (4 / per_half)..)],
            ),
        }
    }

    pub fn upper_half(&mut self, whole: VReg) -> VReg {
        self.compute(VEX_Vextractf128_xmmm128_ymm_imm8, 16, &[Arg::Read(whole, 32), byte(1)])
    }

    /// The 256-bit value of which this one is the upper half.
    pub fn upper_half_source(&self, value: Value) -> Option<Value> {
        let inst = &self.function[value];
        let Op::Shuffle(picks) = inst.op else { return None };
        let lanes = inst.ty.lanes;
        let is_upper = picks.iter().copied().take(lanes.into()).eq(lanes..2 * lanes);
        (is_upper && self.function[inst.args[0]].ty.lanes == 2 * lanes).then_some(inst.args[0])
    }

    fn concatenate(&mut self, result: VReg, low: VReg, high: Arg) {
        self.compute_into(
            result,
            VEX_Vinsertf128_ymm_ymm_xmmm128_imm8,
            32,
            &[Arg::Read(low, 32), high, byte(1)],
        );
    }

    /// The low bytes of each 32-bit lane, side by side at the bottom of a register.
    pub fn narrowed(&mut self, vector: Value, stored: Stored) -> VReg {
        let ty = self.function[vector].ty;
        let lane_bytes = stored.lane_bytes(Type::I32) as usize;
        let picks =
            std::array::from_fn(|at| (at % 16 / lane_bytes % 4 * 4 + at % lane_bytes) as u8);
        let args = [self.read(vector), Arg::Memory(self.pool.add(picks))];
        let packed = self.compute(
            wide([VEX_Vpshufb_xmm_xmm_xmmm128, VEX_Vpshufb_ymm_ymm_ymmm256], ty),
            size(ty),
            &args,
        );
        if size(ty) == 16 {
            return packed;
        }
        let upper = self.upper_half(packed);
        let join = if lane_bytes == 1 {
            VEX_Vpunpckldq_xmm_xmm_xmmm128
        } else {
            VEX_Vpunpcklqdq_xmm_xmm_xmmm128
        };
        self.compute(join, 16, &[Arg::Read(packed, 16), Arg::Read(upper, 16)])
    }

    fn shuffle(&mut self, result: VReg, sources: [Value; 2], lanes: &[u8]) {
        let ty = self.function[sources[0]].ty;
        let words = ty.scalar.bytes() as u8 / 4;
        let expand = |&pick: &u8| {
            (0..words)
                .map(move |word| (usize::from(pick / ty.lanes), pick % ty.lanes * words + word))
        };
        let mut picks: Picks = lanes.iter().flat_map(expand).collect();
        let is_concatenation =
            picks.iter().copied().eq((0..8).map(|at| (usize::from(at / 4), at % 4)));
        if is_concatenation {
            let low = self.register(sources[0]);
            let high = if size(ty) == 16 {
                self.source(sources[1])
            } else {
                Arg::Read(self.register(sources[1]), 16)
            };

            return self.concatenate(result, low, high);
        }
        let mut registers = sources.map(|source| self.register(source));
        let mut halves: Picks = picks.iter().map(|&(source, word)| (source, word / 4)).collect();
        halves.sort_unstable();
        halves.dedup();
        if picks.len() == 4 && halves.len() <= 2 {
            if let [(source, 1)] = halves[..]
                && picks.iter().map(|pick| pick.1).eq(4..8)
            {
                return self.compute_into(
                    result,
                    VEX_Vextractf128_xmmm128_ymm_imm8,
                    16,
                    &[Arg::Read(registers[source], 32), byte(1)],
                );
            }
            let whole = registers;
            for (register, &(source, half)) in registers.iter_mut().zip(&halves) {
                *register = if half == 0 { whole[source] } else { self.upper_half(whole[source]) };
            }
            picks.iter_mut().for_each(|pick| {
                *pick = (usize::from((pick.0, pick.1 / 4) != halves[0]), pick.1 % 4)
            });
        } else if picks.len() == 4 {
            picks.extend(picks.clone());
        }
        self.permute(result, registers, &picks);
    }

    fn permute(&mut self, result: VReg, sources: [VReg; 2], picks: &[(usize, u8)]) {
        let bytes = 4 * picks.len() as u32;
        let sized = |forms: [Code; 2]| forms[usize::from(bytes == 32)];
        let [first, second] =
            [picks[0].0, 1 - picks[0].0].map(|source| Arg::Read(sources[source], bytes));
        let sides: SmallVec<bool, 8> = picks.iter().map(|pick| pick.0 != picks[0].0).collect();
        let words: SmallVec<u8, 8> = picks.iter().map(|pick| pick.1).collect();
        let has_one_source = !sides.contains(&true);
        let repeats = words[..4].iter().all(|&word| word < 4)
            && (4..picks.len()).all(|at| picks[at] == (picks[at - 4].0, words[at - 4] + 4));
        let shuffle = sized([VEX_Vshufps_xmm_xmm_xmmm128_imm8, VEX_Vshufps_ymm_ymm_ymmm256_imm8]);
        match (&sides[..4], &words[..4]) {
            _ if repeats && has_one_source => self.compute_into(
                result,
                shuffle,
                bytes,
                &[first, first, control(words.iter().copied())],
            ),
            ([false, false, true, true], _) if repeats => self.compute_into(
                result,
                shuffle,
                bytes,
                &[first, second, control(words.iter().copied())],
            ),
            ([false, true, false, true], [0, 0, 1, 1]) if repeats => {
                self.compute_into(
                    result,
                    sized([VEX_Vunpcklps_xmm_xmm_xmmm128, VEX_Vunpcklps_ymm_ymm_ymmm256]),
                    bytes,
                    &[first, second],
                );
            }
            ([false, true, false, true], [2, 2, 3, 3]) if repeats => {
                self.compute_into(
                    result,
                    sized([VEX_Vunpckhps_xmm_xmm_xmmm128, VEX_Vunpckhps_ymm_ymm_ymmm256]),
                    bytes,
                    &[first, second],
                );
            }
            _ if has_one_source => {
                let indices = self
                    .pool
                    .add(std::array::from_fn(|at| if at % 4 == 0 { words[at / 4] } else { 0 }));
                let indices = self.compute(VEX_Vmovups_ymm_ymmm256, 32, &[Arg::Memory(indices)]);
                self.compute_into(
                    result,
                    VEX_Vpermps_ymm_ymm_ymmm256,
                    32,
                    &[Arg::Read(indices, 32), first],
                );
            }
            // Two words from each segment of one source, then of the other.
            _ if bytes == 32
                && (0..8).all(|at| {
                    sides[at] == (at >= 4) && words[at] == words[at & !2] % 4 + 2 * (at as u8 & 2)
                }) =>
            {
                let mixed = self.compute(
                    shuffle,
                    32,
                    &[first, second, control([0, 1, 4, 5].map(|at| words[at]))],
                );
                self.compute_into(
                    result,
                    VEX_Vpermpd_ymm_ymmm256_imm8,
                    32,
                    &[Arg::Read(mixed, 32), control([0, 2, 1, 3])],
                );
            }
            _ => self.permute_and_blend(result, sources, picks),
        }
    }

    fn permute_and_blend(&mut self, result: VReg, sources: [VReg; 2], picks: &[(usize, u8)]) {
        let bytes = 4 * picks.len() as u32;
        let placed = [0, 1].map(|source| {
            let own: Picks = (0..)
                .zip(picks)
                .map(|(at, pick)| (0, if pick.0 == source { pick.1 } else { at }))
                .collect();
            if own.iter().map(|pick| pick.1).eq(0..picks.len() as u8) {
                return Arg::Read(sources[source], bytes);
            }
            let moved = self.temporary(VECTOR);
            self.permute(moved, [sources[source]; 2], &own);
            Arg::Read(moved, bytes)
        });
        let from_second = byte(picks.iter().rev().fold(0, |bits, pick| bits << 1 | pick.0 as u8));
        let code = [VEX_Vblendps_xmm_xmm_xmmm128_imm8, VEX_Vblendps_ymm_ymm_ymmm256_imm8]
            [usize::from(bytes == 32)];
        self.compute_into(result, code, bytes, &[placed[0], placed[1], from_second]);
    }
}
