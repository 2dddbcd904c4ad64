//! Widens loads and stores, by the shape of their address and by whether any lane is idle.

use super::Widener;
use super::bundle::Bundle;
use super::scatter::Scattered;
use super::transpose::Transposer;
use crate::compiler::group::item::Input;
use crate::compiler::group::storage::MARGIN;
use crate::compiler::ir::{
    Access, Args, Binary, Builder, Cast, Compare, Op, Space, Stored, Type, Value,
};
use crate::compiler::target::Vectors;
use smallvec::smallvec;

/// One part's share of an access.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub bundle: &'a Bundle,
    pub mask: Value,
    /// The mask may have no lane on.
    pub may_be_idle: bool,
    /// The elements to store; none for a load.
    pub stored: &'a [Value],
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

    pub(super) fn is_full(&self, mask: Value) -> bool {
        self.b.function.bits(mask) == Some(1)
    }

    pub(super) fn vector_type(&self, task: Task) -> Type {
        task.bundle.element.with_lanes(self.layout.lanes)
    }

    /// Runs `access`, whose results have `lanes` lanes, only if some lane is on.
    pub(super) fn unless_idle(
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

    /// The access is to the arena, which is mapped around it and which no other thread is using.
    pub(super) fn is_in_arena(&self, task: Task) -> bool {
        match task.bundle.access.space {
            _ if task.bundle.access.volatile => false,
            Space::Local => task.stored.is_empty() || !self.habits.has_async_copies,
            _ => self.objects.param(task.bundle.pointer) == Some(Input::Arena.of(self.from)),
        }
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
        let is_near = stride.unsigned_abs() * u64::from(self.layout.width()) < MARGIN;
        if !self.is_full(task.mask)
            && self.is_in_arena(task)
            && is_near
            && (is_load || stride.abs() == bundle.bytes())
        {
            // Idle lanes load whatever is there, and store it back.
            let is_one_run = self.layout.down == 1 && self.shapes.is_one_run(bundle.pointer);
            return self.unless_idle(
                Task { may_be_idle: task.may_be_idle && !is_one_run, ..task },
                lanes,
                |this| {
                    let old = this.in_full(Task { stored: &[], ..task }, base, stride);
                    let merge = |(&new, &old): (&Value, &Value)| this.b.select(task.mask, new, old);
                    let merged: Args = task.stored.iter().zip(&old).map(merge).collect();
                    if is_load {
                        old
                    } else {
                        this.in_full(Task { stored: &merged, ..task }, base, stride)
                    }
                },
            );
        }
        let start = self.b.offset(base, bundle.offset);
        let has_masked_form = self.habits.vectors == Vectors::Avx2
            && bundle.access.stored == Stored::Whole
            && bundle.count == 1
            && stride == bundle.bytes();
        if has_masked_form && is_load && !self.is_full(task.mask) {
            return smallvec![self.b.emit(Op::Load(bundle.access), ty, &[start, task.mask])];
        }
        let all = self.all(task.mask);
        self.if_else(all, |this, all| match all {
            true => this.in_full(task, base, stride),
            false if has_masked_form => this.unless_idle(task, lanes, |this| {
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
                this.anywhere(task, Scattered { base, indices, scale: 1, starts_object: false })
            }
        })
    }

    fn contiguous(&mut self, task: Task, base: Value) -> Args {
        let (bundle, ty) = (task.bundle, self.vector_type(task));
        let streams = self.habits.streams && bundle.access.space == Space::Global;
        if !streams || task.stored.is_empty() || bundle.access.bytes(ty) < 32 {
            return self.plain(task, base, ty);
        }
        let start = self.b.offset(base, bundle.offset);
        let misalignment = self.b.binary_with(Binary::And, start, 31);
        let is_aligned = self.b.compare_with(Compare::Eq, misalignment, 0);
        self.if_else(is_aligned, |this, streaming| {
            this.b.store(Access { streaming, ..bundle.access }, start, task.stored[0]);
            Args::new()
        })
    }

    fn in_full(&mut self, task: Task, base: Value, stride: i64) -> Args {
        let (bundle, lanes, ty) = (task.bundle, self.layout.lanes, self.vector_type(task));
        let (size, start) = (bundle.bytes(), self.b.offset(base, bundle.offset));
        if bundle.count == 1 && stride == size {
            return self.contiguous(task, base);
        }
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

    pub(super) fn transposed(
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
}

pub fn plain(b: &mut Builder, bundle: &Bundle, address: Value, ty: Type, stored: &[Value]) -> Args {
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
