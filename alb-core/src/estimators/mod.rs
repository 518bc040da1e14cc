//! The estimators: their paths, their validation, and the fit on all rows.

pub mod auto;
pub mod choice;
#[cfg(feature = "discom")]
pub mod discom;
pub mod held_out;
pub mod path;
pub mod refit;
pub mod search;
#[cfg(feature = "discom")]
mod spectrum;
pub mod validation;
