//! Scheduling.

use crate::compiler::ir::{Cfg, Function};

pub fn relieve_pressure(_function: &mut Function, _cfg: &Cfg) {}
