//! Speculation for whole tiles. Bounds tests and clamps that nearly every tile passes alike are
//! checked once at the tile's start, so that the code for those tiles needs no masks or gathers.

use super::invariant::Invariants;
use super::item::Input;
use super::layout::Layout;
use crate::compiler::ir::Cfg;
use crate::compiler::ir::{Binary, Builder, Cast, Compare, Function, Op, Scalar, Type, Value};
use crate::compiler::opt::copy::{Replace, copy_into};
use crate::compiler::opt::index::Sum;
use crate::compiler::opt::{self};

const MOST_ASSUMPTIONS: usize = 32;
/// The share of tiles, in percent, that must be expected to pass.
const LIKELY: i128 = 70;
const LARGEST_SPAN: i64 = 1 << 16;

/// A region with the assumptions folded in, and what they are.
pub struct Assumed {
    pub function: Function,
    /// Holds the values that the assumptions name.
    source: Function,
    assumptions: Vec<Assumption>,
}

/// Over one tile, a value lies from `first + low` to `first + high`.
#[derive(Clone, PartialEq)]
struct Spread {
    /// The terms that are fixed for the tile's first work-item.
    first: Vec<(Value, i64)>,
    low: i64,
    high: i64,
    /// The sum is made in 32 bits and then extended.
    ty: Type,
}

#[derive(Clone, PartialEq)]
struct Assumption {
    spread: Spread,
    limit: Value,
    relation: Relation,
    signed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Below { strictly: bool },
    Above { strictly: bool },
    Apart,
}

pub fn assume(region: &Function, layout: Layout) -> Option<Assumed> {
    let mut b = Builder::like(region);
    let params = b.params();
    let mut guesser =
        Guesser { layout, invariants: Invariants::new(&b.function), assumptions: Vec::new() };
    let change =
        |b: &mut Builder, value: Value, args: &[Value]| guesser.guess(b, region[value].op, args);
    copy_into(&mut b, region, &Cfg::new(region), &params, &mut Replace(change));
    b.ret(None);
    let assumptions = guesser.assumptions;
    (!assumptions.is_empty()).then(|| {
        let source = b.finish();
        let mut function = source.clone();
        opt::clean(&mut function);
        Assumed { function, source, assumptions }
    })
}

struct Guesser {
    layout: Layout,
    invariants: Invariants,
    assumptions: Vec<Assumption>,
}

impl Guesser {
    fn guess(&mut self, b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
        let &[x, y] = args else { return None };
        let (test, picks_least) = match op {
            _ if !matches!(b.ty(x), Type::I32 | Type::I64) => return None,
            Op::Compare(test) => (test, None),
            Op::Binary(op @ (Binary::MinS | Binary::MaxS)) => {
                (Compare::LeS, Some(op == Binary::MinS))
            }
            Op::Binary(op @ (Binary::MinU | Binary::MaxU)) => {
                (Compare::LeU, Some(op == Binary::MinU))
            }
            _ => return None,
        };
        let function = &b.function;
        let is_first = self.invariants.holds(function, y);
        let (moving, limit) = if is_first { (x, y) } else { (y, x) };
        if !self.invariants.holds(function, limit) || self.assumptions.len() == MOST_ASSUMPTIONS {
            return None;
        }
        let spread = self.spread(function, moving)?;
        let (may_be_below, may_be_above) =
            likely_sides(function, moving, limit, spread.high - spread.low);
        let is_below = match picks_least {
            // A clamp is only worth assuming away if the value keeps its stride.
            Some(least) => (if least { may_be_below } else { may_be_above }).then_some(least)?,
            None => (may_be_below || may_be_above).then_some(may_be_below)?,
        };
        let holds = is_below == is_first;
        let strictly =
            matches!(test, Compare::LtS | Compare::LtU) == holds && picks_least.is_none();
        let (relation, outcome) = match test {
            Compare::Eq | Compare::Ne => (Relation::Apart, test == Compare::Ne),
            _ if is_below => (Relation::Below { strictly }, holds),
            _ => (Relation::Above { strictly }, holds),
        };
        let signed = !matches!(test, Compare::LtU | Compare::LeU);
        let assumption = Assumption { spread, limit, relation, signed };
        if !self.assumptions.contains(&assumption) {
            self.assumptions.push(assumption);
        }
        Some(if picks_least.is_some() { moving } else { b.boolean(outcome) })
    }

    fn spread(&mut self, function: &Function, value: Value) -> Option<Spread> {
        let value = function.operands(value, Op::Cast(Cast::SExt)).map_or(value, |[narrow]| narrow);
        let mut sum = Sum::default();
        sum.add(function, value, 1);
        let ty = function[value].ty;
        let mut spread = Spread { first: Vec::new(), low: sum.constant, high: sum.constant, ty };
        let tile = [self.layout.width(), self.layout.down, 1];
        let mut moves = false;
        for (term, factor) in sum.terms {
            let dimension = (0..3).find(|&d| Input::Id(d).of(function) == term);
            let (low, high) = match dimension {
                Some(d) => (0, i64::from(tile[d]) - 1),
                None if self.invariants.holds(function, term) => (0, 0),
                None => (function[term].facts.low, function[term].facts.high),
            };
            if dimension.is_some() || (low, high) == (0, 0) {
                spread.first.push((term, factor));
            }
            moves |= dimension.is_some();
            let ends = [low.checked_mul(factor)?, high.checked_mul(factor)?];
            spread.low = spread.low.checked_add(ends[0].min(ends[1]))?;
            spread.high = spread.high.checked_add(ends[0].max(ends[1]))?;
        }
        (moves && spread.high.checked_sub(spread.low)? <= LARGEST_SPAN).then_some(spread)
    }
}

/// Whether most tiles are expected to lie wholly below `limit`, and whether wholly above it.
fn likely_sides(function: &Function, moving: Value, limit: Value, span: i64) -> (bool, bool) {
    let (range, limits) = (function[moving].facts, function[limit].facts);
    if limits.low != limits.high {
        // A limit that the program computes is taken to be the far end of its data.
        return (true, false);
    }
    let [low, high, limit, span] = [range.low, range.high, limits.low, span].map(i128::from);
    if high - low >= 1 << 29 {
        return (limit > 4 * span + 16, limit <= 4 * span + 16);
    }
    let is_most = |length: i128| (length - span) * 100 >= (high - low + 1) * LIKELY;
    (is_most(limit - low), is_most(high - limit))
}

impl Assumed {
    /// Whether they all hold for the tile whose first work-item has these arguments.
    pub fn check(&self, b: &mut Builder, args: &[Value]) -> Value {
        let mut import = super::invariant::Importer::new(&self.source, args);
        let mut all = b.boolean(true);
        for Assumption { spread, limit, relation, signed } in &self.assumptions {
            let terms = spread.first.iter().map(|&(term, factor)| (import.value(b, term), factor));
            let first = Sum { terms: terms.collect(), constant: 0 }.emit(b, spread.ty);
            let limit = import.value(b, *limit);
            let scalar: Scalar = b.ty(limit).scalar;
            let [low, high] = [spread.low, spread.high].map(|offset| {
                let end = b.binary_with(Binary::Add, first, offset);
                b.cast(Cast::SExt, end, scalar)
            });
            let (less, at_most) =
                if *signed { (Compare::LtS, Compare::LeS) } else { (Compare::LtU, Compare::LeU) };
            let order = |strictly: bool| if strictly { less } else { at_most };
            let holds = match *relation {
                Relation::Below { strictly } => b.compare(order(strictly), high, limit),
                Relation::Above { strictly } => b.compare(order(strictly), limit, low),
                Relation::Apart => {
                    let distance = b.binary(Binary::Sub, limit, low);
                    let span = b.int(b.ty(limit), spread.high - spread.low);
                    b.compare(Compare::LtU, span, distance)
                }
            };
            all = b.binary(Binary::And, all, holds);
            let is_in_order = does_not_wrap(b, first, spread, *signed, scalar);
            all = b.binary(Binary::And, all, is_in_order);
        }
        all
    }
}

fn does_not_wrap(
    b: &mut Builder,
    first: Value,
    spread: &Spread,
    signed: bool,
    compared: Scalar,
) -> Value {
    let span = spread.high - spread.low;
    let low = b.binary_with(Binary::Add, first, spread.low);
    let highest = (spread.ty.scalar.sign_bit() - 1) as i64;
    let as_signed = b.compare_with(Compare::LeS, low, highest - span);
    let as_unsigned = b.compare_with(Compare::LeU, low, -1 - span);
    match (signed, compared == spread.ty.scalar) {
        _ if b.function[low].facts.within(0, highest - span) => b.boolean(true),
        (true, _) => as_signed,
        (false, true) => as_unsigned,
        (false, false) => b.binary(Binary::And, as_signed, as_unsigned),
    }
}
