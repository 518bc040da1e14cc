//! `report.html`: one page that needs no network and holds nothing about any one individual.
//!
//! Each section is a template with the values that it shows. Users' text reaches the page only through the
//! escaping of the template engine or of the plotting library.

pub(crate) mod chart;
pub(crate) mod checks;
pub(crate) mod common;
pub(crate) mod contender;
pub(crate) mod curves;
pub(crate) mod estimator;
pub(crate) mod features;
pub(crate) mod forest;
pub(crate) mod holdings;
pub(crate) mod page;
pub(crate) mod patterns;
pub(crate) mod performance;
mod plan;
pub(crate) mod text;
pub(crate) mod work;
