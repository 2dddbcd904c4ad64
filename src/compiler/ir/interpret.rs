//! Runs a front end's IR as it stands, one work-item at a time: the oracle for every later stage.

use super::{Access, Atomic, Block, Exit, Function, Op, Query, Service, SlotData, Symbol, Type};
use super::{Cfg, Collective, Value, eval};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;

/// The bits of each lane.
pub type Lanes = SmallVec<u64, 2>;

/// Everything outside the work-item.
pub trait Environment {
    fn has_fma(&self) -> bool;
    fn function(&mut self, name: &Symbol) -> Arc<Routine>;
    fn address(&mut self, global: &Symbol) -> u64;
    /// Private memory that lasts as long as the work-item.
    fn allocate(&mut self, slot: SlotData) -> u64;
    fn load(&mut self, address: u64, bytes: u32) -> u64;
    fn store(&mut self, address: u64, bytes: u32, bits: u64);
    /// Replaces a value atomically, and gives the old one.
    fn update(&mut self, address: u64, bytes: u32, change: &dyn Fn(u64) -> u64) -> u64;
    fn query(&self, query: Query, dimension: usize) -> u64;
    fn service(&mut self, service: Service, args: &[u64]) -> u64;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Barrier,
    /// It waits for `exchange`.
    SubGroup,
    Finished,
}

pub struct Routine {
    function: Arc<Function>,
    cfg: Cfg,
}

impl Routine {
    pub fn new(function: Arc<Function>) -> Self {
        Self { cfg: Cfg::new(&function), function }
    }
}

pub struct WorkItem {
    frames: Vec<Frame>,
    /// There is no recursion, so each function's slots need one place.
    slots: FxHashMap<(Symbol, usize), u64>,
}

struct Frame {
    function: Arc<Function>,
    routine: Arc<Routine>,
    /// For a loop's header: how often the loop has gone round since it was entered.
    rounds: SecondaryMap<Block, usize>,
    values: SecondaryMap<Value, Lanes>,
    block: Block,
    next: usize,
}

impl Frame {
    fn new(routine: Arc<Routine>, args: Vec<Lanes>) -> Self {
        let (function, rounds) = (routine.function.clone(), SecondaryMap::new());
        let values = SecondaryMap::with_capacity(function.values.len());
        let mut frame =
            Self { block: function.entry(), function, routine, rounds, values, next: 0 };
        frame.enter(frame.block, args);
        frame
    }

    fn enter(&mut self, block: Block, args: Vec<Lanes>) {
        let cfg = &self.routine.cfg;
        if let Some(of) = cfg.loop_headed_by(block) {
            let goes_round = cfg.contains(of, self.block);
            self.rounds[block] = if goes_round { self.rounds[block] + 1 } else { 0 };
        }
        (self.block, self.next) = (block, 0);
        for (&param, arg) in self.function[block].params.iter().zip(args) {
            self.values[param] = arg;
        }
    }

    /// The instruction that it has stopped in.
    fn current(&self) -> Value {
        self.function[self.block].insts[self.next - 1]
    }

    /// Of two frames of one call, the one that has come further gives the greater sequence.
    fn progress(&self) -> Vec<[usize; 2]> {
        let cfg = &self.routine.cfg;
        let headers = cfg.loops_around(self.block).map(|of| cfg.loops[of].header);
        let mut steps = vec![[cfg.position(self.block), self.next]];
        steps.extend(headers.flat_map(|at| [[0, self.rounds[at]], [cfg.position(at), 0]]));
        steps.reverse();
        steps
    }

    /// A scalar stands for every lane.
    fn lane(&self, value: Value, lane: u8) -> u64 {
        match self.function[value].op {
            Op::Const(bits) => bits,
            Op::Undef => 0,
            _ => self.values[value][usize::from(lane).min(self.values[value].len() - 1)],
        }
    }

    fn lanes(&self, value: Value) -> Lanes {
        (0..self.function[value].ty.lanes).map(|lane| self.lane(value, lane)).collect()
    }

    fn all(&self, values: &[Value]) -> Vec<Lanes> {
        values.iter().map(|&value| self.lanes(value)).collect()
    }
}

impl WorkItem {
    pub fn new(kernel: Arc<Routine>, args: Vec<Lanes>) -> Self {
        Self { frames: vec![Frame::new(kernel, args)], slots: FxHashMap::default() }
    }

    /// Runs until the next barrier, sub-group operation or the end.
    pub fn run(&mut self, outside: &mut dyn Environment) -> Stop {
        while let Some(frame) = self.frames.last_mut() {
            let Some(&value) = frame.function[frame.block].insts.get(frame.next) else {
                self.leave_block();
                continue;
            };
            frame.next += 1;
            match frame.function[value].op {
                Op::Barrier => return Stop::Barrier,
                Op::SubGroup(_) => return Stop::SubGroup,
                Op::Call(callee) => {
                    let callee = outside.function(&frame.function.symbols[callee]);
                    let args = frame.all(&frame.function[value].args);
                    self.frames.push(Frame::new(callee, args));
                }
                Op::SlotAddress(slot) => {
                    let place = self.slots.entry((frame.function.name.clone(), slot.index()));
                    let allocate = || outside.allocate(frame.function.slots[slot]);
                    frame.values[value] = [*place.or_insert_with(allocate)].into();
                }
                _ => frame.values[value] = execute(frame, value, outside),
            }
        }
        Stop::Finished
    }

    fn leave_block(&mut self) {
        let frame = self.frames.last_mut().expect("a function is running");
        let edge = match &frame.function[frame.block].exit {
            Exit::Jump(edge) => edge,
            Exit::Branch(condition, edges) => &edges[usize::from(frame.lane(*condition, 0) == 0)],
            exit => {
                let result = exit.operand().map(|value| frame.lanes(value)).unwrap_or_default();
                self.frames.pop();
                if let Some(caller) = self.frames.last_mut() {
                    let call = caller.current();
                    caller.values[call] = result;
                }
                return;
            }
        };
        frame.enter(edge.to, frame.all(&edge.args));
    }
}

/// Takes, by their places, the work-items of a sub-group that stopped with `Stop::SubGroup`. Completes
/// the operation of those that have come least far, and gives their places.
pub fn exchange(mut waiting: Vec<(usize, &mut WorkItem)>) -> Vec<usize> {
    let progress =
        |item: &WorkItem| item.frames.iter().flat_map(Frame::progress).collect::<Vec<_>>();
    let least = waiting.iter().map(|(_, item)| progress(item)).min();
    waiting.retain(|(_, item)| Some(progress(item)) == least);
    let mut frames: Vec<(usize, &mut Frame)> =
        waiting.into_iter().filter_map(|(at, item)| Some((at, item.frames.last_mut()?))).collect();
    let Some((_, first)) = frames.first() else { return Vec::new() };
    let (value, inst) = (first.current(), first.function[first.current()].clone());
    let Op::SubGroup(op) = inst.op else { unreachable!("they stopped at a sub-group operation") };
    if op != Collective::Barrier {
        let absent = if op == Collective::Pick { None } else { inst.args.get(1) };
        let mut operands = [[absent.map_or(0, |&neutral| first.lane(neutral, 0)); _]; 2];
        for (at, frame) in &frames {
            (0..).zip(&inst.args).for_each(|(k, &arg)| operands[k][*at] = frame.lane(arg, 0));
        }
        let results = eval::collective(op, inst.ty.scalar, operands);
        frames.iter_mut().for_each(|(at, frame)| frame.values[value] = [results[*at]].into());
    }
    frames.into_iter().map(|(at, _)| at).collect()
}

fn execute(frame: &Frame, value: Value, outside: &mut dyn Environment) -> Lanes {
    let inst = &frame.function[value];
    let (ty, args) = (inst.ty, &inst.args);
    let scalar = |index: usize| frame.lane(args[index], 0);
    let each_lane = |compute: &mut dyn FnMut(u8) -> u64| (0..ty.lanes).map(compute).collect();
    match inst.op {
        op if op.is_lanewise() => each_lane(&mut |lane| {
            let operands: SmallVec<u64, 3> =
                args.iter().map(|&arg| frame.lane(arg, lane)).collect();
            let from = frame.function[args[0]].ty.scalar;
            match op {
                Op::Mad => eval::mad(ty.scalar, &operands, outside.has_fma()),
                _ => eval::lane(op, from, ty.scalar, &operands),
            }
        }),
        Op::Splat => each_lane(&mut |_| scalar(0)),
        Op::Build => each_lane(&mut |lane| scalar(lane.into())),
        Op::Extract(lane) => [frame.lane(args[0], lane)].into(),
        Op::Insert(at) => each_lane(&mut |lane| frame.lane(args[usize::from(lane == at)], lane)),
        Op::Address(global) => [outside.address(&frame.function.symbols[global])].into(),
        Op::Load(access) => each_lane(&mut |lane| {
            let (address, bytes) = lane_place(access, ty, scalar(0), lane);
            access.stored.extend(outside.load(address, bytes))
        }),
        Op::Store(access) => {
            for (lane, bits) in (0..).zip(frame.lanes(args[1])) {
                let (address, bytes) =
                    lane_place(access, frame.function[args[1]].ty, scalar(0), lane);
                outside.store(address, bytes, bits);
            }
            Lanes::new()
        }
        Op::Atomic(op, _) => {
            let change = |old: u64| match op.binary() {
                Some(op) => eval::lane(Op::Binary(op), ty.scalar, ty.scalar, &[old, scalar(1)]),
                None if let Some(combine) = op.float_binary() => match ty.scalar.as_float() {
                    float if op != Atomic::FAdd && eval::float(float, old).is_nan() => scalar(1),
                    float => eval::lane(Op::Binary(combine), float, float, &[scalar(1), old]),
                },
                None if op == Atomic::Exchange => scalar(1),
                None if old == scalar(1) => scalar(2),
                None => old,
            };
            [outside.update(scalar(0), ty.bytes(), &change)].into()
        }
        Op::Fence => {
            std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
            Lanes::new()
        }
        Op::Prefetch => Lanes::new(),
        Op::Query(query, dimension) => [outside.query(query, dimension.into())].into(),
        Op::Service(service) => {
            [outside.service(service, &(0..args.len()).map(scalar).collect::<Lanes>())].into()
        }
        op => unreachable!("a front end made {op:?}"),
    }
}

fn lane_place(access: Access, ty: Type, start: u64, lane: u8) -> (u64, u32) {
    let bytes = access.stored.lane_bytes(ty);
    (start + u64::from(bytes) * u64::from(lane), bytes)
}
