//! Inlines a kernel's own functions, and the built-ins that take pointers or make work-items meet,
//! so that every access to be checked stands in one function, on the line that made it. Variables
//! then become values, which shows where most pointers come from.

use super::{Checks, Event, call_driver};
use crate::compiler::builtins;
use crate::compiler::front::limits::with_stack;
use crate::compiler::ir::{Args, Builder, Function, Inlining, Op, Symbol, Type, Value};
use crate::compiler::opt;
use crate::compiler::opt::copy::{Rewrite, copy_into};
use crate::compiler::opt::inline::{CallGraph, INLINED_SIZE_LIMIT};
use crate::compiler::opt::library::Library;
use crate::compiler::program::Kernel;

const ORDER_RELAXED: u64 = 0;

struct Flattener<'a> {
    library: &'a Library,
    /// Nothing if the kernel has no local memory, whose accesses atomics could order.
    checks: Option<&'a mut Checks>,
    /// How many more calls and instructions may be inlined.
    room: u64,
}

/// A `Service::Check` in the result still lacks its work-item.
pub fn flatten(
    library: &Library,
    kernel: &Kernel,
    shares: bool,
    checks: &mut Checks,
) -> Result<Function, String> {
    let mut b = Builder::like(&library.source(&kernel.symbol));
    let params = b.params();
    let checks = shares.then_some(checks);
    let mut flattener = Flattener { library, checks, room: INLINED_SIZE_LIMIT };
    flattener.inline(&mut b, &kernel.symbol, &params);
    if flattener.room == 0 {
        return Err(format!(
            "it is too large to check; the limit is {INLINED_SIZE_LIMIT} instructions"
        ));
    }
    b.ret(None);
    let mut function = b.finish();
    opt::clean(&mut function);
    while opt::promote_in_bounds(&mut function) {
        opt::simplify(&mut function);
    }
    Ok(function)
}

impl Flattener<'_> {
    fn inline(&mut self, b: &mut Builder, name: &Symbol, args: &[Value]) -> Args {
        let callee = self.library.prepared(name);
        self.room = self.room.saturating_sub(callee.function.size() as u64);
        with_stack(|| copy_into(b, &callee.function, &callee.cfg, args, self))
    }

    fn matters(&self, built_in: &Symbol) -> bool {
        let meets = || CallGraph::new(self.library, built_in).behaviour().cooperates;
        (builtins::takes_pointer(built_in) || meets())
            && self.library.source(built_in).inlining != Inlining::Cold
    }
}

/// Whether a call is of an atomic function that orders other accesses. Those of OpenCL C 1.x promise
/// no order, but locks are made of their exchanges.
fn synchronises(b: &Builder, name: &str, args: &[Value]) -> bool {
    let Some(operation) = name.strip_prefix("atomic_").or(name.strip_prefix("atom_")) else {
        return false;
    };
    let order = match operation.split('_').next() {
        Some("xchg" | "cmpxchg") => return true,
        Some("load" | "flag") => 1,
        Some("store" | "exchange" | "fetch") => 2,
        Some("compare") => 3,
        _ => return name == "atomic_work_item_fence",
    };
    args.get(order).is_none_or(|&order| b.function.bits(order) != Some(ORDER_RELAXED))
}

impl Rewrite for Flattener<'_> {
    fn inst(
        &mut self,
        b: &mut Builder,
        from: &Function,
        value: Value,
        args: &[Args],
    ) -> Option<Args> {
        let Op::Call(callee) = from[value].op else { return None };
        let (callee, args) = (&from.symbols[callee], Args::from_iter(args.iter().map(|it| it[0])));
        if self.room == 0 {
            return None;
        }
        if !self.library.is_built_in(callee) {
            return Some(self.inline(b, callee, &args));
        }
        if let Some(checks) = &mut self.checks
            && synchronises(b, builtins::name_in(callee), &args)
        {
            let (site, nobody) = (checks.add_site(b, Event::Synchronise), b.int(Type::I64, 0));
            call_driver(b, site, nobody, &[]);
        }
        self.matters(callee).then(|| self.inline(b, callee, &args))
    }
}
