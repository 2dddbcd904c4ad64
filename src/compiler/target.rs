//! What the CPU offers, as far as it changes a kernel's results or the choice of back end.

use crate::lazy::Lazy;

pub use crate::arch::Features;

/// What a back end can do with vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vectors {
    /// Cranelift, with work-items taken one at a time.
    Unused,
    /// Cranelift's 128 bits.
    Portable,
    /// Our own emitter's 256 bits, with masked accesses, gathers and a shift count for each lane.
    Avx2,
}

impl Vectors {
    pub fn bytes(self) -> u32 {
        if self == Self::Avx2 { 32 } else { 16 }
    }

    /// The 32-bit lanes of one register.
    pub fn lanes(self) -> u8 {
        (self.bytes() / 4) as u8
    }
}

static HOST: Lazy<Features> = Lazy::new(crate::arch::features);

impl Features {
    pub fn host() -> Self {
        *HOST
    }
}

pub const CACHE_LINE: u64 = crate::arch::LINE as u64;
