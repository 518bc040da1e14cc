//! The party's records. They rest in a log apart from the program, which stands for any storage.
#![allow(clippy::approx_constant, reason = "a response may be 3.141")]

use alb_core::Id;

include!(concat!(env!("OUT_DIR"), "/records.rs"));

/// Turns the readings, which are counts of thousandths, into the values that a fit takes and overwrites.
pub fn load(values: &mut [f64]) {
    values
        .iter_mut()
        .zip(READINGS.as_flattened())
        .for_each(|(value, &count)| *value = f64::from(count) / 1000.0);
}
