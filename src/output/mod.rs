//! The files of a fit, which appear whole or not at all.

pub(crate) mod folder;
mod lock;
mod performance;
mod plan_tables;
pub(crate) mod report;
pub(crate) mod run;
#[cfg(feature = "cli")]
pub(crate) mod saved;
mod staging;
pub(crate) mod summary;
pub(crate) mod tables;

pub use run::Run;
pub use tables::text_cell;
