//! Values of a region that are fixed before any of its work-items start, and so can be computed
//! outside it.

use super::item::Input;
use crate::compiler::ir::{Args, Builder, Function, Op, Value};
use rustc_hash::FxHashMap;

const DEEPEST: u32 = 24;

pub struct Invariants(FxHashMap<Value, bool>);

impl Invariants {
    pub fn new(region: &Function) -> Self {
        let is_shared = |(index, &param): (usize, &Value)| (param, index > Input::Lane.index());
        Self(region.params().iter().enumerate().map(is_shared).collect())
    }

    pub fn holds(&mut self, region: &Function, value: Value) -> bool {
        self.holds_within(region, value, DEEPEST)
    }

    fn holds_within(&mut self, region: &Function, value: Value, depth: u32) -> bool {
        if let Some(&known) = self.0.get(&value) {
            return known;
        }
        let inst = &region[value];
        let is_local = matches!(inst.op, Op::SlotAddress(_) | Op::Address(_));
        let holds = inst.op.is_pure()
            && !is_local
            && depth > 0
            && inst.args.iter().all(|&arg| self.holds_within(region, arg, depth - 1));
        self.0.insert(value, holds);
        holds
    }
}

/// Computes a region's invariant values in another function.
pub struct Importer<'a> {
    region: &'a Function,
    known: FxHashMap<Value, Value>,
}

impl<'a> Importer<'a> {
    pub fn new(region: &'a Function, args: &[Value]) -> Self {
        Self { region, known: region.params().iter().copied().zip(args.iter().copied()).collect() }
    }

    pub fn value(&mut self, b: &mut Builder, value: Value) -> Value {
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let inst = &self.region[value];
        let args: Args = inst.args.iter().map(|&arg| self.value(b, arg)).collect();
        let imported = b.emit(inst.op, inst.ty, &args);
        self.known.insert(value, imported);
        imported
    }
}
