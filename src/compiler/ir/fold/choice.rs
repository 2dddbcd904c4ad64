//! Rules for comparisons and selections.

use crate::compiler::ir::{Args, Binary, Builder, Cast, Compare, Op, Scalar, Value};
use Compare::*;

impl Builder {
    pub(super) fn fold_compare(&mut self, op: Compare, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        if ty.scalar.is_float() {
            let [a, b] = self.narrower_floats([a, b])?;
            return Some(self.compare(op, a, b));
        }
        let result = ty.with_scalar(Scalar::Bool);
        if a == b {
            return Some(self.constant(result, matches!(op, Eq | LeS | LeU).into()));
        }
        if matches!(op, Eq | Ne) && self.sorts_after(a, b) {
            return Some(self.compare(op, b, a));
        }
        let (x, y) = (self.facts(a), self.facts(b));
        let known = match op {
            Eq | Ne if x.high < y.low || y.high < x.low => Some(op == Ne),
            LtS if x.high < y.low || x.low >= y.high => Some(x.high < y.low),
            LeS if x.high <= y.low || x.low > y.high => Some(x.high <= y.low),
            LtU if self.function.bits(b) == Some(0) => Some(false),
            LeU if self.function.bits(a) == Some(0) => Some(true),
            _ => None,
        };
        if let Some(known) = known {
            return Some(self.constant(result, known.into()));
        }
        if matches!(op, LtU | LeU) && x.is_natural() && y.is_natural() {
            return Some(self.compare(if op == LtU { LtS } else { LeS }, a, b));
        }
        if let Some([a, b]) = self.offsets_from_one_pointer([a, b]) {
            let signed = [(LtU, LtS), (LeU, LeS)].into_iter().find(|pair| pair.0 == op);
            return Some(self.compare(signed.map_or(op, |pair| pair.1), a, b));
        }
        if let Some(spread) = self.spread_over_choice(Op::Compare(op), &[a, b]) {
            return Some(spread);
        }
        if let (Eq | Ne, Some([first, arms @ ..]), Some([second, other_arms @ ..])) =
            (op, self.constant_choice(a), self.constant_choice(b))
            && arms == other_arms
            && [self.ty(first), self.ty(second)] == [result; 2]
        {
            let differ = self.binary(Binary::Xor, first, second);
            return Some(if op == Ne { differ } else { self.not(differ) });
        }
        let narrow_op = match op {
            _ if self.is_extended(a) && self.is_extended(b) => op,
            _ if !self.is_zero_extended(a) || !self.is_zero_extended(b) => return None,
            LtS => LtU,
            LeS => LeU,
            _ => op,
        };
        let [a, b] = [a, b].map(|side| self.cast(Cast::Narrow, side, Scalar::I32));
        Some(self.compare(narrow_op, a, b))
    }

    /// Pointers into one object compare as their offsets do, which work-items may share.
    fn offsets_from_one_pointer(&mut self, pointers: [Value; 2]) -> Option<[Value; 2]> {
        const LONGEST_CHAIN: usize = 4;
        let [first, second] = pointers.map(|pointer| {
            let base = |&pointer: &Value| Some(self.operands::<2>(pointer, Op::PtrAdd)?[0]);
            std::iter::successors(Some(pointer), base).take(LONGEST_CHAIN).collect::<Args>()
        });
        let common = first.iter().copied().find(|base| second.contains(base))?;
        Some([first, second].map(|chain| {
            let zero = self.int(self.ty(common), 0);
            let steps = chain.into_iter().take_while(|&pointer| pointer != common);
            steps.fold(zero, |sum, pointer| {
                self.binary(Binary::Add, sum, self.function[pointer].args[1])
            })
        }))
    }

    /// The comparison that holds when `condition` does not.
    pub(super) fn opposite(&mut self, condition: Value) -> Option<Value> {
        let Op::Compare(op) = self.function[condition].op else { return None };
        let [a, b] = self.operands(condition, Op::Compare(op))?;
        Some(self.compare(op.opposite()?, b, a))
    }

    pub(super) fn fold_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(bits) = self.function.bits(condition) {
            return Some(if bits != 0 { a } else { b });
        }
        if a == b || self.function[b].op == Op::Undef {
            return Some(a);
        }
        if self.function[a].op == Op::Undef {
            return Some(b);
        }
        if let Some((opposite, -1)) = self.with_constant(condition, Binary::Xor) {
            return Some(self.select(opposite, b, a));
        }
        let arm = |arm: Value, taken: usize| match self.operands::<3>(arm, Op::Select) {
            Some(inner) if inner[0] == condition => inner[taken],
            _ => arm,
        };
        let arms = (arm(a, 1), arm(b, 2));
        if arms != (a, b) {
            return Some(self.select(condition, arms.0, arms.1));
        }
        if self.ty(a) == self.ty(condition) {
            return self.fold_boolean_select(condition, a, b);
        }
        let Op::Compare(test) = self.function[condition].op else { return None };
        let compared = self.operands::<2>(condition, Op::Compare(test))?;
        let (least, most) = match test {
            LtS | LeS => (Binary::MinS, Binary::MaxS),
            LtU | LeU => (Binary::MinU, Binary::MaxU),
            FLt => (Binary::FMin, Binary::FMax),
            _ => return None,
        };
        let op = [(least, [a, b]), (most, [b, a])].into_iter().find(|row| row.1 == compared)?.0;
        Some(self.binary(op, a, b))
    }

    fn fold_boolean_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (op, side, other) = match (self.function.bits(a), self.function.bits(b)) {
            (_, Some(0)) => (Binary::And, condition, a),
            (Some(1), _) => (Binary::Or, condition, b),
            (Some(_), _) => (Binary::And, self.not(condition), b),
            (_, Some(_)) => (Binary::Or, self.not(condition), a),
            _ => return None,
        };
        Some(self.binary(op, side, other))
    }

    /// The condition and arms of a choice between two constants.
    fn constant_choice(&self, value: Value) -> Option<[Value; 3]> {
        let parts = self.operands::<3>(value, Op::Select)?;
        parts[1..].iter().all(|&arm| self.function.bits(arm).is_some()).then_some(parts)
    }

    /// `(c ? 1 : 0) op constant` becomes a choice between two results.
    pub(super) fn spread_over_choice(&mut self, op: Op, args: &[Value; 2]) -> Option<Value> {
        let at = args.iter().position(|&arg| self.function.bits(arg).is_none())?;
        self.function.bits(args[1 - at])?;
        let [condition, yes, no] = self.constant_choice(args[at])?;
        let ty = self.ty(yes);
        let ty = if matches!(op, Op::Compare(_)) { ty.with_scalar(Scalar::Bool) } else { ty };
        let [yes, no] = [yes, no].map(|arm| {
            let mut args = *args;
            args[at] = arm;
            self.emit(op, ty, &args)
        });
        Some(self.select(condition, yes, no))
    }

    /// Logic on C's truth values is done on the conditions themselves.
    pub(super) fn fold_truth_values(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        if let Some(spread) = self.spread_over_choice(Op::Binary(op), &[a, b]) {
            return Some(spread);
        }
        let ([first, yes, no], [second, arms @ ..]) =
            (self.constant_choice(a)?, self.constant_choice(b)?);
        let alike = arms == [yes, no] && self.ty(first) == self.ty(second);
        let is_logic = matches!(op, Binary::And | Binary::Or | Binary::Xor);
        if !alike || !is_logic || self.function.bits(no) != Some(0) {
            return None;
        }
        let both = self.binary(op, first, second);
        Some(self.select(both, yes, no))
    }

    pub(super) fn fold_cast_of_choice(&mut self, op: Cast, a: Value, to: Scalar) -> Option<Value> {
        let [condition, yes, no] = self.constant_choice(a)?;
        let [yes, no] = [yes, no].map(|arm| self.cast(op, arm, to));
        Some(self.select(condition, yes, no))
    }
}
