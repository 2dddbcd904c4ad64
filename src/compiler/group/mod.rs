//! Work-group coalescing: turns a kernel, written for one work-item, into a function that runs whole
//! groups on one thread, with neighbouring work-items in the lanes of vectors.
//!
//! `item` inlines and specialises; `storage` places memory; `regions` splits at barriers; `tiles` runs
//! each region over the group, as `layout` decides and `widen` emits; `assemble` joins the regions.

mod assemble;
mod assume;
mod bounds;
mod carry;
mod cuts;
mod flow;
pub mod frame;
mod interchange;
mod invariant;
mod item;
mod layout;
mod lockstep;
mod regions;
mod shape;
pub mod spec;
mod steady;
mod storage;
mod tiles;
mod widen;

pub use item::MAX_GROUP_SIZE;
pub use layout::Layout;

use super::ir::{Cfg, Function, Op, Service, Space, Symbol};
use super::opt::index::{SMALL_OBJECT_BYTES, narrow_indices};
use super::opt::inline::{CallGraph, INLINED_SIZE_LIMIT, Inliner};
use super::opt::library::Library;
use super::opt::loops::UnrollBudget;
use super::opt::{self, Optimiser};
use super::program::Kernel;
use super::target::Vectors;
use item::Input;
use rustc_hash::FxHashSet;
use spec::{Plan, Spec, Style};
use storage::{Arena, Placement};

/// With more private memory than these, fewer work-items run together: one vector, or just one.
const PRIVATE_BYTES_FOR_ONE_VECTOR: u64 = 16 << 10;
const PRIVATE_BYTES_FOR_ONE_ITEM: u64 = 1 << 20;

/// What a variant consists of.
pub struct Coalesced {
    /// See `assemble::entry`.
    pub entry: Function,
    /// The function that runs a row of groups, then those that it calls.
    pub functions: Vec<Function>,
    pub arena_bytes: u64,
    pub decisions: Decisions,
}

/// How a variant arranges its work, and what other plans could change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decisions {
    /// One for each region that has work.
    pub layouts: Vec<Layout>,
    /// The kernel's own vectors were split, so that work-items can share vectors.
    pub is_across: bool,
    pub is_interchanged: bool,
    pub is_streaming: bool,
    /// Whether it uses the gather instructions, if it has anything to gather.
    pub gathers: Option<bool>,
    pub has_far_strides: bool,
    pub has_rows: bool,
    pub may_stream: bool,
    pub may_widen: bool,
    pub may_narrow: bool,
}

impl Decisions {
    pub fn spans_rows(&self) -> bool {
        self.layouts.iter().any(|layout| layout.down > 1)
    }

    pub fn has_scalar_regions(&self) -> bool {
        self.layouts.iter().any(|layout| layout.lanes == 1)
    }
}

pub struct Coalescer<'a> {
    library: &'a Library,
    kernel: &'a Kernel,
    spec: &'a Spec,
    plan: Plan,
    called: FxHashSet<Symbol>,
    pointers: Vec<usize>,
}

impl<'a> Coalescer<'a> {
    pub fn new(
        library: &'a Library,
        kernel: &'a Kernel,
        calls: &CallGraph,
        spec: &'a Spec,
        plan: Plan,
    ) -> Result<Self, String> {
        let called = calls.choose_calls().map_err(|size| {
            format!(
                "the kernel has {size} instructions once inlined; the limit is {INLINED_SIZE_LIMIT}"
            )
        })?;
        let mut pointers = item::pointer_params(kernel);
        pointers.push(Input::Arena.index());
        Ok(Self { library, kernel, spec, plan, called, pointers })
    }

    fn optimiser(&self) -> Optimiser<'_> {
        let unroll = match self.plan.thorough {
            true => UnrollBudget { plain: 320, rewarding: 8000, function: 40_000 },
            false => UnrollBudget { plain: 48, rewarding: 1200, function: 24_000 },
        };
        Optimiser {
            library: self.library,
            pointers: &self.pointers,
            pointers_are_disjoint: self.spec.disjoint_buffers,
            unroll,
        }
    }

    /// One work-item's code, optimised.
    pub fn item(&self) -> Function {
        let mut function = item::item_function(self.library, self.kernel, &self.called, self.spec);
        opt::check("inlining", &function);
        self.optimiser().run(&mut function);
        function
    }

    /// Which physical dimension, of 0 and the candidates, would do best as dimension 0.
    pub fn best_lane_dimension(&self, item: &Function, candidates: &[usize]) -> usize {
        let mut function = item.clone();
        self.narrow(&mut function);
        let cfg = flow::normalise(&mut function);
        layout::best_lane_dimension(&function, &cfg, candidates)
    }

    fn narrow(&self, function: &mut Function) {
        let cfg = Cfg::new(function);
        let objects = self.optimiser().objects(function, &cfg);
        let arena = Input::Arena.of(function);
        let is_small = |pointer| match objects.source(pointer) {
            Some(Op::Param) => self.spec.small_buffers || objects.param(pointer) == Some(arena),
            Some(Op::Address(name)) => {
                self.library.global(&function.symbols[name]).size <= SMALL_OBJECT_BYTES
            }
            _ => false,
        };
        *function = narrow_indices(function, &cfg, is_small);
    }

    pub fn finish(&self, mut item: Function, vectors: Vectors) -> Result<Coalesced, String> {
        let optimiser = self.optimiser();
        let slots = item.insts().filter_map(|value| match item[value].op {
            Op::SlotAddress(slot) => Some(slot),
            _ => None,
        });
        let private_bytes: u64 =
            slots.collect::<FxHashSet<_>>().iter().map(|&slot| item.slots[slot].size).sum();
        let across = match self.plan.style {
            _ if vectors == Vectors::Unused || private_bytes > PRIVATE_BYTES_FOR_ONE_ITEM => false,
            _ if self.spec.geometry.grouping.size().is_some_and(|size| size[0] == 1) => false,
            Style::ByCost => {
                layout::explicit_width(&item, &Cfg::new(&item)) < u64::from(vectors.lanes()) * 3 / 4
            }
            style => style == Style::Across,
        };
        if (across || vectors == Vectors::Unused)
            && item.values.values().any(|inst| inst.ty.is_vector())
        {
            item = opt::scalarise(&item);
        }
        let mut has_far_strides = false;
        if self.plan.thorough && across && !Cfg::new(&item).loops.is_empty() {
            if lockstep::split_staggered_loops(&mut item) {
                optimiser.run(&mut item);
            }
            self.narrow(&mut item);
            let cfg = Cfg::new(&item);
            opt::place(&mut item, &cfg);
            has_far_strides = interchange::interchange(&mut item, self.plan.interchange);
            opt::check("interchange", &item);
        }
        let most_items = match private_bytes {
            0 => 64,
            _ if !across => 1,
            ..=PRIVATE_BYTES_FOR_ONE_VECTOR => 64,
            _ => 8,
        };
        let mut arena = Arena::default();
        Placement { library: self.library, spec: self.spec, together: most_items }
            .apply(&mut item, &mut arena);
        self.narrow(&mut item);
        let cfg = Cfg::new(&item);
        opt::place(&mut item, &cfg);
        opt::check("placing storage", &item);
        let mut regions = regions::split(item, self.spec, &mut arena);
        let arena_bytes = arena.size();
        if arena_bytes > SMALL_OBJECT_BYTES {
            return Err(format!(
                "a work-group needs {arena_bytes} bytes of private and local memory; the limit is {SMALL_OBJECT_BYTES}"
            ));
        }
        if regions.list.len() > 1 {
            regions
                .list
                .iter_mut()
                .for_each(|region| optimiser.simplify_memory(&mut region.function));
        }

        let (plan, insists) = (self.plan, self.plan.style == Style::Across);
        let habits = widen::Habits {
            vectors,
            streams: plan.stream && vectors == Vectors::Avx2,
            gathers: !plan.thorough || self.library.features.fast_gathers != plan.other_gathers,
            is_frugal: !plan.thorough,
            has_async_copies: regions
                .list
                .iter()
                .any(|region| region.function.has(|op| op == Op::Service(Service::StartCopy))),
        };
        let (scratch, layouts) = Default::default();
        let mut tiler = tiles::Tiler {
            optimiser: &optimiser,
            plan,
            habits,
            across,
            insists,
            most_items,
            scratch,
            layouts,
        };
        let assembly = assemble::Assembly {
            params: &self.kernel.params,
            spec: self.spec,
            regions: &regions,
            arena_bytes,
        };
        let mut rows = assembly.rows(format!("{}.rows", self.kernel.name).into(), &mut tiler);
        opt::drop_unreachable(&mut rows);
        opt::check("widening", &rows);
        if regions.list.len() > 1 {
            opt::make_reducible(&mut rows);
            opt::promote(&mut rows);
        }
        opt::clean(&mut rows);
        let entry = assemble::entry(format!("{}.groups", self.kernel.name).into(), &rows.name);
        let layouts = tiler.layouts;
        let is_wide_store = |value| {
            rows.place(value).is_some_and(|at| {
                rows[value].ty.is_void() && at.bytes() >= 32 && at.access.space == Space::Global
            })
        };
        let decisions = Decisions {
            is_across: across,
            is_interchanged: has_far_strides && plan.interchange,
            is_streaming: plan.stream,
            gathers: tiler.scratch.has_gathered.then_some(habits.gathers),
            has_far_strides,
            has_rows: self.spec.geometry.grouping.size().is_none_or(|size| size[1] > 1)
                && layouts.iter().any(|layout| layout.parts() > 1),
            may_stream: across && rows.insts().any(is_wide_store),
            may_widen: layouts.iter().any(|layout| layout.parts() < 8),
            may_narrow: layouts.iter().any(|layout| layout.parts() > 1 || layout.lanes == 8),
            layouts,
        };
        Ok(Coalesced {
            entry,
            functions: self.with_callees(rows),
            arena_bytes: arena_bytes + storage::MARGIN,
            decisions,
        })
    }

    fn with_callees(&self, rows: Function) -> Vec<Function> {
        let mut functions = vec![rows];
        let mut next = 0;
        while let Some(caller) = functions.get(next) {
            let callees = caller.insts().filter_map(|value| match caller[value].op {
                Op::Call(callee) => Some(caller.symbols[callee].clone()),
                _ => None,
            });
            for name in callees.collect::<Vec<_>>() {
                if functions.iter().all(|known| known.name != name) {
                    let query = |_: &mut _, _, _| {
                        unreachable!("a function that asks for its ids is inlined")
                    };
                    let mut callee =
                        Inliner { library: self.library, called: &self.called, query: &query }
                            .called_form(&name);
                    Optimiser { pointers: &[], ..self.optimiser() }.run(&mut callee);
                    functions.push(callee);
                }
            }
            next += 1;
        }
        functions
    }
}
