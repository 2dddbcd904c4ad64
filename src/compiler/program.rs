//! Programs as the runtime sees them: compiled, linked, stored and loaded.

use super::ir::{Module, Space, Symbol};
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
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    /// Its function, which has one parameter for each of `params`.
    pub symbol: Symbol,
    pub params: Vec<Param>,
    pub required_size: Option<[usize; 3]>,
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

impl Program {
    /// `clCompileProgram`.
    pub fn compile(
        _source: &[u8],
        _options: &[u8],
        _headers: &[Header],
        _files: &dyn Files,
    ) -> Result<Self, Failure> {
        Err(Failure { kind: FailureKind::Source, log: "no front end".into() })
    }

    /// `clLinkProgram`.
    pub fn link(_inputs: &[&Self], _options: &[u8]) -> Result<Self, Failure> {
        Err(Failure { kind: FailureKind::Link, log: "no linker".into() })
    }

    /// `clBuildProgram` on source.
    pub fn build(source: &[u8], options: &[u8], files: &dyn Files) -> Result<Self, Failure> {
        Self::link(&[&Self::compile(source, options, &[], files)?], b"")
    }

    /// `clBuildProgram` on a loaded binary.
    pub fn rebuild(&self, options: &[u8]) -> Result<Self, Failure> {
        Self::link(&[self], options)
    }

    pub fn to_binary(&self) -> Vec<u8> {
        Vec::new()
    }

    pub fn from_binary(_bytes: &[u8]) -> Result<Self, Failure> {
        Err(Failure { kind: FailureKind::Binary, log: "no binary reader".into() })
    }
}
