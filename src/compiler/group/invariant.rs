//! Values of a region that are fixed before any of its work-items start, and so can be computed
//! outside it.

use super::item::Input;
use crate::compiler::ir::{Args, Builder, Function, Op, Space, Value};
use crate::compiler::opt::{self, Aliases};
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

/// The loads that all work-items start with, such as that of a reduction's result. A store that
/// could change one of them within the region would race with it.
pub fn shared_loads(region: &Function) -> Vec<Value> {
    // A load before an atomic is a guess at its operand, which should be fresh.
    if region.has(|op| matches!(op, Op::Atomic(..))) {
        return Vec::new();
    }
    let (mut invariants, mut lifted) = (Invariants::new(region), Vec::new());
    let entry = region.entry();
    for &value in region[entry].insts.iter().take_while(|&&it| !region[it].op.has_effect()) {
        if let Op::Load(access) = region[value].op
            && matches!(access.space, Space::Local | Space::Global | Space::Constant)
            && invariants.holds(region, region[value].args[0])
        {
            invariants.0.insert(value, true);
            lifted.push(value);
        }
    }
    lifted
}

/// Makes `loads` once in `b`, adds their values to `args`, and gives the region that takes them.
pub fn lift(
    b: &mut Builder,
    region: &Function,
    loads: &[Value],
    args: &mut Vec<Value>,
) -> Function {
    let (mut import, mut rest) = (Importer::new(region, args), region.clone());
    let mut aliases = Aliases::default();
    for &load in loads {
        args.push(import.value(b, load));
        let param = rest.add_param(region.entry(), region[load].ty);
        rest[param].facts = region[load].facts;
        aliases.set(load, param);
    }
    aliases.apply(&mut rest);
    opt::drop_dead(&mut rest);
    rest
}
