//! What the CPU offers, as far as it changes a kernel's results or the choice of back end.

use once_cell::sync::Lazy;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Features {
    /// `Op::Fma` may be used.
    pub fma: bool,
    /// The 256-bit emitter can run.
    pub avx2: bool,
    /// The gather instructions are likely to beat a load for each lane.
    pub fast_gathers: bool,
}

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

static HOST: Lazy<Features> = Lazy::new(Features::detect);

impl Features {
    pub fn host() -> Self {
        *HOST
    }

    #[cfg(target_arch = "x86_64")]
    fn detect() -> Self {
        use std::arch::is_x86_feature_detected as has;
        let avx2 = has!("avx2")
            && has!("fma")
            && has!("f16c")
            && has!("bmi1")
            && has!("bmi2")
            && has!("lzcnt")
            && has!("popcnt");
        let fast_gathers = std::arch::x86_64::__cpuid(0).ebx == u32::from_le_bytes(*b"Genu");
        Self { fma: has!("fma"), avx2, fast_gathers }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn detect() -> Self {
        Self { fma: true, avx2: false, fast_gathers: false }
    }
}
