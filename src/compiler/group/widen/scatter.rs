//! Accesses whose lanes lie anywhere: gathers and scatters.

use super::Widener;
use super::access::{Task, plain};
use super::pattern::Pattern;
use crate::compiler::group::frame::LOCAL_GAP;
use crate::compiler::group::item::Input;
use crate::compiler::ir::{
    Args, Binary, Builder, Cast, Compare, Op, Scalar, Space, Stored, Type, Unary, Value,
};
use crate::compiler::target::Vectors;

/// Each lane's address is `base + indices * scale`.
#[derive(Clone, Copy)]
pub struct Scattered {
    pub base: Value,
    pub indices: Value,
    pub scale: u8,
    /// The base is the start of an object, or of the arena's margin, so any lane may load from there.
    pub starts_object: bool,
}

impl Scattered {
    pub fn address(self, b: &mut Builder, index: Value) -> Value {
        let index = b.cast(Cast::IndexExt, index, Scalar::I64);
        b.element(self.base, index, self.scale.into())
    }
}

impl Widener<'_> {
    /// Looks for a uniform base and 32-bit indices, which are cheaper than a vector of pointers.
    pub(super) fn scattered(&mut self, pointer: Value, part: usize) -> Scattered {
        let from = self.from;
        let (moving, displacement) = from.split_offset(pointer);
        let Some([base, bytes]) = from
            .operands(moving, Op::PtrAdd)
            .filter(|&[base, _]| self.shapes[base].is_same_in_lanes())
        else {
            let base = self.b.int(Type::I64, displacement);
            return Scattered {
                base,
                indices: self.vector(moving, part),
                scale: 1,
                starts_object: false,
            };
        };
        let scaled = from.with_constant(bytes, Binary::Shl).filter(|&(_, count)| count <= 3);
        let (index, count) = scaled.unwrap_or((bytes, 0));
        let is_extended = matches!(from[index].op, Op::Cast(Cast::SExt | Cast::IndexExt));
        let indices = self.vector(if is_extended { from[index].args[0] } else { index }, part);
        let is_object =
            self.objects.param(base) == Some(base) || matches!(from[base].op, Op::Address(_));
        let base = self.base(base, part);
        Scattered {
            base: self.b.offset(base, displacement),
            indices,
            scale: 1 << count,
            starts_object: is_object && displacement == 0,
        }
    }

    /// The code here rarely runs, and is to be kept small.
    pub(super) fn is_sparing(&self) -> bool {
        self.habits.is_frugal && self.b.function[self.b.block()].cold
    }

    /// Like `anywhere`, but may first check whether the lanes lie side by side or, for a load, in one
    /// place. They often do behind an array of indices, or a stride that is an argument.
    pub(super) fn hopefully(&mut self, task: Task, at: Scattered) -> Args {
        let (bundle, lanes) = (task.bundle, self.layout.lanes);
        let suits = !self.b.function[self.b.block()].cold
            && !bundle.access.volatile
            && self.b.ty(at.indices).scalar == Scalar::I32
            && bundle.bytes() % i64::from(at.scale) == 0;
        self.scratch.has_unknown_order |= suits;
        if !suits || !self.habits.hopes_for_runs {
            return self.anywhere(task, at);
        }
        let first = self.b.extract(at.indices, 0);
        let (start, firsts) = (at.address(self.b, first), self.b.splat(first, lanes));
        let distances = self.b.binary(Binary::Sub, at.indices, firsts);
        let follows = |this: &mut Self, stride: i64| {
            let expected = this.indices(&Pattern::even(start, stride / i64::from(at.scale), lanes));
            let agrees = this.b.compare(Compare::Eq, distances, expected);
            let agrees = this.b.binary(Binary::And, agrees, task.mask);
            this.all(agrees)
        };
        let is_run = follows(self, bundle.bytes());
        self.if_else(is_run, |this, is_run| {
            if is_run {
                return this.in_full(task, &Pattern::even(start, bundle.bytes(), lanes));
            }
            let is_alike =
                if task.stored.is_empty() { follows(this, 0) } else { this.b.boolean(false) };
            this.if_else(is_alike, |this, is_alike| match is_alike {
                true => this
                    .spaced(Task { may_be_idle: false, ..task }, &Pattern::even(start, 0, lanes)),
                false => this.anywhere(task, at),
            })
        })
    }

    pub(super) fn anywhere(&mut self, task: Task, at: Scattered) -> Args {
        let (bundle, ty, is_load) = (task.bundle, self.vector_type(task), task.stored.is_empty());
        let (is_full, is_sparing) = (self.is_full(task.mask), self.is_sparing());
        let has_gather = self.habits.vectors == Vectors::Avx2
            && bundle.access.stored == Stored::Whole
            && !bundle.access.volatile;
        if is_load && has_gather && (bundle.count == 1 || is_sparing) {
            self.scratch.has_gathered |= !self.b.function[self.b.block()].cold;
            if self.habits.gathers || is_sparing {
                let gather = |element: i64| {
                    let base =
                        self.b.offset(at.base, bundle.offset + element * bundle.element_bytes());
                    self.b.emit(
                        Op::Gather(bundle.access, at.scale),
                        ty,
                        &[base, at.indices, task.mask],
                    )
                };
                return (0..bundle.count.into()).map(gather).collect();
            }
        }
        // Idle lanes load from the start of the object, and store to the unused bytes before it.
        let is_arena = at.base == self.base(Input::Arena.of(self.from), 0);
        let has_gap = bundle.access.space == Space::Local && !is_arena;
        let haven = -bundle.offset - if has_gap { LOCAL_GAP as i64 } else { 0 };
        let has_haven = at.starts_object
            && (is_load || is_arena || has_gap)
            && haven % i64::from(at.scale) == 0
            && haven.abs() < 1 << 30;
        if is_sparing || bundle.access.volatile || !(is_full || is_load || has_haven) {
            let operands: Args =
                std::iter::once(at.indices).chain(task.stored.iter().copied()).collect();
            let results = vec![bundle.element; if is_load { bundle.count.into() } else { 0 }];
            return self.each_lane(task.mask, &operands, &results, &mut |b, operands| {
                let address = at.address(b, operands[0]);
                plain(b, bundle, address, bundle.element, &operands[1..])
            });
        }
        self.unless_idle(
            Task { may_be_idle: task.may_be_idle && !has_haven, ..task },
            ty.lanes,
            |this| {
                let haven = match has_haven || is_full {
                    true => this.b.int(this.b.ty(at.indices), haven / i64::from(at.scale)),
                    false => this.first_active(task.mask, at.indices),
                };
                let indices = this.b.select(task.mask, at.indices, haven);
                let spilled = this.scratch.spill(this.b, 0, indices);
                this.transposed(task, 1, &mut |b, lane| {
                    let lane = b.int(Type::I32, lane.into());
                    let index = spilled.lane(b, lane);
                    let address = at.address(b, index);
                    b.offset(address, bundle.offset)
                })
            },
        )
    }

    /// The first lane that is on, in every lane.
    fn first_active(&mut self, mask: Value, vector: Value) -> Value {
        let bits = self.mask_bits(mask);
        let lane = self.b.unary(Unary::Ctz, bits);
        let first = self.scratch.spill(self.b, 0, vector).lane(self.b, lane);
        self.b.splat(first, self.layout.lanes)
    }
}
