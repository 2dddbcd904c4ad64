//! Programs as the runtime sees them: compiled, linked, stored and loaded.

mod binary;
mod lines;
mod link;

pub use lines::{Lines, SourceLine};
pub use link::source_name;

use super::front::{self, Input};
use super::ir::{Module, Space, Symbol};
use super::options::{self, Options};
use super::spirv::{self, Specializations};
use rustc_hash::FxHashSet;
use std::path::Path;
use std::sync::Arc;

/// Reads included files for the preprocessor.
pub trait Files: Sync {
    fn read(&self, path: &Path) -> Option<Vec<u8>>;
}

/// A header that `clCompileProgram` names.
pub struct Header<'a> {
    pub name: &'a [u8],
    pub source: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    Object,
    Library,
    Executable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Options,
    Source,
    Link,
    Binary,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub log: String,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub kind: ProgramKind,
    /// Warnings.
    pub log: String,
    pub module: Module,
    pub kernels: Vec<Arc<Kernel>>,
    units: Vec<Arc<Unit>>,
}

/// A SPIR-V module, with the values that the host gave to its specialisation constants.
#[derive(Clone, Debug)]
pub struct Intermediate {
    pub module: Arc<spirv::Module>,
    pub specializations: Specializations,
}

/// One compiled source or SPIR-V module.
#[derive(Debug)]
struct Unit {
    /// Those that it must be compiled with again.
    options: String,
    /// Without this, it came from the preprocessed source in `compiled`.
    intermediate: Option<Intermediate>,
    compiled: front::Output,
    /// Its definitions that give way to another unit's.
    replaceable: FxHashSet<Symbol>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    /// Its function, which has one parameter for each of `params`.
    pub symbol: Symbol,
    pub params: Vec<Param>,
    pub required_size: Option<[usize; 3]>,
    /// How many sub-groups a work-group must have.
    pub required_sub_groups: Option<usize>,
    /// The text of `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    /// The global size must be a multiple of the local size.
    pub uniform_groups: bool,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub kind: ParamKind,
    /// The text of `CL_KERNEL_ARG_TYPE_NAME`.
    pub type_name: String,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// A scalar or vector of `size` bytes, read into the function's parameter as `stored`.
    Number {
        size: u32,
        stored: super::ir::Stored,
    },
    /// A struct or union. The function takes its address, and never writes there.
    Aggregate {
        size: u32,
        align: u32,
    },
    Pointer(Space),
    Image(ImageKind, ImageAccess),
    Sampler,
    Pipe(ImageAccess),
}

impl ParamKind {
    /// Where the function's parameter points; `Generic` if it is no pointer.
    pub fn space(self) -> Space {
        match self {
            Self::Pointer(space) => space,
            Self::Aggregate { .. } => Space::Private,
            _ => Space::Generic,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    D1,
    D1Buffer,
    D1Array,
    D2,
    D2Array,
    D3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

impl FailureKind {
    fn because(self, message: impl AsRef<str>) -> Failure {
        Failure { kind: self, log: front::render_error(message.as_ref(), None) }
    }
}

impl Unit {
    fn compile(input: &Input, options: &[u8]) -> Result<Arc<Self>, Failure> {
        let options = parse_options(options)?;
        options.check_version().map_err(|message| FailureKind::Source.because(message))?;
        match front::compile(input, &options) {
            Ok(compiled) => Ok(Arc::new(Self {
                options: options.lasting(),
                intermediate: None,
                compiled,
                replaceable: FxHashSet::default(),
            })),
            Err(log) => Err(Failure { kind: FailureKind::Source, log }),
        }
    }

    fn translate(
        input: Intermediate,
        options: &[u8],
        is_whole_program: bool,
    ) -> Result<Arc<Self>, Failure> {
        let options = parse_options(options)?;
        let (compiled, replaceable) = (input.module)
            .compile(&input.specializations, &options, is_whole_program)
            .map_err(|message| FailureKind::Source.because(message))?;
        Ok(Arc::new(Self {
            options: options.lasting(),
            intermediate: Some(input),
            compiled,
            replaceable,
        }))
    }
}

impl Intermediate {
    /// Fails unless `bytes` have the outer form of a module.
    pub fn new(bytes: &[u8]) -> Result<Self, Failure> {
        let module =
            spirv::Module::new(bytes).map_err(|message| FailureKind::Source.because(message))?;
        Ok(Self { module: Arc::new(module), specializations: Specializations::new() })
    }
}

fn parse_options(text: &[u8]) -> Result<Options, Failure> {
    Options::parse(text).map_err(|message| FailureKind::Options.because(message))
}

impl Program {
    /// `clCompileProgram`.
    pub fn compile(
        source: &[u8],
        options: &[u8],
        headers: &[Header],
        files: &dyn Files,
    ) -> Result<Self, Failure> {
        let input =
            Input { source, headers, files, is_preprocessed: false, is_whole_program: false };
        Self::of_source(&input, options, ProgramKind::Object)
    }

    /// `clBuildProgram` on source.
    pub fn build(source: &[u8], options: &[u8], files: &dyn Files) -> Result<Self, Failure> {
        let input =
            Input { source, headers: &[], files, is_preprocessed: false, is_whole_program: true };
        Self::of_source(&input, options, ProgramKind::Executable)
    }

    fn of_source(input: &Input, options: &[u8], kind: ProgramKind) -> Result<Self, Failure> {
        let unit = Unit::compile(input, options)?;
        let log = unit.compiled.log.clone();
        match link::link(vec![unit], kind) {
            Ok(program) => Ok(Self { log, ..program }),
            Err(failure) => Err(Failure { log: log + &failure.log, ..failure }),
        }
    }

    /// `clCompileProgram` or `clBuildProgram` on SPIR-V.
    pub fn translate(
        input: Intermediate,
        options: &[u8],
        kind: ProgramKind,
    ) -> Result<Self, Failure> {
        link::link(vec![Unit::translate(input, options, kind == ProgramKind::Executable)?], kind)
    }

    /// `clLinkProgram`.
    pub fn link(inputs: &[&Self], options: &[u8]) -> Result<Self, Failure> {
        let is_library = options::creates_library(options)
            .map_err(|message| FailureKind::Options.because(message))?;
        let units = inputs.iter().flat_map(|input| &input.units).cloned().collect();
        link::link(units, if is_library { ProgramKind::Library } else { ProgramKind::Executable })
    }

    /// `clBuildProgram` on a loaded binary, which keeps the options that it was made with.
    pub fn rebuild(&self, options: &[u8]) -> Result<Self, Failure> {
        parse_options(options)?;
        link::link(self.units.clone(), ProgramKind::Executable)
    }

    /// The size of the program-scope variables that kernels can change.
    pub fn variable_bytes(&self) -> u64 {
        let globals = self.units.iter().flat_map(|unit| unit.compiled.module.globals.values());
        globals.filter(|global| global.space == Space::Global).map(|global| global.size).sum()
    }

    pub fn to_binary(&self) -> Vec<u8> {
        binary::write(self)
    }

    pub fn from_binary(bytes: &[u8]) -> Result<Self, Failure> {
        binary::read(bytes).map_err(|failure| Failure { kind: FailureKind::Binary, ..failure })
    }
}
