//! Loop work on widened code: strength reduction of addresses, prefetching along far strides, and
//! unrolling of short bodies.

use crate::compiler::ir::{Binary, Block, Cast, Cfg, Function, Loop, Op, Space, Type, Value};
use crate::compiler::opt::walk::{Term, Walk, Walks};
use crate::compiler::opt::{self, ssa};
use crate::compiler::target::CACHE_LINE;
use rustc_hash::{FxHashMap, FxHashSet};

const LARGEST_REPEATED_BODY: u32 = 80;

const ITERATIONS_AHEAD: i64 = 8;

pub fn tighten_loops(function: &mut Function) {
    opt::simplify(function);
    let cfg = Cfg::new(function);
    opt::place(function, &cfg);
    let homes = ssa::homes(function, &cfg);
    for of in cfg.loops.keys().filter(|&of| cfg.is_innermost(of)) {
        let [latch] = cfg.latches(of).collect::<Vec<_>>()[..] else { continue };
        let walks = Walks::new(function, &cfg, &homes, of);
        let mut found = Vec::new();
        for &block in cfg.blocks_of(of).iter().filter(|&&block| !function[block].cold) {
            for &value in &function[block].insts {
                let Some(place) = function.place(value) else { continue };
                let (pointer, displacement) = function.split_offset(place.pointer);
                // An index that is used in every iteration is in bounds in each, so it cannot wrap.
                let is_always_used = cfg.dominates(block, latch) && !place.is_masked;
                let walk = walks.of(pointer).filter(|walk| walk.is_exact || is_always_used);
                found.extend(walk.map(|walk| Access { value, block, pointer, displacement, walk }));
            }
        }
        Reducer { function, cfg: &cfg, of, latch, offsets: FxHashMap::default() }.reduce(&found);
    }
    opt::check("strength reduction", function);
    opt::simplify(function);
    opt::loops::repeat_short_bodies(function, LARGEST_REPEATED_BODY);
}

struct Access {
    value: Value,
    block: Block,
    pointer: Value,
    displacement: i64,
    walk: Walk,
}

/// What tells one pace from another.
type Pace = (i64, Vec<(Value, i64, Option<Value>)>);

struct Reducer<'a> {
    function: &'a mut Function,
    cfg: &'a Cfg,
    of: Loop,
    latch: Block,
    /// For each pace: the bytes moved so far, and in one iteration.
    offsets: FxHashMap<Pace, (Value, Value)>,
}

impl Reducer<'_> {
    fn reduce(&mut self, accesses: &[Access]) {
        let index_of = |access: &Access| self.function[access.pointer].args[1];
        let indices: FxHashSet<Value> = accesses.iter().map(index_of).collect();
        let is_plain = |term: &Term| term.factor == 1 && term.times.is_none();

        let is_simple = |access: &Access| {
            !access.walk.is_far(self.function) && access.walk.moving.iter().all(is_plain)
        };
        // One index that costs one addition is as cheap as it gets, and takes fewer registers.
        if indices.len() == 1 && accesses.iter().all(is_simple) {
            return;
        }
        let mut fetched = FxHashSet::default();
        for access in accesses {
            let is_far = access.walk.is_far(self.function);
            let (start, (offset, pace)) = (self.start(&access.walk), self.offset(&access.walk));
            let displacement = self.function.constant(Type::I64, access.displacement as u64);
            let mut made = vec![self.make(Op::PtrAdd, &[start, offset])];
            made.push(self.make(Op::PtrAdd, &[made[0], displacement]));
            self.function[access.value].args[0] = made[1];
            let place = self.function.place(access.value).expect("it is an access");
            let is_stream = place.access.space == Space::Global
                && place.ty.is_vector()
                && !self.function[access.value].ty.is_void();
            if is_far
                && is_stream
                && fetched
                    .insert((access.pointer, access.displacement.div_euclid(CACHE_LINE as i64)))
            {
                let ahead = self.scaled(pace, ITERATIONS_AHEAD);
                made.push(self.make(Op::PtrAdd, &[made[1], ahead]));
                made.push(self.function.add_value(Op::Prefetch, Type::VOID, &[made[2]], 0));
            }
            let insts = &mut self.function[access.block].insts;
            let at =
                insts.iter().position(|&value| value == access.value).expect("it is in its block");
            insts.splice(at..at, made);
        }
    }

    fn make(&mut self, op: Op, args: &[Value]) -> Value {
        let ty = if matches!(op, Op::Cast(_)) { Type::I64 } else { self.function[args[0]].ty };
        self.function.add_value(op, ty, args, 0)
    }

    fn before(&mut self, op: Op, args: &[Value]) -> Value {
        let value = self.make(op, args);
        self.function[self.cfg.before(self.of)].insts.push(value);
        value
    }

    fn scaled(&mut self, value: Value, factor: i64) -> Value {
        let factor = self.function.constant(self.function[value].ty, factor as u64);
        self.before(Op::Binary(Binary::Mul), &[value, factor])
    }

    /// The bytes for `constant` plus the terms, each with `pick` in place of its counter.
    fn bytes(
        &mut self,
        walk: &Walk,
        fixed: &[(Value, i64)],
        constant: i64,
        pick: fn(&Term) -> Value,
    ) -> Value {
        let mut sum = self.function.constant(Type::I32, constant as u64);
        let moving = walk.moving.iter().map(|term| (pick(term), term.factor, term.times));
        for (value, factor, times) in
            fixed.iter().map(|&(value, factor)| (value, factor, None)).chain(moving)
        {
            let product =
                times.map_or(value, |times| self.before(Op::Binary(Binary::Mul), &[value, times]));
            let term = self.scaled(product, factor);
            sum = self.before(Op::Binary(Binary::Add), &[sum, term]);
        }
        let wide = self.before(Op::Cast(Cast::SExt), &[sum]);
        self.scaled(wide, 1 << walk.shift)
    }

    fn start(&mut self, walk: &Walk) -> Value {
        let bytes =
            self.bytes(walk, &walk.fixed.terms, walk.fixed.constant, |term| term.counter.initial);
        self.before(Op::PtrAdd, &[walk.base, bytes])
    }

    fn offset(&mut self, walk: &Walk) -> (Value, Value) {
        let key = match walk.pace(self.function) {
            Some(bytes) => (bytes, Vec::new()),
            None => (
                walk.shift,
                walk.moving.iter().map(|term| (term.step, term.factor, term.times)).collect(),
            ),
        };
        if let Some(&known) = self.offsets.get(&key) {
            return known;
        }
        let pace = self.bytes(walk, &[], 0, |term| term.step);
        let zero = self.function.constant(Type::I64, 0);
        let header = self.cfg.loops[self.of].header;
        let offset = self.function.add_param(header, Type::I64);
        let next = self.make(Op::Binary(Binary::Add), &[offset, pace]);
        self.function[self.latch].insts.push(next);
        self.function.pass(self.cfg.before(self.of), header, zero);
        self.function.pass(self.latch, header, next);
        *self.offsets.entry(key).or_insert((offset, pace))
    }
}
