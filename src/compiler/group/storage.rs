//! Gives local variables and the private memory that was not promoted their places in the arena.

use super::item::Input;
use super::spec::{ROW_ALIGNMENT, Spec};
use crate::compiler::ir::{Binary, Builder, Cast, Cfg, Function, Op, Query, Scalar, Slot, Space};
use crate::compiler::ir::{Service, Symbol, Value};
use crate::compiler::opt::alias::Objects;
use crate::compiler::opt::copy::{Replace, rewrite};
use crate::compiler::opt::library::Library;
use crate::compiler::target::CACHE_LINE;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

/// Unused bytes at each end of the arena. Idle lanes may touch them, and so need no mask.
pub const MARGIN: u64 = 64 << 10;

/// The memory that one worker needs for one group.
pub struct Arena {
    end: u64,
}

impl Default for Arena {
    fn default() -> Self {
        Self { end: MARGIN }
    }
}

impl Arena {
    /// Gives the offset.
    pub fn reserve(&mut self, bytes: u64, align: u32) -> i64 {
        let start = self.end.next_multiple_of(CACHE_LINE.max(align.into()));
        // Arrays a whole number of pages apart would compete for the same cache sets.
        let stagger = if bytes.is_multiple_of(1024) { CACHE_LINE } else { 0 };
        self.end = start.saturating_add(bytes + stagger).min(u64::MAX >> 2);
        start as i64
    }

    /// Without the margin at the end, which comes after the local arrays that are arguments.
    pub fn size(&self) -> u64 {
        self.end.next_multiple_of(2 * CACHE_LINE)
    }
}

/// The size of the slots that are still in use.
pub fn private_bytes(function: &Function) -> u64 {
    let slots = function.insts().filter_map(|value| match function[value].op {
        Op::SlotAddress(slot) => Some(slot),
        _ => None,
    });
    slots.collect::<FxHashSet<_>>().iter().map(|&slot| function.slots[slot].size).sum()
}

/// The work-item's place in storage that the whole group has.
pub fn item_index(b: &mut Builder, spec: &Spec) -> Value {
    let mut extent = |d: usize| match spec.geometry.grouping.size() {
        Some(size) => b.int(crate::compiler::ir::Type::I32, size[d].into()),
        None => {
            let size = Input::Query(Query::EnqueuedLocalSize, d).read(b);
            b.cast(Cast::Narrow, size, Scalar::I32)
        }
    };
    let (width, height) = (extent(0), extent(1));
    let padded = b.binary_with(Binary::Add, width, i64::from(ROW_ALIGNMENT) - 1);
    let pitch = b.binary_with(Binary::And, padded, -i64::from(ROW_ALIGNMENT));
    let [x, y, z] = [0, 1, 2].map(|d| Input::Id(d).read(b));
    let plane = b.binary(Binary::Mul, z, height);
    let row = b.binary(Binary::Add, plane, y);
    let start = b.binary(Binary::Mul, row, pitch);
    b.binary(Binary::Add, start, x)
}

/// `arena + offset + index * size`.
pub fn arena_element(b: &mut Builder, offset: i64, index: Value, size: u64) -> Value {
    let index = b.cast(Cast::IndexExt, index, Scalar::I64);
    let element = b.element(Input::Arena.of(&b.function), index, size);
    b.offset(element, offset)
}

#[derive(Clone, Default)]
struct Usage {
    /// The first and last place in the block order where the slot is used.
    span: Option<(usize, usize)>,
    /// A set of the sizes of its accesses.
    sizes: u32,
    /// Some pointer into it goes where this pass cannot follow.
    escapes: bool,
}

#[derive(Clone, Copy)]
struct Home {
    offset: i64,
    /// Every work-item of the group has its own, and not just those that run together.
    outlives_barrier: bool,
    /// The bytes from one work-item's copy to the next.
    pitch: u64,
    /// Elements of this size from `ROW_ALIGNMENT` work-items lie side by side.
    interleaved: Option<u64>,
}

pub struct Placement<'a> {
    pub library: &'a Library,
    pub spec: &'a Spec,
    /// The most work-items that will run together.
    pub together: u32,
    /// They are expected to share vectors.
    pub interleaves: bool,
}

impl Placement<'_> {
    pub fn apply(&self, function: &mut Function, arena: &mut Arena) {
        let is_local = |name| self.library.global(&function.symbols[name]).space == Space::Local;
        if !function.has(|op| {
            matches!(op, Op::SlotAddress(_)) || matches!(op, Op::Address(name) if is_local(name))
        }) {
            return;
        }
        let cfg = Cfg::new(function);
        let objects = Objects::new(function, &cfg, &[], false);
        let usages = usages(function, &cfg, &objects);
        let mut homes = SecondaryMap::<Slot, Option<Home>>::new();
        for (slot, usage) in usages.iter().filter(|(_, usage)| usage.span.is_some()) {
            homes[slot] = Some(self.home(function, &cfg, slot, usage, arena));
        }
        let private_end = arena.end.next_multiple_of(CACHE_LINE) as i64;
        let mut locals = FxHashMap::<Symbol, i64>::default();
        let change = |b: &mut Builder, value: Value, args: &[Value]| match function[value].op {
            Op::Address(name) if is_local(name) => {
                let name = &function.symbols[name];
                let global = self.library.global(name);
                let offset = locals.entry(name.clone());
                let offset = *offset.or_insert_with(|| arena.reserve(global.size, global.align));
                Some(b.offset(Input::Arena.of(&b.function), offset))
            }
            Op::SlotAddress(slot) => Some(self.address(b, homes[slot]?)),
            op @ Op::Service(Service::SpaceOf) => {
                let end = b.offset(Input::Arena.of(&b.function), private_end);
                Some(b.emit(op, function[value].ty, &[args[0], end]))
            }
            Op::PtrAdd => {
                homes[slot_of(&objects, value)?]?.interleaved?;
                Some(b.element(args[0], args[1], ROW_ALIGNMENT.into()))
            }
            _ => None,
        };
        *function = rewrite(function, &cfg, &mut Replace(change));
    }

    fn home(
        &self,
        function: &Function,
        cfg: &Cfg,
        slot: Slot,
        usage: &Usage,
        arena: &mut Arena,
    ) -> Home {
        let (first, last) =
            usage.span.filter(|_| !usage.escapes).unwrap_or((0, cfg.order.len() - 1));
        let outermost =
            |at: usize| cfg.loops_around(cfg.order[at]).last().map(|of| &cfg.loops[of].span);
        let span = outermost(first).map_or(first, |span| span.start)
            ..outermost(last).map_or(last + 1, |span| span.end);
        let outlives_barrier =
            function.insts_in(&cfg.order[span]).any(|value| function[value].op == Op::Barrier);
        let data = function.slots[slot];
        let interleaves = self.interleaves && !usage.escapes && usage.sizes.is_power_of_two();
        let interleaved = interleaves.then_some(usage.sizes.into());
        let mut pitch = data
            .size
            .max(1)
            .next_multiple_of(data.align.max(usage.sizes.min(8)).next_power_of_two().into());
        if pitch.is_multiple_of(1024) && !interleaves {
            pitch += CACHE_LINE.max(data.align.into());
        }
        let copies =
            if outlives_barrier { self.spec.geometry.grouping.capacity() } else { self.together };
        let copies = if interleaves { copies.next_multiple_of(ROW_ALIGNMENT) } else { copies };
        let offset = arena.reserve(pitch.saturating_mul(copies.into()), data.align);
        Home { offset, outlives_barrier, pitch, interleaved }
    }

    fn address(&self, b: &mut Builder, home: Home) -> Value {
        let index = if home.outlives_barrier {
            item_index(b, self.spec)
        } else {
            Input::Lane.of(&b.function)
        };
        let Some(element) = home.interleaved else {
            return arena_element(b, home.offset, index, home.pitch);
        };
        let first = b.binary_with(Binary::And, index, -i64::from(ROW_ALIGNMENT));
        let start = b.binary_with(Binary::Mul, first, (home.pitch / element) as i64);
        let lane = b.binary_with(Binary::And, index, i64::from(ROW_ALIGNMENT) - 1);
        let index = b.binary(Binary::Add, start, lane);
        arena_element(b, home.offset, index, element)
    }
}

fn slot_of(objects: &Objects, pointer: Value) -> Option<Slot> {
    match objects.source(pointer)? {
        Op::SlotAddress(slot) => Some(slot),
        _ => None,
    }
}

fn usages(function: &Function, cfg: &Cfg, objects: &Objects) -> SecondaryMap<Slot, Usage> {
    let mut usages = SecondaryMap::<Slot, Usage>::new();
    for (position, &block) in cfg.order.iter().enumerate() {
        // `to` is the pointer that a use makes of this one, if any.
        let mut note = |pointer: Value, to: Option<Value>, size: Option<u32>| {
            let Some(slot) = slot_of(objects, pointer) else { return };
            let usage = &mut usages[slot];
            usage.span = Some((usage.span.map_or(position, |span| span.0), position));
            usage.sizes |= size.unwrap_or(0);
            usage.escapes |= size.is_none() && to.and_then(|to| slot_of(objects, to)) != Some(slot);
        };
        for &value in &function[block].insts {
            let place = function.place(value);
            // An odd size marks an access that cannot be interleaved.
            let size = place.map(|place| {
                if place.access.packed || place.ty.is_vector() { 3 } else { place.bytes() }
            });
            for (index, &arg) in function[value].args.iter().enumerate() {
                note(arg, Some(value), size.filter(|_| index == 0));
            }
        }
        for edge in function[block].exit.edges() {
            let passed = edge.args.iter().zip(&function[edge.to].params);
            passed.for_each(|(&arg, &param)| note(arg, Some(param), None));
        }
    }
    usages
}
