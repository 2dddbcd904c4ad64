//! The math functions against MPFR, with and without FMA. `--nocapture` shows the worst errors.

use crate::interpreted::{Interpreted, PLAIN, RICH, overload};
use crate::reference::{FUNCTIONS, PRECISION, Reference, error};
use crate::samples::{Random, edge_cases, effort, to_bits, to_number};
use rug::Float;
use sandhill::compiler::builtins::{Element, Mode, Ty};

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

/// The error at one point.
pub fn measure(function: &Reference, elements: &[Element], args: &[u64], got: &[u64]) -> Vec<f64> {
    let numbers = elements.iter().zip(args).map(|(&element, &bits)| to_number(element, bits));
    let numbers: Vec<_> = numbers.map(|number| Float::with_val(PRECISION, number)).collect();
    let exact = (function.exact)(numbers[0].clone(), &numbers[1..]);
    // What C99 prescribes at zero, one and infinity allows for no error.
    let is_simple = |x: &Float| !x.is_normal() || *x.as_abs() == 1;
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
        let form = overload(function.name, float, 1).expect("a scalar form");
        let element_of = |param: &Ty| match param {
            Ty::Number(number) => number.element,
            other => panic!("{other} is no number"),
        };
        let elements: Vec<_> = form.params.iter().map(element_of).collect();
        let mut random = Random::default();
        let random_cases = (0..SAMPLES * effort()).map(|index| {
            let mut args: Vec<_> = elements.iter().map(|&element| random.value(element)).collect();
            if index % 2 == 0 {
                sharpen(function.name, &elements, &mut args, &mut random);
            }
            args
        });
        let mut forms =
            [RICH, PLAIN].map(|cpu| Interpreted::new(function.name, &form, Mode::default(), cpu));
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
