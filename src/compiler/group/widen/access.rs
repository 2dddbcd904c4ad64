//! Widens loads and stores, by the shape of their address and by whether any lane is idle.

use super::Widener;
use super::bundle::Bundle;
use super::pattern::Pattern;
use super::scatter::Scattered;
use super::transpose::{Addresses, Transposer};
use crate::compiler::group::item::Input;
use crate::compiler::group::spec::{SLACK, SMALLEST_PAGE};
use crate::compiler::group::storage::MARGIN;
use crate::compiler::ir::{
    Access, Args, Binary, Builder, Cast, Compare, Op, Space, Stored, Type, Value,
};
use crate::compiler::target::{CACHE_LINE, Vectors};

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
                _ if let Some(at) = self.uneven_pattern(bundle, part) => self.spaced(task, &at),
                Some(stride) if !bundle.access.volatile || stride != 0 => {
                    let (base, mut follows) = self.strided(bundle.pointer, part);
                    if bundle.is_ragged {
                        let all = self.all(mask);
                        follows = self.b.binary(Binary::And, follows, all);
                    }
                    self.prefetch_for_later_groups(task, part, base, stride);
                    let at = Pattern::even(base, stride, self.layout.lanes);
                    self.if_else(follows, |this, follows| match follows {
                        true if bundle.is_ragged => this.store_ragged(task, base),
                        true => this.spaced(task, &at),
                        false => {
                            this.b.mark_cold();
                            this.scatter(task, part)
                        }
                    })
                }
                _ => self.scatter(task, part),
            };
        }
        for &(member, offset) in bundle.members.iter().filter(|_| is_load) {
            self.define(member, |this, part| this.member(bundle, member, offset, &results[part]));
        }
    }

    fn prefetch_for_later_groups(&mut self, task: Task, part: usize, base: Value, stride: i64) {
        const LINE: i64 = CACHE_LINE as i64;
        let bundle = task.bundle;
        let bytes = stride * i64::from(self.layout.lanes);
        let starts_line = (part as i64 % i64::from(self.layout.across) * bytes) % LINE == 0;
        if let Some((items, ids)) = self.habits.prefetch
            && bundle.access.space == Space::Global
            && task.stored.is_empty()
            && stride == bundle.bytes()
            && starts_line
            && self.cfg.loops.is_empty()
            && ids & self.shapes[bundle.pointer].depends != 0
        {
            for line in (0..bytes).step_by(LINE as usize) {
                let ahead = self.b.offset(base, bundle.offset + stride * i64::from(items) + line);
                self.b.emit(Op::Prefetch, Type::VOID, &[ahead]);
            }
        }
    }

    pub(super) fn uneven_pattern(&mut self, bundle: &Bundle, part: usize) -> Option<Pattern> {
        let is_uneven = self.shapes[bundle.pointer].certain_stride().is_none();
        (is_uneven && !bundle.access.volatile && !bundle.is_ragged)
            .then(|| self.pattern(bundle.pointer, part))?
    }

    fn scatter(&mut self, task: Task, part: usize) -> Args {
        let addresses = self.scattered(task.bundle.pointer, part);
        if !task.bundle.is_ragged {
            return self.hopefully(task, addresses);
        }
        for &(member, _) in &task.bundle.members {
            let bundle = &Bundle::single(self.from, member);
            let stored = &self.elements_to_store(bundle, part, false);
            self.anywhere(Task { bundle, stored, ..task }, addresses);
        }
        Args::new()
    }

    /// Stores threes that lie side by side as fours, each of which the next partly covers.
    fn store_ragged(&mut self, task: Task, base: Value) -> Args {
        let (bundle, lanes) = (task.bundle, self.layout.lanes);
        let pieces: Args = match *task.stored {
            [words] => {
                let packed =
                    self.b.pick_bytes(words, |byte| Some(byte % 16 % 12 / 3 * 4 + byte % 16 % 3));
                let segment =
                    |first: u8| self.b.shuffle(packed, packed, &[0, 1, 2, 3].map(|at| first + at));
                (0..lanes).step_by(4).map(segment).collect()
            }
            _ => {
                let padded = [task.stored, &task.stored[2..]].concat();
                let transposer = Transposer { element: bundle.element, count: 4, lanes, run: 1 };
                transposer.pieces_of(self.b, &padded).into_iter().map(|(_, piece)| piece).collect()
            }
        };
        for (at, &piece) in (0..).zip(&pieces) {
            let is_last = at + 1 == pieces.len() as i64;
            let piece = if is_last { self.b.shuffle(piece, piece, &[0, 1, 2]) } else { piece };
            let address = self.b.offset(base, bundle.offset + 12 * at);
            self.b.store(bundle.access, address, piece);
        }
        Args::new()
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

    /// Memory is mapped for a little way past whatever `pointer` points into.
    pub(super) fn may_read_past(&self, pointer: Value) -> bool {
        match self.objects.source(pointer) {
            Some(Op::Param) if self.habits.has_slack => true,
            Some(Op::Param) => self.objects.param(pointer) == Some(Input::Arena.of(self.from)),
            source => matches!(source, Some(Op::Address(_))),
        }
    }

    pub(super) fn spaced(&mut self, task: Task, at: &Pattern) -> Args {
        let (bundle, lanes, ty) = (task.bundle, self.layout.lanes, self.vector_type(task));
        let (is_load, base, span) = (task.stored.is_empty(), at.base, at.greatest() - at.least());
        let is_contiguous = at.run(bundle.bytes()) == lanes;
        if span == 0 && is_load {
            let base = self.b.offset(base, at.least());
            return self.unless_idle(task, lanes, |this| {
                this.plain(task, base, bundle.element)
                    .iter()
                    .map(|&one| this.b.splat(one, lanes))
                    .collect()
            });
        }
        let is_near =
            (span + at.least().abs()).unsigned_abs() * 2 * u64::from(self.layout.across) < MARGIN;
        if !self.is_full(task.mask)
            && self.is_in_arena(task)
            && is_near
            && (is_load || is_contiguous || at.run(-bundle.bytes()) == lanes)
        {
            // Idle lanes load whatever is there, and store it back.
            let is_one_run = self.layout.down == 1 && self.shapes.is_one_run(bundle.pointer);
            return self.unless_idle(
                Task { may_be_idle: task.may_be_idle && !is_one_run, ..task },
                lanes,
                |this| {
                    let old = this.in_full(Task { stored: &[], ..task }, at);
                    let merge = |(&new, &old): (&Value, &Value)| this.b.select(task.mask, new, old);
                    let merged: Args = task.stored.iter().zip(&old).map(merge).collect();
                    if is_load { old } else { this.in_full(Task { stored: &merged, ..task }, at) }
                },
            );
        }
        let start = self.b.offset(base, bundle.offset + at.distances[0]);
        let has_masked_form = self.habits.vectors == Vectors::Avx2
            && bundle.access.stored == Stored::Whole
            && bundle.count == 1
            && is_contiguous;
        if has_masked_form && is_load && !self.is_full(task.mask) {
            return [self.b.emit(Op::Load(bundle.access), ty, &[start, task.mask])].into();
        }
        let in_full = self.may_ignore_mask(task, at);
        self.if_else(in_full, |this, in_full| match in_full {
            true => this.in_full(task, at),
            false if has_masked_form => this.unless_idle(task, lanes, |this| {
                this.b.emit(
                    Op::Store(bundle.access),
                    Type::VOID,
                    &[start, task.stored[0], task.mask],
                );
                Args::new()
            }),
            false => {
                let indices = this.indices(at);
                this.anywhere(task, Scattered { base, indices, scale: 1, starts_object: false })
            }
        })
    }

    /// No lane is idle, or this is a load that keeps to the page of a lane that is not.
    fn may_ignore_mask(&mut self, task: Task, at: &Pattern) -> Value {
        let (bundle, all) = (task.bundle, self.all(task.mask));
        let reach = at.greatest() - at.least() + bundle.bytes() + SLACK as i64;
        let room = SMALLEST_PAGE as i64 - reach;
        if !task.stored.is_empty()
            || bundle.access.volatile
            || room < reach
            || self.is_full(task.mask)
        {
            return all;
        }
        let lowest = self.b.offset(at.base, bundle.offset + at.least());
        let in_page = self.b.binary_with(Binary::And, lowest, SMALLEST_PAGE as i64 - 1);
        let (fits, any) = (self.b.compare_with(Compare::LeU, in_page, room), self.any(task.mask));
        let is_safe = self.b.binary(Binary::And, fits, any);
        self.b.binary(Binary::Or, is_safe, all)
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

    pub(super) fn in_full(&mut self, task: Task, at: &Pattern) -> Args {
        let (bundle, lanes, ty) = (task.bundle, self.layout.lanes, self.vector_type(task));
        let (size, run) = (bundle.bytes(), at.run(bundle.bytes()));
        if bundle.count == 1 && run == lanes {
            let first = self.b.offset(at.base, at.distances[0]);
            return self.contiguous(task, first);
        }
        if bundle.count == 1 && at.run(-size) == lanes {
            let reversed: Vec<u8> = (0..lanes).rev().collect();
            let lowest = self.b.offset(at.base, at.least());
            let flip = |b: &mut Builder, vectors: &[Value]| -> Args {
                vectors.iter().map(|&vector| b.shuffle(vector, vector, &reversed)).collect()
            };
            let stored = flip(self.b, task.stored);
            let loaded = self.plain(Task { stored: &stored, ..task }, lowest, ty);
            return flip(self.b, &loaded);
        }
        let is_whole = bundle.access.stored == Stored::Whole && !bundle.access.volatile;
        if bundle.count == 1 && is_whole && i64::from(run) * size < 16 {
            if !task.stored.is_empty() && self.store_through_windows(task, at) {
                return Args::new();
            }
            if task.stored.is_empty()
                && let Some(loaded) = self.load_through_windows(task, at)
            {
                return [loaded].into();
            }
        }
        self.transposed(task, if is_whole { run } else { 1 }, &mut |b, lane| {
            b.offset(at.base, bundle.offset + at.distances[usize::from(lane)])
        })
    }

    /// Each aligned `run` of lanes lies side by side.
    pub(super) fn transposed(&mut self, task: Task, run: u8, addresses: Addresses) -> Args {
        let Bundle { element, count, access, .. } = *task.bundle;
        let transposer = Transposer { element, count, lanes: self.layout.lanes, run };
        if task.stored.is_empty() {
            return transposer.load(self.b, access, addresses);
        }
        for (lane, piece) in transposer.pieces_of(self.b, task.stored) {
            let address = addresses(self.b, lane);
            self.b.store(access, address, piece);
        }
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
