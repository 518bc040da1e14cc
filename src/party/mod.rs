//! One party's run: a table, a link and settings in, and that party's results out.
//!
//! [`fit`] runs a party on its own. A job, such as [`alb::fit`](crate::fit), runs the same code for all of one
//! operator's parties, and adds the checks that need to see them together.

pub(crate) mod alone;
pub(crate) mod budget;
pub(crate) mod collect;
pub(crate) mod event_value;
pub(crate) mod family;
pub(crate) mod journal;
pub(crate) mod keys;
pub(crate) mod memory;
pub(crate) mod predict;
pub(crate) mod prepared;
mod release;
pub(crate) mod seat;
pub(crate) mod selection;
mod tally;

pub use alone::{PartyFit, fit, seats_needed};
