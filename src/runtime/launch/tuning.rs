//! Finds a family's fastest variant while its launches run.
//!
//! Once run time repays it, a background thread compiles a thorough variant, specialised on the
//! integer arguments and the range as far as they have stayed the same. Variations of its plan then
//! challenge it in turn, each in a `trial`, so no group runs twice and no launch waits.

use super::family::Family;
use super::frame::Frame;
use super::trial::{Evidence, Timing, Trial};
use super::variant::{Attempt, Variant};
use super::variations::VARIATIONS;
use super::{LaunchError, Source};
use crate::compiler::group::LaneRivals;
use crate::compiler::group::frame::Field;
use crate::compiler::group::spec::{Known, Plan, Spec};
use crate::compiler::program::ParamKind;
use crate::exec::{FloatMode, spawn_thread};
use crate::locks::Mutex;
use crate::runtime::settings::{log, settings};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Kernels must have run this many times as long as the compiler has, before it tries a variation.
const PATIENCE: u64 = 3;
/// Streaming stores only pay for data that the last-level cache cannot keep.
const STREAMING_BYTES: usize = 24 << 20;

/// Words of the frame that a variant takes as constants: each one's offset and value.
type Constants = SmallVec<(usize, u64), 8>;

pub struct Tuner {
    state: Mutex<State>,
    /// Something may be better than the variant that a launch was admitted with.
    is_searching: AtomicBool,
    run_nanos: AtomicU64,
    /// The run time at which to compile next.
    due_nanos: AtomicU64,
}

struct State {
    /// What all launches so far have had in common; nothing before the first.
    constants: Option<Constants>,
    buffer_bytes: usize,
    champion: Option<Arc<Variant>>,
    challenger: Option<Arc<Variant>>,
    evidence: Evidence,
    turns: u32,
    next_variation: usize,
    compile_nanos: u64,
}

pub enum Turn {
    Admitted,
    Better(Arc<Variant>),
    Trial(Trial),
}

fn fits(constants: &[(usize, u64)], frame: &Frame) -> bool {
    constants.iter().all(|&(offset, value)| frame.get(offset) == value)
}

/// The range, and the arguments that are integers.
fn all_constants(source: &Source, frame: &Frame) -> Constants {
    let function = source.shared.library.source(&source.kernel.symbol);
    let params = source
        .kernel
        .params
        .iter()
        .zip(function.types_of(function.params()))
        .zip(&source.frame.offsets);
    let integers = params.filter(|((param, ty), _)| {
        matches!(param.kind, ParamKind::Number { .. }) && ty.scalar.is_integer() && !ty.is_vector()
    });
    let offsets =
        (0..3).map(|d| Field::GlobalSize.offset(d)).chain(integers.map(|(_, &offset)| offset));
    offsets.map(|offset| (offset, frame.get(offset))).collect()
}

fn specialised(family: &Family, constants: &[(usize, u64)]) -> Spec {
    let value = |wanted: usize| {
        constants.iter().find(|(offset, _)| *offset == wanted).map(|&(_, value)| value)
    };
    let mut spec = family.spec.clone();
    if let [Some(x), Some(y), Some(z)] = [0, 1, 2].map(|d| value(Field::GlobalSize.offset(d))) {
        spec.global_size = Some([x, y, z]);
    }
    for ((known, param), &offset) in
        spec.params.iter_mut().zip(&family.source.kernel.params).zip(&family.source.frame.offsets)
    {
        if let (ParamKind::Number { stored, .. }, Some(bits)) = (param.kind, value(offset)) {
            *known = Known::Bits(stored.extend(bits));
        }
    }
    spec
}

fn compile(
    family: &Family,
    constants: &Constants,
    plan: Plan,
) -> Result<Arc<Variant>, LaunchError> {
    match Variant::compile(
        &family.source,
        specialised(family, constants),
        plan,
        &LaneRivals::default(),
    )? {
        Attempt::Done(variant) => Ok(variant),
        Attempt::BetterAlong(_) => unreachable!("no other dimension was offered"),
    }
}

/// The thorough variant for a launch, then one with nothing specialised, then each variation.
pub fn candidate(
    family: &Family,
    frame: &Frame,
    index: usize,
) -> Option<Result<Arc<Variant>, LaunchError>> {
    let constants = all_constants(&family.source, frame);
    let first = compile(
        family,
        &if index == 1 { Constants::new() } else { constants.clone() },
        Plan::THOROUGH,
    );
    let (Ok(champion), Some(skipped)) = (&first, index.checked_sub(2)) else { return Some(first) };
    let mut plans = VARIATIONS
        .iter()
        .filter_map(|it| (it.vary)(champion.plan, &champion.form.report.decisions));
    Some(compile(family, &constants, plans.nth(skipped)?))
}

impl Tuner {
    pub fn new(quick: &Variant) -> Self {
        let compile_nanos = quick.form.report.compile_time.as_nanos() as u64;
        let state = State {
            constants: None,
            buffer_bytes: 0,
            champion: None,
            challenger: None,
            evidence: Evidence::default(),
            turns: 0,
            next_variation: 0,
            compile_nanos,
        };
        let due_nanos = if settings().tune { compile_nanos } else { u64::MAX };
        Self {
            state: Mutex::new(state),
            is_searching: AtomicBool::new(true),
            run_nanos: AtomicU64::new(0),
            due_nanos: AtomicU64::new(due_nanos),
        }
    }

    /// Notes a new launch, and gives the best variant for it so far.
    pub fn admit(
        &self,
        family: &Family,
        frame: &Frame,
        buffer_bytes: impl FnOnce() -> usize,
    ) -> Arc<Variant> {
        let state = &mut *self.state.lock();
        let constants = state.constants.get_or_insert_with(|| {
            state.buffer_bytes = buffer_bytes();
            all_constants(&family.source, frame)
        });
        if !fits(constants, frame) {
            constants.retain(|&(offset, value)| frame.get(offset) == value);
            let was_idle = state.challenger.is_some() || !self.is_searching.load(Relaxed);
            (state.champion, state.challenger, state.next_variation) = (None, None, 0);
            self.is_searching.store(true, Relaxed);
            if was_idle {
                self.schedule(state, 1);
            }
        }
        state.champion.as_ref().unwrap_or(&family.quick).clone()
    }

    pub fn turn(&self, admitted: &Arc<Variant>) -> Turn {
        if !self.is_searching.load(Relaxed) && admitted.plan.thorough {
            return Turn::Admitted;
        }
        let state = &mut *self.state.lock();
        // The constants only ever lose members, so they fit every launch that was admitted.
        match (&state.champion, &state.challenger) {
            (Some(champion), Some(challenger)) => {
                state.turns += 1;
                // Thue and Morse's sequence, so that no pattern in the work favours one side.
                let first = state.turns.count_ones() as usize % 2;
                Turn::Trial(Trial { variants: [champion.clone(), challenger.clone()], first })
            }
            (Some(champion), None) if !Arc::ptr_eq(champion, admitted) => {
                Turn::Better(champion.clone())
            }
            _ => Turn::Admitted,
        }
    }

    fn schedule(&self, state: &State, patience: u64) {
        self.due_nanos.store(state.compile_nanos * patience, Relaxed);
    }

    /// Counts run time, and starts the next compilation when that is repaid.
    pub fn spend(&self, family: &Arc<Family>, nanos: u64) {
        let due = self.due_nanos.load(Relaxed);
        if due == u64::MAX
            || self.run_nanos.fetch_add(nanos, Relaxed) + nanos < due
            || self.due_nanos.swap(u64::MAX, Relaxed) == u64::MAX
        {
            return;
        }
        let family = family.clone();
        let work = move || {
            let _mode = FloatMode::enter();
            family.tuner.compile_next(&family);
        };
        // Without a thread, the kernel just keeps the speed that it has.
        let _ = spawn_thread("sandhill-tuner", &[], work);
    }

    fn compile_next(&self, family: &Family) {
        let mut state = self.state.lock();
        let constants = state.constants.clone().unwrap_or_default();
        let Some(plan) = state.next_plan() else { return self.is_searching.store(false, Relaxed) };
        drop(state);
        let variant = match compile(family, &constants, plan) {
            Ok(variant) => variant,
            Err(LaunchError(cause)) => return log(format_args!("tuning has stopped: {cause}")),
        };
        let mut state = self.state.lock();
        state.compile_nanos += variant.form.report.compile_time.as_nanos() as u64;
        match &state.champion {
            _ if state.constants.as_ref() != Some(&constants) => self.schedule(&state, 1),
            None => {
                state.champion = Some(variant);
                self.schedule(&state, PATIENCE);
            }
            Some(champion) if champion.form.report.decisions == variant.form.report.decisions => {
                self.schedule(&state, PATIENCE)
            }
            Some(_) => {
                (state.challenger, state.evidence, state.turns) =
                    (Some(variant), Evidence::default(), 0);
            }
        }
    }

    pub fn record(&self, trial: &Trial, timing: Timing) {
        let challenger = &trial.variants[1];
        let state = &mut *self.state.lock();
        if !state.challenger.as_ref().is_some_and(|current| Arc::ptr_eq(current, challenger)) {
            return;
        }
        let Some(ratio) = state.evidence.add(timing) else { return };
        let challenger = state.challenger.take();
        log(format_args!(
            "tuning: {:?} takes {ratio:.2} of the time",
            challenger.as_ref().map(|variant| variant.plan)
        ));
        let variation = &VARIATIONS[state.next_variation - 1];
        if ratio < variation.winning_ratio {
            state.champion = challenger;
            state.next_variation -= usize::from(variation.repeats);
        }
        self.schedule(state, PATIENCE);
    }
}

impl State {
    fn next_plan(&mut self) -> Option<Plan> {
        let Some(champion) = &self.champion else { return Some(Plan::THOROUGH) };
        while let Some(variation) = VARIATIONS.get(self.next_variation) {
            self.next_variation += 1;
            let plan = (variation.vary)(champion.plan, &champion.form.report.decisions);
            if let Some(plan) =
                plan.filter(|plan| !plan.stream || self.buffer_bytes >= STREAMING_BYTES)
            {
                return Some(plan);
            }
        }
        None
    }
}
