//! Arc sines, cosines and tangents. Each finds a small angle, and mirrors it into its octant.

use super::coefficients::{ASIN, ATAN};
use crate::compiler::builtins::expr::V;
use std::f64::consts;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Radians,
    HalfTurns,
}

impl Unit {
    fn half_turn(self) -> f64 {
        if self == Self::Radians { consts::PI } else { 1.0 }
    }

    fn of(self, radians: V) -> V {
        if self == Self::Radians { radians } else { radians * consts::FRAC_1_PI }
    }

    /// The angle, or where `condition` holds, what it lacks of some half turns.
    fn mirror<'a>(self, angle: V<'a>, condition: V<'a>, half_turns: f64) -> V<'a> {
        angle.unless(condition, half_turns * self.half_turn() - angle)
    }
}

/// `asin |x|`, but half of `acos |x|` where the second result holds.
fn small_arc(x: V, unit: Unit) -> (V, V) {
    let a = x.abs();
    let is_large = a.gt(0.5);
    let square = (a * a).min(a.mad(-0.5, 0.5));
    (unit.of(a.unless(is_large, square.sqrt()).odd_series(square, &ASIN)), is_large)
}

pub fn asin(x: V, unit: Unit) -> V {
    let (arc, is_large) = small_arc(x, unit);
    arc.unless(is_large, arc.mad(-2.0, unit.half_turn() / 2.0)).flipped_by(x)
}

pub fn acos(x: V, unit: Unit) -> V {
    let (arc, is_large) = small_arc(x, unit);
    is_large
        .select(unit.mirror(arc + arc, x.lt(0.0), 1.0), unit.half_turn() / 2.0 - arc.flipped_by(x))
}

/// The angle of a slope from zero to one. Programs take π from the diagonal, so that is exact.
fn first_octant<'a>(slope: V<'a>, is_diagonal: V<'a>, unit: Unit) -> V<'a> {
    unit.of(slope.odd_series(slope * slope, &ATAN)).unless(is_diagonal, unit.half_turn() / 4.0)
}

pub fn atan(x: V, unit: Unit) -> V {
    let a = x.abs();
    unit.mirror(first_octant(a.min(1.0 / a), a.eq(1.0), unit), a.gt(1.0), 0.5).flipped_by(x)
}

pub fn atan2<'a>(y: V<'a>, x: V<'a>, unit: Unit) -> V<'a> {
    let (rise, run) = (y.abs(), x.abs());
    // In this order, a NaN on either side reaches the quotient.
    let slope = run.min(rise) / rise.max(run);
    // Two zeros and two infinities have no quotient, but they have an angle.
    let angle = first_octant(slope, rise.eq(run), unit).unless((rise + run).eq(0.0), 0.0);
    unit.mirror(unit.mirror(angle, rise.gt(run), 0.5), x.is_sign_set(), 1.0).flipped_by(y)
}
