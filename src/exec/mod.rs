//! Workers, their deques and arenas, and the async-copy helpers.

mod worker;

pub use worker::{StridedCopy, Worker};
