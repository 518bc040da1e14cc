//! Sparse linear regression across parties that cannot pool their records.

pub mod input;
pub mod simulate;
