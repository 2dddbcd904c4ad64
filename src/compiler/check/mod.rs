//! Rewrites a program so that its kernels check themselves, for `SANDHILL_CHECK`.
//!
//! `flatten` makes one function of a kernel, before any optimisation that could hide a fault, and
//! `guard` adds the checks. The result is an ordinary program, compiled like any other. Bounds are
//! tested in line, and a work-item that would pass them ends there. All else goes to the driver
//! through `Service::Check`, whose first operand is the index of a `Site`.

mod flatten;
mod guard;

use super::ir::{Builder, Op, Service, Space, Symbol, Type, Value};
use super::opt::inline::CallGraph;
use super::opt::library::Library;
use super::program::{Kernel, Lines, Param, ParamKind, Program, SourceLine};
use super::target::Features;
use super::{builtins, group, ir};
use std::sync::Arc;

/// Unused bytes after each local and private variable, so that a pointer of unknown origin does not
/// step from one straight into the next.
const GAP: u64 = 64;
/// A work-item is told to the driver as its global linear id above this many bits of its local one.
pub const LOCAL_ID_BITS: u32 = group::MAX_GROUP_SIZE.ilog2();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Action {
    #[default]
    Read,
    /// A volatile or atomic load.
    Poll,
    Write,
    Atomic,
    /// By an async copy.
    CopyFrom,
    CopyTo,
}

/// What a call tells the driver, with the operands that follow the site and the work-item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// `(work-items in the group)`, from the first of them.
    GroupStart,
    Barrier,
    Return,
    SubGroupBarrier,
    /// An atomic operation that can order other accesses.
    Synchronise,
    /// `(object, offset, bytes, size of the object)`.
    OutOfBounds(Action),
    /// `(address, bytes)` of an access in no local or private variable, through a pointer whose
    /// origin is unknown. Gives whether it may go ahead.
    Stray(Action),
    /// `(object or -1, offset, bytes, hash of what is written)`.
    Local(Action),
}

#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub event: Event,
    line: u32,
}

/// What the driver needs to know of one checked kernel. After its own parameters, the kernel takes
/// two for each that is a pointer: the bytes of the object before the pointer, and in all.
#[derive(Debug)]
pub struct Checks {
    pub sites: Vec<Site>,
    /// How reports name each object.
    pub objects: Vec<String>,
    /// Every access to local memory is made of whole pieces of this many bytes, a power of two.
    pub granule: u64,
    /// The size of its local variables, without their gaps.
    pub local_bytes: u64,
    lines: Arc<Lines>,
}

/// The program's kernels with checks, and for each what goes with them, or why it has none.
pub fn instrument(program: &Program, features: Features) -> (Library, Vec<Result<Checks, String>>) {
    let (mut checked, lines) = program.with_numbered_lines();
    let (library, lines) = (Library::new(Arc::new(checked.clone()), features), Arc::new(lines));
    for global in checked.module.globals.values_mut().filter(|it| it.space == Space::Local) {
        Arc::make_mut(global).size += GAP;
    }
    let instrument = |kernel: &mut Arc<Kernel>| {
        let locals = CallGraph::new(&library, &kernel.symbol).local_variables;
        let mut checks = Checks {
            sites: Vec::new(),
            objects: Vec::new(),
            granule: 8,
            local_bytes: locals.iter().map(|name| library.global(name).size).sum(),
            lines: lines.clone(),
        };
        let takes_local =
            kernel.params.iter().any(|it| it.kind == ParamKind::Pointer(Space::Local));
        let shares = takes_local || !locals.is_empty();
        let flat = flatten::flatten(&library, kernel, shares, &mut checks)?;
        let function = guard::guard(&library, kernel, &flat, shares, &mut checks);
        let kernel = Arc::make_mut(kernel);
        kernel.symbol = function.name.clone();
        kernel.params.extend(vec![extent_param(); 2 * pointer_count(kernel)]);
        checked.module.functions.insert(function.name.clone(), Arc::new(function));
        Ok(checks)
    };
    let checks = checked.kernels.iter_mut().map(instrument).collect();
    (library.with_program(Arc::new(checked)), checks)
}

fn pointer_count(kernel: &Kernel) -> usize {
    kernel.params.iter().filter(|param| matches!(param.kind, ParamKind::Pointer(_))).count()
}

fn extent_param() -> Param {
    Param {
        name: String::new(),
        kind: ParamKind::Number { size: 8, stored: ir::Stored::Whole },
        type_name: "ulong".into(),
        is_const: false,
        is_restrict: false,
        is_volatile: false,
    }
}

/// Calls a built-in that takes nothing and gives a `size_t`.
fn ask(b: &mut Builder, name: &str) -> Value {
    let mode = builtins::Mode::default();
    let symbol: Symbol = builtins::symbol(name, &builtins::overloads(name, mode)[0], mode);
    b.call(&symbol, Type::I64, &[])
}

impl Checks {
    pub fn line(&self, site: usize) -> Option<&SourceLine> {
        self.lines.get(self.sites[site].line)
    }

    /// Adds a site on the builder's line, and gives its index.
    fn add_site(&mut self, b: &mut Builder, event: Event) -> Value {
        self.sites.push(Site { event, line: b.line });
        b.int(Type::I64, self.sites.len() as i64 - 1)
    }
}

fn call_driver(b: &mut Builder, site: Value, work_item: Value, operands: &[Value]) -> Value {
    let mut args = [b.int(Type::I64, 0); 6];
    args[..2].copy_from_slice(&[site, work_item]);
    args[2..][..operands.len()].copy_from_slice(operands);
    b.emit(Op::Service(Service::Check), Type::I64, &args)
}
