//! The float functions that take numbers apart, choose between them, or work across lanes.

use crate::interpreted::Interpreted;
use crate::samples::{FLOATS, cases, is_same, to_bits, to_integer, to_number};
use sandhill::compiler::builtins::Element::{self, Double, Float, Int};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// A name, the lanes of each argument, and those of the result.
type Case = (&'static str, &'static [&'static [f64]], &'static [f64]);

const CASES: &[Case] = &[
    ("copysign", &[&[-2.0], &[0.0]], &[2.0]),
    ("copysign", &[&[INF], &[-0.0]], &[-INF]),
    ("fmin", &[&[NAN, 1.0, 3.0], &[2.0, NAN, -4.0]], &[2.0, 1.0, -4.0]),
    ("fmax", &[&[NAN, 1.0, 3.0], &[2.0, NAN, -4.0]], &[2.0, 1.0, 3.0]),
    ("minmag", &[&[NAN, -1.0, 3.0], &[2.0, 1.0, -4.0]], &[2.0, -1.0, 3.0]),
    ("maxmag", &[&[NAN, -1.0, 3.0], &[2.0, 1.0, -4.0]], &[2.0, 1.0, -4.0]),
    ("clamp", &[&[NAN, 0.5, 9.0], &[0.0; 3], &[1.0; 3]], &[0.0, 0.5, 1.0]),
    ("fract", &[&[-0.0, -INF, -1.25, NAN]], &[-0.0, -0.0, 0.75, NAN, -0.0, -INF, -2.0, NAN]),
    ("modf", &[&[-3.0, -INF, -1.25, NAN]], &[-0.0, -0.0, -0.25, NAN, -3.0, -INF, -1.0, NAN]),
    ("sincos", &[&[-0.0, INF]], &[-0.0, NAN, 1.0, NAN]),
    ("tgamma", &[&[3.0, 5.0, 8.0, 10.0]], &[2.0, 24.0, 5040.0, 362880.0]),
    ("sign", &[&[-0.0, NAN, -7.0, INF]], &[-0.0, 0.0, -1.0, 1.0]),
    ("step", &[&[1.0; 3], &[0.5, 1.0, 2.0]], &[0.0, 1.0, 1.0]),
    ("smoothstep", &[&[1.0; 3], &[5.0; 3], &[0.0, 2.0, 9.0]], &[0.0, 0.15625, 1.0]),
    ("mix", &[&[2.0], &[10.0], &[0.25]], &[4.0]),
    ("dot", &[&[1.0, 2.0, 3.0], &[4.0, -5.0, 6.0]], &[12.0]),
    ("cross", &[&[1.0, 2.0, 3.0, 9.0], &[4.0, 5.0, 7.0, 9.0]], &[-1.0, 5.0, -3.0, 0.0]),
    ("distance", &[&[1.0, 2.0, 3.0], &[3.0, 5.0, 9.0]], &[7.0]),
    ("normalize", &[&[0.0, -0.0]], &[0.0, -0.0]),
    ("normalize", &[&[-INF, -5.0]], &[-1.0, -0.0]),
    ("normalize", &[&[INF, NAN]], &[NAN, NAN]),
    ("isless", &[&[1.0], &[2.0]], &[1.0]),
    ("islessgreater", &[&[1.0, NAN, 2.0], &[2.0; 3]], &[-1.0, 0.0, 0.0]),
    ("isunordered", &[&[1.0, NAN], &[2.0; 2]], &[0.0, -1.0]),
    ("isnormal", &[&[0.0, -1.0, INF]], &[0.0, -1.0, 0.0]),
    ("signbit", &[&[0.0, -0.0]], &[0.0, -1.0]),
];

fn check(name: &str, float: Element, args: &[&[f64]], want: &[f64]) {
    let bits = |lanes: &&[f64]| lanes.iter().map(|&x| to_bits(float, x)).collect::<Vec<_>>();
    let given: Vec<_> = args.iter().map(bits).collect();
    for mut function in Interpreted::on_each_cpu(name, float, args[0].len() as u8) {
        let got = function.call(&given.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let got: Vec<_> = got.iter().map(|&bits| to_number(function.result(), bits)).collect();
        let agree = got.len() == want.len() && got.iter().zip(want).all(|(&a, &b)| is_same(a, b));
        assert!(agree, "{name}{args:?} of {float:?} is {got:?}, not {want:?}");
    }
}

#[test]
fn stated_values() {
    for float in FLOATS {
        for &(name, args, want) in CASES {
            check(name, float, args, want);
        }
    }
}

#[test]
fn lengths_neither_overflow_nor_underflow() {
    for (float, exponent) in [(Float, 120), (Double, 1000)] {
        for unit in [2f64.powi(exponent), to_number(float, 1)] {
            check("length", float, &[&[3.0 * unit, -4.0 * unit]], &[5.0 * unit]);
            check("normalize", float, &[&[unit, -unit, unit, unit]], &[0.5, -0.5, 0.5, 0.5]);
        }
        let (large, small) =
            (2f64.powi(exponent * 2 / 3), 2f64.powi(-exponent / 3) * (1.0 + 2f64.powi(-22)));
        check("normalize", float, &[&[large, small / 64.0]], &[1.0, small / 64.0 / large]);
    }
}

#[test]
fn nextafter_takes_one_step() {
    for float in FLOATS {
        let step = |x: f64, up: bool| match (float, up) {
            (Float, true) => (x as f32).next_up().into(),
            (Float, false) => (x as f32).next_down().into(),
            (_, true) => x.next_up(),
            (_, false) => x.next_down(),
        };
        let [mut nextafter, _] = Interpreted::on_each_cpu("nextafter", float, 1);
        for args in cases(&[float, float], 500) {
            let [x, y] = [0, 1].map(|index| to_number(float, args[index]));
            let want = if x == y || y.is_nan() { y } else { step(x, x < y) };
            assert!(is_same(to_number(float, nextafter.apply(&args)[0]), want), "{x} to {y}");
        }
    }
}

#[test]
fn exponents_are_exact() {
    for float in FLOATS {
        let [[mut frexp, _], [mut ilogb, _]] =
            ["frexp", "ilogb"].map(|name| Interpreted::on_each_cpu(name, float, 1));
        for args in cases(&[float], 1000) {
            let x = to_number(float, args[0]);
            let (fraction, exponent) = match rug::Float::with_val(53, x) {
                exact if exact.is_normal() => exact.to_f64_exp(),
                _ => (x, 0),
            };
            let got = frexp.apply(&args);
            assert!(is_same(to_number(float, got[0]), fraction), "{x}");
            let special = if x == 0.0 { i32::MIN } else { i32::MAX };
            let log = if x.is_finite() && x != 0.0 { exponent - 1 } else { special };
            let got = [got[1], ilogb.apply(&args)[0]].map(|bits| to_integer(Int, bits));
            assert_eq!(got, [exponent, log].map(i128::from), "{x}");
        }
    }
}

#[test]
fn remquo_gives_seven_bits_of_the_quotient() {
    for float in FLOATS {
        let [mut remquo, _] = Interpreted::on_each_cpu("remquo", float, 1);
        for args in cases(&[float, float], 1000) {
            let [x, y] =
                [0, 1].map(|index| rug::Float::with_val(2200, to_number(float, args[index])));
            let want = (x.clone() / &y)
                .to_integer()
                .map_or(0, |whole| (whole % 128i32).to_i128().unwrap());
            assert_eq!(to_integer(Int, remquo.apply(&args)[1]), want, "{args:x?}");
        }
    }
}

#[test]
fn lgamma_r_gives_the_sign_of_gamma() {
    for float in FLOATS {
        let [mut lgamma, _] = Interpreted::on_each_cpu("lgamma_r", float, 1);
        for (x, sign) in [(0.5, 1), (0.0, 0), (-0.5, -1), (-1.0, 0), (-1.5, 1), (-100.25, -1)] {
            assert_eq!(to_integer(Int, lgamma.apply(&[to_bits(float, x)])[1]), sign, "{x}");
        }
    }
}

#[test]
fn sines_and_cosines_never_pass_one() {
    let peaks =
        [("sin", std::f64::consts::FRAC_PI_2), ("cos", 0.0), ("sinpi", 0.5), ("cospi", 1.0)];
    for (float, step) in [(Float, 5e-7), (Double, 2e-11)] {
        for (name, peak) in peaks {
            for mut function in Interpreted::on_each_cpu(name, float, 1) {
                for x in (-1000..1000).map(|steps| peak + f64::from(steps) * step) {
                    let got = to_number(float, function.apply(&[to_bits(float, x)])[0]);
                    assert!(got.abs() <= 1.0, "{name}({x}) is {got}");
                }
            }
        }
    }
}
