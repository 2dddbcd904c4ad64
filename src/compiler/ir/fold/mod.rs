//! Constant folding and algebraic rules, applied to each pure instruction as it is built.
//!
//! Every rule keeps a value's bits, NaN payloads aside. The normal form has constants on the
//! right and outermost, and does arithmetic in 32 bits wherever the facts allow it.

mod choice;
mod convert;
mod float;
mod integer;
mod vector;

use super::{Args, Binary, Builder, Facts, Op, Type, Value, eval};
use smallvec::SmallVec;

impl Builder {
    pub(super) fn fold(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        if !op.is_lanewise() {
            return self.fold_vector(op, ty, args);
        }
        if let Some(constant) = self.fold_constants(op, ty, args) {
            return Some(constant);
        }
        if let Some(splat) = self.fold_splats(op, ty, args) {
            return Some(splat);
        }
        match (op, args) {
            (Op::Binary(op), &[a, b]) if op.is_commutative() && self.sorts_after(a, b) => {
                Some(self.binary(op, b, a))
            }
            (Op::Binary(op), &[a, b]) if ty.scalar.is_float() => self.fold_float(op, a, b),
            (Op::Binary(op), &[a, b]) => self.fold_integer(op, a, b),
            (Op::Unary(op), &[a]) => self.fold_unary(op, a),
            (Op::Compare(op), &[a, b]) => self.fold_compare(op, a, b),
            (Op::Cast(op), &[a]) => self.fold_cast(op, a, ty),
            (Op::Select, &[condition, a, b]) => self.fold_select(condition, a, b),
            (Op::PtrAdd, &[pointer, bytes]) => self.fold_ptr_add(pointer, bytes),
            (Op::Fma, &[a, b, c]) => self.fold_fma(a, b, c),
            _ => None,
        }
    }

    fn fold_constants(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let is_known = |&arg: &Value| self.function.lane_bits(arg, 0).is_some();
        if op == Op::Mad || !args.iter().all(is_known) {
            return None;
        }
        let from = self.ty(args[0]).scalar;
        let is_splat = args.iter().all(|&arg| self.function.bits(arg).is_some());
        let mut lanes = Args::new();
        for lane in 0..if is_splat { 1 } else { ty.lanes } {
            let operands = args.iter().map(|&arg| self.function.lane_bits(arg, lane));
            let operands = operands.collect::<Option<SmallVec<u64, 3>>>()?;
            lanes.push(self.constant(ty.element(), eval::lane(op, from, ty.scalar, &operands)));
        }
        let built = self.build(&lanes);
        Some(self.splat(built, ty.lanes))
    }

    /// Lanes that all hold the same are computed once.
    fn fold_splats(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let is_splat = |&arg: &Value| {
            matches!(self.function[arg].op, Op::Splat | Op::Const(_)) || !self.ty(arg).is_vector()
        };
        if !ty.is_vector() || !args.iter().all(is_splat) {
            return None;
        }
        let scalars: Args = args.iter().map(|&arg| self.extract(arg, 0)).collect();
        let scalar = self.emit(op, ty.element(), &scalars);
        Some(self.splat(scalar, ty.lanes))
    }

    fn sorts_after(&self, a: Value, b: Value) -> bool {
        let key = |value: Value| (self.function[value].op.is_constant(), value);
        key(a) > key(b)
    }

    fn facts(&self, value: Value) -> Facts {
        self.function[value].facts
    }

    fn operands<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        self.function.operands(value, op)
    }

    fn with_constant(&self, value: Value, op: Binary) -> Option<(Value, i64)> {
        self.function.with_constant(value, op)
    }
}
