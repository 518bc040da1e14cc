//! One participant of an ALB fit.
#![no_std]
#![forbid(unsafe_code)]
