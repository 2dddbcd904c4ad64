//! What the `sandhill` command asks about a kernel that it will not run.

use super::{KernelCode, Launch, LaunchError, Way, on_compiler_stack};
use crate::compiler::group::Coalescer;
use crate::compiler::group::explain::Explanation;
use crate::compiler::group::spec::Plan;
use crate::compiler::ir::{Builder, Op, Query, Type};
use crate::compiler::opt::{self, inline::Inliner};

impl KernelCode {
    /// Up to the last dimension in which the kernel uses an id.
    pub fn dimensions(&self) -> u8 {
        let Ok(called) = &self.source.summary().calls.choose_calls() else { return 1 };
        let query =
            &|b: &mut Builder, query, d: usize| b.emit(Op::Query(query, d as u8), Type::I64, &[]);
        let mut inliner = Inliner { library: &self.source.shared.library, called, query };
        let mut function = on_compiler_stack(|| inliner.called_form(&self.source.kernel.symbol));
        opt::clean(&mut function);
        let used = function.insts().filter_map(|value| match function[value].op {
            Op::Query(Query::GlobalId | Query::LocalId | Query::GroupId, d) => Some(d + 1),
            _ => None,
        });
        used.max().unwrap_or(1)
    }
}

impl Launch {
    /// Of the variant that tuning starts from, with no argument taken as a constant.
    pub fn explain(&self) -> Result<Explanation, LaunchError> {
        let (source, spec, vectors) = match &self.0 {
            Way::Compiled(run) if let Some(vectors) = run.family.source.shared.vectors => {
                (&run.family.source, &run.family.spec, vectors)
            }
            _ => return Err(LaunchError("interpreted kernels are not vectorised".into())),
        };
        let (library, calls) = (&source.shared.library, &source.summary().calls);
        let explain = || {
            Coalescer::new(library, &source.kernel, calls, spec, Plan::THOROUGH)?.explain(vectors)
        };
        on_compiler_stack(explain).map_err(LaunchError)
    }
}
