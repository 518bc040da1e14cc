//! The `alb` command and the library, from files to files.

mod assessment;
mod failures;
mod families;
mod fit;
#[cfg(unix)]
mod interruptions;
mod library;
mod noise;
mod party;
mod plan;
mod predict;
mod reading;
mod refusals;
mod support;
mod terminal;
mod traffic;
