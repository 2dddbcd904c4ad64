//! Program objects: where each came from, and how its last build went on each device.
//!
//! All devices run the same code, so one compilation serves every device that it is asked for.

use super::context::Context;
use super::device::Device;
use super::error::{Code, Error, Result, contain_panic, ensure, error};
use super::fork::NoFork;
use super::heap::check_reserve;
use super::launch::Executable;
use super::object::{Header, object};
use super::profile::{self, Activity, Kind};
use crate::compiler::front::limits::MAX_SOURCE_BYTES;
use crate::compiler::options::Options;
use crate::compiler::program::{
    self as compiler, Failure, FailureKind, Files, Intermediate, ProgramKind,
};
use crate::exec::FloatMode;
use crate::locks::Mutex;
use once_cell::sync::OnceCell;
use opencl_sys::*;
use rustc_hash::FxHashMap;
use std::fs::{File, Metadata};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// What the compiler made.
pub struct Compiled {
    pub program: Arc<compiler::Program>,
    binary: OnceCell<Vec<u8>>,
    kernel_places: FxHashMap<Box<[u8]>, usize>,
}

impl Compiled {
    fn new(program: compiler::Program) -> Arc<Self> {
        let names = program.kernels.iter().map(|kernel| kernel.name.as_bytes().into());
        let kernel_places = names.zip(0..).collect();
        Arc::new(Self { program: Arc::new(program), binary: OnceCell::new(), kernel_places })
    }

    /// Its place in `program.kernels`.
    pub fn kernel_named(&self, name: &[u8]) -> Option<usize> {
        self.kernel_places.get(name).copied()
    }

    pub fn load(binary: &[u8]) -> Result<Arc<Self>> {
        let loaded = run_compiler(|| compiler::Program::from_binary(binary));
        loaded.map(Self::new).map_err(|failure| error!(InvalidBinary, "{}", failure.log))
    }

    /// Fresh variables and code, if this is not just an object or a library.
    fn executable(&self, origin: &Origin) -> Option<Arc<Executable>> {
        let runnable = self.program.kind == ProgramKind::Executable;
        let is_from_binary = matches!(origin, Origin::Binaries(_));
        runnable.then(|| Arc::new(Executable::new(self.program.clone(), is_from_binary)))
    }

    pub fn binary(&self) -> &[u8] {
        self.binary.get_or_init(|| self.program.to_binary())
    }
}

pub enum Origin {
    Source(Vec<u8>),
    Intermediate(Mutex<Intermediate>),
    /// One for each device.
    Binaries(Vec<Arc<Compiled>>),
    Link,
}

/// The state of a program on one device.
#[derive(Clone)]
pub struct Build {
    pub status: cl_build_status,
    pub options: Arc<[u8]>,
    pub log: Arc<str>,
    pub compiled: Option<Arc<Compiled>>,
    /// Present once it can be run.
    pub executable: Option<Arc<Executable>>,
}

/// The errors of one of the three calls that run the compiler.
#[derive(Clone, Copy)]
struct Step {
    bad_options: Code,
    failure: Code,
}

const BUILD: Step =
    Step { bad_options: Code::InvalidBuildOptions, failure: Code::BuildProgramFailure };
const COMPILE: Step =
    Step { bad_options: Code::InvalidCompilerOptions, failure: Code::CompileProgramFailure };
const LINK: Step =
    Step { bad_options: Code::InvalidLinkerOptions, failure: Code::LinkProgramFailure };

type Outcome = std::result::Result<compiler::Program, Failure>;

#[repr(C)]
pub struct Program {
    header: Header,
    pub devices: Vec<Arc<Device>>,
    pub origin: Origin,
    builds: Mutex<Vec<Build>>,
    /// The kernel objects made from it, which forbid another build.
    kernels: AtomicUsize,
    pub context: Arc<Context>,
}

object!(Program, "program", InvalidProgram, |program| Some(&program.context));

impl Program {
    pub fn new(context: Arc<Context>, devices: Vec<Arc<Device>>, origin: Origin) -> Arc<Self> {
        let unbuilt = |index| Build {
            status: CL_BUILD_NONE,
            options: Arc::default(),
            log: Arc::default(),
            compiled: origin.loaded(index),
            // Applications often leave out the build of a binary that is ready to run.
            executable: origin.loaded(index).and_then(|loaded| loaded.executable(&origin)),
        };
        let builds = Mutex::new((0..devices.len()).map(unbuilt).collect());
        let header = Header::new::<Self>();
        Arc::new(Self { header, devices, origin, builds, kernels: 0.into(), context })
    }

    /// One for each device. A sub-device that has no build of its own has its parent's.
    pub fn builds(&self) -> Vec<Build> {
        self.map_builds(Build::clone)
    }

    /// Shows `view` each of `builds`, under the program's lock.
    pub(super) fn map_builds<T, List: FromIterator<T>>(
        &self,
        view: impl FnMut(&Build) -> T,
    ) -> List {
        let builds = self.builds.lock();
        let in_force = |(device, own): (&Arc<Device>, _)| {
            let places = device.lineage().filter_map(|device| device.place_in(&self.devices));
            let mut candidates = places.map(|place| &builds[place]);
            candidates.find(|build| build.status != CL_BUILD_NONE).unwrap_or(own)
        };
        self.devices.iter().zip(builds.iter()).map(in_force).map(view).collect()
    }

    pub fn build_for(&self, device: &Arc<Device>) -> Result<Build> {
        Ok(self.builds().swap_remove(device.nearest_in(&self.devices)?))
    }

    /// The program as built for the first device that can run it.
    pub fn runnable(&self) -> Result<Arc<compiler::Program>> {
        let builds = self.builds.lock();
        let built = builds.iter().find(|build| build.executable.is_some());
        let compiled = built.and_then(|build| build.compiled.as_ref());
        let program = compiled.map(|compiled| compiled.program.clone());
        program.ok_or_else(|| error!(InvalidProgramExecutable, "the program has not been built"))
    }

    /// Source must be built with `-cl-kernel-arg-info`. The options that went into a binary or
    /// a linked program are not known here, so those always have it.
    pub fn has_argument_info(&self) -> bool {
        let asks = |build: &Build| Options::parse(&build.options).is_ok_and(|it| it.argument_info);
        !matches!(self.origin, Origin::Source(_)) || self.builds.lock().iter().any(asks)
    }

    pub fn source(&self) -> Result<&[u8]> {
        match &self.origin {
            Origin::Source(source) => Ok(source),
            _ => Err(error!(InvalidOperation, "the program was not created from source")),
        }
    }

    /// The SPIR-V that it was created from, as it is specialised now.
    pub fn intermediate(&self) -> Option<Intermediate> {
        match &self.origin {
            Origin::Intermediate(input) => Some(input.lock().clone()),
            _ => None,
        }
    }

    /// Sets a specialisation constant for later builds.
    pub fn specialize(&self, id: u32, value: Option<&[u8]>) -> Result {
        let Origin::Intermediate(input) = &self.origin else {
            return Err(error!(InvalidProgram, "the program was not created from SPIR-V"));
        };
        let mut input = input.lock();
        let size = (input.module.constant_size(id))
            .ok_or_else(|| error!(InvalidSpecId, "no specialisation constant has the id {id}"))?;
        let value = (value.filter(|value| value.len() == size))
            .ok_or_else(|| error!(InvalidValue, "the constant needs a value of {size} bytes"))?;
        let mut bits = [0; 8];
        bits[..size].copy_from_slice(value);
        input.specializations.insert(id, u64::from_le_bytes(bits));
        Ok(())
    }

    /// `targets` are places in `self.devices`.
    pub fn build(&self, targets: &[usize], options: &[u8]) -> Result {
        if let Origin::Binaries(binaries) = &self.origin {
            return targets.iter().try_for_each(|&target| {
                self.run(BUILD, &[target], options, || binaries[target].program.rebuild(options))
            });
        }
        if let Some(input) = self.intermediate() {
            let translate =
                || compiler::Program::translate(input, options, ProgramKind::Executable);
            return self.run(BUILD, targets, options, translate);
        }
        let source = self.source()?;
        self.run(BUILD, targets, options, || compiler::Program::build(source, options, &Disk))
    }

    pub fn compile(
        &self,
        targets: &[usize],
        options: &[u8],
        headers: &[compiler::Header],
    ) -> Result {
        if let Some(input) = self.intermediate() {
            let translate = || compiler::Program::translate(input, options, ProgramKind::Object);
            return self.run(COMPILE, targets, options, translate);
        }
        let source = self.source()?;
        self.run(COMPILE, targets, options, || {
            compiler::Program::compile(source, options, headers, &Disk)
        })
    }

    /// Makes this program, on each of its devices, out of what `inputs` have for that device.
    pub fn link(&self, inputs: &[Arc<Self>], options: &[u8]) -> Result {
        let parts = self.devices.iter().map(|device| linkable_parts(inputs, device));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let linkable = parts.iter().any(|parts| !parts.is_empty());
        ensure!(linkable, InvalidOperation, "the inputs are not compiled objects or libraries");
        for (target, parts) in parts.iter().enumerate().filter(|(_, parts)| !parts.is_empty()) {
            let parts: Vec<_> = parts.iter().map(|part| &*part.program).collect();
            self.run(LINK, &[target], options, || compiler::Program::link(&parts, options))?;
        }
        Ok(())
    }

    fn run(
        &self,
        step: Step,
        targets: &[usize],
        options: &[u8],
        compile: impl FnOnce() -> Outcome,
    ) -> Result {
        check_reserve()?;
        self.begin(targets)?;
        let outcome = run_compiler(|| {
            let compiled = Compiled::new(compile()?);
            let executable = compiled.executable(&self.origin);
            Ok((compiled, executable))
        });
        let (status, log, compiled, executable) = match &outcome {
            Ok((compiled, executable)) => {
                (CL_BUILD_SUCCESS, &compiled.program.log, Some(compiled), executable.as_ref())
            }
            Err(failure) => (CL_BUILD_ERROR, &failure.log, None, None),
        };
        let mut builds = self.builds.lock();
        for &target in targets {
            builds[target] = Build {
                status,
                options: options.into(),
                log: log.as_str().into(),
                compiled: compiled.cloned().or_else(|| self.origin.loaded(target)),
                executable: executable.cloned(),
            };
        }
        outcome.map(drop).map_err(|Failure { kind, log }| {
            let code = if kind == FailureKind::Options { step.bad_options } else { step.failure };
            Error::new(code, log.trim_end())
        })
    }

    fn begin(&self, targets: &[usize]) -> Result {
        let mut builds = self.builds.lock();
        ensure!(
            self.kernels.load(Relaxed) == 0,
            InvalidOperation,
            "the program still has kernel objects"
        );
        let busy = targets.iter().any(|&target| builds[target].status == CL_BUILD_IN_PROGRESS);
        ensure!(!busy, InvalidOperation, "the program is already being built");
        for &target in targets {
            builds[target].status = CL_BUILD_IN_PROGRESS;
            builds[target].executable = None;
        }
        Ok(())
    }
}

impl Origin {
    fn loaded(&self, device: usize) -> Option<Arc<Compiled>> {
        match self {
            Self::Binaries(binaries) => Some(binaries[device].clone()),
            _ => None,
        }
    }
}

/// A kernel object's hold on its program.
pub struct Attachment(Arc<Program>);

impl Attachment {
    pub fn new(program: &Arc<Program>) -> Self {
        program.kernels.fetch_add(1, Relaxed);
        Self(program.clone())
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.0
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.0.kernels.fetch_sub(1, Relaxed);
    }
}

/// What each of `inputs` has for `device`, or nothing if none has anything.
fn linkable_parts(inputs: &[Arc<Program>], device: &Arc<Device>) -> Result<Vec<Arc<Compiled>>> {
    let mut parts = Vec::new();
    for build in inputs.iter().filter_map(|input| input.build_for(device).ok()) {
        ensure!(build.status != CL_BUILD_IN_PROGRESS, InvalidOperation, "an input is being built");
        parts.extend(build.compiled.filter(|part| part.program.kind != ProgramKind::Executable));
    }
    ensure!(
        parts.is_empty() || parts.len() == inputs.len(),
        InvalidOperation,
        "only some of the inputs are compiled objects or libraries"
    );
    Ok(parts)
}

/// Constant folding uses the host's arithmetic, and a panic must not leave a build in progress.
fn run_compiler<T>(
    compile: impl FnOnce() -> std::result::Result<T, Failure>,
) -> std::result::Result<T, Failure> {
    let _span = profile::span(|| Activity { kind: Kind::Build, name: "programs", is_first: true });
    let _guards = (FloatMode::enter(), NoFork::enter());
    contain_panic(|| Ok(compile())).unwrap_or_else(|error| {
        Err(Failure { kind: FailureKind::Source, log: error.cause.to_string() })
    })
}

/// The files that `#include` reads.
pub struct Disk;

impl Files for Disk {
    /// Only regular files: a device or a pipe might never end. Of one that is too large, just
    /// enough is read to show that.
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let size = path.metadata().ok().filter(Metadata::is_file)?.len();
        let most = MAX_SOURCE_BYTES as u64 + 1;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size.min(most) as usize).ok()?;
        File::open(path).ok()?.take(most).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}
