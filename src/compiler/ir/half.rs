//! Halves. As a value, one is an `I32` that holds its 16 bits, and arithmetic is done in `F32`.
//!
//! A float has over twice a half's precision, so a sum, product, quotient or root that is rounded
//! to a float and then to a half is rounded correctly.

use super::{Binary, Builder, Cast, Compare, Scalar, Unary, Value};

pub const HALF_SIGN: i64 = 0x8000;

impl Builder {
    pub fn widen_half(&mut self, half: Value) -> Value {
        self.cast(Cast::HalfToFloat, half, Scalar::F32)
    }

    /// The half nearest to a float or double.
    pub fn round_to_half(&mut self, number: Value) -> Value {
        let single =
            if self.ty(number).scalar == Scalar::F64 { self.round_to_odd(number) } else { number };
        self.cast(Cast::FloatToHalf, single, Scalar::I32)
    }

    /// A double as the float next to it whose last bit is set, unless it is a float. Rounding that
    /// again gives what rounding once would have.
    fn round_to_odd(&mut self, double: Value) -> Value {
        let nearest = self.cast(Cast::FloatToFloat, double, Scalar::F32);
        let back = self.cast(Cast::FloatToFloat, nearest, Scalar::F64);
        let [rounded, exact] = [back, double].map(|number| self.unary(Unary::FAbs, number));
        let grew = self.compare(Compare::FLt, exact, rounded);
        let is_inexact = self.compare(Compare::FNe, back, double);
        let bits = self.cast(Cast::Bits, nearest, Scalar::I32);
        let smaller = self.binary_with(Binary::Sub, bits, 1);
        let truncated = self.select(grew, smaller, bits);
        let odd = self.binary_with(Binary::Or, truncated, 1);
        let chosen = self.select(is_inexact, odd, bits);
        self.cast(Cast::Bits, chosen, Scalar::F32)
    }
}
