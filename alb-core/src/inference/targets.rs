//! The features that get a precision column, as one list over all parties, cut into tasks.

use crate::data::prepared::PreparedData;
use crate::numeric::arena::Arena;
use crate::types::bounds::MAX_BATCH;
use crate::types::error::Error;
use crate::wire::channel::Channel;
use crate::wire::link::Link;

pub struct TargetList<'a> {
    own: &'a [u32],
    /// Where this party's targets start in the list.
    first: usize,
    all: usize,
    pub tasks: usize,
}

/// For each lane of a task, the feature if it is this party's.
pub type OwnTargets = heapless::Vec<Option<usize>, MAX_BATCH>;

impl<'a> TargetList<'a> {
    /// Lists the `chosen` features, in tasks of up to `width`.
    pub async fn agree<L: Link>(
        channel: &mut Channel<'_, L>,
        data: &PreparedData<'_>,
        width: usize,
        mut chosen: impl FnMut(usize) -> bool,
        arena: &mut Arena<'a>,
    ) -> Result<Self, Error> {
        let own = arena.take::<u32>(data.block.features);
        let features = (0..data.block.features).filter(|&feature| chosen(feature));
        let count = own.iter_mut().zip(features).map(|(slot, feature)| *slot = feature as u32).count();
        let (mut all, mut first) = (0usize, 0);
        let add = |party: usize, &count: &usize| {
            if party == data.layout.party {
                first = all;
            }
            all = all.saturating_add(count);
        };
        channel.all_gather(&count, add).await?;
        let all = all.min(data.features as usize);
        // Each team has its own limits, and all must cut the targets into the same tasks.
        let width = channel.combine_replicas(None, width, usize::min).await?.max(1);
        Ok(Self { own: &own[..count], first, all, tasks: all.div_ceil(width) })
    }

    /// A task's places in the list. Most of a column's work falls to its feature's party, so they lie all along it.
    pub fn places(&self, task: usize) -> impl Iterator<Item = usize> + use<> {
        (task..self.all).step_by(self.tasks)
    }

    #[cfg(feature = "joint-tests")]
    pub fn len(&self) -> usize {
        self.all
    }

    pub fn own(&self, task: usize) -> OwnTargets {
        self.own_among(self.places(task))
    }

    pub fn own_among(&self, places: impl Iterator<Item = usize>) -> OwnTargets {
        let feature =
            |place: usize| self.own.get(place.wrapping_sub(self.first)).map(|&feature| feature as usize);
        places.map(feature).collect()
    }
}
