//! Partial linearisation: the order in which a vector of work-items visits the blocks.
//!
//! A uniform branch stays a jump. At a divergent one, both targets become *waiting* blocks, and the
//! earliest waiting block always runs next. A block runs only if some work-item is waiting for it.

use crate::compiler::ir::{Block, Cfg, Edge, Exit, Function, Loop};
use crate::compiler::opt::ssa::close_loops;
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// Places in `Cfg::order`, ascending.
pub type Waiting = SmallVec<usize, 4>;

#[derive(Default)]
pub struct Flow {
    steps: Vec<Step>,
    divergent_loops: SecondaryMap<Loop, bool>,
}

#[derive(Clone, Default)]
pub struct Step {
    /// The other blocks that work-items may be waiting for when this one's turn comes.
    pub waiting: Waiting,
    pub is_divergent: bool,
    /// Work-items may arrive while others are waiting here already.
    merges_lanes: bool,
    /// Its turn may come with no work-item waiting for it.
    pub may_be_idle: bool,
}

/// Gives each loop one latch that only jumps back, and closes the loops.
pub fn normalise(function: &mut Function) -> Cfg {
    let cfg = Cfg::new(function);
    if cfg.loops.is_empty() {
        return cfg;
    }
    for (of, data) in &cfg.loops {
        let latches: Vec<Block> = cfg.latches(of).collect();
        if matches!(latches[..], [only] if matches!(function[only].exit, Exit::Jump(_))) {
            continue;
        }
        if let [only] = latches[..] {
            function.split_edge(only, data.header);
            continue;
        }
        let latch = function.add_block(&function.types_of(&function[data.header].params));
        function[latch].exit = Exit::Jump(Edge::new(data.header, &function[latch].params));
        for from in latches {
            let edges = function[from].exit.edges_mut().iter_mut();
            edges.filter(|edge| edge.to == data.header).for_each(|edge| edge.to = latch);
        }
    }
    let cfg = Cfg::new(function);
    close_loops(function, &cfg);
    cfg
}

fn insert(set: &mut Waiting, position: usize) {
    if let Err(at) = set.binary_search(&position) {
        set.insert(at, position);
    }
}

impl Flow {
    pub fn new(cfg: &Cfg) -> Self {
        Self { steps: vec![Step::default(); cfg.order.len()], ..Self::default() }
    }

    pub fn step(&self, position: usize) -> &Step {
        &self.steps[position]
    }

    pub fn merges_lanes(&self, cfg: &Cfg, block: Block) -> bool {
        self.steps[cfg.position(block)].merges_lanes
    }

    /// Every work-item that started is in this block whenever it runs.
    pub fn is_convergent(&self, cfg: &Cfg, block: Block) -> bool {
        self.steps[cfg.position(block)].waiting.is_empty()
    }

    /// Work-items may leave the loop in different iterations.
    pub fn is_divergent(&self, of: Loop) -> bool {
        self.divergent_loops[of]
    }

    pub fn has_divergence(&self) -> bool {
        self.steps.iter().any(|step| step.is_divergent)
    }

    /// Plans again. Gives whether more parameters now mix values from different paths.
    pub fn update(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        is_divergent: impl Fn(Block) -> bool,
    ) -> bool {
        let merging = |flow: &Self| flow.steps.iter().filter(|step| step.merges_lanes).count();
        let before = merging(self);
        for (step, &block) in self.steps.iter_mut().zip(&cfg.order) {
            step.is_divergent = is_divergent(block);
        }
        while self.has_divergence() && self.walk(function, cfg) {}
        merging(self) != before
    }

    /// Gives whether it found a loop to be divergent, and so must be repeated.
    fn walk(&mut self, function: &Function, cfg: &Cfg) -> bool {
        let mut found_loop = false;
        for step in &mut self.steps {
            (step.waiting, step.may_be_idle) = (Waiting::new(), false);
        }
        for (position, &block) in cfg.order.iter().enumerate() {
            let mut waiting = self.steps[position].waiting.clone();
            if self.steps[position].may_be_idle && !waiting.is_empty() {
                self.go_on(&waiting, true);
            }
            if let Some(of) = cfg.loop_headed_by(block).filter(|&of| self.divergent_loops[of]) {
                cfg.exits(function, of).for_each(|(_, to)| insert(&mut waiting, cfg.position(to)));
                self.steps[position].waiting = waiting.clone();
            }
            let targets = function.successors(block).map(|to| cfg.position(to));
            let targets: SmallVec<usize, 2> = targets.filter(|&to| to > position).collect();
            let is_divergent = self.steps[position].is_divergent;
            for taken in targets.chunks(if is_divergent { 2 } else { 1 }) {
                let mut after = waiting.clone();
                for &target in taken {
                    self.steps[target].merges_lanes |= waiting.contains(&target);
                    insert(&mut after, target);
                }
                for around in cfg.loops_around(block) {
                    let end = cfg.loops[around].span.end;
                    if after[0] < end && taken.iter().any(|&target| target >= end) {
                        found_loop |= !std::mem::replace(&mut self.divergent_loops[around], true);
                    }
                }
                self.go_on(&after, is_divergent || after[0] != taken[0]);
            }
        }
        found_loop
    }

    fn go_on(&mut self, waiting: &[usize], may_be_idle: bool) {
        let next = &mut self.steps[waiting[0]];
        next.may_be_idle |= may_be_idle;
        waiting[1..].iter().for_each(|&position| insert(&mut next.waiting, position));
    }

    /// An earlier block that always has the same work-items in it as the one at `position`.
    pub fn same_lanes(&self, function: &Function, cfg: &Cfg, position: usize) -> Option<usize> {
        let block = cfg.order[position];
        let above = cfg.dominator(block)?;
        if let Some(of) = cfg.loop_headed_by(block) {
            return (!self.divergent_loops[of]).then(|| cfg.position(above));
        }
        let left =
            cfg.loops_around(above).take_while(|&around| !cfg.contains(around, block)).last();
        let start = cfg.position(left.map_or(above, |of| cfg.before(of)));
        let mut targets = cfg.order[start..position].iter().flat_map(|&b| function.successors(b));
        targets.all(|to| cfg.position(to) <= position).then_some(start)
    }
}
