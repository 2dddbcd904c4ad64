//! Samples drivers in turn, and sums the samples up as a median with a confidence interval.
//!
//! A driver that fails is left out of the rest of the row, and its place holds the cause.

use crate::driver::Racer;
use crate::subject::{Subject, Time};
use crate::worker::Request;
use serde::Serialize;
use std::time::{Duration, Instant};

const TURN: Duration = Duration::from_millis(30);
/// Fewer are not taken, whatever the cap.
const FEWEST_ROUNDS: usize = 3;
/// With fewer, even the least and the greatest sample bound the median with less than 95%.
const ROUNDS_FOR_AN_INTERVAL: usize = 6;

#[derive(Clone, Copy, Serialize)]
pub struct Method {
    pub warm: Duration,
    /// For each driver.
    pub cap: Duration,
    /// The half-width of an interval that is narrow enough.
    pub percent: f64,
}

/// One driver's result in one row.
#[derive(Clone, Serialize)]
pub struct Figure {
    /// The median, in seconds or bytes.
    pub value: f64,
    /// The half-width of its interval.
    pub percent: f64,
    pub samples: usize,
    pub event: Option<f64>,
    /// The build and the first run.
    pub first: Option<f64>,
}

pub type Entry = Result<Figure, String>;

pub fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let values = sorted(values);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

impl Figure {
    /// The interval comes from the samples' ranks, so it assumes nothing of their distribution.
    pub fn of(samples: impl Iterator<Item = f64>) -> Self {
        let samples = sorted(samples);
        let value = median(samples.iter().copied()).expect("a sample");
        let count = samples.len();
        let outside = ((count as f64 - 1.0) / 2.0 - 0.98 * (count as f64).sqrt()) as usize;
        let percent = 50.0 * (samples[count - 1 - outside] - samples[outside]) / value;
        Self { value, percent, samples: count, event: None, first: None }
    }
}

/// What each driver has given so far, or why it dropped out.
pub struct Samples<T>(Vec<Result<Vec<T>, String>>);

impl<T> Samples<T> {
    pub fn new(drivers: usize) -> Self {
        Self((0..drivers).map(|_| Ok(Vec::new())).collect())
    }

    /// Gives each driver that is still in a turn, in which it may add to its samples.
    pub fn round(
        &mut self,
        racers: &mut [Racer],
        mut turn: impl FnMut(&mut Racer, &mut Vec<T>) -> Result<(), String>,
    ) {
        for (racer, place) in racers.iter_mut().zip(&mut self.0) {
            if let Ok(samples) = place
                && let Err(cause) = turn(racer, samples)
            {
                *place = Err(cause);
            }
        }
    }

    pub fn entries(&self, sum_up: impl Fn(&[T]) -> Figure) -> Vec<Entry> {
        self.0.iter().map(|place| place.as_deref().map(&sum_up).map_err(String::clone)).collect()
    }
}

impl Method {
    pub const DEFAULT: Self =
        Self { warm: Duration::from_millis(500), cap: Duration::from_millis(500), percent: 2.0 };

    /// For tables of many rows, whose launches take well under a millisecond.
    pub fn for_short_launches(self) -> Self {
        Self { warm: self.warm / 5, cap: self.cap / 5, ..self }
    }

    /// Checks the subject on each driver, warms it up, samples it, and checks it again.
    pub fn race(&self, racers: &mut [Racer], subject: &Subject) -> Vec<Entry> {
        // The first of a driver's times is that of its build and first run.
        let sum_up = |times: &[Time]| Figure {
            first: Some(times[0].wall),
            event: median(times[1..].iter().filter_map(|time| time.event)),
            ..Figure::of(times[1..].iter().map(|time| time.wall))
        };
        let mut samples = Samples::new(racers.len());
        samples.round(racers, |racer, times| {
            times.push(racer.ask(&Request::Load(subject.clone()))?.time);
            racer.ask(&Request::Turn(self.warm)).map(drop)
        });

        let deadline = Instant::now() + self.cap * racers.len() as u32;
        for round in 1.. {
            samples.round(racers, |racer, times| {
                racer
                    .ask(&Request::Turn(TURN.min(self.cap / 10)))
                    .map(|reply| times.push(reply.time))
            });
            let narrow = round >= ROUNDS_FOR_AN_INTERVAL
                && samples.entries(sum_up).iter().flatten().all(|it| it.percent <= self.percent);
            if narrow || round >= FEWEST_ROUNDS && Instant::now() >= deadline {
                break;
            }
        }
        samples.round(racers, |racer, _| racer.ask(&Request::Check).map(drop));
        samples.entries(sum_up)
    }
}
