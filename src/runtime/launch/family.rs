//! Sorts a kernel's launches into families that can share code, and runs them.

use super::frame::Frame;
use super::geometry::{self, Arrangement, Awareness};
use super::tuning::{Tuner, Turn};
use super::variant::{Attempt, Variant};
use super::{Argument, LaunchError, NdRange, Source};
use crate::compiler::group::spec::{Geometry, Grouping, Known, Plan};
use crate::compiler::group::spec::{SMALL_RANGE, Spec, has_slack};
use crate::compiler::group::{LaneRivals, Lanes};
use crate::compiler::image::CODE_SHIFT;
use crate::compiler::opt::index::SMALL_OBJECT_BYTES;
use crate::exec::Worker;
use crate::locks::Mutex;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Past this many, new local sizes share general code; past twice as many, the oldest are dropped.
const MOST_SPECIALISED: usize = 16;
/// Reading the clock would be much of such a launch's cost, so only a sample of them is timed.
const TOO_SHORT_TO_TIME: Duration = Duration::from_micros(1);
const TIMED_ONE_IN: u64 = 7;

#[derive(Default)]
pub struct Families {
    /// The most recently used is last.
    list: Vec<Arc<Family>>,
    /// What makes the most neighbouring accesses, once known.
    lanes: Option<Lanes>,
    /// The latest range, and how it was arranged for these lanes.
    latest: Option<(NdRange, Arrangement)>,
    launches: u64,
    /// How long the launches that borrowed code since the last compilation were expected to take.
    borrowed: Duration,
}

pub struct Family {
    pub source: Arc<Source>,
    /// What every launch of the family has in common.
    pub spec: Spec,
    pub quick: Arc<Variant>,
    pub tuner: Tuner,
    /// The time of one group lately, in picoseconds; 0 until a launch has ended.
    pace: AtomicU64,
}

pub struct Run {
    pub family: Arc<Family>,
    pub variant: Arc<Variant>,
    pub frame: Frame,
    pub groups: usize,
    /// How many launches this one's time stands for; 0 if it is neither timed nor tuned.
    weight: u64,
    /// The time taken so far, and by how many groups.
    progress: Mutex<(u64, usize)>,
}

fn general_spec(arguments: &[Argument], range: &NdRange, geometry: Geometry) -> Spec {
    let mut buffers = SmallVec::<Range<usize>, 8>::new();
    let [mut small_buffers, mut disjoint_buffers, mut slack_buffers] = [true; 3];
    let mut known = |argument: &Argument| {
        match *argument {
            Argument::Image(value) => return Known::ImageCode((value >> CODE_SHIFT) as u16),
            Argument::Sampler(bits) => return Known::Bits(bits.into()),
            Argument::Shared(_) => [small_buffers, disjoint_buffers, slack_buffers] = [false; 3],
            Argument::Buffer { address, size } => {
                small_buffers &= size as u64 <= SMALL_OBJECT_BYTES;
                slack_buffers &= size == 0 || has_slack(address + size);
                disjoint_buffers &= buffers
                    .iter()
                    .all(|other| other.end <= address || address + size <= other.start);
                buffers.push(address..address + size);
            }
            Argument::Bytes(_) | Argument::Local(_) => {}
        }
        Known::Nothing
    };
    let params = arguments.iter().map(&mut known).collect();
    let small_range = range
        .offset
        .iter()
        .zip(range.global)
        .all(|(offset, global)| offset.saturating_add(global) as u64 <= SMALL_RANGE / 2);
    Spec {
        geometry,
        params,
        small_range,
        zero_offset: range.offset == [0; 3],
        small_buffers,
        disjoint_buffers,
        slack_buffers,
        global_size: None,
    }
}

impl Families {
    pub fn prepare(
        &mut self,
        source: &Arc<Source>,
        arguments: &[Argument],
        range: &NdRange,
    ) -> Result<Run, LaunchError> {
        let summary = source.summary();
        let aware = Awareness {
            cooperates: summary.cooperates,
            sees_groups: summary.calls.behaviour().sees_groups,
            has_collectives: summary.calls.behaviour().has_collectives,
        };
        let mut is_general = false;
        let (family, size, range) = loop {
            let known = self.latest.filter(|latest| latest.0 == *range && !is_general);
            let arrange = || (*range, geometry::arrange(range, aware, self.lanes, is_general));
            let (_, (geometry, size, arranged)) =
                *self.latest.insert(known.unwrap_or_else(arrange));
            let spec = general_spec(arguments, &arranged, geometry);
            if let Some(at) = self.list.iter().rposition(|family| family.spec == spec) {
                self.list[at..].rotate_left(1);
                break (self.list[self.list.len() - 1].clone(), size, arranged);
            }
            if let Some(run) = self.borrow(source, &spec, arguments, &arranged) {
                return Ok(run);
            }
            if self.list.len() >= MOST_SPECIALISED && !std::mem::replace(&mut is_general, true) {
                continue;
            }
            let is_open = self.lanes.is_none();
            let rivals = is_open.then(|| geometry::rivals(range, aware, geometry));
            self.add(source, spec, &rivals.unwrap_or_default())?;
        };
        let mut frame = Frame::new(&source.frame, arguments);
        let groups = frame.set_range(&range, family.spec.geometry.axes, size);
        let variant = family.tuner.admit(&family, &frame, || bytes_in_buffers(arguments));
        let mut run = Run { family, variant, frame, groups, weight: 1, progress: Mutex::default() };
        self.launches += 1;
        run.weigh(self.launches);
        Ok(run)
    }

    /// Regrouped work-items can run in another family's groups, until that has cost as much as
    /// compiling would. Such a launch leaves that family's tuning alone.
    fn borrow(
        &mut self,
        source: &Source,
        spec: &Spec,
        arguments: &[Argument],
        range: &NdRange,
    ) -> Option<Run> {
        let Geometry { axes, grouping: Grouping::Fused { local, .. }, lined_up } = spec.geometry
        else {
            return None;
        };
        let (family, size) = self.list.iter().rev().find_map(|family| {
            let geometry = family.spec.geometry;
            let Grouping::Fused { size, local: seen, is_exact } = geometry.grouping else {
                return None;
            };
            let size = size.map(|size| size as usize);
            let covers = !is_exact
                || (0..3).all(|d| range.global[usize::from(axes[d])].is_multiple_of(size[d]));
            let is_alike = (geometry.axes, seen, geometry.lined_up) == (axes, local, lined_up)
                && family.spec == Spec { geometry, ..spec.clone() };
            (covers && is_alike).then(|| (family.clone(), size))
        })?;
        let mut frame = Frame::new(&source.frame, arguments);
        let (groups, variant) = (frame.set_range(range, axes, size), family.quick.clone());
        let run = Run { family, variant, frame, groups, weight: 0, progress: Mutex::default() };
        self.borrowed += run.expected_time()?.max(TOO_SHORT_TO_TIME);
        (self.borrowed < run.variant.form.report.compile_time).then_some(run)
    }

    /// Adds a family for `spec`, or learns that something else should lie along the vectors.
    fn add(
        &mut self,
        source: &Arc<Source>,
        spec: Spec,
        rivals: &LaneRivals,
    ) -> Result<(), LaunchError> {
        let attempt = Variant::compile(source, spec.clone(), Plan::QUICK, rivals)?;
        if let Attempt::BetterAlong(_) = attempt {
            self.latest = None;
        }
        let present = Lanes::Dimension(spec.geometry.axes[0].into());
        self.lanes = match attempt {
            Attempt::BetterAlong(lanes) => Some(lanes),
            Attempt::Done(_) => self.lanes.or((!rivals.is_empty()).then_some(present)),
        };
        if let Attempt::Done(quick) = attempt {
            if self.list.len() == 2 * MOST_SPECIALISED {
                self.list.remove(0);
            }
            self.borrowed = Duration::ZERO;
            let (tuner, pace) = (Tuner::new(&quick), AtomicU64::new(0));
            self.list.push(Arc::new(Family { source: source.clone(), spec, quick, tuner, pace }));
        }
        Ok(())
    }
}

fn bytes_in_buffers(arguments: &[Argument]) -> usize {
    arguments
        .iter()
        .map(|argument| if let Argument::Buffer { size, .. } = argument { *size } else { 0 })
        .sum()
}

impl Run {
    /// Decides whether this, the `count`th of its kind, is timed.
    fn weigh(&mut self, count: u64) {
        self.weight = match self.expected_time() {
            Some(time) if time < TOO_SHORT_TO_TIME => {
                if count.is_multiple_of(TIMED_ONE_IN) {
                    TIMED_ONE_IN
                } else {
                    0
                }
            }
            _ => 1,
        };
    }

    pub fn renew(&mut self, count: u64) {
        self.weigh(count);
        if self.weight > 0 {
            // The first admission has told the tuner of the buffers.
            self.variant = self.family.tuner.admit(&self.family, &self.frame, || 0);
            self.progress = Mutex::default();
        }
    }

    pub fn expected_time(&self) -> Option<Duration> {
        let pace = self.family.pace.load(Relaxed);
        (pace > 0).then(|| Duration::from_nanos(pace.saturating_mul(self.groups as u64) / 1000))
    }

    pub fn with_candidate(&self, index: usize) -> Option<Result<Self, LaunchError>> {
        let variant = super::tuning::candidate(&self.family, &self.frame, index)?;
        let (family, frame) =
            (self.family.clone(), self.frame.duplicate(&self.family.source.frame));
        Some(variant.map(|variant| Self {
            family,
            variant,
            frame,
            groups: self.groups,
            weight: 0,
            progress: Mutex::default(),
        }))
    }

    /// # Safety
    /// As for `Launch::run`.
    pub unsafe fn groups_in(
        &self,
        groups: Range<usize>,
        worker: &mut Worker,
    ) -> Result<(), LaunchError> {
        let (family, count) = (&self.family, groups.len());
        // SAFETY: the variants that the tuner gives fit this frame, and the caller vouches for the rest.
        let mut run =
            |variant: &Variant, groups| unsafe { variant.run(&self.frame, groups, worker) };
        if self.weight == 0 {
            return run(&self.variant, groups);
        }
        let began = Instant::now();
        match family.tuner.turn(&self.variant) {
            Turn::Admitted => run(&self.variant, groups)?,
            Turn::Better(variant) => run(&variant, groups)?,
            Turn::Trial(trial) => {
                family.tuner.record(&trial, trial.hold(groups, self.groups, &mut run)?)
            }
        }
        let nanos = began.elapsed().as_nanos() as u64;
        let (total, done) = &mut *self.progress.lock();
        (*total, *done) = (*total + nanos, *done + count);
        if *done == self.groups {
            family.pace.store((*total * 1000 / *done as u64).max(1), Relaxed);
        }
        family.tuner.spend(family, nanos * self.weight);
        Ok(())
    }
}
