//! Addresses whose lanes lie at constant distances from one base, evenly spaced or not, as in the
//! butterflies of an FFT or a tile that is copied four columns at a time.

use super::Widener;
use crate::compiler::ir::{Binary, Cast, Op, Type, Value, eval};
use smallvec::SmallVec;

const DEEPEST: u32 = 12;
/// Keeps sums of distances far from overflowing.
const LARGEST_DISTANCE: u64 = 1 << 27;

pub type Distances = SmallVec<i64, 8>;

/// Lane `k` is `base + distances[k]`.
#[derive(Clone)]
pub struct Pattern {
    pub base: Value,
    pub distances: Distances,
}

impl Pattern {
    pub fn even(base: Value, stride: i64, lanes: u8) -> Self {
        Self { base, distances: (0..lanes).map(|lane| i64::from(lane) * stride).collect() }
    }

    pub fn least(&self) -> i64 {
        self.distances.iter().copied().min().expect("there are lanes")
    }

    pub fn greatest(&self) -> i64 {
        self.distances.iter().copied().max().expect("there are lanes")
    }

    /// Each aligned run of this many lanes lies side by side, if a lane takes `bytes`.
    pub fn run(&self, bytes: i64) -> u8 {
        let is_run = |run: &[i64]| run.windows(2).all(|pair| pair[1] - pair[0] == bytes);
        let lengths = (0..=self.distances.len().ilog2()).rev().map(|power| 1 << power);
        lengths.into_iter().find(|&length| self.distances.chunks(length).all(is_run)).unwrap_or(1)
            as u8
    }
}

impl Widener<'_> {
    pub(super) fn pattern(&mut self, value: Value, part: usize) -> Option<Pattern> {
        self.pattern_within(value, part, DEEPEST)
    }

    fn pattern_within(&mut self, value: Value, part: usize, depth: u32) -> Option<Pattern> {
        let (shape, inst) = (self.shapes[value], &self.from[value]);
        if let Some(stride) = shape.certain_stride() {
            return Some(Pattern::even(self.base(value, part), stride, self.layout.lanes));
        }
        if !shape.is_patterned || depth == 0 {
            return None;
        }
        let x = self.pattern_within(inst.args[0], part, depth - 1)?;
        let made = match inst.op {
            Op::Cast(cast) => {
                let facts = self.b.function[x.base].facts;
                let least = if cast == Cast::ZExt { -x.least() } else { -(1 << 30) };
                let is_exact = matches!(cast, Cast::Narrow | Cast::IndexExt)
                    || facts.within(least, (1 << 31) - 1 - x.greatest().max(0));
                let base = is_exact.then(|| self.b.cast(cast, x.base, inst.ty.scalar))?;
                Pattern { base, ..x }
            }
            op => {
                let y = self.pattern_within(inst.args[1], part, depth - 1)?;
                self.combined(op, x, y)?
            }
        };
        made.distances.iter().all(|it| it.unsigned_abs() <= LARGEST_DISTANCE).then_some(made)
    }

    fn combined(&mut self, op: Op, x: Pattern, y: Pattern) -> Option<Pattern> {
        use Binary::*;
        let (ty, b) = (self.b.ty(x.base), &mut *self.b);
        let pairs = || x.distances.iter().copied().zip(y.distances.iter().copied());
        let lane = |op: Op, p: i64, q: i64| {
            let operands = [p, q].map(|side| side as u64 & ty.scalar.ones());
            ty.scalar.signed(eval::lane(op, ty.scalar, ty.scalar, &operands))
        };
        if let (Some(p), Some(q)) = (b.function.integer(x.base), b.function.integer(y.base)) {
            let all = pairs().map(|(i, j)| lane(op, p.wrapping_add(i), q.wrapping_add(j)));
            return Some(Pattern { base: b.int(ty, 0), distances: all.collect() });
        }
        // The low bits that a base leaves clear, if its distances keep within them.
        let room = |side: &Pattern| {
            let zeros = b.function[side.base].facts.trailing_zeros().min(30);
            (side.least() >= 0 && side.greatest() < 1 << zeros).then_some((1 << zeros) - 1)
        };
        let constant = b.function.integer(y.base).filter(|_| (y.least(), y.greatest()) == (0, 0));
        let (second, distances) = match (op, constant) {
            (Op::PtrAdd | Op::Binary(Add | Sub), _) => {
                (y.base, pairs().map(|(i, j)| lane(op, i, j)).collect())
            }
            (Op::Binary(Mul | Shl), Some(number)) => {
                (y.base, x.distances.iter().map(|&i| lane(op, i, number)).collect())
            }
            (Op::Binary(ShrU | ShrS), Some(count)) if room(&x).is_some() => {
                (y.base, x.distances.iter().map(|&i| lane(op, i, count)).collect())
            }
            (Op::Binary(And | Or | Xor), Some(bits)) => {
                let low: i64 = room(&x)?;
                let distances = x.distances.iter().map(|&i| lane(op, i, bits & low)).collect();
                (b.int(ty, bits & !low), distances)
            }
            (Op::Binary(And | Or | Xor), _) => {
                let low: i64 = room(&x)?.min(room(&y)?);
                let distances = pairs().map(|(i, j)| lane(op, i, j)).collect();
                ((x.greatest().max(y.greatest()) <= low).then_some(y.base)?, distances)
            }
            _ => return None,
        };
        Some(Pattern { base: b.emit(op, ty, &[x.base, second]), distances })
    }

    /// The distances as `I32` lanes.
    pub(super) fn indices(&mut self, pattern: &Pattern) -> Value {
        let lanes: SmallVec<Value, 8> =
            pattern.distances.iter().map(|&distance| self.b.int(Type::I32, distance)).collect();
        self.b.build(&lanes)
    }
}
