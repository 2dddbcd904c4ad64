//! The math functions of halves against MPFR.

use crate::interpreted::Interpreted;
use crate::reference::{FUNCTIONS, PRECISION};
use crate::samples::{Random, effort, to_number};
use rug::Float;
use sandhill::compiler::builtins::Element;
use sandhill::compiler::ir::{Cast, Op, Scalar, eval};

const SAMPLES: usize = 3000;
/// The least number that rounds to infinity.
const OVERFLOW: f64 = 65520.0;

fn number(element: Element, bits: u64) -> f64 {
    if element != Element::Half {
        return to_number(element, bits);
    }
    to_number(
        Element::Float,
        eval::lane(Op::Cast(Cast::HalfToFloat), Scalar::I32, Scalar::F32, &[bits]),
    )
}

/// In units in the last place.
fn error(got: f64, exact: f64) -> f64 {
    if exact.is_nan() || got.is_nan() {
        return if exact.is_nan() == got.is_nan() { 0.0 } else { f64::INFINITY };
    }
    let [got, exact] =
        [got, exact].map(|it| if it.abs() < OVERFLOW { it } else { 65536f64.copysign(it) });
    (got - exact).abs() / (exact.abs().log2().floor().max(-14.0) - 10.0).exp2()
}

/// A float's error is under a hundredth of a half's last place.
#[test]
fn halves_are_all_but_correctly_rounded() {
    let mut random = Random::default();
    for function in FUNCTIONS {
        let mut forms = Interpreted::on_each_cpu(function.name, Element::Half, 1);
        let elements = forms[0].elements();
        let bound = if function.bound == 0.0 { 0.5 } else { 0.51 };
        for _ in 0..SAMPLES * effort() {
            let sample = |&element| {
                if element == Element::Half { random.below(1 << 16) } else { random.value(element) }
            };
            let args: Vec<u64> = elements.iter().map(sample).collect();
            let numbers = elements
                .iter()
                .zip(&args)
                .map(|(&ty, &arg)| Float::with_val(PRECISION, number(ty, arg)));
            let numbers: Vec<_> = numbers.collect();
            let exact = (function.exact)(numbers[0].clone(), &numbers[1..]).to_f64();
            for form in &mut forms {
                let got = number(Element::Half, form.apply(&args)[0]);
                assert!(
                    error(got, exact) <= bound,
                    "{}{args:x?} is {got}, not {exact}",
                    function.name
                );
            }
        }
    }
}
