//! How each value differs between the work-items that run together.

use super::flow::Flow;
use super::item::Input;
use crate::compiler::SUB_GROUP_SIZE;
use crate::compiler::ir::{Binary, Cast, Cfg, Collective, Exit, Function, Op, Scalar, Value};
use cranelift_entity::SecondaryMap;

/// A set of physical dimensions, one bit each.
pub type Dimensions = u8;
pub const ALL_DIMENSIONS: Dimensions = 0b111;

/// Larger strides are no better than gathers, and might overflow across a vector.
const LARGEST_STRIDE: i64 = 1 << 24;
/// Guessed values are computed again at each use, so their chains are kept short.
const MOST_GUESSES: u8 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The local ids that the value may depend on.
    pub depends: Dimensions,
    /// Each lane is this much more than the one before, with wrapping arithmetic.
    pub stride: Option<i64>,
    /// 0 if the stride is certain. Otherwise it is likely, and to be checked where it is used; this
    /// counts the operations since the first that may break it.
    pub guesses: u8,
    /// The stride is 1, and the first lane a multiple of the number of lanes.
    pub aligned: bool,
    /// The stride may not carry on from one vector of a row to the next.
    pub is_periodic: bool,
    /// Though it has no certain stride, its lanes are likely to lie at constant distances.
    pub is_patterned: bool,
}

impl Shape {
    pub const UNIFORM: Self = Self {
        depends: 0,
        stride: Some(0),
        guesses: 0,
        aligned: false,
        is_periodic: false,
        is_patterned: false,
    };

    pub fn certain_stride(self) -> Option<i64> {
        self.stride.filter(|_| self.guesses == 0)
    }

    pub fn is_same_in_lanes(self) -> bool {
        self.certain_stride() == Some(0)
    }

    pub fn is_guessed(self) -> bool {
        self.stride.is_some() && self.guesses > 0
    }

    fn join(self, other: Self) -> Self {
        let stride =
            self.certain_stride().filter(|_| self.certain_stride() == other.certain_stride());
        let aligned = self.aligned && other.aligned;
        Self {
            depends: self.depends | other.depends,
            stride,
            guesses: 0,
            aligned,
            is_periodic: self.is_periodic || other.is_periodic || self.stride != other.stride,
            is_patterned: false,
        }
    }
}

/// The work-items that run together: vectors of neighbours in one dimension, and several such
/// vectors along others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Togetherness {
    pub lanes: u8,
    pub lane_dimension: usize,
    pub spread: Dimensions,
}

impl Togetherness {
    /// For telling what a whole group shares.
    pub const GROUP: Self = Self { lanes: 8, lane_dimension: 0, spread: ALL_DIMENSIONS };
}

/// The usual stride of a choice that clamps or mirrors an index at an edge.
fn likelier(a: i64, b: i64) -> Option<i64> {
    (a * b == 0).then_some(a + b).or((a.abs() == b.abs()).then_some(a.max(b)))
}

pub struct Shapes {
    shapes: SecondaryMap<Value, Option<Shape>>,
    together: Togetherness,
    pub flow: Flow,
}

impl std::ops::Index<Value> for Shapes {
    type Output = Shape;

    fn index(&self, value: Value) -> &Shape {
        self.shapes[value].as_ref().unwrap_or(&Shape::UNIFORM)
    }
}

impl Shapes {
    /// The function must be in the form that `flow::normalise` leaves.
    pub fn new(function: &Function, cfg: &Cfg, together: Togetherness) -> Self {
        let shapes = SecondaryMap::with_capacity(function.values.len());
        let mut this = Self { shapes, together, flow: Flow::new(cfg) };
        let stepping = |depends, steps: bool| {
            let steps = steps && together.lanes > 1;
            Some(Shape { depends, stride: Some(steps.into()), aligned: steps, ..Shape::UNIFORM })
        };
        for d in 0..3 {
            this.shapes[Input::Id(d).of(function)] = stepping(1 << d, d == together.lane_dimension);
        }
        this.shapes[Input::Lane.of(function)] = stepping(ALL_DIMENSIONS, true);
        loop {
            while this.sweep(function, cfg) {}
            let mut flow = std::mem::take(&mut this.flow);
            let changed = flow.update(function, cfg, |block| match function[block].exit {
                Exit::Branch(condition, _) => !this.is_shared(condition),
                _ => false,
            });
            this.flow = flow;
            if !changed {
                return this;
            }
        }
    }

    /// Every work-item that runs together has the same value.
    pub fn is_shared(&self, value: Value) -> bool {
        self[value].is_same_in_lanes() && self[value].depends & self.together.spread == 0
    }

    /// The value's stride holds along a whole row of the tile.
    pub fn is_one_run(&self, value: Value) -> bool {
        self[value].certain_stride().is_some() && !self[value].is_periodic
    }

    fn varying(&self) -> Shape {
        let stride = (self.together.lanes == 1).then_some(0);
        Shape { depends: ALL_DIMENSIONS, stride, ..Shape::UNIFORM }
    }

    /// Gives whether a loop needs another sweep.
    fn sweep(&mut self, function: &Function, cfg: &Cfg) -> bool {
        let mut again = false;
        for &block in &cfg.order {
            for &value in &function[block].insts {
                self.shapes[value] = Some(self.derive(function, value));
            }
            for edge in function[block].exit.edges() {
                for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                    let passed = match function[arg].op {
                        _ if self.flow.merges_lanes(cfg, edge.to) => self.varying(),
                        Op::Undef => continue,
                        _ => self[arg],
                    };
                    let old = self.shapes[param];
                    self.shapes[param] = Some(old.unwrap_or(passed).join(passed));
                    again |=
                        self.shapes[param] != old && cfg.position(edge.to) <= cfg.position(block);
                }
            }
        }
        again
    }

    fn derive(&self, function: &Function, value: Value) -> Shape {
        let inst = &function[value];
        let is_alike_in_sub_group = match inst.op {
            Op::SubGroup(Collective::Ballot | Collective::Reduce(_, SUB_GROUP_SIZE)) => true,
            Op::SubGroup(Collective::Pick) => self[inst.args[1]].is_same_in_lanes(),
            _ => false,
        };
        if is_alike_in_sub_group {
            return Shape { depends: ALL_DIMENSIONS, is_periodic: true, ..Shape::UNIFORM };
        }
        let is_own = matches!(inst.op, Op::SlotAddress(_));
        if is_own || (inst.op.has_effect() && !matches!(inst.op, Op::Store(_) | Op::Prefetch)) {
            return self.varying();
        }
        let args = || inst.args.iter().map(|&arg| self[arg]);
        let depends = args().fold(0, |all, arg| all | arg.depends);
        if args().all(Shape::is_same_in_lanes) {
            return Shape { depends, is_periodic: depends & 1 != 0, ..Shape::UNIFORM };
        }
        let inherited = args().map(|arg| arg.guesses).max().unwrap_or(0);
        let is_patterned = self.is_patterned(function, value);
        match self.stride(function, value) {
            Some((stride, certain))
                if stride.unsigned_abs() <= LARGEST_STRIDE as u64 && inherited < MOST_GUESSES =>
            {
                let guesses = if certain && inherited == 0 { 0 } else { inherited + 1 };
                let aligned = guesses == 0 && stride == 1 && self.keeps_alignment(function, value);
                let is_linear = matches!(
                    inst.op,
                    Op::PtrAdd
                        | Op::Cast(Cast::IndexExt | Cast::Narrow)
                        | Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl)
                );
                let is_periodic = !is_linear || args().any(|arg| arg.is_periodic);
                Shape { depends, stride: Some(stride), guesses, aligned, is_periodic, is_patterned }
            }
            _ => Shape { depends, stride: None, is_patterned, ..Shape::UNIFORM },
        }
    }

    fn is_patterned(&self, function: &Function, value: Value) -> bool {
        use Binary::*;
        let inst = &function[value];
        let is_constant = |at: usize| function.bits(inst.args[at]).is_some();
        let is_varied = |at: usize| !self[inst.args[at]].is_same_in_lanes();
        let suits = match inst.op {
            Op::PtrAdd | Op::Binary(Add | Sub) => true,
            Op::Cast(cast) => {
                matches!(cast, Cast::Narrow | Cast::SExt | Cast::ZExt | Cast::IndexExt)
            }
            Op::Binary(Mul | Shl | ShrU | ShrS) => is_constant(1),
            Op::Binary(And | Or | Xor) => is_constant(1) || is_varied(0) && is_varied(1),
            _ => false,
        };
        let is_known =
            |&arg: &Value| self[arg].is_patterned || self[arg].certain_stride().is_some();
        suits
            && inst.ty.scalar.is_integer()
            && !inst.ty.is_vector()
            && inst.args.iter().all(is_known)
    }

    /// The value's stride, and whether it follows from the operands' strides without a check.
    pub fn stride(&self, function: &Function, value: Value) -> Option<(i64, bool)> {
        use Binary::*;
        let inst = &function[value];
        if !inst.ty.scalar.is_integer() || inst.ty.is_vector() {
            return None;
        }
        let stride = |index: usize| self[*inst.args.get(index)?].stride;
        let constant = inst.args.get(1).and_then(|&second| function.integer(second));
        let first = *inst.args.first()?;
        let lanes = i64::from(self.together.lanes);
        let whole_vectors = |count: i64| self[first].aligned && count > 0 && count % lanes == 0;
        match (inst.op, constant) {
            (Op::Select, _) => {
                let (a, b) = (stride(1)?, stride(2)?);
                let certain = a == b && self[first].is_same_in_lanes();
                // A choice between two uniform values mostly follows the data.
                let likely = likelier(a, b).filter(|&stride| stride != 0 || certain)?;
                Some((likely, certain))
            }
            (Op::Binary(Add) | Op::PtrAdd, _) => Some((stride(0)? + stride(1)?, true)),
            (Op::Binary(Sub), _) => Some((stride(0)? - stride(1)?, true)),
            (Op::Binary(Mul), Some(factor)) => Some((stride(0)?.checked_mul(factor)?, true)),
            (Op::Binary(Shl), Some(count @ 0..32)) => Some((stride(0)? << count, true)),
            (Op::Binary(Xor), Some(-1)) => Some((-stride(0)?, true)),
            (Op::Cast(Cast::Narrow | Cast::IndexExt), _) => Some((stride(0)?, true)),
            (Op::Cast(cast @ (Cast::SExt | Cast::ZExt)), _) => {
                let certain = !self.may_wrap(function, first, cast == Cast::SExt);
                Some((stride(0)?, certain))
            }
            (Op::Binary(_), _) if (stride(0)?, stride(1)?) == (0, 0) => Some((0, true)),
            (Op::Binary(MinS | MinU | MaxS | MaxU), _) => {
                Some((likelier(stride(0)?, stride(1)?)?, false))
            }
            (Op::Binary(Or), _)
                if function[first].facts.ones & function[inst.args[1]].facts.ones == 0 =>
            {
                Some((stride(0)? + stride(1)?, true))
            }
            (Op::Binary(And), Some(mask))
                if self[first].aligned && [0, lanes - 1].contains(&(mask & (lanes - 1))) =>
            {
                Some((mask & 1, true))
            }
            (Op::Binary(Xor | Or), _)
                if self[first].aligned && self.is_whole_vectors(function, inst.args[1]) =>
            {
                Some((1, true))
            }
            (Op::Binary(ShrU | ShrS), Some(count @ 0..32)) if whole_vectors(1 << count) => {
                Some((0, true))
            }
            (Op::Binary(op @ (DivU | RemU)), Some(divisor)) if whole_vectors(divisor) => {
                Some(((op == RemU).into(), true))
            }
            (Op::Binary(op), _) => self.periodic_stride(function, op, [first, inst.args[1]]),
            _ => None,
        }
    }

    /// Quotients and remainders keep their stride between the points where they turn over.
    fn periodic_stride(
        &self,
        function: &Function,
        op: Binary,
        args: [Value; 2],
    ) -> Option<(i64, bool)> {
        use Binary::*;
        let [x, period] =
            if op == And && self[args[0]].stride == Some(0) { [args[1], args[0]] } else { args };
        let stride = self[x].stride.filter(|_| self[period].stride == Some(0))?;
        let span = stride.abs() * i64::from(self.together.lanes);
        let (likely, length) = match (op, function.integer(period)) {
            (DivS | DivU, length) => (0, length),
            (RemS | RemU, length) => (stride, length),
            (ShrS | ShrU, count) => (0, count.map(|count| 1 << count.min(62))),
            (And, Some(mask)) if mask & 1 == 0 => (0, Some(1 << mask.trailing_zeros().min(62))),
            (And, mask) => (stride, mask.map(|mask| 1 << mask.trailing_ones().min(62))),
            _ => return None,
        };
        let is_likely = length.map_or(stride.abs() <= 2, |length| length >= 2 * span);
        (is_likely && (op != And || stride.abs() == 1)).then_some((likely, false))
    }

    /// The lanes of an `I32` or `I64` value, continued by its stride, may pass the end of its type.
    pub fn may_wrap(&self, function: &Function, value: Value, signed: bool) -> bool {
        let (facts, scalar) = (function[value].facts, function[value].ty.scalar);
        let reach = self[value].stride.map_or(0, i64::abs) * i64::from(self.together.lanes);
        let most = scalar.signed(scalar.sign_bit() - 1) - reach;
        let least = if signed { -most } else { reach };
        let is_aligned = self[value].aligned && scalar != Scalar::Bool;
        reach != 0 && !is_aligned && !facts.within(least, most)
    }

    fn is_whole_vectors(&self, function: &Function, value: Value) -> bool {
        self[value].is_same_in_lanes()
            && function[value].facts.trailing_zeros() >= self.together.lanes.trailing_zeros()
    }

    fn keeps_alignment(&self, function: &Function, value: Value) -> bool {
        let inst = &function[value];
        let is_aligned = |&arg: &Value| self[arg].aligned;
        match inst.op {
            Op::Binary(Binary::And | Binary::RemU) | Op::Cast(_) => is_aligned(&inst.args[0]),
            Op::Binary(Binary::Add | Binary::Sub | Binary::Or | Binary::Xor) => {
                inst.args.iter().all(|arg| is_aligned(arg) || self.is_whole_vectors(function, *arg))
            }
            _ => false,
        }
    }
}
