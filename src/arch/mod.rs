//! All of the driver's own code that depends on the kind of CPU. Each file here gives the same items:
//!
//! - `FloatState`, with `read_float_state`, `write_float_state` and `float_state_for_kernels`;
//! - `HAS_STREAMING_STORES`, `stream_line` and `finish_streaming`;
//! - `features`.
//!
//! Generated code is Cranelift's concern, unless `features` allows the AVX2 emitter.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod host;

pub use host::*;

/// The bytes that `stream_line` moves.
pub const LINE: usize = 64;

/// What the CPU offers, as far as it changes a kernel's results or the choice of back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Features {
    /// `Op::Fma` may be used.
    pub fma: bool,
    /// The 256-bit emitter can run.
    pub avx2: bool,
    /// The gather instructions are likely to beat a load for each lane.
    pub fast_gathers: bool,
}
