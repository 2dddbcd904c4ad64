//! Selection for loads, stores, gathers and atomics, and of the addresses that they take.

use super::float::wide;
use super::integer::{MOVE, long_immediate, pick};
use super::listing::{Arg, Base, GENERAL, Kind, Memory, RAX, VECTOR};
use super::select::{Selector, byte, class, size};
use crate::compiler::ir::{Access, Atomic, Binary, Op, Place, Scalar, Stored, Type, Value};
use iced_x86::Code::{self, *};
use regalloc2::VReg;

impl Selector<'_> {
    /// A value that an address can scale for nothing, and by how much.
    pub fn scaled(&self, value: Value) -> Option<(Value, u8)> {
        let (index, count) = self.function.with_constant(value, Binary::Shl)?;
        (count <= 3).then(|| (index, 1 << count))
    }

    fn sum(&self, value: Value) -> Option<[Value; 2]> {
        self.function
            .operands(value, Op::PtrAdd)
            .or(self.function.operands(value, Op::Binary(Binary::Add)))
    }

    pub fn address(&mut self, pointer: Value) -> Memory {
        let (base, displacement) = match self.sum(pointer) {
            Some([base, offset]) if let Some(number) = self.immediate(offset) => (base, number),
            _ => (pointer, 0),
        };
        match self.sum(base) {
            // A sum that was hoisted out of a loop takes one register there, not two.
            Some(terms) if self.is_as_deep_as_current(base) => self.indexed(terms, displacement),
            _ => self.based(base, displacement),
        }
    }

    /// An address that does the addition which defines `value`.
    pub fn address_of_sum(&mut self, value: Value) -> Memory {
        match self.sum(value) {
            Some([_, offset]) if self.immediate(offset).is_some() => self.address(value),
            Some(terms) => self.indexed(terms, 0),
            None => self.based(value, 0),
        }
    }

    fn based(&mut self, base: Value, displacement: i32) -> Memory {
        match self.function[base].op {
            Op::SlotAddress(slot) => Memory {
                base: Base::Frame,
                index: None,
                displacement: displacement.wrapping_add(self.slot_offset(slot)),
            },
            _ => Memory { base: Base::Register(self.register(base)), index: None, displacement },
        }
    }

    fn indexed(&mut self, [x, y]: [Value; 2], displacement: i32) -> Memory {
        let (base, offset) =
            if self.scaled(y).is_none() && self.scaled(x).is_some() { (y, x) } else { (x, y) };
        let (index, scale) = self.scaled(offset).unwrap_or((offset, 1));
        Memory { index: Some((self.register(index), 8, scale)), ..self.based(base, displacement) }
    }

    /// A whole load for the current instruction alone, with no effect between the two.
    pub fn can_fold_load(&self, value: Value) -> bool {
        let bytes = self.function[value].ty.bytes();
        self.foldable_place(value)
            .is_some_and(|place| place.access.stored == Stored::Whole && place.bytes() >= bytes)
    }

    pub fn foldable_place(&self, value: Value) -> Option<Place> {
        let load = self.resolve(value);
        self.function.place(load).filter(|place| {
            !place.is_masked
                && self.is_private_to_current(load)
                && self.current.is_some_and(|user| self.usage[user].epoch == self.usage[load].epoch)
        })
    }

    pub fn folded_load(&mut self, value: Value) -> Option<Arg> {
        let pointer =
            self.can_fold_load(value).then(|| self.function[self.resolve(value)].args[0])?;
        Some(Arg::Memory(self.address(pointer)))
    }

    pub fn memory_instruction(&mut self, value: Value) {
        let inst = &self.function[value];
        let (ty, args) = (inst.ty, &inst.args);
        match inst.op {
            Op::Fence => return self.emit(Mfence, &[]),
            Op::Gather(_, scale) => return self.gather(value, scale),
            _ => {}
        }
        let address = Arg::Memory(self.address(args[0]));
        let result = self.own_register(value);
        match (inst.op, &args[1..]) {
            (Op::Load(access), []) => {
                self.compute_into(result, load_code(access, ty), size(ty), &[address])
            }
            (Op::Load(_), &[mask]) => {
                let forms = [
                    [VEX_Vmaskmovps_xmm_xmm_m128, VEX_Vmaskmovps_ymm_ymm_m256],
                    [VEX_Vmaskmovpd_xmm_xmm_m128, VEX_Vmaskmovpd_ymm_ymm_m256],
                ];
                let args = [self.read(mask), address];
                self.compute_into(
                    result,
                    wide(forms[usize::from(ty.scalar.bits() == 64)], ty),
                    size(ty),
                    &args,
                );
            }
            (Op::Store(access), &[stored]) => self.store(access, address, stored),
            (Op::Store(_), &[stored, mask]) => {
                let forms = [
                    [VEX_Vmaskmovps_m128_xmm_xmm, VEX_Vmaskmovps_m256_ymm_ymm],
                    [VEX_Vmaskmovpd_m128_xmm_xmm, VEX_Vmaskmovpd_m256_ymm_ymm],
                ];
                let (ty, args) =
                    (self.function[stored].ty, [address, self.read(mask), self.read(stored)]);
                self.emit(wide(forms[usize::from(ty.scalar.bits() == 64)], ty), &args);
            }
            (Op::Atomic(op, _), &[operand]) => {
                let forms = if op == Atomic::Add {
                    [Xadd_rm32_r32, Xadd_rm64_r64]
                } else {
                    [Xchg_rm32_r32, Xchg_rm64_r64]
                };
                let args = [address, Arg::Modify(result, self.register(operand), size(ty))];
                self.emit_kind(Kind::Locked(pick(forms, ty)), &args);
            }
            (Op::Atomic(..), &[expected, new]) => {
                let args = [
                    address,
                    self.read(new),
                    Arg::ImplicitRead(self.register(expected), RAX),
                    Arg::ImplicitWrite(result, RAX),
                ];
                self.emit_kind(Kind::Locked(pick([Cmpxchg_rm32_r32, Cmpxchg_rm64_r64], ty)), &args);
            }
            _ => self.emit(Prefetcht0_m8, &[address]),
        }
    }

    fn store(&mut self, access: Access, address: Arg, stored: Value) {
        let ty = self.function[stored].ty;
        if ty.is_vector() && access.stored != Stored::Whole {
            return self.store_narrow(access, address, stored);
        }
        if access.stored == Stored::Whole
            && class(ty) == GENERAL
            && let Some(number) = self.immediate(stored)
        {
            return self.emit(
                pick([Mov_rm32_imm32, Mov_rm64_imm32], ty),
                &[address, long_immediate(ty, number)],
            );
        }
        if let Some(upper) = self.upper_half_source(stored) {
            let args = [address, self.read(upper), byte(1)];
            return self.emit(VEX_Vextractf128_xmmm128_ymm_imm8, &args);
        }
        if let Op::Extract(lane @ 0..4) = self.function[stored].op
            && ty.bytes() == 4
            && (lane > 0 || access.stored != Stored::Whole)
        {
            let (code, place) = match access.bytes(ty) {
                1 => (VEX_Vpextrb_r32m8_xmm_imm8, 4 * lane),
                2 => (VEX_Vpextrw_r32m16_xmm_imm8, 2 * lane),
                _ => (VEX_Vextractps_rm32_xmm_imm8, lane),
            };
            let vector = self.register(self.function[stored].args[0]);
            return self.emit(code, &[address, Arg::Read(vector, 16), byte(place)]);
        }
        self.listing.has_streaming_stores |= access.streaming;
        let (code, bytes) = match (access.bytes(ty), class(ty)) {
            (1, _) => (Mov_rm8_r8, 1),
            (2, _) => (Mov_rm16_r16, 2),
            (bytes, GENERAL) => (pick([Mov_rm32_r32, Mov_rm64_r64], ty), bytes),
            (4, _) => (VEX_Vmovss_m32_xmm, 16),
            (8, _) => (VEX_Vmovsd_m64_xmm, 16),
            (32, _) if access.streaming => (VEX_Vmovntps_m256_ymm, 32),
            (bytes, _) => (wide([VEX_Vmovups_xmmm128_xmm, VEX_Vmovups_ymmm256_ymm], ty), bytes),
        };
        let args = [address, Arg::Read(self.register(stored), bytes)];
        self.emit(code, &args);
    }

    fn store_narrow(&mut self, access: Access, address: Arg, stored: Value) {
        let ty = self.function[stored].ty;
        let is_words = access.stored.lane_bytes(ty) == 2;
        let packed =
            if is_words { self.halves(stored) } else { self.narrowed(stored, access.stored) };
        let code = match access.bytes(ty) {
            4 => VEX_Vmovss_m32_xmm,
            8 => VEX_Vmovsd_m64_xmm,
            _ => VEX_Vmovups_xmmm128_xmm,
        };
        self.emit(code, &[address, Arg::Read(packed, 16)]);
    }

    /// The instruction faults unless its result, indices and mask are in three registers.
    fn gather(&mut self, value: Value, scale: u8) {
        let inst = &self.function[value];
        let (ty, [base, indices, mask]) = (inst.ty, [0, 1, 2].map(|at| inst.args[at]));
        let index_type = self.function[indices].ty;
        let code = match (index_type.scalar, ty.scalar.bits()) {
            (Scalar::I32, 32) => {
                wide([VEX_Vgatherdps_xmm_vm32x_xmm, VEX_Vgatherdps_ymm_vm32y_ymm], ty)
            }
            (Scalar::I32, _) => VEX_Vgatherdpd_ymm_vm32x_ymm,
            (_, 32) => VEX_Vgatherqps_xmm_vm64y_xmm,
            _ => VEX_Vgatherqpd_ymm_vm64y_ymm,
        };
        let (base, displacement) = match self.sum(base) {
            Some([inner, offset]) if let Some(number) = self.immediate(offset) => (inner, number),
            _ => (base, 0),
        };
        let mut address = match self.function.bits(base) {
            Some(0) => Memory { base: Base::None, index: None, displacement },
            _ => self.based(base, displacement),
        };
        let indices = self.register(indices);
        address.index = Some((indices, size(index_type), scale));
        let [zero, spent]: [VReg; 2] = [(); 2].map(|()| self.temporary(VECTOR));
        self.emit_kind(Kind::Zero, &[Arg::Write(zero, 16)]);
        let mask = self.source(mask);
        let mask = self.compute(
            wide([VEX_Vmovups_xmm_xmmm128, VEX_Vmovups_ymm_ymmm256], ty),
            size(ty),
            &[mask],
        );
        let result = Arg::Modify(self.own_register(value), zero, size(ty));
        self.emit(
            code,
            &[result, Arg::Memory(address), Arg::Modify(spent, mask, size(ty)), Arg::Keep(indices)],
        );
    }
}

fn load_code(access: Access, ty: Type) -> Code {
    let (scalar, vector) = match access.stored {
        Stored::U8 => (Movzx_r32_rm8, [VEX_Vpmovzxbd_xmm_xmmm32, VEX_Vpmovzxbd_ymm_xmmm64]),
        Stored::S8 => (Movsx_r32_rm8, [VEX_Vpmovsxbd_xmm_xmmm32, VEX_Vpmovsxbd_ymm_xmmm64]),
        Stored::U16 => (Movzx_r32_rm16, [VEX_Vpmovzxwd_xmm_xmmm64, VEX_Vpmovzxwd_ymm_xmmm128]),
        Stored::S16 => (Movsx_r32_rm16, [VEX_Vpmovsxwd_xmm_xmmm64, VEX_Vpmovsxwd_ymm_xmmm128]),
        Stored::Whole => {
            let scalar = match ty.scalar {
                Scalar::F32 => VEX_Vmovss_xmm_m32,
                Scalar::F64 => VEX_Vmovsd_xmm_m64,
                _ => pick(MOVE, ty),
            };
            (scalar, [VEX_Vmovups_xmm_xmmm128, VEX_Vmovups_ymm_ymmm256])
        }
    };
    if ty.is_vector() { wide(vector, ty) } else { scalar }
}
