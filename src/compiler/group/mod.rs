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
pub mod explain;
mod flow;
pub mod frame;
mod interchange;
mod invariant;
mod item;
mod lanes;
mod layout;
mod lockstep;
mod regions;
mod row_walks;
mod shape;
pub mod spec;
mod steady;
mod storage;
mod tiles;
mod widen;

pub use item::MAX_GROUP_SIZE;
pub use lanes::{LaneRivals, Lanes};
pub use layout::Layout;

use super::ir::{Cfg, Function, Op, Service, Space, Symbol, Type, Value};
use super::opt::index::{SMALL_OBJECT_BYTES, narrow_indices};
use super::opt::inline::{CallGraph, INLINED_SIZE_LIMIT, Inliner};
use super::opt::library::Library;
use super::opt::loops::UnrollBudget;
use super::opt::{self, Optimiser};
use super::program::Kernel;
use super::target::Vectors;
use explain::Explanation;
use item::Input;
use rustc_hash::FxHashSet;
use spec::{Grouping, Plan, Spec, Style};
use std::cell::RefCell;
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
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Decisions {
    /// One for each region that has work.
    pub layouts: Vec<Layout>,
    /// The kernel's own vectors were split, so that work-items can share vectors.
    pub is_across: bool,
    pub is_interchanged: bool,
    pub is_streaming: bool,
    /// Whether it uses the gather instructions, if it has anything to gather.
    pub gathers: Option<bool>,
    /// Whether it checks for runs, if it has accesses that could.
    pub hopes_for_runs: Option<bool>,
    pub has_far_strides: bool,
    pub has_rows: bool,
    pub has_own_vectors: bool,
    pub has_doubtful_regions: bool,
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

/// Widening may repeat an access for every lane, and its masks grow with the nesting of loops.
fn is_too_costly_to_widen(item: &Function, cfg: &Cfg) -> bool {
    const MOST_ACCESSES_AND_BLOCKS: usize = 30_000;
    const DEEPEST_LOOP: u32 = 64;
    let accesses = item.insts().filter(|&value| !item[value].op.is_pure()).count();
    accesses + cfg.order.len() > MOST_ACCESSES_AND_BLOCKS
        || cfg.loops.values().any(|it| it.depth > DEEPEST_LOOP)
}

fn too_much_memory(user: &str, bytes: u64) -> String {
    format!(
        "a {user} needs {bytes} bytes of private and local memory; the limit is {SMALL_OBJECT_BYTES}"
    )
}

pub struct Coalescer<'a> {
    library: &'a Library,
    kernel: &'a Kernel,
    spec: &'a Spec,
    plan: Plan,
    called: FxHashSet<Symbol>,
    pointers: Vec<usize>,
    spaces: Vec<Space>,
    /// Filled in by `finish`, for `explain`.
    explanation: Option<&'a RefCell<Explanation>>,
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
        if calls.private_bytes > SMALL_OBJECT_BYTES {
            return Err(too_much_memory("work-item", calls.private_bytes));
        }
        let mut pointers = item::pointer_params(kernel);
        // Regions take the address of the group's state after the kernel's parameters.
        pointers.extend([Input::Arena.index(), Input::COUNT + kernel.params.len()]);
        let mut spaces = vec![Space::Generic; Input::COUNT];
        spaces.extend(kernel.params.iter().map(|param| param.kind.space()));
        Ok(Self { library, kernel, spec, plan, called, pointers, spaces, explanation: None })
    }

    fn optimiser(&self) -> Optimiser<'_> {
        let unroll = match self.plan.thorough {
            true => UnrollBudget { plain: 320, rewarding: 8000, function: 40_000 },
            false => UnrollBudget { plain: 48, rewarding: 1200, function: 24_000 },
        };
        Optimiser {
            library: self.library,
            pointers: &self.pointers,
            spaces: &self.spaces,
            pointers_are_disjoint: self.spec.disjoint_buffers,
            unroll,
        }
    }

    /// One work-item's code, optimised.
    pub fn item(&self) -> Function {
        self.item_for(self.spec)
    }

    fn item_for(&self, spec: &Spec) -> Function {
        let mut function = item::item_function(self.library, self.kernel, &self.called, spec);
        opt::check("inlining", &function);
        self.optimiser().run(&mut function);
        function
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
        let cfg = Cfg::new(function);
        opt::place(function, &cfg);
    }

    pub fn finish(&self, mut item: Function, vectors: Vectors) -> Result<Coalesced, String> {
        let (optimiser, plan) = (self.optimiser(), self.plan);
        let private_bytes = storage::private_bytes(&item);
        if plan.thorough {
            opt::revectorise(&mut item);
        }
        let mut decisions = self.choose_style(&item, vectors, private_bytes);
        let across = decisions.is_across;
        if (across || vectors == Vectors::Unused) && item.has_type(Type::is_vector) {
            item = opt::scalarise(&item);
        }
        opt::carry_halves_as_floats(&mut item);
        if plan.thorough && across && !Cfg::new(&item).loops.is_empty() {
            decisions.has_far_strides = self.arrange_loops(&mut item);
            decisions.is_interchanged = decisions.has_far_strides && plan.interchange;
        }
        if item.has(|op| op == Op::Barrier) {
            steady::separate_shared_steps(&mut item);
            cuts::add_barriers(&mut item);
        }
        let most_items = match (private_bytes, across) {
            (0, _) | (1..=PRIVATE_BYTES_FOR_ONE_VECTOR, true) => 64,
            (_, true) => 8,
            (_, false) => 1,
        };
        let mut arena = Arena::default();
        let is_all_scalar =
            plan.style == Style::Wary && !item.has(|op| op == Op::Barrier || op.is_collective());
        let interleaves = across && !is_all_scalar;
        Placement { library: self.library, spec: self.spec, together: most_items, interleaves }
            .apply(&mut item, &mut arena);
        self.narrow(&mut item);
        opt::check("placing storage", &item);
        let mut regions = regions::split(item, self.spec, &mut arena, self.explanation);
        let arena_bytes = arena.size();
        if arena_bytes > SMALL_OBJECT_BYTES {
            return Err(too_much_memory("work-group", arena_bytes));
        }
        if regions.list.len() > 1 {
            regions
                .list
                .iter_mut()
                .for_each(|region| optimiser.simplify_memory(&mut region.function));
        }

        let copies = |region: &regions::Region| {
            region.function.has(|op| op == Op::Service(Service::StartCopy))
        };
        let habits = widen::Habits {
            vectors,
            streams: plan.stream && vectors == Vectors::Avx2,
            gathers: !plan.thorough || self.library.features.fast_gathers != plan.other_gathers,
            hopes_for_runs: plan.hopes_for_runs,
            prefetch: match self.spec.geometry.grouping {
                _ if !plan.thorough => None,
                // Short rows are more streams than a CPU follows by itself.
                Grouping::Fixed([x, y, _]) if x <= 32 && y >= 4 => Some((2 * x, 0b10)),
                // Memory would otherwise be idle while the later regions run.
                Grouping::Fixed([x, 1, 1]) if regions.list.len() > 1 => Some((x, 0b01)),
                _ => None,
            },
            is_frugal: !plan.thorough,
            has_async_copies: regions.list.iter().any(copies),
            has_slack: self.spec.slack_buffers,
        };
        let mut tiler = tiles::Tiler {
            optimiser: &optimiser,
            plan,
            habits,
            most_items,
            scratch: Default::default(),
            explanation: self.explanation,
            decisions,
        };
        let assembly = assemble::Assembly {
            params: &self.kernel.params,
            spec: self.spec,
            regions: &regions,
            arena_bytes,
        };
        let rows = assembly.rows(format!("{}.rows", self.kernel.name).into(), &mut tiler);
        Ok(Coalesced {
            entry: assemble::entry(format!("{}.groups", self.kernel.name).into(), &rows.name),
            decisions: self.with_options(tiler, &rows),
            functions: self.with_callees(rows),
            arena_bytes: arena_bytes + storage::MARGIN,
        })
    }

    fn choose_style(&self, item: &Function, vectors: Vectors, private_bytes: u64) -> Decisions {
        if item.has(Op::is_collective) {
            return Decisions { is_across: true, ..Decisions::default() };
        }
        let is_single = self.spec.geometry.grouping.size().is_some_and(|size| size[0] == 1);
        if vectors == Vectors::Unused || private_bytes > PRIVATE_BYTES_FOR_ONE_ITEM || is_single {
            return Decisions::default();
        }
        let cfg = Cfg::new(item);
        if is_too_costly_to_widen(item, &cfg) {
            return Decisions::default();
        }
        let width = layout::explicit_width(item, &cfg);
        let is_across = match self.plan.style {
            Style::ByCost => width < u64::from(vectors.lanes()) * 3 / 4,
            style => style != Style::Within,
        };
        Decisions { is_across, has_own_vectors: width > 1, ..Decisions::default() }
    }

    /// Gives whether some loop strides far.
    fn arrange_loops(&self, item: &mut Function) -> bool {
        if lockstep::split_staggered_loops(item) {
            self.optimiser().run(item);
        }
        self.narrow(item);
        // A work-item on its own does better to vectorise its walk.
        if self.plan.style != Style::Wary && row_walks::unroll_row_walks(item) {
            self.narrow(item);
        }
        let has_far_strides = interchange::interchange(item, self.plan.interchange);
        opt::check("arranging loops", item);
        has_far_strides
    }

    /// Adds what other plans could change.
    fn with_options(&self, tiler: tiles::Tiler, rows: &Function) -> Decisions {
        let layouts = &tiler.decisions.layouts;
        let is_interleaved = layouts.iter().any(|layout| layout.parts() > 1);
        let is_wide_store = |value: Value| {
            rows[value].ty.is_void()
                && rows
                    .place(value)
                    .is_some_and(|at| at.bytes() >= 32 && at.access.space == Space::Global)
        };
        Decisions {
            is_streaming: self.plan.stream,
            gathers: tiler.scratch.has_gathered.then_some(tiler.habits.gathers),
            hopes_for_runs: tiler.scratch.has_unknown_order.then_some(self.plan.hopes_for_runs),
            has_rows: is_interleaved
                && self.spec.geometry.grouping.size().is_none_or(|size| size[1] > 1),
            may_stream: tiler.decisions.is_across && rows.insts().any(is_wide_store),
            may_widen: layouts.iter().any(|layout| layout.parts() < 8),
            may_narrow: is_interleaved
                || rows.has_type(|ty| ty.lanes == 8 && ty.scalar.bits() == 64),
            ..tiler.decisions
        }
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
                    Optimiser { pointers: &[], spaces: &[], ..self.optimiser() }.run(&mut callee);
                    functions.push(callee);
                }
            }
            next += 1;
        }
        functions
    }
}
