//! Constant folding and algebraic rules.

use super::{Builder, Op, Type, Value};

impl Builder {
    pub(super) fn fold(&mut self, _op: Op, _ty: Type, _args: &[Value]) -> Option<Value> {
        None
    }
}
