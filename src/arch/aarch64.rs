//! 64-bit Arm.

use super::{Features, LINE};
use std::arch::asm;

pub fn features() -> Features {
    Features { fma: true, avx2: false, fast_gathers: false }
}

/// FPCR and FPSR.
pub type FloatState = (u64, u64);

pub fn float_state_for_kernels((_, flags): FloatState) -> FloatState {
    (0, flags)
}

pub fn read_float_state() -> FloatState {
    let (control, flags);
    // SAFETY: only reads two registers.
    unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) flags) };
    (control, flags)
}

pub fn write_float_state((control, flags): FloatState) {
    // SAFETY: the value is the default mode or one that this thread had before.
    unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) flags) };
}

pub const HAS_STREAMING_STORES: bool = false;

/// # Safety
/// Both lines are valid.
pub unsafe fn stream_line(to: *mut u8, from: *const u8) {
    // SAFETY: the caller vouches for both lines.
    unsafe { to.copy_from_nonoverlapping(from, LINE) };
}

pub fn finish_streaming() {}
