//! Atomics, barriers and fences. The built-ins serve every memory scope alike.

use super::built_ins::Sign::{Signed, Unsigned};
use super::{Lowering, Step, Typed};
use crate::compiler::ir::{Binary, Value};
use crate::compiler::spirv::Result;
use crate::compiler::spirv::types::Type;
use crate::compiler::spirv::words::Operands;
use spirv::{MemorySemantics, Op};

/// OpenCL C's `memory_order` for each ordering bit of the semantics, the strongest first.
const ORDERS: [(MemorySemantics, i64); 4] = [
    (MemorySemantics::SEQUENTIALLY_CONSISTENT, 5),
    (MemorySemantics::ACQUIRE_RELEASE, 4),
    (MemorySemantics::RELEASE, 3),
    (MemorySemantics::ACQUIRE, 2),
];
const RELAXED: i64 = 0;

/// The semantics' bits for local and global memory are OpenCL C's fence flags, shifted by this.
pub const FENCE_FLAGS_SHIFT: i64 = 8;

impl Lowering<'_, '_> {
    pub(super) fn atomic(&mut self, step: Step) -> Result<Option<Value>> {
        let Step { op, ty, mut operands, .. } = step;
        let (name, sign) = match op {
            Op::AtomicLoad => ("atomic_load_explicit", Unsigned),
            Op::AtomicStore => ("atomic_store_explicit", Unsigned),
            Op::AtomicExchange => ("atomic_exchange_explicit", Unsigned),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                ("atomic_cmpxchg", Unsigned)
            }
            Op::AtomicIAdd | Op::AtomicFAddEXT | Op::AtomicIIncrement => {
                ("atomic_fetch_add_explicit", Unsigned)
            }
            Op::AtomicISub | Op::AtomicIDecrement => ("atomic_fetch_sub_explicit", Unsigned),
            Op::AtomicUMin | Op::AtomicFMinEXT => ("atomic_fetch_min_explicit", Unsigned),
            Op::AtomicUMax | Op::AtomicFMaxEXT => ("atomic_fetch_max_explicit", Unsigned),
            Op::AtomicSMin => ("atomic_fetch_min_explicit", Signed),
            Op::AtomicSMax => ("atomic_fetch_max_explicit", Signed),
            Op::AtomicAnd => ("atomic_fetch_and_explicit", Unsigned),
            Op::AtomicOr => ("atomic_fetch_or_explicit", Unsigned),
            Op::AtomicXor => ("atomic_fetch_xor_explicit", Unsigned),
            Op::AtomicFlagTestAndSet => ("atomic_flag_test_and_set_explicit", Signed),
            Op::AtomicFlagClear => ("atomic_flag_clear_explicit", Signed),
            Op::ControlBarrier => {
                let name = format!("{}_barrier", self.group_name(&mut operands)?);
                return self.synchronise(&name, operands).map(Some);
            }
            Op::MemoryBarrier => return self.synchronise("mem_fence", operands).map(Some),
            _ => return Ok(None),
        };
        let (object, _scope) = (self.next(&mut operands)?, operands.word()?);
        let order = self.order(&mut operands)?;
        let mut args = vec![object];
        match op {
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let [_, new, expected] = operands.words()?;
                args.extend(self.all(&[expected, new])?);
            }
            Op::AtomicIIncrement | Op::AtomicIDecrement => {
                ty.integer()?;
                args.extend([Typed { value: self.builder.int(ty.lowered(), 1), ty }, order]);
            }
            _ => args.extend(self.all(operands.rest())?.into_iter().chain([order])),
        }
        self.built_in(name, sign, &args, ty).map(Some)
    }

    /// Semantics that are only known at run time get the strongest order.
    fn order(&mut self, operands: &mut Operands) -> Result<Typed> {
        let semantics = self.value(operands.word()?, Type::INT)?;
        let bits = self.builder.function.bits(semantics).unwrap_or(u64::MAX);
        let found = ORDERS.iter().find(|(bit, _)| bits as u32 & bit.bits() != 0);
        Ok(self.int(found.map_or(RELAXED, |&(_, order)| order)))
    }

    /// The operands are a memory scope and semantics.
    fn synchronise(&mut self, name: &str, mut operands: Operands) -> Result<Value> {
        let [_scope, semantics] = operands.words()?;
        let semantics = self.value(semantics, Type::INT)?;
        let memories = self.builder.binary_with(Binary::ShrU, semantics, FENCE_FLAGS_SHIFT);
        // Images count as global memory, and their bit lies two above its own.
        let images = self.builder.binary_with(Binary::ShrU, memories, 2);
        let images = self.builder.binary_with(Binary::And, images, 2);
        let flags = self.builder.binary_with(Binary::And, memories, 3);
        let value = self.builder.binary(Binary::Or, flags, images);
        self.built_in(name, Unsigned, &[Typed { value, ty: Type::INT }], Type::Void)
    }
}
