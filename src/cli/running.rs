//! The options that every command takes.

use super::voice::Voice;
use crate::types::control::Control;
use std::time::Duration;

#[derive(clap::Args, Clone, Debug)]
pub(super) struct Running {
    /// Prints only warnings and errors
    #[arg(long, short, global = true, help_heading = "Running")]
    pub quiet: bool,
    /// The threads that alb runs the parties on [default: one each, and more teams where cores are idle]
    #[arg(long, value_name = "N", global = true, help_heading = "Running")]
    pub threads: Option<usize>,
    /// Ends the job when a rank, a site or a device gives no sign of life for this long; a busy one keeps giving them
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds, global = true, help_heading = "Running")]
    pub timeout: Duration,
    /// Lets alb run under an MPI launcher or in a Slurm step, where each rank has a command of its own
    #[arg(long, global = true, help_heading = "Running")]
    pub alone: bool,
    /// The command line, for the record.
    #[arg(skip)]
    pub words: Vec<String>,
    #[arg(skip)]
    pub voice: Voice,
    /// What can cancel the command.
    #[arg(skip)]
    pub control: Control,
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.1..=1e7).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds between 0.1 and 10000000")
}
