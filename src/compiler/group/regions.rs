//! Splits a kernel at its barriers into functions that each run one work-item from one barrier to
//! the next. One algorithm serves all control flow: a region is whatever its start reaches before
//! another start.

use super::carry::{self, Carried, Keeping};
use super::explain::Explanation;
use super::shape::{Shapes, Togetherness};
use super::spec::Spec;
use super::storage::{Arena, arena_element, item_index};
use super::{cuts, flow};
use crate::compiler::ir::{Access, Args, Block, Builder, Cfg, Compare, Edge, Exit, Function, Op};
use crate::compiler::ir::{Scalar, Slot, Space, Type, Value};
use crate::compiler::opt::{self, ssa};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// How regions reach the group's state and the per-item arrays.
pub const KEPT: Access = Access::new(Space::Private);
/// The state starts with the number of the region that runs next, or this.
pub const FINISHED: i64 = -1;

pub struct Regions {
    /// The first is where the group starts.
    pub list: Vec<Region>,
    pub state_bytes: u64,
}

pub struct Region {
    /// Takes the kernel's parameters, the address of the group's state, then `shared`.
    pub function: Function,
    /// Where in the state each shared value that it needs is.
    pub shared: Vec<(Type, i64)>,
    pub successors: Vec<usize>,
    pub may_finish: bool,
}

impl Region {
    /// The parameter that holds the address of the state.
    pub fn state(&self) -> Value {
        let params = self.function.params();
        params[params.len() - 1 - self.shared.len()]
    }
}

pub fn split(
    mut kernel: Function,
    spec: &Spec,
    arena: &mut Arena,
    explanation: Option<&RefCell<Explanation>>,
) -> Regions {
    if !kernel.has(|op| op == Op::Barrier) {
        kernel.add_param(kernel.entry(), Type::POINTER);
        let only = Region {
            function: kernel,
            shared: Vec::new(),
            successors: Vec::new(),
            may_finish: true,
        };
        return Regions { list: vec![only], state_bytes: 8 };
    }
    let starts = cuts::cut(&mut kernel);
    let cfg = flow::normalise(&mut kernel);
    let shapes = Shapes::new(&kernel, &cfg, Togetherness::GROUP);
    // Part of a group might return, or wait elsewhere, while the rest reaches a barrier.
    let may_split_group = !starts.iter().all(|&start| shapes.flow.is_convergent(&cfg, start));
    carry::recompute(&mut kernel, &cfg, &shapes, &starts);
    opt::drop_dead(&mut kernel);
    let shapes = Shapes::new(&kernel, &cfg, Togetherness::GROUP);
    let capacity = spec.geometry.grouping.capacity();
    let carried = Carried::new(&kernel, &cfg, &shapes, &starts, arena, capacity);
    explanation.inspect(|it| it.borrow_mut().note_carried(&kernel, &cfg, &carried));
    let whole = Whole {
        homes: ssa::homes(&kernel, &cfg),
        numbers: starts.iter().copied().zip(0..).collect(),
        waits_at: may_split_group.then(|| arena.reserve(4 * u64::from(capacity), 4)),
        kernel: &kernel,
        cfg: &cfg,
        spec,
        carried: &carried,
    };
    let list = starts.iter().map(|&start| whole.extract(start)).collect();
    Regions { list, state_bytes: carried.state_bytes }
}

struct Whole<'a> {
    kernel: &'a Function,
    cfg: &'a Cfg,
    spec: &'a Spec,
    carried: &'a Carried,
    homes: SecondaryMap<Value, Option<Block>>,
    numbers: FxHashMap<Block, usize>,
    /// If the group may split: the array of the region that each work-item waits for, so that those
    /// that have returned stay out of later regions.
    waits_at: Option<i64>,
}

struct Extraction<'a> {
    whole: &'a Whole<'a>,
    b: Builder,
    state: Value,
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
    /// Carried values go through slots, which promotion then puts in SSA form.
    slots: FxHashMap<Value, Slot>,
    successors: Vec<usize>,
    may_finish: bool,
}

impl Whole<'_> {
    fn members(&self, start: Block) -> Vec<Block> {
        let mut seen = rustc_hash::FxHashSet::from_iter([start]);
        let mut pending = vec![start];
        while let Some(block) = pending.pop() {
            let onward = self.kernel.successors(block).filter(|to| !self.numbers.contains_key(to));
            pending.extend(onward.filter(|&to| seen.insert(to)));
        }
        let mut members: Vec<Block> = seen.into_iter().collect();
        members.sort_by_key(|&block| self.cfg.position(block));
        members
    }

    fn extract(&self, start: Block) -> Region {
        let number = self.numbers[&start];
        let mut b = Builder::like(self.kernel);
        let entry = b.block();
        let values = self.kernel.params().iter().copied().zip(b.params()).collect();
        let state = b.function.add_param(entry, Type::POINTER);
        let mut this = Extraction {
            whole: self,
            b,
            state,
            values,
            blocks: FxHashMap::default(),
            slots: FxHashMap::default(),
            successors: Vec::new(),
            may_finish: self.waits_at.is_some(),
        };
        let members = self.members(start);
        for &block in &members {
            let params =
                if block == self.kernel.entry() { &[] } else { &self.kernel[block].params[..] };
            this.blocks.insert(block, this.b.add_block(&self.kernel.types_of(params)));
        }
        let shared = this.restore(number);
        this.admit(number, this.blocks[&start]);
        members.iter().for_each(|&block| this.copy(block));

        let mut function = this.b.finish();
        opt::drop_unreachable(&mut function);
        opt::make_reducible(&mut function);
        opt::promote(&mut function);
        opt::simplify(&mut function);
        opt::check("splitting at barriers", &function);
        Region { function, shared, successors: this.successors, may_finish: this.may_finish }
    }
}

impl Extraction<'_> {
    fn slot(&mut self, value: Value) -> Value {
        let size = carry::kept_bytes(self.whole.kernel, value).into();
        let slot = *self.slots.entry(value).or_insert_with(|| self.b.add_slot(size, 8));
        self.b.slot_address(slot)
    }

    fn kept_type(&self, value: Value) -> Type {
        let ty = self.whole.kernel[value].ty;
        if ty.scalar == Scalar::Bool { ty.with_scalar(Scalar::I32) } else { ty }
    }

    fn kept_at(&mut self, value: Value) -> Value {
        match self.whole.carried.keeping[&value] {
            Keeping::Shared(offset) => self.b.offset(self.state, offset),
            Keeping::PerItem(offset) => {
                self.own_element(offset, carry::kept_bytes(self.whole.kernel, value))
            }
        }
    }

    fn own_element(&mut self, array: i64, size: u32) -> Value {
        let index = item_index(&mut self.b, self.whole.spec);
        arena_element(&mut self.b, array, index, size.into())
    }

    fn restore(&mut self, number: usize) -> Vec<(Type, i64)> {
        let mut shared = Vec::new();
        for &value in &self.whole.carried.live[number] {
            let ty = self.kept_type(value);
            let restored = match self.whole.carried.keeping[&value] {
                Keeping::Shared(offset) => {
                    shared.push((ty, offset));
                    let param = self.b.function.add_param(self.b.block(), ty);
                    if ty == self.whole.kernel[value].ty {
                        self.b.function[param].facts = self.whole.kernel[value].facts;
                    }
                    param
                }
                Keeping::PerItem(_) => {
                    let address = self.kept_at(value);
                    self.b.load(ty, KEPT, address)
                }
            };
            let slot = self.slot(value);
            self.b.store(KEPT, slot, restored);
        }
        shared
    }

    fn admit(&mut self, number: usize, start: Block) {
        let Some(array) = self.whole.waits_at.filter(|_| number > 0) else {
            return self.b.jump(start, &[]);
        };
        let address = self.own_element(array, 4);
        let awaited = self.b.load(Type::I32, KEPT, address);
        let is_here = self.b.compare_with(Compare::Eq, awaited, number as i64);
        let skip = self.b.add_block(&[]);
        self.b.branch(is_here, Edge::new(start, &[]), Edge::new(skip, &[]));
        self.b.switch_to(skip);
        self.b.ret(None);
    }

    fn read(&mut self, value: Value) -> Value {
        let inst = &self.whole.kernel[value];
        if inst.op.is_constant() {
            return self.b.emit(inst.op, inst.ty, &[]);
        }
        if !self.whole.carried.keeping.contains_key(&value) {
            return self.values[&value];
        }
        let slot = self.slot(value);
        let kept = self.b.load(self.kept_type(value), KEPT, slot);
        if inst.ty.scalar == Scalar::Bool {
            self.b.compare_with(Compare::Ne, kept, 0)
        } else {
            kept
        }
    }

    fn define(&mut self, old: Value, mut new: Value) {
        self.values.insert(old, new);
        if self.whole.carried.keeping.contains_key(&old) {
            if self.b.ty(new).scalar == Scalar::Bool {
                let [on, off] = [-1, 0].map(|bits| self.b.int(self.kept_type(old), bits));
                new = self.b.select(new, on, off);
            }
            let slot = self.slot(old);
            self.b.store(KEPT, slot, new);
        }
    }

    fn copy(&mut self, block: Block) {
        let kernel = self.whole.kernel;
        let here = self.blocks[&block];
        let params = self.b.switch_to(here);
        self.b.function[here].cold = kernel[block].cold;
        for (&old, new) in kernel[block].params.iter().zip(params) {
            self.b.function[new].facts = kernel[old].facts;
            self.define(old, new);
        }
        for &value in &kernel[block].insts {
            let inst = &kernel[value];
            let args: Args = inst.args.iter().map(|&arg| self.read(arg)).collect();
            let op = self.b.import(kernel, inst.op);
            self.b.line = inst.line;
            let new = self.b.emit(op, inst.ty, &args);
            self.define(value, new);
        }
        let mut exit = kernel[block].exit.clone();
        exit.map_uses(|value| self.read(value));
        match exit {
            Exit::Return(_) => self.leave(None),
            Exit::Jump(edge) if self.whole.numbers.contains_key(&edge.to) => {
                self.leave(Some(self.whole.numbers[&edge.to]));
            }
            _ => {
                exit.edges_mut().iter_mut().for_each(|edge| edge.to = self.blocks[&edge.to]);
                self.b.function[here].exit = exit;
            }
        }
    }

    fn leave(&mut self, next: Option<usize>) {
        let whole = self.whole;
        for &value in next.map_or(&[][..], |next| &whole.carried.live[next]) {
            if whole.homes[value].is_some_and(|home| self.blocks.contains_key(&home)) {
                let slot = self.slot(value);
                let current = self.b.load(self.kept_type(value), KEPT, slot);
                let address = self.kept_at(value);
                self.b.store(KEPT, address, current);
            }
        }
        let number = self.b.int(Type::I32, next.map_or(FINISHED, |next| next as i64));
        if let Some(array) = whole.waits_at {
            let address = self.own_element(array, 4);
            self.b.store(KEPT, address, number);
        }
        match next {
            Some(next) => {
                self.b.store(KEPT, self.state, number);
                if !self.successors.contains(&next) {
                    self.successors.push(next);
                }
            }
            None => self.may_finish = true,
        }
        self.b.ret(None);
    }
}
