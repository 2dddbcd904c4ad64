//! Rules for integer, `Bool` and pointer arithmetic.

use crate::compiler::ir::{Binary, Builder, Cast, Facts, Op, Scalar, Value};
use Binary::*;

/// As many as a word has bytes.
const MOST_FIELDS: u32 = 8;

impl Builder {
    pub(super) fn fold_integer(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let simpler = match self.function.integer(b) {
            Some(number) => self.fold_with_constant(op, a, number),
            None => self.fold_variables(op, a, b),
        };
        simpler
            .or_else(|| self.fold_by_range(op, a, b))
            .or_else(|| self.fold_truth_values(op, a, b))
            .or_else(|| self.fold_narrower(op, a, b))
    }

    fn fold_with_constant(&mut self, op: Binary, a: Value, number: i64) -> Option<Value> {
        let ty = self.ty(a);
        let width = i64::from(ty.scalar.bits());
        let bits = number as u64 & ty.scalar.ones();
        let power = bits.is_power_of_two().then_some(i64::from(bits.trailing_zeros()));
        match (op, number) {
            (Add | Sub | Or | Xor | Shl | ShrS | ShrU | Rotl, 0) | (And, -1) => return Some(a),
            (Mul, 1) | (DivS | DivU, 0 | 1) => return Some(a),
            (Mul | And, 0) | (Or, -1) => return Some(self.int(ty, number)),
            (RemS | RemU, 0 | 1) | (RemS, -1) => return Some(self.int(ty, 0)),
            (Mul | DivS, -1) => return Some(self.negate(a)),
            (Sub, _) => return Some(self.binary_with(Add, a, number.wrapping_neg())),
            (Shl | ShrS | ShrU | Rotl, _) if !(0..width).contains(&number) => {
                return Some(self.binary_with(op, a, number & (width - 1)));
            }
            _ => {}
        }
        match (op, power) {
            (Mul, Some(power)) => return Some(self.binary_with(Shl, a, power)),
            (DivU, Some(power)) => return Some(self.binary_with(ShrU, a, power)),
            (RemU, Some(_)) => return Some(self.binary_with(And, a, number.wrapping_sub(1))),
            _ => {}
        }
        if op == And && self.facts(a).ones & !bits == 0 {
            return Some(a);
        }
        // How LLVM adds to a scaled index.
        if op == Or && self.with_constant(a, Shl).is_some_and(|(_, count)| bits >> count == 0) {
            return Some(self.binary_with(Add, a, number));
        }
        if (op, ty.scalar) == (Xor, Scalar::Bool)
            && let Some(opposite) = self.opposite(a)
        {
            return Some(opposite);
        }
        let Op::Binary(inner) = self.function[a].op else { return None };
        let [x, y] = self.operands(a, Op::Binary(inner))?;
        match self.function.integer(y) {
            Some(first) => self.fold_two_constants(x, (inner, first), (op, number)),
            None => None,
        }
        .or_else(|| self.fold_ignored_bits(op, bits, inner, [x, y]))
        .or_else(|| (op == And).then(|| self.fold_inserted_fields(a, bits, MOST_FIELDS))?)
    }

    /// `((x & earlier) | field | ...) & mask`, where the mask spares the fields, masks `x` once. So
    /// a word whose bytes are all replaced in turn no longer depends on its old value.
    fn fold_inserted_fields(&mut self, word: Value, mask: u64, room: u32) -> Option<Value> {
        if self.with_constant(word, And).is_some() && room < MOST_FIELDS {
            return Some(self.binary_with(And, word, mask as i64));
        }
        let [x, y] = self.operands(word, Op::Binary(Or)).filter(|_| room > 0)?;
        let is_spared = |&(field, _): &(Value, Value)| self.facts(field).ones & !mask == 0;
        let (field, rest) = [(x, y), (y, x)].into_iter().find(is_spared)?;
        let masked = self.fold_inserted_fields(rest, mask, room - 1)?;
        Some(self.binary(Or, masked, field))
    }

    /// `(x inner first) outer second`.
    fn fold_two_constants(
        &mut self,
        x: Value,
        (inner, first): (Binary, i64),
        (outer, second): (Binary, i64),
    ) -> Option<Value> {
        let ty = self.ty(x);
        let width = i64::from(ty.scalar.bits());
        let first_value = self.int(ty, first);
        Some(match (inner, outer) {
            (Add, Add) | (Mul, Mul | Shl) | (And, And) | (Or, Or) | (Xor, Xor) => {
                let both = self.binary_with(outer, first_value, second);
                self.binary(inner, x, both)
            }
            (Or, ShrU) => {
                let [x, first] = [x, first_value].map(|part| self.binary_with(outer, part, second));
                self.binary(inner, x, first)
            }
            (Shl, Mul) => self.binary_with(Mul, x, second << first),
            (Shl, Shl) | (ShrU, ShrU) if first + second >= width => self.int(ty, 0),
            (Shl, Shl) | (ShrU, ShrU) | (Rotl, Rotl) => self.binary_with(inner, x, first + second),
            (ShrS, ShrS) => self.binary_with(ShrS, x, (first + second).min(width - 1)),
            (Shl, ShrU) if first == second => {
                self.binary_with(And, x, (ty.scalar.ones() >> first) as i64)
            }
            (ShrU | ShrS, Shl) if first == second => self.binary_with(And, x, -1 << first),
            // How LLVM widens the low half of an index, and perhaps scales it.
            (Shl, ShrS) if (first, width) == (32, 64) && second <= first => {
                let low = self.cast(Cast::Narrow, x, Scalar::I32);
                let extended = self.cast(Cast::SExt, low, Scalar::I64);
                self.binary_with(Shl, extended, first - second)
            }
            // The sign extension of a field needs no shift to bring it down first.
            (Shl, ShrS)
                if let Some((word, start)) = self.with_constant(x, ShrU)
                    && start <= first
                    && first <= second =>
            {
                let raised = self.binary_with(Shl, word, first - start);
                self.binary_with(ShrS, raised, second)
            }
            (And, ShrS | ShrU) if first >> second == -1 => self.binary_with(outer, x, second),
            (Shl, ShrS) if first == second => {
                let limit = 1 << (width - 1 - first);
                self.facts(x).within(-limit, limit - 1).then_some(x)?
            }
            // Bits that the outer operation drops need not be made by the inner one.
            (ShrS, And) if second as u64 & ty.scalar.ones() <= ty.scalar.ones() >> first => {
                let shifted = self.binary_with(ShrU, x, first);
                self.binary_with(And, shifted, second)
            }
            (And, Shl) if (!first << second) as u64 & ty.scalar.ones() == 0 => {
                self.binary_with(Shl, x, second)
            }
            _ => return None,
        })
    }

    /// Drops the side of an `Or` whose bits are all masked or shifted away.
    fn fold_ignored_bits(
        &mut self,
        op: Binary,
        bits: u64,
        inner: Binary,
        sides: [Value; 2],
    ) -> Option<Value> {
        let kept = match (inner, op) {
            (Or, And) => bits,
            (Or, ShrU) => u64::MAX << bits,
            _ => return None,
        };
        let ignored = sides.iter().position(|&side| self.facts(side).ones & kept == 0)?;
        Some(self.binary_with(op, sides[1 - ignored], bits as i64))
    }

    fn fold_variables(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        match op {
            And | Or | MinS | MinU | MaxS | MaxU if a == b => return Some(a),
            Sub | Xor if a == b => return Some(self.int(ty, 0)),
            Shl | ShrS | ShrU | Rotl => {
                let (count, mask) = self.with_constant(b, And)?;
                let needed = i64::from(ty.scalar.bits() - 1);
                return (mask & needed == needed).then(|| self.binary(op, a, count));
            }
            _ => {}
        }
        if matches!(op, Add | Sub) {
            if let Some((x, number)) = self.with_constant(a, Add) {
                let rest = self.binary(op, x, b);
                return Some(self.binary_with(Add, rest, number));
            }
            if let Some((y, number)) = self.with_constant(b, Add) {
                let rest = self.binary(op, a, y);
                return Some(self.binary_with(op, rest, number));
            }
        }
        // How LLVM takes a remainder beside a quotient.
        if op == Sub
            && let Some((x, mask)) = self.with_constant(b, And)
            && x == a
        {
            return Some(self.binary_with(And, a, !mask));
        }
        if op == Sub
            && let Some([x, y]) = self.operands(a, Op::Binary(Add))
            && (x == b || y == b)
        {
            return Some(if x == b { y } else { x });
        }
        if matches!(op, Or | Xor | Add) {
            return self.fold_rotation(a, b).or_else(|| self.fold_rotation(b, a));
        }
        None
    }

    fn fold_rotation(&mut self, left: Value, right: Value) -> Option<Value> {
        let (x, up) = self.with_constant(left, Shl)?;
        let (y, down) = self.with_constant(right, ShrU)?;
        let whole = up + down == i64::from(self.ty(x).scalar.bits());
        (x == y && whole).then(|| self.binary_with(Rotl, x, up))
    }

    fn fold_by_range(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let (x, y) = (self.facts(a), self.facts(b));
        let natural = x.is_natural() && y.is_natural();
        let lesser = (x.high <= y.low).then_some(a).or((y.high <= x.low).then_some(b));
        match op {
            DivS if natural => Some(self.binary(DivU, a, b)),
            RemS if natural => Some(self.binary(RemU, a, b)),
            RemU if natural && x.high < y.low => Some(a),
            ShrS if x.is_natural() => Some(self.binary(ShrU, a, b)),
            MinU if natural => Some(self.binary(MinS, a, b)),
            MaxU if natural => Some(self.binary(MaxS, a, b)),
            MinS => lesser,
            MaxS => lesser.map(|lesser| if lesser == a { b } else { a }),
            _ => None,
        }
    }

    /// 64-bit arithmetic whose operands and result fit in 32 bits is done there.
    fn fold_narrower(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        if ty.scalar != Scalar::I64 || !self.is_extended(a) || !self.is_extended(b) {
            return None;
        }
        let (x, y) = (self.facts(a), self.facts(b));
        let agrees = match op {
            Add | Sub | Mul | And | Or | Xor | MinS | MaxS | MinU | MaxU => true,
            DivU | RemU => x.is_natural() && y.is_natural(),
            Shl | ShrS => y.within(0, 31),
            ShrU => x.is_natural() && y.within(0, 31),
            _ => false,
        };
        let bitwise = matches!(op, And | Or | Xor | MinU | MaxU);
        if !agrees || !(bitwise || Facts::binary(op, ty.scalar, x, y).fits_in_32_bits()) {
            return None;
        }
        let [a, b] = [a, b].map(|side| self.cast(Cast::Narrow, side, Scalar::I32));
        let narrow = self.binary(op, a, b);
        Some(self.cast(Cast::SExt, narrow, Scalar::I64))
    }

    pub(super) fn fold_ptr_add(&mut self, pointer: Value, bytes: Value) -> Option<Value> {
        if self.function.bits(bytes) == Some(0) {
            return Some(pointer);
        }
        let (base, before) = self.function.split_offset(pointer);
        if let Some(number) = self.function.integer(bytes) {
            return (before != 0).then(|| self.offset(base, before.wrapping_add(number)));
        }
        let (rest, number) = self.peel_constant(bytes).unwrap_or((bytes, 0));
        if (rest, before) == (bytes, 0) {
            return None;
        }
        let moved = self.ptr_add(base, rest);
        Some(self.offset(moved, before.wrapping_add(number)))
    }

    /// `bytes` as something plus a constant, which can then become a displacement.
    fn peel_constant(&mut self, bytes: Value) -> Option<(Value, i64)> {
        const LARGEST_INDEX_STEP: u64 = 1 << 26;
        match self.function[bytes].op {
            Op::Binary(Add) => self.with_constant(bytes, Add),
            Op::Binary(op @ (Shl | Mul)) => {
                let (index, amount) = self.with_constant(bytes, op)?;
                let (rest, number) = self.peel_constant(index)?;
                let factor = if op == Shl { 1 << amount } else { amount };
                Some((self.binary_with(op, rest, amount), number.wrapping_mul(factor)))
            }
            Op::Cast(cast @ (Cast::SExt | Cast::IndexExt)) => {
                let (rest, number) = self.with_constant(self.function[bytes].args[0], Add)?;
                let Facts { low, high, .. } = self.facts(rest);
                let exact = [low, high].iter().all(|end| i32::try_from(end + number).is_ok());
                let near = cast == Cast::IndexExt && number.unsigned_abs() <= LARGEST_INDEX_STEP;
                (exact || near).then(|| (self.cast(cast, rest, Scalar::I64), number))
            }
            _ => None,
        }
    }
}
