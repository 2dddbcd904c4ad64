//! Moves values to the frame until the rest fit the registers, before they are allocated.
//!
//! The allocator spills by weight, and in long blocks often picks a value on the critical path. This
//! pass evicts the one whose next use is furthest off. A spilled value is stored once, where it is
//! defined, and other blocks load it for themselves. Parameters share a slot with their arguments.

use super::lifetimes::Lifetimes;
use super::listing::{Arg, Base, GENERAL, Kind, Listing, Memory, Role};
use iced_x86::Code::*;
use regalloc2::{RegClass, VReg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An operand is read straight from its slot unless it is needed again within this many places.
const SOON: usize = 12;
/// What each loop that must end before a use adds to its distance.
const FAR: usize = 1 << 24;
const SLOT_BYTES: u32 = 32;
/// Larger families of parameters and arguments take too long to check for overlaps.
const MOST_SHARING: usize = 32;

type Args = SmallVec<Arg, 4>;

struct Spiller<'a> {
    old: &'a Listing,
    lives: Lifetimes,
    class: RegClass,
    capacity: usize,
    is_spilled: Vec<bool>,
    /// Each value that is in a register, with the name that it has there.
    held: Vec<(VReg, VReg)>,
    block: usize,
    /// Nothing while values are still being chosen.
    new: Option<Listing>,
    slots: FxHashMap<VReg, i32>,
    free_slots: Vec<i32>,
    has_evicted: bool,
}

pub fn relieve(listing: Listing, (class, capacity): (RegClass, usize)) -> Listing {
    let mut spiller = Spiller {
        old: &listing,
        lives: Lifetimes::new(&listing, class),
        class,
        capacity,
        is_spilled: vec![false; listing.register_count],
        held: Vec::new(),
        block: 0,
        new: None,
        slots: FxHashMap::default(),
        free_slots: Vec::new(),
        has_evicted: false,
    };
    let mut hottest_first = Vec::from_iter(0..listing.blocks.len());
    hottest_first.sort_by_key(|&block| std::cmp::Reverse(listing.blocks[block].around.len()));
    hottest_first.iter().for_each(|&block| spiller.pass_through(block));
    if !spiller.has_evicted {
        return listing;
    }
    spiller.new = Some(listing.without_code());
    spiller.share_slots();
    (0..listing.blocks.len()).for_each(|block| spiller.pass_through(block));
    spiller.new.expect("it was just made")
}

impl Spiller<'_> {
    fn is_spilled(&self, value: VReg) -> bool {
        value.class() == self.class && self.is_spilled[value.vreg()]
    }

    fn name(&self, value: VReg) -> Option<VReg> {
        self.held.iter().find(|entry| entry.0 == value).map(|entry| entry.1)
    }

    /// How far from `at` a register next serves the value.
    fn distance(&self, value: VReg, at: usize) -> Option<usize> {
        let (block, lives) = (&self.old.blocks[self.block], &self.lives);
        if let Some(next) = lives.use_in(value, at..block.range.end) {
            return Some(next - at);
        }
        (!self.is_spilled(value) && lives.is_live_out(self.block, value)).then(|| {
            let within = |(level, around): (usize, _)| {
                let around = self.old.places_of(around);
                let later = lives.use_in(value, at..around.end).map(|next| next - at);
                let wrapped = || Some(lives.use_in(value, around.start..at)? + around.len() - at);
                Some(level * FAR + later.or_else(wrapped)?)
            };
            block.around.iter().enumerate().find_map(within).unwrap_or(0)
        })
    }

    /// Leaves `room` registers free, if values other than those `kept` can go.
    fn make_room(&mut self, room: usize, at: usize, kept: &[VReg]) {
        let block = &self.old.blocks[self.block];
        // A block that rarely runs leaves the values of others to the allocator.
        let may_spill = |this: &Self, value: VReg| {
            this.new.is_none() && !(block.is_cold && this.lives[value].is_global)
        };
        while self.held.len() + room > self.capacity {
            let values = self.held.iter().map(|entry| entry.0).enumerate();
            let candidates = values.filter(|&(_, value)| {
                !kept.contains(&value) && (self.is_spilled(value) || may_spill(self, value))
            });
            let gain = |&(_, value): &(usize, VReg)| {
                let is_stored =
                    self.is_spilled(value) || !block.around[0].contains(&self.lives[value].block);
                self.distance(value, at).unwrap_or(usize::MAX / 2) * if is_stored { 2 } else { 1 }
            };
            let Some((index, value)) = candidates.max_by_key(gain) else { return };
            self.held.swap_remove(index);
            (self.is_spilled[value.vreg()], self.has_evicted) = (true, true);
        }
    }

    fn pass_through(&mut self, index: usize) {
        let (old, block) = (self.old, &self.old.blocks[index]);
        let is_held = |value: &&VReg| value.class() == self.class && !self.is_spilled(**value);
        let live = self.lives.live_in[index].iter().chain(&block.params);
        (self.held, self.block) = (live.filter(is_held).map(|&it| (it, it)).collect(), index);
        self.make_room(0, block.range.start, &[]);
        let start = self.new.as_ref().map_or(0, |new| new.instructions.len());
        let mut passed = Vec::new();
        for at in block.range.clone() {
            let instruction = &old.instructions[at];
            if instruction.kind == Kind::Jump {
                passed = self.pass_arguments(at);
            }
            self.instruction(at, instruction.kind, instruction.args.clone());
        }
        let params = block.params.iter().copied().filter(|&it| !self.is_spilled(it)).collect();
        if let Some(new) = &mut self.new {
            let block = &mut new.blocks[index];
            (block.range, block.params, block.passed) =
                (start..new.instructions.len(), params, passed);
        }
    }

    fn instruction(&mut self, at: usize, kind: Kind, mut args: Args) {
        let (mut read, mut written) = (SmallVec::<VReg, 8>::new(), SmallVec::<VReg, 8>::new());
        let mut used = SmallVec::<VReg, 8>::new();
        for arg in &mut args {
            if let Arg::ReadAnywhere(value, _) = *arg
                && self.is_spilled(value)
                && self.name(value).is_none()
                && self.distance(value, at + 1).is_none_or(|distance| distance > SOON)
            {
                *arg = self.slot(value);
                used.push(value);
            }
            arg.visit(|value, role| match role {
                _ if value.class() != self.class => {}
                Role::Read(_) => read.push(*value),
                Role::Written => written.push(*value),
            });
        }
        read.iter().for_each(|&value| self.load(value, at, &read));
        for arg in &mut args {
            arg.visit(|value, _| *value = self.name(*value).unwrap_or(*value));
        }
        used.extend(&read);
        used.iter().for_each(|&value| self.release_if_done(value, at + 1));
        self.make_room(written.len(), at + 1, &[]);
        self.emit(kind, args);
        for value in written {
            self.held.push((value, value));
            if self.is_spilled(value) {
                let slot = self.slot(value);
                self.transfer(slot, value, self.lives[value].bytes, true);
            }
            self.release_if_done(value, at + 1);
        }
    }

    fn release_if_done(&mut self, value: VReg, at: usize) {
        if self.distance(value, at).is_none() {
            self.held.retain(|entry| entry.0 != value);
            if self.is_spilled(value) && !self.lives[value].is_global {
                self.free_slots.extend(self.slots.remove(&value));
            }
        }
    }

    fn load(&mut self, value: VReg, at: usize, kept: &[VReg]) {
        if self.name(value).is_none() {
            self.make_room(1, at, kept);
            let slot = self.slot(value);
            let name = self.loaded(slot, self.lives[value].bytes);
            self.held.push((value, name));
        }
    }

    /// Stores the arguments of spilled parameters, and gives the others.
    fn pass_arguments(&mut self, at: usize) -> Vec<VReg> {
        let block = &self.old.blocks[self.block];
        let pairs = self.old.blocks[block.successors[0].index()].params.iter().zip(&block.passed);
        let (stored, direct): (Vec<_>, Vec<_>) =
            pairs.map(|(&param, &arg)| (param, arg)).partition(|pair| self.is_spilled(pair.0));
        let direct = Vec::from_iter(direct.into_iter().map(|pair| pair.1));
        for &arg in direct.iter().filter(|arg| arg.class() == self.class).collect::<Vec<_>>() {
            self.load(arg, at, &direct);
        }
        if self.new.is_some() {
            self.store_in_parallel(stored);
        }
        direct.into_iter().map(|arg| self.name(arg).unwrap_or(arg)).collect()
    }

    fn store_in_parallel(&mut self, mut moves: Vec<(VReg, VReg)>) {
        moves.retain(|(param, arg)| self.slots.get(param) != self.slots.get(arg));
        let targets = Vec::from_iter(moves.iter().map(|(param, _)| self.slots[param]));
        let mut sources = Vec::new();
        for &(_, arg) in &moves {
            let mut source = self.name(arg).ok_or_else(|| self.slots[&arg]);
            if let Err(offset) = source
                && targets.contains(&offset)
            {
                let (spare, name) = (self.new_slot(), self.loaded(in_frame(offset), SLOT_BYTES));
                self.transfer(in_frame(spare), name, SLOT_BYTES, true);
                source = Err(spare);
            }
            sources.push(source);
        }
        for (source, target) in sources.into_iter().zip(targets) {
            let name = source.unwrap_or_else(|offset| self.loaded(in_frame(offset), SLOT_BYTES));
            self.transfer(in_frame(target), name, SLOT_BYTES, true);
        }
    }

    /// Gives each spilled parameter a slot, and the same one to those of its arguments that are
    /// never needed at the same time, hottest first.
    fn share_slots(&mut self) {
        let old = self.old;
        let mut jumps = Vec::from_iter(old.blocks.iter().filter(|block| !block.passed.is_empty()));
        jumps.sort_by_key(|block| std::cmp::Reverse(block.around.len()));
        let mut families = FxHashMap::<i32, Vec<VReg>>::default();
        for block in jumps {
            for (&param, &arg) in
                old.blocks[block.successors[0].index()].params.iter().zip(&block.passed)
            {
                if !self.is_spilled(param) {
                    continue;
                }
                let [own, other] = [param, arg].map(|value| {
                    let offset = self.slots.get(&value).copied().unwrap_or_else(|| self.new_slot());
                    self.slots.entry(value).or_insert_with(|| {
                        families.insert(offset, vec![value]);
                        offset
                    });
                    offset
                });
                let is_apart =
                    |&a: &VReg| families[&other].iter().all(|&b| !self.lives.interfere(old, a, b));
                if self.is_spilled(arg)
                    && families[&own].len() + families[&other].len() <= MOST_SHARING
                    && own != other
                    && families[&own].iter().all(is_apart)
                {
                    let joining = families.remove(&other).expect("it has a family");
                    self.slots.extend(joining.iter().map(|&value| (value, own)));
                    families.entry(own).or_default().extend(joining);
                }
            }
        }
        for &value in self.slots.keys() {
            self.lives.share(value);
        }
    }

    fn new_slot(&mut self) -> i32 {
        let bytes = if self.class == GENERAL { 8 } else { SLOT_BYTES };
        self.new.as_mut().map_or(0, |new| new.reserve(bytes, bytes))
    }

    fn slot(&mut self, value: VReg) -> Arg {
        if self.new.is_some() && !self.slots.contains_key(&value) {
            let reused = if self.lives[value].is_global { None } else { self.free_slots.pop() };
            let offset = reused.unwrap_or_else(|| self.new_slot());
            self.slots.insert(value, offset);
        }
        in_frame(self.slots.get(&value).copied().unwrap_or(0))
    }

    fn loaded(&mut self, slot: Arg, bytes: u32) -> VReg {
        let name =
            self.new.as_mut().map_or(VReg::new(0, self.class), |new| new.temporary(self.class));
        self.transfer(slot, name, bytes, false);
        name
    }

    fn transfer(&mut self, slot: Arg, name: VReg, bytes: u32, is_store: bool) {
        let (bytes, [load, store]) = match bytes {
            _ if self.class == GENERAL => (8, [Mov_r64_rm64, Mov_rm64_r64]),
            ..=16 => (16, [VEX_Vmovaps_xmm_xmmm128, VEX_Vmovaps_xmmm128_xmm]),
            _ => (32, [VEX_Vmovaps_ymm_ymmm256, VEX_Vmovaps_ymmm256_ymm]),
        };
        match is_store {
            true => self.emit(Kind::Plain(store), [slot, Arg::Read(name, bytes)].into()),
            false => self.emit(Kind::Plain(load), [Arg::Write(name, bytes), slot].into()),
        }
    }

    fn emit(&mut self, kind: Kind, args: Args) {
        if let Some(new) = &mut self.new {
            new.push(kind, args);
        }
    }
}

fn in_frame(displacement: i32) -> Arg {
    Arg::Memory(Memory { base: Base::Frame, index: None, displacement })
}
