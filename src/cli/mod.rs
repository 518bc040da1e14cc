//! The command line of `alb` and `alb-mpi`, which differ only in the [`Runner`](crate::runner::Runner) that they hand it.

pub(crate) mod allocator;
pub(crate) mod commands;
pub(crate) mod example;
pub(crate) mod findings;
pub(crate) mod inputs;
pub(crate) mod launcher;
pub(crate) mod layout;
pub(crate) mod new_keys;
pub(crate) mod program;
pub(crate) mod progress;
pub(crate) mod running;
pub(crate) mod screen;
pub(crate) mod simulate;
pub(crate) mod site;
pub(crate) mod site_args;
pub(crate) mod site_screen;
pub(crate) mod store;
pub(crate) mod voice;

pub use allocator::Allocator;
pub use launcher::launched;
pub use program::{Cli, main, print_error, run};
