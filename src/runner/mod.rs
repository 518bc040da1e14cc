//! Where the parties run, and how their messages travel.
//!
//! A job is written once, against [`Runner`]. Each *process* of the job runs that same code on the files
//! that fall to it. [`Threads`] is a single process that takes every file, and `alb-mpi` has a process for
//! each file and team. Process 0 collects and writes the results.

mod drive;
mod threads;
mod yielding;

pub use drive::{Port, drive, guard, keep_panics_quiet};
pub use threads::Threads;
pub(crate) use threads::parallel_map;
pub use yielding::Yielder;

use crate::Error;
use alb_core::LinkError;
use serde::{Serialize, de::DeserializeOwned};
use std::task::{Poll, Waker};

/// The most channels that a fit uses between two endpoints.
pub const CHANNELS: usize = 4;

/// The path of a message. Endpoints are numbered as [`alb_core::Link`] says.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// The sending endpoint.
    pub from: usize,
    /// The receiving endpoint.
    pub to: usize,
    /// The channel, below [`CHANNELS`].
    pub channel: usize,
}

/// Carries the messages of a fit, whole and in order on each route.
pub trait Transport {
    /// Takes a message, without waiting for its receiver.
    fn send(&self, route: Route, message: &[u8]) -> Result<(), LinkError>;

    /// Copies a route's next message to `into` and gives its length, or sees to it that `waker` is woken.
    fn poll_receive(&self, route: Route, into: &mut [u8], waker: &Waker) -> Poll<Result<usize, LinkError>>;
}

/// The part of a job that falls to a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    /// Every file, with as many teams as suit the machine.
    Everything,
    /// One file, for one team.
    One {
        /// The file's place on the command line.
        file: usize,
        /// This process's team.
        team: usize,
        /// The number of teams.
        teams: usize,
    },
}

/// One endpoint's work.
pub struct Task<S> {
    /// The endpoint.
    pub endpoint: usize,
    /// Its party's name, for messages.
    pub party: String,
    /// What it works on.
    pub state: S,
}

/// The processes of a job. All of them must make the same calls in the same order.
///
/// The provided methods are those of a job with one process.
pub trait Runner {
    /// This process's index.
    fn process(&self) -> usize {
        0
    }

    /// The number of processes.
    fn processes(&self) -> usize {
        1
    }

    /// Deals out the files of these parties, or refuses their number.
    fn share(&self, _parties: &[String]) -> Result<Share, Error> {
        Ok(Share::Everything)
    }

    /// Joins the items of all processes, in their order, at process 0. The others get `None`.
    fn gather<T: Serialize + DeserializeOwned>(&self, items: Vec<T>) -> Result<Option<Vec<T>>, Error> {
        Ok(Some(items))
    }

    /// Gives every process the value of process 0, which alone passes one.
    fn broadcast<T: Serialize + DeserializeOwned>(&self, value: Option<T>) -> Result<T, Error> {
        Ok(value.expect("process 0 passes the value"))
    }

    /// Does this process's tasks side by side, until all are done or one fails. `homes` has the process of
    /// every endpoint. The results come in any order.
    fn run<S: Send, T: Send>(
        &self,
        homes: &[usize],
        tasks: Vec<Task<S>>,
        work: impl AsyncFn(S, Port<'_>) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error>;

    /// Joins the items of all processes, at all of them.
    fn gather_everywhere<T: Serialize + DeserializeOwned>(&self, items: Vec<T>) -> Result<Vec<T>, Error> {
        self.broadcast(self.gather(items)?)
    }

    /// Waits until every process has come this far.
    fn barrier(&self) -> Result<(), Error> {
        self.gather_everywhere(Vec::<()>::new()).map(drop)
    }
}
