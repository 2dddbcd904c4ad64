//! Value types.

/// The type of one lane.
///
/// Integers narrower than 32 bits exist only in memory. As values they are `I32`, sign- or
/// zero-extended as their source type says. Pointers are `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    I32,
    I64,
    F32,
    F64,
}

/// A scalar (one lane), a vector, or nothing (no lanes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u8,
}

impl Scalar {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    pub const fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// A lane with every bit set.
    pub const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// Reads a lane's bits as a signed number.
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        ((bits << unused) as i64) >> unused
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub const fn is_integer(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// The float of the same size.
    pub const fn as_float(self) -> Self {
        if self.bits() == 64 { Self::F64 } else { Self::F32 }
    }

    /// The integer of the same size.
    pub const fn as_integer(self) -> Self {
        match self {
            Self::F32 => Self::I32,
            Self::F64 => Self::I64,
            other => other,
        }
    }
}

impl Type {
    pub const VOID: Self = Self::new(Scalar::Bool, 0);
    pub const BOOL: Self = Self::new(Scalar::Bool, 1);
    pub const I32: Self = Self::new(Scalar::I32, 1);
    pub const I64: Self = Self::new(Scalar::I64, 1);
    pub const F32: Self = Self::new(Scalar::F32, 1);
    pub const F64: Self = Self::new(Scalar::F64, 1);
    pub const POINTER: Self = Self::I64;

    pub const fn new(scalar: Scalar, lanes: u8) -> Self {
        Self { scalar, lanes }
    }

    pub const fn with_lanes(self, lanes: u8) -> Self {
        Self::new(self.scalar, lanes)
    }

    pub const fn with_scalar(self, scalar: Scalar) -> Self {
        Self::new(scalar, self.lanes)
    }

    /// The type of one lane.
    pub const fn element(self) -> Self {
        self.with_lanes(1)
    }

    pub const fn as_integer(self) -> Self {
        self.with_scalar(self.scalar.as_integer())
    }

    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub const fn is_void(self) -> bool {
        self.lanes == 0
    }

    pub const fn bytes(self) -> u32 {
        self.scalar.bytes() * self.lanes as u32
    }
}
