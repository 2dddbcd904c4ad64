//! Turns a kernel, its arguments and a range into code that runs work-groups.
//!
//! Launches that can share machine code form a `family`. Its first launch waits for one quickly
//! compiled `variant`; `tuning` finds faster ones in the background once run time repays them.

mod check;
mod code_memory;
mod explain;
mod family;
mod frame;
mod geometry;
mod interpreted;
mod services;
mod stored;
mod trial;
mod tuning;
mod variables;
mod variant;
mod variations;

pub use crate::compiler::group::MAX_GROUP_SIZE;
pub use variant::Report;

use super::cache::Cache;
use super::context::Context;
use super::settings::{Simd, settings};
use crate::compiler::group::frame::FrameLayout;
use crate::compiler::ir::Space;
use crate::compiler::opt::inline::CallGraph;
use crate::compiler::opt::library::Library;
use crate::compiler::program::{Kernel, ParamKind, Program};
use crate::compiler::target::{Features, Vectors};
use crate::exec::Worker;
use crate::locks::Mutex;
use check::{Checked, Watch};
use family::{Families, Run};
use interpreted::Interpreted;
use once_cell::sync::OnceCell;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use stored::Identity;
use variables::Variables;

/// Local sizes that are a multiple of this leave no lane idle.
pub const PREFERRED_GROUP_MULTIPLE: usize = 8;

/// The compiler recurses only over nesting that has a limit, and grows the stack where it has none.
const COMPILER_STACK: usize = 1 << 20;

#[derive(Clone, Debug)]
pub enum Argument {
    /// A scalar, vector, struct or union, of exactly its parameter's size.
    Bytes(SmallVec<u8, 16>),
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

/// What the kernels of one built program share.
struct Shared {
    library: Library,
    variables: Variables,
    /// Present if the program's code goes in the disk cache.
    identity: Option<Identity>,
    /// None to interpret.
    vectors: Option<Vectors>,
    /// With `SANDHILL_CHECK`, for each kernel: its checks, or why it cannot have them.
    checked: Vec<Result<Arc<Checked>, String>>,
}

/// A built program's variables and machine code.
pub struct Executable {
    shared: Arc<Shared>,
    kernels: Vec<OnceCell<Arc<KernelCode>>>,
}

/// The variants of one kernel.
pub struct KernelCode {
    source: Arc<Source>,
    families: Mutex<Families>,
}

/// All that compiling a kernel needs.
struct Source {
    shared: Arc<Shared>,
    kernel: Arc<Kernel>,
    frame: FrameLayout,
    checked: Option<Result<Arc<Checked>, String>>,
    summary: OnceCell<Summary>,
}

struct Summary {
    calls: CallGraph,
    local_bytes: u64,
    /// The work-items of a group share memory or meet at barriers.
    cooperates: bool,
}

/// One run of a kernel over a range, cut into independent pieces.
pub struct Launch(Way, Option<Arc<Watch>>);

enum Way {
    Compiled(Run),
    Interpreted(Box<Interpreted>),
}

fn on_compiler_stack<T>(work: impl FnOnce() -> T) -> T {
    let _no_fork = super::fork::NoFork::enter();
    stacker::maybe_grow(COMPILER_STACK, 8 * COMPILER_STACK, work)
}

impl Executable {
    pub fn new(program: Arc<Program>, is_from_binary: bool) -> Self {
        if settings().check {
            return Self::checked(&program, settings().simd);
        }
        let identity = Cache::get()
            .map(|_| Identity { hash: blake3::hash(&program.to_binary()), is_from_binary });
        Self::with(Library::new(program, Features::host()), settings().simd, identity, Vec::new())
    }

    /// Leaves the disk cache out.
    pub fn limited_to(program: Arc<Program>, simd: Simd) -> Self {
        Self::with(Library::new(program, Features::host()), simd, None, Vec::new())
    }

    /// Its kernels report their faults. They run one work-item at a time, in order, and their code
    /// stays out of the disk cache.
    fn checked(program: &Program, simd: Simd) -> Self {
        let instrument = || crate::compiler::check::instrument(program, Features::host());
        let (library, checks) = on_compiler_stack(instrument);
        let checked = checks.into_iter().map(|checks| checks.map(Checked::new)).collect();
        Self::with(library, simd.min(Simd::Scalar), None, checked)
    }

    fn with(
        library: Library,
        simd: Simd,
        identity: Option<Identity>,
        checked: Vec<Result<Arc<Checked>, String>>,
    ) -> Self {
        let vectors = match simd {
            Simd::Interpret => None,
            Simd::Scalar => Some(Vectors::Unused),
            Simd::Bits256 if library.features.avx2 => Some(Vectors::Avx2),
            _ => Some(Vectors::Portable),
        };
        let kernels = library.program().kernels.iter().map(|_| OnceCell::new()).collect();
        let variables = Variables::new(identity.as_ref().map(|it| &it.hash));
        Self {
            shared: Arc::new(Shared { library, variables, identity, vectors, checked }),
            kernels,
        }
    }

    /// The code for `program.kernels[index]`.
    pub fn kernel(&self, index: usize) -> Arc<KernelCode> {
        let make = || {
            let kernel = self.shared.library.program().kernels[index].clone();
            let frame = FrameLayout::new(&kernel.params);
            let checked = self.shared.checked.get(index).cloned();
            let source = Source {
                shared: self.shared.clone(),
                kernel,
                frame,
                checked,
                summary: OnceCell::new(),
            };
            Arc::new(KernelCode { source: Arc::new(source), families: Mutex::default() })
        };
        self.kernels[index].get_or_init(make).clone()
    }
}

impl Source {
    fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| {
            let _mode = crate::exec::FloatMode::enter();
            let library = &self.shared.library;
            let calls = on_compiler_stack(|| CallGraph::new(library, &self.kernel.symbol));
            let local_bytes =
                calls.local_variables.iter().map(|name| library.global(name).size).sum();
            let takes_local = self
                .kernel
                .params
                .iter()
                .any(|param| param.kind == ParamKind::Pointer(Space::Local));
            Summary { cooperates: takes_local || calls.behaviour().cooperates, calls, local_bytes }
        })
    }
}

impl KernelCode {
    /// The size of the kernel's own local variables.
    pub fn local_bytes(&self) -> u64 {
        match &self.source.checked {
            Some(Ok(checked)) => checked.checks.local_bytes,
            _ => self.source.summary().local_bytes,
        }
    }

    /// The private memory that one work-item needs.
    pub fn private_bytes(&self) -> u64 {
        self.source.summary().calls.private_bytes
    }

    /// The local size that a launch with none would get.
    pub fn suggested_local_size(&self, range: &NdRange) -> [usize; 3] {
        geometry::suggested_local_size(range)
    }

    /// Copies the arguments, and compiles a variant if none fits.
    pub fn prepare(
        self: &Arc<Self>,
        arguments: &[Argument],
        range: &NdRange,
    ) -> Result<Launch, LaunchError> {
        self.prepare_in(None, arguments, range)
    }

    /// Like `prepare`. A checked kernel may also reach the shared virtual memory of `context`.
    #[inline]
    pub fn prepare_in(
        self: &Arc<Self>,
        context: Option<&Arc<Context>>,
        arguments: &[Argument],
        range: &NdRange,
    ) -> Result<Launch, LaunchError> {
        match &self.source.checked {
            None => Ok(Launch(self.way(arguments, range)?, None)),
            Some(Ok(checked)) => {
                let (watch, arguments) =
                    Watch::new(&self.source, checked, (arguments, range), context);
                Ok(Launch(self.way(&arguments, range)?, Some(watch)))
            }
            Some(Err(cause)) => {
                Err(LaunchError(format!("kernel '{}': {cause}", self.source.kernel.name)))
            }
        }
    }

    #[inline]
    fn way(&self, arguments: &[Argument], range: &NdRange) -> Result<Way, LaunchError> {
        Ok(match self.source.shared.vectors {
            Some(_) => {
                Way::Compiled(self.families.lock().prepare(&self.source, arguments, range)?)
            }
            None => {
                Way::Interpreted(Box::new(Interpreted::new(self.source.clone(), arguments, range)?))
            }
        })
    }
}

impl Launch {
    /// The kernel's name.
    #[inline]
    pub fn name(&self) -> &str {
        match &self.0 {
            Way::Compiled(run) => &run.family.source.kernel.name,
            Way::Interpreted(run) => &run.source.kernel.name,
        }
    }

    /// The variant's instructions, with its constants among them.
    pub fn machine_code(&self) -> Option<&[u8]> {
        match &self.0 {
            Way::Compiled(run) => Some(run.variant.machine_code()),
            Way::Interpreted(_) => None,
        }
    }

    /// The number of pieces; at least one.
    pub fn pieces(&self) -> usize {
        match &self.0 {
            Way::Compiled(run) => run.groups,
            Way::Interpreted(run) => run.groups(),
        }
    }

    /// How long one thread would take for all pieces, judging by earlier launches.
    pub fn expected_time(&self) -> Option<Duration> {
        match &self.0 {
            Way::Compiled(run) => run.expected_time(),
            Way::Interpreted(_) => None,
        }
    }

    /// Readies the launch to run once more, for the `count`th time.
    pub fn renew(&mut self, count: u64) {
        if let Way::Compiled(run) = &mut self.0 {
            run.renew(count);
        }
        self.1.iter().for_each(|watch| watch.forget_faults());
    }

    /// What the compiler made of the kernel.
    pub fn report(&self) -> Option<&Report> {
        match &self.0 {
            Way::Compiled(run) => Some(&run.variant.form.report),
            Way::Interpreted(_) => None,
        }
    }

    /// The same launch, pinned to one of the variants that tuning would try. Gives nothing past the
    /// last of them.
    pub fn with_candidate(&self, index: usize) -> Option<Result<Self, LaunchError>> {
        let Way::Compiled(run) = &self.0 else { return None };
        Some(run.with_candidate(index)?.map(|run| Self(Way::Compiled(run), self.1.clone())))
    }

    /// Runs some pieces. The thread must be in the kernels' floating-point mode.
    ///
    /// # Safety
    /// The memory that the arguments point to is alive, and the kernel keeps within it.
    pub unsafe fn run(&self, pieces: Range<usize>, worker: &mut Worker) -> Result<(), LaunchError> {
        // SAFETY: the caller vouches for the arguments.
        let run = || unsafe {
            match &self.0 {
                Way::Compiled(run) => run.groups_in(pieces, worker),
                Way::Interpreted(run) => run.groups_in(pieces, worker),
            }
        };
        match &self.1 {
            Some(watch) => watch.around(run),
            None => run(),
        }
    }
}
