//! The OpenCL C front end: from one unit's source to IR.
//!
//! `preprocess` gives tokens. `parse` reads them once, and has `check` build the typed `tree`.
//! `lower` turns the functions that are needed into IR. Lowering only meets a tree that has
//! no errors.

mod check;
mod diagnostics;
mod lexer;
pub mod limits;
mod literals;
mod lower;
mod names;
mod parse;
mod predeclared;
mod preprocess;
mod source;
mod token;
mod tree;
mod types;

pub use diagnostics::{Location, render_error};

use super::ir::{Module, Symbol};
use super::options::Options;
use super::program::{Files, Header, Kernel};
use diagnostics::Log;
use limits::MAX_SOURCE_BYTES;
use names::Names;
use rustc_hash::{FxBuildHasher, FxHashMap};
use source::Sources;
use std::hash::BuildHasher;
use std::sync::Arc;
use token::Token;

pub struct Input<'a> {
    pub source: &'a [u8],
    pub headers: &'a [Header<'a>],
    pub files: &'a dyn Files,
    /// The source is an earlier `Output::preprocessed`, so no macro is predefined.
    pub is_preprocessed: bool,
    /// Nothing will be linked to this unit, so only what its kernels use is lowered.
    pub is_whole_program: bool,
}

#[derive(Debug, Default)]
pub struct Output {
    /// Has no built-ins: they are only called by name.
    pub module: Module,
    pub kernels: Vec<Arc<Kernel>>,
    /// What the module uses and another unit must define, with its first use.
    pub imports: FxHashMap<Symbol, Location>,
    /// Where each function of the module is defined.
    pub origins: FxHashMap<Symbol, Location>,
    pub preprocessed: Vec<u8>,
    /// Warnings.
    pub log: String,
}

/// Ends the name in a symbol with internal linkage, before the tag of its unit.
pub const INTERNAL_MARK: char = '.';

/// What every stage needs.
struct Context<'a> {
    options: &'a Options,
    names: Names,
    sources: Sources,
    log: Log,
}

/// Compiles one unit, or gives the log of its errors.
pub fn compile(input: &Input, options: &Options) -> Result<Output, String> {
    if input.source.len() + options.directives.len() > MAX_SOURCE_BYTES {
        let message = format!("the source's size in bytes exceeds the limit of {MAX_SOURCE_BYTES}");
        return Err(render_error(&message, None));
    }
    limits::with_stack(|| {
        let log = Log::new(options.warnings);
        let mut cx = Context {
            options,
            names: Names::new(options.has_version_2()),
            sources: Sources::default(),
            log,
        };
        let result = cx.run(input);
        let log = cx.log.render(&cx.sources);
        match result {
            Ok(output) => Ok(Output { log, ..output }),
            Err(_) => Err(log),
        }
    })
}

impl Context<'_> {
    fn run(&mut self, input: &Input) -> diagnostics::Result<Output> {
        let tokens = preprocess::preprocess(self, input)?;
        let preprocessed = preprocess::print(self, &tokens)?;
        let tag = FxBuildHasher.hash_one((&preprocessed, self.options.lasting()));
        let tree = parse::parse(self, tokens, tag)?;
        self.log.is_clean()?;
        let output = lower::lower_unit(self, &tree, input.is_whole_program)?;
        self.log.is_clean().map(|()| Output { preprocessed, ..output })
    }

    fn expected<T>(&self, what: &str, found: Token) -> diagnostics::Result<T> {
        let description = found.describe(&self.names);
        self.log.error(found.pos, format_args!("expected {what}, found {description}"))
    }
}
