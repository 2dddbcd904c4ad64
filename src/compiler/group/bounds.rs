//! Finds the tests such as `lid < s`, `gid < n` or `lid == 0` that leave every later work-item of a region with
//! nothing to do, so that the work-item loop can stop there.

use super::invariant::{Importer, Invariants};
use super::item::Input;
use super::spec::SMALL_RANGE;
use crate::compiler::ir::{
    Binary, Block, Builder, Cast, Cfg, Compare, Exit, Function, Op, Scalar, Type, Value,
};
use cranelift_entity::SecondaryMap;

/// Only work-items whose id in `dimension`, plus any `start`, is below `limit`, or at it if
/// `inclusive`, have work.
pub struct Bound {
    dimension: usize,
    /// A natural `I32` to which any id can be added.
    start: Option<Value>,
    limit: Value,
    inclusive: bool,
    signed: bool,
}

pub enum Work {
    /// The region only updates what the group shares, so one work-item can stand for all.
    None,
    Within(Vec<Bound>),
}

/// `state` is the parameter that holds the address of the group's state.
pub fn work_of(function: &Function, state: Value) -> Work {
    let cfg = Cfg::new(function);
    let is_busy = |block: Block| {
        function[block].insts.iter().any(|&value| {
            let is_state =
                function.place(value).is_some_and(|at| function.root(at.pointer) == state);
            function[value].op.has_effect() && !is_state
        })
    };
    let mut leads_to_work = SecondaryMap::<Block, bool>::new();
    for &block in cfg.order.iter().rev() {
        let onward = function.successors(block).any(|to| leads_to_work[to]);
        leads_to_work[block] = onward || is_busy(block) || cfg.depth(block) > 0;
    }
    if !leads_to_work[function.entry()] {
        return Work::None;
    }
    let mut finder = Finder { function, invariants: Invariants::new(function), bounds: Vec::new() };
    let mut block = function.entry();
    while !is_busy(block)
        && let Exit::Branch(condition, [yes, no]) = &function[block].exit
        && leads_to_work[yes.to] != leads_to_work[no.to]
        && cfg.depth(block) == 0
    {
        finder.require(*condition, leads_to_work[yes.to], 8);
        block = if leads_to_work[yes.to] { yes.to } else { no.to };
    }
    Work::Within(finder.bounds)
}

struct Finder<'a> {
    function: &'a Function,
    invariants: Invariants,
    bounds: Vec<Bound>,
}

impl Finder<'_> {
    /// The dimension of the id that `value` is, and what is added to it.
    fn dimension(&mut self, value: Value) -> Option<(usize, Option<Value>)> {
        let function = self.function;
        let id = function.operands(value, Op::Cast(Cast::SExt)).map_or(value, |[narrow]| narrow);
        let of = |id: Value| (0..3).find(|&d| Input::Id(d).of(function) == id);
        let Some([a, b]) = function.operands(id, Op::Binary(Binary::Add)) else {
            return Some((of(id)?, None));
        };
        let (dimension, start) = of(a).zip(Some(b)).or(of(b).zip(Some(a)))?;
        let suits = function[start].facts.within(0, SMALL_RANGE as i64);
        (suits && self.invariants.holds(function, start)).then_some((dimension, Some(start)))
    }

    fn require(&mut self, condition: Value, truth: bool, depth: u32) {
        let inst = &self.function[condition];
        let (test, a, b) = match (inst.op, &inst.args[..]) {
            (Op::Binary(op @ (Binary::And | Binary::Or)), &[a, b])
                if (op == Binary::And) == truth && depth > 0 =>
            {
                return [a, b].into_iter().for_each(|side| self.require(side, truth, depth - 1));
            }
            (Op::Compare(test), &[a, b]) if truth => (Some(test), a, b),
            (Op::Compare(test), &[a, b]) => (test.opposite(), b, a),
            _ => return,
        };
        let (id, limit) =
            if test == Some(Compare::Eq) && self.dimension(a).is_none() { (b, a) } else { (a, b) };
        let (inclusive, signed) = match test {
            Some(Compare::LtS) => (false, true),
            Some(Compare::LtU) => (false, false),
            Some(Compare::LeS | Compare::Eq) => (true, true),
            Some(Compare::LeU) => (true, false),
            _ => return,
        };
        if let Some((dimension, start)) =
            self.dimension(id).filter(|_| self.invariants.holds(self.function, limit))
        {
            self.bounds.push(Bound { dimension, start, limit, inclusive, signed });
        }
    }
}

impl Bound {
    /// Lowers the group's `I32` extents, though never below 1.
    pub fn apply(&self, b: &mut Builder, import: &mut Importer, extents: &mut [Value; 3]) {
        let limit = import.value(b, self.limit);
        let start = self.start.map(|start| import.value(b, start));
        let start = start.unwrap_or_else(|| b.int(Type::I32, 0));
        let (extent, past) = (extents[self.dimension], i64::from(self.inclusive));
        let end = b.binary(Binary::Add, start, extent);
        let [least, most] = [(start, 1 - past), (end, -past)].map(|(place, step)| {
            let place = b.binary_with(Binary::Add, place, step);
            b.cast(Cast::SExt, place, b.ty(limit).scalar)
        });
        let limit = b.binary(if self.signed { Binary::MinS } else { Binary::MinU }, limit, most);
        let limit = b.binary(Binary::MaxS, limit, least);
        let limit = b.cast(Cast::Narrow, limit, Scalar::I32);
        let count = b.binary(Binary::Sub, limit, start);
        let count = b.binary_with(Binary::Add, count, past);
        // These change nothing, but show what the count lies between.
        let count = b.binary_with(Binary::MaxS, count, 1);
        extents[self.dimension] = b.binary(Binary::MinS, count, extent);
    }
}
