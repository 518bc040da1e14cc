//! The link, the messages on it, and the collective steps among parties and teams.

pub mod channel;
pub mod contents;
pub mod link;
pub mod message;
pub mod replicas;
pub mod rounding;
