//! One participant of an ALB fit: sparse linear regression across parties that hold different features of partly
//! overlapping individuals, and exchange only linear predictors.
//!
//! The crate needs neither `std` nor an allocator. A caller lends its [`Records`] and one workspace, whose size
//! [`Shape::workspace_len`] gives, supplies a [`Link`] to the other parties, and polls [`Participant::fit`]. Every
//! party runs the same code, and there is no coordinator.
//!
//! # Layers
//!
//! Each module imports only from those below it, by full path.
//!
//! | module | job |
//! | --- | --- |
//! | `serial` | A party on a UART. |
//! | `participant` | The protocol, in order. |
//! | `setup` | Memory, the handshake, alignment and preparation. |
//! | `assessment` | Held-out performance, and prediction without some blocks. |
//! | `inference` | Intervals and tests. |
//! | `estimators` | Paths, validation, the choice of a fit, and the fit on all rows. |
//! | `model` | The families, the small model, steps along its gradient, and prediction. |
//! | `solver` | Batches of penalized quadratic problems, solved in turns. |
//! | `data` | Row order, overlaps, folds and filling. |
//! | `wire` | The link, messages and collective steps. |
//! | `privacy` | Noise, and what may leave a party. |
//! | `numeric` | The arena and the kernels. |
//! | `types` | Options, records, results and errors. |
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "assessment")]
mod assessment;
mod data;
mod estimators;
mod inference;
mod model;
mod numeric;
mod participant;
mod privacy;
#[cfg(feature = "serial")]
pub mod serial;
mod setup;
mod solver;
mod types;
mod wire;

#[cfg(feature = "assessment")]
pub use assessment::{
    exact::performance,
    rule::{Rule, mean_survival},
};
pub use data::fill;
pub use inference::significance::adjust;
pub use model::predict::add_to_predictor;
#[doc(hidden)]
pub use numeric::kernels;
pub use participant::{Informed, Participant};
pub use privacy::noise::{Perturber, value_spacing};
pub use setup::align::responses_agree;
pub use types::assessment::{
    Assessment, CalibrationGroup, CommonPattern, Contribution, Forecaster, PartyScore, Performance,
};
pub use types::bounds::{
    MAX_BATCH, MAX_CHANNELS, MAX_COMPONENTS, MAX_NOISE, MAX_PARTIES, MAX_SIZE, WIRE_VERSION,
};
pub use types::capabilities::Capability;
pub use types::error::{Error, LinkError};
pub use types::observer::{Event, Stage};
pub use types::options::{Endpoint, Estimator, Family, Grid, IntervalMethod, Limits, Options, Term};
pub use types::outcome::{
    Candidate, ColumnNoise, Component, Estimate, Feature, Fit, Involved, JointTest, NoInterval, Outcome,
    Recipe, SampleCounts, Score, Traffic,
};
pub use types::records::{EmptyCell, Id, NoiseKey, Privacy, Records, Targets};
pub use types::risk::{Hazard, probability, survival};
pub use types::shape::Shape;
pub use wire::contents::{Contents, Occasion, Subject};
pub use wire::link::Link;

/// The former name of [`Endpoint`].
#[deprecated = "use `Endpoint`"]
pub type Seat = Endpoint;
