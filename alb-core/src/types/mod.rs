//! What a caller hands to a fit, and gets back.

pub mod assessment;
pub mod bounds;
pub mod capabilities;
pub mod error;
pub mod observer;
pub mod options;
pub mod outcome;
pub mod records;
pub mod risk;
pub mod shape;
