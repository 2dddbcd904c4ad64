//! Scalar replacement: turns private memory that is only accessed at constant offsets into values.

use super::clean::Aliases;
use super::copy::replace;
use super::ssa::Ssa;
use crate::compiler::ir::{Access, Args, Binary, Block, Builder, Cfg, Function, Op, Slot, Space};
use crate::compiler::ir::{Scalar, Stored, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// A load or store of a slot.
#[derive(Clone, Copy)]
struct Touch {
    slot: Slot,
    offset: i64,
    ty: Type,
    stored: Stored,
}

/// Gives whether anything was promoted. The function must have no unreachable blocks.
pub fn promote(function: &mut Function) -> bool {
    promote_where(function, |_, _| true)
}

/// Like `promote`, but leaves a slot that is accessed out of its bounds, for the checker to find.
pub fn promote_in_bounds(function: &mut Function) -> bool {
    promote_where(function, |touch, size| touch.offset >= 0 && touch.end() as u64 <= size)
}

/// Whether an access to a slot of some size may be promoted.
type Allowed = fn(Touch, u64) -> bool;

fn promote_where(function: &mut Function, is_allowed: Allowed) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let mut slots = promotable(function, is_allowed);
    if slots.is_empty() {
        return false;
    }
    let overlapping = overlapping_touches(function, &slots);
    if !overlapping.is_empty() {
        *function = access_by_pieces(function, &overlapping);
        slots = promotable(function, is_allowed);
    }
    make_variables(function, &slots);
    true
}

fn slot_at(function: &Function, pointer: Value) -> Option<(Slot, i64)> {
    let (base, offset) = function.split_offset(pointer);
    match function[base].op {
        Op::SlotAddress(slot) => Some((slot, offset)),
        _ => None,
    }
}

fn touch(function: &Function, value: Value) -> Option<Touch> {
    let place = function.place(value).filter(|place| !place.access.volatile && !place.is_masked)?;
    let (slot, offset) = slot_at(function, place.pointer)?;
    Some(Touch { slot, offset, ty: place.ty, stored: place.access.stored })
}

impl Touch {
    fn end(self) -> i64 {
        self.offset.saturating_add(
            Access::new(Space::Private).stored_as(self.stored).bytes(self.ty).into(),
        )
    }

    /// No lane straddles two words.
    fn is_regular(self) -> bool {
        self.offset % i64::from(self.stored.lane_bytes(self.ty).min(4)) == 0
    }
}

/// The slots that are in use, and whose address goes nowhere but to plain loads and stores.
fn promotable(function: &Function, is_allowed: Allowed) -> FxHashSet<Slot> {
    let mut used = FxHashSet::default();
    let mut escapes = SecondaryMap::<Slot, bool>::new();
    for data in function.blocks.values() {
        let mut note = |value: Value, harmless: bool| {
            if let Some((slot, _)) = slot_at(function, value) {
                used.insert(slot);
                escapes[slot] |= !harmless;
            }
        };
        for &value in &data.insts {
            let inst = &function[value];
            let first_is_harmless = match inst.op {
                Op::PtrAdd => slot_at(function, value).is_some(),
                _ => touch(function, value).is_some_and(|touch| {
                    touch.is_regular() && is_allowed(touch, function.slots[touch.slot].size)
                }),
            };
            for (index, &arg) in inst.args.iter().enumerate() {
                note(arg, index == 0 && first_is_harmless);
            }
        }
        data.exit.uses().for_each(|value| note(value, false));
    }
    used.retain(|&slot| !escapes[slot]);
    used
}

/// The accesses that share bytes, or then a word, with an access of another form. Each comes with the
/// type of lane that all those have, if there is one.
fn overlapping_touches(
    function: &Function,
    slots: &FxHashSet<Slot>,
) -> FxHashMap<Value, (Touch, Option<Scalar>)> {
    let touches = function.insts().filter_map(|value| Some((value, touch(function, value)?)));
    let mut touches: Vec<_> = touches.filter(|(_, touch)| slots.contains(&touch.slot)).collect();
    touches.sort_by_key(|(_, touch)| (touch.slot, touch.offset));
    let mut reach = i64::MIN;
    let clusters = touches.chunk_by_mut(|(_, a), (_, b)| {
        reach = reach.max(a.end());
        let joined = a.slot == b.slot && b.offset & !3 < reach;
        reach = if joined { reach } else { i64::MIN };
        joined
    });
    let clash = |pair: &[(Value, Touch)]| {
        let (a, b) = (pair[0].1, pair[1].1);
        b.offset < a.end() && (a.offset, a.ty, a.stored) != (b.offset, b.ty, b.stored)
    };
    let mixed = clusters.filter(|cluster| cluster.windows(2).any(clash));
    let with_common_lane = |cluster: &[(Value, Touch)]| {
        let scalar = cluster[0].1.ty.scalar;
        let is_alike = |(_, touch): &(Value, Touch)| {
            (touch.ty.scalar, touch.stored) == (scalar, Stored::Whole)
                && touch.offset % i64::from(scalar.bytes()) == 0
        };
        let common = cluster.iter().all(is_alike).then_some(scalar);
        cluster.iter().map(|&(value, touch)| (value, (touch, common))).collect::<Vec<_>>()
    };
    mixed.flat_map(|cluster| with_common_lane(cluster)).collect()
}

fn access_by_pieces(
    function: &Function,
    touches: &FxHashMap<Value, (Touch, Option<Scalar>)>,
) -> Function {
    replace(function, |b, value, args| {
        let &(Touch { offset, ty, stored, .. }, common) = touches.get(&value)?;
        let size = i64::from(stored.lane_bytes(ty));
        let start = b.offset(args[0], -offset);
        let lanes: Args = (0..ty.lanes)
            .map(|lane| {
                let at = offset + i64::from(lane) * size;
                match args.get(1) {
                    stored_value if common.is_some() => {
                        let address = b.offset(start, at);
                        let lane = stored_value.map(|&whole| b.extract(whole, lane));
                        lane.inspect(|&lane| b.store(WORD, address, lane))
                            .unwrap_or_else(|| b.load(ty.element(), WORD, address))
                    }
                    Some(&stored_value) => {
                        let lane = b.extract(stored_value, lane);
                        store_in_words(b, start, at, lane, stored);
                        lane
                    }
                    None => load_from_words(b, start, at, ty.element(), stored),
                }
            })
            .collect();
        Some(b.build(&lanes))
    })
}

const WORD: Access = Access::new(Space::Private);

fn load_from_words(b: &mut Builder, start: Value, at: i64, ty: Type, stored: Stored) -> Value {
    let words: Args = (0..stored.lane_bytes(ty).div_ceil(4))
        .map(|index| {
            let address = b.offset(start, (at & !3) + 4 * i64::from(index));
            let word = b.load(Type::I32, WORD, address);
            b.binary_with(Binary::ShrU, word, 8 * (at & 3))
        })
        .collect();
    b.assemble(&words, ty, stored)
}

fn store_in_words(b: &mut Builder, start: Value, at: i64, lane: Value, stored: Stored) {
    let bits = 8 * stored.lane_bytes(b.ty(lane));
    for (index, mut word) in (0..).zip(b.to_words(lane, stored)) {
        let address = b.offset(start, (at & !3) + 4 * index);
        if bits < 32 {
            let old = b.load(Type::I32, WORD, address);
            let kept = b.binary_with(Binary::And, old, !(((1 << bits) - 1) << (8 * (at & 3))));
            let placed = b.binary_with(Binary::Shl, word, 8 * (at & 3));
            word = b.binary(Binary::Or, kept, placed);
        }
        b.store(WORD, address, word);
    }
}

/// One variable's accesses.
#[derive(Default)]
struct Uses {
    written: FxHashMap<Block, Value>,
    /// The loads that no store in their block comes before.
    exposed: Vec<(Block, Value)>,
}

fn make_variables(function: &mut Function, slots: &FxHashSet<Slot>) {
    let cfg = Cfg::new(function);
    let mut aliases = Aliases::default();
    let mut variables = BTreeMap::<(Slot, i64), Uses>::new();
    for &block in &cfg.order {
        let old = std::mem::take(&mut function[block].insts);
        let mut kept = Vec::with_capacity(old.len());
        for value in old {
            let Some(touch) = touch(function, value).filter(|touch| slots.contains(&touch.slot))
            else {
                kept.push(value);
                continue;
            };
            let uses = variables.entry((touch.slot, touch.offset)).or_default();
            if let Some(&stored) = function[value].args.get(1) {
                let wrapped = wrap_in_place(function, stored, touch.stored, &mut kept);
                uses.written.insert(block, wrapped);
            } else if let Some(&written) = uses.written.get(&block) {
                aliases.set(value, written);
            } else {
                uses.exposed.push((block, value));
            }
        }
        function[block].insts = kept;
    }
    let ssa = Ssa::new(&cfg);
    for Uses { written, exposed } in variables.into_values() {
        let Some(&(_, first)) = exposed.first() else { continue };
        let mut variable = ssa.variable(function[first].ty, written, &[]);
        for (block, load) in exposed {
            let value = variable.read(function, block);
            if function[value].op == Op::Param && function[value].ty.scalar.is_integer() {
                let loaded = function[load].facts;
                function[value].facts = function[value].facts.both(loaded);
            }
            aliases.set(load, value);
        }
    }
    aliases.apply(function);
}

/// `Builder::wrap`, appended to `insts`.
fn wrap_in_place(
    function: &mut Function,
    value: Value,
    stored: Stored,
    insts: &mut Vec<Value>,
) -> Value {
    let ty = function[value].ty;
    stored.wrapping_steps().iter().fold(value, |value, &(op, amount)| {
        let amount = function.constant(ty, amount);
        let next = function.add_value(Op::Binary(op), ty, &[value, amount], function[value].line);
        insts.push(next);
        next
    })
}
