//! Runs a front end's IR as it stands, one work-item at a time: the oracle for every later stage.

use super::{Access, Atomic, Block, Exit, Function, Op, Query, Service, SlotData, Symbol, Type};
use super::{Value, eval};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

/// The bits of each lane.
pub type Lanes = SmallVec<[u64; 2]>;

/// Everything outside the work-item.
pub trait Environment {
    fn has_fma(&self) -> bool;
    fn function(&mut self, name: &Symbol) -> Arc<Function>;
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
    Finished,
}

pub struct WorkItem {
    frames: Vec<Frame>,
    /// There is no recursion, so each function's slots need one place.
    slots: FxHashMap<(Symbol, usize), u64>,
}

struct Frame {
    function: Arc<Function>,
    values: SecondaryMap<Value, Lanes>,
    block: Block,
    next: usize,
}

impl Frame {
    fn new(function: Arc<Function>, args: Vec<Lanes>) -> Self {
        let values = SecondaryMap::with_capacity(function.values.len());
        let mut frame = Self { block: function.entry(), function, values, next: 0 };
        frame.enter(frame.block, args);
        frame
    }

    fn enter(&mut self, block: Block, args: Vec<Lanes>) {
        (self.block, self.next) = (block, 0);
        for (&param, arg) in self.function[block].params.iter().zip(args) {
            self.values[param] = arg;
        }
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
    pub fn new(kernel: Arc<Function>, args: Vec<Lanes>) -> Self {
        Self { frames: vec![Frame::new(kernel, args)], slots: FxHashMap::default() }
    }

    /// Runs until the next barrier or the end.
    pub fn run(&mut self, outside: &mut dyn Environment) -> Stop {
        while let Some(frame) = self.frames.last_mut() {
            let Some(&value) = frame.function[frame.block].insts.get(frame.next) else {
                self.leave_block();
                continue;
            };
            frame.next += 1;
            match frame.function[value].op {
                Op::Barrier => return Stop::Barrier,
                Op::Call(callee) => {
                    let callee = outside.function(&frame.function.symbols[callee]);
                    let args = frame.all(&frame.function[value].args);
                    self.frames.push(Frame::new(callee, args));
                }
                Op::SlotAddress(slot) => {
                    let place = self.slots.entry((frame.function.name.clone(), slot.index()));
                    let allocate = || outside.allocate(frame.function.slots[slot]);
                    frame.values[value] = smallvec![*place.or_insert_with(allocate)];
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
                    caller.values[caller.function[caller.block].insts[caller.next - 1]] = result;
                }
                return;
            }
        };
        frame.enter(edge.to, frame.all(&edge.args));
    }
}

fn execute(frame: &Frame, value: Value, outside: &mut dyn Environment) -> Lanes {
    let inst = &frame.function[value];
    let (ty, args) = (inst.ty, &inst.args);
    let scalar = |index: usize| frame.lane(args[index], 0);
    let each_lane = |compute: &mut dyn FnMut(u8) -> u64| (0..ty.lanes).map(compute).collect();
    match inst.op {
        op if op.is_lanewise() => each_lane(&mut |lane| {
            let operands: SmallVec<[u64; 3]> =
                args.iter().map(|&arg| frame.lane(arg, lane)).collect();
            let from = frame.function[args[0]].ty.scalar;
            match op {
                Op::Mad => eval::mad(ty.scalar, &operands, outside.has_fma()),
                _ => eval::lane(op, from, ty.scalar, &operands),
            }
        }),
        Op::Splat => each_lane(&mut |_| scalar(0)),
        Op::Build => each_lane(&mut |lane| scalar(lane.into())),
        Op::Extract(lane) => smallvec![frame.lane(args[0], lane)],
        Op::Insert(at) => each_lane(&mut |lane| frame.lane(args[usize::from(lane == at)], lane)),
        Op::Address(global) => smallvec![outside.address(&frame.function.symbols[global])],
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
                None if op == Atomic::Exchange => scalar(1),
                None if old == scalar(1) => scalar(2),
                None => old,
            };
            smallvec![outside.update(scalar(0), ty.bytes(), &change)]
        }
        Op::Fence => {
            std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
            Lanes::new()
        }
        Op::Prefetch => Lanes::new(),
        Op::Query(query, dimension) => smallvec![outside.query(query, dimension.into())],
        Op::Service(service) => {
            smallvec![outside.service(service, &(0..args.len()).map(scalar).collect::<Lanes>())]
        }
        op => unreachable!("a front end made {op:?}"),
    }
}

fn lane_place(access: Access, ty: Type, start: u64, lane: u8) -> (u64, u32) {
    let bytes = access.stored.lane_bytes(ty);
    (start + u64::from(bytes) * u64::from(lane), bytes)
}
