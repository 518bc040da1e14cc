//! Devices on threads, behind a line that can be spoilt. `alb-core/firmware/run` tests the real firmware.
#![cfg(unix)]

mod commands;
mod faults;
mod frames;
mod protection;
mod results;
mod support;
