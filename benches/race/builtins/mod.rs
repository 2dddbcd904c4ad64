//! A few short jobs for each family of built-ins other than the math functions.
//!
//! Every job has [`VALUES`](crate::math::VALUES) work-items, and each makes one call.

mod atomics;
mod images;
mod values;

use crate::workloads::job::Job;

pub struct Case {
    pub family: &'static str,
    pub name: String,
    pub job: Box<dyn Fn() -> Job>,
}

impl Case {
    fn new(family: &'static str, name: impl Into<String>, job: impl Fn() -> Job + 'static) -> Self {
        Self { family, name: name.into(), job: Box::new(job) }
    }
}

pub fn cases() -> Vec<Case> {
    [values::cases(), atomics::cases(), images::cases()].into_iter().flatten().collect()
}
