//! Expressions that give a value: operators and conversions.

use super::Lowering;
use crate::compiler::builtins::Element;
use crate::compiler::front::tree::{Arithmetic, Comparison, Expr, ExprId, ExprKind};
use crate::compiler::front::types::Type;
use crate::compiler::ir::{self, Args, Binary, Compare, HALF_SIGN, Op, Unary, Value, eval};

impl Lowering<'_> {
    /// A struct gives its address, and `void` a value that means nothing.
    pub(super) fn value(&mut self, id: ExprId) -> Value {
        let expr = &self.tree[id];
        let ty = expr.ty.ty;
        match expr.kind {
            ExprKind::Const(bits) => self.builder.constant(ty.lowered(), bits),
            _ if ty.is_aggregate() => self.place(id).address,
            _ => match self.nested(expr.pos, |this| this.compute(id, expr)) {
                Some(value) => value,
                None => self.builder.undef(ty.lowered()),
            },
        }
    }

    fn compute(&mut self, id: ExprId, expr: &Expr) -> Value {
        let (tree, ty) = (self.tree, expr.ty.ty);
        match expr.kind {
            ExprKind::Zero => self.builder.constant(ty.lowered(), 0),
            ExprKind::Read(place) => self.read(place),
            ExprKind::Address(place) => self.place(place).address,
            ExprKind::Convert(operand) => self.convert(operand, ty),
            ExprKind::Reinterpret(operand) => {
                let value = self.value(operand);
                self.builder.reinterpret(
                    value,
                    tree[operand].ty.ty.stored(),
                    ty.lowered(),
                    ty.stored(),
                )
            }
            ExprKind::Splat(operand) => {
                let value = self.value(operand);
                self.builder.splat(value, ty.lanes())
            }
            ExprKind::Vector(ref parts) => {
                let mut lanes = Args::new();
                for &part in tree.list(parts) {
                    let value = self.value(part);
                    lanes.extend(self.builder.lanes(value));
                }
                self.builder.build(&lanes)
            }
            ExprKind::Negate(operand) | ExprKind::Complement(operand) => {
                let value = self.value(operand);
                let result = match expr.kind {
                    ExprKind::Complement(_) => self.builder.not(value),
                    _ if ty.is_half() => self.builder.binary_with(Binary::Xor, value, HALF_SIGN),
                    _ if ty.is_float() => self.builder.unary(Unary::FNeg, value),
                    _ => self.builder.negate(value),
                };
                self.builder.wrap(result, ty.stored())
            }
            ExprKind::Arithmetic(operation, left, right) => {
                let result = match self.fused(operation, left, right) {
                    Some(value) => value,
                    None => self.arithmetic(operation, left, right, ty),
                };
                if ty.is_half() { self.builder.round_to_half(result) } else { result }
            }
            ExprKind::Compare(..) | ExprKind::And(..) | ExprKind::Or(..) => {
                let holds = self.truth(id);
                self.number_for(holds, ty, if ty.is_vector() { -1 } else { 1 })
            }
            ExprKind::Choose(condition, then, otherwise) => self.choose(condition, then, otherwise),
            ExprKind::Comma(first, second) => {
                self.value(first);
                self.value(second)
            }
            ExprKind::Offset(pointer, count) => {
                let (address, count) = self.operands(pointer, count);
                self.builder.element(address, count, self.stride(pointer))
            }
            ExprKind::Distance(to, from) => self.distance(to, from),
            ExprKind::Assign(place, operand) => {
                let value = self.value(operand);
                let target = self.target(place);
                self.write(target, value);
                value
            }
            ExprKind::Update { place, value, gives_old } => self.update(place, value, gives_old),
            ExprKind::Current => self.current(),
            ExprKind::Call(function, ref args) => {
                self.call(function, tree.list(args), None, expr.pos)
            }
            ExprKind::Builtin(builtin, ref args) => {
                let args: Args = tree.list(args).iter().map(|&arg| self.value(arg)).collect();
                self.set_line(expr.pos);
                self.builder.call(&tree.builtins[builtin], ty.lowered(), &args)
            }
            ExprKind::Printf(ref args) => self.printf(tree.list(args)),
            ExprKind::Block(steps, last) => {
                self.inner_steps(&tree.steps[steps]);
                match last {
                    Some(last) => self.value(last),
                    None => self.builder.undef(ir::Type::I32),
                }
            }
            _ => unreachable!("the checker reads each place, and calls each function name"),
        }
    }

    /// The float for a half, and any other value as it is.
    pub(super) fn computable(&mut self, value: Value, ty: Type) -> Value {
        if ty.is_half() { self.builder.widen_half(value) } else { value }
    }

    /// The expression is the old value of an `Update`, perhaps converted.
    fn is_current(&self, id: ExprId) -> bool {
        match self.tree[id].kind {
            ExprKind::Convert(operand) => matches!(self.tree[operand].kind, ExprKind::Current),
            kind => matches!(kind, ExprKind::Current),
        }
    }

    /// Left to right, except that `x op= f()` reads `x` after the call.
    fn operands(&mut self, left: ExprId, right: ExprId) -> (Value, Value) {
        if self.is_current(left) {
            let right = self.value(right);
            return (self.value(left), right);
        }
        (self.value(left), self.value(right))
    }

    /// A sum or difference of which one side is a product, as one operation.
    fn fused(&mut self, operation: Arithmetic, left: ExprId, right: ExprId) -> Option<Value> {
        let factors = |id: ExprId| match self.tree[id] {
            Expr {
                kind: ExprKind::Arithmetic(Arithmetic::FusibleMul, a, b),
                is_constant: false,
                ..
            } => Some((a, b)),
            _ => None,
        };
        let (mut args, negated) = match (operation, factors(left), factors(right)) {
            (Arithmetic::Add | Arithmetic::Sub, Some((a, b)), _) => {
                ([a, b, right].map(|it| self.value(it)), 2)
            }
            (Arithmetic::Add | Arithmetic::Sub, _, Some((a, b))) if self.is_current(left) => {
                ([a, b, left].map(|it| self.value(it)), 0)
            }
            (Arithmetic::Add | Arithmetic::Sub, _, Some((a, b))) => {
                let addend = self.value(left);
                ([self.value(a), self.value(b), addend], 0)
            }
            _ => return None,
        };
        args = args.map(|arg| self.computable(arg, self.tree[left].ty.ty));
        if operation == Arithmetic::Sub {
            args[negated] = self.builder.unary(Unary::FNeg, args[negated]);
        }
        Some(self.builder.emit(Op::Mad, self.builder.ty(args[0]), &args))
    }

    fn arithmetic(
        &mut self,
        operation: Arithmetic,
        left: ExprId,
        right: ExprId,
        ty: Type,
    ) -> Value {
        use Arithmetic::*;
        let (a, b) = self.operands(left, right);
        let (a, mut b) = (self.computable(a, ty), self.computable(b, ty));
        let by_sign = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
        let op = match (operation, ty.is_float()) {
            (Add, true) => Binary::FAdd,
            (Sub, true) => Binary::FSub,
            (Div, true) if let Some(reciprocal) = self.reciprocal(a, b) => {
                b = reciprocal;
                Binary::FMul
            }
            (Div, true) => Binary::FDiv,
            (_, true) => Binary::FMul,
            (Add, _) => Binary::Add,
            (Sub, _) => Binary::Sub,
            (Mul | FusibleMul, _) => Binary::Mul,
            (Div, _) => by_sign(Binary::DivS, Binary::DivU),
            (Rem, _) => by_sign(Binary::RemS, Binary::RemU),
            (And, _) => Binary::And,
            (Or, _) => Binary::Or,
            (Xor, _) => Binary::Xor,
            (Shl, _) => Binary::Shl,
            (Shr, _) => by_sign(Binary::ShrS, Binary::ShrU),
        };
        if matches!(operation, Shl | Shr) && ty.lane_bytes() < 4 {
            b = self.builder.binary_with(Binary::And, b, i64::from(8 * ty.lane_bytes() - 1));
        }
        let result = self.builder.binary(op, a, b);
        match operation {
            And | Or | Xor | Shr | Rem => result,
            _ if ty.is_float() => result,
            _ => self.builder.wrap(result, ty.stored()),
        }
    }

    /// What to multiply by instead of dividing by a constant, where the options allow that.
    fn reciprocal(&mut self, dividend: Value, divisor: Value) -> Option<Value> {
        let (function, ty) = (&self.builder.function, self.builder.ty(divisor));
        let bits = function
            .bits(divisor)
            .filter(|_| self.cx.options.unsafe_math && function.bits(dividend).is_none())?;
        let reciprocal = 1.0 / eval::float(ty.scalar, bits);
        (reciprocal as f32).is_normal().then(|| self.builder.float(ty, reciprocal))
    }

    /// Whether each lane is not zero.
    pub(super) fn truth(&mut self, id: ExprId) -> Value {
        let (comparison, ty, (a, b)) = match self.tree[id].kind {
            ExprKind::Compare(comparison, left, right) => {
                (comparison, self.tree[left].ty.ty, self.operands(left, right))
            }
            ExprKind::And(..) | ExprKind::Or(..) => {
                return self.either(id, |this, holds| [this.builder.boolean(holds)].into())[0];
            }
            _ => {
                let ty = self.tree[id].ty.ty;
                (Comparison::Ne, ty, (self.value(id), self.builder.constant(ty.lowered(), 0)))
            }
        };
        let (a, b) = (self.computable(a, ty), self.computable(b, ty));
        let [equal, unequal, less, at_most] = match ty {
            _ if ty.is_float() => [Compare::FEq, Compare::FNe, Compare::FLt, Compare::FLe],
            _ if ty.is_signed() || ty.lane_bytes() < 4 => {
                [Compare::Eq, Compare::Ne, Compare::LtS, Compare::LeS]
            }
            _ => [Compare::Eq, Compare::Ne, Compare::LtU, Compare::LeU],
        };
        match comparison {
            Comparison::Eq => self.builder.compare(equal, a, b),
            Comparison::Ne => self.builder.compare(unequal, a, b),
            Comparison::Lt => self.builder.compare(less, a, b),
            Comparison::Le => self.builder.compare(at_most, a, b),
            Comparison::Gt => self.builder.compare(less, b, a),
            Comparison::Ge => self.builder.compare(at_most, b, a),
        }
    }

    fn number_for(&mut self, holds: Value, ty: Type, when_true: i64) -> Value {
        let [yes, no] = [when_true, 0].map(|number| self.builder.int(ty.lowered(), number));
        self.builder.select(holds, yes, no)
    }

    fn choose(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Value {
        if self.tree[condition].ty.ty.is_vector() {
            let is_set = if let ExprKind::Compare(..) = self.tree[condition].kind {
                self.truth(condition)
            } else {
                let mask = self.value(condition);
                self.builder.compare_with(Compare::LtS, mask, 0)
            };
            let (a, b) = self.operands(then, otherwise);
            return self.builder.select(is_set, a, b);
        }
        let is_void = self.tree[then].ty.ty == Type::Void;
        self.either(condition, |this, holds| {
            let value = this.value(if holds { then } else { otherwise });
            [if is_void { this.builder.undef(ir::Type::I32) } else { value }].into()
        })[0]
    }

    fn convert(&mut self, operand: ExprId, to: Type) -> Value {
        if to == Type::Bool {
            let holds = self.truth(operand);
            return self.number_for(holds, to, 1);
        }
        let (from, value) = (self.tree[operand].ty.ty, self.value(operand));
        let element = |ty: Type| match ty {
            Type::Number(number) => number.element,
            _ if ty.lowered() == ir::Type::I64 => Element::ULong,
            _ => Element::Int,
        };
        if to == Type::Void {
            value
        } else {
            element(from).convert(&mut self.builder, value, element(to))
        }
    }

    fn stride(&self, pointer: ExprId) -> u64 {
        let types = &self.tree.types;
        types.pointee(self.tree[pointer].ty.ty).map_or(1, |to| types.size(to.ty))
    }

    fn distance(&mut self, to: ExprId, from: ExprId) -> Value {
        let ((a, b), stride) = (self.operands(to, from), self.stride(to));
        let bytes = self.builder.binary(Binary::Sub, a, b);
        match stride.is_power_of_two() {
            true => self.builder.binary_with(Binary::ShrS, bytes, stride.trailing_zeros().into()),
            false => self.builder.binary_with(Binary::DivS, bytes, stride as i64),
        }
    }
}
