//! Runs one region for every work-item of a group: loops over tiles, each widened.

use super::Decisions;
use super::assume::assume;
use super::bounds::{Work, work_of};
use super::explain::Explanation;
use super::flow;
use super::invariant::{Importer, lift, shared_loads};
use super::item::Input;
use super::layout::{Choice, Layout};
use super::regions::Region;
use super::spec::Plan;
use super::widen::{Habits, Scratch, Widening};
use crate::compiler::ir::{
    Args, Binary, Builder, Cfg, Compare, Facts, Function, Scalar, Type, Value,
};
use crate::compiler::opt::copy::copy_unchanged;
use crate::compiler::opt::{self, Optimiser};
use crate::compiler::target::Vectors;
use std::cell::RefCell;

pub struct Tiler<'a> {
    pub optimiser: &'a Optimiser<'a>,
    pub plan: Plan,
    pub habits: Habits,
    pub most_items: u32,
    pub scratch: Scratch,
    pub explanation: Option<&'a RefCell<Explanation>>,
    pub decisions: Decisions,
}

impl Tiler<'_> {
    /// `args` are the region's; its ids are filled in here. `sizes` are the group's, as `I32`.
    pub fn run(&mut self, b: &mut Builder, region: &Region, args: &[Value], sizes: [Value; 3]) {
        let zero = b.int(Type::I32, 0);
        let mut args: Vec<Value> = args.into();
        args[..=Input::Lane.index()].fill(zero);
        let loads = if self.plan.thorough { shared_loads(&region.function) } else { Vec::new() };
        self.explain_shared_loads(&region.function, &loads);
        let lifted = (!loads.is_empty()).then(|| lift(b, &region.function, &loads, &mut args));
        let (state, region) = (region.state(), lifted.as_ref().unwrap_or(&region.function));
        let Work::Within(bounds) = work_of(region, state) else {
            return self.tile(b, region, Layout::SINGLE, &args);
        };
        let mut extents = sizes;
        let mut import = Importer::new(region, &args);
        bounds.iter().for_each(|bound| bound.apply(b, &mut import, &mut extents));
        let most =
            |d: usize| b.function.bits(sizes[d]).map(|_| b.function[extents[d]].facts.high as u32);
        let known = |d: usize| b.function.bits(extents[d]).map(|extent| extent as u32).or(most(d));

        let mut function = region.clone();
        let cfg = flow::normalise(&mut function);
        let Self { plan, habits: Habits { vectors, .. }, most_items, .. } = *self;
        let across = self.decisions.is_across;
        let extent = [known(0), known(1)];
        let choice =
            Choice { function: &function, cfg: &cfg, plan, vectors, across, extent, most_items };
        let (layout, is_doubtful) = choice.layout();
        self.explain(&choice, !bounds.is_empty());
        self.decisions.layouts.push(layout);
        self.decisions.has_doubtful_regions |= is_doubtful;

        let steps = [layout.width(), layout.down, 1];
        let overhangs = |d: usize| {
            let fits = |size: u64| {
                (size as u32).is_multiple_of(steps[d])
                    || known(d).is_some_and(|all| all.next_multiple_of(steps[d]) <= size as u32)
            };
            steps[d] > 1 && !b.function.bits(sizes[d]).is_some_and(fits)
        };
        let overhanging: Vec<usize> = (0..2).filter(|&d| overhangs(d)).collect();
        let function =
            guard_overhang(region, &overhanging, steps, sizes.map(|size| b.function.bits(size)));
        args.extend(overhanging.iter().map(|&d| sizes[d]));
        let assumed = (plan.thorough && layout != Layout::SINGLE)
            .then(|| assume(&function, layout))
            .flatten();

        for_each_step(b, [zero; 3], extents, steps, &mut |b, ids| {
            args[..3].copy_from_slice(&ids);
            let Some(assumed) = &assumed else { return self.tile(b, &function, layout, &args) };
            let holds = assumed.check(b, &args);
            let [fast, general, done] = [(); 3].map(|()| b.label());
            b.goto_if(holds, (fast, &[]), (general, &[]));
            if b.enter(fast).is_some() {
                self.tile(b, &assumed.function, layout, &args);
                b.goto(done, &[]);
            }
            if b.enter(general).is_some() {
                let spans = steps.map(|step| b.int(Type::I32, step.into()));
                for_each_step(b, ids, spans, [layout.lanes.into(), 1, 1], &mut |b, ids| {
                    args[..3].copy_from_slice(&ids);
                    self.tile(b, &function, layout.one_vector(), &args);
                });
                b.goto(done, &[]);
            }
            b.enter(done);
        });
    }

    pub(super) fn tile(
        &mut self,
        b: &mut Builder,
        function: &Function,
        layout: Layout,
        args: &[Value],
    ) {
        if layout == Layout::SINGLE {
            let vectorised = self.with_vector_loops(function);
            let function = vectorised.as_ref().unwrap_or(function);
            copy_unchanged(b, function, &Cfg::new(function), args);
            return;
        }
        let mut function = function.clone();
        let cfg = flow::normalise(&mut function);
        let objects = self.optimiser.objects(&function, &cfg);
        let habits =
            Habits { is_frugal: self.habits.is_frugal || layout.parts() > 2, ..self.habits };
        let widening =
            Widening { function: &function, cfg: &cfg, objects: &objects, layout, habits };
        widening.emit(b, args, &mut self.scratch);
    }

    fn with_vector_loops(&self, function: &Function) -> Option<Function> {
        let vectors = self.habits.vectors;
        let cfg = (self.plan.thorough && vectors != Vectors::Unused).then(|| Cfg::new(function))?;
        let objects = self.optimiser.objects(function, &cfg);
        let mut vectorised = opt::vectorise_loops(function, &cfg, &objects, vectors.lanes())?;
        opt::check("vectorising loops", &vectorised);
        opt::simplify(&mut vectorised);
        opt::loops::rotate(&mut vectorised);
        Some(vectorised)
    }
}

/// Keeps the lanes that hang over the group's edge idle. Takes the size of each such dimension.
fn guard_overhang(
    region: &Function,
    dimensions: &[usize],
    steps: [u32; 3],
    sizes: [Option<u64>; 3],
) -> Function {
    if dimensions.is_empty() {
        return region.clone();
    }
    let mut b = Builder::like(region);
    let args = b.params();
    let mut inside = b.boolean(true);
    for &d in dimensions {
        let id = Input::Id(d).of(&b.function);
        let last = b.function[id].facts.high + i64::from(steps[d]);
        b.function[id].facts = Facts::between(Scalar::I32, 0, last.into());
        let param = b.function.add_param(b.block(), Type::I32);
        let size = sizes[d].map_or(param, |size| b.constant(Type::I32, size));
        let is_before = b.compare(Compare::LtS, id, size);
        inside = b.binary(Binary::And, inside, is_before);
    }
    b.if_else(inside, |b| copy_unchanged(b, region, &Cfg::new(region), &args), |_| Args::new());
    b.ret(None);
    let mut guarded = b.finish();
    opt::clean(&mut guarded);
    guarded
}

/// Visits `first + k * step` in each dimension while `k * step` is below the span, and at least once.
fn for_each_step(
    b: &mut Builder,
    first: [Value; 3],
    spans: [Value; 3],
    steps: [u32; 3],
    visit: &mut dyn FnMut(&mut Builder, [Value; 3]),
) {
    let Some(d) = (0..3).rev().find(|&d| b.function[spans[d]].facts.high > steps[d].into()) else {
        return visit(b, first);
    };
    let (zero, step) = (b.int(Type::I32, 0), i64::from(steps[d]));
    b.repeat(&[zero], |b, carried| {
        let last = (b.function[spans[d]].facts.high - 1) / step * step;
        b.function[carried[0]].facts =
            Facts::between(Scalar::I32, 0, last.into()).masked(Scalar::I32, -step as u64);
        let (mut ids, mut inner) = (first, spans);
        (ids[d], inner[d]) = (b.binary(Binary::Add, first[d], carried[0]), zero);
        for_each_step(b, ids, inner, steps, visit);
        let next = b.binary_with(Binary::Add, carried[0], step);
        (b.compare(Compare::LtS, next, spans[d]), [next].into())
    });
}
