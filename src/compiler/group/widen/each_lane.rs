//! What has no vector form runs for one lane at a time: atomics, calls and scattered stores.

use super::Widener;
use super::collective::{prefixes, shifted};
use crate::compiler::group::explain::Remark;
use crate::compiler::group::shape::ALL_DIMENSIONS;
use crate::compiler::ir::{
    Access, Args, Atomic, Binary, Builder, Cast, Compare, Op, Scalar, Slot, Space,
};
use crate::compiler::ir::{Type, Unary, Value};

/// Volatile, so that no later pass turns the slot back into a value.
const SPILLED: Access = Access { volatile: true, ..Access::new(Space::Private) };
const WIDEST_VECTOR_BYTES: u64 = 64;

/// Stack space through which lanes are picked by a number known only at run time.
#[derive(Default)]
pub struct Scratch {
    slots: Vec<Slot>,
    /// Some load could have used either way of gathering.
    pub has_gathered: bool,
    /// Some access could have checked whether its lanes lie side by side.
    pub has_unknown_order: bool,
    /// With their lines, if they are wanted.
    pub remarks: Option<Vec<(u32, Remark)>>,
}

#[derive(Clone, Copy)]
pub struct Spilled {
    address: Value,
    element: Type,
}

impl Scratch {
    fn place(&mut self, b: &mut Builder, index: usize, element: Type) -> Spilled {
        while self.slots.len() <= index {
            self.slots.push(b.add_slot(WIDEST_VECTOR_BYTES, 32));
        }
        Spilled { address: b.slot_address(self.slots[index]), element }
    }

    pub fn spill(&mut self, b: &mut Builder, index: usize, vector: Value) -> Spilled {
        let spilled = self.place(b, index, b.ty(vector).element());
        b.store(SPILLED, spilled.address, vector);
        spilled
    }
}

impl Spilled {
    fn address_of(self, b: &mut Builder, lane: Value) -> Value {
        let lane = b.cast(Cast::ZExt, lane, Scalar::I64);
        b.element(self.address, lane, self.element.bytes().into())
    }

    pub fn lane(self, b: &mut Builder, lane: Value) -> Value {
        let address = self.address_of(b, lane);
        b.load(self.element, Access::new(Space::Private), address)
    }
}

impl Widener<'_> {
    /// Runs `body` on the operands of each lane that is on, in order, and gives a vector of each of
    /// its results.
    pub(super) fn each_lane(
        &mut self,
        mask: Value,
        operands: &[Value],
        results: &[Type],
        body: &mut dyn FnMut(&mut Builder, &[Value]) -> Args,
    ) -> Args {
        let is_unrolled = self.is_full(mask) && !self.is_sparing();
        let (lanes, b) = (self.layout.lanes, &mut *self.b);
        if lanes == 1 {
            let idle = |b: &mut Builder| results.iter().map(|&ty| b.undef(ty)).collect();
            return b.if_else(
                mask,
                |b| body(b, operands).into_iter().take(results.len()).collect(),
                idle,
            );
        }
        let mut sources = Vec::new();
        for (index, &operand) in operands.iter().enumerate() {
            let is_same = !b.ty(operand).is_vector()
                || matches!(b.function[operand].op, Op::Splat | Op::Const(_));
            sources.push(if is_same {
                Err(b.extract(operand, 0))
            } else {
                Ok(self.scratch.spill(b, index, operand))
            });
        }
        let targets: Vec<Spilled> = (operands.len()..)
            .zip(results)
            .map(|(index, &ty)| self.scratch.place(b, index, ty))
            .collect();
        let mut visit = |b: &mut Builder, lane: Value| {
            let pick = |source: &Result<Spilled, Value>| {
                source.map_or_else(|same| same, |spilled| spilled.lane(b, lane))
            };
            let picked: Args = sources.iter().map(pick).collect();
            for (target, result) in targets.iter().zip(body(b, &picked)) {
                let address = target.address_of(b, lane);
                b.store(SPILLED, address, result);
            }
        };
        if is_unrolled {
            for lane in 0..lanes {
                let lane = b.int(Type::I32, lane.into());
                visit(b, lane);
            }
        } else {
            let bits = b.emit(Op::MaskBits, Type::I32, &[mask]);
            let any = b.compare_with(Compare::Ne, bits, 0);
            let step = |b: &mut Builder, left: &[Value]| {
                let lane = b.unary(Unary::Ctz, left[0]);
                visit(b, lane);
                let below = b.binary_with(Binary::Add, left[0], -1);
                let rest = b.binary(Binary::And, left[0], below);
                (b.compare_with(Compare::Ne, rest, 0), [rest].into())
            };
            b.if_else(any, |b| b.repeat(&[bits], step).drain(..0).collect(), |_| Args::new());
        }
        targets
            .iter()
            .map(|target| b.load(target.element.with_lanes(lanes), SPILLED, target.address))
            .collect()
    }

    pub(super) fn for_each_work_item(&mut self, value: Value) {
        let inst = &self.from[value];
        let op = self.b.import(self.from, inst.op);
        if let Op::Atomic(atomic, space) = op
            && let Some(combine) = atomic.binary()
            && self.shapes[inst.args[0]].is_same_in_lanes()
            && self.layout.lanes > 1
        {
            return self.combined_atomic(value, atomic, space, combine);
        }
        let results = if inst.ty.is_void() { &[][..] } else { &[inst.ty] };
        let is_atomic = matches!(op, Op::Atomic(..)) && self.layout.lanes > 1;
        self.define(value, |this, part| {
            let mask = this.mask(ALL_DIMENSIONS, part);
            let addresses = is_atomic.then(|| this.scattered(inst.args[0], part));
            let mut operands: Args = inst.args.iter().map(|&arg| this.vector(arg, part)).collect();
            addresses.iter().for_each(|at| operands[0] = at.indices);
            let is_wanted = this.is_used[value];
            let made = this.each_lane(
                mask,
                &operands,
                if is_wanted { results } else { &[] },
                &mut |b, operands| {
                    let mut operands: Args = operands.into();
                    addresses.iter().for_each(|at| operands[0] = at.address(b, operands[0]));
                    [b.emit(op, inst.ty, &operands)].into()
                },
            );
            made.first().copied().unwrap_or(mask)
        });
    }

    /// The lanes' operands for one address are combined, so that they take one atomic operation.
    fn combined_atomic(&mut self, value: Value, atomic: Atomic, space: Space, combine: Binary) {
        let [pointer, operand] =
            self.from.operands(value, Op::Atomic(atomic, space)).expect("it has two");
        let (ty, lanes) = (self.from[value].ty, self.layout.lanes);
        let gather = if combine == Binary::Sub { Binary::Add } else { combine };
        let neutral = match gather {
            Binary::And | Binary::MinU => u64::MAX,
            Binary::MinS => ty.scalar.sign_bit() - 1,
            Binary::MaxS => ty.scalar.sign_bit(),
            _ => 0,
        };
        let neutral = self.b.constant(ty.with_lanes(lanes), neutral);
        // Parts that share the address go together, unless each needs its own old values.
        let depends =
            if self.is_used[value] { ALL_DIMENSIONS } else { self.shapes[pointer].depends };
        let mut olds = Args::new();
        for leader in self.distinct_parts(depends) {
            let mut operands = neutral;
            for part in (0..self.layout.parts())
                .filter(|&part| self.stand_in(depends, part) == leader)
                .collect::<Vec<_>>()
            {
                let (mask, own) = (self.mask(ALL_DIMENSIONS, part), self.vector(operand, part));
                let own = self.b.select(mask, own, neutral);
                operands = self.b.binary(gather, operands, own);
            }
            let prefixes = prefixes(self.b, gather, operands, neutral);
            let (address, total) =
                (self.base(pointer, leader), self.b.extract(prefixes, lanes - 1));
            let mask = self.mask(depends, leader);
            let any = self.any(mask);
            let old = self.if_else(any, |this, any| match any {
                true => [this.b.emit(Op::Atomic(atomic, space), ty, &[address, total])].into(),
                false => [this.b.undef(ty)].into(),
            });
            let (old, before) =
                (self.b.splat(old[0], lanes), shifted(self.b, prefixes, neutral, 1));
            olds.push(self.b.binary(combine, old, before));
        }
        self.copies[value] = olds;
    }
}
