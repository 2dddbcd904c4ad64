//! Widens loads and stores, by the shape of their address and by whether any lane is idle.

use super::Widener;
use super::bundle::Bundle;
use super::transpose::Transposer;
use crate::compiler::group::item::Input;
use crate::compiler::ir::{
    Access, Args, Binary, Builder, Cast, Op, Scalar, Space, Stored, Type, Unary, Value,
};
use crate::compiler::target::Vectors;
use smallvec::smallvec;

/// Each lane's address is `base + indices * scale`.
#[derive(Clone, Copy)]
pub struct Scattered {
    pub base: Value,
    pub indices: Value,
    pub scale: u8,
}

impl Scattered {
    pub fn address(self, b: &mut Builder, index: Value) -> Value {
        let index = b.cast(Cast::IndexExt, index, Scalar::I64);
        b.element(self.base, index, self.scale.into())
    }
}

/// One part's share of an access.
#[derive(Clone, Copy)]
struct Task<'a> {
    bundle: &'a Bundle,
    mask: Value,
    /// The mask may have no lane on.
    may_be_idle: bool,
    /// The elements to store; none for a load.
    stored: &'a [Value],
}

impl Widener<'_> {
    pub(super) fn access(&mut self, bundle: &Bundle) {
        let first = bundle.members[0].0;
        let depends =
            bundle.members.iter().fold(0, |all, &(member, _)| all | self.shapes[member].depends);
        let is_load = !self.from[first].ty.is_void();
        let parts = self.distinct_parts(depends);
        let is_scalar =
            bundle.members.iter().all(|&(member, _)| self.shapes[member].is_same_in_lanes());
        let mut results = vec![Args::new(); self.layout.parts()];
        for &part in &parts {
            let mask = self.mask(depends, part);
            let stored =
                if is_load { Args::new() } else { self.elements_to_store(bundle, part, is_scalar) };
            let task = Task { bundle, mask, may_be_idle: parts.len() > 1, stored: &stored };
            results[part] = match self.shapes[bundle.pointer].stride {
                _ if is_scalar => {
                    let address = self.base(bundle.pointer, part);
                    self.unless_idle(task, 1, |this| this.plain(task, address, bundle.element))
                }
                Some(stride) if !bundle.access.volatile || stride != 0 => {
                    let (base, follows) = self.strided(bundle.pointer, part);
                    self.if_else(follows, |this, follows| {
                        if follows {
                            return this.evenly_spaced(task, base, stride);
                        }
                        this.b.mark_cold();
                        let addresses = this.scattered(bundle.pointer, part);
                        this.anywhere(task, addresses)
                    })
                }
                _ => {
                    let addresses = self.scattered(bundle.pointer, part);
                    self.anywhere(task, addresses)
                }
            };
        }
        for &(member, offset) in bundle.members.iter().filter(|_| is_load) {
            self.define(member, |this, part| this.member(bundle, member, offset, &results[part]));
        }
    }

    fn elements_to_store(&mut self, bundle: &Bundle, part: usize, is_scalar: bool) -> Args {
        let mut elements = Args::new();
        for &(member, offset) in &bundle.members {
            let source = self.from[member].args[1];
            let mut piece =
                if is_scalar { self.base(source, part) } else { self.vector(source, part) };
            let bytes = self.from.place(member).expect("it is a store").bytes();
            if i64::from(bytes) < bundle.element_bytes() {
                piece = self.b.binary_with(Binary::And, piece, (1 << (8 * bytes)) - 1);
                piece = self.b.binary_with(Binary::Shl, piece, (offset % 4 * 8).into());
                if offset % 4 != 0
                    && let Some(lower) = elements.pop()
                {
                    piece = self.b.binary(Binary::Or, lower, piece);
                }
            }
            elements.push(self.b.cast(Cast::Bits, piece, bundle.element.scalar));
        }
        elements
    }

    fn member(&mut self, bundle: &Bundle, member: Value, offset: u32, elements: &[Value]) -> Value {
        let place = self.from.place(member).expect("it is a load");
        let element = elements[(i64::from(offset) / bundle.element_bytes()) as usize];
        let element = self.b.cast(Cast::Bits, element, place.ty.scalar);
        if place.access.stored == bundle.access.stored {
            return element;
        }
        let lowered = self.b.binary_with(Binary::ShrU, element, (offset % 4 * 8).into());
        self.b.wrap(lowered, place.access.stored)
    }

    fn is_full(&self, mask: Value) -> bool {
        self.b.function.bits(mask) == Some(1)
    }

    fn vector_type(&self, task: Task) -> Type {
        task.bundle.element.with_lanes(self.layout.lanes)
    }

    /// Runs `access`, whose results have `lanes` lanes, only if some lane is on.
    fn unless_idle(
        &mut self,
        task: Task,
        lanes: u8,
        mut access: impl FnMut(&mut Self) -> Args,
    ) -> Args {
        let any = if task.may_be_idle { self.any(task.mask) } else { self.b.boolean(true) };
        let ty = task.bundle.element.with_lanes(lanes.max(task.bundle.element.lanes));
        self.if_else(any, |this, any| match any {
            true => access(this),
            false => (0..task.bundle.count)
                .filter(|_| task.stored.is_empty())
                .map(|_| this.b.undef(ty))
                .collect(),
        })
    }

    /// Loads or stores one `ty` for each element.
    fn plain(&mut self, task: Task, address: Value, ty: Type) -> Args {
        plain(self.b, task.bundle, address, ty, task.stored)
    }

    fn evenly_spaced(&mut self, task: Task, base: Value, stride: i64) -> Args {
        let (bundle, lanes, ty) = (task.bundle, self.layout.lanes, self.vector_type(task));
        let is_load = task.stored.is_empty();
        if stride == 0 && is_load {
            return self.unless_idle(task, lanes, |this| {
                this.plain(task, base, bundle.element)
                    .iter()
                    .map(|&one| this.b.splat(one, lanes))
                    .collect()
            });
        }
        let start = self.b.offset(base, bundle.offset);
        let is_contiguous = bundle.count == 1 && stride == bundle.bytes();
        let has_masks = self.vectors == Vectors::Avx2 && bundle.access.stored == Stored::Whole;
        if is_contiguous && !self.is_full(task.mask) {
            if is_load && has_masks {
                return smallvec![self.b.emit(Op::Load(bundle.access), ty, &[start, task.mask])];
            }
            let is_in_arena =
                self.objects.param(bundle.pointer) == Some(Input::Arena.of(self.from));
            if bundle.access.space == Space::Private && is_in_arena {
                // No other thread can see the arena, so idle lanes may store what they load.
                return self.unless_idle(task, lanes, |this| {
                    let old = this.b.load(ty, bundle.access, start);
                    let Some(&new) = task.stored.first() else { return smallvec![old] };
                    let merged = this.b.select(task.mask, new, old);
                    this.plain(Task { stored: &[merged], ..task }, base, ty)
                });
            }
        }
        let all = self.all(task.mask);
        self.if_else(all, |this, all| match all {
            true if is_contiguous => this.contiguous(task, base),
            true => this.spaced_in_full(task, start, stride),
            false if is_contiguous && has_masks => this.unless_idle(task, lanes, |this| {
                this.b.emit(
                    Op::Store(bundle.access),
                    Type::VOID,
                    &[start, task.stored[0], task.mask],
                );
                Args::new()
            }),
            false => {
                let zero = this.b.int(Type::I32, 0);
                let indices = this.spread(zero, stride);
                this.anywhere(task, Scattered { base, indices, scale: 1 })
            }
        })
    }

    fn contiguous(&mut self, task: Task, base: Value) -> Args {
        let (bundle, ty) = (task.bundle, self.vector_type(task));
        let streams =
            self.stream && self.vectors == Vectors::Avx2 && bundle.access.space == Space::Global;
        if !streams || task.stored.is_empty() || bundle.access.bytes(ty) < 32 {
            return self.plain(task, base, ty);
        }
        let start = self.b.offset(base, bundle.offset);
        let misalignment = self.b.binary_with(Binary::And, start, 31);
        let is_aligned = self.b.compare_with(crate::compiler::ir::Compare::Eq, misalignment, 0);
        self.if_else(is_aligned, |this, streaming| {
            this.b.store(Access { streaming, ..bundle.access }, start, task.stored[0]);
            Args::new()
        })
    }

    fn spaced_in_full(&mut self, task: Task, start: Value, stride: i64) -> Args {
        let (bundle, lanes, ty) = (task.bundle, self.layout.lanes, self.vector_type(task));
        let size = bundle.bytes();
        if bundle.count == 1 && stride == -size {
            let reversed: Vec<u8> = (0..lanes).rev().collect();
            let lowest = self.b.offset(start, stride * i64::from(lanes - 1) - bundle.offset);
            let flip = |b: &mut Builder, vectors: &[Value]| -> Args {
                vectors.iter().map(|&vector| b.shuffle(vector, vector, &reversed)).collect()
            };
            let stored = flip(self.b, task.stored);
            let loaded = self.plain(Task { stored: &stored, ..task }, lowest, ty);
            return flip(self.b, &loaded);
        }
        if bundle.count == 1 && stride == 2 * size && task.stored.is_empty() {
            // The second load starts early, so as to end with the last lane's element.
            let later = self.b.offset(start, size * i64::from(lanes - 1));
            let [low, high] = [start, later].map(|address| self.b.load(ty, bundle.access, address));
            let picks: Vec<u8> =
                (0..lanes).map(|lane| 2 * lane + u8::from(lane >= lanes / 2)).collect();
            return smallvec![self.b.shuffle(low, high, &picks)];
        }
        self.transposed(task, stride == size, &mut |b, lane| {
            b.offset(start, stride * i64::from(lane))
        })
    }

    fn transposed(
        &mut self,
        task: Task,
        is_dense: bool,
        addresses: super::transpose::Addresses,
    ) -> Args {
        let transposer = Transposer { bundle: task.bundle, lanes: self.layout.lanes, is_dense };
        if task.stored.is_empty() {
            return transposer.load(self.b, addresses);
        }
        transposer.store(self.b, addresses, task.stored);
        Args::new()
    }

    /// Looks for a uniform base and 32-bit indices, which are cheaper than a vector of pointers.
    pub(super) fn scattered(&mut self, pointer: Value, part: usize) -> Scattered {
        let from = self.from;
        let (pointer, displacement) = from.split_offset(pointer);
        let (base, indices, scale) = match from.operands(pointer, Op::PtrAdd) {
            Some([base, bytes]) if self.shapes[base].is_same_in_lanes() => {
                let scaled =
                    from.with_constant(bytes, Binary::Shl).filter(|&(_, count)| count <= 3);
                let (index, count) = scaled.unwrap_or((bytes, 0));
                let is_extended = matches!(from[index].op, Op::Cast(Cast::SExt | Cast::IndexExt));
                (
                    self.base(base, part),
                    if is_extended { from[index].args[0] } else { index },
                    1 << count,
                )
            }
            _ => (self.b.int(Type::I64, 0), pointer, 1),
        };
        Scattered {
            base: self.b.offset(base, displacement),
            indices: self.vector(indices, part),
            scale,
        }
    }

    fn anywhere(&mut self, task: Task, mut at: Scattered) -> Args {
        let (bundle, ty) = (task.bundle, self.vector_type(task));
        let is_cold = self.b.function[self.b.block()].cold;
        let is_full = self.is_full(task.mask);
        let has_gather = self.vectors == Vectors::Avx2 && bundle.access.stored == Stored::Whole;
        if task.stored.is_empty()
            && has_gather
            && (bundle.count == 1 || is_cold)
            && !bundle.access.volatile
        {
            let gather = |element: i64| {
                let base = self.b.offset(at.base, bundle.offset + element * bundle.element_bytes());
                self.b.emit(Op::Gather(bundle.access, at.scale), ty, &[base, at.indices, task.mask])
            };
            return (0..bundle.count.into()).map(gather).collect();
        }
        if is_cold || bundle.access.volatile || (!is_full && !task.stored.is_empty()) {
            let operands: Args =
                std::iter::once(at.indices).chain(task.stored.iter().copied()).collect();
            let results =
                vec![bundle.element; if task.stored.is_empty() { bundle.count.into() } else { 0 }];
            return self.each_lane(task.mask, &operands, &results, &mut |b, operands| {
                let address = at.address(b, operands[0]);
                plain(b, bundle, address, bundle.element, &operands[1..])
            });
        }
        self.unless_idle(task, ty.lanes, |this| {
            if !is_full {
                // Idle lanes borrow the index of one that is on.
                let bits = this.mask_bits(task.mask);
                let lane = this.b.unary(Unary::Ctz, bits);
                let spilled = this.scratch.spill(this.b, 0, at.indices);
                let safe = spilled.lane(this.b, lane);
                let safe = this.b.splat(safe, ty.lanes);
                at.indices = this.b.select(task.mask, at.indices, safe);
            }
            let spilled = this.scratch.spill(this.b, 0, at.indices);
            this.transposed(task, false, &mut |b, lane| {
                let lane = b.int(Type::I32, lane.into());
                let index = spilled.lane(b, lane);
                let address = at.address(b, index);
                b.offset(address, bundle.offset)
            })
        })
    }
}

fn plain(b: &mut Builder, bundle: &Bundle, address: Value, ty: Type, stored: &[Value]) -> Args {
    let mut loaded = Args::new();
    for element in 0..bundle.count {
        let address =
            b.offset(address, bundle.offset + i64::from(element) * bundle.element_bytes());
        match stored.get(usize::from(element)) {
            Some(&value) => b.store(bundle.access, address, value),
            None => loaded.push(b.load(ty, bundle.access, address)),
        }
    }
    loaded
}
