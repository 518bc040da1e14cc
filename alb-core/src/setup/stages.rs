//! Lends the workspace and the channels to one stage of a fit after another. The data may change in between.

use crate::data::prepared::PreparedData;
use crate::model::fitter::{Fitter, Fitters};
use crate::model::joint::Joint;
use crate::model::predictors::{PredictorStore, slots};
use crate::model::selection::Selection;
use crate::model::small::{self, SmallModels};
use crate::numeric::arena::Arena;
use crate::solver::batch::Batch;
use crate::solver::state::ProblemState;
use crate::types::error::Error;
use crate::types::options::Limits;
use crate::types::outcome::Traffic;
use crate::wire::channel::Channel;
use crate::wire::link::Link;
use core::mem::ManuallyDrop;

/// More groups of lanes would keep more parties busy, but each group reads the block anew.
const MOST_GROUPS: usize = 2;

/// For at most `CHANNELS` batches of `WIDTH` lanes.
pub struct Stages<'a, L, const CHANNELS: usize, const WIDTH: usize> {
    channels: heapless::Vec<Channel<'a, L>, CHANNELS>,
    predictors: heapless::Vec<PredictorStore<'a>, CHANNELS>,
    limits: Limits,
    selection: Selection<'a>,
    arena: Arena<'a>,
}

impl<'a, L: Link, const CHANNELS: usize, const WIDTH: usize> Stages<'a, L, CHANNELS, WIDTH> {
    /// Opens the channels after the `first`, to the same members.
    pub fn new(
        first: Channel<'a, L>,
        (data, limits): (&PreparedData, Limits),
        selection: Selection<'a>,
        mut arena: Arena<'a>,
    ) -> Self {
        let (link, endpoint, members) = (first.link, first.endpoint, first.members);
        let others = (1..limits.channels)
            .map(|index| Channel::new(link, index, endpoint, data.layout.rows, limits.batch, &mut arena));
        let mut channels: heapless::Vec<_, CHANNELS> = [first].into_iter().chain(others).collect();
        channels.iter_mut().for_each(|channel| channel.members = members);
        let predictors =
            channels.iter().map(|_| PredictorStore::new(data, endpoint.parties, &mut arena)).collect();
        Self { channels, predictors, limits, selection, arena }
    }

    pub fn traffic(&self) -> Traffic {
        self.channels.iter().fold(Traffic::default(), |total, channel| total + channel.traffic)
    }

    /// Runs a stage with one fitter of `width` lanes for each channel, and the rest of the workspace. Of the fitters'
    /// state, only the predictors carry over.
    pub async fn run(
        &mut self,
        data: &PreparedData<'_>,
        width: usize,
        stage: impl AsyncFnOnce(&mut Fitters<'_, L, CHANNELS>, &mut Arena<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // Without a destructor to run, these can be borrowed for as long as the slices in them.
        let mut lanes = ManuallyDrop::new([const { heapless::Vec::new() }; CHANNELS]);
        let mut joints = ManuallyDrop::new([const { heapless::Vec::new() }; CHANNELS]);
        let mut fitters = ManuallyDrop::new(Fitters::new());
        let mut arena = self.equip(data, width, (&mut lanes, &mut joints), &mut fitters);
        stage(&mut fitters, &mut arena).await?;
        let positions: heapless::Vec<_, CHANNELS> =
            fitters.iter().map(|fitter| fitter.channel.position()).collect();
        self.channels.iter_mut().zip(positions).for_each(|(channel, position)| channel.resume(position));
        Ok(())
    }

    /// Sets up a stage's fitters, and returns the rest of the workspace.
    fn equip<'s>(
        &'s mut self,
        data: &'s PreparedData<'s>,
        width: usize,
        (lanes, joints): (
            &'s mut [heapless::Vec<ProblemState<'s>, WIDTH>; CHANNELS],
            &'s mut [heapless::Vec<Joint<'s>, WIDTH>; CHANNELS],
        ),
        fitters: &mut Fitters<'s, L, CHANNELS>,
    ) -> Arena<'s> {
        let (limits, options, parties) = (self.limits, &data.options, self.channels[0].endpoint.parties);
        let mut arena = self.arena.temporary();
        let kept = self.channels.iter_mut().zip(&mut self.predictors);
        for (((channel, predictors), lanes), joints) in kept.zip(lanes).zip(joints) {
            lanes.extend(
                (0..width).map(|lane| ProblemState::new(data, parties, lane < limits.batch, &mut arena)),
            );
            let most = small::largest(parties, options.family);
            joints.extend((0..slots(options)).map(|_| Joint::new(most, &mut arena)));
            let batch = Batch::new(data, channel.lend(), lanes, limits, &mut arena);
            let predictors = predictors.lend(data, &self.selection);
            fitters
                .extend([Fitter::new(batch, SmallModels::new(data, predictors, joints, limits, &mut arena))]);
        }
        fitters[0]
            .set_groups(limits.channels.min(data.layout.fitting.count_ones() as usize).min(MOST_GROUPS));
        arena
    }
}
