//! The integer functions against arithmetic that cannot overflow.

use crate::interpreted::Interpreted;
use crate::samples::{INTEGERS, cases, held, saturated, to_integer};
use rug::Integer;
use sandhill::compiler::builtins::Element;

type Formula = fn(Element, &[i128]) -> i128;

const FUNCTIONS: &[(&str, Formula)] = &[
    ("abs", |_, x| x[0].abs()),
    ("abs_diff", |_, x| (x[0] - x[1]).abs()),
    ("add_sat", |ty, x| saturated(ty, x[0] + x[1])),
    ("sub_sat", |ty, x| saturated(ty, x[0] - x[1])),
    ("hadd", |_, x| (x[0] + x[1]) >> 1),
    ("rhadd", |_, x| (x[0] + x[1] + 1) >> 1),
    ("min", |_, x| x[0].min(x[1])),
    ("max", |_, x| x[0].max(x[1])),
    ("clamp", |_, x| x[0].max(x[1]).min(x[2])),
    ("clz", |ty, x| (pattern(ty, x[0]).leading_zeros() + ty.bits() - 128).into()),
    ("ctz", |ty, x| x[0].trailing_zeros().min(ty.bits()).into()),
    ("popcount", |ty, x| pattern(ty, x[0]).count_ones().into()),
    ("mul_hi", |ty, x| x[0].wrapping_mul(x[1]) >> ty.bits()),
    ("mad_hi", |ty, x| (x[0].wrapping_mul(x[1]) >> ty.bits()) + x[2]),
    ("mad_sat", |ty, x| {
        saturated(ty, (Integer::from(x[0]) * x[1] + x[2]).to_i128().unwrap_or(i128::MAX))
    }),
    ("rotate", |ty, x| {
        let raised = pattern(ty, x[0]) << x[1].rem_euclid(ty.bits().into());
        (raised | raised >> ty.bits()) as i128
    }),
    ("upsample", |ty, x| x[0] << ty.bits() | x[1]),
    ("bitselect", |_, x| (x[0] & !x[2]) | (x[1] & x[2])),
    ("select", |_, x| if x[2] == 0 { x[0] } else { x[1] }),
];

fn pattern(element: Element, number: i128) -> u128 {
    number as u128 & ((1 << element.bits()) - 1)
}

#[test]
fn integer_functions_are_exact() {
    for &(name, formula) in FUNCTIONS {
        for element in INTEGERS.into_iter().filter(|ty| name != "upsample" || ty.bits() < 64) {
            let [mut function, _] = Interpreted::on_each_cpu(name, element, 1);
            let elements = function.elements();
            for args in cases(&elements, 300) {
                let numbers: Vec<_> =
                    elements.iter().zip(&args).map(|(&ty, &arg)| to_integer(ty, arg)).collect();
                let want = held(function.result(), formula(element, &numbers) as u64);
                assert_eq!(function.apply(&args), [want], "{name}{numbers:?} of {element:?}");
            }
        }
    }
}
