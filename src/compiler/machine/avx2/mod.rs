//! The 256-bit back end for x86-64: our own instruction selection, regalloc2 and iced-x86's encoder.
//!
//! Functions follow the System V convention, align their frame to 32 bytes, and clear the upper
//! halves of the vector registers before they call or return.

mod encode;
mod float;
mod half;
mod integer;
mod lanes;
mod lifetimes;
mod listing;
mod memory;
mod packed;
mod select;
mod spill;

use crate::compiler::ir::Function;
use regalloc2::{Algorithm, RegClass, RegallocOptions};

/// One register of each class is left over, since the allocator seldom manages with none to spare.
const CAPACITIES: [(RegClass, usize); 2] = [(listing::VECTOR, 15), (listing::GENERAL, 13)];

pub struct Code {
    /// Position-independent, with the first function at the start.
    pub bytes: Vec<u8>,
    pub stack_bytes: u64,
}

pub fn emit(mut functions: Vec<Function>) -> Result<Code, String> {
    let names: Vec<_> = functions.iter().map(|function| function.name.clone()).collect();
    let mut pool = listing::Pool::default();
    let mut assembler = encode::Assembler::new(functions.len());
    let options = RegallocOptions {
        verbose_log: false,
        validate_ssa: cfg!(debug_assertions),
        algorithm: Algorithm::Ion,
    };
    for (index, function) in functions.iter_mut().enumerate() {
        let listing = select::select(function, &names, &mut pool);
        let listing = CAPACITIES.into_iter().fold(listing, spill::relieve);
        let allocation = regalloc2::run(&listing, &listing::registers(), &options)
            .map_err(|error| format!("register allocation failed: {error}"))?;
        assembler
            .function(index, &listing, &allocation)
            .map_err(|error| format!("encoding failed: {error}"))?;
    }
    Ok(assembler.finish(&pool))
}
