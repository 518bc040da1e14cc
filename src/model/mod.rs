//! The fitted model, in one part for each party, and its files.

pub(crate) mod part;
pub(crate) mod shelf;
pub(crate) mod store;
