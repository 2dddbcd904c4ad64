//! The built-in functions: that each is defined, and that it gives the right values.

mod accuracy;
mod interpreted;
mod library;
mod reference;
mod samples;
