//! Shares independent tasks among teams, and among the batches that a party has in flight.

use crate::solver::batch::Batch;
use crate::types::error::Error;
use crate::types::observer::{Event, Stage};
use crate::wire::link::Link;
use core::cell::Cell;
use core::future::poll_fn;
use core::ops::DerefMut;
use core::pin::pin;
use core::task::Poll;
use embassy_futures::join::join_array;

/// Runs this team's share of `count` tasks. While one batch waits for a peer the others go on, so that parties
/// are busy at the same time. A task runs on the same channel at all parties.
pub async fn share<'a, L: Link + 'a, B: DerefMut<Target = Batch<'a, L>>, const CHANNELS: usize>(
    batches: &mut heapless::Vec<B, CHANNELS>,
    stage: Stage,
    count: usize,
    task: impl AsyncFn(&mut B, usize) -> Result<(), Error>,
) -> Result<(), Error> {
    let (endpoint, observer) = (batches[0].channel.endpoint, batches[0].data.observer);
    let own = &(endpoint.team..count).step_by(endpoint.teams);
    let done = &Cell::new(0);
    let report =
        move || observer(Event::Progress { stage, done: done.replace(done.get() + 1), total: own.len() });
    report();
    // Tasks side by side keep the parties busy without groups of lanes.
    let groups = (own.len() > 1).then(|| batches[0].set_groups(1));
    let result = run::<L, B, CHANNELS>(batches, own, async |batch: &mut B, index| {
        task(batch, index).await.map(|()| report())
    })
    .await;
    groups.inspect(|&groups| _ = batches[0].set_groups(groups));
    result
}

/// Deals the tasks round to one worker for each batch.
async fn run<'a, L: Link + 'a, B: DerefMut<Target = Batch<'a, L>>, const CHANNELS: usize>(
    batches: &mut [B],
    tasks: &(impl Iterator<Item = usize> + Clone),
    task: impl AsyncFn(&mut B, usize) -> Result<(), Error>,
) -> Result<(), Error> {
    let (channels, mut batches) = (batches.len(), batches.iter_mut());
    let work = &async |batch: &mut B| {
        let mut own = tasks.clone().skip(batch.channel.index).step_by(channels).peekable();
        if own.peek().is_none() {
            return Ok(());
        }
        for index in own {
            task(batch, index).await?;
        }
        batch.channel.conclude().await
    };
    // Joining would keep further copies of the worker on a device's stack.
    if CHANNELS == 1 {
        return match batches.next() {
            Some(batch) => work(batch).await,
            None => Ok(()),
        };
    }
    let failure = &Cell::new(None);
    let mut workers = pin!(join_array::<_, CHANNELS>(core::array::from_fn(|_| {
        let batch = batches.next();
        async move {
            if let Some(batch) = batch
                && let Err(error) = work(batch).await
            {
                failure.set(failure.get().or(Some(error)));
            }
        }
    })));
    // After a failure the other channels may wait for ever, so it ends them all.
    poll_fn(|context| match (workers.as_mut().poll(context), failure.get()) {
        (_, Some(error)) => Poll::Ready(Err(error)),
        (polled, None) => polled.map(|_| Ok(())),
    })
    .await
}
