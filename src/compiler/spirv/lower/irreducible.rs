//! Making a cycle with several entries reducible changes which blocks dominate which. In such a
//! function, values therefore pass from block to block in slots, as OpenCL C's variables do.

use crate::compiler::ir::{Access, Block, Builder, Cfg, Compare, Op, Scalar, Slot, Space, Value};
use rustc_hash::{FxHashMap, FxHashSet};

const PRIVATE: Access = Access::new(Space::Private);

pub fn keep_values_in_slots(builder: &mut Builder) {
    let cfg = Cfg::new(&builder.function);
    if cfg.is_reducible {
        return;
    }
    // The entry block dominates every other in any case.
    let mut homes = FxHashMap::<Value, Block>::default();
    for &block in &cfg.order[1..] {
        let data = &builder.function[block];
        homes.extend(data.params.iter().chain(&data.insts).map(|&value| (value, block)));
    }
    let mut slots = FxHashMap::<Value, Slot>::default();
    for &block in &cfg.order[1..] {
        let is_foreign = |value: &Value| homes.get(value).is_some_and(|&home| home != block);
        let foreign: FxHashSet<_> = builder.function.uses_in(block).filter(is_foreign).collect();
        let own = std::mem::take(&mut builder.function[block].insts);
        let mut loaded = FxHashMap::default();
        for value in foreign {
            let slot = *slots.entry(value).or_insert_with(|| save(builder, homes[&value], value));
            loaded.insert(value, restore(builder, block, slot, value));
        }
        builder.function[block].insts.extend(own);
        builder.function.map_uses_in(block, |value| loaded.get(&value).copied().unwrap_or(value));
    }
}

/// Stores a value at the end of its block.
fn save(builder: &mut Builder, home: Block, mut value: Value) -> Slot {
    builder.switch_to(home);
    let ty = builder.ty(value);
    if ty.scalar == Scalar::Bool {
        let [yes, no] = [1, 0].map(|number| builder.int(ty.with_scalar(Scalar::I32), number));
        value = builder.emit_unfolded(Op::Select, builder.ty(yes), &[value, yes, no]);
    }
    let slot = builder.add_slot(builder.ty(value).bytes().into(), 8);
    let address = builder.slot_address(slot);
    builder.store(PRIVATE, address, value);
    slot
}

fn restore(builder: &mut Builder, block: Block, slot: Slot, like: Value) -> Value {
    builder.switch_to(block);
    let (ty, address) = (builder.ty(like), builder.slot_address(slot));
    if ty.scalar != Scalar::Bool {
        return builder.load(ty, PRIVATE, address);
    }
    let number = builder.load(ty.with_scalar(Scalar::I32), PRIVATE, address);
    builder.compare_with(Compare::Ne, number, 0)
}
