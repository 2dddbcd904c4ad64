//! What holds for the library as a whole.

use crate::interpreted::{Interpreted, PLAIN, RICH, number_in};
use crate::samples::{Random, edges, is_same, to_number};
use sandhill::compiler::builtins::{self, Mode, Ty};
use sandhill::compiler::ir::{self, Op};
use std::collections::HashSet;

#[test]
fn every_overload_has_a_definition_that_verifies() {
    let mut symbols = HashSet::new();
    let relaxed = Mode { relaxed: true };
    for name in builtins::names() {
        let overloads = builtins::overloads(&name, Mode::default());
        assert!(!overloads.is_empty(), "{name} has no overloads");
        for overload in &overloads {
            for (mode, cpu) in [(Mode::default(), PLAIN), (relaxed, RICH)] {
                let symbol = builtins::symbol(&name, overload, mode);
                assert!(symbols.insert(symbol.clone()), "{symbol} is listed twice");
                let module = builtins::define_for(&symbol, cpu).expect(&symbol);
                let defined = &module.functions[&symbol];
                let params: Vec<_> = overload.params.iter().map(|param| param.lowered()).collect();
                assert_eq!(defined.types_of(defined.params()), params, "{symbol}");
                for function in module.functions.values() {
                    ir::verify(function).unwrap_or_else(|fault| panic!("{symbol}: {fault}"));
                    for name in function.symbols.values() {
                        let is_known = module.functions.contains_key(name);
                        assert!(is_known || module.globals.contains_key(name), "{symbol}: {name}");
                    }
                    let needs_hardware = |inst: ir::Value| {
                        let op = function[inst].op;
                        op == Op::Fma
                    };
                    assert!(cpu == RICH || !function.insts().any(needs_hardware), "{symbol}");
                }
            }
        }
    }
}

#[test]
fn near_misses_are_not_built_ins() {
    let names = ["", "vload", "vload5", "convert_float_sat", "convert_int_rte_sat", "sinf", "mi"];
    for name in names {
        assert!(builtins::overloads(name, Mode::default()).is_empty(), "{name}");
    }
    assert!(builtins::define(&"sin".into()).is_none());
    assert!(builtins::define(&"@sin(int)".into()).is_none());
}

/// Rare paths are taken for all lanes or none, and must not disturb the lanes that are ordinary.
#[test]
fn vector_forms_agree_with_scalar_forms() {
    let across_lanes = ["normalize", "fast_normalize", "select"];
    let mut random = Random::default();
    let mut compared = 0;
    for name in builtins::names().iter().filter(|name| !across_lanes.contains(&name.as_str())) {
        let forms = builtins::overloads(name, Mode::default());
        let resized = |ty: Ty, lanes| match ty {
            Ty::Number(number) => Ty::Number(builtins::Number { lanes, ..number }),
            Ty::Pointer { to, space, writes } => {
                Ty::Pointer { to: builtins::Number { lanes, ..to }, space, writes }
            }
            other => other,
        };
        // Truth is 1 in a scalar and -1 in a vector.
        let is_test = name.starts_with("is") || name == "signbit";
        for scalar in
            forms.iter().filter(|form| number_in(&form.result).is_some_and(|n| n.lanes == 1))
        {
            let params: Vec<_> = scalar.params.iter().map(|&param| resized(param, 3)).collect();
            let result = resized(scalar.result, 3);
            let wide = forms.iter().find(|form| form.params == params && form.result == result);
            let Some(vector) = wide.filter(|_| !is_test) else { continue };
            let [mut one, mut three] =
                [scalar, vector].map(|form| Interpreted::new(name, form, Mode::default(), PLAIN));
            let elements = one.elements();
            for _ in 0..60 {
                let mut lane = |element| match random.below(3) {
                    0 => edges(element)[random.below(edges(element).len() as u64) as usize],
                    _ => random.value(element),
                };
                let args: Vec<_> = elements.iter().map(|&ty| [(); 3].map(|()| lane(ty))).collect();
                let got = three.call(&args.iter().map(|lanes| &lanes[..]).collect::<Vec<_>>());
                for lane in 0..3 {
                    let want = one.apply(&args.iter().map(|lanes| lanes[lane]).collect::<Vec<_>>());
                    for (index, &want) in want.iter().enumerate() {
                        let got = got[3 * index + lane];
                        let [a, b] = [got, want].map(|bits| to_number(one.result(), bits));
                        let agree = got == want || (a.is_nan() && is_same(a, b));
                        assert!(agree, "{name}{args:x?}, lane {lane}: {got:x}, not {want:x}");
                    }
                }
            }
            compared += 1;
        }
    }
    assert!(compared > 300, "only {compared} forms were compared");
}
