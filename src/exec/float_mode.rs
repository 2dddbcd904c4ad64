//! The floating-point mode of kernels: round to nearest, subnormals kept, exceptions masked.

use crate::arch;
use std::marker::PhantomData;

/// Holds this thread in the kernels' mode. Dropping it restores the caller's mode and flags.
pub struct FloatMode {
    saved: arch::FloatState,
    this_thread: PhantomData<*const ()>,
}

impl FloatMode {
    #[inline]
    pub fn enter() -> Self {
        let saved = arch::read_float_state();
        let wanted = arch::float_state_for_kernels(saved);
        if wanted != saved {
            arch::write_float_state(wanted);
        }
        Self { saved, this_thread: PhantomData }
    }
}

impl Drop for FloatMode {
    #[inline]
    fn drop(&mut self) {
        // A write stalls the pipeline, and is rarely needed.
        if arch::read_float_state() != self.saved {
            arch::write_float_state(self.saved);
        }
    }
}
