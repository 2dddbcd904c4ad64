//! An instruction knows only its line's number. For reports that mix functions from several files,
//! this numbers the lines of a whole program afresh, and keeps a table of what each stands for.

use super::Program;
use super::link::source_name;
use crate::compiler::ir::{Function, Op};
use rustc_hash::FxHashMap;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine {
    pub path: Arc<str>,
    /// Zero in SPIR-V that has no debug information.
    pub number: u32,
    pub function: Arc<str>,
}

/// By the `line` of instructions.
#[derive(Debug)]
pub struct Lines(Vec<SourceLine>);

impl Lines {
    /// Nothing for an instruction that the compiler added.
    pub fn get(&self, line: u32) -> Option<&SourceLine> {
        self.0.get((line as usize).checked_sub(1)?)
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.number {
            0 => write!(out, "function '{}'", self.function),
            number => write!(out, "{}:{number}", self.path),
        }
    }
}

impl Program {
    pub fn with_numbered_lines(&self) -> (Self, Lines) {
        let (mut program, mut lines) = (self.clone(), Vec::new());
        for (symbol, function) in &mut program.module.functions {
            let origin = self.units.iter().find_map(|unit| unit.compiled.origins.get(symbol));
            let path = origin.map(|origin| origin.path.clone()).unwrap_or_default();
            let (owner, mut known) = (Arc::<str>::from(source_name(symbol)), FxHashMap::default());
            let Function { values, symbols, .. } = Arc::make_mut(function);
            for inst in values.values_mut().filter(|inst| !inst.op.is_constant()) {
                // What is inlined takes the line of its call, unless that has none.
                if let Op::Call(callee) = inst.op
                    && self.module.functions.contains_key(&symbols[callee])
                {
                    inst.line = 0;
                    continue;
                }
                inst.line = *known.entry(inst.line).or_insert_with_key(|&number| {
                    lines.push(SourceLine { path: path.clone(), number, function: owner.clone() });
                    lines.len() as u32
                });
            }
        }
        (program, Lines(lines))
    }
}
