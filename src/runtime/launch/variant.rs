//! One compiled form of a kernel.

use super::code_memory::CodeMemory;
use super::frame::Frame;
use super::{LaunchError, Shared, Source, on_compiler_stack, services, stored};
use crate::compiler::group::spec::{Plan, Spec};
use crate::compiler::group::{Coalescer, Decisions};
use crate::compiler::group::{LaneRivals, Lanes};
use crate::compiler::ir::{Function, Op, Service, Symbol};
use crate::compiler::machine::{self, Addresses};
use crate::exec::Worker;
use crate::runtime::profile::{self, Activity, Kind, perf};
use crate::runtime::settings::{print_line, settings};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Every thread that runs kernels has well over this much stack to spare.
const SPARE_STACK: usize = 512 << 10;

pub struct Variant {
    pub plan: Plan,
    pub form: Form,
    code: Arc<CodeMemory>,
}

/// All that goes with a variant's code.
#[derive(Clone, Serialize, Deserialize)]
pub struct Form {
    pub report: Report,
    /// From the start of the code.
    entry: usize,
    arena_bytes: usize,
    stack_bytes: usize,
    uses_services: bool,
    is_movable: bool,
}

/// What the compiler made of a kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub decisions: Decisions,
    pub compile_time: Duration,
}

pub enum Attempt {
    Done(Arc<Variant>),
    /// This should lie along the vectors instead.
    BetterAlong(Lanes),
}

impl Addresses for Shared {
    fn of_global(&self, name: &Symbol) -> u64 {
        self.variables.address(&self.library, name)
    }

    fn of_service(&self, service: Service) -> u64 {
        services::address(service)
    }
}

impl Variant {
    pub fn new(plan: Plan, form: Form, code: Arc<CodeMemory>) -> Arc<Self> {
        Arc::new(Self { plan, form, code })
    }

    /// What makes the same variant at another address, if anything does.
    pub fn movable_parts(&self) -> Option<(Form, &[u8])> {
        self.form.is_movable.then(|| (self.form.clone(), self.code.bytes()))
    }

    pub fn compile(
        source: &Source,
        spec: Spec,
        plan: Plan,
        rivals: &LaneRivals,
    ) -> Result<Attempt, LaunchError> {
        let name = &source.kernel.name;
        let _span = profile::span(|| Activity { kind: Kind::Compile, name, is_first: true });
        let compiled = stored::load_or_compile(source, (&spec, plan, rivals), |addresses| {
            on_compiler_stack(|| Self::compile_here(source, &spec, plan, rivals, addresses))
        });
        if let Ok(Attempt::Done(variant)) = &compiled
            && perf::is_wanted()
        {
            perf::name_code(variant.code.used(), name);
            std::mem::forget(variant.code.clone());
        }
        compiled.map_err(|cause| LaunchError(format!("kernel '{}': {cause}", source.kernel.name)))
    }

    fn compile_here(
        source: &Source,
        spec: &Spec,
        plan: Plan,
        rivals: &LaneRivals,
        addresses: &dyn Addresses,
    ) -> Result<Attempt, String> {
        let began = Instant::now();
        let shared = &*source.shared;
        let vectors = shared.vectors.expect("interpreted kernels have no variants");
        let coalescer =
            Coalescer::new(&shared.library, &source.kernel, &source.summary().calls, spec, plan)?;
        let item = coalescer.item();
        if let Some(best) = coalescer.better_lanes(&item, rivals) {
            return Ok(Attempt::BetterAlong(best));
        }
        dump(&item);
        let coalesced = coalescer.finish(item, vectors)?;
        let mut code = None;
        let mut reserve = |bytes| Some(code.insert(CodeMemory::reserve(bytes)?).provider());
        let compiled =
            machine::compile(&coalesced, vectors, plan.thorough, addresses, &dump, &mut reserve)?;
        let code = code.expect("the compiler asked for memory");
        let report = Report { decisions: coalesced.decisions, compile_time: began.elapsed() };
        if settings().dump {
            let (name, size) = (&source.kernel.name, code.used());
            print_line(format_args!("; {name}: {size:#x?}, {plan:?}, {report:?}, {spec:?}"));
        }
        let form = Form {
            report,
            entry: compiled.entry - code.used().start,
            arena_bytes: coalesced.arena_bytes as usize,
            stack_bytes: compiled.stack_bytes as usize,
            uses_services: coalesced
                .functions
                .iter()
                .any(|function| function.has(|op| matches!(op, Op::Service(_)))),
            is_movable: compiled.is_movable,
        };
        Ok(Attempt::Done(Self::new(plan, form, code)))
    }

    pub fn machine_code(&self) -> &[u8] {
        self.code.bytes()
    }

    /// # Safety
    /// The frame is of a launch that the variant was compiled for, and the conditions of `Launch::run` hold.
    pub unsafe fn run(
        &self,
        frame: &Frame,
        groups: Range<usize>,
        worker: &mut Worker,
    ) -> Result<(), LaunchError> {
        let bytes = self.form.arena_bytes + frame.local_bytes;
        let arena = worker.arena(bytes).ok_or_else(|| {
            LaunchError(format!(
                "there is no memory for a work-group's {bytes} private and local bytes"
            ))
        })?;
        // SAFETY: the address is of a function of this type, in memory that `code` keeps mapped.
        let entry: unsafe extern "C" fn(usize, *mut u8, usize, usize) =
            unsafe { std::mem::transmute(self.code.used().start + self.form.entry) };
        // SAFETY: the arena is as large as the code needs, and the caller vouches for the frame.
        let call = || unsafe { entry(frame.address(), arena.as_ptr(), groups.start, groups.end) };
        let call_with_stack = || match self.form.stack_bytes {
            ..SPARE_STACK => call(),
            needed => stacker::maybe_grow(needed + SPARE_STACK, needed + 2 * SPARE_STACK, call),
        };
        if self.form.uses_services {
            services::offer(worker, call_with_stack)
        } else {
            call_with_stack()
        }
        Ok(())
    }
}

fn dump(function: &Function) {
    if settings().dump {
        print_line(format_args!("{function}"));
    }
}
