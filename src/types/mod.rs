//! What every layer speaks of: errors, settings and results.

pub(crate) mod assessment;
pub(crate) mod control;
pub(crate) mod error;
pub(crate) mod forecast;
pub(crate) mod input_error;
pub(crate) mod names;
pub(crate) mod note;
pub(crate) mod numbers;
pub(crate) mod paper_table;
pub(crate) mod predictions;
pub(crate) mod reading;
pub(crate) mod results;
pub(crate) mod settings;
pub(crate) mod wording;
