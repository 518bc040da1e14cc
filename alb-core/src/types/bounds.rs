//! The bounds of this release, and its wire version.

/// The most parties in a fit.
pub const MAX_PARTIES: usize = 64;

/// The most problems in a batch, and so the most folds.
pub const MAX_BATCH: usize = 20;

/// The most batches in flight.
pub const MAX_CHANNELS: usize = 64;

/// The most rows, and the most features, of one party.
pub const MAX_SIZE: usize = 1 << 30;

/// The highest noise level.
pub const MAX_NOISE: f64 = 10.0;

/// The version of the wire format. It is the first byte after the header of the first message.
pub const WIRE_VERSION: u8 = 4;

/// The most fits that are averaged.
pub const MAX_COMPONENTS: usize = 4;

/// The most periods of a baseline hazard.
pub const MAX_PERIODS: usize = 32;
