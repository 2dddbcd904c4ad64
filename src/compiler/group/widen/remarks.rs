//! Notes how each access, atomic and call is widened, for `explain`.

use super::Widener;
use super::bundle::Bundle;
use crate::compiler::group::explain::{Cause, Remark, Spacing};
use crate::compiler::group::shape::{ALL_DIMENSIONS, Shapes};
use crate::compiler::ir::{Binary, Function, Op, Space, Value};

impl Widener<'_> {
    /// `bundle` is what `bundles` has for the instruction.
    pub(super) fn remark_on(&mut self, value: Value, bundle: Option<&Option<Bundle>>) {
        if self.scratch.remarks.is_none() || self.b.function[self.b.block()].cold {
            return;
        }
        let inst = &self.from[value];
        let remark = match (inst.op, bundle) {
            (_, Some(bundle)) => bundle.as_ref().and_then(|it| self.remark_on_access(it)),
            (Op::Load(_) | Op::Store(_), None) => {
                self.remark_on_access(&Bundle::single(self.from, value))
            }
            (Op::Atomic(op, _), _) => Some(Remark::Atomic {
                is_combined: op.binary().is_some() && self.shapes[inst.args[0]].is_same_in_lanes(),
            }),
            (Op::Call(_) | Op::Service(_), _) => Some(Remark::Call),
            _ => None,
        };
        self.scratch.remarks.get_or_insert_default().extend(remark.map(|it| (inst.line, it)));
    }

    /// Plain accesses to private memory are mostly the compiler's own, and go unremarked.
    fn remark_on_access(&mut self, bundle: &Bundle) -> Option<Remark> {
        let shape = self.shapes[bundle.pointer];
        let spacing = match shape.stride {
            _ if self.uneven_pattern(bundle, 0).is_some() => Spacing::Patterned,
            None => Spacing::Scattered(cause(self.from, self.shapes, bundle.pointer)),
            Some(stride) if shape.is_guessed() => Spacing::Likely(stride),
            Some(0) => Spacing::Same,
            Some(stride) if stride.abs() != bundle.bytes() && !bundle.is_ragged => {
                Spacing::Strided(stride)
            }
            Some(_) if bundle.members.len() > 1 => Spacing::Joined,
            Some(_) => Spacing::Contiguous,
        };
        let (space, is_store) = (bundle.access.space, self.from[bundle.members[0].0].ty.is_void());
        let mask = self.mask(ALL_DIMENSIONS, 0);
        let is_plain = matches!(spacing, Spacing::Same | Spacing::Contiguous);
        let remark = Remark::Access { is_store, space, spacing, is_masked: !self.is_full(mask) };
        (space != Space::Private || !is_plain).then_some(remark)
    }
}

/// Follows an address back to the operation that lost its stride.
fn cause(function: &Function, shapes: &Shapes, mut value: Value) -> Cause {
    loop {
        let inst = &function[value];
        let irregular = inst.args.iter().find(|&&arg| shapes[arg].stride.is_none());
        match (inst.op, irregular) {
            (Op::Load(_) | Op::Atomic(..), _) => return Cause::Loaded,
            (Op::Param | Op::Select, _) => return Cause::Paths,
            (_, Some(&arg)) => value = arg,
            (Op::Binary(Binary::Mul | Binary::Shl), None)
                if inst.args.iter().any(|&arg| shapes[arg].is_same_in_lanes()) =>
            {
                return Cause::UnknownFactor;
            }
            _ => return Cause::Arithmetic,
        }
    }
}
