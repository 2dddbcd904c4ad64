//! x86-64.

use super::Features;
use std::arch::x86_64::{__cpuid, __m128i, _mm_sfence, _mm_stream_si128};
use std::arch::{asm, is_x86_feature_detected as has};

pub fn features() -> Features {
    let avx2 = has!("avx2")
        && has!("fma")
        && has!("f16c")
        && has!("bmi1")
        && has!("bmi2")
        && has!("lzcnt")
        && has!("popcnt");
    let fast_gathers = __cpuid(0).ebx == u32::from_le_bytes(*b"Genu");
    Features { fma: has!("fma"), avx2, fast_gathers }
}

/// MXCSR.
pub type FloatState = u32;
const FLAGS: FloatState = 0x3f;
const EXCEPTIONS_MASKED: FloatState = 0x1f80;

pub fn float_state_for_kernels(state: FloatState) -> FloatState {
    state & FLAGS | EXCEPTIONS_MASKED
}

pub fn read_float_state() -> FloatState {
    let mut state = 0;
    // SAFETY: stores four bytes into `state`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &mut state, options(nostack)) };
    state
}

pub fn write_float_state(state: FloatState) {
    // SAFETY: the value is the default mode or one that this thread had before.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &state, options(nostack)) };
}

pub const HAS_STREAMING_STORES: bool = true;

/// # Safety
/// Both lines are valid, and `to` is aligned.
#[inline(always)]
pub unsafe fn stream_line(to: *mut u8, from: *const u8) {
    // SAFETY: the caller vouches for both lines.
    unsafe {
        let ([a, b, c, d], to) =
            (from.cast::<[__m128i; 4]>().read_unaligned(), to.cast::<__m128i>());
        _mm_stream_si128(to, a);
        _mm_stream_si128(to.add(1), b);
        _mm_stream_si128(to.add(2), c);
        _mm_stream_si128(to.add(3), d);
    }
}

pub fn finish_streaming() {
    // SAFETY: every x86-64 CPU has this instruction.
    unsafe { _mm_sfence() };
}
