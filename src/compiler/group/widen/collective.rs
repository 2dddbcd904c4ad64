//! Sub-group operations, as moves between the lanes of the vector that holds the sub-group.

use super::Widener;
use crate::compiler::group::shape::ALL_DIMENSIONS;
use crate::compiler::ir::{Args, Binary, Builder, Cast, Collective, Op, Scalar, Value};
use crate::compiler::target::Vectors;

/// Each lane moved up `by` places, with `neutral` coming in.
pub fn shifted(b: &mut Builder, vector: Value, neutral: Value, by: u8) -> Value {
    let lanes = b.ty(vector).lanes;
    let picks: Vec<u8> =
        (0..lanes).map(|lane| lane.checked_sub(by).unwrap_or(lanes + lane)).collect();
    b.shuffle(vector, neutral, &picks)
}

/// Each lane combined with all those before it.
pub fn prefixes(b: &mut Builder, op: Binary, vector: Value, neutral: Value) -> Value {
    (0..b.ty(vector).lanes.ilog2()).fold(vector, |sums, power| {
        let earlier = shifted(b, sums, neutral, 1 << power);
        b.binary(op, earlier, sums)
    })
}

fn rearranged(b: &mut Builder, vector: Value, source: impl Fn(u8) -> u8) -> Value {
    b.shuffle(vector, vector, &(0..b.ty(vector).lanes).map(source).collect::<Vec<_>>())
}

impl Widener<'_> {
    /// One part's result: a scalar if its shape says that the lanes are alike.
    pub(super) fn collective(&mut self, op: Collective, value: Value, part: usize) -> Value {
        let (args, lanes) = (&self.from[value].args, self.layout.lanes);
        let (mask, own) = (self.mask(ALL_DIMENSIONS, part), self.vector(args[0], part));
        let neutral = match op {
            Collective::Reduce(..) | Collective::Scan { .. } => self.vector(args[1], part),
            _ => self.b.constant(self.b.ty(own), 0),
        };
        let present = self.b.select(mask, own, neutral);
        let result = match op {
            Collective::Barrier => unreachable!("a barrier has no result"),
            Collective::Ballot => return self.mask_bits(present),
            Collective::Pick => {
                let places = self.vector(args[1], part);
                self.permuted(present, places)
            }
            Collective::Reduce(op, cluster) => {
                let totals = (0..cluster.ilog2()).rev().fold(present, |sums, power| {
                    let others = rearranged(self.b, sums, |lane| lane ^ (1 << power));
                    self.b.binary(op, sums, others)
                });
                match op.is_commutative() || cluster == lanes {
                    true => totals,
                    false => rearranged(self.b, totals, |lane| lane - lane % cluster),
                }
            }
            Collective::Scan { op, is_exclusive } => {
                let sums = prefixes(self.b, op, present, neutral);
                shifted(self.b, sums, neutral, is_exclusive.into())
            }
        };
        if self.shapes[value].is_same_in_lanes() { self.b.extract(result, 0) } else { result }
    }

    /// The lane of `vector` that each of `places` names.
    fn permuted(&mut self, vector: Value, places: Value) -> Value {
        let b = &mut *self.b;
        let (lanes, held) = (self.layout.lanes, b.ty(vector));
        let known = |lane| Some((b.function.lane_bits(places, lane)? % u64::from(lanes)) as u8);
        if let Some(picks) = (0..lanes).map(known).collect::<Option<Vec<u8>>>() {
            return b.shuffle(vector, vector, &picks);
        }
        if self.habits.vectors != Vectors::Avx2 {
            let spilled = self.scratch.spill(b, 0, vector);
            let places = b.binary_with(Binary::And, places, i64::from(lanes) - 1);
            let picked: Args = b.lanes(places).iter().map(|&at| spilled.lane(b, at)).collect();
            return b.build(&picked);
        }
        if held.scalar.bits() == 32 {
            return b.emit(Op::Permute, held, &[vector, places]);
        }
        let bits = b.cast(Cast::Bits, vector, Scalar::I64);
        let [low, high] = [0, 32].map(|shift| {
            let half = b.binary_with(Binary::ShrU, bits, shift);
            let half = b.cast(Cast::Narrow, half, Scalar::I32);
            let moved = b.emit(Op::Permute, b.ty(half), &[half, places]);
            let wide = b.cast(Cast::ZExt, moved, Scalar::I64);
            b.binary_with(Binary::Shl, wide, shift)
        });
        let joined = b.binary(Binary::Or, low, high);
        b.cast(Cast::Bits, joined, held.scalar)
    }
}
