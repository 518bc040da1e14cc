//! All of one operator's parties: seats them, checks them against each other, and gathers their results.

#[cfg(feature = "sites")]
pub(crate) mod agreement;
pub(crate) mod ids;
pub(crate) mod predict;
mod responses;
pub(crate) mod roster;
pub(crate) mod run;
pub(crate) mod truth;
mod wanted;
