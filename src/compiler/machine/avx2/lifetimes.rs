//! Where the virtual registers of one class are defined, used and live in a listing.

use super::listing::{Listing, Role};
use regalloc2::{RegClass, VReg};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

#[derive(Clone, Default)]
pub struct Lifetime {
    pub block: usize,
    /// The place of the first instruction that can use it.
    pub start: usize,
    /// It is a parameter, or used outside its block.
    pub is_global: bool,
    /// The places of its uses, ascending. A jump uses what it passes.
    pub uses: SmallVec<u32, 4>,
    /// The most bytes that any use reads.
    pub bytes: u32,
}

pub struct Lifetimes {
    all: Vec<Lifetime>,
    /// For each block, without its parameters.
    pub live_in: Vec<Vec<VReg>>,
    live_out: FxHashSet<(usize, VReg)>,
}

impl std::ops::Index<VReg> for Lifetimes {
    type Output = Lifetime;

    fn index(&self, register: VReg) -> &Lifetime {
        &self.all[register.vreg()]
    }
}

impl Lifetimes {
    pub fn new(listing: &Listing, class: RegClass) -> Self {
        let mut all = vec![Lifetime::default(); listing.register_count];
        let mut far_uses = Vec::new();
        for (block, data) in listing.blocks.iter().enumerate() {
            let defined =
                |start, is_global| Lifetime { block, start, is_global, ..Lifetime::default() };
            data.params
                .iter()
                .for_each(|param| all[param.vreg()] = defined(data.range.start, true));
            let mut note = |register: VReg, role: Role, at: usize| match role {
                _ if register.class() != class => {}
                Role::Written => all[register.vreg()] = defined(at + 1, false),
                Role::Read(bytes) => {
                    let own = &mut all[register.vreg()];
                    own.uses.push(at as u32);
                    own.bytes = own.bytes.max(bytes);
                    if own.block != block {
                        own.is_global = true;
                        far_uses.push((register, block));
                    }
                }
            };
            for at in data.range.clone() {
                for &(mut arg) in &listing.instructions[at].args {
                    arg.visit(|register, role| note(*register, role, at));
                }
            }
            data.passed.iter().for_each(|&arg| note(arg, Role::Read(u32::MAX), data.range.end - 1));
        }
        let mut this = Self {
            all,
            live_in: vec![Vec::new(); listing.blocks.len()],
            live_out: FxHashSet::default(),
        };
        far_uses.sort_unstable_by_key(|&(register, _)| std::cmp::Reverse(register.vreg()));
        while let Some((register, block)) = far_uses.pop() {
            if this[register].block != block && this.live_in[block].last() != Some(&register) {
                this.live_in[block].push(register);
                for before in listing.blocks[block].predecessors.iter().map(|it| it.index()) {
                    this.live_out.insert((before, register));
                    far_uses.push((register, before));
                }
            }
        }
        this
    }

    /// Notes that the register's slot may serve others too.
    pub fn share(&mut self, register: VReg) {
        self.all[register.vreg()].is_global = true;
    }

    pub fn is_live_out(&self, block: usize, register: VReg) -> bool {
        self[register].is_global && self.live_out.contains(&(block, register))
    }

    /// The first use in `places`.
    pub fn use_in(&self, register: VReg, places: std::ops::Range<usize>) -> Option<usize> {
        let uses = &self[register].uses;
        let first = uses.get(uses.partition_point(|&at| (at as usize) < places.start))?;
        Some(*first as usize).filter(|&at| at < places.end)
    }

    /// One of them is still needed where the other is defined.
    pub fn interfere(&self, listing: &Listing, a: VReg, b: VReg) -> bool {
        let outlives = |old: VReg, new: VReg| {
            let Lifetime { block, start, .. } = self[new];
            (self[old].block != block || self[old].start <= start)
                && (self.is_live_out(block, old)
                    || self.use_in(old, start..listing.blocks[block].range.end).is_some())
        };
        outlives(a, b) || outlives(b, a)
    }
}
