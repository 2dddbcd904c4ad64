//! Joins units into a program.
//!
//! In an executable, everything that a kernel can reach is defined once or is a built-in, each call
//! fits its callee, and nothing is recursive. Whatever no kernel reaches is left out.

use super::{Failure, FailureKind, Program, ProgramKind, Unit};
use crate::compiler::front::limits::MAX_ERRORS;
use crate::compiler::front::{INTERNAL_MARK, Location, render_error};
use crate::compiler::ir::{Function, Module, Op, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

struct Linker<'a> {
    units: &'a [Arc<Unit>],
    module: Module,
    errors: Vec<String>,
}

pub fn link(units: Vec<Arc<Unit>>, kind: ProgramKind) -> Result<Program, Failure> {
    let kernels: Vec<_> = units.iter().flat_map(|unit| &unit.compiled.kernels).cloned().collect();
    let mut linker = Linker { units: &units, module: Module::default(), errors: Vec::new() };
    linker.merge();
    if kind == ProgramKind::Executable {
        linker.keep_reachable(kernels.iter().map(|kernel| kernel.symbol.clone()).collect());
    }
    let Linker { module, errors, .. } = linker;
    if !errors.is_empty() {
        return Err(Failure { kind: FailureKind::Link, log: errors.concat() });
    }
    Ok(Program { kind, log: String::new(), module, kernels, units })
}

/// A symbol as the source spells it.
pub fn source_name(symbol: &str) -> &str {
    symbol.split(INTERNAL_MARK).next().unwrap_or(symbol)
}

impl<'a> Linker<'a> {
    fn report(&mut self, symbol: &Symbol, problem: &str, location: Option<&Location>) {
        if self.errors.len() < MAX_ERRORS {
            let error = render_error(&format!("'{}' {problem}", source_name(symbol)), location);
            if !self.errors.contains(&error) {
                self.errors.push(error);
            }
        }
    }

    fn origin(&self, symbol: &Symbol) -> Option<&'a Location> {
        self.units.iter().rev().find_map(|unit| unit.compiled.origins.get(symbol))
    }

    fn import(&self, symbol: &Symbol) -> Option<&'a Location> {
        self.units.iter().find_map(|unit| unit.compiled.imports.get(symbol))
    }

    fn merge(&mut self) {
        let (mut firm, mut kernels) = (FxHashSet::default(), FxHashSet::default());
        for unit in self.units {
            let Module { functions, globals } = &unit.compiled.module;
            let is_firm = |symbol: &Symbol| !unit.replaceable.contains(symbol);
            // Internal names meet only if their units are the same.
            let defined = functions.keys().chain(globals.keys()).filter(|symbol| is_firm(symbol));
            let mut repeated: Vec<_> = defined
                .filter(|&symbol| !symbol.contains(INTERNAL_MARK) && !firm.insert(symbol))
                .cloned()
                .collect();
            let names = unit.compiled.kernels.iter().map(|kernel| &kernel.name[..]);
            repeated.extend(names.filter(|&name| !kernels.insert(name)).map(Symbol::from));
            for symbol in &repeated {
                self.report(symbol, "is defined in more than one unit", self.origin(symbol));
            }
            let stands = |symbol: &Symbol| is_firm(symbol) || !firm.contains(symbol);
            self.module.functions.extend(functions.clone().into_iter().filter(|it| stands(&it.0)));
            self.module.globals.extend(globals.clone().into_iter().filter(|it| stands(&it.0)));
        }
    }

    /// Walks depth first, so that a function met again before it is finished is recursive.
    fn keep_reachable(&mut self, kernels: Vec<Symbol>) {
        let mut is_finished = FxHashMap::<Symbol, bool>::default();
        let mut path = vec![(None, kernels)];
        while let Some((owner, pending)) = path.last_mut() {
            let Some(symbol) = pending.pop() else {
                is_finished.extend(owner.take().map(|owner| (owner, true)));
                path.pop();
                continue;
            };
            match is_finished.get(&symbol) {
                Some(false) if self.module.functions.contains_key(&symbol) => {
                    self.report(
                        &symbol,
                        "is recursive, which OpenCL C does not allow",
                        self.origin(&symbol),
                    );
                }
                Some(_) => {}
                None => {
                    is_finished.insert(symbol.clone(), false);
                    let used = self.used_by(&symbol);
                    path.push((Some(symbol), used));
                }
            }
        }
        self.module.functions.retain(|symbol, _| is_finished.contains_key(symbol));
        self.module.globals.retain(|symbol, _| is_finished.contains_key(symbol));
    }

    fn used_by(&mut self, symbol: &Symbol) -> Vec<Symbol> {
        if let Some(function) = self.module.functions.get(symbol) {
            return self.used_in(&function.clone());
        }
        if let Some(global) = self.module.globals.get(symbol).cloned() {
            let targets: Vec<_> = global.relocations.iter().map(|it| it.target.clone()).collect();
            for target in &targets {
                self.check_use(target, !self.module.functions.contains_key(target));
            }
            return targets;
        }
        if let Some(location) = self.import(symbol) {
            self.report(symbol, "is used but never defined", Some(location));
        }
        Vec::new()
    }

    fn used_in(&mut self, function: &Function) -> Vec<Symbol> {
        let (mut seen, mut used) = (FxHashSet::default(), Vec::new());
        for inst in function.insts().map(|value| &function[value]) {
            let (Op::Call(reference) | Op::Address(reference)) = inst.op else { continue };
            if !seen.insert(reference) {
                continue;
            }
            let symbol = &function.symbols[reference];
            let fits = match (inst.op, self.module.functions.get(symbol)) {
                (Op::Call(_), Some(callee)) => {
                    callee.result == inst.ty
                        && callee.types_of(callee.params()) == function.types_of(&inst.args)
                }
                (Op::Call(_), None) => !self.module.globals.contains_key(symbol),
                (_, callee) => callee.is_none(),
            };
            self.check_use(symbol, fits);
            used.push(symbol.clone());
        }
        used
    }

    fn check_use(&mut self, symbol: &Symbol, fits: bool) {
        if !fits {
            self.report(
                symbol,
                "is defined in another unit with another type",
                self.import(symbol),
            );
        }
    }
}
