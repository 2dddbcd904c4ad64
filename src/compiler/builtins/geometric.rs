//! The geometric functions, and the common functions of floats.

use super::Element::{self, Float};
use super::expr::V;
use super::math::two_to;
use super::table::Body::{self, One, Three, Two};
use super::table::Shape::{Lane, T};
use super::table::{FLOATS, Row, Shape};
use std::f64::consts::PI;

const OF_ONE: &[&[Shape]] = &[&[Lane, T]];
const OF_TWO: &[&[Shape]] = &[&[Lane, T, T]];

const fn geometric(names: &'static [&'static str], of: &'static [Element], body: Body) -> Row {
    Row::new(names, of, body).wide(&[1, 2, 3, 4])
}

pub const ROWS: &[Row] = &[
    Row::new(&["degrees"], FLOATS, One(|x| x * (180.0 / PI))),
    Row::new(&["radians"], FLOATS, One(|x| x * (PI / 180.0))),
    Row::new(&["mix"], FLOATS, Three(|x, y, a| (y - x).mad(a, x)))
        .typed(&[&[T, T, T, T], &[T, T, T, Lane]]),
    Row::new(&["step"], FLOATS, Two(|edge, x| x.constant(1.0).unless(x.lt(edge), 0.0)))
        .typed(&[&[T, T, T], &[T, Lane, T]]),
    Row::new(&["smoothstep"], FLOATS, Three(smoothstep))
        .typed(&[&[T, T, T, T], &[T, Lane, Lane, T]]),
    Row::new(&["sign"], FLOATS, One(sign)),
    Row::new(&["cross"], FLOATS, Two(cross)).wide(&[3, 4]),
    geometric(&["dot"], FLOATS, Two(|a, b| dot(&a.split(), &b.split()))).typed(OF_TWO),
    geometric(&["length"], FLOATS, One(|p| length(&p.split()))).typed(OF_ONE),
    geometric(&["distance"], FLOATS, Two(|a, b| length(&(a - b).split()))).typed(OF_TWO),
    geometric(&["normalize"], FLOATS, One(normalize)),
    geometric(&["fast_length"], &[Float], One(|p| square(p).sqrt())).typed(OF_ONE),
    geometric(&["fast_distance"], &[Float], Two(|a, b| square(a - b).sqrt())).typed(OF_TWO),
    geometric(&["fast_normalize"], &[Float], One(fast_normalize)),
];

fn smoothstep<'a>(low: V<'a>, high: V<'a>, x: V<'a>) -> V<'a> {
    let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
    t * t * t.mad(-2.0, 3.0)
}

fn sign(x: V) -> V {
    x.abs().gt(0.0).select(x.constant(1.0).flipped_by(x), x).unless(x.is_nan(), 0.0)
}

fn cross<'a>(a: V<'a>, b: V<'a>) -> V<'a> {
    // Unfused, so that the product of a vector with itself is exactly zero.
    V::join((0..a.lanes()).map(|lane| {
        let (next, last) = ((lane + 1) % 3, (lane + 2) % 3);
        match lane {
            3 => a.emitter.constant(a.element, 0.0),
            _ => a.lane(next) * b.lane(last) - a.lane(last) * b.lane(next),
        }
    }))
}

fn dot<'a>(a: &[V<'a>], b: &[V<'a>]) -> V<'a> {
    a.iter().zip(b).skip(1).fold(a[0] * b[0], |sum, (&a, &b)| a.mad(b, sum))
}

fn square(p: V) -> V {
    dot(&p.split(), &p.split())
}

/// Whether a sum of squares has overflowed or lost bits to underflow, and the power of two by
/// which its terms should then be scaled.
fn rescaling<'a>(sum: V<'a>) -> (V<'a>, impl FnOnce() -> V<'a>) {
    let format = sum.format();
    let is_tiny = sum.lt(format.least_normal() * format.integral());
    let up = two_to(format.bias * 3 / 4);
    (is_tiny | !sum.lt(f64::INFINITY), move || sum.constant(1.0 / up).unless(is_tiny, up))
}

/// The root of the sum of squares, with no overflow or underflow on the way. It is infinite if any
/// part is, even beside a NaN.
pub fn length<'a>(parts: &[V<'a>]) -> V<'a> {
    if let [only] = parts {
        return only.abs();
    }
    let sum = dot(parts, parts);
    if sum.is_relaxed() {
        return sum.sqrt();
    }
    let (is_extreme, factor) = rescaling(sum);
    is_extreme.rarely([sum.sqrt()], || {
        let factor = factor();
        let scaled: Vec<_> = parts.iter().map(|&part| part * factor).collect();
        let length = dot(&scaled, &scaled).sqrt() / factor;
        [parts.iter().fold(length, |length, part| length.unless(part.is_infinite(), f64::INFINITY))]
    })[0]
}

fn normalize(p: V) -> V {
    let sum = square(p);
    if sum.is_relaxed() {
        return fast_normalize(p);
    }
    let (is_extreme, factor) = rescaling(sum);
    let [p, reciprocal] = is_extreme.rarely([p, 1.0 / sum.sqrt()], || {
        let direction = (p * 0.0).unless(p.is_infinite(), p.constant(1.0).flipped_by(p));
        let is_infinite = p.is_infinite().any();
        let (p, factor) = (p.unless(is_infinite, direction), factor().unless(is_infinite, 1.0));
        // Scaled all the way down, a small component would lose bits that its result keeps.
        let early = factor.max(two_to(-sum.format().bias / 2));
        [p * early, factor / early / nonzero(square(p * factor)).sqrt()]
    });
    p * reciprocal
}

fn fast_normalize(p: V) -> V {
    p * (1.0 / nonzero(square(p)).sqrt())
}

/// A zero vector is its own direction.
fn nonzero(sum: V) -> V {
    sum.unless(sum.eq(0.0), 1.0)
}
