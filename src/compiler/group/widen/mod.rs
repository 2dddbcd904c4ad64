//! Widens a region so that one pass through it runs a whole tile of work-items.
//!
//! A tile has one or more *parts*, each a vector of work-items. A value has a copy for each part that
//! it differs between: a scalar if its lanes are alike or evenly spaced, and otherwise a vector.
//! Idle lanes never fault, store or call.

mod access;
mod bundle;
mod collective;
mod each_lane;
mod pattern;
mod remarks;
mod scatter;
mod transpose;
mod values;
mod window;

pub use each_lane::Scratch;

use super::item::Input;
use super::layout::Layout;
use super::shape::{Dimensions, Shapes};
use crate::compiler::ir::{
    Args, Binary, Block, Builder, Cfg, Compare, Edge, Exit, Function, Label,
};
use crate::compiler::ir::{Collective, Op, Scalar, Type, Value};
use crate::compiler::opt::alias::Objects;
use crate::compiler::opt::cost;
use crate::compiler::target::Vectors;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// A pure block this cheap runs even for no lanes, rather than test whether it has any.
const CHEAPEST_SKIPPED: u32 = 12;

pub struct Widening<'a> {
    /// In the form that `flow::normalise` leaves.
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub objects: &'a Objects,
    pub layout: Layout,
    pub habits: Habits,
}

/// How accesses are made, where there is a choice.
#[derive(Clone, Copy)]
pub struct Habits {
    pub vectors: Vectors,
    pub streams: bool,
    pub gathers: bool,
    /// See `Plan::hopes_for_runs`.
    pub hopes_for_runs: bool,
    /// How many work-items along the row to prefetch for, in loads that depend on these ids.
    pub prefetch: Option<(u32, Dimensions)>,
    /// Keep the paths for a failed guess small rather than fast.
    pub is_frugal: bool,
    /// A helper thread may be copying into local memory.
    pub has_async_copies: bool,
    /// See `Spec::slack_buffers`.
    pub has_slack: bool,
}

/// For each block that work-items wait for: the mask of each part, then the copies of each parameter.
type Arrivals = BTreeMap<usize, Args>;

struct Widener<'a> {
    b: &'a mut Builder,
    from: &'a Function,
    cfg: &'a Cfg,
    objects: &'a Objects,
    layout: Layout,
    habits: Habits,
    shapes: &'a Shapes,
    scratch: &'a mut Scratch,
    copies: SecondaryMap<Value, Args>,
    /// Forms of guessed values that were made on demand, and where.
    made: FxHashMap<(Value, usize, values::Form), (Args, Block)>,
    is_used: SecondaryMap<Value, bool>,
    labels: Vec<Label>,
    /// By place in the block order; the last one is in force.
    masks: Vec<Args>,
}

impl Widening<'_> {
    /// `args` are for the tile's first work-item.
    pub fn emit(&self, b: &mut Builder, args: &[Value], scratch: &mut Scratch) {
        let &Self { function: from, cfg, objects, layout, habits } = self;
        let shapes = Shapes::new(from, cfg, layout.together());
        let labels = (0..=cfg.order.len()).map(|_| b.label()).collect();
        let copies = SecondaryMap::with_capacity(from.values.len());
        let mut is_used = SecondaryMap::with_capacity(from.values.len());
        cfg.order
            .iter()
            .flat_map(|&block| from.uses_in(block))
            .for_each(|value| is_used[value] = true);
        let (made, masks) = Default::default();
        let mut widener = Widener {
            b,
            from,
            cfg,
            objects,
            layout,
            habits,
            shapes: &shapes,
            scratch,
            copies,
            made,
            is_used,
            labels,
            masks,
        };
        widener.bind_params(args);
        let full = widener.full_mask();
        widener.go_on(Arrivals::from([(0, SmallVec::from_elem(full, layout.parts()))]));
        (0..cfg.order.len()).for_each(|position| widener.block(position));
        if widener.b.enter(widener.labels[cfg.order.len()]).is_none() {
            let nowhere = b.add_block(&[]);
            b.switch_to(nowhere);
        }
    }
}

impl Widener<'_> {
    fn mask_type(&self) -> Type {
        Type::new(Scalar::Bool, self.layout.lanes)
    }

    fn full_mask(&mut self) -> Value {
        self.b.constant(self.mask_type(), 1)
    }

    /// The parts that stand for all of them, for something that differs only in these dimensions.
    fn distinct_parts(&self, depends: Dimensions) -> Vec<usize> {
        (0..self.layout.parts()).filter(|&part| self.stand_in(depends, part) == part).collect()
    }

    fn stand_in(&self, depends: Dimensions, part: usize) -> usize {
        let across = self.layout.across as usize;
        let (column, row_start) = (part % across, part - part % across);
        (if depends & 1 != 0 { column } else { 0 }) + if depends & 2 != 0 { row_start } else { 0 }
    }

    /// Computes a value once for each part that needs its own.
    fn define(&mut self, value: Value, mut compute: impl FnMut(&mut Self, usize) -> Value) {
        let mut copies = Args::new();
        for part in 0..self.layout.parts() {
            let earlier = copies.get(self.stand_in(self.shapes[value].depends, part)).copied();
            copies.push(earlier.unwrap_or_else(|| compute(self, part)));
        }
        self.copies[value] = copies;
    }

    fn bind_params(&mut self, args: &[Value]) {
        let (lanes, across) = (usize::from(self.layout.lanes), self.layout.across as usize);
        for (index, (&param, &arg)) in self.from.params().iter().zip(args).enumerate() {
            self.define(param, |this, part| match index {
                0 => this.b.binary_with(Binary::Add, arg, (part % across * lanes) as i64),
                1 => this.b.binary_with(Binary::Add, arg, (part / across) as i64),
                _ if index == Input::Lane.index() => this.b.int(Type::I32, (part * lanes) as i64),
                _ => arg,
            });
        }
    }

    fn block(&mut self, position: usize) {
        let block = self.cfg.order[position];
        let step = self.shapes.flow.step(position);
        let (label, is_header) = (self.labels[position], self.cfg.loop_headed_by(block).is_some());
        let Some(passed) = (if is_header { self.b.enter_loop(label) } else { self.b.enter(label) })
        else {
            return self.masks.push(Args::new());
        };
        let mut arrivals = self.unpack(position, &passed);
        let own = arrivals.remove(&position).expect("a block is among its own arrivals");
        let (masks, params) = own.split_at(self.layout.parts());
        let same = self.shapes.flow.same_lanes(self.from, self.cfg, position);
        let masks = match same {
            _ if step.waiting.is_empty() => SmallVec::from_elem(self.full_mask(), masks.len()),
            Some(earlier) => self.masks[earlier].clone(),
            None => masks.into(),
        };
        self.masks.push(masks);
        if step.may_be_idle
            && same.is_none()
            && !step.waiting.is_empty()
            && !self.is_harmless(position)
        {
            let (any, busy) = (self.any_part(), self.b.label());
            let (skip, args) = self.pack(&arrivals);
            self.b.goto_if(any, (busy, &[]), (skip, &args));
            if self.b.enter(busy).is_none() {
                return;
            }
        }
        if self.from[block].cold {
            self.b.mark_cold();
        }
        let mut params = params.iter().copied();
        for &param in self.from[block].params.iter().filter(|_| position > 0) {
            self.define(param, |_, _| params.next().expect("each copy was passed"));
            self.derive_along_rows(param);
            if is_header && self.shapes.is_shared(param) {
                self.b.function[self.copies[param][0]].facts = self.from[param].facts;
            }
        }
        self.instructions(block);
        self.exit(position, arrivals);
    }

    /// A parameter whose stride holds along the row needs only its first copy there.
    fn derive_along_rows(&mut self, param: Value) {
        let Some(stride) = self.shapes[param].stride.filter(|_| self.shapes.is_one_run(param))
        else {
            return;
        };
        let across = self.layout.across as usize;
        for part in (0..self.layout.parts()).filter(|part| stride != 0 && part % across > 0) {
            let first = self.copies[param][part - part % across];
            let distance = (part % across) as i64 * i64::from(self.layout.lanes) * stride;
            self.copies[param][part] = self.b.binary_with(Binary::Add, first, distance);
        }
    }

    /// Running the block for no lanes changes nothing, and costs little or rarely happens.
    fn is_harmless(&self, position: usize) -> bool {
        let (block, waiting) = (self.cfg.order[position], &self.shapes.flow.step(position).waiting);
        let Exit::Jump(edge) = &self.from[block].exit else { return false };
        let is_usual = !self.from[block].cold && self.from[self.cfg.order[waiting[0]]].cold;
        // A target that comes next would take it that some lane had arrived.
        waiting[0] <= self.cfg.position(edge.to)
            && self.from[block].insts.iter().all(|&value| self.from[value].op.is_pure())
            && (is_usual || cost::of_blocks(self.from, &[block]) <= CHEAPEST_SKIPPED)
    }

    fn instructions(&mut self, block: Block) {
        let bundles = self.bundles(block);
        for &value in &self.from[block].insts {
            self.b.line = self.from[value].line;
            self.remark_on(value, bundles.get(&value));
            match self.from[value].op {
                Op::Load(_) | Op::Store(_) => match bundles.get(&value) {
                    Some(Some(bundle)) => self.access(bundle),
                    Some(None) => {}
                    None => self.access(&bundle::Bundle::single(self.from, value)),
                },
                Op::Atomic(..) | Op::Call(_) | Op::Service(_) => self.for_each_work_item(value),
                Op::Fence => _ = self.b.emit(Op::Fence, Type::VOID, &[]),
                // The lanes are in lockstep already.
                Op::Prefetch | Op::SubGroup(Collective::Barrier) => {}
                Op::SubGroup(op) => {
                    self.define(value, |this, part| this.collective(op, value, part))
                }
                _ if self.shapes[value].is_guessed() => {}
                _ => self.define(value, |this, part| this.compute(value, part)),
            }
        }
    }

    fn exit(&mut self, position: usize, mut arrivals: Arrivals) {
        let masks = self.masks[position].clone();
        match &self.from[self.cfg.order[position]].exit {
            Exit::Branch(condition, edges) if self.shapes.flow.step(position).is_divergent => {
                for (edge, truth) in edges.iter().zip([true, false]) {
                    let taking = (0..masks.len()).map(|part| {
                        let holds = self.vector(*condition, part);
                        let taken = if truth { holds } else { self.b.not(holds) };
                        self.b.binary(Binary::And, masks[part], taken)
                    });
                    let taking: Args = taking.collect();
                    self.arrive(&mut arrivals, edge, &taking);
                }
                self.go_on(arrivals);
            }
            Exit::Branch(condition, edges) => {
                let condition = self.base(*condition, 0);
                let sides = [self.b.label(), self.b.label()];
                self.b.goto_if(condition, (sides[0], &[]), (sides[1], &[]));
                for (edge, side) in edges.iter().zip(sides) {
                    if self.b.enter(side).is_some() {
                        let mut arrivals = arrivals.clone();
                        self.arrive(&mut arrivals, edge, &masks);
                        self.go_on(arrivals);
                    }
                }
            }
            Exit::Jump(edge) => {
                self.arrive(&mut arrivals, edge, &masks);
                self.go_on(arrivals);
            }
            _ => self.b.goto(self.labels[self.cfg.order.len()], &[]),
        }
    }

    /// Adds the lanes in `masks` to those that wait for the edge's target.
    fn arrive(&mut self, arrivals: &mut Arrivals, edge: &Edge, masks: &[Value]) {
        let target = self.cfg.position(edge.to);
        let earlier = arrivals.remove(&target);
        let mut state: Args = masks.into();
        if let Some(earlier) = &earlier {
            (0..masks.len()).for_each(|part| {
                state[part] = self.b.binary(Binary::Or, earlier[part], masks[part])
            });
        }
        for (&param, &arg) in self.from[edge.to].params.iter().zip(&edge.args) {
            for part in self.distinct_parts(self.shapes[param].depends) {
                let passed = match self.shapes[param].stride {
                    Some(_) => self.base(arg, part),
                    None => self.vector(arg, part),
                };
                let merged = earlier
                    .as_ref()
                    .map(|earlier| self.b.select(masks[part], passed, earlier[state.len()]));
                state.push(merged.unwrap_or(passed));
            }
        }
        arrivals.insert(target, state);
    }

    fn go_on(&mut self, arrivals: Arrivals) {
        let (label, args) = self.pack(&arrivals);
        self.b.goto(label, &args);
    }

    /// The blocks whose arrivals an edge to the one at `position` passes on.
    fn passed_to(&self, position: usize) -> Vec<usize> {
        let waiting = self.shapes.flow.step(position).waiting.iter().copied();
        std::iter::once(position).chain(waiting).collect()
    }

    fn arrival_types(&self, position: usize) -> Vec<Type> {
        let mut types = vec![self.mask_type(); self.layout.parts()];
        for &param in self.from[self.cfg.order[position]].params.iter().filter(|_| position > 0) {
            let (shape, ty) = (self.shapes[param], self.from[param].ty);
            let ty = if shape.stride.is_some() { ty } else { ty.with_lanes(self.layout.lanes) };
            types.extend(self.distinct_parts(shape.depends).iter().map(|_| ty));
        }
        types
    }

    /// The edge to the earliest block that is waited for.
    fn pack(&mut self, arrivals: &Arrivals) -> (Label, Args) {
        let next = *arrivals.keys().next().expect("some block is waited for");
        let mut args = Args::new();
        for position in self.passed_to(next) {
            match arrivals.get(&position) {
                Some(state) => args.extend(state),
                None => {
                    for (index, ty) in self.arrival_types(position).into_iter().enumerate() {
                        args.push(if index < self.layout.parts() {
                            self.b.constant(ty, 0)
                        } else {
                            self.b.undef(ty)
                        });
                    }
                }
            }
        }
        (self.labels[next], args)
    }

    fn unpack(&self, position: usize, passed: &[Value]) -> Arrivals {
        let mut passed = passed.iter().copied();
        let take = |position| {
            (position, passed.by_ref().take(self.arrival_types(position).len()).collect())
        };
        self.passed_to(position).into_iter().map(take).collect()
    }

    /// The lanes that are on in any of the parts that `part` stands in for.
    fn mask(&mut self, depends: Dimensions, part: usize) -> Value {
        let mut all = self.b.constant(self.mask_type(), 0);
        for other in 0..self.layout.parts() {
            if self.stand_in(depends, other) == part {
                all = self.b.binary(Binary::Or, all, self.masks[self.masks.len() - 1][other]);
            }
        }
        all
    }

    fn any_part(&mut self) -> Value {
        let all = self.mask(0, 0);
        self.any(all)
    }

    fn mask_bits(&mut self, mask: Value) -> Value {
        if self.layout.lanes == 1 {
            let [on, off] = [1, 0].map(|bit| self.b.int(Type::I32, bit));
            return self.b.select(mask, on, off);
        }
        self.b.emit(Op::MaskBits, Type::I32, &[mask])
    }

    fn any(&mut self, mask: Value) -> Value {
        let bits = self.mask_bits(mask);
        self.b.compare_with(Compare::Ne, bits, 0)
    }

    fn all(&mut self, mask: Value) -> Value {
        let bits = self.mask_bits(mask);
        self.b.compare_with(Compare::Eq, bits, (1 << self.layout.lanes) - 1)
    }

    /// Like `Builder::if_else`.
    fn if_else(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool) -> Args) -> Args {
        let [yes, no, join] = [(); 3].map(|()| self.b.label());
        self.b.goto_if(condition, (yes, &[]), (no, &[]));
        for (label, truth) in [(yes, true), (no, false)] {
            if self.b.enter(label).is_some() {
                let values = arm(self, truth);
                self.b.goto(join, &values);
            }
        }
        self.b.enter(join).expect("one arm runs")
    }
}
