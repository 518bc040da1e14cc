//! All that comes before the first fit: memory, the handshake, alignment and preparation.

pub mod align;
mod event_times;
pub mod handshake;
mod matching;
pub mod memory;
pub mod prepare;
pub mod runs;
mod sample;
pub mod stages;
