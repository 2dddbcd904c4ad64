//! Seeded arguments, as the bits of IR lanes.

use sandhill::compiler::builtins::Element::{self, *};
use sandhill::compiler::ir::eval;
use std::f64::consts::{FRAC_PI_2, PI};

pub const INTEGERS: [Element; 8] = [Char, UChar, Short, UShort, Int, UInt, Long, ULong];
pub const FLOATS: [Element; 2] = [Float, Double];

/// Multiplies the number of random samples, for a longer run.
pub fn effort() -> usize {
    std::env::var("SANDHILL_TEST_EFFORT").map_or(1, |text| text.parse().expect("a count"))
}

pub fn to_bits(element: Element, number: f64) -> u64 {
    match element.scalar() {
        scalar if scalar.is_float() => eval::float_bits(scalar, number),
        _ => held(element, number as i64 as u64),
    }
}

/// The low bits of an integer, extended as the IR holds them.
pub fn held(element: Element, bits: u64) -> u64 {
    element.stored().extend(bits & (u64::MAX >> (64 - element.bits())))
}

pub fn to_integer(element: Element, bits: u64) -> i128 {
    if element.is_unsigned() { bits.into() } else { element.scalar().signed(bits).into() }
}

/// The nearest value of an integer type.
pub fn saturated(element: Element, number: i128) -> i128 {
    let count = 1 << element.bits();
    let least = if element.is_unsigned() { 0 } else { -count / 2 };
    number.clamp(least, least + count - 1)
}

/// The same number, with the same sign of zero; or both NaN.
pub fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

pub fn to_number(element: Element, bits: u64) -> f64 {
    match element.scalar() {
        scalar if scalar.is_float() => eval::float(scalar, bits),
        _ => to_integer(element, bits) as f64,
    }
}

/// The values at which something changes.
pub fn edges(element: Element) -> Vec<u64> {
    let sign = 1u64 << (element.bits() - 1);
    if !element.scalar().is_float() {
        let small = [0, 1, 2, 3, 4, 31, 127, 150, 1075, sign - 1, sign];
        return small
            .iter()
            .flat_map(|&n| [n, n.wrapping_neg()])
            .map(|n| held(element, n))
            .collect();
    }
    let infinity = to_bits(element, f64::INFINITY);
    let least_normal = infinity.isolate_lowest_one();
    let numbers = [0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 1e10, f64::NAN];
    let magnitudes = [0, 1, least_normal - 1, least_normal, infinity - 1, infinity];
    let magnitudes = magnitudes.into_iter().chain(numbers.map(|number| to_bits(element, number)));
    magnitudes.flat_map(|bits| [bits, bits ^ sign]).collect()
}

/// Every combination of the edges of each type.
pub fn edge_cases(elements: &[Element]) -> Vec<Vec<u64>> {
    elements.iter().fold(vec![vec![]], |cases, &element| {
        let longer = |case: &Vec<u64>| -> Vec<_> {
            edges(element).into_iter().map(|edge| [&case[..], &[edge]].concat()).collect()
        };
        cases.iter().flat_map(longer).collect()
    })
}

/// The edge cases, followed by `count` random ones.
pub fn cases(elements: &[Element], count: usize) -> Vec<Vec<u64>> {
    let mut random = Random::default();
    let mut all = edge_cases(elements);
    all.extend(
        (0..count * effort()).map(|_| elements.iter().map(|&ty| random.value(ty)).collect()),
    );
    all
}

/// SplitMix64.
#[derive(Default)]
pub struct Random(u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, count: u64) -> u64 {
        self.bits() % count
    }

    /// Evenly within ±`radius`, with every bit random even near zero.
    pub fn within(&mut self, radius: f64) -> f64 {
        self.bits() as i64 as f64 / 2f64.powi(63) * radius
    }

    /// Of any size, and often near where formulas cancel or change.
    pub fn value(&mut self, element: Element) -> u64 {
        if !element.scalar().is_float() {
            return held(element, (self.bits() as i64 >> self.below(64)) as u64);
        }
        let nearness = 0.5f64.powi(self.below(element.bits().into()) as i32);
        let number = match self.below(10) {
            0 | 1 => return self.bits() & element.scalar().ones(),
            2 | 3 => self.within(1.0),
            4 | 5 => self.within(2.0 * PI),
            6 => self.within(if element == Float { 160.0 } else { 1100.0 }),
            7 => self.within(40.0),
            8 => self.within(8.0).round() / 2.0 + self.within(nearness),
            _ => self.within(1.0 / nearness).round() * FRAC_PI_2,
        };
        to_bits(element, number)
    }
}
