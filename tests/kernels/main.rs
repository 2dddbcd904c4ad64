//! The compiler's stages against the interpreter: every width, and every variant that tuning might
//! try, must give the same bits.

mod compare;
mod folding;
mod generate;
mod iterations;
mod narrow;
mod random;
mod written;
