//! Replaces a load by the value last loaded from, or stored to, the same place, and drops a store
//! that changes nothing or that a later one in its block covers.

use super::alias::{Objects, Write, write_of};
use super::clean::Aliases;
use crate::compiler::ir::{Block, Cfg, Function, Op, Place, Stored, Value};
use cranelift_entity::SecondaryMap;

/// These bounds keep the pass linear.
const MOST_REMEMBERED: usize = 64;
const MOST_WRITES_BETWEEN: usize = 128;

#[derive(Clone, Copy)]
struct Known {
    place: Place,
    value: Value,
}

/// Gives whether anything changed.
pub fn forward(function: &mut Function, cfg: &Cfg, objects: &Objects) -> bool {
    let mut writes = Vec::new();
    let mut first_write = Vec::new();
    for &block in &cfg.order {
        first_write.push(writes.len());
        writes.extend(function[block].insts.iter().filter_map(|&value| write_of(function, value)));
    }
    first_write.push(writes.len());

    let mut aliases = Aliases::default();
    let mut dropped = SecondaryMap::<Value, bool>::new();
    let mut known_after = SecondaryMap::<Block, Vec<Known>>::new();
    for (position, &block) in cfg.order.iter().enumerate() {
        let mut known = Vec::new();
        if let Some(above) = cfg.dominator(block) {
            let between = if cfg.predecessors(block) == [above] {
                &[]
            } else {
                // A path from the dominator may go round any loop that it leaves on the way.
                let left =
                    cfg.loops_around(above).take_while(|&around| !cfg.contains(around, block));
                let start =
                    left.last().map_or(cfg.position(above) + 1, |l| cfg.loops[l].span.start);
                let end = cfg.loop_headed_by(block).map_or(position, |l| cfg.loops[l].span.end);
                &writes[first_write[start]..first_write[end]]
            };
            // A value from a loop that has ended would need a register all through it.
            if between.len() <= MOST_WRITES_BETWEEN && cfg.depth(above) <= cfg.depth(block) {
                known.clone_from(&known_after[above]);
                between.iter().for_each(|&write| forget(&mut known, function, objects, write));
            }
        }
        let mut unread: Vec<(Place, Value)> = Vec::new();
        for &value in &function[block].insts {
            let write = write_of(function, value);
            let Some(place) = function.place(value).filter(|place| !place.access.volatile) else {
                if let Some(write) = write {
                    forget(&mut known, function, objects, write);
                    unread.clear();
                }
                if function[value].op == Op::Barrier {
                    // Loading again costs less than keeping a value for each work-item.
                    known.clear();
                }
                continue;
            };
            let held = known.iter().find(|entry| entry.place == place).map(|entry| entry.value);
            let stored = function[value].args.get(1).map(|&stored| aliases.resolve(stored));
            match (write, held) {
                (None, Some(held)) => aliases.set(value, held),
                (Some(_), Some(_)) if held == stored => {}
                (None, None) => {
                    unread.retain(|&(earlier, _)| !objects.may_overlap(function, earlier, place));
                    remember(&mut known, Known { place, value });
                    continue;
                }
                (Some(write), _) => {
                    forget(&mut known, function, objects, write);
                    if let Some(at) = unread.iter().position(|&(earlier, _)| earlier == place) {
                        dropped[unread.remove(at).1] = true;
                    }
                    remember(&mut unread, (place, value));
                    if let Some(value) = stored.filter(|_| place.access.stored == Stored::Whole) {
                        remember(&mut known, Known { place, value });
                    }
                    continue;
                }
            }
            dropped[value] = true;
        }
        known_after[block] = known;
    }
    for &block in &cfg.order {
        function[block].insts.retain(|&value| !dropped[value]);
    }
    aliases.apply(function);
    !dropped.is_empty()
}

fn remember<T>(entries: &mut Vec<T>, entry: T) {
    if entries.len() == MOST_REMEMBERED {
        entries.remove(0);
    }
    entries.push(entry);
}

fn forget(known: &mut Vec<Known>, function: &Function, objects: &Objects, write: Write) {
    known.retain(|entry| !objects.may_change(function, write, entry.place));
}
