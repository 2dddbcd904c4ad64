//! What the formulas share: the layout of floats, polynomials, and arithmetic with extra precision.

use crate::compiler::builtins::Element::{Double, Float, Half};
use crate::compiler::builtins::expr::{Operand, V};
use crate::compiler::ir::eval;

/// The bits of some numbers, as floats and as doubles.
pub struct Table {
    pub single: &'static [u32],
    pub double: &'static [u64],
}

#[derive(Clone, Copy)]
pub struct Format {
    /// The number of stored fraction bits.
    pub fraction: i64,
    pub bias: i64,
}

pub fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Format {
    pub fn least_normal(self) -> f64 {
        two_to(1 - self.bias)
    }

    /// From here up, every number is an integer, and up to twice this its last bit is worth one.
    pub fn integral(self) -> f64 {
        two_to(self.fraction)
    }

    pub fn fraction_mask(self) -> i64 {
        (1 << self.fraction) - 1
    }

    /// The greatest number below `power`, a power of two.
    pub fn just_under(self, power: f64) -> f64 {
        power - power * two_to(-self.fraction - 1)
    }
}

/// A number rounded to an integer.
#[derive(Clone, Copy)]
pub struct Rounded<'a> {
    pub number: V<'a>,
    /// An integer whose low bits are those of the number plus the offset asked for.
    pub low_bits: V<'a>,
}

/// Longer polynomials run as two chains, to halve their latency.
const MOST_CHAINED_TERMS: usize = 8;

impl<'a> V<'a> {
    pub fn format(self) -> Format {
        match self.element {
            Half => Format { fraction: 10, bias: 15 },
            Float => Format { fraction: 23, bias: 127 },
            _ => Format { fraction: 52, bias: 1023 },
        }
    }

    pub fn by_type<T>(self, float: T, double: T) -> T {
        if self.width() == 32 { float } else { double }
    }

    /// The specification relaxes only the bounds for floats.
    pub fn is_relaxed(self) -> bool {
        self.emitter.options.relaxed && self.element == Float
    }

    pub fn numbers(self, table: &Table) -> Vec<f64> {
        match self.element {
            Float => table.single.iter().map(|&bits| f32::from_bits(bits).into()).collect(),
            _ => table.double.iter().map(|&bits| f64::from_bits(bits)).collect(),
        }
    }

    /// The bits that `number` has in this value's type.
    pub fn bits_of(self, number: f64) -> i64 {
        eval::float_bits(self.element.scalar(), number) as i64
    }

    /// The float of this value's type with the given bits.
    pub fn with_bits(self, bits: Self) -> Self {
        bits.bits_as(self.element)
    }

    /// Two to the power that the low bits of `biased` hold, with the format's bias added.
    pub fn power_of_two(self, biased: Self) -> Self {
        self.with_bits(biased << self.format().fraction)
    }

    pub fn is_nan(self) -> Self {
        self.ne(self)
    }

    pub fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    pub fn is_infinite(self) -> Self {
        self.abs().eq(f64::INFINITY)
    }

    pub fn is_sign_set(self) -> Self {
        self.bits().lt(0)
    }

    /// Not `low <= self < high`, for positive bounds, in one signed comparison.
    pub fn is_outside(self, low: f64, high: f64) -> Self {
        let shift = self.bits_of(-0.0).wrapping_sub(self.bits_of(low));
        (self.bits() + shift).gt((self.bits_of(high) - 1).wrapping_add(shift))
    }

    /// Negated where the sign bit of `other` is set.
    pub fn flipped_by(self, other: Self) -> Self {
        self.with_bits(self.bits() ^ (other.bits() & self.bits_of(-0.0)))
    }

    /// Negated where the integer `count` is odd.
    pub fn flipped_if_odd(self, count: Self) -> Self {
        self.with_bits(self.bits() ^ (count << (self.width() - 1)))
    }

    /// Rounds `self * factor`, which is far below `integral`, by adding a number so great that no
    /// fraction remains. That needs no conversion between floats and 64-bit integers.
    pub fn round_times(self, factor: f64, offset: i64) -> Rounded<'a> {
        let shifter = 1.5 * self.format().integral() + offset as f64;
        let shifted = if factor == 1.0 { self + shifter } else { self.mad(factor, shifter) };
        Rounded { number: shifted - shifter, low_bits: shifted.bits() }
    }

    pub fn polynomial(self, table: &Table) -> Self {
        let terms = self.numbers(table);
        if terms.len() <= MOST_CHAINED_TERMS {
            return self.horner(terms.iter());
        }
        let square = self * self;
        let [odd, even] = [1, 2].map(|first| square.horner(terms[first..].iter().step_by(2)));
        even.mad(self, odd).mad(self, terms[0])
    }

    fn horner<'t>(self, terms: impl DoubleEndedIterator<Item = &'t f64>) -> Self {
        let terms = terms.rev().map(|&term| self.constant(term));
        terms.reduce(|sum, term| sum.mad(self, term)).expect("a polynomial has terms")
    }

    /// `self + self³ P(self²)`, given the square.
    pub fn odd_series(self, square: Self, table: &Table) -> Self {
        (self * square).mad(square.polynomial(table), self)
    }

    /// `self * b + c` with an exact product on every CPU, for sums that cancel. Without the
    /// instruction, a sum that does not cancel may be rounded twice.
    pub fn fused(self, b: impl Operand<'a>, c: impl Operand<'a>) -> Self {
        let (b, c) = (self.constant(b), self.constant(c));
        if self.emitter.options.features.fma {
            return self.mad(b, c);
        }
        if self.element == Float {
            return (self.to(Double) * b.to(Double) + c.to(Double)).to(Float);
        }
        let [product, rest] = self.exact_product(b);
        (product + c) + rest
    }

    /// The rounded product and its error.
    pub fn exact_product(self, other: Self) -> [Self; 2] {
        let product = self * other;
        if self.emitter.options.features.fma || self.element == Float {
            return [product, self.fused(other, -product)];
        }
        // Dekker's method. Only the second factor is split by rounding, which could overflow.
        let halves = |x: Self, rounding: i64| {
            let high = x.with_bits((x.bits() + rounding) & (-1 << 27));
            (high, x - high)
        };
        let ((a, a_low), (b, b_low)) = (halves(self, 0), halves(other, 1 << 26));
        [product, (((a * b - product) + a_low * b) + a * b_low) + a_low * b_low]
    }

    /// The rounded sum and its error.
    pub fn exact_sum(self, other: Self) -> [Self; 2] {
        let sum = self + other;
        let from_other = sum - self;
        [sum, (self - (sum - from_other)) + (other - from_other)]
    }
}
