//! Calls to the program's own functions, and to `printf`.

use super::{Lowering, returned, symbol};
use crate::compiler::front::source::Pos;
use crate::compiler::front::tree::{ExprId, FunctionId};
use crate::compiler::ir::{Access, Args, Cast, Op, Scalar, Service, Space, Type, Value};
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

    /// Packs the arguments as `printf::format` reads them.
    pub(super) fn printf(&mut self, args: &[ExprId]) -> Value {
        let format = self.value(args[0]);
        let mut words = Vec::new();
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
            words.push(self.builder.constant(Type::I64, printf::header(kind, ty.lanes())));
            words.extend(self.builder.lanes(wide));
        }
        let builder = &mut self.builder;
        let size = 8 * words.len() as u64;
        let slot = builder.add_slot(size.max(8), 8);
        let packed = builder.slot_address(slot);
        for (word, offset) in words.into_iter().zip((0..).step_by(8)) {
            let address = builder.offset(packed, offset);
            builder.store(Access::new(Space::Private), address, word);
        }
        let size = builder.constant(Type::I64, size);
        let status = builder.emit(Op::Service(Service::Printf), Type::I64, &[format, packed, size]);
        builder.cast(Cast::Narrow, status, Scalar::I32)
    }
}
