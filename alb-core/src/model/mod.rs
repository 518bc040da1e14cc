//! The likelihood: the families, the small model that integrates over absent predictors, and prediction.

pub mod completion;
pub mod contrast;
mod efron;
pub mod em;
pub mod family;
pub mod fitter;
pub mod joint;
pub mod predict;
pub mod predictors;
pub mod scores;
pub mod selection;
pub mod small;
