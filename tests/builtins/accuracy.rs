//! The math functions against MPFR, with and without FMA. `--nocapture` shows the worst errors.

use crate::interpreted::Interpreted;
use crate::reference::{FUNCTIONS, PRECISION, Reference, error};
use crate::samples::{Random, cases, edge_cases, effort, to_bits, to_number};
use rug::Float;
use sandhill::compiler::builtins::{self, Element, Mode};

const SAMPLES: usize = 4000;

/// Arguments that chance alone would rarely find.
fn sharpen(name: &str, elements: &[Element], args: &mut [u64], random: &mut Random) {
    let float = elements[0];
    let number = |args: &[u64], index: usize| to_number(elements[index], args[index]);
    match name {
        // A result anywhere in the range, from a base whose logarithm must be very precise.
        "pow" | "powr" | "pown" => {
            let range = if float == Element::Float { 150.0 } else { 1075.0 };
            args[1] = to_bits(elements[1], random.within(range) / number(args, 0).abs().log2());
        }
        // Sums that cancel, and ties among the subnormals.
        "fma" if random.below(2) == 0 => {
            args[2] = to_bits(float, -number(args, 0) * number(args, 1)) ^ random.below(4);
        }
        "fma" => {
            let least = to_number(float, 1);
            let product = (random.below(8) as f64 + 0.5) / number(args, 0);
            args[1] = to_bits(float, product * 2f64.powi(60) * least);
            args[0] = to_bits(float, number(args, 0) / 2f64.powi(60));
            args[2] = random.below(16);
        }
        _ => {}
    }
}

fn numbers(elements: &[Element], args: &[u64]) -> Vec<Float> {
    let number = |(&element, &bits)| Float::with_val(PRECISION, to_number(element, bits));
    elements.iter().zip(args).map(number).collect()
}

fn exact(function: &Reference, elements: &[Element], args: &[u64]) -> Float {
    let numbers = numbers(elements, args);
    (function.exact)(numbers[0].clone(), &numbers[1..])
}

/// The error of each of several results for the same arguments.
pub fn measure(function: &Reference, elements: &[Element], args: &[u64], got: &[u64]) -> Vec<f64> {
    let (numbers, exact) = (numbers(elements, args), exact(function, elements, args));
    // Simple results at zero, one and infinity must be exact, as C99 prescribes for most of them.
    let is_simple = |x: &Float| !x.is_normal() || (*x.as_abs() == 1 && function.name != "exp10");
    let is_prescribed = numbers.iter().all(is_simple) && (exact.clone() * 4u8).is_integer();
    // Beside its negative zeros, `lgamma` is accurate only against the size of its terms.
    let is_cancelled = function.name == "lgamma" && numbers[0] < 0 && *exact.as_abs() < 32;
    let shift = if is_cancelled { 96.0 } else { 0.0 };
    let error_of = |&bits| {
        let got = to_number(elements[0], bits);
        if is_cancelled {
            return error(elements[0], got + shift, &(exact.clone() + shift), false);
        }
        error(elements[0], got, &exact, function.bound == 0.0 || is_prescribed)
    };
    got.iter().map(error_of).collect()
}

fn check(float: Element) {
    let mut failures = Vec::new();
    for function in FUNCTIONS {
        let mut forms = Interpreted::on_each_cpu(function.name, float, 1);
        let elements = forms[0].elements();
        let mut random = Random::default();
        let random_cases = (0..SAMPLES * effort()).map(|index| {
            let mut args: Vec<_> = elements.iter().map(|&element| random.value(element)).collect();
            if index % 2 == 0 {
                sharpen(function.name, &elements, &mut args, &mut random);
            }
            args
        });
        let mut worst = [(0.0, vec![]), (0.0, vec![])];
        for args in edge_cases(&elements).into_iter().chain(random_cases) {
            let got = forms.each_mut().map(|form| form.apply(&args)[0]);
            for (worst, error) in worst.iter_mut().zip(measure(function, &elements, &args, &got)) {
                if error > worst.0 {
                    let numbers = elements.iter().zip(&args).map(|(&ty, &arg)| to_number(ty, arg));
                    *worst = (error, numbers.collect());
                }
            }
        }
        let [(fused, at), (unfused, unfused_at)] = worst;
        let name = function.name;
        println!("{float:?} {name}: {fused:.2} ulp, {unfused:.2} without FMA");
        if fused.max(unfused) > function.bound {
            failures.push(format!(
                "{name}: {fused} at {at:?}; without FMA {unfused} at {unfused_at:?}"
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn floats_are_within_their_bounds() {
    check(Element::Float);
}

#[test]
fn doubles_are_within_their_bounds() {
    check(Element::Double);
}

#[test]
fn half_forms_are_within_their_bound() {
    let float = Element::Float;
    for function in FUNCTIONS {
        let name = format!("half_{}", function.name);
        if builtins::overloads(&name, Mode::default()).is_empty() {
            continue;
        }
        let loose = Reference { bound: 8192.0, ..*function };
        let mut forms = Interpreted::on_each_cpu(&name, float, 1);
        let elements = forms[0].elements();
        let mut worst = 0.0f64;
        for args in cases(&elements, SAMPLES) {
            let got = forms.each_mut().map(|form| form.apply(&args)[0]);
            // These may give zero in place of a subnormal.
            if got[0] != 0 || exact(function, &elements, &args) >= f32::MIN_POSITIVE {
                worst = measure(&loose, &elements, &args, &got).into_iter().fold(worst, f64::max);
                assert!(worst <= loose.bound, "{name}: {worst} ulp at {args:x?}");
            }
        }
        println!("{name}: {worst:.2} ulp");
    }
}

#[test]
fn native_sines_are_close_for_moderate_angles_and_bounded_for_all() {
    for (name, exact) in [("native_sin", f64::sin as fn(f64) -> f64), ("native_cos", f64::cos)] {
        for mut form in Interpreted::on_each_cpu(name, Element::Float, 1) {
            for args in cases(&[Element::Float], SAMPLES) {
                let [x, got] =
                    [args[0], form.apply(&args)[0]].map(|bits| to_number(Element::Float, bits));
                let allowed = if x.abs() < 65536.0 { 2e-7 } else { 2.000001 };
                assert!(!x.is_finite() || (got - exact(x)).abs() < allowed, "{name}({x}) is {got}");
            }
        }
    }
}
