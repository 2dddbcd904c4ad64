//! The optimiser for one work-item's code, and the passes that later stages share.
//!
//! Every pass takes and leaves a reducible function, and none changes what it computes.

pub mod alias;
mod clean;
pub mod copy;
pub mod cost;
mod flatten;
mod forward;
mod halves;
mod hoist;
pub mod index;
pub mod induction;
pub mod inline;
mod iterations;
pub mod library;
pub mod loops;
mod place;
mod promote;
mod reducible;
mod revectorise;
mod scalarise;
mod spaces;
pub mod ssa;
mod thread;
pub mod walk;

pub use clean::{Aliases, clean, drop_dead, drop_unreachable};
pub use halves::carry_halves_as_floats;
pub use iterations::vectorise_loops;
pub use place::place;
pub use promote::{promote, promote_in_bounds};
pub use reducible::make_reducible;
pub use revectorise::revectorise;
pub use scalarise::scalarise;

use super::ir::{self, Binary, Cfg, Function, Op, Space, Stored, Value};
use alias::Objects;
use library::Library;
use loops::UnrollBudget;

const MOST_ROUNDS: usize = 8;

pub struct Optimiser<'a> {
    pub library: &'a Library,
    /// The parameters that point into objects.
    pub pointers: &'a [usize],
    pub pointers_are_disjoint: bool,
    /// Where each of the first parameters points, or `Generic`.
    pub spaces: &'a [Space],
    pub unroll: UnrollBudget,
}

impl Optimiser<'_> {
    pub fn run(&self, function: &mut Function) {
        clean(function);
        self.simplify(function);
        for _ in 0..MOST_ROUNDS {
            let resolved = spaces::resolve(function, self.library, self.spaces);
            let promoted = promote(function) || resolved;
            if promoted {
                self.simplify(function);
            }
            if !loops::unroll(function, self.unroll) && !promoted {
                break;
            }
            check("unrolling", function);
        }
        self.simplify_loops(function);
        self.simplify_memory(function);
        check("optimisation", function);
    }

    pub fn objects(&self, function: &Function, cfg: &Cfg) -> Objects {
        Objects::new(function, cfg, self.pointers, self.pointers_are_disjoint)
    }

    fn simplify(&self, function: &mut Function) {
        if function.has(|op| matches!(op, Op::Address(_))) || function.blocks.len() > 1 {
            self.fold(function);
        }
        if flatten::flatten(function) || function.blocks.len() == 1 {
            check("flattening", function);
            self.fold(function);
        }
    }

    /// Also reads constant variables, and frees the loads that describe an argument to move.
    fn fold(&self, function: &mut Function) {
        let from = &*function;
        *function = copy::replace(from, |b, value, args| {
            let place = from.place(value).filter(|_| args.len() == 1)?;
            let (base, offset) = b.function.split_offset(args[0]);
            let is_argument = |(param, _)| b.function.params().contains(&param);
            if place.access.is_steady
                && b.function.with_constant(base, Binary::And).is_some_and(is_argument)
            {
                return Some(b.emit(Op::Peek, place.ty, args));
            }
            let Op::Address(name) = b.function[base].op else { return None };
            let global = self.library.global(&b.function.symbols[name]);
            let start = u64::try_from(offset).ok()?;
            let fits = start + u64::from(place.bytes()) <= global.size;
            if global.space != Space::Constant || !global.relocations.is_empty() || !fits {
                return None;
            }
            let stored: Stored = place.access.stored;
            let size = stored.lane_bytes(place.ty) as usize;
            let lane = |lane: usize| {
                let bytes = global.bytes.iter().skip(start as usize + lane * size).take(size);
                let bits = bytes.rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                b.constant(place.ty.element(), stored.extend(bits))
            };
            let lanes: Vec<Value> = (0..place.ty.lanes.into()).map(lane).collect();
            Some(b.build(&lanes))
        });
        check("folding", function);
    }

    fn simplify_loops(&self, function: &mut Function) {
        if Cfg::new(function).loops.is_empty() {
            return;
        }
        if thread::thread_jumps(function) {
            simplify(function);
        }
        loops::rotate(function);
        check("rotation", function);
        let cfg = Cfg::new(function);
        induction::bound_counters(function, &cfg);
        self.simplify(function);
    }

    pub fn simplify_memory(&self, function: &mut Function) {
        let cfg = Cfg::new(function);
        let objects = self.objects(function, &cfg);
        let forwarded = forward::forward(function, &cfg, &objects);
        place(function, &cfg);
        let hoisted = hoist::hoist_accesses(function, &cfg, &objects);
        check("hoisting", function);
        if hoisted {
            promote(function);
            clean(function);
        }
        if forwarded || hoisted {
            self.simplify(function);
        }
    }
}

pub fn simplify(function: &mut Function) {
    *function = copy::replace(function, |_, _, _| None);
}

/// Verifies a pass's result in debug builds.
pub fn check(pass: &str, function: &Function) {
    if cfg!(debug_assertions)
        && let Err(fault) = ir::verify(function)
    {
        panic!("after {pass}: {fault}");
    }
}
