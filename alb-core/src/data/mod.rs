//! One party's rows: their order, folds and overlaps, and the filling of empty cells.

pub mod fill;
pub mod folds;
pub mod layout;
pub mod patterns;
pub mod prepared;
pub mod roles;
pub mod rounded;
pub mod timeline;
