//! Turns a kernel, its arguments and a range into code that runs work-groups.

use crate::compiler::program::Program;
use crate::exec::Worker;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub const MAX_GROUP_SIZE: usize = 4096;
/// Local sizes that are a multiple of this leave no lane idle.
pub const PREFERRED_GROUP_MULTIPLE: usize = 8;

#[derive(Clone, Debug)]
pub enum Argument {
    /// A scalar, vector, struct or union, of exactly its parameter's size.
    Bytes(SmallVec<[u8; 16]>),
    /// A buffer, or null with a size of zero.
    Buffer { address: usize, size: usize },
    /// A pointer into shared virtual memory.
    Shared(usize),
    /// The size of a local array.
    Local(usize),
    /// The image's value in the IR.
    Image(u64),
    /// The sampler's value in the IR.
    Sampler(u32),
}

/// A valid range with at least one work-item. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u8,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    /// Need not divide `global`. With none, the driver chooses.
    pub local: Option<[usize; 3]>,
}

/// Why a kernel could not run: `CL_OUT_OF_RESOURCES`.
#[derive(Clone, Debug)]
pub struct LaunchError(pub String);

/// A built program's variables and machine code.
pub struct Executable {}

/// The variants of one kernel.
pub struct KernelCode {}

/// One run of a kernel over a range, cut into independent pieces.
pub struct Launch {}

impl Executable {
    pub fn new(_program: Arc<Program>) -> Self {
        Self {}
    }

    /// The code for `program.kernels[index]`.
    pub fn kernel(&self, _index: usize) -> Arc<KernelCode> {
        Arc::new(KernelCode {})
    }
}

impl KernelCode {
    /// The size of the kernel's own local variables.
    pub fn local_bytes(&self) -> u64 {
        0
    }

    /// The private memory that one work-item needs.
    pub fn private_bytes(&self) -> u64 {
        0
    }

    /// The local size that a launch with none would get.
    pub fn suggested_local_size(&self, _range: &NdRange) -> [usize; 3] {
        [1; 3]
    }

    /// Copies the arguments, and compiles a variant if none fits.
    pub fn prepare(
        self: &Arc<Self>,
        _arguments: &[Argument],
        _range: &NdRange,
    ) -> Result<Launch, LaunchError> {
        Ok(Launch {})
    }
}

impl Launch {
    /// The number of pieces; at least one.
    pub fn pieces(&self) -> usize {
        1
    }

    /// How long one thread would take for all pieces, judging by earlier launches.
    pub fn expected_time(&self) -> Option<Duration> {
        None
    }

    /// Runs some pieces. The thread must be in the kernels' floating-point mode.
    ///
    /// # Safety
    /// The memory that the arguments point to is alive, and the kernel keeps within it.
    pub unsafe fn run(
        &self,
        _pieces: Range<usize>,
        _worker: &mut Worker,
    ) -> Result<(), LaunchError> {
        Ok(())
    }
}
