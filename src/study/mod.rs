//! `alb study`: fits many draws of simulated designs, and tabulates error, coverage and width.

pub(crate) mod groups;
pub(crate) mod least_squares;
pub(crate) mod plan;
pub(crate) mod recovery;
pub(crate) mod replicate;
pub(crate) mod run;
pub(crate) mod simulate;
pub(crate) mod tables;
#[cfg(all(test, feature = "cli"))]
mod tests;

pub use groups::Group;
pub use plan::{Method, Scope, StudyArgs, Variant};
pub use run::Tables;
