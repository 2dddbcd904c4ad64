//! Writes the packed form of one run of stores, and of what leads to them.
//!
//! A packed lane holds the low bits of its value. Operations that look at the high bits are packed
//! only if the facts show that there are none.

use super::{Members, Survey};
use crate::compiler::ir::{Access, Args, Binary, Compare, Facts, Function, Op, Packed, Scalar};
use crate::compiler::ir::{Stored, Type, Value};
use Binary::*;
use rustc_hash::{FxHashMap, FxHashSet};

const DEEPEST: u32 = 200;
const WORDS: Type = Type::new(Scalar::I32, 8);
/// A narrow store from 32-bit lanes is three shuffles and the store.
const NARROW_STORE_COST: i64 = 4;

pub struct Tree<'a> {
    function: &'a mut Function,
    survey: &'a Survey,
    bits: u32,
    /// The register that holds all the lanes.
    ty: Type,
    /// Only the stores are packed otherwise.
    is_deep: bool,
    depth: u32,
    /// The old instruction after which new ones now go.
    anchor: Value,
    packed: FxHashMap<Members, Option<Value>>,
    /// Users come after what they use.
    replaced: Vec<Value>,
    /// Each new instruction, after its anchor.
    pub made: Vec<(Value, Value)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Range {
    Unsigned,
    Signed,
}

impl<'a> Tree<'a> {
    pub(super) fn new(
        function: &'a mut Function,
        survey: &'a Survey,
        bits: u32,
        lanes: u32,
        is_deep: bool,
    ) -> Self {
        let (ty, anchor) = (WORDS.with_lanes((bits * lanes / 32) as u8), function.params()[0]);
        let (packed, replaced, made) = Default::default();
        Self { function, survey, bits, ty, is_deep, depth: 0, anchor, packed, replaced, made }
    }

    pub fn store(&mut self, stores: &[Value]) {
        self.anchor = stores[stores.len() - 1];
        let place = self.function.place(stores[0]).expect("it is a store");
        let values = self.column(stores, 1);
        let mut all = self.value(&values);
        if 8 * place.access.stored.lane_bytes(place.ty) < self.bits {
            if !self.facts(&values).within(0, 0xff) {
                all = self.with_constant(And, all, 0xff);
            }
            let doubled = self.add(Op::Packed(Packed::Narrow, 8), self.ty, &[all, all]);
            all = self.pick(doubled, &[0, 1, 4, 5]);
        }
        self.add(Op::Store(whole(place.access)), Type::VOID, &[place.pointer, all]);
        self.replaced.extend(stores);
    }

    /// The instructions that are no longer needed, less the new ones.
    pub fn saving(&self) -> i64 {
        let mut lost_uses = FxHashMap::<Value, u32>::default();
        let mut saving = 0;
        for &(_, new) in &self.made {
            saving -= i64::from(self.function[new].op != Op::Splat);
        }
        let still_read: FxHashSet<Value> =
            self.made.iter().flat_map(|it| self.function[it.1].args.clone()).collect();
        for &old in self.replaced.iter().rev() {
            let inst = &self.function[old];
            if lost_uses.get(&old).copied().unwrap_or(0) == self.survey.uses[old]
                && !still_read.contains(&old)
            {
                let ty = if inst.ty.is_void() { self.function[inst.args[1]].ty } else { inst.ty };
                saving +=
                    i64::from(ty.lanes / 8) * if inst.ty.is_void() { NARROW_STORE_COST } else { 1 };
                inst.args.iter().for_each(|&arg| *lost_uses.entry(arg).or_default() += 1);
            }
        }
        saving
    }

    fn add(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.add_value(op, ty, args, self.function[self.anchor].line);
        self.made.push((self.anchor, value));
        value
    }

    fn pick(&mut self, from: Value, words: &[u8]) -> Value {
        let picks = std::array::from_fn(|at| words.get(at).copied().unwrap_or(0));
        self.add(Op::Shuffle(picks), WORDS.with_lanes(words.len() as u8), &[from, from])
    }

    fn ones(&self) -> i64 {
        (1 << self.bits) - 1
    }

    /// What a lane is multiplied by to fill a word with it.
    fn repeater(&self) -> u64 {
        u64::from(u32::MAX) / self.ones() as u64
    }

    fn constant(&mut self, number: i64) -> Value {
        let bits = (number & self.ones()) as u64 * self.repeater();
        self.function.constant(self.ty, bits)
    }

    fn lanewise(&mut self, op: Packed, args: &[Value]) -> Value {
        let op = match op {
            Packed::Binary(bitwise @ (And | Or | Xor)) => Op::Binary(bitwise),
            op => Op::Packed(op, self.bits as u8),
        };
        self.add(op, self.ty, args)
    }

    fn with_constant(&mut self, op: Binary, x: Value, number: i64) -> Value {
        let constant = self.constant(number);
        self.lanewise(Packed::Binary(op), &[x, constant])
    }

    /// Bytes shift in pairs, and then lose their neighbours' bits.
    fn shifted(&mut self, op: Binary, x: Value, count: i64) -> Value {
        let moved = self.add(Op::Packed(Packed::Shift(op, count as u8), 16), self.ty, &[x]);
        match op {
            _ if self.bits == 16 => moved,
            Shl => self.with_constant(And, moved, 0xff << count),
            _ => self.with_constant(And, moved, 0xff >> count),
        }
    }

    fn column(&self, members: &[Value], at: usize) -> Members {
        members.iter().map(|&member| self.function[member].args[at]).collect()
    }

    fn facts(&self, members: &[Value]) -> Facts {
        members
            .iter()
            .map(|&it| self.function[it].facts)
            .reduce(Facts::either)
            .expect("there are members")
    }

    /// How the low bits of all the members' operands can be read to give their whole values.
    fn range(&self, members: &[Value], operands: usize) -> Option<Range> {
        let all: Members = (0..operands).flat_map(|at| self.column(members, at)).collect();
        let (facts, half) = (self.facts(&all), 1 << (self.bits - 1));
        let signed = facts.within(-half, half - 1).then_some(Range::Signed);
        facts.within(0, self.ones()).then_some(Range::Unsigned).or(signed)
    }

    fn shared_constant(&self, members: &[Value]) -> Option<i64> {
        let number = self.function.integer(members[0])?;
        members.iter().all(|&it| self.function.integer(it) == Some(number)).then_some(number)
    }

    /// Their one operation and the last of them.
    fn alike(&self, members: &[Value]) -> Option<(Op, Value)> {
        let op = self.function[members[0]].op;
        let suits = self.is_deep
            && self.depth < DEEPEST
            && members.iter().all(|&it| self.function[it].op == op);
        Some((op, self.survey.last_of(members).filter(|_| suits)?))
    }

    fn value(&mut self, members: &Members) -> Value {
        self.follow(members).unwrap_or_else(|| self.narrowed(members))
    }

    /// Packs the members by packing what they are made from.
    fn follow(&mut self, members: &Members) -> Option<Value> {
        if let Some(number) = self.shared_constant(members) {
            return Some(self.constant(number));
        }
        if let Some(&known) = self.packed.get(members) {
            return known;
        }
        let (op, last) = self.alike(members)?;
        let outer = std::mem::replace(&mut self.anchor, last);
        self.depth += 1;
        let result = self.operation(op, members);
        self.depth -= 1;
        self.anchor = outer;
        self.packed.insert(members.clone(), result);
        self.replaced.extend(members.iter().filter(|_| result.is_some()));
        result
    }

    fn operands<const N: usize>(&mut self, members: &[Value], first: usize) -> [Value; N] {
        std::array::from_fn(|at| self.value(&self.column(members, first + at)))
    }

    fn operation(&mut self, op: Op, members: &[Value]) -> Option<Value> {
        let first = self.function[members[0]].clone();
        match op {
            Op::Load(access) => self.load(access, members),
            Op::Splat
                if first.ty.scalar == Scalar::I32 && members.iter().all(|&it| it == members[0]) =>
            {
                let [mask, repeater] = [self.ones() as u64, self.repeater()]
                    .map(|it| self.function.constant(Type::I32, it));
                let low = self.add(Op::Binary(And), Type::I32, &[first.args[0], mask]);
                let word = self.add(Op::Binary(Mul), Type::I32, &[low, repeater]);
                Some(self.add(Op::Splat, self.ty, &[word]))
            }
            Op::Select
                if members
                    .iter()
                    .all(|&it| self.function[self.function[it].args[0]].ty.is_vector()) =>
            {
                let mask = self.follow(&self.column(members, 0))?;
                let [yes, no] = self.operands(members, 1);
                Some(self.lanewise(Packed::Blend, &[mask, yes, no]))
            }
            Op::Binary(op) if first.ty.scalar == Scalar::Bool => {
                let [x, y] = [0, 1].map(|at| self.follow(&self.column(members, at)));
                Some(self.lanewise(Packed::Binary(op), &[x?, y?]))
            }
            Op::Binary(op) => self.binary(op, members),
            Op::Compare(op)
                if self
                    .column(members, 0)
                    .iter()
                    .all(|&it| self.function[it].ty.scalar == Scalar::I32) =>
            {
                self.compare(op, members)
            }
            _ => None,
        }
    }

    fn load(&mut self, access: Access, members: &[Value]) -> Option<Value> {
        let bits = 8 * access.stored.lane_bytes(WORDS);
        if bits > self.bits || !self.survey.are_one_run(self.function, members) {
            return None;
        }
        let ty = if bits == self.bits { self.ty } else { WORDS.with_lanes(4) };
        let loaded = self.add(Op::Load(whole(access)), ty, &[self.function[members[0]].args[0]]);
        let widen = Packed::Widen { signed: access.stored.is_signed() };
        Some(if bits == self.bits { loaded } else { self.lanewise(widen, &[loaded]) })
    }

    fn binary(&mut self, op: Binary, members: &[Value]) -> Option<Value> {
        let constant = self.shared_constant(&self.column(members, 1));
        if let (Shl | ShrU | ShrS, Some(count)) = (op, constant) {
            let op = match (op, self.range(members, 1)) {
                _ if count >= self.bits.into() => return None,
                (Shl, _) => Shl,
                (_, Some(Range::Unsigned)) => ShrU,
                (ShrS, Some(Range::Signed)) if self.bits == 16 => ShrS,
                _ => return None,
            };
            let [x] = self.operands(members, 0);
            return Some(self.shifted(op, x, count));
        }
        let op = match (op, self.range(members, 2)) {
            (Add | Sub | And | Or | Xor, _) | (MinS | MaxS, Some(Range::Signed)) => op,
            (Mul, _) if self.bits == 16 => op,
            (MinS | MinU, Some(Range::Unsigned)) => MinU,
            (MaxS | MaxU, Some(Range::Unsigned)) => MaxU,
            (DivU, Some(Range::Unsigned)) if self.bits == 16 => {
                return self.quotient(members, constant?);
            }
            _ => return None,
        };
        let operands: [_; 2] = self.operands(members, 0);
        Some(self.lanewise(Packed::Binary(op), &operands))
    }

    /// By a rounded-up reciprocal, if its error cannot reach the quotient.
    fn quotient(&mut self, members: &[Value], divisor: i64) -> Option<Value> {
        let count = divisor.checked_ilog2()?;
        let scale = 1 << (16 + count);
        let reciprocal = (scale + divisor - 1) / divisor;
        let error = (reciprocal * divisor - scale) * self.facts(&self.column(members, 0)).high;
        (reciprocal <= self.ones() && error < scale).then_some(())?;
        let [x] = self.operands(members, 0);
        let high = self.with_constant(MulHiU, x, reciprocal);
        Some(self.shifted(ShrU, high, count.into()))
    }

    fn compare(&mut self, op: Compare, members: &[Value]) -> Option<Value> {
        use Compare::*;
        let range = self
            .range(members, 2)
            .filter(|&it| it == Range::Unsigned || !matches!(op, LtU | LeU))?;
        let [x, y] = self.operands(members, 0);
        let is_strict = matches!(op, LtS | LtU);
        let (holds, is_opposite) = match (op, range) {
            (Eq | Ne, _) => (self.lanewise(Packed::Equal, &[x, y]), op == Ne),
            (_, Range::Signed) => (
                self.lanewise(Packed::Greater, &if is_strict { [y, x] } else { [x, y] }),
                !is_strict,
            ),
            (_, Range::Unsigned) => {
                let least = self.lanewise(Packed::Binary(MinU), &[x, y]);
                (self.lanewise(Packed::Equal, &[least, if is_strict { y } else { x }]), is_strict)
            }
        };
        Some(if is_opposite { self.with_constant(Xor, holds, -1) } else { holds })
    }

    /// Packs the members as they are.
    fn narrowed(&mut self, members: &[Value]) -> Value {
        let mut parts = Args::new();
        for mut member in members.iter().copied() {
            let ty = self.function[member].ty;
            if !self.function[member].facts.within(0, self.ones()) {
                let mask = self.function.constant(ty, self.ones() as u64);
                member = self.add(Op::Binary(And), ty, &[member, mask]);
            }
            match ty.lanes {
                8 => parts.push(member),
                _ => parts.extend([0, 8].map(|first| {
                    self.pick(member, &[0, 1, 2, 3, 4, 5, 6, 7].map(|at| first + at))
                })),
            }
        }
        // Each segment is packed on its own, so one permutation at the end puts the words in order.
        let narrow = |pair: &[Value]| self.add(Op::Packed(Packed::Narrow, 16), WORDS, pair);
        let halves: Args = parts.chunks(2).map(narrow).collect();
        if self.bits == 16 {
            return self.pick(halves[0], &[0, 1, 4, 5, 2, 3, 6, 7]);
        }
        let bytes =
            self.add(Op::Packed(Packed::Narrow, 8), WORDS, &[halves[0], halves[halves.len() - 1]]);
        self.pick(bytes, &[0, 4, 1, 5, 2, 6, 3, 7][..self.ty.lanes.into()])
    }
}

fn whole(access: Access) -> Access {
    Access { packed: true, ..access.stored_as(Stored::Whole) }
}
