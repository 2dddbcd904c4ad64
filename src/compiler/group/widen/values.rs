//! The forms of a widened value: all its lanes, or its first lane and a stride.

use super::Widener;
use crate::compiler::ir::{Args, Binary, Cast, Compare, Op, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    Vector,
    Strided,
}

impl Widener<'_> {
    /// One part's copy of a pure instruction that is not guessed.
    pub(super) fn compute(&mut self, value: Value, part: usize) -> Value {
        if self.shapes[value].stride.is_none() {
            return self.lane_by_lane(value, part);
        }
        let bases: Args = self.from[value].args.iter().map(|&arg| self.base(arg, part)).collect();
        self.on_scalars(value, &bases)
    }

    fn lane_by_lane(&mut self, value: Value, part: usize) -> Value {
        let inst = &self.from[value];
        // The low bits of an id are the same in every tile.
        if self.from.with_constant(value, Binary::And).is_some()
            && let Some(pattern) = self.pattern(value, part)
            && let Some(base) = self.b.function.integer(pattern.base)
        {
            let lane = |&distance: &i64| self.b.int(inst.ty, base.wrapping_add(distance));
            let lanes: Args = pattern.distances.iter().map(lane).collect();
            return self.b.build(&lanes);
        }
        let args: Args = inst.args.iter().map(|&arg| self.vector(arg, part)).collect();
        self.b.emit(inst.op, inst.ty.with_lanes(self.layout.lanes), &args)
    }

    fn on_scalars(&mut self, value: Value, args: &[Value]) -> Value {
        let inst = &self.from[value];
        let has_stride = |&arg: &Value| self.shapes[arg].stride != Some(0);
        let op = match inst.op {
            // The bits are apart in the lanes that are on, but need not be in the first.
            Op::Binary(Binary::Or)
                if inst.args.iter().any(has_stride)
                    && self.from[inst.args[0]].facts.ones & self.from[inst.args[1]].facts.ones
                        == 0 =>
            {
                Op::Binary(Binary::Add)
            }
            op => self.b.import(self.from, op),
        };
        self.b.emit(op, inst.ty, args)
    }

    /// The first lane of a value with a certain stride.
    pub(super) fn base(&mut self, value: Value, part: usize) -> Value {
        let inst = &self.from[value];
        if inst.op.is_constant() {
            self.b.emit(inst.op, inst.ty, &[])
        } else {
            self.copies[value][part]
        }
    }

    pub(super) fn vector(&mut self, value: Value, part: usize) -> Value {
        let shape = self.shapes[value];
        if shape.is_guessed() {
            return self.on_demand(value, part, Form::Vector)[0];
        }
        let base = self.base(value, part);
        match shape.stride {
            Some(stride) => self.spread(base, stride),
            None => base,
        }
    }

    /// `base`, `base + stride` and so on.
    pub(super) fn spread(&mut self, base: Value, stride: i64) -> Value {
        let lanes = self.layout.lanes;
        if stride == 0 {
            return if lanes == 1 { base } else { self.b.splat(base, lanes) };
        }
        // Parts whose bases are a constant apart then share one broadcast.
        let (base, start) = self.b.function.with_constant(base, Binary::Add).unwrap_or((base, 0));
        let ty = self.b.ty(base);
        let steps: Args = (0..lanes)
            .map(|lane| self.b.int(ty, start.wrapping_add(i64::from(lane) * stride)))
            .collect();
        let (first, steps) = (self.b.splat(base, lanes), self.b.build(&steps));
        self.b.binary(Binary::Add, first, steps)
    }

    /// The first lane of a value with a stride, and whether the other lanes do follow it.
    pub(super) fn strided(&mut self, value: Value, part: usize) -> (Value, Value) {
        if !self.shapes[value].is_guessed() {
            return (self.base(value, part), self.b.boolean(true));
        }
        let made = self.on_demand(value, part, Form::Strided);
        (made[0], made[1])
    }

    /// Guessed values are made where they are needed, so that a rare path pays for its own vectors.
    fn on_demand(&mut self, value: Value, part: usize, form: Form) -> Args {
        let part = self.stand_in(self.shapes[value].depends, part);
        if let Some((known, block)) = self.made.get(&(value, part, form))
            && self.b.is_dominated_by(*block)
        {
            return known.clone();
        }
        let made: Args = match form {
            Form::Vector => [self.lane_by_lane(value, part)].into(),
            Form::Strided if self.from[value].op == Op::Select => self.guess_choice(value, part),
            Form::Strided => self.guess(value, part),
        };
        self.made.insert((value, part, form), (made.clone(), self.b.block()));
        made
    }

    fn both(&mut self, a: Value, b: Value) -> Value {
        self.b.binary(Binary::And, a, b)
    }

    fn reach(&self, value: Value) -> i64 {
        self.shapes[value].stride.expect("the value has a stride")
            * (i64::from(self.layout.lanes) - 1)
    }

    /// An operation that is monotonic between its turning points keeps its stride across the vector
    /// if it does so from the first lane to the last.
    fn guess(&mut self, value: Value, part: usize) -> Args {
        use Binary::*;
        let inst = &self.from[value];
        let mut holds = self.b.boolean(true);
        let (mut firsts, mut lasts) = (Args::new(), Args::new());
        for &arg in &inst.args {
            let (first, follows) = self.strided(arg, part);
            holds = self.both(holds, follows);
            firsts.push(first);
            lasts.push(self.b.binary_with(Add, first, self.reach(arg)));
        }
        let first = self.on_scalars(value, &firsts);
        if self.shapes.stride(self.from, value).is_some_and(|(_, certain)| certain) {
            return [first, holds].into();
        }
        let last = self.on_scalars(value, &lasts);
        let distance = self.b.binary(Sub, last, first);
        let is_even = self.b.compare_with(Compare::Eq, distance, self.reach(value));
        holds = self.both(holds, is_even);
        let signed = matches!(inst.op, Op::Binary(MinS | MaxS | DivS | RemS | ShrS));
        for (index, &arg) in inst.args.iter().enumerate() {
            let condition = match inst.op {
                Op::Cast(Cast::SExt | Cast::ZExt) => continue,
                Op::Binary(And) if self.reach(arg) == 0 && self.from.bits(arg).is_none() => {
                    let above = self.b.binary_with(Add, firsts[index], 1);
                    let gaps = self.b.binary(And, firsts[index], above);
                    self.b.compare_with(Compare::Eq, gaps, 0)
                }
                Op::Binary(op) if op != And && self.reach(arg) != 0 => {
                    let ends = [firsts[index], lasts[index]];
                    let rises = usize::from(self.reach(arg) > 0);
                    let most = (self.b.ty(first).scalar.sign_bit() - 1) as i64;
                    let limit = if signed { most } else { -1 } - self.reach(arg).abs();
                    let is_small = self.b.function[ends[1 - rises]]
                        .facts
                        .within(0, most - self.reach(arg).abs());
                    let test = if signed || is_small { Compare::LeS } else { Compare::LeU };
                    if is_small {
                        continue;
                    } else {
                        self.b.compare_with(test, ends[1 - rises], limit)
                    }
                }
                _ => continue,
            };
            holds = self.both(holds, condition);
        }
        [first, holds].into()
    }

    /// A choice keeps a stride if every lane takes the same arm, and that arm has it.
    fn guess_choice(&mut self, value: Value, part: usize) -> Args {
        let [condition, yes, no] = self.from.operands(value, Op::Select).expect("it is a choice");
        let mask = self.vector(condition, part);
        let (all, any) = (self.all(mask), self.any(mask));
        let none = self.b.not(any);
        let mut holds = self.b.boolean(false);
        let mut first = self.b.undef(self.from[value].ty);
        for (arm, taken) in [(no, none), (yes, all)] {
            if self.shapes[arm].stride == self.shapes[value].stride {
                let (base, follows) = self.strided(arm, part);
                let fits = self.both(taken, follows);
                holds = self.b.binary(Binary::Or, holds, fits);
                first = self.b.select(taken, base, first);
            }
        }
        [first, holds].into()
    }
}
