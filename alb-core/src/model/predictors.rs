//! All parties' predictors on this party's rows, which the small models rest on.

use crate::data::layout::{PARTIAL, RowSet};
use crate::data::prepared::PreparedData;
use crate::model::joint::Size;
use crate::model::scores::{Score, ScoreValues};
use crate::model::selection::Selection;
use crate::numeric::arena::{Arena, larger, piece, total};
use crate::numeric::dense::pairs;
use crate::numeric::kernels::for_each_run;
use crate::numeric::scalar::{each, reciprocal};
use crate::privacy::released::{Predictor, stride};
use crate::solver::batch::Batch;
use crate::solver::state::ProblemState;
use crate::types::bounds::{MAX_BATCH, MAX_COMPONENTS};
use crate::types::error::Error;
use crate::types::options::Options;
use crate::types::shape::Shape;
use crate::wire::channel::Channel;
use crate::wire::link::Link;
use crate::wire::message::Kind;
use crate::wire::rounding::Rounding;
use core::ops::Range;

/// However small a predictor is, it is rounded to no more than this share of its root mean square.
const COARSEST: f64 = 0.1;

/// The fits that a batch can have small models for.
pub const fn slots(options: &Options) -> usize {
    larger(options.folds, MAX_COMPONENTS)
}

/// Where a batch keeps its [`Predictors`], from one stage of a fit to the next.
pub struct PredictorStore<'a> {
    values: &'a mut [f32],
    sizes: &'a mut [Size],
}

impl<'a> PredictorStore<'a> {
    pub const fn workspace(shape: &Shape, options: &Options) -> usize {
        let columns = slots(options) * shape.parties;
        total(&[piece::<f32>(stride(shape.rows, false).saturating_mul(columns)), piece::<Size>(columns)])
    }

    pub fn new(data: &PreparedData, parties: usize, arena: &mut Arena<'a>) -> Self {
        let columns = slots(&data.options) * parties;
        Self { values: arena.take(data.block.padded * columns), sizes: arena.zeroed(columns) }
    }

    pub fn lend<'s>(&'s mut self, data: &PreparedData, selection: &'s Selection<'s>) -> Predictors<'s> {
        let (parties, stride) = (self.sizes.len() / slots(&data.options), data.block.padded);
        Predictors { values: self.values, sizes: self.sizes, selection, parties, stride }
    }
}

/// The predictors of all parties on this party's labelled rows, in one slot for each fit.
pub struct Predictors<'a> {
    values: &'a mut [f32],
    sizes: &'a mut [Size],
    pub selection: &'a Selection<'a>,
    pub parties: usize,
    stride: usize,
}

impl Predictors<'_> {
    pub fn values(&self, slot: usize) -> ScoreValues<'_> {
        ScoreValues {
            predictors: &self.values[slot * self.parties * self.stride..],
            selection: self.selection.values,
            stride: self.stride,
        }
    }

    pub fn sizes(&self, slot: usize) -> &[Size] {
        &self.sizes[slot * self.parties..][..self.parties]
    }

    /// The scores of a model on predictors of these sizes.
    pub fn scores<'s>(
        &'s self,
        sizes: &'s [Size],
        selected: bool,
    ) -> impl Iterator<Item = (Score, Size)> + 's {
        let nonzero = (0..).zip(sizes).filter(|(_, size)| size.square > 0.0);
        let selection = self.selection.scores.iter().filter(move |_| selected);
        let unit = Size { square: 1.0, ..Size::default() };
        nonzero
            .map(|(party, &size)| (Score::Predictor { party }, size))
            .chain(selection.map(move |&score| (score, unit)))
    }

    /// The jackknife's estimate of the error variance of this party's predictor, from the folds' fits in the first
    /// slots.
    pub fn jackknife_variance(&self, data: &PreparedData) -> f64 {
        let (folds, rows) = (data.layout.folds as f64, data.layout.own().class(PARTIAL).end);
        let own = |slot: usize| &self.values[self.column(slot, data.layout.party)][..rows];
        let distance = |(a, b): (usize, usize)| {
            own(a).iter().zip(own(b)).map(|(a, b)| f64::from(a - b)).map(|gap| gap * gap).sum::<f64>()
        };
        pairs(data.layout.folds).map(distance).sum::<f64>() * (folds - 1.0) / (folds * folds * rows as f64)
    }

    /// Gives each row of the first slot the predictors of the slot that has its fold's number.
    pub fn cross_fit(&mut self, data: &PreparedData) {
        for run in data.runs.iter().filter(|run| run.fold() > 0) {
            for party in each(run.holders) {
                let [from, to] = [run.fold(), 0]
                    .map(|slot| (slot * self.parties + party) * self.stride + run.rows().start);
                self.values.copy_within(from..from + run.rows().len(), to);
            }
        }
    }

    /// Starts some slots at zero.
    pub fn clear(&mut self, slots: usize) {
        self.sizes[..slots * self.parties].fill(Size::default());
        self.values[..slots * self.parties * self.stride].fill(0.0);
    }

    fn column(&self, slot: usize, party: usize) -> Range<usize> {
        let place = slot * self.parties + party;
        place * self.stride..(place + 1) * self.stride
    }

    /// Takes note of a predictor's size. One that has returned to zero leaves no rounding errors behind.
    fn resize(&mut self, slot: usize, party: usize, size: Size) {
        let before = core::mem::replace(&mut self.sizes[slot * self.parties + party], size);
        if size.square == 0.0 && before.square != 0.0 {
            let column = self.column(slot, party);
            self.values[column].fill(0.0);
        }
    }

    /// Exchanges the predictors of some lanes, each into the slot with its number. Only the rounded differences from
    /// what the slots hold are sent, and every holder keeps the same rounded values.
    pub async fn exchange<L: Link>(&mut self, batch: &mut Batch<'_, L>, lanes: u32) -> Result<(), Error> {
        let data @ PreparedData { block, layout, .. } = batch.data;
        let slots: heapless::Vec<_, MAX_BATCH> = each(lanes.into()).collect();
        batch.channel.begin_round()?;
        for slots in slots.chunks(batch.per_message()) {
            let (channel, lanes, differences) = batch.with_room();
            let renew = |(&slot, difference)| self.renew(data, (slot, &lanes[slot]), difference);
            let roundings: heapless::Vec<_, MAX_BATCH> =
                slots.iter().zip(&mut *differences).map(renew).collect();
            for peer in channel.peers() {
                let len = channel.compose(|body| {
                    slots.iter().zip(&*differences).zip(&roundings).try_for_each(
                        |((&slot, difference), &rounding)| {
                            body.scalars(bytemuck::cast_slice(
                                &self.sizes(slot)[layout.party..=layout.party],
                            ))?;
                            layout.write_rounded(
                                (body, block.kernels),
                                (difference.released(block), rounding),
                                peer,
                                RowSet::LABELLED,
                            )
                        },
                    )
                })?;
                channel.send(peer, Kind::Predictors, len).await?;
            }
        }
        for slots in slots.chunks(batch.per_message()) {
            for peer in batch.channel.peers() {
                self.receive(&mut batch.channel, batch.data, peer, slots).await?;
            }
        }
        Ok(())
    }

    /// Fills a slot with each party's `own` predictor, rounded in steps of at most `step`.
    #[cfg(feature = "assessment")]
    pub async fn share<L: Link>(
        &mut self,
        channel: &mut Channel<'_, L>,
        data: &PreparedData<'_>,
        slot: usize,
        (own, step): (crate::privacy::released::Released<'_>, f64),
    ) -> Result<(), Error> {
        let (layout, kernels) = (&data.layout, data.block.kernels);
        let values = own.part(0..layout.own().class(PARTIAL).end);
        let size = Size { square: kernels.dot(&values, &values) / values.len() as f64, ..Size::default() };
        let rounding =
            Rounding::fitting(kernels.measure(&values).0, step.min(COARSEST * libm::sqrt(size.square)));
        for party in each(layout.fitting) {
            let column = self.column(slot, party);
            self.values[column].fill(0.0);
        }
        self.resize(slot, layout.party, size);
        let column = self.column(slot, layout.party);
        rounding.add(kernels, &mut self.values[column], &values);
        channel.begin_round()?;
        for peer in channel.peers() {
            let len = channel.compose(|body| {
                body.scalars(bytemuck::cast_slice(&[size]))?;
                layout.write_rounded((body, kernels), (own, rounding), peer, RowSet::LABELLED)
            })?;
            channel.send(peer, Kind::Predictors, len).await?;
        }
        for peer in channel.peers() {
            self.receive(channel, data, peer, &[slot]).await?;
        }
        Ok(())
    }

    /// Adds what a peer's next message has to its predictors in some slots.
    async fn receive<L: Link>(
        &mut self,
        channel: &mut Channel<'_, L>,
        PreparedData { block, layout, .. }: &PreparedData<'_>,
        peer: usize,
        slots: &[usize],
    ) -> Result<(), Error> {
        let mut message = channel.receive(peer, Kind::Predictors).await?;
        for &slot in slots {
            let mut size = [Size::default()];
            let fields: &mut [f64] = bytemuck::cast_slice_mut(&mut size);
            let numbers = message.numbers(fields.len())?;
            fields.iter_mut().zip(numbers).for_each(|(field, number)| *field = number);
            self.resize(slot, peer, size[0]);
            let column = self.column(slot, peer);
            let copy = &mut self.values[column];
            layout.read_rounded(
                (&mut message, block.kernels),
                peer,
                RowSet::LABELLED,
                #[inline(always)]
                |rows, differences| {
                    for_each_run(
                        rows,
                        #[inline(always)]
                        |places, row| {
                            copy[row..]
                                .iter_mut()
                                .zip(&differences[places])
                                .for_each(|(copy, &difference)| *copy += difference as f32);
                        },
                    );
                },
            )?;
        }
        message.finish()
    }

    /// Brings this party's predictor in a slot up to its lane, and leaves the `difference` that it rounds.
    fn renew(
        &mut self,
        data: &PreparedData,
        (slot, lane): (usize, &ProblemState),
        difference: &mut Predictor,
    ) -> Rounding {
        let PreparedData { block, layout, roles, .. } = data;
        let rows = layout.own().class(PARTIAL).end;
        difference.set(block, 0..rows, lane.coefficients());
        let predictor = difference.released(block).part(0..rows);
        let square = block.kernels.dot(&predictor, &predictor) * reciprocal(rows as f64);
        let mut size = Size { square, ..Size::default() };
        for (feature, x) in lane.coefficients().iter().enumerate().filter(|(_, x)| **x != 0.0) {
            size.noise += block.noise[feature] * x * x;
            size.ridge += if roles.is_adjusted(feature) { 0.0 } else { x * x };
            size.fitted += 1.0;
            size.penalty += lane.penalties()[feature] * x.abs();
        }
        self.resize(slot, layout.party, size);

        let (column, step) =
            (self.column(slot, layout.party), lane.predictor_step().min(COARSEST * libm::sqrt(square)));
        difference.subtract(&self.values[column.clone()][..rows]);
        let difference = &difference.released(block)[..rows];
        let rounding = Rounding::fitting(block.kernels.measure(difference).0, step);
        rounding.add(block.kernels, &mut self.values[column], difference);
        rounding
    }
}
