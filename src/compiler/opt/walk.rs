//! Finds the addresses that move through memory at a steady pace as a loop runs.

use super::index::Sum;
use super::induction::{self, Recurrence};
use crate::compiler::ir::{Binary, Block, Cast, Cfg, Function, Loop, Op, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// `base + (index << shift)`, where the 32-bit index is linear in the loop's counters.
pub struct Walk {
    pub base: Value,
    pub shift: i64,
    pub fixed: Sum,
    pub moving: SmallVec<Term, 2>,
    /// No sum of the terms can overflow.
    pub is_exact: bool,
}

/// `counter * factor * times`.
#[derive(Clone, Copy)]
pub struct Term {
    pub counter: Recurrence,
    pub step: Value,
    pub factor: i64,
    pub times: Option<Value>,
}

/// The function's pure instructions must already stand outside the loops that do not change them.
pub struct Walks<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    homes: &'a SecondaryMap<Value, Option<Block>>,
    of: Loop,
    counters: Vec<Recurrence>,
}

impl<'a> Walks<'a> {
    pub fn new(
        function: &'a Function,
        cfg: &'a Cfg,
        homes: &'a SecondaryMap<Value, Option<Block>>,
        of: Loop,
    ) -> Self {
        Self { function, cfg, homes, of, counters: induction::recurrences(function, cfg, of) }
    }

    fn is_fixed(&self, value: Value) -> bool {
        self.homes[value].is_none_or(|home| !self.cfg.contains(self.of, home))
    }

    fn term(&self, counter: Value, factor: i64, times: Option<Value>) -> Option<Term> {
        let counter = *self.counters.iter().find(|known| known.param == counter)?;
        let step = counter.step(self.function).filter(|&step| self.is_fixed(step))?;
        times.is_none_or(|times| self.is_fixed(times)).then_some(Term {
            counter,
            step,
            factor,
            times,
        })
    }

    /// For a pointer without a constant displacement.
    pub fn of(&self, pointer: Value) -> Option<Walk> {
        let function = self.function;
        let [base, bytes] =
            function.operands(pointer, Op::PtrAdd).filter(|&[base, _]| self.is_fixed(base))?;
        let (wide, shift) = function.with_constant(bytes, Binary::Shl).unwrap_or((bytes, 0));
        let [index] = function.operands(wide, Op::Cast(Cast::IndexExt))?;
        let mut sum = Sum::default();
        sum.add(function, index, 1);
        let is_exact = sum.is_exact(function);
        let fixed = Sum { constant: sum.constant, ..Sum::default() };
        let mut walk = Walk { base, shift, fixed, moving: SmallVec::new(), is_exact };
        for (value, factor) in sum.terms {
            match function.operands(value, Op::Binary(Binary::Mul)) {
                _ if self.is_fixed(value) => walk.fixed.terms.push((value, factor)),
                Some([a, b]) => walk.moving.push(self.term(a, factor, Some(b)).or(self.term(
                    b,
                    factor,
                    Some(a),
                ))?),
                None => walk.moving.push(self.term(value, factor, None)?),
            }
        }
        (!walk.moving.is_empty()).then_some(walk)
    }
}

impl Walk {
    /// It moves further than hardware prefetchers follow, or may do.
    pub fn is_far(&self, function: &Function) -> bool {
        self.pace(function).is_none_or(|pace| pace.unsigned_abs() >= 1024)
    }

    /// The bytes that each iteration moves it, if that is a constant.
    pub fn pace(&self, function: &Function) -> Option<i64> {
        let of_term = |term: &Term| {
            Some(
                function
                    .integer(term.step)
                    .filter(|_| term.times.is_none())?
                    .wrapping_mul(term.factor),
            )
        };
        let elements = self
            .moving
            .iter()
            .try_fold(0i64, |sum, term| Some(sum.wrapping_add(of_term(term)?)))?;
        Some(i64::from(elements as i32) << self.shift)
    }
}
