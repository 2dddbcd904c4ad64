//! Calls one built-in in the IR interpreter, as defined for any set of CPU features.

use sandhill::compiler::builtins::{self, Element, Mode, Number, Overload, Ty};
use sandhill::compiler::ir::interpret::{Environment, Lanes, Routine, WorkItem};
use sandhill::compiler::ir::{
    Access, Builder, Module, Query, Service, SlotData, Space, Symbol, Type,
};
use sandhill::compiler::target::Features;
use std::collections::HashMap;
use std::sync::Arc;

/// A CPU that has everything, and one that leaves FMA and halves to software.
pub const RICH: Features = Features { fma: true, avx2: true, fast_gathers: false };
pub const PLAIN: Features = Features { fma: false, avx2: false, fast_gathers: false };

/// Memory has the result, then what any pointer argument points to, then the library's table.
const RESULT: u64 = 0;
const POINTEE: u64 = 128;
const TABLE: u64 = 256;

pub struct Interpreted {
    overload: Overload,
    caller: Arc<Routine>,
    module: Module,
    routines: HashMap<Symbol, Arc<Routine>>,
    features: Features,
    memory: Vec<u8>,
}

impl Interpreted {
    pub fn new(name: &str, overload: &Overload, mode: Mode, features: Features) -> Self {
        let symbol = builtins::symbol(name, overload, mode);
        let module = builtins::define_for(&symbol, features).expect("an overload is defined");
        let params: Vec<_> = overload.params.iter().map(|param| param.lowered()).collect();
        let mut caller = Builder::new("caller".into(), &params, Type::VOID);
        let result = caller.call(&symbol, overload.result.lowered(), &caller.params());
        if overload.result != Ty::Void {
            let place = caller.constant(Type::POINTER, RESULT);
            caller.store(Access::new(Space::Private), place, result);
        }
        caller.ret(None);
        let mut memory = vec![0; TABLE as usize];
        memory.extend(module.globals.values().flat_map(|table| &table.bytes));
        let caller = Arc::new(Routine::new(Arc::new(caller.finish())));
        Self {
            overload: overload.clone(),
            caller,
            module,
            routines: HashMap::new(),
            features,
            memory,
        }
    }

    /// Takes the lanes of each argument but a pointer, and gives those of the result, followed by
    /// those of what the pointer points to.
    pub fn call(&mut self, given: &[&[u64]]) -> Vec<u64> {
        let mut given = given.iter();
        let mut outputs = vec![(RESULT, self.overload.result.lowered(), None)];
        let args = self.overload.params.iter().map(|param| match *param {
            Ty::Pointer { to, .. } => {
                outputs.push((POINTEE, Ty::Number(to).lowered(), Some(to.element.bits() / 8)));
                Lanes::from(&[POINTEE])
            }
            _ => Lanes::from(*given.next().expect("each parameter has an argument")),
        });
        WorkItem::new(self.caller.clone(), args.collect()).run(self);
        let mut lanes = Vec::new();
        for (start, ty, bytes) in outputs {
            let bytes = bytes.unwrap_or(ty.scalar.bytes());
            let addresses = (0..ty.lanes).map(|lane| start + u64::from(bytes) * u64::from(lane));
            lanes.extend(addresses.map(|address| self.load(address, bytes)));
        }
        lanes
    }

    /// The form of `name` whose first argument has this type, on each kind of CPU.
    pub fn on_each_cpu(name: &str, element: Element, lanes: u8) -> [Self; 2] {
        let first = Ty::Number(Number { element, lanes });
        let forms = builtins::overloads(name, Mode::default());
        let form = forms.iter().find(|form| form.params[0] == first).expect(name);
        [RICH, PLAIN].map(|cpu| Self::new(name, form, Mode::default(), cpu))
    }

    /// The element types of the arguments that `call` takes.
    pub fn elements(&self) -> Vec<Element> {
        self.overload.params.iter().filter_map(number_in).map(|number| number.element).collect()
    }

    pub fn result(&self) -> Element {
        number_in(&self.overload.result).expect("a number").element
    }

    /// Sets what a pointer argument points to.
    pub fn point_at(&mut self, bits: u64) {
        self.store(POINTEE, 8, bits);
    }

    /// `call` for scalar arguments.
    pub fn apply(&mut self, given: &[u64]) -> Vec<u64> {
        self.call(&given.chunks(1).collect::<Vec<_>>())
    }
}

impl Environment for Interpreted {
    fn has_fma(&self) -> bool {
        self.features.fma
    }

    fn function(&mut self, name: &Symbol) -> Arc<Routine> {
        let make = || Arc::new(Routine::new(self.module.functions[name].clone()));
        self.routines.entry(name.clone()).or_insert_with(make).clone()
    }

    fn address(&mut self, _: &Symbol) -> u64 {
        TABLE
    }

    fn load(&mut self, address: u64, bytes: u32) -> u64 {
        let stored = &self.memory[address as usize..][..bytes as usize];
        stored.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    fn store(&mut self, address: u64, bytes: u32, bits: u64) {
        let stored = &bits.to_le_bytes()[..bytes as usize];
        self.memory[address as usize..][..stored.len()].copy_from_slice(stored);
    }

    fn allocate(&mut self, _: SlotData) -> u64 {
        panic!("built-ins have no private variables")
    }

    fn update(&mut self, _: u64, _: u32, _: &dyn Fn(u64) -> u64) -> u64 {
        panic!("atomics are tested through the driver")
    }

    fn query(&self, _: Query, _: usize) -> u64 {
        panic!("work-item functions are tested through the driver")
    }

    fn service(&mut self, _: Service, _: &[u64]) -> u64 {
        panic!("copies are tested through the driver")
    }
}

pub fn number_in(ty: &Ty) -> Option<Number> {
    match ty {
        Ty::Number(number) => Some(*number),
        _ => None,
    }
}
