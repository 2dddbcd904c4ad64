//! Decides how each value gets from one region to the next: computed again if it is a cheap function
//! of the ids, kept once if the group shares it, and otherwise kept for each work-item.

use super::shape::Shapes;
use super::storage::Arena;
use crate::compiler::ir::{Block, Cfg, Function, Op, Value};
use crate::compiler::opt::{cost, ssa};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// The most that computing a value again may cost, if it has no stride to lose.
const RECOMPUTE_BUDGET: u32 = 8;
const LONGEST_RECOMPUTED_CHAIN: u32 = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeping {
    /// At this offset in the group's state.
    Shared(i64),
    /// In the array at this offset in the arena.
    PerItem(i64),
}

pub struct Carried {
    /// The values that each region's start needs.
    pub live: Vec<Vec<Value>>,
    pub keeping: FxHashMap<Value, Keeping>,
    pub state_bytes: u64,
}

/// Blocks with the same answer lie in one region, with no barrier from one to the other.
fn territories(cfg: &Cfg, starts: &[Block]) -> SecondaryMap<Block, Option<Block>> {
    let mut owners = SecondaryMap::new();
    starts.iter().for_each(|&start| owners[start] = Some(start));
    for &block in cfg.order.iter().filter(|block| !starts.contains(block)) {
        let has_start = |of| starts.iter().any(|&start| cfg.contains(of, start));
        let mut inherited = cfg.predecessors(block).iter().filter_map(|&from| owners[from]);
        let only = inherited.next().filter(|&first| inherited.all(|other| other == first));
        owners[block] =
            only.filter(|_| !cfg.loop_headed_by(block).is_some_and(has_start)).or(Some(block));
    }
    owners
}

/// Gives each use in another region its own copy of a value that is cheap to compute.
pub fn recompute(function: &mut Function, cfg: &Cfg, shapes: &Shapes, starts: &[Block]) {
    let homes = ssa::homes(function, cfg);
    let owners = territories(cfg, starts);
    // The cost of a chain, down to parameters of the function and to values that the group shares.
    let mut costs = SecondaryMap::<Value, Option<u32>>::new();
    function.params().iter().for_each(|&param| costs[param] = Some(0));
    for value in function.insts_in(&cfg.order).filter(|&value| function[value].op.is_pure()) {
        let is_shared = shapes.is_shared(value);
        let leaf =
            |arg: Value| function[arg].op.is_constant() || (shapes.is_shared(arg) && !is_shared);
        let mut args = function[value].args.iter();
        let own = cost::of(function, value);
        let total =
            args.try_fold(own, |sum, &arg| Some(sum + costs[arg].or(leaf(arg).then_some(0))?));
        let is_free = is_shared || shapes[value].stride.is_some() || shapes[value].is_patterned;
        let budget = if is_free { LONGEST_RECOMPUTED_CHAIN } else { RECOMPUTE_BUDGET };
        // A shared value that costs too much is kept, so it adds nothing to a chain.
        costs[value] = total.filter(|&total| total <= budget);
    }
    // Backwards, so that a chain is copied before its own operands become copies.
    for &block in cfg.order.iter().rev() {
        let is_foreign = |value: Value| {
            homes[value].is_some_and(|home| owners[home] != owners[block])
                && costs[value].is_some()
                && function[value].op != Op::Param
        };
        let mut needed: Vec<(Value, bool)> =
            function.uses_in(block).map(|value| (value, false)).collect();
        let mut chain = Vec::new();
        let mut copies = FxHashMap::default();
        while let Some((value, is_ready)) = needed.pop() {
            if is_ready {
                chain.push(value);
            } else if is_foreign(value) && copies.insert(value, value).is_none() {
                needed.push((value, true));
                needed.extend(function[value].args.iter().map(|&arg| (arg, false)));
            }
        }
        if chain.is_empty() {
            continue;
        }
        let made: Vec<Value> =
            chain.iter().map(|&value| function.values.push(function[value].clone())).collect();
        copies.extend(chain.into_iter().zip(made.iter().copied()));
        function[block].insts.splice(0..0, made);
        function.map_uses_in(block, |value| copies.get(&value).copied().unwrap_or(value));
    }
}

impl Carried {
    pub fn new(
        function: &Function,
        cfg: &Cfg,
        shapes: &Shapes,
        starts: &[Block],
        arena: &mut Arena,
        capacity: u32,
    ) -> Self {
        let live_at = liveness(function, cfg, starts);
        let mut live = vec![Vec::new(); starts.len()];
        for (value, regions) in live_at.iter() {
            regions.iter().for_each(|&region| live[region].push(value));
        }
        let partners = partners(function, cfg);
        let mut keeping = FxHashMap::default();
        let mut state_bytes = 8;
        // Each array's element size and offset, and the regions at whose start it is taken.
        let mut arrays: Vec<(u32, i64, Vec<bool>)> = Vec::new();
        let mut array_of = FxHashMap::<Value, usize>::default();
        for (value, regions) in live_at.iter().filter(|(_, regions)| !regions.is_empty()) {
            let size = kept_bytes(function, value);
            if shapes.is_shared(value) {
                keeping.insert(value, Keeping::Shared(state_bytes as i64));
                state_bytes += u64::from(size.max(8));
                continue;
            }
            // A value that shares an array with those it flows from or into needs no copy.
            let related = partners.of(value);
            let preferred = array_of.get(&related).copied();
            let is_free = |&at: &usize| {
                arrays[at].0 == size && regions.iter().all(|&region| !arrays[at].2[region])
            };
            let reusable = (0..arrays.len()).filter(|_| partners.is_alone(value));
            let chosen = preferred.into_iter().chain(reusable).find(is_free).unwrap_or_else(|| {
                let offset = arena.reserve(u64::from(size) * u64::from(capacity), size);
                arrays.push((size, offset, vec![false; starts.len()]));
                arrays.len() - 1
            });
            let taken = &mut arrays[chosen].2;
            regions.iter().for_each(|&region| taken[region] = true);
            array_of.entry(related).or_insert(chosen);
            keeping.insert(value, Keeping::PerItem(arrays[chosen].1));
        }
        Self { live, keeping, state_bytes }
    }
}

/// A `Bool` is kept as an `I32`.
pub fn kept_bytes(function: &Function, value: Value) -> u32 {
    let ty = function[value].ty;
    (ty.scalar.bytes().max(4) * u32::from(ty.lanes)).next_power_of_two()
}

/// For each value, the regions at whose start it is live.
fn liveness(function: &Function, cfg: &Cfg, starts: &[Block]) -> SecondaryMap<Value, Vec<usize>> {
    let homes = ssa::homes(function, cfg);
    let owners = territories(cfg, starts);
    let regions: FxHashMap<Block, usize> = starts.iter().copied().zip(0..).collect();
    let mut users = SecondaryMap::<Value, Vec<Block>>::new();
    for &block in &cfg.order {
        for value in function.uses_in(block) {
            let is_far = homes[value].is_some_and(|home| owners[home] != owners[block]);
            if is_far && !function.params().contains(&value) {
                users[value].push(block);
            }
        }
    }
    let mut live_at = SecondaryMap::<Value, Vec<usize>>::new();
    let mut visited_for = SecondaryMap::<Block, Option<Value>>::new();
    for (value, pending) in users.iter_mut() {
        while let Some(block) = pending.pop() {
            if Some(block) != homes[value] && visited_for[block].replace(value) != Some(value) {
                live_at[value].extend(regions.get(&block));
                pending.extend(cfg.predecessors(block));
            }
        }
    }
    live_at
}

/// Block parameters joined with the values passed to them.
struct Partners {
    leaders: crate::compiler::opt::Aliases,
    is_joined: SecondaryMap<Value, bool>,
}

impl Partners {
    fn of(&self, value: Value) -> Value {
        self.leaders.resolve(value)
    }

    fn is_alone(&self, value: Value) -> bool {
        !self.is_joined[value]
    }
}

fn partners(function: &Function, cfg: &Cfg) -> Partners {
    let mut partners = Partners { leaders: Default::default(), is_joined: SecondaryMap::new() };
    for edge in cfg.order.iter().flat_map(|&block| function[block].exit.edges()) {
        for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
            let (a, b) = (partners.of(param), partners.of(arg));
            if a != b && !function[arg].op.is_constant() {
                partners.leaders.set(a.max(b), a.min(b));
                (partners.is_joined[param], partners.is_joined[arg]) = (true, true);
            }
        }
    }
    partners
}
