//! The cost model: how many work-items a region runs together, and in what arrangement.

use super::shape::{Shapes, Togetherness};
use super::spec::{Plan, Rows, Style};
use crate::compiler::SUB_GROUP_SIZE;
use crate::compiler::ir::{
    Atomic, Binary, Block, Cfg, Function, Loop, Op, Place, Scalar, Space, Value,
};
use crate::compiler::opt::{cost, ssa};
use crate::compiler::target::{CACHE_LINE, Vectors};
use cranelift_entity::SecondaryMap;

/// How many operations may stand between reading a flag and leaving a loop on it.
const POLLING_DEPTH: usize = 4;
const REGISTERS: u32 = 16;
/// Scalar code is worth timing unless vectors are thought to be this many times as fast.
const CLEAR_GAIN: u64 = 4;
/// The float operations that a core can have under way at once.
const IN_FLIGHT: u32 = 8;
const MOST_VECTORS: u32 = 8;
/// More would not fit the general registers.
const MOST_SCALARS: u32 = 4;
/// Interleaving stops short of making a region larger than this, unless the plan asks for more.
const LARGEST_INTERLEAVED: u32 = 8000;

/// A tile of work-items: `across` vectors side by side, in each of `down` rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Layout {
    pub lanes: u8,
    pub across: u32,
    pub down: u32,
}

impl Layout {
    pub const SINGLE: Self = Self { lanes: 1, across: 1, down: 1 };

    pub fn width(self) -> u32 {
        u32::from(self.lanes) * self.across
    }

    pub fn parts(self) -> usize {
        (self.across * self.down) as usize
    }

    pub fn one_vector(self) -> Self {
        Self { lanes: self.lanes, ..Self::SINGLE }
    }

    pub fn together(self) -> Togetherness {
        let spread = u8::from(self.across > 1) | u8::from(self.down > 1) << 1;
        Togetherness { lanes: self.lanes, lane_dimension: 0, spread }
    }
}

/// How often a block is thought to run.
pub fn frequency(function: &Function, cfg: &Cfg, block: Block) -> u64 {
    if function[block].cold { 0 } else { 1 << (4 * cfg.depth(block).min(8)) }
}

pub struct Choice<'a> {
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub plan: Plan,
    pub vectors: Vectors,
    /// Work-items may share vectors.
    pub across: bool,
    /// The work-items in a row and the rows in a plane, where they are known.
    pub extent: [Option<u32>; 2],
    pub most_items: u32,
}

impl Choice<'_> {
    /// Also gives whether one work-item at a time might well be faster.
    pub fn layout(&self) -> (Layout, bool) {
        let width = self.extent[0].unwrap_or(u32::MAX);
        let lanes = match width {
            _ if self.is_lockstep() => SUB_GROUP_SIZE,
            _ if self.vectors == Vectors::Unused => 1,
            _ if !self.across || self.waits_for_others() => 1,
            1 => 1,
            2..=4 => 4,
            _ => self.vectors.lanes(),
        };
        let mut layout = Layout { lanes, ..Layout::SINGLE };
        let shapes = Shapes::new(self.function, self.cfg, layout.together());
        let (scalar, vector) = self.costs(&shapes, lanes);

        let has_divergent_loop = self.cfg.loops.keys().any(|of| shapes.flow.is_divergent(of));
        let may_decline = lanes > 1 && !self.is_lockstep();
        let is_doubtful = may_decline
            && (has_divergent_loop
                || vector * CLEAR_GAIN > scalar
                || self.stores_along_rows(&shapes));
        let declines = match self.plan.style {
            Style::Wary => is_doubtful,
            Style::ByCost => may_decline && vector > scalar,
            Style::Across | Style::Within => false,
        };
        if declines {
            let overlaps = self.plan.interleave > 0 && !shapes.flow.has_divergence();
            return (if overlaps { self.several_scalars() } else { Layout::SINGLE }, false);
        }
        if self.plan.thorough && self.vectors != Vectors::Unused && !self.waits_for_others() {
            layout = self.interleaved(layout, &shapes);
        }
        (layout, is_doubtful)
    }

    /// A loop stores to a line for each lane. One work-item at a time may store whole vectors.
    fn stores_along_rows(&self, shapes: &Shapes) -> bool {
        let in_loops = self
            .weighted()
            .filter(|&(value, weight)| weight > 1 && self.function[value].ty.is_void());
        in_loops
            .filter_map(|(value, _)| self.function.place(value))
            .any(|at| lanes_are_apart(shapes, at))
    }

    /// Their chains of loads or products overlap.
    fn several_scalars(&self) -> Layout {
        let shapes =
            Shapes::new(self.function, self.cfg, Layout { across: 2, ..Layout::SINGLE }.together());
        Choice { most_items: self.most_items.min(MOST_SCALARS), ..*self }
            .interleaved(Layout::SINGLE, &shapes)
    }

    /// Each vector must be one sub-group.
    fn is_lockstep(&self) -> bool {
        self.function.has(Op::is_collective)
    }

    fn interleaved(&self, mut layout: Layout, shapes: &Shapes) -> Layout {
        let lanes = layout.lanes;
        let size = cost::of_blocks(self.function, &self.cfg.order);
        let needed = self.registers_per_part(shapes, lanes);
        let natural = (REGISTERS / needed.max(1))
            .clamp(1, if self.cfg.loops.is_empty() { 4 } else { MOST_VECTORS });
        // Long chains of float arithmetic lose more to latency than to spills.
        let stays_full = !self.cfg.loops.keys().any(|of| shapes.flow.is_divergent(of));
        let hides_latency = if stays_full && needed <= REGISTERS {
            self.parts_for_latency(shapes, lanes)
        } else {
            1
        };
        let has_columns = self.plan.rows != Rows::One && lanes > 1 && self.has_columns(shapes);
        let natural = if has_columns { MOST_VECTORS } else { natural.max(hides_latency.min(4)) };
        let doublings = natural.ilog2() as i32 + i32::from(self.plan.interleave);
        if doublings < 0 && lanes == 8 && self.has_wide_lanes(shapes) && !self.is_lockstep() {
            layout.lanes = 4;
        }
        let most = ((LARGEST_INTERLEAVED << (2 * self.plan.interleave.max(0))) / size)
            .min(self.most_items / u32::from(lanes))
            .clamp(1, MOST_VECTORS);
        let parts = 1 << doublings.clamp(0, most.ilog2() as i32);
        let fitting = |extent: Option<u32>, unit: u32, most: u32| {
            let fits = |count: u32| {
                extent.is_none_or(|all| all.div_ceil(unit) % count == 0 || all >= 4 * count * unit)
            };
            (0..=most.ilog2()).rev().map(|power| 1 << power).find(|&count| fits(count)).unwrap_or(1)
        };
        let prefers_rows = match self.plan.rows {
            Rows::ByCost => self.rows_share_loads(shapes),
            rows => rows == Rows::Several,
        };
        if prefers_rows || has_columns {
            layout.down =
                fitting(self.extent[1], 1, if has_columns { parts } else { parts.min(4) });
        }
        layout.across = fitting(self.extent[0], layout.lanes.into(), parts / layout.down);
        layout.down = fitting(self.extent[1], 1, parts / layout.across);
        // Masks cost single work-items more than they are likely to gain by overlapping.
        let loops_diverge = || {
            let flow = Shapes::new(self.function, self.cfg, layout.together()).flow;
            self.cfg.loops.keys().any(|of| flow.is_divergent(of))
        };
        if lanes == 1 && self.plan.interleave <= 0 && loops_diverge() {
            Layout::SINGLE
        } else {
            layout
        }
    }

    /// How many copies of the region's float arithmetic it takes to keep a core busy.
    fn parts_for_latency(&self, shapes: &Shapes, lanes: u8) -> u32 {
        let mut chains = SecondaryMap::<Value, u32>::new();
        let (mut count, mut longest) = (0, 0);
        for (value, _) in self.weighted().filter(|&(_, weight)| weight > 0) {
            let inst = &self.function[value];
            let is_slow = inst.ty.scalar.is_float()
                && inst.op.is_pure()
                && self.is_vector(shapes, value, lanes);
            chains[value] =
                inst.args.iter().map(|&arg| chains[arg]).max().unwrap_or(0) + u32::from(is_slow);
            count += if is_slow { self.registers_of(value, lanes) } else { 0 };
            longest = longest.max(chains[value]);
        }
        // The core overlaps short chains from one tile with those of the next.
        if longest < IN_FLIGHT { 1 } else { (IN_FLIGHT * longest).div_ceil(count) }
    }

    fn weighted(&self) -> impl Iterator<Item = (Value, u64)> + '_ {
        self.cfg.order.iter().flat_map(|&block| {
            let weight = frequency(self.function, self.cfg, block);
            self.function[block].insts.iter().map(move |&value| (value, weight))
        })
    }

    /// A loop that spins on a lock or flag would never let a neighbour in its own vector release it.
    pub fn waits_for_others(&self) -> bool {
        let function = self.function;
        let polls = |value: Value| match function[value].op {
            Op::Atomic(Atomic::CompareExchange, _) => {
                function.bits(function[value].args[1]).is_some()
            }
            Op::Atomic(Atomic::Exchange, _) => true,
            Op::Atomic(..) => function.bits(function[value].args[1]) == Some(0),
            Op::Load(access) => access.volatile && access.space != Space::Private,
            _ => false,
        };
        let is_polled = |condition: Value| {
            let mut level = vec![condition];
            (0..POLLING_DEPTH).any(|_| {
                level = level
                    .iter()
                    .filter(|&&value| function[value].op.is_pure())
                    .flat_map(|&value| function[value].args.clone())
                    .collect();
                level.iter().any(|&value| polls(value))
            })
        };
        let mut exits = self.cfg.loops.keys().flat_map(|of| self.cfg.exits(function, of));
        exits.any(|(from, _)| function[from].exit.operand().is_some_and(is_polled))
    }

    /// For one vector of work-items: one at a time, and together.
    fn costs(&self, shapes: &Shapes, lanes: u8) -> (u64, u64) {
        let (function, lanes) = (self.function, u64::from(lanes));
        let (mut scalar, mut vector) = (0, 0);
        for (value, weight) in self.weighted() {
            let own = u64::from(cost::of(function, value));
            let inst = &function[value];
            let widened = match (inst.op, function.place(value)) {
                (_, Some(place)) => match shapes[place.pointer].stride {
                    Some(stride) if stride == 0 || stride == place.bytes().into() => 1,
                    Some(stride) if stride.abs() <= 4 && !inst.ty.is_void() => 2,
                    Some(_) => lanes,
                    None if shapes[place.pointer].is_patterned => lanes,
                    None if inst.ty.is_void() => 5 * lanes / 2,
                    None => 3 * lanes / 2,
                },
                (Op::Atomic(_, Space::Local), _) => 6 * lanes,
                // Lanes that retry on one address make each other fail.
                (Op::Atomic(Atomic::CompareExchange, _), _) if weight > 1 => {
                    own * lanes * lanes / 2
                }
                (Op::Atomic(..), _) if shapes[inst.args[0]].is_same_in_lanes() => own + lanes,
                (Op::Atomic(..) | Op::Call(_) | Op::Service(_), _) => (own + 6) * lanes,
                _ if shapes[value].stride.is_some() || shapes[value].is_patterned => own,
                (Op::Binary(op), _) if inst.ty.scalar == Scalar::I64 => match op {
                    Binary::Mul => 10,
                    Binary::MulHiS | Binary::MulHiU => 20,
                    _ if op.is_division() => own * lanes,
                    _ => 2 * own,
                },
                _ => own * u64::from(inst.ty.scalar.bytes().max(4) / 4),
            };
            let own = if matches!(inst.op, Op::Atomic(_, Space::Local)) { 3 } else { own };
            scalar += weight * own * lanes;
            vector += weight * widened;
        }
        (scalar, vector)
    }

    fn is_vector(&self, shapes: &Shapes, value: Value, lanes: u8) -> bool {
        let ty = self.function[value].ty;
        match lanes {
            1 => shapes[value].depends != 0 && (ty.is_vector() || ty.scalar.is_float()),
            _ => shapes[value].stride.is_none() && !ty.is_void(),
        }
    }

    fn registers_of(&self, value: Value, lanes: u8) -> u32 {
        let ty = self.function[value].ty;
        (ty.scalar.bytes().max(4) * u32::from(ty.lanes.max(lanes))).div_ceil(self.vectors.bytes())
    }

    fn has_wide_lanes(&self, shapes: &Shapes) -> bool {
        let vectors = self.weighted().filter(|&(value, _)| self.is_vector(shapes, value, 8));
        let vote = |(value, weight): (Value, u64)| match self.function[value].ty.scalar {
            Scalar::F64 | Scalar::I64 => weight as i64,
            _ => -(weight as i64),
        };
        vectors.map(vote).sum::<i64>() > 0
    }

    /// The most vector registers that one part needs at once in the hottest code.
    fn registers_per_part(&self, shapes: &Shapes, lanes: u8) -> u32 {
        let (function, cfg) = (self.function, self.cfg);
        let heat = |&of: &Loop| (cfg.loops[of].depth, function.insts_in(cfg.blocks_of(of)).count());
        let hottest =
            cfg.loops.keys().filter(|&of| !function[cfg.loops[of].header].cold).max_by_key(heat);
        let blocks = hottest.map_or(&cfg.order[..], |of| cfg.blocks_of(of));
        let homes = ssa::homes(function, cfg);
        // What is loaded, or fixed before the loop, can be an operand in memory.
        let registers = |value: Value| {
            let is_inside =
                homes[value].is_some_and(|home| cfg.position(home) >= cfg.position(blocks[0]));
            let is_held = is_inside
                && !matches!(function[value].op, Op::Load(_))
                && self.is_vector(shapes, value, lanes);
            if is_held { self.registers_of(value, lanes) } else { 0 }
        };
        let mut is_live = SecondaryMap::<Value, bool>::new();
        let (mut live, mut most) = (0, 0);
        let mut set = |value: Value, state: bool| {
            match (std::mem::replace(&mut is_live[value], state), state) {
                (false, true) => live += registers(value),
                (true, false) => live -= registers(value),
                _ => {}
            }
            most = most.max(live);
        };
        for data in blocks.iter().rev().map(|&block| &function[block]) {
            data.exit.uses().for_each(|value| set(value, true));
            for &value in data.insts.iter().rev() {
                set(value, false);
                function[value].args.iter().for_each(|&arg| set(arg, true));
            }
            data.params.iter().for_each(|&param| set(param, false));
        }
        most + u32::from(hottest.is_some_and(|of| shapes.flow.is_divergent(of)))
    }

    /// Some access gives each lane a cache line of its own, which the next rows go on with, as in a
    /// transposition.
    fn has_columns(&self, shapes: &Shapes) -> bool {
        let places = self
            .weighted()
            .filter(|it| it.1 > 0)
            .filter_map(|(value, _)| self.function.place(value));
        let apart: Vec<Place> = places.filter(|&at| lanes_are_apart(shapes, at)).collect();
        if apart.is_empty() || self.extent[1] == Some(1) {
            return false;
        }
        let down = Shapes::new(
            self.function,
            self.cfg,
            Togetherness { lanes: 4, lane_dimension: 1, spread: 0 },
        );
        apart.iter().any(|place| down[place.pointer].stride == Some(place.bytes().into()))
    }

    /// Some load in a loop, or most loads, give the same values to every row.
    fn rows_share_loads(&self, shapes: &Shapes) -> bool {
        let loads =
            self.weighted().filter(|&(value, _)| matches!(self.function[value].op, Op::Load(_)));
        let (mut shared, mut all) = (0, 0);
        for (value, weight) in loads {
            shared += weight * u64::from(shapes[value].depends & 0b11 == 0b01);
            all += weight;
        }
        shared * 4 > all
    }
}

fn lanes_are_apart(shapes: &Shapes, place: Place) -> bool {
    let stride = shapes[place.pointer].stride;
    place.access.space == Space::Global && stride.is_some_and(|it| it.unsigned_abs() >= CACHE_LINE)
}

/// The mean number of lanes in the arithmetic that the kernel itself writes.
pub fn explicit_width(function: &Function, cfg: &Cfg) -> u64 {
    let (mut bytes, mut count) = (0, 1);
    for &block in &cfg.order {
        for ty in function[block].insts.iter().map(|&value| function[value].ty) {
            let weight =
                frequency(function, cfg, block) * u64::from(ty.is_vector() || ty.scalar.is_float());
            bytes += weight * u64::from(ty.bytes().max(4));
            count += weight;
        }
    }
    bytes / count / 4
}
