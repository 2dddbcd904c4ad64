//! What holds for the library as a whole.

use crate::interpreted::{PLAIN, RICH};
use sandhill::compiler::builtins::{self, Mode};
use sandhill::compiler::ir::{self, Cast, Op};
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
                        matches!(op, Op::Fma | Op::Cast(Cast::HalfToFloat | Cast::FloatToHalf))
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
