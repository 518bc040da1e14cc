//! One participant of an ALB fit: sparse linear regression across parties that hold different features of partly
//! overlapping individuals, and exchange only linear predictors.
//!
//! The crate needs neither `std` nor an allocator. A caller lends its [`Records`] and one workspace, whose size
//! [`Shape::workspace_len`] gives, supplies a [`Link`] to the other parties, and polls [`Participant::fit`]. Every
//! party runs the same code, and there is no coordinator.
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod align;
mod arena;
mod auto;
mod batch;
mod channel;
mod choice;
mod crew;
mod descent;
mod discom;
mod error;
mod extrapolation;
pub mod fill;
mod folds;
mod handshake;
mod inference;
#[doc(hidden)]
pub mod kernels;
mod lane;
mod layout;
mod link;
mod noise;
mod observer;
mod options;
mod outcome;
mod participant;
mod path;
mod penalties;
mod predict;
mod problem;
mod records;
mod refit;
mod released;
mod search;
#[cfg(feature = "serial")]
pub mod serial;
mod setup;
mod shape;
mod significance;
mod sort;
mod spectrum;
mod sweep;
mod tasks;
mod validation;
mod wire;
mod working_set;

pub use error::Error;
pub use link::{Link, LinkError};
pub use noise::{MAX_NOISE, gap};
pub use observer::{Event, Stage};
pub use options::{Estimator, Grid, IntervalMethod, Limits, Options, Seat};
pub use outcome::{
    Candidate, Census, ColumnNoise, Component, Estimate, Feature, Fit, MAX_COMPONENTS, Missingness,
    NoInterval, Outcome, Recipe, Score, Traffic,
};
pub use participant::Participant;
pub use predict::add_to_predictor;
pub use records::{Id, NoiseKey, Privacy, Records, Targets};
pub use shape::Shape;
pub use significance::adjust;
pub use wire::WIRE_VERSION;

/// The most parties in a fit.
pub const MAX_PARTIES: usize = 64;

/// The most problems in a batch, and so the most folds.
pub const MAX_BATCH: usize = 20;

/// The most batches in flight.
pub const MAX_CHANNELS: usize = 64;

/// The most rows, and the most features, of one party.
pub const MAX_SIZE: usize = 1 << 30;
