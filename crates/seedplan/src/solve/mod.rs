//! The solvers. They do no I/O, and know nothing of how probabilities were estimated.

pub mod cover;
pub(crate) mod elect;
pub mod plan;
