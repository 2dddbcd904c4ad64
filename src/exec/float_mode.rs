//! The floating-point mode of kernels: round to nearest, subnormals kept, exceptions masked.

use std::arch::asm;
use std::marker::PhantomData;

/// Holds this thread in the kernels' mode. Dropping it restores the caller's mode and flags.
pub struct FloatMode {
    saved: register::State,
    this_thread: PhantomData<*const ()>,
}

impl FloatMode {
    #[inline]
    pub fn enter() -> Self {
        let saved = register::read();
        let wanted = register::for_kernels(saved);
        if wanted != saved {
            register::write(wanted);
        }
        Self { saved, this_thread: PhantomData }
    }
}

impl Drop for FloatMode {
    #[inline]
    fn drop(&mut self) {
        // A write stalls the pipeline, and is rarely needed.
        if register::read() != self.saved {
            register::write(self.saved);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use super::asm;

    /// MXCSR.
    pub type State = u32;
    const FLAGS: State = 0x3f;
    const EXCEPTIONS_MASKED: State = 0x1f80;

    pub fn for_kernels(state: State) -> State {
        state & FLAGS | EXCEPTIONS_MASKED
    }

    pub fn read() -> State {
        let mut state = 0;
        // SAFETY: stores four bytes into `state`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut state, options(nostack)) };
        state
    }

    pub fn write(state: State) {
        // SAFETY: the value is the default mode or one that this thread had before.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &state, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use super::asm;

    /// FPCR and FPSR.
    pub type State = (u64, u64);

    pub fn for_kernels((_, flags): State) -> State {
        (0, flags)
    }

    pub fn read() -> State {
        let (control, flags);
        // SAFETY: only reads two registers.
        unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) flags) };
        (control, flags)
    }

    pub fn write((control, flags): State) {
        // SAFETY: the value is the default mode or one that this thread had before.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) flags) };
    }
}
