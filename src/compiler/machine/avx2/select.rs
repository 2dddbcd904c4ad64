//! Instruction selection. It walks the function backwards, so that an instruction which all its users
//! have folded into themselves is known to be unneeded by the time that it is reached.
//!
//! An `I32` in a general register has its upper half clear. A `Bool` is 0 or 1 in the lowest byte.

use super::listing::{ARGUMENTS, Arg, BlockListing, GENERAL, Kind, Listing, Pool, RAX, VECTOR};
use crate::compiler::ir::{Block, Cast, Cfg, Exit, Function, Op, Slot, Symbol, Type, Value};
use crate::compiler::opt::ssa;
use cranelift_entity::{EntityRef, SecondaryMap};
use iced_x86::{Code, OpKind};
use regalloc2::{self as ra, RegClass, VReg};
use smallvec::SmallVec;

/// For how many instructions a result is worth keeping in a register.
const FRESH_FOR: u32 = 12;

type Selected = (Kind, SmallVec<Arg, 4>);

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub count: u32,
    /// Places in the order of instructions.
    pub defined: u32,
    pub last_used: u32,
    /// How many blocks and effects come before its definition.
    pub epoch: u32,
    pub is_needed: bool,
}

pub struct Selector<'a> {
    pub function: &'a Function,
    pub pool: &'a mut Pool,
    pub listing: Listing,
    pub usage: SecondaryMap<Value, Usage>,
    /// The instruction being selected; for an exit, nothing.
    pub current: Option<Value>,
    cfg: &'a Cfg,
    callees: &'a [Symbol],
    homes: SecondaryMap<Value, Option<Block>>,
    slots: SecondaryMap<Slot, Option<i32>>,
    selected: Vec<Selected>,
}

pub fn class(ty: Type) -> RegClass {
    if ty.is_vector() || ty.scalar.is_float() { VECTOR } else { GENERAL }
}

/// The bytes of the register that holds a `ty`.
pub fn size(ty: Type) -> u32 {
    if class(ty) == VECTOR { ty.bytes().max(16) } else { ty.bytes().max(4) }
}

pub fn byte(number: impl Into<i64>) -> Arg {
    Arg::Immediate(OpKind::Immediate8, number.into() & 0xff)
}

/// Moves for block parameters need a place on every edge.
fn split_critical_edges(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &block in &cfg.order {
        let Exit::Branch(_, edges) = function[block].exit.clone() else { continue };
        for edge in
            edges.iter().filter(|edge| cfg.predecessors(edge.to).len() > 1 || !edge.args.is_empty())
        {
            function.split_edge(block, edge.to);
        }
    }
}

pub fn select(function: &mut Function, callees: &[Symbol], pool: &mut Pool) -> Listing {
    split_critical_edges(function);
    let (function, cfg) = (&*function, &Cfg::new(function));
    let mut listing = Listing::default();
    (listing.register_count, listing.frame_alignment) = (function.values.len(), 32);
    let mut selector = Selector {
        function,
        pool,
        listing,
        usage: SecondaryMap::with_capacity(function.values.len()),
        current: None,
        cfg,
        callees,
        homes: ssa::homes(function, cfg),
        slots: SecondaryMap::new(),
        selected: Vec::with_capacity(function.values.len()),
    };
    selector.count_uses();
    let mut blocks: Vec<(BlockListing, usize)> =
        cfg.order.iter().rev().map(|&block| selector.block(block)).collect();
    let Selector { mut listing, mut selected, .. } = selector;
    while let Some((mut block, count)) = blocks.pop() {
        let start = listing.instructions.len();
        selected
            .drain(selected.len() - count..)
            .rev()
            .for_each(|(kind, args)| listing.push(kind, args));
        block.range = start..listing.instructions.len();
        listing.blocks.push(block);
    }
    listing
}

impl Selector<'_> {
    fn count_uses(&mut self) {
        let (mut place, mut epoch) = (0, 0);
        for &block in &self.cfg.order {
            epoch += 1;
            let data = &self.function[block];
            for &value in &data.insts {
                place += 1;
                (self.usage[value].defined, self.usage[value].epoch) = (place, epoch);
                epoch += u32::from(self.function[value].op.has_effect());
                if self.alias(value).is_none() {
                    self.function[value].args.iter().for_each(|&arg| self.note_use(arg, place));
                }
            }
            place += 1;
            data.exit.uses().for_each(|value| self.note_use(value, place));
        }
    }

    fn note_use(&mut self, value: Value, place: u32) {
        let value = self.resolve(value);
        self.usage[value].count += 1;
        self.usage[value].last_used = place;
    }

    /// The value whose register already holds this one.
    fn alias(&self, value: Value) -> Option<Value> {
        let inst = &self.function[value];
        let source = *inst.args.first()?;
        let from = &self.function[source];
        let is_same = match inst.op {
            _ if from.op.is_constant() || from.op == Op::Build => false,
            Op::Recast | Op::Cast(Cast::ZExt) => true,
            Op::Cast(Cast::Bits) => inst.ty.is_vector(),
            Op::Cast(Cast::SExt | Cast::IndexExt) => from.facts.is_natural(),
            Op::Extract(0) => inst.ty.scalar.is_float(),
            Op::Shuffle(picks) => {
                inst.ty.lanes < from.ty.lanes
                    && picks.iter().copied().take(inst.ty.lanes.into()).eq(0..inst.ty.lanes)
            }
            _ => false,
        };
        is_same.then_some(source)
    }

    pub fn resolve(&self, value: Value) -> Value {
        std::iter::successors(Some(value), |&value| self.alias(value)).last().unwrap_or(value)
    }

    /// Nothing needs the value after the current instruction, so its register may be overwritten.
    pub fn dies_here(&self, value: Value) -> bool {
        let (value, Some(current)) = (self.resolve(value), self.current) else { return false };
        let loop_of = |value: Value| self.homes[value].map(|home| self.cfg.loop_of(home));
        self.function[value].op.is_constant()
            || (self.usage[value].last_used == self.usage[current].defined
                && loop_of(value) == loop_of(current))
    }

    /// The value is computed in the same block as the current instruction, for it alone.
    pub fn is_private_to_current(&self, value: Value) -> bool {
        self.usage[value].count == 1
            && self.current.is_some_and(|current| self.homes[value] == self.homes[current])
    }

    /// The value is computed as often as the current instruction.
    pub fn is_as_deep_as_current(&self, value: Value) -> bool {
        let depth = |value: Value| self.homes[value].map_or(0, |home| self.cfg.depth(home));
        self.current.is_some_and(|current| depth(value) >= depth(current))
    }

    /// Gives the block, and how many instructions it has added in reverse.
    fn block(&mut self, block: Block) -> (BlockListing, usize) {
        let (function, start) = (self.function, self.selected.len());
        let data = &function[block];
        let number = |block: Block| ra::Block::new(self.cfg.position(block));
        let mut listed = BlockListing {
            successors: function.successors(block).map(number).collect(),
            predecessors: self.cfg.predecessors(block).iter().copied().map(number).collect(),
            is_cold: data.cold && block != function.entry(),
            heads_loop: self.cfg.loop_headed_by(block).is_some(),
            around: (self.cfg.loops_around(block).map(|of| self.cfg.loops[of].span.clone()))
                .chain(std::iter::once(0..self.cfg.order.len()))
                .collect(),
            ..BlockListing::default()
        };
        self.current = None;
        match &data.exit {
            Exit::Jump(edge) => {
                listed.passed = edge.args.iter().map(|&arg| self.register(arg)).collect();
                self.emit_kind(Kind::Jump, &[]);
            }
            Exit::Branch(condition, _) => {
                let condition = self.test(*condition);
                self.emit_kind(Kind::Branch(condition), &[]);
            }
            exit => {
                let result =
                    exit.operand().map(|value| Arg::ImplicitRead(self.register(value), RAX));
                self.emit_kind(Kind::Return, result.as_slice());
            }
        }
        self.selected[start..].reverse();
        for &value in data.insts.iter().rev() {
            if self.usage[value].is_needed || function[value].op.has_effect() {
                let before = self.selected.len();
                self.current = Some(value);
                self.instruction(value);
                self.selected[before..].reverse();
            }
        }
        listed.params = data.params.iter().map(|&param| self.own_register(param)).collect();
        if block == function.entry() {
            let received = listed
                .params
                .drain(..)
                .zip(ARGUMENTS)
                .map(|(param, at)| Arg::ImplicitWrite(param, at));
            self.selected.push((Kind::Receive, received.collect()));
        }
        (listed, self.selected.len() - start)
    }

    fn instruction(&mut self, value: Value) {
        let inst = &self.function[value];
        match inst.op {
            Op::Load(_)
            | Op::Store(_)
            | Op::Gather(..)
            | Op::Atomic(..)
            | Op::Fence
            | Op::Prefetch => self.memory_instruction(value),
            Op::Splat
            | Op::Build
            | Op::Extract(_)
            | Op::Insert(_)
            | Op::Shuffle(_)
            | Op::Permute
            | Op::PickBytes
            | Op::MaskBits
            | Op::Recast => {
                self.lane_instruction(value);
            }
            Op::Call(callee) => {
                let index =
                    self.callees.iter().position(|name| *name == self.function.symbols[callee]);
                self.call(
                    Kind::Call(index.expect("callees are emitted too")),
                    value,
                    None,
                    &inst.args,
                );
            }
            Op::Service(_) => {
                self.call(Kind::CallAddress, value, Some(inst.args[0]), &inst.args[1..])
            }
            Op::Cast(op) | Op::Convert(op) => self.conversion(op, value),
            _ if class(inst.ty) == GENERAL => self.integer_instruction(value),
            _ => self.float_instruction(value),
        }
    }

    fn call(&mut self, kind: Kind, result: Value, target: Option<Value>, args: &[Value]) {
        let placed = args.iter().copied().zip(ARGUMENTS).chain(target.map(|target| (target, RAX)));
        let mut args: Vec<Arg> =
            placed.map(|(arg, at)| Arg::ImplicitRead(self.register(arg), at)).collect();
        args.push(Arg::ImplicitWrite(VReg::new(result.index(), GENERAL), RAX));
        self.emit_kind(kind, &args);
    }

    pub fn emit_kind(&mut self, kind: Kind, args: &[Arg]) {
        self.selected.push((kind, SmallVec::from(args)));
    }

    pub fn emit(&mut self, code: Code, args: &[Arg]) {
        self.emit_kind(Kind::Plain(code), args);
    }

    pub fn temporary(&mut self, class: RegClass) -> VReg {
        self.listing.temporary(class)
    }

    /// Emits an instruction that writes a new vector register of `size` bytes.
    pub fn compute(&mut self, code: Code, size: u32, sources: &[Arg]) -> VReg {
        let result = self.temporary(VECTOR);
        self.compute_into(result, code, size, sources);
        result
    }

    pub fn compute_into(&mut self, result: VReg, code: Code, size: u32, sources: &[Arg]) {
        let args = std::iter::once(Arg::Write(result, size)).chain(sources.iter().copied());
        self.selected.push((Kind::Plain(code), args.collect()));
    }

    pub fn own_register(&self, value: Value) -> VReg {
        VReg::new(value.index(), class(self.function[value].ty))
    }

    /// Constants are made again for each use, so that they hold no register in between.
    pub fn register(&mut self, value: Value) -> VReg {
        let value = self.resolve(value);
        let inst = &self.function[value];
        if inst.op == Op::Undef || inst.op == Op::Const(0) && class(inst.ty) == VECTOR {
            let zero = self.temporary(class(inst.ty));
            self.emit_kind(Kind::Zero, &[Arg::Write(zero, size(inst.ty).min(16))]);
            return zero;
        }
        if let Some(bits) = self.function.bits(value).filter(|_| class(inst.ty) == GENERAL) {
            return self.integer_constant(bits);
        }
        if let Some(constant) = self.pooled(value) {
            return self.compute(Code::VEX_Vmovups_ymm_ymmm256, 32, &[constant]);
        }
        self.usage[value].is_needed = true;
        self.own_register(value)
    }

    pub fn read(&mut self, value: Value) -> Arg {
        Arg::Read(self.register(value), size(self.function[value].ty))
    }

    /// A register or memory operand that reads no more bytes than the value has.
    pub fn source(&mut self, value: Value) -> Arg {
        let in_memory = self.pooled(self.resolve(value)).or_else(|| self.folded_load(value));
        // Asked for anywhere, a fresh value may be spilled at once, which lengthens its chain.
        let is_fresh = self.current.is_some_and(|current| {
            let made = self.resolve(value);
            self.homes[made] == self.homes[current]
                && self.usage[current].defined.abs_diff(self.usage[made].defined) <= FRESH_FOR
        });
        let form = if is_fresh { Arg::Read } else { Arg::ReadAnywhere };
        in_memory.unwrap_or_else(|| form(self.register(value), size(self.function[value].ty)))
    }

    /// `source` would give a memory operand, or one that the allocator is likely to spill.
    pub fn prefers_memory(&self, value: Value) -> u8 {
        match self.constant_bytes(value) {
            Some(_) => 2,
            None if self.can_fold_load(value) => 2,
            None => (!self.dies_here(value)).into(),
        }
    }

    fn constant_bytes(&self, value: Value) -> Option<[u8; 32]> {
        let ty = self.function[value].ty;
        let mut bytes = [0; 32];
        if class(ty) == GENERAL {
            return None;
        }
        for (lane, chunk) in (0..).zip(bytes.chunks_mut(ty.scalar.bytes() as usize)) {
            chunk.copy_from_slice(
                &self.function.lane_bits(value, lane % ty.lanes)?.to_le_bytes()[..chunk.len()],
            );
        }
        Some(bytes)
    }

    pub fn pooled(&mut self, value: Value) -> Option<Arg> {
        Some(Arg::Memory(self.pool.add(self.constant_bytes(value)?)))
    }

    pub fn slot_offset(&mut self, slot: Slot) -> i32 {
        *self.slots[slot].get_or_insert_with(|| {
            let data = self.function.slots[slot];
            self.listing.reserve(data.size as u32, data.align)
        })
    }
}
