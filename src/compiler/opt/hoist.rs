//! Takes accesses to a fixed address out of loops: a load moves before the loop, and a place that
//! the loop updates lives in a slot until it ends.

use super::alias::{Objects, Write, write_of};
use super::ssa::homes;
use crate::compiler::ir::{Access, Block, Cfg, Function, Loop, Op, Place, SlotData, Space};
use crate::compiler::ir::{Type, Value};
use rustc_hash::FxHashSet;

const MOST_ACCESSES: usize = 256;

/// Works on the outermost loop that lets each access go. Gives whether anything changed.
/// Addresses must already stand outside the loops that do not change them.
pub fn hoist_accesses(function: &mut Function, cfg: &Cfg, objects: &Objects) -> bool {
    let homes = homes(function, cfg);
    let mut moves = Vec::new();
    let mut moved = FxHashSet::default();
    for of in cfg.loops.keys().rev() {
        let blocks = cfg.blocks_of(of);
        let writes: Vec<Write> =
            function.insts_in(blocks).filter_map(|value| write_of(function, value)).collect();
        let accesses: Vec<(Value, Place)> =
            function.insts_in(blocks).filter_map(|v| Some((v, function.place(v)?))).collect();
        let has_barrier = function.insts_in(blocks).any(|v| function[v].op == Op::Barrier);
        if accesses.len() > MOST_ACCESSES || has_barrier {
            continue;
        }
        let mut ends: Vec<Block> = cfg.exits(function, of).map(|(from, _)| from).collect();
        ends.extend(cfg.latches(of));
        for &(value, place) in &accesses {
            let is_fixed = homes[place.pointer].is_none_or(|home| !cfg.contains(of, home));
            let always_runs =
                homes[value].is_some_and(|home| ends.iter().all(|&end| cfg.dominates(home, end)));
            if !is_fixed || !always_runs || place.access.volatile || moved.contains(&value) {
                continue;
            }
            let is_own = |write: &Write| matches!(write, Write::At(at) if *at == place);
            let mut others = writes.iter().filter(|write| !is_own(write));
            if others.any(|&write| objects.may_change(function, write, place)) {
                continue;
            }
            let is_written = writes.iter().any(is_own);
            let is_store = matches!(function[value].op, Op::Store(_));
            let is_read_otherwise = accesses
                .iter()
                .any(|&(_, other)| other != place && objects.may_overlap(function, other, place));
            // Storing at the end is only safe where the loop is sure to store.
            if is_written && (!is_store || is_read_otherwise) {
                continue;
            }
            let same: Vec<Value> = accesses.iter().filter(|a| a.1 == place).map(|a| a.0).collect();
            moved.extend(same.iter().copied());
            moves.push(Move { of, place, accesses: same, is_written });
        }
    }
    let mut edges = Vec::new();
    for one in &moves {
        one.redirect(function, cfg, &mut edges);
    }
    // Stores for the loops that an edge leaves come before loads for the one that it enters.
    edges.sort_by_key(|&(from, to, enters, _)| (from, to, enters));
    for on_edge in edges.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let between = function.split_edge(on_edge[0].0, on_edge[0].1);
        function[between].insts.extend(on_edge.iter().flat_map(|edge| edge.3));
    }
    !moves.is_empty()
}

struct Move {
    of: Loop,
    place: Place,
    accesses: Vec<Value>,
    is_written: bool,
}

/// Source, target, whether it enters the loop, and the instructions to put on it.
type OnEdge = (Block, Block, bool, [Value; 3]);

impl Move {
    fn redirect(&self, function: &mut Function, cfg: &Cfg, edges: &mut Vec<OnEdge>) {
        let Place { pointer, access, ty, .. } = self.place;
        let slot = function.slots.push(SlotData { size: access.bytes(ty).into(), align: 8 });
        let private = Access::new(Space::Private).stored_as(access.stored);
        let transfer = |function: &mut Function, inward: bool| {
            let address = function.add_value(Op::SlotAddress(slot), Type::POINTER, &[], 0);
            let (outer, inner) = ((access, pointer), (private, address));
            let (from, to) = if inward { (outer, inner) } else { (inner, outer) };
            let line = function[self.accesses[0]].line;
            let loaded = function.add_value(Op::Load(from.0), ty, &[from.1], line);
            [
                address,
                loaded,
                function.add_value(Op::Store(to.0), Type::VOID, &[to.1, loaded], line),
            ]
        };
        let header = cfg.loops[self.of].header;
        for &from in cfg.predecessors(header).iter().filter(|&&from| !cfg.contains(self.of, from)) {
            edges.push((from, header, true, transfer(function, true)));
        }
        let exits: Vec<_> = cfg.exits(function, self.of).filter(|_| self.is_written).collect();
        for (from, to) in exits {
            edges.push((from, to, false, transfer(function, false)));
        }
        let address = function.add_value(Op::SlotAddress(slot), Type::POINTER, &[], 0);
        function[header].insts.insert(0, address);
        for &value in &self.accesses {
            let inst = &mut function[value];
            inst.args[0] = address;
            inst.op = if inst.args.len() == 1 { Op::Load(private) } else { Op::Store(private) };
        }
    }
}
