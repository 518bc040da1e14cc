//! Sparse linear, logistic and Cox regression, with confidence intervals, across parties that cannot pool their records.
//!
//! Each party holds its own features on its own individuals, and the parties overlap only in part. [`fit`]
//! runs them side by side, and they exchange nothing but one predictor per shared individual.
//!
//! ```
//! use alb::{Block, Infer, Keys, Settings, Table};
//!
//! # let ids = |range: std::ops::Range<u32>| range.map(|i| format!("p{i}")).collect::<Vec<_>>();
//! # let wave = |i: u32, rate: f64| (f64::from(i * i) * rate).sin();
//! # let (lab_ids, scan_ids) = (ids(0..300), ids(100..400));
//! # let lab_values: Vec<f64> = [0.7, 1.3].iter().flat_map(|&r| (0..300).map(move |i| wave(i, r))).collect();
//! # let scan_values: Vec<f64> = (100..400).map(|i| wave(i, 2.9)).collect();
//! # let score: Vec<f64> = (0..300).map(|i| 2.0 * wave(i, 0.7) - wave(i, 2.9) + 0.5 * wave(i, 4.1)).collect();
//! // Values are one whole column after another, with NaN for an empty cell.
//! let names = vec!["tau".to_owned(), "amyloid".to_owned()];
//! let lab = Table::from_matrix("lab", lab_ids, names.clone(), lab_values, Some(score))?;
//! let scan = Table::from_matrix("scan", scan_ids, vec!["volume".into()], scan_values, None)?;
//! let fitted = alb::fit(vec![lab, scan], &Settings { infer: Infer::All, ..Settings::default() })?;
//!
//! let tau = fitted.results.coefficient("lab", "tau").and_then(|tau| tau.interval()).unwrap();
//! assert!(tau.low < 2.0 && 2.0 < tau.high && tau.p_holm < 0.001);
//!
//! let newcomer = Block { party: "lab", ids: &["new".into()], features: &names, values: &[1.0, 0.0] };
//! let predictions = fitted.model.predict(&[newcomer], &Keys::default())?;
//! assert!((predictions.values[0] - 2.0).abs() < 0.3);
//! # Ok::<(), alb::Error>(())
//! ```
//!
//! [`input::read`] makes a [`Table`] from a file and [`input::Input`] from a data frame, [`Fitted::save`] writes what the command line writes,
//! and [`Model::load`] reads the model back.
//! [`Control`] watches or cancels a fit, and [`party::fit`] runs one party on its own.
//!
//! # Features
//!
//! `cli` (the default) is the command line, and needs the others: `serial` for parties on devices, `sites` for parties
//! on their own machines, and `study` for simulations.
//!
//! `xlsx` and `parquet` read those formats, and are on by default too. `parquet` needs a C compiler, for zstd.
//!
//! # Layers
//!
//! Each folder of the source imports only from those below it.
//!
//! | folder | job |
//! | --- | --- |
//! | `bridge` | The same commands for R and Python, on data frames. |
//! | `cli` | The commands, and what the terminal shows. |
//! | `study` | Simulated designs, and replicates of them. |
//! | `site` | A party on its own machine: the study file, private matching, and the record of what left. |
//! | `flags` | The options, by their flags' names. |
//! | `api` | Fit, check and predict, for programs. |
//! | `output` | The tables, the summary and the report. |
//! | `job` | All of one operator's parties. |
//! | `party` | One party's run, and its noise key. |
//! | `model` | Saved parts. |
//! | `transport` | How messages travel: threads, devices, and TLS between sites. |
//! | `table` | A frame as features: encoded and filled. |
//! | `formats` | Files and data frames as a frame. |
//! | `frame` | Typed, named columns, and the checks on them. |
//! | `types` | Errors, settings and results. |

mod api;
#[cfg(feature = "cli")]
pub mod bridge;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "sites")]
mod flags;
mod formats;
mod frame;
mod job;
mod model;
pub mod output;
pub mod party;
#[cfg(feature = "sites")]
pub mod site;
#[cfg(feature = "study")]
pub mod study;
mod table;
mod transport;
mod types;

pub use alb_core::{
    CalibrationGroup, Contribution, Estimate, Estimator, Family, Grid, Hazard, IntervalMethod, NoInterval,
    NoiseKey, Options, Performance, Stage,
};
pub use api::fit::{Fitted, check, fit};
pub use api::predict::Block;
pub use model::part::{Model, Part};
pub use table::training::Table;
pub use types::assessment::Assessment;
pub use types::control::{Control, Progress};
pub use types::error::Error;
pub use types::paper_table::{Effect, TableRow, Variable};
pub use types::predictions::{Accuracy, Predictions};
pub use types::results::{
    ChiSquared, Coefficient, Difference, GroupTest, Indicator, Interval, PartyResults, PathPoint, Pattern,
    Related, Results, Validated,
};
pub use types::settings::{Infer, Keys, Noise, Settings};
pub use types::wording::respell;

/// Reads one party's file into the numbers that a fit or a prediction needs. `docs/input.md` has the rules.
pub mod input {
    pub use crate::formats::columns::values::Values;
    pub use crate::formats::file::party_name;
    pub use crate::frame::ids::loose_id;
    pub use crate::table::encoding::Encoding;
    pub use crate::table::input::Input;
    pub use crate::table::new_data::NewData;
    pub use crate::table::read::{read, read_for_prediction};
    pub use crate::table::training::Table;
    pub use crate::types::input_error::{Cause, InputError, Unit};
    pub use crate::types::note::Note;
    pub use crate::types::reading::{DecimalMark, InputLimits, PartyOptions, ReadOptions};
}

/// Where the parties run, and how their messages travel. A job is written once, against
/// [`Runner`](runner::Runner).
pub mod runner {
    pub use crate::transport::drive::{drive, guard, keep_panics_quiet};
    pub use crate::transport::port::{CHANNELS, Port, Route, Transport};
    pub use crate::transport::runner::{Runner, Share, Task};
    pub use crate::transport::threads::Threads;
    pub use crate::transport::yielding::Yielder;
}

/// Parties on devices of their own, at the other end of a serial port or a local socket.
///
/// A device runs [`alb_core::serial`]. This process relays its messages, and checks all that it says.
///
/// ```no_run
/// use alb::{Settings, device::{self, Device}, input::{self, ReadOptions}};
/// use std::time::Duration;
///
/// let reading = ReadOptions { response: "score".into(), ..ReadOptions::default() };
/// let clinic = input::read("clinic.csv".as_ref(), &reading)?;
/// let sensor = Device::open("sensor", "/dev/ttyACM0".as_ref(), 115_200, Duration::from_secs(60))?;
/// let mut settings = Settings::default();
/// settings.noise.by_party.insert("clinic".into(), 0.25);
/// let fitted = device::fit(vec![clinic], &[sensor], &settings)?;
/// # Ok::<(), alb::Error>(())
/// ```
#[cfg(feature = "serial")]
pub mod device {
    pub use crate::api::device::fit;
    pub use crate::transport::device::connection::{Device, MAX_FEATURES, MAX_ROWS};
    pub use crate::transport::device::line::{LineUse, POLL};
}

/// Simulated studies whose true coefficients are known.
///
/// ```
/// use alb::simulate::{Design, Knobs, Population, Preset};
///
/// let knobs = Knobs { rows: Some(90), features: Some(60), ..Knobs::default() };
/// let population = Population::new(Design::new(Preset::Pairs, &knobs)?);
/// let blocks = population.draw(1);
/// assert_eq!((blocks.len(), blocks[0].ids.len(), blocks[0].features.len()), (3, 60, 20));
/// assert_eq!(population.excess_risk(population.coefficients()), 0.0);
/// # Ok::<(), alb::simulate::SimulateError>(())
/// ```
#[cfg(feature = "study")]
pub mod simulate {
    pub use crate::study::simulate::design::Design;
    pub use crate::study::simulate::error::SimulateError;
    pub use crate::study::simulate::files::write;
    pub use crate::study::simulate::knobs::{Family, Knobs, Pattern, Signal, Structure};
    pub use crate::study::simulate::population::{PartyDraw, Population};
    pub use crate::study::simulate::preset::{Hard, Preset, complete_and_pairs};
    pub use crate::study::simulate::selection::Rule;
}
