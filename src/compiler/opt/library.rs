//! Finds functions and variables by name, in the program or among the built-ins, and keeps each
//! function in the simplified form that inlining copies.

use super::copy::replace;
use super::{clean, promote, reducible};
use crate::compiler::builtins;
use crate::compiler::ir::{Binary, Cfg, Function, Global, Module, Op, Space, Symbol};
use crate::compiler::program::Program;
use crate::compiler::target::Features;
use crate::locks::Mutex;
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub struct Library {
    pub features: Features,
    program: Arc<Program>,
    /// What the built-ins used so far have defined.
    built_in: Mutex<Module>,
    prepared: Mutex<FxHashMap<Symbol, Arc<Prepared>>>,
}

/// A reducible function without `Op::Mad`, whose simple variables are values.
pub struct Prepared {
    pub function: Function,
    pub cfg: Cfg,
}

impl Library {
    pub fn new(program: Arc<Program>, features: Features) -> Self {
        Self { features, program, built_in: Mutex::default(), prepared: Mutex::default() }
    }

    /// For a program into which some of these built-ins were inlined, and so needs what they use.
    pub fn with_program(self, program: Arc<Program>) -> Self {
        Self { program, prepared: Mutex::default(), ..self }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    fn find<T: Clone>(&self, name: &Symbol, table: fn(&Module) -> &FxHashMap<Symbol, T>) -> T {
        let known = table(&self.program.module).get(name).cloned();
        known.or_else(|| table(&self.built_in.lock()).get(name).cloned()).unwrap_or_else(|| {
            let defined = builtins::define(name).unwrap_or_default();
            let mut built_in = self.built_in.lock();
            built_in.functions.extend(defined.functions.clone());
            built_in.globals.extend(defined.globals.clone());
            let found = table(&built_in).get(name).cloned();
            found.unwrap_or_else(|| panic!("linking let the undefined name `{name}` through"))
        })
    }

    /// The function as its front end made it.
    pub fn source(&self, name: &Symbol) -> Arc<Function> {
        self.find(name, |module| &module.functions)
    }

    pub fn global(&self, name: &Symbol) -> Arc<Global> {
        self.find(name, |module| &module.globals)
    }

    /// Whether the variable is the program's, or belongs to a built-in that has been used.
    pub fn has_global(&self, name: &Symbol) -> bool {
        self.program.module.globals.contains_key(name)
            || self.built_in.lock().globals.contains_key(name)
    }

    pub fn is_built_in(&self, name: &Symbol) -> bool {
        !self.program.module.functions.contains_key(name)
    }

    pub fn prepared(&self, name: &Symbol) -> Arc<Prepared> {
        if let Some(known) = self.prepared.lock().get(name) {
            return known.clone();
        }
        let function = self.prepare(&self.source(name));
        let prepared = Arc::new(Prepared { cfg: Cfg::new(&function), function });
        self.prepared.lock().insert(name.clone(), prepared.clone());
        prepared
    }

    fn prepare(&self, source: &Function) -> Function {
        super::check("the front end", source);
        let mut function = source.clone();
        clean::drop_unreachable(&mut function);
        if function.blocks.len() > 1 {
            reducible::make_reducible(&mut function);
        }
        // Nothing else can see a work-item's private memory, so `volatile` means nothing there.
        for inst in function.values.values_mut() {
            if let Op::Load(access) | Op::Store(access) = &mut inst.op {
                access.volatile &= access.space != Space::Private;
            }
        }
        promote::promote_in_bounds(&mut function);
        if function.blocks.len() == 1 && source.slots.is_empty() && !source.has(|op| op == Op::Mad)
        {
            return function;
        }
        replace(&function, |b, value, args| {
            let inst = &function[value];
            (inst.op == Op::Mad).then(|| match self.features.fma {
                true => b.emit(Op::Fma, inst.ty, args),
                false => {
                    let product = b.binary(Binary::FMul, args[0], args[1]);
                    b.binary(Binary::FAdd, product, args[2])
                }
            })
        })
    }
}
