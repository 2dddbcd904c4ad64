//! Times a challenger against the champion on real work: each takes half of every run of groups.

use super::LaunchError;
use super::variant::Variant;
use std::ops::Range;
use std::sync::Arc;

const FEWEST_SAMPLES: usize = 8;
const MOST_SAMPLES: usize = 512;
const UNPAIRED_SAMPLES: u64 = 24;
const TRIAL_NANOS: u64 = 3_000_000;
/// A challenger that takes more than this share of the champion's time is given no long trial.
const HOPELESS_RATIO: f64 = 1.4;

pub struct Trial {
    /// The champion, then the challenger.
    pub variants: [Arc<Variant>; 2],
    pub first: usize,
}

/// What one run of groups has shown.
pub struct Timing {
    /// For one group, on each side that had any.
    times: [Option<u64>; 2],
    /// The time that they were measured over.
    weight: u64,
    share_of_launch: f64,
}

#[derive(Default)]
pub struct Evidence {
    /// For each pair of halves: the challenger's time over the champion's, and its weight.
    samples: Vec<(f64, u64)>,
    /// A time for one group that is still to be paired, and whether it was the challenger's.
    unpaired: Option<(u64, bool)>,
    launches: f64,
}

impl Trial {
    /// Runs `groups`, of a launch that has `all`.
    pub fn hold(
        &self,
        groups: Range<usize>,
        all: usize,
        run: &mut impl FnMut(&Variant, Range<usize>) -> Result<(), LaunchError>,
    ) -> Result<Timing, LaunchError> {
        let middle = groups.start + groups.len().div_ceil(2);
        let (mut times, mut last, mut shortest) = ([None; 2], thread_nanos(), u64::MAX);
        for (side, half) in
            [(self.first, groups.start..middle), (1 - self.first, middle..groups.end)]
        {
            if !half.is_empty() {
                run(&self.variants[side], half.clone())?;
                let now = thread_nanos();
                let nanos = now - std::mem::replace(&mut last, now);
                times[side] = Some(nanos * 1024 / half.len() as u64);
                shortest = shortest.min(nanos);
            }
        }
        // A half that met page faults or more work must not make its sample count for more.
        Ok(Timing {
            times,
            weight: 2 * shortest,
            share_of_launch: groups.len() as f64 / all as f64,
        })
    }
}

impl Evidence {
    /// Gives the challenger's time over the champion's, once that is settled.
    pub fn add(&mut self, Timing { times, weight, share_of_launch }: Timing) -> Option<f64> {
        self.launches += share_of_launch;
        let (old, new) = match (times, self.unpaired) {
            ([Some(old), Some(new)], _)
            | ([Some(old), None], Some((new, true)))
            | ([None, Some(new)], Some((old, false))) => (old, new),
            ([old, new], _) => {
                self.unpaired = old.or(new).map(|time| (time, new.is_some()));
                return None;
            }
        };
        // Groups of different launches may differ widely, so no such pair counts for much.
        let weight =
            if self.unpaired.take().is_some() { TRIAL_NANOS / UNPAIRED_SAMPLES } else { weight };
        let ratio = new.max(1) as f64 / old.max(1) as f64;
        self.samples.insert(self.samples.partition_point(|it| it.0 < ratio), (ratio, weight));
        self.verdict()
    }

    /// The median ratio by weight. One part of a range may be unlike the rest, so a challenger
    /// that has a chance stays on trial for a whole launch.
    fn verdict(&self) -> Option<f64> {
        let (samples, count) = (&self.samples, self.samples.len());
        let total: u64 = samples.iter().map(|sample| sample.1).sum();
        let mut seen = 0;
        let &(median, _) = samples.iter().find(|sample| {
            seen += sample.1;
            2 * seen >= total
        })?;
        let is_clear = count >= FEWEST_SAMPLES * 3 / 4
            && (samples[1].0 > 1.5 || samples[count - 2].0 < 1.0 / 1.5);
        let is_enough = is_clear || (count >= FEWEST_SAMPLES && total >= TRIAL_NANOS);
        let is_fair = self.launches >= 1.0 || median > HOPELESS_RATIO;
        (count >= MOST_SAMPLES || is_enough && is_fair).then_some(median)
    }
}

/// Time that this thread spent running, so that being pre-empted spoils no sample.
fn thread_nanos() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the clock exists on every supported host, and `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on a launch of 100 runs, and how many of them it took.
    fn judge(times_of: impl Fn(usize) -> [u64; 2]) -> Option<(f64, usize)> {
        let mut evidence = Evidence::default();
        (0..200).find_map(|run| {
            let times = times_of(run % 100);
            let weight = 2 * times[0].min(times[1]);
            let verdict =
                evidence.add(Timing { times: times.map(Some), weight, share_of_launch: 0.01 });
            verdict.map(|ratio| (ratio, run + 1))
        })
    }

    #[test]
    fn winning_only_at_the_start_of_a_range_is_losing() {
        let verdict = judge(|run| if run < 20 { [100_000, 50_000] } else { [50_000, 150_000] });
        assert_eq!(verdict.map(|it| it.0), Some(3.0));
    }

    #[test]
    fn a_hopeless_challenger_goes_at_once() {
        assert_eq!(judge(|_| [50_000, 150_000]), Some((3.0, 6)));
    }
}
