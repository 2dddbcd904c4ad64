//! The function under construction, and the control flow that definitions use.

use super::expr::{Operand, V};
use super::{Element, Number, Overload, Ty};
use crate::compiler::ir::{
    Args, Builder, Global, Inlining, Module, Op, Space, Symbol, Type, Value,
};
use crate::compiler::target::Features;
use std::cell::RefCell;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Options {
    pub features: Features,
    pub relaxed: bool,
}

pub struct Emitter {
    pub options: Options,
    builder: RefCell<Builder>,
    /// The helpers and tables that the function refers to.
    module: RefCell<Module>,
}

impl Emitter {
    /// A module with the function that `body` writes, given its parameters.
    pub fn define(
        symbol: &Symbol,
        signature: &Overload,
        options: Options,
        body: impl for<'a> FnOnce(&'a Self, Vec<V<'a>>) -> Option<V<'a>>,
    ) -> Module {
        Self::define_as(Inlining::Always, symbol, signature, options, body)
    }

    fn define_as(
        inlining: Inlining,
        symbol: &Symbol,
        signature: &Overload,
        options: Options,
        body: impl for<'a> FnOnce(&'a Self, Vec<V<'a>>) -> Option<V<'a>>,
    ) -> Module {
        let types: Vec<_> = signature.params.iter().map(|param| param.lowered()).collect();
        let builder = Builder::new(symbol.clone(), &types, signature.result.lowered());
        let values = builder.params();
        let emitter = Self { options, builder: builder.into(), module: RefCell::default() };
        let params = values.iter().zip(&signature.params).map(|(&value, param)| {
            let element = match param {
                Ty::Number(number) => number.element,
                Ty::Sampler => Element::Int,
                _ => Element::ULong,
            };
            V { emitter: &emitter, value, element }
        });
        let result = body(&emitter, params.collect()).map(|result| result.value);
        let mut builder = emitter.builder.into_inner();
        builder.ret(result);
        builder.function.inlining = inlining;
        let mut module = emitter.module.into_inner();
        module.functions.insert(symbol.clone(), Arc::new(builder.finish()));
        module
    }

    pub fn with<T>(&self, action: impl FnOnce(&mut Builder) -> T) -> T {
        action(&mut self.builder.borrow_mut())
    }

    pub fn value(&self, element: Element, make: impl FnOnce(&mut Builder) -> Value) -> V<'_> {
        V { emitter: self, value: self.with(make), element }
    }

    /// A scalar constant.
    pub fn constant<'a>(&'a self, element: Element, number: impl Operand<'a>) -> V<'a> {
        self.value(element, |ir| ir.undef(Type::new(element.scalar(), 1))).constant(number)
    }

    /// An instruction that gives nothing.
    pub fn effect(&self, op: Op, args: &[V]) {
        self.with(|ir| ir.emit(op, Type::VOID, &values(args)));
    }

    /// Calls a function that `body` writes on first use. Its name must fix all that it depends on.
    pub fn call<'a>(
        &'a self,
        name: &str,
        inlining: Inlining,
        args: &[V<'a>],
        result: Number,
        body: impl for<'b> FnOnce(&[V<'b>]) -> V<'b>,
    ) -> V<'a> {
        let params = args.iter().map(|arg| Ty::Number(arg.number())).collect();
        let signature = Overload { params, result: Ty::Number(result) };
        let symbol = super::symbol(&format!(".{name}"), &signature, super::Mode::default());
        let mut module = self.module.borrow_mut();
        if !module.functions.contains_key(&symbol) {
            let made = Self::define_as(inlining, &symbol, &signature, self.options, |_, params| {
                Some(body(&params))
            });
            module.functions.extend(made.functions);
            module.globals.extend(made.globals);
        }
        self.value(result.element, |ir| ir.call(&symbol, signature.result.lowered(), &values(args)))
    }

    /// The address of a constant table.
    pub fn table(&self, name: &str, words: &[u64]) -> V<'_> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let size = bytes.len() as u64;
        self.variable(name, Space::Constant, size, bytes)
    }

    /// The address of memory that each work-group has to itself.
    pub fn local(&self, name: &str, size: u64) -> V<'_> {
        self.variable(name, Space::Local, size, Vec::new())
    }

    fn variable(&self, name: &str, space: Space, size: u64, bytes: Vec<u8>) -> V<'_> {
        let symbol = Symbol::from(format!("{}.{name}", super::MARK));
        let variable = Global { space, size, align: 8, bytes, relocations: vec![] };
        self.module.borrow_mut().globals.insert(symbol.clone(), Arc::new(variable));
        self.value(Element::ULong, |ir| ir.address(&symbol))
    }
}

pub fn values(args: &[V]) -> Args {
    args.iter().map(|arg| arg.value).collect()
}

/// Control flow, with `self` as the condition.
impl<'a> V<'a> {
    /// Runs one of two pieces of code, on a scalar condition.
    pub fn branch<const N: usize>(
        self,
        then: impl FnOnce() -> [Self; N],
        otherwise: impl FnOnce() -> [Self; N],
    ) -> [Self; N] {
        let emitter = self.emitter;
        let [yes, no, join] = [(); 3].map(|()| emitter.with(Builder::label));
        emitter.with(|ir| ir.goto_if(self.value, (yes, &[]), (no, &[])));
        let leave = |results: [Self; N]| {
            emitter.with(|ir| ir.goto(join, &values(&results)));
            results
        };
        let first = emitter.with(|ir| ir.enter(yes)).map(|_| leave(then()));
        let second = emitter.with(|ir| ir.enter(no)).map(|_| leave(otherwise()));
        let joined = emitter.with(|ir| ir.enter(join)).expect("one arm runs");
        let results = first.or(second).expect("one arm runs");
        std::array::from_fn(|index| results[index].like(joined[index]))
    }

    /// Runs `step` at least once. It gives whether to go on, and the next values.
    pub fn repeat<const N: usize>(
        initial: [Self; N],
        step: impl FnOnce([Self; N]) -> (Self, [Self; N]),
    ) -> [Self; N] {
        let emitter = initial[0].emitter;
        let typed = |values: Option<Args>| {
            let values = values.expect("the loop is entered, and ends");
            std::array::from_fn(|index| initial[index].like(values[index]))
        };
        let [header, done] = [(); 2].map(|()| emitter.with(Builder::label));
        emitter.with(|ir| ir.goto(header, &values(&initial)));
        let (again, next) = step(typed(emitter.with(|ir| ir.enter_loop(header))));
        emitter
            .with(|ir| ir.goto_if(again.value, (header, &values(&next)), (done, &values(&next))));
        typed(emitter.with(|ir| ir.enter(done)))
    }

    pub fn then(self, action: impl FnOnce()) {
        let arm = || {
            action();
            []
        };
        self.branch(arm, || []);
    }

    /// `usual`, but what `rare` gives in the lanes where the condition holds. When it holds in
    /// none, that code is skipped.
    pub fn rarely<const N: usize>(
        self,
        usual: [Self; N],
        rare: impl FnOnce() -> [Self; N],
    ) -> [Self; N] {
        let arm = || {
            self.emitter.with(Builder::mark_cold);
            self.merged(rare(), usual)
        };
        self.any().branch(arm, || usual)
    }

    /// Replaces `initial` by what `step` gives, in each lane until `step` says to stop there.
    /// The loop is entered in lanes where the condition holds, which is rare.
    pub fn rarely_repeat(self, initial: Self, step: impl FnOnce(Self) -> [Self; 2]) -> Self {
        let emitter = self.emitter;
        let [header, done] = [(); 2].map(|()| emitter.with(Builder::label));
        let (start, enters) = (values(&[initial, self]), self.any());
        emitter.with(|ir| ir.goto_if(enters.value, (header, &start), (done, &start[..1])));
        if let Some(carried) = emitter.with(|ir| ir.enter_loop(header)) {
            emitter.with(Builder::mark_cold);
            let (current, active) = (initial.like(carried[0]), self.like(carried[1]));
            let [stepped, again] = step(current);
            let [next, again] = active.merged([stepped, again], [current, active]);
            let (next, repeats) = (values(&[next, again]), again.any());
            emitter.with(|ir| ir.goto_if(repeats.value, (header, &next), (done, &next[..1])));
        }
        initial.like(emitter.with(|ir| ir.enter(done)).expect("the loop ends")[0])
    }

    /// Selects by lane, in code that runs only if the condition holds in some lane.
    fn merged<const N: usize>(self, on: [Self; N], off: [Self; N]) -> [Self; N] {
        match self.lanes() {
            1 => on,
            _ => std::array::from_fn(|index| self.select(on[index], off[index])),
        }
    }

    /// The result of the case whose number is `self`, or else of the last one.
    pub fn switch<Case: Copy>(self, cases: &[(i64, Case)], arm: &impl Fn(Case) -> Self) -> Self {
        match *cases {
            [] => unreachable!("a switch has a case"),
            [(_, last)] => arm(last),
            [(number, case), ref rest @ ..] => {
                self.eq(number).branch(|| [arm(case)], || [self.switch(rest, arm)])[0]
            }
        }
    }
}
