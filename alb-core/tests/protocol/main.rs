//! The protocol as a whole, with all parties on one thread.

mod assessment;
mod cancelling;
mod data;
mod families;
mod faults;
mod intervals;
mod matching;
mod network;
mod plans;
mod privacy;
mod published;
mod refusals;
mod solver;
mod wire;
mod work;

use alb_core::{Estimator, Options};

/// A `discom` fit with nothing to tune.
fn fixed(lambda: f64, alpha1: f64, alpha2: f64) -> Options {
    let (lambda, alpha1, alpha2) = (Some(lambda), Some(alpha1), Some(alpha2));
    Options { estimator: Estimator::Discom, lambda, alpha1, alpha2, tolerance: 1e-9, ..Options::DEFAULT }
}

fn with(estimator: Estimator) -> Options {
    Options { estimator, ..Options::DEFAULT }
}
