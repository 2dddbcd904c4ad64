//! Calls to the program's own functions, and to `printf`.

use super::{Lowering, returned, symbol};
use crate::compiler::front::source::Pos;
use crate::compiler::front::tree::{ExprId, FunctionId};
use crate::compiler::ir::{Args, Cast, Scalar, Value};
use crate::compiler::printf;

impl Lowering<'_> {
    /// `result` is where a struct goes.
    pub(super) fn call(
        &mut self,
        id: FunctionId,
        args: &[ExprId],
        result: Option<Value>,
        pos: Pos,
    ) -> Value {
        let mut values: Args = result.into_iter().collect();
        for &arg in args {
            values.push(if self.tree[arg].ty.ty.is_aggregate() {
                self.pass_aggregate(arg)
            } else {
                self.value(arg)
            });
        }
        let (callee, _) =
            self.callees.entry(id).or_insert_with(|| (symbol(self.cx, self.tree, id), pos));
        self.builder.call(callee, returned(self.tree.functions[id].result), &values)
    }

    pub(super) fn printf(&mut self, args: &[ExprId]) -> Value {
        let format = self.value(args[0]);
        let mut wide_args = Vec::new();
        for &arg in &args[1..] {
            let (ty, value) = (self.tree[arg].ty.ty, self.value(arg));
            let (kind, wide) = match ty {
                _ if ty.is_float() => {
                    let value = self.computable(value, ty);
                    (printf::Kind::Float, self.builder.cast(Cast::FloatToFloat, value, Scalar::F64))
                }
                _ if ty.is_pointer() => (printf::Kind::Pointer, value),
                _ => {
                    (printf::Kind::Integer, self.builder.resize(value, Scalar::I64, ty.is_signed()))
                }
            };
            wide_args.push((kind, wide));
        }
        printf::emit(&mut self.builder, format, &wide_args)
    }
}
