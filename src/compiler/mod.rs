//! From OpenCL C or SPIR-V to machine code. Knows no OpenCL handles, and does no I/O of its own.
#![forbid(unsafe_code)]

pub mod builtins;
pub mod check;
pub mod extensions;
pub mod front;
pub mod group;
pub mod image;
pub mod ir;
pub mod machine;
pub mod opt;
pub mod options;
pub mod pipe;
pub mod printf;
pub mod program;
pub mod spirv;
pub mod target;

/// A sub-group is this many consecutive linear local ids, whatever the width of the machine.
pub const SUB_GROUP_SIZE: u8 = 8;
