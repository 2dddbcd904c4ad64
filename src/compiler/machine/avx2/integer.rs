//! Selection for the general registers: integers, pointers, comparisons and choices.

use super::listing::{Arg, Condition, GENERAL, Kind, RAX, RDX};
use super::select::{Selector, byte, size};
use crate::compiler::ir::{Binary, Compare, Op, Type, Unary, Value};
use iced_x86::Code::{self, *};
use iced_x86::OpKind;
use regalloc2::VReg;

/// The 32-bit and the 64-bit form of an instruction.
pub type Sized = [Code; 2];

pub const MOVE: Sized = [Mov_r32_rm32, Mov_r64_rm64];
pub const LOAD_ADDRESS: Sized = [Lea_r32_m, Lea_r64_m];

pub fn pick(forms: Sized, ty: Type) -> Code {
    forms[usize::from(size(ty) == 8)]
}

/// The forms that take a register or memory, a 32-bit immediate and an 8-bit one.
fn arithmetic(op: Binary) -> [Sized; 3] {
    match op {
        Binary::Add => [
            [Add_r32_rm32, Add_r64_rm64],
            [Add_rm32_imm32, Add_rm64_imm32],
            [Add_rm32_imm8, Add_rm64_imm8],
        ],
        Binary::Sub => [
            [Sub_r32_rm32, Sub_r64_rm64],
            [Sub_rm32_imm32, Sub_rm64_imm32],
            [Sub_rm32_imm8, Sub_rm64_imm8],
        ],
        Binary::And => [
            [And_r32_rm32, And_r64_rm64],
            [And_rm32_imm32, And_rm64_imm32],
            [And_rm32_imm8, And_rm64_imm8],
        ],
        Binary::Or => [
            [Or_r32_rm32, Or_r64_rm64],
            [Or_rm32_imm32, Or_rm64_imm32],
            [Or_rm32_imm8, Or_rm64_imm8],
        ],
        _ => [
            [Xor_r32_rm32, Xor_r64_rm64],
            [Xor_rm32_imm32, Xor_rm64_imm32],
            [Xor_rm32_imm8, Xor_rm64_imm8],
        ],
    }
}

const COMPARE: [Sized; 3] = [
    [Cmp_r32_rm32, Cmp_r64_rm64],
    [Cmp_rm32_imm32, Cmp_rm64_imm32],
    [Cmp_rm32_imm8, Cmp_rm64_imm8],
];

/// iced-x86 lists the forms of a conditional instruction in the order of their conditions.
pub fn conditional(first: Code, forms_per_condition: usize, condition: Condition) -> Code {
    Code::try_from(first as usize + forms_per_condition * usize::from(condition.0))
        .expect("there are sixteen")
}

pub fn long_immediate(ty: Type, number: i32) -> Arg {
    Arg::Immediate(
        if size(ty) == 8 { OpKind::Immediate32to64 } else { OpKind::Immediate32 },
        number.into(),
    )
}

impl Selector<'_> {
    /// Leaves the flags alone.
    pub fn integer_constant(&mut self, bits: u64) -> VReg {
        let result = self.temporary(GENERAL);
        match i32::try_from(bits as i64) {
            _ if bits <= u32::MAX.into() => self.compute_into(
                result,
                Mov_r32_imm32,
                4,
                &[long_immediate(Type::I32, bits as i32)],
            ),
            Ok(number) => {
                self.compute_into(result, Mov_rm64_imm32, 8, &[long_immediate(Type::I64, number)])
            }
            Err(_) => self.compute_into(
                result,
                Mov_r64_imm64,
                8,
                &[Arg::Immediate(OpKind::Immediate64, bits as i64)],
            ),
        }
        result
    }

    pub fn immediate(&self, value: Value) -> Option<i32> {
        match self.function[value].ty {
            Type::BOOL => self.function.bits(value).map(|bit| bit as i32),
            _ => self.function.integer(value)?.try_into().ok(),
        }
    }

    /// The form that fits the second operand, and that operand.
    fn second_operand(&mut self, forms: [Sized; 3], value: Value) -> (Code, Arg) {
        let ty = self.function[value].ty;
        let short = if size(ty) == 8 { OpKind::Immediate8to64 } else { OpKind::Immediate8to32 };
        match self.immediate(value) {
            Some(number @ -128..128) => (pick(forms[2], ty), Arg::Immediate(short, number.into())),
            Some(number) => (pick(forms[1], ty), long_immediate(ty, number)),
            None => (pick(forms[0], ty), self.source(value)),
        }
    }

    pub fn integer_instruction(&mut self, value: Value) {
        let inst = &self.function[value];
        let (ty, args, result) = (inst.ty, &inst.args, self.own_register(value));
        match inst.op {
            Op::PtrAdd | Op::SlotAddress(_) => self.load_address(value),
            Op::Binary(op) => self.integer_binary(op, value, args[0], args[1]),
            Op::Unary(op) => {
                let forms = match op {
                    Unary::Clz => [Lzcnt_r32_rm32, Lzcnt_r64_rm64],
                    Unary::Ctz => [Tzcnt_r32_rm32, Tzcnt_r64_rm64],
                    _ => [Popcnt_r32_rm32, Popcnt_r64_rm64],
                };
                let source = self.source(args[0]);
                self.compute_into(result, pick(forms, ty), size(ty), &[source]);
            }
            Op::Compare(op @ (Compare::FEq | Compare::FNe)) => {
                let (mask, bits) =
                    (self.scalar_mask(op, args[0], args[1]), self.temporary(GENERAL));
                self.compute_into(bits, VEX_Vmovd_rm32_xmm, 4, &[Arg::Read(mask, 16)]);
                self.emit(Shr_rm32_imm8, &[Arg::Modify(result, bits, 4), byte(31)]);
            }
            Op::Compare(_) => {
                let condition = self.test(value);
                self.compute_into(result, conditional(Seto_rm8, 1, condition), 1, &[]);
            }
            Op::Select => {
                let (yes, no) =
                    (Arg::ReadAnywhere(self.register(args[1]), size(ty)), self.register(args[2]));
                let condition = self.test(args[0]);
                self.move_if(condition, ty, result, yes, no);
            }
            op => unreachable!("{op:?} is not in machine form"),
        }
    }

    fn move_if(&mut self, condition: Condition, ty: Type, result: VReg, yes: Arg, no: VReg) {
        let code = conditional(pick([Cmovo_r32_rm32, Cmovo_r64_rm64], ty), 3, condition);
        self.emit(code, &[Arg::Modify(result, no, size(ty)), yes]);
    }

    fn load_address(&mut self, value: Value) {
        let (ty, address) = (self.function[value].ty, self.address_of_sum(value));
        self.compute_into(
            self.own_register(value),
            pick(LOAD_ADDRESS, ty),
            size(ty),
            &[Arg::Memory(address)],
        );
    }

    fn integer_binary(&mut self, op: Binary, value: Value, mut x: Value, mut y: Value) {
        use Binary::*;
        let (ty, result) = (self.function[value].ty, self.own_register(value));
        let bytes = size(ty);
        if op.is_commutative()
            && self.function.bits(y).is_none()
            && self.prefers_memory(x) > self.prefers_memory(y)
        {
            (x, y) = (y, x);
        }
        match (op, self.immediate(y)) {
            (Add, _)
                if !self.can_fold_load(y)
                    && (!self.dies_here(x) || self.scaled(x).or(self.scaled(y)).is_some()) =>
            {
                self.load_address(value)
            }
            (And, Some(mask @ (0xff | 0xffff))) => {
                let source = match self.function.with_constant(x, ShrU) {
                    // Unlike a shift, a rotation leaves its operand alone.
                    Some((whole, count @ ..=16)) if bytes == 4 => {
                        let (rotated, args) =
                            (self.temporary(GENERAL), [self.read(whole), byte(count)]);
                        self.compute_into(rotated, VEX_Rorx_r32_rm32_imm8, 4, &args);
                        rotated
                    }
                    _ => self.register(x),
                };
                let (code, kept) =
                    if mask == 0xff { (Movzx_r32_rm8, 1) } else { (Movzx_r32_rm16, 2) };
                self.compute_into(result, code, 4, &[Arg::ReadAnywhere(source, kept)]);
            }
            (Add | Sub | And | Or | Xor, _) => {
                let (first, (code, second)) =
                    (self.register(x), self.second_operand(arithmetic(op), y));
                self.emit(code, &[Arg::Modify(result, first, bytes), second]);
            }
            (Mul, Some(factor)) => {
                let source = self.source(x);
                self.compute_into(
                    result,
                    pick([Imul_r32_rm32_imm32, Imul_r64_rm64_imm32], ty),
                    bytes,
                    &[source, long_immediate(ty, factor)],
                );
            }
            (Mul, None) => {
                let args = [Arg::Modify(result, self.register(x), bytes), self.source(y)];
                self.emit(pick([Imul_r32_rm32, Imul_r64_rm64], ty), &args);
            }
            (Rotl, Some(count)) => {
                let args = [self.source(x), byte(8 * bytes as i32 - count)];
                self.compute_into(
                    result,
                    pick([VEX_Rorx_r32_rm32_imm8, VEX_Rorx_r64_rm64_imm8], ty),
                    bytes,
                    &args,
                );
            }
            (Rotl, None) => {
                let [x, count] = [x, y].map(|operand| self.register(operand));
                let [up, back, down] = [(); 3].map(|()| self.temporary(GENERAL));
                self.emit(Neg_rm32, &[Arg::Modify(back, count, 4)]);
                for (op, shifted, count) in [(Shl, up, count), (ShrU, down, back)] {
                    self.compute_into(
                        shifted,
                        pick(shift(op)[1], ty),
                        bytes,
                        &[Arg::Read(x, bytes), Arg::Read(count, bytes)],
                    );
                }
                self.emit(
                    pick(arithmetic(Or)[0], ty),
                    &[Arg::Modify(result, up, bytes), Arg::Read(down, bytes)],
                );
            }
            (Shl | ShrS | ShrU, Some(count)) => {
                let args = [Arg::Modify(result, self.register(x), bytes), byte(count)];
                self.emit(pick(shift(op)[0], ty), &args);
            }
            (Shl | ShrS | ShrU, None) => {
                let args = [self.source(x), self.read(y)];
                self.compute_into(result, pick(shift(op)[1], ty), bytes, &args);
            }
            (MinS | MinU | MaxS | MaxU, _) => {
                let (first, second) =
                    (self.register(x), Arg::ReadAnywhere(self.register(y), bytes));
                self.emit(pick(COMPARE[0], ty), &[Arg::Read(first, bytes), second]);
                let less =
                    if matches!(op, MinS | MaxS) { Condition::LESS } else { Condition::BELOW };
                self.move_if(
                    if matches!(op, MinS | MinU) { less.swapped() } else { less },
                    ty,
                    result,
                    second,
                    first,
                );
            }
            _ => self.double_width(op, ty, result, x, y),
        }
    }

    /// Multiplications and divisions that work on `rdx:rax`.
    fn double_width(&mut self, op: Binary, ty: Type, result: VReg, x: Value, y: Value) {
        use Binary::*;
        let (first, second, other) = (self.register(x), self.read(y), self.temporary(GENERAL));
        let (low, high) = if matches!(op, DivS | DivU) { (result, other) } else { (other, result) };
        let mut args = vec![
            second,
            Arg::ImplicitRead(first, RAX),
            Arg::ImplicitWrite(low, RAX),
            Arg::ImplicitWrite(high, RDX),
        ];
        if op.is_division() {
            let upper = self.temporary(GENERAL);
            match op {
                DivS | RemS => self.emit(
                    pick([Cdq, Cqo], ty),
                    &[Arg::ImplicitRead(first, RAX), Arg::ImplicitWrite(upper, RDX)],
                ),
                _ => self.emit_kind(Kind::Zero, &[Arg::Write(upper, 4)]),
            }
            args.push(Arg::ImplicitRead(upper, RDX));
        }
        let forms = match op {
            MulHiS => [Imul_rm32, Imul_rm64],
            MulHiU => [Mul_rm32, Mul_rm64],
            DivS | RemS => [Idiv_rm32, Idiv_rm64],
            _ => [Div_rm32, Div_rm64],
        };
        self.emit(pick(forms, ty), &args);
    }

    /// Sets the flags from a `Bool`. Nothing that changes them may come before their use.
    pub fn test(&mut self, condition: Value) -> Condition {
        let (op, x, y) = match (self.function[condition].op, &self.function[condition].args[..]) {
            (Op::Binary(Binary::Xor), &[opposite, one]) if self.function.bits(one) == Some(1) => {
                return self.test(opposite).negated();
            }
            (Op::Compare(op), &[x, y]) if !matches!(op, Compare::FEq | Compare::FNe) => (op, x, y),
            _ => {
                let truth = Arg::Read(self.register(condition), 1);
                self.emit(Test_rm8_r8, &[truth, truth]);
                return Condition::EQUAL.negated();
            }
        };
        let ty = self.function[x].ty;
        let holds = match op {
            Compare::Eq => Condition::EQUAL,
            Compare::Ne => Condition::EQUAL.negated(),
            Compare::LtS => Condition::LESS,
            Compare::LeS => Condition::LESS_OR_EQUAL,
            Compare::LtU | Compare::FLt => Condition::BELOW,
            _ => Condition::BELOW_OR_EQUAL,
        };
        // A comparison may be made again for each user, so it takes no load for itself.
        let current = self.current.take();
        // Only "above" is false for unordered floats.
        let swaps = ty.scalar.is_float() || self.immediate(x).is_some();
        let (x, y) = if swaps { (y, x) } else { (x, y) };
        let first = self.read(x);
        let (code, second) = match ty {
            Type::F32 => (VEX_Vucomiss_xmm_xmmm32, self.source(y)),
            Type::F64 => (VEX_Vucomisd_xmm_xmmm64, self.source(y)),
            _ => self.second_operand(COMPARE, y),
        };
        self.emit(code, &[first, second]);
        self.current = current;
        if swaps { holds.swapped() } else { holds }
    }
}

/// The forms with an immediate count and with one in a register.
fn shift(op: Binary) -> [Sized; 2] {
    match op {
        Binary::Shl => {
            [[Shl_rm32_imm8, Shl_rm64_imm8], [VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64]]
        }
        Binary::ShrS => {
            [[Sar_rm32_imm8, Sar_rm64_imm8], [VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64]]
        }
        _ => [[Shr_rm32_imm8, Shr_rm64_imm8], [VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64]],
    }
}
