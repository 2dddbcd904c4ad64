//! The operations. Unless it says otherwise, each works lane by lane on operands of one type.

use super::{Slot, SymbolRef, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// These bits in every lane. Constants belong to no block.
    Const(u64),
    /// Any value; like a constant, in no block.
    Undef,
    /// A parameter of a block. The entry block's are the function's.
    Param,

    Unary(Unary),
    Binary(Binary),
    /// Gives `Bool` lanes.
    Compare(Compare),
    Cast(Cast),
    /// `a * b + c`, rounded once. Only for targets that have the instruction.
    Fma,
    /// `a * b + c`: an `Fma` where the target has one, otherwise rounded twice.
    Mad,
    /// `condition ? a : b`. A scalar condition may choose between vectors.
    Select,

    Splat,
    /// A vector from one scalar per lane.
    Build,
    Extract(u8),
    /// `(vector, scalar)`.
    Insert(u8),
    /// Lanes picked from two vectors of one type, numbered through both. Widened code only.
    Shuffle([u8; 8]),
    /// `(vector, indices)`: eight 32-bit lanes, picked by the low bits of each index. Widened code
    /// for AVX2 only.
    Permute,
    /// `(vector, picks)`: each byte of `picks` names one in the same 16 bytes of the vector, or zero
    /// by its top bit. Widened code for AVX2 only.
    PickBytes,
    /// A `Bool` vector as an `I32` with one bit per lane.
    MaskBits,

    /// In machine form only: a comparison that sets every bit of each lane where it holds.
    Mask(Compare),
    /// In machine form only: `Select` by such a mask.
    Blend,
    /// In machine form only: the same register, cut into other lanes.
    Recast,
    /// In machine form only: casts as many low lanes as both types have.
    Convert(Cast),
    /// In machine form only: the `I64` products of the low halves of `I64` lanes.
    MulHalves {
        signed: bool,
    },
    /// In machine form for AVX2 only: each `I32` lane's two products of signed 16-bit halves, summed.
    MulShorts,
    /// In machine form for AVX2 only: the sum of each lane's bytes.
    SumBytes,
    /// For AVX2 only: works on lanes of this many bits, 8 or 16, which lie side by side in `I32` lanes.
    Packed(Packed, u8),

    /// `(pointer, I64 byte offset)`. The result points into the same object.
    PtrAdd,
    /// The address of a private variable of this call.
    SlotAddress(Slot),
    /// The address of a `Global`.
    Address(SymbolRef),
    /// `(pointer)`: consecutive lanes, with no padding. Widened code may add a lane mask.
    Load(Access),
    /// `(pointer)`: a load of `Access::is_steady` memory, through a pointer that the group shares.
    Peek,
    /// `(pointer, value)`. Widened code may add a lane mask.
    Store(Access),
    /// `(base, indices, mask)`: each lane that is on, from `base + index * scale`.
    /// Widened code only.
    Gather(Access, u8),
    /// `(pointer, operand)`, or `(pointer, expected, new)`. Gives the old value, an `I32` or `I64`.
    Atomic(Atomic, Space),
    /// Orders this work-item's memory accesses as other threads see them.
    Fence,
    /// `(pointer)`: a hint that never faults.
    Prefetch,

    /// An `I64` fact about the work-item or its range, in one dimension.
    Query(Query, u8),
    Barrier,
    SubGroup(Collective),
    Call(SymbolRef),
    /// A call into the driver. Operands and result are `I64`.
    Service(Service),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// The lane's width for zero, as with `Ctz`.
    Clz,
    Ctz,
    Popcount,
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// To the nearest integer, ties to even.
    Rint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packed {
    Binary(Binary),
    Shift(Binary, u8),
    /// Like `Greater`, sets every bit of each lane where it holds.
    Equal,
    /// Signed.
    Greater,
    /// `(mask, yes, no)`.
    Blend,
    /// From natural lanes of twice the size. Each 16 bytes come from those of one operand, then of the other.
    Narrow,
    /// From the bytes of half a register.
    Widen {
        signed: bool,
    },
}

/// Shifts and rotations take their count, of the same type, modulo the lane's width.
/// A divisor of zero acts as one, and the lowest integer divided by -1 wraps.
/// `And`, `Or` and `Xor` also take `Bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    MulHiS,
    MulHiU,
    DivS,
    DivU,
    RemS,
    RemU,
    And,
    Or,
    Xor,
    Shl,
    ShrS,
    ShrU,
    Rotl,
    MinS,
    MinU,
    MaxS,
    MaxU,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `a < b ? a : b`, so `b` when either is NaN.
    FMin,
    /// `a > b ? a : b`, so `b` when either is NaN.
    FMax,
}

/// "Greater" is "less" with the operands swapped. Of the float tests, only `FNe` holds for NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    LtS,
    LeS,
    LtU,
    LeU,
    FEq,
    FNe,
    FLt,
    FLe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    /// `I64` to `I32`.
    Narrow,
    /// `I32` to `I64`.
    SExt,
    ZExt,
    /// `SExt` of an array index, which lies within ±2^30 wherever the result is used.
    IndexExt,
    /// Between the integer and the float of one size.
    Bits,
    /// Rounds to nearest, as does `FloatToFloat`.
    SignedToFloat,
    UnsignedToFloat,
    /// Rounds toward zero; NaN and values out of range give the lowest integer.
    FloatToSigned,
    FloatToFloat,
    /// The low 16 bits of an `I32` to `F32`.
    HalfToFloat,
    /// `F32` to a zero-extended half, rounding to nearest.
    FloatToHalf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Add,
    Sub,
    And,
    Or,
    Xor,
    MinS,
    MinU,
    MaxS,
    MaxU,
    Exchange,
    CompareExchange,
    /// These three take the integers as the bits of floats.
    FAdd,
    /// Like `FMax`, prefers a number to a NaN.
    FMin,
    FMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    /// Any of the others but `Constant`.
    Generic,
}

/// How a lane lies in memory. The narrow forms load to, and store from, `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stored {
    Whole,
    U8,
    S8,
    U16,
    S16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    pub stored: Stored,
    /// Never merged, moved or dropped.
    pub volatile: bool,
    /// The address may not be a multiple of one lane's stored size.
    pub packed: bool,
    /// A store of whole, aligned registers that need not pass through the caches.
    pub streaming: bool,
    /// Part of an argument's description, which is always there and never changes.
    pub is_steady: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    GlobalId,
    LocalId,
    GroupId,
    GlobalSize,
    LocalSize,
    EnqueuedLocalSize,
    NumGroups,
    GlobalOffset,
    /// Has dimension 0 only.
    WorkDim,
}

/// What the work-items of a sub-group that are in the same place do together. Operands are scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    Barrier,
    /// `(Bool)`: an `I32` with the bit of each work-item for which it holds.
    Ballot,
    /// `(value, I32 place)`: the value of the work-item at that place, modulo the sub-group's size.
    /// Zero if that one is absent.
    Pick,
    /// `(value, neutral constant)`, over clusters of this size. Each step combines a work-item's value
    /// with the one at a distance, which starts at half a cluster; the first one's result counts.
    Reduce(Binary, u8),
    /// `(value, neutral constant)`. Each step combines the value at a distance before a work-item
    /// with its own; the distance starts at one.
    Scan {
        op: Binary,
        is_exclusive: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    /// `(format, arguments, size of arguments)`; see `compiler::printf`.
    Printf,
    /// `(to, from, element count, element size, to stride, from stride)`, strides in elements.
    /// Starts a copy; one work-item calls it for its group.
    StartCopy,
    /// Returns once every copy that this group started is complete.
    AwaitCopies,
    /// `(pointer, end of private memory)`: `Private`, `Local` or `Global` as a number. The second
    /// operand is zero until private memory has its place.
    SpaceOf,
    /// `(operation, pipe, reservation, count or index, packet, size of packet)`; see
    /// `compiler::pipe`.
    Pipe,
    /// `(site, work-item, four operands)`; see `compiler::check`.
    Check,
}

impl Op {
    /// The result depends on the operands alone, so the operation may be moved, merged or dropped.
    pub fn is_pure(self) -> bool {
        !self.has_effect() && !matches!(self, Self::Param | Self::Load(_) | Self::Gather(..))
    }

    /// Must run even when nothing uses its result.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Load(access) | Self::Gather(access, _) => access.volatile,
            Self::Store(_)
            | Self::Atomic(..)
            | Self::Fence
            | Self::Prefetch
            | Self::Barrier
            | Self::SubGroup(_)
            | Self::Call(_)
            | Self::Service(_) => true,
            _ => false,
        }
    }

    /// Each lane of the result depends on that lane of the operands alone.
    pub fn is_lanewise(self) -> bool {
        matches!(
            self,
            Self::Unary(_)
                | Self::Binary(_)
                | Self::Compare(_)
                | Self::Cast(_)
                | Self::Fma
                | Self::Mad
                | Self::Select
                | Self::PtrAdd
        )
    }

    pub fn is_collective(self) -> bool {
        matches!(self, Self::SubGroup(_))
    }

    /// Lives outside the blocks.
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Const(_) | Self::Undef)
    }
}

impl Binary {
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(
            self,
            Add | Mul | MulHiS | MulHiU | And | Or | Xor | MinS | MinU | MaxS | MaxU | FAdd | FMul
        )
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::DivS | Self::DivU | Self::RemS | Self::RemU)
    }
}

impl Compare {
    /// The test that, with its operands swapped, holds when this one does not.
    pub fn opposite(self) -> Option<Self> {
        Some(match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::FEq => Self::FNe,
            Self::FNe => Self::FEq,
            Self::LtS => Self::LeS,
            Self::LeS => Self::LtS,
            Self::LtU => Self::LeU,
            Self::LeU => Self::LtU,
            Self::FLt | Self::FLe => return None,
        })
    }
}

impl Atomic {
    /// The operation that combines the old value with the operand.
    pub fn binary(self) -> Option<Binary> {
        Some(match self {
            Self::Add => Binary::Add,
            Self::Sub => Binary::Sub,
            Self::And => Binary::And,
            Self::Or => Binary::Or,
            Self::Xor => Binary::Xor,
            Self::MinS => Binary::MinS,
            Self::MinU => Binary::MinU,
            Self::MaxS => Binary::MaxS,
            Self::MaxU => Binary::MaxU,
            _ => return None,
        })
    }

    /// The operation on floats that combines the operand with the old value, in that order.
    pub fn float_binary(self) -> Option<Binary> {
        Some(match self {
            Self::FAdd => Binary::FAdd,
            Self::FMin => Binary::FMin,
            Self::FMax => Binary::FMax,
            _ => return None,
        })
    }
}

impl Space {
    /// A pointer into `other` is also one into this space.
    pub fn holds(self, other: Self) -> bool {
        self == other || self == Self::Generic && other != Self::Constant
    }
}

impl Stored {
    /// The bytes that one lane of `ty` takes in memory.
    pub fn lane_bytes(self, ty: Type) -> u32 {
        match self {
            Self::Whole => ty.scalar.bytes(),
            Self::U8 | Self::S8 => 1,
            Self::U16 | Self::S16 => 2,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16)
    }

    /// The operations, each with its constant, that do to a value what storing and loading would.
    pub fn wrapping_steps(self) -> &'static [(Binary, u64)] {
        match self {
            Self::Whole => &[],
            Self::U8 => &[(Binary::And, 0xff)],
            Self::U16 => &[(Binary::And, 0xffff)],
            Self::S8 => &[(Binary::Shl, 24), (Binary::ShrS, 24)],
            Self::S16 => &[(Binary::Shl, 16), (Binary::ShrS, 16)],
        }
    }

    /// The lane that these bytes of memory load as.
    pub fn extend(self, bits: u64) -> u64 {
        match self {
            Self::S8 => (bits as i8 as u32).into(),
            Self::S16 => (bits as i16 as u32).into(),
            _ => bits,
        }
    }
}

impl Access {
    /// An ordinary access to whole, aligned lanes.
    pub const fn new(space: Space) -> Self {
        Self {
            space,
            stored: Stored::Whole,
            volatile: false,
            packed: false,
            streaming: false,
            is_steady: false,
        }
    }

    pub const fn stored_as(self, stored: Stored) -> Self {
        Self { stored, ..self }
    }

    /// The bytes that a value of `ty` takes in memory.
    pub fn bytes(self, ty: Type) -> u32 {
        self.stored.lane_bytes(ty) * u32::from(ty.lanes)
    }
}
