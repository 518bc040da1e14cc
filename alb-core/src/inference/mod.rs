//! Intervals and tests.

mod allowances;
pub mod columns;
mod dependence;
pub mod eligibility;
mod exact;
mod influence;
pub mod intervals;
#[cfg(feature = "joint-tests")]
pub mod joint_test;
pub mod pilot;
pub mod plan;
#[cfg(feature = "discom")]
pub mod published;
#[cfg(feature = "joint-tests")]
mod quadratic_form;
pub mod refill;
pub mod significance;
mod targets;
