//! Sparse linear regression, with confidence intervals, across parties that cannot pool their records.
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
//! [`input::read`] makes a [`Table`] from a CSV file, [`Fitted::save`] writes what the command line writes,
//! and [`Model::load`] reads the model back.

pub mod cli;
pub mod device;
mod error;
pub mod input;
mod job;
mod keys;
mod library;
mod model;
mod names;
mod numbers;
pub mod output;
mod report;
mod results;
pub mod runner;
mod settings;
pub mod simulate;
pub mod study;

pub use alb_core::{Estimator, Grid, IntervalMethod, NoInterval, NoiseKey, Options};
pub use error::Error;
pub use input::Table;
pub use keys::Keys;
pub use library::{Fitted, check, fit};
pub use model::{Block, Model, Part, Predictions};
pub use results::{Coefficient, Interval, PartyResults, PathPoint, Pattern, Results, Validated};
pub use settings::{Infer, Noise, Settings};
