//! A party's frame as features: checked, sorted, encoded and filled in place, for a fit or for a prediction.

pub(crate) mod blocks;
pub(crate) mod categories;
pub(crate) mod checks;
pub(crate) mod encoding;
pub(crate) mod events;
pub(crate) mod features;
pub(crate) mod filling;
pub(crate) mod input;
pub(crate) mod naming;
pub(crate) mod new_data;
pub(crate) mod perturbed;
pub(crate) mod read;
pub(crate) mod recipe;
pub(crate) mod reference;
pub(crate) mod response;
pub(crate) mod saved;
pub(crate) mod training;
