//! The built-in functions: that each is defined, and that it gives the right values.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod accuracy;
mod conversions;
mod floats;
mod halves;
mod images;
mod integers;
mod interpreted;
mod kernels;
mod library;
mod reference;
mod samples;
mod sweep;
