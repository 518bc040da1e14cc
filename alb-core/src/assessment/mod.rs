//! What held-out predictions say of a fit: how good it is, how to do without a block, and how far off it may be.

pub mod assess;
mod calibration;
pub mod exact;
mod moments;
mod own_lasso;
mod patterns;
mod performance;
mod predictions;
mod ranking;
pub mod rule;
mod squares;
